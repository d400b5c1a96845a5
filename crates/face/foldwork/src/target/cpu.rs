//! The kernel as C, compiled for this machine.

use super::interp::Interpreter;
use super::{Report, Runner};
use crate::{Error, Options, Target};
use foldwork_ir::{Arguments, Verified};
use foldwork_native::{self as native, Compiler, Library};

struct Cpu {
    library: Library,
    threads: usize,
}

pub(super) fn build(
    kernel: &Verified,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Box<dyn Runner>, Error> {
    let compiler = match Compiler::from_env() {
        Err(missing @ native::Error::NoCompiler { .. }) => {
            warnings.push(format!(
                "warning: {missing}, so the interpreter runs this: the results are the same, but \
                 it is slow. Install gcc or clang, or set CC."
            ));
            return Ok(Box::new(Interpreter));
        }
        found => found.map_err(Error::machine)?,
    };
    compile(&compiler, kernel, options)
}

pub(super) fn compile(
    compiler: &Compiler,
    kernel: &Verified,
    options: &Options,
) -> Result<Box<dyn Runner>, Error> {
    Ok(runner(compiler.build(&foldwork_cpu::emit(kernel)).map_err(Error::machine)?, options))
}

/// What the disk cache has of a kernel.
pub(super) enum Lookup {
    Found(Box<dyn Runner>),
    Missing(Compiler),
    NoCompiler,
}

pub(super) fn look_up(kernel: &Verified, options: &Options) -> Lookup {
    let Ok(compiler) = Compiler::from_env() else { return Lookup::NoCompiler };
    match compiler.cached(&foldwork_cpu::emit(kernel)) {
        Some(library) => Lookup::Found(runner(library, options)),
        None => Lookup::Missing(compiler),
    }
}

fn runner(library: Library, options: &Options) -> Box<dyn Runner> {
    Box::new(Cpu { library, threads: options.threads.unwrap_or_else(native::all_cores) })
}

impl Runner for Cpu {
    fn target(&self) -> Target {
        Target::Cpu
    }

    fn run(
        &self,
        kernel: &Verified,
        arguments: &mut Arguments,
        _: &mut Report,
    ) -> Result<(), Error> {
        self.library.call(kernel, arguments, self.threads).map_err(|error| match error {
            native::Error::Call(_) | native::Error::Sizes => Error::usage(error),
            _ => Error::machine(error),
        })
    }
}
