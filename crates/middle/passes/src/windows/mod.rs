//! Folds over a window that moves with an outer loop, at a cost that does not grow with the window.
//!
//! A window moves [`along`] the loop that holds it, or [`down`] the rows of a nest. One that does
//! both is first taken apart, by [`separate`].

pub(crate) mod along;
mod blocks;
pub(crate) mod down;
mod even;
mod line;
pub(crate) mod separate;
mod span;
pub(crate) mod tallies;

pub(crate) use span::Span;

use crate::analysis::{Effects, Interval, Ranges};
use crate::clean::lets;
use crate::folds::{groups, reduction, runs, segments};
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, ExprId, Fold, Formula, Merge, Range, Rewritten, State, Stmt,
    VarId, defined_in,
};
use std::collections::HashSet;

/// A window that is known to be shorter is cheaper as it is written.
pub(crate) const LEAST_WIDTH: i64 = 16;

/// The same for one whose width is known only at run time, and so is not written out.
const LEAST_OPEN_WIDTH: i128 = 6;

pub(crate) struct Window {
    /// Where the fold is among the statements of its loop.
    place: usize,
    span: Span,
    /// With its merges. Its index is the span's position.
    fold: Fold,
    algebra: Algebra,
    /// Of each result.
    intervals: Vec<Interval>,
}

#[derive(Clone, Copy, PartialEq)]
enum Algebra {
    /// Sums of integers: a step can be taken out again.
    Totals,
    /// A step may be counted twice.
    Extremes,
    Other,
}

impl Window {
    /// Those among `body` that move with `outer`, which is the loop that holds them or one around that.
    fn all(arena: &mut Arena, ranges: &mut Ranges, outer: Range, body: &[Stmt]) -> Vec<Window> {
        let (moving, written) = (defined_in(body), Effects::of(body).written);
        let window = |(place, stmt): (usize, &Stmt)| {
            let Stmt::Fold(fold) = stmt else { return None };
            let loads = arena.loads(&arena.nodes(fold.states.iter().map(|state| state.next)));
            loads.iter().all(|(buffer, _)| !written.contains(buffer)).then_some(())?;
            let window = Window::of(arena, ranges, outer, fold, &moving)?;
            let steps = ranges.most_steps(arena, fold.range);
            let is_long = match window.span.width(arena).and_then(|width| arena.as_int(width)) {
                Some(width) => width >= LEAST_WIDTH,
                None => steps >= LEAST_OPEN_WIDTH,
            };
            is_long.then_some(Window { place, ..window })
        };
        body.iter().enumerate().filter_map(window).collect()
    }

    fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        outer: Range,
        fold: &Fold,
        moving: &HashSet<VarId>,
    ) -> Option<Window> {
        (fold.body.is_empty() && fold.exit.is_none()).then_some(())?;
        let moving = moving.iter().copied().filter(|&var| !fold.is_state(var)).collect();
        let mut nexts: Vec<ExprId> = fold.states.iter().map(|state| state.next).collect();
        let span = Span::of(arena, [outer, fold.range], &mut nexts, &moving)?;
        let states = fold.states.iter().zip(nexts).map(|(&state, next)| State { next, ..state });
        let range = Range { index: span.position, ..fold.range };
        let mut fold = Fold::new(range, states.collect(), Block::new(), fold.order);

        let (mut merges, mut algebras) = (Vec::new(), Vec::new());
        for group in groups::of(arena, &fold) {
            let op = reduction::recognise(arena, &fold, group.states[0]).map(|part| part.op);
            group.merges_in(fold.order).then_some(())?;
            algebras.push(match op {
                Some(BinaryOp::Add) if group.is_exact() => Algebra::Totals,
                _ if group.memory == groups::Memory::Record => Algebra::Extremes,
                Some(op) if !matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::Xor) => {
                    Algebra::Extremes
                }
                _ => Algebra::Other,
            });
            let own = group.found?.merges;
            // A sum that overflows or meets a NaN needs no second look: it is that window's own.
            let is_sure = |merge: &Merge| op.is_some() || arena.as_const(merge.valid).is_some();
            own.iter().all(is_sure).then_some(())?;
            merges.extend(own);
        }
        fold.merges = merges;
        (segments::stages(arena, &fold).len() == 1).then_some(())?;
        let algebra =
            algebras.into_iter().reduce(|a, b| if a == b { a } else { Algebra::Other })?;
        let results: Vec<ExprId> = fold.states.iter().map(|it| arena.var(it.result)).collect();
        let intervals = results.into_iter().map(|result| ranges.of(arena, result)).collect();
        Some(Window { place: 0, span, fold, algebra, intervals })
    }

    /// The fields of a summary.
    fn fields(&self) -> Vec<State> {
        runs::summary(&self.fold.merges)
    }

    /// The summary of no steps.
    fn nothing(&self) -> Vec<ExprId> {
        runs::seeds(&self.fields())
    }

    /// The summary of the one step at `position`.
    fn single(&self, out: &mut Builder, position: ExprId) -> Vec<ExprId> {
        let steps = runs::Steps { fold: &self.fold, states: &self.fields(), body: &[] };
        steps.at(out, position, &self.nothing())
    }

    /// The summary of two runs of positions, the `lower` of which lies just before the `higher`.
    fn join(&self, arena: &mut Arena, lower: &[ExprId], higher: &[ExprId]) -> Vec<ExprId> {
        let (earlier, later) =
            if self.span.is_reversed { (higher, lower) } else { (lower, higher) };
        let fields = || self.fold.merges.iter().flat_map(|merge| &merge.fields);
        let both = fields().zip(earlier.iter().zip(later));
        let mut done =
            arena.bind(both.flat_map(|(field, (&a, &b))| [(field.earlier, a), (field.later, b)]));
        fields().map(|field| arena.replace(field.combine, &mut done)).collect()
    }

    /// What defines the fold's results, from the summary of its window.
    fn results(&self, arena: &mut Arena, summary: &[ExprId]) -> Block {
        let seeds = runs::seeds(&self.fold.states);
        let (values, _) = runs::apply(arena, &self.fold, &self.fold.merges, &seeds, summary);
        let f = Formula::new(arena);
        let define = |((state, value), interval): ((&State, ExprId), &Interval)| {
            let (value, ty) = (f.term(value), f.term(value).ty());
            // This changes nothing, but shows what was known of the total.
            let value = match ty.is_int() && self.algebra == Algebra::Totals {
                true if interval.is_bounded() && interval.low() >= 0 => {
                    value.cast(ty.unsigned()).min(interval.high() as i64).cast(ty)
                }
                _ => value,
            };
            Stmt::Let { var: state.result, value: value.id }
        };
        self.fold.states.iter().zip(values).zip(&self.intervals).map(define).collect()
    }
}

/// `a - b`, field by field.
fn less(arena: &mut Arena, a: &[ExprId], b: &[ExprId]) -> Vec<ExprId> {
    a.iter().zip(b).map(|(&a, &b)| arena.binary(BinaryOp::Sub, a, b)).collect()
}

/// A loop's body with its arithmetic on indices in sight.
fn exposed(arena: &mut Arena, body: &[Stmt]) -> Block {
    let (mut body, own) = (body.to_vec(), Vec::from_iter(body.iter().flat_map(Stmt::results)));
    lets::inline(arena, &mut body, &mut Rewritten::new(), &|arena, var, value| {
        own.contains(&var) && arena.is_index(value) && arena.loads(&arena.nodes([value])).is_empty()
    });
    body
}
