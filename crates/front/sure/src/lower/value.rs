//! The typed value of a statement, into which others can be spliced.

use super::compose;
use crate::facts::{Facts, all};
use crate::{Binary, Unary};
use foldwork_ir::Type;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Variable(usize),
    Input(usize),
    /// The one coordinate is itself the value.
    Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(foldwork_ir::Value),
    Read(Source),
    /// The operands of any other arithmetic have one type.
    Cast(Type),
    Unary(Unary),
    /// `Gt` gives an `i64`.
    Binary(Binary),
    Select,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub(super) op: Op,
    /// Positions of earlier terms.
    pub(super) operands: Vec<usize>,
    /// Where a read is.
    pub(super) at: Vec<Affine>,
}

/// Distinct terms, of which the last is the result and uses all the others.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub(super) terms: Vec<Term>,
}

impl Value {
    pub(super) fn read(variable: usize, at: &[Affine]) -> Value {
        let op = Op::Read(Source::Variable(variable));
        Value { terms: vec![Term { op, operands: Vec::new(), at: at.to_vec() }] }
    }

    /// Each read of a variable: its position, the variable, and the point.
    pub(super) fn taps(&self) -> impl Iterator<Item = (usize, usize, &[Affine])> {
        self.terms.iter().enumerate().filter_map(|(position, term)| match term.op {
            Op::Read(Source::Variable(variable)) => Some((position, variable, &term.at[..])),
            _ => None,
        })
    }

    /// Whether it takes much longer to compute than to load.
    pub(super) fn is_costly(&self) -> bool {
        let slow = |term: &Term| {
            matches!(
                term.op,
                Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt | Unary::Exp | Unary::Log)
            )
        };
        self.terms.len() > 12 || self.terms.iter().any(slow)
    }

    /// The value at `map` of the point.
    pub(super) fn at(&self, map: &[Affine]) -> Value {
        let moved = |term: &Term| Term { at: compose(&term.at, map), ..term.clone() };
        Value { terms: self.terms.iter().map(moved).collect() }.with(&[])
    }

    /// Puts other values in the places of some reads.
    pub(super) fn with(&self, replacements: &[(usize, Value)]) -> Value {
        let mut builder = Builder::default();
        builder.splice(self, replacements);
        builder.finish()
    }

    /// Whether the two do the same operations on the same operands, at every point of a region.
    pub(super) fn agrees(&self, other: &Value, region: &Polyhedron, facts: &Facts) -> Result<bool> {
        let mut pending = vec![(self.terms.len() - 1, other.terms.len() - 1)];
        let mut seen = HashSet::new();
        while let Some(pair) = pending.pop() {
            let (ours, theirs) = (&self.terms[pair.0], &other.terms[pair.1]);
            let equal = |(a, b)| facts.implies(region, &Constraint::equal(a, b));
            if ours.op != theirs.op || !all(ours.at.iter().zip(&theirs.at), equal)? {
                return Ok(false);
            }
            let operands = ours.operands.iter().copied().zip(theirs.operands.iter().copied());
            pending.extend(operands.filter(|&pair| seen.insert(pair)));
        }
        Ok(true)
    }
}

#[derive(Default)]
pub(super) struct Builder {
    terms: Vec<Term>,
    known: HashMap<Term, usize>,
}

impl Builder {
    pub(super) fn add(&mut self, op: Op, operands: Vec<usize>, at: Vec<Affine>) -> usize {
        *self.known.entry(Term { op, operands, at }).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            self.terms.len() - 1
        })
    }

    /// A term that has one type, in another.
    pub(super) fn cast(&mut self, (term, from): (usize, Type), to: Type) -> usize {
        if from == to { term } else { self.add(Op::Cast(to), vec![term], vec![]) }
    }

    pub(super) fn finish(self) -> Value {
        Value { terms: self.terms }
    }

    fn splice(&mut self, value: &Value, replacements: &[(usize, Value)]) -> usize {
        let mut moved: Vec<usize> = Vec::new();
        for (position, term) in value.terms.iter().enumerate() {
            moved.push(match replacements.iter().find(|(replaced, _)| *replaced == position) {
                Some((_, other)) => self.splice(other, &[]),
                None => {
                    let operands = term.operands.iter().map(|&operand| moved[operand]).collect();
                    self.add(term.op, operands, term.at.clone())
                }
            });
        }
        moved[moved.len() - 1]
    }
}
