//! Skipping, for states that few steps change, and loops that end early.
//!
//! With the states held, a search on whole vectors finds the next step that would change one, store,
//! or leave the loop. That step runs as written. Where searches keep ending at once, ever longer
//! bursts of steps run between them.

use super::runs::{self, Steps};
use super::step::states_among;
use crate::analysis::constant_stride;
use foldwork_ir::{
    Arena, BinaryOp, Builder, Expr, ExprId, Extreme, Fold, Formula, Order, Part, Reduction,
    Rewritten, State, Stmt, Term, Type, UnaryOp,
};
use std::collections::HashMap;

/// A search that passes fewer steps than this has cost more than they would have.
const WORTH_SEARCHING: i64 = 24;
const LONGEST_BURST: i64 = 4096;

/// Between searches, the host can interrupt a loop that never ends.
const LONGEST_SEARCH: i64 = 1 << 20;

/// The stores for so many steps find their operands still in the nearest cache. With the step after
/// them, they fill whole vectors.
const LONGEST_FILL: i64 = 2047;

pub(super) struct Skip {
    /// Of the fold's index and states. Where it is false, the step does nothing.
    matters: ExprId,
    /// Each is evaluated at the step where a search starts: how many steps from there load in range.
    limits: Vec<ExprId>,
    /// The body is stores that no step reads. Those of the steps that are passed over run in parallel.
    fills: bool,
}

impl Skip {
    pub(super) fn of(arena: &mut Arena, fold: &Fold, may_fill: bool) -> Option<Skip> {
        let (mut done, fills) = (Rewritten::new(), may_fill && !fold.body.is_empty());
        let mut matters = acts(arena, if fills { &[] } else { &fold.body }, &mut done);
        let exit = fold.exit.map(|exit| arena.replace(exit, &mut done));
        // A state that nothing reads needs only the last step, which is never passed over.
        let roots = fold.states.iter().map(|state| state.next).chain(fold.exit);
        let nodes = [arena.nodes(roots), arena.nodes_in(&fold.body)].concat();
        for state in states_among(arena, fold, &nodes).into_iter().map(|n| fold.states[n]) {
            let (held, next) = (arena.var(state.var), arena.replace(state.next, &mut done));
            let changes = changes(arena, held, next, &mut HashMap::new());
            matters = arena.binary(BinaryOp::Or, matters, changes);
        }
        matters = exit.map_or(matters, |exit| arena.binary(BinaryOp::Or, matters, exit));
        if !arena.uses(matters, |var| var == fold.range.index) {
            return None;
        }
        Some(Skip { fills, ..Skip::within_range(arena, fold, matters)? })
    }

    /// A search looks at steps that the loop may never take, or with states that it would not have there.
    fn within_range(arena: &mut Arena, fold: &Fold, matters: ExprId) -> Option<Skip> {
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
        Some(Skip { matters: arena.replace(matters, &mut done), limits, fills: false })
    }

    pub(super) fn write(&self, out: &mut Builder, mut fold: Fold) {
        runs::pin_start(out, &mut fold);
        let (start, end, own) = (fold.range.start, fold.range.end, fold.states.len());
        let never = out.constant(false);
        let left = State::new(out, "left", never);
        fold.states.push(State { next: fold.exit.unwrap_or(never), ..left });

        let f = Formula::new(out);
        let rounds = f.term(start).lt(end).select(f.constant(i64::MAX), 0).id;
        let mut seeds = vec![("reached", start), ("burst", f.term(start).like(1).id)];
        seeds.extend(runs::named("held", &runs::seeds(&fold.states[..own])));
        let results = out.fold_until("round", rounds, &seeds, |out, _, held| {
            let (&[at, burst], held) = held.split_first_chunk().expect("it has these");
            let found = self.search(out, &fold, at, held);
            if self.fills {
                let (steps, passed) = (
                    Steps { fold: &fold, states: &fold.states[..own], body: &fold.body },
                    out.binary(BinaryOp::Sub, found, at),
                );
                out.parallel("step", passed, |out, step| {
                    let index = out.binary(BinaryOp::Add, at, step);
                    steps.at(out, index, held);
                });
            }
            let f = Formula::new(out);
            let longer = (f.term(burst) * 2).min(LONGEST_BURST);
            let shorter = (f.term(burst) / 4).max(1);
            let burst = (f.term(found) - at).lt(WORTH_SEARCHING).select(longer, shorter);
            let (burst, stop) =
                (burst.id, (f.term(found) + burst.min(room(f.term(found), end))).id);
            let mut results =
                runs::as_written(out, &fold, [found, stop], &[held, &[never]].concat());
            let is_last = (Formula::new(out).term(stop).equals(end) | results.remove(own)).id;
            ([vec![stop, burst], results].concat(), is_last)
        });
        let results = fold.states.iter().zip(&results[2..]);
        out.extend(results.map(|(state, &value)| Stmt::Let { var: state.result, value }));
    }

    /// The first step from `at` on that matters, or one that the search must stop at.
    fn search(&self, out: &mut Builder, fold: &Fold, at: ExprId, held: &[ExprId]) -> ExprId {
        let held: Vec<_> = fold.states.iter().map(|it| it.var).zip(held.iter().copied()).collect();
        let matters = out.substitute(self.matters, &held);
        let mut here = out.bind(held.into_iter().chain([(fold.range.index, at)]));
        let limits: Vec<ExprId> =
            self.limits.iter().map(|&id| out.replace(id, &mut here)).collect();
        let f = Formula::new(out);
        let most = if self.fills { LONGEST_FILL } else { LONGEST_SEARCH };
        let room = (room(f.term(at), fold.range.end) - 1).min(most).cast(Type::I64);
        let count = limits.into_iter().fold(room, |count, limit| count.min(limit));
        let count = count.cast(f.term(at).ty());
        let (is_any, count) = (count.gt(0).id, count.id);
        let searched = out.nested(|out| {
            let mut pinned = runs::pin_loads(out, fold, &[matters]);
            let (range, step) = out.counter("step", count);
            let index = (out.var(fold.range.index), out.binary(BinaryOp::Add, at, step));
            pinned.extend([index]);
            let (matters, first) =
                (out.replace(matters, &mut pinned), State::new(out, "first", count));
            let ty = out.ty(count);
            let none = out.constant(BinaryOp::Min.identity(ty).expect("integers have a greatest"));
            let term = out.select(matters, step, none);
            let next = out.binary(BinaryOp::Min, first.next, term);
            let parts = vec![Part::Reduction(Reduction { state: 0, op: BinaryOp::Min, term })];
            let search =
                Fold::new(range, vec![State { next, ..first }], Vec::new(), Order::Sequential);
            out.push(Stmt::Fold(Fold { parts, ..search }));
            vec![(Formula::new(out).var(first.result) + at).id]
        });
        out.branch(is_any, searched, (Vec::new(), vec![at]))[0]
    }
}

/// The steps from `at` to `end`, which is later. Fewer, if their number would overflow.
fn room<'f, 'a>(at: Term<'f, 'a>, end: ExprId) -> Term<'f, 'a> {
    let all = at.like(end) - at;
    all.gt(0).select(all, LONGEST_BURST)
}

/// The condition under which a block may do more than name values. Where it does not, `done` gains
/// what they are.
fn acts(arena: &mut Arena, block: &[Stmt], done: &mut Rewritten) -> ExprId {
    let mut any = arena.constant(false);
    for stmt in block {
        match stmt {
            Stmt::Let { var, value } => {
                let (name, value) = (arena.var(*var), arena.replace(*value, done));
                done.insert(name, value);
            }
            Stmt::If { condition, then, otherwise, results } => {
                let condition = arena.replace(*condition, done);
                let [a, b] = [then, otherwise].map(|arm| acts(arena, arm, done));
                let [a_acts, b_acts] =
                    [a, b].map(|it| arena.as_const(it).is_some_and(|it| it.is_true()));
                for join in results.iter().filter(|_| !(a_acts && b_acts)) {
                    let [a, b] =
                        [!a_acts, b_acts].map(|holds| arena.replace(join.value(holds), done));
                    done.insert(arena.var(join.var), arena.select(condition, a, b));
                }
                let own = arena.select(condition, a, b);
                any = arena.binary(BinaryOp::Or, any, own);
            }
            _ => any = arena.constant(true),
        }
        if arena.as_const(any).is_some_and(|any| any.is_true()) {
            break;
        }
    }
    any
}

/// A condition that holds wherever `next` is not `held`.
fn changes(
    arena: &mut Arena,
    held: ExprId,
    next: ExprId,
    known: &mut HashMap<ExprId, ExprId>,
) -> ExprId {
    if let Some(&found) = known.get(&next) {
        return found;
    }
    let is_seldom = |op, other| match op {
        BinaryOp::Add => {
            matches!(arena[other], Expr::Cast(_, flag) if arena.ty(flag) == Type::Bool)
        }
        op => Extreme::of(op).is_some(),
    };
    let found = match arena[next] {
        _ if next == held => arena.constant(false),
        Expr::Select(c, a, b) => {
            let [a, b] = [a, b].map(|arm| changes(arena, held, arm, known));
            arena.select(c, a, b)
        }
        Expr::Binary(op, a, b)
            if arena.ty(held) == Type::Bool || is_seldom(op, a) || is_seldom(op, b) =>
        {
            let same = runs::same_bits(arena, held, next);
            arena.unary(UnaryOp::Not, same)
        }
        _ => arena.constant(true),
    };
    known.insert(next, found);
    found
}
