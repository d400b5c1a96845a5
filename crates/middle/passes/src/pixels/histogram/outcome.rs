//! What a search gives, found by running it for every position at which its test could first hold.
//! So no spelling of the search is special.

use super::probe::Step;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Term, Type, Value};
use std::collections::HashMap;

/// The most nodes that are evaluated to try all positions.
const WORK: usize = 4_000_000;

/// One state's result: `slope * position + offset`, but for two cases.
pub(super) struct Outcome {
    slope: i64,
    offset: i64,
    at_zero: i64,
    not_found: i64,
}

impl Outcome {
    /// One for each state. The fold's test is `atom` if it `rises`, and else its negation.
    pub(super) fn of(
        arena: &Arena,
        step: &Step,
        seeds: &[ExprId],
        nexts: &[ExprId],
        (atom, rises): (ExprId, bool),
    ) -> Option<Vec<Outcome>> {
        let seed = |&seed| arena.as_const(seed).filter(|seed| seed.ty() == Type::I32);
        let mut before: Vec<Value> = seeds.iter().map(seed).collect::<Option<_>>()?;
        let nodes = arena.post_order(nexts.iter().copied(), |id| id == atom);
        let mut machine =
            Machine { arena, step, nexts, atom, nodes, values: HashMap::new(), work: 0 };
        let end = step.first + step.count;
        let mut results = Vec::new();
        for first in step.first..end {
            results.push(machine.finish(before.clone(), first..end, rises)?);
            before = machine.advance(&before, Some(first), !rises)?;
        }
        let outcome = |(n, not_found): (usize, &Value)| {
            let results: Vec<i64> =
                results.iter().map(|states| states[n].as_int() as i64).collect();
            let slope = results.get(2)? - results[1];
            let offset = results[1] - slope;
            let linear = (1..)
                .zip(&results[1..])
                .all(|(position, &result)| result == slope * position + offset);
            linear.then_some(Outcome {
                slope,
                offset,
                at_zero: results[0],
                not_found: not_found.as_int() as i64,
            })
        };
        before.iter().enumerate().map(outcome).collect()
    }

    pub(super) fn at<'f, 'a>(&self, position: Term<'f, 'a>, found: Term<'f, 'a>) -> Term<'f, 'a> {
        let mut result = position * self.slope + self.offset;
        if self.at_zero != self.offset {
            result = result.unless(position.equals(0), self.at_zero);
        }
        found.select(result, self.not_found)
    }
}

struct Machine<'m> {
    arena: &'m Arena,
    step: &'m Step,
    nexts: &'m [ExprId],
    atom: ExprId,
    nodes: Vec<ExprId>,
    /// Of the nodes that are known in this step.
    values: HashMap<ExprId, Value>,
    work: usize,
}

impl Machine<'_> {
    /// Runs the steps at `indices`, in all of which the atom is `truth`.
    fn finish(
        &mut self,
        mut states: Vec<Value>,
        indices: std::ops::Range<i128>,
        truth: bool,
    ) -> Option<Vec<Value>> {
        for index in indices {
            if self.advance(&states, None, truth).as_ref() == Some(&states) {
                break;
            }
            states = self.advance(&states, Some(index), truth)?;
        }
        Some(states)
    }

    /// The states after a step, if they follow from what is given. Without `index` it tells whether
    /// they are the same at every index.
    fn advance(
        &mut self,
        states: &[Value],
        index: Option<i128>,
        truth: bool,
    ) -> Option<Vec<Value>> {
        self.work += self.nodes.len();
        if self.work > WORK {
            return None;
        }
        self.values.clear();
        self.values.insert(self.atom, truth.into());
        self.values.extend(self.step.states.iter().copied().zip(states.iter().copied()));
        self.values.extend(index.map(|index| (self.step.index, Value::from(index as i32))));
        for &id in &self.nodes {
            let known = |operand| self.values.get(&operand).copied();
            let decided = |a, b, by: bool| {
                [a, b].into_iter().filter_map(known).find(|&side| side == by.into())
            };
            let value = self.arena[id].apply(known).or_else(|| match self.arena[id] {
                Expr::Binary(BinaryOp::And, a, b) => decided(a, b, false),
                Expr::Binary(BinaryOp::Or, a, b) => decided(a, b, true),
                _ => None,
            });
            self.values.extend(value.map(|value| (id, value)));
        }
        self.nexts.iter().map(|next| self.values.get(next).copied()).collect()
    }
}
