//! Integer expressions as a constant plus multiples of atoms.

use crate::facts::{Facts, Interval};
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, UnaryOp};
use std::collections::BTreeMap;

/// Deeper sums count as atoms.
const DEPTH: usize = 8;

/// It equals its expression modulo the type's size, and exactly if its interval fits the type.
#[derive(Debug, Default)]
pub(crate) struct Affine {
    pub constant: i128,
    /// No multiple is 0.
    pub terms: BTreeMap<ExprId, i128>,
}

impl Affine {
    pub(crate) fn of(arena: &Arena, id: ExprId) -> Affine {
        let mut sum = Affine::default();
        sum.add(arena, id, 1, DEPTH);
        sum.terms.retain(|_, multiple| *multiple != 0);
        sum
    }

    fn add(&mut self, arena: &Arena, id: ExprId, multiple: i128, depth: usize) {
        let small = |factor: i128| Some(multiple * factor).filter(|n| n.abs() < 1 << 31);
        let parts = match arena[id] {
            Expr::Const(value) => return self.constant += multiple * value.as_int(),
            _ if depth == 0 => None,
            Expr::Unary(UnaryOp::Neg, a) => Some(vec![(a, -multiple)]),
            Expr::Binary(BinaryOp::Add, a, b) => Some(vec![(a, multiple), (b, multiple)]),
            Expr::Binary(BinaryOp::Sub, a, b) => Some(vec![(a, multiple), (b, -multiple)]),
            Expr::Binary(BinaryOp::Mul, a, b) => {
                arena.as_int(b).and_then(|b| small(b.into())).map(|n| vec![(a, n)])
            }
            _ => None,
        };
        match parts {
            Some(parts) => {
                parts.into_iter().for_each(|(part, n)| self.add(arena, part, n, depth - 1))
            }
            None => *self.terms.entry(id).or_default() += multiple,
        }
    }

    pub(crate) fn interval(&self, arena: &Arena, facts: &mut Facts) -> Interval {
        self.terms.iter().fold(Interval::point(self.constant), |sum, (&atom, &multiple)| {
            let atom = facts.interval(arena, atom);
            let (a, b) = (atom.low * multiple, atom.high * multiple);
            Interval::new(sum.low + a.min(b), sum.high + a.max(b))
        })
    }

    /// The multiple of `atom`, if there is no other.
    pub(crate) fn only(&self, atom: ExprId) -> Option<i128> {
        self.terms.get(&atom).copied().filter(|_| self.terms.len() == 1)
    }
}
