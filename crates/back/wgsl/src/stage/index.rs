//! Rewrites of the indices into buffers. A buffer has fewer than 2^32 elements, so the low 32 bits
//! of an index are all of it.

use crate::program::Dispatch;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Formula, Role, Stmt, Type, UnaryOp,
    each_stmt_mut,
};
use std::collections::HashMap;

/// Replaces `buffer` in `users` with the share at `slot`, an `i32`, of a new buffer that has
/// `slots` shares of this `length`.
pub(super) fn spread(
    arena: &mut Arena,
    buffer: BufferId,
    length: ExprId,
    (slot, slots): (ExprId, ExprId),
    users: &mut Block,
) -> BufferId {
    let (name, ty) = (arena[buffer].name.clone(), arena[buffer].ty);
    let shared = arena.new_buffer(name, ty, vec![slots, length], Role::Temp);
    let moved = |arena: &mut Arena, index| {
        let f = Formula::new(arena);
        (f.term(length).cast(Type::I32) * slot + f.term(index).cast(Type::I32)).id
    };
    arena.rewrite_block(users, &mut HashMap::new(), &mut |arena, expr| match expr {
        Expr::Load(from, index) if from == buffer => {
            let index = moved(arena, index);
            Some(arena.load(shared, index))
        }
        _ => None,
    });
    each_target(users, |target, index| {
        if *target == buffer {
            (*target, *index) = (shared, moved(arena, *index));
        }
    });
    shared
}

/// Makes every index an `i32`, and computes in 32 bits whatever is cut down to them.
pub(super) fn narrow(arena: &mut Arena, dispatch: &mut Dispatch) {
    let (mut done, mut lows) = (HashMap::new(), HashMap::new());
    let heads = dispatch.rounds.iter_mut().map(|round| &mut round.head);
    for block in heads.chain([&mut dispatch.tail]) {
        each_target(block, |_, index| *index = arena.cast(Type::I32, *index));
        arena.rewrite_block(block, &mut done, &mut |arena, expr| match expr {
            Expr::Load(buffer, index) if arena.ty(index) == Type::I64 => {
                let index = low(arena, index, &mut lows);
                Some(arena.load(buffer, index))
            }
            Expr::Cast(to @ (Type::I32 | Type::U32), a) if arena.ty(a) == Type::I64 => {
                let a = low(arena, a, &mut lows);
                Some(arena.cast(to, a))
            }
            _ => None,
        });
    }
}

/// The low half of an `i64`, as an `i32`.
fn low(arena: &mut Arena, root: ExprId, lows: &mut HashMap<ExprId, ExprId>) -> ExprId {
    use BinaryOp::{Add, Mul, Sub};
    let wraps =
        |id| matches!(arena[id], Expr::Binary(Add | Sub | Mul, ..) | Expr::Unary(UnaryOp::Neg, _));
    for id in arena.post_order([root], |id| lows.contains_key(&id) || !wraps(id)) {
        let expr = arena[id].map_operands(|operand| {
            lows.get(&operand).copied().unwrap_or_else(|| arena.cast(Type::I32, operand))
        });
        lows.insert(id, arena.make(expr));
    }
    lows.get(&root).copied().unwrap_or_else(|| arena.cast(Type::I32, root))
}

/// Visits the buffer and the index of each statement that writes.
fn each_target(block: &mut Block, mut visit: impl FnMut(&mut BufferId, &mut ExprId)) {
    each_stmt_mut(block, &mut |stmt| {
        if let Stmt::Store { buffer, index, .. } | Stmt::Sort { buffer, start: index, .. } = stmt {
            visit(buffer, index);
        }
    });
}
