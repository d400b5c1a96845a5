//! Turns a fold's merges into plain loops over segments of consecutive steps.
//!
//! Each segment is summarised on its own, in parallel. The summaries are then applied to the seeds
//! in order, and a scan runs each segment again from the state that it really starts in. If a merge
//! turns out not to be valid, nothing of this is used, and all steps run in order.

use super::step::states_read;
use crate::analysis::{Effects, constant_stride};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, ExprId, Field, Fold, Formula, Kernel, Merge, State,
    Stmt, Type,
};

/// Steps in a segment: an odd number of cache lines, so that the segments that share a vector do not
/// share a cache set.
pub(crate) const SEGMENT: i64 = 1040;

/// Whether the fold may be long, and its body only stores, each step to elements of its own that no
/// step reads.
pub(super) fn suit(arena: &mut Arena, fold: &Fold) -> bool {
    let effects = Effects::of(&fold.body);
    let is_own = |arena: &mut Arena, stmt: &Stmt| match *stmt {
        Stmt::Store { index, .. } if states_read(arena, fold, index).is_empty() => {
            constant_stride(arena, index, fold.range.index).is_some_and(|stride| stride != 0)
        }
        _ => false,
    };
    let whole = Stmt::Fold(fold.clone());
    let mut roots = fold.body.iter().chain([&whole]).flat_map(Stmt::exprs);
    fold.range.constant_length(arena).is_none_or(|length| length >= 2 * SEGMENT)
        && !roots.any(|root| effects.reach(arena, root))
        && effects.written.len() == fold.body.len()
        && fold.body.iter().all(|stmt| is_own(arena, stmt))
}

pub(crate) fn run(kernel: &mut Kernel) {
    block(&mut kernel.arena, &mut kernel.body);
}

fn block(arena: &mut Arena, stmts: &mut Block) {
    for mut stmt in std::mem::take(stmts) {
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner));
        match stmt {
            Stmt::Fold(fold) if !fold.merges.is_empty() => {
                cut(&mut Builder::new(arena, stmts), fold)
            }
            other => stmts.push(other),
        }
    }
}

fn cut(out: &mut Builder, mut fold: Fold) {
    let (merges, length) = (std::mem::take(&mut fold.merges), fold.range.length(out));
    let count = (Formula::new(out).term(length) / SEGMENT).id;
    let as_state = |field: &Field| State {
        var: field.earlier,
        seed: field.identity,
        next: field.step,
        result: field.later,
    };
    let summary: Vec<State> = merges.iter().flat_map(|merge| &merge.fields).map(as_state).collect();
    let summaries = Table::new(out, "summary", &summary, count);
    out.parallel("segment", count, |out, segment| {
        let results = steps(out, &fold, segment, &summary, &[]);
        summaries.store(out, segment, &results);
    });

    let entries =
        Table::new(out, "entry", if fold.body.is_empty() { &[] } else { &fold.states }, count);
    let (merged, valid) = apply(out, &fold, &merges, count, [&summaries, &entries]);
    let zero = out.constant(0i64);
    let done = out.select(valid, count, zero);
    if !fold.body.is_empty() {
        out.parallel("segment", done, |out, segment| {
            let seeds = fold.states.iter().zip(entries.load(out, segment));
            let states: Vec<State> = seeds.map(|(&state, seed)| State { seed, ..state }).collect();
            steps(out, &fold, segment, &states, &fold.body);
        });
    }

    fold.range.start = index_at(out, &fold, done, zero);
    for (state, merged) in fold.states.iter_mut().zip(merged) {
        state.seed = out.select(valid, merged, state.seed);
    }
    out.push(Stmt::Fold(fold));
}

/// The fold's index at a step of a segment.
fn index_at(arena: &mut Arena, fold: &Fold, segment: ExprId, step: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    let start = formula.term(fold.range.start);
    (formula.term(segment) * SEGMENT + start.cast(Type::I64) + step).cast(start.ty()).id
}

/// Runs the steps of one segment, and gives the results. `states` and `body` use the fold's index.
fn steps(
    out: &mut Builder,
    fold: &Fold,
    segment: ExprId,
    states: &[State],
    body: &[Stmt],
) -> Vec<ExprId> {
    let (length, names) = (
        out.constant(SEGMENT),
        Vec::from_iter(states.iter().map(|state| out[state.var].name.clone())),
    );
    let seeds: Vec<_> =
        names.iter().zip(states).map(|(name, state)| (name.as_str(), state.seed)).collect();
    out.fold("step", length, fold.order, &seeds, |out, step, held| {
        let index = (fold.range.index, index_at(out, fold, segment, step));
        let mut done =
            out.bind(states.iter().map(|state| state.var).zip(held.to_vec()).chain([index]));
        let body = out.copy(body, &mut done);
        out.extend(body);
        states.iter().map(|state| out.replace(state.next, &mut done)).collect()
    })
}

/// Gives the states after the last whole segment, and whether they can be trusted.
fn apply(
    out: &mut Builder,
    fold: &Fold,
    merges: &[Merge],
    count: ExprId,
    [summaries, entries]: [&Table; 2],
) -> (Vec<ExprId>, ExprId) {
    let mut seeds: Vec<_> = fold.states.iter().map(|state| ("merged", state.seed)).collect();
    seeds.push(("valid", out.constant(true)));
    let mut results = out.fold("segment", count, fold.order, &seeds, |out, segment, held| {
        entries.store(out, segment, held);
        let laters = merges.iter().flat_map(|merge| &merge.fields).map(|field| field.later);
        let values = laters.zip(summaries.load(out, segment));
        let mut done =
            out.bind(fold.states.iter().map(|state| state.var).zip(held.to_vec()).chain(values));
        let (mut nexts, last) = (held.to_vec(), fold.states.len());
        for merge in merges {
            for (&position, &value) in merge.states.iter().zip(&merge.apply) {
                nexts[position] = out.replace(value, &mut done);
            }
            let valid = out.replace(merge.valid, &mut done);
            nexts[last] = out.binary(BinaryOp::And, nexts[last], valid);
        }
        nexts
    });
    let valid = results.remove(fold.states.len());
    (results, valid)
}

/// For each of some states, its type and a buffer with an element for each segment.
struct Table(Vec<(Type, BufferId)>);

impl Table {
    fn new(out: &mut Builder, name: &str, states: &[State], count: ExprId) -> Table {
        let column = |state: &State| {
            let ty = out.ty(state.seed);
            (ty, out.alloc(name, if ty == Type::Bool { Type::I32 } else { ty }, vec![count]))
        };
        Table(states.iter().map(column).collect())
    }

    fn store(&self, out: &mut Builder, segment: ExprId, values: &[ExprId]) {
        for (&(_, buffer), &value) in self.0.iter().zip(values) {
            let ty = out[buffer].ty;
            let value = out.cast(ty, value);
            out.store(buffer, segment, value);
        }
    }

    fn load(&self, arena: &mut Arena, segment: ExprId) -> Vec<ExprId> {
        let formula = Formula::new(arena);
        self.0
            .iter()
            .map(|&(ty, buffer)| formula.term(segment).load_from(buffer).cast(ty).id)
            .collect()
    }
}
