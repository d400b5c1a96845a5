//! The IR as text. A kernel prints in a form that parses again, and an expression as a short formula.

mod parse;
mod print;

use crate::{Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, UnaryOp, VarId};
use std::fmt;

/// `text` as an identifier of C, LLVM or assembly: each other character becomes `_`.
pub fn identifier(text: &str) -> String {
    let lead = if text.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
    lead.chars()
        .chain(text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }))
        .collect()
}

impl Arena {
    /// An expression as a formula on one line, with `...` for what lies too deep.
    pub fn show(&self, id: ExprId) -> String {
        let deepest = (3..=7).rev().map(|depth| self.show_to(id, depth));
        deepest.into_iter().find(|text| text.len() <= 72).unwrap_or_else(|| self.show_to(id, 2))
    }

    fn show_to(&self, id: ExprId, depth: u32) -> String {
        if depth == 0 && self[id].operands().next().is_some() {
            return "...".into();
        }
        if let Some((name, arguments)) = self.calls.get(&id) {
            let arguments: Vec<String> =
                arguments.iter().map(|&a| self.show_to(a, depth - 1)).collect();
            return format!("{name}({})", arguments.join(", "));
        }
        let name = |named| match named {
            Named::Var(var) => self[var].name.clone(),
            Named::Buffer(buffer) => self[buffer].name.clone(),
        };
        spell(self, id, &name, &|operand| {
            let is_call = self.calls.contains_key(&operand);
            (self.show_to(operand, depth - 1), is_infix(self[operand]) && !is_call && depth > 1)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Named {
    Var(VarId),
    Buffer(BufferId),
}

const OPERATORS: [(BinaryOp, &str); 10] = {
    use BinaryOp::*;
    [
        (Add, "+"),
        (Sub, "-"),
        (Mul, "*"),
        (Div, "/"),
        (Rem, "%"),
        (And, "&"),
        (Or, "|"),
        (Xor, "^"),
        (Shl, "<<"),
        (Shr, ">>"),
    ]
};

const COMPARISONS: [(CompareOp, &str); 4] =
    [(CompareOp::Eq, "=="), (CompareOp::Ne, "!="), (CompareOp::Lt, "<"), (CompareOp::Le, "<=")];

fn symbol(expr: Expr) -> Option<&'static str> {
    match expr {
        Expr::Binary(op, ..) => Some(OPERATORS.iter().find(|each| each.0 == op)?.1),
        Expr::Compare(op, ..) => Some(COMPARISONS.iter().find(|each| each.0 == op)?.1),
        _ => None,
    }
}

fn is_infix(expr: Expr) -> bool {
    symbol(expr).is_some()
}

fn word(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// One node. `operand` gives an operand's text, and whether that needs brackets beside an operator.
fn spell(
    arena: &Arena,
    id: ExprId,
    name: &dyn Fn(Named) -> String,
    operand: &dyn Fn(ExprId) -> (String, bool),
) -> String {
    let expr = arena[id];
    let tight = |id| match operand(id) {
        (text, true) => format!("({text})"),
        (text, false) => text,
    };
    let call = |name: String| {
        let operands: Vec<String> = expr.operands().map(|id| operand(id).0).collect();
        format!("{name}({})", operands.join(", "))
    };
    match (expr, symbol(expr)) {
        (Expr::Binary(BinaryOp::Add, a, b), _) if let Some(n @ ..0) = arena.as_int(b) => {
            format!("{} - {}", tight(a), n.unsigned_abs())
        }
        (Expr::Binary(_, a, b) | Expr::Compare(_, a, b), Some(symbol)) => {
            format!("{} {symbol} {}", tight(a), tight(b))
        }
        (Expr::Const(value), _) => value.to_string(),
        (Expr::Var(id), _) => name(Named::Var(id)),
        (Expr::VScale, _) => "vscale".into(),
        (Expr::Load(buffer, index), _) => {
            let subscripts: Vec<String> =
                subscripts(arena, buffer, index).into_iter().map(|id| operand(id).0).collect();
            format!("{}[{}]", name(Named::Buffer(buffer)), subscripts.join(", "))
        }
        (Expr::Subscript(..), _) => call("subscript".into()),
        (Expr::Unary(UnaryOp::Neg, a), _) => format!("-{}", tight(a)),
        (Expr::Unary(op, _), _) => call(word(op)),
        (Expr::Binary(op, ..), _) => call(word(op)),
        (Expr::Compare(op, ..), _) => call(word(op)),
        // Nothing else would say what type the numbers have.
        (Expr::Select(c, a, b), _) if arena.as_const(a).and(arena.as_const(b)).is_some() => {
            format!("select({}, {}({}), {})", operand(c).0, arena.ty(a), operand(a).0, operand(b).0)
        }
        (Expr::Select(..), _) => call("select".into()),
        (Expr::Cast(ty, _), _) => call(ty.to_string()),
        (Expr::Bitcast(ty, _), _) => call(format!("bits_as_{ty}")),
    }
}

/// Those of a position, if there is one for each axis. Where a pass has joined some, only the
/// position's own extents can say which.
fn subscripts(arena: &Arena, buffer: BufferId, position: ExprId) -> Vec<ExprId> {
    let all = arena.subscripts(position);
    if all.len() == arena[buffer].shape.len() { all } else { vec![position] }
}
