//! How an index moves as a variable counts up.

use crate::{Arena, BinaryOp, Expr, ExprId, Formula, UnaryOp, VarId};
use std::collections::HashMap;

impl Arena {
    /// What the integer `root` gains when `var` gains 1, if that is the same at every value of `var`.
    ///
    /// It looks through casts between `i32` and `i64`, so it holds only where nothing wraps.
    pub fn stride(&mut self, root: ExprId, var: VarId) -> Option<ExprId> {
        let nodes = self.nodes([root]);
        let moving = self.dependents(&nodes, |other| other == var);
        let mut strides = HashMap::new();
        for id in nodes.into_iter().filter(|id| moving.contains(id)) {
            if !self.is_index(id) {
                return None;
            }
            let (expr, ty) = (self[id], self.ty(id));
            let zero = self.int(ty, 0);
            let formula = Formula::new(self);
            let of = |operand| formula.term(strides.get(&operand).copied().unwrap_or(zero));
            let stride = match expr {
                Expr::Var(_) => of(zero) + 1,
                Expr::Cast(_, a) => of(a).cast(ty),
                Expr::Unary(UnaryOp::Neg, a) => -of(a),
                Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => of(a).binary(op, of(b)),
                Expr::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), a, b)
                    if !moving.contains(&b) =>
                {
                    of(a).binary(op, b)
                }
                Expr::Binary(BinaryOp::Mul, a, b) if !moving.contains(&a) => of(b) * a,
                _ => return None,
            };
            strides.insert(id, stride.id);
        }
        Some(strides.get(&root).copied().unwrap_or_else(|| self.int(self.ty(root), 0)))
    }
}
