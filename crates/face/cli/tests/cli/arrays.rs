//! Recurrences on arrays, from files to printed results.

use crate::bench::Bench;
use foldwork_data::{Element, Output};
use serde_json::json;

fn save_f32(bench: &Bench, name: &str, numbers: &[f32]) {
    let mut output = Output::to_file(&bench.path(name), &[numbers.len()], Element::F32).unwrap();
    let bytes: Vec<u8> = numbers.iter().flat_map(|x| x.to_ne_bytes()).collect();
    output.bytes_mut().copy_from_slice(&bytes);
    output.finish().unwrap();
}

pub(crate) const RUNNING: &str = "N = 4; input X[N];
system ((i) | 0 <= i < N) { s(i) = s(i-1) + X[i]; }
input ((i) | i = -1) : s(i) = 0;
output Running[N] ((i) | 0 <= i < N) : Running[i] = s(i);
output Last[1] ((i) | i = N-1) : Last[0] = s(i);";

#[test]
fn the_main_job() {
    let bench = Bench::new();
    save_f32(&bench, "my samples é.npy", &[3.0, -6.0, 1.0, 6.0, f32::NAN]);
    assert_eq!(bench.ok("foldwork run iamax 'my samples é.npy'"), "I = 1\n");
    let report = bench.json("foldwork run asum");
    assert_eq!(report["outputs"], json!({"S": [10.0]}));
    assert_eq!((&report["order"], &report["target"]), (&json!("tree"), &json!("cpu")));
    assert!(report["seconds"]["compile"].is_f64() && report["seconds"]["kernel"].is_f64());
    assert_eq!(bench.json("foldwork run asum my*.npy")["outputs"], json!({"S": ["nan"]}));
}

#[test]
fn columns_pipes_joins_and_fills() {
    let bench = Bench::new();
    bench.write("t.csv", "name;price;count\na;1,5;2\nb;4;10\n").write("none.csv", "");
    for (line, expected) in [
        ("foldwork run dot t.csv:price t.csv:2", "S = 43\n"),
        ("cat t.csv | foldwork run dot -:price --in Y=-:count", "S = 43\n"),
        ("echo 1 -2 | foldwork run asum -", "S = 3\n"),
        ("foldwork run sum --in X=t.csv:1 --in X=none.csv --in X=t.csv:2", "S = 17.5\n"),
        ("foldwork run dot --set X=2 t.csv:count", "S = 24\n"),
        ("foldwork run dot t.csv:count --in Y=iota", "S = 10\n"),
        ("foldwork run dot --set X=1,2 --set 'Y={3, 4}'", "S = 11\n"),
        ("foldwork run sum --set N=1e6 --set X=0.5", "S = 500000\n"),
        ("foldwork run iamax none.csv", "I = -1\n"),
    ] {
        assert_eq!(bench.ok(line), expected, "{line}");
    }
    assert!(bench.run("echo 1 2 3 4 | foldwork run dot -").err.contains("`Y` is not given"));
}

#[test]
fn outputs_go_to_files_or_are_printed_short() {
    let bench = Bench::new();
    bench.write("running.sure", RUNNING);
    save_f32(&bench, "x.npy", &[1.0, 2.0, 0.5]);
    assert_eq!(bench.ok("foldwork run running.sure x.npy"), "Running = [1, 3, 3.5]\nLast = 3.5\n");
    let report = bench.json("foldwork run running.sure x.npy --out x.npy --force");
    assert_eq!(report["outputs"], json!({"Last": [3.5]}));
    bench.ok("foldwork run running.sure x.npy --out r.csv --out Running=/dev/null");
    assert_eq!(bench.read("r.csv"), "7.5\n");
    bench.ok("foldwork run sum --set X=1 --out /dev/stdout >> r.csv");
    assert_eq!(bench.read("r.csv"), "7.5\n4\n");
    let long = bench.ok("foldwork run running.sure --set N=2000 --set X=1");
    assert!(long.starts_with("Running = [1, 2, 3, ..., 1998, 1999, 2000]  (2000 values"), "{long}");
}

#[test]
fn errors_name_the_files_and_change_none() {
    let bench = Bench::new();
    bench.write("three.csv", "1\n2\n3\n").write("bad.csv", "1\nx\n").write("running.sure", RUNNING);
    save_f32(&bench, "two.npy", &[1.0, 2.0]);
    bench.refuses("foldwork run dot two.npy three.csv", &["two.npy", "three.csv"]);
    bench.refuses("foldwork run dot absent.npy bad.csv", &["absent.npy", "bad.csv:2"]);
    bench.refuses(
        "head -c -1 two.npy > cut.npy; foldwork run sum cut.npy",
        &["cut.npy", "truncated"],
    );
    bench.refuses("foldwork run sum two.npy --set N=3", &["two.npy", "N = 3"]);
    bench.refuses("foldwork run iamx", &["the catalog has `iamax`"]);
    bench.refuses("foldwork run two.npy", &["not a program"]);
    bench.refuses("foldwork run running.sure", &["`X` has no data", "running.sure:1"]);
    bench.refuses("foldwork run sum --set M=1", &["no parameter or input `M`"]);
    bench.refuses("foldwork run sum X=two.npy", &["--in X=two.npy"]);
    bench.refuses("foldwork run sum --out s.json", &["not as .json"]);
    bench.refuses("foldwork run matmul -o m.npy && foldwork run sum m.npy", &["PATH:COLUMN"]);
    bench.refuses("foldwork run sum --threads 0", &["1 to 1024"]);
    bench.refuses("foldwork run sum --out absent/s.npy", &["cannot write absent/s.npy"]);
    bench.refuses("foldwork run sum three.csv:0 --out three.csv", &["this command reads it"]);
    bench.refuses("foldwork emit running.sure --to c -o running.sure", &["this command reads it"]);
    bench.refuses("foldwork run running.sure two.npy --out a.npy --out ./a.npy", &["two outputs"]);
    assert_eq!(bench.read("three.csv"), "1\n2\n3\n");
}

#[test]
fn list_check_explain_and_emit() {
    let bench = Bench::new();
    assert!(bench.ok("foldwork list").lines().any(|line| line.trim_start().starts_with("nrm2 ")));
    let checked = bench.ok("foldwork check iamax --set N=1000000000000");
    assert!(checked.contains("X[N]") && checked.contains("N = 1000000000000"), "{checked}");
    bench.write("bad.sure", RUNNING.replace("s(i-1)", "s(i-2)"));
    bench.refuses("foldwork check bad.sure", &["bad.sure:2", "s(i-2)"]);
    assert!(bench.ok("foldwork explain asum").contains("sum"));
    assert!(bench.ok("foldwork emit asum --to ir").contains("fold"));
    let single = bench.ok("foldwork emit asum --type f32 --to c");
    assert!(single.contains("int fw_asum(int64_t N, const float *X, float *S)"));
    bench.write(
        "main.c",
        "#include <stdint.h>
        int fw_iamax(int64_t N, const float *X, int64_t *I);
        int main(void) { float x[] = {1, 2, -7, 7}; int64_t i; return fw_iamax(4, x, &i) || i != 2; }",
    );
    bench.ok("foldwork emit iamax --type f32 --to c -o k.c && cc -O2 k.c main.c -lm && ./a.out");
}

#[test]
#[ignore = "needs numpy"]
fn every_encoding_is_converted_as_it_is_loaded() {
    let bench = Bench::new();
    let codes = ["<f2", ">f2", ">f4", ">f8", "|i1", ">i2", "<u4", ">i8", "|b1"];
    let script = format!(
        "import numpy as np
for n, code in enumerate({codes:?}):
    x = (np.arange(1000) % 19 - (0 if 'u' in code else 7)).astype(code)
    np.save(str(n), x)
    print('S =', int(x.astype('f8').sum()))"
    );
    let expected = bench.write("make.py", script).ok("python3 make.py");
    let found: String =
        (0..codes.len()).map(|n| bench.ok(&format!("foldwork run sum {n}.npy"))).collect();
    assert_eq!(found, expected);
}
