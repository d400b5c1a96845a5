//! The operations, and what each means on values.
//!
//! An f32 operation is computed in f64 and rounded again. For these operations that gives the
//! correctly rounded f32 result, since f64 has more than twice the digits.

use crate::{Type, Value};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Wraps on integers.
    Neg,
    /// Wraps on integers.
    Abs,
    /// Of a truth value, or of each bit of an integer.
    Not,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest whole number, ties to even.
    Round,
    /// `f32` only. An angle as it is, up to [`NEAR_ANGLE`](crate::math::NEAR_ANGLE); any other that is finite
    /// less its whole turns, from -pi to pi.
    ReduceAngle,
}

/// Both operands and the result have one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// On integers it truncates, `a / 0` is `a`, and `MIN / -1` is `MIN`.
    Div,
    /// Integers only. It takes the dividend's sign, and `a % 0` is 0.
    Rem,
    /// Ignores a NaN operand, and ranks -0 below +0.
    Min,
    /// Ignores a NaN operand, and ranks +0 above -0.
    Max,
    /// Floats only. Like `Min`, but NaN if either operand is.
    Minimum,
    /// Floats only. Like `Max`, but NaN if either operand is.
    Maximum,
    /// `u32` only. The lesser of each of the four bytes, taken on their own.
    MinBytes,
    /// `u32` only. The greater of each of the four bytes.
    MaxBytes,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width.
    Shl,
    /// Arithmetic on signed types, else logical. The count is taken modulo the width.
    Shr,
}

/// With a NaN operand, only `Ne` is true. "Greater" is spelled by swapping the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
}

impl UnaryOp {
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            UnaryOp::Neg | UnaryOp::Abs => ty != Type::Bool,
            UnaryOp::Not => !ty.is_float(),
            UnaryOp::ReduceAngle => ty == Type::F32,
            _ => ty.is_float(),
        }
    }

    #[inline]
    pub fn apply(self, a: Value) -> Value {
        let ty = a.ty();
        let float = |f: fn(f64) -> f64| Value::float(ty, f(a.as_f64()));
        match self {
            UnaryOp::Neg if ty.is_float() => float(|x| -x),
            UnaryOp::Abs if ty.is_float() => float(f64::abs),
            UnaryOp::Neg => Value::from_bits(ty, a.bits().wrapping_neg()),
            UnaryOp::Abs => Value::from_bits(ty, a.as_int().unsigned_abs() as u64),
            UnaryOp::Not => Value::from_bits(ty, !a.bits()),
            UnaryOp::Sqrt => float(f64::sqrt),
            UnaryOp::Floor => float(f64::floor),
            UnaryOp::Ceil => float(f64::ceil),
            UnaryOp::Trunc => float(f64::trunc),
            UnaryOp::Round => float(f64::round_ties_even),
            UnaryOp::ReduceAngle => crate::math::reduce_angle(a.as_f64() as f32).into(),
        }
    }
}

impl BinaryOp {
    pub fn accepts(self, ty: Type) -> bool {
        use BinaryOp::*;
        match self {
            Add | Sub | Mul | Div | Min | Max => ty != Type::Bool,
            Minimum | Maximum => ty.is_float(),
            MinBytes | MaxBytes => ty == Type::U32,
            And | Or | Xor => !ty.is_float(),
            Rem | Shl | Shr => ty.is_int(),
        }
    }

    /// The value that changes no other, bit for bit. Exactly the operations that commute, and so
    /// can be the operation of a [`Reduction`](crate::Reduction), have one.
    pub fn identity(self, ty: Type) -> Option<Value> {
        use BinaryOp::*;
        Some(match self {
            Add => Value::float(ty, -0.0),
            Mul => Value::int(ty, 1),
            Min | Max if ty.is_float() => Value::float(ty, f64::NAN),
            Min | Minimum => Value::float(ty, f64::INFINITY),
            Max | Maximum => Value::float(ty, f64::NEG_INFINITY),
            And | MinBytes => Value::from_bits(ty, u64::MAX),
            Or | Xor | MaxBytes => Value::from_bits(ty, 0),
            Sub | Div | Rem | Shl | Shr => return None,
        })
    }

    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        !matches!(self, Sub | Div | Rem | Shl | Shr)
    }

    #[inline]
    pub fn apply(self, a: Value, b: Value) -> Value {
        if a.ty().is_float() {
            Value::float(a.ty(), self.on_floats(a.as_f64(), b.as_f64()))
        } else {
            Value::from_bits(a.ty(), self.on_ints(a.as_int(), b.as_int(), a.ty().bits()) as u64)
        }
    }

    #[inline]
    fn on_floats(self, a: f64, b: f64) -> f64 {
        use BinaryOp::*;
        match self {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Min | Max if a.is_nan() => b,
            Min | Max if b.is_nan() => a,
            Minimum | Maximum if a.is_nan() || b.is_nan() => f64::NAN,
            Min | Minimum => std::cmp::min_by(a, b, f64::total_cmp),
            Max | Maximum => std::cmp::max_by(a, b, f64::total_cmp),
            _ => unreachable!("{self:?} takes no floats"),
        }
    }

    #[inline]
    fn on_ints(self, a: i128, b: i128, width: u32) -> i128 {
        use BinaryOp::*;
        match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div => a.checked_div(b).unwrap_or(a),
            Rem => a.checked_rem(b).unwrap_or(0),
            Min | Minimum => a.min(b),
            Max | Maximum => a.max(b),
            MinBytes => (0..4).map(|n| (a & 0xff << (8 * n)).min(b & 0xff << (8 * n))).sum(),
            MaxBytes => (0..4).map(|n| (a & 0xff << (8 * n)).max(b & 0xff << (8 * n))).sum(),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << (b as u32 & (width - 1)),
            Shr => a >> (b as u32 & (width - 1)),
        }
    }
}

impl CompareOp {
    #[inline]
    pub fn apply(self, a: Value, b: Value) -> bool {
        self.holds(if a.ty().is_float() {
            a.as_f64().partial_cmp(&b.as_f64())
        } else {
            Some(a.as_int().cmp(&b.as_int()))
        })
    }

    /// Whether it is true of operands that are ordered thus; `None` if either is NaN.
    #[inline]
    pub fn holds(self, ordering: Option<Ordering>) -> bool {
        match self {
            CompareOp::Eq => ordering == Some(Ordering::Equal),
            CompareOp::Ne => ordering != Some(Ordering::Equal),
            CompareOp::Lt => ordering == Some(Ordering::Less),
            CompareOp::Le => ordering.is_some_and(Ordering::is_le),
        }
    }
}
