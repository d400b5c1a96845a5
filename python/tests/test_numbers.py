"""Results that are right by default: integers, promotion, extreme magnitudes and the processor's mode."""

import itertools
import math
import os
import random
import re
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest

import foldwork
from programs import STATS, bits, kernel

LEAST, MOST = -(2**63), 2**63 - 1
TARGETS = ["cpu", "interp"]


def best_run(x):
    return max(itertools.accumulate(x, lambda run, term: max(run + term, term)))


def horner(c, t):
    return sum(term * t[0] ** n for n, term in enumerate(c))


def drawdown(x):
    return max(peak - term for peak, term in zip(itertools.accumulate(x, max), x, strict=True))


# In Python's own integers, which have no limit.
DEFINITIONS = {
    "sum": sum,
    "asum": lambda x: sum(map(abs, x)),
    "amax": lambda x: max(map(abs, x)),
    "iamax": lambda x: max(range(len(x)), key=lambda n: abs(x[n])),
    "running_sum": lambda x: list(itertools.accumulate(x)),
    "running_max": lambda x: list(itertools.accumulate(x, max)),
    "best_run": best_run,
    "max_drawdown": drawdown,
}


def assert_exact_or_refused(call, expected):
    if all(LEAST <= n <= MOST for n in np.ravel(np.array(expected, object))):
        result = call()
        assert result.dtype == np.int64
        assert result.tolist() == expected
    else:
        with pytest.raises(foldwork.UsageError, match="--type f64"):
            call()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", DEFINITIONS)
def test_integers_are_exact_or_refused(name, target):
    rng, program = np.random.default_rng(1), kernel(name, target=target)
    for count, width in itertools.product([1, 2, 3, 33, 700], [8, 53, 57, 60, 62, 63]):
        for low in (1 - 2**width, 0):
            # Two terms of a run must have a sum, even where the run then starts anew.
            x = rng.integers(max(low, -(2**62)) if name == "best_run" else low, 2**width, count)
            assert_exact_or_refused(lambda x=x: program(x), DEFINITIONS[name](x.tolist()))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", ">i4", "u4", "u8"])
def test_every_integer_type_gives_int64(dtype):
    top = 1 if dtype == "?" else min(np.iinfo(dtype).max, 2**53 + 1)
    x = np.full(1000, top, dtype)
    assert bits(kernel("sum")(x)) == bits(np.int64(1000 * top))


@pytest.mark.parametrize("order", ["sequential", "tree", "any"])
def test_a_sum_fails_only_if_its_total_does_not_fit(order):
    total = kernel("sum", order)
    for terms in ([2**53, 1], [MOST, 1, -1], [MOST, 1], [LEAST], [LEAST, -1], [MOST] * 4 + [4], [MOST, LEAST] * 3):
        for padding in (0, 8190, 300_000):
            x = np.insert(np.array(terms), 1, np.zeros(padding, int))
            assert_exact_or_refused(lambda x=x: total(x), sum(terms))
    assert_exact_or_refused(lambda: total(np.array([2**63], "u8")), 2**63)


@pytest.mark.parametrize("width", [20, 31, 32, 40])
def test_products_are_exact_or_refused(width):
    rng = np.random.default_rng(width)
    for count in (1, 2, 40):
        a, b = rng.integers(2 ** (width - 1), 2**width, (2, count, count))
        big_a, big_b = a.astype(object), b.astype(object)
        assert_exact_or_refused(lambda a=a, b=b: kernel("matmul")(a, b), (big_a @ big_b).tolist())
        assert_exact_or_refused(lambda a=a, b=b: kernel("gemv_t")(a, b[0]), (big_b[0] @ big_a).tolist())
        assert_exact_or_refused(lambda a=a, b=b: kernel("dot")(a[0], -b[0]), -big_a[0] @ big_b[0])
        assert_exact_or_refused(lambda a=a: kernel("scal")(a[0], 2**width), (big_a[0] << width).tolist())
        assert_exact_or_refused(lambda a=a: kernel("horner")(a[0], 3), horner(big_a[0], [3]))
    assert kernel("edit_distance")(np.array([MOST, 5, 2**53]), np.array([LEAST, 5, 2**53 + 1])) == 2


def fold(step, seed):
    return kernel(f"""N = 4; input X[N];
        system ((i) | 0 <= i < N) {{ s(i) = {step.replace("@", "s(i-1)").replace("X", "X[i]")}; }}
        input ((i) | i = -1) : s(i) = {seed};
        output S[1] ((i) | i = N-1) : S[0] = s(i);""")


@pytest.mark.parametrize(
    ("step", "seed", "x", "expected"),
    [
        ("@ * X", "1", range(1, 21), math.factorial(20)),
        ("@ * X", "1", range(1, 22), math.factorial(21)),
        ("@ - X", "0", [LEAST, MOST], 1),
        ("@ + gt(X, 9007199254740993)", "0", [2**53 + 1, 2**53 + 2], 1),
        ("@ + select(gt(X, 1000), 0, X * X)", "0", [3, 2**62], 9),
        ("select(gt(X, 0), @ + X, 0)", "0", [MOST, MOST, 0, 7], 7),
        ("@ + X * 4000000000000 * 4000000000000", "0", [1], 16 * 10**24),
        ("max(@ + X, X)", "-inf", [-5, 2**53, 1], 2**53 + 1),
        ("min(@ + X, 5)", "1e30", [-7], 5),
        ("min(X - @, X)", "-inf", [2**53 + 1], 2**53 + 1),
        ("min(@ + @ * X, 5)", "inf", [-2], math.nan),
        ("min(@, X)", "inf", [2**62 + 1, 2**62 + 3], 2**62 + 1),
        ("select(gt(X, 0), min(@, X), @)", "inf", [-1, -2], math.inf),
    ],
)
def test_a_users_system_is_exact_or_refused(step, seed, x, expected):
    assert_exact_or_refused(lambda: fold(step, seed)(np.array(x)), expected)


def formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["X", "X", "a", "b", "3", "-1", "4611686018427387904"])
    shape = rng.choice(["({} + {})"] * 3 + ["({} - {})"] * 2 + ["({} * {})", "(-{})", "abs({})"] + CHOICES)
    return shape.format(*(formula(rng, depth - 1) for _ in range(4)))


CHOICES = ["max({}, {})", "min({}, {})", "select(gt({}, {}), {}, {})"]


@pytest.mark.parametrize("draw", [3, 5])
def test_generated_systems_never_give_a_wrong_integer(draw):
    rng, answered = random.Random(draw), 0
    functions = {"gt": lambda a, b: int(a > b), "select": lambda c, a, b: a if c else b}
    for _ in range(150):
        seed = rng.choice(["-2", "-2", "inf", "-inf"])
        steps = [rng.choice(["{}", f"{name} + {{}}"]).format(formula(rng, 2)) for name in "ab"]
        a, b = (re.sub(r"\b[ab]\b", r"\g<0>(i-1)", step).replace("X", "X[i]") for step in steps)
        program = foldwork.compile(
            f"""N = 4; input X[N]; system ((i) | 0 <= i < N) {{ a(i) = {a}; b(i) = {b}; }}
            input ((i) | i = -1) : a(i) = 1; input ((i) | i = -1) : b(i) = {seed};
            output A[1] ((i) | i = N-1) : A[0] = a(i);""",
            target="interp",
        )
        for width in (3, 31, 61, 63, 63):
            x, state = (
                [rng.randrange(-(2**width), 2**width) for _ in range(3)],
                {"a": 1, "b": -2 if seed == "-2" else float(seed)},
            )
            for element in x:
                state = dict(zip("ab", eval(", ".join(steps), functions, state | {"X": element}), strict=True))
            try:
                assert program(np.array(x)).item() == state["a"], (steps, x)
                answered += 1
            except foldwork.UsageError:
                assert width > 3 or seed != "-2" or re.search(r"\*|4611686018427387904", a + b), (steps, x)
    assert answered > 300


def test_integers_stream_and_run_under_dask():
    x = np.random.default_rng(2).integers(-(2**62), 2**62, 20_000)
    x = np.concatenate([x, -x, [2**53 + 1]])
    for name in ("sum", "iamax", "amax"):
        expected = bits(np.int64(DEFINITIONS[name](x.tolist())))
        assert bits(kernel(name).stream().fold(np.array_split(x, 7))) == expected
        assert bits(kernel(name)(da.from_array(x, chunks=7001)).compute()) == expected
    assert bits(kernel("gemv").stream(X=[1, 1]).fold([np.array([[2**53, 1]])])) == bits(np.array([2**53 + 1]))
    assert kernel(STATS).stream().fold(np.array_split(x >> 45, 3)) == kernel(STATS)(x >> 45)
    assert bits(kernel("scal")(da.from_array(x, chunks=7001), -1).compute()) == bits(-x)
    for lazy in (kernel("asum")(da.from_array(x, chunks=7001)), kernel("scal")(da.from_array(x, chunks=7001), 4)):
        with pytest.raises(foldwork.UsageError, match="--type f64"):
            lazy.compute()


def test_what_rounds_whole_numbers_uses_float64():
    x = np.full(3, 2**62)
    assert bits(kernel("mean")(x)) == bits(np.float64(2**62))
    assert bits(kernel("sum", dtype="f64")(x)) == bits(np.float64(3 * 2**62))
    assert bits(kernel("scal")(x, 0.5)) == bits(x / 2)
    assert bits(fold("@ + X * 0.5", "0")(x)) == bits(np.float64(3 * 2**61))
    assert bits(fold("@ + X * 1e30", "0")(x[:1])) == bits(np.float64(2**62 * 1e30))
    assert kernel("best_run")(x[:0]) == -np.inf


def test_an_integer_type_that_is_asked_for_wraps():
    x = np.array([2**31 - 1, 2, 2**62, 2**62])
    assert bits(kernel("sum", dtype=np.int32)(x[:2])) == bits(x[:2].sum(dtype=np.int32))
    assert bits(kernel("sum", dtype="i64")(x)) == bits(x.sum())
    assert bits(kernel("mean", dtype="i64")([-3.0, -4.0])) == bits(np.int64(-3))
    with pytest.raises(foldwork.UsageError, match=r"`X` has 0\.5"):
        kernel("sum", dtype="i64")([0.5])
    with pytest.raises(foldwork.UsageError, match=r"`Alpha` has 0\.5"):
        kernel("scal", dtype="i64")(x, 0.5)
    with pytest.raises(foldwork.ProgramError, match="has no `sqrt`"):
        kernel("nrm2", dtype="i64")(x)


def test_lists_are_floats_unless_that_loses_digits():
    assert bits(kernel("sum")([1, 2])) == bits(np.float64(3))
    assert bits(kernel("sum")([2**53, 1])) == bits(np.int64(2**53 + 1))
    assert bits(kernel("dot")(np.array([2**53, 1]), [1, 1])) == bits(np.int64(2**53 + 1))
    assert bits(kernel("scal")([1], 2**53 + 1)) == bits(np.array([2**53 + 1]))


@pytest.mark.parametrize("other", ["?", "i1", "u2", "i4", "u4", "i8", "f2", "f8"])
def test_types_promote_as_in_numpy(other):
    x, y = np.ones(2, "f4"), np.ones(2, other)
    assert kernel("dot")(x, y).dtype == np.result_type(x, y)


def test_a_single_does_not_cut_the_numbers_beside_it():
    signs, times = np.array([1, -1], "f4"), [1700000060, 1700000000]
    assert kernel("dot")(signs, np.array(times)) == kernel("dot")(signs, times) == 60
    assert kernel("scal")(signs, times[0]).tolist() == [times[0], -times[0]]
    assert kernel("scal")(signs, 0.1).dtype == np.float32


@pytest.mark.parametrize(("dtype", "scales"), [("f4", [1e25, 1e-30, 2.0**-145]), ("f8", [1e200, 1e-200, 1e-310])])
def test_the_catalog_neither_overflows_nor_underflows(dtype, scales):
    for scale in scales:
        x, five = np.array([3 * scale, 4 * scale], dtype), pytest.approx(5 * scale, rel=1e-6, abs=0)
        assert kernel("nrm2")(x) == five
        assert kernel("nrm2").stream().fold(iter([x[:1], np.zeros(9000, dtype), x[1:]])) == five
        q, r = kernel("qr")(x[:, None])
        assert r[0, 0] == five
        assert q[:, 0] == pytest.approx([0.6, 0.8])
    for special, norm in [(0, 0), (-np.inf, np.inf), (np.nan, np.nan)]:
        np.testing.assert_equal(kernel("nrm2")(np.array([special, 0, special], dtype)), norm)
    most = np.finfo(dtype).max
    assert kernel("mean")(np.full(4, most)) == most
    assert kernel("variance")(np.full(4, most)) == 0
    assert kernel("variance")(np.array([1, -1] * 4, dtype) * np.sqrt(most / 2)) == pytest.approx(most / 2)


def test_sample_data_never_fills_a_forgotten_input():
    x = np.ones(4)
    weighted = STATS.replace("data Place = iota;", "data Place = { 9, 9, 9, 9 };")
    for call in (lambda: kernel("dot")(x), lambda: kernel("axpy")(x, x), lambda: kernel(weighted)(x)):
        with pytest.raises(foldwork.UsageError, match="is not given"):
            call()
    assert kernel("dot")() == 70
    assert kernel(weighted.replace("{ 9, 9, 9, 9 }", "9"))(x).At == 9
    assert kernel(weighted.replace("Place[N]", "Place[4]"))(x).At == 9


def test_shapes_are_not_reinterpreted():
    for name, shape in [("lu", 4), ("softmax", (2, 3, 1)), ("softmax", (2, 1, 3))]:
        for array in (np.ones(shape), da.ones(shape)):
            with pytest.raises(foldwork.UsageError, match="has shape"):
                kernel(name)(array)
    assert kernel("sum")(np.ones((5, 1))) == 5
    assert kernel("softmax")(np.ones(4)).tolist() == [[0.25] * 4]


FLUSHED = """
import ctypes, sys, numpy as np, foldwork
x = np.zeros(2_000_000, "f4")
x[[5, 1_500_000, 1_900_000]] = 1e-40, 3e-40, 2e-40
def results():
    found = [foldwork.compile("iamax", threads=4)(x) for _ in range(20)]
    found.append(foldwork.compile("sum", threads=4)(x))
    found.append(foldwork.compile("sum", target="interp")(x[:9]))
    found.append(foldwork.compile("sum").stream().fold(np.split(x, 4)))
    found.append(foldwork.compile("amax", dtype="f4")(X=1e-40, N=1))
    return [each.tobytes() for each in found]
if sys.argv[2] == "flush":
    ctypes.CDLL(sys.argv[1])
print(results(), x[5] * np.float32(1) == 0, sep="\\n")
"""


def test_another_librarys_floating_point_mode_changes_no_bit(tmp_path):
    (tmp_path / "flush.c").write_text("""
        __attribute__((constructor)) static void flush(void) {
        #ifdef __aarch64__
            __asm__("msr fpcr, %0" : : "r"(1L << 24));
        #else
            __builtin_ia32_ldmxcsr(0x9fc0);
        #endif
        }""")
    library = tmp_path / "flush.so"
    subprocess.run([os.environ.get("CC", "cc"), "-shared", "-fPIC", tmp_path / "flush.c", "-o", library], check=True)
    plain, flushed = (
        subprocess.check_output([sys.executable, "-c", FLUSHED, library, mode], text=True).splitlines()
        for mode in ("plain", "flush")
    )
    assert flushed[0] == plain[0]
    assert (plain[1], flushed[1]) == ("False", "True"), "the library's own mode comes back"
