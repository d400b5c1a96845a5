//! How a value lies on wires. An integer takes only the bits that its range needs.

use foldwork_ir::{Type, Value};
use foldwork_sure::{Binary, Unary};

/// The range of a float is not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) ty: Type,
    pub(crate) low: i128,
    pub(crate) high: i128,
}

/// The bits of an unsigned number up to `most`.
pub(crate) fn bits_for(most: u128) -> u32 {
    (u128::BITS - most.leading_zeros()).max(1)
}

impl Shape {
    pub(crate) const FLAG: Shape = Shape { ty: Type::I64, low: 0, high: 1 };

    /// Any value of a type.
    pub(crate) fn whole(ty: Type) -> Shape {
        let (low, high) = if ty.is_float() { (0, 0) } else { ty.int_range() };
        Shape { ty, low, high }
    }

    pub(crate) fn of(value: Value) -> Shape {
        let number = if value.ty().is_float() { 0 } else { value.as_int() };
        Shape { ty: value.ty(), low: number, high: number }
    }

    /// An `i64` from 0 to below `count`.
    pub(crate) fn below(count: i64) -> Shape {
        Shape { ty: Type::I64, low: 0, high: i128::from(count.max(1)) - 1 }
    }

    pub(crate) fn is_signed(self) -> bool {
        self.low < 0
    }

    pub(crate) fn width(self) -> u32 {
        match self.ty {
            ty if ty.is_float() => ty.bits(),
            _ if self.is_signed() => self.signed_width(),
            _ => bits_for(self.high as u128),
        }
    }

    /// In two's complement.
    pub(crate) fn signed_width(self) -> u32 {
        1 + u128::BITS - (self.high.max(-1 - self.low) as u128).leading_zeros()
    }

    /// The one value of an integer that has no other.
    pub(crate) fn constant(self) -> Option<Value> {
        (self.ty.is_int() && self.low == self.high)
            .then(|| Value::from_bits(self.ty, self.low as u64))
    }

    pub(crate) fn union(self, other: Shape) -> Shape {
        Shape { low: self.low.min(other.low), high: self.high.max(other.high), ..self }
    }

    /// An integer that passes its type may be anything.
    fn ranging(self, low: i128, high: i128) -> Shape {
        let whole = Shape::whole(self.ty);
        if whole.low <= low && high <= whole.high { Shape { low, high, ..self } } else { whole }
    }

    /// What is left where only so many low bits are ever used.
    pub(crate) fn narrowed(self, bits: u32) -> Shape {
        if self.ty.is_float() || self.width() <= bits {
            return self;
        }
        let half = 1 << (bits.max(1) - 1);
        Shape { low: -half, high: half - 1, ..self }
    }

    pub(crate) fn cast(self, to: Type) -> Shape {
        if self.ty.is_float() {
            Shape::whole(to)
        } else {
            Shape::whole(to).ranging(self.low, self.high)
        }
    }

    fn magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    pub(crate) fn unary(self, op: Unary) -> Shape {
        match op {
            Unary::Neg => self.ranging(-self.high, -self.low),
            _ => self.ranging(0, self.magnitude()),
        }
    }

    pub(crate) fn binary(self, op: Binary, other: Shape) -> Shape {
        let (a, b) = (self, other);
        match op {
            Binary::Gt => Shape::FLAG,
            Binary::Add => a.ranging(a.low + b.low, a.high + b.high),
            Binary::Sub => a.ranging(a.low - b.high, a.high - b.low),
            Binary::Mul => {
                let corners =
                    [a.low, a.high].map(|x| [b.low, b.high].map(|y| x.saturating_mul(y))).concat();
                a.ranging(
                    corners.iter().copied().fold(i128::MAX, i128::min),
                    corners.into_iter().fold(i128::MIN, i128::max),
                )
            }
            Binary::Div => a.ranging(-a.magnitude(), a.magnitude()),
            Binary::Min => a.ranging(a.low.min(b.low), a.high.min(b.high)),
            Binary::Max => a.ranging(a.low.max(b.low), a.high.max(b.high)),
        }
    }
}
