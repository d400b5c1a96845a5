//! What the analysis makes of each kind of step, and that a split fold keeps its meaning.

use super::{assert_bits, compile, fold, noise, numbers, run, scan, single};
use foldwork::{Order, Precision, Target};

/// What fold analysis finds for all targets. The CPU has further ways.
fn explain(source: &str, order: Order) -> String {
    compile(source, order, Precision::F32, Target::Interp).call().explain().unwrap()
}

#[track_caller]
pub(super) fn assert_says(source: &str, order: Order, phrase: &str) {
    let text = explain(source, order);
    let without_lines =
        (1..99).fold(text.clone(), |text, n| text.replace(&format!(" (line {n})"), ""));
    assert!(without_lines.contains(phrase), "no `{phrase}` in:\n{text}\nof:\n{source}");
}

#[test]
fn a_sum_splits_however_it_is_spelled() {
    let x = noise(2, 9000);
    let tree = |step| {
        let source = fold(&[["s", "0.5", step]]);
        assert_says(&source, Order::Tree, "Split by the tree");
        run(&compile(&source, Order::Tree, Precision::F32, Target::Interp), &x)
    };
    for step in ["s - 2 * x", "(0 - 2) * x + s", "s - -(x * -2)", "s - x - x"] {
        assert_bits(&tree(step), &tree("s + x * -2"), step);
    }
    assert_bits(&tree("select(gt(x, 0), s + x, s)"), &tree("s + max(x, 0)"), "a guard");
}

#[test]
fn each_kind_of_fold_is_named() {
    for (states, phrase) in [
        (&[["n", "0", "n + gt(x, 1)"]][..], "a count of the steps where"),
        (&[["m", "inf", "min(x, m)"]], "a minimum of X[i]"),
        (&[["s", "0", "s + exp(x - 1)"]], "a sum of exp(X[i] - 1"),
        (
            &[["m", "0", "select(gt(x, m), x, m)"], ["a", "-1", "select(gt(x, m), k, a)"]],
            "the first wins",
        ),
        (
            &[["m", "0", "select(gt(m, x), m, x)"], ["a", "-1", "select(gt(m, x), a, k)"]],
            "the last wins",
        ),
        (&[["a", "-1", "select(gt(x, 0), k, a)"]], "the last step where"),
        (&[["s", "0", "sqrt(s + x)"]], "s: runs in order, because no way to merge"),
        (&[["s", "0", "x - s * s"]], "s: runs in order, because no way to merge"),
        (&[["s", "0", "s + x"], ["t", "0", "t + s * s"]], "s: runs in order, because t reads it"),
        (&[["p", "1", "p * x"]], "`--order any` would split"),
    ] {
        assert_says(&fold(states), Order::Tree, phrase);
    }
    assert!(
        explain("nrm2", Order::Sequential).trim_end().ends_with("`--order tree` would split it.")
    );
}

/// Programs that only `any` splits, and what they are called.
fn segmented() -> Vec<(String, &'static str)> {
    let (ring, tropical) = ("linear over (+, *)", "linear over (max, +)");
    vec![
        ("horner".into(), ring),
        ("ema".into(), ring),
        ("best_run".into(), tropical),
        ("max_drawdown".into(), tropical),
        ("running_sum".into(), "a scan"),
        (fold(&[["s", "3", "x - s"]]), ring),
        (fold(&[["s", "1", "s + x"], ["t", "2", "t + s"]]), ring),
        (scan(&[["u", "1", "0.6 * u - 0.7 * v + x"], ["v", "2", "0.7 * u + 0.6 * v"]]), ring),
        (fold(&[["s", "1", "select(gt(x, 0.999), 0, s + x)"]]), ring),
        (scan(&[["q", "5", "max(q + x, 0)"]]), tropical),
        (fold(&[["c", "0", "select(gt(c, 0), c + x, x)"], ["b", "-inf", "max(b, c)"]]), tropical),
        (fold(&[["r", "0", "min(r + x, x)"], ["b", "inf", "min(b, r)"]]), tropical),
    ]
}

#[test]
fn linear_recurrences_and_scans_split_under_any_alone() {
    for (source, kind) in segmented() {
        assert_says(
            &source,
            Order::Tree,
            &format!(
                "{kind}, which may round otherwise or overflow when regrouped; `--order any` would"
            ),
        );
        assert_says(&source, Order::Any, "Split into segments");
    }
}

#[test]
fn segments_agree_with_the_steps_in_order() {
    for (source, _) in segmented() {
        let split = single(&source, Order::Any);
        let exact = compile(&source, Order::Sequential, Precision::F64, Target::Cpu);
        for n in [1, 100, 2079, 2080, 16_639, 16_640, 33_333, 1_100_000] {
            let x = noise(n as u64, n);
            let (found, expected) = (run(&split, &x), run(&exact, &x));
            let room = 1e-3 * expected.iter().fold(1.0, |most, y| y.abs().max(most));
            assert_eq!(found.len(), expected.len());
            let is_close =
                found.iter().zip(&expected).all(|(a, b)| a == b || (a - b).abs() <= room);
            assert!(is_close, "N = {n}: {source}");
        }
    }
}

/// Small whole numbers make every grouping exact, so that only a special value can tell them apart.
#[test]
fn special_values_have_their_sequential_effect() {
    let whole: Vec<f32> = noise(3, 40_000).iter().map(|x| (x * 4.0).round()).collect();
    let reset = fold(&[["s", "1", "select(gt(x, 3), 0, s + x)"]]);
    let queue = scan(&[["q", "5", "max(q + x, 0)"]]);
    for source in ["best_run", "max_drawdown", "running_sum", "running_max", &reset, &queue] {
        let [split, in_order] = [Order::Any, Order::Sequential].map(|order| single(source, order));
        for special in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 7.0] {
            for place in [0, 1039, 1040, 20_000, 39_999] {
                let mut x = whole.clone();
                x[place] = special;
                let [found, expected] = [&split, &in_order].map(|program| {
                    run(program, &x).into_iter().map(|y| y + 0.0).collect::<Vec<_>>()
                });
                assert_bits(&found, &expected, (source, special, place));
            }
        }
    }
}

#[test]
fn a_summary_that_overflows_is_not_used() {
    let mut coefficients = vec![0f32; 50_000];
    coefficients[..3].copy_from_slice(&[1.0, 2.0, 3.0]);
    let horner = single("horner", Order::Any);
    let outputs = horner.call().input("C", &coefficients).set("T", 10).run().unwrap();
    assert_eq!(numbers(&outputs), [321.0]);
}

#[test]
fn a_reset_forgets_any_seed() {
    let mut x: Vec<f32> = noise(4, 9000).iter().map(|x| (x * 4.0).round()).collect();
    x[0] = 4.0;
    for step in [
        "select(gt(x, 3), x, s)",
        "select(gt(x, 3), 0, s + x)",
        "select(gt(x, 3), x, max(s + x, 0))",
    ] {
        for seed in ["nan", "inf", "-inf"] {
            let source = scan(&[["s", seed, step]]);
            let [found, expected] =
                [Order::Any, Order::Sequential].map(|order| run(&single(&source, order), &x));
            assert_eq!(found, expected, "{source}");
        }
    }
}

#[test]
fn a_search_for_the_first_match_splits_only_if_a_match_ends_it() {
    let x = noise(5, 20_000);
    let first_above = |level| x.iter().position(|&x| x > level).unwrap();
    for (seed, step, splits, expected) in [
        ("-1", "select(gt(0, a) * gt(x, 0.9995), k, a)", true, first_above(0.9995)),
        ("-1", "select(gt(a, -1), a, select(gt(x, 0.9), k, a))", true, first_above(0.9)),
        ("0", "select(a, a, select(gt(x, 0.9), k + 1, a))", true, first_above(0.9) + 1),
        ("0", "select(a, a, select(gt(x, 2), k + 1, a))", true, 0),
        ("0", "select(a, a, select(gt(x, -2), k, a))", false, 1),
        ("-1", "select(gt(5, a) * gt(x, -2), k, a)", false, 5),
        ("-1", "select(gt(0, a) * gt(x, -2), k - 9, a)", false, 0),
    ] {
        let source = fold(&[["a", seed, step]]);
        assert_eq!(explain(&source, Order::Tree).contains("the first step"), splits, "{step}");
        assert_eq!(run(&single(&source, Order::Tree), &x), [expected as f64], "{step}");
    }
}

/// An input that no cache holds has a loop of its own. Small whole numbers make every order exact.
#[test]
fn a_long_fold_takes_every_step() {
    let x: Vec<f32> = (0..(1 << 23) + 77).map(|n| (n % 3 - 1) as f32).collect();
    let expected = x.iter().filter(|&&x| x != 0.0).count();
    assert_eq!(run(&single("asum", Order::Tree), &x), [expected as f64]);
}

/// A length that is known when the C is compiled invites its compiler to vectorise the steps.
#[test]
fn steps_that_are_passed_over_keep_a_minus_zero() {
    for step in ["select(gt(x, 1), s + x, s)", "s + select(gt(x, 1), x, -0.0)"] {
        let source = fold(&[["s", "-0.0", step]]).replace("N = 1;", "").replace('N', "64");
        assert_bits(&run(&single(&source, Order::Sequential), &[0.5; 64]), &[-0.0], step);
    }
}
