//! Lowered kernels give the simulator's bits, in the shapes that back ends look for.

use crate::run::{LARGE, compare, interpret, interpret_backwards, lower, native, options, run};
use crate::{parse, sets, specs, text};
use foldwork_ir::{Kernel, Order, Role, Stmt, Type, Value};

#[test]
fn every_spec_gives_the_simulators_bits() {
    for (name, text) in specs() {
        assert!(compare(&text, LARGE, &[interpret, interpret_backwards]) >= 3, "{name}");
    }
}

#[test]
fn every_spec_gives_the_simulators_bits_when_compiled() {
    for (name, text) in specs() {
        assert!(compare(&text, LARGE + 1, &[native]) >= 3, "{name}");
    }
}

/// The statements of a block, without their expressions.
fn shape(block: &[Stmt]) -> String {
    let each = block.iter().filter_map(|stmt| match stmt {
        Stmt::Parallel(each) => Some(format!("parallel{{{}}}", shape(&each.body))),
        Stmt::Fold(fold) => Some(format!("fold{}{{{}}}", fold.states.len(), shape(&fold.body))),
        Stmt::If { then, .. } => Some(format!("if{{{}}}", shape(then))),
        Stmt::Store { .. } => Some("store".to_owned()),
        Stmt::Alloc(_) => Some("alloc".to_owned()),
        _ => None,
    });
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn common_systems_have_plain_shapes() {
    let rows = [
        ("asum", "fold1{} store"),
        ("iamax", "fold2{} store"),
        ("same_point", "fold1{} store"),
        ("fed_horner", "fold1{} store"),
        ("best_run", "fold2{} store"),
        ("nrm2_safe", "fold3{} store"),
        ("nrm2_scaled", "fold1{} fold1{} store"),
        ("variance", "fold1{} fold1{} store"),
        ("turned_back", "parallel{fold1{} parallel{store}}"),
        ("running_sum", "fold1{store}"),
        ("two_step_axpy", "parallel{store}"),
        ("fir", "parallel{fold1{} store}"),
        ("inside_face", "parallel{fold1{} store}"),
        ("product", "parallel{parallel{fold1{} store}}"),
        ("softmax", "parallel{fold1{} fold1{} parallel{store}}"),
        ("back_substitution", "alloc fold0{fold1{} store store}"),
        ("edit_distance", "alloc fold0{if{store} if{store} parallel{store}} store"),
    ];
    for (name, expected) in rows {
        assert_eq!(shape(&lower(&text(name)).body), expected, "{name}");
    }
}

#[test]
fn independent_folds_share_one_pass() {
    let text = "N = 4; input X[N];
        system ((i) | 0 <= i < N) { lo(i) = min(lo(i+1), X[i]); hi(i) = max(hi(i+1), X[i]); unused(i) = X[i]; }
        input ((i) | i = N) : lo(i) = inf;
        input ((i) | i = N) : hi(i) = -inf;
        output Lo[1] ((i) | i = 0) : Lo[0] = lo(i);
        output Hi[1] ((i) | i = 0) : Hi[0] = hi(i);";
    assert_eq!(shape(&lower(text).body), "fold2{} store store");
}

#[test]
fn a_sum_of_row_sums_keeps_both_folds() {
    let text = "M = 3; N = 4; input X[M][N];
        system ((i,j) | 0 <= i < M, 0 <= j < N) {
            row(i,j) = row(i,j-1) + X[i][j];
            all(i,j | j = N-1) = all(i-1,j) + row(i,j);
        }
        input ((i,j) | 0 <= i < M, j = -1) : row(i,j) = 0;
        input ((i,j) | i = -1, N-1 <= j < N) : all(i,j) = 0;
        output S[1] ((i,j) | i = M-1, N-1 <= j < N) : S[0] = all(i,j);";
    assert_eq!(shape(&lower(text).body), "alloc parallel{fold1{} store} fold1{} store");
    assert!(compare(text, LARGE, &[interpret]) >= 3);
}

#[test]
fn an_early_value_of_a_fold_needs_no_array() {
    let text = text("mean") + "output First[1] ((i) | i = 0) : First[0] = s(i);";
    assert!(!shape(&lower(&text).body).contains("alloc"));
    assert!(compare(&text, LARGE, &[interpret]) >= 3);
}

#[test]
fn a_long_chain_of_sums_is_still_one_fold() {
    let links = 1..=120;
    let equations: String =
        links.clone().map(|k| format!("v{k}(i) = v{k}(i-1) + v{}(i);", k - 1)).collect();
    let seeds: String = links.map(|k| format!("input ((i) | i = -1) : v{k}(i) = 0;")).collect();
    let text = format!(
        "N = 3; input X[N]; system ((i) | 0 <= i < N) {{ v0(i) = X[i]; {equations} }} {seeds}
        output Y[1] ((i) | i = N-1) : Y[0] = v120(i);"
    );
    assert_eq!(shape(&lower(&text).body), "fold120{} store");
    assert_eq!(compare(&text, 0, &[interpret]), 1);
}

fn temporary_bytes(kernel: &Kernel, size: i64) -> usize {
    let params = vec![Value::from(size); kernel.params.len()];
    let temporaries = kernel.arena.buffers().filter(|(_, buffer)| buffer.role == Role::Temp);
    temporaries.map(|(id, _)| kernel.byte_length(id, &params).unwrap()).sum()
}

#[test]
fn storage_shrinks_to_what_is_live() {
    let n = 20_000;
    for (name, cells) in [
        ("edit_distance", 3 * (n + 1)),
        ("heat", 2 * (n + 2)),
        ("shear", n * n),
        ("second_order", 2),
    ] {
        assert_eq!(temporary_bytes(&lower(&text(name)), n), 8 * cells as usize, "{name}");
    }
}

fn requirements(text: &str) -> Vec<String> {
    lower(text).requires.into_iter().map(|requirement| requirement.text).collect()
}

#[test]
fn the_entry_condition_is_put_plainly() {
    assert_eq!(requirements(&text("asum")), ["N >= 0"]);
    assert_eq!(requirements(&text("ema")), ["N >= 1"]);
    assert_eq!(requirements(&text("ramp_distance")), ["M >= 0", "N >= M"]);
    assert_eq!(requirements(&text("rewrites")), ["W = 3", "N >= 0"]);
}

#[test]
fn a_kernel_does_not_depend_on_the_sizes() {
    let spec = parse(&text("softmax"));
    let at = |m, n| {
        let sizes = spec.bind(&sets(&[("M", m), ("N", n)]), &[]).unwrap();
        spec.lower(&sizes, &options(&spec, Type::F32, Order::Tree)).unwrap().to_string()
    };
    assert_eq!(at(0, 1), at(1 << 30, 1 << 20));
}

#[test]
fn inputs_may_be_iota_or_one_number() {
    let spec = parse(&text("dot"));
    let mut options = options(&spec, Type::F64, Order::Tree);
    (options.iota, options.scalar) = (vec!["X".into()], vec!["Y".into()]);
    let kernel = spec.lower(&spec.bind(&[], &[]).unwrap(), &options).unwrap().verify().unwrap();
    assert_eq!(run(&kernel, &[100i64.into()], &[&[0.5]], interpret), Ok(vec![vec![2475.0]]));
}

#[test]
fn a_system_with_no_loop_order_says_so() {
    assert!(
        lower(&text("zigzag"))
            .explain(None)
            .iter()
            .any(|note| note.starts_with("No loop order was found for `v`"))
    );
}

#[test]
fn a_cycle_at_other_sizes_ends_the_run() {
    let text = "N = 3; system ((i) | 0 <= i < N) { v(i | i = 0) = v(N-1) + 1; v(i | 0 < i < 3) = 1; v(i | i >= 3) = v(0) + 1; }
        output V[1] ((i) | i = 0) : V[0] = v(i);";
    let kernel = lower(text).verify().unwrap();
    assert_eq!(run(&kernel, &[3i64.into()], &[], interpret), Ok(vec![vec![2.0]]));
    assert!(
        run(&kernel, &[5i64.into()], &[], interpret)
            .unwrap_err()
            .contains("no value depends on itself")
    );
}
