//! What a fold computes from its index alone is the same for every pixel of a row. If it is costly,
//! it is computed once for the row, and looked up.

use crate::{Ranges, defined_in, invariants};
use foldwork_ir::{
    Arena, BinaryOp, Block, Expr, ExprId, Fold, Formula, Kernel, Order, Parallel, Range, Role, Stmt,
    Type, VarId, each_stmt, each_stmt_mut,
};
use std::collections::{BTreeSet, HashMap, HashSet};

const MOST_STEPS: i128 = 1024;
const MOST_TABLES: usize = 16;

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
    if !is_innermost || folds.is_empty() || arena[row.range.index].ty != Type::I32 {
        return fills;
    }
    let nodes = arena.nodes_in(&row.body);
    let mut inner = defined_in(&row.body);
    inner.insert(row.range.index);
    let fixed = invariants(arena, &nodes, &inner);
    let bounded = Bounded::new(arena, &nodes, row.range.index);
    let mut lookups = HashMap::new();
    for range in folds {
        let steps = ranges.most_steps(arena, range);
        if !(fixed.contains(&range.start) && fixed.contains(&range.end) && (2..=MOST_STEPS).contains(&steps)) {
            continue;
        }
        inner.remove(&range.index);
        let mut stepping = invariants(arena, &nodes, &inner);
        inner.insert(range.index);
        stepping.retain(|id| !fixed.contains(id));
        let mut wanted = BTreeSet::new();
        each_stmt(&row.body, &mut |stmt| wanted.extend(stmt.exprs()));
        wanted.extend(nodes.iter().filter(|id| !stepping.contains(id)).flat_map(|&id| arena[id].operands()));
        wanted.retain(|&id| stepping.contains(&id) && arena.ty(id) != Type::Bool);
        for id in wanted {
            let own = arena.post_order([id], |id| !stepping.contains(&id));
            let cost: usize = own.iter().map(|&id| cost(arena, id)).sum();
            if cost >= LEAST_COST && lookups.len() < MOST_TABLES && !bounded.needs(arena, id, &own) {
                lookups.insert(id, table(arena, range, steps as i64, id, &mut fills));
            }
        }
    }
    arena.rewrite_block(&mut row.body, &mut lookups, &mut |_, _| None);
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
        let is_other = |id| arena.ty(id) != Type::I32 || matches!(arena[id], Expr::Load(..));
        Bounded(arena.post_order(clamps, is_other).into_iter().collect())
    }

    /// Whether the loop's interior is found from the formula of `id`, which a table would hide.
    fn needs(&self, arena: &Arena, id: ExprId, own: &[ExprId]) -> bool {
        self.0.contains(&id) && own.iter().all(|&id| arena.ty(id) == Type::I32)
    }
}

/// Adds to `fills` a table of `value` at each step of `range`, and returns its lookup.
fn table(arena: &mut Arena, range: Range, steps: i64, value: ExprId, fills: &mut Block) -> ExprId {
    let length = arena.constant(steps);
    let buffer = arena.new_buffer("steps", arena.ty(value), vec![length], Role::Temp);
    let step = arena.new_var("step", arena[range.index].ty);
    let formula = Formula::new(arena);
    let lookup = (formula.var(range.index) - range.start).load_from(buffer).id;
    let (at, index) = (formula.var(step).id, (formula.var(step) - range.start).id);
    let store = Stmt::Store { buffer, index, value: arena.substitute(value, &[(range.index, at)]) };
    let fill = Fold::new(Range { index: step, ..range }, Vec::new(), vec![store], Order::Sequential);
    fills.extend([Stmt::Alloc(buffer), Stmt::Fold(fill)]);
    lookup
}
