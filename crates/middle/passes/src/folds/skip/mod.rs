//! Skipping, for states that few steps change, and loops that end early.
//!
//! With the states held, a search on whole vectors finds the next step that would change one, store,
//! or leave the loop. That step runs as written. Where searches keep ending at once, ever longer
//! bursts of steps run between them.

mod quiet;

use super::branches;
use super::counts::{Count, Counts};
use super::groups::{Group, Memory};
use super::runs::{self, Steps};
use super::step::states_among;
use crate::analysis::constant_stride;
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Builder, Expr, ExprId, Fold, Formula, Order, Part, Reduction,
    Rewritten, State, Stmt, Term, Type, VarId,
};
use quiet::{Totals, acts, changes, with_one_threshold};
use std::collections::HashMap;

/// A search that passes fewer steps than this has cost more than they would have.
const WORTH_SEARCHING: i64 = 24;
const LONGEST_BURST: i64 = 4096;

/// Between searches, the host can interrupt a loop that never ends.
const LONGEST_SEARCH: i64 = 1 << 22;

/// The stores for so many steps find their operands still in the nearest cache. With the step after
/// them, they fill whole vectors.
const LONGEST_FILL: i64 = 2047;

/// The same for totals, and the second cache.
const LONGEST_TOTAL: i64 = 1 << 14;

/// Threads each search at least so many steps, and at most one in so many of those since the loop began.
const SHARED_STEPS: i64 = 1 << 19;
const PATIENCE: i64 = 8;

pub(super) struct Skip {
    /// Of the fold's index and states. Where it is false, the step does nothing but for `passed`.
    matters: ExprId,
    /// Each is evaluated at the step where a search starts: how many steps from there load in range.
    limits: Vec<ExprId>,
    passed: Passed,
}

/// What is done for the steps that are passed over.
enum Passed {
    Nothing,
    /// The body is stores that no step reads, which run in parallel.
    Stores,
    Totals(Totals),
}

impl Skip {
    /// With `groups`, if the fold [suits](super::segments::suit) segments.
    pub(super) fn of(
        arena: &mut Arena,
        fold: &Fold,
        groups: &[Group],
        merges: bool,
    ) -> Option<Skip> {
        let are_records = groups.iter().all(|group| group.memory == Memory::Record);
        let passed = match Totals::of(arena, fold, groups) {
            Some(totals) => Passed::Totals(totals),
            None if merges && !are_records => return None,
            None if merges && !fold.body.is_empty() => Passed::Stores,
            None => Passed::Nothing,
        };
        let mut done = Rewritten::new();
        let (mut matters, going_on) = match &passed {
            Passed::Nothing => (acts(arena, &fold.body, &mut done), &[][..]),
            Passed::Stores => (arena.constant(false), &[][..]),
            Passed::Totals(totals) => (totals.differs, &totals.positions[..]),
        };
        let exit = fold.exit.map(|exit| arena.replace(exit, &mut done));
        // A state that nothing reads needs only the last step, which is never passed over.
        let roots = fold.states.iter().map(|state| state.next).chain(fold.exit);
        let nodes = [arena.nodes(roots), arena.nodes_in(&fold.body)].concat();
        for n in states_among(arena, fold, &nodes).into_iter().filter(|n| !going_on.contains(n)) {
            let (held, next) =
                (arena.var(fold.states[n].var), arena.replace(fold.states[n].next, &mut done));
            let changes = changes(arena, held, next, &mut HashMap::new());
            matters = arena.binary(BinaryOp::Or, matters, changes);
            // Where a later state reads this one's next value, that is now known to be the same.
            if arena.uses(fold.states[n].next, |var| var == fold.states[n].var) {
                done.insert(fold.states[n].next, held);
            }
        }
        matters = exit.map_or(matters, |exit| arena.binary(BinaryOp::Or, matters, exit));
        arena.uses(matters, |var| var == fold.range.index).then_some(())?;
        let matters = with_one_threshold(arena, matters, fold.range.index);
        let (matters, limits) = within_range(arena, fold, matters)?;
        Some(Skip { matters, limits, passed })
    }

    /// The positions of the states that go on over the steps that are passed.
    pub(super) fn totals(&self) -> &[usize] {
        if let Passed::Totals(totals) = &self.passed { &totals.positions } else { &[] }
    }

    pub(super) fn write(
        &self,
        out: &mut Builder,
        mut fold: Fold,
        (threads, counts): (ExprId, Counts),
    ) {
        let (start, end, own) = (fold.range.start, fold.range.end, fold.states.len());
        let never = out.constant(false);
        let left = State::new(out, "left", never);
        fold.states.push(State { next: fold.exit.unwrap_or(never), ..left });
        let ty = out.ty(start);
        let ends = out.alloc("found", ty, vec![threads]);

        let f = Formula::new(out);
        let rounds = f.term(start).lt(end).select(f.constant(i64::MAX), 0).id;
        let mut seeds = vec![("reached", start), ("burst", f.term(start).like(1).id)];
        seeds.extend(runs::named("held", &runs::seeds(&fold.states[..own])));
        let results = out.fold_until("round", rounds, &seeds, |out, _, held| {
            let (&[at, burst], held) = held.split_first_chunk().expect("it has these");
            let found = self.search(out, &fold, (at, held), (threads, ends));
            let passed = out.binary(BinaryOp::Sub, found, at);
            counts.add(out, Count::Split, passed);
            let held = self.pass(out, &fold, [at, found], held);
            let f = Formula::new(out);
            let longer = (f.term(burst) * 2).min(LONGEST_BURST);
            let shorter = (f.term(burst) / 4).max(1);
            let burst = (f.term(found) - at).lt(WORTH_SEARCHING).select(longer, shorter);
            let (burst, stop) =
                (burst.id, (f.term(found) + burst.min(room(f.term(found), end))).id);
            let steps = if fold.body.is_empty() {
                branches::on_shared_test(out, &fold)
            } else {
                fold.clone()
            };
            let mut results =
                runs::as_written(out, &steps, [found, stop], &[&held[..], &[never]].concat());
            let is_last = (Formula::new(out).term(stop).equals(end) | results.remove(own)).id;
            ([vec![stop, burst], results].concat(), is_last)
        });
        let results = fold.states.iter().zip(&results[2..]);
        out.extend(results.map(|(state, &value)| Stmt::Let { var: state.result, value }));
    }

    /// Does what the steps between the two `ends` still need, and gives the states after them.
    fn pass(
        &self,
        out: &mut Builder,
        fold: &Fold,
        ends @ [at, found]: [ExprId; 2],
        held: &[ExprId],
    ) -> Vec<ExprId> {
        let mut held = held.to_vec();
        match &self.passed {
            Passed::Nothing => {}
            Passed::Stores => {
                let steps = Steps { fold, states: &fold.states[..held.len()], body: &fold.body };
                let count = out.binary(BinaryOp::Sub, found, at);
                out.parallel("step", count, |out, step| {
                    let index = out.binary(BinaryOp::Add, at, step);
                    steps.at(out, index, &held);
                });
            }
            Passed::Totals(Totals { positions, fold: totals, .. }) => {
                let others = fold.states.iter().map(|it| it.var).zip(held.clone());
                let mut done = out.bind(others.filter(|&(var, _)| !totals.is_state(var)));
                let mut own = [Stmt::Fold(totals.clone())];
                out.replace_in(&mut own, &mut done);
                let [Stmt::Fold(own)] = own else { unreachable!("it was made a fold") };
                let seeds: Vec<ExprId> = positions.iter().map(|&n| held[n]).collect();
                positions
                    .iter()
                    .zip(runs::over(out, &own, ends, &seeds))
                    .for_each(|(&n, total)| held[n] = total);
            }
        }
        held
    }

    /// The first step from `at` on that matters, or one that the search must stop at. Each thread
    /// leaves where its own piece ended in `ends`.
    fn search(
        &self,
        out: &mut Builder,
        fold: &Fold,
        (at, held): (ExprId, &[ExprId]),
        (threads, ends): (ExprId, BufferId),
    ) -> ExprId {
        let held: Vec<_> = fold.states.iter().map(|it| it.var).zip(held.iter().copied()).collect();
        let matters = out.substitute(self.matters, &held);
        let mut here = out.bind(held.into_iter().chain([(fold.range.index, at)]));
        let limits: Vec<ExprId> =
            self.limits.iter().map(|&id| out.replace(id, &mut here)).collect();
        let f = Formula::new(out);
        let (ty, room) = (f.term(at).ty(), (room(f.term(at), fold.range.end) - 1).cast(Type::I64));
        let room = limits.into_iter().fold(room, |count, limit| count.min(limit));
        let own = ((f.term(at) - fold.range.start).cast(Type::I64) / PATIENCE)
            .max(SHARED_STEPS)
            .min(LONGEST_SEARCH);
        let is_shared = (f.term(at) - fold.range.start).cast(Type::I64).ge(SHARED_STEPS)
            & room.ge(2 * SHARED_STEPS)
            & f.term(threads).gt(1);
        let (is_shared, alone) = match self.passed {
            Passed::Nothing => (is_shared, SHARED_STEPS),
            Passed::Stores => (f.constant(false), LONGEST_FILL),
            Passed::Totals(_) => (is_shared, LONGEST_TOTAL),
        };
        let pieces = is_shared.select((room / SHARED_STEPS).min(threads), 1);
        let count = is_shared.select(own.min(room / pieces), room.min(alone)).cast(ty);
        let [is_any, pieces, count] = [count.gt(0), pieces, count].map(|it| it.id);
        let searched = out.nested(|out| {
            let (pieces, count) = (out.name("pieces", pieces), out.name("count", count));
            let mut pinned = runs::pin_loads(out, fold, &[matters]);
            let matters = out.replace(matters, &mut pinned);
            out.parallel("piece", pieces, |out, piece| {
                let first = (Formula::new(out).term(piece).cast(ty) * count + at).id;
                let found = first_where(out, (fold.range.index, matters), first, count);
                out.store(ends, piece, found);
            });
            out.fold_until("piece", pieces, &[("found", at)], |out, piece, _| {
                let f = Formula::new(out);
                let found = f.term(piece).load_from(ends);
                (vec![(f.term(piece).cast(ty) * count + at + found).id], found.lt(count).id)
            })
        });
        out.branch(is_any, searched, (Vec::new(), vec![at]))[0]
    }
}

/// How many of `count` steps from `first` on come before one at whose `index` the test holds.
fn first_where(
    out: &mut Builder,
    (index, test): (VarId, ExprId),
    first: ExprId,
    count: ExprId,
) -> ExprId {
    let (range, step) = out.counter("step", count);
    let own = out.binary(BinaryOp::Add, first, step);
    let (test, found, ty) =
        (out.substitute(test, &[(index, own)]), State::new(out, "first", count), out.ty(count));
    let none = out.constant(BinaryOp::Min.identity(ty).expect("integers have a greatest"));
    let term = out.select(test, step, none);
    let next = out.binary(BinaryOp::Min, found.next, term);
    let parts = vec![Part::Reduction(Reduction { state: 0, op: BinaryOp::Min, term })];
    let search = Fold::new(range, vec![State { next, ..found }], Vec::new(), Order::Sequential);
    out.push(Stmt::Fold(Fold { parts, ..search }));
    out.var(found.result)
}

/// A search looks at steps that the loop may never take, or with states that it would not have there.
/// It gives the test with harmless loads, and the limits.
fn within_range(arena: &mut Arena, fold: &Fold, matters: ExprId) -> Option<(ExprId, Vec<ExprId>)> {
    let (mut done, mut limits) = (Rewritten::new(), Vec::new());
    for id in arena.nodes([matters]) {
        let Expr::Load(buffer, index) = arena[id] else { continue };
        let count = runs::capacity(arena, buffer)?;
        let is_direct = arena.loads(&arena.nodes([index])).is_empty();
        let stride = constant_stride(arena, index, fold.range.index).filter(|_| is_direct);
        if stride.is_none() {
            let index = arena.replace(index, &mut done);
            done.insert(id, runs::harmless_load(arena, buffer, index)?);
        }
        let f = Formula::new(arena);
        let (count, all) = (f.term(count), f.constant(i64::MAX));
        let at = if stride.is_some() { f.term(index).cast(Type::I64) } else { count.like(0) };
        let steps = match stride.unwrap_or(0) {
            0 => all,
            stride @ 1.. => (count - 1 - at) / stride + 1,
            stride => at / stride.checked_neg()? + 1,
        };
        limits.push((at.ge(0) & at.lt(count)).select(steps, 0).id);
    }
    Some((arena.replace(matters, &mut done), limits))
}

/// The steps from `at` to `end`, which is later. Fewer, if their number would overflow.
fn room<'f, 'a>(at: Term<'f, 'a>, end: ExprId) -> Term<'f, 'a> {
    let all = at.like(end) - at;
    all.gt(0).select(all, LONGEST_BURST)
}
