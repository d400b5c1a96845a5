//! Folds down the columns of a matrix. A panel of columns advances a few rows at a time, so that
//! memory is read along the rows while the states stay in the cache.

use crate::cells::{Cells, Column, Steps, borrow};
use crate::loops::{
    counter, is_contiguous, length, offset, only_stores, parallel, range_uses, serial, strides,
    substituted, without_lets,
};
use foldwork_ir::{Arena, Block, BufferId, ExprId, Fold, Formula, Parallel, Stmt, Type, VarId};

/// The most columns in a panel. Panels are narrower where that gives each thread one.
const PANEL: i64 = 4096;
const NARROWEST: i64 = 128;

/// Rows that a vector of states takes between its load and its store.
const ROWS: i64 = 8;

pub(crate) fn rewrite(arena: &mut Arena, each: &Parallel, threads: ExprId) -> Option<Stmt> {
    let body =
        without_lets(arena, &each.body).filter(|body| suits(arena, each.range.index, body))?;
    let columns = length(arena, each.range);
    let formula = Formula::new(arena);
    let all = formula.term(columns);
    let size = (((all - 1) / threads / NARROWEST + 1) * NARROWEST).min(PANEL);
    let (size, panels) = (size.id, ((all + size - 1) / size).id);
    Some(parallel(arena, "panel", panels, |arena, panel| {
        let formula = Formula::new(arena);
        let before = formula.term(panel) * size;
        let (first, width) =
            ((before + each.range.start).id, (formula.term(columns) - before).min(size).id);
        let mut panel = Panel { index: each.range.index, first, width, results: Vec::new() };
        body.iter().flat_map(|stmt| panel.stmt(arena, stmt)).collect()
    }))
}

/// Whether neighbouring iterations fold neighbouring elements, and gain by doing it together.
fn suits(arena: &mut Arena, index: VarId, body: &[Stmt]) -> bool {
    let mut varying = vec![index];
    let mut gains = false;
    for stmt in body {
        let (range, inner) = match stmt {
            Stmt::Store { .. } => continue,
            Stmt::Parallel(inner) => (inner.range, &inner.body),
            Stmt::Fold(fold) => (fold.range, &fold.body),
            _ => return false,
        };
        if !only_stores(inner)
            || arena[range.index].ty != Type::I64
            || range_uses(arena, range, |var| varying.contains(&var))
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
            varying.extend(fold.states.iter().map(|state| state.result));
        }
    }
    gains && arena[index].ty == Type::I64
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
    fn stmt(&mut self, arena: &mut Arena, stmt: &Stmt) -> Block {
        match stmt {
            Stmt::Fold(fold) => self.fold(arena, fold),
            Stmt::Parallel(inner) => {
                let body = vec![self.each_column(arena, |_, _| inner.body.clone())];
                vec![Stmt::Parallel(Parallel { range: inner.range, body })]
            }
            _ => vec![self.each_column(arena, |_, _| vec![stmt.clone()])],
        }
    }

    /// Runs `body`, which is written for one iteration of the parallel loop, on each column.
    fn each_column(
        &self,
        arena: &mut Arena,
        body: impl FnOnce(&mut Arena, ExprId) -> Block,
    ) -> Stmt {
        parallel(arena, "column", self.width, |arena, column| {
            let mut values = vec![(self.index, offset(arena, column, 1, self.first))];
            values.extend(
                self.results.iter().map(|&(result, buffer)| (result, arena.load(buffer, column))),
            );
            let body = body(arena, column);
            substituted(arena, &body, &values)
        })
    }

    fn fold(&mut self, arena: &mut Arena, fold: &Fold) -> Block {
        let mut out = Vec::new();
        let steps = length(arena, fold.range);
        let cells = Cells::new(arena, fold, PANEL, self.width, steps, &mut out);
        let seed = |column: &Column, index| Stmt::Store {
            buffer: column.buffer,
            index,
            value: column.state.seed,
        };
        out.push(self.each_column(arena, |_, index| {
            cells.columns.iter().map(|column| seed(column, index)).collect()
        }));
        cells.run(
            arena,
            &mut |arena, columns, steps, base| self.advance(arena, fold, columns, steps, base),
            &mut out,
        );
        self.results
            .extend(cells.columns.iter().map(|column| (column.state.result, column.buffer)));
        out
    }

    /// Takes the steps in groups of [`ROWS`], and those that are left as a shorter group.
    fn advance(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        columns: &[Column],
        steps: Steps,
        base: ExprId,
    ) -> Block {
        let formula = Formula::new(arena);
        let count = formula.term(steps.count).max(0);
        let (groups, left) = ((count / ROWS).id, (count - count / ROWS * ROWS).id);
        let (any_left, full) = (formula.term(left).gt(0).id, count.like(ROWS).id);
        let group = |arena: &mut Arena, group: ExprId, count: ExprId| {
            let first = offset(arena, group, ROWS * steps.stride, steps.first);
            vec![self.group(arena, fold, columns, Steps { first, count, ..steps }, base)]
        };
        let whole = serial(arena, "rows", groups, |arena, n| group(arena, n, full));
        vec![
            whole,
            Stmt::If {
                condition: any_left,
                then: group(arena, groups, left),
                otherwise: Vec::new(),
            },
        ]
    }

    fn group(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        columns: &[Column],
        steps: Steps,
        base: ExprId,
    ) -> Stmt {
        self.each_column(arena, |arena, column| {
            let cell = offset(arena, column, 1, base);
            let (states, stores) = borrow(arena, columns, cell);
            let (range, row) = counter(arena, "row", steps.count);
            let mut values =
                vec![(fold.range.index, offset(arena, row, steps.stride, steps.first))];
            values.extend(
                columns
                    .iter()
                    .zip(&states)
                    .map(|(column, state)| (column.state.var, arena.var(state.var))),
            );
            let inner = Stmt::Fold(Fold::new(range, states, fold.body.clone(), fold.order));
            substituted(arena, &[inner], &values).into_iter().chain(stores).collect()
        })
    }
}
