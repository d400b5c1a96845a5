//! The emitted C, run on buffers of exactly their sizes under AddressSanitizer and UBSan.

use super::{SIZES, Subject, WIDTH_DEPENDENT, seeds};
use crate::support::compilers;
use foldwork_ir::Verified;
use std::process::Command;

/// A program that calls the kernel at each size, on noise.
fn program(subject: &Subject, kernel: &Verified) -> String {
    let mut text = crate::support::emit(kernel);
    text += "static void *noise(size_t size) {\n\
             unsigned char *bytes = malloc(size);\n\
             while (size--) bytes[size] = rand();\n\
             return bytes;\n}\n\
             int main(void) {\n";
    for (n, size) in SIZES.into_iter().chain([(70, 40)]).enumerate() {
        let params = subject.params(size, n as i32 % 7 - 1);
        let buffers = kernel.inputs().chain(kernel.outputs());
        let buffers =
            buffers.map(|id| format!("noise({})", kernel.byte_length(id, &params).unwrap()));
        let arguments: Vec<String> =
            params.iter().map(ToString::to_string).chain(buffers).collect();
        text += &format!("if ({}({})) return 1;\n", kernel.symbol(), arguments.join(", "));
    }
    text + "}\n"
}

#[test]
#[ignore = "needs gcc's sanitizers"]
fn filters_stay_within_their_buffers() {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("filter.c"), folder.path().join("filter"));
    let blur = include_str!("../../../../../../docs/MFG/box_blur.mfg");
    // gcc checks no gather instruction, so the filter that has most of them gets 16-byte vectors.
    let texts = [blur, WIDTH_DEPENDENT].map(str::to_owned).into_iter();
    for (text, cc) in texts
        .chain(seeds(3000, 3).map(foldwork_stress::stencils))
        .zip(compilers("gcc").iter().cycle())
    {
        let subject = Subject::new(&text);
        std::fs::write(&source, program(&subject, &subject.plain)).unwrap();
        let mut build = Command::new("gcc");
        build.args(["-O1", "-march=native"]).args(cc.split(' ').skip(1));
        build.args([
            "-fsanitize=address,undefined,float-cast-overflow",
            "-fno-sanitize-recover=all",
        ]);
        build.arg(&source).arg("-lm").arg("-o").arg(&binary);
        for command in [&mut build, Command::new(&binary).env("ASAN_OPTIONS", "detect_leaks=0")] {
            let output = command.output().unwrap();
            assert!(
                output.status.success(),
                "{cc}\n{text}\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}
