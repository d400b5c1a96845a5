//! The stack frame. From `sp` up: saved registers, scalar slots, local memory, vector slots, and
//! local memory for vectors.

use super::Arg::{At, Def, Imm, Offset, Use};
use super::allocate::Slots;
use super::{Arg, Class, Inst, Kind, Reg, fits_immediate};
use std::collections::BTreeSet;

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
    let slots_start = 8 * saved.len() as i64;
    let locals_start = aligned(slots_start + 8 * slots.scalar);
    let vector_locals = code.iter().map(|inst| match inst.kind {
        Kind::VectorLocal(registers) => registers,
        _ => 0,
    });
    let mut frame = Frame {
        saved: saved.into_iter().collect(),
        slots_start,
        locals_start,
        fixed_bytes: aligned(locals_start + local_bytes),
        vector_slots: slots.vector,
        vectors: slots.vector + vector_locals.max().unwrap_or(0),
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
        self.move_past_vectors("sub");
        self.add(Reg::SP, Reg::SP, -self.fixed_bytes);
        for (n, reg) in (0..).zip(self.saved.clone()) {
            self.scalar(Use(reg), 8 * n);
        }
    }

    fn leave(&mut self) {
        for (n, reg) in (0..).zip(self.saved.clone()) {
            self.scalar(Def(reg), 8 * n);
        }
        self.add(Reg::SP, Reg::SP, self.fixed_bytes);
        self.move_past_vectors("add");
        self.out.push(Inst::new("ret", []));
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

    fn move_past_vectors(&mut self, name: &str) {
        // `t0` holds nothing on entry or on return.
        let bytes = Reg::fixed(Class::Int, 5);
        if self.vectors > 0 {
            self.out.push(Inst::constant(bytes, self.vectors));
            self.times_vlenb(bytes);
            self.out.push(Inst::new(name, [Def(Reg::SP), Use(Reg::SP), Use(bytes)]));
        }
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
