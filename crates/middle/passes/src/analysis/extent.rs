//! The least and the greatest value of an index, where the ends of loops depend on each other.
//!
//! [`Ranges`] knows that `j` in `max(i - 4, 0) .. i + 1` is at least 0. This knows that `j - i` is from -4 to 0.

use super::{Affine, Ranges};
use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, ExprId, Range};

/// The most sums that are tried for one answer.
const BUDGET: usize = 512;

/// A bound from this on is no more than that of the type.
const FAR: i128 = 1 << 40;

pub(crate) struct Extent<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) ranges: &'a mut Ranges,
    /// Those that the sum may use, each after those around it.
    pub(crate) loops: &'a [Range],
}

impl Extent<'_> {
    /// Of a sum of multiples of expressions, which is taken not to wrap.
    pub(crate) fn of(&mut self, parts: &[(ExprId, i128)]) -> [Option<i128>; 2] {
        [-1, 1].map(|sign| {
            let parts: Vec<_> = parts.iter().map(|&(id, multiple)| (id, sign * multiple)).collect();
            let most = self.most(Affine::sum(self.arena, &parts), &mut { BUDGET })?;
            (most < FAR).then_some(sign * most)
        })
    }

    /// Whether a buffer has an element at this position, at every step of the loops.
    pub(crate) fn has(&mut self, buffer: BufferId, position: ExprId) -> bool {
        let (subscripts, shape) = (self.arena.subscripts(position), &self.arena[buffer].shape);
        subscripts.len() == shape.len()
            && subscripts.into_iter().zip(shape).all(|(subscript, &size)| {
                self.of(&[(subscript, 1)])[0].is_some_and(|least| least >= 0)
                    && self.of(&[(subscript, 1), (size, -1)])[1].is_some_and(|most| most < 0)
            })
    }

    fn most(&mut self, mut sum: Affine, budget: &mut usize) -> Option<i128> {
        *budget = budget.checked_sub(1)?;
        let arena = self.arena;
        // The innermost goes first, since what it comes to may cancel the others.
        let depth = |&atom: &ExprId| {
            let depth =
                self.loops.iter().rposition(|range| arena.uses(atom, |var| var == range.index));
            (depth, arena.as_var(atom).is_none(), atom)
        };
        let Some(atom) = sum.terms.keys().copied().max_by_key(depth) else {
            return Some(sum.constant);
        };
        let multiple = sum.terms.remove(&atom)?;
        let mut with = |this: &mut Self, id, shift: i128| {
            let sum = Affine { constant: sum.constant + shift * multiple, ..sum.clone() };
            this.most(sum.plus(arena, id, multiple), budget)
        };
        match arena[atom] {
            Expr::Var(var)
                if let Some(&range) = self.loops.iter().find(|range| range.index == var) =>
            {
                if multiple > 0 {
                    with(self, range.end, -1)
                } else {
                    with(self, range.start, 0)
                }
            }
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let [a, b] = [a, b].map(|id| with(self, id, 0));
                if (op == BinaryOp::Max) == (multiple > 0) {
                    a.zip(b).map(|(a, b)| a.max(b))
                } else {
                    a.into_iter().chain(b).min()
                }
            }
            Expr::Select(test, a, b) => match self.ranges.of(arena, test).only() {
                Some(truth) => with(self, if truth.is_true() { a } else { b }, 0),
                None => Some(with(self, a, 0)?.max(with(self, b, 0)?)),
            },
            _ => {
                let (low, high) = self.ranges.of(arena, atom).ends();
                let own = (low * multiple).max(high * multiple);
                (own < FAR).then_some(own + self.most(sum, budget)?)
            }
        }
    }
}
