"""Loops of each kind that is split, in spellings other than the benchmark's."""

import math

import numpy as np


def smoothed(x):
    out, level, started = np.empty_like(x), 0.0, False
    for i in range(len(x)):
        if not started:
            level, started = x[i], True
        level = 0.9 * level + 0.1 * x[i]
        out[i] = level
    return out


def backwards(x):
    out, carry = np.empty_like(x), 0.0
    for i in range(len(x) - 1, -1, -1):
        carry = x[i] + 0.5 * carry
        out[i] = carry
    return out


def there_and_back(x):
    ahead, out, a, b = np.empty_like(x), np.empty_like(x), 0.0, 0.0
    for i in range(len(x)):
        a += 0.25 * (x[i] - a)
        ahead[i] = a
    for i in range(len(x) - 1, -1, -1):
        b += 0.25 * (ahead[i] - b)
        out[i] = b
    return out


def level_and_trend(x):
    levels, trends, level, trend = np.empty_like(x), np.empty_like(x), 0.0, 0.0
    for i, v in enumerate(x):
        before = level
        level = 0.5 * v + 0.5 * (level + trend)
        trend = 0.3 * (level - before) + 0.7 * trend
        levels[i], trends[i] = level, trend
    return levels, trends


def clamped(x):
    stock, empty = 0.0, 0
    for v in x:
        stock = min(max(stock + v, 0.0), 4.0)
        empty += stock == 0
    return stock, empty


def band(x):
    out, side = np.empty(len(x), np.int8), 0
    for i in range(len(x)):
        if x[i] > 1.5:
            side = 1
        elif x[i] < -1.5:
            side = -1
        out[i] = side
    return out


def streak(x):
    run = longest = end = 0
    for i in range(len(x)):
        if x[i] >= 0:
            run += 1
            if run > longest:
                longest, end = run, i
        else:
            run = 0
    return longest, end


def signed_zero(x):
    out, state = np.empty_like(x), 0.0
    for i in range(len(x)):
        state = x[i] if x[i] > 3.5 else state * (0.0 if x[i] > 0 else -0.0)
        out[i] = state
    return out


def wanders(x):
    """Its index is in range only on the true run."""
    out, back = np.empty_like(x), 0
    for i in range(len(x)):
        out[i] = x[i - back]
        back = 0 if x[i] > 1.0 else back + 1
    return out


def three_least(x):
    a = b = c = math.inf
    for v in x:
        c = min(c, max(b, v))
        b = min(b, max(a, v))
        a = min(a, v)
    return a, b, c


def records(x):
    best, count = -math.inf, 0
    for v in x:
        if v >= best:
            best = v
            count += 1
    return best, count


def best_trade(x):
    low, gain = math.inf, 0.0
    for v in x:
        low = min(low, v)
        gain = max(gain, v - low)
    return gain


def below_peak(x):
    out, peak = np.empty_like(x), -math.inf
    for i, v in enumerate(x):
        peak = max(peak, v)
        out[i] = peak - v
    return out


def rare(x):
    out, count = np.zeros(len(x), np.int64), 0
    for i, v in enumerate(x):
        if v > 3:
            out[count] = i
            count += 1
    return out, count


def last_over(x):
    for i in range(len(x) - 1, -1, -1):
        if x[i] > 3.9:
            return i
    return -1


def prefix(x):
    i = 0
    while i < len(x) and not x[i] > 3.9:
        i += 1
    return i


def rolling_least(x):
    width = len(x) // 300 + 1
    out, at = np.empty(len(x) - width + 1), np.empty(len(x) - width + 1, np.int64)
    for end in range(width, len(x) + 1):
        least, where = math.inf, -1
        for j in range(end - width, end):
            if x[j] < least:
                least, where = x[j], j
        out[end - width], at[end - width] = least, where
    return out, at


def rolling_count(x):
    out = np.zeros(len(x), np.int64)
    for i in range(40, len(x)):
        count = 0
        for k in range(40):
            count += x[i - 40 + k] > 0
        out[i] = count
    return out


def djb(data):
    h = 5381
    for byte in data:
        h = ((h << 5) + h + byte) & 0xFFFFFFFF
    return h


def polynomial(data):
    h = 0
    for byte in data:
        h = (h * 131 - byte + 7) % 1_000_000_007
    return h


def fletcher(data):
    low = high = 0
    for byte in data:
        low = (low + byte) % 255
        high = (high + low) % 255
    return low, high


def escapes(data):
    escaped, inside, count = False, False, 0
    for byte in data:
        if escaped:
            escaped = False
        elif byte == 1:
            escaped = True
        elif byte == 2:
            inside = not inside
        elif inside:
            count += 1
    return count, inside


def deepest(data):
    depth = most = 0
    for byte in data:
        if byte == 1:
            depth += 1
        elif byte == 2:
            depth -= 1
        most = max(most, depth)
    return most, depth


def variance_of_numbers(x):
    count, mean, squares = 0, 0.0, 0.0
    for v in x:
        if not math.isnan(v):
            count += 1
            before = mean
            mean += (v - before) / count
            squares += (v - before) * (v - mean)
    return mean, squares / count


def weighted_variance(x):
    weight = mean = squares = 0.0
    for i in range(len(x)):
        w = 1.0 + i % 3
        weight += w
        delta = x[i] - mean
        mean += w / weight * delta
        squares += w * delta * (x[i] - mean)
    return mean, squares / weight


def covariance(x):
    n, a, b, both = 0, 0.0, 0.0, 0.0
    for i in range(1, len(x)):
        n += 1
        delta = x[i] - a
        a += delta / n
        b += (x[i] + x[i - 1] - b) / n
        both += delta * (x[i] + x[i - 1] - b)
    return a, both / n


def softmax_scale(x):
    top, total = -math.inf, 0.0
    for v in x:
        if v > top:
            total = total * math.exp(top - v) + 1
            top = v
        else:
            total += math.exp(v - top)
    return top, total


def neumaier(x):
    total = lost = 0.0
    for v in x:
        new = total + v
        lost += (total - new) + v if abs(total) >= abs(v) else (v - new) + total
        total = new
    return total, lost


def squared_errors(x):
    level = total = late = 0.0
    for v in x:
        error = v - level
        level += 0.2 * error
        total += error * error
        if level > 0.3:
            late += v
    return level, total, late


def recent_total(x, width):
    out = np.empty(len(x))
    for i in range(len(x)):
        first, total = max(0, i - width + 1), 0.0
        for j in range(first, i + 1):
            total += x[j] * (j - first)
        out[i] = total
    return out


def recent_ranks(x, width):
    out = np.zeros(len(x))
    for i in range(2, len(x)):
        below = above = 0
        for back in range(min(width, i + 1)):
            below += x[i - back] < x[i]
        for j in range(i + 1, min(len(x), i + width)):
            above += x[j] > x[i]
        out[i] = 100 * below + above
    return out


def nearby_peak(x, width):
    out = np.full(len(x), -7)
    if width % 2:
        for i in range(1, len(x) - 1):
            top, place = -math.inf, -1
            for j in range(max(i - width, 0), min(i + 3, len(x))):
                if x[j] > top:
                    top, place = x[j], j
            out[i] = place
    return out


def signals(x):
    out, level, armed = np.full(len(x), 7.0), 0.0, False
    for i in range(1, len(x)):
        level = (3 * level + x[i]) / 4
        if i >= 14 and level > 0.5:
            if not armed:
                out[i] = level - x[i - 1]
            armed = True
        elif level < -0.5:
            armed, out[i] = False, -1.0
    return out


def from_the_first(x):
    out = np.empty(len(x))
    for i in range(len(x)):
        if i == 0:
            out[i] = x[i]
        elif i < 5:
            out[i] = out[i - 1] + 1
        else:
            out[i] = 0.5 * out[i - 1] + x[i - 5]
    return out


def two_columns(x):
    out, fast, slow = np.empty((len(x), 2)), 0.0, 0.0
    for i in range(len(x)):
        fast += 0.5 * (x[i] - fast)
        slow += 0.25 * (fast - slow)
        out[i, 1], out[i, 0] = fast, slow
    return out


def spaced_events(x):
    found, count, last = np.full(len(x), -1), 0, -9
    for i in range(len(x)):
        if x[i] > 2.5 and i - last > 8:
            found[count] = last = i
            count += 1
    return found[:count]


def events_with_gaps(x):
    found, count = np.full(len(x), -1), 0
    for i in range(len(x)):
        if x[i] > 2.5:
            if x[i] < 3:
                found[count] = i
            count += 1
    return found[:count]


def under_tests(x, y, shift):
    """The first store exists at every step, and the others only where their tests hold."""
    out = x.copy()
    for i in range(len(x)):
        if x[i] > 9:
            out[i] = x[i] // 2 + 3
    for i in range(len(x)):
        if x[i] < 12 and i + shift < len(y):
            old = y[i + shift]
            if old > x[i]:
                y[i + shift] = old - x[i]
            elif old > 5:
                y[i + shift] = 1
            out[i] = old
    return out


def stored_and_summed(a):
    out = np.empty_like(a)
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] * a[i, j]
            total += out[i, j]
        for j in range(a.shape[1]):
            out[i, j] -= total
    return out
