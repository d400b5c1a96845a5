"""Loops that are split, against CPython."""

import math

import numpy as np
import pytest

import foldwork
import splitting

GUESSED = ["smoothed", "backwards", "there_and_back", "level_and_trend", "clamped", "streak", "signed_zero", "wanders"]
SKIPPED = ["three_least", "records", "best_trade", "rare", "last_over", "prefix"]
WAYS = {
    **dict.fromkeys([*GUESSED, "band", "signals", "from_the_first", "two_columns"], "guessed"),
    **dict.fromkeys([*SKIPPED, "spaced_events", "events_with_gaps"], "skipped"),
    "squared_errors": "follows them",
    "below_peak": "among its lanes",
    **dict.fromkeys(["rolling_least", "rolling_count"], "moving window"),
}


def signals(size):
    rng = np.random.default_rng(size)
    noise = rng.standard_normal(size)
    yield noise
    # The probe sees noise. Later, nothing is forgotten across some boundaries, or across all.
    yield np.where(np.arange(size) // (size // 7 + 1) % 2, 1e-3, noise)
    yield np.where(np.arange(size) > size // 20, np.arange(size) / (2 * size), noise)
    for odd in (math.nan, math.inf, -0.0):
        yield np.where(rng.random(size) < 3 / size, odd, noise)


def assert_same(found, expected):
    pairs = zip(found, expected, strict=True) if isinstance(expected, tuple) else [(found, expected)]
    for ours, theirs in pairs:
        np.testing.assert_array_equal(ours, theirs)
        is_number = np.equal(theirs, theirs)
        np.testing.assert_array_equal(np.signbit(ours) & is_number, np.signbit(theirs) & is_number)


def in_cpython(function, data):
    with np.errstate(all="ignore"):
        return function(data)


@pytest.mark.parametrize("name", WAYS)
def test_a_split_loop_has_the_loops_own_bits(name):
    function = getattr(splitting, name)
    fast = foldwork.jit(function, threads=1)
    assert WAYS[name] in fast.explain(np.zeros(1))
    for x in (x for size in (41, 4096, 9001) for x in signals(size)):
        assert_same(fast(x), in_cpython(function, x))


@pytest.mark.parametrize("name", ["smoothed", "streak", "band", "squared_errors", "below_peak", "rolling_count"])
def test_threads_change_no_bit(name):
    function = getattr(splitting, name)
    for x in list(signals(700_001))[1:3]:
        expected = foldwork.jit(function, order="sequential", target="interp")(x[:60_000] if "roll" in name else x)
        for threads in (1, 2, 7):
            found = foldwork.jit(function, threads=threads)(x)
            assert_same(found[:60_000] if "roll" in name else found, expected)


@pytest.mark.parametrize("name", ["recent_total", "recent_ranks", "nearby_peak"])
def test_a_window_of_any_width_is_cut_short_at_the_ends(name):
    function = getattr(splitting, name)
    fast = foldwork.jit(function)
    for size in (0, 1, 7, 150):
        x = np.random.default_rng(size).integers(-9, 9, size).astype(float)
        for width in (-3, 0, 1, 2, 5, 8, 9, 15, 17, 41, 151, 10**9 + 1):
            assert_same(fast(x, width), function(x, width))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_lanes_store_only_where_a_test_holds(dtype):
    fast, rng = foldwork.jit(splitting.under_tests), np.random.default_rng(4)
    for size, shift in [(0, 0), (3, 1), (200, 0), (333, 70), (333, 400)]:
        x, y = rng.integers(0, 20, (2, size)).astype(dtype)
        ours = y.copy()
        assert_same((fast(x, ours, shift), ours), (splitting.under_tests(x, y, shift), y))


def test_a_sum_of_what_was_just_stored():
    fast = foldwork.jit(splitting.stored_and_summed)
    for width in (0, 1, 4, 8, 9, 70):
        a = np.random.default_rng(width).integers(-9, 9, (5, width)).astype(float)
        assert_same(fast(a), splitting.stored_and_summed(a))


@pytest.mark.parametrize("name", ["djb", "polynomial", "fletcher", "escapes", "deepest"])
def test_integer_recurrences_are_exact(name):
    function, rng = getattr(splitting, name), np.random.default_rng(1)
    fast = foldwork.jit(function)
    for dtype in ("u1", "i2"):
        assert "runs in order" not in fast.explain(np.zeros(1, dtype))
        for size in (0, 1039, 1040, 4160, 20_011):
            for data in (rng.integers(0, 4, size, dtype), rng.integers(-(2**15), 2**15, size).astype(dtype)):
                assert fast(data) == function(data.tolist())


@pytest.mark.parametrize("name", ["variance_of_numbers", "weighted_variance", "covariance", "softmax_scale"])
def test_regrouping_is_as_close_as_the_loop_on_data_with_a_large_offset(name):
    function, noise = getattr(splitting, name), np.random.default_rng(2).standard_normal(30_011)
    fast = foldwork.jit(function, order="any")
    assert "runs in order" not in fast.explain(noise)
    for offset in (0.0, 1e9):
        x = noise + offset
        np.testing.assert_allclose(fast(x), function(x.tolist()), rtol=1e-12 + 1e-15 * offset)
    noise[20_000] = math.inf
    np.testing.assert_allclose(fast(noise), in_cpython(function, noise), rtol=1e-12)


def test_a_compensation_is_not_regrouped():
    x = np.random.default_rng(3).standard_normal(30_011) * 10.0 ** (np.arange(30_011) % 17)
    assert foldwork.jit(splitting.neumaier, order="any")(x) == splitting.neumaier(x)
