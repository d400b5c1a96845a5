//! Coordinates in vectors, and row-major positions.

use crate::graph::Axis;
use crate::types::Dim;
use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, ExprId, Formula};

/// One `i64` for each dimension. That of a dimension of size 1 is always the constant 0.
pub(super) type Point = Vec<ExprId>;

pub(super) fn constant(arena: &mut Arena, n: u64) -> ExprId {
    arena.constant(n as i64)
}

/// The number of elements that `dims` span.
pub(super) fn extent(arena: &mut Arena, dims: &[Dim]) -> ExprId {
    let mut extent = constant(arena, 1);
    for _ in dims.iter().filter(|dim| dim.scalable) {
        let vscale = arena.make(Expr::VScale);
        extent = arena.binary(BinaryOp::Mul, extent, vscale);
    }
    let fixed = constant(arena, dims.iter().map(|dim| dim.size).product());
    arena.binary(BinaryOp::Mul, extent, fixed)
}

/// The point at a row-major position.
pub(super) fn split(arena: &mut Arena, mut position: ExprId, dims: &[Dim]) -> Point {
    let mut point = vec![constant(arena, 0); dims.len()];
    let mut axes = (0..dims.len()).filter(|axis| dims[*axis] != Dim::UNIT);
    let Some(first) = axes.next() else { return point };
    for axis in axes.rev() {
        let size = extent(arena, &dims[axis..=axis]);
        point[axis] = arena.binary(BinaryOp::Rem, position, size);
        position = arena.binary(BinaryOp::Div, position, size);
    }
    point[first] = position;
    point
}

/// The row-major position of a point. Neighbours that [`split`] made are joined again, so that a
/// reduction over adjacent dimensions reads consecutive elements.
pub(super) fn position(arena: &mut Arena, point: &[ExprId], dims: &[Dim]) -> ExprId {
    // Each run is a coordinate, and the axis on which it ends.
    let mut runs: Vec<(ExprId, usize)> = Vec::new();
    for axis in (0..dims.len()).filter(|axis| dims[*axis] != Dim::UNIT) {
        let size = extent(arena, &dims[axis..=axis]);
        match (runs.last_mut(), arena[point[axis]]) {
            (Some(run), Expr::Binary(BinaryOp::Rem, whole, divisor))
                if divisor == size && arena[run.0] == Expr::Binary(BinaryOp::Div, whole, size) =>
            {
                *run = (whole, axis);
            }
            _ => runs.push((point[axis], axis)),
        }
    }
    let mut position = constant(arena, 0);
    for (coordinate, axis) in runs {
        let stride = extent(arena, &dims[axis + 1..]);
        let offset = arena.binary(BinaryOp::Mul, coordinate, stride);
        position = arena.binary(BinaryOp::Add, position, offset);
    }
    position
}

/// The same in a buffer of that shape. The leading coordinates that are not joined stay subscripts.
pub(super) fn element(
    arena: &mut Arena,
    buffer: BufferId,
    point: &[ExprId],
    dims: &[Dim],
) -> ExprId {
    let is_plain =
        |&&at: &&ExprId| !matches!(arena[at], Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
    let plain = point.iter().take_while(is_plain).count();
    let rest = (plain < point.len()).then(|| position(arena, &point[plain..], &dims[plain..]));
    let subscripts: Vec<ExprId> = point[..plain].iter().copied().chain(rest).collect();
    arena.position(buffer, &subscripts)
}

/// The point in an array of `dims` that a point of a vector is read from or written to, and whether
/// that lies within the array. If not, the nearest that does is given.
pub(super) fn follow(
    arena: &mut Arena,
    axes: &[Axis],
    starts: &[ExprId],
    point: &[ExprId],
    dims: &[Dim],
) -> (Point, ExprId) {
    let extents: Vec<ExprId> = dims.iter().map(|dim| extent(arena, &[*dim])).collect();
    let formula = Formula::new(arena);
    let (mut reached, mut inside) = (Point::new(), formula.constant(true));
    for (n, axis) in axes.iter().enumerate() {
        let (start, extent) = (formula.term(starts[n]), formula.term(extents[n]));
        let mut at =
            axis.along.map_or(start, |along| start + formula.term(point[along]) * axis.step);
        if axis.may_stray {
            inside = inside & at.ge(0) & at.lt(extent);
            at = at.min(extent - 1).max(0);
        }
        reached.push(if dims[n] == Dim::UNIT { at.like(0) } else { at }.id);
    }
    (reached, inside.id)
}

/// The point of a `to` vector that has the row-major position of `point` in a `from` vector.
pub(super) fn reshape(arena: &mut Arena, point: &[ExprId], from: &[Dim], to: &[Dim]) -> Point {
    let wide = |dim: &&Dim| **dim != Dim::UNIT;
    if !from.iter().filter(wide).eq(to.iter().filter(wide)) {
        let position = position(arena, point, from);
        return split(arena, position, to);
    }
    let zero = constant(arena, 0);
    let mut kept = point.iter().zip(from).filter(|(_, dim)| wide(dim)).map(|(at, _)| *at);
    to.iter().map(|dim| wide(&dim).then(|| kept.next()).flatten().unwrap_or(zero)).collect()
}
