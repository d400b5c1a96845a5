//! Emitted C, as someone who builds it into a program of their own meets it.

use super::single;
use foldwork::{Format, Order};
use std::process::Command;

fn emit(source: &str) -> String {
    single(source, Order::Tree).call().emit(Format::C).unwrap()
}

/// Builds the files with every common warning as an error, and gives what the program prints.
fn build_and_run(files: &[String]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-march=native", "-Wall", "-Wextra", "-Werror", "-o", "main"]);
    for (n, text) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{n}.c")), text).unwrap();
        cc.arg(format!("{n}.c"));
    }
    let built = cc.arg("-lm").current_dir(&folder).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("main")).output().unwrap();
    assert!(ran.status.success());
    String::from_utf8(ran.stdout).unwrap()
}

/// A `main` with these statements, after the prototypes in the headings of `kernels`.
fn with_main(mut kernels: Vec<String>, statements: &str) -> Vec<String> {
    let prototype = |text: &String| {
        text.lines()
            .find_map(|line| line.strip_prefix(" * int fw_").map(|rest| format!("int fw_{rest}\n")))
    };
    let prototypes: String = kernels.iter().filter_map(prototype).collect();
    kernels.push(format!(
        "#include <stdint.h>\n#include <stdio.h>\n{prototypes}int main(void) {{ {statements} }}\n"
    ));
    kernels
}

#[test]
fn the_heading_has_a_prototype_that_compiles_whatever_the_names() {
    let awkward = emit(
        "int = 2; input float[int]; system ((i) | 0 <= i < int) { y(i) = 2 * float[i]; }
         output float[int] ((i) | 0 <= i < int) : float[i] = y(i);",
    );
    let main = r#"float x[] = {1, -5}, y[2]; int64_t at;
        if (fw_test(2, x, y) || fw_iamax(2, x, &at) || !fw_iamax(-1, x, &at)) return 1;
        printf("%g %d", y[1], (int)at);"#;
    assert_eq!(build_and_run(&with_main(vec![awkward, emit("iamax")], main)), "-10 1");
}

#[test]
fn an_output_may_replace_the_input_that_the_heading_names() {
    let kernels = ["axpy", "rot", "running_sum", "gemv"].map(emit);
    assert!(kernels[0].contains("Z[N], which may be the very array X or Y"));
    assert!(kernels[2..].iter().all(|text| !text.contains("may be the very array")));
    // Large enough to be written past the cache, and not aligned.
    let main = r#"enum { N = 3000001 };
        static float x[N + 1], y[N + 1], z[N + 2];
        const float two = 2, three = 3;
        int wrong = 0;
        for (int i = 0; i <= N; i++) x[i] = i % 101, y[i] = i % 7;
        fw_axpy(N, x, y, &two, z + 1);
        fw_axpy(N, x, y, &two, y);
        fw_rot(N, x, y, &two, &three, x, y);
        for (int i = 0; i < N; i++) {
            const int a = i % 101, b = 2 * a + i % 7;
            wrong += z[i + 1] != b || x[i] != 2 * a + 3 * b || y[i] != 2 * b - 3 * a;
        }
        printf("%d %g %g", wrong, z[0], z[N + 1]);"#;
    assert_eq!(build_and_run(&with_main(kernels.into(), main)), "0 0 0");
}
