//! Operations on lanes of one width. An operand that is the same in every lane is given as a scalar.

use super::Strip;
use crate::lower::scalar::stem;
use crate::lower::{Lowering, expand};
use crate::machine::Arg::{Both, Choice, Imm, Use};
use crate::machine::{Arg, Inst, Reg};
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp};

impl Lowering {
    pub(super) fn vector_unary(&mut self, strip: &mut Strip, op: UnaryOp, a: ExprId) -> Reg {
        let ty = self.arena.ty(a);
        let name = match ty {
            Type::Bool => "vmnot.m".into(),
            Type::F32 | Type::F64 => format!("vf{op:?}.v").to_lowercase(),
            _ => format!("v{op:?}.v").to_lowercase(),
        };
        let source = Use(self.vector(strip, a));
        self.lanewise(strip.shape, ty, name, &[source])
    }

    pub(super) fn vector_binary(
        &mut self,
        strip: &mut Strip,
        op: BinaryOp,
        mut a: ExprId,
        mut b: ExprId,
    ) -> Reg {
        use BinaryOp::*;
        let ty = self.arena.ty(a);
        if ty == Type::Bool {
            let sources = [Use(self.vector(strip, a)), Use(self.vector(strip, b))];
            return self.lanewise(strip.shape, ty, format!("vm{}.mm", stem(op)), &sources);
        }
        if ty.is_int() && matches!(op, Div | Rem) {
            b = expand::divisor(&mut self.arena, b);
        }
        let mut name = mnemonic(op, ty);
        let has_reverse = op == Sub || (op == Div && ty.is_float());
        if !strip.varies(&self.arena, a) && (op.commutes() || has_reverse) {
            (a, b) = (b, a);
            if has_reverse {
                name.insert(name.len() - stem(op).len(), 'r');
            }
        }
        let left = Use(self.vector(strip, a));
        let (suffix, right) = match (op, self.arena.as_int(b)) {
            (Shl | Shr, Some(count @ 0..32)) => ("i", Imm(count & i64::from(ty.bits() - 1))),
            _ => self.any_operand(strip, b, matches!(op, Add | And | Or | Xor)),
        };
        self.lanewise(strip.shape, ty, format!("{name}.v{suffix}"), &[left, right])
    }

    pub(super) fn vector_compare(
        &mut self,
        strip: &mut Strip,
        op: CompareOp,
        a: ExprId,
        b: ExprId,
    ) -> Reg {
        let ty = self.arena.ty(a);
        // Integers have no `vmsge` with a scalar.
        let swapped = !strip.varies(&self.arena, a) && (ty.is_float() || op != CompareOp::Le);
        let (a, b) = if swapped { (b, a) } else { (a, b) };
        let relation = match (op, swapped) {
            (CompareOp::Eq, _) => "eq",
            (CompareOp::Ne, _) => "ne",
            (CompareOp::Lt, false) => "lt",
            (CompareOp::Le, false) => "le",
            (CompareOp::Lt, true) => "gt",
            (CompareOp::Le, true) => "ge",
        };
        let ranks = matches!(op, CompareOp::Lt | CompareOp::Le);
        let sign = if ranks && ty == ty.unsigned() { "u" } else { "" };
        let left = Use(self.vector(strip, a));
        let (suffix, right) = self.any_operand(strip, b, !ranks);
        let unit = if ty.is_float() { "f" } else { "s" };
        let name = format!("vm{unit}{relation}{sign}.v{suffix}");
        self.reshape(strip.shape, ty.bits(), Type::Bool, name, &[left, right])
    }

    pub(super) fn merge(
        &mut self,
        strip: &mut Strip,
        mut condition: ExprId,
        mut then: ExprId,
        mut otherwise: ExprId,
    ) -> Reg {
        // Only the chosen operand can be a scalar, and turning a mask costs less than a splat.
        if strip.varies(&self.arena, then) && !strip.varies(&self.arena, otherwise) {
            condition = self.arena.unary(UnaryOp::Not, condition);
            (then, otherwise) = (otherwise, then);
        }
        let (ty, mask) = (self.arena.ty(then), self.vector(strip, condition));
        let (rest, then) = (Use(self.vector(strip, otherwise)), self.as_bits(then));
        let (suffix, chosen) = self.any_operand(strip, then, true);
        let name = format!("v{}merge.v{suffix}m", if suffix == "f" { "f" } else { "" });
        self.lanewise(strip.shape, ty, name, &[rest, chosen, Choice(mask)])
    }

    /// Joins a strip's terms to the lanes of `partial`. A product is fused if `may_fuse`.
    pub(in crate::lower) fn gather(
        &mut self,
        strip: &mut Strip,
        op: BinaryOp,
        term: ExprId,
        partial: Reg,
        may_fuse: bool,
    ) {
        let inst = self.gathering(strip, op, term, partial, may_fuse);
        self.emit(inst);
    }

    /// All of [`Lowering::gather`] but its last instruction, which it gives.
    pub(super) fn gathering(
        &mut self,
        strip: &mut Strip,
        op: BinaryOp,
        term: ExprId,
        partial: Reg,
        may_fuse: bool,
    ) -> Inst {
        let ty = self.arena.ty(term);
        if op == BinaryOp::Add
            && let Some(inst) = self.widening_add(strip, term, partial)
        {
            return inst;
        }
        let (name, a, b) = match self.arena[term] {
            Expr::Binary(BinaryOp::Mul, a, b) if op == BinaryOp::Add && may_fuse => {
                let (a, b) = if strip.varies(&self.arena, b) { (a, b) } else { (b, a) };
                let (suffix, factor) = self.any_operand(strip, a, false);
                let unit = if ty.is_float() { "f" } else { "" };
                (format!("v{unit}macc.v{suffix}"), factor, self.vector(strip, b))
            }
            _ => (mnemonic(op, ty) + ".vv", Use(partial), self.vector(strip, term)),
        };
        Inst::new(name, [Both(partial), a, Use(b)]).needing(strip.shape.config(Some(ty.bits())))
    }

    fn any_operand(
        &mut self,
        strip: &mut Strip,
        id: ExprId,
        immediate: bool,
    ) -> (&'static str, Arg) {
        if strip.varies(&self.arena, id) {
            ("v", Use(self.vector(strip, id)))
        } else {
            self.scalar_operand(id, immediate)
        }
    }
}

/// Without the suffix that says what its operands are.
pub(in crate::lower) fn mnemonic(op: BinaryOp, ty: Type) -> String {
    use BinaryOp::*;
    match op {
        _ if ty.is_float() => format!("vf{}", stem(op)),
        Div | Rem | Min | Max if !ty.is_signed() => format!("v{}u", stem(op)),
        Shr if ty.is_signed() => "vsra".into(),
        _ => format!("v{}", stem(op)),
    }
}
