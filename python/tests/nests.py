"""Random nests of reductions and windows, in the forms that the passes reorder.

The data are small whole numbers, so every order of a sum is exact.
"""

import random

import numpy as np

# A seed, and a step of the state S that takes in T. numpy leaves open which of two zeros wins.
REDUCTIONS = [
    ("0.0", "S += T"),
    ("1.0", "S -= T"),
    ("0.0", "S = max(S, T)"),
    ("-0.0", "S = max(S, T)"),
    ("np.inf", "S = min(S, T)"),
    ("-np.inf", "S = np.maximum(S, T + 0.0)"),
    ("9.0", "S = np.fmin(S, T + 0.0)"),
    ("x[0]", "S = max(T, S)"),
    ("-1.0", "if T >= S: S = T"),
    ("x[1]", "if T < S: S = T"),
    ("0", "S += T > 1"),
    ("0", "if T == T: S += 1"),
    ("False", "S = S or T > 3"),
    ("-1", "if T > 2: S = I"),
    ("0.0", "if T > 0: S += T"),
]
TERMS = ["V", "V", "abs(V)", "V * V", "-V", "abs(V - W)", "V * W"]
# The range of I within the loop over O, and a place to read.
LOOPS = [
    ("range(w)", "O + I"),
    ("range(w)", "I"),
    ("range(n)", "I"),
    ("range(3)", "O + I"),
    ("range(O)", "I"),
    ("range(O + 1, n)", "I"),
    ("range(O, O + w)", "I"),
    ("range(max(0, O - w + 1), O + 1)", "I"),
    ("range(max(0, O - w), min(n, O + w + 1))", "I"),
    ("range(min(w, O + 1))", "O - I"),
    ("range(O + w, O, -1)", "I"),
    ("range(w)", "2 * O + I"),
]


def spelled(text, **words):
    return "".join(words.get(letter, letter) if letter in "STIOVW" else letter for letter in text)


def loop(rng, indices, carried=None):
    """The lines of a reduction over `indices[1]`, within the loop over `indices[0]`, and its state."""
    outer, index, *deeper = indices
    (seed, step), (steps, place) = carried or rng.choice(REDUCTIONS), rng.choice(LOOPS)
    state = "s" if carried else f"s{index}"
    body, value = [], f"x[{spelled(place, O=outer, I=index)}]"
    if deeper and carried and rng.random() < 0.5:
        body, _ = loop(rng, indices[1:], carried)
    else:
        if deeper:
            body, inner = loop(rng, indices[1:])
            value = f"float({inner})"
        term = spelled(rng.choice(TERMS), V=value, W=f"x[{outer}]")
        body += [f"t = {term}", spelled(step, S=state, T="t", I=index)]
    start = [] if carried else [f"{state} = {seed}"]
    return [*start, f"for {index} in {spelled(steps, O=outer)}:", *(f"    {line}" for line in body)], state


def source(seed):
    rng = random.Random(seed)
    indices, (first, step) = ["i", "j", "k"][: rng.choice([2, 2, 3])], rng.choice(REDUCTIONS)
    form = rng.choice(["array", "array", "outer", "carried"])
    body, state = loop(rng, indices, (first, step) if form == "carried" else None)
    if form == "array":
        start, body = "s = np.zeros(n)", [*body, f"s[i] = {state}"]
    else:
        start = f"s = {first}"
        if form == "outer":
            body += [f"t = float({state})", spelled(step, S="s", T="t", I="i")]
    end = "return s" if form == "array" else "return float(s)"
    lines = [start, f"for i in range({rng.choice(['n', '2, n'])}):", *(f"    {line}" for line in body), end]
    return "import numpy as np\ndef f(x, n, w):\n" + "".join(f"    {line}\n" for line in lines)


def arguments(seed):
    rng = np.random.default_rng(seed)
    n, w = int(rng.choice([0, 3, 37, 70])), int(rng.choice([0, 1, 3, 8, 11, 17, 33]))
    x = rng.integers(-4, 5, 4 * (n + w) + 9).astype(float)
    x[rng.random(len(x)) < 0.1] = -0.0
    x[rng.random(len(x)) < rng.choice([0, 0, 0.03])] = np.nan
    return [x, n, w]
