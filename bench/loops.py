"""Plain Python loops under `foldwork.jit`, beside Numba and numpy, on one thread.

Usage: python bench/loops.py [NAME]... [--size N] [--seconds S] [--threads N] [--chart FILE.svg]

It needs the foldwork package, numba and bottleneck. The loops, their data and their targets are in bench/cases/.
The name `calls` stands for the table of first and later calls. The status is 1 if a target is missed.
"""

import argparse
import functools
import os
import resource
import runpy
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numba
import numpy as np

import chart
import foldwork
from common import ROOT, Timer, print_table, race

CASES = ROOT / "bench" / "cases"
LOOPS = runpy.run_path(str(CASES / "loops.py"))
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
LEAST_MEAN = 3.0
NUMPY: dict[str, Callable[..., Any]] = {
    "nanmean": np.nanmean,
    "nanvar": np.nanvar,
    "extremes": lambda x: (x.argmin(), x.argmax()),
    "cosine": lambda x, y: x @ y / np.sqrt((x @ x) * (y @ y)),
    "crossings": lambda x: np.count_nonzero(np.diff(x < 0)),
    "dot_bytes": lambda x, y: np.einsum("i,i", x, y, dtype=np.int64),
    "rmsnorm": lambda a, gain: a / np.sqrt(np.mean(a * a, axis=1, keepdims=True) + 1e-5) * gain,
    "first_over": lambda x, threshold: np.argmax(x > threshold),
    "is_sorted": lambda x: not (x[1:] < x[:-1]).any(),
    "running_max": np.maximum.accumulate,
    "welford": lambda x: (x.mean(), x.var()),
    "byte_counts": lambda data: np.bincount(data, minlength=256),
    "cumsum": np.cumsum,
}


def timer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Timer:
    """Times a burst of calls that lasts about 100 microseconds, after one that brings the data back to the cache."""

    def run(calls: int) -> float:
        function(*arguments)
        start = time.perf_counter()
        for _ in range(calls):
            function(*arguments)
        return (time.perf_counter() - start) / calls

    run(1)
    return functools.partial(run, max(1, int(1e-4 / run(1))))


def check(name: str, ours: Any, theirs: Any) -> None:
    """Only against gross errors, since the peers round otherwise. The tests hold the bits against CPython."""
    if not np.allclose(ours, theirs, rtol=1e-3, atol=1e-5, equal_nan=True):
        raise SystemExit(f"{name} gives {ours}, where its peer gives {theirs}")


def measure(name: str, load: Any, options: argparse.Namespace) -> dict[str, float]:
    ours = foldwork.jit(LOOPS[name], order=load.order, threads=options.threads)
    rivals = {"peer": load.peer or numba.njit(LOOPS[name], error_model="numpy")}
    if load.reassociate and not load.peer:
        rivals["fast peer"] = numba.njit(LOOPS[name], error_model="numpy", fastmath=FAST_MATH)
    if name in NUMPY:
        rivals["numpy"] = NUMPY[name]
    check(name, ours(*load.arguments), rivals["peer"](*load.arguments))
    timers = {who: timer(function, load.arguments) for who, function in {"ours": ours, **rivals}.items()}
    return race(timers, options.seconds)


def loops(options: argparse.Namespace) -> bool:
    loads = runpy.run_path(str(CASES / "workloads.py"))["workloads"](options.size)
    if unknown := set(options.names) - {*loads, "calls"}:
        raise SystemExit(f"there is no loop {min(unknown)}")
    chosen = {name: load for name, load in loads.items() if name in options.names or not options.names}
    rows, speeds = [], {}
    for name, load in chosen.items():
        best = measure(name, load, options)
        peer = min(best["peer"], best.get("fast peer", best["peer"]))
        speeds[name] = peer / best["ours"]
        times = [f"{1e6 * seconds:.1f}" if seconds else "" for seconds in (best["ours"], peer, best.get("numpy"))]
        verdict = "" if speeds[name] >= load.least else "missed"
        rows.append([name, load.order, *times, f"{speeds[name]:.2f}", str(load.least), verdict])
    if not rows:
        return True
    mean = statistics.geometric_mean(speeds.values())
    is_low = not options.names and mean < LEAST_MEAN
    rows.append(["Geometric mean", "", "", "", "", f"{mean:.2f}", str(LEAST_MEAN), "missed" * is_low])
    print_table(["Loop", "Order", "Foldwork, µs", "Peer, µs", "numpy, µs", "Speed", "Target", ""], rows)
    if options.chart:
        title = f"Plain Python loops: Foldwork's speed over Numba's (geometric mean {mean:.1f})"
        note = (
            f"{options.size:,} elements, {options.threads} thread. * may be regrouped. \N{DAGGER} is beside bottleneck."
        )
        marks = {name: " *" * (load.order == "any") + " \N{DAGGER}" * bool(load.peer) for name, load in chosen.items()}
        options.chart.write_text(chart.draw(title, note, {name + marks[name]: speeds[name] for name in speeds}))
    return not any(row[-1] for row in rows)


def processor_time() -> float:
    """With that of the C compiler."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def first_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> float:
    """Its time with nothing in the disk cache. It then waits for any build that the call has started."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        start = processor_time()
        function(*arguments)
        seconds = processor_time() - start
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join()
    return seconds


def calls(options: argparse.Namespace) -> bool:
    """First calls on 8 elements and on many, with Numba itself warmed up; and a later one on 8."""
    workloads, rows = runpy.run_path(str(CASES / "workloads.py"))["workloads"], []
    short, long = workloads(8), workloads(options.size)
    numba.njit(LOOPS["chaos"])(np.zeros(1))
    for name in [name for name in short if name in options.names] or short:
        ours, theirs = (
            functools.partial(foldwork.jit, LOOPS[name], order=short[name].order),
            functools.partial(numba.njit, LOOPS[name], error_model="numpy"),
        )
        firsts = [(ours, short[name]), (ours, long[name]), (theirs, short[name]), (theirs, long[name])]
        first = [min(first_call(make(), load.arguments) for _ in range(2)) for make, load in firsts]
        pair = {"ours": ours(), "numba": theirs()}
        first_call(pair["ours"], short[name].arguments)
        later = race({who: timer(function, short[name].arguments) for who, function in pair.items()}, options.seconds)
        is_met = first[0] < first[2] and first[1] < first[3] and later["ours"] < 3e-6
        figures = [f"{1e3 * each:.0f}" for each in first] + [f"{1e6 * each:.2f}" for each in later.values()]
        rows.append([name, *figures, "" if is_met else "missed"])
    heads = ["First call, ms", "On many", "Numba's", "On many", "Later call, µs", "Numba's"]
    print_table(["Loop", *heads, ""], rows)
    return not any(row[-1] for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times plain Python loops beside Numba and numpy.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--size", type=int, default=2**20)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        are_calls_met = calls(options) if "calls" in options.names or not options.names else True
        raise SystemExit(0 if loops(options) and are_calls_met else 1)


if __name__ == "__main__":
    main()
