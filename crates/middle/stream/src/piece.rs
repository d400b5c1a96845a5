//! The two halves of a split fold: the steps that make its [`Record`], and the expressions that
//! turn a record and the seeds into its results.
//!
//! A reduction records its total. A selection records a few steps, each with all that the fold's
//! `next` takes from it, and those steps are later run as written.

use crate::record::{self, AFTER, BEFORE, BEST, FIRST_NAN, Field, LAST_NAN, NONE, Record, Steps};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Extreme, Fold, Formula, OnNan, Part, Range,
    Reduction, Selection, State, Stmt, Tie, Type, Value, VarId,
};
use std::collections::HashMap;

/// One item for each of the fold's parts.
pub(crate) struct Recipe(Vec<Item>);

enum Item {
    Total(Reduction),
    Choice(Choice),
}

struct Choice {
    part: Selection,
    /// The part's states, and those that they read.
    replayed: Vec<usize>,
    /// The largest expressions in their steps that use the index and no state.
    payload: Vec<ExprId>,
    /// Holds at the steps whose NaN disturbs the states.
    disturbs: Option<ExprId>,
}

/// The words of one cell of a record, taken in turn.
pub(crate) struct Slots {
    pub(crate) buffer: BufferId,
    pub(crate) next: ExprId,
}

impl Recipe {
    pub(crate) fn new(arena: &mut Arena, fold: &Fold) -> Result<Recipe, String> {
        let items = fold.parts.iter().map(|part| match part {
            Part::Reduction(reduction) => Ok(Item::Total(*reduction)),
            Part::Selection(selection) => Choice::new(arena, fold, selection).map(Item::Choice),
        });
        items.collect::<Result<_, _>>().map(Recipe)
    }

    pub(crate) fn record(&self, arena: &Arena) -> Record {
        let fields = self.0.iter().map(|item| match item {
            Item::Total(total) => Field::Total(total.op, arena.ty(total.term)),
            Item::Choice(choice) => Field::Steps(Steps {
                count: choice.kept(),
                payload: choice.payload.len(),
                key: arena.ty(choice.part.key),
                extreme: choice.part.extreme,
                tie: choice.part.tie,
            }),
        });
        Record(fields.collect())
    }

    /// Stores the record of the fold's steps. `start` is the index at position 0.
    pub(crate) fn summarise(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        start: i64,
        mut slots: Slots,
        out: &mut Block,
    ) {
        let mut all = Walk::new(arena, fold, start, fold.range.start, fold.range.end);
        let (mut words, mut again) = (Vec::new(), Vec::new());
        for item in &self.0 {
            match item {
                Item::Total(total) => words.push(all.reduce(arena, total.op, total.term)),
                Item::Choice(choice) => words.extend(choice.find(arena, &mut all, &mut again)),
            }
        }
        out.extend([all].into_iter().chain(again).map(|walk| Stmt::Fold(walk.fold)));
        out.extend(words.into_iter().map(|word| slots.store(arena, word)));
    }

    /// Defines the fold's results, from the record of all its steps.
    pub(crate) fn apply(&self, arena: &mut Arena, fold: &Fold, mut slots: Slots, out: &mut Block) {
        for item in &self.0 {
            match item {
                Item::Total(Reduction { state, op, term }) => {
                    let State { seed, result, .. } = fold.states[*state];
                    let total = slots.load(arena, arena.ty(*term));
                    out.push(Stmt::Let { var: result, value: arena.binary(*op, seed, total) });
                }
                Item::Choice(choice) => {
                    let mut values: Vec<ExprId> = fold.states.iter().map(|s| s.seed).collect();
                    (0..choice.kept())
                        .for_each(|_| choice.replay(arena, fold, &mut slots, &mut values));
                    let define =
                        |&n: &usize| Stmt::Let { var: fold.states[n].result, value: values[n] };
                    out.extend(choice.part.states.iter().map(define));
                }
            }
        }
    }
}

impl Choice {
    fn new(arena: &mut Arena, fold: &Fold, part: &Selection) -> Result<Choice, String> {
        let mut replayed = part.states.clone();
        let mut disturbs = None;
        if part.on_nan == OnNan::Rerun {
            disturbs = Some(foldwork_folds::disturbance(arena, fold, part).ok_or_else(|| {
                let name = &arena[fold.states[part.states[0]].var].name;
                format!("what a NaN does to `{name}` depends on all the steps before it")
            })?);
            while let Some(read) = (0..fold.states.len()).find(|n| {
                let reads =
                    |&by: &usize| arena.uses(fold.states[by].next, |v| v == fold.states[*n].var);
                !replayed.contains(n) && replayed.iter().any(reads)
            }) {
                replayed.push(read);
            }
        }
        let roots: Vec<ExprId> = replayed.iter().map(|&n| fold.states[n].next).collect();
        let nodes = arena.nodes(roots.clone());
        let stateful = arena.dependents(&nodes, |var| fold.states.iter().any(|s| s.var == var));
        let moving = arena.dependents(&nodes, |var| var == fold.range.index);
        let users = nodes.iter().filter(|id| stateful.contains(id));
        let mut payload = Vec::new();
        for id in users.flat_map(|&id| arena[id].operands()).chain(roots) {
            if moving.contains(&id) && !stateful.contains(&id) && !payload.contains(&id) {
                payload.push(id);
            }
        }
        Ok(Choice { part: part.clone(), replayed, payload, disturbs })
    }

    fn kept(&self) -> usize {
        if self.disturbs.is_some() { AFTER + 1 } else { BEST + 1 }
    }

    /// The words of its steps. The walks that it adds to `again` are empty unless there is a NaN.
    fn find(&self, arena: &mut Arena, all: &mut Walk, again: &mut Vec<Walk>) -> Vec<ExprId> {
        let Selection { key, extreme, tie, .. } = self.part;
        let best =
            |arena: &mut Arena, walk: &mut Walk| walk.pick(arena, key, extreme, tie, &self.payload);
        let mut steps = vec![Vec::new(); self.kept()];
        steps[BEST] = best(arena, all);
        let Some(disturbs) = self.disturbs else { return steps.concat() };

        let Range { start, end, .. } = all.fold.range;
        let (zero, nan) = (arena.float(arena.ty(key), 0.0), arena.float(arena.ty(key), f64::NAN));
        let marked = arena.select(disturbs, zero, nan);
        let mark = all.reduce(arena, BinaryOp::Max, marked);
        let is_clean = Formula::new(arena).term(mark).is_nan().id;
        let narrower = |arena: &mut Arena, from, to| {
            let (from, to) =
                (arena.select(is_clean, start, from), arena.select(is_clean, start, to));
            Walk { source: all.source, ..Walk::new(arena, &all.fold, all.start, from, to) }
        };
        let mut nans = narrower(arena, start, end);
        for (step, tie) in [(FIRST_NAN, Tie::First), (LAST_NAN, Tie::Last)] {
            steps[step] = nans.pick(arena, marked, Extreme::Greatest, tie, &self.payload);
        }
        let formula = Formula::new(arena);
        let first = (formula.term(steps[FIRST_NAN][0]) + nans.start).id;
        let past_last = (formula.term(steps[LAST_NAN][0]) + (nans.start + 1)).id;
        again.push(nans);
        for (step, from, to) in [(BEFORE, start, first), (AFTER, past_last, end)] {
            let mut walk = narrower(arena, from, to);
            steps[step] = best(arena, &mut walk);
            again.push(walk);
        }
        steps.concat()
    }

    /// Runs the next recorded step, if it exists, on `values`.
    fn replay(&self, arena: &mut Arena, fold: &Fold, slots: &mut Slots, values: &mut [ExprId]) {
        let position = slots.load(arena, Type::I64);
        let exists = Formula::new(arena).term(position).differs(NONE).id;
        slots.advance(arena);
        let mut done = HashMap::new();
        for &id in &self.payload {
            done.insert(id, slots.load(arena, arena.ty(id)));
        }
        done.extend(fold.states.iter().zip(&*values).map(|(s, &value)| (arena.var(s.var), value)));
        for &n in &self.replayed {
            let next = arena.rewrite(fold.states[n].next, &mut done, &mut |_, _| None);
            values[n] = arena.select(exists, next, values[n]);
        }
    }
}

/// A split fold that is being built, over some of the original's steps.
struct Walk {
    fold: Fold,
    /// The original's index, in which its expressions are given.
    source: VarId,
    start: i64,
}

impl Walk {
    fn new(arena: &mut Arena, like: &Fold, start: i64, from: ExprId, to: ExprId) -> Walk {
        let index = arena.new_var(arena[like.range.index].name.clone(), Type::I64);
        let range = Range { index, start: from, end: to };
        Walk {
            fold: Fold::new(range, Vec::new(), Vec::new(), like.order),
            source: like.range.index,
            start,
        }
    }

    fn own(&self, arena: &mut Arena, id: ExprId) -> ExprId {
        let index = arena.var(self.fold.range.index);
        arena.substitute(id, &[(self.source, index)])
    }

    /// Adds a state that keeps its seed, until its `next` is set.
    fn state(&mut self, arena: &mut Arena, seed: Value) -> (usize, ExprId, ExprId) {
        let [var, result] = ["part"; 2].map(|name| arena.new_var(name, seed.ty()));
        let current = arena.var(var);
        self.fold.states.push(State { var, seed: arena.constant(seed), next: current, result });
        (self.fold.states.len() - 1, current, arena.var(result))
    }

    fn reduce(&mut self, arena: &mut Arena, op: BinaryOp, term: ExprId) -> ExprId {
        let term = self.own(arena, term);
        let identity =
            op.identity(arena.ty(term)).expect("a reduction's operation has an identity");
        let (state, current, result) = self.state(arena, identity);
        self.fold.states[state].next = arena.binary(op, current, term);
        self.fold.parts.push(Part::Reduction(Reduction { state, op, term }));
        result
    }

    /// The position, the key and the payload of the winning step.
    fn pick(
        &mut self,
        arena: &mut Arena,
        key: ExprId,
        extreme: Extreme,
        tie: Tie,
        payload: &[ExprId],
    ) -> Vec<ExprId> {
        let position = (Formula::new(arena).var(self.source) - self.start).id;
        let offers = [position, key].into_iter().chain(payload.iter().copied());
        let offers: Vec<ExprId> = offers.map(|id| self.own(arena, id)).collect();
        let seeds = offers.iter().enumerate().map(|(n, &offer)| {
            let seed = Value::int(arena.ty(offer), if n == 0 { NONE } else { 0 });
            self.state(arena, seed)
        });
        let states: Vec<(usize, ExprId, ExprId)> = seeds.collect();

        let key = offers[1];
        let (op, [a, b]) = record::beats(extreme, tie, key, states[1].1);
        let formula = Formula::new(arena);
        let is_first = formula.term(states[0].1).equals(NONE);
        let wins =
            is_first.select(formula.term(key).equals(key), formula.term(a).compare(op, b)).id;
        for (&(n, current, _), offer) in states.iter().zip(offers) {
            self.fold.states[n].next = arena.select(wins, offer, current);
        }
        let (results, states) = states.into_iter().map(|(n, _, result)| (result, n)).unzip();
        self.fold.parts.push(Part::Selection(Selection {
            states,
            key,
            extreme,
            tie,
            on_nan: OnNan::Skip,
        }));
        results
    }
}

impl Slots {
    fn advance(&mut self, arena: &mut Arena) -> ExprId {
        let following = (Formula::new(arena).term(self.next) + 1).id;
        std::mem::replace(&mut self.next, following)
    }

    fn store(&mut self, arena: &mut Arena, value: ExprId) -> Stmt {
        let bits = match arena.ty(value) {
            Type::Bool => value,
            ty => arena.bitcast(ty.unsigned(), value),
        };
        Stmt::Store {
            buffer: self.buffer,
            index: self.advance(arena),
            value: arena.cast(Type::U64, bits),
        }
    }

    fn load(&mut self, arena: &mut Arena, ty: Type) -> ExprId {
        let index = self.advance(arena);
        let word = arena.make(Expr::Load(self.buffer, index));
        if ty == Type::Bool {
            return arena.cast(ty, word);
        }
        let bits = arena.cast(ty.unsigned(), word);
        arena.bitcast(ty, bits)
    }
}
