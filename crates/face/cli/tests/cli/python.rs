//! Python functions as programs.

use crate::bench::Bench;

const FUNCTIONS: &str = "\
from math import sqrt
import numpy as np

LIMIT = 2
raise SystemExit('the file is never run')

def dot(x, y):
    total = 0.0
    for a, b in zip(x, y):
        total += a * b
    return total

def counts(keys, n):
    seen = np.zeros(n, np.int64)
    for key in keys:
        seen[key] += 1
    return seen, seen[0] > LIMIT

def positive(x):
    out, n = np.empty_like(x), 0
    for v in x:
        if v > 0:
            out[n] = v
            n += 1
    return out[:n]

def clear(x, n):
    x[1:n] = 0

def root(x, halve=False):
    for i in range(len(x)):
        x[i] = sqrt(x[i]) / (2 if halve else 1)
";

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("f.py", FUNCTIONS).write("t.csv", "key,v\n0,4\n2,-1\n0,9\n");
    bench
}

#[test]
fn a_function_runs_on_files_and_settings() {
    let bench = bench();
    for (arguments, printed) in [
        ("dot t.csv:v --set y=1,2", "total = 2\n"),
        ("dot --set x=iota --set y=2 --set N=4", "total = 12\n"),
        ("counts t.csv:key --set n=3", "seen = [2, 0, 1]\nresult1 = 0\n"),
        ("positive t.csv:v", "result0 = [4, 9]\n"),
        ("clear --set x=4,9,7 --set n=2", "x = [4, 0, 7]\n"),
        ("root --set x=4,9 --set halve=True", "x = [1, 1.5]\n"),
    ] {
        for target in ["cpu", "interp"] {
            assert_eq!(
                bench.ok(&format!("foldwork run f.py --target {target} --func {arguments}")),
                printed
            );
        }
    }
}

#[test]
fn what_goes_wrong_is_said_with_its_place() {
    let bench = bench();
    bench
        .refuses("foldwork run f.py", &["several functions", "dot, counts, positive, clear, root"]);
    bench.refuses("foldwork run f.py --func counts t.csv:key", &["no data for `n`"]);
    bench.refuses(
        "foldwork run f.py --func counts t.csv:key --set n=2",
        &["IndexError", "f.py:16:14"],
    );
    bench.refuses(
        "foldwork run f.py --func counts t.csv:key --set n=-1",
        &["ValueError", "f.py:14:12"],
    );
}

#[test]
fn check_and_explain_speak_in_the_functions_names() {
    let bench = bench();
    let checked = bench.ok("foldwork check f.py --func counts");
    assert!(checked.contains("keys[N] of i64") && checked.contains("seen[n]"), "{checked}");
    let explained = bench.ok("foldwork explain f.py --func dot");
    assert!(explained.contains("total (line 10)"), "{explained}");
}

#[test]
#[ignore = "needs qemu and a RISC-V compiler"]
fn a_function_is_a_reference_for_verify() {
    let bench = bench();
    bench.ok("foldwork emit dot --type f32 --to rvv -o dot.s");
    let signature = "int fw_dot(long N, const float *x, const float *y, float *total)";
    let verdict = bench
        .ok(&format!("foldwork verify dot.s --against f.py --func dot --signature '{signature}'"));
    assert!(verdict.contains("PASS"), "{verdict}");
}
