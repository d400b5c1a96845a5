//! A rough bound on the length of a run, from its loops alone.

use crate::Target;
use crate::target::Compiled;
use foldwork_ir::{BinaryOp, Expr, Kernel, Range, Value};
use foldwork_passes::analysis::Work;

/// What a step costs the interpreter, in steps of compiled code.
const INTERPRETED_STEP: f64 = 1024.0;

/// How long a run is. Not a stable interface.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Steps {
    /// In steps of compiled code. Infinite on a target whose time does not follow from the steps.
    pub count: f64,
    /// It has a `while`, which is counted as one step.
    pub is_open: bool,
}

pub(crate) fn estimate(compiled: &Compiled, params: &[Value]) -> Steps {
    // The loops that passes make have ends that only the run knows.
    let (kernel, mut is_open) = (&compiled.lowered, false);
    let steps = Work::of(&kernel.body).steps(&mut |range| {
        is_open |= range.is_open(&kernel.arena);
        match compiled.kernel.window_cost(range.index) {
            Some(steps) => steps as f64,
            None if range.is_open(&kernel.arena) => 1.0,
            None => trips(kernel, range, params),
        }
    });
    let count = match compiled.target() {
        Target::Cpu => steps,
        Target::Interp => INTERPRETED_STEP * steps,
        _ => f64::INFINITY,
    };
    Steps { count, is_open }
}

/// A loop whose ends depend on an outer loop is taken to be as long as the largest parameter.
pub(crate) fn trips(kernel: &Kernel, range: Range, params: &[Value]) -> f64 {
    // Work that is cut up by the number of threads adds up to the same on one.
    let leaf = |expr, _| match expr {
        Expr::Var(var) if Some(var) == kernel.threads => Some(1i64.into()),
        Expr::Var(var) => params.get(kernel.params.iter().position(|&it| it == var)?).copied(),
        _ => None,
    };
    let value = |end| Some(kernel.arena.evaluate(&[end], leaf)?.pop()?.as_int() as f64);
    let end = match kernel.arena[range.end] {
        Expr::Binary(BinaryOp::Min, a, b) => value(range.end).or(value(a)).or(value(b)),
        _ => value(range.end),
    };
    let exact = end.and_then(|end| Some((end - value(range.start)?).max(0.0)));
    exact.unwrap_or_else(|| params.iter().map(|it| it.as_f64().abs()).fold(1.0, f64::max))
}
