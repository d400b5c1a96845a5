"""What mlir-opt writes when it vectorises linalg, against numpy."""

import subprocess

import numpy as np
import pytest

import foldwork

ANY = "!transform.any_op"


def match(operation, name="op"):
    return f'%{name} = transform.structured.match ops{{["{operation}"]}} in %root : ({ANY}) -> {ANY}\n'


def tile(sizes, loops=2, source="op", name="tile"):
    results = ", ".join([ANY] * (loops + 1))
    tiling = f"transform.structured.tile_using_for %{source} tile_sizes {sizes}"
    return f"%{name}, %{name}_loops:{loops} = {tiling} : ({ANY}) -> ({results})\n"


def vectorise(name, sizes=""):
    return f"transform.structured.vectorize %{name} {'vector_sizes ' * bool(sizes)}{sizes} : {ANY}\n"


ALL = (
    match("func.func", "f") + f"%v = transform.structured.vectorize_children_and_apply_patterns %f : ({ANY}) -> {ANY}\n"
)
BUFFERS = ["--one-shot-bufferize=bufferize-function-boundaries"]
HOISTED = ["--canonicalize", "--fold-tensor-subset-ops", "--loop-invariant-subset-hoisting", "--canonicalize"]
GENERIC = ["--mlir-print-op-generic"]

SCHEDULES = {
    "whole": (vectorise("op"), []),
    "patterns": (ALL, []),
    "generic": (ALL, GENERIC),
    "tiles": (tile("[2, 4]") + ALL, []),
    "hoisted": (tile("[2, 4]") + ALL, HOISTED),
    "buffers": (tile("[2, 4]") + ALL, BUFFERS),
    "masked": (tile("[4, 8]") + vectorise("tile", "[4, 8]"), []),
    "masked, generic": (tile("[4, 8]") + vectorise("tile", "[4, 8]"), ["--canonicalize", *GENERIC]),
    "masked buffers": (tile("[4, 8]") + vectorise("tile", "[4, 8]"), BUFFERS),
    "scalable": (tile("[1, [4]]") + vectorise("tile", "[1, [4]]"), ["--canonicalize"]),
    "two levels": (tile("[4, 16]") + tile("[3, 5]", 2, "tile", "inner") + vectorise("inner", "[3, 5]"), []),
}


def compiled(function, script, flags, **options):
    module = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
        {script} transform.yield
      }}
    }}"""
    command = ["mlir-opt-22", "--transform-interpreter", *flags]
    text = subprocess.run(command, input=function + module, stdout=subprocess.PIPE, text=True, check=True).stdout
    return foldwork.compile(text, language="mlir", **options)


def whole_numbers(*shape, dtype=np.float32):
    """Their sums are exact in every order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_reduce(schedule):
    function = """func.func @f(%a: tensor<6x20xf32>) -> tensor<6xf32> {
      %one = arith.constant 1.0 : f32
      %empty = tensor.empty() : tensor<6xf32>
      %ones = linalg.fill ins(%one: f32) outs(%empty: tensor<6xf32>) -> tensor<6xf32>
      %r = linalg.reduce { arith.addf } ins(%a: tensor<6x20xf32>) outs(%ones: tensor<6xf32>) dimensions = [1]
      return %r : tensor<6xf32>
    }"""
    script, flags = SCHEDULES[schedule]
    a = whole_numbers(6, 20)
    np.testing.assert_array_equal(compiled(function, match("linalg.reduce") + script, flags)(a), a.sum(1) + 1)


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_matvec_of_f16_into_f32(schedule, kind):
    result = "-> tensor<6xf32>" * (kind == "tensor")
    function = f"""func.func @f(%a: {kind}<6x20xf16>, %x: {kind}<20xf16>, %y: {kind}<6xf32>) {result} {{
      {"%r = " * bool(result)} linalg.matvec ins(%a, %x: {kind}<6x20xf16>, {kind}<20xf16>) outs(%y: {kind}<6xf32>) {result}
      return {"%r : tensor<6xf32>" * bool(result)}
    }}"""
    script, flags = SCHEDULES[schedule]
    a, x, y = whole_numbers(6, 20, dtype=np.float16), whole_numbers(20, dtype=np.float16), whole_numbers(6)
    kernel = compiled(function, match("linalg.matvec") + script, flags, target="interp")
    np.testing.assert_array_equal(kernel(a, x, y), a.astype(np.float32) @ x + y)


@pytest.mark.parametrize("flags", [[], BUFFERS, GENERIC])
@pytest.mark.parametrize("axis", [0, 1])
def test_softmax(flags, axis):
    function = f"""func.func @f(%a: tensor<6x20xf32>) -> tensor<6x20xf32> {{
      %e = tensor.empty() : tensor<6x20xf32>
      %r = linalg.softmax dimension({axis}) ins(%a: tensor<6x20xf32>) outs(%e: tensor<6x20xf32>) -> tensor<6x20xf32>
      return %r : tensor<6x20xf32>
    }}"""
    decompose = f"%parts = transform.structured.decompose_interface %op : ({ANY}) -> {ANY}\n"
    a = whole_numbers(6, 20) + 500
    powers = np.exp(a - a.max(axis, keepdims=True))
    found = compiled(function, match("linalg.softmax") + decompose + ALL, flags)(a)
    np.testing.assert_allclose(found, powers / powers.sum(axis, keepdims=True), rtol=1e-6)


def test_partial_sums_that_a_loop_carries():
    function = """func.func @f(%a: tensor<6x20xf32>, %seeds: tensor<6xf32>) -> tensor<6xf32> {
      %r = linalg.reduce { arith.addf } ins(%a: tensor<6x20xf32>) outs(%seeds: tensor<6xf32>) dimensions = [1]
      return %r : tensor<6xf32>
    }"""
    split = "%a, %b, %c, %d = transform.structured.tile_reduction_using_for %op by tile_sizes = [0, 4]"
    script = f"{match('linalg.reduce')}{split} : ({ANY}) -> ({', '.join([ANY] * 4)})\n{ALL}"
    a, seeds = whole_numbers(6, 20), whole_numbers(6)
    for flags in [], HOISTED:
        np.testing.assert_array_equal(compiled(function, script, flags)(a, seeds), a.sum(1) + seeds)


def test_a_sum_in_f16_rounds_at_each_step():
    function = """func.func @f(%a: tensor<200xf16>, %seed: tensor<f16>) -> tensor<f16> {
      %r = linalg.reduce { arith.addf } ins(%a: tensor<200xf16>) outs(%seed: tensor<f16>) dimensions = [0]
      return %r : tensor<f16>
    }"""
    a = np.random.default_rng(1).uniform(0, 50, 200)
    kernel = compiled(function, ALL, [])
    assert kernel(a.astype(np.float16), 0) == kernel(a, 0) == np.cumsum(a.astype(np.float16))[-1]


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("f32", np.float32), ("f64", np.float64)])
def test_functions(name, dtype):
    vector = f"vector<64x{name}>"
    kernel = foldwork.compile(
        f"%r = math.rsqrt %x : {vector}\n%t = math.tanh %x : {vector}\n%q = arith.divf %r, %t : {vector}\n"
        f"return %r, %t, %q : {vector}, {vector}, {vector}",
        language="mlir",
    )
    x = np.geomspace(1e-3, 30, 64).astype(dtype)
    roots, tangents, quotients = (np.asarray(result, dtype) for result in kernel(x))
    np.testing.assert_allclose(roots, 1 / np.sqrt(x.astype(np.float64)), rtol=2 * np.finfo(dtype).eps)
    np.testing.assert_allclose(tangents, np.tanh(x.astype(np.float64)), rtol=4 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(quotients, roots / tangents)
