//! Indices and counts are integers, and nothing else is.

use crate::run::{compare, interpret, lower};
use foldwork_ir::Type;

fn fold(seed: &str, step: &str) -> String {
    let step = step.replace('@', "s(i-1)").replace('X', "X[i]").replace('I', "I[i]");
    format!(
        "N = 4; input X[N]; input I[N]; data I = iota;
        system ((i) | 0 <= i < N) {{ s(i) = {step}; }}
        input ((i) | i = -1) : s(i) = {seed};
        output S[1] ((i) | i = N-1) : S[0] = s(i);"
    )
}

fn assert_type(expected: Type, folds: &[(&str, &str)]) {
    for (seed, step) in folds {
        let text = fold(seed, step);
        let kernel = lower(&text);
        assert_eq!(kernel.arena[kernel.outputs().next().unwrap()].ty, expected, "{seed}; {step}");
        assert!(compare(&text, 9, &[interpret]) > 0);
    }
}

#[test]
fn indices_and_counts_are_integers() {
    let folds = [
        ("0", "@ + gt(X, 0)"),
        ("0.0", "@ + 1"),
        ("0", "select(gt(X, 0), @ + 1, @)"),
        ("0", "@ + gt(X, 0) * (1 - gt(X, 2))"),
        ("0", "@ + gt(X, 0) - gt(0, X)"),
        ("0", "(@ + 1) * gt(X, 0)"),
        ("-1", "select(gt(X, 0), I + 1, @)"),
        ("N", "min(@, select(gt(X, 0), I, N))"),
        ("i", "max(@, 2 * I - 1)"),
    ];
    assert_type(Type::I64, &folds);
}

#[test]
fn what_could_overflow_or_be_minus_zero_is_not() {
    let folds = [
        ("1", "@ + @"),
        ("1", "@ * 2"),
        ("0", "@ + I"),
        ("0", "@ + 1000000000000"),
        ("0", "-@ + 0 * -1"),
        ("-0", "@ + gt(X, 0)"),
        ("0", "gt(X, 0) * -1"),
        ("0", "(@ - 1) * gt(X, 0)"),
        ("0", "I * I"),
        ("0", "@ + gt(X, 0) / 1"),
        ("0", "select(gt(X, 0), 1, -1)"),
    ];
    assert_type(Type::F64, &folds);
}
