"""Arrays that stay on the GPU between calls."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._errors import UsageError
from ._values import Array, convert_all, is_lazy, to_array


class DeviceArray:
    """An array in the GPU's memory, from `to_device` or from a call on one. It never changes.

    A kernel whose target is "gpu" reads it in place, and leaves its own arrays there. `numpy.asarray` copies it back.
    """

    def __init__(self, resident: "_native.Resident", dtype: np.dtype[Any], shape: Sequence[int]) -> None:
        self._resident, self._dtype, self._shape = resident, dtype, tuple(shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise UsageError("an array on the GPU cannot be read without a copy")
        return np.asarray(np.ndarray(self._shape, self._dtype, self._resident.download()), dtype)

    def __reduce__(self) -> NoReturn:
        raise UsageError("an array on the GPU belongs to this process: pickle numpy.asarray of it")

    def __repr__(self) -> str:
        return f"<foldwork.DeviceArray {self._shape} of {self._dtype}>"


def to_device(array: Any) -> DeviceArray:
    """Copies an array to the GPU, once for any number of calls."""
    if isinstance(array, DeviceArray):
        return array
    if not hasattr(_native, "Resident"):
        raise UsageError("this build of Foldwork lacks the `gpu` feature")
    if is_lazy(array):
        raise UsageError("the GPU takes a whole array in memory: compute() this one first")
    host = to_array("array", array)
    if not host.ndim:
        raise UsageError("only an array goes to the GPU: give a number to the call itself")
    host = host.astype(host.dtype.newbyteorder("="), copy=False)
    return DeviceArray(_native.Resident(host), host.dtype, host.shape)


def call(program: _native.Program, values: Mapping[str, Any]) -> list[Any]:
    """The outputs, of which only the scalars come back."""
    residents = [(name, value._resident) for name, value in values.items() if isinstance(value, DeviceArray)]
    rest = {name: value for name, value in values.items() if not isinstance(value, DeviceArray)}
    if any(map(is_lazy, rest.values())):
        raise UsageError("one call cannot take both a Dask array and an array on the GPU")
    outputs = [DeviceArray(*output) for output in _native.run_on_device(program, convert_all(rest), residents)]
    tensors = zip(program._outputs(), outputs, strict=True)
    return [np.asarray(output).flat[0] if set(tensor.fixed_extents) <= {1} else output for tensor, output in tensors]
