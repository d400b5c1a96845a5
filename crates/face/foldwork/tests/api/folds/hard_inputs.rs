//! Inputs that have broken other reduction libraries.

use super::{ORDERS, assert_bits, compile, fold, noise, numbers, run, scan, single};
use foldwork::{Order, Precision, Program, Target, View};
use std::process::Command;

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

/// Runs `program` on `special` alone, and amid `filler` so that it lies on each side of, and across,
/// the edges of vectors, lanes, blocks and threads. `answer` is given the place of its start.
#[track_caller]
fn everywhere(program: &Program, special: &[f32], filler: f32, answer: impl Fn(f64) -> f64) {
    assert_bits(&run(program, special)[..1], &[answer(0.0)], special);
    for (length, edges) in
        [(16_500, &[0, 4, 8, 16, 64, 8192, 16_384, 16_500][..]), (1 << 20, &[1 << 15, 1 << 19])]
    {
        let mut x = vec![filler; length];
        for (edge, back) in edges.iter().flat_map(|&edge| [0, 1, special.len()].map(|n| (edge, n)))
        {
            let start = usize::saturating_sub(edge, back).min(length - special.len());
            x[start..][..special.len()].copy_from_slice(special);
            assert_bits(&run(program, &x)[..1], &[answer(start as f64)], (special, start, length));
            x[start..][..special.len()].fill(filler);
        }
    }
}

#[test]
fn the_first_of_equals_wins_and_a_nan_never_does() {
    for order in ORDERS {
        let iamax = single("iamax", order);
        everywhere(&iamax, &[3.0, -6.0, 1.0, 6.0, -6.0, 2.0, 6.0, 0.0], 1.0, |start| start + 1.0);
        everywhere(&iamax, &[7.0; 40], 1.0, |start| start);
        everywhere(&iamax, &[7.0], -7.0, |_| 0.0);
        everywhere(&iamax, &[4.0, NAN, 9.0], 1.0, |start| start + 2.0);
        everywhere(&iamax, &[NAN, 1.0, 2.0], NAN, |start| start + 2.0);
        everywhere(&iamax, &[1.0, INF, NAN], 1.0, |start| start + 1.0);
        everywhere(&iamax, &[NAN], NAN, |_| -1.0);
    }
}

#[test]
fn a_comparison_that_nan_resets_is_reset() {
    for order in ORDERS {
        let program = single(&fold(&[["m", "-inf", "select(gt(m, x), m, x)"]]), order);
        everywhere(&program, &[9.0, NAN, 1.0], 0.5, |_| 1.0);
        everywhere(&program, &[NAN, 9.0, 1.0], 0.5, |_| 9.0);
    }
}

#[test]
fn safe_norms_neither_overflow_nor_underflow() {
    for (name, order) in [("nrm2_scaled", Order::Tree), ("nrm2_safe", Order::Any)] {
        let norm = single(name, order);
        for scale in [2f32.powi(83), 2f32.powi(-100), 2f32.powi(-140)] {
            everywhere(&norm, &[3.0 * scale, 4.0 * scale], 0.0, |_| f64::from(5.0 * scale));
        }
        everywhere(&norm, &[-INF, 0.0, -INF], 1.0, |_| f64::INFINITY);
        everywhere(&norm, &[0.0], 0.0, |_| 0.0);
        everywhere(&norm, &[NAN, 0.0], 0.0, |_| f64::NAN);
    }
}

#[test]
fn seeds_join_once_and_idle_lanes_do_no_harm() {
    for order in ORDERS {
        everywhere(&single(&fold(&[["s", "100", "s + x"]]), order), &[5.0, 6.0], 0.0, |_| 111.0);
        let greatest = single(&fold(&[["m", "-inf", "max(m, x)"]]), order);
        everywhere(&greatest, &[-8.0, -3.0, -5.0], -9.0, |_| -3.0);
        everywhere(&greatest, &[-0.0, 0.0, -0.0], -0.0, |_| 0.0);
        everywhere(&greatest, &[NAN, -0.0], -1.0, |_| -0.0);
        let short = run(&single("logsumexp", order), &[1000.0, 1000.0])[0];
        assert!((short - 1000.693).abs() < 1e-3, "{short}");
        assert_eq!(run(&single("asum", order), &[]), [0.0]);
        assert_eq!(run(&single("iamax", order), &[]), [-1.0]);
    }
}

#[test]
fn negative_zero_survives() {
    let states = [["s", "-0.0", "s + x"]];
    for order in ORDERS {
        everywhere(&single(&fold(&states), order), &[-0.0, -0.0], -0.0, |_| -0.0);
        let running = single(&scan(&states), order);
        for n in [2, 70_001] {
            assert_bits(&run(&running, &vec![-0.0; n]), &vec![-0.0; n + 1], (order, n));
        }
    }
}

#[test]
fn a_product_is_not_regrouped_unasked() {
    let product = fold(&[["p", "1", "p * x"]]);
    assert_eq!(run(&single(&product, Order::Tree), &[4.0, 0.25].repeat(4096)), [1.0]);
}

#[test]
fn indices_counts_and_sums_pass_the_precision_of_a_float() {
    let mut ones = vec![1f32; 1 << 25];
    assert_eq!(run(&single("sum", Order::Tree), &ones), [33554432.0]);
    for order in ORDERS {
        let count = single(&fold(&[["n", "0", "n + gt(x, 0)"]]), order);
        assert_eq!(run(&count, &ones[..(1 << 24) + 3]), [16777219.0]);
    }
    let by_columns = single("gemv_t", Order::Tree);
    let column = by_columns.call().input("A", View::new(&ones, &[1 << 25, 1])).set("X", 1);
    assert_eq!(numbers(&column.run().unwrap()), [33554432.0]);
    ones[(1 << 24) + 1] = -2.0;
    assert_eq!(run(&single("iamax", Order::Tree), &ones), [16777217.0]);
}

#[test]
#[ignore = "needs numpy"]
fn the_tree_is_the_one_in_the_manual() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/numerics.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let definition = manual.split("```").find_map(|part| part.strip_prefix("python")).unwrap();
    let (x, lengths) = (noise(1, 60_000), [0, 1, 33, 65, 8191, 8193, 3 * 8192 + 5, 60_000]);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("x"), bytemuck::cast_slice(&x)).unwrap();
    let script = format!(
        "{definition}
for kind in np.float32, np.float64:
    for n in {lengths:?}:
        print(float(tree_sum(np.fromfile('x', np.float32)[:n].astype(kind) / kind(3), kind(0.1))))"
    );
    let numpy =
        Command::new("python3").args(["-c", &script]).current_dir(&folder).output().unwrap();
    let printed = String::from_utf8(numpy.stdout).unwrap();
    let expected: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();

    let source = fold(&[["s", "0.1", "s + x / 3"]]);
    for target in [Target::Cpu, Target::Interp] {
        let found = [Precision::F32, Precision::F64].map(|precision| {
            let sum = compile(&source, Order::Tree, precision, target);
            lengths.map(|n| run(&sum, &x[..n])[0])
        });
        assert_bits(found.as_flattened(), &expected, String::from_utf8_lossy(&numpy.stderr));
    }
}
