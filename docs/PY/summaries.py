"""Statistics of a whole vector, which pass over its NaNs."""

import numpy as np


def nansum(x: np.ndarray) -> float:
    """Sum of the elements that are not NaN"""
    total = 0
    for v in x:
        if not np.isnan(v):
            total += v
    return total


def nanmean(x: np.ndarray) -> float:
    """Mean of the elements that are not NaN"""
    mean, _ = _mean_and_count(x)
    return mean


def nanvar(x: np.ndarray, ddof: int = 0) -> float:
    """Variance of the elements that are not NaN"""
    mean, count = _mean_and_count(x)
    offsets = squares = 0.0
    for v in x:
        if not np.isnan(v):
            offsets += v - mean
            squares += (v - mean) ** 2
    variance = _centred(squares, offsets, count) / (count - ddof) if count > ddof else np.nan
    return variance


def nanstd(x: np.ndarray, ddof: int = 0) -> float:
    """Standard deviation of the elements that are not NaN"""
    deviation = np.sqrt(nanvar(x, ddof))
    return deviation


def nanmin(x: np.ndarray) -> float:
    """Least element that is not NaN"""
    least, _ = minmax(x)
    return least


def nanmax(x: np.ndarray) -> float:
    """Greatest element that is not NaN"""
    _, greatest = minmax(x)
    return greatest


def minmax(x: np.ndarray) -> tuple[float, float]:
    """Least and greatest elements that are not NaN, in one pass"""
    if x.dtype.kind == "f":
        least = greatest = np.nan
    elif len(x) == 0:
        raise ValueError("an empty array of integers has no least or greatest element")
    else:
        greatest, least = _limits(x)
    for v in x:
        least, greatest = np.fmin(least, v), np.fmax(greatest, v)
    return least, greatest


def nanargmin(x: np.ndarray) -> int:
    """Index of the least element that is not NaN; the first of equals"""
    _, least = _limits(x)
    at, first = -1, -1
    for i, v in enumerate(x):
        if v < least:
            least, at = v, i
        if first < 0 and not np.isnan(v):
            first = i
    index = _found(at, first)
    return index


def nanargmax(x: np.ndarray) -> int:
    """Index of the greatest element that is not NaN; the first of equals"""
    greatest, _ = _limits(x)
    at, first = -1, -1
    for i, v in enumerate(x):
        if v > greatest:
            greatest, at = v, i
        if first < 0 and not np.isnan(v):
            first = i
    index = _found(at, first)
    return index


def corr(x: np.ndarray, y: np.ndarray) -> float:
    """Pearson's correlation of the pairs that have no NaN"""
    if len(x) != len(y):
        raise ValueError("x and y must have the same length")
    total_x, total_y, count = 0.0, 0.0, 0
    for a, b in zip(x, y, strict=False):
        if not (np.isnan(a) or np.isnan(b)):
            total_x += float(a)
            total_y += float(b)
            count += 1
    sum_x = sum_y = xx = xy = yy = 0.0
    for a, b in zip(x, y, strict=False):
        if not (np.isnan(a) or np.isnan(b)):
            dx, dy = float(a) - total_x / count, float(b) - total_y / count
            sum_x, sum_y = sum_x + dx, sum_y + dy
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    scale = np.sqrt(_centred(xx, sum_x, count)) * np.sqrt(_centred(yy, sum_y, count))
    correlation = np.clip((xy - sum_x * (sum_y / count)) / scale, -1.0, 1.0) if scale > 0 else np.nan
    return correlation


def _mean_and_count(x: np.ndarray) -> tuple[float, int]:
    total, count = 0.0, 0
    for v in x:
        if not np.isnan(v):
            total += v
            count += 1
    return total / count if count else np.nan, count


def _centred(squares: float, offsets: float, count: int) -> float:
    """The offsets from a rounded mean do not add up to 0. This takes what is left of them out of their squares."""
    return np.maximum(squares - offsets * (offsets / count), 0.0) if count else np.nan


def _limits(x: np.ndarray) -> tuple[float, float]:
    if x.dtype.kind == "f":
        return -np.inf, np.inf
    if x.dtype.kind == "b":
        return False, True
    return x.dtype.type(np.iinfo(x.dtype).min), x.dtype.type(np.iinfo(x.dtype).max)


def _found(at: int, first: int) -> int:
    """If no element has passed the limit of its type, all that are not NaN are equal."""
    if first < 0:
        raise ValueError("x is empty, or all NaN")
    return first if at < 0 else at
