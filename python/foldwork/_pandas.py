"""pandas' series and frames. `_tables` says what each function is for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._nulls import keep_digits
from ._values import Array


def is_frame(value: Any) -> bool:
    return isinstance(value, pd.DataFrame)


def indexes(value: Any) -> Sequence[Any]:
    return list(getattr(value, "axes", []))


def column_names(frame: Any) -> list[Any]:
    return list(frame.columns.tolist())


def column(name: str, series: Any) -> Any:
    if not isinstance(series, pd.Series):
        series = pd.Series(series, copy=False)
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return series.to_numpy()
    if isinstance(dtype, pd.ArrowDtype):
        from . import _pyarrow

        return _pyarrow.column(name, series.array.__arrow_array__())
    # Categories are read as the values that they stand for.
    kind = dtype.categories.dtype.kind if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
    own = getattr(dtype, "numpy_dtype", None)
    if kind not in "biuf" or not series.hasnans:
        return series.to_numpy(own)
    if kind == "f":
        return series.to_numpy(own, na_value=np.nan)
    return keep_digits(name, series.astype(np.float64).to_numpy())


def block(frame: Any) -> Any:
    first, *others = frame.dtypes.tolist()
    return frame.to_numpy() if isinstance(first, np.dtype) and all(it == first for it in others) else None


def columns(frame: Any) -> Sequence[Any]:
    return [series for _, series in frame.items()]


def along_rows(like: Any, array: Array) -> Any:
    if not indexes(like):
        return array
    return pd.Series(array, like.index, name=None if is_frame(like) else like.name, copy=False)


def along_columns(like: Any, numbers: Sequence[Any] | Array) -> Any:
    if isinstance(numbers, np.ndarray):
        return pd.Series(numbers, like.columns, copy=False)
    array = np.array(numbers)
    is_rounded = array.dtype.kind == "f" and any(
        isinstance(n, int | np.integer) and abs(int(n)) > 2**53 for n in numbers
    )
    return pd.Series(np.array(numbers, object) if is_rounded else array, like.columns, copy=False)


def frame(like: Any, arrays: Sequence[Array] | Array, has_its_rows: bool) -> Any:
    index = like.index if has_its_rows else None
    if isinstance(arrays, np.ndarray):
        return pd.DataFrame(arrays.T, index, like.columns, copy=False)
    result = pd.DataFrame(dict(enumerate(arrays)), index, copy=False)
    result.columns = like.columns
    return result
