"""`axis=` and `out=`: a program of vectors, run on each line of larger arrays."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._errors import UsageError
from ._values import Array, is_lazy


class Keywords(NamedTuple):
    """Those of a call that are not the program's."""

    has_axis: bool
    axis: Any
    out: tuple[Any, ...] | None

    @staticmethod
    def take(kwargs: dict[str, Any], own: Collection[str]) -> "Keywords | None":
        """Removes them from `kwargs`. Each takes an underscore if it is among the program's `own` names."""
        axis, out = (name + "_" * (name in own) for name in ("axis", "out"))
        has_axis, arrays = axis in kwargs, kwargs.pop(out, None)
        if not has_axis and arrays is None:
            return None
        several = arrays if arrays is None or isinstance(arrays, tuple) else (arrays,)
        for array in several or ():
            if array is not None and not (isinstance(array, np.ndarray) and array.flags.writeable):
                raise UsageError(f"`{out}` takes an array that can be written to, or a tuple with one for each result")
        return Keywords(has_axis, kwargs.pop(axis, None), several)


class LineAxes:
    """A call's arrays, numpy's or Dask's, with a line as the last axis, and the way back for its results."""

    def __init__(self, values: Mapping[str, Any], ranks: Mapping[str, int], axis: Any) -> None:
        """`ranks` has 1 for each input that is a vector, and 0 for each that is a number."""
        arrays = {name: value for name, value in values.items() if _is_array(value) and value.ndim}
        self.ranks = {name: ranks[name] for name in arrays if ranks.get(name) in (0, 1)}
        vectors = {name: arrays[name] for name, rank in self.ranks.items() if rank == 1}
        if not vectors:
            raise UsageError("an axis is for a program of vectors, and this call gives it none")
        self._axes = None if axis is None else _integers(axis)
        if axis is None and len({array.shape for array in vectors.values() if array.ndim > 1}) > 1:
            raise UsageError(f"with axis=None the arrays must have one shape: {_shapes(vectors)}")
        lines = {name: self._line_last(name, array) for name, array in vectors.items()}
        lines |= {name: arrays[name][..., None] for name in self.ranks if name not in vectors}
        try:
            self.shape = np.broadcast_shapes(*(array.shape[:-1] for array in lines.values()))
        except ValueError:
            given = {name: arrays[name] for name in lines}
            raise UsageError(f"the other axes do not broadcast: {_shapes(given)}") from None
        rank = len(self.shape) + 1
        self.lines = {name: array[(None,) * (rank - array.ndim)] for name, array in lines.items()}
        self._leader = leader = max(vectors, key=lambda name: (vectors[name].ndim, vectors[name].size))
        self._extents: tuple[int, ...] = ()
        self._places: tuple[int, ...] = ()
        if self._axes is not None:
            self._places = _resolve(self._axes, len(self.shape) + len(self._axes), "the data")
            if vectors[leader].ndim >= len(self._axes):
                self._extents = tuple(vectors[leader].shape[n] for n in self._own(leader, vectors[leader]))

    def _own(self, name: str, array: Array) -> tuple[int, ...]:
        """A vector is a line, whatever the axis."""
        if self._axes is None or (array.ndim == 1 and self._axes):
            return tuple(range(array.ndim))
        return _resolve(self._axes, array.ndim, f"`{name}`")

    def _line_last(self, name: str, array: Array) -> Array:
        own = self._own(name, array)
        others = [n for n in range(array.ndim) if n not in own]
        shape = [*(array.shape[n] for n in others), math.prod(array.shape[n] for n in own)]
        array = array.transpose([*others, *own])
        if len(own) != 1 and not hasattr(array, "reshape"):
            raise UsageError("with Dask's query planning an array cannot be reshaped, so a line has one axis")
        return array if len(own) == 1 else array.reshape(shape)

    def arrange(self, stacked: Any) -> Any:
        """A result whose own axes are the last, as the user is to see it."""
        first, own = min(self._places, default=len(self.shape)), len(self.shape)
        return self._unflattened(stacked.transpose([*range(first), *range(own, stacked.ndim), *range(first, own)]))

    def _unflattened(self, result: Any) -> Any:
        """A result as long as a line of several axes gets those axes again."""
        if len(self._places) < 2 or np.ndim(result) != len(self.shape) + 1:
            return result
        first = min(self._places)
        if len(self._extents) < 2 or result.shape[first] != math.prod(self._extents):
            return result
        spread = np.moveaxis(result, first, -1).reshape(self.shape + self._extents)
        return np.moveaxis(spread, range(-len(self._places), 0), self._places)


class Lines(LineAxes):
    """The same for numpy's arrays, with their axes in the order of memory.

    A kernel walks the axes in the order that it is given them, and lays out its results in that order.
    """

    def __init__(self, values: Mapping[str, Any], ranks: Mapping[str, int], axis: Any) -> None:
        super().__init__(values, ranks, axis)
        self._order = _memory_order(self.lines[self._leader])
        self.axis = self._order.index(len(self.shape))
        self.values = {**values, **{name: self._arranged(name) for name in self.lines}}

    def _arranged(self, name: str) -> Any:
        array = self.lines[name].transpose(self._order)
        return array if self.ranks[name] else array.squeeze(self.axis)

    def line(self, name: str, index: tuple[int, ...]) -> Any:
        """An argument of the call on one line."""
        array = self.lines[name]
        line = array[tuple(n if extent > 1 else 0 for n, extent in zip(index, array.shape, strict=False))]
        return line if self.ranks[name] else line[0]

    def _permutation(self, rank: int) -> list[int]:
        """For each axis of a result as the user sees it, its place as the kernel lays it out."""
        own = list(range(self.axis, self.axis + rank - len(self.shape)))
        places = (self._order.index(n) for n in range(len(self.shape)))
        others = [place if place < self.axis else place + len(own) - 1 for place in places]
        first = min(self._places, default=len(others)) if self._axes is not None else len(others)
        return others[:first] + own + others[first:]

    def offer(self, out: Array | None) -> Array | None:
        """An array for a result, as the kernel would lay it out."""
        if out is None or out.ndim < len(self.shape) or len(self._places) > 1:
            return None
        return out.transpose(np.argsort(self._permutation(out.ndim)))

    def restore(self, result: Any) -> Any:
        """A kernel's result, as the user is to see it."""
        if np.ndim(result):
            result = result.transpose(self._permutation(result.ndim))
        return self._unflattened(result)

    def gather(self, results: Sequence[Any]) -> Any:
        """The same for the results of calls on each line, in row-major order."""
        if len({np.shape(result) for result in results}) > 1:
            raise UsageError("the lines' results differ in size, so they do not make an array")
        return self.arrange(np.array(results).reshape(self.shape + np.shape(results[0])))[()]


def is_arranged(values: Mapping[str, Any], ranks: Mapping[str, int], axis: Any) -> bool:
    """Whether there are several lines, and a kernel is best given their arrays as they are."""
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    rank = max((array.ndim for name, array in arrays.items() if ranks.get(name) == 1), default=0)
    is_axis = type(axis) is int and rank > 1 and -rank <= axis < rank
    return is_axis and all(array.flags.c_contiguous for array in arrays.values())


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_lazy(value)


def _integers(axis: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, axis if isinstance(axis, tuple | list) else [axis]))
    except TypeError:
        raise UsageError(f"an axis is an integer, a tuple of them or None, not {axis!r}") from None


def _resolve(axes: Sequence[int], rank: int, whose: str) -> tuple[int, ...]:
    """In rising order, as the elements of a line are."""
    for axis in axes:
        if not -rank <= axis < rank:
            raise UsageError(f"{whose} has no axis {axis}: its axes are 0 to {rank - 1}")
    places = sorted({axis % rank for axis in axes})
    if len(places) < len(axes):
        raise UsageError(f"an axis is repeated in {tuple(axes)}")
    return tuple(places)


def _memory_order(array: Array) -> list[int]:
    """Its axes from the longest stride to the shortest, after those along which nothing moves."""
    strides = [abs(stride) if extent > 1 else 0 for extent, stride in zip(array.shape, array.strides, strict=True)]
    # A line of one repeated number is as near as a line can be.
    strides[-1] = strides[-1] or 1
    return sorted(range(array.ndim), key=lambda axis: -(strides[axis] or math.inf))


def _shapes(arrays: Mapping[str, Array]) -> str:
    return ", ".join(f"`{name}` has the shape {array.shape}" for name, array in arrays.items())


def each_result(results: Any, change: Callable[[Any], Any]) -> Any:
    """A function's value, with each result in its tuples changed."""
    if isinstance(results, tuple):
        return tuple(each_result(result, change) for result in results)
    return None if results is None else change(results)


def deliver(results: Sequence[Any], out: Sequence[Array | None] | None) -> list[Any]:
    """Each result, or the array of `out` that now holds it. Nothing is copied unless all fit."""
    if out is None:
        return list(results)
    if len(out) != len(results):
        raise UsageError(f"there are {len(results)} results, and `out` has arrays for {len(out)}")
    pairs = [(np.asarray(result), array) for result, array in zip(results, out, strict=True) if array is not None]
    for result, array in pairs:
        if result.shape != array.shape:
            raise UsageError(f"`out` has the shape {array.shape}, and the result {result.shape}")
        if not np.can_cast(result.dtype, array.dtype, "same_kind"):
            raise UsageError(f"`out` holds {array.dtype}, which cannot take a result of {result.dtype}")
    for result, array in pairs:
        # Where the kernel wrote to the array itself, numpy sees that there is nothing to copy.
        np.copyto(array, result)
    return [result if array is None else array for result, array in zip(results, out, strict=True)]
