//! What the passes that reorder loops ask of them, and the arithmetic of their pieces.

use crate::analysis::constant_stride;
use crate::clean::lets;
use foldwork_ir::{Arena, Block, ExprId, Fold, Formula, Range, Rewritten, Stmt, VarId, each_stmt};

/// `a * scale + b`
pub(crate) fn offset(arena: &mut Arena, a: ExprId, scale: i64, b: ExprId) -> ExprId {
    (Formula::new(arena).term(a) * scale + b).id
}

/// How many pieces of `size` cover `count`.
pub(crate) fn pieces(arena: &mut Arena, count: ExprId, size: i64) -> ExprId {
    ((Formula::new(arena).term(count) + (size - 1)) / size).id
}

/// The size of the `piece`th of those.
pub(crate) fn piece_length(arena: &mut Arena, count: ExprId, size: i64, piece: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    (formula.term(count) - formula.term(piece) * size).min(size).id
}

/// A copy of `stmts` with each variable replaced by the expression beside it.
pub(crate) fn substituted(arena: &mut Arena, stmts: &[Stmt], values: &[(VarId, ExprId)]) -> Block {
    let (mut done, mut copy) = (arena.bind(values.iter().copied()), stmts.to_vec());
    arena.replace_in(&mut copy, &mut done);
    copy
}

/// `body` with its own `Let`s put into their users, if it is stores and plain loops, and no store
/// could change a `Let`.
pub(crate) fn without_lets(arena: &mut Arena, body: &[Stmt]) -> Option<Block> {
    let inner = body.iter().flat_map(Stmt::blocks).flatten();
    let mut is_plain = inner.into_iter().all(|stmt| stmt.blocks().is_empty());
    // Rewriting would change a buffer's extents in the original too.
    each_stmt(body, &mut |stmt| is_plain &= !matches!(stmt, Stmt::Alloc(_)));
    let mut copy = is_plain.then(|| body.to_vec())?;
    let own: Vec<VarId> = body.iter().flat_map(Stmt::results).collect();
    lets::inline(arena, &mut copy, &mut Rewritten::new(), &|arena, var, value| {
        own.contains(&var) && !arena.is_volatile(value)
    });
    copy.iter().all(|stmt| !matches!(stmt, Stmt::Let { .. })).then_some(copy)
}

pub(crate) fn only_stores(body: &[Stmt]) -> bool {
    body.iter().all(|stmt| matches!(stmt, Stmt::Store { .. }))
}

pub(crate) fn range_uses(arena: &Arena, range: Range, chosen: impl Fn(VarId) -> bool) -> bool {
    [range.start, range.end]
        .into_iter()
        .any(|end| arena.is_volatile(end) || arena.uses(end, &chosen))
}

/// For each load of a fold's steps, how far it moves when `var` gains 1, if that is a constant.
pub(crate) fn strides(arena: &mut Arena, fold: &Fold, var: VarId) -> Vec<Option<i64>> {
    let stored = fold.body.iter().flat_map(Stmt::exprs);
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next).chain(stored));
    arena.loads(&nodes).into_iter().map(|(_, index)| constant_stride(arena, index, var)).collect()
}

pub(crate) fn is_contiguous(strides: &[Option<i64>]) -> bool {
    strides.iter().all(|stride| matches!(stride, Some(-1..=1)))
}
