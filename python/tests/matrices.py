"""Random loops over the rows of a narrow matrix, with running columns and indices from the data."""

import random

import numpy as np

TERMS = ["x[i, k]", "x[i, k] * x[i, k]", "x[i, k] - x[i - 1, k]", "abs(x[i, k] - x[0, k]) / 4", "x[i, d - 1 - k] * r"]
# Each is a line within `for k`, with T for a term.
COLUMNS = [
    "total[k] += T",
    "total[k] = max(total[k], T)",
    "total[k] = total[0] - T if k else total[k]",
    "out[i, k] = T",
    "out[i, k] = out[i - 1, k] + T",
    "out[i, k] -= out[i - 1, d - 1 - k] * 0 + T",
    "out[i - 1, k] += T; out[i, k] = out[i - 1, k] - 1",
    "out[i & 3, k] += T",
    "out[int(abs(x[i, 0])), k] += T",
    "out[i, k] = T; r += out[i, k]",
    "r += T",
    "r = max(r, T)",
    "ok = ok and T < 4; r += T",
    "ok = ok != (T > 0)",
]
ROWS = [
    "s += r",
    "s = s * 0 + r / 8 + ok",
    "out[i, 0] += r + ok",
    "s += ok",
    "for j in range(2, min(n, 9)): out[i, 0] += x[j, 0] * x[i, d - 1]",
    "for j in range(min(n, 7)):\n            if x[j, 0] > out[i, 0]: out[i, 0] = x[i, d - 1] + j",
    "for j in range(3): r = max(r, x[i - j % 2, 0])\n        out[i, 0] = r",
    "if r > 1: out[i, d - 1] = x[i, 0] - x[i - 1, d - 1]",
    "total[int(x[i, 0] / 8) % d] += r",
    "total[int(x[i, 0] / 2 + 0.5)] += 1",
    "s -= int(x[i, 0] / 2); out[i, 0] = s",
]


def source(seed):
    rng = random.Random(seed)
    body = []
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        lines = [rng.choice(COLUMNS).replace("T", f"({rng.choice(TERMS)})") for _ in range(rng.choice([1, 1, 2]))]
        body += [f"for k in {rng.choice(['range(d)', 'range(d)', 'range(1, d)'])}:", *(f"    {it}" for it in lines)]
    body += rng.sample(ROWS, rng.choice([0, 1]) if body else 2)
    lines = [
        "n, d = x.shape",
        "out, total, s = np.zeros((n + 4, d)), np.ones(d), 0.0",
        "for i in range(1, n):",
        *(f"    {line}" for line in ["r, ok = 1.0, True", *body]),
        "return out, total, s",
    ]
    return "import numpy as np\ndef f(x):\n" + "".join(f"    {line}\n" for line in lines)


def matrix(seed, elements):
    """Small whole numbers, and now and then one that is no index."""
    rng = np.random.default_rng(seed)
    d = int(rng.choice([1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 31, 33]))
    x = rng.integers(-3, 4, (elements // d + int(rng.integers(9)), d)).astype(float)
    if rng.random() < 0.2 and len(x):
        x[rng.integers(len(x)), 0] = rng.choice([np.nan, np.inf, 1e6])
    return x
