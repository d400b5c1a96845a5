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
    block(&mut kernel.arena, &mut kernel.body, Site { threads, is_fallback: false });
}

#[derive(Clone, Copy)]
struct Site {
    threads: ExprId,
    /// Tiles serve all but odd sizes, so what is left of such a loop is worth no further copies.
    is_fallback: bool,
}

fn block(arena: &mut Arena, stmts: &mut Block, site: Site) {
    keep::terms(arena, stmts);
    for mut stmt in std::mem::take(stmts) {
        // Faster forms, each with its condition. Later ones are tested first.
        let (mut special, mut site) = (Vec::new(), site);
        if let Stmt::Parallel(each) = &mut stmt
            && arena[each.range.index].ty == Type::I64
        {
            special.extend(tile::rewrite(arena, each));
            site.is_fallback |= !special.is_empty();
            if !site.is_fallback {
                special.extend(bundle::rewrite(arena, each, site.threads));
                special.extend(short::guarded(arena, each));
            }
            short::write_out(arena, &mut each.body);
        }
        let general = vec![within(arena, stmt, site)];
        stmts.extend(special.into_iter().fold(general, |otherwise, (condition, form)| {
            vec![Stmt::If { condition, then: vec![form], otherwise }]
        }));
    }
}

fn within(arena: &mut Arena, mut stmt: Stmt, mut site: Site) -> Stmt {
    if let Stmt::Parallel(each) = &stmt {
        if let Some(panels) = panel::rewrite(arena, each, site.threads) {
            return panels;
        }
        site.threads = arena.constant(1i64);
    }
    stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, site));
    stmt
}
