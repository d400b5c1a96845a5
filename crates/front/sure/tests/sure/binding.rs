//! Sizes come from the data.

use crate::{parse, sets, text};
use foldwork_sure::{BindError, Sizes};

type Arrays<'a> = &'a [(&'a str, &'a [usize])];

fn bind(text: &str, values: &[(&str, i64)], arrays: Arrays) -> Result<Sizes, BindError> {
    parse(text).bind(&sets(values), arrays)
}

fn declaring(header: &str) -> String {
    format!("{header} system ((i) | 0 <= i < 1) {{ v(i) = 0; }}")
}

#[test]
fn solves_for_the_parameters() {
    let solved = |header, arrays| bind(&declaring(header), &[], arrays).unwrap().parameters;
    assert_eq!(solved("N = 1; input X[N+2];", &[("X", &[10])]), [8]);
    assert_eq!(solved("M = 1; N = 2*M; input X[N];", &[("X", &[10, 1])]), [5, 10]);
    assert_eq!(solved("N = 1; input X[N*N];", &[("X", &[49])]), [7]);
    assert_eq!(solved("M = 2; N = 3; input A[M][N];", &[("A", &[4, 0])]), [4, 0]);
    assert_eq!(solved("M = 2; N = 3; input A[M][N];", &[("A", &[6])]), [2, 3]);
    assert_eq!(solved("N = 2; input T[1];", &[("T", &[])]), [2]);
    let both = "K = 3; N = 1; input X[N+K-1]; input H[K];";
    assert_eq!(solved(both, &[("X", &[10]), ("H", &[4])]), [4, 7]);
    assert_eq!(solved(&format!("{both} data H = {{1 2 3}};"), &[("X", &[10])]), [3, 8]);
}

#[test]
fn gives_every_shape() {
    let sizes = bind(&text("fir"), &[("N", 9)], &[]).unwrap();
    assert_eq!((sizes.inputs, sizes.outputs), (vec![vec![3], vec![11]], vec![vec![9]]));
}

#[test]
fn a_disagreement_names_its_inputs() {
    let error = bind(&text("dot"), &[], &[("X", &[5]), ("Y", &[6])]).unwrap_err();
    assert_eq!(error.message, "`Y` has 6 values, which does not fit Y[N] with N = 5 from `X`");
    assert_eq!(error.inputs, ["Y", "X"]);
    let error = bind(&text("dot"), &[("N", 3)], &[("X", &[5])]).unwrap_err();
    assert_eq!(error.message, "`X` has 5 values, which does not fit X[N] with N = 3 as set");
    let error = bind(&text("dot"), &[], &[("X", &[5, 2])]).unwrap_err();
    assert_eq!(error.message, "`X` has shape 5 x 2, but X[N] has rank 1");
    let error = bind(&declaring("M = 1; input X[2*M];"), &[], &[("X", &[5])]).unwrap_err();
    assert_eq!(error.inputs, ["X"]);
}

#[test]
fn refuses_what_cannot_be_set() {
    let text = declaring("M = 1; N = M*M; input X[M];");
    let message = |name, value| bind(&text, &[(name, value)], &[]).unwrap_err().message;
    assert_eq!(message("K", 1), "the spec has no parameter `K`; it has M, N");
    assert_eq!(message("N", 1), "`N` is derived from other parameters: set those");
    assert_eq!(message("M", -1), "X[M] would have a negative extent, -1");
    assert_eq!(message("M", 1 << 40), "`N` is too large: the limit is 2^60");
}

#[test]
fn literal_data_must_fit_to_be_used() {
    let spec = parse(&text("sum"));
    let error = spec.inputs()[0].own_data(&[5]).unwrap_err();
    assert_eq!(error.message, "the data for `X` has 4 values, but X[N] holds 5");
}
