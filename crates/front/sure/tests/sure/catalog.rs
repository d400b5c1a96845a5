//! The catalog's folds compute what their names say, on hard inputs too.

use crate::run::{interpret, options, params, run};
use crate::{parse, text};
use foldwork_ir::{Order, Type, Value};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// A spec in tree order, as a function from its arrays to its first output. `rows` shapes a matrix.
fn compile(
    name: &str,
    element: Type,
    rows: Option<usize>,
) -> impl Fn(&[&[f64]]) -> Vec<f64> + use<> {
    let spec = parse(&text(name));
    let options = options(&spec, element, Order::Tree);
    let mut kernel = spec.lower(&spec.bind(&[], &[]).unwrap(), &options).unwrap();
    foldwork_passes::pipeline::Target::Interpreter
        .passes()
        .iter()
        .for_each(|pass| (pass.run)(&mut kernel));
    let kernel = kernel.verify().unwrap();
    move |arrays| {
        let shape = rows.map_or(vec![arrays[0].len()], |rows| vec![rows, arrays[0].len() / rows]);
        let sizes = spec.bind(&[], &[(&spec.inputs()[0].name, &shape)]).unwrap();
        run(&kernel, &params(&spec, &sizes), arrays, interpret).unwrap().remove(0)
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, element: Type, ulps: u64) {
    let (found, expected) = (Value::float(element, found), Value::float(element, expected));
    let near = expected.as_f64().is_finite() && found.bits().abs_diff(expected.bits()) <= ulps;
    assert!(near || found.same(expected), "found {found}, expected {expected}");
}

#[test]
fn each_fold_gives_its_known_answer() {
    let x: &[f64] = &[2.0, -5.0, 4.0, -1.0, 3.0, -7.0, 5.0, -5.0];
    type Row<'a> = (&'a str, &'a [&'a [f64]], &'a [f64]);
    let rows: [Row; _] = [
        ("sum", &[x], &[-4.0]),
        ("asum", &[x], &[32.0]),
        ("asum", &[&[]], &[0.0]),
        ("dot", &[x, x], &[154.0]),
        ("nrm2", &[&[3.0, -4.0]], &[5.0]),
        ("amax", &[x], &[7.0]),
        ("iamax", &[&[3.0, -6.0, 1.0, 6.0]], &[1.0]),
        ("iamax", &[&[4.0, NAN, 9.0]], &[2.0]),
        ("iamax", &[&[]], &[-1.0]),
        ("mean", &[x], &[-0.5]),
        ("variance", &[x], &[19.0]),
        ("variance", &[&[1e9 + 1.0, 1e9 + 3.0]], &[1.0]),
        ("logsumexp", &[&[1000.0, 1000.0]], &[1000.0 + std::f64::consts::LN_2]),
        ("logsumexp", &[&[-INF, -INF]], &[-INF]),
        ("logsumexp", &[&[1.0, INF]], &[INF]),
        ("horner", &[&[1.0, -2.0, 0.0, 4.0], &[3.0]], &[103.0]),
        ("ema", &[&[8.0, 4.0, 6.0], &[0.25]], &[6.75]),
        ("best_run", &[x], &[6.0]),
        ("best_run", &[&[-8.0, -3.0, -5.0]], &[-3.0]),
        ("max_drawdown", &[x], &[11.0]),
        ("running_sum", &[&[1.0, 2.0, 3.0]], &[1.0, 3.0, 6.0]),
        ("running_sum", &[&[-0.0, -0.0]], &[-0.0, -0.0]),
        ("running_max", &[&[-3.0, NAN, 5.0, 2.0]], &[-3.0, -3.0, 5.0, 5.0]),
    ];
    for (name, arrays, expected) in rows {
        assert_eq!(
            format!("{:?}", compile(name, Type::F64, None)(arrays)),
            format!("{expected:?}"),
            "{name}"
        );
    }
}

#[test]
fn softmax_takes_each_row_alone() {
    let found = compile("softmax", Type::F64, Some(2))(&[&[1.0, 2.0, 3.0, 1000.0, 1000.0, -INF]]);
    let [a, b, c] = [1f64, 2.0, 3.0].map(f64::exp);
    let total = a + b + c;
    for (found, expected) in found.into_iter().zip([a / total, b / total, c / total, 0.5, 0.5, 0.0])
    {
        assert_close(found, expected, Type::F64, 4);
    }
}

#[test]
fn the_safe_norms_survive_hard_inputs() {
    let either: [(&[f64], f64); 7] = [
        (&[3e25, 4e25], 5e25),
        (&[3e-30, 4e-30], 5e-30),
        (&[-INF, 0.0, -INF], INF),
        (&[0.0, 0.0], 0.0),
        (&[NAN, 0.0], NAN),
        (&[NAN, 3e25, 3e-30], NAN),
        (&[], 0.0),
    ];
    let double: [(&[f64], f64); 2] = [(&[3e-310, 4e-310], 5e-310), (&[3e307, 4e307], 5e307)];
    for name in ["nrm2_scaled", "nrm2_safe"] {
        for (element, more) in [(Type::F32, &[][..]), (Type::F64, &double[..])] {
            let norm = compile(name, element, None);
            for (values, expected) in either.iter().chain(more) {
                for zeros in [0, 63] {
                    assert_close(
                        norm(&[&[&vec![0.0; zeros][..], values].concat()])[0],
                        *expected,
                        element,
                        2,
                    );
                }
            }
        }
    }
}

/// 3, 4 and 12 straddle each of Blue's thresholds at some scale.
#[test]
fn the_safe_norms_are_right_at_every_scale() {
    for name in ["nrm2_scaled", "nrm2_safe"] {
        for (element, least, scales) in
            [(Type::F32, 2f64.powi(-149), 273), (Type::F64, 5e-324, 2094)]
        {
            let norm = compile(name, element, None);
            for scale in std::iter::successors(Some(least), |scale| Some(scale * 2.0)).take(scales)
            {
                assert_close(
                    norm(&[&[3.0, -4.0, 12.0].map(|x| x * scale)])[0],
                    13.0 * scale,
                    element,
                    2,
                );
            }
        }
    }
}
