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
use foldwork_abi::Export;
use foldwork_ir::{Arena, BufferId, ExprId, Formula, Kernel, Range, Stmt, Term, Type, VarId};
use scopes::{Held, Level};
use std::collections::{HashMap, HashSet};
use vector::Peak;

pub(crate) struct Lowered {
    pub(crate) function: Function,
    pub(crate) needs: Needs,
    pub(crate) notes: Vec<String>,
}

/// What the code asks of the machine, beyond V.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// It is right from this VLEN up, and refuses to run below it.
    pub(crate) vlen: u32,
    pub(crate) zvfh: bool,
}

pub(crate) fn lower(kernel: &Kernel, options: Options, export: &Export) -> Lowered {
    let mut lowering = Lowering {
        arena: kernel.arena.clone(),
        vlen: options.vlen.unwrap_or(LEAST_VLEN),
        lmul: options.lmul,
        any_order: options.any_order,
        has_zvfh: !options.lacks_zvfh,
        levels: vec![Level::default()],
        used: kernel
            .arena
            .nodes_in(&kernel.body)
            .into_iter()
            .filter_map(|id| kernel.arena.as_var(id))
            .collect(),
        checked_vlen: LEAST_VLEN,
        ..Lowering::default()
    };
    lowering.enter(kernel, export);
    lowering.block(&kernel.body);
    lowering.leave(export.returns);
    let needs = Needs { vlen: lowering.checked_vlen, zvfh: lowering.uses_halves };
    let Lowering { mut levels, registers, local_bytes, labels, notes, .. } = lowering;
    let function = Function { code: levels.remove(0).code, registers, local_bytes, labels };
    Lowered { function, needs, notes }
}

#[derive(Default)]
struct Lowering {
    arena: Arena,
    /// The least VLEN that the code may assume.
    vlen: u32,
    lmul: Option<u32>,
    any_order: bool,
    has_zvfh: bool,
    uses_halves: bool,
    /// The open scopes, outermost first, and the one to which instructions go.
    levels: Vec<Level>,
    depth: usize,
    known: HashMap<ExprId, Held>,
    vars: HashMap<VarId, Held>,
    /// The kernel's variables that something reads.
    used: HashSet<VarId>,
    /// Advances whenever memory may have changed.
    epoch: u32,
    /// The address of each buffer that is in scope.
    bases: HashMap<BufferId, ExprId>,
    homes: Vec<(BufferId, Home)>,
    local_bytes: i64,
    /// The output that is returned, and the register that stands for its element.
    result: Option<(BufferId, Reg)>,
    /// Those that still hold.
    peaks: Vec<Peak>,
    /// Each group that is part of a greater one, with that and its place in it.
    halves: HashMap<Reg, (Reg, u32)>,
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
        self.forget_peaks_in_memory();
        for stmt in block {
            if stmt.blocks().iter().any(|inner| inner.len() > 1) {
                self.forget_peaks_in_memory();
            }
            self.stmt(stmt);
            if !self.peaks.is_empty() && !stmt.writes().is_empty() {
                self.forget_peaks_in_memory();
            }
        }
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

    fn emit(&mut self, mut inst: Inst) {
        for arg in &mut inst.args {
            if let Some(&(whole, place)) = arg.reg().and_then(|reg| self.halves.get(&reg)) {
                *arg = Arg::Part(whole, place);
            }
        }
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
