//! The least and the greatest value of an `i64`.

use foldwork_ir::{BinaryOp, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Interval {
    pub(crate) const ANY: Interval = Interval { low: i64::MIN as i128, high: i64::MAX as i128 };

    pub(crate) fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    pub(crate) fn of_type(ty: Type) -> Interval {
        if ty.is_float() || ty.bytes() == 8 {
            return Interval::ANY;
        }
        Interval::new(ty.int_range().0, ty.int_range().1)
    }

    pub(crate) fn fits(self) -> bool {
        [self.low, self.high].into_iter().all(|end| i64::try_from(end).is_ok())
    }

    pub(crate) fn size(self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    pub(crate) fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Facts that contradict each other belong to code that never runs, where either will do.
    pub(crate) fn meet(self, other: Interval) -> Interval {
        let both = Interval::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    /// The true results of an operation, which may not [fit](Interval::fits).
    pub(crate) fn apply(self, op: BinaryOp, other: Interval) -> Interval {
        let corners = |f: fn(i128, i128) -> i128| {
            let all = [self.low, self.high].map(|a| [other.low, other.high].map(|b| f(a, b)));
            all.as_flattened()
                .iter()
                .map(|&n| Interval::new(n, n))
                .reduce(Interval::hull)
                .unwrap_or(Interval::ANY)
        };
        let is_count = other.low >= 0 && other.high < 64;
        match op {
            BinaryOp::Add => corners(i128::saturating_add),
            BinaryOp::Sub => corners(i128::saturating_sub),
            BinaryOp::Mul => corners(i128::saturating_mul),
            BinaryOp::Min => corners(i128::min),
            BinaryOp::Max => corners(i128::max),
            BinaryOp::Div if other.low > 0 => corners(|a, b| a / b),
            BinaryOp::Shl if is_count => corners(|a, b| a << b),
            BinaryOp::Shr if is_count => corners(|a, b| a >> b),
            BinaryOp::Rem => {
                let size = (other.size() - 1).max(0);
                Interval::new(self.low.clamp(-size, 0), self.high.clamp(0, size))
            }
            BinaryOp::And => {
                let masks = [self, other].into_iter().filter(|each| each.low >= 0);
                masks
                    .map(|each| each.high)
                    .min()
                    .map_or(Interval::ANY, |high| Interval::new(0, high))
            }
            BinaryOp::Or | BinaryOp::Xor if self.low >= 0 && other.low >= 0 => Interval::new(
                0,
                (self.high.max(other.high) as u128 + 1).next_power_of_two() as i128 - 1,
            ),
            _ => Interval::ANY,
        }
    }
}
