"""`axis=`, `out=` and strides, against calls on one contiguous line at a time, numpy and CPython."""

import functools
import itertools
import tracemalloc

import numpy as np
import pytest

import foldwork

kernel = functools.cache(foldwork.compile)

LAYOUTS = {
    "rows": lambda a: a,
    "columns": np.asfortranarray,
    "sliced": lambda a: np.repeat(np.repeat(a, 2, -1), 3, 0)[::3, ..., ::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
}


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def by_lines(function, array, axis, *rest):
    return np.apply_along_axis(lambda line: function(line.copy(), *rest), axis, array)


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def smooth(x, alpha=0.25):
    y = np.empty_like(x)
    level = x[0]
    for i in range(len(x)):
        level += alpha * (x[i] - level)
        y[i] = level
    return y


def window_mean(x, width):
    y = np.zeros(len(x))
    total = 0.0
    for i in range(len(x)):
        total += x[i]
        if i >= width:
            total -= x[i - width]
        y[i] = total / min(i + 1, width)
    return y


def first_above(x, limit):
    for i, v in enumerate(x):
        if v > limit:
            return i, v
    return -1, 0.0


def look_up(places, table):
    total = 0.0
    for place in places:
        total += table[place]
    return total


def accumulate(x, out):
    for i in range(1, len(x)):
        out[i] = out[i - 1] + x[i]


def positives(x):
    kept, count = np.empty_like(x), 0
    for v in x:
        if v > 0:
            kept[count] = v
            count += 1
    return kept[:count]


def weigh(a):
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            total += a[i, j] * (i - 2 * j)
    return total


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_sum_has_the_bits_of_its_line(layout, axis):
    a = noise(70, 9, 37)
    assert_same(kernel("sum")(LAYOUTS[layout](a), axis=axis), by_lines(kernel("sum"), a, axis))


@pytest.mark.parametrize("name", ["iamax", "variance", "logsumexp", "running_max", "running_sum", "best_run", "nrm2"])
@pytest.mark.parametrize("axis", [0, 1])
def test_programs_of_every_kind(name, axis):
    a = noise(130, 41).astype(np.float32)
    a[3, 5] = np.nan
    np.testing.assert_array_equal(kernel(name)(a, axis=axis), by_lines(kernel(name), a, axis), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_columns_of_many_lengths(dtype):
    a = noise(513, 21).astype(dtype) ** 5
    a[:, 0] = -0.0
    for length in [*range(70), 128, 129, 200, 256, 257, 512, 513]:
        assert_same(kernel("sum")(a[:length], axis=0), np.array([kernel("sum")(x.copy()) for x in a[:length].T]))


def test_more_columns_than_a_panel():
    a = noise(11, 4200)
    assert_same(kernel("sum")(a, axis=0), kernel("sum")(a.T.copy(), axis=1))
    assert_same(foldwork.jit(window_mean)(a, 3, axis=0), by_lines(window_mean, a, 0, 3))


def test_columns_longer_than_a_block_of_the_tree():
    a = noise(20_000, 10)
    for view in (a, a[:, ::2]):
        assert_same(kernel("sum")(view, axis=0), by_lines(kernel("sum"), view, 0))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 4, 1), (5,)])
@pytest.mark.parametrize("axis", [0, -1, None])
def test_empty_and_single_axes(shape, axis):
    a = np.arange(np.prod(shape)).reshape(shape)
    assert_same(kernel("sum", target="interp")(a, axis=axis), a.sum(axis))
    assert_same(kernel("running_sum", target="interp")(a, axis=axis), a.cumsum(axis))


def test_several_axes():
    a = np.arange(120).reshape(2, 3, 4, 5)
    for axes in [(1, 2), (0, 3), (-1, 0, 1), (0, 1, 2, 3), ()]:
        assert_same(kernel("sum", target="interp")(a, axis=axes), a.sum(axes))
        assert_same(kernel("scal", target="interp")(a, Alpha=2, axis=axes).reshape(a.shape), 2 * a)
    assert kernel("scal", target="interp")(a, Alpha=2, axis=(0, 2)).shape == a.shape


def test_other_axes_broadcast():
    a, b, weights = np.arange(24).reshape(2, 1, 12), np.arange(36).reshape(3, 12), np.arange(12)
    dot, axpy = kernel("dot", target="interp"), kernel("axpy", target="interp")
    assert_same(dot(a, b, axis=-1), (a * b).sum(-1))
    assert_same(dot(b.T, weights, axis=0), b @ weights)
    assert_same(dot(weights, b, axis=1), b @ weights)
    assert_same(axpy(b, weights, Alpha=weights[:3], axis=1), weights[:3, None] * b + weights)
    assert_same(kernel("gemv", target="interp")(b, b.T, axis=0), b @ b.T)


def test_overflow_in_one_line_is_an_error():
    a = np.ones((3, 40), np.int64)
    a[:, 17] = 2**62
    with pytest.raises(foldwork.UsageError, match="64-bit"):
        kernel("sum")(a, axis=0)
    assert_same(kernel("sum")(a, axis=1), a.sum(1))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"axis": 2}, "no axis 2"),
        ({"axis": (0, -2)}, "repeated"),
        ({"axis": 0.5}, "an integer"),
        ({"axis": 0, "out": np.empty(4)}, "shape"),
        ({"axis": 0, "out": np.empty(3, int)}, "cannot take"),
        ({"axis": 0, "out": [0, 0, 0]}, "takes an array"),
    ],
)
def test_wrong_keywords(keywords, message):
    with pytest.raises(foldwork.UsageError, match=message):
        kernel("sum", target="interp")(np.ones((4, 3)), **keywords)


def test_wrong_shapes():
    with pytest.raises(foldwork.UsageError, match="do not broadcast"):
        kernel("dot")(np.ones((4, 3)), np.ones((4, 2)), axis=0)
    with pytest.raises(foldwork.UsageError, match="program of vectors"):
        kernel("matmul")(np.ones((4, 4)), np.ones((4, 4)), axis=0)


@pytest.mark.parametrize("function", [kernel("running_sum"), foldwork.jit(smooth)])
def test_out(function):
    a = noise(300, 200)
    expected, out = by_lines(function, a, 0), np.empty_like(a)
    function(a, axis=0)
    tracemalloc.start()
    assert function(a, axis=0, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 8
    assert_same(out, expected)
    assert_same(function(a, axis=0, out=np.empty((300, 400))[:, ::2]), expected)
    assert_same(function(a[:, 0].copy(), out=np.empty(300)), expected[:, 0])
    assert_same(function(a, axis=0, out=a), expected)


@pytest.mark.parametrize("function", [kernel("sum"), foldwork.jit(first_above)])
def test_scattered_vectors_are_read_in_place(function):
    x, rest = noise(1 << 18), [3.5] if isinstance(function, foldwork.Function) else []
    for view in (x[::3], x[::-1], np.broadcast_to(x[:1], x.shape), x.astype(">f4")[::-2]):
        expected = function(view.copy(), *rest)
        function(view, *rest)
        tracemalloc.start()
        found = function(view, *rest)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found == expected
        assert peak < view.nbytes / 8


def test_scattered_matrices():
    a, x, fast = noise(200, 150), noise(150), foldwork.jit(weigh)
    for view in (a[::2, ::-1], a[:, 10:90], a.T, np.broadcast_to(x, a.shape)):
        assert fast(view) == fast(view.copy())
        vector = noise(view.shape[1])
        assert_same(kernel("gemv")(view, vector), kernel("gemv")(view.copy(), vector))


def test_only_a_slice_s_own_elements_must_be_whole():
    x = np.tile([3.0, 0.5], 5000)
    assert kernel("sum", dtype="int64")(x[::2]) == 15_000
    with pytest.raises(foldwork.UsageError, match=r"0\.5"):
        kernel("sum", dtype="int64")(x[1::2])


@pytest.mark.parametrize("layout", ["rows", "sliced"])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("function", "argument"), [(smooth, 0.1), (window_mean, 5)])
def test_functions_give_cpython_s_results(function, argument, layout, axis):
    a = noise(90, 53)
    found = foldwork.jit(function)(LAYOUTS[layout](a), argument, axis=axis)
    assert_same(found, by_lines(function, a, axis, argument))


def test_a_number_for_each_line():
    a = noise(20, 3)
    for function, numbers in [(smooth, np.array([0.1, 0.5, 0.9])), (window_mean, np.array([1, 4, 30]))]:
        expected = np.stack([function(a[:, n], numbers[n]) for n in range(3)], 1)
        assert_same(foldwork.jit(function)(a, numbers, axis=0), expected)


def test_several_results_and_early_exits():
    a = noise(30, 20)
    places, values = foldwork.jit(first_above)(a, 1.8, axis=0)
    assert list(zip(places, values, strict=True)) == [first_above(column, 1.8) for column in a.T]
    assert foldwork.jit(first_above)(a, 1.8, axis=None) == first_above(a.ravel(), 1.8)


def test_a_bad_index_in_one_line_raises():
    places, table, fast = np.arange(600).reshape(30, 20) % 7, np.arange(7.0), foldwork.jit(look_up)
    assert_same(fast(places, table, axis=0), table[places].sum(0))
    places[11, 13] = 2**40
    with pytest.raises(IndexError, match="table"):
        fast(places, table, axis=0)
    with pytest.raises(IndexError):
        foldwork.jit(smooth)(np.empty((0, 3)), axis=0)


def test_a_function_s_own_out_is_written():
    a, fast = noise(12, 7), foldwork.jit(accumulate)
    expected = np.vstack([np.zeros(7), a[1:].cumsum(0)])
    for out in (np.zeros_like(a), np.zeros_like(a, order="F")):
        assert fast(a, out=out, axis=0) is None
        assert_same(out, expected)
    both = a.copy()
    fast(both, both, axis=0)
    assert_same(both, a.cumsum(0))
    with pytest.raises(foldwork.UsageError, match="a line for each"):
        fast(a, np.zeros(12), axis=0)


def test_a_name_of_the_program_s_own_takes_an_underscore():
    def shifted(x, axis):
        return x[0] + axis

    a = noise(3, 4)
    assert_same(foldwork.jit(shifted)(a, axis=2.0, axis_=1), a[:, 0] + 2)
    scal = foldwork.compile(kernel("scal").source.replace("Alpha", "out"), target="interp")
    assert_same(scal(a, out=2, axis=0, out_=np.empty_like(a)), 2 * a)


def test_results_whose_size_depends_on_the_data():
    a = np.array([[1.0, -1, 2], [-3, 4, 5]])
    assert_same(foldwork.jit(positives)(a, axis=1), np.array([[1.0, 2], [4, 5]]))
    with pytest.raises(foldwork.UsageError, match="differ in size"):
        foldwork.jit(positives)(a, axis=0)


def test_such_a_function_still_writes_to_its_arguments():
    def take_positives(x):
        kept = positives(x)
        x[0] = 0
        return kept

    a = np.arange(1.0, 13).reshape(3, 4)
    expected = a[:, ::2].copy()
    assert_same(foldwork.jit(take_positives)(a[:, ::2], axis=0), expected)
    assert a[0].tolist() == [0, 2, 0, 4]


@pytest.mark.parametrize(("dtype", "step"), [("f4", 2), ("f4", -3), ("f4", 4), ("f8", -2), ("i4", 3)])
def test_elements_a_few_apart(dtype, step):
    a = (100 * noise(90, 401)).astype(dtype)[:, ::step]
    for axis in (0, 1):
        assert_same(kernel("sum")(a, axis=axis), kernel("sum")(a.copy(), axis=axis))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_plain_axis_gives_what_a_tuple_of_one_does(order):
    a = noise(3, 4, 5).transpose(order)[:, ::-1]
    scan, means = kernel("running_sum", target="interp"), foldwork.jit(window_mean, target="interp")
    for axis in range(-3, 3):
        assert_same(scan(a, axis=axis), scan(a, axis=(axis,)))
        assert_same(means(a, 2, axis=axis), means(a, 2, axis=(axis,)))
