//! `--axis`.

use crate::bench::Bench;
use serde_json::json;

fn tables() -> Bench {
    let bench = Bench::new();
    bench.write("t.csv", "a,b,c\n1,2,3\n4,5,6\n").write("w.csv", "1\n10\n100\n");
    bench.write("last.py", "def at(x, k):\n    return x[k]\n");
    bench
}

fn each_line_is_run(target: &str) {
    let bench = tables();
    for (arguments, expected) in [
        ("sum t.csv --axis 0", json!({"S": [5.0, 7.0, 9.0]})),
        ("sum t.csv --axis -1", json!({"S": [6.0, 15.0]})),
        ("running_sum t.csv --axis 0", json!({"Running": [[1.0, 2.0, 3.0], [5.0, 7.0, 9.0]]})),
        ("variance t.csv --axis 0", json!({"Variance": [2.25, 2.25, 2.25]})),
        ("last.py t.csv --set k=-1 --axis 1", json!({"result0": [3.0, 6.0]})),
    ] {
        let line = format!("foldwork run {arguments} --target {target}");
        assert_eq!(bench.json(&line)["outputs"], expected, "{line}");
    }
}

#[test]
fn each_line_is_run_on_the_cpu_and_the_interpreter() {
    each_line_is_run("cpu");
    each_line_is_run("interp");
}

#[test]
#[ignore = "needs qemu"]
fn each_line_is_run_on_rvv() {
    each_line_is_run("rvv");
}

#[test]
fn a_lone_column_serves_every_line() {
    assert!(tables().ok("foldwork run dot t.csv w.csv --axis 1").contains("[321, 654]"));
}

#[test]
fn a_run_along_an_axis_is_explained() {
    let bench = tables();
    assert!(bench.ok("foldwork explain iamax --axis 0").contains("side by side"));
    assert!(!bench.ok("foldwork explain iamax --axis -1").contains("panels"));
    bench.refuses("foldwork explain matmul --axis 0", &["program of vectors"]);
}

#[test]
fn wrong_axes_are_refused() {
    let bench = tables();
    bench.refuses("foldwork run sum t.csv --axis 2", &["`X` has no axis 2"]);
    bench.refuses("foldwork run matmul --axis 0", &["program of vectors"]);
    bench.refuses("foldwork run last.py t.csv --set k=2 --axis 0", &["IndexError", "last.py:2"]);
}
