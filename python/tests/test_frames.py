"""pandas, polars and Arrow, held against their own results."""

import string
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import foldwork
from everyday import clear, copied, doubled, histogram, nansum, positive, same, smooth, weighted
from programs import STATS, kernel, noise

COLUMNS = {
    "nullable pandas": lambda array: array.to_pandas(types_mapper=lambda kind: nullable(kind)),
    "pandas on Arrow": lambda array: array.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "Arrow": lambda array: array,
    "a slice": lambda array: pa.concat_arrays([array[:1], array])[1:],
    "chunks": lambda array: pa.chunked_array([array[:1], array[1:]]),
}
each_kind = pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)


def nullable(kind):
    return pd.array(np.empty(0, kind.to_pandas_dtype())).dtype


def test_no_library_is_imported_for_another_ones_argument():
    script = """
import sys, foldwork, numpy
total, others = foldwork.compile("running_sum"), {"pandas", "polars", "pyarrow", "xarray", "dask"}
total([1.0]), total(numpy.ones((2, 2)), axis=0)
assert others.isdisjoint(sys.modules)
import polars
total(polars.DataFrame({"a": [1, None]}))
assert others.intersection(sys.modules) == {"polars"}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@each_kind
@pytest.mark.parametrize(("kind", "dtype"), [("int16", "f8"), ("int64", "f8"), ("float32", "f4"), ("bool", "f8")])
def test_a_null_is_nan(make, kind, dtype):
    column = make(pa.array([1, None, 0, 1]).cast(kind))
    np.testing.assert_array_equal(np.asarray(copied(column), dtype), [1, np.nan, 0, 1])
    assert nansum(column) == 2 and nansum(column).dtype == dtype
    assert np.isnan(kernel("sum")(column))


@each_kind
def test_integers_lose_no_digits(make):
    assert kernel("sum")(make(pa.array([2**53, 1]))) == 2**53 + 1
    assert int(nansum(make(pa.array([2**53 - 2, None, 1])))) == 2**53 - 1
    assert nansum(make(pa.array([2**24, None, 1], "int32"))) == 2**24 + 1
    for large in [pa.array([1, None, 2**53]), pa.array([-(2**53) - 1, None]), pa.array([2**64 - 1, None], "uint64")]:
        with pytest.raises(foldwork.UsageError, match="digits"):
            nansum(make(large))


def test_decimals_and_categories_are_their_values():
    cents, ids = pa.array([Decimal("0.07"), None, Decimal("-1234.56")]), pa.array([Decimal(2**53), Decimal(1)])
    for make in map(COLUMNS.get, ["pandas on Arrow", "polars", "Arrow"]):
        np.testing.assert_array_equal(copied(make(cents)), [0.07, np.nan, -1234.56])
        assert kernel("sum")(make(ids)) == 2**53 + 1
    assert nansum(pd.Series([7, None, 5, 7], dtype="category")) == 19
    assert nansum(pa.array([7, None, 5, 7]).dictionary_encode()) == 19
    large = pd.array([2**53 + 1, None])
    for column in (pd.Series(pd.Categorical.from_codes([0, -1], [2**53 + 1])), large, pd.Index(large)):
        with pytest.raises(foldwork.UsageError, match="digits"):
            nansum(column)


@pytest.mark.parametrize("make", [COLUMNS[name] for name in COLUMNS if name not in ("chunks", "a slice")])
def test_columns_are_read_in_place(make):
    column = make(pa.array(noise(10_000)))
    assert np.shares_memory(np.asarray(same(column)), np.asarray(column))


def test_a_frames_columns_are_read_in_place():
    frame = pd.DataFrame({"a": noise(10_000), "b": np.arange(10_000)})
    assert all(np.shares_memory(same(frame)[name].to_numpy(), frame[name].to_numpy()) for name in frame)


@each_kind
def test_a_column_is_never_written_to(make):
    with pytest.raises(ValueError, match="read-only"):
        clear(make(pa.array([1.0, None])))


def test_each_column_needs_its_own_array_to_write_to():
    frame, into = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 6]}), np.empty((3, 2))
    assert_frame_equal(doubled(frame, into), frame * 2)
    assert_series_equal(doubled(frame.a, into[:, 1]), frame.a * 2)
    assert into.tolist() == [[2, 2], [4, 4], [6, 6]]
    with pytest.raises(ValueError, match="read-only"):
        doubled(frame, np.empty(3))


def test_a_result_as_long_as_its_input_is_of_its_kind():
    series = pd.Series([1.0, 2, 4], index=pd.date_range("2024-01-01", periods=3, name="day"), name="price")
    assert_series_equal(kernel("running_sum")(series), series.cumsum())
    assert_series_equal(kernel("axpy")(np.ones(3), series, 2), series + 2)
    smoothed, last = smooth(series, alpha=1)
    assert_series_equal(smoothed, series)
    assert last == 4 and type(kernel("sum")(series)) is np.float64
    assert kernel("rot")(series, series, 1, 0).V.index.equals(series.index)
    polar = pl.Series("price", [1, 2, 4])
    assert kernel("running_sum")(polar).equals(polar.cum_sum(), check_names=True, check_dtypes=True)
    assert kernel("running_sum")(pa.array([1, 2, 4])).equals(pa.array([1, 3, 7]))
    assert kernel("running_sum")(pa.chunked_array([[1], [2, 4]])).equals(pa.chunked_array([[1, 3, 7]]))
    assert kernel("running_sum")(series[:0]).index.equals(series.index[:0])


def test_a_result_that_is_as_long_by_chance_has_no_labels():
    series = pd.Series([0.0, 0, -2], index=list("abc"))
    assert type(histogram(series, 3)) is type(positive(series)) is np.ndarray
    assert type(kernel("gemv")(np.eye(3), series)) is np.ndarray
    assert histogram(series.to_frame("v"), 3).index.tolist() == [0, 1, 2]


@pytest.mark.parametrize("index", [[2, 1, 0], [1, 2, 3], [0, 1]])
@pytest.mark.parametrize("function", [kernel("dot"), weighted], ids=["dot", "weighted"])
def test_indexes_that_differ_are_refused(function, index):
    x, y = pd.Series([1.0, 2, 3]), pd.Series(1.0, index)
    for first in (x, x.to_frame()):
        with pytest.raises(foldwork.UsageError, match="differ: align"):
            function(first, y)
    assert function(x, pd.Series(2.0, [0, 1, 2])) == function(x, np.full(3, 2.0)) == 12


def test_a_frame_is_taken_column_by_column():
    rows, whole = 20, np.arange(20) % 7
    wide = {name: whole * (n + 0.5) for n, name in enumerate(string.ascii_lowercase)}
    for columns in [wide, {"a": whole * 0.5, "b": whole}]:
        frame = pd.DataFrame(columns, index=np.arange(rows)[::-1]).rename_axis(columns="sensor")
        assert_series_equal(kernel("sum")(frame), frame.sum())
        assert_frame_equal(kernel("running_sum")(frame), frame.cumsum())
        assert_series_equal(kernel("dot")(frame, frame.a), frame.mul(frame.a, axis=0).sum())
        assert_series_equal(kernel("dot")(frame, frame), (frame * frame).sum())
        assert kernel(STATS)(frame).At.tolist() == [whole.argmax()] * len(columns)
        assert histogram(frame, 3).a.tolist() == histogram(frame.a, 3).tolist()
        polar, table = pl.DataFrame(columns), pa.table(columns)
        assert kernel("sum")(polar).equals(polar.sum())
        assert kernel("running_sum")(polar).equals(polar.select(pl.all().cum_sum()))
        assert kernel("running_sum")(table).equals(pa.table(dict(frame.cumsum().items())))
        assert kernel("sum")(table.to_batches()[0]).to_pylist() == [frame.sum().to_dict()]


def test_each_column_keeps_its_digits_and_its_name():
    frame = pd.DataFrame({"id": [2**53, 1], "v": [0.5, 1]})
    assert kernel("sum")(frame).tolist() == [2**53 + 1, 1.5]
    with pytest.raises(foldwork.UsageError, match=r"X\['id'\].*digits"):
        kernel("sum")(frame, axis=1)
    twins = pd.DataFrame([[1, 2.0], [3, 4.0]], columns=["a", "a"])
    assert_frame_equal(kernel("running_sum")(twins), twins.cumsum())
    for frame in (
        pd.DataFrame({"v": [1], "city": ["Oslo"]}),
        pl.DataFrame({"city": ["Oslo"]}),
        pa.table({"city": ["Oslo"]}),
    ):
        with pytest.raises(foldwork.UsageError, match=r"x\['city'\]` must hold real numbers"):
            nansum(frame)


def test_rows_matrices_and_a_number_for_each_column():
    frame = pd.DataFrame([[1.0, 2], [3, 4], [5, 7]], index=list("xyz"), columns=list("ab"))
    weights = pd.Series({"a": 1.0, "b": 10})
    assert_series_equal(kernel("sum")(frame, axis="columns"), frame.sum(axis=1))
    assert_frame_equal(kernel("running_sum")(frame, axis=1), frame.cumsum(axis=1))
    assert kernel("sum")(frame, axis=None) == 22
    assert_series_equal(kernel("gemv")(frame, weights), frame @ weights)
    assert_series_equal(kernel("gemv_t")(frame, frame.a), frame.T @ frame.a)
    assert_frame_equal(kernel("softmax")(frame), np.exp(frame).div(np.exp(frame).sum(axis=1), axis=0))
    assert_frame_equal(kernel("scal")(frame, weights), frame * weights)
    out = np.empty(2)
    assert kernel("sum")(frame, out=out) is out and out.tolist() == [9, 13]
    for name, other in [
        ("gemv", weights[::-1]),
        ("scal", weights[::-1]),
        ("dot", frame[["b", "a"]]),
        ("dot", frame[::-1]),
    ]:
        with pytest.raises(foldwork.UsageError, match="differ"):
            kernel(name)(frame, other)


@pytest.mark.parametrize(("total", "running"), [(kernel("sum"), kernel("running_sum")), (nansum, copied)])
def test_the_libraries_call_a_kernel(total, running):
    frame = pd.DataFrame({"k": [1, 2, 1, 2, 1], "a": [1.0, 2, 3, 4, 5], "b": [0.5, 0, 1, 0, 2]}, index=list("vwxyz"))
    groups, is_copy = frame.groupby("k"), running is copied
    assert_series_equal(groups.a.transform(total), groups.a.transform("sum"))
    assert_frame_equal(groups.transform(total), groups.transform("sum"))
    assert_frame_equal(groups.transform(running), frame[["a", "b"]] if is_copy else groups.cumsum())
    assert_frame_equal(groups.agg(total), groups.sum())
    assert groups.a.agg([total, "max"]).iloc[:, 0].tolist() == [9, 6]
    assert_series_equal(frame.a.rolling(2).apply(total), frame.a.rolling(2).sum())
    polar, a = pl.from_pandas(frame), pl.col("a")
    wanted = a if is_copy else a.cum_sum()
    assert polar.select(a.map_batches(running)).equals(polar.select(wanted))
    assert polar.lazy().select(a.map_batches(running).over("k")).collect().equals(polar.select(wanted.over("k")))
    sums = polar.group_by("k", maintain_order=True).agg(a.map_batches(total, pl.Float64, returns_scalar=True))
    assert sums["a"].to_list() == [9, 6]


def test_pieces_of_a_stream_may_be_columns():
    chunks = pa.chunked_array([[1.0, 2.0], [None, -4.0]]).chunks
    assert kernel("iamax").stream().fold(chunks) == 3
    assert "sum" in nansum.explain(pd.Series([1, None], dtype="Int8"))
