//! Which way an expression moves as one variable rises.

use crate::pixels::evaluator::Evaluator;
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, UnaryOp, VarId};
use std::collections::HashMap;

/// Not strictly. False counts as less than true.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trend {
    Flat,
    Up,
    Down,
}

impl Trend {
    fn reversed(self) -> Trend {
        match self {
            Trend::Flat => Trend::Flat,
            Trend::Up => Trend::Down,
            Trend::Down => Trend::Up,
        }
    }

    /// Of an operation that rises with both operands.
    fn with(self, other: Trend) -> Option<Trend> {
        match (self, other) {
            (Trend::Flat, trend) | (trend, Trend::Flat) => Some(trend),
            _ => (self == other).then_some(self),
        }
    }
}

impl Evaluator {
    /// `None` if it cannot be proved to move one way.
    pub(super) fn trend(&mut self, root: ExprId, var: VarId) -> Option<Trend> {
        let mut trends = HashMap::new();
        for id in self.arena.nodes([root]) {
            let trend = match self.arena[id] {
                Expr::Var(found) if found == var => Trend::Up,
                expr if expr.operands().all(|operand| trends[&operand] == Trend::Flat) => {
                    Trend::Flat
                }
                _ => self.trend_of_operation(id, &trends)?,
            };
            trends.insert(id, trend);
        }
        Some(trends[&root])
    }

    fn trend_of_operation(&mut self, id: ExprId, trends: &HashMap<ExprId, Trend>) -> Option<Trend> {
        use BinaryOp::*;
        let ty = self.arena.ty(id);
        if ty.is_int() && !self.interval(id).is_bounded() {
            return None;
        }
        let of = |operand| trends[&operand];
        match self.arena[id] {
            Expr::Unary(UnaryOp::Neg | UnaryOp::Not, a) => Some(of(a).reversed()),
            Expr::Cast(_, a) if !self.arena.ty(a).is_float() => Some(of(a)),
            Expr::Compare(CompareOp::Lt | CompareOp::Le, a, b) => of(a).reversed().with(of(b)),
            Expr::Compare(op, a, b) if self.arena.ty(a).is_int() => {
                // Equality with an end of the other side's interval is an inequality.
                let (x, y) = (self.interval(a), self.interval(b));
                let gap = of(a).with(of(b).reversed())?;
                let equal = if x.high() <= y.low() {
                    gap
                } else {
                    Some(gap.reversed()).filter(|_| x.low() >= y.high())?
                };
                Some(if op == CompareOp::Eq { equal } else { equal.reversed() })
            }
            Expr::Binary(op @ (Mul | Div), a, b) => {
                let (moving, factor) =
                    if of(a) == Trend::Flat && op == Mul { (b, a) } else { (a, b) };
                (of(factor) == Trend::Flat && self.keeps_order(factor, op)).then(|| of(moving))
            }
            // A float that is not a constant could be an infinity, and the sum NaN.
            Expr::Binary(_, a, b) if ty.is_float() && !self.is_finite(a) && !self.is_finite(b) => {
                None
            }
            Expr::Binary(Add | Min | Max, a, b) => of(a).with(of(b)),
            Expr::Binary(And | Or, a, b) if !ty.is_int() => of(a).with(of(b)),
            Expr::Binary(Sub, a, b) => of(a).with(of(b).reversed()),
            Expr::Binary(Shl | Shr, a, b) if of(b) == Trend::Flat => Some(of(a)),
            _ => None,
        }
    }

    /// Whether multiplying or dividing by `factor` keeps the order of numbers.
    fn keeps_order(&mut self, factor: ExprId, op: BinaryOp) -> bool {
        match self.arena[factor] {
            _ if self.arena.ty(factor).is_int() => {
                self.interval(factor).low() >= i128::from(op == BinaryOp::Div)
            }
            Expr::Const(value) => value.as_f64() > 0.0 && self.is_finite(factor),
            Expr::Cast(_, whole) => self.arena.ty(whole).is_int() && self.interval(whole).low() > 0,
            _ => false,
        }
    }

    fn is_finite(&self, float: ExprId) -> bool {
        match self.arena[float] {
            Expr::Const(value) => value.as_f64().is_finite(),
            Expr::Cast(_, whole) => self.arena.ty(whole).is_int(),
            _ => false,
        }
    }
}
