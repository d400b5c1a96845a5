//! Expressions in scalar registers. An integer is always held extended to 64 bits as its type says.

use super::scopes::Held;
use super::{Lowering, class_of, expand};
use crate::machine::Arg::{Imm, Offset, Use};
use crate::machine::{Arg, Class, Inst, Reg, fits_immediate};
use foldwork_ir::{BinaryOp, BufferId, CompareOp, Expr, ExprId, Type, UnaryOp, Value};

impl Lowering {
    /// The register that holds `id`. It is shared, and must not be changed.
    pub(super) fn scalar(&mut self, id: ExprId) -> Reg {
        self.hold(id).reg
    }

    pub(super) fn hold(&mut self, root: ExprId) -> Held {
        for id in self.arena.post_order([root], |id| self.lookup(id).is_some()) {
            if self.lookup(id).is_none() {
                self.at(self.level_for(id), |this| {
                    let reg = this.node(id);
                    this.remember(id, reg);
                });
            }
        }
        self.lookup(root).expect("it was just computed")
    }

    pub(super) fn number(&mut self, n: i64) -> Reg {
        let id = self.arena.constant(n);
        self.scalar(id)
    }

    pub(super) fn store(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        if let Some((_, result)) = self.result.filter(|result| result.0 == buffer) {
            return self.set(result, value);
        }
        let (reg, (base, offset)) = (self.scalar(value), self.address(buffer, index));
        self.op(access("s", self.arena.ty(value)), [Use(reg), Offset(base, offset)]);
        self.annotate(self.element(buffer, index));
        self.epoch += 1;
    }

    pub(super) fn load(&mut self, ty: Type, base: Reg, offset: i64) -> Reg {
        let extension = if ty == ty.unsigned() && ty != Type::U64 { "u" } else { "" };
        self.compute(class_of(ty), access("l", ty) + extension, &[Offset(base, offset)])
    }

    /// An element as a comment names it.
    pub(super) fn element(&self, buffer: BufferId, index: ExprId) -> String {
        format!("{}[{}]", self.arena[buffer].name, self.arena.show(index))
    }

    /// Keeps the low bits that `ty` has.
    pub(super) fn wrap(&mut self, reg: Reg, ty: Type) -> Reg {
        match ty {
            Type::I64 | Type::U64 => reg,
            Type::I32 => self.int("addiw", &[Use(reg), Imm(0)]),
            Type::U8 => self.int("andi", &[Use(reg), Imm(0xff)]),
            _ => {
                let spare = Imm(64 - i64::from(ty.bits()));
                let high = self.int("slli", &[Use(reg), spare.clone()]);
                self.int(if ty.is_signed() { "srai" } else { "srli" }, &[Use(high), spare])
            }
        }
    }

    /// Moves bits from an integer to a float, or back.
    pub(super) fn reinterpret(&mut self, reg: Reg, to: Type) -> Reg {
        let width = if to.bits() == 32 { "w" } else { "d" };
        if to.is_float() {
            return self.compute(Class::Float, format!("fmv.{width}.x"), &[Use(reg)]);
        }
        let bits = self.int(format!("fmv.x.{width}"), &[Use(reg)]);
        if to == Type::U32 { self.wrap(bits, to) } else { bits }
    }

    fn int(&mut self, name: impl Into<String>, sources: &[Arg]) -> Reg {
        self.compute(Class::Int, name, sources)
    }

    fn node(&mut self, id: ExprId) -> Reg {
        if let Some(expanded) = expand::expansion(&mut self.arena, id) {
            return self.scalar(expanded);
        }
        let ty = self.arena.ty(id);
        match self.arena[id] {
            Expr::Const(value) => self.constant(value),
            Expr::Var(var) => self.vars[&var].reg,
            Expr::Subscript(..) => unreachable!("subscripts have been flattened"),
            Expr::VScale => {
                let bytes = self.int("csrr", &[Arg::text("vlenb")]);
                self.int("srli", &[Use(bytes), Imm(3)])
            }
            Expr::Load(buffer, index) => {
                let (base, offset) = self.address(buffer, index);
                let reg = self.load(ty, base, offset);
                self.annotate(self.element(buffer, index));
                reg
            }
            Expr::Unary(op, a) => self.unary(op, a),
            Expr::Binary(op, a, b) if ty.is_float() => {
                let sources = [Use(self.scalar(a)), Use(self.scalar(b))];
                self.compute(Class::Float, format!("f{}.{}", stem(op), precision(ty)), &sources)
            }
            Expr::Binary(op, a, b) => self.integer_binary(op, a, b),
            Expr::Compare(op, a, b) => self.compare(op, a, b),
            Expr::Select(condition, a, b) => self.choose(condition, a, b),
            Expr::Cast(to, a) => self.cast(to, a),
            Expr::Bitcast(to, a) => {
                let reg = self.scalar(a);
                self.reinterpret(reg, to)
            }
        }
    }

    fn constant(&mut self, value: Value) -> Reg {
        let ty = value.ty();
        if ty.is_float() {
            let bits = self.arena.constant(Value::from_bits(ty.signed(), value.bits()));
            let bits = self.scalar(bits);
            let reg = self.reinterpret(bits, ty);
            self.annotate(value.to_string());
            return reg;
        }
        if value.bits() == 0 {
            return Reg::ZERO;
        }
        let reg = self.registers.fresh(Class::Int, 1);
        self.emit(Inst::constant(reg, value.bits() as i64));
        reg
    }

    fn unary(&mut self, op: UnaryOp, a: ExprId) -> Reg {
        let (ty, a) = (self.arena.ty(a), Use(self.scalar(a)));
        let name = format!("{op:?}").to_lowercase();
        match ty {
            Type::Bool => self.int("xori", &[a, Imm(1)]),
            Type::F32 | Type::F64 => {
                self.compute(Class::Float, format!("f{name}.{}", precision(ty)), &[a])
            }
            _ => {
                let reg = self.int(name, &[a]);
                self.wrap(reg, ty)
            }
        }
    }

    fn integer_binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId) -> Reg {
        use BinaryOp::*;
        let ty = self.arena.ty(a);
        let b = match op {
            Min | Max => {
                let (low, high) = if op == Min { (a, b) } else { (b, a) };
                let keeps = self.arena.compare(CompareOp::Le, low, high);
                return self.choose(keeps, a, b);
            }
            Div | Rem => expand::divisor(&mut self.arena, b),
            Shl | Shr => self.build(b, |count| count & i64::from(ty.bits() - 1)),
            _ => b,
        };
        let name = match op {
            Div | Rem if !ty.is_signed() => format!("{}u", stem(op)),
            Shr if ty.is_signed() => "sra".into(),
            _ => stem(op).into(),
        };
        let (name, right) = match (op, self.arena.as_int(b)) {
            (Mul, Some(n)) if n > 0 && n.count_ones() == 1 => {
                ("slli".into(), Imm(n.ilog2().into()))
            }
            (Add | And | Or | Xor | Shl | Shr, Some(n)) if fits_immediate(n) => {
                (name + "i", Imm(n))
            }
            _ => (name, Use(self.scalar(b))),
        };
        let sources = [Use(self.scalar(a)), right];
        match op {
            And | Or | Xor | Shr | Rem => self.int(name, &sources),
            _ if ty == Type::I32 => self.int(name + "w", &sources),
            _ => {
                let reg = self.int(name, &sources);
                self.wrap(reg, ty)
            }
        }
    }

    fn compare(&mut self, op: CompareOp, a: ExprId, b: ExprId) -> Reg {
        let ty = self.arena.ty(a);
        let (a, b) = (Use(self.scalar(a)), Use(self.scalar(b)));
        let below = if ty.is_signed() { "slt" } else { "sltu" };
        let opposite = match op {
            CompareOp::Ne if ty.is_float() => self.int(format!("feq.{}", precision(ty)), &[a, b]),
            _ if ty.is_float() => {
                return self.int(format!("f{op:?}.{}", precision(ty)).to_lowercase(), &[a, b]);
            }
            CompareOp::Eq | CompareOp::Ne => {
                let difference = self.int("xor", &[a, b]);
                let name = if op == CompareOp::Eq { "seqz" } else { "snez" };
                return self.int(name, &[Use(difference)]);
            }
            CompareOp::Lt => return self.int(below, &[a, b]),
            CompareOp::Le => self.int(below, &[b, a]),
        };
        self.int("xori", &[Use(opposite), Imm(1)])
    }

    /// Everything is computed before the branch, so that the branch skips only a move.
    fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> Reg {
        let (test, a, b) = self.test(condition, true);
        let (then, otherwise) = (self.scalar(then), self.scalar(otherwise));
        let (result, chosen) = (self.copy(then), self.label("chosen"));
        self.jump_if(test, a, b, chosen);
        self.emit(Inst::copy(result, otherwise));
        self.place(chosen);
        result
    }

    fn cast(&mut self, to: Type, a: ExprId) -> Reg {
        let (from, reg) = (self.arena.ty(a), self.scalar(a));
        match (from.is_float(), to.is_float()) {
            (_, true) => {
                let source = match from {
                    Type::F32 | Type::F64 => precision(from),
                    Type::U64 => "lu",
                    _ => "l",
                };
                self.compute(Class::Float, format!("fcvt.{}.{source}", precision(to)), &[Use(reg)])
            }
            (true, false) => {
                let (number, via) = expand::convertible(&mut self.arena, a, to);
                let width = if via.bits() == 32 { "w" } else { "l" };
                let sign = if via.is_signed() { "" } else { "u" };
                let sources = [Use(self.scalar(number)), Arg::text("rtz")];
                let reg = self.int(format!("fcvt.{width}{sign}.{}", precision(from)), &sources);
                if to == Type::U32 { self.wrap(reg, to) } else { reg }
            }
            (false, false) => {
                let ((least, greatest), (low, high)) = (from.int_range(), to.int_range());
                if low <= least && greatest <= high { reg } else { self.wrap(reg, to) }
            }
        }
    }
}

/// What the scalar and the vector mnemonics of an operation share.
pub(super) fn stem(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "add",
        Sub => "sub",
        Mul => "mul",
        Div => "div",
        Rem => "rem",
        Min | Minimum | MinBytes => "min",
        Max | Maximum | MaxBytes => "max",
        And => "and",
        Or => "or",
        Xor => "xor",
        Shl => "sll",
        Shr => "srl",
    }
}

pub(super) fn precision(ty: Type) -> &'static str {
    if ty == Type::F32 { "s" } else { "d" }
}

/// The mnemonic of a load (`l`) or a store (`s`).
pub(super) fn access(direction: &str, ty: Type) -> String {
    let width = ["b", "h", "w", "d"][ty.bytes().ilog2() as usize];
    format!("{}{direction}{width}", if ty.is_float() { "f" } else { "" })
}
