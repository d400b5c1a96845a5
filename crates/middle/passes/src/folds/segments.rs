//! Turns a fold's merges into plain loops over segments of consecutive steps.
//!
//! Each segment is summarised on its own, in parallel. The summaries are then applied to the seeds
//! in order, and a scan runs each segment again from the state that it really starts in. If a merge
//! reads the states of another, it takes a later pass, which runs those from their true values. If one
//! turns out not to be valid, nothing of this is used, and all steps run in order.

use super::runs::{self, Steps, Table};
use super::scan;
use super::step::{states_among, states_read};
use crate::analysis::{Affine, Effects, constant_stride};
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Kernel, Merge, State, Stmt, Type,
};
use std::collections::HashMap;

/// Steps in a segment: an odd number of cache lines, so that the segments that share a vector do not
/// share a cache set.
pub(crate) const SEGMENT: i64 = 1040;

/// Each number of [`Steps::copies`] divides this.
const MOST_COPIES: i64 = 4;

/// Whether the fold may be long, and [`stores_apart`].
pub(super) fn suit(arena: &mut Arena, fold: &Fold) -> bool {
    fold.range.constant_length(arena).is_none_or(|length| length >= 2 * SEGMENT)
        && stores_apart(arena, fold)
}

/// Whether its body only stores, each step to elements of its own that no step reads.
pub(super) fn stores_apart(arena: &mut Arena, fold: &Fold) -> bool {
    let effects = Effects::of(&fold.body);
    let mut stored = Vec::new();
    let mut is_own = |arena: &mut Arena, stmt: &Stmt| {
        let &Stmt::Store { buffer, index, .. } = stmt else { return false };
        let Some(stride) = constant_stride(arena, index, fold.range.index) else { return false };
        // Two stores to one buffer are to the same row of it.
        let is_beside = |&(other, place): &(_, ExprId)| {
            let Affine { constant: gap, terms } = Affine::sum(arena, &[(index, 1), (place, -1)]);
            other != buffer
                || terms.is_empty() && (1..i128::from(stride).abs()).contains(&gap.abs())
        };
        let is_apart = stored.iter().all(is_beside);
        stored.push((buffer, index));
        stride != 0 && is_apart && states_read(arena, fold, index).is_empty()
    };
    let whole = Stmt::Fold(fold.clone());
    let mut roots = fold.body.iter().chain([&whole]).flat_map(Stmt::exprs);
    !roots.any(|root| effects.reach(arena, root))
        && fold.body.iter().all(|stmt| is_own(arena, stmt))
}

pub(crate) fn run(kernel: &mut Kernel) {
    block(&mut kernel.arena, &mut kernel.body, None);
}

/// For short vectors: each lane takes several segments at once, in the narrowest types that serve. A
/// light scan keeps its merges, for the back end to use among the lanes, and is cut only for threads.
pub(crate) fn packed(kernel: &mut Kernel) {
    let threads = kernel.thread_count();
    block(&mut kernel.arena, &mut kernel.body, Some(threads));
}

/// With the number of `threads`, segments are packed.
fn block(arena: &mut Arena, stmts: &mut Block, threads: Option<ExprId>) {
    for mut stmt in std::mem::take(stmts) {
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, threads));
        match stmt {
            Stmt::Fold(fold) if !fold.merges.is_empty() => {
                let out = &mut Builder::new(arena, stmts);
                match threads {
                    Some(threads) if scan::is_in_lanes(out, &fold) => {
                        scan::share(out, fold, threads)
                    }
                    _ => cut(out, fold, threads.is_some()),
                }
            }
            other => stmts.push(other),
        }
    }
}

fn cut(out: &mut Builder, mut fold: Fold, packs: bool) {
    runs::pin_start(out, &mut fold);
    let (stages, length) = (stages(out, &fold), fold.range.length(out));
    fold.merges.clear();
    let (most, flag) = if packs { (MOST_COPIES, Type::I8) } else { (1, Type::I32) };
    let count = (Formula::new(out).term(length) / (SEGMENT * most) * most).id;
    let is_one_pass = stages.len() == 1 && fold.body.is_empty();
    let entries =
        Table::with_flags(out, "entry", if is_one_pass { &[] } else { &fold.states }, count, flag);
    let (mut known, mut merged) = (Vec::new(), runs::seeds(&fold.states));
    let mut valid = out.constant(true);
    for stage in &stages {
        let wide = runs::summary(stage);
        let summary: Vec<State> = wide
            .iter()
            .map(|&it| packs.then(|| narrow_count(out, it)).flatten().unwrap_or(it))
            .collect();
        let summaries = Table::with_flags(out, "summary", &summary, count, flag);
        let earlier = known.iter().map(|&position: &usize| fold.states[position]);
        let states: Vec<State> = earlier.chain(summary.iter().copied()).collect();
        let seeds = |out: &mut Builder, segment| {
            let entry = entries.load(out, segment);
            known.iter().map(|&position| entry[position]).chain(runs::seeds(&summary)).collect()
        };
        let keep = |out: &mut Builder, segment, results: &[ExprId]| {
            summaries.store(out, segment, &results[known.len()..]);
        };
        each_segment(
            out,
            Steps { fold: &fold, states: &states, body: &[] },
            (count, most),
            seeds,
            keep,
        );
        known.extend(stage.iter().flat_map(|merge| &merge.states));

        let seeds = runs::named("merged", &[runs::seeds(&fold.states), vec![valid]].concat());
        let own: Vec<usize> = stage.iter().flat_map(|merge| merge.states.clone()).collect();
        let results = out.fold("segment", count, fold.order, &seeds, |out, segment, held| {
            entries.only(&own).store(out, segment, &Vec::from_iter(own.iter().map(|&n| held[n])));
            let mut values = summaries.load(out, segment);
            for (value, field) in values.iter_mut().zip(&wide) {
                let ty = out.ty(field.seed);
                *value = out.cast(ty, *value);
            }
            let (mut nexts, valid) = runs::apply(out, &fold, stage, held, &values);
            nexts.push(out.binary(BinaryOp::And, held[nexts.len()], valid));
            nexts
        });
        own.iter().for_each(|&position| merged[position] = results[position]);
        valid = results[fold.states.len()];
    }

    let zero = out.constant(0i64);
    let done = out.select(valid, count, zero);
    if !fold.body.is_empty() {
        let steps = Steps { fold: &fold, states: &fold.states, body: &fold.body };
        each_segment(
            out,
            steps,
            (done, most),
            |out, segment| entries.load(out, segment),
            |_, _, _| (),
        );
    }
    fold.range.start = first_index(out, &fold, done);
    for (state, merged) in fold.states.iter_mut().zip(merged) {
        state.seed = out.select(valid, merged, state.seed);
    }
    out.push(Stmt::Fold(fold));
}

/// A sum of small constants, in the 16 bits that one segment needs. More lanes then fit a vector.
fn narrow_count(arena: &mut Arena, sum: State) -> Option<State> {
    let Expr::Binary(BinaryOp::Add, a, b) = arena[sum.next] else { return None };
    let held = arena.var(sum.var);
    let term = if a == held { b } else { Some(a).filter(|_| b == held)? };
    let ty = arena.ty(term);
    (ty.is_int() && ty.is_signed() && ty.bytes() > 2 && arena.as_int(sum.seed) == Some(0))
        .then_some(())?;
    (!arena.uses(term, |var| var == sum.var)).then_some(())?;
    let mut narrow = HashMap::new();
    for id in arena.nodes([term]).into_iter().filter(|&id| arena.ty(id) == ty).collect::<Vec<_>>() {
        let own = match arena[id] {
            Expr::Const(n) if n.as_int().abs() <= i128::from(i16::MAX) / i128::from(SEGMENT) => {
                arena.cast(Type::I16, id)
            }
            Expr::Cast(_, flag) if arena.ty(flag) == Type::Bool => arena.cast(Type::I16, flag),
            Expr::Select(c, a, b) if narrow.contains_key(&a) && narrow.contains_key(&b) => {
                arena.select(c, narrow[&a], narrow[&b])
            }
            _ => continue,
        };
        narrow.insert(id, own);
    }
    let (term, zero) = (*narrow.get(&term)?, arena.int(Type::I16, 0));
    // Beside wider data, narrow lanes would only cost their conversions.
    let loads = arena.loads(&arena.nodes([term]));
    loads.iter().all(|&(buffer, _)| arena[buffer].ty.bytes() <= 2).then_some(())?;
    let count = State::new(arena, "count", zero);
    Some(State { next: arena.binary(BinaryOp::Add, count.next, term), ..count })
}

/// The fold's merges, each in the first stage that comes after those of the states that it reads.
pub(crate) fn stages(arena: &Arena, fold: &Fold) -> Vec<Vec<Merge>> {
    let mut stages: Vec<Vec<Merge>> = Vec::new();
    for merge in &fold.merges {
        let read = states_among(arena, fold, &arena.nodes(merge.fields.iter().map(|it| it.step)));
        let is_read = |other: &Merge| other.states.iter().any(|position| read.contains(position));
        let own = stages.iter().rposition(|stage| stage.iter().any(is_read)).map_or(0, |n| n + 1);
        stages.resize(stages.len().max(own + 1), Vec::new());
        stages[own].push(merge.clone());
    }
    stages
}

/// The fold's index at the start of a segment.
pub(super) fn first_index(arena: &mut Arena, fold: &Fold, segment: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    let start = formula.term(fold.range.start);
    (formula.term(segment) * SEGMENT + start.cast(Type::I64)).cast(start.ty()).id
}

/// Runs `count` segments in parallel, each from its `seeds`, and gives their results to `keep`.
fn each_segment(
    out: &mut Builder,
    steps: Steps,
    (count, most_copies): (ExprId, i64),
    seeds: impl Fn(&mut Builder, ExprId) -> Vec<ExprId>,
    keep: impl Fn(&mut Builder, ExprId, &[ExprId]),
) {
    let (copies, ty) = (steps.copies(out).min(most_copies), out.ty(steps.fold.range.start));
    let (lanes, length) = ((Formula::new(out).term(count) / copies).id, out.int(ty, SEGMENT));
    out.parallel("segment", lanes, |out, lane| {
        let first = (Formula::new(out).term(lane) * copies).id;
        let index = first_index(out, steps.fold, first);
        let (mut segments, mut runs) = (Vec::new(), Vec::new());
        for copy in 0..copies {
            let formula = Formula::new(out);
            let (segment, index) =
                ((formula.term(first) + copy).id, (formula.term(index) + copy * SEGMENT).id);
            segments.push(segment);
            runs.push((index, seeds(out, segment)));
        }
        let results = steps.abreast(out, &runs, length, steps.fold.order);
        segments.into_iter().zip(results).for_each(|(segment, all)| keep(out, segment, &all));
    });
}
