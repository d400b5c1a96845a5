//! A result such as `found[:count]`, to which a loop has appended. Nothing shows of how it was filled,
//! and the fill would touch all the room that was set aside.

use super::accesses::Accesses;
use crate::shorthand::Shorthand;
use foldwork_ir::{Arena, Block, BufferId, Expr, ExprId, Stmt};

/// The result is as many `elements` as the first of its `extents` says.
pub(super) fn drop_fill(arena: &mut Arena, block: &mut Block, [elements, extents]: [BufferId; 2]) {
    let touching = |buffer| {
        Vec::from_iter(
            (0..block.len()).filter(|&n| Accesses::of_stmt(arena, &block[n]).touches(buffer)),
        )
    };
    let (&[fill, list], &[measure]) = (&touching(elements)[..], &touching(extents)[..]) else {
        return;
    };
    let (Stmt::Parallel(_), Stmt::Fold(fold), &Stmt::Store { value: length, .. }, &[room]) =
        (&block[fill], &block[list], &block[measure], &arena[elements].shape[..])
    else {
        return;
    };
    let is_unread = Accesses::of_stmt(arena, &block[list]).loads_of(elements).next().is_none();
    let is_full = fold.states.iter().any(|state| {
        let (count, last) = (arena.var(state.var), arena.var(state.result));
        arena.as_int(state.seed) == Some(0)
            && arena.ty(last) == arena.ty(room)
            && [last, arena.least(room, last)].contains(&length)
            && appends(arena, &fold.body, (elements, count), state.next)
    });
    if is_unread && is_full && block[fill].writes().len() == 1 {
        block.remove(fill);
    }
}

/// Whether `next` is the count, or one more on paths that store to the element at the count.
fn appends(
    arena: &mut Arena,
    block: &Block,
    list @ (_, count): (BufferId, ExprId),
    next: ExprId,
) -> bool {
    let stores =
        |stmt: &Stmt| matches!(*stmt, Stmt::Store { buffer, index, .. } if (buffer, index) == list);
    if next == count || next == arena.offset(count, 1) && block.iter().any(stores) {
        return true;
    }
    block.iter().any(|stmt| {
        let Stmt::If { condition, then, otherwise, results } = stmt else { return false };
        let nexts = match arena[next] {
            Expr::Select(test, a, b) if test == *condition => Some([a, b]),
            Expr::Var(var) => {
                results.iter().find(|it| it.var == var).map(|it| [it.then, it.otherwise])
            }
            _ => None,
        };
        nexts.is_some_and(|[a, b]| {
            appends(arena, then, list, a) && appends(arena, otherwise, list, b)
        })
    })
}
