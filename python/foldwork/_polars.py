"""polars' series and frames. `_tables` says what each function is for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ._nulls import keep_digits
from ._values import Array


def is_frame(value: Any) -> bool:
    return isinstance(value, pl.DataFrame)


def indexes(value: Any) -> Sequence[Any]:
    return []


def column_names(frame: Any) -> list[Any]:
    return list(frame.columns)


def column(name: str, series: Any) -> Any:
    dtype = series.dtype
    is_whole = dtype.is_integer() or dtype == pl.Boolean or (dtype.is_decimal() and dtype.scale == 0)
    if is_whole and series.null_count():
        return keep_digits(name, series.cast(pl.Float64).to_numpy())
    if is_whole and (dtype.is_decimal() or "128" in str(dtype)):
        integers = series.cast(pl.Int64, strict=False)
        if integers.null_count():
            return keep_digits(name, series.cast(pl.Float64).to_numpy(), "values past int64")
        return integers.to_numpy()
    return (series.cast(pl.Float64) if dtype.is_decimal() or dtype == pl.Null else series).to_numpy()


def block(frame: Any) -> Any:
    return None


def columns(frame: Any) -> Sequence[Any]:
    return list(frame.get_columns())


def along_rows(like: Any, array: Array) -> Any:
    return pl.Series("" if is_frame(like) else like.name, array)


def along_columns(like: Any, numbers: Sequence[Any] | Array) -> Any:
    return frame(like, [np.array([number]) for number in numbers], False)


def frame(like: Any, arrays: Sequence[Array] | Array, has_its_rows: bool) -> Any:
    return pl.DataFrame(dict(zip(like.columns, arrays, strict=True)))
