"""Arguments that a function writes to, where they are strided, converted, or overlap one another."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import UsageError
from ._values import Array


@contextlib.contextmanager
def writable(names: Sequence[str], values: Sequence[Any], written: Sequence[int]) -> Iterator[list[Any]]:
    """The arguments in a form that a kernel can store to. What it stores reaches the originals."""
    ready = list(values)
    copied = [place for place in written if not is_addressable(values[place])]
    for place in written:
        if not values[place].flags.writeable:
            raise UsageError(f"the function writes to `{names[place]}`, which is read-only")
    for group in _overlapping(values, written):
        first = values[group[0]]
        if all(is_addressable(values[place]) and values[place].dtype == first.dtype for place in group):
            if len(group) > 1 or not first.flags.c_contiguous:
                _share(ready, group)
            continue
        for place in group:
            for other in set(group) & set(written) - {place}:
                if np.shares_memory(values[place], values[other]):
                    raise UsageError(
                        f"`{names[place]}` overlaps `{names[other]}`, which the function writes to, "
                        "but their elements are not alike: give a copy of one"
                    )
            dtype = values[place].dtype
            ready[place] = values[place].astype(np.float32 if dtype.char == "e" else dtype.newbyteorder("="), "C")
        copied += set(group) & set(written)
    try:
        yield ready
    finally:
        for place in set(copied):
            values[place][...] = ready[place]


def is_addressable(array: Array) -> bool:
    is_spaced = all(stride % array.itemsize == 0 for stride in array.strides)
    return array.dtype.isnative and array.dtype.char != "e" and array.flags.aligned and is_spaced


def _overlapping(values: Sequence[Any], written: Sequence[int]) -> list[list[int]]:
    """The groups of arrays whose ranges of memory meet, of which one is written to."""
    groups: list[list[int]] = []
    for place, value in enumerate(values):
        if isinstance(value, np.ndarray):
            met = [group for group in groups if any(np.may_share_memory(value, values[other]) for other in group)]
            groups = [group for group in groups if group not in met]
            groups.append(sorted([place, *(other for group in met for other in group)]))
    return [group for group in groups if set(group) & set(written)]


def _share(ready: list[Any], group: Sequence[int]) -> None:
    """Makes each array of a group a window on one flat array."""
    arrays = [ready[place] for place in group]
    size = arrays[0].itemsize
    reaches = [[stride * (extent - 1) for extent, stride in zip(a.shape, a.strides, strict=True)] for a in arrays]
    starts = [array.ctypes.data for array in arrays]
    low = min(start + sum(n for n in reach if n < 0) for start, reach in zip(starts, reaches, strict=True))
    high = max(start + sum(n for n in reach if n > 0) for start, reach in zip(starts, reaches, strict=True))
    memory = np.asarray(_Memory(arrays, low, (high - low) // size + 1))
    for place, array, start in zip(group, arrays, starts, strict=True):
        axes = [(extent, stride // size) for extent, stride in zip(array.shape, array.strides, strict=True)]
        ready[place] = _native.Window(memory, group[0], (start - low) // size, axes)


class _Memory:
    """The elements from the lowest to the highest of some arrays, which it keeps alive."""

    def __init__(self, arrays: Sequence[Array], address: int, length: int) -> None:
        self._arrays = arrays
        self.__array_interface__ = {
            "version": 3,
            "shape": (length,),
            "typestr": arrays[0].dtype.str,
            "data": (address, False),
        }
