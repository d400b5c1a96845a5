"""`axis=` on Dask arrays.

Each array gets its line as the last axis. Where the chunks along the line are long, each line hands on or merges its
states as a vector does. Short chunks are joined, since a state in tree order would keep their elements anyway.
"""

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import dask.array as da
import numpy as np

from . import _native
from ._call import Call, leaves, run, with_leaves
from ._chunking import SHORT_CHUNK_BLOCKS, Axis, Cut, Streamed, chunk_limit, lay_out
from ._dask import Graph, Job, box, in_tasks, lazy_tuple_type, only, refuse_unknown_sizes
from ._errors import Error, UsageError
from ._lines import LineAxes
from ._program import Program
from ._stream import State
from ._values import Array, Outline, convert, is_lazy, read_only

BLOCK = 8192
"""The steps in a block of the tree."""


def call(this: Call) -> Any:
    if "out" in this.options:
        raise UsageError("`out` takes no lazy result: use Dask's store()")
    if "dim" in this.options:
        raise UsageError("`dim` is for xarray; a Dask array takes `axis`")
    given = {name: _array_or_setting(name, value) for name, value in this.values.items()}
    layout = LineAxes(given, this.ranks, this.options["axis"])
    # With one more axis in front, even a lone line is one among lines.
    shape = (1, *layout.shape)
    arrays = {name: value for name, value in given.items() if is_lazy(value)}
    arrays |= {name: line[None] if layout.ranks[name] else line[None, ..., 0] for name, line in layout.lines.items()}
    settings = {name: value for name, value in given.items() if name not in arrays}
    lines = Lines(this, arrays, settings, layout.ranks, shape)
    sample = lines.on_no_lines()
    lazy = [layout.arrange(result[0]) for result in lines.results(leaves(sample))]
    if isinstance(this.kernel, Program) and len(lazy) > 1:
        return lazy_tuple_type(this.kernel.outputs)(*lazy)
    return with_leaves(sample, lazy)


def call_function(this: Call) -> Any:
    """A compiled function with no `axis` runs as its program does, unless that would change its value."""
    are_vectors = all(rank < 2 for rank in [*this.ranks.values(), *map(_rank, this.values.values())])
    if this.options:
        return call(this)
    if are_vectors and not _streams_alike(this, ()):
        return call(replace(this, options={"axis": 0}))
    return this.program(**this.values)


def _rank(value: Any) -> int:
    return int(value.ndim if is_lazy(value) else np.ndim(value))


def _streams_alike(this: Call, numbers: Collection[str]) -> bool:
    """A stream takes no None, and each number as Python's own, while to a function one of numpy's has its type.

    `numbers` are the arrays that hold one for each line.
    """
    typed = {name: value for name, value in this.values.items() if hasattr(value, "dtype")}
    has_typed_number = any(name in numbers or not value.ndim for name, value in typed.items())
    floats = {value.dtype.char for value in typed.values() if value.dtype.kind == "f"}
    has_none = any(value is None for value in this.values.values())
    return not this.is_function or (not has_none and (not has_typed_number or floats <= {"d"}))


def _array_or_setting(name: str, value: Any) -> Any:
    converted = (
        None if value is None else convert(name, np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value)
    )
    return da.from_array(converted, chunks=-1) if isinstance(converted, np.ndarray) else value


@dataclass(frozen=True)
class Lines:
    this: Call
    arrays: Mapping[str, da.Array]
    settings: Mapping[str, Any]
    ranks: Mapping[str, int]
    """Of the arrays that have the axes of `shape`, and then that of a line if they are vectors."""
    shape: tuple[int, ...]

    def on_no_lines(self) -> Any:
        """The value of a call that runs nothing, which has the results' types and their own extents."""

        def blank(name: str, array: da.Array) -> Any:
            if name not in self.ranks or not (self.ranks[name] or array.dtype.kind == "f"):
                return np.broadcast_to(array.dtype.type(1), () if name in self.ranks else array.shape)[()]
            return read_only(np.empty((0, *array.shape[len(self.shape) :]), array.dtype))

        refuse_unknown_sizes(self.this.program)
        return self.this.run({name: blank(name, array) for name, array in self.arrays.items()}, axis=-1)

    def results(self, samples: Sequence[Array]) -> list[da.Array]:
        count, rank = len(samples), len(self.shape)
        axes = [Axis(f"axis {n}", self._having(n), Cut([n] * count)) for n in range(rank)]
        own = self._own_axes(samples)
        grid = lay_out([*axes, *map(self._among_lines, own)], self.arrays)
        names, program = tuple(grid.arrays), in_tasks(self.this.program)
        settings = {name: value for name, value in self.settings.items() if name not in grid.chunks}
        job: Job
        if grid.streamed:
            places = next(dict(axis.inputs) for axis in own if axis.name == grid.streamed.axis)
            streamed = Streamed(grid.streamed.axis, places, grid.streamed.length, grid.streamed.passes)
            settings = {name: convert(name, value) for name, value in settings.items()}
            job = EachLine(program, settings, names, streamed, self.ranks, rank)
        else:
            is_function = not isinstance(self.this.kernel, Program)
            job = WholeLines(program, settings, names, None, _packed(self.this.kernel) if is_function else None)
        return Graph(job, grid).outputs([(it.dtype, (*self.shape, *it.shape[1:])) for it in samples])

    def _having(self, axis: int) -> list[tuple[str, int]]:
        """The arrays that do not broadcast along it."""
        return [(name, axis) for name in self.ranks if self.arrays[name].shape[axis] == self.shape[axis]]

    def _own_axes(self, samples: Sequence[Array]) -> list[_native.Axis]:
        """Those of the program, if a line is to be taken in pieces."""
        vectors = [self.arrays[name] for name, rank in self.ranks.items() if rank]
        is_long = any(
            array.numblocks[-1] > 1
            and (
                math.prod(self.shape) == 1
                or max(array.chunks[-1]) >= SHORT_CHUNK_BLOCKS * BLOCK
                or array.shape[-1] * array.dtype.itemsize > chunk_limit()
            )
            for array in vectors
        )
        numbers = [name for name, rank in self.ranks.items() if rank == 0]
        if not is_long or 0 in self.shape or not _streams_alike(self.this, numbers):
            return []
        try:
            line = {name: convert(name, value) for name, value in self.settings.items()}
            line |= {name: self._outline(name, array) for name, array in self.arrays.items()}
            outputs, axes = self.this.program._outline_outputs(line), self.this.program._axes(line)
        except Error:
            # With its lines whole the call may still be right, and if it is not, it says why.
            return []
        is_alike = [(dtype, tuple(shape)) for dtype, shape in outputs] == [(it.dtype, it.shape[1:]) for it in samples]
        return axes if is_alike else []

    def _outline(self, name: str, array: da.Array) -> Any:
        shape = array.shape[len(self.shape) :] if name in self.ranks else array.shape
        return Outline(array.dtype, shape) if shape else array.dtype.type(1).item()

    def _among_lines(self, axis: _native.Axis) -> Axis:
        rank, cut = len(self.shape), axis.cut
        inputs = [(name, place + rank * (name in self.ranks)) for name, place in axis.inputs]
        if cut is None:
            return Axis(axis.name, inputs, None, axis.refusal)
        outputs = [None if place is None else place + rank for place in cut.outputs]
        own = Cut(outputs, cut.independent, cut.passes, cut.block, cut.in_order, cut.scans, cut.lead, cut.delays)
        return Axis(axis.name, inputs, own)


def _packed(function: Any) -> bytes:
    """A compiled function as it is now, for one thread unless it asks for more."""
    kind, (options,), state = function.__reduce__()
    return bytes(cloudpickle.dumps((kind, options._replace(threads=options.threads or 1), state)))


@functools.lru_cache(maxsize=64)
def _unpacked(packed: bytes) -> Any:
    """A worker gets the same function with each task, and compiles it once."""
    kind, options, state = cloudpickle.loads(packed)
    function = kind(options)
    vars(function).update(state)
    return function


@dataclass(frozen=True)
class WholeLines(Job):
    """Each block is one call along its last axis."""

    function: bytes | None

    def call(self, rank: int, *blocks: Any) -> Array:
        # A function must not write to a chunk, which other tasks may read.
        values = {name: read_only(only(block))[()] for name, block in zip(self.names, blocks, strict=True)}
        kernel = _unpacked(self.function) if self.function else self.kernel
        return box(leaves(run(kernel, {**self.settings, **values}, axis=-1)), rank)

    def __dask_tokenize__(self) -> object:
        return super().__dask_tokenize__(), self.function


@dataclass(frozen=True)
class EachLine(Job):
    """Does for each line of a block what `Job` does for a vector. A box holds a box for each line, by its position."""

    ranks: Mapping[str, int]
    line_rank: int
    """The number of axes that tell lines apart."""

    def reduce(self, rank: int, start: Array, before: Array | None, *blocks: Any) -> Array:
        return self._each(Job.reduce, rank, lambda _: start, before, blocks)

    def extend(self, rank: int, so_far: Array | None, before: Array | None, *blocks: Any) -> Array:
        return self._each(Job.extend, rank, lambda at: _of_line(so_far, at), before, blocks)

    def finish_piece(self, rank: int, start: Array, before: Array | None, *blocks: Any) -> Array:
        return self._each(Job.finish_piece, rank, lambda _: start, before, blocks)

    def _each(
        self,
        method: Callable[..., Array],
        rank: int,
        first: Callable[[Any], Any],
        before: Array | None,
        blocks: Sequence[Any],
    ) -> Array:
        named = dict(zip(self.names, map(only, blocks), strict=True))
        shape = np.broadcast_shapes(*(named[name].shape[: self.line_rank] for name in self.ranks))
        spread = {
            name: np.broadcast_to(named[name], shape + named[name].shape[self.line_rank :]) for name in self.ranks
        }

        def on_line(at: tuple[int, ...]) -> Array:
            line = (spread[name][at] if name in spread else block for name, block in named.items())
            return method(self, 1, first(at), _of_line(before, at), *line)

        return box({at: on_line(at) for at in np.ndindex(shape)}, rank)

    @staticmethod
    def last(parts: Array) -> Array:
        return box({at: Job.last(each) for at, each in parts.item().items()}, parts.ndim)

    @staticmethod
    def merge(states: Array, axis: object, keepdims: bool) -> Array:
        if not states.size:
            return states
        merged = {at: box(State.merge(*(it[at].item() for it in states.flat)), 1) for at in states.flat[0]}
        return box(merged, states.ndim)

    @staticmethod
    def finish(whole: Array) -> Array:
        return box({at: Job.finish(each) for at, each in whole.item().items()}, whole.ndim)

    @staticmethod
    def pick(outputs: Any, position: int) -> Any:
        lines = only(outputs).item()
        stacked = np.stack([Job.pick(each, position) for each in lines.values()])
        return stacked.reshape(*(n + 1 for n in max(lines)), *stacked.shape[1:])


def _of_line(boxes: Array | None, at: tuple[int, ...]) -> Array | None:
    return None if boxes is None else boxes.item()[at]
