//! What is refused before it is written or simulated. The manual lists these.

use crate::Blueprint;
use foldwork_diagnostic::Diagnostic;
use foldwork_schedule::design::Design;

const CELLS: u128 = 1 << 16;
/// Of the wavefront's way across the array, for each step of which the control has a register.
const SKEW: u128 = 1 << 17;
/// Of one memory. Verilog counts them in 32 bits.
const WORDS: u128 = 1 << 28;
const ELEMENTS: u128 = 1 << 62;
const STEPS: u128 = 1 << 62;
pub(crate) const SIMULATED_ELEMENTS: u64 = 1 << 26;
/// Of operations.
pub(crate) const SIMULATED_WORK: u128 = 200_000_000_000;

/// Gives the cycles of a run.
pub(crate) fn admit(blueprint: &Blueprint, design: &Design) -> Result<u64, Diagnostic> {
    let at_most = |limit: u128, size: u128, whole: &str, unit: &str| {
        let error = || {
            Diagnostic::error(format!(
                "{whole} has {size} {unit}: the limit for Verilog is {limit}"
            ))
        };
        if size <= limit { Ok(()) } else { Err(error()) }
    };
    at_most(CELLS, blueprint.array.cells, "the array", "cells")
        .map_err(|error| error.help("`--array` cuts it into tiles"))?;
    let offsets = blueprint.linear.offsets.iter().map(|offset| u128::from(offset.unsigned_abs()));
    let skews = design
        .layout
        .axes
        .iter()
        .map(|axis| u128::from(axis.skew.unsigned_abs()) * (axis.cells as u128 - 1));
    at_most(
        SKEW,
        skews.chain(offsets.max()).sum(),
        "the wavefront's way across the array",
        "steps",
    )?;
    let delays = design.operands.iter().filter_map(|operand| Some(operand.hop.as_ref()?.delay));
    let memories = design
        .buffers
        .iter()
        .map(|buffer| buffer.length)
        .chain(design.holds.iter().map(|hold| hold.words));
    at_most(WORDS, delays.chain(memories).max().unwrap_or(0) as u128, "a buffer", "words")?;
    for tensor in blueprint.system.inputs.iter().chain(&blueprint.system.outputs) {
        let elements =
            tensor.shape.iter().fold(1u128, |count, &extent| count.saturating_mul(extent as u128));
        at_most(ELEMENTS, elements, &format!("`{}`", tensor.name), "elements")?;
    }
    at_most(STEPS, design.cycles(), "a run", "steps")?;
    Ok(design.cycles() as u64)
}
