//! Opening and closing a dispatch, and carrying variables from one to another.

use super::grid::Grid;
use super::row::RowTeam;
use super::{Stager, channels, index};
use crate::Error;
use crate::program::{Dispatch, GROUP, Round, Step, allocated};
use foldwork_ir::{Block, BufferId, ExprId, Formula, Role, Stmt, Type, VarId, each_stmt_mut};

/// The most elements that one thread keeps in private memory.
const PRIVATE_ELEMENTS: i64 = 2048;
/// What one dispatch may use for arrays that are larger than that.
const SCRATCH_BYTES: u64 = 256 << 20;

/// The dispatch that statements are joining.
pub(super) struct Open {
    pub title: String,
    /// Of the threads. Those that run the tail are one for each row of the grid being staged.
    pub threads: Grid,
    pub rows: Grid,
    pub rounds: Vec<Round>,
    pub row_team: Option<RowTeam>,
    pub tail: Block,
    pub tail_spacing: u64,
    /// The loop steps of the statements that joined it.
    pub cost: u64,
    /// Those of the loops that staging made.
    pub steps: u64,
}

impl Open {
    /// With a thread for each row.
    pub(super) fn new(title: String, grid: &Grid) -> Open {
        Open {
            title,
            threads: grid.clone(),
            rows: grid.clone(),
            rounds: Vec::new(),
            row_team: None,
            tail: Block::new(),
            tail_spacing: 1,
            cost: 0,
            steps: 0,
        }
    }
}

/// Where a later dispatch finds a variable.
#[derive(Clone)]
pub(super) enum Home {
    /// It is not yet stored. This dispatch defines it, with this grid.
    Tail(usize, Grid),
    Stored(Cell),
}

/// A buffer with an element for each row.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub buffer: BufferId,
    pub row: ExprId,
}

impl Stager<'_> {
    /// Has one thread for each row run the statement.
    pub(super) fn append(&mut self, grid: &Grid, stmt: Stmt) -> Result<(), Error> {
        let cost = self.cost(grid, std::slice::from_ref(&stmt));
        self.append_at(grid, stmt, cost)
    }

    pub(super) fn append_at(&mut self, grid: &Grid, stmt: Stmt, cost: u64) -> Result<(), Error> {
        // A private array must stay in the dispatch of its users.
        let is_full = |open: &Open| {
            open.cost > 0
                && cost > 0
                && open.cost.saturating_add(cost) > self.limits.steps
                && !open.tail.iter().any(|stmt| matches!(stmt, Stmt::Alloc(_)))
        };
        if self.open.as_ref().is_some_and(is_full) {
            self.close()?;
        }
        let open = self.open.get_or_insert_with(|| match grid.is_whole() {
            true => Open::new("one thread".to_owned(), grid),
            false => Open::new(format!("a thread for each {}", grid.names(&self.arena)), grid),
        });
        open.cost = open.cost.saturating_add(cost);
        open.tail.push(stmt);
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<(), Error> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let Open { title, threads: grid, rows, rounds, mut tail, tail_spacing, .. } = open;
        channels::separate(&mut self.arena, &mut tail);
        let thread = self.arena.new_var("thread", Type::U32);
        let (threads, steps) = (grid.rows(&mut self.arena), open.cost.saturating_add(open.steps));
        let allocs = Vec::new();
        let mut dispatch =
            Dispatch { title, allocs, thread, threads, rounds, tail, tail_spacing, steps };
        let number = self.dispatches.len();
        let (step, place) = self.batch(&mut dispatch, number)?;

        let mut prelude = grid.indices(&mut self.arena, place);
        for var in dispatch.free_vars(&self.arena) {
            if let Some(cell) = self.cell_of(var) {
                prelude.push(Stmt::Let { var, value: self.load(cell, self.arena[var].ty) });
            }
        }
        let defined = dispatch.blocks().flatten().flat_map(Stmt::results);
        self.homes.extend(defined.map(|var| (var, Home::Tail(number, rows.clone()))));
        dispatch.rounds.insert(0, Round { head: prelude, team: None });
        self.dispatches.push(dispatch);
        self.steps.push(step);
        Ok(())
    }

    /// Moves the arrays that are too large for private memory into buffers, which the threads then
    /// use a batch at a time. Gives the step that runs them all, and a thread's place among all.
    fn batch(&mut self, dispatch: &mut Dispatch, number: usize) -> Result<(Step, ExprId), Error> {
        let thread = self.arena.var(dispatch.thread);
        let (mut large, mut room) = (Vec::new(), PRIVATE_ELEMENTS);
        for buffer in allocated(&dispatch.tail) {
            match self.arena.constant_length(buffer) {
                Some(length) if length <= room => room -= length,
                _ => large.push((buffer, self.length(buffer)?)),
            }
        }
        if large.is_empty() {
            return Ok((Step::Dispatch(number), thread));
        }
        let first = self.arena.new_var("first", Type::I64);
        self.host.insert(first);
        let f = Formula::new(&mut self.arena);
        let words = large.iter().fold(f.constant(1_i64), |words, &(_, length)| words + length);
        let scratch = f.constant((SCRATCH_BYTES.min(self.limits.binding_bytes) / 4) as i64);
        let stride = (scratch / words / GROUP as i64).max(1) * GROUP as i64;
        let (end, slot) = (dispatch.threads, f.term(thread).cast(Type::I32).id);
        dispatch.threads = (f.term(end) - f.var(first)).min(stride).id;
        let (stride, place) = (stride.id, (f.var(first).cast(Type::U32) + thread).id);

        let is_moved = |stmt: &Stmt| matches!(stmt, Stmt::Alloc(buffer) if large.iter().any(|(moved, _)| moved == buffer));
        dispatch.tail.retain(|stmt| !is_moved(stmt));
        each_stmt_mut(&mut dispatch.tail, &mut |stmt| {
            stmt.blocks_mut().into_iter().for_each(|block| block.retain(|stmt| !is_moved(stmt)));
        });
        for (buffer, length) in large {
            let shares = (slot, dispatch.threads);
            let shared = index::spread(&mut self.arena, buffer, length, shares, &mut dispatch.tail);
            dispatch.allocs.push(shared);
        }
        Ok((Step::Loop { index: first, end, stride, body: vec![Step::Dispatch(number)] }, place))
    }

    /// Where an earlier dispatch stores the variable, which it does from now on.
    fn cell_of(&mut self, var: VarId) -> Option<Cell> {
        let (number, grid) = match self.homes.get(&var)?.clone() {
            Home::Stored(cell) => return Some(cell),
            Home::Tail(number, grid) => (number, grid),
        };
        let (cell, value) = (self.cell(&grid, var), self.arena.var(var));
        let store = self.store(cell, value);
        self.dispatches[number].tail.push(store);
        self.dispatches[number].allocs.push(cell.buffer);
        self.homes.insert(var, Home::Stored(cell));
        Some(cell)
    }

    /// A new buffer for values like those of `var`.
    pub(super) fn cell(&mut self, grid: &Grid, var: VarId) -> Cell {
        let (name, ty) = (self.arena[var].name.clone(), self.arena[var].ty);
        let ty = if ty == Type::Bool { Type::U32 } else { ty };
        let rows = grid.rows(&mut self.arena);
        let buffer = self.arena.new_buffer(name, ty, vec![rows], Role::Temp);
        Cell { buffer, row: grid.row(&mut self.arena) }
    }

    pub(super) fn load(&mut self, cell: Cell, ty: Type) -> ExprId {
        Formula::new(&mut self.arena).term(cell.row).load_from(cell.buffer).cast(ty).id
    }

    pub(super) fn store(&mut self, Cell { buffer, row }: Cell, value: ExprId) -> Stmt {
        Stmt::Store { buffer, index: row, value: self.arena.cast(self.arena[buffer].ty, value) }
    }
}
