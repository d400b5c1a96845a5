//! A branch on a test of the index, as in `if i >= width`, divides its loop into two that have none.

use crate::analysis::{Ranges, split_constant};
use foldwork_ir::{
    Arena, Block, CompareOp, Expr, ExprId, Formula, Range, Rewritten, Stmt, Type, VarId, defined_in,
};
use std::collections::HashSet;

/// The most tests at which one loop is divided.
pub(crate) const MOST_GUARDS: usize = 3;

/// No sum of two numbers up to this wraps.
const FAR: f64 = (1_i64 << 61) as f64;

/// The steps of a loop before and after the one at which a test changes its outcome. The test is that of
/// a branch that is `wanted`. Both loops have the variables of the one.
pub(crate) fn divide(
    arena: &mut Arena,
    ranges: &mut Ranges,
    whole: &Stmt,
    wanted: impl Fn(&Stmt) -> bool,
) -> Option<[Stmt; 2]> {
    let (range @ Range { start, end, .. }, inner) =
        (whole.range()?, defined_in(std::slice::from_ref(whole)));
    (!arena.is_volatile(start) && !arena.is_volatile(end)).then_some(())?;
    let (test, (turn, holds_before)) = whole.blocks()[0].iter().find_map(|stmt| {
        let Stmt::If { condition, .. } = stmt else { return None };
        let mut tests = wanted(stmt).then(|| arena.nodes([*condition]))?.into_iter();
        tests.find_map(|test| Some((test, turn(arena, ranges, range, &inner, test)?)))
    })?;
    let middle = Formula::new(arena).term(turn).min(end).max(start).id;
    Some([(start, middle, holds_before), (middle, end, !holds_before)].map(
        |(start, end, holds)| {
            let (mut part, mut done) =
                ([whole.clone()], Rewritten::from([(test, arena.constant(holds))]));
            arena.replace_in(&mut part, &mut done);
            let [mut part] = part;
            part.range_mut().into_iter().for_each(|it| *it = Range { start, end, ..range });
            for body in part.blocks_mut() {
                *body = std::mem::take(body).into_iter().flat_map(|it| taken(arena, it)).collect();
            }
            part
        },
    ))
}

/// The first index at which `test` has its other outcome, and the outcome before that.
fn turn(
    arena: &mut Arena,
    ranges: &mut Ranges,
    range: Range,
    inner: &HashSet<VarId>,
    test: ExprId,
) -> Option<(ExprId, bool)> {
    let (own, Expr::Compare(op, a, b)) = (range.index, arena[test]) else { return None };
    let index = arena.var(own);
    let is_below = arena.uses(a, |var| var == own);
    let (moving, limit) = if is_below { (a, b) } else { (b, a) };
    let (moving, shift) = split_constant(arena, Some(moving).filter(|&id| arena.is_index(id))?);
    let is_fixed = !arena.uses(limit, |var| inner.contains(&var))
        && arena.loads(&arena.nodes([limit])).is_empty();
    let mut is_small = |id| ranges.of(arena, id).is_within(-FAR, FAR);
    (is_fixed && moving == index && shift.abs() < 1 << 20).then_some(())?;
    (arena.ty(index) == Type::I64 && is_small(limit)).then_some(())?;
    if matches!(op, CompareOp::Eq | CompareOp::Ne) {
        let second = (Formula::new(arena).term(limit) + 1).id;
        return (limit == range.start && shift == 0).then_some((second, op == CompareOp::Eq));
    }
    let past = i64::from(is_below == (op == CompareOp::Le));
    Some(((Formula::new(arena).term(limit) + (past - shift)).id, is_below))
}

/// What a statement comes to, if it is a branch whose condition is known.
fn taken(arena: &Arena, stmt: Stmt) -> Block {
    match stmt {
        Stmt::If { condition, then, otherwise, results }
            if let Some(truth) = arena.as_const(condition) =>
        {
            let holds = truth.is_true();
            let results =
                results.iter().map(|join| Stmt::Let { var: join.var, value: join.value(holds) });
            (if holds { then } else { otherwise }).into_iter().chain(results).collect()
        }
        other => vec![other],
    }
}
