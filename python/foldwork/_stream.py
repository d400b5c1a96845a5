"""Folds of data that comes in pieces."""

from __future__ import annotations

import builtins
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._errors import SplitError, UsageError
from ._values import Array, Outline, results, to_array, with_ranks

if TYPE_CHECKING:
    from ._program import Program


@dataclass(frozen=True, eq=False)
class Pass:
    """A pass over data whose types and other extents are known."""

    kernel: Program
    values: Mapping[str, Any]
    """The arguments of the call, with an outline for each input that comes in pieces."""
    axis: str
    places: Mapping[str, int]
    """The inputs that come in pieces, in declared order, each with the axis that is cut."""
    length: int | None
    earlier: tuple[_native.State, ...] = ()
    """The state of all the data, from each pass before this one."""
    sample: int = 0
    """That of the last of those states."""

    def open(self) -> _native.Stream:
        kernel = self.kernel._for_states(self.values)
        return _native.Stream(kernel, dict(self.values), self.axis, self.length, self.earlier)

    def reduce(self, offset: int, pieces: list[Array]) -> State:
        return State(self, self.open().reduce(offset, pieces))

    def run(self, pieces: Iterator[list[Array]]) -> State:
        """The state of all the pieces, of which there is at least one, in order."""
        stream = self.open()
        return State(self, functools.reduce(stream.extend, pieces, stream.extend(None, next(pieces))))

    def extend(self, so_far: State | None, pieces: list[Array]) -> tuple[State, list[Any]]:
        """The state after the next piece and, if the program scans, that piece of the outputs."""
        stream, before = self.open(), so_far._state if so_far else None
        state, parts = stream.scan(before, pieces) if stream.cut().scans else (stream.extend(before, pieces), [])
        return State(self, state), parts

    def after(self, whole: State) -> Pass:
        if self.earlier and whole._sample != self.sample:
            raise UsageError(
                "the array gave other elements when it was read again for the next pass, as a task with "
                "a state of its own does: persist() it first"
            )
        return replace(self, earlier=(*self.earlier, whole._state), sample=whole._sample)


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """Some adjacent positions, reduced: a few partial results, and up to a block of raw elements at each end.

    It pickles with its kernel's source, so that any process, and any later release, can go on with it.
    """

    _pass: Pass
    _state: _native.State
    _sample: int = 0
    """Under Dask, the sum of a checksum of a few elements from each chunk."""

    @property
    def range(self) -> builtins.range:
        """The positions that it stands for."""
        return range(*self._state.range())

    @property
    def passes_left(self) -> int:
        """How many more times a staged fold must reduce the data, after this pass."""
        return self._pass.open().cut().passes - len(self._pass.earlier) - 1

    def merge(self, *others: State) -> State:
        """Joins it with states of the same pass, in any order. Together they must have no gap or overlap."""
        states = sorted((self, *others), key=lambda state: state._state.range())
        merged = self._pass.open().merge([state._state for state in states])
        return State(self._pass, merged, sum(state._sample for state in states))

    def next_pass(self) -> Stream:
        """The next pass of a staged fold. This must be the state of all the data."""
        following = self._pass.after(self)
        if following.open().cut().passes == len(following.earlier):
            raise UsageError("this is the last pass, so finish() is what follows")
        return self._stream(following)

    def finish(self, /, *args: Any, offset: int = 0, **kwargs: Any) -> Any:
        """The result, from the state of all the data in the last pass.

        An output as long as the input, such as a softmax, comes in pieces too: give the piece of the
        input and its offset, as to `Stream.reduce`.
        """
        last = self._pass.after(self)
        if args or kwargs:
            _, pieces = self._stream(last)._take(args, kwargs)
            return results(last.kernel.outputs, last.open().finish_piece(_position("offset", offset), pieces))
        if any(place is not None for place in last.open().cut().outputs):
            raise UsageError(f"an output is as long as {last.axis}: give finish() a piece of the input and its offset")
        return results(last.kernel.outputs, last.open().finish())

    @staticmethod
    def _stream(this: Pass) -> Stream:
        whole = {name: value for name, value in this.values.items() if name not in this.places}
        return Stream(this.kernel, this.axis, this.length, whole, this.earlier)

    def __repr__(self) -> str:
        name, number = self._pass.kernel._recipe.file_name, len(self._pass.earlier) + 1
        return f"<foldwork.State of {name}, pass {number}, over {self.range}>"


@dataclass(frozen=True, eq=False, repr=False)
class Stream:
    """One pass over data that comes in pieces. `Kernel.stream` makes the first.

    Using it does not change it, so threads can share it. It can be pickled.
    """

    _kernel: Program
    _axis: int | str
    _length: int | None
    _whole: Mapping[str, Any]
    _earlier: tuple[_native.State, ...] = ()
    _axes: dict[tuple[str, ...], tuple[str, dict[str, int]]] = field(default_factory=dict)
    """By the names of a piece's arrays: the size that is cut, and which axis of each input it is."""

    def __post_init__(self) -> None:
        if self._length is not None:
            _position("length", self._length)

    def reduce(self, /, *args: Any, offset: int, **kwargs: Any) -> State:
        """Reduces the piece that starts at `offset`: one array for each input that has the axis."""
        this, pieces = self._take(args, kwargs)
        return this.reduce(_position("offset", offset), pieces)

    def fold(self, pieces: Iterable[Any] | Callable[[], Iterable[Any]]) -> Any:
        """Gives what a call on all the pieces joined would give, while holding one at a time.

        Args:
            pieces: Each is an array, or a tuple or a dict of arrays. A staged fold reads them once for
                each stage, so it needs a collection, or a function that gives them afresh.
        """

        def walk() -> Iterator[tuple[Pass, int, list[Array]]]:
            return self._walk(pieces() if callable(pieces) else pieces)

        steps = walk()
        head = [next(steps)]
        this = head[0][0]
        # An iterator lets go of its list when it ends, and so of the first piece.
        steps, head = itertools.chain(iter(head), steps), []
        cut = this.open().cut()
        is_spread = any(place is not None for place in cut.outputs)
        passes = cut.passes - len(this.earlier)
        reads = passes + (is_spread and not cut.scans)
        if isinstance(pieces, Iterator) and reads > 1:
            raise SplitError(
                f"the program reads its data {reads} times, and an iterator gives it once: "
                "give a list of the pieces, or a function that makes the iterator"
            )
        walks = itertools.chain([steps], iter(walk, None))
        for _ in range(passes - cut.scans):
            this = this.after(this.run(arrays for _, _, arrays in next(walks)))
        if cut.scans:
            state, scanned = None, []
            for _, _, arrays in next(walks):
                state, part = this.extend(state, arrays)
                scanned.append(part)
            assert state
            return self._join([*scanned, this.after(state).open().finish()], cut)
        if not is_spread and cut.passes:
            return results(self._kernel.outputs, this.open().finish())
        return self._join([this.open().finish_piece(offset, arrays) for _, offset, arrays in next(walks)], cut)

    def _join(self, parts: list[list[Any]], cut: _native.Cut) -> Any:
        """An output that lacks the axis is that of the last part."""
        joined = [
            part[-1] if axis is None else np.concatenate(part, axis)
            for part, axis in zip(zip(*parts, strict=True), cut.outputs, strict=True)
        ]
        return results(self._kernel.outputs, joined)

    def _walk(self, pieces: Iterable[Any]) -> Iterator[tuple[Pass, int, list[Array]]]:
        offset, this = 0, None
        for piece in pieces:
            args = () if isinstance(piece, dict) else piece if isinstance(piece, tuple) else (piece,)
            this, arrays = self._take(args, piece if isinstance(piece, dict) else {})
            yield this, offset, arrays
            offset += arrays[0].shape[next(iter(this.places.values()))]
        if this is None:
            raise UsageError("there are no pieces; give an empty array, which has a type and a shape")

    def _take(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[Pass, list[Array]]:
        """What a piece shows of the data, and its arrays in declared order."""
        if twice := kwargs.keys() & self._whole.keys():
            raise UsageError(f"`{min(twice)}` is given both whole and in pieces")
        named = self._kernel._name(args, {**self._whole, **kwargs})
        pieces = {name: to_array(name, value) for name, value in named.items() if name not in self._whole}
        pieces = with_ranks(pieces, self._kernel._inputs())
        outlines = {name: Outline(piece.dtype, piece.shape) for name, piece in pieces.items()}
        if tuple(pieces) not in self._axes:
            self._axes[tuple(pieces)] = self._find_axis(outlines)
        axis, places = self._axes[tuple(pieces)]
        values = {**self._whole, **outlines}
        return Pass(self._kernel, values, axis, places, self._length, self._earlier), [pieces[name] for name in places]

    def _find_axis(self, outlines: Mapping[str, Outline]) -> tuple[str, dict[str, int]]:
        if not outlines:
            raise UsageError("a piece has at least one array")
        declared = {tensor.name: tensor.fixed_extents for tensor in self._kernel._inputs()}
        if unknown := outlines.keys() - declared.keys():
            raise UsageError(f"the program has no input `{min(unknown)}`; it has {', '.join(declared)}")
        first = next(name for name in declared if name in outlines)
        # A piece is shorter than an extent that the program fixes.
        whole = {name: _with_fixed_extents(outline, declared[name]) for name, outline in outlines.items()}
        axes = self._kernel._axes({**self._whole, **whole})
        for axis in axes:
            place = dict(axis.inputs).get(first)
            if self._axis == axis.name or (place is not None and self._axis in (place, place - len(declared[first]))):
                break
        else:
            sizes = ", ".join(axis.name for axis in axes) or "none"
            raise SplitError(
                f"`{first}` cannot be cut along the axis {self._axis!r}; the sizes that can be are: {sizes}"
            )
        places = dict(axis.inputs)
        if stray := outlines.keys() - places.keys():
            raise UsageError(f"`{min(stray)}` does not have the axis {axis.name}: give it whole, to stream()")
        if uncut := places.keys() - outlines.keys():
            raise UsageError(f"`{min(uncut)}` has the axis {axis.name}: give it in pieces, not to stream()")
        return axis.name, places

    def __repr__(self) -> str:
        return f"<foldwork.Stream of {self._kernel._recipe.file_name}, pass {len(self._earlier) + 1}>"


def _with_fixed_extents(outline: Outline, declared: list[int | None]) -> Outline:
    if len(declared) != len(outline.shape):
        return outline
    shape = (n if fixed is None else fixed for fixed, n in zip(declared, outline.shape, strict=True))
    return outline._replace(shape=tuple(shape))


def _position(what: str, number: int) -> int:
    if not 0 <= operator.index(number) <= 2**60:
        raise UsageError(f"the {what} is from 0 to 2**60, not {number}")
    return number
