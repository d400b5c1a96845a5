"""`foldwork.jit`: what it keeps of a function, its outer names, its errors, and its arguments."""

import inspect
import linecache
import math
import pickle
import signal
import subprocess
import sys
import textwrap
import traceback

import numpy as np
import pytest

import foldwork
from oracle import LOOPS, load, outcome, workloads

GAIN = 2


def widened(value):
    return value.astype(np.int64) if isinstance(value, np.ndarray) and value.dtype.kind in "iu" else value


@pytest.mark.parametrize("name", workloads(8))
def test_each_loop_of_the_benchmark_gives_what_cpython_gives(name):
    function, work = getattr(LOOPS, name), workloads(3000)[name]
    with np.errstate(all="ignore"):
        expected = function(*map(widened, work.arguments))
    exact = foldwork.jit(function, order="sequential", target="interp" if "rolling" not in name else "cpu")
    np.testing.assert_allclose(exact(*work.arguments), expected, rtol=1e-6 if name == "online_logsumexp" else 0)
    np.testing.assert_allclose(foldwork.jit(function, order=work.order)(*work.arguments), expected, 1e-4, 1e-9)


def scaled(x, offset=0.0, *, twice=False):
    """Scales a vector."""
    out = np.empty_like(x)
    for i, v in enumerate(x):
        out[i] = (2 if twice else 1) * times(v) + offset
    return out


def times(v):
    return GAIN * v


def test_it_keeps_the_name_the_docstring_and_the_signature_through_a_pickle():
    fast = foldwork.jit(scaled, target="interp")
    for each in (fast, pickle.loads(pickle.dumps(fast))):
        assert (each.__name__, each.__doc__) == ("scaled", "Scales a vector.")
        assert inspect.signature(each) == inspect.signature(scaled)
        assert each([1.0, 2.0], twice=True, offset=1).tolist() == [5, 9]
        with pytest.raises(TypeError, match="too many positional"):
            each(np.ones(1), 0, True)


def test_a_name_that_is_rebound_is_seen_by_the_next_call(monkeypatch):
    shift = 1

    @foldwork.jit(target="interp")
    def shifted(v):
        return times(v) + shift

    assert shifted(3) == 7
    shift = 0.5
    assert shifted(3) == 6.5
    monkeypatch.setitem(globals(), "GAIN", np.float32(10))
    assert repr(shifted(3)) == "np.float32(30.5)"
    monkeypatch.setitem(globals(), "times", math.sqrt)
    assert shifted(9) == 3.5


def test_a_file_that_was_edited_since_its_import_is_refused(tmp_path):
    text = "def f(x):\n    return x + 1\ndef g(x):\n    return f(x)\ndef h(x):\n    return x\n"
    module = load(tmp_path / "edited.py", text)
    (tmp_path / "edited.py").write_text(text.replace("+", "-"))
    for function in (module.f, module.g):
        with pytest.raises(foldwork.UsageError, match="has changed since Python read `f`"):
            foldwork.jit(function)
    assert foldwork.jit(module.h)(3) == 3


def test_a_notebook_cell_has_its_source_in_the_line_cache():
    cell = "import foldwork\n\n@foldwork.jit(target='interp')\ndef last(x):\n    return x[-1]\n"
    linecache.cache["<cell 1>"] = len(cell), None, cell.splitlines(keepends=True), "<cell 1>"
    exec(compile(cell, "<cell 1>", "exec"), names := {})
    assert names["last"](np.arange(3)) == 2
    with pytest.raises(IndexError, match=r"`x` \(<cell 1>, line 5\)"):
        names["last"](np.arange(0))


class TooLarge(ValueError):
    pass


def test_an_exception_has_its_class_its_message_and_its_line():
    @foldwork.jit
    def checked(x):
        for v in x:
            if v > 9:
                raise TooLarge("over nine")

    assert checked(np.arange(10)) is None
    with pytest.raises(TooLarge, match="^over nine$") as caught:
        checked(np.arange(11))
    assert traceback.extract_tb(caught.tb)[-1].line == 'raise TooLarge("over nine")'


def test_an_error_points_into_the_users_own_file():
    @foldwork.jit
    def total(x):
        return x.sum()

    line = total.py_func.__code__.co_firstlineno + 2
    with pytest.raises(foldwork.ProgramError, match=rf"(?s)`\.sum`.*test_jit\.py:{line}:16.*write it as a loop"):
        total(np.ones(3))


def add_previous(source, target):
    for i in range(1, len(target)):
        target[i] += source[i - 1]
    return target


@pytest.mark.parametrize("dtype", ["f8", "i2", ">f4", "f2"])
def test_stores_reach_an_argument_at_any_strides(dtype):
    fast = foldwork.jit(add_previous)
    for view in (slice(None), slice(None, None, -2)):
        ours, theirs = np.arange(9).astype(dtype), np.arange(9).astype(dtype)
        target = ours[view]
        assert fast(np.ones(9, dtype), target) is target
        add_previous(np.ones(9, dtype), theirs[view])
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("source", [slice(0, 50), slice(1, 51), slice(None, None, -1), slice(None, None, 2)])
def test_an_argument_may_overlap_one_that_is_written_to(source):
    ours, theirs = np.arange(100.0), np.arange(100.0)
    foldwork.jit(add_previous)(ours[source], ours[:50])
    add_previous(theirs[source], theirs[:50])
    assert ours.tolist() == theirs.tolist()


def test_stores_that_would_be_lost_are_refused():
    fast, x = foldwork.jit(add_previous, target="interp"), np.ones(4)
    for target, why in [
        ([1.0, 2.0], "must be an array"),
        (np.broadcast_to(1.0, 4), "read-only"),
        (x.view("i8"), "overlaps"),
    ]:
        with pytest.raises(foldwork.UsageError, match=why):
            fast(x, target)


SAMPLES = {
    "a % b, a // b, divmod(a, b)": "floats ints",
    "a ** 2, abs(a) ** 0.5, max(a, b), min(a, b, 0.0), np.copysign(a, b)": "floats",
    "np.maximum(a, b) + 0, np.fmin(a, b) + 0, np.sign(a), np.ceil(a), np.isinf(a), math.isfinite(b)": "floats",
    "int(a), round(a), math.floor(a), math.trunc(a)": "small",
    "np.square(a), pow(a, 2), np.trunc(a), np.rint(a), np.round(a), np.clip(a, -1, b) + 0, np.signbit(a)": "floats",
    "math.radians(a), np.degrees(a), np.deg2rad(np.float32(a)), np.rad2deg(np.float32(a)), math.tau": "floats",
    "np.finfo(np.float32).max, np.finfo(float).eps, np.finfo('f8').tiny, np.iinfo(np.int8).min, np.power(a, 3)": "ints",
    "a << b % 70, a >> b % 70, ~a, a / 3, a * a, np.int8(a), np.uint64(a) < b, (a > 0) + (b > 0), a ** (b & 7)": "ints",
}
VALUES = {
    "floats": [np.float64(x) for x in (0, -0.0, 0.1, -3, 7.5, 1e300, 5e-324, -3e-310, np.inf, -np.inf, np.nan)],
    "small": [np.float64(x) for x in (0.5, 1.5, -2.5, -0.7, 1e15, np.inf, np.nan)],
    "ints": [np.int64(n) for n in (1, -1, 7, -7, 64, 300, 2**63 - 1, -(2**63) + 1)],
}


@pytest.mark.parametrize("formula", SAMPLES)
def test_operations_on_edge_values(tmp_path, formula):
    function = load(tmp_path / "edge.py", f"import math, numpy as np\ndef f(a, b):\n    return {formula}\n").f
    fast = foldwork.jit(function)
    for values in map(VALUES.get, SAMPLES[formula].split()):
        for arguments in ([a, b] for a in values for b in values):
            assert outcome(fast, arguments) == outcome(function, arguments)


def test_promotion_is_numpys():
    def total(a, b):
        return a + b, np.sqrt(a), a / b

    fast = foldwork.jit(total, target="interp")
    numbers = [2, 2.0, *(np.dtype(code).type(2) for code in ("i2", "u2", "i4", "i8", "u8", "f4", "f8"))]
    for a, b in ((a, b) for a in numbers for b in numbers):
        for ours, theirs in zip(fast(a, b), total(a, b), strict=True):
            is_widened = isinstance(theirs, np.integer) and not isinstance(theirs, np.uint64)
            assert ours == theirs and type(ours) is (np.int64 if is_widened else type(theirs)), (a, b)


def test_a_result_may_have_a_size_that_depends_on_the_data():
    @foldwork.jit
    def repeated(x, counts):
        total = 0
        for count in counts:
            total += count
        out, at = np.empty(total, x.dtype), 0
        for v, count in zip(x, counts):  # noqa: B905
            out[at : at + count] = v
            at += count
        return out

    for counts in ([1, 0, 2], [0, 0, 0], [5000, 1, 1]):
        assert repeated(np.arange(3.0), np.array(counts)).tolist() == np.repeat(np.arange(3.0), counts).tolist()


def first_rows(a, least):
    kept, count = np.empty_like(a), 0
    for row in a:
        if row[0] >= least:
            kept[count] = row
            count += 1
    return kept[:count]


def first_rows_twice(a, least):
    kept = first_rows(a, least)
    return kept, kept[1:]


def shifted_columns(a, n):
    a[n:] = a[:-n]
    a.T[0] = a[0, :1]
    return a.T.astype(np.int8), a[:, 1].flatten()


def counted(a, n):
    flat = a.ravel()
    flat[:n].fill(7)
    for k, v in enumerate(a.flat):
        if v in [4, 5] and a.dtype.kind == "f":
            return np.arange(k, -n, -2), np.copy(flat)
    else:  # noqa: PLW0120
        return np.arange(n), flat[::-1]


def powers(a, n):
    return (a[1, 1] * 0.5) ** n


@pytest.mark.parametrize("function", [first_rows, first_rows_twice, shifted_columns, counted, powers])
def test_slices_and_methods_of_arrays(function):
    fast = foldwork.jit(function, target="interp")
    for n in (-1, 0, 1, 3, 6, 20):
        found, expected = (outcome(each, [np.arange(12.0).reshape(4, 3), n]) for each in (fast, function))
        assert found == expected


def test_what_empty_leaves_unwritten_is_zero():
    @foldwork.jit
    def differences(x):
        out = np.empty_like(x)
        for i in range(2, len(x) - 1):
            out[i] = x[i] - x[i - 2]
        return out

    for length in (0, 1, 2, 3, 6):
        np.full(length, 7.0)
        assert differences(np.arange(float(length))).tolist() == [2 * (2 <= i < length - 1) for i in range(length)]


def test_a_function_streams():
    x = np.random.default_rng(0).standard_normal(30_000)
    mean = foldwork.jit(LOOPS.nanmean)
    assert mean.stream().fold(np.array_split(x, 3)) == mean(x)


@pytest.mark.parametrize("options", ["threads=1", "threads=2", "target='interp'"])
def test_ctrl_c_ends_a_loop_that_never_does(tmp_path, options):
    script = f"""
        import signal, threading, time, numpy as np, foldwork
        signal.signal(signal.SIGINT, signal.default_int_handler)

        @foldwork.jit({options})
        def spin(x):
            for i in range(len(x)):
                while x[i] != 0:
                    x[i] = -x[i]

        x = np.zeros(1000)
        spin(x)
        x[-1] = 1
        threading.Timer(0.1, print, ["spinning"], dict(flush=True)).start()
        try:
            spin(x)
        except KeyboardInterrupt:
            time.sleep(0.2)
            before = time.process_time()
            time.sleep(0.2)
            print("idle" if time.process_time() - before < 0.02 else "busy")
        """
    (tmp_path / "spin.py").write_text(textwrap.dedent(script))
    with subprocess.Popen([sys.executable, tmp_path / "spin.py"], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "spinning\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "idle\n"
        finally:
            child.kill()


@pytest.mark.parametrize("types", ["i1 i1", "u1 i1", "u1 u1", "i2 u2"])
def test_sums_of_narrow_products_are_exact(types):
    def differences(x, y):
        total = above = 0
        for i in range(len(x)):
            total += (x[i] - y[i]) ** 2
            above += abs(x[i] - y[i]) if x[i] > 100 else 0
        return total, above

    rng = np.random.default_rng(0)
    limits = [np.iinfo(code) for code in types.split()]
    for x, y in (
        [rng.integers(each.min, each.max, 20_011, each.dtype, endpoint=True) for each in limits],
        [np.full(20_011, each.min or each.max, each.dtype) for each in limits],
    ):
        wide = x.astype(np.int64), y.astype(np.int64)
        assert foldwork.jit(LOOPS.dot_bytes)(x, y) == wide[0] @ wide[1]
        assert foldwork.jit(differences)(x, y) == differences(*wide)


@pytest.mark.parametrize("last", [0, -3, 3, -4])
def test_a_scatter_takes_negative_keys_and_refuses_bad_ones(last):
    fast = foldwork.jit(LOOPS.group_mean)
    for value in (2.0, np.nan):
        arguments = [np.array([1.0, np.nan, -0.0, value]), np.array([0, 1, 2, last]), 3]
        assert outcome(fast, arguments) == outcome(LOOPS.group_mean, arguments)


def test_a_module_of_the_users_own_gives_numbers_functions_and_exceptions(tmp_path):
    text = "LIMIT = 3\nclass Over(Exception): pass\ndef double(v):\n    return 2 * v\n"
    helpers = load(tmp_path / "helpers.py", text)

    @foldwork.jit(target="interp")
    def doubled(v):
        if v > helpers.LIMIT:
            raise helpers.Over
        return helpers.double(v)

    assert doubled(3) == 6
    helpers.LIMIT = 2
    with pytest.raises(helpers.Over):
        doubled(3)


def test_a_hash_of_64_bits_keeps_them_all():
    def fnv(data):
        h = 0xCBF29CE484222325
        for byte in data:
            h = ((h ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
        return h, h % 1000

    assert foldwork.jit(fnv)(b"foldwork") == fnv(b"foldwork")


def test_arrays_are_swapped_and_made_anew_in_a_loop():
    def distance(a, b):
        if len(a) < len(b):
            a, b = b, a
        previous = np.empty(len(b) + 1, np.int64)
        for j in range(len(previous)):
            previous[j] = j
        for i, letter in enumerate(a, 1):
            row = np.full(len(b) + 1, i)
            for j, other in enumerate(b):
                row[j + 1] = min(previous[j + 1] + 1, row[j] + 1, previous[j] + (letter != other))
            previous = row
        return previous[-1]

    fast = foldwork.jit(distance)
    assert fast(b"kitten", b"sitting") == fast(b"sitting", b"kitten") == 3 == fast(b"", b"abc")
