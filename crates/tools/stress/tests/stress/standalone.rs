//! Emitted code, built as a user would build it, in a program whose arrays have exactly their sizes.

use crate::trial::{Outcome, Trial};
use foldwork::Format;
use foldwork_cleanup::Scratch;
use foldwork_ir::{Kernel, Type};
use std::process::Command;

pub(crate) struct Build {
    pub(crate) format: Format,
    pub(crate) compiler: String,
    /// What starts the program, such as an emulator.
    pub(crate) launcher: String,
}

/// The file named first holds each parameter, each input after its length, and each output's length.
/// The outputs go to standard output. A refusal is status 77.
const DRIVER: &str = r#"
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int KERNEL(PROTOTYPE);
int main(int count, char **words) {
    FILE *file = fopen(words[1], "rb");
    void *a[INPUTS + OUTPUTS];
    uint64_t length[INPUTS + OUTPUTS];
    for (int n = 0; n < INPUTS + OUTPUTS; n++) {
        if (!fread(&length[n], 8, 1, file)) abort();
        a[n] = memset(malloc(length[n]), 0x55, length[n]);
        if (n < INPUTS && fread(a[n], 1, length[n], file) != length[n]) abort();
    }
    if (KERNEL(ARGUMENTS)) exit(77);
    for (int n = INPUTS; n < INPUTS + OUTPUTS; n++) fwrite(a[n], 1, length[n], stdout);
    for (int n = 0; n < INPUTS + OUTPUTS; n++) free(a[n]);
}
"#;

impl Build {
    /// `code` is what was emitted for `kernel`.
    pub(crate) fn run(&self, kernel: &Kernel, code: &str, trials: &[&Trial]) -> Vec<Outcome> {
        let scratch = Scratch::new().unwrap();
        let write =
            |name: &str, bytes: &[u8]| std::fs::write(scratch.path().join(name), bytes).unwrap();
        let shell = |line: String| {
            Command::new("sh").args(["-c", &line]).current_dir(scratch.path()).output().unwrap()
        };
        let source = if self.format == Format::C { "kernel.c" } else { "kernel.ll" };
        write(source, code.as_bytes());
        write("main.c", driver(kernel).as_bytes());
        let built = shell(format!("{} main.c {source} -lm -o main", self.compiler));
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let run = |trial: &&Trial| {
            write("arguments", &arguments(trial));
            let ran = shell(format!("{} ./main arguments", self.launcher));
            if ran.status.code() == Some(77) {
                return Err("the kernel refuses".to_owned());
            }
            let printed = String::from_utf8_lossy(&ran.stderr);
            assert!(ran.status.success(), "{} at {:?}\n{printed}", ran.status, trial.params);
            let mut rest = &ran.stdout[..];
            Ok(trial.output_lengths().map(|n| rest.split_off(..n).unwrap().to_vec()).collect())
        };
        trials.iter().map(run).collect()
    }
}

fn driver(kernel: &Kernel) -> String {
    let scalar = |ty: Type| match ty {
        Type::F32 => "float".to_owned(),
        Type::F64 => "double".to_owned(),
        _ => format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, ty.bits()),
    };
    let (inputs, outputs) =
        (kernel.params.len() + kernel.inputs().count(), kernel.outputs().count());
    let (types, arguments): (Vec<String>, Vec<String>) = (0..inputs + outputs)
        .map(|n| match kernel.params.get(n).map(|&var| scalar(kernel.arena[var].ty)) {
            Some(ty) => (ty.clone(), format!("*({ty} *)a[{n}]")),
            None => ("void *".to_owned(), format!("a[{n}]")),
        })
        .unzip();
    let (symbol, types, arguments) = (kernel.symbol(), types.join(", "), arguments.join(", "));
    format!(
        "#define KERNEL {symbol}\n#define PROTOTYPE {types}\n#define ARGUMENTS {arguments}\n\
         #define INPUTS {inputs}\n#define OUTPUTS {outputs}{DRIVER}"
    )
}

fn arguments(trial: &Trial) -> Vec<u8> {
    let params: Vec<_> = trial.params.iter().map(|value| value.bits().to_le_bytes()).collect();
    let mut bytes = Vec::new();
    for array in params.iter().map(|param| &param[..]).chain(trial.arrays(&trial.kernel)) {
        bytes.extend((array.len() as u64).to_le_bytes());
        bytes.extend_from_slice(array);
    }
    bytes.extend(trial.output_lengths().flat_map(|length| (length as u64).to_le_bytes()));
    bytes
}
