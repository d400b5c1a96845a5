//! Operators on numbers, and conversions between their types.

use super::value::Number;
use super::{Lowering, Outcome, error, error_with};
use crate::Kind;
use crate::bounds::Proof;
use crate::shorthand::Shorthand;
use crate::syntax::{CmpOp, Operator, UnaryOp};
use foldwork_diagnostic::Span;
use foldwork_ir::{self as ir, BinaryOp, CompareOp, ExprId, Formula, Order, Type, math};

/// Whole powers of a float up to this are multiplied out.
const SMALL_POWER: f64 = 4.0;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: Number, span: Span) -> Outcome<Number> {
        let is_logical = op == UnaryOp::Invert && operand.kind == Kind::strong(Type::Bool);
        let Number { id, kind } = if is_logical {
            operand
        } else {
            operand.convert(&mut self.arena, operand.kind.arithmetic())
        };
        Ok(match op {
            UnaryOp::Invert if kind.is_float() => {
                return error(span, format!("`~` takes an integer, not a {kind}"));
            }
            UnaryOp::Invert => Number { id: self.arena.not(id), kind },
            UnaryOp::USub if kind == Kind::weak(Type::U64) => {
                Number { id: self.arena.unary(ir::UnaryOp::Neg, id), kind }
                    .convert(&mut self.arena, Kind::INT)
            }
            UnaryOp::USub => Number { id: self.arena.unary(ir::UnaryOp::Neg, id), kind },
            _ => Number { id, kind },
        })
    }

    pub(super) fn both(&mut self, a: Number, b: Number, kind: Kind) -> [ExprId; 2] {
        [a, b].map(|number| number.convert(&mut self.arena, kind).id)
    }

    pub(super) fn binary(
        &mut self,
        op: Operator,
        a: Number,
        b: Number,
        span: Span,
    ) -> Outcome<Number> {
        let joined = a.kind.join(b.kind);
        let is_logical = joined == Kind::strong(Type::Bool);
        let (op, kind) = match op {
            Operator::Add if is_logical => (BinaryOp::Or, joined),
            Operator::Mult if is_logical => (BinaryOp::And, joined),
            Operator::Add => (BinaryOp::Add, joined.arithmetic()),
            Operator::Sub => (BinaryOp::Sub, joined.arithmetic()),
            Operator::Mult => (BinaryOp::Mul, joined.arithmetic()),
            Operator::Div if joined.is_float() => (BinaryOp::Div, joined),
            Operator::Div => (BinaryOp::Div, Kind { is_weak: joined.is_weak, ..self.float() }),
            Operator::FloorDiv => return Ok(self.divide(a, b, span)[0]),
            Operator::Mod => return Ok(self.divide(a, b, span)[1]),
            Operator::Pow => return Ok(self.power(a, b, span)),
            Operator::MatMult => {
                return error_with(span, "`@` cannot be compiled", "write the product as loops");
            }
            _ => return self.bitwise(op, a, b, span),
        };
        let [a, b] = self.both(a, b, kind);
        Ok(Number { id: self.arena.binary(op, a, b), kind })
    }

    fn bitwise(&mut self, op: Operator, a: Number, b: Number, span: Span) -> Outcome<Number> {
        if let Some(float) = [a.kind, b.kind].into_iter().find(|kind| kind.is_float()) {
            return error_with(
                span,
                format!("`{}` takes integers, not a {float}", op.as_str()),
                "convert it with `int(...)`",
            );
        }
        let kind = Some(a.kind.join(b.kind))
            .filter(|kind| !kind.is_float())
            .unwrap_or(Kind::strong(Type::U64));
        let op = match op {
            Operator::BitAnd => BinaryOp::And,
            Operator::BitOr => BinaryOp::Or,
            Operator::BitXor => BinaryOp::Xor,
            _ => return Ok(self.shift(op == Operator::LShift, a, b, kind.arithmetic(), span)),
        };
        let [a, b] = self.both(a, b, kind);
        Ok(Number { id: self.arena.binary(op, a, b), kind })
    }

    fn shift(&mut self, is_left: bool, a: Number, b: Number, kind: Kind, span: Span) -> Number {
        let (id, count) = (a.convert(&mut self.arena, kind).id, self.arena.cast(Type::I64, b.id));
        let [zero, last] = [0, 63].map(|n| self.arena.i64(n));
        // NumPy takes a negative count for a large one.
        let is_checked =
            kind.is_weak && self.bounds.ensure(&mut self.arena, zero, 0, count).is_none();
        if is_checked {
            let holds = self.arena.at_most(zero, count);
            self.check(holds, "ValueError", "negative shift count", span);
        }
        let is_small = [(zero, count), (count, last)]
            .into_iter()
            .all(|(a, b)| self.bounds.know(&mut self.arena, a, 0, b).is_some());
        let formula = Formula::new(&mut self.arena);
        let (value, count) = (formula.term(id), formula.term(count).cast(kind.computed()));
        let shifted = if is_left { value << count } else { value >> count };
        let emptied = if is_left { value.like(0) } else { value >> 63 >> 1 };
        let id = if is_small {
            shifted.id
        } else {
            shifted.unless(count.cast(Type::U64).gt(63), emptied).id
        };
        Number { id, kind }
    }

    fn power(&mut self, base: Number, exponent: Number, span: Span) -> Number {
        let constant = self.arena.as_const(exponent.id).map(|value| value.as_f64());
        let mut kind = base.kind.join(exponent.kind).arithmetic();
        if !kind.is_float() && constant.is_some_and(|n| n < 0.0) {
            kind = Kind { is_weak: kind.is_weak, ..self.float() };
        }
        let [x, y] = self.both(base, exponent, kind);
        if !kind.is_float() {
            return Number { id: self.whole_power(x, y, span), kind };
        }
        let whole = (constant.is_none() && exponent.kind.computed() == Type::I64)
            .then(|| self.small_power(x, exponent.id));
        let formula = Formula::new(&mut self.arena);
        let (x, y) = (formula.term(x), formula.term(y));
        let power = match constant {
            Some(n) if n.fract() == 0.0 && (1.0..=SMALL_POWER).contains(&n) => {
                (2..=n as u32).fold(x, |power, _| power * x)
            }
            Some(-1.0) => x.like(1.0) / x,
            Some(0.5) => (x.sqrt() + 0.0).unless(x.equals(f64::NEG_INFINITY), f64::INFINITY),
            _ => math::pow(
                x.unless(x.equals(f64::NEG_INFINITY) & y.unary(ir::UnaryOp::Trunc).differs(y), -x),
                y,
            ),
        };
        let id = whole.map_or(power.id, |(is_small, product)| {
            power.unless(formula.term(is_small), product).id
        });
        Number { id, kind }
    }

    /// Whether an integer that only the call knows is a small power, and if so, that power of `x`.
    fn small_power(&mut self, x: ExprId, exponent: ExprId) -> (ExprId, ExprId) {
        let [least, most] = [1, SMALL_POWER as i64].map(|n| self.arena.i64(n));
        let is_known = self.is_fixed(exponent)
            && [(least, exponent), (exponent, most)]
                .into_iter()
                .all(|(a, b)| self.simplifies(a, 0, b, &mut Proof::Here));
        let formula = Formula::new(&mut self.arena);
        let (x, exponent) = (formula.term(x), formula.term(exponent));
        let product =
            (2..=SMALL_POWER as i64).fold(x, |power, n| power * x.unless(exponent.lt(n), 1.0));
        let is_small =
            if is_known { formula.constant(true) } else { exponent.ge(least) & exponent.le(most) };
        (is_small.id, product.id)
    }

    /// By squaring, over the exponent's bits.
    fn whole_power(&mut self, base: ExprId, exponent: ExprId, span: Span) -> ExprId {
        let (zero, one) = (self.arena.zero_like(exponent), self.arena.int(self.arena.ty(base), 1));
        let holds = self.arena.at_most(zero, exponent);
        self.check(
            holds,
            "ValueError",
            "an integer to a negative power; make one of them a float",
            span,
        );
        let step = |arena: &mut ir::Arena, bit: ExprId, power: ExprId, square: ExprId| {
            let formula = Formula::new(arena);
            let (power, square, bit) =
                (formula.term(power), formula.term(square), formula.term(bit));
            let is_set = (formula.term(exponent) >> bit.cast(power.ty()) & 1).differs(0);
            vec![power.unless(is_set, power * square).id, (square * square).id]
        };
        if let Some(bits) =
            self.arena.as_const(exponent).map(|value| 64 - value.bits().leading_zeros())
        {
            return (0..bits).fold(vec![one, base], |states, bit| {
                let bit = self.arena.i64(bit.into());
                step(&mut self.arena, bit, states[0], states[1])
            })[0];
        }
        let (bits, seeds) = (self.arena.i64(64), [("power", one), ("square", base)]);
        self.builder().fold("bit", bits, Order::Sequential, &seeds, |inner, bit, states| {
            step(inner, bit, states[0], states[1])
        })[0]
    }

    pub(super) fn compare(&mut self, op: CmpOp, a: Number, b: Number) -> Number {
        let (op, a, b) = match op {
            CmpOp::Lt => (CompareOp::Lt, a, b),
            CmpOp::LtE => (CompareOp::Le, a, b),
            CmpOp::Gt => (CompareOp::Lt, b, a),
            CmpOp::GtE => (CompareOp::Le, b, a),
            CmpOp::NotEq => (CompareOp::Ne, a, b),
            _ => (CompareOp::Eq, a, b),
        };
        let joined = a.kind.join(b.kind);
        let id = match (a.kind.computed(), b.kind.computed()) {
            (Type::Bool, Type::Bool) if matches!(op, CompareOp::Eq | CompareOp::Ne) => {
                let differ = self.arena.binary(BinaryOp::Xor, a.id, b.id);
                if op == CompareOp::Ne { differ } else { self.arena.not(differ) }
            }
            (Type::I64, Type::U64) | (Type::U64, Type::I64) => {
                self.compare_across_signs(op, a.id, b.id)
            }
            _ => {
                let [a, b] = self.both(a, b, joined.arithmetic());
                self.arena.compare(op, a, b)
            }
        };
        Number { id, kind: Kind { dtype: Type::Bool, ..joined } }
    }

    fn compare_across_signs(&mut self, op: CompareOp, a: ExprId, b: ExprId) -> ExprId {
        let formula = Formula::new(&mut self.arena);
        let (a, b) = (formula.term(a), formula.term(b));
        let (signed, ordering) = if a.ty() == Type::I64 {
            (a, std::cmp::Ordering::Less)
        } else {
            (b, std::cmp::Ordering::Greater)
        };
        a.cast(Type::U64)
            .compare(op, b.cast(Type::U64))
            .unless(signed.lt(0), formula.constant(op.holds(Some(ordering))))
            .id
    }

    /// A number as a `dtype` holds it. An integer wraps, and a float is cut off towards zero.
    pub(super) fn narrow(&mut self, number: Number, dtype: Type, span: Span) -> ExprId {
        if number.kind.is_float() && dtype.is_int() {
            self.check_finite(number.id, span);
        }
        converted(&mut self.arena, number.id, dtype)
    }

    fn check_finite(&mut self, id: ExprId, span: Span) {
        let formula = Formula::new(&mut self.arena);
        let x = formula.term(id);
        let checks = [
            (x.equals(x).id, "ValueError", "NaN"),
            (x.abs().differs(f64::INFINITY).id, "OverflowError", "infinity"),
        ];
        for (holds, class, what) in checks {
            self.check(holds, class, &format!("cannot convert float {what} to integer"), span);
        }
    }
}

/// A float goes through 64 bits on its way to a narrower integer, and so wraps too.
pub(super) fn converted(arena: &mut ir::Arena, id: ExprId, dtype: Type) -> ExprId {
    let formula = Formula::new(arena);
    let x = formula.term(id);
    if !(x.ty().is_float() && dtype.is_int()) {
        return x.cast(dtype).id;
    }
    let signed = x.cast(Type::I64).cast(dtype);
    if dtype == Type::U64 { x.cast(dtype).unless(x.lt(0.0), signed).id } else { signed.id }
}
