//! Cuts a kernel into dispatches.
//!
//! A block is staged under a [`Grid`], the parallel loops around it, whose points are its *rows*.
//! Most statements join the open dispatch, which has a thread for each row. A statement *leaves the
//! thread* if it has parallel work of its own, or too many steps for one dispatch:
//!
//! - a parallel loop extends the grid, unless it is a [`product`] or a [`row`]'s team can take it;
//! - a split fold is shared among teams of threads, in [`reduce`];
//! - any other fold becomes a loop on the host, in [`sequence`].
//!
//! A variable that a later dispatch needs is kept in a buffer, with an element for each row.

mod accumulator;
mod channels;
mod choice;
mod dispatch;
mod grid;
mod index;
mod product;
mod reduce;
mod row;
mod sequence;

use crate::program::{Dispatch, Program, Step, evaluate, status, vars_among};
use crate::{Error, Findings, Limits};
use dispatch::{Home, Open};
use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Fold, Formula, Kernel, Order, Role, Stmt, Type, Value,
    VarId, Verified, each_stmt,
};
use foldwork_passes::analysis::Ranges;
use grid::Grid;
use std::collections::{HashMap, HashSet};

struct Stager<'a> {
    arena: Arena,
    limits: &'a Limits,
    /// Whether the sizes are those of a call, and not a guess.
    sized: bool,
    /// Whether to allow for the worst of what is known only on the device.
    careful: bool,
    answers: std::slice::Iter<'a, Value>,
    /// The variables that the host has, and those of them that have one value throughout the call.
    host: HashSet<VarId>,
    known: HashMap<VarId, Value>,
    ranges: Ranges,
    /// Of all loops.
    indices: HashSet<VarId>,
    homes: HashMap<VarId, Home>,
    status: BufferId,
    steps: Vec<Step>,
    /// The host's loops and branches around `steps`.
    depth: usize,
    dispatches: Vec<Dispatch>,
    open: Option<Open>,
}

/// With no `call`, the program is tuned for large data and assumes nothing of it.
pub(crate) fn stage(
    kernel: &Verified,
    order: Order,
    call: Option<(&[Value], &Findings)>,
    limits: &Limits,
) -> Result<Program, Error> {
    crate::check(kernel)?;
    let params = call.map_or(&[][..], |(params, _)| params);
    let known: HashMap<VarId, Value> =
        kernel.params.iter().copied().zip(params.iter().copied()).collect();
    let ranges = Ranges::given(kernel, known.clone());
    let Kernel { mut arena, params, body, .. } = Kernel::clone(kernel);
    let mut indices = HashSet::new();
    each_stmt(&body, &mut |stmt| indices.extend(stmt.range().map(|range| range.index)));
    let words = arena.constant(status::WORDS as i64);
    let status = arena.new_buffer("status", Type::U32, vec![words], Role::Temp);
    let mut stager = Stager {
        arena,
        limits,
        sized: call.is_some(),
        careful: call.is_some_and(|(_, findings)| findings.careful),
        answers: call.map_or([].iter(), |(_, findings)| findings.answers.iter()),
        host: params.into_iter().collect(),
        known,
        ranges,
        indices,
        homes: HashMap::new(),
        status,
        steps: vec![Step::Alloc(status)],
        depth: 0,
        dispatches: Vec::new(),
        open: None,
    };
    stager.block(&Grid::WHOLE, body)?;
    stager.close()?;
    let Stager { mut arena, steps, mut dispatches, .. } = stager;
    dispatches.iter_mut().for_each(|dispatch| index::narrow(&mut arena, dispatch));
    Ok(Program { arena, steps, dispatches, status, order })
}

impl Stager<'_> {
    fn block(&mut self, grid: &Grid, mut block: Block) -> Result<(), Error> {
        if !grid.is_whole() && !self.divides(grid, &block) {
            return block.into_iter().try_for_each(|stmt| self.append(grid, stmt));
        }
        let alone = block.len() == 1;
        block.reverse();
        while let Some(mut stmt) = block.pop() {
            if grid.is_whole() && self.depth == 0 {
                self.fetch_sizes(&mut stmt)?;
            }
            let leaves = self.leaves_thread(grid, &stmt, alone);
            match stmt {
                Stmt::Let { var, value } if self.is_host(value) => self.define(var, value),
                Stmt::Require(requirement) => self.steps.push(Step::Require(requirement)),
                Stmt::Alloc(buffer) => self.allocate(grid, buffer, &mut block)?,
                stmt if leaves => self.distribute(grid, stmt)?,
                stmt => self.append(grid, stmt)?,
            }
        }
        Ok(())
    }

    fn distribute(&mut self, grid: &Grid, stmt: Stmt) -> Result<(), Error> {
        match stmt {
            Stmt::Parallel(each) if self.is_host_range(each.range) => {
                if let Some(team) = self.team_for(grid, &each) {
                    return self.deal(team, each);
                }
                if let Some(product) = self.product(grid, &each) {
                    return self.tile(grid, &product);
                }
                self.close()?;
                let inner = grid.with(each.range, self.most_steps(grid, each.range));
                self.block(&inner, each.body)?;
                self.close()
            }
            Stmt::Parallel(each) => {
                self.sequence(grid, Fold::new(each.range, Vec::new(), each.body, Order::Sequential))
            }
            Stmt::Fold(fold) if self.splits(grid, &fold) => self.reduce(grid, fold),
            Stmt::Fold(fold) => self.sequence(grid, fold),
            Stmt::If { condition, mut then, mut otherwise, results } => {
                for join in results {
                    let cell = self.cell(grid, join.var);
                    self.steps.push(Step::Alloc(cell.buffer));
                    then.push(self.store(cell, join.then));
                    otherwise.push(self.store(cell, join.otherwise));
                    self.homes.insert(join.var, Home::Stored(cell));
                }
                let then = self.nested(|this| this.block(grid, then))?;
                let otherwise = self.nested(|this| this.block(grid, otherwise))?;
                self.steps.push(Step::If { condition, then, otherwise });
                Ok(())
            }
            other => self.append(grid, other),
        }
    }

    /// The steps that `stage` makes, for the body of a loop or a branch on the host.
    fn nested(
        &mut self,
        stage: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Vec<Step>, Error> {
        self.close()?;
        let outer = std::mem::take(&mut self.steps);
        self.depth += 1;
        stage(self)?;
        self.close()?;
        self.depth -= 1;
        Ok(std::mem::replace(&mut self.steps, outer))
    }

    /// Gives each row its share of one buffer, since the `users` may be in several dispatches.
    fn allocate(&mut self, grid: &Grid, buffer: BufferId, users: &mut Block) -> Result<(), Error> {
        let shape = &self.arena[buffer].shape;
        let shared = if grid.is_whole() && shape.iter().all(|&extent| self.is_host(extent)) {
            buffer
        } else {
            let (row, rows) = (grid.row(&mut self.arena), grid.rows(&mut self.arena));
            let length = self.length(buffer)?;
            index::spread(&mut self.arena, buffer, length, (row, rows), users)
        };
        self.steps.push(Step::Alloc(shared));
        Ok(())
    }

    /// A host expression for at least the number of elements in a temporary buffer.
    fn length(&mut self, buffer: BufferId) -> Result<ExprId, Error> {
        let mut length = self.arena.constant(1_i64);
        for mut extent in self.arena[buffer].shape.clone() {
            if !self.is_host(extent) {
                let most = i32::try_from(self.ranges.of(&self.arena, extent).ends().1);
                let most = most.map_err(|_| Error::Unsized(self.arena[buffer].name.clone()))?;
                extent = self.arena.constant(i64::from(most));
            }
            length = (Formula::new(&mut self.arena).term(length) * extent).id;
        }
        Ok(length)
    }

    fn define(&mut self, var: VarId, value: ExprId) {
        self.host.insert(var);
        self.known.extend(self.value(value).map(|value| (var, value)));
        self.steps.push(Step::Let(var, value));
    }

    /// A host variable, so that the shader's text does not depend on `n`.
    fn uniform(&mut self, name: &str, n: u64) -> ExprId {
        let (var, value) = (self.arena.new_var(name, Type::I64), self.arena.constant(n as i64));
        self.define(var, value);
        self.arena.var(var)
    }

    fn value(&self, id: ExprId) -> Option<Value> {
        evaluate(&self.arena, &self.known, id)
    }

    fn is_host(&self, root: ExprId) -> bool {
        self.arena.nodes([root]).into_iter().all(|id| match self.arena[id] {
            Expr::Var(var) => self.host.contains(&var),
            expr => !matches!(expr, Expr::Load(..)),
        })
    }

    /// Brings to the host whatever decides the size of a statement in the kernel's own block.
    fn fetch_sizes(&mut self, stmt: &mut Stmt) -> Result<(), Error> {
        let cost = self.cost(&Grid::WHOLE, std::slice::from_ref(stmt));
        let sizes = match stmt {
            Stmt::Alloc(buffer) => {
                let shape = self.arena.nodes(self.arena[*buffer].shape.clone());
                return self.fetch_vars(&shape);
            }
            Stmt::Require(requirement) => vec![&mut requirement.condition],
            Stmt::If { condition, .. } if cost > 0 => vec![condition],
            Stmt::Parallel(each) => vec![&mut each.range.start, &mut each.range.end],
            Stmt::Fold(fold) => vec![&mut fold.range.start, &mut fold.range.end],
            _ => Vec::new(),
        };
        for size in sizes {
            self.fetch_vars(&self.arena.nodes([*size]))?;
            if !self.is_host(*size) {
                let var = self.arena.new_var("fetched", self.arena.ty(*size));
                self.ask(var, *size)?;
                *size = self.arena.var(var);
            }
        }
        Ok(())
    }

    fn fetch_vars(&mut self, nodes: &[ExprId]) -> Result<(), Error> {
        for var in vars_among(&self.arena, nodes) {
            if !self.host.contains(&var) {
                let value = self.arena.var(var);
                self.ask(var, value)?;
            }
        }
        Ok(())
    }

    fn ask(&mut self, var: VarId, value: ExprId) -> Result<(), Error> {
        let formula = Formula::new(&mut self.arena);
        let value = formula.term(value);
        let bits = if value.ty().is_float() { value.bitcast(value.ty().unsigned()) } else { value };
        let halves = [0, 32].map(|shift| (bits.cast(Type::U64) >> shift).cast(Type::U32).id);
        for (n, half) in halves.into_iter().enumerate() {
            let store = self.report(status::ANSWER + n, half);
            self.append(&Grid::WHOLE, store)?;
        }
        self.close()?;
        self.steps.push(Step::Ask(var));
        self.homes.remove(&var);
        self.host.insert(var);
        self.known.extend(self.answers.next().map(|&answer| (var, answer)));
        Ok(())
    }

    /// Sets a word of the status.
    fn report(&mut self, word: usize, value: ExprId) -> Stmt {
        Stmt::Store { buffer: self.status, index: self.arena.constant(word as i32), value }
    }
}
