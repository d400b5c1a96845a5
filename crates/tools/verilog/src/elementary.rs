//! `exp` and `log`. Every target computes them by one expansion into plain arithmetic, so a circuit
//! of that expansion has their bits.

use crate::module::{Module, Signal, TRUE};
use crate::shape::Shape;
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, Formula, Term, Type, UnaryOp};
use foldwork_sure::{Binary, Unary};
use std::collections::HashMap;

pub(crate) type Expansion = for<'f, 'a> fn(Term<'f, 'a>) -> Term<'f, 'a>;

impl Module {
    pub(crate) fn expand(&mut self, hint: &str, function: Expansion, x: &Signal) -> Signal {
        let mut arena = Arena::default();
        let variable = arena.new_var("x", x.shape.ty);
        let root = function(Formula::new(&mut arena).var(variable)).id;
        let mut done: HashMap<_, Signal> = HashMap::new();
        for id in arena.nodes([root]) {
            let shape = Shape::whole(arena.ty(id));
            let signal = match arena[id] {
                Expr::Var(_) => x.clone(),
                expr if let Some(value) = expr.apply(|operand| done[&operand].constant) => {
                    Signal::of(value)
                }
                Expr::Unary(UnaryOp::Neg, a) => self.unary(hint, Unary::Neg, &done[&a], shape),
                Expr::Unary(UnaryOp::Abs, a) => self.unary(hint, Unary::Abs, &done[&a], shape),
                Expr::Unary(UnaryOp::Not, a) => {
                    self.wire(hint, shape, format!("~{}", done[&a].sized(shape.width())))
                }
                Expr::Binary(op, a, b) => self.combine(hint, op, [&done[&a], &done[&b]], shape),
                Expr::Compare(op, a, b) => self.compare(hint, op, &done[&a], &done[&b]),
                Expr::Select(condition, a, b) => {
                    let cases = [
                        (done[&condition].text.clone(), done[&a].clone()),
                        (TRUE.to_owned(), done[&b].clone()),
                    ];
                    self.choice(hint, shape, &cases)
                }
                Expr::Cast(_, a) => self.convert(hint, &done[&a], shape),
                Expr::Bitcast(_, a) => self.wire(hint, shape, done[&a].sized(shape.width())),
                other => unreachable!("exp and log have no {other:?}"),
            };
            done.insert(id, signal);
        }
        done[&root].clone()
    }

    fn combine(
        &mut self,
        hint: &str,
        op: BinaryOp,
        operands: [&Signal; 2],
        shape: Shape,
    ) -> Signal {
        let [a, b] = operands.map(|operand| operand.sized(shape.width()));
        let arithmetic = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Min => Binary::Min,
            BinaryOp::Max => Binary::Max,
            BinaryOp::And => return self.wire(hint, shape, format!("{a} & {b}")),
            BinaryOp::Or => return self.wire(hint, shape, format!("{a} | {b}")),
            BinaryOp::Xor => return self.wire(hint, shape, format!("{a} ^ {b}")),
            BinaryOp::Shl => return self.wire(hint, shape, format!("{a} << {b}")),
            BinaryOp::Shr if shape.is_signed() => {
                return self.wire(hint, shape, format!("$signed({a}) >>> {b}"));
            }
            BinaryOp::Shr => return self.wire(hint, shape, format!("{a} >> {b}")),
            other => unreachable!("exp and log have no {other:?}"),
        };
        self.binary(hint, arithmetic, operands, shape)
    }

    fn compare(&mut self, hint: &str, op: CompareOp, a: &Signal, b: &Signal) -> Signal {
        let mut above = |x, y| self.binary(hint, Binary::Gt, [x, y], Shape::FLAG).text;
        let is_nan = |x: &Signal| match x.shape.ty {
            Type::F32 => format!(" || {} << 1 > 32'hff000000", x.text),
            Type::F64 => format!(" || {} << 1 > 64'hffe0000000000000", x.text),
            _ => String::new(),
        };
        let unordered = is_nan(a) + &is_nan(b);
        let value = match op {
            CompareOp::Lt => above(b, a),
            CompareOp::Le => format!("!({}{unordered})", above(a, b)),
            CompareOp::Eq => format!("!({} || {}{unordered})", above(a, b), above(b, a)),
            CompareOp::Ne => format!("{} || {}{unordered}", above(a, b), above(b, a)),
        };
        self.wire(hint, Shape::whole(Type::Bool), value)
    }
}
