//! Runs statements that have no loop order, by a depth-first walk with a stack of its own.
//!
//! A task is a statement at a point of the box around all of them. Every task starts on the stack.
//! A step pushes one that the top task still needs, or else runs the top task and pops it.

use super::Emitter;
use foldwork_ir::{
    Block, BufferId, ExprId, Fold, Formula, Order, Parallel, Range, Requirement, Role, State, Stmt,
    Type,
};
use foldwork_poly::{Affine, Result};

struct Tasks<'a> {
    statements: &'a [usize],
    /// The box's first point, and its extents.
    origin: Vec<ExprId>,
    shape: Vec<ExprId>,
    done: BufferId,
    /// Holds the task that the top one needs, or -1.
    needed: BufferId,
}

impl Emitter<'_> {
    pub(super) fn on_demand(&mut self, statements: &[usize], block: &mut Block) -> Result<()> {
        let (mut origin, mut shape) = (Vec::new(), Vec::new());
        for axis in Affine::identity(self.context.rank()) {
            let (least, extent) = self.reach(&axis, statements)?;
            shape.push(extent);
            origin.push(least);
        }
        let (count, two) = (self.int(statements.len() as i64), self.int(2));
        let all = [&[count], &shape[..]].concat();
        let total = self.product(&all);
        let stack =
            self.arena.new_buffer("stack", Type::I64, [&[two], &all[..]].concat(), Role::Temp);
        let done = self.arena.new_buffer("done", Type::U8, all, Role::Temp);
        let needed = self.arena.new_buffer("needed", Type::I64, Vec::new(), Role::Temp);
        block.extend([Stmt::Alloc(stack), Stmt::Alloc(done), Stmt::Alloc(needed)]);
        self.clear(done, block);
        let range =
            Range { index: self.arena.new_var("task", Type::I64), start: self.int(0), end: total };
        let task = self.arena.var(range.index);
        block.push(Stmt::Parallel(Parallel {
            range,
            body: vec![Stmt::Store { buffer: stack, index: task, value: task }],
        }));
        self.walk(&Tasks { statements, origin, shape, done, needed }, stack, total, block)
    }

    /// Without a cycle a task is pushed at most once more, so three steps for each empty the stack.
    fn walk(
        &mut self,
        tasks: &Tasks,
        stack: BufferId,
        total: ExprId,
        block: &mut Block,
    ) -> Result<()> {
        let [step, height, left, top, needed] = ["step", "height", "left", "top", "needed"]
            .map(|name| self.arena.new_var(name, Type::I64));
        let task = self.arena.var(top);
        let attempts = self.attempts(tasks, task)?;
        let formula = Formula::new(&mut self.arena);
        let (zero, size, task) = (formula.constant(0i64), formula.var(height), formula.var(top));
        let (wanted, total) = (formula.var(needed), formula.term(total));
        let (waits, has_room) = (wanted.ge(0), size.lt(total * 2));
        let store = |buffer, index: ExprId, value: ExprId| Stmt::Store { buffer, index, value };
        let body = vec![
            Stmt::Let { var: top, value: (size - 1).max(0).load_from(stack).id },
            store(tasks.needed, zero.id, zero.like(-1).id),
            Stmt::when(task.load_from(tasks.done).equals(0).id, attempts),
            Stmt::Let { var: needed, value: zero.load_from(tasks.needed).id },
            Stmt::when((waits & has_room).id, vec![store(stack, size.id, wanted.id)]),
            Stmt::when((!waits).id, vec![store(tasks.done, task.id, formula.constant(1u8).id)]),
        ];
        let next = waits.select(size + has_room.cast(Type::I64), (size - 1).max(0)).id;
        let states = vec![State { var: height, seed: total.id, next, result: left }];
        let range = Range { index: step, start: zero.id, end: (total * 3).id };
        block.push(Stmt::Fold(Fold::new(range, states, body, Order::Sequential)));
        let condition = formula.var(left).equals(0).id;
        block.push(Stmt::Require(Requirement {
            condition,
            text: "sizes at which no value depends on itself".into(),
        }));
        Ok(())
    }

    /// Runs a task if it has all that it needs, and else names one thing that it lacks.
    fn attempts(&mut self, tasks: &Tasks, task: ExprId) -> Result<Block> {
        let mut rest = task;
        for axis in (0..self.context.rank()).rev() {
            let formula = Formula::new(&mut self.arena);
            self.columns[axis] = (formula.term(rest) % tasks.shape[axis] + tasks.origin[axis]).id;
            rest = (formula.term(rest) / tasks.shape[axis]).id;
        }
        let (point, mut block) = (Affine::identity(self.context.rank()), Block::new());
        for (number, &statement) in tasks.statements.iter().enumerate() {
            let inside = self.inside(&self.nest.statements[statement].domain);
            let missing = self.missing(tasks, statement)?;
            let value = self.value(statement, &point, &[]);
            let run = self.target(statement, &point).map(|(buffer, index)| Stmt::Store {
                buffer,
                index,
                value,
            });
            let formula = Formula::new(&mut self.arena);
            let wait = Stmt::Store {
                buffer: tasks.needed,
                index: formula.constant(0i64).id,
                value: missing,
            };
            let ready = formula.term(missing).lt(0).id;
            let then = vec![Stmt::If {
                condition: ready,
                then: run.into_iter().collect(),
                otherwise: vec![wait],
                results: Vec::new(),
            }];
            let condition = (formula.term(rest).equals(number as i64) & inside).id;
            block.push(Stmt::when(condition, then));
        }
        Ok(block)
    }

    /// A task that a statement reads and that is not done, or -1.
    fn missing(&mut self, tasks: &Tasks, statement: usize) -> Result<ExprId> {
        let mut missing = self.int(-1);
        for read in self
            .nest
            .flows
            .iter()
            .map(|flow| &flow.dependence)
            .filter(|read| read.consumer == statement)
        {
            let Some(giver) = tasks.statements.iter().position(|&each| each == read.producer)
            else {
                continue;
            };
            let lands = self.inside(&read.points.gist(&self.nest.statements[statement].domain)?);
            let point: Vec<ExprId> = read.map.iter().map(|form| self.form(form)).collect();
            let formula = Formula::new(&mut self.arena);
            let task = (0..point.len()).fold(formula.constant(giver as i64), |task, axis| {
                task * tasks.shape[axis] + point[axis] - tasks.origin[axis]
            });
            let lands = formula.term(lands);
            let lacks = lands & lands.select(task, 0).load_from(tasks.done).equals(0);
            missing = lacks.select(task, missing).id;
        }
        Ok(missing)
    }
}
