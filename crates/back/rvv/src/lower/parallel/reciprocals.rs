//! In `any` order, a loop multiplies by the reciprocal of a divisor that it does not change. A
//! vector division takes some ten times as long.

use crate::lower::Lowering;
use foldwork_ir::{BinaryOp, Expr, ExprId, Formula, Parallel, Rewritten, Type, defined_in};

impl Lowering {
    /// The loop with products in the place of such quotients, and the condition under which every
    /// reciprocal is a normal number, and so as good as its divisor.
    pub(super) fn with_reciprocals(&mut self, each: &Parallel) -> Option<(ExprId, Parallel)> {
        if !self.any_order || !each.body.iter().all(|stmt| stmt.blocks().is_empty()) {
            return None;
        }
        let (mut own, mut divisors) = (defined_in(&each.body), Vec::new());
        own.insert(each.range.index);
        let mut multiplied = each.clone();
        self.arena.rewrite_block(
            &mut multiplied.body,
            &mut Rewritten::new(),
            &mut |arena, expr| {
                let Expr::Binary(BinaryOp::Div, a, b) = expr else { return None };
                let varies = |id| arena.uses(id, |var| own.contains(&var));
                if !arena.ty(a).is_float() || !varies(a) || varies(b) || arena.is_volatile(b) {
                    return None;
                }
                divisors.push(b);
                let formula = Formula::new(arena);
                Some((formula.term(a) * (formula.term(b).like(1.0) / formula.term(b))).id)
            },
        );
        let formula = Formula::new(&mut self.arena);
        let is_moderate = |divisor| {
            let size = formula.term(divisor).abs();
            let least =
                if size.ty() == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
            size.ge(least) & size.le(1.0 / least)
        };
        let condition = divisors.into_iter().map(is_moderate).reduce(|a, b| a & b)?;
        Some((condition.id, multiplied))
    }
}
