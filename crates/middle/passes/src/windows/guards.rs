//! A window under a test of the index, as in `if i >= width`, is one in a loop of its own.

use crate::analysis::{Ranges, split_constant};
use foldwork_ir::{
    Arena, Block, CompareOp, Expr, ExprId, Formula, Parallel, Range, Rewritten, Stmt, Type,
    defined_in,
};

/// No sum of two numbers up to this wraps.
const FAR: f64 = (1_i64 << 61) as f64;

/// The iterations before and after the one at which a branch with a loop in it changes sides.
pub(super) fn divide(
    arena: &mut Arena,
    ranges: &mut Ranges,
    each: &Parallel,
) -> Option<[Parallel; 2]> {
    let Range { start, end, .. } = each.range;
    (!arena.is_volatile(start) && !arena.is_volatile(end)).then_some(())?;
    let (place, test, turn, holds_before) =
        each.body.iter().enumerate().find_map(|(place, stmt)| {
            let Stmt::If { condition, then, otherwise, .. } = stmt else { return None };
            then.iter().chain(otherwise).any(|stmt| matches!(stmt, Stmt::Fold(_))).then_some(())?;
            let mut tests = arena.nodes([*condition]).into_iter();
            tests.find_map(|test| {
                turn(arena, ranges, each, test).map(|(at, holds)| (place, test, at, holds))
            })
        })?;
    let middle = Formula::new(arena).term(turn).min(end).max(start).id;
    Some([(start, middle, holds_before), (middle, end, !holds_before)].map(
        |(start, end, holds)| {
            let mut body = each.body.clone();
            if let Stmt::If { condition, .. } = &mut body[place] {
                let mut done = Rewritten::from([(test, arena.constant(holds))]);
                *condition = arena.replace(*condition, &mut done);
                if let Some(truth) = arena.as_const(*condition) {
                    let taken = taken(body[place].clone(), truth.is_true());
                    body.splice(place..=place, taken);
                }
            }
            Parallel { range: Range { start, end, ..each.range }, body }
        },
    ))
}

/// The first index at which `test` has its other outcome, and the outcome before that.
fn turn(
    arena: &mut Arena,
    ranges: &mut Ranges,
    each: &Parallel,
    test: ExprId,
) -> Option<(ExprId, bool)> {
    let Expr::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b) = arena[test] else {
        return None;
    };
    let (own, inner) = (each.range.index, defined_in(&each.body));
    let index = arena.var(own);
    let is_below = arena.uses(a, |var| var == own);
    let (moving, limit) = if is_below { (a, b) } else { (b, a) };
    let (moving, shift) = split_constant(arena, Some(moving).filter(|&id| arena.is_index(id))?);
    let is_fixed = !arena.uses(limit, |var| var == own || inner.contains(&var))
        && arena.loads(&arena.nodes([limit])).is_empty();
    let mut is_small = |id| ranges.of(arena, id).is_within(-FAR, FAR);
    (is_fixed && moving == index && shift.abs() < 1 << 20).then_some(())?;
    (arena.ty(index) == Type::I64 && is_small(limit)).then_some(())?;
    let past = i64::from(is_below == (op == CompareOp::Le));
    Some(((Formula::new(arena).term(limit) + (past - shift)).id, is_below))
}

/// What a branch comes to when its condition is known.
fn taken(branch: Stmt, holds: bool) -> Block {
    let Stmt::If { then, otherwise, results, .. } = branch else { return vec![branch] };
    let results = results.iter().map(|join| Stmt::Let { var: join.var, value: join.value(holds) });
    (if holds { then } else { otherwise }).into_iter().chain(results).collect()
}
