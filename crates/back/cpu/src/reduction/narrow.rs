//! Computes in 32 bits what an `i64` term is made of, where that is exact. Twice as many lanes then
//! fit a vector, and products have an instruction.

use crate::function::Unit;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Rewritten, Type, UnaryOp};

/// The same value, as a cast from `i32` if it can be.
pub(super) fn narrowed(unit: &mut Unit, root: ExprId) -> ExprId {
    let Unit { arena, ranges, .. } = unit;
    if let Expr::Select(condition, a, b) = arena[root]
        && [a, b].map(|arm| arena.as_int(arm)) == [Some(0), Some(1)]
    {
        let fails = arena.unary(UnaryOp::Not, condition);
        let flag = arena.cast(Type::I64, fails);
        return narrowed(unit, flag);
    }
    // Data of 64 bits sets the width of the lanes anyway.
    if arena.loads(&arena.nodes([root])).iter().any(|load| arena[load.0].ty.bits() == 64) {
        return root;
    }
    arena.rewrite(root, &mut Rewritten::new(), &mut |arena, expr| {
        let id = arena.make(expr);
        let is_exact = match expr {
            Expr::Compare(..) | Expr::Select(..) => true,
            Expr::Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Div | BinaryOp::Rem, ..) => {
                false
            }
            Expr::Binary(..) | Expr::Unary(UnaryOp::Neg | UnaryOp::Abs, _) => {
                ranges.of(arena, id).is_within(i32::MIN.into(), i32::MAX.into())
            }
            _ => false,
        };
        let numbers: Vec<ExprId> =
            expr.operands().filter(|&operand| arena.ty(operand) != Type::Bool).collect();
        if !is_exact
            || numbers.is_empty()
            || !numbers.iter().all(|&operand| is_narrow(arena, operand))
        {
            return Some(id);
        }
        let narrow = expr.map_operands(|operand| {
            if numbers.contains(&operand) { arena.cast(Type::I32, operand) } else { operand }
        });
        let narrow = arena.make(narrow);
        Some(arena.cast(arena.ty(id), narrow))
    })
}

fn is_narrow(arena: &Arena, id: ExprId) -> bool {
    match arena[id] {
        _ if arena.ty(id) != Type::I64 => false,
        Expr::Cast(_, from) => arena.ty(from) == Type::I32 || arena.ty(from).bytes() <= 2,
        _ => arena.as_int(id).is_some_and(|n| i32::try_from(n).is_ok()),
    }
}
