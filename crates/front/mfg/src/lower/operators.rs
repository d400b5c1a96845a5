//! Unary and binary operators, with MFG's rules for mixed types.

use super::value::{Scalar, Ty, Value, broadcast, this_is};
use super::{Lowered, Lowering};
use crate::syntax::ast::{BinaryOp, Expr, Link};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{Formula, Term, Type, UnaryOp, math};

impl<'p> Lowering<'p> {
    /// `0 - e`, so a float zero stays positive and a lone u8 or u16 becomes i32.
    pub(super) fn negate(&mut self, operand: &'p Expr<'p>) -> Lowered<Value> {
        let value = self.expression(operand)?;
        let f = self.formula();
        let negate = |scalar: &Scalar| {
            let ty = if value.len() == 1 && scalar.ty.is_narrow() { Ty::I32 } else { scalar.ty };
            ty.of(f.term(scalar.id).like(0) - scalar.id)
        };
        Ok(value.iter().map(negate).collect())
    }

    pub(super) fn not(&mut self, operand: &'p Expr<'p>) -> Lowered<Value> {
        let value = self.expression(operand)?;
        self.expect_integers(&value, operand.span)?;
        let f = self.formula();
        Ok(value.iter().map(|scalar| Ty::I32.of(!scalar.is_true(&f))).collect())
    }

    pub(super) fn binary(
        &mut self,
        link: &Link,
        left: &[Scalar],
        left_span: Span,
        right: &[Scalar],
    ) -> Lowered<Value> {
        use BinaryOp::*;
        let Link { op, span, operand } = link;
        let refusal = |why: &str| {
            Diagnostic::error(format!("`{}` cannot {why}", op.symbol()))
                .at(*span)
                .label(left_span, this_is(left))
                .label(operand.span, this_is(right))
        };
        let length = left.len().max(right.len());
        let broadcasts = left.len() != right.len();
        if broadcasts && left.len().min(right.len()) > 1 {
            return self.fail(refusal("pair tuples of different lengths"));
        }
        if matches!(op, And | Or | BitAnd | BitOr | ShiftLeft | ShiftRight) {
            self.expect_integers(left, left_span)?;
            self.expect_integers(right, operand.span)?;
        }
        let pairs = (0..length).map(|n| (broadcast(left, n), broadcast(right, n)));
        let types: Option<Vec<Ty>> =
            pairs.clone().map(|(a, b)| operand_type(*op, a.ty, b.ty, broadcasts)).collect();
        let Some(types) = types else {
            return self
                .fail(refusal("mix i32 and u32").help("convert one with `i32(..)` or `u32(..)`"));
        };
        if length > 1 && !broadcasts && !matches!(op, And | Or | ShiftLeft | ShiftRight | Power) {
            self.common_type("the tuples", [(left, left_span), (right, operand.span)])?;
        }
        let f = self.formula();
        Ok(pairs.zip(types).map(|((a, b), ty)| apply(&f, *op, ty, a, b)).collect())
    }
}

/// The type in which `op` is computed.
fn operand_type(op: BinaryOp, a: Ty, b: Ty, broadcasts: bool) -> Option<Ty> {
    use BinaryOp::*;
    match (a, b) {
        _ if matches!(op, And | Or | ShiftLeft | ShiftRight | Power) => Some(a),
        (narrow, Ty::I32) | (Ty::I32, narrow) if broadcasts && narrow.is_narrow() => Some(narrow),
        _ => a.promote(b),
    }
}

fn apply(f: &Formula, op: BinaryOp, ty: Ty, left: Scalar, right: Scalar) -> Scalar {
    let [a, b] = [left, right].map(|scalar| f.term(scalar.widen(f, ty).id));
    let truth = |term| Ty::I32.of(term);
    match op {
        BinaryOp::Or => truth(left.is_true(f) | right.is_true(f)),
        BinaryOp::And => truth(left.is_true(f) & right.is_true(f)),
        BinaryOp::Equal => truth(a.equals(b)),
        BinaryOp::NotEqual => truth(a.differs(b)),
        BinaryOp::Less => truth(a.lt(b)),
        BinaryOp::LessEqual => truth(a.le(b)),
        BinaryOp::Greater => truth(a.gt(b)),
        BinaryOp::GreaterEqual => truth(a.ge(b)),
        BinaryOp::BitOr => ty.of(a | b),
        BinaryOp::BitAnd => ty.of(a & b),
        BinaryOp::ShiftLeft => ty.of(a << b),
        BinaryOp::ShiftRight => ty.of(a >> b),
        BinaryOp::Add => ty.of(a + b),
        BinaryOp::Subtract => ty.of(a - b),
        BinaryOp::Multiply => ty.of(a * b),
        BinaryOp::Divide => ty.of(a / b),
        BinaryOp::Remainder if ty.is_float() => ty.of(a - b * (a / b).unary(UnaryOp::Trunc)),
        BinaryOp::Remainder => ty.of(a % b),
        BinaryOp::Power if ty.is_float() || right.ty.is_float() => {
            let power = math::pow(a.cast(Type::F32), f.term(right.id).cast(Type::F32));
            Ty::F32.of(power).cast(f, ty)
        }
        BinaryOp::Power => ty.of(whole_power(a, f.term(right.id))),
        BinaryOp::Pipe => unreachable!("a pipe has no operands"),
    }
}

/// By repeated squaring, which wraps. With a constant exponent only the needed products remain.
fn whole_power<'f, 'a>(base: Term<'f, 'a>, exponent: Term<'f, 'a>) -> Term<'f, 'a> {
    let has_bit = |bit: i64| (exponent >> bit & 1).differs(0);
    let bits =
        exponent.as_const().map_or(32, |exponent| 32 - (exponent.bits() as u32).leading_zeros());
    let (mut power, mut square) = (base.like(1), base);
    for bit in 0..i64::from(bits) {
        power = power.unless(has_bit(bit), power * square);
        square = square * square;
    }
    // 1 and -1 are their own inverses, so the bits of a negative exponent serve for them.
    power.unless(exponent.lt(0) & base.abs().differs(1), 0)
}
