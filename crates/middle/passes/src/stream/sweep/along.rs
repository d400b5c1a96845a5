//! Tells the loops that go along the axis, a position or a block of them at each step.

use super::Axis;
use crate::analysis::Affine;
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Range, Stmt};

/// No end or stride is this far from the origin or the size.
const FAR: i64 = 1 << 40;

/// A step's position is its index times the stride.
#[derive(Clone, Copy)]
pub(super) struct Along {
    pub(super) stride: i64,
    /// The position of the first step, and the one that no step reaches, less the size.
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Axis {
    /// `k`, for the size plus `k`. It may be kept from falling below 0.
    pub(super) fn past(&self, arena: &Arena, end: ExprId) -> Option<i64> {
        self.beyond_size(arena, Affine::of(arena, unclamped(arena, end)))
    }

    fn beyond_size(&self, arena: &Arena, sum: Affine) -> Option<i64> {
        let terms = sum.terms.iter().map(|(&atom, &n)| (arena.as_var(atom), n));
        let is_size = terms.eq([(Some(self.length), 1)]);
        i64::try_from(sum.constant).ok().filter(|n| is_size && n.abs() < FAR)
    }

    pub(super) fn along(&self, arena: &Arena, stmt: &Stmt) -> Option<Along> {
        let range = stmt.range()?;
        let (stride, end) = self.steps(arena, range.end)?;
        let start = arena.as_int(range.start)?.checked_mul(stride)?;
        let least = if stride == 1 { -FAR } else { 0 };
        (least..FAR).contains(&start).then_some(Along { stride, start, end })
    }

    /// Whether a loop starts past the blocks that cover all of it, and so takes no step.
    pub(super) fn is_empty(&self, arena: &Arena, range: Range) -> bool {
        let Expr::Binary(BinaryOp::Mul, blocks, size) = arena[unclamped(arena, range.start)] else {
            return false;
        };
        let both = self.steps(arena, blocks).zip(self.past(arena, range.end));
        both.is_some_and(|((stride, covered), end)| {
            arena.as_int(size) == Some(stride) && covered >= end
        })
    }

    /// The `stride` and the `k` for which an index from 0 up is below `count` just where its
    /// multiple of `stride` is below the size plus `k`.
    fn steps(&self, arena: &Arena, count: ExprId) -> Option<(i64, i64)> {
        let count = unclamped(arena, count);
        let Expr::Select(is_empty, none, some) = arena[count] else {
            let (whole, stride) = quotient(arena, count)?;
            return Some((stride, self.past(arena, whole)? - stride + 1));
        };
        // One more than the whole strides before the last position, if there is one.
        let (Expr::Compare(CompareOp::Le, stop, start), Expr::Binary(BinaryOp::Add, before, one)) =
            (arena[is_empty], arena[some])
        else {
            return None;
        };
        let (last, stride) = quotient(arena, before)?;
        let end = self.beyond_size(arena, Affine::sum(arena, &[(stop, 1), (start, -1)]))?;
        let is_it = [none, one].map(|id| arena.as_int(id)) == [Some(0), Some(1)]
            && self.past(arena, last)? == end - 1;
        is_it.then_some((stride, end))
    }
}

/// What `id` is wherever it is positive.
fn unclamped(arena: &Arena, id: ExprId) -> ExprId {
    match arena[id] {
        Expr::Binary(BinaryOp::Max, own, least) if arena.as_int(least) == Some(0) => own,
        _ => id,
    }
}

/// As a dividend and a constant divisor, which may be 1.
fn quotient(arena: &Arena, id: ExprId) -> Option<(ExprId, i64)> {
    let id = bare(arena, id);
    let (dividend, divisor) = match arena[id] {
        Expr::Binary(BinaryOp::Div, a, b) => (a, arena.as_int(b)?),
        Expr::Binary(BinaryOp::Shr, a, b) => (a, 1 << arena.as_int(b)?.clamp(0, 62)),
        _ => (id, 1),
    };
    (1..FAR).contains(&divisor).then(|| (bare(arena, dividend), divisor))
}

/// Without the casts and the limits that only keep a count from overflowing.
fn bare(arena: &Arena, id: ExprId) -> ExprId {
    match arena[id] {
        Expr::Cast(to, from)
            if [to, arena.ty(from)].iter().all(|it| it.is_int() && it.bits() == 64) =>
        {
            bare(arena, from)
        }
        Expr::Binary(BinaryOp::Min, own, most) if arena.as_int(most) >= Some(1 << 62) => {
            bare(arena, own)
        }
        _ => id,
    }
}
