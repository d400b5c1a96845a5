"""Scans, windows, searches and tables: whole against CPython, and in pieces against the whole."""

import dask.array as da
import numpy as np
import pytest

import foldwork
import pieces
from oracle import plain

WINDOWS = ["trailing_max", "centred_count", "guarded_min", "late_range", "valid_count"]
WAYS = {
    **dict.fromkeys([*WINDOWS, "count_so_far"], "moving window"),
    "rank_so_far": "among its lanes",
    **dict.fromkeys(["histogram", "bucket_peaks"], "the copies merge"),
    "sums_by_group": "one pass",
}
OTHERS = ["through_memory", "echo", "subtracting_mean", "ahead", "smoothed_and_total", "first_jump", "three_greatest"]
STRIDED = ["every_third", "loudest_block", "less_block_mean"]
ONE_PASS = [name for name in [*WAYS, *OTHERS, *STRIDED] if name != "count_so_far"]

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


def signal(size, odd=0.01):
    rng = np.random.default_rng(size)
    return np.where(rng.random(size) < odd, rng.choice([np.nan, -0.0, 0.0, np.inf], size), rng.standard_normal(size))


@pytest.mark.parametrize("name", WAYS)
def test_a_window_or_a_table_has_the_loops_own_bits(name):
    function = getattr(pieces, name)
    fast = foldwork.jit(function, order="sequential")
    assert WAYS[name] in fast.explain(np.zeros(100))
    for size in (0, 1, 30, 700, 900 if name == "count_so_far" else 9001):
        x = signal(size)
        for width in [(), (1,), (16,), (5000,)][: 4 if name in WINDOWS and size < 1000 else 1]:
            assert plain(fast(x, *width)) == plain(function(x, *width))


@pytest.mark.parametrize("name", ["rank_so_far", "histogram", "bucket_peaks", "trailing_max"])
def test_threads_change_no_bit(name):
    function, x = getattr(pieces, name), signal(3_000_001, 1e-6 * (name != "rank_so_far"))
    one, *others = (foldwork.jit(function, threads=threads)(x) for threads in (1, 2, 7))
    assert all(one.tobytes() == other.tobytes() for other in others)


@pytest.mark.parametrize("size", [100, 8193, 70_001])
def test_sums_by_group_follow_the_tree(size):
    x = signal(size, 0) * 0.9
    totals, _ = foldwork.jit(pieces.sums_by_group)(x)
    total = foldwork.compile("sum")
    assert totals.tolist() == [total(np.where(np.floor(x * 16) == g - 3, x, 0.0)) for g in range(40)]


def cut(x, rng):
    return np.split(x, np.sort(rng.integers(0, len(x) + 1, rng.integers(0, 9))))


@pytest.mark.parametrize("name", ONE_PASS)
def test_one_pass_over_any_pieces_gives_the_bits_of_one_call(name):
    fast, rng = foldwork.jit(getattr(pieces, name)), np.random.default_rng(0)
    for size in (30, 31, 100, 25_000):
        x = signal(size, 0 if size > 100 else 0.02)
        for _ in range(3):
            found = fast.stream().fold(iter(cut(x, rng)))
            assert plain(found) == plain(fast(x))


@pytest.mark.parametrize("name", ["centred_count", "valid_count", "smoothed_and_total", "centred_sums", "histogram"])
def test_dask_gives_the_bits_of_one_call(name):
    fast, x = foldwork.jit(getattr(pieces, name)), signal(20_000, 0)
    for chunks in [(7000, 7000, 6000), (3, 5, 19_990, 2)]:
        found = fast(da.from_array(x, (chunks,))).compute(scheduler="sync")
        assert plain(found) == plain(fast(x))


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_of_a_given_width_streams(name):
    fast, x = foldwork.jit(getattr(pieces, name)), signal(500)
    assert plain(fast.stream(width=50).fold(iter(np.split(x, [3, 70, 300])))) == plain(fast(x, 50))


def test_each_column_keeps_its_own_state():
    fast, a = foldwork.jit(pieces.down_columns), signal(600).reshape(200, 3)
    assert plain(fast.stream().fold(iter(np.split(a, [0, 1, 77])))) == plain(pieces.down_columns(a))


def test_a_state_does_not_grow_with_the_data():
    stream = foldwork.jit(pieces.trailing_max).stream()
    short, long = (len(stream.reduce(signal(size), offset=0)._state.__reduce__()[1][0]) for size in (100, 100_000))
    assert short == long


def test_a_bad_index_in_a_later_piece_is_reported():
    def counts(label):
        table = np.zeros(4, np.int64)
        for g in label:
            table[g] += 1
        return table

    stream = foldwork.jit(counts).stream()
    assert stream.fold(iter([np.array([0, 3]), np.array([-1])])).tolist() == [1, 0, 0, 2]
    with pytest.raises(foldwork.Error, match="IndexError"):
        stream.fold(iter([np.array([0, 3]), np.array([4]), np.array([1])]))


@pytest.mark.parametrize(("name", "why"), [("over_total", "needs `out` again"), ("count_so_far", "any distance")])
def test_what_needs_the_whole_axis_says_why(name, why):
    with pytest.raises(foldwork.SplitError, match=why):
        foldwork.jit(getattr(pieces, name)).stream().fold([np.ones(5), np.ones(5)])


def test_explain_speaks_of_a_matrix_as_python_does():
    text = foldwork.jit(pieces.down_columns, target="interp").explain(np.zeros((3, 4)))
    assert "0 <= i < a.shape[0]" in text


def test_explain_and_emit_take_an_axis():
    fast, a = foldwork.jit(pieces.smoothed_and_total, target="interp"), np.zeros((30, 4))
    assert "Fold over" in fast.explain(a, axis=0)
    assert fast.emit("ir", a, axis=0).count("parallel") > fast.emit("ir", a[:, 0]).count("parallel")
