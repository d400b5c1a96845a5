"""Arrow's arrays and tables. `_tables` says what each function is for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ._errors import UsageError
from ._nulls import keep_digits
from ._values import Array


def is_frame(value: Any) -> bool:
    return isinstance(value, pa.Table | pa.RecordBatch)


def indexes(value: Any) -> Sequence[Any]:
    return []


def column_names(frame: Any) -> list[Any]:
    return list(frame.schema.names)


def column(name: str, array: Any) -> Any:
    if isinstance(array, pa.ChunkedArray) and array.num_chunks == 1:
        array = array.chunk(0)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    kind, types = array.type, pa.types
    if types.is_decimal(kind) and kind.scale == 0 and not array.null_count:
        try:
            return np.asarray(array.cast(pa.int64()))
        except pa.ArrowInvalid:
            return keep_digits(name, _floats(array), "values past int64")
    is_whole = types.is_integer(kind) or types.is_boolean(kind) or (types.is_decimal(kind) and kind.scale == 0)
    if is_whole and array.null_count:
        return keep_digits(name, _floats(array))
    if types.is_decimal(kind) or types.is_null(kind):
        return _floats(array)
    if not (is_whole or types.is_floating(kind)):
        raise UsageError(f"`{name}` must hold real numbers, not {kind}")
    return np.asarray(array)


def _floats(array: Any) -> Array:
    """Arrow's cast of a decimal may miss the nearest float, which that of its text does not."""
    if pa.types.is_decimal(array.type):
        array = array.cast(pa.large_string())
    return np.asarray(array.cast(pa.float64(), safe=False))


def block(frame: Any) -> Any:
    return None


def columns(frame: Any) -> Sequence[Any]:
    return list(frame.columns)


def along_rows(like: Any, array: Array) -> Any:
    return pa.chunked_array([pa.array(array)]) if isinstance(like, pa.ChunkedArray | pa.Table) else pa.array(array)


def along_columns(like: Any, numbers: Sequence[Any] | Array) -> Any:
    return frame(like, [np.array([number]) for number in numbers], False)


def frame(like: Any, arrays: Sequence[Array] | Array, has_its_rows: bool) -> Any:
    return type(like).from_arrays([pa.array(array) for array in arrays], names=like.schema.names)
