//! Folds along each axis of a matrix. The CPU target reorders their loops, and the interpreter does not.

use super::{assert_bits, compile, noise, numbers, single};
use foldwork::{Order, Precision, Program, Target, View};

const COLUMN_STATISTICS: &str = "
    M = 1; N = 1; input X[M][N]; input Row[M];
    system ((r,c) | 0 <= r < M, 0 <= c < N) {
        top(r,c) = max(top(r-1,c), X[r][c]);
        at(r,c) = select(gt(X[r][c], top(r-1,c)), Row[r], at(r-1,c));
        e(r,c) = exp(X[r][c] - top(M-1,c));
        s(r,c) = s(r-1,c) + e(r,c);
    }
    input ((r,c) | r = -1, 0 <= c < N) : top(r,c) = -inf;
    input ((r,c) | r = -1, 0 <= c < N) : at(r,c) = -1;
    input ((r,c) | r = -1, 0 <= c < N) : s(r,c) = X[0][c] * X[0][c];
    output At[N] ((r,c) | r = M-1, 0 <= c < N) : At[c] = at(r,c);
    output P[M][N] ((r,c) | 0 <= r < M, 0 <= c < N) : P[r][c] = e(r,c) / s(M-1,c);
    data Row = iota;";

const ROW_STATISTICS: &str = "
    M = 1; N = 1; input X[M][N]; input Column[N];
    system ((r,c) | 0 <= r < M, 0 <= c < N) {
        top(r,c) = max(top(r,c-1), X[r][c]);
        at(r,c) = select(gt(X[r][c], top(r,c-1)), Column[c], at(r,c-1));
        s(r,c) = s(r,c-1) + X[r][c] / top(r,N-1);
    }
    input ((r,c) | 0 <= r < M, c = -1) : top(r,c) = -inf;
    input ((r,c) | 0 <= r < M, c = -1) : at(r,c) = -1;
    input ((r,c) | 0 <= r < M, c = -1) : s(r,c) = 0.1;
    output At[M] ((r,c) | 0 <= r < M, c = N-1) : At[r] = at(r,c);
    output S[M] ((r,c) | 0 <= r < M, c = N-1) : S[r] = s(r,c);
    data Column = iota;";

/// Each row is smoothed from its end to its start.
const ROW_SCANS: &str = "
    M = 1; N = 1; input X[M][N];
    system ((r,c) | 0 <= r < M, 0 <= c < N) { e(r,c) = e(r,c+1) * 0.5 + X[r][N-1-c] * X[r][c]; }
    input ((r,c) | 0 <= r < M, c = N) : e(r,c) = r;
    output E[M][N] ((r,c) | 0 <= r < M, 0 <= c < N) : E[r][c] = e(r,c);";

/// The shortest paths of two hops.
const MIN_PLUS: &str = "
    M = 1; N = 1; K = 1; input A[M][K]; input B[K][N];
    system ((i,j,k) | 0 <= i < M, 0 <= j < N, 0 <= k < K) {
        c(i,j,k) = min(c(i,j,k-1), A[i][k] + B[k][j]);
    }
    input ((i,j,k) | 0 <= i < M, 0 <= j < N, k = -1) : c(i,j,k) = inf;
    output C[M][N] ((i,j,k) | 0 <= i < M, 0 <= j < N, k = K-1) : C[i][j] = c(i,j,k);";

/// Runs it at each of `sizes`, on inputs of the shapes that `shapes` gives for them.
fn check<const N: usize>(
    source: &str,
    sizes: &[[usize; N]],
    shapes: impl Fn([usize; N]) -> Vec<Vec<usize>>,
) {
    use {Order::*, Precision::*};
    for (order, precision) in [(Tree, F32), (Tree, F64), (Sequential, F32), (Any, F32)] {
        let programs = [Target::Cpu, Target::Interp].map(|t| compile(source, order, precision, t));
        for &size in sizes {
            let shapes = shapes(size);
            let data: Vec<Vec<f32>> = (0..)
                .zip(&shapes)
                .map(|(seed, shape)| noise(seed, shape.iter().product()))
                .collect();
            let results = |program: &Program| {
                let mut call = program.call();
                for ((input, data), shape) in program.inputs().iter().zip(&data).zip(&shapes) {
                    call = call.input(&input.name, View::new(data, shape));
                }
                numbers(&call.run().unwrap())
            };
            let [found, expected] = programs.each_ref().map(results);
            if order == Any {
                let is_close =
                    found.iter().zip(&expected).all(|(a, b)| a == b || (a - b).abs() < 1e-2);
                assert!(is_close, "{size:?}: {source}");
            } else {
                assert_bits(&found, &expected, (order, precision, size, source));
            }
        }
    }
}

const MATRICES: [[usize; 2]; 8] =
    [[1, 1], [3, 17], [33, 5], [65, 35], [2, 2100], [8193, 2], [16_400, 1], [5, 8200]];

#[test]
fn sums_along_rows_and_down_columns() {
    check("gemv", &MATRICES, |[m, n]| vec![vec![m, n], vec![n]]);
    check("gemv_t", &MATRICES, |[m, n]| vec![vec![m, n], vec![m]]);
}

#[test]
fn staged_folds_and_scans_along_rows_and_down_columns() {
    for source in ["softmax", COLUMN_STATISTICS, ROW_SCANS] {
        check(source, &MATRICES[..6], |[m, n]| vec![vec![m, n]]);
    }
}

#[test]
fn folds_that_turn_out_to_be_short() {
    let sizes: Vec<[usize; 2]> = (0..=9).map(|steps| [37, steps]).collect();
    check(ROW_STATISTICS, &sizes, |[m, n]| vec![vec![m, n]]);
    check("gemv_t", &sizes, |[n, m]| vec![vec![m, n], vec![m]]);
}

#[test]
fn products_of_matrices() {
    let sizes = [[1, 1, 1], [3, 40, 7], [4, 4, 0], [7, 33, 65], [13, 70, 3], [4, 4, 8200]];
    for source in ["matmul", MIN_PLUS] {
        check(source, &sizes, |[m, n, k]| vec![vec![m, k], vec![k, n]]);
    }
}

/// A matrix that no cache holds has loops of its own. Thin slices of it, which do not, give the bits.
#[test]
fn a_large_matrix_gives_the_bits_of_its_slices() {
    let (rows, columns) = (1031, 8200);
    let cycle = noise(0, 100_003);
    let a: Vec<f32> = cycle.iter().copied().cycle().take(rows * columns).collect();
    let product = |program: &Program, a: &[f32], shape: [usize; 2], x: &[f32]| {
        numbers(&program.call().input("A", View::new(a, &shape)).input("X", x).run().unwrap())
    };
    let (gemv, x) = (single("gemv", Order::Tree), noise(1, columns));
    let by_row = a.chunks(columns).flat_map(|row| product(&gemv, row, [1, columns], &x));
    assert_bits(&product(&gemv, &a, [rows, columns], &x), &by_row.collect::<Vec<_>>(), "gemv");

    let (gemv_t, x) = (single("gemv_t", Order::Tree), noise(2, rows));
    let whole = product(&gemv_t, &a, [rows, columns], &x);
    for column in [0, 17, 4095, 4096, columns - 1] {
        let slice: Vec<f32> = a.iter().copied().skip(column).step_by(columns).collect();
        assert_bits(&whole[column..=column], &product(&gemv_t, &slice, [rows, 1], &x), column);
    }
}

#[test]
fn a_vector_is_one_row_of_a_matrix_and_only_a_list_fills_several() {
    let (gemv, x) = (single("gemv", Order::Tree), [1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let product = |a: foldwork::View, x_length: usize| {
        gemv.call().input("A", a).input("X", &x[..x_length]).run().map(|all| numbers(&all)).ok()
    };
    assert_eq!(product((&x).into(), 6), Some(vec![91.0]));
    assert_eq!(product((&x).into(), 2), None);
    assert_eq!(product(foldwork::View::from(&x).untyped(), 2), None);
    assert_eq!(product(foldwork::View::from(&x).listed(), 2), Some(vec![5.0, 11.0, 17.0]));
    let shares = single("softmax", Order::Tree).call().input("X", &x).run().unwrap();
    assert_eq!(shares[0].shape(), [1, 6]);
}

#[test]
fn a_lag_may_be_a_parameter_or_longer_than_the_data() {
    for lag in ["K", "1000000000000"] {
        let source = format!(
            "N = 9; K = 2; input X[N];
            system ((i) | 0 <= i < N) {{ s(i | i < {lag}) = X[i]; s(i | i >= {lag}) = s(i-{lag}) + X[i]; }}
            output S[1] ((i) | i = N-1) : S[0] = s(i);"
        );
        let program = single(&source, Order::Tree);
        assert!(!program.call().explain().unwrap().contains("No loop order"));
        let last = numbers(&program.call().input("X", &[1f32; 10]).set("K", 3).run().unwrap());
        assert_eq!(last, [if lag == "K" { 4.0 } else { 1.0 }]);
    }
}
