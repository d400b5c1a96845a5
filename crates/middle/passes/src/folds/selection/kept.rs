//! The summary of a selection: the few steps of a run that matter, to be run again as written.
//!
//! A kept step is its position, its key, and its *payload*: all that the fold's `next` takes from it.
//! One step is kept, the best. Where a NaN disturbs the states there are five, in this order: the best,
//! the first NaN, the last NaN, the best before the first, and the best after the last. The order is
//! part of the stored form of a stream's state.

use super::disturbance;
use crate::folds::step::{stateful, states_read};
use foldwork_ir::{Arena, ExprId, Field, Fold, Formula, Merge, OnNan, Selection, Term, Type};

/// The position of a step that does not exist. Its other values are 0.
pub(crate) const NONE: i64 = -1;

pub(crate) struct Kept {
    pub(crate) part: Selection,
    /// The part's states, and those that they read.
    replayed: Vec<usize>,
    /// The largest expressions in their steps that use the index and no state.
    pub(crate) payload: Vec<ExprId>,
    /// Holds at the steps whose NaN disturbs the states.
    pub(crate) disturbs: Option<ExprId>,
}

type Step<'f, 'a> = Vec<Term<'f, 'a>>;

impl Kept {
    /// `None` if what a NaN does depends on all the steps before it.
    pub(crate) fn new(arena: &mut Arena, fold: &Fold, part: &Selection) -> Option<Kept> {
        let (mut replayed, mut disturbs) = (part.states.clone(), None);
        if part.on_nan == OnNan::Rerun {
            disturbs = Some(disturbance(arena, fold, part)?);
            let reads = |&n: &usize| states_read(arena, fold, fold.states[n].next);
            while let Some(read) =
                replayed.iter().flat_map(reads).filter(|n| !replayed.contains(n)).min()
            {
                replayed.push(read);
            }
        }
        let roots: Vec<ExprId> = replayed.iter().map(|&n| fold.states[n].next).collect();
        let nodes = arena.nodes(roots.clone());
        let (stateful, moving) = (
            stateful(arena, fold, &nodes),
            arena.dependents(&nodes, |var| var == fold.range.index),
        );
        let users = nodes.iter().filter(|id| stateful.contains(id));
        let mut payload = Vec::new();
        for id in users.flat_map(|&id| arena[id].operands()).chain(roots) {
            if moving.contains(&id) && !stateful.contains(&id) && !payload.contains(&id) {
                payload.push(id);
            }
        }
        Some(Kept { part: part.clone(), replayed, payload, disturbs })
    }

    pub(crate) fn merge(&self, arena: &mut Arena, fold: &Fold, origin: ExprId) -> Merge {
        let position = (Formula::new(arena).var(fold.range.index) - origin).cast(Type::I64).id;
        let own = [&[position, self.part.key], &self.payload[..]].concat();
        let blank: Vec<ExprId> = (0..)
            .zip(&own)
            .map(|(n, &id)| arena.int(arena.ty(id), if n == 0 { NONE } else { 0 }))
            .collect();
        let identities = blank.repeat(if self.disturbs.is_some() { 5 } else { 1 });
        let mut fields: Vec<Field> =
            identities.into_iter().map(|identity| Field::new(arena, "kept", identity)).collect();

        let f = Formula::new(arena);
        let steps = |of: &dyn Fn(&Field) -> ExprId| -> Vec<Step> {
            fields
                .chunks(own.len())
                .map(|step| step.iter().map(|field| f.term(of(field))).collect())
                .collect()
        };
        let (earlier, later) =
            (steps(&|field| f.var(field.earlier).id), steps(&|field| f.var(field.later).id));
        let [mut own, blank] =
            [&own, &blank].map(|ids| ids.iter().map(|&id| f.term(id)).collect::<Step>());
        let mut alone = vec![choose(own[1].equals(own[1]), &own, &blank)];
        if let Some(disturbs) = self.disturbs {
            own[1] = blank[1];
            let nan = choose(f.term(disturbs), &own, &blank);
            alone.extend([nan.clone(), nan, blank.clone(), blank]);
        }
        let made = self
            .combine(&earlier, &alone)
            .concat()
            .into_iter()
            .zip(self.combine(&earlier, &later).concat());
        let made: Vec<(ExprId, ExprId)> =
            made.map(|(step, combine)| (step.id, combine.id)).collect();
        let ids = |step: &Step| step[2..].iter().map(|term| term.id).collect::<Vec<_>>();
        let replays: Vec<_> =
            in_order(&later).into_iter().map(|(runs, step)| (runs.id, ids(step))).collect();
        fields.iter_mut().zip(made).for_each(|(field, made)| (field.step, field.combine) = made);

        let mut values: Vec<ExprId> =
            fold.states.iter().map(|state| arena.var(state.var)).collect();
        for (runs, payload) in replays {
            let mut done =
                arena.bind(fold.states.iter().map(|state| state.var).zip(values.clone()));
            done.extend(self.payload.iter().copied().zip(payload));
            for &n in &self.replayed {
                let next = arena.replace(fold.states[n].next, &mut done);
                values[n] = arena.select(runs, next, values[n]);
            }
        }
        let apply = self.part.states.iter().map(|&n| values[n]).collect();
        Merge {
            states: self.part.states.clone(),
            fields,
            apply,
            valid: arena.constant(true),
            exact: true,
        }
    }

    fn combine<'f, 'a>(
        &self,
        earlier: &[Step<'f, 'a>],
        later: &[Step<'f, 'a>],
    ) -> Vec<Step<'f, 'a>> {
        let better = |earlier: &Step<'f, 'a>, later: &Step<'f, 'a>| {
            let (op, a, b) = self.part.extreme.beats(self.part.tie, later[1], earlier[1]);
            choose(exists(later) & (!exists(earlier) | a.compare(op, b)), later, earlier)
        };
        let (
            [best, first, last, before, after],
            [its_best, its_first, its_last, its_before, its_after],
        ) = (earlier, later)
        else {
            return vec![better(&earlier[0], &later[0])];
        };
        let brings_first = exists(its_last) & !exists(last);
        vec![
            better(best, its_best),
            choose(brings_first, its_first, first),
            choose(exists(its_last), its_last, last),
            choose(brings_first, &better(best, its_before), before),
            choose(
                exists(its_last),
                its_after,
                &choose(exists(last), &better(after, its_best), after),
            ),
        ]
    }
}

/// The kept steps in the order of their positions, each with the condition under which it runs, once.
fn in_order<'s, 'f, 'a>(steps: &'s [Step<'f, 'a>]) -> Vec<(Term<'f, 'a>, &'s Step<'f, 'a>)> {
    let [best, first, last, before, after] = steps else {
        return vec![(exists(&steps[0]), &steps[0])];
    };
    let is_between = first[0].lt(best[0]) & (!exists(last) | best[0].lt(last[0]));
    vec![
        (exists(before), before),
        (exists(first), first),
        (is_between, best),
        (first[0].lt(last[0]), last),
        (exists(after), after),
    ]
}

fn exists<'f, 'a>(step: &Step<'f, 'a>) -> Term<'f, 'a> {
    step[0].differs(NONE)
}

fn choose<'f, 'a>(
    condition: Term<'f, 'a>,
    then: &Step<'f, 'a>,
    otherwise: &Step<'f, 'a>,
) -> Step<'f, 'a> {
    then.iter().zip(otherwise).map(|(&a, &b)| condition.select(a, b)).collect()
}
