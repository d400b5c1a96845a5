"""Arguments as the compiled module takes them, and results as the user gets them."""

import collections
import functools
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

# numpy would import this in a first call, and a fork by another thread just then would hang its child.
import numpy.ma
from numpy.typing import NDArray

from . import _frames, _native
from ._errors import UsageError

Array = NDArray[Any]


class Outline(NamedTuple):
    """An array without its elements."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def is_lazy(value: object) -> bool:
    """Whether it is a Dask array. Whoever has one has imported Dask."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def convert(name: str, value: Any) -> Any:
    """A plain array, a number or "iota". A Dask array becomes its outline."""
    if isinstance(value, Outline | int | float) or (isinstance(value, str) and value == "iota"):
        return value
    value = _frames.elements(name, value)
    if is_lazy(value):
        return _outline(name, value)
    if isinstance(value, numbers.Real) and not isinstance(value, np.generic):
        return float(value)
    array = to_array(name, value)
    return array if array.ndim else array.item()


def convert_all(values: Mapping[str, Any]) -> dict[str, Any]:
    """Lists of small whole numbers count as floats, unless there are other integers to keep exact."""
    converted = {name: convert(name, value) for name, value in values.items()}
    integers = {name: value for name, value in converted.items() if _holds_integers(value)}
    if all(isinstance(values[name], list | tuple | int) and _is_small(value) for name, value in integers.items()):
        converted |= {name: value.astype(float) for name, value in integers.items() if not isinstance(value, int)}
    return converted


def _holds_integers(value: Any) -> bool:
    return isinstance(value, int) or (hasattr(value, "dtype") and value.dtype.kind in "biu")


def _is_small(integers: Any) -> bool:
    return bool(np.all(np.abs(np.asarray(integers, float)) < 2**53))


def with_ranks(values: Mapping[str, Any], inputs: Iterable[_native.Tensor]) -> dict[str, Any]:
    """A call takes a row or a column for a vector, but a cut must know which axis is which."""
    vectors = {tensor.name for tensor in inputs if tensor.rank == 1}

    def squeeze(value: Any) -> Any:
        while getattr(value, "ndim", 0) > 1 and 1 in value.shape:
            value = value[(slice(None),) * value.shape.index(1) + (0,)]
        return value

    return {name: squeeze(value) if name in vectors else value for name, value in values.items()}


def to_array(name: str, value: Any) -> Array:
    value = _frames.elements(name, value)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise UsageError(f"`{name}` has masked elements: give its filled() or its compressed()")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise UsageError(f"`{name}` is not an array: {error}") from None
    if array.dtype.hasobject and not isinstance(value, np.ndarray) and not array.ndim:
        raise UsageError(f"`{name}` takes an array or a number, not a {type(value).__name__}")
    return array.astype(_loadable(name, array.dtype), copy=False)


def read_only(array: Any) -> Array:
    view: Array = np.asanyarray(array).view()
    view.flags.writeable = False
    return view


def _loadable(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Kernels load booleans, integers and floats of up to 64 bits as they are."""
    if dtype.char in "?bhilqBHILQefd":
        return dtype
    if not np.can_cast(dtype, np.float64, "same_kind"):
        raise UsageError(f"`{name}` must hold real numbers, not {dtype}")
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def _outline(name: str, lazy: Any) -> Outline | float:
    if np.isnan(lazy.shape).any():
        raise UsageError(f"the sizes of the chunks of `{name}` are unknown: call its compute_chunk_sizes() first")
    dtype = _loadable(name, lazy.dtype)
    # With no axes, it will be a number, and only whether that is an integer matters here.
    return Outline(dtype, tuple(map(int, lazy.shape))) if lazy.ndim else 0.0 if dtype.kind == "f" else 0


@functools.cache
def tuple_type(names: tuple[str, ...]) -> Any:
    """The named tuple of these outputs. It pickles by the names, as no module has it."""

    def reduce(outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        return results, (names, tuple(outputs))

    fields = collections.namedtuple("Outputs", names, rename=True)  # type: ignore[misc]
    return type("Outputs", (fields,), {"__slots__": (), "__reduce__": reduce})


def results(names: tuple[str, ...], values: Sequence[Any]) -> Any:
    """One output is itself, and several are a named tuple."""
    return values[0] if len(values) == 1 else tuple_type(names)(*values)
