//! RISC-V vector assembly as a target, run under qemu.

use super::{Pipeline, Report, Runner, optimise};
use crate::{Error, Options, Target};
use foldwork_ir::{Arguments, Kernel, Verified};
use foldwork_qemu::{Call, Executable, Machine, Toolchain};
use foldwork_rvv::Assembly;

struct Emulated {
    executable: Executable,
    machine: Machine,
}

/// The code asks the machine for the size of scalable vectors, so it serves every greater VLEN too.
pub(super) fn assemble(kernel: Kernel, options: &Options) -> Result<Assembly, Error> {
    let options = foldwork_rvv::Options { vlen: options.vlen, lmul: options.lmul };
    foldwork_rvv::emit(&optimise(kernel, Pipeline::Rvv, None)?, options).map_err(Error::usage)
}

/// `sized` is `kernel` with the size of scalable vectors fixed.
pub(super) fn build(
    kernel: Kernel,
    sized: &Verified,
    options: &Options,
) -> Result<Box<dyn Runner>, Error> {
    if super::rvv_native::suits(&kernel, options) {
        return super::rvv_native::build(sized, &assemble(kernel, options)?.text);
    }
    let machine = Machine::new(options.vlen_or_least()).map_err(explain)?;
    let assembly = assemble(kernel, options)?;
    let toolchain = Toolchain::find().map_err(explain)?;
    let executable = toolchain.link(&[(sized, &assembly.text)]).map_err(explain)?;
    Ok(Box::new(Emulated { executable, machine }))
}

impl Runner for Emulated {
    fn target(&self) -> Target {
        Target::Rvv
    }

    fn run(
        &self,
        _: &Verified,
        arguments: &mut Arguments,
        report: &mut Report,
    ) -> Result<(), Error> {
        let mut calls = [Call { kernel: 0, arguments: std::mem::take(arguments) }];
        let retired = self.executable.run(self.machine, &mut calls);
        *arguments = std::mem::take(&mut calls[0].arguments);
        report.instructions = retired.map_err(explain)?.pop();
        Ok(())
    }
}

fn explain(error: foldwork_qemu::Error) -> Error {
    match error {
        foldwork_qemu::Error::Vlen(_) | foldwork_qemu::Error::Call(_) => Error::usage(error),
        _ => Error::machine(error),
    }
}
