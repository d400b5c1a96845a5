"""Series in which each element follows from those on one side of it."""

import numpy as np


def ewma(x: np.ndarray, alpha: float, adjust: bool = True, ignore_na: bool = False) -> np.ndarray:
    """Exponentially weighted mean of the elements up to each one"""
    if not 0 < alpha <= 1:
        raise ValueError("alpha must be above 0 and at most 1")
    mean = np.empty(len(x))
    level, weight = np.nan, 0.0
    fresh = 1.0 if adjust else float(alpha)
    for i in range(len(x)):
        v, faded = float(x[i]), weight * (1 - float(alpha))
        if not np.isnan(v):
            level = v if faded == 0 or v == level else (faded * level + fresh * v) / (faded + fresh)
            weight = faded + fresh if adjust else 1.0
        elif not ignore_na:
            weight = faded
        mean[i] = level
    return mean


def ffill(x: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the last element before it that is not one"""
    filled = np.empty_like(x)
    _fill(x, filled)
    return filled


def bfill(x: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the next element after it that is not one"""
    filled = np.empty_like(x)
    _fill(x[::-1], filled[::-1])
    return filled


def _fill(x: np.ndarray, filled: np.ndarray) -> None:
    last = np.nan if x.dtype.kind == "f" else x.dtype.type(0)
    for i, v in enumerate(x):
        if not np.isnan(v):
            last = v
        filled[i] = last
