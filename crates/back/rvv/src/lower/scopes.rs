//! Nested scopes, which hoist: an expression is computed in the outermost scope that has its operands.
//!
//! Each open scope collects its own code, which joins its parent's when it closes. So code added to
//! an outer scope runs before everything that is open within it, and a branch that skips code must
//! stand inside the scope that it skips.

use super::Lowering;
use super::address::Cursor;
use crate::machine::{Inst, Reg};
use foldwork_ir::{Expr, ExprId, Range, Type, VarId};

#[derive(Clone, Copy, Default)]
pub(super) enum Scope {
    #[default]
    Plain,
    /// It may not run at all, so no load leaves it.
    Guard,
    /// It runs at least once. Cursors follow the index of its range.
    Loop(Option<Range>),
}

#[derive(Default)]
pub(super) struct Level {
    pub(super) scope: Scope,
    pub(super) code: Vec<Inst>,
    pub(super) cursors: Vec<Cursor>,
    computed: Vec<ExprId>,
}

/// A scalar in a register.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub(super) reg: Reg,
    /// The depth of the scope in which it is known.
    pub(super) level: usize,
    epoch: u32,
}

/// A point to which lowering can go back.
pub(super) struct Mark {
    lengths: Vec<[usize; 3]>,
    notes: usize,
    refusals: usize,
    local_bytes: i64,
    checked_vlen: u32,
}

impl Lowering {
    pub(super) fn scoped<T>(&mut self, scope: Scope, inner: impl FnOnce(&mut Self) -> T) -> T {
        if matches!(scope, Scope::Loop(_)) {
            self.epoch += 1;
        }
        self.levels.push(Level { scope, ..Level::default() });
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        let level = self.levels.pop().expect("it was pushed above");
        for id in &level.computed {
            self.known.remove(id);
        }
        self.levels[self.depth].code.extend(level.code);
        result
    }

    /// Adds to an outer scope. `inner` opens none.
    pub(super) fn at<T>(&mut self, level: usize, inner: impl FnOnce(&mut Self) -> T) -> T {
        let depth = std::mem::replace(&mut self.depth, level);
        let result = inner(self);
        self.depth = depth;
        result
    }

    pub(super) fn lookup(&self, id: ExprId) -> Option<Held> {
        if let Expr::Var(var) = self.arena[id] {
            return Some(self.vars[&var]);
        }
        let fresh = |held: &Held| held.epoch == self.epoch || !self.arena.is_volatile(id);
        self.known.get(&id).copied().filter(|held| held.level <= self.depth && fresh(held))
    }

    pub(super) fn remember(&mut self, id: ExprId, reg: Reg) {
        self.known.insert(id, Held { reg, level: self.depth, epoch: self.epoch });
        self.levels[self.depth].computed.push(id);
    }

    /// The best scope in which to compute `id`, whose operands are known.
    pub(super) fn level_for(&self, id: ExprId) -> usize {
        let level = |id| self.lookup(id).map_or(self.depth, |held| held.level);
        let operands = self.arena[id].operands().map(level).max().unwrap_or(0);
        let inner = operands + 1..=self.depth;
        let mut guards = inner.filter(|&n| matches!(self.levels[n].scope, Scope::Guard));
        match self.arena[id] {
            Expr::Load(buffer, _) if self.arena[buffer].is_writable() => self.depth,
            Expr::Load(..) => guards.next_back().unwrap_or(operands),
            // Leaving a guard gains nothing unless it leaves a loop too.
            _ => {
                let is_loop = |level: &Level| matches!(level.scope, Scope::Loop(_));
                let outside_loops = |&n: &usize| !self.levels[operands + 1..n].iter().any(is_loop);
                guards.take_while(outside_loops).last().unwrap_or(operands)
            }
        }
    }

    /// Until this scope closes, `reg` may change only where `var` and its users are needed no more.
    pub(super) fn bind(&mut self, var: VarId, reg: Reg) {
        self.vars.insert(var, Held { reg, level: self.depth, epoch: self.epoch });
    }

    pub(super) fn define(&mut self, var: VarId, value: ExprId) {
        let reg = self.scalar(value);
        self.bind(var, reg);
    }

    /// An expression for what `reg` holds now.
    pub(super) fn name(&mut self, name: &str, reg: Reg, ty: Type) -> ExprId {
        let var = self.arena.new_var(name, ty);
        self.bind(var, reg);
        self.arena.var(var)
    }

    /// An expression for the value that `id` has now, which no store can change.
    pub(super) fn pin(&mut self, id: ExprId) -> ExprId {
        if !self.arena.is_volatile(id) {
            return id;
        }
        let reg = self.scalar(id);
        self.name(&self.arena.show(id), reg, self.arena.ty(id))
    }

    pub(super) fn pin_range(&mut self, range: Range) -> Range {
        Range { start: self.pin(range.start), end: self.pin(range.end), ..range }
    }

    pub(super) fn mark(&self) -> Mark {
        let lengths = |level: &Level| [level.code.len(), level.cursors.len(), level.computed.len()];
        Mark {
            lengths: self.levels.iter().map(lengths).collect(),
            notes: self.notes.len(),
            refusals: self.refusals.len(),
            local_bytes: self.local_bytes,
            checked_vlen: self.checked_vlen,
        }
    }

    /// What this scope has gained since `mark`.
    pub(super) fn code_since(&self, mark: &Mark) -> &[Inst] {
        &self.levels[self.depth].code[mark.lengths[self.depth][0]..]
    }

    pub(super) fn rewind(&mut self, mark: &Mark) {
        for (level, &[code, cursors, computed]) in self.levels.iter_mut().zip(&mark.lengths) {
            level.code.truncate(code);
            level.cursors.truncate(cursors);
            for id in level.computed.drain(computed..) {
                self.known.remove(&id);
            }
        }
        self.notes.truncate(mark.notes);
        self.refusals.truncate(mark.refusals);
        (self.local_bytes, self.checked_vlen) = (mark.local_bytes, mark.checked_vlen);
    }
}
