//! What the function does with its caller: arguments, refusals, temporary memory, the status.

use super::{Lowering, class_of};
use crate::machine::Arg::{Def, Offset, Table, Use};
use crate::machine::{Arg, Class, Inst, Kind, Label, Reg};
use foldwork_abi::{Export, Returns, Slot, Takes};
use foldwork_ir::{
    BinaryOp, BufferId, Expr, ExprId, Kernel, Requirement, Role, Stmt, Stored, Type, each_stmt,
};

const CANNOT_SERVE: i64 = 1;
/// Its status is that of `CANNOT_SERVE`. Without a status, it must not pass for a call with nothing to do.
pub(super) const VLEN_TOO_SMALL: i64 = -1;
const OUT_OF_MEMORY: i64 = 2;
const FIRST_LATE_REQUIREMENT: i64 = 3;

/// The most stack that temporary buffers take.
const LOCAL_BYTES: i64 = 32 << 10;

/// Where a temporary buffer lives.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Local(i64),
    /// A block that grows as needed, and is freed on return.
    Heap {
        pointer: Reg,
        capacity: Reg,
    },
}

impl Lowering {
    pub(super) fn enter(&mut self, kernel: &Kernel, export: &Export) {
        self.take_arguments(export);
        if let Returns::Value(buffer, stored) = export.returns {
            self.result = Some((buffer, self.registers.fresh(class_of(stored.raw_type()), 1)));
        }
        each_stmt(&kernel.body, &mut |stmt| {
            if let Stmt::Alloc(buffer) = stmt {
                self.find_home(*buffer);
            }
        });
        for (id, buffer) in kernel.arena.buffers() {
            match buffer.role {
                Role::Input | Role::Output | Role::Temp => {}
                Role::Table(_) => {
                    let reg = self.compute(Class::Int, "lla", &[Table(id)]);
                    self.set_base(id, reg);
                }
            }
        }
        for requirement in &kernel.requires {
            self.require(requirement, CANNOT_SERVE);
        }
        let arrays = kernel.inputs().chain(kernel.outputs());
        let mut extents: Vec<ExprId> = arrays.flat_map(|id| self.arena[id].shape.clone()).collect();
        extents.sort_unstable();
        extents.dedup();
        extents.into_iter().for_each(|extent| self.check_extent(extent));
    }

    pub(super) fn leave(&mut self, returns: Returns) {
        let (status, exit) = (self.registers.fresh(Class::Int, 1), self.label("exit"));
        self.emit(Inst::constant(status, 0));
        self.place(exit);
        for (_, home) in self.homes.clone() {
            if let Home::Heap { pointer, .. } = home {
                self.call("free", pointer);
            }
        }
        match (returns, self.result) {
            (Returns::Status, _) => self.emit(Inst::copy(Reg::A0, status)),
            (Returns::Value(_, stored), Some((_, result))) => self.give(result, stored),
            _ => {}
        }
        self.emit(Inst::pseudo(Kind::Return, []));
        for (n, label) in self.refusals.clone() {
            self.place(label);
            if returns != Returns::Status && n != CANNOT_SERVE {
                self.emit(
                    Inst::new("unimp", []).because("there is no status to tell the caller by"),
                );
                continue;
            }
            self.emit(Inst::constant(status, n.abs()));
            if let (Returns::Value(_, stored), Some((_, result))) = (returns, self.result) {
                let bits = self.registers.fresh(Class::Int, 1);
                let (refusal, is_float) = (Returns::refusal(stored), result.class == Class::Float);
                self.emit(Inst::constant(bits, if is_float { -1 } else { refusal.bits() as i64 }));
                let refusal = if is_float { self.reinterpret(bits, refusal.ty()) } else { bits };
                self.emit(Inst::copy(result, refusal));
            }
            self.jump(exit);
        }
    }

    /// Puts the result where the caller looks for it.
    fn give(&mut self, mut result: Reg, stored: Stored) {
        if stored.is_half_width_float() {
            let ones = self.registers.fresh(Class::Int, 1);
            self.emit(Inst::constant(ones, -1 << 16));
            let boxed = self.compute(Class::Int, "or", &[Use(result), Use(ones)]);
            result = self.reinterpret(boxed, Type::F32);
        } else if stored == Stored::As(Type::U32) {
            result = self.wrap(result, Type::I32);
        }
        self.emit(Inst::copy(Reg::fixed(result.class, 10), result));
    }

    /// Where to go to return `status`.
    pub(super) fn refusal(&mut self, status: i64) -> Label {
        if let Some(&(_, label)) = self.refusals.iter().find(|(n, _)| *n == status) {
            return label;
        }
        let label = self.label("refuse");
        self.refusals.push((status, label));
        label
    }

    pub(super) fn require_late(&mut self, requirement: &Requirement) {
        self.require(requirement, FIRST_LATE_REQUIREMENT + self.late_requirements);
        self.late_requirements += 1;
    }

    /// Reserves stack, and gives its offset.
    pub(super) fn reserve(&mut self, bytes: i64) -> i64 {
        let offset = self.local_bytes;
        self.local_bytes += (bytes + 15) & !15;
        offset
    }

    pub(super) fn local(&mut self, offset: i64) -> Reg {
        self.locate(Kind::Local(offset))
    }

    /// The address of a place in the frame.
    pub(super) fn locate(&mut self, place: Kind) -> Reg {
        let reg = self.registers.fresh(Class::Int, 1);
        self.emit(Inst::pseudo(place, [Def(reg)]));
        reg
    }

    pub(super) fn allocate(&mut self, buffer: BufferId) {
        let home = self.homes.iter().find(|(id, _)| *id == buffer).expect("each has a home").1;
        let base = match home {
            Home::Local(offset) => self.local(offset),
            Home::Heap { pointer, capacity } => {
                self.remark(format!("Make room for {}.", self.arena[buffer].name));
                let (bytes, fail) = (self.byte_count(buffer), self.refusal(OUT_OF_MEMORY));
                self.unless("bgeu", capacity, bytes, |this| {
                    this.call("free", pointer);
                    this.call("malloc", bytes);
                    this.emit(Inst::copy(pointer, Reg::A0));
                    this.jump_if("beq", pointer, Reg::ZERO, fail);
                    this.emit(Inst::copy(capacity, bytes));
                });
                pointer
            }
        };
        self.set_base(buffer, base);
    }

    /// By the LP64D convention: floats that find no register of their own go as integers do.
    fn take_arguments(&mut self, export: &Export) {
        let (mut ints, mut floats) = (0, 0);
        let mut regs = Vec::new();
        for slot in &export.arguments {
            let is_float = !slot.is_pointer && slot.stored.value_type().is_float() && floats < 8;
            let (class, used) =
                if is_float { (Class::Float, &mut floats) } else { (Class::Int, &mut ints) };
            regs.push(match *used {
                n @ 0..8 => self.copy(Reg::fixed(class, 10 + n)),
                n => self.stack_argument(8 * i64::from(n - 8)),
            });
            *used += 1;
        }
        for (slot, reg) in export.arguments.iter().zip(regs) {
            match slot.takes {
                Takes::Nothing => {}
                Takes::Array(buffer) => self.set_base(buffer, reg),
                Takes::Parameter(var) => {
                    let value = self.parameter(slot, reg);
                    self.bind(var, value);
                }
            }
        }
    }

    /// A scalar argument as all scalars are held. That of a 16-bit float is its bits.
    fn parameter(&mut self, slot: &Slot, reg: Reg) -> Reg {
        let ty = slot.stored.raw_type();
        if slot.is_pointer {
            return self.load(ty, reg, 0);
        } else if slot.stored.is_half_width_float() {
            let bits =
                if reg.class == Class::Float { self.reinterpret(reg, Type::I32) } else { reg };
            return self.wrap(bits, ty);
        }
        match ty {
            _ if ty.is_float() && reg.class == Class::Int => self.reinterpret(reg, ty),
            Type::U32 => self.wrap(reg, ty),
            _ => reg,
        }
    }

    fn stack_argument(&mut self, offset: i64) -> Reg {
        const WINDOW: i64 = 1024;
        if offset > 0 && offset % WINDOW == 0 {
            self.op("addi", [Def(Reg::T5), Use(Reg::T5), Arg::Imm(WINDOW)]);
        }
        self.compute(Class::Int, "ld", &[Offset(Reg::T5, offset % WINDOW)])
    }

    fn set_base(&mut self, buffer: BufferId, reg: Reg) {
        let base = self.name(&self.arena[buffer].name.clone(), reg, Type::I64);
        self.bases.insert(buffer, base);
    }

    fn find_home(&mut self, buffer: BufferId) {
        let size = self.arena[buffer].ty.bytes() as i64;
        let bytes = self.arena[buffer].shape.iter().try_fold(size, |bytes, &extent| {
            bytes.checked_mul(self.arena.as_int(extent).filter(|&n| n >= 0)?)
        });
        let home = match bytes {
            Some(bytes) if bytes <= LOCAL_BYTES - self.local_bytes => {
                Home::Local(self.reserve(bytes))
            }
            _ => Home::Heap { pointer: self.copy(Reg::ZERO), capacity: self.copy(Reg::ZERO) },
        };
        self.homes.push((buffer, home));
    }

    fn require(&mut self, requirement: &Requirement, status: i64) {
        let condition = requirement.condition;
        if self.depth == 0 && !self.arena.is_volatile(condition) && !self.required.insert(condition)
        {
            return;
        }
        let fail = self.refusal(status);
        self.branch(condition, false, fail);
        self.annotate(format!("needs {}", requirement.text));
    }

    fn check_extent(&mut self, extent: ExprId) {
        let is_given = |id| match self.arena[id] {
            Expr::Const(value) => value.as_int() < 0,
            expr => matches!(expr, Expr::Var(_) | Expr::Load(..)),
        };
        let is_clamped = matches!(self.arena[extent], Expr::Binary(BinaryOp::Max, _, least) if self.arena.as_int(least) == Some(0));
        if !is_clamped && self.arena.nodes([extent]).into_iter().any(is_given) {
            let condition = self.build(extent, |extent| extent.ge(0));
            let text = format!("{} >= 0", self.arena.show(extent));
            self.require(&Requirement { condition, text }, CANNOT_SERVE);
        }
    }

    fn byte_count(&mut self, buffer: BufferId) -> Reg {
        let size = self.arena.constant(self.arena[buffer].ty.bytes() as i64);
        let mut bytes = self.scalar(size);
        for extent in self.arena[buffer].shape.clone() {
            self.check_extent(extent);
            let factors = [Use(bytes), Use(self.scalar(extent))];
            let overflow = self.compute(Class::Int, "mulhu", &factors);
            let fail = self.refusal(OUT_OF_MEMORY);
            self.jump_if("bne", overflow, Reg::ZERO, fail);
            bytes = self.compute(Class::Int, "mul", &factors);
        }
        bytes
    }

    fn call(&mut self, function: &str, argument: Reg) {
        self.emit(Inst::copy(Reg::A0, argument));
        self.emit(Inst { kind: Kind::Call, ..Inst::new("call", [Arg::text(function)]) });
    }
}
