"""Statistics of groups, which are labelled 0, 1, 2 and so on.

Each table has a spare place at its end for the negative labels, so that the loops need no branch.
"""

import numpy as np


def bincount(label: np.ndarray, groups: int | None = None) -> np.ndarray:
    """How many times each of 0, 1, 2, ... occurs"""
    table = np.zeros(_count_groups(label, groups) + 1, np.int64)
    for g in label:
        table[_place(g, table)] += 1
    if table[-1]:
        raise ValueError("a label must not be negative")
    counts = table[:-1]
    return counts


def group_sum(x: np.ndarray, label: np.ndarray, groups: int | None = None) -> np.ndarray:
    """Sum of the elements that have each label, NaNs aside"""
    places = _count_groups(label, groups) + 1
    table = np.zeros(places) if x.dtype.kind == "f" else np.zeros(places, np.int64)
    _tally(x, label, table, np.zeros(places, np.int64))
    totals = table[:-1]
    return totals


def group_mean(x: np.ndarray, label: np.ndarray, groups: int | None = None) -> np.ndarray:
    """Mean of the elements that have each label, NaNs aside"""
    places = _count_groups(label, groups) + 1
    totals, counts, means = np.zeros(places), np.zeros(places, np.int64), np.empty(places - 1)
    _tally(x, label, totals, counts)
    for g in range(len(means)):
        means[g] = totals[g] / int(counts[g]) if counts[g] else np.nan
    return means


def _tally(x: np.ndarray, label: np.ndarray, totals: np.ndarray, counts: np.ndarray) -> None:
    if len(x) != len(label):
        raise ValueError("x and label must have the same length")
    for v, g in zip(x, label, strict=False):
        place = _place(g, totals)
        totals[place] += 0 if np.isnan(v) else v
        counts[place] += 0 if np.isnan(v) else 1


def _place(label: int, table: np.ndarray) -> int:
    return label if 0 <= label < len(table) else len(table) - 1


def _count_groups(label: np.ndarray, groups: int | None) -> int:
    last = -1
    for g in label:
        last = max(last, g)
    if groups is None:
        return last + 1
    if groups < 0:
        raise ValueError("groups must not be negative")
    if last >= groups:
        raise ValueError("a label must be below groups")
    return groups
