"""The catalog beyond single sums: safe norms, linear algebra, staged folds and linear recurrences.

Arguments pick the rows whose labels hold them.
"""

import ctypes
import functools
import sys
from collections.abc import Callable

import numpy as np
import scipy.special

import openblas
from common import (
    NATIVE,
    ROOT,
    TYPES,
    Array,
    Timer,
    aligned,
    c_timer,
    compile_c,
    kernel,
    print_table,
    python_timer,
    race,
    random,
)

Case = Callable[[str], float]
"""Gives the speed, as a multiple of the peer's, for an element type."""


def ours(name: str, type_name: str, order: str, *arguments: int | Array) -> Timer:
    return c_timer(kernel(name, "--type", type_name, "--order", order)[f"fw_{name}"], *arguments)


def words(*arguments: int | Array) -> list[ctypes.c_ssize_t]:
    return [ctypes.c_ssize_t(a if isinstance(a, int) else a.ctypes.data) for a in arguments]


def plain(type_name: str, cell: str = "ELEMENT") -> ctypes.CDLL:
    element = "float" if type_name == "f32" else "double"
    flags = f"-O3 {NATIVE} -DELEMENT={element} -DDISTANCE={cell}"
    return compile_c((ROOT / "bench" / "systems.c").read_text(), flags)


def ratio(timer: Timer, peer: Timer, result: Array, expected: Callable[[], Array | float]) -> float:
    best = race({"ours": timer, "peer": peer})
    wanted = expected()
    np.testing.assert_allclose(result, wanted, atol=1e-3 * np.abs(wanted).max())
    return best["peer"] / best["ours"]


def zeros(type_name: str, *shape: int) -> Array:
    return aligned(np.zeros(shape, TYPES[type_name]))


def nrm2_safe(count: int, type_name: str) -> float:
    x, norm = random(count, type_name), zeros(type_name, 1)
    peer = openblas.timer("?nrm2", x.dtype, count, x, 1)
    return ratio(ours("nrm2_safe", type_name, "tree", count, x, norm), peer, norm, lambda: float(np.linalg.norm(x)))


def axpy(count: int, in_place: bool, type_name: str) -> float:
    x, y = np.split(random(2 * count, type_name), 2)
    z, alpha = zeros(type_name, count), np.array([0.5], x.dtype)
    peer = openblas.timer("?axpy", x.dtype, count, 0.5, x, 1, y, 1)
    timer = ours("axpy", type_name, "tree", count, x, y, alpha, y if in_place else z)

    def once_more() -> Array:
        expected: Array = 0.5 * x + y
        kernel("axpy", "--type", type_name, "--order", "tree").fw_axpy(*words(count, x, y, alpha, y if in_place else z))
        return expected

    return ratio(timer, peer, y if in_place else z, once_more)


def gemv(name: str, type_name: str, n: int = 4096) -> float:
    a, x = random(n * n, type_name).reshape(n, n), random(n, type_name)
    y, theirs = zeros(type_name, n), zeros(type_name, n)
    by_rows = name == "gemv"
    peer = openblas.timer("?gemv", a.dtype, "T" if by_rows else "N", n, n, 1.0, a, n, x, 1, 0.0, theirs, 1)
    return ratio(ours(name, type_name, "tree", n, n, a, x, y), peer, y, lambda: theirs)


def matmul(order: str, type_name: str, n: int = 1024) -> float:
    a, b = random(2 * n * n, type_name).reshape(2, n, n)
    c, theirs = zeros(type_name, n, n), zeros(type_name, n, n)
    peer = openblas.timer("?gemm", a.dtype, "N", "N", n, n, n, 1.0, b, n, a, n, 0.0, theirs, n)
    return ratio(ours("matmul", type_name, order, n, n, n, a, b, c), peer, c, lambda: theirs)


def lapack(routine: str, a: Array, *arguments: str | int | Array | None) -> Timer:
    """A routine that overwrites its matrix, for which None stands. Putting that back is not timed."""
    work, status = aligned(a), np.zeros(1, np.int32)
    timer = openblas.timer(routine, a.dtype, *(work if each is None else each for each in arguments), status)

    def run() -> float:
        work[...] = a
        seconds = timer()
        assert status[0] == 0, routine
        return seconds

    return run


def factorisation(name: str, n: int, type_name: str) -> float:
    """The matrix is symmetric, so LAPACK's columns are our rows, and its diagonal dominates, so no rows are swapped."""
    noise = random(n * n, type_name).reshape(n, n)
    a = aligned(noise + noise.T + 2 * n * np.eye(n, dtype=noise.dtype))
    left, right, tau, room = (zeros(type_name, *shape) for shape in [(n, n), (n, n), (n,), (256 * n,)])
    if name == "cholesky":
        timer, right = ours(name, type_name, "tree", n, a, left), left.T
        peer = lapack("?potrf", a, "L", n, None, n)
    elif name == "lu":
        timer = ours(name, type_name, "tree", n, a, left, right)
        peer = lapack("?getrf", a, n, n, None, n, np.zeros(n, np.int32))
    else:
        timer = ours(name, type_name, "tree", n, n, a, left, right)
        peer = householder(a, tau, room)
    best = race({"ours": timer, "peer": peer})
    np.testing.assert_allclose(left @ right, a, atol=1e-4 * n)
    return best["peer"] / best["ours"]


def householder(a: Array, tau: Array, room: Array) -> Timer:
    """LAPACK gives R and the reflections in one call, and makes Q of those in another."""
    n, (reflections, _) = len(a), np.linalg.qr(a, mode="raw")
    factor = lapack("?geqrf", a, n, n, None, n, tau, room, room.size)
    expand = lapack("?orgqr", reflections, n, n, n, None, n, tau, room, room.size)
    return lambda: factor() + expand()


def softmax(type_name: str, rows: int = 4096, columns: int = 1024) -> float:
    x, p = random(rows * columns, type_name).reshape(rows, columns), zeros(type_name, rows, columns)
    peer = functools.partial(scipy.special.softmax, x, axis=1)
    return ratio(ours("softmax", type_name, "tree", rows, columns, x, p), python_timer(peer), p, peer)


def variance(type_name: str, count: int = 2**24) -> float:
    x, result = random(count, type_name), zeros(type_name, 1)
    return ratio(ours("variance", type_name, "tree", count, x, result), python_timer(x.var), result, x.var)


def recurrence(name: str, order: str, type_name: str, count: int = 2**20) -> float:
    inputs = [random(count, type_name)]
    if name in ("horner", "ema"):
        inputs.append(np.array([0.99999 if name == "horner" else 0.05], TYPES[type_name]))
    result, theirs = (zeros(type_name, count if name == "running_sum" else 1) for _ in range(2))
    peer = c_timer(plain(type_name)[name], count, *inputs, theirs)
    return ratio(ours(name, type_name, order, count, *inputs, result), peer, result, lambda: theirs)


def edit_distance(cell: str, type_name: str, n: int = 20_000) -> float:
    a, b = aligned(np.random.default_rng(1).integers(0, 4, (2, n)).astype(TYPES[type_name]))
    distance, row = np.zeros(1, np.int64), np.zeros(n + 1, np.int64 if cell == "int64_t" else a.dtype)
    peer = c_timer(plain(type_name, cell).edit_distance, n, n, a, b, row)
    return ratio(ours("edit_distance", type_name, "tree", n, n, a, b, distance), peer, distance, lambda: row[-1])


CASES: list[tuple[str, str, Case]] = [
    *((f"nrm2_safe, 2^{power}", "OpenBLAS", functools.partial(nrm2_safe, 2**power)) for power in (12, 16, 20, 25)),
    *(
        (f"axpy, 2^{power}, {where}", "OpenBLAS", functools.partial(axpy, 2**power, where == "in place"))
        for where in ("in place", "into a third array")
        for power in (12, 16, 20, 24)
    ),
    ("gemv, 4096 x 4096, by rows", "OpenBLAS", functools.partial(gemv, "gemv")),
    ("gemv_t, 4096 x 4096, by columns", "OpenBLAS", functools.partial(gemv, "gemv_t")),
    *((f"matmul, 1024^3, `{order}`", "OpenBLAS", functools.partial(matmul, order)) for order in ("any", "tree")),
    *(
        (f"{name}, {n} x {n}", "LAPACK", functools.partial(factorisation, name, n))
        for name in ("lu", "cholesky", "qr")
        for n in (512, 1024)
    ),
    ("softmax, 4096 x 1024", "scipy", softmax),
    ("variance, 2^24", "numpy", variance),
    *(
        (f"{name}, 2^20, `{order}`", "plain C", functools.partial(recurrence, name, order))
        for order, names in [("any", "horner best_run running_sum"), ("tree", "ema best_run max_drawdown")]
        for name in names.split()
    ),
    ("edit_distance, 20,000 x 20,000", "plain C, float cells", functools.partial(edit_distance, "ELEMENT")),
    ("edit_distance, 20,000 x 20,000", "plain C, int64_t cells", functools.partial(edit_distance, "int64_t")),
]

if __name__ == "__main__":
    chosen = [case for case in CASES if any(word in case[0] for word in sys.argv[1:] or [""])]
    rows = [[label, peer, *(f"{case(type_name):.2f}" for type_name in TYPES)] for label, peer, case in chosen]
    print_table(["Speed / the peer's", "Peer", *TYPES], rows)
