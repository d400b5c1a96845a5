//! From a lowered kernel to something that runs or can be read. Each target has a file of its own.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod interp;
mod rvv;
mod rvv_native;
mod wgsl;

use crate::{Error, Format, Options, Order, Target};
use foldwork_ir::{Arguments, Kernel, Verified};
use std::time::{Duration, Instant};

/// How a run went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The order of the float arithmetic.
    pub order: Order,
    /// What ran the kernel: the interpreter, if the CPU was asked for and there is no C compiler.
    pub target: Target,
    /// The time that this call spent on checks and compilation, or on finding the result cached.
    pub compile: Duration,
    /// The time in the kernel.
    pub kernel: Duration,
    /// The instructions that the kernel retired, on [`Target::Rvv`].
    pub instructions: Option<u64>,
    /// The device that ran the kernel, on [`Target::Gpu`].
    pub adapter: Option<String>,
    /// The time spent copying to and from that device, which is not in `kernel`.
    pub transfer: Option<Duration>,
}

impl Report {
    pub(crate) fn new(order: Order, target: Target) -> Report {
        Report {
            order,
            target,
            compile: Duration::ZERO,
            kernel: Duration::ZERO,
            instructions: None,
            adapter: None,
            transfer: None,
        }
    }
}

/// A kernel made ready for one target.
trait Runner: Send + Sync {
    fn target(&self) -> Target;

    /// Checks the arguments and runs. A target that measures more says so in the report.
    fn run(
        &self,
        kernel: &Verified,
        arguments: &mut Arguments,
        report: &mut Report,
    ) -> Result<(), Error>;
}

pub(crate) struct Compiled {
    pub(crate) kernel: Verified,
    pub(crate) warnings: Vec<String>,
    order: Order,
    runner: Box<dyn Runner>,
}

impl Compiled {
    pub(crate) fn new(
        scalable: Kernel,
        order: Order,
        options: &Options,
    ) -> Result<Compiled, Error> {
        let mut warnings = Vec::new();
        let kernel = optimise(scalable.clone(), Some(options.vscale()))?;
        let runner = match options.target {
            Target::Cpu => cpu::build(&kernel, options, &mut warnings)?,
            Target::Interp => Box::new(interp::Interpreter),
            Target::Verilog => return Err(crate::hardware::needs_array()),
            Target::Rvv => rvv::build(scalable, &kernel, options)?,
            #[cfg(feature = "gpu")]
            Target::Gpu => gpu::build(&kernel)?,
            #[cfg(not(feature = "gpu"))]
            Target::Gpu => {
                return Err(Error::usage("this build of Foldwork lacks the `gpu` feature"));
            }
        };
        Ok(Compiled { kernel, warnings, order, runner })
    }

    pub(crate) fn target(&self) -> Target {
        self.runner.target()
    }

    pub(crate) fn run(&self, arguments: &mut Arguments) -> Result<Report, Error> {
        let mut report = Report::new(self.order, self.target());
        let start = Instant::now();
        self.runner.run(&self.kernel, arguments, &mut report)?;
        if report.transfer.is_none() {
            report.kernel = start.elapsed();
        }
        Ok(report)
    }
}

/// The passes that all languages and targets share. With no `vscale`, the code must ask the machine.
pub(crate) fn optimise(mut kernel: Kernel, vscale: Option<i64>) -> Result<Verified, Error> {
    vscale.into_iter().for_each(|vscale| kernel.fix_vscale(vscale));
    foldwork_folds::split(&mut kernel);
    kernel.verify().map_err(Error::internal)
}

pub(crate) fn emit(kernel: Kernel, format: Format, options: &Options) -> Result<String, Error> {
    let stated = options.vlen.map(|_| options.vscale());
    Ok(match format {
        Format::C => foldwork_cpu::emit(&optimise(kernel, Some(options.vscale()))?),
        Format::Rvv => rvv::assemble(kernel, options)?.text,
        Format::Llvm => foldwork_llvm::emit(&optimise(kernel, stated)?).map_err(Error::usage)?,
        Format::Wgsl => wgsl::emit(kernel, options)?,
        Format::Verilog => return Err(crate::hardware::needs_array()),
        Format::Ir => optimise(kernel, stated)?.to_string(),
    })
}

pub(crate) fn explain(kernel: Kernel, order: Order, options: &Options) -> Result<String, Error> {
    let costs = match options.target {
        Target::Rvv => rvv::assemble(kernel.clone(), options)?.notes,
        Target::Gpu => wgsl::notes(kernel.clone(), options)?,
        _ => Vec::new(),
    };
    let kernel = optimise(kernel, Some(options.vscale()))?;
    let no_folds = kernel.notes.is_empty().then(|| "It has no folds.".to_owned());
    Ok(list_notes(&kernel, costs.into_iter().chain(no_folds), order, options))
}

/// A heading, the kernel's own notes, and `more`.
pub(crate) fn list_notes(
    kernel: &Kernel,
    more: impl IntoIterator<Item = String>,
    order: Order,
    options: &Options,
) -> String {
    let mut text = format!("{}: {order} order, target {}\n", kernel.name, options.target);
    for note in kernel.notes.iter().cloned().chain(more) {
        text += &format!("- {}\n", note.replace('\n', "\n  "));
    }
    text
}
