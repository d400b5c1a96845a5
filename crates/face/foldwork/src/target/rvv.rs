//! RISC-V vector assembly as a target, run under qemu.

use super::{Pipeline, Report, Runner, optimise};
use crate::{Error, Options, Order, Target};
use foldwork_abi::Export;
use foldwork_ir::{Arguments, Kernel, Verified};
use foldwork_qemu::{Call, Executable, Machine, Toolchain};
use foldwork_rvv::Assembly;

struct Emulated {
    executable: Executable,
    machine: Machine,
}

/// The code asks the machine for the size of scalable vectors, so it serves every greater VLEN too.
pub(super) fn assemble(kernel: Kernel, options: &Options) -> Result<Assembly, Error> {
    assemble_for(kernel, choices(options))
}

pub(super) fn assemble_as(
    kernel: Kernel,
    options: &Options,
    export: &Export,
) -> Result<Assembly, Error> {
    foldwork_rvv::emit_as(&optimise(kernel, Pipeline::Rvv, None)?, choices(options), export)
        .map_err(Error::usage)
}

fn assemble_for(kernel: Kernel, choices: foldwork_rvv::Options) -> Result<Assembly, Error> {
    foldwork_rvv::emit(&optimise(kernel, Pipeline::Rvv, None)?, choices).map_err(Error::usage)
}

fn choices(options: &Options) -> foldwork_rvv::Options {
    let any_order = options.order == Some(Order::Any);
    foldwork_rvv::Options { vlen: options.vlen, lmul: options.lmul, any_order, lacks_zvfh: false }
}

/// `sized` is `kernel` with the size of scalable vectors fixed.
pub(super) fn build(
    kernel: Kernel,
    sized: &Verified,
    options: &Options,
) -> Result<Box<dyn Runner>, Error> {
    if super::rvv_native::suits(&kernel, options) {
        let choices = foldwork_rvv::Options { lacks_zvfh: true, ..choices(options) };
        return super::rvv_native::build(sized, &assemble_for(kernel, choices)?.text);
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
