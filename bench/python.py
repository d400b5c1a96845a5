"""The installed Python package: the cost of a call, speed against numpy and Numba, and Dask.

Arguments pick among `calls`, `folds`, `integers`, `axes` and `dask`.
"""

import functools
import itertools
import os
import re
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numba
import numpy as np

import foldwork
from common import Array, Timer, print_table, race

STATS = """
N = 4;
input X[N];
input Place[N];
system ((i) | 0 <= i < N) {
    s(i)    = s(i-1) + X[i];
    q(i)    = q(i-1) + X[i] * X[i];
    peak(i) = max(peak(i-1), X[i]);
    at(i)   = select(gt(X[i], peak(i-1)), Place[i], at(i-1));
}
input ((i) | i = -1) : s(i) = 0;
input ((i) | i = -1) : q(i) = 0;
input ((i) | i = -1) : peak(i) = -inf;
input ((i) | i = -1) : at(i) = -1;
output Sum[1]     ((i) | i = N-1) : Sum[0] = s(i);
output Squares[1] ((i) | i = N-1) : Squares[0] = q(i);
output At[1]      ((i) | i = N-1) : At[0] = at(i);
data Place = iota;
"""

ROW_SUMS = """
M = 2; N = 3;
input X[M][N];
system ((r,c) | 0 <= r < M, 0 <= c < N) { s(r,c) = s(r,c-1) + X[r][c]; }
input ((r,c) | 0 <= r < M, c = -1) : s(r,c) = 0;
output S[M] ((r,c) | 0 <= r < M, c = N-1) : S[r] = s(r,c);
"""

CHUNK = 1 << 22
"""Elements of float32: 16 MiB."""


def burst(statement: str | Callable[[], object], number: int, names: dict[str, Any] | None = None) -> Timer:
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(1)
    return lambda: timer.timeit(number) / number


def calls() -> None:
    x = np.arange(8, dtype=np.float32)
    names: dict[str, Any] = {name: foldwork.compile(name) for name in ("iamax", "axpy", "gemv")}
    names |= {"np": np, "stats": foldwork.compile(STATS), "x": x, "strided": x[::-2], "a": np.ones((8, 8), x.dtype)}
    names |= {"pieces": itertools.cycle([np.ones(n, x.dtype) for n in range(1, 33)]), "numbers": itertools.count()}
    statements = [
        "iamax(x)",
        "iamax(X=x)",
        "iamax(strided)",
        "stats(x)",
        "gemv(a, x)",
        "axpy(x, x, Alpha=2.0)",
        "axpy(x, x, Alpha=next(numbers))",
        "iamax(next(pieces))",
        "np.abs(x).argmax()",
        "x.sum()",
    ]
    best = race({statement: burst(statement, 1000, names) for statement in statements})
    print_table(["Call", "Microseconds"], [[f"`{each}`", f"{best[each] * 1e6:.2f}"] for each in statements])


def stats_loop(x: Array) -> tuple[float, float, int]:
    total = squares = x.dtype.type(0)
    peak, at = x.dtype.type(-np.inf), -1
    for i in range(x.size):
        total += x[i]
        squares += x[i] * x[i]
        if x[i] > peak:
            peak, at = x[i], i
    return total, squares, at


def folds() -> None:
    peers: dict[str, tuple[str, Callable[[Array], Any]]] = {
        "iamax / `np.abs(x).argmax()`": ("iamax", lambda x: np.abs(x).argmax()),
        "Sum, squares and argmax / Numba `fastmath`": (STATS, numba.njit(fastmath=True)(stats_loop)),
    }
    rows = []
    for (label, (program, peer)), dtype in itertools.product(peers.items(), ("float32", "float64")):
        x = np.random.default_rng(0).standard_normal(1 << 20).astype(dtype)
        runs = {"one": foldwork.compile(program, threads=1), "all": foldwork.compile(program), "peer": peer}
        np.testing.assert_allclose(runs["all"](x), peer(x), rtol=1e-3)
        best = race({name: burst(functools.partial(run, x), 10) for name, run in runs.items()}, seconds=0.5)
        ratios = [f"{best['peer'] / best[name]:.1f}" for name in ("one", "all")]
        rows.append([label, dtype, f"{best['one'] * 1e6:.0f}", *ratios])
    print_table(["Speed at 2^20 elements", "Type", "Microseconds, one thread", "One thread", "All threads"], rows)


def integers() -> None:
    rows = []
    for dtype in ("int64", "uint64", "int32", "uint8"):
        cells = []
        for power in (12, 16, 20, 24):
            x = np.random.default_rng(0).integers(0, 100, 1 << power).astype(dtype)
            runs: dict[str, Callable[[Array], Any]] = {"peer": np.ndarray.sum}
            runs |= {"one": foldwork.compile("sum", threads=1), "all": foldwork.compile("sum")}
            assert runs["one"](x) == runs["all"](x) == x.sum()
            timers = {name: burst(functools.partial(run, x), max(1, (1 << 22) >> power)) for name, run in runs.items()}
            best = race(timers, seconds=1.5)
            cells.append(" / ".join(f"{best['peer'] / best[name]:.2f}" for name in ("one", "all")))
        rows.append([dtype, *cells])
    print_table(["Speed / `x.sum()`", "2^12", "2^16", "2^20", "2^24"], rows)


def exponential_average(x: Array, alpha: float) -> Array:
    y = np.empty_like(x)
    level = x[0]
    for i in range(len(x)):
        level += alpha * (x[i] - level)
        y[i] = level
    return y


def window_average(x: Array, width: int) -> Array:
    y = np.empty_like(x)
    total = 0.0
    for i in range(len(x)):
        total += x[i]
        if i >= width:
            total -= x[i - width]
        y[i] = total / min(i + 1, width)
    return y


def column_by_column(function: Callable[[Array, Any], Array]) -> Callable[[Array, Any], Array]:
    one = numba.njit(function)

    def columns(a: Array, argument: Any) -> Array:
        result = np.empty_like(a)
        for j in range(a.shape[1]):
            result[:, j] = one(a[:, j], argument)
        return result

    compiled: Callable[[Array, Any], Array] = numba.njit(columns)
    return compiled


def speed(ours: Callable[[], Array], peer: Callable[[], Array]) -> str:
    np.testing.assert_allclose(ours(), peer(), rtol=1e-3, atol=1e-3)
    best = race({"ours": burst(ours, 1), "peer": burst(peer, 1)}, seconds=1.5)
    return f"{best['peer'] / best['ours']:.2f}"


def axes() -> None:
    total, rows = foldwork.compile("sum", threads=1), []
    for dtype in ("float64", "float32"):
        cube = np.random.default_rng(0).random((200, 250, 300)).astype(dtype)
        layouts = {"C order": cube, "Fortran order": np.asfortranarray(cube)}
        layouts |= {"`[::2, 10:-10, 5:]`": cube[::2, 10:-10, 5:], "`[:, ::-1, ::2]`": cube[:, ::-1, ::2]}
        for label, a in layouts.items():
            cells = [speed(functools.partial(total, a, axis=n), functools.partial(a.sum, n)) for n in range(3)]
            rows.append([label, dtype, *cells])
    print_table(["`sum` of 200 x 250 x 300 / numpy", "Type", "Axis 0", "Axis 1", "Axis 2"], rows)

    rows, shapes = [], [(2000, 2000), (100_000, 50), (250, 5000)]
    averages: dict[str, tuple[Callable[[Array, Any], Array], float]]
    averages = {"Exponential": (exponential_average, 0.1), "Window of 20": (window_average, 20)}
    for label, (function, argument) in averages.items():
        ours, peer = functools.partial(foldwork.jit(function, threads=1), axis=0), column_by_column(function)
        panels = (np.random.default_rng(0).random(shape) for shape in shapes)
        cells = [speed(*(functools.partial(run, a, argument) for run in (ours, peer))) for a in panels]
        rows.append([label, *cells])
    print_table(["Moving average down the columns / Numba", *(f"{m} x {n}" for m, n in shapes)], rows)


def watch(run: Callable[[], Any]) -> tuple[Any, float, int]:
    """The result, the seconds, and the peak of resident memory in MiB."""
    Path("/proc/self/clear_refs").write_text("5")
    start = time.perf_counter()
    result = run()
    seconds = time.perf_counter() - start
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return result, seconds, int(peak) >> 10


def scaled_norm(x: Any) -> Any:
    """In two computations, since in one Dask would keep every chunk between the passes."""
    top = abs(x).max().compute()
    return top * da.sqrt(((x / top) ** 2).sum())


def out_of_core() -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    count = int(float(os.environ.get("FOLDWORK_MEMORIES", "1.1")) * memory) // (4 * CHUNK) + 1
    model = np.random.default_rng(0).random(CHUNK, np.float32)

    def made(chunk: tuple[int, ...], counts: tuple[int, ...]) -> Any:
        def make(block_id: tuple[int, ...]) -> Array:
            return model.reshape(chunk) * np.float32(1 + sum(block_id))

        chunks = tuple((extent,) * n for extent, n in zip(chunk, counts, strict=True))
        return da.map_blocks(make, chunks=chunks, meta=np.empty((0,) * len(chunk), model.dtype))

    x, matrix, tiles = made((CHUNK,), (count,)), made((1024, 4096), (count, 1)), made((2048, 2048), (count // 8, 8))
    cases: dict[str, tuple[str, Any, Callable[[Any], Any]]] = {
        "sum / `x.sum()`": ("sum", x, lambda x: x.sum()),
        "iamax / `abs(x).argmax()`": ("iamax", x, lambda x: abs(x).argmax()),
        "Sum, squares and argmax / the three together": (STATS, x, lambda x: (x.sum(), (x * x).sum(), x.argmax())),
        "nrm2_scaled / the same two passes": ("nrm2_scaled", x, scaled_norm),
        "Row sums / `a.sum(axis=1)`": (ROW_SUMS, matrix, lambda a: a.sum(axis=1)),
        "Row sums, chunks of 2048 x 2048 / the same": (ROW_SUMS, tiles, lambda a: a.sum(axis=1)),
    }
    rows = []
    for label, (program, lazy, peer) in cases.items():
        kernel = foldwork.compile(program)
        start = lazy.blocks[: max(2, 32 * lazy.numblocks[0] // lazy.npartitions)]
        dask.compute(kernel(start), peer(start))
        ours, theirs = (watch(functools.partial(lambda f, a: dask.compute(f(a)), f, lazy)) for f in (kernel, peer))
        np.testing.assert_allclose(np.ravel(ours[0]), np.ravel(theirs[0]), rtol=1e-3)
        rows.append([label, f"{ours[1]:.1f}", f"{theirs[1] / ours[1]:.2f}", str(ours[2]), str(theirs[2])])
    size = f"{x.nbytes / 2**30:.1f} GiB, with {memory / 2**30:.1f} GiB of memory"
    print_table([size, "Seconds", "Speed / `dask.array`", "Peak MiB", "Peak MiB of `dask.array`"], rows)


if __name__ == "__main__":
    parts = {"calls": calls, "folds": folds, "integers": integers, "axes": axes, "dask": out_of_core}
    for name in sys.argv[1:] or parts:
        parts[name]()
