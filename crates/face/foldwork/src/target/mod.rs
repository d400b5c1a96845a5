//! From a lowered kernel to something that runs or can be read. Each target has a file of its own.

mod cpu;
mod draft;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod interp;
mod narrow;
mod rvv;
mod rvv_native;
mod wgsl;

use crate::{Error, Format, Options, Order, Target};
use cpu::Lookup;
use foldwork_abi::Export;
use foldwork_diagnostic::Source;
use foldwork_ir::{Arguments, Kernel, Value, Verified};
use foldwork_passes::pipeline::{self, Target as Pipeline};
use std::any::Any;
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
trait Runner: Any + Send + Sync {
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
    /// Before any pass.
    pub(crate) lowered: Kernel,
    pub(crate) warnings: Vec<String>,
    /// See [`draft`].
    pub(crate) is_draft: bool,
    /// It is for [short rows](narrow) of one length.
    pub(crate) is_narrow: bool,
    /// The places of the lengths of rows that are not built in.
    open_rows: Vec<usize>,
    order: Order,
    runner: Box<dyn Runner>,
}

/// A kernel after its passes, with the fields of those names in [`Compiled`].
struct Optimised {
    kernel: Verified,
    lowered: Kernel,
    is_narrow: bool,
    open_rows: Vec<usize>,
}

impl Optimised {
    fn for_all(lowered: Kernel, kernel: Verified) -> Optimised {
        Optimised { kernel, lowered, is_narrow: false, open_rows: Vec::new() }
    }

    fn new(lowered: Kernel, target: Target, params: &[Value]) -> Result<Optimised, Error> {
        if target != Target::Cpu {
            let kernel = optimise(lowered.clone(), passes_for(target), None)?;
            return Ok(Optimised::for_all(lowered, kernel));
        }
        let mut open_rows = foldwork_passes::row_lengths(&lowered);
        let values = narrow::values(&lowered, &open_rows, params);
        open_rows.retain(|&open| values.iter().all(|&(place, _)| place != open));
        let kernel = pipeline::for_values(lowered.clone(), &values).map_err(Error::internal)?;
        Ok(Optimised { kernel, lowered, is_narrow: !values.is_empty(), open_rows })
    }

    fn run_by(self, runner: Box<dyn Runner>, order: Order, warnings: Vec<String>) -> Compiled {
        let Optimised { kernel, lowered, is_narrow, open_rows } = self;
        Compiled { kernel, lowered, warnings, is_draft: false, is_narrow, open_rows, order, runner }
    }
}

impl Compiled {
    /// A kernel for all calls.
    pub(crate) fn new(kernel: Kernel, order: Order, options: &Options) -> Result<Compiled, Error> {
        Compiled::for_call(kernel, order, options, &[])
    }

    /// One that may serve only calls with rows as long as these parameters give.
    pub(crate) fn for_call(
        scalable: Kernel,
        order: Order,
        options: &Options,
        params: &[Value],
    ) -> Result<Compiled, Error> {
        let mut warnings = Vec::new();
        let mut lowered = scalable.clone();
        lowered.fix_vscale(options.vscale());
        let optimised = Optimised::new(lowered, options.target, params)?;
        let kernel = &optimised.kernel;
        let runner = match options.target {
            Target::Cpu => cpu::build(kernel, options, &mut warnings)?,
            Target::Interp => Box::new(interp::Interpreter),
            Target::Verilog => return Err(crate::hardware::needs_array()),
            Target::Rvv => rvv::build(scalable, kernel, options)?,
            #[cfg(feature = "gpu")]
            Target::Gpu => gpu::build(kernel, options)?,
            #[cfg(not(feature = "gpu"))]
            Target::Gpu => {
                return Err(Error::usage("this build of Foldwork lacks the `gpu` feature"));
            }
        };
        Ok(optimised.run_by(runner, order, warnings))
    }

    /// For the CPU: a draft for a call with these parameters, if that saves time, and else the
    /// kernel. Only if it `may_narrow` are short rows built in.
    pub(crate) fn soonest(
        lowered: Kernel,
        order: Order,
        options: &Options,
        params: &[Value],
        may_narrow: bool,
    ) -> Result<Compiled, Error> {
        let (mut warnings, mut is_draft) = (Vec::new(), false);
        let mut optimised =
            Optimised::new(lowered, Target::Cpu, if may_narrow { params } else { &[] })?;
        let Optimised { kernel, lowered, .. } = &mut optimised;
        let runner = match cpu::look_up(kernel, options) {
            Lookup::Found(runner) => runner,
            Lookup::Missing(compiler)
                if let Some(draft) = draft::of(lowered, kernel, order, params)? =>
            {
                (*kernel, is_draft) = (draft.kernel, true);
                cpu::compile(&compiler.hasty(draft.effort), kernel, options)?
            }
            _ => cpu::build(kernel, options, &mut warnings)?,
        };
        Ok(Compiled { is_draft, ..optimised.run_by(runner, order, warnings) })
    }

    /// For the CPU, with further outputs that count how each loop fares. `None` if no loop's way
    /// depends on the data.
    pub(crate) fn counting(
        mut lowered: Kernel,
        order: Order,
        options: &Options,
    ) -> Result<Option<Compiled>, Error> {
        lowered.fix_vscale(options.vscale());
        let kernel =
            pipeline::run(lowered.clone(), &pipeline::counting()).map_err(Error::internal)?;
        if kernel.outputs().count() == lowered.outputs().count() {
            return Ok(None);
        }
        let runner = cpu::build(&kernel, options, &mut Vec::new())?;
        Ok(Some(Optimised::for_all(lowered, kernel).run_by(runner, order, Vec::new())))
    }

    /// Whether a call would gain by a kernel for its [short rows](narrow).
    pub(crate) fn is_too_general(&self, params: &[Value]) -> bool {
        !narrow::values(&self.lowered, &self.open_rows, params).is_empty()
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

/// The stage of the IR before any pass.
const LOWERED: &str = "lowered";

fn passes_for(target: Target) -> Pipeline {
    match target {
        Target::Cpu => Pipeline::Cpu,
        Target::Interp | Target::Verilog => Pipeline::Interpreter,
        Target::Rvv => Pipeline::Rvv,
        Target::Gpu => Pipeline::Gpu,
    }
}

/// With no `vscale`, the code must ask the machine.
pub(crate) fn optimise(
    mut kernel: Kernel,
    pipeline: Pipeline,
    vscale: Option<i64>,
) -> Result<Verified, Error> {
    vscale.into_iter().for_each(|vscale| kernel.fix_vscale(vscale));
    pipeline.optimise(kernel).map_err(Error::internal)
}

pub(crate) fn optimise_for(kernel: Kernel, options: &Options) -> Result<Verified, Error> {
    optimise(kernel, passes_for(options.target), Some(options.vscale()))
}

pub(crate) fn emit(kernel: Kernel, format: Format, options: &Options) -> Result<String, Error> {
    if options.stage.is_some() && format != Format::Ir {
        return Err(Error::usage("only the IR has stages: use `--to ir`"));
    }
    let stated = options.vlen.map(|_| options.vscale());
    Ok(match format {
        Format::C => foldwork_cpu::emit(&optimise(kernel, Pipeline::Cpu, Some(options.vscale()))?),
        Format::Rvv => rvv::assemble(kernel, options)?.text,
        Format::Llvm => foldwork_llvm::emit(&optimise(kernel, Pipeline::Llvm, stated)?),
        Format::Wgsl => wgsl::emit(kernel, options)?,
        Format::Verilog => return Err(crate::hardware::needs_array()),
        Format::Ir => at_stage(kernel, options)?.to_string(),
    })
}

/// The same for a kernel that has been given a prototype.
pub(crate) fn emit_as(
    kernel: Kernel,
    format: Format,
    options: &Options,
    export: &Export,
) -> Result<String, Error> {
    match format {
        Format::C => Ok(foldwork_cpu::emit_as(
            &optimise(kernel, Pipeline::Cpu, Some(options.vscale()))?,
            export,
        )),
        Format::Rvv => Ok(rvv::assemble_as(kernel, options, export)?.text),
        _ => emit(kernel, format, options),
    }
}

/// The kernel after the pass that the options name, or else as the target's back end gets it.
fn at_stage(mut kernel: Kernel, options: &Options) -> Result<Verified, Error> {
    let mut passes = passes_for(options.target).passes();
    if let Some(stage) = &options.stage {
        let names: Vec<&str> =
            [LOWERED].into_iter().chain(passes.iter().map(|pass| pass.name)).collect();
        let count = names.iter().position(|name| name == stage).ok_or_else(|| {
            let (target, names) = (options.target, names.join(", "));
            Error::usage(format_args!(
                "`{stage}` is no stage; for the target {target} they are {names}"
            ))
        })?;
        passes.truncate(count);
    }
    let asks_machine = options.target == Target::Rvv || options.stage.as_deref() == Some(LOWERED);
    if !asks_machine {
        kernel.fix_vscale(options.vscale());
    }
    pipeline::run(kernel, &passes).map_err(Error::internal)
}

/// A heading, the kernel's own notes, and the back end's.
pub(crate) fn explain(
    kernel: Kernel,
    source: &Source,
    order: Order,
    options: &Options,
) -> Result<String, Error> {
    let costs = match options.target {
        Target::Rvv => rvv::assemble(kernel.clone(), options)?.notes,
        Target::Gpu => wgsl::notes(kernel.clone(), options)?,
        _ => Vec::new(),
    };
    let kernel = optimise_for(kernel, options)?;
    let notes = kernel.explain(Some(source));
    let no_folds = notes.is_empty().then(|| "It has no folds.".to_owned());
    let mut text = format!("{}: {order} order, target {}\n", kernel.name, options.target);
    for note in notes.into_iter().chain(costs).chain(no_folds) {
        text += &format!("- {}\n", note.replace('\n', "\n  "));
    }
    let text = foldwork_loops::spell_extents(text, &kernel);
    Ok(foldwork_sure::spell_counters(&text, source.text()))
}
