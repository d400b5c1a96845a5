"""A call on the columns and frames of pandas, polars or Arrow."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from . import _frames
from ._call import Call, leaves, may_match, with_leaves
from ._errors import UsageError
from ._nulls import keep_digits
from ._values import Array, read_only, to_array

WIDE, SHORT = 16, 8192
"""With so many columns, of fewer rows than that, a copy of a frame costs less than a call for each column."""


class Library(Protocol):
    """What the module for each library has."""

    def is_frame(self, value: Any) -> bool: ...

    def indexes(self, value: Any) -> Sequence[Any]:
        """For each axis, or none at all, labels that have an `equals`."""

    def column_names(self, frame: Any) -> list[Any]: ...

    def column(self, name: str, column: Any) -> Any:
        """A numpy array, with NaN for each null, on the column's own memory where that can be."""

    def block(self, frame: Any) -> Any:
        """The frame as a matrix, if it holds one. Else None."""

    def columns(self, frame: Any) -> Sequence[Any]: ...

    def along_rows(self, like: Any, array: Array) -> Any:
        """A column with the rows of this column or frame."""

    def along_columns(self, like: Any, numbers: Sequence[Any] | Array) -> Any:
        """One number for each column of the frame, as the library's own reductions give them."""

    def frame(self, like: Any, arrays: Sequence[Array] | Array, has_its_rows: bool) -> Any:
        """A frame with an array in the place of each column."""


def _library(value: Any) -> Library:
    library: Library = _frames.library(value)
    return library


def elements(name: str, value: Any) -> Array:
    """It is read-only, since a store to a copy would be lost, and one to shared memory would show elsewhere."""
    library = _library(value)
    return read_only(to_array(name, _matrix(name, value) if library.is_frame(value) else library.column(name, value)))


def _columns(name: str, frame: Any) -> list[tuple[str, Any]]:
    """Each column, with what messages call it."""
    names = _library(frame).column_names(frame)
    if not names:
        raise UsageError(f"`{name}` has no columns")
    return [(f"{name}[{label!r}]", column) for label, column in zip(names, _library(frame).columns(frame), strict=True)]


def _matrix(name: str, frame: Any) -> Any:
    if frame.shape[1] and (block := _library(frame).block(frame)) is not None:
        return block
    columns = [(label, elements(label, column)) for label, column in _columns(name, frame)]
    stacked = np.stack([array for _, array in columns])
    for (label, array), row in zip(columns, stacked, strict=True):
        if array.dtype.kind in "iu" and row.dtype.kind == "f":
            keep_digits(label, row, "other columns beside it")
    return stacked.T


class Axis(NamedTuple):
    """One of a labelled argument."""

    name: str
    value: Any
    place: int
    sizes: frozenset[str] | None

    @property
    def length(self) -> int:
        return int(self.value.shape[self.place]) if self.place else len(self.value)

    def agrees(self, other: "Axis") -> bool:
        mine, theirs = (_library(it.value).indexes(it.value) for it in (self, other))
        return not mine or not theirs or bool(mine[self.place].equals(theirs[other.place]))


def call(this: Call) -> Any:
    if "dim" in this.options:
        raise UsageError("`dim` is for xarray; a frame takes axis=0 or axis=1")
    labelled = {name: value for name, value in this.values.items() if _frames.library_name(value)}
    if not labelled:
        raise UsageError("`out` takes a numpy array")
    frames = [name for name, value in labelled.items() if _library(value).is_frame(value)]
    of_lines = [name for name in frames if this.ranks.get(name) == 1]
    if of_lines:
        return _on_lines(this, labelled, of_lines)
    ranks = {name: 1 + (name in frames) for name in labelled}
    axes = [
        Axis(name, value, place, sizes)
        for name, value in labelled.items()
        for place, sizes in enumerate(this.input_sizes(name, ranks[name]))
    ]
    _check_pairs(this, axes, frames)
    result = this.run({name: elements(name, value) for name, value in labelled.items()}, **this.options)
    if "out" in this.options:
        return result
    return with_leaves(result, [_label(this, place, leaf, axes) for place, leaf in enumerate(leaves(result))])


def _check_pairs(this: Call, axes: Sequence[Axis], frames: Sequence[str]) -> None:
    """A function may pair any of its vectors. A recurrence pairs only the axes that share a size."""
    for first, second in itertools.combinations(axes, 2):
        are_vectors = first.name not in frames and second.name not in frames
        is_shared = first.sizes is not None and first.sizes == second.sizes
        if first.name != second.name and (is_shared or (are_vectors and this.is_function)):
            # Either axis of a square matrix will do.
            mine, theirs = (
                [it for it in axes if (it.name, it.sizes) == (own.name, own.sizes)] for own in (first, second)
            )
            if not any(a.agrees(b) for a in mine for b in theirs):
                raise _disagreement(first, second)


def _disagreement(first: Axis, second: Axis) -> UsageError:
    a, b = (f"the {('index', 'columns')[it.place]} of `{it.name}`" for it in (first, second))
    return UsageError(f"{a} and {b} differ: align() them, or give to_numpy() of one to pair them by position")


def _label(this: Call, place: int, result: Any, axes: Sequence[Axis]) -> Any:
    """Gives a result the labels of the argument whose axes it has."""
    if not isinstance(result, np.ndarray) or result.ndim not in (1, 2):
        return result
    fitting = [
        [axis for axis in axes if axis.length == length and may_match(axis.sizes, sizes)]
        for length, sizes in zip(result.shape, this.result_sizes(place, result.ndim), strict=True)
    ]
    for rows, *rest in itertools.product(*fitting):
        library = _library(rows.value)
        if not rest:
            return library.along_columns(rows.value, result) if rows.place else library.along_rows(rows.value, result)
        if (rows.name, rows.place, rest[0].place) == (rest[0].name, 0, 1):
            return library.frame(rows.value, result.T, True)
    return result


def _on_lines(this: Call, labelled: Mapping[str, Any], frames: Sequence[str]) -> Any:
    """A program of vectors, on each column of these frames or on each row."""
    axis = this.options.get("axis", 0)
    if isinstance(axis, str):
        axis = {"index": 0, "columns": 1}.get(axis, axis)
    along = int(axis) % 2 if isinstance(axis, int | np.integer) and -2 <= axis < 2 else None
    _check_lines(this, labelled, frames, along)
    lines = Lines(this, frames[0], labelled[frames[0]], along or 0)
    others = [value for name, value in this.values.items() if name not in frames and this.ranks.get(name) == 1]
    has_matrix = "out" in this.options or any(getattr(value, "ndim", 1) > 1 for value in others)
    if along == 0 and not has_matrix and not all(_is_wide_block(labelled[name]) for name in frames):
        calls = _each_column(this, labelled, frames)
        each = zip(*map(leaves, calls), strict=True)
        return with_leaves(calls[0], [lines.label(place, _alike(leaf)) for place, leaf in enumerate(each)])
    matrices = {name: elements(name, value) for name, value in labelled.items()}
    result = this.run(matrices, **this.options | {"axis": axis})
    if along is None or "out" in this.options:
        return result
    by_line = [leaf if along else np.moveaxis(leaf, -1, 0) for leaf in leaves(result)]
    return with_leaves(result, [lines.label(*each) for each in enumerate(by_line)])


def _is_wide_block(frame: Any) -> bool:
    return bool(frame.shape[1] >= WIDE and len(frame) < SHORT and _library(frame).block(frame) is not None)


def _alike(results: Sequence[Any]) -> Sequence[Any]:
    if len(set(map(np.shape, results))) > 1:
        raise UsageError("the columns' results differ in size, so they do not make a frame: give one column")
    return results


class Lines(NamedTuple):
    """The columns of a frame, which run `along` its axis 0, or its rows."""

    this: Call
    name: str
    frame: Any
    along: int

    def label(self, place: int, result: Any) -> Any:
        """`result` has an item for each line."""
        library = _library(self.frame)
        own = result.shape[1:] if isinstance(result, np.ndarray) else np.shape(result[0])
        if not own:
            return (library.along_rows if self.along else library.along_columns)(self.frame, result)
        (given,), (made,) = self.this.input_sizes(self.name, 1), self.this.result_sizes(place, 1)
        is_whole = own == (self.frame.shape[self.along],) and may_match(given, made)
        if self.along:
            return library.frame(self.frame, result.T, True) if is_whole else result
        return library.frame(self.frame, result, is_whole) if len(own) == 1 else np.stack(result, -1)


def _check_lines(this: Call, labelled: Mapping[str, Any], frames: Sequence[str], along: int | None) -> None:
    """Frames must agree in all their labels, a vector in those of a line, and numbers in those of the lines."""
    leader, *_ = frames
    like = labelled[leader]
    for name, value in labelled.items():
        if name in frames[1:] and _library(value).column_names(value) != _library(like).column_names(like):
            raise UsageError(f"the columns of `{leader}` and of `{name}` differ: select the same, in the same order")
        rank = this.ranks.get(name)
        if name in frames:
            place = 0
        elif along is not None and rank == 0:
            place = 1 - along
        elif (
            along is not None
            and rank == 1
            and (this.is_function or this.input_sizes(name, 1) == this.input_sizes(leader, 1))
        ):
            place = along
        else:
            continue
        first, second = Axis(leader, like, place, None), Axis(name, value, 0, None)
        if not first.agrees(second):
            raise _disagreement(first, second)


def _each_column(this: Call, labelled: Mapping[str, Any], frames: Sequence[str]) -> list[Any]:
    """A call for each, so that it keeps its own type and its own memory."""
    columns = {name: _columns(name, labelled[name]) for name in frames}
    count = len(columns[frames[0]])
    shared = {name: elements(name, value) for name, value in labelled.items() if name not in frames}
    # Each column would write over what the last had written.
    shared |= {name: read_only(value) for name, value in this.values.items() if type(value) is np.ndarray}
    given = {name: value for name, value in (this.values | shared).items() if name not in frames}
    numbers = {name: to_array(name, it) for name, it in given.items() if this.ranks.get(name) == 0 and np.ndim(it)}
    for name, array in numbers.items():
        if array.shape != (count,):
            raise UsageError(f"`{name}` takes one number, or one for each of the {count} columns")
    return [
        this.run(
            shared
            | {name: array[n] for name, array in numbers.items()}
            | {name: elements(*columns[name][n]) for name in frames}
        )
        for n in range(count)
    ]
