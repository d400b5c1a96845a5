//! `//` and `%`, which round down.

use super::Lowering;
use super::value::Number;
use crate::shorthand::Shorthand;
use foldwork_diagnostic::Span;
use foldwork_ir::{ExprId, Fold, Formula, Order, State, Stmt, Term, Type, UnaryOp, math};

impl Lowering<'_> {
    /// The quotient and the remainder.
    pub(super) fn divide(&mut self, a: Number, b: Number, span: Span) -> [Number; 2] {
        let kind = a.kind.join(b.kind).arithmetic();
        let [a, b] = self.both(a, b, kind);
        let both = if kind.is_float() {
            self.divide_floats(a, b)
        } else {
            self.divide_integers(a, b, span)
        };
        both.map(|id| Number { id, kind })
    }

    fn divide_integers(&mut self, a: ExprId, b: ExprId, span: Span) -> [ExprId; 2] {
        let (zero, is_unsigned) = (self.arena.zero_like(a), self.arena.ty(a) == Type::U64);
        let is_positive = !is_unsigned && self.bounds.ensure(&mut self.arena, zero, 1, b).is_some();
        if !is_positive {
            let holds = self.arena.cast(Type::Bool, b);
            self.check(holds, "ZeroDivisionError", "integer division or modulo by zero", span);
        }
        let is_plain =
            is_unsigned || is_positive && self.bounds.know(&mut self.arena, zero, 0, a).is_some();
        let power = self.arena.as_int(b).filter(|&n| n > 0 && n.count_ones() == 1);
        let formula = Formula::new(&mut self.arena);
        let (a, b) = (formula.term(a), formula.term(b));
        let (quotient, remainder) = (a / b, a % b);
        let is_over = if is_positive {
            remainder.lt(0)
        } else {
            remainder.differs(0) & (remainder ^ b).lt(0)
        };
        match power {
            Some(n) => [(a >> i64::from(n.ilog2())).id, (a & (n - 1)).id],
            None if is_plain => [quotient.id, remainder.id],
            None => [
                quotient.unless(is_over, quotient - 1).id,
                remainder.unless(is_over, remainder + b).id,
            ],
        }
    }

    /// From the exact remainder of the division that truncates, as CPython and NumPy both do.
    fn divide_floats(&mut self, a: ExprId, b: ExprId) -> [ExprId; 2] {
        let size = self.remainder_of_sizes(a, b);
        let formula = Formula::new(&mut self.arena);
        let (a, b) = (formula.term(a), formula.term(b));
        let is_defined = a.abs().lt(f64::INFINITY) & b.abs().gt(0.0);
        let left = math::copysign(formula.term(size), a).unless(!is_defined, f64::NAN);
        let is_over = left.differs(0.0) & (left.lt(0.0) ^ b.lt(0.0));
        let remainder =
            left.unless(is_over, left + b).unless(left.equals(0.0), math::copysign(b.like(0.0), b));
        let near = ((a - left) / b).unless(is_over, (a - left) / b - 1.0);
        let floor = near.unary(UnaryOp::Floor);
        let quotient = floor
            .unless((near - floor).gt(0.5), floor + 1.0)
            .unless(near.equals(0.0), math::copysign(b.like(0.0), a / b));
        [quotient.unless(b.equals(0.0), a / b).id, remainder.id]
    }

    /// `|a| mod |b|`, by long division in which every subtraction is exact.
    fn remainder_of_sizes(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let is_power_of_two = self
            .arena
            .as_const(b)
            .map(|b| b.as_f64().abs())
            .is_some_and(|b| (1.0..1e30).contains(&b) && b.to_bits() << 12 == 0);
        let [a, b] = [a, b].map(|id| self.arena.unary(UnaryOp::Abs, id));
        if is_power_of_two {
            let formula = Formula::new(&mut self.arena);
            let a = formula.term(a);
            return (a - (a / b).unary(UnaryOp::Trunc) * b).id;
        }
        // Each step takes off at least the remainder's leading bit.
        let steps = self.arena.i64(1 << 13);
        let (range, _) = self.builder().counter("digit", steps);
        let mut state = State::new(&mut self.arena, "remainder", a);
        let formula = Formula::new(&mut self.arena);
        let (left, b) = (formula.term(state.next), formula.term(b));
        let goes_on = left.ge(b) & left.lt(f64::INFINITY) & b.gt(0.0);
        let (next, exit) = (left.unless(goes_on, left - multiple_below(b, left)).id, (!goes_on).id);
        state.next = next;
        self.block.push(Stmt::Fold(Fold {
            exit: Some(exit),
            ..Fold::new(range, vec![state], Vec::new(), Order::Sequential)
        }));
        self.arena.var(state.result)
    }
}

/// The greatest `unit * 2^k` that is at most `x`. Scaling keeps subnormal numbers out of it.
fn multiple_below<'f, 'a>(unit: Term<'f, 'a>, x: Term<'f, 'a>) -> Term<'f, 'a> {
    let ty = x.ty();
    let scale = |x: Term<'f, 'a>| x.like(1.0).unless(x.lt(1.0), 2f64.powi(60));
    let fraction = if ty == Type::F32 { (1 << 23) - 1 } else { (1 << 52) - 1 };
    let [of_unit, of_x] = [unit, x].map(|x| (x * scale(x)).bitcast(ty.signed()));
    let aligned = (of_x & !fraction | of_unit & fraction).bitcast(ty);
    aligned.unless(aligned.gt(x * scale(x)), aligned * 0.5) / scale(x)
}
