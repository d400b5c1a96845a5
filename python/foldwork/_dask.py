"""A call on Dask arrays, as a graph of Dask's own.

Blocks along an independent axis are separate calls. Along the one streamed axis, each pass reduces
every block to a state and merges the states in a tree, or else hands the state from block to block.
A kernel travels in its tasks, as source.
"""

import functools
import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np

from ._chunking import Chunks, Grid, Streamed, lay_out
from ._errors import UsageError
from ._kernel import restore
from ._program import Program
from ._reread import reread
from ._stream import Pass, State
from ._values import Array, Outline, convert, convert_all, is_lazy, tuple_type, with_ranks

MERGED_AT_ONCE = 16

SAMPLED = 32
"""The elements of each chunk that show whether two passes read the same array."""


def call(kernel: Program, values: Mapping[str, Any]) -> Any:
    values = with_ranks(values, kernel._inputs())
    converted = convert_all(values)
    refuse_unknown_sizes(kernel)
    outputs = kernel._outline_outputs(converted)
    arrays = {
        name: values[name] if is_lazy(values[name]) else da.from_array(value, chunks=-1)
        for name, value in converted.items()
        if is_lazy(values[name]) or isinstance(value, np.ndarray)
    }
    grid = lay_out(kernel._axes(converted), arrays)
    # A size that is cut has another value in each block.
    settings = {name: value for name, value in converted.items() if name not in arrays and name not in grid.chunks}
    graph = Graph(Job(in_tasks(kernel), settings, tuple(grid.arrays), grid.streamed), grid)
    lazy = graph.outputs(outputs)
    return lazy[0] if len(lazy) == 1 else lazy_tuple_type(kernel.outputs)(*lazy)


def refuse_unknown_sizes(kernel: Program) -> None:
    if any("?" in output.extents for output in kernel._outputs()):
        raise UsageError("the size of a result depends on the data, so it cannot be lazy: compute() the inputs")


def in_tasks(kernel: Program) -> Program:
    """Dask's tasks already occupy the cores."""
    options = kernel._recipe.options
    options = options._replace(threads=options.threads or 1)
    worker = restore(Program, kernel._recipe._replace(options=options, promotes=True))
    assert isinstance(worker, Program)
    return worker


@functools.cache
def lazy_tuple_type(names: tuple[str, ...]) -> Any:
    def compute(outputs: tuple[Any, ...], **kwargs: Any) -> Any:
        """Computes all the outputs together, which reads the data no more often than for one."""
        return tuple_type(names)(*dask.compute(*outputs, **kwargs))

    def reduce(outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return _lazy_tuple, (names, tuple(outputs))

    return type("Outputs", (tuple_type(names),), {"__slots__": (), "compute": compute, "__reduce__": reduce})


def _lazy_tuple(names: tuple[str, ...], outputs: tuple[Any, ...]) -> Any:
    return lazy_tuple_type(names)(*outputs)


@dataclass(frozen=True)
class Job:
    """What the tasks do. States and results travel in object arrays of one element."""

    kernel: Program
    settings: Mapping[str, Any]
    names: tuple[str, ...]
    streamed: Streamed | None

    def call(self, rank: int, *blocks: Any) -> Array:
        outputs = self.kernel(**self.settings, **self._named(blocks))
        return box(outputs if len(self.kernel.outputs) > 1 else (outputs,), rank)

    def reduce(self, rank: int, start: Array, before: Array | None, *blocks: Any) -> Array:
        this, pieces = self._enter(before, blocks)
        return box(replace(this.reduce(start.item(), pieces), _sample=_sample(pieces)), rank)

    def extend(self, rank: int, so_far: Array | None, before: Array | None, *blocks: Any) -> Array:
        """This block of the outputs, if the program scans, and then the state."""
        this, pieces = self._enter(before, blocks)
        earlier = None if so_far is None else so_far.item()[-1]
        state, parts = this.extend(earlier, pieces)
        return box((*parts, replace(state, _sample=_sample(pieces) + (earlier._sample if earlier else 0))), rank)

    def finish_piece(self, rank: int, start: Array, before: Array | None, *blocks: Any) -> Array:
        this, pieces = self._enter(before, blocks)
        return box(this.open().finish_piece(start.item(), pieces), rank)

    @staticmethod
    def last(parts: Array) -> Array:
        return box(parts.item()[-1], parts.ndim)

    @staticmethod
    def merge(states: Array, axis: object, keepdims: bool) -> Array:
        return box(State.merge(*states.flat), states.ndim) if states.size else states

    @staticmethod
    def finish(whole: Array) -> Array:
        state: State = whole.item()
        return box(state._pass.after(state).open().finish(), whole.ndim)

    @staticmethod
    def pick(outputs: Any, position: int) -> Any:
        return only(outputs).item()[position]

    def _named(self, blocks: Sequence[Any]) -> dict[str, Any]:
        return {name: convert(name, only(block)) for name, block in zip(self.names, blocks, strict=True)}

    def _enter(self, before: Array | None, blocks: Sequence[Any]) -> tuple[Pass, list[Array]]:
        assert self.streamed
        axis, places, length, _ = self.streamed
        values = {**self.settings, **self._named(blocks)}
        pieces = [values[name] for name in places]
        if before is not None:
            whole: State = before.item()
            return whole._pass.after(whole), pieces
        outlines = {name: Outline(values[name].dtype, values[name].shape) for name in places}
        return Pass(self.kernel, values | outlines, axis, places, length), pieces

    def __dask_tokenize__(self) -> object:
        # Numbers that are equal may still differ, as 0.0 and -0.0 do.
        return repr((self.kernel._recipe, self.settings, self.names, self.streamed))


def _sample(pieces: Sequence[Array]) -> int:
    return sum(zlib.crc32(piece.flat[:SAMPLED].tobytes()) for piece in pieces)


def box(content: object, rank: int) -> Array:
    boxed = np.empty((1,) * rank, object)
    boxed[(0,) * rank] = content
    return boxed


def _no_boxes(rank: int) -> Array:
    return np.empty((0,) * rank, object)


def only(block: Any) -> Any:
    """Along each axis that is not in the grid, Dask gives a list of one block."""
    while isinstance(block, list):
        (block,) = block
    return block


def _fitted(chunks: Chunks, length: int) -> Chunks:
    """The same chunks, as far as they go in an axis of another length. The last takes what is left."""
    starts = [start for start in itertools.accumulate(chunks[:-1], initial=0) if start < max(length, 1)]
    return tuple(end - start for start, end in itertools.pairwise([*starts, length]))


def _keep(states: Array, axis: object, keepdims: bool) -> Array:
    return states


@dataclass(frozen=True)
class Graph:
    job: Job
    grid: Grid

    def outputs(self, outlines: Sequence[tuple[np.dtype[Any], Sequence[int]]]) -> list[da.Array]:
        pieces, whole = self._results()
        streamed, arrays = self.grid.streamed, []
        for position, (dtype, shape) in enumerate(outlines):
            labels = self.grid.output_labels(position, len(shape))
            pick = functools.partial(self._pick, position, dtype, dict(zip(labels, shape, strict=True)))
            if streamed is None or streamed.axis not in labels:
                arrays.append(pick(whole if streamed else pieces, {}))
                continue
            axis, place = streamed.axis, labels.index(streamed.axis)
            given = self._given(axis, position)
            array = pick(pieces, {axis: given})
            if rest := shape[place] - sum(given):
                array = da.concatenate([array, pick(whole, {axis: (rest,)})], axis=place)
            arrays.append(array.rechunk({place: _fitted(self.grid.chunks[axis], shape[place])}))
        return arrays

    def _pick(
        self,
        position: int,
        dtype: np.dtype[Any],
        extents: Mapping[str, int],
        boxes: da.Array,
        own: Mapping[str, Chunks],
    ) -> da.Array:
        chunks = {**self.grid.chunks, **own}
        return da.blockwise(
            functools.partial(self.job.pick, position=position),
            tuple(extents),
            boxes,
            tuple(chunks),
            new_axes={label: n for label, n in extents.items() if label not in chunks},
            adjust_chunks={label: chunks[label] for label in extents if label in chunks},
            token=f"foldwork-{self.job.kernel.outputs[position]}",
            meta=np.empty((0,) * len(extents), dtype),
        )

    def _given(self, axis: str, position: int) -> Chunks:
        """How much of an output each block along the streamed axis gives."""
        cut, chunks = self.grid.cuts[axis], self.grid.chunks[axis]
        ends = (end - cut.delays[position] if end >= cut.lead else 0 for end in itertools.accumulate(chunks))
        return tuple(end - start for start, end in itertools.pairwise([0, *ends]))

    def _results(self) -> tuple[da.Array, da.Array]:
        """The outputs from each block, and from one that stands for the whole streamed axis, which is the last."""
        streamed, arrays = self.grid.streamed, self.grid.arrays
        if streamed is None:
            results = self._each_block("call", arrays)
            return results, results
        whole, pieces, labels, cut = None, None, tuple(self.grid.chunks), self.grid.cuts[streamed.axis]
        for _ in range(streamed.passes):
            if cut.in_order:
                links = self._chain(arrays, whole)
                whole = da.blockwise(self.job.last, labels, links[-1], labels, meta=_no_boxes(len(labels)))
                pieces = da.concatenate(links, axis=-1) if cut.scans else None
            else:
                whole = self._tree(arrays, whole)
            arrays = arrays | {name: reread(self.grid.arrays[name], whole) for name in streamed.places}
        if pieces is None:
            pieces = self._each_block("finish_piece", arrays, *self._context(whole))
        if whole is None:
            return pieces, pieces[..., :1]
        return pieces, da.blockwise(
            self.job.finish, labels, whole, labels, token="foldwork-finish", meta=_no_boxes(whole.ndim)
        )

    def _tree(self, arrays: Mapping[str, da.Array], before: da.Array | None) -> da.Array:
        states = self._each_block("reduce", arrays, *self._context(before))
        return da.reduction(
            states,
            _keep,
            self.job.merge,
            axis=-1,
            keepdims=True,
            dtype=object,
            split_every=MERGED_AT_ONCE,
            name="foldwork-merge",
            meta=_no_boxes(states.ndim),
        )

    def _chain(self, arrays: Mapping[str, da.Array], before: da.Array | None) -> list[da.Array]:
        """For each block along the streamed axis, what `Job.extend` gives."""
        *_, axis = labels = tuple(self.grid.chunks)
        links: list[da.Array] = []
        for start, end in itertools.pairwise(itertools.accumulate(self.grid.chunks[axis], initial=0)):
            blocks = {
                name: array[tuple(slice(start, end) if it == axis else slice(None) for it in self.grid.labels[name])]
                for name, array in arrays.items()
            }
            so_far = (links[-1], labels) if links else (None, None)
            links.append(self._each_block("extend", blocks, *so_far, before, None if before is None else labels))
        return links

    def _context(self, before: da.Array | None) -> tuple[Any, ...]:
        """A block's start along the streamed axis, and the state that the last pass ended in."""
        *_, axis = labels = tuple(self.grid.chunks)
        starts = da.from_array(np.cumsum([0, *self.grid.chunks[axis][:-1]]), chunks=1)
        return starts, (axis,), before, None if before is None else labels

    def _each_block(self, method: str, arrays: Mapping[str, da.Array], *context: Any) -> da.Array:
        labels = tuple(self.grid.chunks)
        indexed = [part for name, array in arrays.items() for part in (array, self.grid.labels[name])]
        return da.blockwise(
            functools.partial(getattr(type(self.job), method), self.job, len(labels)),
            labels,
            *context,
            *indexed,
            adjust_chunks=dict.fromkeys(labels, 1),
            align_arrays=False,
            # Query planning takes an array whose whole name is given for one that needs no more planning.
            token=f"foldwork-{method}",
            meta=_no_boxes(len(labels)),
        )
