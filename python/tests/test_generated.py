"""Random functions, held against CPython. FOLDWORK_CASES multiplies their number."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import foldwork
import functions
import matrices
import nests
from oracle import load, outcome

SCALE = int(os.environ.get("FOLDWORK_CASES", "1"))
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-riscv64"), reason="needs qemu")


def compare(folder: Path, seed: int, dtype: str, target: str, calls: int) -> None:
    text = functions.source(seed, dtype)
    function = load(folder / f"random{seed}.py", text).f
    compiled = foldwork.jit(function, order="sequential", target=target)
    for call in range(100 * seed, 100 * seed + calls):
        expected, found = (outcome(each, functions.arguments(call, dtype)) for each in (function, compiled))
        # What a function stored before it raised comes back only from memory that the target shares.
        kept = slice(1 if isinstance(expected[0], type) and target in ("rvv", "gpu") else 2)
        is_copied = isinstance(expected[0], type) and expected[0] is found[0] and measures(compiled, call, dtype)
        assert is_copied or found[kept] == expected[kept], f"seed {seed}, arguments {call}:\n{text}"


def measures(compiled: foldwork.Function, call: int, dtype: str) -> bool:
    """Such a function works on copies of its arguments too."""
    return "capacity" in compiled.emit("ir", *functions.arguments(call, dtype))


@pytest.mark.parametrize(
    ("target", "count", "calls"),
    [("interp", 40, 6), ("cpu", 6, 3), pytest.param("rvv", 4, 2, marks=needs_qemu), ("gpu", 3, 2)],
)
def test_a_random_function_gives_what_cpython_gives(tmp_path: Path, target: str, count: int, calls: int) -> None:
    for seed in range(count * SCALE):
        compare(tmp_path, seed, "float32" if seed % 2 or target == "gpu" else "float64", target, calls)


def compare_nest(folder: Path, text: str, seed: int, **options: object) -> None:
    function = load(folder / f"nest{seed}.py", text).f
    compiled = foldwork.jit(function, **options)
    for call in range(100 * seed, 100 * seed + 10):
        expected, found = (outcome(each, nests.arguments(call)) for each in (function, compiled))
        assert found == expected, f"seed {seed}, arguments {call}:\n{text}"


def test_a_random_nest_gives_what_cpython_gives(tmp_path: Path) -> None:
    for seed in range(12 * SCALE):
        compare_nest(tmp_path, nests.source(seed), seed, threads=1 + seed % 2)


def test_a_random_loop_over_short_rows_gives_what_cpython_gives(tmp_path: Path) -> None:
    for seed in range(8 * SCALE):
        text = matrices.source(seed)
        function = load(tmp_path / f"rows{seed}.py", text).f
        compiled = foldwork.jit(function, order="sequential", threads=1 + seed % 2)
        # Only a long call gets a kernel for the length of its rows.
        for call, elements in enumerate([0, 40, 600, 20_000], 100 * seed):
            expected, found = (outcome(each, [matrices.matrix(call, elements)]) for each in (function, compiled))
            is_same = found == expected
            assert is_same, f"seed {seed}, matrix {call}:\n{text}"


def test_a_kernel_for_short_rows_has_the_bits_of_the_tree(tmp_path: Path) -> None:
    for seed in range(1000, 1000 + 4 * SCALE):
        text = matrices.source(seed)
        function, x = load(tmp_path / f"rows{seed}.py", text).f, matrices.matrix(seed, 17_000)
        x += np.random.default_rng(seed).random(x.shape) / 3
        expected, found = (outcome(foldwork.jit(function, target=target), [x]) for target in ("interp", "cpu"))
        is_same = found == expected
        assert is_same, f"seed {seed}:\n{text}"


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_the_channels_of_a_picture(dtype: str) -> None:
    def brightest(picture):
        height, width, channels = picture.shape
        out = np.empty((height, width), picture.dtype)
        for i in range(height):
            for j in range(width):
                out[i, j] = max(picture[i, j, 0], picture[i, j, channels - 1])
        return out

    compiled = foldwork.jit(brightest)
    for channels in (2, 3, 4):
        picture = np.random.default_rng(channels).integers(0, 256, (130, 131, channels)).astype(dtype)
        assert np.array_equal(compiled(picture), np.maximum(picture[..., 0], picture[..., -1]))


@pytest.mark.parametrize("first", ["0.0", "-0.0"])
def test_an_inner_extreme_keeps_its_seed(tmp_path: Path, first: str) -> None:
    text = f"""import math
def f(x, n, w):
    close = 0
    for i in range(n):
        for j in range(n):
            far = {first}
            for k in range(w):
                far = max(far, abs(x[i + k] - x[j + k]))
            if far < 3 and math.copysign(1, far) > 0:
                close += 1
    return close
"""
    compare_nest(tmp_path, text, 0, threads=1)
