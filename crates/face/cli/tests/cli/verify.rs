//! `foldwork verify`, and `emit --to llvm`.

use crate::bench::Bench;

const ASUM: &str = include_str!("../../../../tools/verify/tests/verify/kernels/asum.s");
const VERIFY: &str =
    "foldwork verify k.S --against asum --vlen 1024 --signature 'float f(long len, float *x)'";

#[test]
#[ignore = "needs qemu"]
fn the_status_is_the_answer() {
    let bench = Bench::new();
    bench.write("k.S", ASUM.replace("tu,", "POLICY,"));
    let passed =
        bench.ok(&format!("{VERIFY} --bind len=N --assume finite,nonempty -- -DPOLICY=tu"));
    assert!(
        passed.contains("NaN rule: assumed away") && passed.contains("qemu cannot show"),
        "{passed}"
    );
    let failed = bench.run(&format!("{VERIFY} --bind len=N --json -- -DPOLICY=ta"));
    assert_eq!(failed.status, Some(1), "{failed:?}");
    let report: serde_json::Value = serde_json::from_str(&failed.out).unwrap();
    assert_eq!(report["faults"], serde_json::json!(["tail"]));
    let tail =
        report["verdicts"].as_array().unwrap().iter().find(|it| it["kind"] == "tail").unwrap();
    assert_eq!((&tail["sizes"]["N"], &tail["found"]["return"][0]), (&1.into(), &"nan".into()));
    bench.refuses(&format!("{VERIFY} -- -DPOLICY=tu"), &["--bind len="]);
}

#[test]
#[ignore = "needs qemu and clang"]
fn emitted_llvm_passes_with_its_type_read_from_its_loads() {
    let bench = Bench::new();
    bench.ok("foldwork emit iamax --type f32 --to llvm -o k.ll");
    assert!(bench.read("k.ll").contains("@llvm.vector.reduce.fmax"));
    let report = bench.json("foldwork verify k.ll --against iamax --vlen 1024");
    assert_eq!(report["kernel"], "int32_t fw_iamax(int64_t N, float *X, int64_t *I)");
}

#[test]
fn a_user_without_the_tools_is_told_what_to_install() {
    let line = "PATH=${PATH%%:*} foldwork verify k.s --against asum";
    Bench::new().refuses(line, &["qemu-user", "gcc-riscv64-linux-gnu"]);
}
