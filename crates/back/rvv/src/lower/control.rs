//! Branches and scalar loops.

use super::scopes::Scope;
use super::{Lowering, class_of};
use crate::machine::Arg::{Def, Imm, Target, Use};
use crate::machine::{Class, Inst, Label, Reg, fits_immediate};
use foldwork_ir::{CompareOp, Expr, ExprId, Range, Type, UnaryOp};

impl Lowering {
    /// Goes to `label` if `condition` is `wanted`.
    pub(super) fn branch(&mut self, condition: ExprId, wanted: bool, label: Label) {
        let (test, a, b) = self.test(condition, wanted);
        self.jump_if(test, a, b, label);
    }

    /// The branch that is taken if `condition` is `wanted`, and its operands.
    pub(super) fn test(&mut self, condition: ExprId, wanted: bool) -> (&'static str, Reg, Reg) {
        match self.arena[condition] {
            Expr::Unary(UnaryOp::Not, opposite) => self.test(opposite, !wanted),
            Expr::Compare(op, a, b) if self.arena.ty(a).is_int() => {
                let signed = self.arena.ty(a).is_signed();
                let (below, not_below) = if signed { ("blt", "bge") } else { ("bltu", "bgeu") };
                let (a, b) = (self.scalar(a), self.scalar(b));
                match (op, wanted) {
                    (CompareOp::Eq, true) | (CompareOp::Ne, false) => ("beq", a, b),
                    (CompareOp::Eq, false) | (CompareOp::Ne, true) => ("bne", a, b),
                    (CompareOp::Lt, true) => (below, a, b),
                    (CompareOp::Lt, false) => (not_below, a, b),
                    (CompareOp::Le, true) => (not_below, b, a),
                    (CompareOp::Le, false) => (below, b, a),
                }
            }
            _ => (if wanted { "bne" } else { "beq" }, self.scalar(condition), Reg::ZERO),
        }
    }

    pub(super) fn jump_if(&mut self, test: &str, a: Reg, b: Reg, label: Label) {
        self.op(test, [Use(a), Use(b), Target(label)]);
    }

    pub(super) fn jump(&mut self, label: Label) {
        self.op("j", [Target(label)]);
    }

    pub(super) fn place(&mut self, label: Label) {
        self.emit(Inst::label(label));
    }

    pub(super) fn when(&mut self, condition: ExprId, then: impl FnOnce(&mut Self)) {
        match self.arena.as_const(condition) {
            Some(truth) if truth.is_true() => self.scoped(Scope::Plain, then),
            Some(_) => {}
            None => {
                let (test, a, b) = self.test(condition, false);
                self.unless(test, a, b, then);
            }
        }
    }

    /// Runs `then` unless the branch `test` is taken.
    pub(super) fn unless(&mut self, test: &str, a: Reg, b: Reg, then: impl FnOnce(&mut Self)) {
        self.scoped(Scope::Guard, |this| {
            let done = this.label("done");
            this.jump_if(test, a, b, done);
            then(this);
            this.place(done);
        });
    }

    /// `arm` is told whether it is the one in which `condition` holds.
    pub(super) fn either(&mut self, condition: ExprId, mut arm: impl FnMut(&mut Self, bool)) {
        if let Some(truth) = self.arena.as_const(condition) {
            return self.scoped(Scope::Plain, |this| arm(this, truth.is_true()));
        }
        let (test, a, b) = self.test(condition, false);
        let (otherwise, done) = (self.label("else"), self.label("done"));
        self.scoped(Scope::Plain, |this| {
            this.jump_if(test, a, b, otherwise);
            this.scoped(Scope::Guard, |this| arm(this, true));
            this.jump(done);
            this.place(otherwise);
            this.scoped(Scope::Guard, |this| arm(this, false));
            this.place(done);
        });
    }

    pub(super) fn unless_empty(&mut self, range: Range, then: impl FnOnce(&mut Self)) {
        let has_steps = self.build(range.start, |start| start.lt(range.end));
        self.when(has_steps, then);
    }

    /// A loop that follows no range. `body` ends with the branch back to the label that it is given.
    pub(super) fn repeat(&mut self, role: &'static str, body: impl FnOnce(&mut Self, Label)) {
        self.scoped(Scope::Loop(None), |this| {
            let head = this.label(role);
            this.place(head);
            body(this, head);
        });
    }

    /// Runs `body` for each step of `range`, in order.
    pub(super) fn count(&mut self, range: Range, body: impl FnOnce(&mut Self)) {
        let range = self.pin_range(range);
        self.unless_empty(range, |this| {
            let (index, end) = (this.variable(range.start), this.scalar(range.end));
            this.scoped(Scope::Loop(Some(range)), |this| {
                let (head, one) = (this.label("loop"), this.arena.constant(1i64));
                this.place(head);
                this.bind(range.index, index);
                body(this);
                this.advance(index, one);
                this.jump_if("blt", index, end, head);
                this.annotate(format!("next {}", this.arena[range.index].name));
            });
        });
    }

    /// Runs `body` on each `size` steps of `range`, which is not empty.
    pub(super) fn each_block(
        &mut self,
        range: Range,
        size: i64,
        body: impl FnOnce(&mut Self, Range),
    ) {
        let (at, last) = (self.variable(range.start), self.scalar(range.end));
        self.repeat("block", |this, head| {
            let start = this.name("block", at, Type::I64);
            let end = this.build(range.end, |end| (end - start).min(size) + start);
            let next = this.scalar(end);
            body(this, Range { start, end, ..range });
            this.emit(Inst::copy(at, next));
            this.jump_if("blt", at, last, head);
        });
    }

    /// A register of its own, which starts with the value of `id` and may be changed.
    pub(super) fn variable(&mut self, id: ExprId) -> Reg {
        let reg = self.registers.fresh(class_of(self.arena.ty(id)), 1);
        self.set(reg, id);
        reg
    }

    pub(super) fn set(&mut self, reg: Reg, id: ExprId) {
        let inst = match self.arena.as_const(id) {
            Some(value) if reg.class == Class::Int => Inst::constant(reg, value.bits() as i64),
            _ => Inst::copy(reg, self.scalar(id)),
        };
        self.emit(inst);
    }

    pub(super) fn copy(&mut self, from: Reg) -> Reg {
        let to = self.registers.fresh(from.class, from.group);
        self.emit(Inst::copy(to, from));
        to
    }

    pub(super) fn increase(&mut self, reg: Reg, amount: ExprId) {
        let (name, amount) = match (self.arena.as_int(amount), self.arena[amount]) {
            (Some(n), _) if fits_immediate(n) => ("addi", Imm(n)),
            (_, Expr::Unary(UnaryOp::Neg, opposite)) => ("sub", Use(self.scalar(opposite))),
            _ => ("add", Use(self.scalar(amount))),
        };
        self.op(name, [Def(reg), Use(reg), amount]);
    }

    /// Gives each state its next value, all at once.
    pub(super) fn assign(&mut self, states: &[Reg], mut nexts: Vec<Reg>) {
        for (state, next) in states.iter().zip(&mut nexts) {
            if next != state && states.contains(next) {
                *next = self.copy(*next);
            }
        }
        states.iter().zip(nexts).for_each(|(&state, next)| self.emit(Inst::copy(state, next)));
    }
}
