//! Writing statements. Each loop or branch takes a closure that writes its body.

use crate::{
    Arena, BinaryOp, Block, BufferId, ExprId, Fold, Join, Order, Parallel, Range, Role, State,
    Stmt, Type,
};
use std::ops::{Deref, DerefMut};

/// Appends to a block. It is also the arena, for making expressions.
pub struct Builder<'a> {
    arena: &'a mut Arena,
    block: &'a mut Block,
}

impl<'a> Builder<'a> {
    pub fn new(arena: &'a mut Arena, block: &'a mut Block) -> Builder<'a> {
        Builder { arena, block }
    }

    /// The statements that `write` makes, which are not appended, and what it returns.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Builder) -> T) -> (Block, T) {
        let mut block = Block::new();
        let result = write(&mut Builder::new(self.arena, &mut block));
        (block, result)
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.block.push(stmt);
    }

    pub fn extend(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        self.block.extend(stmts);
    }

    /// The value that an expression has now, which no later store can change.
    pub fn pin(&mut self, name: &str, value: ExprId) -> ExprId {
        if !self.is_volatile(value) {
            return value;
        }
        self.name(name, value)
    }

    /// A new variable that holds the value.
    pub fn name(&mut self, name: &str, value: ExprId) -> ExprId {
        let var = self.arena.new_var(name, self.arena.ty(value));
        self.push(Stmt::Let { var, value });
        self.var(var)
    }

    pub fn alloc(&mut self, name: &str, ty: Type, shape: Vec<ExprId>) -> BufferId {
        let buffer = self.new_buffer(name, ty, shape, Role::Temp);
        self.push(Stmt::Alloc(buffer));
        buffer
    }

    pub fn store(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        self.push(Stmt::Store { buffer, index, value });
    }

    /// A new index that counts from 0 to `count`, and its value.
    pub fn counter(&mut self, name: &str, count: ExprId) -> (Range, ExprId) {
        let ty = self.ty(count);
        let index = self.new_var(name, ty);
        (Range { index, start: self.int(ty, 0), end: count }, self.var(index))
    }

    /// Independent iterations, of an index from 0 to `count`.
    pub fn parallel(&mut self, name: &str, count: ExprId, body: impl FnOnce(&mut Builder, ExprId)) {
        let (range, index) = self.counter(name, count);
        let (body, ()) = self.nested(|inner| body(inner, index));
        self.push(Stmt::Parallel(Parallel { range, body }));
    }

    /// Independent iterations, one for the position of each element of `buffer`.
    pub fn each_element(&mut self, buffer: BufferId, body: impl FnOnce(&mut Builder, ExprId)) {
        let one = self.constant(1i64);
        let extents = self[buffer].shape.clone().into_iter();
        let count = extents.fold(one, |all, extent| self.binary(BinaryOp::Mul, all, extent));
        self.parallel("element", count, body);
    }

    /// The same in order.
    pub fn serial(&mut self, name: &str, count: ExprId, body: impl FnOnce(&mut Builder, ExprId)) {
        self.fold(name, count, Order::Sequential, &[], |inner, index, _| {
            body(inner, index);
            Vec::new()
        });
    }

    /// Carries a state for each of the named `seeds`. From the index and the states, `step` gives
    /// their next values. The results are returned.
    pub fn fold(
        &mut self,
        name: &str,
        count: ExprId,
        order: Order,
        seeds: &[(&str, ExprId)],
        step: impl FnOnce(&mut Builder, ExprId, &[ExprId]) -> Vec<ExprId>,
    ) -> Vec<ExprId> {
        let (range, index) = self.counter(name, count);
        let mut states: Vec<State> =
            seeds.iter().map(|&(name, seed)| State::new(self, name, seed)).collect();
        let before: Vec<ExprId> = states.iter().map(|state| state.next).collect();
        let (body, nexts) = self.nested(|inner| step(inner, index, &before));
        states.iter_mut().zip(nexts).for_each(|(state, next)| state.next = next);
        let results = states.iter().map(|state| self.var(state.result)).collect();
        self.push(Stmt::Fold(Fold::new(range, states, body, order)));
        results
    }

    /// The same, where `step` also gives the condition under which it is the last.
    pub fn fold_until(
        &mut self,
        name: &str,
        count: ExprId,
        seeds: &[(&str, ExprId)],
        step: impl FnOnce(&mut Builder, ExprId, &[ExprId]) -> (Vec<ExprId>, ExprId),
    ) -> Vec<ExprId> {
        let mut exit = None;
        let results = self.fold(name, count, Order::Sequential, seeds, |inner, index, held| {
            let (nexts, is_last) = step(inner, index, held);
            exit = Some(is_last);
            nexts
        });
        if let Some(Stmt::Fold(fold)) = self.block.last_mut() {
            fold.exit = exit;
        }
        results
    }

    /// Runs one of two arms, each a block with its values, and gives the values of the one that ran.
    pub fn branch(
        &mut self,
        condition: ExprId,
        (then, if_true): (Block, Vec<ExprId>),
        (otherwise, if_false): (Block, Vec<ExprId>),
    ) -> Vec<ExprId> {
        let join = |(then, otherwise)| Join {
            var: self.arena.new_var("chosen", self.arena.ty(then)),
            then,
            otherwise,
        };
        let results: Vec<Join> = if_true.into_iter().zip(if_false).map(join).collect();
        let values = results.iter().map(|join| self.var(join.var)).collect();
        self.push(Stmt::If { condition, then, otherwise, results });
        values
    }
}

impl Deref for Builder<'_> {
    type Target = Arena;
    fn deref(&self) -> &Arena {
        self.arena
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Arena {
        self.arena
    }
}
