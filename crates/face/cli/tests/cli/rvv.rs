//! The RISC-V vector target.

use crate::bench::Bench;
use serde_json::json;

const ROWS: &str = "%max = vector.multi_reduction maxnumf, %scores, %acc [1] \
                    : vector<4x32xf32> to vector<4xf32>";

#[test]
#[ignore = "needs qemu"]
fn a_run_gives_the_result_and_its_cost() {
    let bench = Bench::new();
    bench.write("x.csv", "1\n-9\n9\n3\n".repeat(300));
    let run = |vlen| bench.json(&format!("foldwork run iamax x.csv --target rvv --vlen {vlen}"));
    let (narrow, wide) = (run(128), run(1024));
    assert_eq!((&narrow["outputs"]["I"], &wide["outputs"]["I"]), (&json!([1]), &json!([1])));
    assert!(wide["instructions"].as_u64().unwrap() < narrow["instructions"].as_u64().unwrap());
    assert!(bench.run("foldwork run asum --target rvv").err.contains("instructions retired"));
}

#[test]
#[ignore = "needs qemu"]
fn scalable_vectors_follow_the_machine() {
    let bench = Bench::new();
    bench.write("k.mlir", "%sum = vector.reduction <add>, %v : vector<[4]xf32> into f32");
    let report = bench.json("foldwork run k.mlir --set v=1 --target rvv --vlen 512");
    assert_eq!(report["outputs"]["result0"], json!(32.0));
}

/// The second result is the same function of a term less the greatest, which is 0.
#[test]
#[ignore = "needs qemu"]
fn exp_in_any_order_keeps_its_bound() {
    let bench = Bench::new();
    bench.write(
        "k.sure",
        "N = 4; input X[N];
        system ((i) | 0 <= i < N) { x(i) = min(X[i], 0); m(i) = max(m(i-1), x(i)); }
        input ((i) | i = -1) : m(i) = -inf;
        output Y[N] ((i) | 0 <= i < N) : Y[i] = exp(X[i]);
        output Z[N] ((i) | 0 <= i < N) : Z[i] = exp(x(i) - m(N-1));",
    );
    let numbers: Vec<f32> = (0..40_000).map(|n| n as f32 * 0.005_003 - 110.0).collect();
    bench.write("x.csv", numbers.iter().map(|x| format!("{x}\n")).collect::<String>());
    let report = bench.json("foldwork run k.sure x.csv --type f32 --order any --target rvv");
    for (name, ceiling, slope) in [("Y", f32::INFINITY, 0.0), ("Z", 0.0, 0.05)] {
        for (x, found) in numbers.iter().zip(report["outputs"][name].as_array().unwrap()) {
            let (x, found) =
                (f64::from(x.min(ceiling)), found.as_f64().unwrap_or(f64::INFINITY) as f32);
            let nearest = x.exp() as f32;
            let error = (f64::from(found) - x.exp()).abs() / f64::from(nearest.next_up() - nearest);
            assert!(
                found == nearest || error <= 1.1 + slope * x.abs(),
                "{name}: {error} ulp at {x}"
            );
        }
    }
}

#[test]
fn a_maximum_that_only_a_selection_needs_has_no_pass() {
    let bench = Bench::new();
    bench.write(
        "k.sure",
        "N = 4; input X[N]; input P[N]; data P = iota;
        system ((i) | 0 <= i < N) { m(i) = max(m(i-1), X[i]); a(i) = select(gt(X[i], m(i-1)), P[i], a(i-1)); }
        input ((i) | i = -1) : m(i) = -inf;
        input ((i) | i = -1) : a(i) = 0;
        output I[1] ((i) | i = N-1) : I[0] = a(i);",
    );
    let text = bench.ok("foldwork emit k.sure --order any --to rvv");
    assert!(text.contains("## a over") && !text.contains("## m over"), "{text}");
}

#[test]
fn explain_says_what_a_row_costs() {
    let bench = Bench::new();
    let text =
        bench.write("k.mlir", ROWS).ok("foldwork explain k.mlir --target rvv --vlen 256 --lmul 1");
    assert!(text.contains("4 reductions (vfredmax.vs)"), "{text}");
    assert!(bench.ok("foldwork emit k.mlir --to rvv").contains("vfredmax.vs"));
}

#[test]
fn what_is_missing_or_impossible_is_named() {
    let bench = Bench::new();
    let without_tools = "f=$(command -v foldwork); PATH=/nowhere $f run asum --target rvv";
    bench.refuses(without_tools, &["apt-get install qemu-user gcc-riscv64-linux-gnu"]);
    bench.refuses("foldwork run asum --target rvv --vlen 2048", &["1024", "2048"]);
    bench.refuses("foldwork emit asum --to rvv --lmul 3", &["LMUL is 1, 2, 4 or 8"]);
}
