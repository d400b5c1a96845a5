//! What folds compute from their indices alone is the same for every element of a row. If it is costly,
//! it is computed once for the row, and looked up.

use crate::analysis::{Ranges, invariants};
use foldwork_ir::{
    Arena, BinaryOp, Block, Expr, ExprId, Fold, Formula, Kernel, Order, Parallel, Range, Role,
    Stmt, Type, VarId, defined_in, each_stmt, each_stmt_mut,
};
use std::collections::{BTreeSet, HashMap, HashSet};

const MOST_ELEMENTS: i128 = 1 << 19;
const MOST_TABLES: usize = 16;
const MOST_TRIED: usize = 256;

/// A table that never has more elements than this gets a constant size, and so stays off the heap.
const SHORT: i64 = 1024;

/// What a lookup must save, and what a division or a conversion to an integer costs, in simple operations.
const LEAST_COST: usize = 4;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut ranges = Ranges::new(kernel);
    let Kernel { arena, body, .. } = kernel;
    each_stmt_mut(body, &mut |stmt| {
        for block in stmt.blocks_mut() {
            if let Some(Stmt::Parallel(row)) = block.last_mut() {
                let fills = tabulate(arena, &mut ranges, row);
                block.splice(block.len() - 1..block.len() - 1, fills);
            }
        }
    });
}

/// Returns the statements that fill the tables.
fn tabulate(arena: &mut Arena, ranges: &mut Ranges, row: &mut Parallel) -> Block {
    let (mut folds, mut is_innermost) = (Vec::new(), true);
    each_stmt(&row.body, &mut |stmt| match stmt {
        Stmt::Fold(fold) if fold.parts.is_empty() => folds.push(fold.range),
        Stmt::Fold(_) | Stmt::Parallel(_) => is_innermost = false,
        _ => {}
    });
    let mut fills = Block::new();
    if !is_innermost || folds.is_empty() {
        return fills;
    }
    let nodes = arena.nodes_in(&row.body);
    let mut inner = defined_in(&row.body);
    inner.insert(row.range.index);
    let fixed = invariants(arena, &nodes, &inner);
    folds.retain(|range| fixed.contains(&range.start) && fixed.contains(&range.end));
    folds.iter().for_each(|range| _ = inner.remove(&range.index));
    let mut stepping = invariants(arena, &nodes, &inner);
    stepping.retain(|id| !fixed.contains(id));

    let mut wanted = BTreeSet::new();
    each_stmt(&row.body, &mut |stmt| wanted.extend(stmt.exprs()));
    let others = nodes.iter().filter(|id| !stepping.contains(id));
    wanted.extend(others.flat_map(|&id| arena[id].operands()));
    wanted.retain(|id| stepping.contains(id));
    let bounded = Bounded::new(arena, &nodes, row.range.index);
    let mut lookups = HashMap::new();
    for _ in 0..MOST_TRIED {
        let Some(id) = wanted.pop_last().filter(|_| lookups.len() < MOST_TABLES) else { break };
        let own = arena.post_order([id], |id| !stepping.contains(&id));
        let is_used = |range: &Range| own.iter().any(|&id| arena[id] == Expr::Var(range.index));
        let axes: Vec<Range> = folds.iter().copied().filter(is_used).collect();
        let steps = axes.iter().map(|&range| ranges.most_steps(arena, range));
        let length = steps.fold(1, i128::saturating_mul);
        let cost: usize = own.iter().map(|&id| cost(arena, id)).sum();
        let gains = cost >= LEAST_COST * axes.len().pow(2) && (2..=MOST_ELEMENTS).contains(&length);
        if gains && arena.ty(id) != Type::Bool && !bounded.needs(arena, id, &own) {
            lookups.insert(id, table(arena, &axes, length as i64, id, &mut fills));
        } else {
            wanted.extend(arena[id].operands().filter(|id| stepping.contains(id)));
        }
    }
    arena.replace_in(&mut row.body, &mut lookups);
    fills
}

fn cost(arena: &Arena, id: ExprId) -> usize {
    match arena[id] {
        Expr::Var(_) => 0,
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => LEAST_COST,
        Expr::Cast(to, from) if to.is_int() && arena.ty(from).is_float() => LEAST_COST,
        _ => 1,
    }
}

/// The nodes from which a clamp of the column is computed.
struct Bounded(HashSet<ExprId>);

impl Bounded {
    fn new(arena: &Arena, nodes: &[ExprId], column: VarId) -> Bounded {
        let mut clamps = arena.dependents(nodes, |var| var == column);
        clamps.retain(|&id| matches!(arena[id], Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..)));
        let is_other = |id| !arena.is_index(id) || matches!(arena[id], Expr::Load(..));
        Bounded(arena.post_order(clamps, is_other).into_iter().collect())
    }

    /// Whether the loop's interior is found from the formula of `id`, which a table would hide.
    fn needs(&self, arena: &Arena, id: ExprId, own: &[ExprId]) -> bool {
        self.0.contains(&id) && own.iter().all(|&id| arena.is_index(id))
    }
}

/// Adds to `fills` a table of `value`, at up to `most` steps of `axes`, and returns its lookup.
fn table(arena: &mut Arena, axes: &[Range], most: i64, value: ExprId, fills: &mut Block) -> ExprId {
    let formula = Formula::new(arena);
    let (mut place, mut length) = (formula.constant(0), formula.constant(1));
    for range in axes {
        let (start, end) = (formula.term(range.start), formula.term(range.end));
        let steps = (end.max(start) - start).cast(Type::I32);
        place = place * steps + (formula.var(range.index) - start).cast(Type::I32);
        length = length * steps;
    }
    let length = if most <= SHORT { formula.constant(most) } else { length.cast(Type::I64) }.id;
    let place = place.id;
    let buffer = arena.new_buffer("steps", arena.ty(value), vec![length], Role::Temp);
    let (mut copies, mut renamed) = (Vec::new(), Vec::new());
    for &range in axes {
        let index = arena.new_var("step", arena[range.index].ty);
        copies.push(Range { index, ..range });
        renamed.push((range.index, arena.var(index)));
    }
    let [index, value] = [place, value].map(|id| arena.substitute(id, &renamed));
    let fill = copies.into_iter().rfold(Stmt::Store { buffer, index, value }, |inner, range| {
        Stmt::Fold(Fold::new(range, Vec::new(), vec![inner], Order::Sequential))
    });
    fills.extend([Stmt::Alloc(buffer), fill]);
    arena.load(buffer, place)
}
