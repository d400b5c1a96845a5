//! Runs a program as Verilog, in a simulator.

use super::Run;
use super::inputs::{self, Input};
use super::streamed::{Computed, Finished};
use crate::console::{self, Result};
use foldwork::{Array, Call, Simulated};
use serde_json::Value;

/// Also gives what `--json` says of the simulation.
pub(super) fn run<'a>(
    run: &Run,
    call: Call<'a>,
    inputs: &'a mut [Input],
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
    let computed = |array: &Array| Computed {
        element: array.element(),
        shape: array.shape().to_vec(),
        bytes: array.bytes().to_vec(),
    };
    let finished = Finished { outputs: outputs.iter().map(computed).collect(), report, warnings };
    Ok((
        finished,
        vec![("cycles", cycles.into()), ("stalls", stalls.into()), ("simulator", simulator.into())],
    ))
}
