//! Recognises a state that follows the first or the last step at which a condition holds.

use super::{Move, as_move, guarded_key};
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Extreme, Fold, OnNan, Part, Selection, Tie, Type,
};
use std::collections::HashMap;

pub(crate) fn recognise(arena: &mut Arena, fold: &Fold, position: usize) -> Option<Part> {
    let (guard, tie) = match as_move(arena, fold, position, fold.states[position].next) {
        Some(Move::Take { guard, .. }) => (guard, Tie::Last),
        _ => (first_guard(arena, fold, position)?, Tie::First),
    };
    let is_wide = arena.nodes([guard]).into_iter().any(|id| arena.ty(id) == Type::F64);
    let level = arena.float(if is_wide { Type::F64 } else { Type::F32 }, 0.0);
    let key = guarded_key(arena, guard, level)?;
    let (states, extreme, on_nan) = (vec![position], Extreme::Greatest, OnNan::Skip);
    Some(Part::Selection(Selection { states, key, extreme, tie, on_nan }))
}

/// The condition under which a state takes the index, if it does so only while it has its seed: a
/// number such as -1, which is below any that it can take.
fn first_guard(arena: &mut Arena, fold: &Fold, position: usize) -> Option<ExprId> {
    let state = fold.states[position];
    let (seed, held) = (arena.as_int(state.seed)?, arena.var(state.var));
    let waiting = with_tests(arena, state.next, held, |op, n| Some(op.holds(Some(seed.cmp(&n)))));
    let Move::Take { guard, value } = as_move(arena, fold, position, waiting)? else { return None };
    let least = least_value(arena, fold, value)?;
    let done = with_tests(arena, state.next, held, |op, n| {
        let [near, far] = [least, i64::MAX].map(|taken| op.holds(Some(taken.cmp(&n))));
        (n <= least && near == far).then_some(far)
    });
    (done == held).then_some(guard)
}

/// `next`, with each comparison of `held` and a number replaced where `decide` settles `held op n`.
fn with_tests(
    arena: &mut Arena,
    next: ExprId,
    held: ExprId,
    decide: impl Fn(CompareOp, i64) -> Option<bool>,
) -> ExprId {
    arena.rewrite(next, &mut HashMap::new(), &mut |arena, expr| {
        let Expr::Compare(op, a, b) = expr else { return None };
        let holds = match op {
            _ if a == held => decide(op, arena.as_int(b)?)?,
            _ if b != held => return None,
            CompareOp::Lt => !decide(CompareOp::Le, arena.as_int(a)?)?,
            CompareOp::Le => !decide(CompareOp::Lt, arena.as_int(a)?)?,
            CompareOp::Eq | CompareOp::Ne => decide(op, arena.as_int(a)?)?,
        };
        Some(arena.constant(holds))
    })
}

/// Of the fold's index, or of that plus a small number.
fn least_value(arena: &Arena, fold: &Fold, value: ExprId) -> Option<i64> {
    let (index, offset) = match arena[value] {
        Expr::Binary(BinaryOp::Add, index, offset) => (index, arena.as_int(offset)?),
        _ => (value, 0),
    };
    let is_index = arena[index] == Expr::Var(fold.range.index) && arena.ty(index) == Type::I64;
    let offset = i32::try_from(offset).ok().filter(|_| is_index)?;
    arena.as_int(fold.range.start)?.checked_add(offset.into())
}
