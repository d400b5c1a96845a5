//! Statements, and the loops and branches that everything else is written with.

use crate::builder::{Lanes, Val};
use crate::{Unsupported, Writer};
use foldwork_ir::{
    BinaryOp, BufferId, Expr, ExprId, Fold, Formula, Kernel, Range, Stmt, Type, UnaryOp, each_stmt,
};

pub(crate) const BAD_SIZES: usize = 1;
const NO_MEMORY: usize = 2;
const FIRST_LATE_REQUIREMENT: usize = 3;

/// The largest temporary buffer that goes on the stack.
const STACK_BYTES: i64 = 1024;

pub(crate) fn check_support(kernel: &Kernel) -> Result<(), Unsupported> {
    let mut sorts = false;
    each_stmt(&kernel.body, &mut |stmt| sorts |= matches!(stmt, Stmt::Sort { .. }));
    let packed =
        |id| matches!(kernel.arena[id], Expr::Binary(BinaryOp::MinBytes | BinaryOp::MaxBytes, ..));
    if sorts {
        Err(Unsupported("a sort"))
    } else if kernel.arena.nodes_in(&kernel.body).into_iter().any(packed) {
        Err(Unsupported("packed pixels"))
    } else {
        Ok(())
    }
}

impl Writer {
    pub(crate) fn block(&mut self, block: &[Stmt]) {
        let outer = self.heap.len();
        block.iter().for_each(|stmt| self.statement(stmt));
        self.free(outer);
        self.heap.truncate(outer);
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
            Stmt::Sort { .. } => unreachable!("a sort was refused"),
            Stmt::If { condition, then, otherwise } => {
                let holds = self.pinned(*condition);
                let fails = self.arena.unary(UnaryOp::Not, holds);
                for (condition, arm) in [(holds, then), (fails, otherwise)] {
                    if !arm.is_empty() {
                        self.when(condition, Vec::new(), |writer, none| {
                            writer.block(arm);
                            none
                        });
                    }
                }
            }
            Stmt::Require(requirement) => {
                self.require(
                    requirement.condition,
                    FIRST_LATE_REQUIREMENT + self.late_requirements,
                );
                self.late_requirements += 1;
            }
            Stmt::Parallel(each) => {
                self.repeat(each.range, 1, Vec::new(), |writer, none| {
                    writer.block(&each.body);
                    none
                });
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
            // A `next` may read what the body allocates.
            let outer = writer.heap.len();
            fold.body.iter().for_each(|stmt| writer.statement(stmt));
            let next = fold.states.iter().map(|state| writer.scalar(state.next)).collect();
            writer.free(outer);
            writer.heap.truncate(outer);
            next
        })
    }

    /// Runs `body` at every `step`-th index of `range`, and threads `carried` through it.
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
                return self.scoped(|writer| body(writer, carried));
            }
            _ => {}
        }
        let open = self.code.open_loop(&[vec![start], carried].concat(), &end);
        let (index, carried) = (&open.phis[0], open.phis[1..].to_vec());
        self.vars.insert(range.index, index.clone());
        let next = self.scoped(|writer| body(writer, carried.clone()));
        let index = self.code.arithmetic("add", index, &index.like(step));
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
