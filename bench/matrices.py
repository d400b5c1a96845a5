"""Loops over matrices with short rows, beside Numba, on one thread.

It needs the foldwork package, numba and bottleneck.
"""

import inspect
import runpy
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import foldwork
from common import ROOT, print_table, race
from loops import check, timer

WIDTHS = (2, 3, 4, 8, 12, 24, 48)
ELEMENTS = 2**18

# These visit each pair of rows.
PAIRED_ROWS = {"pairwise": 400, "forces": 400}


def speeds(name: str, function: Callable[..., Any]) -> list[str]:
    ours, theirs = foldwork.jit(function, threads=1), numba.njit(function, error_model="numpy")
    cells = []
    for width in WIDTHS:
        table = np.random.default_rng(1).standard_normal((PAIRED_ROWS.get(name, ELEMENTS // width), width))
        check(name, ours(table), theirs(table))
        best = race({"ours": timer(ours, (table,)), "theirs": timer(theirs, (table,))}, 0.3)
        cells.append(f"{best['theirs'] / best['ours']:.2f}")
    return cells


def main() -> None:
    cases = runpy.run_path(str(ROOT / "bench" / "cases" / "matrices.py")).items()
    rows = [[f"`{name}`", *speeds(name, each)] for name, each in cases if inspect.isfunction(each)]
    print_table(["Elements in a row", *map(str, WIDTHS)], rows)


if __name__ == "__main__":
    main()
