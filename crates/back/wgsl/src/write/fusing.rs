//! The float results that a driver may see into under `any` order, and so fuse or regroup.
//!
//! The rest stay behind `fw_exact`, since `exp` and its kin, and compensated sums, rely on
//! roundings that algebra would cancel: `(x + 12582912.0) - 12582912.0`, or `(s + y) - s`.

use crate::program::Dispatch;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Type};
use std::collections::{HashMap, HashSet};

/// Each has one use, so that no two uses can disagree on how it was rounded.
pub(super) fn fusable(arena: &Arena, dispatch: &Dispatch) -> HashSet<ExprId> {
    let mut uses: HashMap<ExprId, Vec<ExprId>> = HashMap::new();
    for user in dispatch.nodes(arena) {
        arena[user].operands().for_each(|operand| uses.entry(operand).or_default().push(user));
    }
    dispatch.roots().iter().for_each(|root| _ = uses.remove(root));
    let is_fusable = |(id, users): &(ExprId, Vec<ExprId>)| {
        arena.ty(*id) == Type::F32 && matches!(users[..], [user] if tolerates(arena, user, *id))
    };
    uses.into_iter().filter(is_fusable).map(|(id, _)| id).collect()
}

fn tolerates(arena: &Arena, user: ExprId, operand: ExprId) -> bool {
    use BinaryOp::{Add, Mul, Sub};
    let has_constant = |id: ExprId| arena[id].operands().any(|it| arena.as_const(it).is_some());
    let Expr::Binary(op, ..) = arena[user] else { return false };
    match (arena[operand], op) {
        (Expr::Binary(Mul, ..), Add | Sub) => true,
        (Expr::Binary(Add, ..), Add) => !has_constant(operand) && !has_constant(user),
        (Expr::Binary(Add, ..), Mul) => !has_constant(user),
        // A driver takes a product with a truth value for a choice, which loses a NaN.
        (Expr::Cast(_, from), Add | Sub | Mul) => arena.ty(from) != Type::Bool,
        _ => false,
    }
}
