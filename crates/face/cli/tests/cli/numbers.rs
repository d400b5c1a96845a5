//! Results that are right by default, and the errors that take the place of wrong ones.

use crate::bench::Bench;
use foldwork_data::{Element, Output};
use serde_json::{Value, json};

const ODD: i64 = (1 << 53) + 1;

fn save(bench: &Bench, name: &str, element: Element, shape: &[usize], bytes: &[u8]) {
    let mut output = Output::to_file(&bench.path(name), shape, element).unwrap();
    output.bytes_mut().copy_from_slice(bytes);
    output.finish().unwrap();
}

fn save_integers(bench: &Bench, name: &str, numbers: &[i64]) {
    let bytes: Vec<u8> = numbers.iter().flat_map(|n| n.to_ne_bytes()).collect();
    save(bench, name, Element::I64, &[numbers.len()], &bytes);
}

#[track_caller]
fn gives(bench: &Bench, arguments: &str, wanted: Value) {
    let report = bench.json(&format!("foldwork run {arguments}"));
    let first = report["outputs"].as_object().unwrap().values().next().unwrap();
    let wanted = if wanted.is_array() { wanted } else { json!([wanted]) };
    assert_eq!(*first, wanted, "{arguments}");
}

fn integers_are_exact(target: &str) {
    let bench = Bench::new();
    save_integers(&bench, "near.npy", &[ODD - 1, ODD]);
    save_integers(&bench, "back.npy", &[i64::MAX, 2, -3]);
    save_integers(&bench, "over.npy", &[i64::MAX, 1]);
    bench.write("near.csv", format!("{}\n{ODD}\n", ODD - 1));
    bench.write("small.csv", "2\n-1\n");
    for (arguments, wanted) in [
        ("iamax near.npy", json!(1)),
        ("iamax near.csv", json!(1)),
        ("sum near.npy", json!(2 * ODD - 1)),
        ("sum back.npy", json!(i64::MAX - 1)),
        ("running_max near.npy", json!([ODD - 1, ODD])),
        ("dot near.npy small.csv", json!(ODD - 2)),
        ("dot near.csv --set Y=-1,1", json!(1)),
        ("sum --set X=9007199254740992,1", json!(ODD)),
        ("scal small.csv --set Alpha=9007199254740993", json!([2 * ODD, -ODD])),
        ("sum over.npy --type i64", json!(i64::MIN)),
        ("sum --set X=2147483647,1 --type i32", json!(i32::MIN)),
    ] {
        gives(&bench, &format!("{arguments} --target {target}"), wanted);
    }
    for arguments in ["sum over.npy", "running_sum back.npy", "dot near.npy near.npy"] {
        bench.refuses(&format!("foldwork run {arguments} --target {target}"), &["--type f64"]);
    }
}

#[test]
fn integers_are_exact_on_the_cpu() {
    integers_are_exact("cpu");
}

#[test]
#[ignore = "needs qemu-riscv64 and binutils for RISC-V"]
fn integers_are_exact_on_rvv() {
    integers_are_exact("rvv");
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs Vulkan"]
fn integers_are_exact_on_the_gpu() {
    integers_are_exact("gpu");
}

#[test]
fn long_text_streams_as_integers() {
    let bench = Bench::new();
    bench.write("long.csv", format!("{ODD}\n") + &"1\n".repeat(600_000));
    gives(&bench, "sum long.csv", json!(ODD + 600_000));
    bench.refuses("foldwork run dot long.csv long.csv", &["--type f64"]);
}

#[test]
fn no_written_number_loses_its_digits() {
    let bench = Bench::new();
    for data in [format!("{{ {ODD}, {ODD} }}"), ODD.to_string()] {
        let text = format!(
            "N = 2; input X[N]; data X = {data};
            system ((i) | 0 <= i < N) {{ s(i) = s(i-1) + X[i]; }}
            input ((i) | i = -1) : s(i) = 1;
            output S[1] ((i) | i = N-1) : S[0] = s(i);"
        );
        bench.write("own.sure", text);
        gives(&bench, "own.sure", json!(2 * ODD + 1));
    }
    for setting in ["X=18446744073709551615", "X=18446744073709551615,1"] {
        bench.refuses(&format!("foldwork run amax --set {setting}"), &["--type f64"]);
        gives(&bench, &format!("amax --set {setting} --type f64"), json!(2f64.powi(64)));
    }
}

#[test]
fn text_and_lists_are_f64_beside_anything() {
    let bench = Bench::new();
    save(
        &bench,
        "signs.npy",
        Element::F32,
        &[2],
        [1f32, -1.0].map(f32::to_ne_bytes).as_flattened(),
    );
    bench.write("times.csv", "1700000060\n1700000000\n");
    gives(&bench, "dot signs.npy times.csv", json!(60.0));
    gives(&bench, "dot signs.npy --set Y=1700000060,1700000000", json!(60.0));
    gives(&bench, "sum --set X=1,2", json!(3.0));
    bench.refuses("foldwork run sum --set X=1,2.5 --type i64", &["`X` has 2.5"]);
}

#[test]
fn a_forgotten_input_or_a_wrong_shape_is_an_error() {
    let bench = Bench::new();
    save_integers(&bench, "flat.npy", &[4, 1, 1, 3]);
    save(&bench, "deep.npy", Element::U8, &[2, 3, 1], &[1; 6]);
    bench.write("flat.csv", "4,1,1,3\n");
    bench.write("rows.mlir", "%r = arith.addf %x, %x : vector<2x2xf32>");
    for arguments in ["dot flat.npy", "dot --set X=1", "axpy flat.npy flat.npy"] {
        bench.refuses(&format!("foldwork run {arguments}"), &["is not given"]);
    }
    for arguments in ["lu flat.npy", "lu flat.csv", "softmax deep.npy", "rows.mlir flat.npy"] {
        bench.refuses(&format!("foldwork run {arguments}"), &["shape"]);
    }
    gives(&bench, "lu --set A=4,1,1,3", json!([[1.0, 0.0], [0.25, 1.0]]));
    gives(&bench, "rows.mlir --set x=4,1,1,3", json!([[8.0, 2.0], [2.0, 6.0]]));
}

#[test]
fn the_norm_is_true_by_name_and_the_textbooks_in_a_schedule() {
    let bench = Bench::new();
    for scale in ["e25", "e-30"] {
        let printed = bench.ok(&format!("foldwork run nrm2 --set X=3{scale},4{scale} --type f32"));
        let [found, wanted] = [printed[4..].trim(), &format!("5{scale}")].map(str::parse::<f64>);
        assert!((found.unwrap() / wanted.unwrap() - 1.0).abs() < 2e-7, "{printed}");
    }
    assert!(bench.ok("foldwork explain nrm2").contains("small"));
    assert!(!bench.ok("foldwork view nrm2 -o -").contains("small(i)"));
}

#[test]
fn unsigned_kinds_give_unsigned_results() {
    let bench = Bench::new();
    bench.write("top.mlir", "%r = vector.reduction <maxui>, %x : vector<2xi8> into i8");
    assert_eq!(bench.ok("foldwork run top.mlir --set x=250,3"), "result0 = 250\n");
}

#[test]
fn emit_ignores_no_setting() {
    let bench = Bench::new();
    for setting in ["Alpha=3", "X=1,2,3"] {
        bench.refuses(&format!("foldwork emit scal --set {setting} --to c"), &["cannot be set"]);
    }
    assert!(bench.ok("foldwork emit scal --set N=77 --to ir").contains("0 .. 77"));
}

#[test]
fn bounds_that_are_written_apart_stay_apart() {
    let bench = Bench::new();
    for region in [
        "i < M, 0 <= i, j < N, 0 <= j",
        "M > i >= 0, N > j >= 0",
        "0 <= i, j < N, j >= 0, i <= M-1",
    ] {
        let text = format!(
            "M = 3; N = 2; input X[M][N];
            system ((i,j) | {region}) {{ y(i,j) = 2 * X[i][j]; }}
            output Y[M][N] ((i,j) | {region}) : Y[i][j] = y(i,j);
            data X = {{1,2,3,4,5,6}};"
        );
        bench.write("twice.sure", text);
        gives(&bench, "twice.sure", json!([[2.0, 4.0], [6.0, 8.0], [10.0, 12.0]]));
    }
}

#[test]
fn indices_and_parameters_neither_wrap_nor_round() {
    let bench = Bench::new();
    let write = |seed: &str, step: &str| {
        let text = format!(
            "N = 1; P = 1; input X[N]; input Place[N]; data Place = iota; data X = 1;
            system ((i) | 0 <= i < N) {{ s(i) = {step}; }}
            input ((i) | i = -1) : s(i) = {seed};
            output S[1] ((i) | i = N-1) : S[0] = s(i);"
        );
        bench.write("own.sure", text);
    };
    write("0", "1000 * P");
    gives(&bench, "own.sure --set P=1e16", json!(1e19));
    gives(&bench, "own.sure --set P=7", json!(7000));
    for (seed, step) in [
        ("nan", "select(gt(X[i], 0), Place[i], s(i-1))"),
        ("-inf", "max(s(i-1), Place[i])"),
        ("-0", "s(i-1) + gt(Place[i], 0)"),
    ] {
        write(seed, step);
        gives(&bench, "own.sure --type f32 --set N=33554434", json!(33554433.0));
    }
}

fn far_angles_are_right(target: &str) {
    let bench = Bench::new();
    let angles: Vec<f32> = (0..80).map(|n| (-3.0f32).powi(n) * 1.1).collect();
    let bytes: Vec<u8> = angles.iter().flat_map(|x| x.to_ne_bytes()).collect();
    save(&bench, "x.npy", Element::F32, &[angles.len()], &bytes);
    let lines =
        "out = np.empty_like(x)\n for i in range(len(x)): out[i] = np.sin(x[i])\n return out";
    bench.write("sines.py", format!("import numpy as np\ndef sines(x):\n {lines}\n"));
    let report = bench.json(&format!("foldwork run sines.py x.npy --target {target}"));
    for (n, &x) in angles.iter().enumerate() {
        let found = report["outputs"]["out"][n].as_f64().unwrap();
        assert!((found - f64::from(x).sin()).abs() < 3e-7, "sin({x}) is not {found}");
    }
}

#[test]
fn far_angles_are_right_on_the_cpu() {
    far_angles_are_right("cpu");
}

#[test]
#[ignore = "needs qemu-riscv64, binutils for RISC-V and Vulkan"]
fn far_angles_are_right_on_other_targets() {
    ["rvv", "gpu"].into_iter().for_each(far_angles_are_right);
}
