//! The variables that a loop carries, as the states of its fold.
//!
//! Their types, and the bounds that they keep to, are guessed from their seeds. Each pass over the
//! body widens the guesses that it breaks, until one breaks none.

use super::Lowering;
use super::branch::{RESULT, Variable};
use super::rotation::Site;
use super::value::{Number, Value, View};
use crate::bounds::Polynomial;
use crate::shorthand::Shorthand;
use crate::syntax::{self, Loop};
use crate::{Kind, limits};
use foldwork_diagnostic::Span;
use foldwork_ir::{BufferId, ExprId, Range, State, Type};
use std::collections::HashMap;

/// What earlier passes over an outer loop found of a number, by the calls and the loop, and its name.
pub(super) type Learned = HashMap<(Site, String), (Kind, Vec<Invariant>)>;

/// What an integer may keep to at every step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Invariant {
    NotNegative,
    /// It is so small that sums and products of a few like it do not wrap.
    Small,
    /// It is no greater than about an array's length, so a step or two more does not wrap.
    Moderate,
    NotBelowSeed,
    NotAboveSeed,
    /// It gains at most 1 a step.
    Counter,
}

const INVARIANTS: [Invariant; 6] = [
    Invariant::NotNegative,
    Invariant::Small,
    Invariant::Moderate,
    Invariant::NotBelowSeed,
    Invariant::NotAboveSeed,
    Invariant::Counter,
];

pub(super) struct Carried {
    name: String,
    /// Where a step assigns it.
    span: Span,
    /// `None` until a pass shows what a variable holds that the loop is the first to assign.
    seed: Option<Variable>,
    /// For each of its parts, and last for its being assigned: whether a step may change it.
    varies: Vec<bool>,
    invariants: Vec<Invariant>,
    /// This pass's, for the parts that vary.
    states: Vec<Option<State>>,
}

impl Carried {
    pub(super) fn states(&self) -> impl Iterator<Item = State> {
        self.states.iter().flatten().copied()
    }
}

fn parts(variable: &Variable) -> Vec<ExprId> {
    [variable.value.parts(), vec![variable.is_assigned]].concat()
}

fn with_parts(like: &Variable, parts: Vec<ExprId>) -> Variable {
    Variable { is_assigned: parts[parts.len() - 1], value: like.value.clone().with_parts(parts) }
}

impl Lowering<'_> {
    fn key(&self, name: &str, span: Span) -> (Site, String) {
        (self.site(span), name.to_owned())
    }

    /// The arrays that carried variables hold now.
    pub(super) fn held(&self, carried: &[Carried]) -> Vec<View> {
        let values = carried
            .iter()
            .filter_map(|each| Some(self.flow.variables.get(&each.name)?.value.clone()));
        values
            .flat_map(|mut value| {
                value.views_mut().into_iter().map(|view| view.clone()).collect::<Vec<_>>()
            })
            .collect()
    }

    pub(super) fn carry(&mut self, name: &str, each: &Loop, span: Span) -> Carried {
        let mut carried = Carried {
            name: name.to_owned(),
            span: syntax::assignment(&each.body, name).unwrap_or(span),
            seed: self.flow.variables.get(name).cloned(),
            varies: Vec::new(),
            invariants: INVARIANTS.into(),
            states: Vec::new(),
        };
        let learned = self.learned.get(&self.key(name, span)).cloned();
        if let Some(Variable { value: Value::Number(number), .. }) = &mut carried.seed {
            if let Some((kind, invariants)) = learned {
                (*number, carried.invariants) =
                    (number.convert(&mut self.arena, number.kind.join(kind)), invariants);
            }
            carried.varies = vec![true, false];
        }
        carried
    }

    /// Puts a variable in hand as it is at the start of a step.
    pub(super) fn enter_step(&mut self, carried: &mut Carried, range: Range) {
        let Some(seed) = &carried.seed else { return };
        let seeds = parts(seed);
        carried.varies.resize(seeds.len(), false);
        let mut state = |(&seed, &varies): (&ExprId, &bool)| {
            let ty = self.arena.ty(seed);
            let [var, result] = varies
                .then(|| [(); 2].map(|()| self.named_var(&carried.name, ty, carried.span)))?;
            Some(State { var, seed, next: self.arena.var(var), result })
        };
        carried.states = seeds.iter().zip(&carried.varies).map(&mut state).collect();
        // No step follows one that returns, so none reads an earlier result.
        if carried.name != RESULT {
            let before = seeds
                .iter()
                .zip(&carried.states)
                .map(|(&seed, state)| state.map_or(seed, |state| state.next));
            self.flow.variables.insert(carried.name.clone(), with_parts(seed, before.collect()));
        }
        let Some(state) = self.integer_state(carried) else { return };
        let (start, index) = (range.start, self.arena.var(range.index));
        let mut invariants = std::mem::take(&mut carried.invariants);
        invariants.retain(|&invariant| {
            let at_seed = self.invariant(invariant, state.seed, state.seed, [start, start], 0);
            self.bounds.prover(&mut self.arena).conclude(&at_seed)
        });
        for &invariant in &invariants {
            let fact = self.invariant(invariant, state.next, state.seed, [start, index], 0);
            self.bounds.prover(&mut self.arena).state(fact, false);
        }
        carried.invariants = invariants;
    }

    fn integer_state(&self, carried: &Carried) -> Option<State> {
        let is_number =
            matches!(carried.seed.as_ref()?.value, Value::Number(_)) && carried.name != RESULT;
        carried.states[0].filter(|state| is_number && self.arena.ty(state.seed) == Type::I64)
    }

    /// What is not negative if `value` keeps to an invariant, after `more` steps past the index.
    fn invariant(
        &mut self,
        invariant: Invariant,
        value: ExprId,
        seed: ExprId,
        [start, index]: [ExprId; 2],
        more: i128,
    ) -> Polynomial {
        let mut prover = self.bounds.prover(&mut self.arena);
        let (value, seed) = (prover.exact(value), prover.exact(seed));
        match invariant {
            Invariant::NotNegative => value,
            Invariant::Small => value.negated().offset(1 << 32),
            Invariant::Moderate => value.negated().offset(4 * i128::from(limits::EXTENT)),
            Invariant::NotBelowSeed => value.minus(&seed),
            Invariant::NotAboveSeed => seed.minus(&value),
            Invariant::Counter => seed
                .minus(&value)
                .plus(&prover.exact(index))
                .minus(&prover.exact(start))
                .offset(more),
        }
    }

    /// Takes the variable's value at the end of a step. False if that breaks a guess.
    pub(super) fn leave_step(
        &mut self,
        carried: &mut Carried,
        range: Range,
        allocated: &[BufferId],
    ) -> bool {
        let Some(mut next) = self.flow.variables.get(&carried.name).cloned() else { return true };
        if next
            .value
            .views_mut()
            .iter()
            .any(|view| view.buffers.iter().any(|buffer| allocated.contains(buffer)))
        {
            next.value = Value::Unusable(
                "an array that a loop made, with a size that changes from step to step".into(),
            );
        }
        let Some(seed) = &mut carried.seed else {
            let zeros: Vec<ExprId> =
                parts(&next).into_iter().map(|part| self.arena.zero_like(part)).collect();
            let seed = carried.seed.insert(with_parts(&next, zeros));
            seed.is_assigned = self.arena.constant(carried.name == RESULT);
            carried.varies = vec![matches!(seed.value, Value::Number(_))];
            return false;
        };
        let before = seed.value.clone();
        Value::unify(&mut self.arena, &mut seed.value, &mut next.value);
        if seed.value != before {
            if seed.value.parts().len() != before.parts().len() {
                carried.varies.clear();
            }
            return false;
        }
        let mut holds = true;
        for (n, (seed, next)) in parts(seed).into_iter().zip(parts(&next)).enumerate() {
            match &mut carried.states[n] {
                Some(state) => state.next = next,
                None if next != seed => (carried.varies[n], holds) = (true, false),
                None => {}
            }
        }
        if !holds {
            seed.value.views_mut().into_iter().for_each(|view| view.is_guarded = true);
        }
        self.keeps_invariants(carried, range) && holds
    }

    fn keeps_invariants(&mut self, carried: &mut Carried, range: Range) -> bool {
        let Some(state) = self.integer_state(carried) else { return true };
        let (count, ends) = (carried.invariants.len(), [range.start, self.arena.var(range.index)]);
        carried.invariants.retain(|&invariant| {
            let goal = self.invariant(invariant, state.next, state.seed, ends, 1);
            self.bounds.prover(&mut self.arena).conclude(&goal)
        });
        carried.invariants.len() == count
    }

    /// Puts a variable in hand as the loop leaves it.
    pub(super) fn leave_loop(&mut self, carried: &Carried, range: Range, span: Span) {
        let Some(seed) = &carried.seed else { return };
        let results = parts(seed)
            .into_iter()
            .zip(&carried.states)
            .map(|(seed, state)| state.map_or(seed, |state| self.arena.var(state.result)));
        let variable = with_parts(seed, results.collect());
        if let Value::Number(Number { id, kind }) = variable.value {
            self.learned.insert(self.key(&carried.name, span), (kind, carried.invariants.clone()));
            if let Some(state) = self.integer_state(carried) {
                let (mark, end) = (self.bounds.mark(), self.arena.greatest(range.start, range.end));
                for &invariant in &carried.invariants {
                    let fact = self.invariant(invariant, id, state.seed, [range.start, end], 0);
                    self.bounds.prover(&mut self.arena).state(fact, false);
                }
                self.bounds.keep_since(mark, |lead| lead == id);
            }
        }
        self.flow.variables.insert(carried.name.clone(), variable);
    }
}
