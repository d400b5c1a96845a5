//! A fold that runs in order, as a loop on the host. Its states wait in buffers between dispatches.

use super::Stager;
use super::dispatch::{Cell, Home};
use super::grid::{Grid, count};
use crate::Error;
use crate::program::Step;
use foldwork_ir::{Arena, Builder, ExprId, Fold, Formula, Range, State, Stmt, Type};

impl Stager<'_> {
    pub(super) fn sequence(&mut self, grid: &Grid, fold: Fold) -> Result<(), Error> {
        let steps = match self.bound(fold.range) {
            Some(bound) if !self.is_host_range(fold.range) => self.arena.constant(bound as i64),
            _ => count(&Formula::new(&mut self.arena), fold.range),
        };
        self.sequence_of(grid, fold, steps)
    }

    /// No row has more `steps` than this host expression.
    pub(super) fn sequence_of(
        &mut self,
        grid: &Grid,
        mut fold: Fold,
        steps: ExprId,
    ) -> Result<(), Error> {
        remember_exit(&mut self.arena, &mut fold);
        let step_by_step = self.goes_step_by_step(grid, &fold);
        // The ends are read in each dispatch, by when the body may have overwritten what they load.
        for end in [&mut fold.range.start, &mut fold.range.end] {
            if self.arena.is_volatile(*end) {
                let var = self.arena.new_var("end", self.arena.ty(*end));
                self.append(grid, Stmt::Let { var, value: *end })?;
                *end = self.arena.var(var);
            }
        }
        let mut cells = Vec::new();
        for state in &fold.states {
            let cell = self.cell(grid, state.var);
            self.steps.push(Step::Alloc(cell.buffer));
            let seed = self.store(cell, state.seed);
            self.append(grid, seed)?;
            self.homes.insert(state.result, Home::Stored(cell));
            cells.push(cell);
        }
        let index = self.arena.new_var("done", Type::I64);
        self.host.insert(index);
        let done = self.arena.var(index);
        let (stride, body) = if step_by_step {
            (self.arena.constant(1_i64), self.nested(|this| this.step(grid, fold, &cells, done))?)
        } else {
            let chunk = self.limits.steps / self.cost(grid, &fold.body).saturating_add(1);
            let chunk = self.uniform("chunk", chunk.max(1));
            (chunk, self.nested(|this| this.chunk(grid, fold, &cells, done, chunk))?)
        };
        self.steps.push(Step::Loop { index, end: steps, stride, body });
        Ok(())
    }

    /// The step that follows those that are `done`, in as many dispatches as it needs.
    fn step(&mut self, grid: &Grid, fold: Fold, cells: &[Cell], done: ExprId) -> Result<(), Error> {
        let Fold { range, states, mut body, .. } = fold;
        let f = Formula::new(&mut self.arena);
        let start = f.term(range.start);
        let index = (start + f.term(done).cast(start.ty())).id;
        self.define(range.index, index);
        for (state, &cell) in states.iter().zip(cells) {
            self.homes.insert(state.var, Home::Stored(cell));
            body.push(self.store(cell, state.next));
        }
        self.block(grid, body)
    }

    /// Up to `chunk` steps after those that are `done`, in one dispatch.
    fn chunk(
        &mut self,
        grid: &Grid,
        mut fold: Fold,
        cells: &[Cell],
        done: ExprId,
        chunk: ExprId,
    ) -> Result<(), Error> {
        let Range { index, start, end } = fold.range;
        let ty = self.arena[index].ty;
        let f = Formula::new(&mut self.arena);
        let (first, end) = (f.term(start).cast(Type::I64) + done, f.term(end).cast(Type::I64));
        let [start, end] = [first, first + chunk].map(|step| step.min(end).cast(ty).id);
        fold.range = Range { index, start, end };
        fold.parts.clear();
        let mut stores = Vec::new();
        for (state, &cell) in fold.states.iter_mut().zip(cells) {
            let var = self.arena[state.var].clone();
            state.seed = self.load(cell, var.ty);
            state.result = self.arena.new_var(var.name, var.ty);
            let result = self.arena.var(state.result);
            stores.push(self.store(cell, result));
        }
        [Stmt::Fold(fold)]
            .into_iter()
            .chain(stores)
            .try_for_each(|stmt| self.append_at(grid, stmt, 0))?;
        if let Some(open) = &mut self.open {
            open.steps = self.limits.steps;
            open.title +=
                &format!(", for a run of the steps of `{}` in order", self.arena[index].name);
        }
        Ok(())
    }
}

/// Gives a fold that may be left a state that says so, after which its steps do nothing.
fn remember_exit(arena: &mut Arena, fold: &mut Fold) {
    let Some(exit) = fold.exit else { return };
    let no = arena.constant(false);
    let has_left = State::new(arena, "has_left", no);
    fold.states.push(State { next: exit, ..has_left });
    let (held, nexts) = fold.states.iter().map(|state| (arena.var(state.var), state.next)).unzip();
    let step = (std::mem::take(&mut fold.body), nexts);
    let nexts = Builder::new(arena, &mut fold.body).branch(has_left.next, (Vec::new(), held), step);
    fold.exit = nexts.last().copied();
    fold.states.iter_mut().zip(nexts).for_each(|(state, next)| state.next = next);
}
