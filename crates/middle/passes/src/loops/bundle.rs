//! Light folds along the long rows of a large matrix, a few rows at once. Memory serves several
//! streams faster than one, and an operand that the rows share is loaded once for them all.

use super::shapes::{only_stores, pieces, range_uses, strides, substituted, without_lets};
use foldwork_ir::{
    Arena, Block, Builder, ExprId, Fold, Formula, Parallel, Part, Reduction, State, Stmt, VarId,
};

const ROWS: i64 = 4;

/// The most nodes of a step that vary with it. A heavier fold does not wait for memory.
const LIGHT: usize = 12;

/// The bytes of a row, and of all rows, from which bundles gain.
const LONG_ROW: i64 = 2 << 10;
const LARGE: i64 = 16 << 20;

/// The bundled loop, and the condition under which to use it.
pub(crate) fn rewrite(
    arena: &mut Arena,
    each: &Parallel,
    threads: ExprId,
) -> Option<(ExprId, Block)> {
    let body = without_lets(arena, &each.body)?;
    let [Stmt::Fold(fold), stores @ ..] = &body[..] else { return None };
    let [Part::Reduction(reduction)] = fold.parts[..] else { return None };
    if !only_stores(stores) || !suits(arena, each, fold) {
        return None;
    }
    let (rows, steps) = (each.range.length(arena), fold.range.length(arena));
    let bytes = arena.ty(reduction.term).bytes() as i64;
    let formula = Formula::new(arena);
    let (height, width) = (formula.term(rows), formula.term(steps));
    let is_large = height.gt(height.like(LARGE / bytes) / width.max(1));
    let condition =
        (width.ge(LONG_ROW / bytes) & is_large & height.ge(formula.term(threads) * ROWS)).id;
    if condition == arena.constant(false) {
        return None;
    }
    let bundles = pieces(arena, rows, ROWS);
    let mut bundled = Block::new();
    Builder::new(arena, &mut bundled).parallel("bundle", bundles, |out, bundle| {
        let formula = Formula::new(out);
        // The last bundle repeats the last row, which stores the same results again.
        let row = |n| (formula.term(bundle) * ROWS + n).min(formula.term(rows) - 1);
        let rows: Vec<ExprId> = (0..ROWS).map(|n| (row(n) + each.range.start).id).collect();
        let all = together(out, fold, reduction, stores, each.range.index, &rows);
        out.extend(all);
    });
    Some((condition, bundled))
}

fn suits(arena: &mut Arena, each: &Parallel, fold: &Fold) -> bool {
    let (row, step) = (each.range.index, fold.range.index);
    let written = Stmt::Parallel(each.clone()).writes();
    let reads_written =
        arena.loads(&arena.nodes_in(&each.body)).iter().any(|(buffer, _)| written.contains(buffer));
    let work = arena.dependents(&arena.nodes([fold.parts[0].operand()]), |var| var == step).len();
    let is_apart = |stride: &Option<i64>| stride.is_none_or(|stride| stride >= LONG_ROW / 8);
    !reads_written
        && work <= LIGHT
        && !range_uses(arena, fold.range, |var| var == row)
        && strides(arena, fold, step).iter().all(|stride| matches!(stride, Some(0 | 1)))
        && strides(arena, fold, row).iter().any(is_apart)
}

/// One fold with a state for each of `rows`, and then their stores.
fn together(
    arena: &mut Arena,
    fold: &Fold,
    reduction: Reduction,
    stores: &[Stmt],
    index: VarId,
    rows: &[ExprId],
) -> Block {
    let state = fold.states[0];
    let mut all = Fold { states: Vec::new(), parts: Vec::new(), ..fold.clone() };
    let mut after = Vec::new();
    for &row in rows {
        let [var, result] = [0; 2].map(|_| arena.new_var_like(state.var));
        let values = [(index, row), (state.var, arena.var(var)), (state.result, arena.var(result))];
        let [seed, next, term] =
            [state.seed, state.next, reduction.term].map(|id| arena.substitute(id, &values));
        all.parts.push(Part::Reduction(Reduction { state: all.states.len(), term, ..reduction }));
        all.states.push(State { var, seed, next, result });
        after.extend(substituted(arena, stores, &values));
    }
    std::iter::once(Stmt::Fold(all)).chain(after).collect()
}
