//! A window that is run as written still gains from lanes, once neighbouring outputs take the same steps.

use super::Span;
use foldwork_ir::{
    Arena, Block, Builder, ExprId, Formula, Parallel, Range, Rewritten, Stmt, VarId, defined_in,
};
use std::collections::HashSet;

/// The outputs whose windows are whole, with folds that count from 0 to the width; and then the rest.
pub(super) fn divide(out: &mut Builder, each: &Parallel) -> Option<Block> {
    let (outer, moving) = (each.range, defined_in(&each.body));
    let (mut spans, mut body, mut done) = (Vec::new(), each.body.clone(), Rewritten::new());
    for stmt in body.iter_mut().filter(|stmt| !stmt.blocks().is_empty()) {
        let Stmt::Fold(fold) = stmt else { return None };
        fold.body.iter().all(|stmt| stmt.blocks().is_empty()).then_some(())?;
        let moves = |id| out.uses(id, |var| var == outer.index);
        let (start_moves, end_moves) = (moves(fold.range.start), moves(fold.range.end));
        if !start_moves && !end_moves {
            continue;
        }
        let (span, first) = whole(out, [outer, fold.range], &moving)?;
        let width = span.width(out)?;
        let (range, step) = out.counter("step", width);
        done.insert(out.var(fold.range.index), (Formula::new(out).term(first) + step).id);
        done.extend(start_moves.then_some((fold.range.start, first)));
        fold.range = range;
        spans.push(span);
    }
    (!spans.is_empty()).then_some(())?;
    out.replace_in(&mut body, &mut done);

    let f = Formula::new(out);
    let (start, end) = (f.term(outer.start), f.term(outer.end).max(outer.start));
    let lows = spans.iter().filter_map(|span| Some(f.term(span.low?) - span.from?));
    let highs = spans.iter().filter_map(|span| Some(f.term(span.high?) - span.to + 1));
    let holds = spans.iter().fold(f.constant(true), |all, span| all & span.holds);
    let first = holds.select(lows.fold(start, |a, b| a.max(b)).min(end), end);
    let last = highs.fold(end, |a, b| a.min(b)).max(first);
    let (own, skipped) = (f.var(outer.index), last - first);
    let (place, edges) = match spans.iter().any(|span| span.high.is_some()) {
        true => (own.lt(first).select(own, own + skipped).id, (end - skipped).id),
        false => (own.id, first.id),
    };
    let inside = Parallel { range: Range { start: first.id, end: last.id, ..outer }, body };
    let mut rest = Parallel { range: Range { end: edges, ..outer }, body: each.body.clone() };
    let mut done = out.bind([(outer.index, place)]);
    out.replace_in(&mut rest.body, &mut done);
    let loops = [inside, rest].map(|it| out.copy(&[Stmt::Parallel(it)], &mut Rewritten::new()));
    Some(loops.concat())
}

/// A span of one width for the inner loop, and its first index where no limit cuts that span short.
fn whole(
    arena: &mut Arena,
    [outer, inner]: [Range; 2],
    moving: &HashSet<VarId>,
) -> Option<(Span, ExprId)> {
    (arena[outer.index].ty == arena[inner.index].ty).then_some(())?;
    [(0, 1), (1, 1), (1, -1)].into_iter().find_map(|(slope, sign)| {
        let f = Formula::new(arena);
        let base = (f.var(outer.index) * slope).id;
        let position = (f.var(inner.index) * sign + base).id;
        let span = Span::of(arena, [outer, inner], &mut [position], moving)?;
        let f = Formula::new(arena);
        let from = f.term(span.from?);
        let first = match span.is_reversed {
            true => from.like(1) - span.to,
            false => f.var(outer.index) * (1 - slope) + from,
        };
        Some((span, first.id))
    })
}
