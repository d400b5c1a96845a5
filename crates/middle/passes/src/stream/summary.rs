//! The two halves of a split fold: the steps that make its [`Record`], and the expressions that
//! turn a record and the seeds into its results. Both follow from its merges.

use super::Record;
use crate::folds::merge_of;
use crate::folds::selection::{Kept, NONE};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Builder, ExprId, Extreme, Field, Fold, Formula, Merge, OnNan, Part,
    Range, Reduction, Requirement, Selection, State, Stmt, Tie, Type, Value, VarId,
};

pub(super) struct Summary {
    merges: Vec<Merge>,
    /// For a fold that has no parts: whether the record holds the very states after some
    /// steps from the first on, then those states, and whether the merges' fields add more steps.
    resumed: Vec<Field>,
}

/// The words of one cell of a record.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub(super) buffer: BufferId,
    pub(super) first: ExprId,
}

impl Summary {
    /// `start` is the index at position 0.
    pub(super) fn new(arena: &mut Arena, fold: &Fold, start: i64) -> Result<Summary, String> {
        let (origin, mut merges) = (arena.constant(start), fold.merges.clone());
        if !fold.body.is_empty() {
            return Err("it stores at each step of a fold".into());
        }
        for part in &fold.parts {
            merges.push(merge_of(arena, fold, part, origin).ok_or_else(|| {
                let name = &arena[fold.states[part.states()[0]].var].name;
                format!("what a NaN does to `{name}` depends on all the steps before it")
            })?);
        }
        let mut resumed = Vec::new();
        if fold.parts.is_empty() {
            let types = fold.states.iter().map(|state| arena.ty(state.seed));
            for ty in [Type::Bool].into_iter().chain(types).chain([Type::Bool]).collect::<Vec<_>>()
            {
                let zero = arena.int(ty, 0);
                resumed.push(Field::new(arena, "resumed", zero));
            }
            let (formula, last) = (Formula::new(arena), resumed.len() - 1);
            let replaces = formula.var(resumed[0].later);
            for field in &mut resumed {
                field.combine =
                    replaces.select(formula.var(field.later), formula.var(field.earlier)).id;
            }
            resumed[last].combine =
                (formula.var(resumed[last].earlier) | formula.var(resumed[last].later)).id;
            resumed[last].step = formula.constant(true).id;
        }
        Ok(Summary { merges, resumed })
    }

    pub(super) fn can_resume(&self) -> bool {
        !self.resumed.is_empty()
    }

    pub(super) fn is_in_order(&self) -> bool {
        self.merges.is_empty()
    }

    pub(super) fn fields(&self) -> Vec<Field> {
        self.merges.iter().flat_map(|merge| &merge.fields).chain(&self.resumed).copied().collect()
    }

    pub(super) fn record(&self, arena: &Arena, fold: &Fold) -> Record {
        let (mut record, mut at) = (Record::new(arena, &self.fields()), 0);
        for (part, merge) in fold.parts.iter().zip(&self.merges) {
            let width = merge.fields.len();
            if matches!(part, Part::Selection(selection) if selection.on_nan == OnNan::Rerun) {
                record.steps.push((at..at + width, width / 5));
            }
            at += width;
        }
        record
    }

    /// Stores the record of the fold's steps. Parts keep their fast forms.
    pub(super) fn summarise(&self, out: &mut Builder, fold: &Fold, start: i64, slots: Slots) {
        let mut all = Walk::new(out, fold, start, fold.range.start, fold.range.end);
        let (mut words, mut again) = (Vec::new(), Vec::new());
        for part in &fold.parts {
            match part {
                Part::Reduction(total) => words.push(all.reduce(out, total.op, total.term)),
                Part::Selection(selection) => {
                    let kept = Kept::new(out, fold, selection).expect("it has a merge");
                    words.extend(find(out, &kept, &mut all, &mut again));
                }
            }
        }
        if let Some((_, held)) = self.resumed.split_last() {
            words.extend(
                self.merges.iter().flat_map(|merge| all.summarise(out, merge)).collect::<Vec<_>>(),
            );
            words.extend(held.iter().map(|field| field.identity).chain([out.constant(true)]));
        }
        out.extend([all].into_iter().chain(again).map(|walk| Stmt::Fold(walk.fold)));
        slots.store(out, words);
    }

    /// The states after the steps of a record, and the condition under which they are right.
    pub(super) fn apply(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        slots: Slots,
    ) -> (Vec<ExprId>, Option<Requirement>) {
        let fields = self.fields();
        let words = slots.load(arena, &fields);
        let mut before: Vec<ExprId> = fold.states.iter().map(|state| state.seed).collect();
        let (mut has_steps, mut valid) = (arena.constant(true), arena.constant(true));
        if let [is_resumed, held @ .., more] = &words[words.len() - self.resumed.len()..] {
            before
                .iter_mut()
                .zip(held)
                .for_each(|(seed, &held)| *seed = arena.select(*is_resumed, held, *seed));
            has_steps = *more;
        }
        let states = fold.states.iter().map(|state| state.var).zip(before.clone());
        let mut done = arena.bind(fields.iter().map(|field| field.later).zip(words).chain(states));
        let mut after = before.clone();
        for merge in &self.merges {
            for (&n, &value) in merge.states.iter().zip(&merge.apply) {
                let applied = arena.replace(value, &mut done);
                after[n] = arena.select(has_steps, applied, before[n]);
            }
            // A part's total stands whatever it is, as it does in a single run.
            if self.can_resume() {
                let holds = arena.replace(merge.valid, &mut done);
                valid = arena.binary(BinaryOp::And, valid, holds);
            }
        }
        let condition = (!Formula::new(arena).term(has_steps) | valid).id;
        let text =
            "its pieces in order, since those that were reduced apart overflow or hold a NaN"
                .to_owned();
        (after, arena.as_const(condition).is_none().then_some(Requirement { condition, text }))
    }

    /// Runs the fold's steps from the states `seeds`, and stores the record of all steps so far.
    pub(super) fn resume(
        &self,
        out: &mut Builder,
        mut fold: Fold,
        seeds: Vec<ExprId>,
        slots: Slots,
    ) {
        fold.states.iter_mut().zip(seeds).for_each(|(state, seed)| state.seed = seed);
        let mut words: Vec<ExprId> = self
            .merges
            .iter()
            .flat_map(|merge| &merge.fields)
            .map(|field| field.identity)
            .collect();
        words.push(out.constant(true));
        words.extend(fold.states.iter().map(|state| out.var(state.result)));
        words.push(out.constant(false));
        out.push(Stmt::Fold(fold));
        slots.store(out, words);
    }
}

/// The words of a selection's steps. The walks that it adds to `again` are empty unless there is a NaN.
fn find(arena: &mut Arena, kept: &Kept, all: &mut Walk, again: &mut Vec<Walk>) -> Vec<ExprId> {
    let Selection { key, extreme, tie, .. } = kept.part;
    let best = all.pick(arena, key, extreme, tie, &kept.payload);
    let Some(disturbs) = kept.disturbs else { return best };

    let Range { start, end, .. } = all.fold.range;
    let (zero, nan) = (arena.float(arena.ty(key), 0.0), arena.float(arena.ty(key), f64::NAN));
    let marked = arena.select(disturbs, zero, nan);
    let mark = all.reduce(arena, BinaryOp::Max, marked);
    let is_clean = Formula::new(arena).term(mark).is_nan().id;
    let narrower = |arena: &mut Arena, from, to| {
        let (from, to) = (arena.select(is_clean, start, from), arena.select(is_clean, start, to));
        Walk { source: all.source, ..Walk::new(arena, &all.fold, all.start, from, to) }
    };
    let mut nans = narrower(arena, start, end);
    let [first, last] = [Tie::First, Tie::Last]
        .map(|tie| nans.pick(arena, marked, Extreme::Greatest, tie, &kept.payload));
    let formula = Formula::new(arena);
    let (at_first, past_last) =
        ((formula.term(first[0]) + nans.start).id, (formula.term(last[0]) + (nans.start + 1)).id);
    again.push(nans);
    let [before, after] = [(start, at_first), (past_last, end)].map(|(from, to)| {
        let mut walk = narrower(arena, from, to);
        let step = walk.pick(arena, key, extreme, tie, &kept.payload);
        again.push(walk);
        step
    });
    [best, first, last, before, after].concat()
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
        let seed = arena.constant(seed);
        let state = State::new(arena, "part", seed);
        self.fold.states.push(state);
        (self.fold.states.len() - 1, state.next, arena.var(state.result))
    }

    /// Adds the fields of `merge` as states, which merge as the fields do, and gives their results.
    fn summarise(&mut self, arena: &mut Arena, merge: &Merge) -> Vec<ExprId> {
        let fields: Vec<Field> = merge
            .fields
            .iter()
            .map(|&field| Field { step: self.own(arena, field.step), ..field })
            .collect();
        let states: Vec<State> =
            fields.iter().map(|field| State::new(arena, "part", field.identity)).collect();
        let mut held = arena
            .bind(fields.iter().zip(&states).map(|(field, state)| (field.earlier, state.next)));
        let apply = fields.iter().map(|field| arena.replace(field.combine, &mut held)).collect();
        let first = self.fold.states.len();
        self.fold.states.extend(
            fields.iter().zip(&states).map(|(field, &state)| State {
                next: arena.replace(field.step, &mut held),
                ..state
            }),
        );
        let (own, valid) = ((first..first + states.len()).collect(), arena.constant(true));
        self.fold.merges.push(Merge { states: own, fields, apply, valid, exact: merge.exact });
        states.iter().map(|state| arena.var(state.result)).collect()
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
        let (op, a, b) = extreme.beats(tie, key, states[1].1);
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
    fn store(self, out: &mut Builder, words: Vec<ExprId>) {
        for (n, word) in (0..).zip(words) {
            let (index, value) = ((Formula::new(out).term(self.first) + n).id, to_word(out, word));
            out.store(self.buffer, index, value);
        }
    }

    fn load(self, arena: &mut Arena, fields: &[Field]) -> Vec<ExprId> {
        let load = |(n, field): (i64, &Field)| {
            let word = (Formula::new(arena).term(self.first) + n).load_from(self.buffer).id;
            from_word(arena, word, arena[field.later].ty)
        };
        (0..).zip(fields).map(load).collect()
    }
}

/// A value's bits, padded with zeros.
pub(super) fn to_word(arena: &mut Arena, value: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    let value = formula.term(value);
    if value.ty() == Type::Bool { value } else { value.bitcast(value.ty().unsigned()) }
        .cast(Type::U64)
        .id
}

pub(super) fn from_word(arena: &mut Arena, word: ExprId, ty: Type) -> ExprId {
    let formula = Formula::new(arena);
    let word = formula.term(word);
    if ty == Type::Bool { word.cast(ty) } else { word.cast(ty.unsigned()).bitcast(ty) }.id
}
