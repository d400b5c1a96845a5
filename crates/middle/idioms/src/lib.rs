//! Rewrites the slow idioms of per-element code into branch-free code with the same results.
//!
//! - Small tensors of constants are computed now.
//! - Short loops are unrolled, and small local buffers become scalars.
//! - A sort of such a buffer becomes a network, pruned to the ranks that are read.
//! - A histogram that is summed and searched becomes a rank selection, with no bins.
//!
//! One pass does the rest, by evaluating the kernel symbolically. It starts with the most hopeful
//! form for each local buffer. A buffer whose uses do not suit its form is demoted, and the pass runs
//! again.

mod affine;
mod bisection;
mod bytes;
mod cells;
mod constants;
mod facts;
mod histogram;
mod network;
mod pass;
mod plan;
mod prune;
mod sorting;
mod tally;
mod unroll;

use foldwork_ir::Kernel;
use pass::Pass;
use plan::Plan;

/// Rewrites `kernel`, whose folds are not yet split, and adds to its notes what happened or why not.
pub fn rewrite(kernel: &mut Kernel) {
    constants::tabulate(kernel);
    let mut plan = Plan::new(kernel);
    let mut pass = loop {
        let pass = Pass::run(kernel, &plan);
        if pass.refusals.is_empty() {
            break pass;
        }
        plan.demote(pass.refusals);
    };
    pass.prune();
    let mut said = std::collections::HashSet::new();
    let notes = pass.notes.into_iter().chain(plan.notes());
    kernel.notes.extend(notes.filter(|note| said.insert(note.clone())));
    (kernel.arena, kernel.body) = (pass.arena, pass.block);
}
