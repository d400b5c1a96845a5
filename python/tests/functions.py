"""Random functions in the subset that `jit` compiles, and arguments for them.

Each variable keeps one type and every integer stays small, so CPython's answer is the right one to the bit.
"""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

PARAMETERS = "x, y, keys, a, out, n, t"
INTS, FLOATS, VECTORS = ("p", "q", "r"), ("u", "v", "w"), ("x", "y", "out", "left", "right")
PRELUDE = """\
import math
import numpy as np

WEIGHTS = (3, -1, 4, 1, -5, 9)

def first_above(values, limit, start=0):
    for i in range(start, len(values)):
        if values[i] > limit:
            return i
    return -1

def ordered(a, b):
    if b < a:
        return b, a
    return a, b

def tail(values, skip):
    if skip > 4:
        raise KeyError("too far")
    return values[skip:]

"""


class Writer:
    def __init__(self, seed: int, dtype: str) -> None:
        self.random = random.Random(seed)
        self.dtype = dtype
        self.ints, self.floats = list(INTS), list(FLOATS)
        self.indices: list[str] = []
        self.names = self.loops = 0

    def pick(self, *choices: str | Callable[[], str]) -> str:
        choice = self.random.choice(choices)
        return choice if isinstance(choice, str) else choice()

    def fresh(self) -> str:
        self.names += 1
        return f"k{self.names}"

    def small(self) -> str:
        return str(self.random.randint(-2, 3))

    def index(self) -> str:
        """Mostly good, so that most runs get far."""
        if self.indices and self.random.random() < 0.8:
            index = self.pick(*self.indices)
            return self.pick(index, index, index, f"{index} - 1", f"-{index}", f"{index} // 2", f"min({index} + 1, 2)")
        return self.pick("0", "0", "-1", "1", "n", lambda: f"{self.integer(1)} % 3", lambda: self.integer(0))

    def vector(self) -> str:
        def end() -> str:
            return self.pick("", "", self.small, "n", self.index)

        whole = self.pick(*VECTORS)
        return self.pick(
            *[whole] * 6,
            lambda: f"{whole}[{end()}:{end()}]",
            lambda: f"{whole}[{end()}:{end()}:{self.pick('-1', '2', '-2', 'n')}]",
            lambda: self.pick(f"a[{self.index()}]", f"a[:, {self.index()}]", f"tail({whole}, {self.index()})"),
        )

    def element(self) -> str:
        return self.pick(
            *[lambda: f"{self.vector()}[{self.index()}]"] * 4, lambda: f"a[{self.index()}, {self.index()}]"
        )

    def integer(self, depth: int) -> str:
        if depth == 0:
            return self.pick(*self.ints, "n", self.small, "len(x)", "a.shape[1]")

        def part() -> str:
            return self.integer(self.random.randrange(depth))

        return self.pick(
            lambda: f"({part()} {self.pick('+', '-', '*', '&', '|', '^')} {part()})",
            lambda: f"({part()} {self.pick('//', '%')} {self.pick('2', '3', '-3', '4', part)})",
            lambda: f"({part()} {self.pick('<<', '>>')} {self.pick('1', '3', 'n')})",
            lambda: f"{self.pick('min', 'max')}({part()}, {part()})",
            lambda: f"({part()} {self.pick('or', 'and')} {part()})",
            lambda: self.pick(f"abs({part()})", f"(-{part()})", f"(~{part()})", f"({part()} % 5) ** 2"),
            lambda: f"({part()} if {self.truth(depth - 1)} else {part()})",
            lambda: f"int(keys[{self.index()}])",
            lambda: self.pick(f"int({self.truth(depth - 1)})", f"WEIGHTS[{self.index()}]", f"len({self.vector()})"),
            lambda: f"first_above({self.vector()}, {self.real(0)})",
            lambda: f"{self.pick('int', 'round')}(min(max({self.real(0)}, -9), 9))",
        )

    def real(self, depth: int) -> str:
        if depth == 0:
            return self.pick(*self.floats, self.element, self.element)

        def part() -> str:
            return self.real(self.random.randrange(depth))

        return self.pick(
            *[lambda: f"({part()} {self.pick('+', '-', '*')} {self.pick(part, part, 't', '0.5')})"] * 4,
            lambda: f"({part()} {self.pick('+', '*')} {self.integer(0)})",
            lambda: f"({part()} {self.pick('/', '/', '%', '//')} {self.pick(part, '2')})",
            lambda: f"{self.pick('min', 'max')}({part()}, {part()})",
            lambda: f"{self.pick('abs', '-', 'np.sqrt', 'np.floor', 'np.sign')}({part()})",
            lambda: f"({part()} if {self.truth(depth - 1)} else {part()})",
        )

    def truth(self, depth: int) -> str:
        def relation() -> str:
            return self.pick("<", "<=", ">", ">=", "==", "!=")

        if depth == 0 or self.random.random() < 0.5:
            return self.pick(
                *[lambda: f"{self.real(0)} {relation()} {self.pick('t', lambda: self.real(depth))}"] * 2,
                lambda: f"{self.integer(depth)} {relation()} {self.integer(0)}",
                lambda: f"0 <= {self.index()} < len({self.pick(*VECTORS)})",
                lambda: self.pick("flag", f"math.isnan({self.real(0)})", f"{self.integer(0)} in (0, 2)"),
            )
        return self.pick(
            lambda: f"({self.truth(depth - 1)} {self.pick('and', 'or')} {self.truth(depth - 1)})",
            lambda: f"(not {self.truth(depth - 1)})",
        )

    def simple(self) -> str:
        p, (u, v) = self.pick(*INTS), self.random.sample(FLOATS, 2)
        target = self.pick("out", "out", "left", "right")
        return self.pick(
            lambda: f"{p} = {self.integer(2)} % 19 - 4",
            lambda: f"{p} {self.pick('+=', '-=')} 1",
            lambda: f"{u} = {self.real(2)}",
            lambda: f"{u} {self.pick('+=', '+=', '-=', '*=')} {self.real(1)}",
            lambda: f"{u}, {v} = {self.pick(f'{v}, {u}', f'ordered({u}, {self.real(0)})')}",
            lambda: f"flag = bool({self.truth(1)})",
            *[lambda: f"{target}[{self.index()}] {self.pick('=', '=', '+=')} {self.real(1)}"] * 3,
            lambda: (
                self.pick("left, right = right, np.zeros_like(x)", "left = y.copy()") if self.loops == 1 else "pass"
            ),
            lambda: self.pick("left, right = right, left", f"{target}[{self.index()}:] = {self.real(0)}"),
            lambda: self.pick(f"{target}[1:3] = {self.vector()}[-2:]", f"{target}[:n] = {self.vector()}[:n]"),
        )

    def loop(self, depth: int) -> list[str]:
        i, item, vector = self.fresh(), self.fresh(), self.pick(*VECTORS)
        ends = self.pick(f"len({vector})", f"len({vector})", "n", "3", f"1, len({vector})", f"{self.index()}, 4")
        ends = self.pick(ends, ends, f"keys[{self.index()}], {self.integer(0)}")
        steps = self.pick(f"len({vector}) - 1, -1, -1", f"0, len({vector}), 2", "4, 0, -3", "-1, 4, n")
        start, test, step = self.random.choice(
            [("0", "< len(x)", "+= 1"), ("n", ">= 0", "-= 1"), ("0", "<= 4", "+= 2")]
        )
        head, names = self.random.choice(
            [
                *[([f"for {i} in range({ends}):"], [i])] * 3,
                ([f"for {i} in range({steps}):"], [i]),
                ([f"for {i} in reversed(range({self.pick(ends, steps)})):"], [i]),
                ([f"for {item} in {self.pick(self.vector, lambda: f'reversed({self.vector()})')}:"], [item]),
                ([f"for {i}, {item} in enumerate({self.vector()}):"], [i, item]),
                ([f"for {item}, {i} in zip({self.vector()}, range({ends})):"], [i, item]),
                ([f"{i} = -1", f"while {i} < {self.pick('2', f'len({vector}) - 1')}:", f"    {i} += 1"], [i]),
                ([f"{i} = {start}", f"while {i} {test}:"], [i, step]),
                ([f"{i} = 3", f"while {i} > 0 and {self.truth(0)}:", f"    {i} -= 1"], [i]),
            ]
        )
        before = self.ints, self.floats, self.indices
        counters, items = [i] * (i in names), [item] * (item in names)
        self.ints, self.floats, self.indices = self.ints + counters, self.floats + items, self.indices + counters
        self.loops += 1
        body = self.block(depth - 1, in_loop=True)
        self.loops -= 1
        self.ints, self.floats, self.indices = before
        if step not in names and self.random.random() < 0.15:
            return [*head, *body, "else:", f"    {self.simple()}"]
        if step in names:
            return [*head, *(line.replace("continue", "pass") for line in body), f"    {i} {step}", f"p = {i}"]
        return head + body

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        roll = self.random.random()
        if depth > 0 and roll < (0.15 if in_loop else 0.6):
            return self.loop(depth)
        if depth > 0 and roll > 0.8:
            heads = [f"if {self.truth(1)}:", f"elif {self.truth(0)}:", "else:"]
            kept = [head for n, head in enumerate(heads) if n == 0 or self.random.random() < 0.4]
            return [line for head in kept for line in (head, *self.block(depth - 1, in_loop))]
        if 0.65 < roll < 0.7:
            store = f"    {self.pick('out', 'left')}[{self.index()}] = "
            return [f"if {self.truth(0)}:", store + self.real(1), "else:", store + self.real(0)]
        if 0.7 < roll < 0.8:
            jump = self.pick(self.result, 'raise ValueError("no")', *["break", "continue"] * 2 * in_loop)
            before = [f"    {self.simple()}"] * self.random.randrange(2)
            return [f"if {self.truth(0)} and {self.truth(0)}:", *before, f"    {jump}"]
        return [self.simple()]

    def block(self, depth: int, in_loop: bool) -> list[str]:
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def result(self) -> str:
        return "return p, q, r, u, v, w, flag, left"

    def function(self) -> str:
        start = [
            "p, q, r, flag = 0, 1, n, False",
            f"u = v = w = np.{self.dtype}(0.25)",
            f"left, right = {self.pick('np.zeros_like(x)', 'y.copy()', 'np.ones(4, x.dtype)')}, np.full_like(x, 2)",
        ]
        lines = [f"def f({PARAMETERS}):", *(f"    {line}" for line in start), *self.block(3, in_loop=False)]
        return PRELUDE + "\n".join([*lines, f"    {self.result()}", ""])


def source(seed: int, dtype: str) -> str:
    """A module whose function `f` computes in `dtype`."""
    return Writer(seed, dtype).function()


def arguments(seed: int, dtype: str) -> list[Any]:
    """With ties, NaN, zeros of both signs, empty arrays, bad keys, and an `out` that may overlap `x`."""
    rng = np.random.default_rng(seed)
    length = int(rng.choice([0, 1, 5, 5, 6, 9, 70]))

    def numbers(*shape: int) -> Any:
        values = rng.integers(-6, 7, shape) / 2 * rng.choice([1, 1, 0.37])
        special = rng.choice([np.nan, -0.0, np.inf], shape)
        return np.where(rng.random(shape) < rng.choice([0, 0, 0.2]), special, values).astype(dtype)

    memory, other = numbers(2 * length + 1), int(rng.choice([length] * 4 + [3]))
    x = memory[:length]
    out = [*[numbers(length)] * 9, x, memory[1 : length + 1], memory[:0:-2]][rng.integers(12)]
    keys = rng.integers(-3, 6, length + 1).astype(np.int16)
    return [x, numbers(other), keys, numbers(max(length, 2), other + 1), out, int(rng.choice([2, 2, 3, 1, 0, -1])), 0.5]
