//! Windows that move down the rows of a nest. Each column keeps its summary from row to row, so the
//! rows must run in order.

use super::{Algebra, Window, exposed, less};
use crate::analysis::Ranges;
use crate::folds::runs::Table;
use foldwork_ir::{Arena, Block, Builder, ExprId, Formula, Order, Parallel, Range, Stmt, Type};

/// The windows of the loop over one row's `columns`.
pub(crate) struct Down {
    windows: Vec<Window>,
    rows: Range,
    columns: Parallel,
}

/// The rows that one task takes, in order.
pub(crate) struct Band {
    /// How many it has taken before this one, as an `i64`.
    pub(crate) taken: ExprId,
    /// At least as many as a row has columns.
    pub(crate) columns: ExprId,
}

impl Down {
    pub(crate) fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        rows: Range,
        columns: &Parallel,
    ) -> Option<Down> {
        let columns = Parallel { range: columns.range, body: exposed(arena, &columns.body) };
        let mut windows = Window::all(arena, ranges, rows, &columns.body);
        windows.retain(|Window { span, .. }| {
            let mut ends = [span.from, Some(span.to), span.low, span.high].into_iter().flatten();
            span.is_certain(arena, ranges)
                && !ends.any(|end| arena.uses(end, |var| var == columns.range.index))
        });
        (!windows.is_empty()).then_some(Down { windows, rows, columns })
    }

    /// The statements for one row. What the columns keep is allocated in `task`.
    pub(crate) fn write(&self, task: &mut Builder, band: &Band) -> Block {
        let (mut row, mut body) = (Block::new(), self.columns.body.clone());
        for window in self.windows.iter().rev() {
            let kept = Table::new(task, "column", &window.fields(), band.columns);
            let place =
                (Formula::new(task).var(self.columns.range.index) - self.columns.range.start).id;
            let column = Column { down: self, window, kept, place };
            let [before, within] = match window.span.width(task) {
                Some(width) if window.algebra != Algebra::Totals => {
                    column.in_blocks(task, band, width)
                }
                _ => column.running(task, band),
            };
            row.extend(before);
            body.splice(window.place..=window.place, within);
        }
        row.push(Stmt::Parallel(Parallel { range: self.columns.range, body }));
        row
    }
}

/// One window of the column at `place`. Its forms each give what runs before a row's elements, and
/// what takes the place of the fold.
struct Column<'d> {
    down: &'d Down,
    window: &'d Window,
    kept: Table,
    place: ExprId,
}

impl Column<'_> {
    /// Each column keeps the summary of all but the last step of its next window.
    fn running(&self, task: &mut Builder, band: &Band) -> [Block; 2] {
        let Column { window, kept, place, .. } = self;
        let f = Formula::new(task);
        let (row, span) = (f.var(self.down.rows.index), window.span);
        let (first, last) = (span.start(row), row + span.to - 1);
        let (count, leaving) =
            ((span.end(row).min(last) - first).id, span.from.map(|it| (row + it).id));
        let (first, last, is_first) = (first.id, last.id, f.term(band.taken).equals(0).id);
        let start = task.nested(|out| {
            self.each(out, |out| kept.store(out, *place, &window.nothing()));
            out.serial("position", count, |out, step| {
                let position = (Formula::new(out).term(first) + step).id;
                self.each(out, |out| {
                    let (held, own) = (kept.load(out, *place), window.single(out, position));
                    let longer = window.join(out, &held, &own);
                    store(out, kept, *place, longer);
                });
            });
        });
        let within = task.nested(|out| {
            let (held, own) = (kept.load(out, *place), self.step(out, last));
            let all = window.join(out, &held, &own);
            let all: Vec<ExprId> = all.into_iter().map(|id| out.pin("window", id)).collect();
            let leaving = leaving.map(|position| self.step(out, position));
            let next = leaving.map_or(all.clone(), |leaving| less(out, &all, &leaving));
            kept.store(out, *place, &next);
            let results = window.results(out, &all);
            out.extend(results);
        });
        [vec![Stmt::when(is_first, start.0)], within.0]
    }

    /// At the first of every `width` rows, each column summarises each end of its window. It then keeps
    /// the summary of the steps that have come since.
    fn in_blocks(&self, task: &mut Builder, band: &Band, width: ExprId) -> [Block; 2] {
        let Column { window, kept, place, .. } = self;
        let height = self.down.rows.length(task);
        let f = Formula::new(task);
        let (row, ty) = (f.var(self.down.rows.index), f.term(width).ty());
        let [width, columns, place] =
            [width, band.columns, *place].map(|id| f.term(id).cast(Type::I64));
        let (count, phase) = (width.min(height).max(1), f.term(band.taken) % width);
        let [size, is_first, last, width, count, columns, wide_place, phase] = [
            count * columns,
            phase.equals(0),
            row + window.span.to - 1,
            width,
            count,
            columns,
            place,
            phase,
        ]
        .map(|it| it.id);
        let (ends, place) = (Table::new(task, "end", &window.fields(), size), self.place);
        // Ends that no row of the nest will need share the last place.
        let end = |arena: &mut Arena, offset: ExprId| {
            let f = Formula::new(arena);
            (f.term(offset).min(f.term(count) - 1) * columns + wide_place).id
        };
        let start = task.nested(|out| {
            self.each(out, |out| kept.store(out, place, &window.nothing()));
            out.fold("step", width, Order::Sequential, &[], |out, step, _| {
                let f = Formula::new(out);
                let (position, offset) =
                    ((f.term(last) - f.term(step).cast(ty)).id, (f.term(width) - 1 - step).id);
                self.each(out, |out| {
                    let (own, later) = (self.step(out, position), kept.load(out, place));
                    let both = window.join(out, &own, &later);
                    let (both, end) = (store(out, kept, place, both), end(out, offset));
                    ends.store(out, end, &both);
                });
                Vec::new()
            });
        });
        let within = task.nested(|out| {
            let (held, own) = (kept.load(out, place), self.step(out, last));
            let since = window.join(out, &held, &own).into_iter().zip(window.nothing());
            let since = since.map(|(some, none)| out.select(is_first, none, some)).collect();
            let (since, end) = (store(out, kept, place, since), end(out, phase));
            let end = ends.load(out, end);
            let all = window.join(out, &end, &since);
            let results = window.results(out, &all);
            out.extend(results);
        });
        [vec![Stmt::when(is_first, start.0)], within.0]
    }

    /// A loop of its own over the columns.
    fn each(&self, out: &mut Builder, write: impl FnOnce(&mut Builder)) {
        let each = Parallel { range: self.down.columns.range, body: out.nested(write).0 };
        let copy = out.copy(&[Stmt::Parallel(each)], &mut foldwork_ir::Rewritten::new());
        out.extend(copy);
    }

    /// The summary of the step at `position`, or of none if that is beyond a limit.
    fn step(&self, out: &mut Builder, position: ExprId) -> Vec<ExprId> {
        let admits = self.window.span.admits(Formula::new(out).term(position)).map(|it| it.id);
        let Some(admits) = admits else { return self.window.single(out, position) };
        let own = out.nested(|out| self.window.single(out, position));
        out.branch(admits, own, (Block::new(), self.window.nothing()))
    }
}

/// Stores values that may have been loaded from the same places, and gives them.
fn store(out: &mut Builder, table: &Table, place: ExprId, values: Vec<ExprId>) -> Vec<ExprId> {
    let values: Vec<ExprId> = values.into_iter().map(|id| out.pin("summary", id)).collect();
    table.store(out, place, &values);
    values
}
