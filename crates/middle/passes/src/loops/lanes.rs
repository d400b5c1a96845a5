//! Chooses the loops in which each vector lane runs a whole iteration.
//!
//! A *nest* is a parallel loop in the kernel's own block that holds no split fold.

use crate::analysis::is_irregular;
use foldwork_ir::{Arena, Block, Fold, Kernel, Note, Stmt, defined_in, each_stmt, each_stmt_mut};

/// A loop with fewer iterations than this is better vectorised along its folds.
const FEW_ITERATIONS: i64 = 4;

const SHARED: &str =
    "Elements are shared among vector lanes and threads; each runs its own loops in order.";

/// Makes a nest of each irregular loop, such as a stencil. Its folds are short, or would need a
/// gather for each step, so they run in order.
pub(crate) fn run(kernel: &mut Kernel) {
    let Kernel { arena, body, notes, .. } = kernel;
    for stmt in body {
        if !is_nest_but_for(arena, stmt, |fold| fold.regroups(arena)) {
            continue;
        }
        let Stmt::Parallel(each) = stmt else { continue };
        if !is_irregular(arena, each.range.index, &each.body) {
            continue;
        }
        each_stmt_mut(&mut each.body, &mut |inner| {
            if let Stmt::Fold(fold) = inner {
                fold.parts.clear();
            }
        });
        let inner = defined_in(&each.body);
        notes.retain(|note| !matches!(note, Note::Fold(fold) if inner.contains(&fold.range.index)));
        if !notes.iter().any(|note| matches!(note, Note::Remark(text) if text == SHARED)) {
            notes.push(Note::Remark(SHARED.into()));
        }
    }
}

fn is_nest_but_for(arena: &Arena, stmt: &Stmt, is_split: impl Fn(&Fold) -> bool) -> bool {
    let Stmt::Parallel(each) = stmt else { return false };
    let is_short = each.range.constant_length(arena).is_some_and(|length| length < FEW_ITERATIONS)
        && !each.body.iter().any(|inner| matches!(inner, Stmt::Parallel(_)));
    let mut splits = false;
    each_stmt(&each.body, &mut |inner| {
        splits |= matches!(inner, Stmt::Fold(fold) if is_split(fold))
    });
    !is_short && !splits
}

/// Gives `pass` a block that holds one nest, and keeps what it leaves there.
pub(crate) fn each_nest(kernel: &mut Kernel, mut pass: impl FnMut(&mut Arena, &mut Block)) {
    for stmt in std::mem::take(&mut kernel.body) {
        let mut block = vec![stmt];
        if is_nest_but_for(&kernel.arena, &block[0], |fold| !fold.parts.is_empty()) {
            pass(&mut kernel.arena, &mut block);
        }
        kernel.body.append(&mut block);
    }
}
