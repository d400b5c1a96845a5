"""Split loops where splitting cannot help, on short input, and on two threads.

It needs the foldwork package, numba and bottleneck. The plain loop is Numba's.
"""

import functools
import runpy
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import foldwork
from common import ROOT, Timer, print_table, python_timer, race

LOOPS = runpy.run_path(str(ROOT / "bench" / "cases" / "loops.py"))
WORKLOADS = runpy.run_path(str(ROOT / "bench" / "cases" / "workloads.py"))["workloads"]
EACH_WAY = ["ewma", "soft_feedback", "triggers", "longest_run", "two_largest", "first_over", "hash31", "welford"]


def timer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Timer:
    function(*arguments)
    return python_timer(functools.partial(function, *arguments))


def times(name: str, order: Any, arguments: tuple[Any, ...]) -> dict[str, float]:
    ours, plain = foldwork.jit(LOOPS[name], order=order, threads=1), compiled(name)
    return race({"ours": timer(ours, arguments), "plain": timer(plain, arguments)}, 0.2)


@functools.cache
def compiled(name: str) -> Any:
    return numba.njit(LOOPS[name], error_model="numpy")


def defeated() -> None:
    noise = np.random.default_rng(1).standard_normal(2**20)
    rising = np.sort(noise)
    cases = [
        ("top_eight", "ascending", (rising,)),
        ("two_largest", "ascending", (rising,)),
        ("running_max", "ascending", (rising,)),
        ("ewma", "a weight of 1e-7", (noise, 1e-7)),
        ("triggers", "never fires", (noise, -9.0, 9.0)),
        ("longest_run", "one run after the probe", (np.where(np.arange(noise.size) < 999, noise, 1.0), 0.0)),
    ]
    rows = []
    for name, data, arguments in cases:
        best = times(name, "tree", arguments)
        rows.append([name, data, f"{best['plain'] / best['ours']:.2f}"])
    print_table(["Loop", "Data", "Speed"], rows)


def lengths() -> None:
    """The cost of a call is taken to be that on one element."""
    rows, large = [], WORKLOADS(2**24)
    for name in EACH_WAY:
        order = large[name].order
        call, *short = (times(name, order, WORKLOADS(size)[name].arguments) for size in (1, 100, 10_000))
        speeds = [(best["plain"] - call["plain"] + call["ours"]) / best["ours"] for best in short]
        threaded = {str(n): foldwork.jit(LOOPS[name], order=order, threads=n) for n in (1, 2)}
        best = race({n: timer(function, large[name].arguments) for n, function in threaded.items()}, 0.5)
        rows.append([name, *(f"{speed:.2f}" for speed in [*speeds, best["1"] / best["2"]])])
    print_table(["Loop", "100 elements", "10,000", "Two threads over one, 2^24"], rows)


if __name__ == "__main__":
    defeated()
    lengths()
