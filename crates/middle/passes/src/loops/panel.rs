//! Folds down the columns of a matrix. A panel of columns advances a few rows at a time, so that
//! memory is read along the rows while the states stay in the cache.

use super::cells::{Cells, Column, Steps, borrow};
use super::shapes::{is_contiguous, offset, only_stores, strides, substituted, without_lets};
use crate::analysis::Varying;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, ExprId, Fold, Formula, Parallel, Stmt, Type, VarId,
};

/// The most columns in a panel. Panels are narrower where that gives each thread one.
const PANEL: i64 = 4096;
const NARROWEST: i64 = 128;

/// Rows that a vector of states takes between its load and its store.
const ROWS: i64 = 8;

pub(crate) fn rewrite(arena: &mut Arena, each: &Parallel, threads: ExprId) -> Option<Block> {
    let body =
        without_lets(arena, &each.body).filter(|body| suits(arena, each.range.index, body))?;
    let columns = each.range.length(arena);
    let formula = Formula::new(arena);
    let all = formula.term(columns);
    let size = (((all - 1) / threads / NARROWEST + 1) * NARROWEST).min(PANEL);
    let (size, panels) = (size.id, ((all + size - 1) / size).id);
    let mut block = Block::new();
    Builder::new(arena, &mut block).parallel("panel", panels, |out, panel| {
        let formula = Formula::new(out);
        let before = formula.term(panel) * size;
        let (first, width) =
            ((before + each.range.start).id, (formula.term(columns) - before).min(size).id);
        let mut panel = Panel { index: each.range.index, first, width, results: Vec::new() };
        body.iter().for_each(|stmt| panel.stmt(out, stmt));
    });
    Some(block)
}

/// Whether neighbouring iterations fold neighbouring elements, and gain by doing it together.
fn suits(arena: &mut Arena, index: VarId, body: &[Stmt]) -> bool {
    let varying = Varying::with_states(arena, index, body);
    let mut gains = false;
    for stmt in body {
        let (range, inner) = match stmt {
            Stmt::Store { .. } => continue,
            Stmt::Parallel(inner) => (inner.range, &inner.body),
            Stmt::Fold(fold) => (fold.range, &fold.body),
            _ => return false,
        };
        if !only_stores(inner)
            || varying.has_range(range)
            || arena.is_volatile(range.start)
            || arena.is_volatile(range.end)
        {
            return false;
        }
        if let Stmt::Fold(fold) = stmt {
            let holds_truth = fold.states.iter().any(|state| arena.ty(state.seed) == Type::Bool);
            if fold.states.is_empty() || holds_truth || !is_contiguous(&strides(arena, fold, index))
            {
                return false;
            }
            gains |= !fold.parts.is_empty() || !is_contiguous(&strides(arena, fold, range.index));
        }
    }
    gains
}

struct Panel {
    /// The parallel loop's index, its value in the panel's first column, and the number of columns.
    index: VarId,
    first: ExprId,
    width: ExprId,
    /// Where the results of the folds so far are.
    results: Vec<(VarId, BufferId)>,
}

impl Panel {
    fn stmt(&mut self, out: &mut Builder, stmt: &Stmt) {
        match stmt {
            Stmt::Fold(fold) => self.fold(out, fold),
            Stmt::Parallel(inner) => {
                let (body, ()) = out.nested(|out| self.each_column(out, |_, _| inner.body.clone()));
                out.push(Stmt::Parallel(Parallel { range: inner.range, body }));
            }
            _ => self.each_column(out, |_, _| vec![stmt.clone()]),
        }
    }

    /// Runs `body`, which is written for one iteration of the parallel loop, on each column.
    fn each_column(&self, out: &mut Builder, body: impl FnOnce(&mut Builder, ExprId) -> Block) {
        out.parallel("column", self.width, |out, column| {
            let mut values = vec![(self.index, offset(out, column, 1, self.first))];
            values.extend(
                self.results.iter().map(|&(result, buffer)| (result, out.load(buffer, column))),
            );
            let body = body(out, column);
            let body = substituted(out, &body, &values);
            out.extend(body);
        });
    }

    fn fold(&mut self, out: &mut Builder, fold: &Fold) {
        let steps = fold.range.length(out);
        let cells = Cells::new(out, fold, PANEL, self.width, steps);
        self.each_column(out, |_, index| {
            let seed = |&Column { buffer, state }| Stmt::Store { buffer, index, value: state.seed };
            cells.columns.iter().map(seed).collect()
        });
        cells.run(out, &mut |out, columns, steps, base| {
            self.advance(out, fold, columns, steps, base)
        });
        self.results
            .extend(cells.columns.iter().map(|column| (column.state.result, column.buffer)));
    }

    /// Takes the steps in groups of [`ROWS`], and those that are left as a shorter group.
    fn advance(
        &self,
        out: &mut Builder,
        fold: &Fold,
        columns: &[Column],
        steps: Steps,
        base: ExprId,
    ) {
        let formula = Formula::new(out);
        let count = formula.term(steps.count).max(0);
        let (groups, left) = ((count / ROWS).id, (count - count / ROWS * ROWS).id);
        let (any_left, full) = (formula.term(left).gt(0).id, count.like(ROWS).id);
        let group = |out: &mut Builder, group: ExprId, count: ExprId| {
            let first = offset(out, group, ROWS * steps.stride, steps.first);
            self.each_column(out, |out, column| {
                let cell = offset(out, column, 1, base);
                let (states, stores) = borrow(out, columns, cell);
                let (range, row) = out.counter("row", count);
                let mut values = vec![(fold.range.index, offset(out, row, steps.stride, first))];
                values.extend(
                    columns
                        .iter()
                        .zip(&states)
                        .map(|(column, state)| (column.state.var, out.var(state.var))),
                );
                let inner = Stmt::Fold(Fold::new(range, states, fold.body.clone(), fold.order));
                [substituted(out, &[inner], &values), stores].concat()
            });
        };
        out.serial("rows", groups, |out, n| group(out, n, full));
        let (rest, ()) = out.nested(|out| group(out, groups, left));
        out.push(Stmt::when(any_left, rest));
    }
}
