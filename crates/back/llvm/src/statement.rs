//! Statements, and the loops and branches that everything else is written with.

use crate::Writer;
use crate::builder::{Lanes, Val};
use foldwork_ir::{BufferId, ExprId, Fold, Formula, Range, Stmt, Type, UnaryOp, Value};

pub(crate) const BAD_SIZES: usize = 1;
const NO_MEMORY: usize = 2;
const FIRST_LATE_REQUIREMENT: usize = 3;

/// The largest temporary buffer that goes on the stack.
const STACK_BYTES: i64 = 1024;

impl Writer {
    /// Gives the values that `last` have at its end, where they may read what it allocates.
    pub(crate) fn block(
        &mut self,
        block: &[Stmt],
        last: impl IntoIterator<Item = ExprId>,
    ) -> Vec<Val> {
        let outer = self.heap.len();
        block.iter().for_each(|stmt| self.statement(stmt));
        let values = last.into_iter().map(|id| self.scalar(id)).collect();
        self.free(outer);
        self.heap.truncate(outer);
        values
    }

    fn statement(&mut self, stmt: &Stmt) {
        if !stmt.blocks().is_empty() && !stmt.writes().is_empty() {
            self.known.forget_loads();
        }
        match stmt {
            Stmt::Let { var, value } => {
                let value = self.scalar(*value);
                self.vars.insert(*var, value);
            }
            Stmt::Alloc(buffer) => self.allocate(*buffer),
            Stmt::Store { buffer, index, value } => {
                let (index, value) = (self.scalar(*index), self.scalar(*value));
                self.code.store(&self.pointers[buffer], &index, &value);
                self.known.forget_loads();
            }
            Stmt::Sort { .. } => unreachable!("sorts have been made loops"),
            Stmt::If { condition, then, otherwise, results } => {
                let holds = self.pinned(*condition);
                let fails = self.arena.unary(UnaryOp::Not, holds);
                let mut values: Vec<Val> = results
                    .iter()
                    .map(|join| Value::int(self.arena[join.var].ty, 0).into())
                    .collect();
                for (condition, arm, is_first) in [(holds, then, true), (fails, otherwise, false)] {
                    if !arm.is_empty() || !results.is_empty() {
                        let last = results.iter().map(|join| join.value(is_first));
                        values = self.when(condition, values, |writer, _| writer.block(arm, last));
                    }
                }
                self.vars.extend(results.iter().map(|join| join.var).zip(values));
            }
            Stmt::Require(requirement) => {
                self.require(
                    requirement.condition,
                    FIRST_LATE_REQUIREMENT + self.late_requirements,
                );
                self.late_requirements += 1;
            }
            Stmt::Parallel(each) => {
                self.repeat(each.range, 1, Vec::new(), |writer, _| writer.block(&each.body, []));
            }
            Stmt::Fold(fold) => {
                let seeds: Vec<Val> = fold.states.iter().map(|s| self.scalar(s.seed)).collect();
                let results =
                    self.split(fold, &seeds).unwrap_or_else(|| self.in_order(fold, seeds));
                self.vars.extend(fold.states.iter().map(|state| state.result).zip(results));
            }
        }
    }

    fn in_order(&mut self, fold: &Fold, seeds: Vec<Val>) -> Vec<Val> {
        self.repeat(fold.range, 1, seeds, |writer, states| {
            writer.vars.extend(fold.states.iter().map(|state| state.var).zip(states));
            writer.block(&fold.body, fold.states.iter().map(|state| state.next).chain(fold.exit))
        })
    }

    /// Runs `body` at every `step`-th index of `range`, and threads `carried` through it. If it
    /// gives one value more, the loop ends where that is true.
    pub(crate) fn repeat(
        &mut self,
        range: Range,
        step: i64,
        carried: Vec<Val>,
        body: impl FnOnce(&mut Writer, Vec<Val>) -> Vec<Val>,
    ) -> Vec<Val> {
        let ends = Option::zip(self.arena.as_int(range.start), self.arena.as_int(range.end));
        let (start, end) = (self.scalar(range.start), self.scalar(range.end));
        match ends.map(|(start, end)| end.saturating_sub(start)) {
            Some(..=0) => return carried,
            Some(count) if count <= step => {
                self.vars.insert(range.index, start);
                let count = carried.len();
                return self.scoped(|writer| body(writer, carried))[..count].to_vec();
            }
            _ => {}
        }
        let open = self.code.open_loop(&[vec![start], carried].concat(), &end);
        let (index, carried) = (&open.phis[0], open.phis[1..].to_vec());
        self.vars.insert(range.index, index.clone());
        let mut next = self.scoped(|writer| body(writer, carried.clone()));
        let mut index = self.code.arithmetic("add", index, &index.like(step));
        if let Some(exit) = next.split_off(carried.len()).pop() {
            index = self.code.select(&exit, &end, &index);
        }
        self.code.close_loop(&open, &[vec![index], next].concat());
        carried
    }

    /// Runs `body` on `carried` if the condition holds.
    pub(crate) fn when(
        &mut self,
        condition: ExprId,
        carried: Vec<Val>,
        body: impl FnOnce(&mut Writer, Vec<Val>) -> Vec<Val>,
    ) -> Vec<Val> {
        match self.arena.as_const(condition) {
            Some(truth) if truth.is_true() => self.scoped(|writer| body(writer, carried)),
            Some(_) => carried,
            None => {
                let condition = self.scalar(condition);
                let open = self.code.open_branch(&condition);
                let taken = self.scoped(|writer| body(writer, carried.clone()));
                self.code.close_branch(&open, &taken, &carried)
            }
        }
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Writer) -> T) -> T {
        self.known.enter();
        let result = inside(self);
        self.known.leave();
        result
    }

    /// An expression that stands for a value already computed.
    pub(crate) fn expression_for(&mut self, value: Val) -> ExprId {
        let var = self.arena.new_var("", value.ty);
        self.vars.insert(var, value);
        self.arena.var(var)
    }

    /// The present value of an expression, which a later store cannot change.
    fn pinned(&mut self, id: ExprId) -> ExprId {
        let value = self.scalar(id);
        self.expression_for(value)
    }

    /// Returns `status` unless the condition holds.
    pub(crate) fn require(&mut self, condition: ExprId, status: usize) {
        if self.arena.as_const(condition).is_some_and(|truth| truth.is_true()) {
            return;
        }
        let condition = self.scalar(condition);
        let [served, refused] = ["served", "refused"].map(|stem| self.code.fresh(stem));
        self.code.line(format_args!("br {condition}, label %{served}, label %{refused}"));
        self.code.begin_block(&refused);
        self.free(0);
        self.code.line(format_args!("ret i32 {status}"));
        self.code.begin_block(&served);
    }

    fn allocate(&mut self, id: BufferId) {
        let (ty, shape) = (self.arena[id].ty, self.arena[id].shape.clone());
        let formula = Formula::new(&mut self.arena);
        let (mut count, mut fits) = (formula.constant(1i64), formula.constant(true));
        for extent in shape.into_iter().map(|extent| formula.term(extent)) {
            let room = count.like(i64::MAX / ty.bytes() as i64) / count.max(1);
            fits = fits & extent.ge(0) & extent.le(room);
            count = count * extent;
        }
        let (bytes, count, fits) = ((count * ty.bytes() as i64).max(1).id, count.id, fits.id);
        self.require(fits, BAD_SIZES);
        if let Some(count) = self.arena.as_int(count)
            && (0..=STACK_BYTES / ty.bytes() as i64).contains(&count)
        {
            self.pointers.insert(id, self.code.stack_slot(ty, count));
            return;
        }
        let bytes = self.scalar(bytes);
        self.code.declare("ptr @malloc(i64)");
        self.code.declare("void @free(ptr)");
        let pointer = self.code.named(format_args!("call ptr @malloc({bytes})"));
        let test = format_args!("icmp ne ptr {pointer}, null");
        let obtained = self.code.value(Type::Bool, Lanes::Scalar, test);
        let obtained = self.expression_for(obtained);
        self.require(obtained, NO_MEMORY);
        self.pointers.insert(id, pointer.clone());
        self.heap.push(pointer);
    }

    fn free(&mut self, from: usize) {
        for pointer in &self.heap[from..] {
            self.code.line(format_args!("call void @free(ptr {pointer})"));
        }
    }
}
