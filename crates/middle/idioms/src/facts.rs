//! The interval that each integer expression lies in, and the simplifications that follow.
//!
//! Every variable has one definition, so a fact about an expression holds wherever it appears.

use crate::bytes;
use foldwork_ir::{
    Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Kernel, Role, Type, UnaryOp, Value,
};
use std::collections::HashMap;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub(crate) fn new(low: i128, high: i128) -> Interval {
        Interval { low, high }
    }

    pub(crate) fn point(n: i128) -> Interval {
        Interval::new(n, n)
    }

    /// For a float, an interval that says nothing.
    pub(crate) fn of(ty: Type) -> Interval {
        let (low, high) = if ty.is_float() { Type::I64 } else { ty }.int_range();
        Interval::new(low, high)
    }

    pub(crate) fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(crate) fn is_within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub(crate) fn meets(self, other: Interval) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    /// The image under an operation that is monotone in each operand.
    fn corners(self, other: Interval, op: impl Fn(i128, i128) -> Option<i128>) -> Option<Interval> {
        let edge =
            |a| Some(Interval::point(op(a, other.low)?).hull(Interval::point(op(a, other.high)?)));
        Some(edge(self.low)?.hull(edge(self.high)?))
    }
}

#[derive(Default)]
pub(crate) struct Facts {
    intervals: HashMap<ExprId, Interval>,
    /// Of buffers that are written no more.
    pub contents: HashMap<BufferId, Interval>,
}

impl Facts {
    /// What the tables and the requirements of `kernel` say.
    pub(crate) fn new(kernel: &Kernel) -> Facts {
        let (arena, mut facts) = (&kernel.arena, Facts::default());
        for (id, buffer) in arena.buffers() {
            if let Role::Table(values) = &buffer.role {
                let all = values
                    .iter()
                    .map(|value| Interval::point(value.as_int()))
                    .reduce(Interval::hull);
                facts.contents.extend(all.map(|all| (id, all)));
            }
        }
        let mut holding: Vec<ExprId> =
            kernel.requires.iter().map(|required| required.condition).collect();
        while let Some(condition) = holding.pop() {
            match arena[condition] {
                Expr::Binary(BinaryOp::And, a, b) => holding.extend([a, b]),
                Expr::Compare(CompareOp::Le, a, b) => {
                    let (x, y) = (facts.interval(arena, a), facts.interval(arena, b));
                    facts.assume(a, Interval::new(x.low, x.high.min(y.high)));
                    facts.assume(b, Interval::new(y.low.max(x.low), y.high));
                }
                _ => {}
            }
        }
        facts
    }

    pub(crate) fn assume(&mut self, id: ExprId, interval: Interval) {
        self.intervals.insert(id, interval);
    }

    pub(crate) fn interval(&mut self, arena: &Arena, root: ExprId) -> Interval {
        if let Some(&known) = self.intervals.get(&root) {
            return known;
        }
        for id in arena.post_order([root], |id| self.intervals.contains_key(&id)) {
            let interval = self.unwrapped(arena, id).unwrap_or(Interval::of(arena.ty(id)));
            self.intervals.insert(id, interval);
        }
        self.intervals[&root]
    }

    /// Whether this integer operation may wrap.
    pub(crate) fn may_wrap(&mut self, arena: &Arena, id: ExprId) -> bool {
        self.interval(arena, id);
        self.unwrapped(arena, id).is_none()
    }

    /// The interval of a node whose operands have theirs, if it is known and fits the node's type.
    fn unwrapped(&self, arena: &Arena, id: ExprId) -> Option<Interval> {
        let ty = arena.ty(id);
        let of = |operand| self.intervals[&operand];
        let interval = match arena[id] {
            _ if ty.is_float() => return None,
            Expr::Const(value) => Interval::point(value.as_int()),
            Expr::Load(buffer, _) => *self.contents.get(&buffer)?,
            Expr::Unary(UnaryOp::Neg, a) => Interval::new(-of(a).high, -of(a).low),
            Expr::Unary(UnaryOp::Abs, a) => Interval::new(0, of(a).high.max(-of(a).low)),
            Expr::Binary(op, a, b) => binary(op, of(a), of(b), ty)?,
            Expr::Compare(op, a, b) if arena.ty(a).is_int() => {
                Interval::point(decide(op, of(a), of(b))?.into())
            }
            Expr::Select(_, a, b) => of(a).hull(of(b)),
            Expr::Cast(_, a) if arena.ty(a).is_float() => clamped_float(arena, a, ty)?,
            Expr::Cast(_, a) => of(a),
            _ => return None,
        };
        Some(interval).filter(|interval| interval.is_within(Interval::of(ty)))
    }

    /// Like [`Arena::make`], with the simplifications that need facts.
    pub(crate) fn make(&mut self, arena: &mut Arena, expr: Expr) -> ExprId {
        let id = bytes::simplify(arena, expr).unwrap_or_else(|| arena.make(expr));
        if let Expr::Load(buffer, index) = arena[id]
            && let Role::Table(values) = &arena[buffer].role
            && let Some(&value) = arena.as_int(index).and_then(|index| values.get(index as usize))
        {
            return arena.constant(value);
        }
        let Interval { low, high } = self.interval(arena, id);
        match arena[id] {
            _ if arena.ty(id).is_float() => id,
            _ if low == high => arena.constant(Value::from_bits(arena.ty(id), low as u64)),
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let (x, y) = (self.interval(arena, a), self.interval(arena, b));
                let (if_less, if_greater) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
                match (x.high <= y.low, y.high <= x.low) {
                    (true, _) => if_less,
                    (_, true) => if_greater,
                    _ => id,
                }
            }
            _ => id,
        }
    }
}

fn binary(op: BinaryOp, a: Interval, b: Interval, ty: Type) -> Option<Interval> {
    use BinaryOp::*;
    let is_count = b.is_within(Interval::new(0, i128::from(ty.bits()) - 1));
    match op {
        Add => a.corners(b, i128::checked_add),
        Sub => a.corners(b, i128::checked_sub),
        Mul => a.corners(b, i128::checked_mul),
        Min => a.corners(b, |a, b| Some(a.min(b))),
        Max => a.corners(b, |a, b| Some(a.max(b))),
        Div if b.low > 0 => a.corners(b, i128::checked_div),
        Rem if b.low > 0 => {
            Some(Interval::new(a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)))
        }
        Shl if is_count => a.corners(b, |a, b| a.checked_mul(1 << b)),
        Shr if is_count => a.corners(b, |a, b| Some(a >> b)),
        And => [a, b]
            .iter()
            .filter(|side| side.low >= 0)
            .map(|side| side.high)
            .min()
            .map(|high| Interval::new(0, high)),
        Or | Xor if a.low >= 0 && b.low >= 0 => {
            Some(Interval::new(0, (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1))
        }
        _ => None,
    }
}

fn decide(op: CompareOp, a: Interval, b: Interval) -> Option<bool> {
    match op {
        CompareOp::Eq | CompareOp::Ne => (!a.meets(b)).then_some(op == CompareOp::Ne),
        CompareOp::Lt if a.high < b.low || a.low >= b.high => Some(a.high < b.low),
        CompareOp::Le if a.high <= b.low || a.low > b.high => Some(a.high <= b.low),
        _ => None,
    }
}

/// What `min(max(x, low), high)` becomes as a `ty`. Both ignore a NaN in `x`.
fn clamped_float(arena: &Arena, id: ExprId, ty: Type) -> Option<Interval> {
    let Expr::Binary(BinaryOp::Min, inner, high) = arena[id] else { return None };
    let Expr::Binary(BinaryOp::Max, _, low) = arena[inner] else { return None };
    let end = |id| Some(arena.as_const(id).filter(|end| !end.is_nan())?.cast(ty).as_int());
    Some(Interval::new(end(low)?.min(end(high)?), end(high)?))
}
