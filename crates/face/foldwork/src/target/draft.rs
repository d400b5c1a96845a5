//! A *draft* has the bits of a kernel, and takes the C compiler a fraction of the time. It serves a
//! function's first call, while the kernel proper is built.

use crate::steps::trips;
use crate::{Error, Order};
use foldwork_ir::{
    self as ir, Fold, Formula, Kernel, Range, Requirement, Stmt, Value, Verified, each_stmt_mut,
};
use foldwork_native::Effort;
use foldwork_passes::analysis::Work;
use foldwork_passes::pipeline::{self, Pass};

/// A draft takes about as long for so many operations as the C compiler does for a fast kernel.
const MOST_OPERATIONS: f64 = (1u64 << 27) as f64;

/// Fewer than this do not repay even light optimisation.
const FEW_OPERATIONS: f64 = (1u64 << 21) as f64;

pub(super) struct Draft {
    pub(super) kernel: Verified,
    pub(super) effort: Effort,
}

/// One for a call with these parameters, unless that would run for too long.
pub(super) fn of(
    lowered: &Kernel,
    optimised: &Verified,
    order: Order,
    params: &[Value],
) -> Result<Option<Draft>, Error> {
    let work = Work::of(&lowered.body);
    let steps = |range: Range| match range.is_open(&lowered.arena) {
        true => f64::INFINITY,
        false => trips(lowered, range, params),
    };
    let with_windows = |range: Range| {
        optimised.window_cost(range.index).map_or_else(|| steps(range), |n| n as f64)
    };
    let plain = operations(lowered, &work, &steps);
    // Under `any`, the bits follow from the very form of each loop.
    let (kernel, effort) = if order != Order::Any && plain < MOST_OPERATIONS {
        let effort = if plain < FEW_OPERATIONS { Effort::None } else { Effort::Light };
        (as_written(lowered.clone()), effort)
    } else if operations(lowered, &work, &with_windows) < MOST_OPERATIONS {
        (without_idle_loops(Kernel::clone(optimised), params).verify(), Effort::None)
    } else {
        return Ok(None);
    };
    Ok(Some(Draft { kernel: kernel.map_err(Error::internal)?, effort }))
}

fn operations(kernel: &Kernel, work: &Work, steps: &dyn Fn(Range) -> f64) -> f64 {
    let inner = work
        .inner
        .iter()
        .map(|(range, inner)| range.map_or(1.0, steps) * (operations(kernel, inner, steps) + 1.0));
    inner.sum::<f64>() + work.own_operations(&kernel.arena) as f64
}

/// Every loop runs a step at a time, but for the sums that follow the tree.
fn as_written(kernel: Kernel) -> Result<Verified, ir::Invalid> {
    let mut passes = pipeline::Target::Cpu.passes();
    passes.retain(|pass| {
        ["constants", "locals", "folds", "prune", "flatten", "truths"].contains(&pass.name)
    });
    passes.push(Pass { name: "in-order", run: in_order });
    pipeline::run(kernel, &passes)
}

fn in_order(kernel: &mut Kernel) {
    each_stmt_mut(&mut kernel.body, &mut |stmt| match stmt {
        Stmt::Parallel(each) => {
            let body = std::mem::take(&mut each.body);
            *stmt = Stmt::Fold(Fold::new(each.range, Vec::new(), body, ir::Order::Sequential));
        }
        Stmt::Fold(fold) if !fold.regroups(&kernel.arena) => {
            fold.parts.clear();
            fold.merges.clear();
        }
        _ => {}
    });
}

/// A short call does not enter the loops over segments, which are most of the code.
fn without_idle_loops(mut kernel: Kernel, params: &[Value]) -> Kernel {
    for stmt in std::mem::take(&mut kernel.body) {
        if let Stmt::Parallel(each) = &stmt {
            let Range { start, end, .. } = each.range;
            let condition = Formula::new(&mut kernel.arena).term(end).le(start).id;
            if kernel.evaluate(condition, params).is_some_and(|holds| holds.is_true()) {
                kernel.requires.push(Requirement { condition, text: "a short call".into() });
                continue;
            }
        }
        kernel.body.push(stmt);
    }
    kernel
}
