//! Reorders parallel loops around split folds, for a CPU's caches and registers. No bits change,
//! except under `any`.
//!
//! A fold along a row is best vectorised along its steps; the rows of a large matrix run in
//! [`bundle`]s. Folds down columns run side by side in [`panel`]s; those that share operands both
//! ways, as in a matrix product, run in register [`tile`]s; and [`short`] ones are written out. A
//! costly term is worked out once: see [`keep`].

mod bundle;
mod cells;
mod keep;
mod loops;
mod panel;
mod short;
mod tile;

use foldwork_ir::{Arena, Block, ExprId, Kernel, Stmt, Type};

/// Runs after fold analysis. `threads` is an `i64`: how many will share the outermost loops.
pub fn reorder(kernel: &mut Kernel, threads: ExprId) {
    block(&mut kernel.arena, &mut kernel.body, threads);
}

fn block(arena: &mut Arena, stmts: &mut Block, threads: ExprId) {
    keep::terms(arena, stmts);
    for mut stmt in std::mem::take(stmts) {
        if let Stmt::Parallel(each) = &mut stmt
            && arena[each.range.index].ty == Type::I64
        {
            let faster =
                tile::rewrite(arena, each).or_else(|| bundle::rewrite(arena, each, threads));
            if let Some((condition, faster)) = faster {
                let mut otherwise = Vec::new();
                within(arena, stmt, threads, &mut otherwise);
                stmts.push(Stmt::If { condition, then: vec![faster], otherwise });
                continue;
            }
            short::write_out(arena, &mut each.body);
        }
        within(arena, stmt, threads, stmts);
    }
}

fn within(arena: &mut Arena, mut stmt: Stmt, threads: ExprId, out: &mut Block) {
    if let Stmt::Parallel(each) = &stmt
        && let Some(panels) = panel::rewrite(arena, each, threads)
    {
        return out.push(panels);
    }
    let threads = if matches!(stmt, Stmt::Parallel(_)) { arena.constant(1i64) } else { threads };
    stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, threads));
    out.push(stmt);
}
