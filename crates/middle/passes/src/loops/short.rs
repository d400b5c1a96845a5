//! Writes out the short loops within other loops, as over the three coordinates of a point. The
//! lanes then go to the loop around them.

use crate::clean::{forward, unroll};
use foldwork_ir::{
    Arena, Block, Expr, Formula, Kernel, Parallel, Requirement, Role, Stmt, Value, VarId, each_stmt,
};

/// More iterations than this fill a vector well enough.
const MOST_LIGHT: i64 = 7;

/// The same beside a loop with so many nodes for each store. A short row would wait for its results.
const MOST_BESIDE_HEAVY: i64 = 16;
const HEAVY: usize = 30;

/// The most nodes of all those iterations together.
const MOST_NODES: usize = 1500;

/// Longer rows gain little from a kernel of their own.
pub const WIDEST: i64 = 32;

pub(crate) fn run(kernel: &mut Kernel) {
    block(&mut kernel.arena, &mut kernel.body, false);
}

fn block(arena: &mut Arena, stmts: &mut Block, nested: bool) {
    let is_heavy = |stmt: &Stmt| {
        let Stmt::Parallel(each) = stmt else { return false };
        let stores = each.body.iter().filter(|it| matches!(it, Stmt::Store { .. })).count();
        stores > 0 && arena.nodes_in(&each.body).len() >= HEAVY * stores
    };
    let most = if nested && stmts.iter().any(is_heavy) { MOST_BESIDE_HEAVY } else { MOST_LIGHT };
    let mut has_stores = false;
    for mut stmt in std::mem::take(stmts) {
        let is_within = nested || stmt.range().is_some();
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, is_within));
        match &stmt {
            Stmt::Fold(fold) if nested && let Some(results) = unroll::results(arena, fold) => {
                stmts.extend(results);
            }
            Stmt::Parallel(each) if nested && let Some(all) = iterations(arena, each, most) => {
                stmts.extend(all);
                has_stores = true;
            }
            _ => stmts.push(stmt),
        }
    }
    let mut forwarded = if has_stores { stmts.clone() } else { return };
    if forward::stores(arena, &mut forwarded) {
        *stmts = forwarded;
    }
}

fn iterations(arena: &mut Arena, each: &Parallel, most: i64) -> Option<Block> {
    let count = each.range.constant_length(arena).filter(|&count| count <= most)?;
    let is_flat = each.body.iter().all(|it| matches!(it, Stmt::Let { .. } | Stmt::Store { .. }));
    if !is_flat || count as usize * arena.nodes_in(&each.body).len() > MOST_NODES {
        return None;
    }
    let iteration = |n: i64| {
        let index = (Formula::new(arena).term(each.range.start) + n).id;
        let mut done = arena.bind([(each.range.index, index)]);
        arena.copy(&each.body, &mut done)
    };
    Some((0..count).flat_map(iteration).collect())
}

/// The places of the parameters that are the length of a matrix's rows, and of an inner loop. Where
/// one is at most [`WIDEST`], a kernel for that value alone is much faster.
pub fn row_lengths(kernel: &Kernel) -> Vec<usize> {
    let (arena, mut ends) = (&kernel.arena, Vec::new());
    each_stmt(&kernel.body, &mut |outer| {
        for block in outer.blocks().into_iter().filter(|_| outer.range().is_some()) {
            each_stmt(block, &mut |inner| ends.extend(inner.range().map(|range| range.end)));
        }
    });
    let is_row = |param: VarId| {
        arena.buffers().any(|(_, buffer)| match buffer.shape[..] {
            [_, .., row] => buffer.role != Role::Temp && arena.as_var(row) == Some(param),
            _ => false,
        })
    };
    let is_length = |param: VarId| ends.iter().any(|&end| arena.uses(end, |var| var == param));
    let params = kernel.params.iter().enumerate();
    params.filter(|&(_, &param)| is_row(param) && is_length(param)).map(|it| it.0).collect()
}

/// Makes the kernel serve only one value of the parameter at a place.
pub(crate) fn pin(kernel: &mut Kernel, place: usize, value: Value) {
    let param = kernel.params[place];
    kernel.rewrite(|arena, expr| (expr == Expr::Var(param)).then(|| arena.constant(value)));
    let f = Formula::new(&mut kernel.arena);
    let condition = f.var(param).equals(f.constant(value)).id;
    let text = format!("{} = {}", kernel.arena[param].name, value.as_int());
    kernel.requires.push(Requirement { condition, text });
}
