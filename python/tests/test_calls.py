import pickle
import sys
import tracemalloc
from fractions import Fraction
from html.parser import HTMLParser

import numpy as np
import pytest

import foldwork
from programs import MLIR_SUM, STATS, bits, kernel, noise


def test_one_output_is_a_scalar_or_an_array():
    x = np.array([1, -5, 3, -2], np.float32)
    assert bits(kernel("iamax")(x)) == bits(kernel("iamax")(X=x)) == bits(np.int64(1))
    assert type(kernel("sum")(x)) is np.float32
    assert bits(kernel("axpy")(x, x, Alpha=2)) == bits(kernel("axpy")(x, x, np.float64(2))) == bits(3 * x)
    assert kernel("axpy")(x[:1], x[:1], Alpha=2).shape == (1,)


def test_several_outputs_are_a_named_tuple_that_pickles():
    result = kernel(STATS)(np.array([1, 4, -2], np.float32))
    assert result._asdict() == {"Sum": 3, "Squares": 21, "At": 1}
    assert pickle.loads(pickle.dumps(result)).At == 1


def test_keywords_set_parameters_and_fill_inputs():
    total = kernel("sum", target="interp")
    assert total(N=10, X=0.5) == total(N=np.int8(10), X=np.array(0.5)) == total(N=10, X=Fraction(1, 2)) == 5
    assert total(N=10, X="iota") == total(range(10)) == 45
    assert kernel("dot", target="interp")([3, 4], X=2) == 14
    assert (total.parameters, total.inputs, total.outputs) == ({"N": 4}, ("X",), ("S",))


def test_a_changed_setting_or_shape_is_not_served_from_memory():
    for n in [*range(12), *range(12)]:
        x = np.ones(n % 3, np.float32)
        assert bits(kernel("axpy")(x, x, Alpha=n)) == bits((n + 1) * x)


def misaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype)
    copy[:] = x
    return copy


def field_of_records(x):
    records = np.zeros(len(x), [("flag", "u1"), ("x", x.dtype)])
    records["x"] = x
    return records["x"]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x[::3],
        lambda x: x[::-1],
        lambda x: x[:0],
        lambda x: x[5:6],
        lambda x: x[1:, None],
        lambda x: np.broadcast_to(x[:1], 100),
        lambda x: np.frombuffer(x.tobytes(), x.dtype),
        lambda x: x.astype(">f4")[::-2],
        np.ma.masked_invalid,
        memoryview,
        misaligned,
        field_of_records,
    ],
)
def test_any_layout_gives_the_bits_of_a_fresh_copy(arrange):
    x = arrange(noise(20_000))
    fresh = np.array(x, np.float32).ravel()
    assert bits(kernel(STATS)(x)) == bits(kernel(STATS)(fresh))
    assert kernel("iamax")(x) == (np.abs(fresh).argmax() if fresh.size else -1)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code", "?bhilqBHILQefdg")
def test_any_real_type_is_read(code, order):
    x = np.array([1, 0, 100, -7 if code in "bhilqefdg" else 7]).astype(order + code)
    result = kernel("sum", target="interp")(x)
    assert result == sum(x.tolist())
    assert result.dtype == (np.float32 if code in "ef" else np.float64 if code in "dg" else np.int64)


def test_contiguous_arrays_are_neither_copied_nor_kept(tmp_path):
    x, ones = noise(1 << 20), np.ones(1 << 10, np.float32)
    np.save(tmp_path / "x.npy", x)
    mapped, swapped = np.load(tmp_path / "x.npy", mmap_mode="r"), x.astype(">f4")
    by_columns = x.reshape(-1, ones.size).T
    expected, references = kernel("gemv")(by_columns.copy(), ones), sys.getrefcount(x)
    tracemalloc.start()
    results = [kernel(STATS)(each) for each in (x, mapped, swapped)]
    product = kernel("gemv")(by_columns, ones)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 8
    assert results[0] == results[1] == results[2]
    assert bits(product) == bits(expected)
    assert sys.getrefcount(x) == references


def test_column_major_matrices():
    a, x = np.asfortranarray(noise(70, 90)), noise(90)
    assert bits(kernel("gemv")(a, x)) == bits(kernel("gemv")(a.copy("C"), x))
    assert bits(kernel("softmax")(a)) == bits(kernel("softmax")(a.copy("C")))
    with pytest.raises(foldwork.UsageError, match="70 x 90|90"):
        kernel("gemv")(a, x[:70])


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ([[1j]], {}, "real numbers, not complex128"),
        ([["a"]], {}, "real numbers"),
        ([np.array([1], "m8[s]")], {}, "real numbers"),
        ([None], {}, "not a NoneType"),
        ([iter([1.0])], {}, "not a list_iterator"),
        ([[[1], [2, 3]]], {}, "not an array"),
        ([np.ma.masked_less([1.0, 2.0], 2)], {}, "masked"),
        ([np.ones((2, 3))], {}, "rank 1"),
        ([3.0], {}, "write X="),
        ([np.array(3.0)], {}, "write X="),
        ([[1.0], [1.0]], {}, "more arguments than inputs"),
        ([], {"x": [1.0]}, "no input `x`; it has X"),
        ([], {"N": 2.5}, "whole number"),
        ([[1.0]], {"N": 2}, "N"),
    ],
)
def test_a_wrong_argument_is_explained(args, kwargs, message):
    with pytest.raises(foldwork.UsageError, match=message):
        kernel("sum")(*args, **kwargs)


def test_an_error_in_the_program_carries_its_excerpt(tmp_path):
    path = tmp_path / "broken.sure"
    path.write_text(STATS.replace("s(i-1)", "s(i-2)"))
    with pytest.raises(foldwork.ProgramError, match=r"(?s)broken\.sure:6.*s\(i-2\).*\^") as caught:
        foldwork.compile(path)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("program", "options", "message"),
    [
        ("iamx", {}, "the catalog has `iamax`"),
        ("sum", {"order": "fast"}, "not one of sequential, tree, any"),
        ("sum", {"threads": -1}, "threads"),
        ("sum", {"dtype": "u8"}, "float32, float64, int32 or int64"),
        ("N = 1;", {"language": "c"}, "not one of sure"),
    ],
)
def test_a_wrong_option_is_explained(program, options, message):
    with pytest.raises(foldwork.UsageError, match=message):
        foldwork.compile(program, **options)


def test_with_no_c_compiler_it_warns_and_interprets(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(foldwork.FoldworkWarning, match="no-such-compiler"):
        assert foldwork.compile("sum")([1, 2]) == 3
    monkeypatch.setenv("CC", "false")
    with pytest.raises(foldwork.MachineError, match="`false` failed"):
        foldwork.compile("sum")([1, 2])


def test_an_output_too_large_for_memory():
    with pytest.raises(MemoryError):
        kernel("axpy", target="interp")(N=2**55, X=1, Y=1, Alpha=1)


def test_orders_and_types():
    x = noise(10_000)
    assert bits(kernel("sum", "sequential")(x)) == bits(np.cumsum(x)[-1]) != bits(kernel("sum")(x))
    assert kernel("sum", target="interp", dtype=np.float64)(x).dtype == np.float64


@pytest.mark.parametrize("target", ["interp", "rvv"])
def test_other_targets_give_the_same_bits(target):
    x = noise(9000)
    assert bits(kernel(STATS, target=target)(x)) == bits(kernel(STATS)(x))


def test_the_language_of_source_text_is_recognised():
    assert bits(foldwork.compile(MLIR_SUM, target="interp")(np.arange(64))) == bits(np.int32(2016))
    for name in foldwork.catalog():
        built_in = foldwork.compile(name)
        assert repr(foldwork.compile(built_in.source, name=name)) == repr(built_in)


def test_a_pickled_kernel_needs_no_file(tmp_path):
    path = tmp_path / "stats.sure"
    path.write_text(STATS)
    stored = pickle.dumps(foldwork.compile(path, "sequential", "interp"))
    path.unlink()
    x = noise(1000)
    assert pickle.loads(stored)(x).Sum == np.cumsum(x)[-1]
    assert pickle.loads(stored) is pickle.loads(stored)


def test_explain_and_emit_follow_the_arguments():
    iamax = kernel("iamax")
    assert iamax.explain().startswith("iamax: tree order, target cpu\n- ")
    assert "int fw_iamax(int64_t N, const double *X, int64_t *I)" in iamax.emit("c")
    assert "int fw_iamax(int64_t N, const float *X, int64_t *I)" in iamax.emit("c", noise(3))
    assert "@compute" in iamax.emit("wgsl", noise(3))
    assert "vsetvli" in iamax.emit("rvv")


def test_a_notebook_gets_the_whole_page_in_a_frame(tmp_path):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page = kernel("matmul").view(project=(0, 0, 1))
    parser.feed(page._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["srcdoc"]) == ("iframe", page.html)
    assert '"cells":16' in page.html
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page.html
    assert kernel("iamax")._repr_html_().startswith("<iframe")
    assert kernel(MLIR_SUM)._repr_html_() is None


def test_any_byte_but_zero_is_true():
    mask = np.array([0, 1, 255, 2], np.uint8).view(bool)
    assert kernel("sum")(mask) == mask.sum() == 3
