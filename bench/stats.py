"""The catalog's statistics beside bottleneck, pandas and polars, on one thread.

Usage: python bench/stats.py [NAME]... [--size N] [--seconds S] [--windows W,W,..]

It needs the foldwork package, numba and the three peers. The status is 1 if a target is missed.
"""

import argparse
import functools
import os
import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

os.environ["POLARS_MAX_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import bottleneck as bn
import numpy as np
import pandas as pd
import polars as pl

import foldwork
from common import Array, print_table, race
from loops import check, timer

LEAST, LEAST_MEAN = 0.9, 2.0
GROUPS = 1000
Peer = Callable[[], Any]


class Case(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    pandas: Peer
    polars: Peer
    bottleneck: Peer | None = None
    detail: str = ""


def summaries(x: Array, y: Array) -> Iterator[Case]:
    series, column, pair = pd.Series(x), pl.Series(x, nan_to_null=True), pd.Series(y)
    for name in ("sum", "mean", "min", "max"):
        yield Case(f"nan{name}", (x,), getattr(series, name), getattr(column, name), of_bottleneck(f"nan{name}", x))
    for name in ("var", "std"):
        theirs = of_bottleneck(f"nan{name}", x, ddof=1)
        yield Case(f"nan{name}", (x, 1), getattr(series, name), getattr(column, name), theirs)
    yield Case("nanargmin", (x,), series.argmin, column.arg_min, of_bottleneck("nanargmin", x))
    yield Case("nanargmax", (x,), series.argmax, column.arg_max, of_bottleneck("nanargmax", x))
    yield Case(
        "minmax",
        (x,),
        lambda: (series.min(), series.max()),
        lambda: (column.min(), column.max()),
        lambda: (bn.nanmin(x), bn.nanmax(x)),
    )
    frame = pl.DataFrame({"x": x, "y": y}, nan_to_null=True)
    yield Case("corr", (x, y), lambda: series.corr(pair), lambda: frame.select(pl.corr("x", "y")))


def series_of(x: Array) -> Iterator[Case]:
    series, column = pd.Series(x), pl.Series(x, nan_to_null=True)
    yield Case("ewma", (x, 0.1), series.ewm(alpha=0.1).mean, lambda: column.ewm_mean(alpha=0.1))
    # With nothing to fill, pandas and polars hand back their input.
    if np.isnan(x).any():
        yield Case("ffill", (x,), series.ffill, column.forward_fill, of_bottleneck("push", x))
        yield Case("bfill", (x,), series.bfill, column.backward_fill, of_bottleneck("push", x[::-1]))


def windows(x: Array, window: int) -> Iterator[Case]:
    least = 1 if np.isnan(x).any() else None
    rolling, column = pd.Series(x).rolling(window, least), pl.Series(x, nan_to_null=True)
    for name in ("sum", "mean", "std", "min", "max"):
        yield Case(
            f"rolling_{name}",
            (x, window, least) if least else (x, window),
            getattr(rolling, name),
            functools.partial(getattr(column, f"rolling_{name}"), window, min_samples=least),
            of_bottleneck(f"move_{name}", x, window, least),
            f", {window}",
        )


def groups(x: Array, label: Array) -> Iterator[Case]:
    series, labels, frame = pd.Series(x), pd.Series(label), pl.DataFrame({"x": x, "label": label}, nan_to_null=True)
    yield Case("bincount", (label,), lambda: labels.value_counts(sort=False), frame["label"].value_counts)
    yield Case("group_sum", (x, label), lambda: series.groupby(labels).sum(), lambda: frame.group_by("label").sum())
    yield Case("group_mean", (x, label), lambda: series.groupby(labels).mean(), lambda: frame.group_by("label").mean())


def of_bottleneck(name: str, *args: Any, **kwargs: Any) -> Peer:
    return functools.partial(getattr(bn, name), *args, **kwargs)


def cases(options: argparse.Namespace, gaps: float) -> Iterator[Case]:
    random = np.random.default_rng(1)
    x, y = random.standard_normal((2, options.size))
    x[random.random(options.size) < gaps] = np.nan
    yield from summaries(x, y)
    yield from series_of(x)
    for window in options.windows.split(","):
        yield from windows(x, int(window))
    yield from groups(x, random.integers(0, GROUPS, options.size))


def measure(case: Case, seconds: float) -> tuple[float, list[str]]:
    """The speed, and the cells that show it."""
    ours = functools.partial(foldwork.compile(case.name, threads=1), *case.arguments)
    expected = case.pandas()
    check(case.name, ours(), expected.sort_index() if isinstance(expected, pd.Series) else expected)
    rivals = {"ours": ours, "bottleneck": case.bottleneck, "pandas": case.pandas, "polars": case.polars}
    best = race({who: timer(function, ()) for who, function in rivals.items() if function}, seconds)
    own = best.pop("ours")
    fastest = min(best, key=best.__getitem__)
    speed = best[fastest] / own
    return speed, [f"{1e6 * own:.0f}", f"{1e6 * best[fastest]:.0f}, {fastest}", figure(speed, LEAST)]


def figure(speed: float, least: float) -> str:
    return f"{speed:.2f}" + (", missed" if speed < least else "")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the catalog's statistics beside their peers.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--size", type=int, default=2**20)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--windows", default="20,1000")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in cases(options, 0.1)}:
        raise SystemExit(f"there is no statistic {min(unknown)}")
    rows: dict[str, list[str]] = {}
    means = ["Geometric mean"]
    for gaps in (0.1, 0.0):
        speeds = []
        for case in cases(options, gaps):
            if case.name in options.names or not options.names:
                speed, cells = measure(case, options.seconds)
                rows.setdefault(f"`{case.name}`{case.detail}", []).extend(cells)
                speeds.append(speed)
        means += [
            "",
            "",
            figure(statistics.geometric_mean(speeds), 0 if options.names else LEAST_MEAN) if speeds else "",
        ]
    table = [*([name, *cells, *[""] * (6 - len(cells))] for name, cells in rows.items()), means]
    print_table(["Statistic", "With gaps, µs", "Peer, µs", "Speed", "With none, µs", "Peer, µs", "Speed"], table)
    raise SystemExit(any(cell.endswith("missed") for row in table for cell in row))


if __name__ == "__main__":
    main()
