//! From the IR to instructions on virtual registers.
//!
//! Any statement has a scalar form. Parallel loops and the folds that split run on vectors, a strip
//! of consecutive iterations at a time.

mod address;
mod boundary;
mod control;
mod expand;
mod fold;
mod parallel;
mod scalar;
mod scopes;
mod strips;
mod vector;

use crate::machine::{Arg, Class, Function, Inst, Kind, Label, Reg, Registers};
use crate::{LEAST_VLEN, Options};
use boundary::Home;
use foldwork_ir::{Arena, BufferId, ExprId, Formula, Kernel, Range, Stmt, Term, Type, VarId};
use scopes::{Held, Level};
use std::collections::{HashMap, HashSet};

pub(crate) struct Lowered {
    pub(crate) function: Function,
    /// The code is right from this VLEN up, and refuses to run below it.
    pub(crate) least_vlen: u32,
    pub(crate) notes: Vec<String>,
}

pub(crate) fn lower(kernel: &Kernel, options: Options) -> Lowered {
    let mut lowering = Lowering {
        arena: kernel.arena.clone(),
        vlen: options.vlen.unwrap_or(LEAST_VLEN),
        lmul: options.lmul,
        levels: vec![Level::default()],
        checked_vlen: LEAST_VLEN,
        ..Lowering::default()
    };
    lowering.enter(kernel);
    lowering.block(&kernel.body);
    lowering.leave();
    let Lowering { mut levels, registers, local_bytes, labels, checked_vlen, notes, .. } = lowering;
    let function = Function { code: levels.remove(0).code, registers, local_bytes, labels };
    Lowered { function, least_vlen: checked_vlen, notes }
}

#[derive(Default)]
struct Lowering {
    arena: Arena,
    /// The least VLEN that the code may assume.
    vlen: u32,
    lmul: Option<u32>,
    /// The open scopes, outermost first, and the one to which instructions go.
    levels: Vec<Level>,
    depth: usize,
    known: HashMap<ExprId, Held>,
    vars: HashMap<VarId, Held>,
    /// Advances whenever memory may have changed.
    epoch: u32,
    /// The address of each buffer that is in scope.
    bases: HashMap<BufferId, ExprId>,
    homes: Vec<(BufferId, Home)>,
    local_bytes: i64,
    registers: Registers,
    labels: u32,
    /// Where to go to return each status other than 0.
    refusals: Vec<(i64, Label)>,
    late_requirements: i64,
    /// Conditions that hold from here on.
    required: HashSet<ExprId>,
    /// SEW / LMUL in the vector code being written, and the widest SEW in it so far.
    ratio: u32,
    widest: u32,
    /// The greatest VLEN that the code so far has tested for.
    checked_vlen: u32,
    notes: Vec<String>,
}

impl Lowering {
    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let { var, value } => self.define(*var, *value),
            Stmt::Alloc(buffer) => self.allocate(*buffer),
            Stmt::Store { buffer, index, value } => self.store(*buffer, *index, *value),
            Stmt::If { condition, then, otherwise, results }
                if otherwise.is_empty() && results.is_empty() =>
            {
                self.when(*condition, |this| this.block(then));
            }
            Stmt::If { condition, then, otherwise, results } => {
                let zeros: Vec<ExprId> =
                    results.iter().map(|join| self.arena.int(self.arena[join.var].ty, 0)).collect();
                let regs: Vec<Reg> = zeros.into_iter().map(|zero| self.variable(zero)).collect();
                self.either(*condition, |this, holds| {
                    this.block(if holds { then } else { otherwise });
                    results
                        .iter()
                        .zip(&regs)
                        .for_each(|(join, &reg)| this.set(reg, join.value(holds)));
                });
                results.iter().zip(regs).for_each(|(join, reg)| self.bind(join.var, reg));
            }
            Stmt::Require(requirement) => self.require_late(requirement),
            Stmt::Parallel(each) => self.parallel(each),
            Stmt::Fold(fold) => self.fold(fold),
            Stmt::Sort { .. } => unreachable!("sorts have been made loops"),
        }
    }

    fn emit(&mut self, inst: Inst) {
        self.levels[self.depth].code.push(inst);
    }

    fn op(&mut self, name: impl Into<String>, args: impl Into<Vec<Arg>>) {
        self.emit(Inst::new(name, args));
    }

    /// Emits a scalar instruction, and gives the new register that it writes.
    fn compute(&mut self, class: Class, name: impl Into<String>, sources: &[Arg]) -> Reg {
        let result = self.registers.fresh(class, 1);
        self.op(name, [&[Arg::Def(result)], sources].concat());
        result
    }

    fn label(&mut self, role: &'static str) -> Label {
        self.labels += 1;
        Label { role, number: self.labels }
    }

    /// Comments on the last instruction.
    fn annotate(&mut self, comment: impl Into<String>) {
        if let Some(inst) = self.levels[self.depth].code.last_mut() {
            inst.comment = comment.into();
        }
    }

    /// Comments on what follows.
    fn remark(&mut self, text: impl Into<String>) {
        self.emit(Inst::pseudo(Kind::Comment, []).because(text));
    }

    /// Tells the user, and the reader of the code.
    fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.remark(&text);
            self.notes.push(text);
        }
    }

    fn describe(&self, Range { index, start, end }: Range) -> String {
        format!(
            "{} <= {} < {}",
            self.arena.show(start),
            self.arena[index].name,
            self.arena.show(end)
        )
    }

    /// Builds an expression from `operand` with operators.
    fn build(
        &mut self,
        operand: ExprId,
        make: impl for<'f, 'a> FnOnce(Term<'f, 'a>) -> Term<'f, 'a>,
    ) -> ExprId {
        make(Formula::new(&mut self.arena).term(operand)).id
    }

    /// The number of steps, if it is a constant.
    fn trips(&self, range: Range) -> Option<i64> {
        Some(self.arena.as_int(range.end)?.checked_sub(self.arena.as_int(range.start)?)?.max(0))
    }
}

fn class_of(ty: Type) -> Class {
    if ty.is_float() { Class::Float } else { Class::Int }
}
