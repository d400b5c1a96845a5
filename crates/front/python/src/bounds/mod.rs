//! Proves inequalities between integers, so that an index needs no check as the kernel runs.
//!
//! What is known is a stack of facts, from the loops and branches around the code in hand. A goal
//! that comes down to the kernel's parameters may also be *assumed*: if it holds for the call in
//! hand, it becomes one of the kernel's requirements, and a call that breaks it gets another kernel.

mod assumptions;
mod interval;
mod polynomial;
mod proof;

pub(crate) use assumptions::Assumptions;
pub(crate) use interval::Interval;
pub(crate) use polynomial::Polynomial;
pub(crate) use proof::Prover;

use foldwork_ir::{Arena, ExprId};
use std::collections::HashMap;

/// A polynomial that is not negative.
#[derive(Clone)]
struct Fact {
    polynomial: Polynomial,
    /// Its newest atom, which is what it is used to bound, and the numbers that it bounds it by.
    lead: ExprId,
    interval: Interval,
    /// It comes from a branch within the innermost loop, and so fails where code is run regardless.
    is_conditional: bool,
}

#[derive(Default)]
pub(crate) struct Bounds {
    facts: Vec<Fact>,
    /// The number of facts at the start of the innermost loop's body.
    floor: usize,
    /// Facts that hold wherever their leads are defined.
    lasting: HashMap<ExprId, Vec<Fact>>,
    /// The condition and the two values of each result of an `If`.
    joins: HashMap<ExprId, [ExprId; 3]>,
    pub(crate) assumptions: Assumptions,
}

/// How far a proof reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Proof {
    /// To every step of the innermost loop, whichever branches it takes.
    Everywhere,
    /// To the present branch.
    Here,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    facts: usize,
    floor: usize,
}

impl Bounds {
    pub(crate) fn mark(&self) -> Mark {
        Mark { facts: self.facts.len(), floor: self.floor }
    }

    pub(crate) fn restore(&mut self, mark: Mark) {
        self.facts.truncate(mark.facts);
        self.floor = mark.floor;
    }

    /// Every fact so far holds throughout the code that follows, as at the start of a loop's body.
    pub(crate) fn settle(&mut self) {
        self.floor = self.facts.len();
    }

    pub(crate) fn define_join(&mut self, result: ExprId, condition: ExprId, values: [ExprId; 2]) {
        self.joins.insert(result, [condition, values[0], values[1]]);
    }

    /// Moves the facts since `mark`, whose leads are new variables, to those that last.
    pub(crate) fn keep_since(&mut self, mark: Mark, is_new: impl Fn(ExprId) -> bool) {
        for fact in self.facts.drain(mark.facts..).filter(|fact| is_new(fact.lead)) {
            self.lasting.entry(fact.lead).or_default().push(Fact { is_conditional: false, ..fact });
        }
    }

    /// A prover that uses every fact, and assumes nothing new.
    pub(crate) fn prover<'a>(&'a mut self, arena: &'a mut Arena) -> Prover<'a> {
        Prover::new(self, arena, Proof::Here, false)
    }

    /// Proves `a + gap <= b` from what is known.
    pub(crate) fn know(
        &mut self,
        arena: &mut Arena,
        a: ExprId,
        gap: i128,
        b: ExprId,
    ) -> Option<Proof> {
        self.attempt(arena, (a, gap, b), false)
    }

    /// Proves `a + gap <= b`, if need be by an assumption about the parameters.
    pub(crate) fn ensure(
        &mut self,
        arena: &mut Arena,
        a: ExprId,
        gap: i128,
        b: ExprId,
    ) -> Option<Proof> {
        self.attempt(arena, (a, gap, b), false).or_else(|| self.attempt(arena, (a, gap, b), true))
    }

    /// Whether the kernel's requirements alone show that a number is not negative.
    pub(crate) fn holds_on_entry(&mut self, arena: &mut Arena, number: ExprId) -> bool {
        self.prover(arena).on_entry(|prover| {
            let goal = prover.exact(number);
            prover.conclude(&goal)
        })
    }

    fn attempt(
        &mut self,
        arena: &mut Arena,
        (a, gap, b): (ExprId, i128, ExprId),
        may_assume: bool,
    ) -> Option<Proof> {
        let is_in_branch = self.facts[self.floor..].iter().any(|fact| fact.is_conditional);
        let reaches = [Proof::Everywhere, Proof::Here];
        reaches[..1 + usize::from(is_in_branch)].iter().copied().find(|&reach| {
            let mut prover = Prover::new(self, arena, reach, may_assume);
            let goal = prover.exact(b).minus(&prover.exact(a)).offset(-gap);
            prover.conclude(&goal)
        })
    }

    /// Proves `0 <= index < length` of the polynomial that the index is modulo 2^64, such as
    /// `i * n + j`, whose products are not known to fit.
    pub(crate) fn ensure_product_within(
        &mut self,
        arena: &mut Arena,
        index: ExprId,
        length: ExprId,
    ) -> bool {
        let mut prover = Prover::new(self, arena, Proof::Here, true);
        let (index, length) = (prover.modular(index), prover.exact(length));
        index.degree() > 1
            && prover.conclude(&index)
            && prover.conclude(&length.minus(&index).offset(-1))
    }
}
