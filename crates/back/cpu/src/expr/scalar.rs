//! Operations on scalars, and the operators that vectors share with them.

use super::helper_name;
use crate::function::Function;
use crate::names::scalar_type;
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp};

/// gcc multiplies out a polynomial in a loop's index, however large: 31 squarings take all memory.
/// So a value of this degree is hidden from it.
const HIGH_DEGREE: usize = 10;

/// C's operator, where it means just what `op` does.
pub(super) fn operator(op: BinaryOp, ty: Type) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add if ty.is_float() => "+",
        BinaryOp::Sub if ty.is_float() => "-",
        BinaryOp::Mul if ty.is_float() => "*",
        BinaryOp::Div if ty.is_float() => "/",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        _ => return None,
    })
}

pub(crate) fn comparison(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "==",
        CompareOp::Ne => "!=",
        CompareOp::Lt => "<",
        CompareOp::Le => "<=",
    }
}

impl Function<'_> {
    /// Applies the operation of `id` to these operands.
    pub(super) fn scalar_node(&mut self, id: ExprId, operands: &[String]) -> String {
        let (expr, ty) = (self.unit.arena[id], self.unit.arena.ty(id));
        let (a, c_type) = (operands[0].as_str(), scalar_type(ty));
        let text = match expr {
            Expr::Unary(UnaryOp::Not, _) => {
                format!("{}{a}", if ty == Type::Bool { "!" } else { "~" })
            }
            Expr::Unary(UnaryOp::Neg, _) if ty.is_float() => format!("-{a}"),
            Expr::Unary(op, _) => self.scalar_call(&helper_name(op), ty, &[a]),
            Expr::Binary(op, ..) => self.scalar_binary(op, ty, a, &operands[1]),
            Expr::Compare(op, ..) => format!("{a} {} {}", comparison(op), operands[1]),
            Expr::Select(..) => format!("{a} ? {} : {}", operands[1], operands[2]),
            Expr::Cast(_, from) if ty.is_int() && self.unit.arena.ty(from).is_float() => {
                self.scalar_call("saturate", ty, &[a])
            }
            Expr::Cast(..) => format!("({c_type}){a}"),
            Expr::Bitcast(..) if ty.is_float() => self.scalar_call("frombits", ty, &[a]),
            Expr::Bitcast(_, from) => self.scalar_call("tobits", self.unit.arena.ty(from), &[a]),
            Expr::Const(_) | Expr::Var(_) | Expr::VScale | Expr::Load(..) | Expr::Subscript(..) => {
                unreachable!("{expr:?} is no operation")
            }
        };
        let degree = self.degree(id);
        let is_too_high = degree >= HIGH_DEGREE;
        self.unit.degrees.insert(id, if is_too_high { 1 } else { degree });
        let text = if is_too_high { self.scalar_call("hidden", ty, &[&text]) } else { text };
        self.temp(c_type, text)
    }

    /// That of an integer as a polynomial, in what the C compiler cannot see into.
    fn degree(&self, id: ExprId) -> usize {
        let arena = &self.unit.arena;
        let of = |operand| match arena[operand] {
            Expr::Const(_) => 0,
            _ => self.unit.degrees.get(&operand).copied().unwrap_or(1),
        };
        match arena[id] {
            _ if !arena.ty(id).is_int() => 1,
            Expr::Binary(BinaryOp::Mul, a, b) => of(a) + of(b),
            expr => expr.operands().map(of).max().unwrap_or(1),
        }
    }

    pub(crate) fn scalar_binary(&mut self, op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
        match operator(op, ty) {
            Some(operator) => format!("{a} {operator} {b}"),
            None => self.scalar_call(&helper_name(op), ty, &[a, b]),
        }
    }
}
