//! The kernel as WGSL shaders, run on the process's one GPU device.

use super::{Compiled, Report, Runner, wgsl};
use crate::{Error, Options, Target};
use foldwork_gpu::{self as gpu, Gpu, Resident, Source, Times};
use foldwork_ir::{Arguments, Value, Verified};
use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

struct OnDevice {
    adapter: &'static str,
    runs: u32,
    /// Calls take turns, since they share the buffers.
    runner: Mutex<gpu::Runner>,
}

pub(super) fn build(kernel: &Verified, options: &Options) -> Result<Box<dyn Runner>, Error> {
    foldwork_wgsl::check(kernel).map_err(wgsl::explain)?;
    let runs = std::env::var("FOLDWORK_GPU_RUNS").map_or(Ok(1), |runs| runs.parse());
    let runs = runs.map_err(|_| Error::usage("FOLDWORK_GPU_RUNS must be a whole number"))?;
    let device = device()?;
    let runner = Mutex::new(gpu::Runner::new(device, kernel, wgsl::order(options)));
    Ok(Box::new(OnDevice { adapter: device.name(), runs, runner }))
}

pub(crate) fn device() -> Result<&'static Gpu, Error> {
    static DEVICE: OnceLock<Result<Gpu, gpu::Error>> = OnceLock::new();
    check_process()?;
    let open = || Gpu::open(&std::env::var("FOLDWORK_GPU").unwrap_or_default());
    DEVICE.get_or_init(open).as_ref().map_err(Error::machine)
}

/// Refuses a kernel that cannot take an array on the device.
pub(crate) fn check_target(compiled: &Compiled) -> Result<(), Error> {
    on_device(compiled).map(drop)
}

fn on_device(compiled: &Compiled) -> Result<&OnDevice, Error> {
    (&*compiled.runner as &dyn Any).downcast_ref().ok_or_else(|| {
        let target = compiled.target();
        Error::usage(format_args!(
            "an array on the GPU needs the target gpu, not {target}: change that, or copy it back"
        ))
    })
}

/// A run whose outputs stay on the device.
pub(crate) fn run_resident(
    compiled: &Compiled,
    params: &[Value],
    inputs: &[Source],
) -> Result<(Vec<Resident>, Report), Error> {
    let this = on_device(compiled)?;
    let (outputs, times) =
        this.take_turn(|runner| runner.run_resident(params, inputs, this.runs))?;
    let mut report = Report::new(compiled.order, Target::Gpu);
    this.fill_in(&mut report, times);
    Ok((outputs, report))
}

impl OnDevice {
    fn take_turn<T>(
        &self,
        call: impl FnOnce(&mut gpu::Runner) -> Result<T, gpu::Error>,
    ) -> Result<T, Error> {
        check_process()?;
        let mut runner = self.runner.lock().unwrap_or_else(PoisonError::into_inner);
        call(&mut runner).map_err(|error| match error {
            gpu::Error::Plan(error) => wgsl::explain(error),
            _ => Error::machine(error),
        })
    }

    fn fill_in(&self, report: &mut Report, times: Times) {
        report.adapter = Some(self.adapter.to_owned());
        (report.compile, report.kernel) = (times.compile, times.kernel);
        report.transfer = Some(times.transfer);
    }
}

/// A forked child inherits the driver without its threads, and would wait for them for ever.
fn check_process() -> Result<(), Error> {
    static OPENER: OnceLock<u32> = OnceLock::new();
    if *OPENER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(Error::machine("the GPU was opened before this process was forked: spawn it instead"))
}

impl Runner for OnDevice {
    fn target(&self) -> Target {
        Target::Gpu
    }

    fn run(
        &self,
        _: &Verified,
        arguments: &mut Arguments,
        report: &mut Report,
    ) -> Result<(), Error> {
        self.fill_in(report, self.take_turn(|runner| runner.run(arguments, self.runs))?);
        Ok(())
    }
}
