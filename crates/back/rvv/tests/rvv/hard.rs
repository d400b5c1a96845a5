//! Inputs that have broken other libraries, each with an answer that is known without the interpreter.

use crate::kinds::matrix;
use crate::suite::{Case, FREE, Suite, catalog, encode, lmul, mlir, sure};
use foldwork_ir::{Kernel, Order, Type, Value};
use foldwork_qemu::VLENS;

const ORDERS: [Order; 3] = [Order::Sequential, Order::Tree, Order::Any];
const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

/// The special elements go on each side of these lane, strip and block boundaries.
const EDGES: [usize; 9] = [0, 4, 16, 32, 64, 128, 256, 1024, 2048];

type Row = (Vec<f64>, Vec<f64>);

/// `kernel` takes a length and one array, and gives one.
fn add(suite: &mut Suite, kernel: Kernel, vlens: &[u32], rows: &[Row]) {
    let [from, to] =
        [kernel.inputs().next(), kernel.outputs().next()].map(|id| kernel.arena[id.unwrap()].ty);
    let expect = |(input, output): &Row| {
        let case =
            Case { params: vec![(input.len() as i64).into()], inputs: vec![bytes(from, input)] };
        (case, vec![bytes(to, output)])
    };
    suite.add_expecting(kernel, &[FREE, lmul(1)], vlens, rows.iter().map(expect).collect());
}

fn bytes(ty: Type, numbers: &[f64]) -> Vec<u8> {
    encode(&numbers.iter().map(|&x| Value::float(ty, x)).collect::<Vec<_>>())
}

/// `special` across each edge, at the end or with more after it, among copies of `filler`.
fn placed(special: &[f64], filler: f64, answer: impl Fn(f64) -> f64) -> Vec<Row> {
    let starts = EDGES.into_iter().flat_map(|edge| [(edge.saturating_sub(1), 0), (edge, 37)]);
    let row = |(start, after)| {
        ([&vec![filler; start], special, &vec![filler; after]].concat(), vec![answer(start as f64)])
    };
    starts.map(row).collect()
}

/// A fold of `step` over `x`, with the state `s`.
fn recurrence(step: &str, seed: &str, ty: Type, order: Order) -> Kernel {
    let text = format!(
        "N = 4; system ((i,j) | 0 <= i < N, 0 <= j < 1) {{ x(i,j) = x(i,j-1); s(i,j) = {}; }}
         input X[N] ((i,j) | 0 <= i < N, j = -1) : x(i,j) = X[i];
         input ((i,j) | i = -1, 0 <= j < 1) : s(i,j) = {seed};
         output S[1] ((i,j) | i = N-1, 0 <= j < 1) : S[0] = s(i,j);",
        step.replace('$', "s(i-1,j)").replace('@', "x(i,j-1)")
    );
    sure(step, &text, ty, order)
}

#[test]
#[ignore = "needs qemu"]
fn ties_and_nans_in_selections() {
    let mut suite = Suite::default();
    let rows = [
        placed(&[3.0, -6.0, 1.0, 6.0, -6.0, 2.0, 6.0, 0.0], 1.0, |start| start + 1.0),
        placed(&[7.0; 40], 0.0, |start| start),
        placed(&[4.0, NAN, 9.0], NAN, |start| start + 2.0),
        placed(&[NAN, 1.0, 2.0], 0.5, |start| start + 2.0),
        placed(&[1.0, INF, NAN], 1.0, |start| start + 1.0),
        placed(&[NAN], NAN, |_| -1.0),
        vec![(vec![], vec![-1.0])],
    ];
    for ty in [Type::F32, Type::F64] {
        add(&mut suite, catalog("iamax", ty, Order::Tree), &VLENS, &rows.concat());
        let resets = recurrence("select(gt($, @), $, @)", "0", ty, Order::Tree);
        add(&mut suite, resets, &VLENS, &placed(&[9.0, NAN, 1.0], 0.0, |_| 1.0));
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn norms_neither_overflow_nor_underflow() {
    let mut suite = Suite::default();
    // Powers of two keep each answer exact.
    let scaled = |power: i32| {
        let unit = 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
        placed(&[3.0 * unit, 4.0 * unit], 0.0, move |_| 5.0 * unit)
    };
    for (ty, large, small) in [(Type::F32, 84, -100), (Type::F64, 700, -1030)] {
        let rows = [
            scaled(large),
            scaled(small),
            placed(&[-INF, 0.0, -INF], 0.0, |_| INF),
            placed(&[0.0], 0.0, |_| 0.0),
            placed(&[NAN, 0.0], 0.0, |_| NAN),
        ];
        let rows: Vec<Row> = rows.concat().into_iter().step_by(3).collect();
        for (name, order) in ["nrm2_scaled", "nrm2_safe"]
            .into_iter()
            .flat_map(|name| ORDERS.map(|order| (name, order)))
        {
            add(&mut suite, catalog(name, ty, order), &[128, 256], &rows);
        }
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn seeds_identities_and_idle_lanes() {
    let mut suite = Suite::default();
    for order in ORDERS {
        let mut fold = |step, seed, rows: Vec<Row>| {
            add(&mut suite, recurrence(step, seed, Type::F32, order), &VLENS, &rows);
        };
        fold("$ + @", "-0.0", placed(&[-0.0, -0.0], -0.0, |_| -0.0));
        fold(
            "$ + @",
            "100",
            [placed(&[5.0, 6.0], 0.0, |_| 111.0), vec![(vec![], vec![100.0])]].concat(),
        );
        fold("select(gt(@, $), @, $)", "-1000", placed(&[-8.0, -3.0, -5.0], -9.0, |_| -3.0));
        for spelling in ["$ + @ * -2", "$ - 2 * @", "(0 - 2) * @ + $"] {
            fold(spelling, "0", placed(&[1.0, 2.0], 0.0, |_| -6.0));
        }
        add(
            &mut suite,
            catalog("logsumexp", Type::F32, order),
            &VLENS,
            &[(vec![-200.0], vec![-200.0])],
        );
    }
    let product = recurrence("$ * @", "1", Type::F32, Order::Tree);
    add(&mut suite, product, &VLENS, &[([4.0, 0.25].repeat(4096), vec![1.0])]);
    for (kind, row, answer) in [
        ("maxnumf", [1.0, NAN, 3.0, 2.0], 3.0),
        ("maximumf", [1.0, NAN, 3.0, 2.0], NAN),
        ("maximumf", [-8.0, -3.0, -5.0, -4.0], -3.0),
        ("maxnumf", [-0.0, 0.0, -0.0, -0.0], 0.0),
        ("minimumf", [0.0, -0.0, 0.0, 0.0], -0.0),
    ] {
        let inputs = vec![bytes(Type::F32, &row), bytes(Type::F32, &row[..1])];
        let cases = vec![(Case { params: vec![], inputs }, vec![bytes(Type::F32, &[answer])])];
        suite.add_expecting(
            mlir(&matrix(kind, "f32", ["1", "4"], 1, false), None),
            &[FREE],
            &VLENS,
            cases,
        );
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn indices_counts_and_sums_pass_a_floats_precision() {
    let mut suite = Suite::default();
    let mut large = |kernel: Kernel, length: usize, peak: Option<usize>, answer: Value| {
        let mut ones = 1f32.to_le_bytes().repeat(length);
        peak.inspect(|&n| Value::from(2f32).write(&mut ones, n).unwrap());
        let case = Case { params: vec![(length as i64).into()], inputs: vec![ones] };
        suite.add_expecting(kernel, &[FREE], &[1024], vec![(case, vec![encode(&[answer])])]);
    };
    let length = (1 << 24) + 3;
    large(catalog("iamax", Type::F32, Order::Tree), length, Some(length - 2), 16_777_217i64.into());
    large(
        recurrence("$ + gt(@, 0)", "0", Type::F32, Order::Any),
        length,
        None,
        16_777_219i64.into(),
    );
    // In order, the sum would stall at 2^24.
    large(catalog("sum", Type::F32, Order::Tree), length + 1, None, 16_777_220f32.into());
    suite.check_as(&[1024], str::to_owned);
}

#[test]
#[ignore = "needs qemu"]
fn the_halving_machine_catches_code_that_relies_on_full_strips() {
    // The first strip of 40 has 32 lanes on qemu, and may have 20 on hardware.
    let text =
        ".text\nfw_k0:\nli t0, 40\nvsetvli t0, t0, e32, m4, ta, ma\nsd t0, 0(a2)\nli a0, 0\nret\n";
    for (halved, granted) in [(false, 32.0), (true, 20.0)] {
        let mut suite = Suite::default();
        let kernel = catalog("iamax", Type::F32, Order::Tree);
        let case = Case { params: vec![0i64.into()], inputs: vec![vec![]] };
        suite.add_expecting(
            kernel,
            &[FREE],
            &[256],
            vec![(case, vec![bytes(Type::I64, &[granted])])],
        );
        suite.check_as(&[256], |_| {
            if halved { crate::suite::with_halved_lengths(text) } else { text.into() }
        });
    }
}
