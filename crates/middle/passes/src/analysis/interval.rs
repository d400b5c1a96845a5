//! Interval arithmetic. Float ends go through the IR's own operations, whose rounding is monotonic.

use foldwork_ir::math::NEAR_ANGLE;
use foldwork_ir::{BinaryOp, CompareOp, Type, UnaryOp, Value};
use std::cmp::Ordering;

/// Every number from `low` to `high`, with zeros of both signs alike, and perhaps NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    low: Value,
    high: Value,
    nan: bool,
}

fn below(a: Value, b: Value) -> bool {
    CompareOp::Lt.apply(a, b)
}

fn lesser(a: Value, b: Value) -> Value {
    BinaryOp::Min.apply(a, b)
}

fn greater(a: Value, b: Value) -> Value {
    BinaryOp::Max.apply(a, b)
}

impl Interval {
    pub(crate) fn everything(ty: Type) -> Interval {
        if ty.is_float() {
            let [low, high] = [f64::NEG_INFINITY, f64::INFINITY].map(|x| Value::float(ty, x));
            return Interval { low, high, nan: true };
        }
        let (least, greatest) = ty.int_range();
        Interval::ints(ty, least, greatest)
    }

    pub(crate) fn point(value: Value) -> Interval {
        let exact = Interval { low: value, high: value, nan: false };
        if value.is_nan() { Interval::everything(value.ty()) } else { exact }
    }

    /// What integers from `low` to `high` become when they wrap into `ty`.
    pub(crate) fn ints(ty: Type, low: i128, high: i128) -> Interval {
        let (least, greatest) = ty.int_range();
        let fits = least <= low && low <= high && high <= greatest;
        let ends = if fits { [low, high] } else { [least, greatest] };
        let [low, high] = ends.map(|n| Value::from_bits(ty, n as u64));
        Interval { low, high, nan: false }
    }

    fn spanning(values: impl IntoIterator<Item = Value>, nan: bool) -> Interval {
        let hull = values.into_iter().map(Interval::point).reduce(Interval::hull);
        hull.expect("there are values").or_nan(nan)
    }

    pub fn contains(self, value: Value) -> bool {
        if value.is_nan() { self.nan } else { !below(value, self.low) && !below(self.high, value) }
    }

    /// The ends of an interval of integers or truth values.
    pub fn ends(self) -> (i128, i128) {
        (self.low.as_int(), self.high.as_int())
    }

    pub(crate) fn low(self) -> i128 {
        self.low.as_int()
    }

    pub(crate) fn high(self) -> i128 {
        self.high.as_int()
    }

    /// Whether every value is a number from `low` to `high`.
    pub fn is_within(self, low: f64, high: f64) -> bool {
        !self.nan && low <= self.low.as_f64() && self.high.as_f64() <= high
    }

    /// Whether every value but NaN is less than `limit`.
    pub fn is_below(self, limit: f64) -> bool {
        self.high.as_f64() < limit
    }

    /// False of any integer that may have wrapped.
    pub fn is_bounded(self) -> bool {
        self != Interval::everything(self.ty())
    }

    /// The one value of an integer or a truth value, if it has only one.
    pub(crate) fn only(self) -> Option<Value> {
        (self.low == self.high && !self.ty().is_float()).then_some(self.low)
    }

    pub(crate) fn ty(self) -> Type {
        self.low.ty()
    }

    fn or_nan(self, nan: bool) -> Interval {
        Interval { nan: self.nan || nan, ..self }
    }

    pub(crate) fn hull(self, other: Interval) -> Interval {
        let (low, high) = (lesser(self.low, other.low), greater(self.high, other.high));
        Interval { low, high, nan: self.nan || other.nan }
    }

    /// What is left where a value is known to be at most, or else at least, some value of `limit`.
    pub(crate) fn limited(self, side: Ordering, limit: Interval) -> Interval {
        match side {
            Ordering::Less => {
                Interval { high: greater(lesser(self.high, limit.high), self.low), ..self }
            }
            _ => Interval { low: lesser(greater(self.low, limit.low), self.high), ..self },
        }
    }

    pub fn may_be_nan(self) -> bool {
        self.nan
    }

    pub(crate) fn unary(self, op: UnaryOp) -> Interval {
        let (ty, zero) = (self.ty(), Value::int(self.ty(), 0));
        let negative = below(self.low, zero);
        let mapped = Interval::spanning([self.low, self.high].map(|end| op.apply(end)), self.nan);
        match op {
            UnaryOp::Neg if !ty.is_float() => Interval::ints(ty, -self.ends().1, -self.ends().0),
            UnaryOp::Abs if ty.is_signed() && self.ends().0 == ty.int_range().0 => {
                Interval::everything(ty)
            }
            UnaryOp::ReduceAngle if !self.is_within(-NEAR_ANGLE, NEAR_ANGLE) => {
                Interval::everything(ty)
            }
            UnaryOp::Abs if self.contains(zero) => mapped.hull(Interval::point(zero)),
            UnaryOp::Sqrt if negative => {
                Interval::spanning([zero, op.apply(greater(self.high, zero))], true)
            }
            _ => mapped,
        }
    }

    /// Of `x - op(x)`, where `op` rounds down or towards zero.
    pub(crate) fn fraction(self, op: UnaryOp) -> Interval {
        let is_signed = op == UnaryOp::Trunc && self.low.as_f64() < 0.0;
        let ends = [-i64::from(is_signed), 1].map(|n| Value::int(self.ty(), n));
        Interval::spanning(ends, !self.is_within(f64::MIN, f64::MAX))
    }

    pub(crate) fn square(self) -> Interval {
        let size = self.unary(UnaryOp::Abs);
        size.binary(BinaryOp::Mul, size)
    }

    pub(crate) fn binary(self, op: BinaryOp, other: Interval) -> Interval {
        if self.ty().is_float() {
            return self.on_floats(op, other);
        }
        match on_ints(op, self.ends(), other.ends(), self.ty().bits()) {
            Some((low, high)) => Interval::ints(self.ty(), low, high),
            None => Interval::everything(self.ty()),
        }
    }

    fn on_floats(self, op: BinaryOp, other: Interval) -> Interval {
        let zero = Value::int(self.ty(), 0);
        let corners =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| op.apply(a, b)));
        let numbers = Interval::spanning(corners.into_iter().flatten(), false);
        let is_endless =
            |x: Interval| x.low.as_f64().is_infinite() || x.high.as_f64().is_infinite();
        let spoils = |a: Interval, b: Interval| a.contains(zero) && is_endless(b);
        match op {
            BinaryOp::Min | BinaryOp::Max => {
                let alone = [(self, other), (other, self)].into_iter().filter(|(_, b)| b.nan);
                let all = alone.fold(numbers, |all, (a, _)| all.hull(a));
                Interval { nan: self.nan && other.nan, ..all }
            }
            BinaryOp::Div if other.contains(zero) => Interval::everything(self.ty()),
            BinaryOp::Mul if spoils(self, other) || spoils(other, self) => numbers.or_nan(true),
            _ => numbers.or_nan(self.nan || other.nan),
        }
    }

    pub(crate) fn compare(self, op: CompareOp, other: Interval) -> Interval {
        let apart = below(self.high, other.low) || below(other.high, self.low);
        let possible = [
            (below(self.low, other.high), Some(Ordering::Less)),
            (!apart, Some(Ordering::Equal)),
            (below(other.low, self.high), Some(Ordering::Greater)),
            (self.nan || other.nan, None),
        ];
        let outcomes = possible.into_iter().filter(|(may, _)| *may);
        Interval::spanning(outcomes.map(|(_, ordering)| op.holds(ordering).into()), false)
    }

    pub(crate) fn cast(self, to: Type) -> Interval {
        if !self.ty().is_float() && !to.is_float() {
            return Interval::ints(to, self.ends().0, self.ends().1);
        }
        let numbers = Interval::spanning([self.low.cast(to), self.high.cast(to)], false);
        if self.nan && !to.is_float() {
            numbers.hull(Interval::point(Value::int(to, 0)))
        } else {
            numbers.or_nan(self.nan)
        }
    }
}

type Ends = (i128, i128);

/// The ends of the result before it wraps.
fn on_ints(op: BinaryOp, a: Ends, b: Ends, width: u32) -> Option<Ends> {
    use BinaryOp::*;
    let corners = |f: fn(i128, i128) -> Option<i128>| {
        let all = [f(a.0, b.0)?, f(a.0, b.1)?, f(a.1, b.0)?, f(a.1, b.1)?];
        Some((all.into_iter().min()?, all.into_iter().max()?))
    };
    let is_count = 0 <= b.0 && b.1 < i128::from(width);
    let size = a.1.max(-a.0);
    match op {
        Add => corners(i128::checked_add),
        Sub => corners(i128::checked_sub),
        Mul => corners(i128::checked_mul),
        Min => Some((a.0.min(b.0), a.1.min(b.1))),
        Max => Some((a.0.max(b.0), a.1.max(b.1))),
        Div if b.0 > 0 => corners(i128::checked_div),
        Div | Rem | Shr if b.0 >= 0 && !(op == Shr && is_count) => {
            let most = if op == Rem { (b.1 - 1).max(0) } else { size };
            Some((a.0.clamp(-most, 0), a.1.clamp(0, most)))
        }
        Div | Rem => Some((-size, size)),
        Shl if is_count => corners(|a, b| a.checked_mul(1 << b)),
        Shr if is_count => corners(|a, b| Some(a >> b)),
        And | Or if width == 1 => {
            corners(if op == And { |a, b| Some(a & b) } else { |a, b| Some(a | b) })
        }
        And => Some((0, [a, b].into_iter().filter(|x| x.0 >= 0).map(|x| x.1).min()?)),
        Or | Xor if a.0 >= 0 && b.0 >= 0 => {
            Some((0, ((a.1.max(b.1) + 1) as u128).next_power_of_two() as i128 - 1))
        }
        _ => None,
    }
}
