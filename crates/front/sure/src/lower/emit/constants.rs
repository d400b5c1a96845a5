//! Exact integer arithmetic on constants, which the arena would fold with wrapping before
//! [`crate::overflow`] could see it.

use crate::lower::value::Op;
use crate::{Binary, Unary};
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Role, Type};

/// The result, where the arena's own would be wrong.
pub(super) fn apply(arena: &mut Arena, op: Op, operands: &[ExprId]) -> Option<ExprId> {
    let numbers: Vec<Option<i64>> = operands.iter().map(|&operand| arena.as_int(operand)).collect();
    // An infinity's opposite is its complement.
    let infinite = match (op, &numbers[..]) {
        (Op::Binary(Binary::Sub), &[_, Some(b)]) if is_infinite(b) => {
            let operands = [operands[0], arena.constant(!b)];
            let sum = apply(arena, Op::Binary(Binary::Add), &operands);
            return sum.or_else(|| Some(arena.binary(BinaryOp::Add, operands[0], operands[1])));
        }
        (Op::Unary(Unary::Neg), &[Some(a)]) if is_infinite(a) => !a,
        (Op::Binary(Binary::Sub), &[Some(a), Some(_)]) if is_infinite(a) => a,
        (Op::Binary(Binary::Add), &[Some(a), Some(b)]) if is_infinite(a) != is_infinite(b) => {
            if is_infinite(a) {
                a
            } else {
                b
            }
        }
        // The arena would make 0 of these, even of an infinity.
        (Op::Binary(Binary::Mul), &[Some(0), None] | &[None, Some(0)]) => {
            let (other, zero) = (operands[usize::from(numbers[0].is_some())], hidden(arena, 0));
            return Some(arena.binary(BinaryOp::Mul, other, zero));
        }
        (Op::Binary(Binary::Sub), &[None, None]) if operands[0] == operands[1] => {
            let zero = hidden(arena, 0);
            let formula = Formula::new(arena);
            return Some((formula.term(operands[0]) - (formula.term(operands[0]) + zero)).id);
        }
        _ => return wraps(arena, op, operands).then(|| overflowed(arena)),
    };
    Some(arena.constant(infinite))
}

fn is_infinite(n: i64) -> bool {
    n == i64::MIN || n == i64::MAX
}

/// Whether joining two constants, as in `a * b` or `x * a * b`, would wrap or lose an infinity.
fn wraps(arena: &Arena, op: Op, operands: &[ExprId]) -> bool {
    let constant = |&operand: &ExprId| match (op, arena[operand]) {
        (Op::Binary(Binary::Mul), Expr::Binary(BinaryOp::Mul, _, b))
        | (Op::Binary(Binary::Add | Binary::Sub), Expr::Binary(BinaryOp::Add, _, b)) => {
            arena.as_int(b)
        }
        _ => arena.as_int(operand),
    };
    let Some(numbers) = operands.iter().map(constant).collect::<Option<Vec<i64>>>() else {
        return false;
    };
    let result = match (op, &numbers[..]) {
        (Op::Binary(Binary::Add), &[a, b]) => a.checked_add(b),
        (Op::Binary(Binary::Sub), &[a, b]) => a.checked_sub(b),
        (Op::Binary(Binary::Mul), &[a, b]) => a.checked_mul(b),
        (Op::Unary(_), &[a]) => a.checked_neg(),
        _ => return false,
    };
    let joins = operands.iter().any(|&operand| arena.as_int(operand).is_some());
    joins && (result.is_none_or(is_infinite) || numbers.into_iter().any(is_infinite))
}

/// A value that is flagged wherever it is used: the magnitude of a least `i64` that cannot be folded.
fn overflowed(arena: &mut Arena) -> ExprId {
    let least = hidden(arena, i64::MIN);
    Formula::new(arena).term(least).abs().id
}

/// A number that the arena cannot fold.
fn hidden(arena: &mut Arena, n: i64) -> ExprId {
    let buffer = arena.new_buffer("constant", Type::I64, Vec::new(), Role::Table(vec![n.into()]));
    Formula::new(arena).constant(0i64).load_from(buffer).id
}
