//! `foldwork emit --to verilog` and `foldwork run --target verilog`. The library's tests hold the
//! arrays themselves against the interpreter.

use crate::bench::Bench;
use crate::schedule::with_arrays;
use serde_json::json;

#[test]
fn stated_types_are_the_widths_of_the_ports() {
    let line = "foldwork emit matmul --to verilog --project 0,0,1 --array 2x2";
    let text = Bench::new().ok(&format!("{line} --type A=i8 --type B=u8 --type C=i16"));
    for part in ["input  wire [15:0] A_data", "output wire [31:0] C_data", "reg [15:0] c_ago1"] {
        assert!(text.contains(part), "`{part}` is not in\n{text}");
    }
}

#[test]
fn what_cannot_be_built_is_refused() {
    let bench = with_arrays();
    for (arguments, parts) in [
        ("asum", &["needs a direction"][..]),
        ("asum --project all", &["choose one direction"]),
        ("asum --project 1,0 --tau -1,1", &["1 step before"]),
        ("asum --project 1,0 --order tree", &["sequential order"]),
        ("asum --project 1,0 --type Z=i8", &["`Z`"]),
        ("asum --project 1,0 --type X=i7", &["i8, i16"]),
        ("nrm2 --project 1,0 --type i32", &["no `sqrt`"]),
        ("sort.sure --project 1,0 --tau 1,1", &["--no-flux"]),
        ("logsumexp --project 1", &["uniform", "logsumexp.sure"]),
        ("smith_waterman.sure --project 1,1 --array 2", &["tiles cannot run"]),
    ] {
        bench.refuses(&format!("foldwork emit {arguments} --to verilog -o a.v"), parts);
    }
    bench.ok("test ! -e a.v");
    bench.refuses("foldwork emit asum --to c --project 1,0", &["only for `--to verilog`"]);
    bench.refuses("foldwork run asum --array 2 --project 1,0", &["only for `--target verilog`"]);
}

#[test]
fn a_missing_simulator_is_named() {
    let line = "own=$(command -v foldwork); PATH= $own run asum --target verilog --project 1,0";
    Bench::new().refuses(line, &["apt install iverilog verilator"]);
}

#[test]
fn data_must_fit_its_port() {
    let bench = Bench::new();
    let line = "foldwork run sum --target verilog --project 1,0";
    bench.refuses(&format!("{line} --type X=i8 --set X=1,128"), &["-128 to 127, not 128"]);
    bench.refuses(&format!("{line} --type X=i8 --set X=1,0.5"), &["not 0.5"]);
    let most = i64::MAX;
    bench.refuses(&format!("{line} --type X=i64 --set X={most},{most}"), &["more than 64-bit"]);
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn either_simulator_runs_the_users_data_in_the_reported_cycles() {
    let bench = with_arrays();
    bench.write("a.csv", "1,2,3\n4,5,-6\n").write("b.csv", "1,0\n0,1\n127,-128\n");
    let array = "matmul --project 1,0,0 --array 1x2";
    let sizes = "--set M=2 --set N=2 --set K=3";
    let steps = bench.json(&format!("foldwork schedule {array} {sizes}"))["array"]["steps"].clone();
    for simulator in ["iverilog", "verilator"] {
        let line = format!("FOLDWORK_SIMULATOR={simulator} foldwork run {array} a.csv b.csv");
        let report =
            bench.json(&format!("{line} --target verilog --type A=i8 --type B=i8 --type i32"));
        assert_eq!(report["outputs"], json!({"C": [[382, -382], [-758, 773]]}));
        assert_eq!((&report["cycles"], &report["simulator"]), (&steps, &json!(simulator)));
    }
    let alignment = "foldwork run smith_waterman.sure --target verilog --project 0,1 --chain";
    assert_eq!(bench.json(alignment)["cycles"], 13);
}

#[test]
#[ignore = "needs iverilog"]
fn a_norm_that_leaves_the_range_is_pointed_out() {
    let run = |x: &str| {
        Bench::new().run(&format!("foldwork run nrm2 --target verilog --project 1,0 --set X={x}"))
    };
    assert!(!run("3,4").err.contains("warning"));
    let large = run("3e200,4e200");
    assert!(large.out == "R = inf\n" && large.err.contains("on this data"), "{large:?}");
}

#[test]
#[ignore = "needs iverilog"]
fn a_bus_may_serve_many_cells() {
    let line =
        "foldwork run sum --target verilog --project 0,1 --set N=200 --set X=iota --type X=u8";
    assert_eq!(Bench::new().ok(line), "S = 19900\n");
}
