"""Random functions, held against CPython. FOLDWORK_CASES multiplies their number."""

import os
import shutil
from pathlib import Path

import pytest

import foldwork
import functions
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
    [("interp", 60, 6), ("cpu", 8, 3), pytest.param("rvv", 4, 2, marks=needs_qemu), ("gpu", 3, 2)],
)
def test_a_random_function_gives_what_cpython_gives(tmp_path: Path, target: str, count: int, calls: int) -> None:
    for seed in range(count * SCALE):
        compare(tmp_path, seed, "float32" if seed % 2 or target == "gpu" else "float64", target, calls)
