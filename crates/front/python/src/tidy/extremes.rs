//! Parts a minimum from a maximum that is its `elif`.
//!
//! If the two start equal, the least so far never passes the greatest. No value is then both below
//! the one and above the other, so the second test needs no `else`, and each is a plain selection.

use foldwork_ir::{Arena, CompareOp, Expr, ExprId, Fold, Rewritten, State};

pub(super) fn separate(arena: &mut Arena, fold: &mut Fold) {
    for first in fold.states.clone() {
        let Some((test, value)) = as_extreme(arena, first, first.next) else { continue };
        for second in fold.states.clone().into_iter().filter(|second| second.seed == first.seed) {
            let Some(inner) = behind(arena, test, second.next, second) else { continue };
            let Some((other, _)) = as_extreme(arena, second, inner).filter(|it| it.1 == value)
            else {
                continue;
            };
            if is_below(arena, test, value) != is_below(arena, other, value) {
                fold.states
                    .iter_mut()
                    .for_each(|state| state.next = unguard(arena, state.next, test, other));
            }
        }
    }
}

/// The test and the value of a step that takes the value where it is strictly beyond the state.
fn as_extreme(arena: &Arena, state: State, step: ExprId) -> Option<(ExprId, ExprId)> {
    let Expr::Select(test, value, kept) = arena[step] else { return None };
    let Expr::Compare(CompareOp::Lt, a, b) = arena[test] else { return None };
    (arena.as_var(kept) == Some(state.var) && ([a, b] == [value, kept] || [b, a] == [value, kept]))
        .then_some((test, value))
}

/// What a step does where `test` fails, if it keeps the state elsewhere.
fn behind(arena: &Arena, test: ExprId, step: ExprId, state: State) -> Option<ExprId> {
    match arena[step] {
        Expr::Select(condition, kept, inner)
            if condition == test && arena.as_var(kept) == Some(state.var) =>
        {
            Some(inner)
        }
        _ => None,
    }
}

fn is_below(arena: &Arena, test: ExprId, value: ExprId) -> bool {
    arena[test].operands().next() == Some(value)
}

/// Where `first` holds, `second` fails, and so a `select` on it gives what the guard would.
fn unguard(arena: &mut Arena, step: ExprId, first: ExprId, second: ExprId) -> ExprId {
    arena.rewrite(step, &mut Rewritten::new(), &mut |arena, expr| match expr {
        Expr::Select(test, kept, inner) if test == first => {
            matches!(arena[inner], Expr::Select(test, _, otherwise) if (test, otherwise) == (second, kept)).then_some(inner)
        }
        _ => None,
    })
}
