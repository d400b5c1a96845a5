"""Split loops where splitting cannot help, on short input, and on two threads.

It needs the foldwork package, numba and bottleneck. The plain loop is Numba's.
"""

import functools
import runpy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

import foldwork
from common import KERNEL_FLAGS, ROOT, Array, Timer, aligned, c_timer, compile_c, print_table, python_timer, race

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


def copy_on_two_threads(data: Array) -> None:
    """Into a new array, as a loop's output is."""
    with ThreadPoolExecutor(2) as pool:
        pool.map(np.copyto, np.split(np.empty_like(data), 2), np.split(data, 2))


def lengths() -> None:
    """The cost of a call is taken to be that on one element, and the memory's speed that of only reading or copying."""
    rows, large = [], WORKLOADS(2**24)
    memory = compile_c((ROOT / "bench" / "memory.c").read_text(), f"{KERNEL_FLAGS} -pthread")
    for name in EACH_WAY:
        order = large[name].order
        call, *short = (times(name, order, WORKLOADS(size)[name].arguments) for size in (1, 100, 10_000))
        speeds = [(best["plain"] - call["plain"] + call["ours"]) / best["ours"] for best in short]
        threaded = {str(n): foldwork.jit(LOOPS[name], order=order, threads=n) for n in (1, 2)}
        timers = {n: timer(function, large[name].arguments) for n, function in threaded.items()}
        data, result = large[name].arguments[0], threaded["1"](*large[name].arguments)
        if isinstance(result, np.ndarray):
            timers["memory"] = python_timer(functools.partial(copy_on_two_threads, data))
        else:
            timers["memory"] = c_timer(memory.read_all, aligned(data), data.nbytes, 2)
        best = race(timers, 1.0)
        figures = [f"{speed:.2f}" for speed in [*speeds, best["1"] / best["2"]]]
        rows.append([name, *figures, f"{best['memory'] / best['2']:.0%}"])
    print_table(["Loop", "100 elements", "10,000", "Two threads over one, 2^24", "Of the memory's speed"], rows)


if __name__ == "__main__":
    defeated()
    lengths()
