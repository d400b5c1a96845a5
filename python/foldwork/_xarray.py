"""A call on xarray's arrays, whose axes go by their names."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ._call import Call, leaves, may_match, with_leaves
from ._errors import UsageError


def elements(name: str, value: Any) -> Any:
    if isinstance(value, xr.Dataset):
        raise UsageError(f"`{name}` is a Dataset: give one of its variables")
    return value.data


def call(this: Call) -> Any:
    datasets = {name: value for name, value in this.values.items() if isinstance(value, xr.Dataset)}
    if datasets:
        return _each_variable(this, datasets)
    arrays = {name: value for name, value in this.values.items() if isinstance(value, xr.DataArray | xr.Variable)}
    arrays |= {name: xr.DataArray(value) for name, value in arrays.items() if isinstance(value, xr.Variable)}
    try:
        xr.align(*arrays.values(), join="exact", copy=False)
    except ValueError as error:
        names = ", ".join(f"`{name}`" for name in arrays)
        raise UsageError(f"the coordinates of {names} differ, so align() them first: {error}") from None
    vectors = {name: array for name, array in arrays.items() if array.ndim and this.ranks.get(name) == 1}
    is_plain = all(array.ndim == this.ranks.get(name, 0) for name, array in arrays.items())
    if this.options.keys().isdisjoint(["dim", "axis"]) and is_plain and not _is_one_lazy_line(this, vectors):
        return _plain(this, arrays)
    if not vectors:
        raise UsageError("`dim` is for a program of vectors, and this call gives it no DataArray for one")
    leader = max(vectors, key=lambda name: vectors[name].ndim)
    return Lines(this, arrays, leader, _line_dims(this.options, leader, vectors[leader])).call()


def _is_one_lazy_line(this: Call, vectors: Mapping[str, Any]) -> bool:
    """A call along an axis can join chunks, where the program cannot be split."""
    return any(array.chunks for array in vectors.values()) and all(rank < 2 for rank in this.ranks.values())


def _each_variable(this: Call, datasets: Mapping[str, Any]) -> Any:
    """Variables that lack the dimension are left out."""
    first, *others = datasets.values()
    if any(set(other.data_vars) != set(first.data_vars) for other in others):
        raise UsageError(f"the variables of {', '.join(f'`{name}`' for name in datasets)} differ")
    dim = this.options.get("dim")
    needed = set() if dim in (None, ...) else set(_several(dim))
    results = {
        key: call(replace(this, values=this.values | {name: dataset[key] for name, dataset in datasets.items()}))
        for key, variable in first.data_vars.items()
        if variable.ndim and needed <= set(variable.dims)
    }
    if not results or "out" in this.options:
        raise UsageError("a Dataset needs a variable that has the dimension, and takes no `out`")
    each = zip(*map(leaves, results.values()), strict=True)
    return with_leaves(next(iter(results.values())), [xr.Dataset(dict(zip(results, it, strict=True))) for it in each])


def _several(dim: Any) -> list[Any]:
    return list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]


def _line_dims(options: Mapping[str, Any], name: str, array: Any) -> list[Hashable]:
    """In the order that the array has them."""
    if "dim" in options and "axis" in options:
        raise UsageError("give `dim` or `axis`, not both")
    if "dim" not in options and "axis" not in options and array.ndim > 1:
        raise UsageError(f"`{name}` has the dimensions {array.dims}: say with dim= which a line runs along")
    chosen = options.get("dim", options.get("axis"))
    if chosen is None or chosen is ...:
        return list(array.dims)
    known = {dim: dim for dim in array.dims} if "dim" in options else dict(enumerate(array.dims * 2, -array.ndim))
    for each in _several(chosen):
        if each not in known:
            raise UsageError(f"`{name}` has no dimension {each!r}; it has {array.dims}")
    return [dim for dim in array.dims if dim in map(known.get, _several(chosen))]


def _plain(this: Call, arrays: Mapping[str, Any]) -> Any:
    """Each array has the rank that the program wants, and a result has the dimensions of its sizes."""
    axes = [
        (name, dim, length, sizes)
        for name, array in arrays.items()
        for (dim, length), sizes in zip(array.sizes.items(), this.input_sizes(name, array.ndim), strict=True)
    ]
    for name, dim, _, sizes in axes:
        for other in arrays:
            theirs = [it for whose, it, _, its in axes if whose == other and sizes is not None and its == sizes]
            mine = {it for whose, it, _, its in axes if whose == name and its == sizes}
            if theirs and mine.isdisjoint(theirs):
                raise UsageError(f"the program pairs {dim!r} of `{name}` with {theirs[0]!r} of `{other}`: rename one")

    def label(place: int, result: Any) -> Any:
        dims: list[Hashable] = []
        for length, made in zip(np.shape(result), this.result_sizes(place, np.ndim(result)), strict=True):
            fitting = (dim for _, dim, n, sizes in axes if n == length and may_match(sizes, made) and dim not in dims)
            dims.append(next(fitting, None) or _new_dim(arrays.values(), dims))
        return _labelled(result, dims, list(arrays.values()))

    result = this.run({name: array.data for name, array in arrays.items()}, **this.options)
    return with_leaves(result, [label(*each) for each in enumerate(leaves(result))])


@dataclass(frozen=True)
class Lines:
    """A program of vectors, run along `line` for each position in all the other dimensions."""

    this: Call
    arrays: Mapping[str, Any]
    leader: str
    line: Sequence[Hashable]

    def call(self) -> Any:
        broadcast = {name: array for name, array in self.arrays.items() if self._broadcasts(name, array)}
        own = self.arrays[self.leader].dims
        added = dict.fromkeys(dim for array in broadcast.values() for dim in array.dims if dim not in own)
        dims = [*added, *own]
        others = [dim for dim in dims if dim not in self.line]
        values = {name: array.data for name, array in self.arrays.items()}
        values |= {
            name: _arranged(array, dims if self.this.ranks[name] else others) for name, array in broadcast.items()
        }
        # From the end, as a numpy array among the arguments would count them.
        axes = tuple(dims.index(dim) - len(dims) for dim in self.line)
        result = self.this.run(values, axis=axes[0] if len(axes) == 1 else axes, out=self.this.options.get("out"))
        sources = [self.arrays[self.leader], *broadcast.values()]
        results = enumerate(leaves(result))
        return with_leaves(result, [_labelled(it, self._dims(place, it, dims), sources) for place, it in results])

    def _broadcasts(self, name: str, array: Any) -> bool:
        """Otherwise it serves every line as it is, as the taps of a filter do."""
        rank, shared = self.this.ranks.get(name), [dim for dim in self.line if dim in array.dims]
        if rank == 0 and shared:
            raise UsageError(f"`{name}` takes one number for each line, so it cannot have the dimension {shared[0]!r}")
        if rank != 1 or len(shared) == len(self.line):
            return rank in (0, 1) and array.ndim > 0
        is_paired = self.this.input_sizes(name, 1) == self.this.input_sizes(self.leader, 1)
        if array.ndim > 1 or is_paired or set(array.dims) & set(self.arrays[self.leader].dims):
            raise UsageError(f"`{name}` has the dimensions {array.dims}, and a line runs along {tuple(self.line)}")
        return False

    def _dims(self, place: int, result: Any, dims: Sequence[Hashable]) -> Sequence[Hashable]:
        """A result's own axes stand in the place of the line."""
        shape, sizes = np.shape(result), self.arrays[self.leader].sizes
        (given,), (made,) = self.this.input_sizes(self.leader, 1), self.this.result_sizes(place, 1)
        is_whole = len(shape) == len(dims) and all(shape[dims.index(dim)] == sizes[dim] for dim in self.line)
        if is_whole and may_match(given, made):
            return dims
        others, own = [dim for dim in dims if dim not in self.line], list[Hashable]()
        while len(others) + len(own) < len(shape):
            own.append(_new_dim(self.arrays.values(), own))
        first = dims.index(self.line[0]) if self.line else len(dims)
        return others[:first] + own + others[first:]


def _arranged(array: Any, dims: Sequence[Hashable]) -> Any:
    """Its data with these axes, of which those that it lacks have the extent 1."""
    data = array.variable.transpose(*(dim for dim in dims if dim in array.dims)).data
    return data if array.ndim == len(dims) else data[tuple(slice(None) if dim in array.dims else None for dim in dims)]


def _new_dim(arrays: Iterable[Any], taken: Sequence[Hashable]) -> str:
    """xarray's own name for a dimension that has none."""
    used = {*taken, *(name for array in arrays for name in (*array.dims, *array.coords))}
    return next(name for n in range(len(used) + 1) if (name := f"dim_{n}") not in used)


def _labelled(result: Any, dims: Sequence[Hashable], sources: Sequence[Any]) -> Any:
    """With the first one's name, and each coordinate that lies in these dimensions."""
    labelled = xr.DataArray(result, dims=tuple(dims))
    for source in reversed(sources):
        gone = [name for name, coordinate in source.coords.items() if not set(coordinate.dims) <= set(dims)]
        labelled = labelled.assign_coords(source.coords.to_dataset().drop_vars(gone).coords)
    labelled.name = sources[0].name
    return labelled
