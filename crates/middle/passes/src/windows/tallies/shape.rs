//! The rectangle that some loops go over.

use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Range, Rewritten};

/// The ways to read `loops` as a loop across and a loop down, each with `roots` in their terms.
pub(super) fn rectangles(
    arena: &mut Arena,
    [rows, columns]: [Range; 2],
    loops: &[Range],
    roots: &[ExprId],
) -> Vec<([Range; 2], Vec<ExprId>)> {
    let both = |a, b, roots: Vec<ExprId>| vec![([a, b], roots.clone()), ([b, a], roots)];
    let &[only] = loops else {
        return if let &[a, b] = loops { both(a, b, roots.to_vec()) } else { Vec::new() };
    };
    let replaced = |arena: &mut Arena, mut done: Rewritten| {
        roots.iter().map(|&root| arena.replace(root, &mut done)).collect()
    };
    let counter = |arena: &mut Arena, count| {
        let index = arena.new_var_like(only.index);
        (
            Range {
                index,
                start: arena.int(arena[index].ty, 0),
                end: arena.int(arena[index].ty, count),
            },
            arena.var(index),
        )
    };
    // One loop may count through both, and divide its index by the width.
    let step = arena.var(only.index);
    let side = arena.nodes(roots.iter().copied()).into_iter().find_map(|id| match arena[id] {
        Expr::Binary(BinaryOp::Div, a, side) if a == step => {
            arena.as_int(side).zip(only.constant_length(arena))
        }
        _ => None,
    });
    if let Some((side, all)) = side
        .filter(|&(side, all)| side > 0 && all % side == 0 && arena.as_int(only.start) == Some(0))
    {
        let ((a, low), (b, high)) = (counter(arena, side), counter(arena, all / side));
        let f = Formula::new(arena);
        let pairs = [
            ((f.term(step) % side).id, low),
            ((f.term(step) / side).id, high),
            (step, (f.term(high) * side + low).id),
        ];
        return both(a, b, replaced(arena, pairs.into()));
    }
    // A line is a rectangle of one row, or of one column.
    let mut lines = Vec::new();
    for (outer, is_row) in [(rows, true), (columns, false)] {
        let ((unit, offset), own) = (counter(arena, 1), arena.var(outer.index));
        if arena.ty(own) == arena.ty(offset) {
            let moved = arena.binary(BinaryOp::Add, own, offset);
            lines.push((
                if is_row { [only, unit] } else { [unit, only] },
                replaced(arena, [(own, moved)].into()),
            ));
        }
    }
    lines
}
