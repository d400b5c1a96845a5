//! RISC-V vector assembly on a processor that has the V extension. It goes into a C file, and so is
//! compiled, cached and called like any kernel for the CPU.

use super::{Report, Runner};
use crate::{Error, Options, Target};
use foldwork_ir::{Arguments, Expr, Kernel, Role, Type, Verified};
use foldwork_native::{self as native, Compiler, Library};
use std::sync::LazyLock;

/// A kernel whose one output is the processor's VLEN, or 0. Some vendors' Linux reports the draft
/// 0.7.1 as V. That has no `ta, ma`, and answers them with a length of 0.
const PROBE: &str = r#"
#include <sys/auxv.h>
int fw_entry(void *const *args, const void *pool) {
    long bytes = 0;
    if (getauxval(AT_HWCAP) >> ('V' - 'A') & 1)
        __asm__ volatile(".option push\n.option arch, +v\nvsetvli %0, zero, e8, m1, ta, ma\n.option pop" : "=r"(bytes));
    *(long *)args[0] = 8 * bytes;
    return 0;
}
"#;

static HOST_VLEN: LazyLock<Option<u32>> =
    LazyLock::new(|| if cfg!(target_arch = "riscv64") { probe() } else { None });

fn probe() -> Option<u32> {
    let mut signature = Kernel::new("probe");
    signature.arena.new_buffer("vlen", Type::I64, Vec::new(), Role::Output);
    let mut vlen = 0i64;
    let outputs = vec![bytemuck::bytes_of_mut(&mut vlen)];
    let library = Compiler::from_env().ok()?.build(PROBE).ok()?;
    let mut arguments = Arguments { outputs, ..Arguments::default() };
    library.call(&signature.verify().ok()?, &mut arguments, 1).ok()?;
    u32::try_from(vlen).ok().filter(|&vlen| vlen > 0)
}

/// Whether this machine can stand for the one that the options describe.
pub(super) fn suits(kernel: &Kernel, options: &Options) -> bool {
    HOST_VLEN.is_some_and(|host| gives_the_same(host, kernel, options))
}

/// Only scalable vectors let a result, or an array's shape, depend on the machine's VLEN.
fn gives_the_same(host_vlen: u32, kernel: &Kernel, options: &Options) -> bool {
    let arena = &kernel.arena;
    let extents = arena.buffers().flat_map(|(_, buffer)| buffer.shape.iter().copied());
    let mut nodes = arena.nodes_in(&kernel.body).into_iter().chain(arena.nodes(extents));
    let is_scalable = nodes.any(|id| arena[id] == Expr::VScale);
    host_vlen == options.vlen_or_least() || (options.vlen.is_none() && !is_scalable)
}

struct Native(Library);

pub(super) fn build(kernel: &Verified, assembly: &str) -> Result<Box<dyn Runner>, Error> {
    let compiler = Compiler::from_env().map_err(Error::machine)?;
    Ok(Box::new(Native(compiler.build(&wrap(kernel, assembly)).map_err(Error::machine)?)))
}

/// C that holds the assembly, and the entry that a [`Library`] calls.
fn wrap(kernel: &Kernel, assembly: &str) -> String {
    let symbol = kernel.symbol();
    let text = format!(".pushsection .text\n.option push\n.option arch, +v\n{assembly}");
    let text = format!("{text}.hidden {symbol}\n.option pop\n.popsection\n");
    let escape = |byte: u8| match byte {
        b' ' | b',' | b'.' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let literal: String = text.bytes().map(escape).collect();
    let params = kernel.params.iter().map(|&param| match kernel.arena[param].ty {
        Type::F32 => "float".to_owned(),
        Type::F64 => "double".to_owned(),
        ty => format!("__{}INT{}_TYPE__", if ty.is_signed() { "" } else { "U" }, 8 * ty.bytes()),
    });
    let arrays = kernel.inputs().chain(kernel.outputs()).map(|_| "void *".to_owned());
    let types: Vec<String> = params.chain(arrays).collect();
    let values = types.iter().enumerate().map(|(n, ty)| {
        if n < kernel.params.len() { format!("*({ty} *)args[{n}]") } else { format!("args[{n}]") }
    });
    format!(
        "__asm__(\"{literal}\");\nint {symbol}({});\n\
         int fw_entry(void *const *args, const void *pool) {{ return {symbol}({}); }}\n",
        types.join(", "),
        values.collect::<Vec<_>>().join(", ")
    )
}

impl Runner for Native {
    fn target(&self) -> Target {
        Target::Rvv
    }

    fn run(
        &self,
        kernel: &Verified,
        arguments: &mut Arguments,
        _: &mut Report,
    ) -> Result<(), Error> {
        self.0.call(kernel, arguments, 1).map_err(|error| match error {
            native::Error::Call(_) | native::Error::Sizes => Error::usage(error),
            _ => Error::machine(error),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    /// Loads a library as we do, and prints what its entry makes of a size, an array and an output.
    const LOADER: &str = r#"
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            long size = 1000, out = -1;
            double x[1000];
            for (int i = 0; i < size; i++) x[i] = i == 613 ? -99 : i % 50;
            int (*entry)(void **, void *) = dlsym(dlopen("./kernel.so", RTLD_NOW), "fw_entry");
            int status = entry((void *[]){ARGUMENTS}, 0);
            printf("%d %ld", status, out);
        }"#;

    fn on_a_board(source: &str, arguments: &str, cpus: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("kernel.c"), source).unwrap();
        std::fs::write(folder.path().join("main.c"), LOADER).unwrap();
        let shell = |line: &str| {
            let ran = Command::new("sh").args(["-c", line]).current_dir(&folder).output().unwrap();
            assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
            String::from_utf8(ran.stdout).unwrap()
        };
        shell("riscv64-linux-gnu-gcc -O2 -fPIC -shared kernel.c -o kernel.so");
        shell(&format!("riscv64-linux-gnu-gcc '-DARGUMENTS={arguments}' main.c -o main"));
        let run = |cpu| shell(&format!("qemu-riscv64 -L /usr/riscv64-linux-gnu -cpu {cpu} main"));
        cpus.iter().map(run).collect()
    }

    const BOARDS: [&str; 2] =
        ["rv64,v=true,vext_spec=v1.0,vlen=128", "rv64,v=true,vext_spec=v1.0,vlen=256"];

    #[test]
    #[ignore = "needs gcc for RISC-V, and qemu"]
    fn the_probe_finds_the_vlen() {
        let found = on_a_board(PROBE, "&out", &[BOARDS[0], BOARDS[1], "rv64"]);
        assert_eq!(found, ["0 128", "0 256", "0 0"]);
    }

    #[test]
    #[ignore = "needs gcc for RISC-V, and qemu"]
    fn wrapped_assembly_loads_and_runs() {
        let program = crate::Program::open("iamax", &Options::default()).unwrap();
        let assembly = program.call().emit(crate::Format::Rvv).unwrap();
        let mut kernel = Kernel::new("iamax");
        kernel.params.push(kernel.arena.new_var("N", Type::I64));
        kernel.arena.new_buffer("X", Type::F64, Vec::new(), Role::Input);
        kernel.arena.new_buffer("R", Type::I64, Vec::new(), Role::Output);
        let source = wrap(&kernel, &format!("# \"a\\ name??/\" é\n{assembly}"));
        assert_eq!(on_a_board(&source, "&size,x,&out", &BOARDS), ["0 613"; 2]);
    }

    #[test]
    fn a_stated_vlen_or_scalable_vectors_need_that_very_machine() {
        let (plain, mut scalable) = (Kernel::new("plain"), Kernel::new("scalable"));
        let vscale = scalable.arena.make(Expr::VScale);
        scalable.arena.new_buffer("out", Type::F32, vec![vscale], Role::Output);
        let suits =
            |kernel, vlen| gives_the_same(256, kernel, &Options { vlen, ..Options::default() });
        assert!(suits(&plain, None) && suits(&scalable, Some(256)));
        assert!(!suits(&plain, Some(128)) && !suits(&plain, Some(512)) && !suits(&scalable, None));
    }
}
