"""From a name, a path or source text to a kernel."""

import os
import re
from typing import Literal, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._errors import UsageError
from ._filter import Filter
from ._kernel import Kernel, Options, Recipe
from ._program import Program

Language = Literal["sure", "mlir", "mfg", "py"]


def compile(
    program: str | os.PathLike[str],
    order: Literal["sequential", "tree", "any"] | None = None,
    target: Literal["cpu", "interp", "rvv", "gpu"] = "cpu",
    *,
    dtype: DTypeLike | None = None,
    threads: int | None = None,
    vlen: int | None = None,
    lmul: int | None = None,
    function: str | None = None,
    language: Language | None = None,
    name: str = "kernel",
) -> Kernel:
    """Reads and checks a program. Machine code is made at the first call, once for each element type.

    Args:
        program: A name from `catalog()`, a path, or source text.
        order: How far float arithmetic may be regrouped. By default "tree" for a recurrence, what
            its flags say for MLIR, and "sequential" for a filter.
        target: What runs the kernel.
        dtype: What a recurrence computes in: float32, float64, or int32 or int64, which wrap. By default
            the inputs' common type, with integers exact.
        threads: By default all cores, and one in each Dask task.
        vlen: The bits in a RISC-V vector register.
        lmul: The RISC-V vector registers in a group.
        function: The one to take from an MLIR or a Python file that has several.
        language: That of source text. By default the text shows it.
        name: What messages and the emitted function call source text.

    Raises:
        ProgramError: The program has errors.
        UsageError: There is no such program, or an option is wrong.
    """
    for option, number in {"threads": threads, "vlen": vlen, "lmul": lmul}.items():
        if number is not None and not 0 < number < 2**32:
            raise UsageError(f"{option} cannot be {number}")
    options = Options(order, target, _precision(dtype), threads, vlen, lmul, function)
    if isinstance(program, str) and (language or _is_source(program)):
        if language not in (None, *get_args(Language)):
            raise UsageError(f"`{language}` is not one of {', '.join(get_args(Language))}")
        language = language or _language(program)
        kind = Filter if language == "mfg" else Program
        kernel = kind(Recipe(f"{name}.{language}", program, options, promotes=True))
    elif source := _native.read_program(program, _native.Options(*options)):
        kernel = Program(Recipe(*source, options, promotes=True))
    else:
        file_name, text, files = _native.read_filter(program)
        kernel = Filter(Recipe(file_name, text, options, tuple(files.items())))
    kernel._check()
    return kernel


def catalog() -> dict[str, str]:
    """The built-in programs: each name, and what it computes."""
    return dict(_native.catalog())


def _precision(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    # numpy has no "f32", and the command line has no other name for it.
    if isinstance(dtype, str) and dtype in ("f32", "f64", "i32", "i64"):
        return dtype
    given = np.dtype(dtype)
    if given.kind not in "fi" or given.itemsize not in (4, 8):
        raise UsageError(f"a recurrence computes in float32, float64, int32 or int64, not {given}")
    return f"{given.kind}{8 * given.itemsize}"


def _is_source(program: str) -> bool:
    """No program can be written without one of these characters."""
    return any(mark in program for mark in "\n;{") and not os.path.exists(program)


def _language(text: str) -> Language:
    code = re.sub(r'"[^"\n]*"|(//|#).*', "", text)
    if re.search(r"^def \w+\(", code, re.MULTILINE):
        return "py"
    if re.search(r"\bfunc\.func\b|%\w+\s*[:=]", code):
        return "mlir"
    return "mfg" if re.search(r"^\W*(@\w|(def|fn|let)\s+\w)", code, re.MULTILINE) else "sure"
