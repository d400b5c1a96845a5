//! Making loops, and asking how their loads move.

use foldwork_ir::{
    Arena, Block, Expr, ExprId, Fold, Formula, Order, Parallel, Range, Stmt, Type, VarId,
    each_stmt_mut,
};
use std::collections::HashMap;

/// A new index that counts from 0 to `count`, and its value.
pub(crate) fn counter(arena: &mut Arena, name: &str, count: ExprId) -> (Range, ExprId) {
    let index = arena.new_var(name, Type::I64);
    (Range { index, start: arena.constant(0i64), end: count }, arena.var(index))
}

pub(crate) fn parallel(
    arena: &mut Arena,
    name: &str,
    count: ExprId,
    body: impl FnOnce(&mut Arena, ExprId) -> Block,
) -> Stmt {
    let (range, index) = counter(arena, name, count);
    Stmt::Parallel(Parallel { range, body: body(arena, index) })
}

pub(crate) fn serial(
    arena: &mut Arena,
    name: &str,
    count: ExprId,
    body: impl FnOnce(&mut Arena, ExprId) -> Block,
) -> Stmt {
    let (range, index) = counter(arena, name, count);
    Stmt::Fold(Fold::new(range, Vec::new(), body(arena, index), Order::Sequential))
}

pub(crate) fn length(arena: &mut Arena, range: Range) -> ExprId {
    (Formula::new(arena).term(range.end) - range.start).max(0).id
}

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
    let mut done = values.iter().map(|&(var, value)| (arena.var(var), value)).collect();
    let mut copy = stmts.to_vec();
    arena.rewrite_block(&mut copy, &mut done, &mut |_, _| None);
    copy
}

/// `stmt` with a new variable for each that it defines, so that it can stand beside the original.
pub(crate) fn renamed(arena: &mut Arena, stmt: Stmt) -> Stmt {
    let (mut copy, mut done) = ([stmt], HashMap::new());
    each_stmt_mut(&mut copy, &mut |stmt| {
        let defined = match stmt {
            Stmt::Let { var, .. } => vec![var],
            Stmt::Parallel(each) => vec![&mut each.range.index],
            Stmt::Fold(Fold { range, states, .. }) => {
                let own = states.iter_mut().flat_map(|state| [&mut state.var, &mut state.result]);
                own.chain([&mut range.index]).collect()
            }
            _ => Vec::new(),
        };
        for var in defined {
            let (old, like) = (arena.var(*var), arena[*var].clone());
            *var = arena.new_var(like.name, like.ty);
            done.insert(old, arena.var(*var));
        }
    });
    arena.rewrite_block(&mut copy, &mut done, &mut |_, _| None);
    let [stmt] = copy;
    stmt
}

/// `body` with its `Let`s put into their users, unless a store could change one.
pub(crate) fn without_lets(arena: &mut Arena, body: &[Stmt]) -> Option<Block> {
    let (mut done, mut out) = (HashMap::new(), Vec::new());
    for mut stmt in body.iter().cloned() {
        match stmt {
            Stmt::Let { value, .. } if arena.is_volatile(value) => return None,
            Stmt::Let { var, value } => {
                let value = arena.rewrite(value, &mut done, &mut |_, _| None);
                done.insert(arena.var(var), value);
            }
            // Rewriting would change its extents in the original too.
            Stmt::Alloc(_) => return None,
            _ if stmt
                .blocks()
                .into_iter()
                .flatten()
                .any(|inner| !inner.blocks().is_empty() || matches!(inner, Stmt::Alloc(_))) =>
            {
                return None;
            }
            _ => {
                arena.rewrite_block(std::slice::from_mut(&mut stmt), &mut done, &mut |_, _| None);
                out.push(stmt);
            }
        }
    }
    Some(out)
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
    let indices: Vec<ExprId> = nodes
        .into_iter()
        .filter_map(|id| if let Expr::Load(_, index) = arena[id] { Some(index) } else { None })
        .collect();
    indices
        .into_iter()
        .map(|index| arena.stride(index, var).and_then(|stride| arena.as_int(stride)))
        .collect()
}

pub(crate) fn is_contiguous(strides: &[Option<i64>]) -> bool {
    strides.iter().all(|stride| matches!(stride, Some(-1..=1)))
}
