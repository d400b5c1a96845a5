//! The numbers that an MLIR program's integer inputs take, from settings and from files.

use crate::bench::Bench;
use foldwork_data::{Element, Output};
use serde_json::json;

/// Each `iN.mlir` gives its input back. `mask.mlir` sums the elements that `m` picks.
fn programs() -> Bench {
    let bench = Bench::new();
    for ty in ["i8", "i32", "i64"] {
        let text = format!("%r = arith.ori %x, %x : vector<2x{ty}>");
        bench.write(&format!("{ty}.mlir"), text);
    }
    let sum = "vector.reduction <add>, %x : vector<2xf32> into f32";
    bench.write("mask.mlir", format!("%s = vector.mask %m {{ {sum} }} : vector<2xi1> -> f32"));
    bench
}

fn save<const N: usize>(bench: &Bench, name: &str, element: Element, pair: [[u8; N]; 2]) {
    let mut output = Output::to_file(&bench.path(name), &[2], element).unwrap();
    output.bytes_mut().copy_from_slice(pair.as_flattened());
    output.finish().unwrap();
}

fn numbers_keep_their_bits(target: &str) {
    let bench = programs();
    save(&bench, "bytes.npy", Element::F64, [255.0, -128.0].map(f64::to_ne_bytes));
    save(&bench, "singles.npy", Element::F32, [200.0, -3.0].map(f32::to_ne_bytes));
    save(&bench, "words.npy", Element::I32, [255, -128].map(i32::to_ne_bytes));
    let edges = [2f64.powi(64).next_down(), -2f64.powi(63)];
    save(&bench, "edges.npy", Element::F64, edges.map(f64::to_ne_bytes));
    save(&bench, "picks.npy", Element::F64, [0.0, 1.0].map(f64::to_ne_bytes));
    let odd = (1_i64 << 53) + 1;
    for (arguments, wanted) in [
        ("i8.mlir --set x=200", json!([-56, -56])),
        ("i8.mlir --set x=2e2,-128", json!([-56, -128])),
        ("i8.mlir bytes.npy", json!([-1, -128])),
        ("i8.mlir singles.npy", json!([-56, -3])),
        ("i8.mlir words.npy", json!([-1, -128])),
        ("i32.mlir --set x=4294967295,7", json!([-1, 7])),
        ("i64.mlir --set x=18446744073709551615", json!([-1, -1])),
        ("i64.mlir --set x=9007199254740993,-9007199254740993.0", json!([odd, -odd])),
        ("i64.mlir --set x=18446744073709551614,-1", json!([-2, -1])),
        ("i64.mlir edges.npy", json!([-2048, i64::MIN])),
        ("mask.mlir --set x=3,5 --set m=1,0", json!(3.0)),
        ("mask.mlir --set x=3,5 --in m=picks.npy", json!(5.0)),
    ] {
        let report = bench.json(&format!("foldwork run {arguments} --target {target}"));
        assert_eq!(report["outputs"]["result0"], wanted, "{arguments}");
    }
}

#[test]
fn numbers_keep_their_bits_on_the_cpu() {
    numbers_keep_their_bits("cpu");
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs Vulkan"]
fn numbers_keep_their_bits_on_the_gpu() {
    numbers_keep_their_bits("gpu");
}

#[test]
#[ignore = "needs qemu-riscv64 and binutils for RISC-V"]
fn numbers_keep_their_bits_on_rvv() {
    numbers_keep_their_bits("rvv");
}

#[test]
fn a_number_that_does_not_fit_is_refused_by_name() {
    let bench = programs();
    save(&bench, "wide.npy", Element::I32, [1, 300].map(i32::to_ne_bytes));
    save(&bench, "huge.npy", Element::U64, [1, u64::MAX].map(u64::to_ne_bytes));
    save(&bench, "half.npy", Element::F32, [1.0, 0.5].map(f32::to_ne_bytes));
    bench.write("low.csv", "1\n-129\n");
    bench.write("long.mlir", "%r = vector.reduction <add>, %x : vector<257xi8> into i8");
    for (arguments, input, value) in [
        ("i8.mlir wide.npy", "x", "300"),
        ("i8.mlir low.csv", "x", "-129"),
        ("i32.mlir huge.npy", "x", "18446744073709551615"),
        ("i64.mlir half.npy", "x", "0.5"),
        ("i8.mlir --set x=256", "x", "256"),
        ("i8.mlir --set x=1.5", "x", "1.5"),
        ("i32.mlir --set x=nan", "x", "nan"),
        ("i64.mlir --set x=1,inf", "x", "inf"),
        ("i8.mlir --set x=1,18446744073709551615", "x", "18446744073709551615"),
        ("i64.mlir --set x=18446744073709551616", "x", "18446744073709551616"),
        ("i64.mlir --set x=1,-9223372036854775809", "x", "-9223372036854775809"),
        ("long.mlir --set x=iota", "x", "256"),
        ("mask.mlir --set x=1 --set m=256", "m", "256"),
        ("mask.mlir --set x=1 --in m=half.npy", "m", "0.5"),
    ] {
        let parts = [&format!("`{input}` takes whole numbers")[..], &format!("not {value}\n")];
        bench.refuses(&format!("foldwork run {arguments}"), &parts);
    }
    bench.refuses("foldwork run i8.mlir wide.npy", &["from -128 to 255", "`x` is wide.npy"]);
}

#[test]
fn a_stream_is_checked_too() {
    let bench = Bench::new();
    bench.write("long.mlir", "%r = vector.reduction <add>, %x : vector<1000000xi8> into i8");
    bench.write("long.csv", "1\n".repeat(999_999) + "300\n");
    bench.refuses("foldwork run long.mlir long.csv", &["from -128 to 255, not 300"]);
}
