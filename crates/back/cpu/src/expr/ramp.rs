//! Index arithmetic that keeps a constant step from lane to lane, and so stays scalar.

use super::Val;
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::{literal, scalar_type};
use foldwork_ir::{BinaryOp, Expr, ExprId, Type, Value, VarId};
use foldwork_passes::analysis::stride_of;
use std::collections::HashMap;

#[derive(Clone)]
pub(crate) enum Stride {
    Known(i64),
    Named(ExprId, String),
}

impl Stride {
    pub(crate) fn text(&self, ty: Type) -> String {
        match self {
            Stride::Known(n) => literal(Value::int(ty, *n)),
            Stride::Named(_, name) => name.clone(),
        }
    }
}

impl Function<'_> {
    /// Gives a loop's index a lane for each iteration from `first` on.
    pub(crate) fn at_lanes(&mut self, index: VarId, first: &str) {
        self.declare(index, "const ", first);
        self.bound
            .insert(index, Val::Ramp { first: self.unit.var(index), stride: Stride::Known(1) });
    }

    /// The same from the `n`th vector after `first`, under a name that no other vector has.
    pub(crate) fn at_nth_lanes(&mut self, index: VarId, first: &str, n: usize) {
        let ty = scalar_type(self.unit.arena[index].ty);
        let first = self.temp(ty, format!("{first} + {n} * {}", lanes(self.width)));
        self.bound.insert(index, Val::Ramp { first, stride: Stride::Known(1) });
    }

    /// The same, for as many of the `left` iterations as there are lanes. It gives their number.
    /// The other lanes touch no memory.
    pub(crate) fn at_some_lanes(&mut self, index: VarId, first: &str, left: &str) -> String {
        self.at_lanes(index, first);
        let count = self.scalar_call("lesser", Type::I64, &[left, &lanes(self.width)]);
        let count = self.temp("int", count);
        self.lanes.count.insert(count).clone()
    }

    /// The value of a number in the lanes that are running, and `idle` in the others.
    pub(crate) fn in_leading_lanes(&mut self, id: ExprId, idle: &str) -> String {
        let (value, ty) = (self.vector(id), self.unit.arena.ty(id));
        let Some(count) = self.lanes.count.clone() else { return value };
        let (running, idle) =
            (self.vector_call("leading", ty, &[&count]), self.vector_call("splat", ty, &[idle]));
        let (vector, chosen) =
            (self.vector_type(ty), self.vector_call("choose", ty, &[&running, &value, &idle]));
        self.temp(&vector, chosen)
    }

    /// As [`Function::at_lanes`], except that lanes from `end` on repeat the last iteration.
    pub(crate) fn at_lanes_until(&mut self, index: VarId, first: &str, end: &str) {
        let last =
            self.scalar_call("lesser", Type::I64, &[&format!("{end} - 1 - {first}"), "FW_BYTES"]);
        let ty = self.unit.arena[index].ty;
        let [first, last] = [first, &last].map(|n| self.vector_call("splat", ty, &[n]));
        let iota = self.vector_call("iota", ty, &[]);
        let offsets = self.vector_call("lesser", ty, &[&iota, &last]);
        let (vector, name) = (self.vector_type(ty), self.unit.var(index));
        self.line(format!("const {vector} {name} = {first} + {offsets};"));
        self.bound.insert(index, if ty.bytes() == 4 { Val::Near(name) } else { Val::Vector(name) });
    }

    /// Whether the result of `id` is likely to be [`Val::Near`].
    pub(super) fn stays_near(&self, id: ExprId) -> bool {
        use BinaryOp::*;
        let Expr::Binary(op, a, b) = self.unit.arena[id] else { return false };
        let keeps = |moving, fixed| {
            matches!(self.known(moving), Val::Near(_) | Val::Ramp { stride: Stride::Known(1), .. })
                && matches!(self.known(fixed), Val::Scalar(_))
        };
        self.unit.arena.ty(id) == Type::I32
            && match op {
                Add | Min | Max => keeps(a, b) || keeps(b, a),
                Sub | Div | Shr => keeps(a, b),
                _ => false,
            }
    }

    pub(super) fn ramp_node(&mut self, id: ExprId) -> Option<Val> {
        let (expr, mut firsts, mut strides) = (self.unit.arena[id], Vec::new(), HashMap::new());
        // Widening keeps a ramp only if no lane has wrapped, as none of a loop's index has.
        if matches!(expr, Expr::Cast(Type::I64, narrow) if !self.is_loop_index(narrow)) {
            return None;
        }
        for operand in expr.operands() {
            let (first, stride) = match self.known(operand) {
                Val::Scalar(text) => (text, None),
                Val::Ramp { first, stride: Stride::Named(stride, _) } => (first, Some(stride)),
                Val::Ramp { first, stride: Stride::Known(n) } => {
                    (first, Some(self.unit.arena.int(self.unit.arena.ty(operand), n)))
                }
                _ => return None,
            };
            firsts.push(first);
            strides.extend(stride.map(|stride| (operand, stride)));
        }
        let arena = &mut self.unit.arena;
        let stride = stride_of(arena, id, &strides).filter(|&stride| !arena.is_volatile(stride))?;
        let stride = match arena.as_int(stride) {
            Some(n) => Stride::Known(n),
            None => Stride::Named(stride, self.scalar(stride)),
        };
        Some(Val::Ramp { first: self.scalar_node(id, &firsts), stride })
    }

    fn is_loop_index(&self, id: ExprId) -> bool {
        let Expr::Var(var) = self.unit.arena[id] else { return false };
        matches!(self.known(id), Val::Ramp { first, .. } if first == self.unit.var(var))
    }
}
