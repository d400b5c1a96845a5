//! What can be seen only once the whole function is lowered: stores and fills that nothing reads,
//! loops whose iterations are independent, and arrays that only pass from one loop to the next.

mod accesses;
mod allocations;
mod blanks;
mod extremes;
mod fills;
mod fuse;
mod independent;
mod lists;
mod recurrences;
mod unbranch;
mod unpin;
mod unswitch;
mod unused;

pub(crate) use accesses::Affine;
pub(crate) use independent::is_independent;

use foldwork_diagnostic::Source;
use foldwork_ir::{Block, BufferId, ExprId, Kernel, Stmt, each_stmt_mut};
use std::collections::HashSet;

/// `questions` are the conditions that tell which buffer an array is in. `measured` has the elements
/// and the extents of each result whose shape depends on the data.
pub(crate) fn tidy(
    kernel: &mut Kernel,
    questions: &HashSet<ExprId>,
    measured: &[[BufferId; 2]],
    source: &Source,
) {
    let Kernel { arena, body, .. } = kernel;
    unused::remove(arena, body);
    unswitch::hoist(arena, body, questions, 0);
    measured.iter().for_each(|&result| lists::drop_fill(arena, body, result));
    each_block(body, &mut |block| fills::shrink(arena, block));
    each_block(body, &mut |block| recurrences::promote(arena, block));
    each_stmt_mut(body, &mut |stmt| {
        if let Stmt::Fold(fold) = stmt {
            extremes::separate(arena, fold);
        }
        independent::mark(arena, stmt);
    });
    let mut remarks = Vec::new();
    while let Some(buffer) = fuse::once(arena, body) {
        remarks.push(format!(
            "`{}` is never stored: the loop that fills it is fused with what reads it.",
            arena[buffer].name
        ));
        unused::remove(arena, body);
    }
    unbranch::within(arena, body, &mut Vec::new());
    each_stmt_mut(body, &mut |stmt| unpin::scans_within(arena, stmt));
    allocations::sink(arena, body);
    remarks.extend(independent::remarks(arena, body, source));
    remarks.into_iter().for_each(|remark| kernel.remark(remark));
}

/// Visits the inner blocks first.
fn each_block(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    block.iter_mut().flat_map(|stmt| stmt.blocks_mut()).for_each(|inner| each_block(inner, visit));
    visit(block);
}
