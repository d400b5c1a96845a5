//! Sums of products of expressions, over the true integers.

use crate::shorthand::Shorthand;
use foldwork_ir::{Arena, ExprId};
use std::collections::BTreeMap;

const MAX_TERMS: usize = 16;
const MAX_DEGREE: usize = 3;

/// The coefficient of each product. Its factors, the atoms, are in ascending order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Polynomial(BTreeMap<Vec<ExprId>, i128>);

impl Polynomial {
    pub(crate) fn constant(n: i128) -> Polynomial {
        Polynomial::default().offset(n)
    }

    pub(crate) fn atom(id: ExprId) -> Polynomial {
        Polynomial([(vec![id], 1)].into())
    }

    fn add_term(&mut self, factors: Vec<ExprId>, coefficient: i128) {
        let sum = self.0.remove(&factors).unwrap_or(0) + coefficient;
        if sum != 0 {
            self.0.insert(factors, sum);
        }
    }

    pub(crate) fn offset(mut self, n: i128) -> Polynomial {
        self.add_term(Vec::new(), n);
        self
    }

    pub(crate) fn plus(mut self, other: &Polynomial) -> Polynomial {
        other.terms().for_each(|(factors, c)| self.add_term(factors.to_vec(), c));
        self
    }

    pub(crate) fn minus(self, other: &Polynomial) -> Polynomial {
        self.plus(&other.negated())
    }

    pub(crate) fn negated(&self) -> Polynomial {
        Polynomial(self.terms().map(|(factors, c)| (factors.to_vec(), -c)).collect())
    }

    /// `None` if it would be too large to work with.
    pub(crate) fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut product = Polynomial::default();
        for (a, c) in self.terms() {
            for (b, d) in other.terms() {
                let mut factors = [a, b].concat();
                factors.sort_unstable();
                product
                    .add_term(factors, c.checked_mul(d).filter(|n| n.unsigned_abs() < 1 << 100)?);
            }
        }
        product.is_small().then_some(product)
    }

    pub(crate) fn is_small(&self) -> bool {
        self.0.len() <= MAX_TERMS
            && self.degree() <= MAX_DEGREE
            && self.0.values().all(|c| c.unsigned_abs() < 1 << 100)
    }

    pub(crate) fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    pub(crate) fn terms(&self) -> impl Iterator<Item = (&[ExprId], i128)> {
        self.0.iter().map(|(factors, &c)| (&factors[..], c))
    }

    pub(crate) fn atoms(&self) -> impl Iterator<Item = ExprId> {
        self.0.keys().flatten().copied()
    }

    /// The newest atom, on which no other can depend.
    pub(crate) fn lead(&self) -> Option<ExprId> {
        self.atoms().max()
    }

    pub(crate) fn as_constant(&self) -> Option<i128> {
        (self.degree() == 0).then(|| self.0.values().sum())
    }

    /// As `slope * atom + rest`, if it is linear in the atom.
    pub(crate) fn split(&self, atom: ExprId) -> Option<(Polynomial, Polynomial)> {
        let (mut slope, mut rest) = (Polynomial::default(), Polynomial::default());
        for (factors, c) in self.terms() {
            let others: Vec<ExprId> =
                factors.iter().copied().filter(|&factor| factor != atom).collect();
            match factors.len() - others.len() {
                0 => rest.add_term(others, c),
                1 => slope.add_term(others, c),
                _ => return None,
            }
        }
        Some((slope, rest))
    }

    /// Its value modulo 2^64.
    pub(crate) fn build(&self, arena: &mut Arena) -> ExprId {
        let [gains, losses] = self.sides(arena);
        arena.sub(gains, losses)
    }

    /// The sum of its positive terms, and that of its negative ones without their signs.
    pub(crate) fn sides(&self, arena: &mut Arena) -> [ExprId; 2] {
        let mut sides = [arena.i64(0); 2];
        for (factors, c) in self.0.iter().rev() {
            let size = arena.i64(c.unsigned_abs() as i64);
            let term = factors.iter().fold(size, |product, &factor| arena.mul(product, factor));
            let side = &mut sides[usize::from(*c < 0)];
            *side = arena.add(*side, term);
        }
        sides
    }
}
