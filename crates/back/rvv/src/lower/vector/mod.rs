//! Expressions over the lanes of a strip. One that is the same in every lane stays scalar.

mod arithmetic;
mod convert;
mod exp;
mod memory;
mod pairs;
mod stmts;
mod widening;

pub(super) use arithmetic::mnemonic;
pub(super) use exp::Peak;

use super::{Lowering, expand};
use crate::machine::Arg::{Def, Early, Imm, Use};
use crate::machine::{Arg, Avl, Class, Config, Inst, Reg};
use foldwork_ir::{Arena, Expr, ExprId, Memo, Range, Stored, Type, Value, VarId};
use std::collections::HashMap;
use widening::Product;

/// The lanes on which instructions work. Types of all widths have as many, since they share a ratio.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) length: Avl,
    /// SEW / LMUL.
    pub(super) ratio: u32,
    pub(super) keeps_tail: bool,
}

impl Shape {
    pub(super) fn config(self, sew: Option<u32>) -> Config {
        Config { shape: Some((self.length, self.ratio)), sew, keeps_tail: self.keeps_tail }
    }
}

/// Consecutive iterations of a loop, one in each lane.
pub(super) struct Strip {
    index: VarId,
    /// The index in lane 0.
    pub(super) first: ExprId,
    pub(super) shape: Shape,
    /// All the iterations of its loop, where that is known.
    pub(super) range: Option<Range>,
    /// It stands for two whole strips.
    pub(super) is_pair: bool,
    /// The lanes that may touch memory, if not all.
    mask: Option<Reg>,
    vars: HashMap<VarId, Reg>,
    values: Memo<Reg>,
    /// The height of each expression that differs between lanes, and 0 for the others.
    heights: HashMap<ExprId, u32>,
}

impl Strip {
    pub(super) fn new(index: VarId, first: ExprId, shape: Shape) -> Strip {
        let (vars, values, heights) = Default::default();
        Strip {
            index,
            first,
            shape,
            range: None,
            is_pair: false,
            mask: None,
            vars,
            values,
            heights,
        }
    }

    pub(super) fn bind(&mut self, var: VarId, reg: Reg) {
        self.vars.insert(var, reg);
    }

    /// For code that may not run: what it computes is forgotten after it.
    pub(super) fn apart(&mut self, write: impl FnOnce(&mut Strip)) {
        self.values.enter();
        write(self);
        self.values.leave();
    }

    pub(super) fn forget_loads(&mut self) {
        self.values.forget_loads();
    }

    pub(super) fn varies(&mut self, arena: &Arena, root: ExprId) -> bool {
        for id in arena.post_order([root], |id| self.heights.contains_key(&id)) {
            let height = match arena[id] {
                Expr::Var(var) => u32::from(var == self.index || self.vars.contains_key(&var)),
                expr => match expr.operands().map(|operand| self.heights[&operand]).max() {
                    None | Some(0) => 0,
                    Some(below) => below + 1,
                },
            };
            self.heights.insert(id, height);
        }
        self.heights[&root] > 0
    }
}

/// An expression for which the machine has a better way than node by node.
#[derive(Clone, Copy)]
enum Shortcut {
    FromHalf(ExprId),
    ToHalf(ExprId),
    Exp(ExprId),
    Product(Product),
}

impl Lowering {
    /// The group that holds `root` in each lane; or the mask, for a truth value. It may be shared.
    pub(super) fn vector(&mut self, strip: &mut Strip, root: ExprId) -> Reg {
        if !strip.varies(&self.arena, root) {
            return self.splat(strip.shape, root);
        }
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            if strip.values.get(id).is_some() {
                pending.pop();
            } else if let Some(operand) = self.next_operand(strip, id) {
                pending.push(operand);
            } else {
                let reg = self.vector_node(strip, id);
                strip.values.insert(&self.arena, id, reg);
            }
        }
        *strip.values.get(root).expect("it was just computed")
    }

    /// A new group with `id` in every lane.
    pub(super) fn splat(&mut self, shape: Shape, id: ExprId) -> Reg {
        let ty = self.arena.ty(id);
        if ty == Type::Bool {
            let byte = self.arena.cast(Type::U8, id);
            let bytes = self.splat(shape, byte);
            return self.reshape(shape, 8, Type::Bool, "vmsne.vi", &[Use(bytes), Imm(0)]);
        }
        let bits = self.as_bits(id);
        let (suffix, source) = self.scalar_operand(bits, true);
        let name = if suffix == "f" { "vfmv.v.f".into() } else { format!("vmv.v.{suffix}") };
        let reg = self.lanewise(shape, ty, name, &[source]);
        self.annotate(self.arena.show(id));
        reg
    }

    /// A float constant as an integer, which is cheaper to make; anything else as it is.
    pub(super) fn as_bits(&mut self, id: ExprId) -> ExprId {
        match self.arena.as_const(id) {
            Some(value) => self.arena.constant(Value::from_bits(value.ty().signed(), value.bits())),
            None => id,
        }
    }

    /// The last letter of the mnemonic, and the operand.
    pub(super) fn scalar_operand(&mut self, id: ExprId, immediate: bool) -> (&'static str, Arg) {
        match self.arena.as_int(id) {
            Some(n @ -16..16) if immediate => ("i", Imm(n)),
            _ => (if self.arena.ty(id).is_float() { "f" } else { "x" }, Use(self.scalar(id))),
        }
    }

    /// A new group for lanes of `ty`.
    pub(super) fn group(&mut self, shape: Shape, ty: Type) -> Reg {
        self.widest = self.widest.max(ty.bits());
        self.registers.fresh(Class::Vector, (ty.bits() / shape.ratio).max(1))
    }

    /// Emits an instruction whose result and sources are all as wide as `ty`.
    pub(super) fn lanewise(
        &mut self,
        shape: Shape,
        ty: Type,
        name: impl Into<String>,
        sources: &[Arg],
    ) -> Reg {
        let (result, sew) = (self.group(shape, ty), (ty != Type::Bool).then(|| ty.bits()));
        self.emit(Inst::new(name, [&[Def(result)], sources].concat()).needing(shape.config(sew)));
        result
    }

    /// Emits an instruction whose result, a `ty`, has another width than its sources.
    fn reshape(
        &mut self,
        shape: Shape,
        sew: u32,
        ty: Type,
        name: impl Into<String>,
        sources: &[Arg],
    ) -> Reg {
        let result = self.group(shape, ty);
        let inst = Inst::new(name, [&[Early(result)], sources].concat());
        self.emit(inst.needing(shape.config(Some(sew))));
        result
    }

    /// The tallest operand that `id` still lacks. Taking that first keeps the fewest groups waiting.
    fn next_operand(&mut self, strip: &mut Strip, id: ExprId) -> Option<ExprId> {
        let operands = match (self.shortcut(strip, id), self.arena[id]) {
            (Some(Shortcut::FromHalf(x) | Shortcut::ToHalf(x) | Shortcut::Exp(x)), _) => vec![x],
            (Some(Shortcut::Product(product)), _) => product.0.map(|factor| factor.id).into(),
            (_, Expr::Load(_, index)) if self.lane_stride(strip, index).is_some() => return None,
            _ if self.is_lane_index(strip, id) => return None,
            (_, expr) => expr.operands().collect(),
        };
        let lacking =
            operands.into_iter().rev().filter(|&operand| strip.values.get(operand).is_none());
        lacking
            .filter(|operand| strip.heights[operand] > 0)
            .max_by_key(|operand| strip.heights[operand])
    }

    fn shortcut(&self, strip: &mut Strip, id: ExprId) -> Option<Shortcut> {
        match self.arena.call(id) {
            Some((_, &[x])) if !strip.varies(&self.arena, x) => None,
            Some((Stored::FROM_HALF, &[x])) if self.has_zvfh => Some(Shortcut::FromHalf(x)),
            Some((Stored::TO_HALF, &[x])) if self.has_zvfh => Some(Shortcut::ToHalf(x)),
            Some(("exp", &[x])) if self.any_order && self.arena.ty(x) == Type::F32 => {
                Some(Shortcut::Exp(x))
            }
            _ => self.narrow_product(strip, id).map(Shortcut::Product),
        }
    }

    /// Whether `id` is the strip's index, or its low bits.
    fn is_lane_index(&self, strip: &Strip, id: ExprId) -> bool {
        let whole = match self.arena[id] {
            Expr::Cast(to, whole) if to.is_int() => whole,
            _ => id,
        };
        self.arena[whole] == Expr::Var(strip.index)
    }

    fn vector_node(&mut self, strip: &mut Strip, id: ExprId) -> Reg {
        let ty = self.arena.ty(id);
        if self.is_lane_index(strip, id) {
            let lanes = self.lanewise(strip.shape, ty, "vid.v", &[]);
            let first = Use(self.scalar(strip.first));
            return self.lanewise(strip.shape, ty, "vadd.vx", &[Use(lanes), first]);
        }
        match self.shortcut(strip, id) {
            Some(Shortcut::FromHalf(x)) => return self.widen_half(strip, x),
            Some(Shortcut::ToHalf(x)) => return self.narrow_to_half(strip, x),
            Some(Shortcut::Exp(x)) => return self.fused_exp(strip, x),
            Some(Shortcut::Product(product)) => return self.widening_multiply(strip, product, ty),
            None => {}
        }
        if let Some(expanded) = expand::expansion(&mut self.arena, id) {
            return self.vector(strip, expanded);
        }
        match self.arena[id] {
            Expr::Subscript(..) => unreachable!("subscripts have been flattened"),
            Expr::Const(_) | Expr::VScale => unreachable!("these are the same in every lane"),
            Expr::Var(var) => strip.vars[&var],
            Expr::Load(buffer, index) => self.vector_load(strip, buffer, index),
            Expr::Unary(op, a) => self.vector_unary(strip, op, a),
            Expr::Binary(op, a, b) => self.vector_binary(strip, op, a, b),
            Expr::Compare(op, a, b) => self.vector_compare(strip, op, a, b),
            Expr::Select(condition, a, b) => self.merge(strip, condition, a, b),
            Expr::Cast(to, a) => self.vector_cast(strip, to, a),
            Expr::Bitcast(_, a) => self.vector(strip, a),
        }
    }
}
