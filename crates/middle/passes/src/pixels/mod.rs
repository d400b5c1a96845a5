//! Passes for per-element code: small local arrays, the channels of a pixel, and tables.
//!
//! [`run`] rewrites slow idioms into branch-free code with the same results:
//!
//! - Short loops are unrolled, and small local buffers become scalars.
//! - A sort of such a buffer becomes a network, pruned to the ranks that are read.
//! - A histogram that is summed and searched becomes a rank selection, with no bins.
//! - On a processor, one over a large window slides instead, and so does a rank of a long sort.
//!
//! It does so by evaluating the kernel symbolically, with the most hopeful form for each local
//! buffer. A buffer whose uses do not suit its form is demoted, and the evaluation runs again.

mod bisection;
mod cells;
pub(crate) mod channels;
mod evaluator;
mod folds;
mod forms;
mod histogram;
mod network;
mod sorting;
pub(crate) mod storage;
pub(crate) mod tables;
mod tally;
mod versions;

use crate::analysis::is_irregular;
use crate::clean::lets;
use evaluator::Evaluator;
use foldwork_ir::{Kernel, Note, Order, Stmt, each_stmt};
use forms::Forms;

pub(crate) fn run(kernel: &mut Kernel) {
    if gains(kernel) {
        lets::into_updates(&mut kernel.arena, &mut kernel.body);
        let settled = settle(kernel, Forms::new(kernel));
        finish(kernel, settled);
    }
}

/// For a processor, which takes the pixels of a row in order: histograms over large windows slide.
pub(crate) fn run_sliding(kernel: &mut Kernel) {
    if !gains(kernel) {
        return;
    }
    lets::into_updates(&mut kernel.arena, &mut kernel.body);
    kernel.thread_count();
    let mut settled = settle(kernel, Forms::new(kernel));
    if let Some(sliding) = versions::write(kernel, &settled.1) {
        let mut forms = Forms::new(kernel);
        forms.slide(sliding);
        settled = settle(kernel, forms);
    }
    finish(kernel, settled);
}

/// A kernel does not if its loops all walk evenly through memory, or its folds are split.
fn gains(kernel: &Kernel) -> bool {
    let is_uneven = |stmt: &Stmt| {
        stmt.range().is_some_and(|range| is_irregular(&kernel.arena, range.index, stmt.blocks()[0]))
    };
    kernel.body.iter().any(is_uneven)
        && !any_fold(kernel, |fold| !fold.parts.is_empty() || !fold.merges.is_empty())
}

/// Evaluates the kernel until no buffer refuses its form.
fn settle(kernel: &Kernel, mut forms: Forms) -> (Evaluator, Forms) {
    loop {
        let evaluator = Evaluator::run(kernel, &forms);
        if evaluator.refusals.is_empty() {
            return (evaluator, forms);
        }
        forms.demote(evaluator.refusals);
    }
}

fn finish(kernel: &mut Kernel, (mut done, forms): (Evaluator, Forms)) {
    done.place_selections(kernel.outputs().collect());
    kernel.notes.extend(done.notes.into_iter().chain(forms.notes()).map(Note::Remark));
    (kernel.arena, kernel.body) = (done.arena, done.block);
}

/// In tree order [`run`] has a say in which loops are sums, on which all targets must agree.
pub(crate) fn run_for_tree(kernel: &mut Kernel) {
    if any_fold(kernel, |fold| fold.order == Order::Tree) {
        run(kernel);
    }
}

fn any_fold(kernel: &Kernel, holds: impl Fn(&foldwork_ir::Fold) -> bool) -> bool {
    let mut found = false;
    each_stmt(&kernel.body, &mut |stmt| found |= matches!(stmt, Stmt::Fold(fold) if holds(fold)));
    found
}
