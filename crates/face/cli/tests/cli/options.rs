//! How inputs, outputs and settings are given.

use crate::bench::Bench;
use serde_json::json;

const ROWS: &str = "func.func @rows(%m: vector<2x3xf32>, %seed: vector<2xf32>) -> vector<2xf32> {
  %r = vector.multi_reduction <add>, %m, %seed [1] : vector<2x3xf32> to vector<2xf32>
  return %r : vector<2xf32>
}";

#[test]
fn an_mlir_function_takes_files_and_settings_by_its_arguments_names() {
    let bench = Bench::new();
    bench.write("rows.mlir", ROWS).write("m.csv", "1,2,3\n4,5,inf\n");
    let report = bench.json("foldwork run rows.mlir m.csv --set seed=0.5");
    assert_eq!(report["outputs"], json!({"result0": [6.5, "inf"]}));
    assert_eq!(report["order"], "sequential");
    bench.ok("foldwork run rows.mlir --in m=m.csv --set seed=10,20 --out result0=r.csv");
    assert_eq!(bench.read("r.csv"), "16\ninf\n");
    bench.refuses("foldwork run rows.mlir m.csv m.csv:0 m.csv", &["no input is left"]);
    bench.refuses("foldwork run rows.mlir m.csv:0 --set seed=0", &["[2, 3]", "m.csv:0"]);
}
