//! The stack frame. From `sp` up: saved registers, the size of the vectors, scalar slots, local
//! memory, vector slots, and local memory for vectors.

use super::Arg::{At, Def, Imm, Offset, Use};
use super::allocate::Slots;
use super::unwind::{self, Vectors};
use super::{Arg, Class, Inst, Kind, Reg, fits_immediate};
use std::collections::BTreeSet;

/// It holds nothing on entry or on return.
const VECTOR_BYTES: Reg = Reg::fixed(Class::Int, 5);

struct Frame {
    saved: Vec<Reg>,
    slots_start: i64,
    locals_start: i64,
    /// All but the vectors, whose size is not known until the code runs.
    fixed_bytes: i64,
    vector_slots: i64,
    vectors: i64,
    out: Vec<Inst>,
}

pub(super) fn build(code: Vec<Inst>, slots: Slots, local_bytes: i64) -> Vec<Inst> {
    let written = code.iter().filter_map(Inst::written);
    let mut saved: BTreeSet<Reg> = written.filter(|reg| reg.is_saved()).collect();
    if code.iter().any(|inst| inst.kind == Kind::Call) {
        saved.insert(Reg::RA);
    }
    let aligned = |bytes: i64| (bytes + 15) & !15;
    let vector_locals = code.iter().map(|inst| match inst.kind {
        Kind::VectorLocal(registers) => registers,
        _ => 0,
    });
    let vectors = slots.vector + vector_locals.max().unwrap_or(0);
    let slots_start = 8 * (saved.len() as i64 + i64::from(vectors > 0));
    let locals_start = aligned(slots_start + 8 * slots.scalar);
    let mut frame = Frame {
        saved: saved.into_iter().collect(),
        slots_start,
        locals_start,
        fixed_bytes: aligned(locals_start + local_bytes),
        vector_slots: slots.vector,
        vectors,
        out: Vec::with_capacity(code.len()),
    };
    if code.iter().flat_map(Inst::regs).any(|reg| reg == Reg::T5) {
        frame.out.push(Inst::copy(Reg::T5, Reg::SP).because("the arguments on the stack"));
    }
    frame.enter();
    code.into_iter().for_each(|inst| frame.place(inst));
    frame.out
}

impl Frame {
    fn enter(&mut self) {
        if self.vectors > 0 {
            self.out.push(Inst::constant(VECTOR_BYTES, self.vectors));
            self.times_vlenb(VECTOR_BYTES);
            self.out.push(Inst::new("sub", [Def(Reg::SP), Use(Reg::SP), Use(VECTOR_BYTES)]));
            self.describe(0, Vectors::In(VECTOR_BYTES));
        }
        if self.fixed_bytes == 0 {
            return;
        }
        self.add(Reg::SP, Reg::SP, -self.fixed_bytes);
        self.describe(self.fixed_bytes, Vectors::In(VECTOR_BYTES));
        if self.vectors > 0 {
            self.scalar(Use(VECTOR_BYTES), self.slots_start - 8);
            self.describe(self.fixed_bytes, Vectors::At(self.slots_start - 8));
        }
        for (n, reg) in (0..).zip(self.saved.clone()) {
            self.scalar(Use(reg), 8 * n);
            self.out.push(unwind::saved(
                reg,
                8 * n,
                (self.vectors == 0).then_some(self.fixed_bytes),
            ));
        }
    }

    fn leave(&mut self) {
        if self.fixed_bytes == 0 {
            return self.out.push(Inst::new("ret", []));
        }
        // Code that refuses a call comes after the return, and has the frame still.
        self.out.push(unwind::directive("remember_state", []));
        for (n, reg) in (0..).zip(self.saved.clone()) {
            self.scalar(Def(reg), 8 * n);
            self.out.push(unwind::directive("restore", [Use(reg)]));
        }
        if self.vectors > 0 {
            self.scalar(Def(VECTOR_BYTES), self.slots_start - 8);
        }
        self.add(Reg::SP, Reg::SP, self.fixed_bytes);
        self.describe(0, Vectors::In(VECTOR_BYTES));
        if self.vectors > 0 {
            self.out.push(Inst::new("add", [Def(Reg::SP), Use(Reg::SP), Use(VECTOR_BYTES)]));
            self.describe(0, Vectors::None);
        }
        self.out.extend([Inst::new("ret", []), unwind::directive("restore_state", [])]);
    }

    /// Says where the caller's `sp` is.
    fn describe(&mut self, bytes: i64, vectors: Vectors) {
        self.out
            .push(unwind::caller(bytes, if self.vectors > 0 { vectors } else { Vectors::None }));
    }

    fn place(&mut self, inst: Inst) {
        match (inst.kind, &inst.args[..]) {
            (Kind::Return, _) => self.leave(),
            (Kind::Local(offset), &[Def(to)]) => self.add(to, Reg::SP, self.locals_start + offset),
            (Kind::VectorLocal(_), &[Def(to)]) => self.vector_address(to, self.vector_slots),
            (Kind::Slot(slot), [arg @ (Def(reg) | Use(reg))]) if reg.class == Class::Vector => {
                self.vector(arg.clone(), reg.group, slot);
            }
            (Kind::Slot(slot), [arg]) => self.scalar(arg.clone(), self.slots_start + 8 * slot),
            _ => self.out.push(inst),
        }
    }

    /// Loads a register that `arg` writes, or stores one that it reads.
    fn scalar(&mut self, arg: Arg, offset: i64) {
        let prefix = if arg.reg().is_some_and(|reg| reg.class == Class::Float) { "f" } else { "" };
        let name = format!("{prefix}{}", if arg.writes() { "ld" } else { "sd" });
        let address = if fits_immediate(offset) {
            Offset(Reg::SP, offset)
        } else {
            self.add(Reg::T6, Reg::SP, offset);
            Offset(Reg::T6, 0)
        };
        self.out.push(Inst::new(name, [arg, address]));
    }

    fn vector_address(&mut self, to: Reg, slot: i64) {
        if slot == 0 {
            return self.add(to, Reg::SP, self.fixed_bytes);
        }
        self.out.push(Inst::constant(to, slot));
        self.times_vlenb(to);
        self.out.push(Inst::new("add", [Def(to), Use(to), Use(Reg::SP)]));
        self.add(to, to, self.fixed_bytes);
    }

    fn vector(&mut self, arg: Arg, group: u32, slot: i64) {
        self.vector_address(Reg::T5, slot);
        let (name, why) = match arg {
            Def(_) => (format!("vl{group}re8.v"), "reload"),
            _ => (format!("vs{group}r.v"), "spill"),
        };
        self.out.push(Inst::new(name, [arg, At(Reg::T5)]).because(why));
    }

    fn times_vlenb(&mut self, reg: Reg) {
        self.out.push(Inst::new("csrr", [Def(Reg::T6), Arg::text("vlenb")]));
        self.out.push(Inst::new("mul", [Def(reg), Use(reg), Use(Reg::T6)]));
    }

    fn add(&mut self, to: Reg, from: Reg, n: i64) {
        if !fits_immediate(n) {
            self.out.push(Inst::constant(Reg::T6, n));
            self.out.push(Inst::new("add", [Def(to), Use(from), Use(Reg::T6)]));
        } else if n != 0 || to != from {
            self.out.push(Inst::new("addi", [Def(to), Use(from), Imm(n)]));
        }
    }
}
