//! Conversions between the types of lanes. One instruction at most halves or doubles a float's width.

use super::{Shape, Strip};
use crate::lower::{Lowering, expand};
use crate::machine::Arg::{Imm, Use};
use crate::machine::Reg;
use foldwork_ir::{ExprId, Type, UnaryOp};
use std::cmp::Ordering;

impl Lowering {
    pub(super) fn vector_cast(&mut self, strip: &mut Strip, to: Type, a: ExprId) -> Reg {
        let (from, shape) = (self.arena.ty(a), strip.shape);
        if from == Type::Bool {
            let [one, zero] = [1, 0].map(|n| self.arena.int(to, n));
            return self.merge(strip, a, one, zero);
        }
        if from.is_float() && to.is_int() {
            // The conversions that truncate would do, but qemu 7.2 aborts on them.
            let (number, via) = expand::convertible(&mut self.arena, a, to);
            let whole = self.arena.unary(UnaryOp::Trunc, number);
            let whole = self.vector(strip, whole);
            let converted = self.convert(shape, whole, from, via);
            return self.resize(shape, converted, via, to);
        }
        let reg = self.vector(strip, a);
        if to.is_int() {
            return self.resize(shape, reg, from, to);
        }
        if from.bits() >= 32 {
            return self.convert(shape, reg, from, to);
        }
        let wide = self.resize(shape, reg, from, Type::I32);
        self.convert(shape, wide, Type::I32, to)
    }

    /// Between types of 32 or 64 bits, one of which is a float.
    fn convert(&mut self, shape: Shape, reg: Reg, from: Type, to: Type) -> Reg {
        let letters = |ty: Type| match ty {
            Type::F32 | Type::F64 => "f",
            _ if ty.is_signed() => "x",
            _ => "xu",
        };
        let types = format!("{}.{}", letters(to), letters(from));
        match to.bits().cmp(&from.bits()) {
            Ordering::Equal => self.lanewise(shape, to, format!("vfcvt.{types}.v"), &[Use(reg)]),
            Ordering::Greater => {
                self.reshape(shape, 32, to, format!("vfwcvt.{types}.v"), &[Use(reg)])
            }
            Ordering::Less => self.reshape(shape, 32, to, format!("vfncvt.{types}.w"), &[Use(reg)]),
        }
    }

    /// Between integer types.
    pub(super) fn resize(&mut self, shape: Shape, mut reg: Reg, from: Type, to: Type) -> Reg {
        if to.bits() > from.bits() {
            let extension = if from.is_signed() { "s" } else { "z" };
            let name = format!("v{extension}ext.vf{}", to.bits() / from.bits());
            return self.reshape(shape, to.bits(), to, name, &[Use(reg)]);
        }
        for ty in [Type::I32, Type::I16, Type::I8] {
            if (to.bits()..from.bits()).contains(&ty.bits()) {
                reg = self.reshape(shape, ty.bits(), ty, "vnsrl.wi", &[Use(reg), Imm(0)]);
            }
        }
        reg
    }
}
