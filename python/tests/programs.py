"""Programs and data that several tests use."""

import functools

import numpy as np

import foldwork

STATS = """
N = 4;
input X[N];
input Place[N];
system ((i) | 0 <= i < N) {
    s(i)    = s(i-1) + X[i];
    q(i)    = q(i-1) + X[i] * X[i];
    peak(i) = max(peak(i-1), X[i]);
    at(i)   = select(gt(X[i], peak(i-1)), Place[i], at(i-1));
}
input ((i) | i = -1) : s(i) = 0;
input ((i) | i = -1) : q(i) = 0;
input ((i) | i = -1) : peak(i) = -inf;
input ((i) | i = -1) : at(i) = -1;
output Sum[1]     ((i) | i = N-1) : Sum[0] = s(i);
output Squares[1] ((i) | i = N-1) : Squares[0] = q(i);
output At[1]      ((i) | i = N-1) : At[0] = at(i);
data Place = iota;
"""

# Each row's sum, and the row's own number added to it.
NUMBERED_ROWS = """
M = 2; N = 3;
input X[M][N];
input Row[M];
system ((r,c) | 0 <= r < M, 0 <= c < N) { s(r,c) = s(r,c-1) + X[r][c]; }
input ((r,c) | 0 <= r < M, c = -1) : s(r,c) = Row[r];
output S[M] ((r,c) | 0 <= r < M, c = N-1) : S[r] = s(r,c);
data Row = iota;
"""

ROW_SCAN = """
M = 2; N = 3;
input X[M][N];
system ((r,c) | 0 <= r < M, 0 <= c < N) { s(r,c) = s(r,c-1) * 0.5 + X[r][c]; }
input ((r,c) | 0 <= r < M, c = -1) : s(r,c) = 0;
output S[M] ((r,c) | 0 <= r < M, c = N-1) : S[r] = s(r,c);
"""

MLIR_SUM = """
func.func @total(%v: vector<64xi32>) -> i32 {
  %r = vector.reduction <add>, %v : vector<64xi32> into i32
  return %r : i32
}
"""

kernel = functools.cache(foldwork.compile)


def noise(*shape, dtype=np.float32):
    """Of such mixed sizes that any change to the order of a sum changes its bits."""
    rng = np.random.default_rng(shape)
    return (rng.standard_normal(shape) * 2.0 ** rng.integers(-8, 8, shape)).astype(dtype)


def bits(result):
    if isinstance(result, tuple):
        return [bits(each) for each in result]
    return np.shape(result), np.asarray(result).dtype, np.asarray(result).tobytes()
