"""Functions that the tests of frames and of lazy lines share."""

import numpy as np

import foldwork


@foldwork.jit
def nansum(x):
    total = 0
    for v in x:
        if not np.isnan(v):
            total += v
    return total


@foldwork.jit
def smooth(x, alpha=0.25):
    y, level = np.empty(len(x)), 0.0
    for i in range(len(x)):
        level += alpha * (x[i] - level)
        y[i] = level
    return y, level


@foldwork.jit
def same(x):
    assert len(x) >= 0
    return x


@foldwork.jit
def copied(x):
    return x.copy()


@foldwork.jit
def histogram(x, bins):
    counts = np.zeros(bins, np.int64)
    for v in x:
        counts[int(abs(v)) % bins] += 1
    return counts


@foldwork.jit
def weighted(x, w=None):
    total = 0.0
    for i in range(len(x)):
        total += x[i] if w is None else x[i] * w[i]
    return total


@foldwork.jit
def positive(x):
    out, count = np.empty_like(x), 0
    for v in x:
        if v > 0:
            out[count] = v
            count += 1
    return out[:count]


@foldwork.jit
def doubled(x, into):
    for i in range(len(x)):
        into[i] = 2 * x[i]
    return into


@foldwork.jit
def clear(x):
    for i in range(len(x)):
        x[i] = 0
