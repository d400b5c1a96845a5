//! What a run computes, and what it warns of.

use crate::{ASUM, case, system};
use foldwork_ir::{Arena, Formula, Type, math};
use foldwork_schedule::{Analysis, Linear, Outputs, Schedule, own_inputs};
use foldwork_sure::Data;

/// `y(i)` for each of some `X[i]`, which must be the same in every way of running.
fn map(value: &str, data: &[f64]) -> Outputs {
    let text = format!(
        "N = {}; input X[N]; system ((i) | 0 <= i < N) {{ y(i) = {value}; }}
         output Y[N] ((i) | 0 <= i < N) : Y[i] = y(i);",
        data.len()
    );
    let (system, inputs) = (system(&text, &[]), [Data::Values(data.into())]);
    let analysis = Analysis::new(&system).unwrap();
    let outputs = analysis.evaluate(&inputs).unwrap();
    for schedule in [Schedule::Free, Schedule::Linear(Linear::new(&system, &[1]).unwrap())] {
        let simulated = analysis.simulate(&schedule, &inputs, true).unwrap().outputs;
        assert_eq!(format!("{simulated:?}"), format!("{outputs:?}"));
    }
    outputs
}

#[test]
fn exp_and_log_have_the_bits_of_the_ir() {
    let data: Vec<f64> = (1..400).map(|n| f64::from(n) * 0.173).collect();
    let (exps, logs) = (map("exp(X[i])", &data), map("log(X[i])", &data));
    for (n, &x) in data.iter().enumerate() {
        // An arena folds an expression of constants.
        let mut arena = Arena::default();
        let formula = Formula::new(&mut arena);
        let folded = [math::exp, math::log].map(|f| f(formula.constant(x)).as_const().unwrap());
        assert!(folded.iter().all(|value| value.ty() == Type::F64));
        assert_eq!([exps.faces[0][n], logs.faces[0][n]], folded.map(|value| value.as_f64()));
    }
}

#[test]
fn min_and_max_ignore_nan_and_rank_the_zeros() {
    let data = [f64::NAN, -0.0, 0.0];
    let shown = |value: &str| format!("{:?}", map(value, &data).faces[0]);
    assert_eq!(shown("max(X[i], -0)"), "[-0.0, -0.0, 0.0]");
    assert_eq!(shown("min(0, X[i])"), "[0.0, -0.0, 0.0]");
    assert_eq!(shown("select(X[i], 1, 2) + gt(X[i], -1)"), "[1.0, 3.0, 3.0]");
}

#[test]
fn a_division_by_zero_is_told_once_unless_it_is_guarded() {
    let outputs = map("1 / X[i]", &[2.0, 0.0, -0.0]);
    assert_eq!(outputs.faces, [[0.5, f64::INFINITY, f64::NEG_INFINITY]]);
    let messages: Vec<_> = outputs.warnings.iter().map(|warning| &warning.message).collect();
    assert_eq!(messages, ["division by zero in y(1)"]);
    assert_eq!(map("select(X[i], 1 / X[i], 0)", &[2.0, 0.0]).warnings, []);
}

#[test]
fn unwritten_elements_are_zero_in_arrays() {
    let system = system(&case("shear"), &[]);
    let outputs = Analysis::new(&system).unwrap().evaluate(&own_inputs(&system).unwrap()).unwrap();
    let multipliers = [0., 0., 0., 0., 2., 0., 0., 0., -1., 3., 0., 0., 3., -1., 1., 0.];
    assert_eq!(outputs.arrays(&system).unwrap()[1], multipliers);
}

#[test]
fn an_empty_domain_gives_the_seed() {
    let system = system(ASUM, &[("N", 0)]);
    let analysis = Analysis::new(&system).unwrap();
    for schedule in [Schedule::Free, Schedule::Linear(Linear::new(&system, &[1, 1]).unwrap())] {
        let simulation = analysis.simulate(&schedule, &[Data::Iota], true).unwrap();
        assert_eq!((simulation.footprint.peak, simulation.outputs.faces), (0, vec![vec![0.0]]));
        assert_eq!(analysis.latency(&schedule), Ok(0));
        assert_eq!(analysis.liveness(&schedule).unwrap().peak, 0);
    }
}

#[test]
fn data_of_the_wrong_length_is_refused() {
    let system = system(ASUM, &[]);
    let analysis = Analysis::new(&system).unwrap();
    assert!(analysis.evaluate(&[Data::Values([1.0; 3].into())]).is_err());
    assert!(analysis.evaluate(&[]).is_err());
}
