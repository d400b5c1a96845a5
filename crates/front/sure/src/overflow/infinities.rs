//! The ends of `i64`, as the infinities. Comparisons and choices treat them rightly as they are,
//! sums and differences are made to, and `flags` refuses any other arithmetic on them.

use super::bounds::Bounds;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Kernel, UnaryOp};

/// Which infinities a value may be.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Infinities {
    pub(super) negative: bool,
    pub(super) positive: bool,
}

impl Infinities {
    pub(super) fn any(self) -> bool {
        self.negative || self.positive
    }

    pub(super) fn ends(self) -> impl Iterator<Item = i64> {
        self.negative.then_some(i64::MIN).into_iter().chain(self.positive.then_some(i64::MAX))
    }

    pub(super) fn negated(self) -> Infinities {
        Infinities { negative: self.positive, positive: self.negative }
    }

    pub(super) fn either(self, other: Infinities) -> Infinities {
        let negative = self.negative || other.negative;
        Infinities { negative, positive: self.positive || other.positive }
    }

    pub(super) fn max(self, other: Infinities) -> Infinities {
        Infinities { negative: self.negative && other.negative, ..self.either(other) }
    }

    pub(super) fn min(self, other: Infinities) -> Infinities {
        Infinities { positive: self.positive && other.positive, ..self.either(other) }
    }
}

/// Makes an infinity pass through sums, differences and negations. Gives those that are tested for.
pub(super) fn propagate(kernel: &mut Kernel, bounds: &Bounds) -> Infinities {
    let mut tested = Infinities::default();
    kernel.rewrite(|arena, expr| {
        let of = |id, is_negated| Term { id, is_negated, may_be: bounds.of(arena, id).infinities };
        let terms = match expr {
            Expr::Binary(BinaryOp::Add, a, b) => vec![of(a, false), of(b, false)],
            Expr::Binary(BinaryOp::Sub, a, b) => vec![of(a, false), of(b, true)],
            Expr::Unary(UnaryOp::Neg, a) => vec![of(a, true)],
            _ => return None,
        };
        tested = terms.iter().fold(tested, |all, term| all.either(term.may_be));
        Some(saturated(arena, expr, &terms))
    });
    tested
}

struct Term {
    id: ExprId,
    is_negated: bool,
    may_be: Infinities,
}

/// Opposite infinities are left to the plain sum, which is flagged. Every term is tested for the
/// opposite one, so that its own flag counts: it may be an infinity that arithmetic has spoiled.
fn saturated(arena: &mut Arena, sum: Expr, terms: &[Term]) -> ExprId {
    let plain = arena.make(sum);
    let formula = Formula::new(arena);
    let adds = |end: i64, tests_all: bool| {
        terms.iter().fold(formula.constant(false), |any, term| {
            let own = if term.is_negated { !end } else { end };
            let can_be = tests_all || term.may_be.ends().any(|each| each == own);
            if can_be { any | formula.term(term.id).equals(own) } else { any }
        })
    };
    let [down, up] = [i64::MIN, i64::MAX].map(|end| adds(end, false) & !adds(!end, true));
    formula.term(plain).unless(down, i64::MIN).unless(up, i64::MAX).id
}
