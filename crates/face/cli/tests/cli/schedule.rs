//! `foldwork schedule`

use crate::bench::Bench;
use crate::dfactl::with_specs;
use serde_json::{Value, json};

/// A folder with the systolic designs.
pub(crate) fn with_arrays() -> Bench {
    let bench = Bench::new();
    let designs =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/schedule/tests/schedule/designs");
    bench.ok(&format!("cp '{designs}'/*.sure ."));
    bench
}

/// The command must answer no. Gives its JSON and its explanation.
#[track_caller]
fn no(bench: &Bench, arguments: &str) -> (Value, String) {
    let outcome = bench.run(&format!("foldwork schedule {arguments} --json"));
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    (serde_json::from_str(&outcome.out).unwrap(), outcome.err)
}

fn summary(report: &Value) -> Value {
    let keys = ["legal", "tau", "offsets", "latency", "work", "peakLiveValues"];
    keys.map(|key| report.get(key).unwrap().clone()).into()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in\n{text}");
    }
}

#[test]
fn takes_the_files_tau_or_else_the_free_schedule() {
    let bench = with_specs();
    let linear = bench.json("foldwork schedule product.sure");
    assert_eq!(summary(&linear), json!([true, [1, 1, 1], {"u": 0, "v": 0, "z": 0}, 7, 81, 30]));
    assert_eq!(linear["realizedFootprint"], 30);
    assert_eq!(linear["free"], json!({"latency": 5, "peakLiveValues": 44}));
    let free = bench.json("foldwork schedule product.sure --free");
    assert_eq!(summary(&free), json!([true, null, {}, 5, 81, 44]));
    assert_eq!(
        summary(&bench.json("foldwork schedule shear.sure")),
        json!([true, null, {}, 3, 14, 13])
    );
}

#[test]
fn the_report() {
    let wanted = "\
asum.sure: indices (i,j), N = 4
Work: 8 values, with 3 edges

Dependences
  s -> s  theta (1,0)  slack 1
  x -> s  theta (0,1)  reads only faces
  x -> x  theta (0,1)  reads only faces

Faces
  input   X -> x        normal (0,-1)  flux -1
  input   (const) -> s  normal (-1,0)  flux -1
  output  S <- s        normal (1,0)   flux 1

The schedule tau = [1,1] is legal
                    linear  free
  latency           4       4
  peak live values  2       2
    of s            2       2

Simulated in this order, holding at most 2 values
  S[0] = 10
";
    assert_eq!(Bench::new().ok("foldwork schedule asum"), wanted);
}

#[test]
fn an_illegal_schedule_is_explained_and_the_suggestion_works() {
    let bench = with_specs();
    for (spec, tau, parts) in [
        (
            "same_point.sure",
            "1,1",
            &["same_point.sure:5:25", "s(0,0) reads q(0,0)", "--offset s=1"][..],
        ),
        ("horner.sure", "-1,1", &["horner.sure:4:14", "horner.sure:8:13", "T -> t", "P <- p"]),
        ("shear.sure --set N=1000000", "2,-1,1", &["shear.sure:5:"]),
        ("product.sure --project 1,-1,0", "1,1,1", &["tau.u = 0"]),
    ] {
        let (_, explanation) = no(&bench, &format!("{spec} --tau {tau}"));
        assert_has(&explanation, parts);
        let suggestion = explanation.split_once("help: `").unwrap().1.split_once('`').unwrap().0;
        assert_eq!(bench.json(&format!("foldwork schedule {spec} {suggestion}"))["legal"], true);
    }
}

#[test]
fn violations_in_json() {
    let (report, _) = no(&with_specs(), "same_point.sure");
    assert_eq!(summary(&report), json!([false, [1, 1], {"q": 0, "s": 0}, 4, 8, null]));
    let edge =
        json!({"consumer": "s", "point": [0, 0], "producer": "q", "read": [0, 0], "slack": 0});
    assert_eq!(report["violations"], json!([edge]));
    assert_eq!(report["suggestion"]["offsets"], json!({"q": 0, "s": 1}));
}

#[test]
fn a_search_gives_the_fastest_and_the_trade_off() {
    let bench = with_specs();
    let report = bench.json("foldwork schedule same_point.sure --search");
    assert_eq!(summary(&report), json!([true, [1, 1], {"q": 0, "s": 1}, 5, 8, 4]));
    let candidates: Vec<Value> =
        report["candidates"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(candidates, [summary(&report), json!([true, [2, 1], {"q": 0, "s": 1}, 8, 8, 3])]);
    assert_eq!(report["search"], "fastest");
    let text = bench.ok("foldwork schedule product.sure --search");
    assert_has(&text, &["5        44         free\n  7        30         [1,1,1]\n", "proved"]);
    let fixed = bench.json("foldwork schedule same_point.sure --search --tau 3,1");
    assert_eq!((&fixed["tau"], &fixed["legal"]), (&json!([3, 1]), &json!(true)));
}

#[test]
fn a_search_says_what_it_could_not_cost() {
    let bench = Bench::new();
    let large = "foldwork schedule matmul --search --set M=100000 --set N=100000 --set K=100000";
    let uncosted = bench.json(large)["uncosted"].as_u64().unwrap();
    let note = format!("Not costed at this size: the free schedule and {uncosted} other linear");
    assert!(bench.run(large).out.contains(&note));
    assert!(!bench.run("foldwork schedule matmul --search").out.contains("Not costed"));
}

#[test]
fn a_search_says_why_there_is_none() {
    let bench = with_specs();
    let (report, why) = no(&bench, "spread.sure --search");
    assert_eq!((&report["search"], &report["candidates"]), (&json!("proved-none"), &json!([])));
    assert_has(&why, &["proved", "tau(i,j-1)", "tau(i,j+1)"]);
    let against =
        bench.read("horner.sure") + "output Q[1] ((i,j) | i = 0, 0 <= j < 1) : Q[0] = p(i,j);";
    let (report, why) = no(bench.write("against.sure", against), "against.sure --search");
    assert_eq!((&report["search"], &report["legal"]), (&json!("only-flux"), &json!(false)));
    assert_has(&why, &["only the flux rule", "output Q[1]", "keeps every dependence"]);
}

#[test]
fn a_product_projects_onto_a_square_array() {
    let bench = with_specs();
    let line = "foldwork schedule product.sure --set S=10 --project 0,0,1";
    let array = &bench.json(line)["array"];
    assert_eq!((&array["cells"], &array["steps"]), (&json!(100), &json!(28)));
    let link = json!({"from": "u", "to": "u", "theta": [0, 1, 0], "direction": [0, 1], "delay": 1});
    assert_eq!(array["links"][0], link);
    assert_has(
        &bench.ok(line),
        &["utilisation  35.71%", "z -> z  direction (0,0)  delay 1  stays"],
    );
    let searched = bench.json("foldwork schedule product.sure --search --project 1,-1,0");
    assert_eq!(searched["array"]["period"], 1);
    bench.refuses(
        "foldwork schedule shear.sure --tau 1,0,0 --project 1,0,0",
        &["uniform", "shear.sure:5"],
    );
    bench.refuses("foldwork schedule product.sure --project 0,0,0", &["no direction"]);
    bench.refuses("foldwork schedule product.sure --project 0,1", &["length 2", "rank 3"]);
    bench.refuses("foldwork schedule spread.sure --project 0,1", &["needs a tau"]);
}

#[test]
fn a_fixed_array_has_its_own_figures() {
    let bench = with_specs();
    let line = "foldwork schedule product.sure --set S=100 --project 0,0,1 --array 16x8";
    let array = &bench.json(line)["array"];
    // The last of 7 x 13 tiles has 4 x 4 cells at work.
    assert_eq!((&array["cells"], &array["steps"]), (&json!(128), &json!(9100 + 6)));
    assert_eq!(array["storage"]["registers"], 3);
    let words: Vec<_> = (0..3).map(|n| array["ports"][n]["words"].clone()).collect();
    assert_eq!(words, [130_000, 70_000, 10_000]);
    assert_has(&bench.ok(line), &["Fixed array of 16 x 8", "7 x 13; one starts every 100 steps"]);
    bench.refuses("foldwork schedule asum --project 0,1 --array 2x2", &["is a line"]);
    bench.refuses("foldwork schedule asum --project 0,1 --array 0", &["at least 1"]);
    bench.refuses("foldwork schedule asum --array 4", &["--project"]);
}

#[test]
fn direct_reads_and_far_outputs_are_counted() {
    let bench = with_arrays();
    let direct = bench.json("foldwork schedule global_read.sure --search --project 0,0,1");
    let wanted = json!({"tensor": "A", "kind": "input", "ports": 16, "words": 64, "peak": 16, "ways": ["direct"]});
    assert_eq!(direct["array"]["ports"][0], wanted);
    let far = &bench.json("foldwork schedule far_output.sure --project 0,1")["array"];
    assert_eq!(
        (&far["steps"], &far["cycles"], &far["storage"]["held"]),
        (&json!(5), &json!(9), &json!(5))
    );
}

#[test]
fn all_projections_are_compared() {
    let bench = with_arrays();
    let rows = bench.json("foldwork schedule matmul --project all")["projections"].clone();
    let stays = |row: &Value| (row["direction"].to_string(), row["stationary"].to_string());
    let best: Vec<_> = rows.as_array().unwrap()[..3].iter().map(stays).collect();
    let wanted = [("[1,0,0]", r#"["b"]"#), ("[0,1,0]", r#"["a"]"#), ("[0,0,1]", r#"["c"]"#)];
    assert_eq!(best, wanted.map(|(u, stays)| (u.to_owned(), stays.to_owned())));
    assert_eq!(rows.as_array().unwrap().len(), 13);
    let text = bench.ok("foldwork schedule smith_waterman.sure --project all --array 2");
    assert_has(&text, &["(0,1)", "No array\n  (1,1)", "tiles cannot run"]);
    bench.refuses("foldwork view matmul --project all -o -", &["only `schedule`"]);
}

#[test]
fn the_rules_can_be_relaxed() {
    let bench = with_arrays();
    let sorter = "sort.sure --tau 1,1 --project 1,0";
    assert_has(&no(&bench, sorter).1, &["only the flux rule", "--no-flux"]);
    assert_eq!(bench.json(&format!("foldwork schedule {sorter} --no-flux"))["array"]["steps"], 11);
    let alignment = "foldwork schedule smith_waterman.sure --search --project 0,1";
    assert_eq!(bench.json(alignment)["array"]["steps"], 27);
    let chained = bench.json(&format!("{alignment} --chain"));
    assert_eq!(chained["array"]["steps"], 13);
    assert_eq!(chained["longestChain"].as_array().unwrap()[1..], ["h", "m"]);
    assert_has(&no(&bench, "smith_waterman.sure --tau 1,1").1, &["--chain"]);
    assert_has(&no(&bench, "there_and_back.sure --search").1, &["a tau for each variable"]);
}

#[test]
fn any_size_is_judged_without_data() {
    let bench = with_specs();
    let chain = bench.json("foldwork schedule iamax --set N=1000000000000 --search");
    assert_eq!(
        (&chain["latency"], &chain["peakLiveValues"]),
        (&json!(1_000_000_000_000u64), &json!(4))
    );
    let cube = bench.run("foldwork schedule product.sure --set S=1000000000 --json");
    assert_has(
        &cube.out,
        &[
            r#""legal":true"#,
            r#""latency":2999999998,"work":3000000000000000000000000000,"peakLiveValues":null"#,
        ],
    );
    assert_has(&cube.err, &["the peak is left out", "the limit is 8000000"]);
    bench.refuses("foldwork schedule asum --set N=9 --simulate", &["`X`", "4 values"]);
    bench.refuses(
        "foldwork schedule asum --set N=10000000000 --set X=1 --simulate",
        &["the limit is"],
    );
}

#[test]
fn bad_usage() {
    let bench = with_specs();
    bench.refuses("foldwork schedule asum --tau 1,1,1", &["length 3", "rank 2"]);
    bench.refuses("foldwork schedule asum --offset y=1", &["no variable `y`", "s, x"]);
    bench.refuses("foldwork schedule asum --offset s=1.5", &["not a whole number"]);
    bench.refuses("foldwork schedule shear.sure --offset w=1", &["needs a tau"]);
    bench.refuses("foldwork schedule asum --set M=1", &["`M`"]);
    bench.refuses("foldwork schedule asum --tau 99999999999999999999,1", &["2^60"]);
}
