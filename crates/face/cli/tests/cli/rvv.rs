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
