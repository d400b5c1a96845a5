//! `--type NAME=TYPE`.

use crate::bench::Bench;
use serde_json::json;

fn programs() -> Bench {
    let bench = Bench::new();
    bench.write("pick.py", "def pick(x, k):\n    return x[k]\n");
    bench.write("twice.mlir", "%r = arith.addf %x, %x : vector<2xf32>");
    bench
}

#[test]
fn every_language_takes_stored_types() {
    let bench = programs();
    for (arguments, expected) in [
        ("sum --set X=100,100,100 --type X=i8", json!({"S": [300]})),
        ("sum --set X=100,100,100 --type X=u8 --type S=u8", json!({"S": [44]})),
        ("sum --set N=100 --set X=iota --type X=u16", json!({"S": [4950]})),
        ("sum --set X=1,0,1 --type X=bool", json!({"S": [2]})),
        ("axpy --type X=i8 --type Y=u32", json!({"Z": [12, 24, 36, 48]})),
        ("scal --set X=257,259 --set Alpha=1 --type X=bf16", json!({"Y": [256.0, 260.0]})),
        ("scal --set X=2049,2051 --set Alpha=1 --type Y=f16", json!({"Y": [2048.0, 2052.0]})),
        ("pick.py --set x=1,2,3 --set k=1 --type x=u8 --type k=i8", json!({"result0": 2})),
        ("twice.mlir --set x=2049,0.5 --type x=f16", json!({"result0": [4096.0, 1.0]})),
    ] {
        let line = format!("foldwork run {arguments} --target interp");
        assert_eq!(bench.json(&line)["outputs"], expected, "{line}");
    }
}

#[test]
fn a_file_holds_the_bits_of_bf16() {
    let bench = programs();
    bench.ok("foldwork run scal --set X=1.5,-2 --set Alpha=1 --type Y=bf16 -o y.npy");
    assert_eq!(bench.ok("foldwork run sum y.npy --type X=bf16").trim(), "S = -0.5");
    assert_eq!(bench.ok("foldwork run sum y.npy").trim(), format!("S = {}", 0x3fc0 + 0xc000));
}

#[test]
fn an_emitted_function_has_the_types_of_a_run() {
    let bench = programs();
    for (arguments, expected) in [
        ("sum --to c --type X=i8", "const int8_t *X, int64_t *S"),
        ("sum --to c --type X=f16", "const _Float16 *X, float *S"),
        ("sum --to rvv --type X=bf16 --type S=f16", "const __bf16 *X, _Float16 *S"),
        ("pick.py --to c --type x=f32", "const float *x, float *result0"),
        ("sum --to ir --type X=u16 --type S=i32", "input X: u16[N]\n  output S: i32[1]"),
    ] {
        let text = bench.ok(&format!("foldwork emit {arguments}"));
        assert!(text.contains(expected), "{arguments}: {text}");
    }
}

#[test]
fn what_a_type_cannot_hold_is_refused() {
    let bench = programs();
    for (list, ty) in [("1,128", "i8"), ("1,-1", "u64"), ("1,1.5", "i32"), ("1,65520", "f16")] {
        bench.refuses(&format!("foldwork run sum --set X={list} --type X={ty}"), &["cannot hold"]);
    }
    bench.refuses("foldwork run sum --type Q=i8", &["no input or output `Q`"]);
    bench.refuses("foldwork run sum --type X=i8 --type X=u8", &["twice"]);
}
