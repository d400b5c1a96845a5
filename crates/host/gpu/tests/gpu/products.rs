//! Matrix products and their kin, at sizes that are tiled, and that end within a tile and a slab.

use crate::folds::{SUM_TOLERANCE, noise, options};
use foldwork::{Array, Order, Program, Target, View};

const ROWS: usize = 370;
const COLUMNS: usize = 361;

/// `B` is read along its rows. Neither state is a sum, and the seeds differ from point to point.
const NEAREST: &str = "M = 1; N = 1; K = 1; input A[M][K]; input B[N][K];
    system ((i, j, k) | 0 <= i < M, 0 <= j < N, 0 <= k < K) {
        d(i, j, k) = min(d(i, j, k-1), abs(A[i][k] - B[j][k]) + A[0][k]);
        s(i, j, k) = s(i, j, k-1) * 0.5 + A[i][k];
    }
    input ((i, j, k) | 0 <= i < M, 0 <= j < N, k = -1) : d(i, j, k) = B[j][0];
    input ((i, j, k) | 0 <= i < M, 0 <= j < N, k = -1) : s(i, j, k) = A[i][0];
    output D[M][N] ((i, j, k) | 0 <= i < M, 0 <= j < N, k = K-1) : D[i][j] = d(i, j, k) - s(i, j, k);";

fn product(text: &str, order: Order, target: Target, steps: usize, b_shape: [usize; 2]) -> Array {
    let mut options = options(target);
    options.order = Some(order);
    let program = Program::from_source("product.sure", text, &options).unwrap();
    let (a, b) = (noise(ROWS * steps), noise(COLUMNS * steps));
    let call = || {
        program.call().input("A", View::new(&a, &[ROWS, steps])).input("B", View::new(&b, &b_shape))
    };
    assert!(target != Target::Gpu || call().explain().unwrap().contains("for each tile"));
    call().run().unwrap().remove(0)
}

const MATMUL: &str = include_str!("../../../../../docs/SURE/matmul.sure");

#[test]
#[ignore = "needs Vulkan"]
fn steps_in_order_give_the_bits_of_the_cpu() {
    for (text, b_shape) in [(MATMUL, [275, COLUMNS]), (NEAREST, [COLUMNS, 275])] {
        let [found, expected] = [Target::Gpu, Target::Cpu]
            .map(|target| product(text, Order::Sequential, target, 275, b_shape));
        assert!(found.bytes() == expected.bytes(), "{text}");
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn regrouped_sums_are_within_the_tolerance() {
    for (order, steps) in [(Order::Tree, 275), (Order::Any, 32)] {
        let [found, expected] = [Target::Gpu, Target::Cpu]
            .map(|target| product(MATMUL, order, target, steps, [steps, COLUMNS]));
        let pairs =
            found.as_slice::<f32>().unwrap().iter().zip(expected.as_slice::<f32>().unwrap());
        // The terms are 0.7 in size, on average.
        let tolerance = SUM_TOLERANCE * 0.1 * steps as f64;
        assert!(
            pairs.map(|(a, b)| f64::from(a - b).abs()).all(|error| error <= tolerance),
            "{order}"
        );
    }
}
