//! A reduction as this target sees it: which instruction takes it, or which simpler ones it is made of.

use crate::lower::expand;
use crate::lower::vector::mnemonic;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Type};

/// `seed` joined with each step's `term` by `op`.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Total {
    pub(in crate::lower) op: BinaryOp,
    pub(in crate::lower) term: ExprId,
    pub(in crate::lower) seed: ExprId,
    /// Whether the steps must join in order.
    pub(in crate::lower) ordered: bool,
}

impl Total {
    /// The steps where `condition` holds.
    pub(super) fn count(arena: &mut Arena, condition: ExprId) -> Total {
        Total { op: BinaryOp::Add, term: condition, seed: arena.constant(0i64), ordered: false }
    }

    pub(in crate::lower) fn identity(self, arena: &mut Arena) -> ExprId {
        arena.constant(self.op.identity(arena.ty(self.term)).expect("a reduction has an identity"))
    }

    /// Whether joining a term twice does no harm.
    pub(in crate::lower) fn is_idempotent(self) -> bool {
        matches!(self.op, BinaryOp::Min | BinaryOp::Max | BinaryOp::And | BinaryOp::Or)
    }

    pub(in crate::lower) fn is_one_instruction(self, arena: &Arena) -> bool {
        self.counted(arena).is_none() && self.instruction(arena).is_some()
    }

    /// The machine's reduction, if it has one.
    pub(super) fn instruction(self, arena: &Arena) -> Option<String> {
        let ty = arena.ty(self.term);
        let name = match self.op {
            BinaryOp::Add if self.ordered => "vfredosum".into(),
            BinaryOp::Add if ty.is_float() => "vfredusum".into(),
            BinaryOp::Add => "vredsum".into(),
            op if op == BinaryOp::Xor || self.is_idempotent() => {
                let mut name = mnemonic(op, ty);
                name.insert_str(if ty.is_float() { 2 } else { 1 }, "red");
                name
            }
            _ => return None,
        };
        Some(name + ".vs")
    }

    /// The totals that the machine can take, from whose results [`Total::finish`] makes this one's.
    pub(super) fn pieces(self, arena: &mut Arena) -> Vec<Total> {
        use BinaryOp::*;
        let formula = Formula::new(arena);
        let term = formula.term(self.term);
        match self.op {
            Minimum | Maximum => {
                let (op, is_nan) = (expand::ignoring_nans(self.op), term.is_nan().id);
                vec![Total { op, ..self }, Total::count(arena, is_nan)]
            }
            And if term.ty() == Type::Bool => {
                let fails = (!term).id;
                vec![Total::count(arena, fails)]
            }
            _ => vec![self.counted(arena).map_or(self, |flag| Total::count(arena, flag))],
        }
    }

    pub(super) fn finish(self, arena: &mut Arena, pieces: &[ExprId]) -> ExprId {
        use BinaryOp::*;
        let (ty, is_count) = (arena.ty(self.term), self.counted(arena).is_some());
        let formula = Formula::new(arena);
        let (seed, first) = (formula.term(self.seed), formula.term(pieces[0]));
        let result = match self.op {
            Minimum | Maximum => {
                first.unless(formula.term(pieces[1]).differs(0) | seed.is_nan(), f64::NAN)
            }
            And if is_count => seed & first.equals(0),
            Or if is_count => seed | first.differs(0),
            Xor if is_count => seed ^ (first & 1).differs(0),
            _ if is_count => seed + first.cast(ty),
            _ => first,
        };
        result.id
    }

    /// The truth value whose count decides this total.
    fn counted(self, arena: &Arena) -> Option<ExprId> {
        match (self.op, arena[self.term]) {
            _ if arena.ty(self.term) == Type::Bool => Some(self.term),
            (BinaryOp::Add, Expr::Cast(ty, flag)) if ty.is_int() => {
                Some(flag).filter(|&flag| arena.ty(flag) == Type::Bool)
            }
            _ => None,
        }
    }
}
