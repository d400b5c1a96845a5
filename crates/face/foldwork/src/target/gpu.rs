//! The kernel as WGSL shaders, run on the process's one GPU device.

use super::{Report, Runner, wgsl};
use crate::{Error, Target};
use foldwork_gpu::{self as gpu, Gpu};
use foldwork_ir::{Arguments, Verified};
use std::sync::{Mutex, OnceLock, PoisonError};

struct OnDevice {
    adapter: &'static str,
    runs: u32,
    /// Calls take turns, since they share the buffers.
    runner: Mutex<gpu::Runner>,
}

pub(super) fn build(kernel: &Verified) -> Result<Box<dyn Runner>, Error> {
    static DEVICE: OnceLock<Result<Gpu, gpu::Error>> = OnceLock::new();
    foldwork_wgsl::check(kernel).map_err(wgsl::explain)?;
    let runs = std::env::var("FOLDWORK_GPU_RUNS").map_or(Ok(1), |runs| runs.parse());
    let runs = runs.map_err(|_| Error::usage("FOLDWORK_GPU_RUNS must be a whole number"))?;
    check_process()?;
    let open = || Gpu::open(&std::env::var("FOLDWORK_GPU").unwrap_or_default());
    let device = DEVICE.get_or_init(open).as_ref().map_err(Error::machine)?;
    let runner = Mutex::new(gpu::Runner::new(device, kernel));
    Ok(Box::new(OnDevice { adapter: device.name(), runs, runner }))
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
        check_process()?;
        let mut runner = self.runner.lock().unwrap_or_else(PoisonError::into_inner);
        let times = runner.run(arguments, self.runs).map_err(|error| match error {
            gpu::Error::Plan(error) => wgsl::explain(error),
            _ => Error::machine(error),
        })?;
        report.adapter = Some(self.adapter.to_owned());
        (report.compile, report.kernel) = (times.compile, times.kernel);
        report.transfer = Some(times.transfer);
        Ok(())
    }
}
