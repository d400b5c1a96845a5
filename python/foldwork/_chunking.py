"""Which axes of a call on Dask arrays are cut, and where."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import dask
import dask.array as da
from dask.utils import format_bytes, parse_bytes

from . import _native
from ._errors import SplitError

Chunks = tuple[int, ...]

SHORT_CHUNK_BLOCKS = 8
"""A state keeps its chunk's ragged ends raw. In a shorter chunk than this, they are much of it."""


class Cut(NamedTuple):
    """As `_native.Cut`, which only a program makes."""

    outputs: Sequence[int | None]
    independent: bool = True
    passes: int = 0
    block: int = 1
    in_order: bool = False
    scans: bool = False
    lead: int = 0
    delays: Sequence[int] = ()


class Axis(NamedTuple):
    """As `_native.Axis`."""

    name: str
    inputs: Sequence[tuple[str, int]]
    cut: Cut | None
    refusal: str | None = None


class Streamed(NamedTuple):
    """The axis along which states merge, or along which a block must know its place."""

    axis: str
    places: dict[str, int]
    length: int
    passes: int


@dataclass(frozen=True)
class Grid:
    chunks: dict[str, Chunks]
    """Of each size that is cut. The streamed one is the last."""
    cuts: dict[str, _native.Cut | Cut]
    streamed: Streamed | None
    arrays: dict[str, da.Array]
    """In those chunks, and in one along any other axis."""
    labels: dict[str, tuple[str, ...]]
    """For each array's axes: the name of the size if that is cut, or else one that nothing else has."""

    def output_labels(self, position: int, rank: int) -> tuple[str, ...]:
        sizes = {self.cuts[size].outputs[position]: size for size in self.chunks}
        return tuple(sizes.get(axis, f"output {axis}") for axis in range(rank))


def chunk_limit() -> int:
    """The bytes that Dask is set to think a chunk should have."""
    return int(parse_bytes(dask.config.get("array.chunk-size")))


def lay_out(axes: Sequence[_native.Axis | Axis], arrays: Mapping[str, da.Array]) -> Grid:
    """Keeps the user's chunks where the program allows. Where it does not, the other axes make up for it."""
    chunks = {axis.name: _common(arrays[name].chunks[place] for name, place in axis.inputs) for axis in axes}
    cuts = {axis.name: axis.cut for axis in axes if axis.cut}
    independent = [size for size, cut in cuts.items() if cut.independent]
    candidates = [size for size in cuts if size not in independent and len(chunks[size]) > 1]
    folded = max(candidates, key=lambda size: (not cuts[size].in_order, len(chunks[size])), default=None)
    kept = {size: chunks[size] for size in [*independent, *([folded] if folded else [])]}

    refusals = [axis.refusal for axis in axes if axis.refusal and len(chunks[axis.name]) > 1]
    why = "\n".join(refusals) or "the program cannot be split along all the axes that have chunks"
    if not kept and any(_largest_chunk(array) < array.size for array in arrays.values()):
        raise SplitError(f"{why}\nTo run it as one task, rechunk(-1) its inputs.")

    sizes = {(name, place): axis.name for axis in axes if axis.name in kept for name, place in axis.inputs}
    labels = {
        name: tuple(sizes.get((name, place), f"{name} {place}") for place in range(array.ndim))
        for name, array in arrays.items()
    }
    fitter = Fitter(arrays, labels, independent)
    fitted = fitter.fit(kept)
    if fitted is None:
        raise SplitError(
            f"{why}\nJoining those chunks would make one of over {format_bytes(fitter.limit)}: "
            "rechunk the inputs, or raise Dask's array.chunk-size."
        )
    streamed = None
    if folded:
        block, length = cuts[folded].block, sum(kept[folded])
        places = next(dict(axis.inputs) for axis in axes if axis.name == folded)
        streamed = Streamed(folded, places, length, cuts[folded].passes)
        longest = max(kept[folded])
        is_ragged = any(n % block for n in kept[folded][:-1])
        if independent and is_ragged and longest < SHORT_CHUNK_BLOCKS * block:
            fitted = fitter.fit(kept | {folded: _even(length, max(1, longest // block) * block)}) or fitted
    arrays = {
        name: _rechunk(array, [fitted.get(label, -1) for label in labels[name]]) for name, array in arrays.items()
    }
    return Grid(fitted, cuts, streamed, arrays, labels)


def _rechunk(array: da.Array, chunks: list[Chunks | int]) -> da.Array:
    """Dask's own leaves an empty array's chunks as they are."""
    return array.rechunk(chunks) if array.size else da.zeros(array.shape, dtype=array.dtype, chunks=tuple(chunks))


class Fitter:
    """Shortens the chunks along independent axes, until none is larger than the user's or than Dask's limit."""

    def __init__(
        self, arrays: Mapping[str, da.Array], labels: Mapping[str, tuple[str, ...]], independent: Sequence[str]
    ) -> None:
        self.arrays, self.labels, self.independent = arrays, labels, independent
        self.limit = max(chunk_limit(), *(array.dtype.itemsize * _largest_chunk(array) for array in arrays.values()))

    def fit(self, chunks: Mapping[str, Chunks]) -> dict[str, Chunks] | None:
        fitted = dict(chunks)
        for name, array in self.arrays.items():
            while True:
                axes = zip(self.labels[name], array.shape, strict=True)
                longest = {label: max(fitted.get(label, [extent])) for label, extent in axes}
                if array.dtype.itemsize * math.prod(longest.values()) <= self.limit:
                    break
                spare = [size for size in self.independent if longest.get(size, 0) > 1]
                if not spare:
                    return None
                size = max(spare, key=longest.__getitem__)
                half = -(-longest[size] // 2)
                fitted[size] = tuple(part for n in fitted[size] for part in _even(n, half))
        return fitted


def _largest_chunk(array: da.Array) -> int:
    return int(math.prod(map(max, array.chunks)))


def _common(chunkings: Iterable[Chunks]) -> Chunks:
    """The chunks that end wherever any of these does. None is empty, unless the axis is."""
    ends = sorted({0}.union(*map(itertools.accumulate, chunkings)))
    return tuple(int(end - start) for start, end in itertools.pairwise(ends)) or (0,)


def _even(length: int, step: int) -> Chunks:
    return tuple(min(step, length - start) for start in range(0, length, step))
