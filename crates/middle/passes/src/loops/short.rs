//! Writes out the short loops within other loops, as over the three coordinates of a point. The
//! lanes then go to the loop around them.

use crate::analysis::accesses;
use crate::clean::{forward, unroll};
use crate::folds::runs::{self, Steps};
use foldwork_ir::{
    Arena, Block, Builder, Expr, Fold, Formula, Kernel, Parallel, Requirement, Role, Stmt, Value,
    VarId, each_stmt,
};

/// More iterations than this fill a vector well enough.
const MOST_LIGHT: i64 = 7;

/// The same beside a loop with so many floats for each store. A short row would wait for its results.
const MOST_BESIDE_HEAVY: i64 = 16;
const HEAVY: usize = 24;

/// The most steps of a fold that runs in order, as over a side of a small stencil.
const MOST_IN_ORDER: i64 = 5;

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
        let floats = arena.nodes_in(&each.body).into_iter().filter(|&id| arena.ty(id).is_float());
        stores > 0 && floats.count() >= HEAVY * stores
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
            Stmt::Fold(fold) if nested && is_tiny(arena, fold) => {
                steps(&mut Builder::new(arena, stmts), fold);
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

/// Whether a fold has only a few light steps, which give its results when they run in order.
fn is_tiny(arena: &Arena, fold: &Fold) -> bool {
    fold.range.constant_length(arena).is_some_and(|steps| steps <= MOST_IN_ORDER)
        && fold.body.iter().all(|stmt| matches!(stmt, Stmt::Let { .. }))
        && fold.exit.is_none()
        && !fold.regroups(arena)
        && unroll::is_brief(arena, fold)
}

fn steps(out: &mut Builder, fold: &Fold) {
    let (steps, mut held) =
        (Steps { fold, states: &fold.states, body: &fold.body }, runs::seeds(&fold.states));
    for step in 0..fold.range.constant_length(out).unwrap_or(0) {
        let index = (Formula::new(out).term(fold.range.start) + step).id;
        held = steps.at(out, index, &held);
    }
    let results = fold.states.iter().zip(held);
    out.extend(results.map(|(state, value)| Stmt::Let { var: state.result, value }));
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

/// The places of the parameters that are the length of a matrix's rows, where an inner loop goes along
/// those or a loop takes a fixed column. If one is at most [`WIDEST`], a kernel for that value alone is
/// much faster.
pub fn row_lengths(kernel: &Kernel) -> Vec<usize> {
    let (arena, mut lengths) = (&kernel.arena, Vec::new());
    let mut pending = Vec::from_iter(&kernel.body);
    while let Some(outer) = pending.pop() {
        if outer.range().is_none() {
            pending.extend(outer.blocks().into_iter().flatten());
            continue;
        }
        each_stmt(outer.blocks()[0], &mut |inner| lengths.extend(inner.range().map(|it| it.end)));
        for (_, position) in accesses(arena, std::slice::from_ref(outer)) {
            if let Expr::Subscript(row, length, column) = arena[position]
                && [row, column].map(|id| arena.as_int(id).is_some()) == [false, true]
            {
                lengths.push(length);
            }
        }
    }
    let is_row = |param: VarId| {
        arena.buffers().any(|(_, buffer)| match buffer.shape[..] {
            [_, .., row] => buffer.role != Role::Temp && arena.as_var(row) == Some(param),
            _ => false,
        })
    };
    let used = Vec::from_iter(arena.nodes(lengths).into_iter().filter_map(|id| arena.as_var(id)));
    let params = kernel.params.iter().enumerate();
    params.filter(|&(_, param)| used.contains(param) && is_row(*param)).map(|it| it.0).collect()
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
