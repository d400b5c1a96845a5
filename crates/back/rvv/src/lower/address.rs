//! Addresses. One that moves evenly with a loop is a cursor: a pointer that the loop advances.

use super::Lowering;
use super::scopes::Scope;
use crate::machine::Arg::{Imm, Use};
use crate::machine::{Class, Reg};
use foldwork_ir::{BinaryOp, BufferId, ExprId, Type};
use foldwork_passes::analysis::{split_constant, stride};

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    address: ExprId,
    /// In bytes, for each step of the loop.
    stride: ExprId,
    reg: Reg,
}

impl Lowering {
    /// An element's address, as a register and an offset that fits an instruction.
    pub(super) fn address(&mut self, buffer: BufferId, index: ExprId) -> (Reg, i64) {
        let index = self.arena.cast(Type::I64, index);
        let (rest, constant) = split_constant(&mut self.arena, index);
        let size = self.arena[buffer].ty.bytes() as i64;
        let bytes = constant.wrapping_mul(size);
        let near = bytes << 52 >> 52;
        let base = self.bases[&buffer];
        let address = self.build(rest, |rest| rest * size + base + bytes.wrapping_sub(near));
        (self.follow(address), near)
    }

    /// An element's address, for a vector access.
    pub(super) fn pointer(&mut self, buffer: BufferId, index: ExprId) -> Reg {
        match self.address(buffer, index) {
            (reg, 0) => reg,
            (reg, offset) => self.compute(Class::Int, "addi", &[Use(reg), Imm(offset)]),
        }
    }

    /// Moves this loop's counter and cursors on by `steps`.
    pub(super) fn advance(&mut self, counter: Reg, steps: ExprId) {
        let is_loop = |level: &usize| matches!(self.levels[*level].scope, Scope::Loop(_));
        let level = (0..=self.depth).rfind(is_loop).expect("a loop is open");
        for Cursor { stride, reg, .. } in self.levels[level].cursors.clone() {
            let bytes = self.arena.binary(BinaryOp::Mul, stride, steps);
            self.increase(reg, bytes);
        }
        self.increase(counter, steps);
    }

    fn follow(&mut self, address: ExprId) -> Reg {
        let direct = self.hold(address);
        self.cursor(address, direct.level).unwrap_or(direct.reg)
    }

    /// A cursor of the innermost loop in which `address` changes, if it changes evenly.
    fn cursor(&mut self, address: ExprId, known_at: usize) -> Option<Reg> {
        let (level, range) = (0..=known_at).rev().find_map(|n| match self.levels[n].scope {
            Scope::Loop(range) => Some((n, range)),
            _ => None,
        })?;
        if let Some(cursor) = self.levels[level].cursors.iter().find(|c| c.address == address) {
            return Some(cursor.reg);
        }
        let range = range?;
        let stride = stride(&mut self.arena, address, range.index)?;
        let first = self.arena.substitute(address, &[(range.index, range.start)]);
        if self.hold(first).level.max(self.hold(stride).level) >= level {
            return None;
        }
        let reg = self.at(level - 1, |this| {
            let start = this.follow(first);
            this.copy(start)
        });
        self.levels[level].cursors.push(Cursor { address, stride, reg });
        Some(reg)
    }
}
