//! Operations on all lanes at once.

use super::scalar::{comparison, operator};
use super::{Val, helper_name};
use crate::function::{Function, Unit};
use crate::names::{literal, scalar_type};
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp, Value};
use foldwork_passes::analysis::Channel;

/// No `f32` quotient of an integer up to this size rounds to a whole number, unless it is one.
const SMALL: f64 = ((1 << 24) - 1) as f64;

impl Function<'_> {
    /// The value of a number in every lane.
    pub(crate) fn vector(&mut self, id: ExprId) -> String {
        let ty = self.unit.arena.ty(id);
        match self.value(id) {
            Val::Vector(name) | Val::Near(name) | Val::Mask(name, _) => name,
            Val::Widened(name) => self.resize(name, Type::I32, ty),
            Val::Scalar(text) => self.vector_call("splat", ty, &[&text]),
            Val::Ramp { first, stride } => {
                let [first, stride] =
                    [first, stride.text(ty)].map(|text| self.vector_call("splat", ty, &[&text]));
                let iota = self.vector_call("iota", ty, &[]);
                let offsets = self.vector_call("mul", ty, &[&iota, &stride]);
                self.vector_call("add", ty, &[&first, &offsets])
            }
        }
    }

    /// A truth value in every lane, as 0 or -1 of the signed type `ty`.
    pub(crate) fn mask(&mut self, id: ExprId, ty: Type) -> String {
        match self.value(id) {
            Val::Mask(name, from) => self.resize(name, from, ty),
            _ => {
                let truth = format!("({})-{}", scalar_type(ty), self.scalar(id));
                self.vector_call("splat", ty, &[&truth])
            }
        }
    }

    pub(crate) fn vector_temp(&mut self, ty: Type, text: String) -> Val {
        let vector = self.vector_type(ty);
        Val::Vector(self.temp(&vector, text))
    }

    pub(crate) fn vector_binary(&mut self, op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
        match operator(op, ty) {
            Some(operator) => format!("{a} {operator} {b}"),
            None => self.vector_call(&helper_name(op), ty, &[a, b]),
        }
    }

    pub(super) fn vector_node(&mut self, id: ExprId) -> Val {
        let (expr, ty) = (self.unit.arena[id], self.unit.arena.ty(id));
        if ty == Type::Bool {
            return self.mask_node(expr);
        }
        let text = match expr {
            Expr::Unary(UnaryOp::Not, a) => format!("~{}", self.vector(a)),
            Expr::Unary(UnaryOp::Neg, a) if ty.is_float() => format!("-{}", self.vector(a)),
            Expr::Unary(op, a) => self.helper_on(&helper_name(op), &[a]),
            Expr::Binary(op, a, b) => match Channel::of(&self.unit.arena, id) {
                Some(channel @ Channel { byte: 1 | 2, .. }) => self.channel(channel, ty),
                _ => self.binary(op, a, b),
            },
            Expr::Select(c, a, b) => self.select(c, a, b),
            Expr::Cast(_, a) => self.cast(a, ty),
            Expr::Bitcast(_, a) => format!("({}){}", self.vector_type(ty), self.vector(a)),
            _ => unreachable!("{expr:?} is no operation on numbers"),
        };
        match self.vector_temp(ty, text) {
            Val::Vector(name) if self.stays_near(id) => Val::Near(name),
            value => value,
        }
    }

    fn channel(&mut self, Channel { word, byte }: Channel, ty: Type) -> String {
        let word = self.vector(word);
        let call = self.vector_call("byte", Type::U32, &[&word, &byte.to_string()]);
        format!("({}){call}", self.vector_type(ty))
    }

    /// No target divides vectors of integers, but floats with digits to spare give the same quotient.
    fn divide(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> String {
        let ty = self.unit.arena.ty(a);
        let is_small = ty == Type::I32 && self.unit.interval(a).is_within(-SMALL, SMALL);
        let quotient = self.helper_on(if is_small { "divsmall" } else { "divlarge" }, &[a, b]);
        if op == BinaryOp::Div {
            return quotient;
        }
        let (a, b) = (self.vector(a), self.vector(b));
        self.vector_call("remainder", ty, &[&a, &b, &quotient])
    }

    fn helper_on(&mut self, helper: &str, operands: &[ExprId]) -> String {
        let args: Vec<String> = operands.iter().map(|&operand| self.vector(operand)).collect();
        self.vector_call(
            helper,
            self.unit.arena.ty(operands[0]),
            &args.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    fn binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> String {
        let ty = self.unit.arena.ty(a);
        match op {
            BinaryOp::Max | BinaryOp::Min
                if let Some(pair) =
                    [[a, b], [b, a]].into_iter().find(|&pair| self.is_plain(op, pair)) =>
            {
                self.helper_on(if op == BinaryOp::Max { "greater" } else { "lesser" }, &pair)
            }
            BinaryOp::Add if ty == Type::U32 => self.helper_on("addnow", &[a, b]),
            BinaryOp::Div | BinaryOp::Rem
                if matches!(ty, Type::I32 | Type::U32) && self.unit.arena.as_const(b).is_none() =>
            {
                self.divide(op, a, b)
            }
            _ => {
                let (a, b) = (self.vector(a), self.vector(b));
                self.vector_binary(op, ty, &a, &b)
            }
        }
    }

    /// Whether a minimum or a maximum may give `b` on a tie or a NaN, as the targets' own do.
    fn is_plain(&mut self, op: BinaryOp, [a, b]: [ExprId; 2]) -> bool {
        let Unit { arena, ranges, .. } = self.unit;
        let (ty, second) = (arena.ty(b), ranges.of(arena, b));
        let wins_ties = match op {
            _ if !ty.is_float() => true,
            BinaryOp::Max => !ranges.may_be_negative_zero(arena, b),
            _ => !second.contains(Value::float(ty, 0.0)) || !ranges.may_be_negative_zero(arena, a),
        };
        wins_ties && !second.may_be_nan()
    }

    fn select(&mut self, c: ExprId, a: ExprId, b: ExprId) -> String {
        let ty = self.unit.arena.ty(a);
        match (self.unit.arena[c], self.uniform(c)) {
            (_, Some(truth)) => format!("{truth} ? {} : {}", self.vector(a), self.vector(b)),
            (Expr::Compare(CompareOp::Lt, x, y), _) if (x, y) == (b, a) => {
                self.helper_on("greater", &[a, b])
            }
            (Expr::Compare(CompareOp::Lt, x, y), _) if (x, y) == (a, b) => {
                self.helper_on("lesser", &[a, b])
            }
            _ => {
                let (mask, a, b) = (self.mask(c, ty.signed()), self.vector(a), self.vector(b));
                self.vector_call("choose", ty, &[&mask, &a, &b])
            }
        }
    }

    fn mask_node(&mut self, expr: Expr) -> Val {
        let width_of = |this: &Self, operand| match this.known(operand) {
            Val::Mask(_, ty) => Some(ty),
            _ => None,
        };
        let ty = match expr {
            Expr::Compare(_, a, _) => self.unit.arena.ty(a).signed(),
            _ => expr
                .operands()
                .find_map(|operand| width_of(self, operand))
                .expect("an operand has lanes"),
        };
        let vector = self.vector_type(ty);
        let text = match expr {
            Expr::Compare(op, a, b) => {
                format!("({vector})({} {} {})", self.vector(a), comparison(op), self.vector(b))
            }
            Expr::Unary(_, a) => format!("~{}", self.mask(a, ty)),
            Expr::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.mask(operand, ty));
                self.vector_binary(op, ty, &a, &b)
            }
            Expr::Select(c, a, b) => {
                let [c, a, b] = [c, a, b].map(|operand| self.mask(operand, ty));
                self.vector_call("choose", ty, &[&c, &a, &b])
            }
            _ => unreachable!("{expr:?} gives no truth value"),
        };
        Val::Mask(self.temp(&vector, text), ty)
    }

    fn cast(&mut self, id: ExprId, to: Type) -> String {
        let from = self.unit.arena.ty(id);
        if from == Type::Bool {
            let (mask, one) = (self.mask(id, to.signed()), Value::int(to, 1).bits());
            let (vector, one) = (self.vector_type(to), literal(Value::from_bits(to.signed(), one)));
            return if to.is_float() {
                format!("({vector})({mask} & {one})")
            } else {
                format!("({vector})-{mask}")
            };
        }
        let (value, from) = match self.value(id) {
            Val::Widened(name) => (name, Type::I32),
            _ => (self.vector(id), from),
        };
        let (least, greatest) = to.int_range();
        match (from.is_float(), to.is_float()) {
            (false, false) => self.resize(value, from, to),
            (true, false)
                if to.bytes() == 4
                    && self.unit.interval(id).is_within(least as f64, greatest as f64) =>
            {
                self.convert(&value, to)
            }
            (true, false) if to == from.signed() => self.vector_call("truncate", from, &[&value]),
            (true, false) => self.saturate(&value, from, to),
            (false, true) if from.bytes() < 4 => {
                let wide = self.resize(value, from, Type::I32);
                self.convert(&wide, to)
            }
            _ if (from, to) == (Type::I64, Type::F64) => {
                self.vector_call("fromlong", to, &[&value])
            }
            (_, true) => self.convert(&value, to),
        }
    }

    fn convert(&mut self, value: &str, to: Type) -> String {
        format!("__builtin_convertvector({value}, {})", self.vector_type(to))
    }

    /// Converts between integer types. gcc does it lane by lane unless each step doubles or halves.
    fn resize(&mut self, mut value: String, mut from: Type, to: Type) -> String {
        if from.bytes() < 4 && to.bytes() >= 4 {
            self.shape(Type::I32);
            (value, from) = (self.vector_call("widen", from, &[&value]), Type::I32);
        }
        if from == Type::U8 && to.bytes() == 2 {
            return format!(
                "({}){}",
                self.vector_type(to),
                self.vector_call("stretch", from, &[&value])
            );
        }
        while from != to {
            let bytes = to.bytes().clamp(from.bytes() / 2, from.bytes() * 2);
            let step = [Type::I8, Type::I16, Type::I32, Type::I64][bytes.ilog2() as usize];
            if (from.bytes(), bytes) == (4, 8) {
                let words = format!("({}){value}", self.vector_type(Type::I32));
                return self.vector_call(
                    "extend",
                    to,
                    &[&words, &u8::from(from.is_signed()).to_string()],
                );
            }
            from = if bytes == to.bytes() { to } else { step };
            value = self.convert(&value, from);
        }
        value
    }

    /// C leaves the conversion undefined outside the integer's range, so those lanes convert zero.
    fn saturate(&mut self, value: &str, from: Type, to: Type) -> String {
        let (least, greatest) = to.int_range();
        let [floor, ceiling] = [least, greatest + 1].map(|n| literal(Value::float(from, n as f64)));
        let (floats, masks, ints) =
            (self.vector_type(from), self.vector_type(from.signed()), self.vector_type(to));
        let below = self.temp(&masks, format!("({masks})({value} < {ceiling})"));
        let above = self.temp(&masks, format!("({masks})({value} >= {ceiling})"));
        let floor = self.vector_call("splat", from, &[&floor]);
        let raised = self.vector_call("greater", from, &[value, &floor]);
        let through = if to.bytes() < 4 { Type::I32 } else { to };
        let whole = self.convert(&format!("({floats})(({masks}){raised} & {below})"), through);
        let (whole, above) =
            (self.resize(whole, through, to), self.resize(above, from.signed(), to.signed()));
        format!("{whole} | (({ints}){above} & {})", literal(Value::from_bits(to, greatest as u64)))
    }
}
