//! Reductions from their source, on the inputs that break them.

use fastrand::Rng;
use foldwork::{Array, Options, Order, Precision, Program, Target, View};

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

/// Of a regrouped sum, as a share of the sum of its terms' magnitudes.
pub(crate) const SUM_TOLERANCE: f64 = 1.0 / 16384.0;

pub(crate) fn options(target: Target) -> Options {
    let mut options = Options::default();
    (options.precision, options.target) = (Some(Precision::F32), target);
    options
}

fn catalog(name: &str) -> Program {
    Program::open(name, &options(Target::Gpu)).unwrap()
}

/// A fold of `X` to `R`, with this seed and step. `M` is the state, and `E` the element.
fn fold(seed: &str, step: &str) -> Program {
    let step = step.replace('M', "m(i-1)").replace('E', "X[i]");
    let text = format!(
        "N = 1; input X[N]; system ((i) | 0 <= i < N) {{ m(i) = {step}; }}
         input ((i) | i = -1) : m(i) = {seed}; output R[1] ((i) | i = N-1) : R[0] = m(i);"
    );
    Program::from_source("fold.sure", &text, &options(Target::Gpu)).unwrap()
}

fn numbers(outputs: &[Array]) -> Vec<f64> {
    match outputs[0].as_slice::<f32>() {
        Some(floats) => floats.iter().copied().map(f64::from).collect(),
        None => outputs[0].as_slice::<i64>().unwrap().iter().map(|&n| n as f64).collect(),
    }
}

fn of(program: &Program, x: &[f32]) -> f64 {
    numbers(&program.call().input(&program.inputs()[0].name, x).run().unwrap())[0]
}

pub(crate) fn noise(count: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| rng.f32() * 3.0 - 1.0).collect()
}

/// Puts `special` amid `filler`, across the edges of vectors, teams, tiles, pieces and the last tile.
/// `answer` is given the place of its start.
#[track_caller]
fn across_edges(program: &Program, special: &[f32], filler: f32, answer: impl Fn(f64) -> f64) {
    const LENGTH: usize = 9 * 4096 + 300;
    let edges = [1, 4, 1024, 4096, 8192, 9 * 4096, LENGTH].map(|edge| (LENGTH, edge));
    for (length, edge) in edges.into_iter().chain([(special.len(), 1)]) {
        let (mut x, start) = (vec![filler; length], (edge - 1).min(length - special.len()));
        x[start..][..special.len()].copy_from_slice(special);
        let (found, expected) = (of(program, &x), answer(start as f64));
        let same = found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
        assert!(same, "{found} is not {expected}: {special:?} at {start} of {length}");
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn selections_keep_their_rules_for_ties_and_nans() {
    let iamax = catalog("iamax");
    across_edges(&iamax, &[3.0, -6.0, 1.0, 6.0, -6.0, 2.0, 6.0], 1.0, |start| start + 1.0);
    across_edges(&iamax, &[7.0; 40], 1.0, |start| start);
    across_edges(&iamax, &[4.0, NAN, 9.0], 1.0, |start| start + 2.0);
    across_edges(&iamax, &[1.0, INF, -NAN], NAN, |start| start + 1.0);
    across_edges(&iamax, &[1e-44, 2e-44], 0.0, |start| start + 1.0);
    across_edges(&iamax, &[NAN], NAN, |_| -1.0);
    assert_eq!(of(&iamax, &[]), -1.0);

    let [first, last] =
        ["select(gt(M, E), E, M)", "select(gt(E, M), M, E)"].map(|step| fold("inf", step));
    across_edges(&first, &[-0.0, 0.0], 1.0, |_| -0.0);
    across_edges(&last, &[-0.0, 0.0], 1.0, |_| 0.0);
}

#[test]
#[ignore = "needs Vulkan"]
fn a_comparison_that_nan_resets_runs_again_in_order() {
    let program = fold("-inf", "select(gt(M, E), M, E)");
    across_edges(&program, &[9.0, NAN, 1.0], 0.5, |_| 1.0);
    across_edges(&program, &[0.0, -0.0], -1.0, |_| -0.0);
    let mut long = vec![0.5; 300_000];
    long[77] = 9.0;
    assert_eq!(of(&program, &long), 9.0);
    (long[200_000], long[250_000]) = (NAN, 2.0);
    assert_eq!(of(&program, &long), 2.0);
}

#[test]
#[ignore = "needs Vulkan"]
fn seeds_join_once_and_idle_lanes_do_no_harm() {
    across_edges(&fold("100", "M + E"), &[5.0, 6.0], 0.0, |_| 111.0);
    across_edges(&fold("-0.0", "M + E"), &[-0.0, -0.0], -0.0, |_| -0.0);
    let greatest = fold("-inf", "max(M, E)");
    across_edges(&greatest, &[-8.0, -3.0, NAN, -5.0], -9.0, |_| -3.0);
    across_edges(&greatest, &[-0.0, 0.0, -0.0], -0.0, |_| 0.0);
    assert_eq!(of(&catalog("asum"), &[]), 0.0);
}

#[test]
#[ignore = "needs Vulkan"]
fn staged_folds_use_the_results_of_earlier_ones() {
    let norm = catalog("nrm2_scaled");
    for scale in [2f32.powi(83), 2f32.powi(-100)] {
        let mut x = vec![0.0; 5000];
        (x[9], x[4500]) = (3.0 * scale, 4.0 * scale);
        assert!((of(&norm, &x) / f64::from(5.0 * scale) - 1.0).abs() < 1e-6);
    }
    across_edges(&norm, &[-INF, 0.0, -INF], 1.0, |_| f64::INFINITY);
    let x = noise(40_001);
    let exact = x.iter().map(|&x| f64::from(x).exp()).sum::<f64>().ln();
    assert!((of(&catalog("logsumexp"), &x) - exact).abs() < SUM_TOLERANCE);
}

#[test]
#[ignore = "needs Vulkan"]
fn sums_are_within_the_tolerance_and_repeat_their_bits() {
    let sum = catalog("sum");
    for x in [noise(31), noise(1000), noise(4096), noise(1_000_003), vec![0.1; 1 << 21]] {
        let (exact, size) =
            x.iter().map(|&x| f64::from(x)).fold((0.0, 0.0), |(s, a), x| (s + x, a + x.abs()));
        let found = of(&sum, &x);
        assert!((found - exact).abs() <= SUM_TOLERANCE * size, "{found} is not {exact}");
        assert_eq!(of(&sum, &x), found);
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn rows_and_columns_of_any_proportions_are_within_the_tolerance() {
    let [gemv, gemv_t, softmax] = ["gemv", "gemv_t", "softmax"].map(catalog);
    for shape @ [rows, columns] in [[3, 70_001], [300, 260], [9, 4100], [5000, 3], [0, 40]] {
        let a = noise(rows * columns);
        let row = |r: usize| a[r * columns..][..columns].iter().map(|&x| f64::from(x)).collect();
        let column = |c| a.iter().skip(c).step_by(columns).map(|&x| f64::from(x)).collect();
        let by_rows: Vec<Vec<f64>> = (0..rows).map(row).collect();
        for (program, lines) in [(&gemv, &by_rows), (&gemv_t, &(0..columns).map(column).collect())]
        {
            let found = numbers(
                &program.call().input("A", View::new(&a, &shape)).set("X", 1).run().unwrap(),
            );
            assert_eq!(found.len(), lines.len());
            for (found, line) in found.into_iter().zip(lines) {
                let (exact, size): (f64, f64) =
                    (line.iter().sum(), line.iter().map(|x| x.abs()).sum());
                assert!((found - exact).abs() <= SUM_TOLERANCE * size, "{program:?} at {shape:?}");
            }
        }
        let found = numbers(&softmax.call().input("X", View::new(&a, &shape)).run().unwrap());
        for (found, line) in found.chunks(columns).zip(&by_rows) {
            let total: f64 = line.iter().map(|x| x.exp()).sum();
            let error = |(found, x): (&f64, &f64)| (found * total / x.exp() - 1.0).abs();
            assert!(found.iter().zip(line).all(|pair| error(pair) <= SUM_TOLERANCE), "{shape:?}");
        }
    }
}

/// The array is larger than a binding of Mesa's software driver.
#[test]
#[ignore = "needs Vulkan"]
fn indices_counts_and_sums_pass_the_precision_of_a_float() {
    let mut ones = vec![1.0; (1 << 25) + 4096];
    assert_eq!(of(&catalog("sum"), &ones), ones.len() as f64);
    assert_eq!(of(&fold("0", "M + gt(E, 0)"), &ones[..(1 << 24) + 3]), 16777219.0);
    ones[(1 << 25) + 1] = -2.0;
    assert_eq!(of(&catalog("iamax"), &ones), 33554433.0);
}

#[test]
#[ignore = "needs Vulkan"]
fn vector_reductions_give_the_interpreters_results() {
    let mut x: Vec<f32> = noise(6 * 20_000).iter().map(|x| (x * 8.0).round()).collect();
    x[30_000] = NAN;
    let rows = "vector<6x20000xf32> to vector<6xf32>";
    let shapes = [&[6, 20_000][..], &[6, 20_000], &[3, 40, 1000], &[300, 400]];
    let texts = [
        format!("%r = vector.multi_reduction <add>, %x, %acc [1] : {rows}"),
        format!("%r = vector.multi_reduction <minimumf>, %x, %acc [1] : {rows}"),
        "%r = vector.multi_reduction <maxnumf>, %x, %acc [0, 2] : vector<3x40x1000xf32> to vector<40xf32>".into(),
        "%r = vector.multi_reduction <minnumf>, %x, %acc [0, 1] : vector<300x400xf32> to f32".into(),
    ];
    for (text, shape) in texts.into_iter().zip(shapes) {
        let [found, expected] = [Target::Gpu, Target::Interp].map(|target| {
            let mut options = Options::default();
            options.target = target;
            let program = Program::from_source("r.mlir", &text, &options).unwrap();
            format!(
                "{:?}",
                numbers(
                    &program.call().input("x", View::new(&x, shape)).set("acc", 2).run().unwrap()
                )
            )
        });
        assert_eq!(found, expected, "{text}");
    }
}

/// Each of 2^18 threads has a whole column, which is longer than a run.
#[test]
#[ignore = "needs Vulkan"]
fn many_long_sums_stay_within_the_tolerance() {
    let text = "M = 1; N = 1; input X[M]; input Y[N];
        system ((j, i) | 0 <= j < N, 0 <= i < M) { s(j, i) = s(j, i-1) + X[i] * Y[j]; }
        input ((j, i) | 0 <= j < N, i = -1) : s(j, i) = 5;
        output R[N] ((j, i) | 0 <= j < N, i = M-1) : R[j] = s(j, i);";
    let program = Program::from_source("long.sure", text, &options(Target::Gpu)).unwrap();
    let (x, y) = (noise(1101), vec![2_f32; 1 << 18]);
    let call = || program.call().input("X", &x).input("Y", &y);
    let (exact, size) = x
        .iter()
        .fold((5.0, 5.0), |(s, a), &x| (s + 2.0 * f64::from(x), a + 2.0 * f64::from(x.abs())));
    assert!(
        numbers(&call().run().unwrap())
            .iter()
            .all(|found| (found - exact).abs() <= SUM_TOLERANCE * size)
    );
}

#[test]
#[ignore = "needs Vulkan"]
fn any_order_keeps_the_roundings_that_exp_relies_on() {
    let mut options = options(Target::Gpu);
    options.order = Some(Order::Any);
    let x: Vec<f32> = noise(1000).iter().map(|x| 25.0 * x).collect();
    let softmax = Program::open("softmax", &options).unwrap();
    let found = numbers(&softmax.call().input("X", View::new(&x, &[1, 1000])).run().unwrap());
    let total: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
    let error = |(found, &x): (&f64, &f32)| (found * total / f64::from(x).exp() - 1.0).abs();
    assert!(found.iter().zip(&x).all(|pair| error(pair) < 1e-5));
}
