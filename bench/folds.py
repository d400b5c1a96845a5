"""asum, dot, iamax and nrm2 against OpenBLAS and against a plain read loop."""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import openblas
from common import KERNEL_FLAGS, ROOT, TYPES, Array, aligned, c_timer, compile_c, kernel, print_table, race, random

POWERS = [12, 16, 20, 25]
ROUTINES = {"asum": "?asum", "dot": "?dot", "iamax": "i?amax", "nrm2": "?nrm2"}


def result_for(name: str, x: Array) -> Array:
    return np.zeros(1, np.int64 if name == "iamax" else x.dtype)


def check(name: str, result: Array, arrays: list[Array]) -> None:
    x = arrays[0].astype(np.float64)
    size = np.abs(x)
    expected: dict[str, Callable[[], Any]] = {
        "asum": size.sum,
        "dot": lambda: x @ arrays[-1],
        "iamax": size.argmax,
        "nrm2": lambda: np.sqrt(x @ x),
    }
    assert np.isclose(result[0], expected[name](), rtol=0 if name == "iamax" else 1e-3), name


def against_openblas(name: str, type_name: str, arrays: list[Array]) -> str:
    count, result = len(arrays[0]), result_for(name, arrays[0])
    ours = c_timer(kernel(name, "--type", type_name)[f"fw_{name}"], count, *arrays, result)
    strided: list[int | Array] = [item for array in arrays for item in (array, 1)]
    best = race({"ours": ours, "peer": openblas.timer(ROUTINES[name], arrays[0].dtype, count, *strided)})
    check(name, result, arrays)
    return f"{best['peer'] / best['ours']:.2f}"


def blas_table() -> None:
    print(openblas.description(), end="\n\n")
    rows = []
    for label in ["asum", "dot", "iamax", "iamax, ascending", "nrm2"]:
        name = label.split(",")[0]
        for type_name in TYPES:
            cells = []
            for power in POWERS:
                x = random(2**power, type_name)
                if "ascending" in label:
                    x = aligned(np.sort(np.abs(x)))
                cells.append(against_openblas(name, type_name, [x, aligned(x[::-1])] if name == "dot" else [x]))
            rows.append([label, type_name, *cells])
    print_table(["Speed / OpenBLAS", "Type", *(f"2^{power}" for power in POWERS)], rows)


def bandwidth_table() -> None:
    memory = compile_c((ROOT / "bench" / "memory.c").read_text(), f"{KERNEL_FLAGS} -pthread")
    rows = []
    for type_name in TYPES:
        both = random(2**28, type_name)
        x, y = np.split(both, 2)
        count = np.array([len(x)], np.int64)
        for threads in sorted({1, os.cpu_count() or 1}):
            cells = []
            for name in ROUTINES:
                arrays, result = [x, y] if name == "dot" else [x], result_for(name, x)
                entry = kernel(name, "--type", type_name, flags=f"{KERNEL_FLAGS} -DFW_HOST").fw_entry
                args = np.array([array.ctypes.data for array in [count, *arrays, result]], np.intp)
                size = len(arrays) * x.nbytes
                address = ctypes.cast(entry, ctypes.c_void_p).value or 0
                peers = {"peer": c_timer(memory.read_all, both, size, threads)}
                if name == "dot":
                    peers["halves"] = c_timer(memory.read_halves, both, size, threads)
                best = race({"ours": c_timer(memory.call_kernel, address, args, threads)} | peers, 3.0, 9)
                check(name, result, arrays)
                cells.append(" / ".join(f"{best[peer] / best['ours']:.0%}" for peer in peers))
            rows.append([type_name, str(threads), f"{size / best['peer'] / 1e9:.1f} GB/s", *cells])
    print_table(["2^27 elements", "Threads", "Read loop", *ROUTINES], rows)


if __name__ == "__main__":
    tables = {"blas": blas_table, "bandwidth": bandwidth_table}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
