//! The emitted C under other compilers, other flags and other processors than this machine's.

use crate::operations::{all_operations, check_operations, edges};
use crate::support::{Array, assert_same, interpret};
use foldwork_ir::Type::{self, *};
use foldwork_ir::Value;
use foldwork_native::Compiler;
use std::path::Path;
use std::process::{Command, Output};

/// One of the compilers that `scripts/test` installs.
fn old(name: &str) -> String {
    let program = if name.starts_with("gcc") { "x86_64-conda-linux-gnu-gcc" } else { "clang" };
    format!("{}/../../../.compilers/{name}/bin/{program}", env!("CARGO_MANIFEST_DIR"))
}

fn shell(folder: &Path, line: &str) -> Output {
    Command::new("sh").args(["-c", line]).current_dir(folder).output().unwrap()
}

/// Runs a line of shell beside `kernel.c`, and gives what it prints.
fn beside(source: &str, line: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("kernel.c"), source).unwrap();
    let ran = shell(folder.path(), line);
    assert!(ran.status.success(), "{line}\n{}", String::from_utf8_lossy(&ran.stderr));
    ran.stdout
}

fn refusal(cc: &str) -> String {
    let source = foldwork_cpu::emit(&all_operations(U8));
    Compiler::new(cc).unwrap().with_cache(None).build(&source).err().unwrap().to_string()
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs gcc 8 and 9, and clang 8"]
fn the_oldest_compilers_work_and_an_older_one_is_refused() {
    for (ty, cc) in [(F32, "gcc9"), (U8, "gcc9"), (F64, "clang8"), (I16, "clang8")] {
        check_operations(ty, &old(cc));
    }
    let message = refusal(&old("gcc8"));
    assert!(message.contains("needs gcc 9") && message.lines().count() == 1, "{message}");
}

#[test]
#[ignore = "needs gcc"]
fn a_wrapper_cannot_bring_in_unsound_arithmetic() {
    let message = refusal(r#"sh -c 'exec gcc "$@" -fno-signed-zeros' sh"#);
    assert!(message.contains("needs IEEE 754"), "{message}");
}

/// The wrapper has the last word, as a user has who builds the emitted file.
#[test]
#[ignore = "needs clang"]
fn the_file_undoes_what_clang_may_assume() {
    check_operations(F32, r#"sh -c 'exec clang "$@" -fno-honor-infinities -fno-signed-zeros' sh"#);
}

/// Only the instructions are compared, so AVX-512 is covered on any machine.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs gcc"]
fn intel_syntax_gives_the_same_instructions() {
    for (ty, march) in [(F32, "haswell"), (U8, "icelake-server")] {
        let source = foldwork_cpu::emit(&all_operations(ty));
        let object = |syntax| {
            let flags = format!("-O1 -march={march} -masm={syntax}");
            beside(&source, &format!("gcc {flags} -c kernel.c && objdump -d kernel.o"))
        };
        assert!(object("att") == object("intel"), "{ty} on {march}");
    }
    let templates = [
        include_str!("../../src/helpers.h"),
        include_str!("../../src/gathers.h"),
        include_str!("../../src/partial.h"),
    ];
    for line in templates.concat().lines().filter(|line| line.contains("__asm__(\"v")) {
        assert!(line.contains("|%0") || line.contains(" %0, %0\""), "one syntax only: {line}");
    }
}

#[test]
#[ignore = "needs gcc for aarch64 and qemu-aarch64"]
fn every_operation_on_neon() {
    [F32, F64, I8, U32].into_iter().for_each(check_on_neon);
}

fn check_on_neon(ty: Type) {
    let kernel = all_operations(ty);
    let mut edges = edges(ty);
    let signalling = Value::float(ty, f64::INFINITY).bits() | 1;
    edges.push(Value::from_bits(ty, signalling));
    let (a, b): (Vec<Value>, Vec<Value>) =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).unzip();
    let (n, inputs) = (a.len(), [Array::new(ty, &a, 0), Array::new(ty, &b, 0)]);

    let mut source = foldwork_cpu::emit(&kernel);
    let types: Vec<Type> = kernel.outputs().map(|id| kernel.arena[id].ty).collect();
    for (name, input) in ["a", "b"].into_iter().zip(&inputs) {
        let bytes: String = input.bytes().iter().map(|byte| format!("{byte},")).collect();
        source += &format!("_Alignas(8) static const unsigned char {name}[] = {{{bytes}}};\n");
    }
    let outputs: String = (0..types.len()).map(|k| format!(", (void *)out[{k}]")).collect();
    source += &format!(
        "#include <stdio.h>\nstatic int64_t out[{}][{n}];\nint main(void) {{\n\
         return fw_pointwise({n}, (void *)a, (void *)b{outputs}) || !fwrite(out, sizeof out, 1, stdout);\n}}\n",
        types.len()
    );
    let line = "aarch64-linux-gnu-gcc -O1 -static kernel.c -lm -o main && qemu-aarch64 main";
    let printed = beside(&source, line);

    let read = |(&ty, bytes)| (0..n).map(|k| Value::read(ty, bytes, k).unwrap()).collect();
    let found = types.iter().zip(printed.chunks(8 * n)).map(read).collect();
    let expected = interpret(&kernel, &[Value::from(n as i64)], &inputs);
    assert_same(&kernel, &found, &expected, || format!("{ty} on NEON"));
}
