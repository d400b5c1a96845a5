//! The summaries of one window, for a run of outputs.

use super::{Algebra, Window, blocks, less};
use crate::analysis::{Ranges, is_irregular};
use crate::folds::runs::{self, Table};
use crate::folds::scan;
use foldwork_ir::{Arena, Builder, ExprId, Formula, Order, Parallel, Range, Stmt};

/// Prefixes start so many elements into their table, so that whole vectors of them are aligned.
const MARGIN: i64 = 16;

/// Each pass over extremes makes their runs so many times as long.
const FACTOR: i64 = 4;

/// The widest window that takes such passes, of which there are then three and a last look.
const WIDEST: i64 = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Line {
    /// A prefix of all positions, less a shorter one.
    Prefixes,
    /// A few runs that overlap.
    Overlaps,
    /// The same, but in blocks where the window is wide.
    Either,
    Blocks,
}

/// Where the summary of one step comes from.
pub(super) enum Terms {
    Own,
    /// A table, and the position of its first element.
    Stored(Table, ExprId),
}

impl Terms {
    pub(super) fn at(&self, out: &mut Builder, window: &Window, position: ExprId) -> Vec<ExprId> {
        let Terms::Stored(table, first) = self else { return window.single(out, position) };
        let place = (Formula::new(out).term(position) - *first).id;
        table.load(out, place)
    }
}

impl Line {
    /// `is_row` says that the outputs are few, and their loop runs often.
    pub(super) fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        window: &Window,
        is_row: bool,
    ) -> Line {
        let Some(width) = window.span.width(arena) else { return Line::Prefixes };
        match window.algebra {
            Algebra::Totals if is_row => Line::Prefixes,
            Algebra::Extremes if is_row => match ranges.of(arena, width).high() <= WIDEST.into() {
                true => Line::Overlaps,
                false => Line::Either,
            },
            _ => Line::Blocks,
        }
    }

    /// Gives the summary for the index of `outputs`, as loads.
    pub(super) fn write(self, out: &mut Builder, window: &Window, outputs: Range) -> Vec<ExprId> {
        let Some(width) = window.span.width(out).filter(|_| self != Line::Prefixes) else {
            return prefixes(out, window, outputs);
        };
        let (terms, count) = padded(out, window, outputs, if self == Line::Blocks { 1 } else { 2 });
        let f = Formula::new(out);
        let (place, is_narrow) =
            ((f.var(outputs.index) - outputs.start).id, f.term(width).le(WIDEST).id);
        if self == Line::Overlaps {
            return overlaps(out, window, &terms, [width, count], place);
        }
        let length = (Formula::new(out).term(outputs.end) - outputs.start).max(0).id;
        let (summaries, first) =
            (Table::new(out, "window", &window.fields(), length), outputs.start);
        let in_blocks = out.nested(|out| {
            let origin = (Formula::new(out).term(first) + window.span.from.unwrap_or(first)).id;
            let terms = Terms::Stored(terms.clone(), origin);
            blocks::write(out, window, outputs, &terms, &|out, output, summary| {
                let place = (Formula::new(out).term(output) - first).id;
                summaries.store(out, place, summary);
            });
            Vec::new()
        });
        if self == Line::Blocks {
            out.extend(in_blocks.0);
            return summaries.load(out, place);
        }
        let overlapping = out.nested(|out| {
            let (range, place) = out.counter("output", length);
            let summary = overlaps(out, window, &terms, [width, count], place);
            let body = out.nested(|out| summaries.store(out, place, &summary)).0;
            out.push(Stmt::Parallel(Parallel { range, body }));
            Vec::new()
        });
        out.branch(is_narrow, overlapping, in_blocks);
        summaries.load(out, place)
    }
}

fn prefixes(out: &mut Builder, window: &Window, outputs: Range) -> Vec<ExprId> {
    let (span, fields, nothing) = (window.span, window.fields(), window.nothing());
    let [first, count] = span.reach(out, outputs);
    let mut terms = Terms::Own;
    if is_irregular(out, span.position, &[Stmt::Fold(window.fold.clone())]) {
        let table = Table::new(out, "term", &fields, count);
        fill(out, window, &table, [first, count], first);
        terms = Terms::Stored(table, first);
    }
    let f = Formula::new(out);
    let [size, before] = [f.term(count) + MARGIN, f.term(count).like(MARGIN - 1)].map(|it| it.id);
    let table = Table::new(out, "prefix", &fields, size);
    table.store(out, before, &nothing);
    let order = if window.fold.order == Order::Any { Order::Any } else { Order::Sequential };
    let (mut scan, _) = out.nested(|out| {
        out.fold("position", count, order, &runs::named("prefix", &nothing), |out, step, held| {
            let f = Formula::new(out);
            let [position, place] = [f.term(step) + first, f.term(step) + MARGIN].map(|it| it.id);
            let own = terms.at(out, window, position);
            let longer = window.join(out, held, &own);
            table.store(out, place, &longer);
            longer
        })
    });
    if let [Stmt::Fold(fold)] = &mut scan[..] {
        fold.merges = scan::in_lanes(out, fold).unwrap_or_default();
    }
    out.extend(scan);

    let f = Formula::new(out);
    let place = |offset: ExprId| {
        let taken = f.var(outputs.index) + (f.term(offset) - first);
        let taken = if span.is_clamped() { taken.max(0).min(count) } else { taken };
        (taken + before).id
    };
    let (end, start) = (place(span.to), span.from.map(place));
    let (all, earlier) = (table.load(out, end), start.map(|start| table.load(out, start)));
    earlier.map_or(all.clone(), |earlier| less(out, &all, &earlier))
}

/// Stores the summaries of `count` steps from `first` on, in a table that starts at `origin`.
fn fill(
    out: &mut Builder,
    window: &Window,
    table: &Table,
    [first, count]: [ExprId; 2],
    origin: ExprId,
) {
    out.parallel("position", count, |out, step| {
        let f = Formula::new(out);
        let [position, place] =
            [f.term(step) + first, f.term(step) + (f.term(first) - origin)].map(|it| it.id);
        let own = window.single(out, position);
        table.store(out, place, &own);
    });
}

/// A table of each step that the outputs' windows would have without their limits, and its length.
/// Beyond the limits, a step does nothing. With two `halves`, it has as much room again.
fn padded(out: &mut Builder, window: &Window, outputs: Range, halves: i64) -> (Table, ExprId) {
    let whole = super::Span { low: None, high: None, ..window.span };
    let ([origin, size], [first, count]) =
        (whole.reach(out, outputs), window.span.reach(out, outputs));
    let room = (Formula::new(out).term(size) * halves).id;
    let table = Table::new(out, "term", &window.fields(), room);
    fill(out, window, &table, [first, count], origin);
    if window.span.is_clamped() {
        let f = Formula::new(out);
        let (before, blanks) = ((f.term(first) - origin).min(size), f.term(size) - count);
        for (start, count) in
            [(before.like(0).id, before.id), ((before + count).id, (blanks - before).id)]
        {
            out.parallel("blank", count, |out, step| {
                let place = (Formula::new(out).term(start) + step).id;
                table.store(out, place, &window.nothing());
            });
        }
    }
    (table, size)
}

/// Makes each of `count` terms the summary of a run of steps from there, and gives that of `width`
/// steps from `place`. The runs grow until four of them cover the window, by turns in each half of the table.
fn overlaps(
    out: &mut Builder,
    window: &Window,
    terms: &Table,
    [width, count]: [ExprId; 2],
    place: ExprId,
) -> Vec<ExprId> {
    let cover = |out: &mut Builder, [half, place]: [ExprId; 2], [run, width]: [ExprId; 2]| {
        let mut all = window.nothing();
        for n in 0..FACTOR {
            let f = Formula::new(out);
            let offset = if n == 0 {
                f.term(half)
            } else {
                (f.term(run) * n).min(f.term(width) - run) + half
            };
            let next = (offset + place).id;
            let next = terms.load(out, next);
            all = if n == 0 { next } else { window.join(out, &all, &next) };
        }
        all
    };
    let ty = out.ty(width);
    let [zero, one, most] = [0, 1, i64::from(WIDEST.ilog(FACTOR)) - 1].map(|n| out.int(ty, n));
    let seeds = [("run", one), ("half", zero)];
    let last = out.fold("pass", most, Order::Sequential, &seeds, |out, _, held| {
        let f = Formula::new(out);
        let (run, half) = (f.term(held[0]), f.term(held[1]));
        let is_needed = (run * FACTOR).lt(width);
        let (longer, other) =
            (is_needed.select(run * FACTOR, run), is_needed.select(f.term(count) - half, half));
        let [starts, longer, other] =
            [is_needed.select(f.term(count) - longer + 1, 0), longer, other].map(|it| it.id);
        out.parallel("position", starts, |out, place| {
            let all = cover(out, [held[1], place], [held[0], longer]);
            let place = (Formula::new(out).term(other) + place).id;
            terms.store(out, place, &all);
        });
        vec![longer, other]
    });
    cover(out, [last[1], place], [last[0], width])
}
