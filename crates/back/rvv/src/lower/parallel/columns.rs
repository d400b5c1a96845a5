//! Tree sums down columns. The machine's lanes are columns here, so each must walk the tree itself.
//!
//! One block of the tree is a nest of sums in order: one for each bit of the tree's lane number,
//! lowest outermost, and inside them all, one over that lane's steps.

use crate::lower::fold::follows_tree;
use foldwork_ir::{
    Arena, Block, ExprId, Fold, Formula, Order, Part, Range, Reduction, State, Stmt, Type, VarId,
    tree,
};

/// The condition that every tree sum in `block` has at most one block; and `block` for that case,
/// with no tree sums left.
pub(super) fn spell_out_trees(arena: &mut Arena, block: &[Stmt]) -> (ExprId, Block) {
    let mut condition = arena.constant(true);
    let block = rewrite(arena, block.to_vec(), &mut condition);
    (condition, block)
}

fn rewrite(arena: &mut Arena, block: Block, condition: &mut ExprId) -> Block {
    let mut out = Vec::new();
    for mut stmt in block {
        for inner in stmt.blocks_mut() {
            *inner = rewrite(arena, std::mem::take(inner), condition);
        }
        match stmt {
            Stmt::Fold(fold) if follows_tree(arena, &fold) => {
                let formula = Formula::new(arena);
                let trips = formula.term(fold.range.end) - fold.range.start;
                *condition = (trips.le(tree::BLOCK as i64) & *condition).id;
                spell_out(arena, fold, &mut out);
            }
            stmt => out.push(stmt),
        }
    }
    out
}

fn spell_out(arena: &mut Arena, mut fold: Fold, out: &mut Block) {
    let mut sums = Vec::new();
    for part in std::mem::take(&mut fold.parts) {
        if let Part::Reduction(Reduction { state, term, .. }) = part
            && part.regroups(arena)
        {
            let lane = arena.constant(0i64);
            let total = subtree(arena, fold.range, term, lane, 1, out);
            let State { seed, result, .. } = fold.states[state];
            let value = (Formula::new(arena).term(seed) + total).id;
            out.push(Stmt::Let { var: result, value });
            sums.push(result);
        }
    }
    fold.states.retain(|state| !sums.contains(&state.result));
    if !fold.states.is_empty() {
        out.push(Stmt::Fold(fold));
    }
}

/// The sum of the tree's lanes `lane`, `lane + spacing` and so on. Its fold goes in `out`.
fn subtree(
    arena: &mut Arena,
    range: Range,
    term: ExprId,
    lane: ExprId,
    spacing: i64,
    out: &mut Block,
) -> ExprId {
    let index = arena.new_var("branch", Type::I64);
    let is_leaf = spacing == tree::lanes(arena.ty(term)) as i64;
    let formula = Formula::new(arena);
    let step = formula.var(index) * spacing + lane;
    let left = formula.term(range.end) - range.start - lane;
    let trips = (left + (spacing - 1)) >> i64::from(spacing.ilog2());
    let (start, end) = (formula.constant(0i64).id, if is_leaf { trips } else { trips.min(2) }.id);
    let (step, position) = (step.id, (step + range.start).id);
    let mut body = Vec::new();
    let addend = if is_leaf {
        arena.substitute(term, &[(range.index, position)])
    } else {
        subtree(arena, range, term, step, 2 * spacing, &mut body)
    };
    let (state, result) = sum_of(arena, addend);
    out.push(Stmt::Fold(Fold::new(
        Range { index, start, end },
        vec![state],
        body,
        Order::Sequential,
    )));
    arena.var(result)
}

fn sum_of(arena: &mut Arena, addend: ExprId) -> (State, VarId) {
    let ty = arena.ty(addend);
    let (var, result) = (arena.new_var("partial", ty), arena.new_var("sum", ty));
    let formula = Formula::new(arena);
    let partial = formula.var(var);
    (State { var, seed: partial.like(-0.0).id, next: (partial + addend).id, result }, result)
}
