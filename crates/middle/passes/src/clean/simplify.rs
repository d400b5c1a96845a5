//! Drops the operations that ranges decide, and weakens those that they can.

use crate::analysis::channel::{bytewise, repacked};
use crate::analysis::{Channel, Interval, Ranges};
use crate::loops::each_nest;
use foldwork_ir::math::NEAR_ANGLE;
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Formula, Kernel, Role, Type, UnaryOp};
use std::collections::HashMap;

const MOST_DIVIDENDS: i128 = 1024;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut ranges = Ranges::new(kernel);
    each_nest(kernel, |arena, nest| {
        arena.rewrite_block(nest, &mut HashMap::new(), &mut |arena, expr| {
            let id = decide(arena, &mut ranges, expr);
            Some(weakened(arena, &mut ranges, id).unwrap_or(id))
        });
    });
}

/// Like [`Arena::make`], without what ranges decide. It also chooses between words before taking a
/// byte, and does not take apart a word that is put together again.
pub(crate) fn decide(arena: &mut Arena, ranges: &mut Ranges, expr: Expr) -> ExprId {
    let on_words = match expr {
        Expr::Select(_, a, b) if Channel::of_all(arena, &[a, b]).is_some() => bytewise(arena, expr),
        _ => repacked(arena, expr),
    };
    let id = on_words.unwrap_or_else(|| arena.make(expr));
    decided(arena, ranges, id).unwrap_or(id)
}

fn decided(arena: &mut Arena, ranges: &mut Ranges, id: ExprId) -> Option<ExprId> {
    if let Some(value) = ranges.of(arena, id).only() {
        return Some(arena.constant(value));
    }
    match arena[id] {
        Expr::Load(buffer, index) => {
            let Role::Table(values) = &arena[buffer].role else { return None };
            let value = *values.get(usize::try_from(arena.as_int(index)?).ok()?)?;
            Some(arena.constant(value))
        }
        Expr::Unary(UnaryOp::ReduceAngle, a) => {
            ranges.of(arena, a).is_within(-NEAR_ANGLE, NEAR_ANGLE).then_some(a)
        }
        // A float zero may be negative.
        Expr::Unary(UnaryOp::Abs, a) => {
            let least = if arena.ty(a).is_float() { f64::MIN_POSITIVE } else { 0.0 };
            ranges.of(arena, a).is_within(least, f64::INFINITY).then_some(a)
        }
        Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
            let order = if arena.ty(a).is_float() { CompareOp::Lt } else { CompareOp::Le };
            let (lesser, greater) = [(a, b), (b, a)].into_iter().find(|&(a, b)| {
                ranges.of(arena, a).compare(order, ranges.of(arena, b)).only() == Some(true.into())
            })?;
            Some(if op == BinaryOp::Min { lesser } else { greater })
        }
        _ => None,
    }
}

fn weakened(arena: &mut Arena, ranges: &mut Ranges, id: ExprId) -> Option<ExprId> {
    match arena[id] {
        Expr::Binary(op, a, b) if arena.ty(a).is_int() => {
            let interval = ranges.of(arena, a);
            by_constant(arena, op, a, interval, arena.as_int(b)?)
        }
        Expr::Binary(BinaryOp::Div, a, b) => without_division(arena, ranges, a, b),
        // Targets convert to signed integers more readily.
        Expr::Cast(Type::U32, a) if arena.ty(a).is_float() => {
            let zero = arena.int(arena.ty(a), 0);
            let raised = arena.binary(BinaryOp::Max, a, zero);
            let signed = arena.cast(Type::I32, raised);
            ranges.of(arena, a).is_below(2f64.powi(31)).then(|| arena.cast(Type::U32, signed))
        }
        _ => None,
    }
}

/// A small integer over a constant, as one or two products that are found to give the same bits.
fn without_division(
    arena: &mut Arena,
    ranges: &mut Ranges,
    a: ExprId,
    b: ExprId,
) -> Option<ExprId> {
    let Expr::Cast(Type::F32, whole) = arena[a] else { return None };
    let divisor = arena.as_const(b).filter(|_| arena.ty(whole).is_int())?.as_f64();
    let (low, high) = ranges.of(arena, whole).ends();
    (high - low < MOST_DIVIDENDS).then_some(())?;
    let factors =
        (1..32_u8).step_by(2).map(|n| (f32::from(n), (1.0 / (divisor * f64::from(n))) as f32));
    let (first, second) = factors.into_iter().find(|(first, second)| {
        let same = |x: f32| (x * first * second).to_bits() == (x / divisor as f32).to_bits();
        second.is_normal() && (low..=high).map(|n| n as f32).all(same)
    })?;
    Some((Formula::new(arena).term(a) * f64::from(first) * f64::from(second)).id)
}

fn by_constant(
    arena: &mut Arena,
    op: BinaryOp,
    a: ExprId,
    interval: Interval,
    n: i64,
) -> Option<ExprId> {
    let (low, high) = interval.ends();
    let is_power = |n: i64| n > 0 && n.count_ones() == 1;
    let (op, operand) = match op {
        BinaryOp::Mul if n == -1 => return Some(arena.unary(UnaryOp::Neg, a)),
        _ if low < 0 => return None,
        BinaryOp::And if is_power(n.wrapping_add(1)) && high <= n.into() => return Some(a),
        BinaryOp::Rem if high < n.into() => return Some(a),
        BinaryOp::Rem if is_power(n) => (BinaryOp::And, n - 1),
        BinaryOp::Div if is_power(n) => (BinaryOp::Shr, n.ilog2().into()),
        _ => return None,
    };
    let operand = arena.int(arena.ty(a), operand);
    Some(arena.binary(op, a, operand))
}
