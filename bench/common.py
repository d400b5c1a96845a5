"""What the benchmarks share: building, aligned data, interleaved timing and tables."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
# As in `foldwork run`, a `-march` in $CC stands.
NATIVE = "" if "-march=" in os.environ.get("CC", "") else "-march=native"
KERNEL_FLAGS = f"-O2 {NATIVE}"
TYPES: dict[str, Any] = {"f32": np.float32, "f64": np.float64}

Array = NDArray[Any]
Timer = Callable[[], float]
"""Runs something, and gives the seconds that one run of it takes."""


@functools.cache
def binary(name: str = "foldwork") -> Path:
    """A release build of a command, or the one in the folder `$FOLDWORK_BIN`."""
    if folder := os.environ.get("FOLDWORK_BIN"):
        return Path(folder).resolve() / name
    subprocess.run(["cargo", "build", "--quiet", "--release", "--bins"], cwd=ROOT, check=True)
    return ROOT / "target" / "release" / name


def foldwork(*arguments: str | Path) -> str:
    return subprocess.run([binary(), *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_c(source: str, flags: str = KERNEL_FLAGS) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "library.so"
        command = shlex.split(f"{os.environ.get('CC', 'cc')} {flags} -fPIC -shared -x c - -lm")
        subprocess.run([*command, "-o", library], input=source, text=True, check=True)
        return ctypes.CDLL(str(library))


@functools.cache
def kernel(program: str, *options: str, flags: str = KERNEL_FLAGS) -> ctypes.CDLL:
    """The C that `foldwork emit` writes, compiled as a user would."""
    return compile_c(foldwork("emit", program, "--to", "c", *options), flags)


def aligned(values: Array) -> Array:
    """A copy that starts on a 64-byte boundary."""
    room = np.empty(values.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy: Array = room[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def random(count: int, type_name: str) -> Array:
    return aligned(np.random.default_rng(count).standard_normal(count, TYPES[type_name]))


@functools.cache
def _clock() -> Any:
    clock = compile_c((ROOT / "bench" / "common.c").read_text()).time_calls
    clock.restype = ctypes.c_double
    return clock


def c_timer(function: Any, *arguments: int | Array) -> Timer:
    """Times a C function of integers and arrays, in bursts of about 100 microseconds."""

    def run(calls: int) -> float:
        words = [a if isinstance(a, int) else a.ctypes.data for a in arguments]
        return float(_clock()(function, (ctypes.c_ssize_t * 16)(*words), ctypes.c_int64(calls)))

    run(1)
    return functools.partial(run, max(1, int(1e-4 / run(1))))


def python_timer(function: Callable[[], object]) -> Timer:
    def run() -> float:
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return run


def race(timers: Mapping[str, Timer], seconds: float = 1.0, rounds: int = 5) -> dict[str, float]:
    """The best time of each, over interleaved runs that last at least this long and this many rounds."""
    best = dict.fromkeys(timers, float("inf"))
    deadline = time.monotonic() + seconds
    while rounds > 0 or time.monotonic() < deadline:
        rounds -= 1
        for name, timer in timers.items():
            best[name] = min(best[name], timer())
    return best


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
