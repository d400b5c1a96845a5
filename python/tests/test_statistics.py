"""The catalog's statistics, held against pandas, numpy and exact arithmetic."""

import functools
import pickle
import statistics

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import foldwork
from commands import run

NAN, INF = np.nan, np.inf
ROLLING = ["sum", "mean", "std", "min", "max"]
fast = functools.cache(foldwork.compile)
plain = functools.cache(functools.partial(foldwork.compile, target="interp"))
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def gappy(length, share=0.2, seed=0):
    random = np.random.default_rng([length, seed])
    return np.where(random.random(length) < share, NAN, random.standard_normal(length))


SAMPLES = [gappy(20_011), gappy(9000, 0), gappy(300, 0.95), np.full(40, NAN), np.array([2.5]), np.empty(0)]
PANDAS = {
    "nansum": pd.Series.sum,
    "nanmean": pd.Series.mean,
    "nanvar": lambda series: series.var(ddof=0),
    "nanstd": lambda series: series.std(ddof=0),
    "nanmin": pd.Series.min,
    "nanmax": pd.Series.max,
    "minmax": lambda series: (series.min(), series.max()),
    "ffill": pd.Series.ffill,
    "bfill": pd.Series.bfill,
}


@pytest.mark.parametrize("name", PANDAS)
def test_a_statistic_of_one_vector_is_pandas(name):
    for x in SAMPLES:
        assert_allclose(fast(name)(x), PANDAS[name](pd.Series(x)), rtol=1e-11)
    for x in [gappy(50).astype("f4"), *(np.array([3, 0, 100, 100, 7], kind) for kind in ("i1", "u2", "i8", "?"))]:
        assert_allclose(plain(name)(x), np.array(PANDAS[name](pd.Series(x)), float), rtol=1e-5)


@pytest.mark.parametrize("name", ["nansum", "nanmin", "nanmax", "minmax", "ffill", "bfill", "nanargmin", "nanargmax"])
def test_integers_keep_their_digits(name):
    for x in (np.array([2**53 + 1, 2**53, 2**53 + 3, 2**53 + 2]), np.array([2**63 + 1, 3], "u8")):
        expected = (PANDAS.get(name) or getattr(np, name))(pd.Series(x))
        assert np.array(plain(name)(x)).tolist() == np.array(expected).tolist()


@pytest.mark.parametrize("name", ["nanargmin", "nanargmax"])
def test_an_index_is_the_first_of_equals(name):
    for x in [gappy(20_011).round(), [NAN, NAN, 4, 9], [NAN, INF, INF], [NAN, NAN, -INF, -INF], [0.0, -0.0]]:
        x = np.array(x)
        assert fast(name)(x) == np.flatnonzero(x == getattr(np, name.replace("arg", ""))(x))[0]
    for x in (np.full(3, 127, "i1"), np.full(3, -128, "i1"), np.array([True, False, True])):
        assert plain(name)(x) == getattr(np, name)(x)


def test_a_variance_takes_ddof_and_minds_no_offset():
    x = gappy(9000) + 1e12
    assert_allclose(fast("nanstd")(x, ddof=1), statistics.stdev(x[~np.isnan(x)]), rtol=1e-12)
    assert np.isnan(fast("nanstd")([1, NAN], ddof=1))
    assert fast("nanvar")(np.full(9001, 0.1)) == 0
    assert np.isnan(fast("nanvar")(np.array([1, INF])))


def test_corr_takes_complete_pairs():
    for x in SAMPLES:
        y = gappy(len(x), 0.1, seed=1) + np.nan_to_num(x) + 1e6
        assert_allclose(fast("corr")(x, y), pd.Series(x).corr(pd.Series(y)), rtol=1e-9)
    assert np.isnan(fast("corr")(np.full(9001, 0.1), gappy(9001)))
    assert all(-1 <= fast("corr")(x, -3 * x) < -1 + 1e-15 for x in map(gappy, range(20, 60)))


@pytest.mark.parametrize("options", [{}, {"adjust": False}, {"ignore_na": True}], ids=str)
def test_ewma_is_pandas(options):
    for x in [gappy(200_000), *SAMPLES]:
        for alpha in (0.3, 1e-4, 1.0):
            expected = pd.Series(x).ewm(alpha=alpha, **options).mean()
            assert_allclose(fast("ewma")(x, alpha, **options), expected, atol=1e-12)


def rolling(name, x, window, least):
    return fast(f"rolling_{name}")(x, window, min_periods=least)


@pytest.mark.parametrize("name", ROLLING)
def test_a_rolling_statistic_is_pandas(name):
    for x in [gappy(2003, 0.02), *SAMPLES[2:]]:
        for window in (1, 2, 3, 7, 8, 21, 300, 2003, 10**12):
            for least in {None, 0, 1, window // 2, window}:
                expected = getattr(pd.Series(x).rolling(window, least), name)()
                assert_allclose(rolling(name, x, window, least), expected, atol=1e-9 if window > 3 else 1e-6)
    for x in (gappy(70, 0.1).astype("f4"), np.arange(70, dtype="i1") ** 2):
        expected = getattr(pd.Series(x).rolling(4), name)().to_numpy()
        assert_allclose(plain(f"rolling_{name}")(x, window=4), expected, atol=1e-9, strict=True)


@pytest.mark.parametrize("name", ROLLING)
@pytest.mark.parametrize(("window", "least"), [(5, None), (5, 5), (9, None), (9, 9)])
def test_what_has_left_a_window_leaves_no_trace(name, least, window):
    clean = gappy(200, 0)
    expected = rolling(name, clean, window, least)
    for place in range(len(clean)):
        for outlier in (3e16, INF, -INF, NAN):
            x = clean.copy()
            x[place] = outlier
            result, held = rolling(name, x, window, least), range(place, min(place + window, len(x)))
            assert_array_equal(np.delete(result, held), np.delete(expected, held))
            direct = getattr(np, name)(sliding_window_view(x, window), axis=1, **{"ddof": 1} if name == "std" else {})
            assert_allclose(result[window - 1 :], direct, rtol=1e-10)


@pytest.mark.parametrize(("name", "window", "least"), [("mean", 20, None), ("std", 50, 3), ("max", 9999, 1)])
def test_a_rolling_statistic_under_dask_has_the_bits_of_one_call(name, window, least):
    x = gappy(3000, 0.01)
    lazy = rolling(name, da.from_array(x, ((7, 1500, 0, 333, 1160),)), window, least)
    assert_array_equal(lazy.compute(scheduler="sync"), rolling(name, x, window, least), strict=True)


def test_a_rolling_deviation_loses_no_digits():
    deviation = fast("rolling_std")
    assert deviation(np.array([5, 3e16, 8e16, 702, 700]), 2)[-1] == np.sqrt(2)
    for lead in range(30):
        assert deviation(np.array([1e9] * lead + [3e9] + [2500000000.7] * 3), 3)[-1] == 0
    x = gappy(400) + 1e12
    exact = [statistics.stdev(each[~np.isnan(each)]) for each in sliding_window_view(x, 20)]
    assert_allclose(deviation(x, 20, 2)[19:], exact, rtol=1e-13)
    assert_allclose(plain("rolling_std")([1, 2, 4], 2, 1, ddof=0), [0, 0.5, 1])


def test_groups_are_pandas_and_numpys():
    x, label = gappy(20_011), np.random.default_rng(0).integers(-1, 50, 20_011) ** 3
    for name in ("sum", "mean"):
        expected = getattr(pd.Series(x).groupby(label), name)()
        expected = expected.reindex(range(label.max() + 1), fill_value=0 if name == "sum" else NAN)
        assert_allclose(fast(f"group_{name}")(x, label), expected, rtol=1e-11)
    assert_array_equal(fast("bincount")(abs(label)), np.bincount(abs(label)), strict=True)
    assert plain("bincount")(np.array([255, 1], "u1"), groups=300).nonzero()[0].tolist() == [1, 255]
    assert plain("bincount")(np.empty(0, int)).shape == (0,)
    assert plain("group_sum")(np.array([2**53, 5, 1]), np.array([1, 0, 1])).tolist() == [5, 2**53 + 1]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("rolling_sum", ([1.0], 0), "window must be 1 or more"),
        ("rolling_sum", ([1.0], 2.5), "whole numbers"),
        ("rolling_sum", ([1.0],), "window"),
        ("rolling_max", ([1.0], 2, 3), "min_periods must be from 0 to window"),
        ("rolling_max", ([1.0], 2, -1), "min_periods must be from 0 to window"),
        *(("ewma", ([1.0], alpha), "alpha must be above 0") for alpha in (0, 1.5, NAN)),
        ("corr", ([1.0], [1.0, 2.0]), "same length"),
        ("group_mean", ([1.0], np.array([0, 1])), "same length"),
        ("group_sum", ([1.0], np.array([2]), 2), "below groups"),
        ("bincount", (np.array([1, -2]),), "must not be negative"),
        ("bincount", (np.array([1]), -1), "must not be negative"),
        ("bincount", (np.array([1.5]),), "whole|integer"),
        ("nanargmin", ([NAN, NAN],), "all NaN"),
        ("nanargmax", ([],), "empty"),
        ("nanmin", (np.empty(0, int),), "empty"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises((foldwork.Error, ValueError), match=message):
        plain(name)(*arguments)


def test_frames_axes_pickles_and_dask():
    frame = pd.DataFrame(gappy(300, 0.05).reshape(100, 3), index=range(100, 200), columns=list("abc"))
    assert_frame_equal(plain("rolling_std")(frame, window=7, min_periods=3), frame.rolling(7, 3).std())
    assert_series_equal(plain("nanvar")(frame, ddof=1), frame.var())
    assert_allclose(fast("rolling_mean")(frame.to_numpy(), window=7, axis=0), frame.rolling(7).mean())
    assert_allclose(pickle.loads(pickle.dumps(plain("nanmax")))(frame.to_numpy(), axis=1), frame.max(axis=1))
    assert fast("nanargmax")(da.from_array(np.array([NAN, NAN, 4, 9]), chunks=2)).compute() == 3


def test_the_command_line_knows_them_by_name(tmp_path):
    (tmp_path / "prices.csv").write_text("day,close\n1,1\n2,3\n3,\n4,2\n5,6\n")
    ran = run("run", "rolling_mean", "prices.csv:close", "--set", "window=2", cwd=tmp_path, text=True)
    assert ran.stdout.lower() == "mean = [nan, 2, nan, nan, 4]\n"
    assert "Statistics\n  bfill " in run("list", text=True).stdout
