//! Runs a program as Verilog, in a simulator.

use super::Run;
use super::inputs::{self, Input};
use super::outputs::Destination;
use super::streamed::Finished;
use crate::console::{self, Result};
use foldwork::{Call, Simulated};
use serde_json::Value;

/// Also gives what `--json` says of the simulation.
pub(super) fn run<'a>(
    run: &Run,
    call: Call<'a>,
    inputs: &'a mut [Input],
    to: &[Destination],
) -> Result<(Finished, Vec<(&'static str, Value)>)> {
    let options = run.hardware.options(&run.subject.choices)?;
    let inputs = inputs::load(inputs)?;
    let call = inputs.iter().fold(call, |call, input| call.input(input.name(), input.whole()));
    let Simulated { outputs, report, cycles, stalls, simulator, warnings, .. } =
        call.simulate(&options).map_err(|error| inputs::with_files(error, inputs))?;
    if !run.json {
        console::remark(format_args!(
            "{cycles} cycles in {simulator}, and {stalls} more stalled at random"
        ));
    }
    let outputs =
        outputs.iter().zip(to).map(|(array, to)| to.start(array)).collect::<Result<_>>()?;
    let finished = Finished { outputs, report, warnings };
    Ok((
        finished,
        vec![("cycles", cycles.into()), ("stalls", stalls.into()), ("simulator", simulator.into())],
    ))
}
