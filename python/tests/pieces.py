"""Loops along one axis, of every kind that must stream: scans, windows, searches and tables."""

import numpy as np


def trailing_max(x, width=37):
    out = np.empty(len(x))
    for i in range(len(x)):
        best = -np.inf
        for j in range(max(0, i - width + 1), i + 1):
            best = max(best, x[j])
        out[i] = best
    return out


def centred_count(x, width=20):
    out = np.empty(len(x))
    for i in range(len(x)):
        low, high = max(0, i - width), min(len(x), i + width + 1)
        count = 0
        for v in x[low:high]:
            count += v > 0
        out[i] = count / (high - low)
    return out


def guarded_min(x, width=19):
    out = np.empty(len(x))
    for i in range(len(x)):
        if i < width - 1:
            out[i] = np.nan
        else:
            best = x[i]
            for j in range(1, width):
                if x[i - j] < best:  # noqa: PLR1730
                    best = x[i - j]
            out[i] = best
    return out


def late_range(x, width=25):
    out = np.full(len(x), np.nan)
    for i in range(width - 1, len(x)):
        low = high = 0.0
        for j in range(i - width + 1, i + 1):
            low = min(low, x[j])
        for j in range(width - 3):
            high = max(high, x[i - j])
        out[i] = high - low
    return out


def valid_count(x, width=21):
    out = np.empty(max(len(x) - width + 1, 0), np.int64)
    for i in range(len(out)):
        count = 0
        for j in range(width):
            count += x[i + j] > 0.5
        out[i] = count
    return out


def count_so_far(x):
    out = np.empty(len(x), np.int64)
    for i in range(len(x)):
        count = 0
        for j in range(i + 1):
            count += x[j] > 0
        out[i] = count
    return out


def rank_so_far(x):
    count, best, out = 0, -np.inf, np.empty_like(x)
    for i in range(len(x)):
        count += x[i] > 0
        best = max(best, x[i])
        out[i] = best - x[i] + count
    return out


def through_memory(x):
    y = np.empty_like(x)
    y[0] = x[0]
    for i in range(1, len(x)):
        y[i] = 0.25 * x[i] + 0.75 * y[i - 1]
    return y


def echo(x):
    y = np.zeros_like(x)
    for i in range(9, len(x)):
        y[i] = x[i] - x[i - 1] + 0.5 * y[i - 9]
    return y


def subtracting_mean(x, width=12):
    out, total = np.full(len(x), np.nan), 0.0
    for i in range(len(x)):
        total += x[i]
        if i >= width:
            total -= x[i - width]
        if i >= width - 1:
            out[i] = total / width
    return out


def ahead(x):
    out = np.empty_like(x)
    for i in range(len(x) - 2):
        out[i] = x[i + 2] - x[0]
    out[len(x) - 2] = out[len(x) - 1] = x[len(x) - 1]
    return out


def smoothed_and_total(x):
    out, level = np.empty_like(x), 0.0
    for i in range(len(x)):
        level += 0.125 * (x[i] - level)
        out[i] = level
    total = 0.0
    for v in out:
        total += v
    return out, total, level


def centred_sums(x):
    total = 0.0
    for v in x:
        total += v
    out, running = np.empty_like(x), 0.0
    for i in range(len(x)):
        running += x[i] - total / len(x)
        out[i] = running
    return out


def first_jump(x):
    for i in range(1, len(x)):
        if x[i] - x[i - 1] > 4:
            return i
    return -1


def three_greatest(x):
    top = np.full(3, -np.inf)
    for v in x:
        k = 3
        while k > 0 and top[k - 1] < v:
            if k < 3:
                top[k] = top[k - 1]
            k -= 1
        if k < 3:
            top[k] = v
    return top


def histogram(x):
    counts = np.zeros(16, np.int64)
    for v in x:
        if abs(v) < 2:
            counts[int(v * 4 + 8)] += 1
    return counts


def bucket_peaks(x):
    peaks = np.full(7, -np.inf)
    for i, v in enumerate(x):
        peaks[i * i % 7] = max(peaks[i * i % 7], v)
    return peaks


def sums_by_group(x, groups=40):
    totals, counts = np.empty(groups), np.empty(groups, np.int64)
    for g in range(groups):
        total, count = 0.0, 0
        for v in x:
            if np.floor(v * 16) == g - 3:
                total += v
                count += 1
        totals[g], counts[g] = total, count
    return totals, counts


def down_columns(a):
    out = np.empty_like(a)
    for c in range(a.shape[1]):
        level = a[0, c]
        for i in range(a.shape[0]):
            level += 0.5 * (a[i, c] - level)
            out[i, c] = level - a[0, c]
    return out


def over_total(x):
    out, total = np.empty_like(x), 0.0
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    for i in range(len(x)):
        out[i] /= total
    return out


def every_third(x):
    total = 0.0
    for i in range(1, len(x) - 2, 3):
        total += x[i] * x[i + 2]
    return total


def loudest_block(x, size=12):
    loudest = 0.0
    for block in range(len(x) // size):
        energy = 0.0
        for j in range(size):
            energy += x[block * size + j] ** 2
        loudest = max(loudest, energy)
    return loudest


def less_block_mean(x, size=16):
    out = np.empty(len(x))
    for start in range(0, len(x), size):
        count, total = min(size, len(x) - start), 0.0
        for j in range(count):
            total += x[start + j]
        for j in range(count):
            out[start + j] = x[start + j] - total / count
    return out
