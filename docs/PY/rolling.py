"""Statistics of a moving window, at a cost that does not grow with the window.

The input is cut into blocks as long as the window, so each window is the tail of one block and the head of the next.
Nothing that has left a window is subtracted from it, and so an outlier leaves no trace.
"""

from collections.abc import Callable

import numpy as np

# The blocks that are taken side by side, one for each vector lane.
BLOCKS = 8

# Fewer are taken where together they would be longer than this.
MOST_ELEMENTS = 1 << 22

# A window no longer than this is quicker to add up anew for each result.
SHORT = 7

# Of some values: their count, total, least and greatest; then one of them as an origin, the sum of their offsets
# from it, and that of their squared distances from their mean. What a statistic does not read is never computed.
Summary = tuple[float, float, float, float, float, float, float]
EMPTY = (0.0, 0.0, np.inf, -np.inf, 0.0, 0.0, 0.0)

# Too small to change a count, it makes 0 / 0 into 0.
TINY = 1e-30


def rolling_sum(x: np.ndarray, window: int, min_periods: int | None = None) -> np.ndarray:
    """Sum of the window that ends at each element"""
    total = _rolling(x, window, min_periods, _total)
    return total


def rolling_mean(x: np.ndarray, window: int, min_periods: int | None = None) -> np.ndarray:
    """Mean of the window that ends at each element"""
    mean = _rolling(x, window, min_periods, _mean)
    return mean


def rolling_std(x: np.ndarray, window: int, min_periods: int | None = None, ddof: int = 1) -> np.ndarray:
    """Standard deviation of the window that ends at each element"""
    deviation = _rolling(x, window, min_periods, _variance, ddof, root=True)
    return deviation


def rolling_min(x: np.ndarray, window: int, min_periods: int | None = None) -> np.ndarray:
    """Least of the window that ends at each element"""
    least = _rolling(x, window, min_periods, _least)
    return least


def rolling_max(x: np.ndarray, window: int, min_periods: int | None = None) -> np.ndarray:
    """Greatest of the window that ends at each element"""
    greatest = _rolling(x, window, min_periods, _greatest)
    return greatest


def _total(summary: Summary, count: float, ddof: int) -> float:
    return summary[1]


def _mean(summary: Summary, count: float, ddof: int) -> float:
    return summary[1] / count if count > 0 else np.nan


def _least(summary: Summary, count: float, ddof: int) -> float:
    return summary[2] if count > 0 else np.nan


def _greatest(summary: Summary, count: float, ddof: int) -> float:
    return summary[3] if count > 0 else np.nan


def _variance(summary: Summary, count: float, ddof: int) -> float:
    return summary[6] / (count - ddof) if count > max(ddof, 0) and np.isfinite(summary[5]) else np.nan


def _rolling(
    x: np.ndarray, window: int, min_periods: int | None, finish: Callable, ddof: int = 0, root: bool = False
) -> np.ndarray:
    needed = window if min_periods is None else min_periods
    if window < 1:
        raise ValueError("window must be 1 or more")
    if not 0 <= needed <= window:
        raise ValueError("min_periods must be from 0 to window")
    # Where a window needs all its values, a NaN may as well spread through it.
    settings = min_periods is not None, needed, finish, ddof
    out = np.empty(len(x))
    if window <= SHORT:
        _each_anew(x, max(1, min(window, SHORT)), settings, root, out)
    elif window <= len(x):
        _in_blocks(x, max(1, window), settings, root, out)
    else:
        _growing(x, settings, root, out)
    return out


def _each_anew(x: np.ndarray, width: int, settings: tuple, root: bool, out: np.ndarray) -> None:
    skips_nan, needed, finish, ddof = settings
    for i in range(len(x)):
        whole = EMPTY
        for j in range(max(0, i + 1 - width), i + 1):
            whole = _add(whole, _element(x, j), skips_nan)
        count = whole[0] if skips_nan else float(min(width, i + 1))
        result = finish(whole, count, ddof) if count >= needed else np.nan
        out[i] = np.sqrt(result) if root else result


def _growing(x: np.ndarray, settings: tuple, root: bool, out: np.ndarray) -> None:
    """No element ever leaves a window that is longer than the input."""
    skips_nan, needed, finish, ddof = settings
    whole = EMPTY
    for i in range(len(x)):
        whole = _add(whole, _element(x, i), skips_nan)
        result = finish(whole, whole[0], ddof) if skips_nan and whole[0] >= needed else np.nan
        out[i] = np.sqrt(result) if root else result


def _in_blocks(x: np.ndarray, width: int, settings: tuple, root: bool, out: np.ndarray) -> None:
    blocks = min(BLOCKS, MOST_ELEMENTS // width + 1)
    results, heads = np.empty((blocks, width)), _summaries((width, blocks))
    for start in range(0, len(x), results.size):
        if width <= start and start + results.size <= len(x):
            _windows(x, start, _element, heads, results, settings)
        else:
            _windows(x, start, _element_or_nan, heads, results, settings)
        for k in range(min(results.size, len(x) - start)):
            out[start + k] = np.sqrt(results.flat[k]) if root else results.flat[k]


def _windows(x: np.ndarray, start: int, element: Callable, heads: tuple, results: np.ndarray, settings: tuple) -> None:
    """Fills each row of `results` from the windows that end in one block."""
    skips_nan, needed, finish, ddof = settings
    counts, totals, lows, highs, origins, offsets, squares = heads
    blocks, width = results.shape
    for b in range(blocks):
        first = start + b * width
        head = tail = EMPTY
        for j in range(width):
            head = _add(head, element(x, first + j), skips_nan)
            counts[j, b], totals[j, b], lows[j, b], highs[j, b], origins[j, b], offsets[j, b], squares[j, b] = head
        for j in range(width - 1, -1, -1):
            head = counts[j, b], totals[j, b], lows[j, b], highs[j, b], origins[j, b], offsets[j, b], squares[j, b]
            whole = _merge(head, tail)
            count = whole[0] if skips_nan else float(width)
            results[b, j] = finish(whole, count, ddof) if count >= needed else np.nan
            tail = _add(tail, element(x, first - width + j), skips_nan)


def _add(summary: Summary, v: float, skips_nan: bool) -> Summary:
    """Offsets from one of the values lose nothing to a large mean, and are exactly 0 where the values are equal."""
    n, total, least, greatest, origin, offsets, squares = summary
    if skips_nan and np.isnan(v):
        weight = term = offset = gap = 0.0
    else:
        least, greatest = np.minimum(least, v), np.maximum(greatest, v)
        origin = origin if n > 0 else v
        weight, term, offset = 1.0, v, v - origin
        gap = n * offset - offsets
    squares += gap * (gap / (n * (n + 1) + TINY))
    return n + weight, total + term, least, greatest, origin, offsets + offset, squares


def _merge(a: Summary, b: Summary) -> Summary:
    m, total_a, least_a, greatest_a, origin_a, offsets_a, squares_a = a
    n, total_b, least_b, greatest_b, origin_b, offsets_b, squares_b = b
    origin = origin_a if m > 0 else origin_b
    offsets_b += n * (origin_b - origin)
    gap = m * offsets_b - n * offsets_a
    squares = squares_a + squares_b + gap * (gap / (m * n * (m + n) + TINY))
    least, greatest = np.minimum(least_a, least_b), np.maximum(greatest_a, greatest_b)
    return m + n, total_a + total_b, least, greatest, origin, offsets_a + offsets_b, squares


def _summaries(shape: tuple[int, int]) -> tuple:
    """An array for each part of a summary."""
    new = np.empty
    return new(shape), new(shape), new(shape), new(shape), new(shape), new(shape), new(shape)


def _element(x: np.ndarray, i: int) -> float:
    return float(x[i])


def _element_or_nan(x: np.ndarray, i: int) -> float:
    return float(x[i]) if 0 <= i < len(x) else np.nan
