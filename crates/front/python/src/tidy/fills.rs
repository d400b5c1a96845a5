//! Every new array is filled, `np.empty` too. This cuts a fill down to the rows that the next loop
//! leaves unwritten, which are mostly none.

use super::accesses::{Accesses, Affine};
use super::blanks;
use crate::shorthand::Shorthand;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Parallel, Range, Rewritten, Stmt,
    defined_in,
};

pub(super) fn shrink(arena: &mut Arena, block: &mut Block) {
    for n in (0..block.len()).rev() {
        let (earlier, later) = block.split_at_mut(n + 1);
        let Some((fill, buffer)) = as_fill(arena, &earlier[n]) else { continue };
        blanks::store_too(arena, fill, later);
        let all = fill.range;
        let Some(covered) = overwritten(arena, &block[n + 1..], buffer) else {
            sink(arena, block, n, buffer);
            continue;
        };
        let between: Vec<_> = block[n + 1..].iter().flat_map(Stmt::results).collect();
        if [covered.start, covered.end]
            .into_iter()
            .any(|end| arena.uses(end, |var| between.contains(&var)))
        {
            continue;
        }
        let rest = remainder(arena, all, covered).into_iter().map(|(start, end)| {
            let mut copy = arena.copy(&block[n..=n], &mut Rewritten::new()).remove(0);
            copy.range_mut().into_iter().for_each(|range| (range.start, range.end) = (start, end));
            copy
        });
        let rest: Block = rest.collect();
        block.splice(n..=n, rest);
    }
}

/// Moves the `n`th statement, a fill, into the arms of a branch that is the next to touch its buffer.
fn sink(arena: &mut Arena, block: &mut Block, n: usize, buffer: BufferId) {
    let fill = [block[n].clone()];
    let mut later = block[n + 1..].iter_mut();
    let next = later.find(|stmt| Accesses::of_stmt(arena, stmt).touches(buffer));
    let Some(Stmt::If { condition, then, otherwise, .. }) = next else { return };
    let reads_buffer = arena.loads(&arena.nodes([*condition])).iter().any(|load| load.0 == buffer);
    if reads_buffer || !arena.loads(&arena.nodes_in(&fill)).is_empty() {
        return;
    }
    let mut arms = [then, otherwise];
    if arms.iter().any(|arm| overwritten(arena, arm, buffer).is_some()) {
        for arm in &mut arms {
            arm.splice(..0, arena.copy(&fill, &mut Rewritten::new()));
            shrink(arena, arm);
        }
        block.remove(n);
    }
}

/// A loop that does nothing but write one buffer, row by row.
fn as_fill<'a>(arena: &mut Arena, stmt: &'a Stmt) -> Option<(&'a Parallel, BufferId)> {
    let Stmt::Parallel(fill) = stmt else { return None };
    let accesses = Accesses::of_stmt(arena, stmt);
    let [(buffer, position)] = accesses.stores[..] else { return None };
    let subscripts = arena.subscripts(position);
    (accesses.loads_of(buffer).count() == 0
        && subscripts.len() == arena[buffer].shape.len()
        && subscripts[0] == arena.var(fill.range.index))
    .then_some((fill, buffer))
}

/// The rows of a buffer that a loop writes in full, before anything reads them.
fn overwritten(arena: &mut Arena, block: &[Stmt], buffer: BufferId) -> Option<Range> {
    for stmt in block {
        let accesses = Accesses::of_stmt(arena, stmt);
        if let Some((range, body)) = whole_loop(stmt)
            && accesses.touches(buffer)
        {
            let changing = defined_in(std::slice::from_ref(stmt));
            if let Some(covered) = tiled(arena, range, body, buffer)
                .filter(|it| !arena.uses(it.end, |var| changing.contains(&var)))
            {
                return Some(covered);
            }
            let row = [arena.var(range.index)];
            let is_earlier = |&position: &ExprId| {
                let (subscripts, zero) = (arena.subscripts(position), arena.i64(0));
                let first = Affine::of(arena, subscripts[0], range.index)
                    .filter(|_| subscripts.len() == arena[buffer].shape.len());
                first.is_some_and(|it| (it.stride, it.base) == (1, zero) && it.offset < 0)
            };
            let (earlier, others): (Vec<_>, Vec<_>) =
                accesses.loads_of(buffer).partition(is_earlier);
            let stays_in_row =
                others.into_iter().all(|position| arena.subscripts(position).starts_with(&row));
            if stays_in_row && covers(arena, body, buffer, &row, &earlier) {
                return Some(range);
            }
        }
        if accesses.loads_of(buffer).next().is_some() {
            return None;
        }
    }
    None
}

/// The elements of a vector that a loop writes tile after tile, as `for start in range(0, n, size)`
/// does with an inner loop up to `min(start + size, n)`.
fn tiled(arena: &mut Arena, tiles: Range, body: &[Stmt], buffer: BufferId) -> Option<Range> {
    let [length] = arena[buffer].shape[..] else { return None };
    let stmt = body.iter().find(|stmt| Accesses::of_stmt(arena, stmt).touches(buffer))?;
    let ((within, inner), all) = (whole_loop(stmt)?, Accesses::of(arena, body));
    let position = all.stores_to(buffer).next().filter(|_| all.all(buffer).count() == 1)?;
    let along = Affine::of(arena, position, within.index)?;
    let (first, tile) = (arena.add(along.base, within.start), arena.var(tiles.index));
    let size = match arena[first] {
        Expr::Binary(BinaryOp::Mul, a, size) | Expr::Binary(BinaryOp::Mul, size, a)
            if a == tile =>
        {
            size
        }
        _ => return None,
    };
    let (left, end) = (arena.sub(length, first), arena.add(first, size));
    let (count, end) = (arena.least(size, left), arena.least(end, length));
    let zero = arena.i64(0);
    let is_whole_tile =
        (within.start == zero && within.end == count) || within.end == arena.sub(end, along.base);
    let is_tiling = is_whole_tile
        && (along.stride, along.offset, tiles.start) == (1, 0, zero)
        && covers(arena, inner, buffer, &[position], &[]);
    if !is_tiling {
        return None;
    }
    let (size, count) = (arena.greatest(size, zero), arena.greatest(tiles.end, zero));
    let end = arena.mul(size, count);
    Some(Range { end, ..tiles }).filter(|_| !arena.is_volatile(end))
}

pub(super) fn whole_loop(stmt: &Stmt) -> Option<(Range, &Block)> {
    match stmt {
        Stmt::Parallel(Parallel { range, body })
        | Stmt::Fold(Fold { range, body, exit: None, .. }) => Some((*range, body)),
        _ => None,
    }
}

/// Whether the first statement to touch the buffer writes every element whose subscripts begin with
/// `prefix`, and reads none before it is written. Loads from `earlier` rows do not count.
fn covers(
    arena: &mut Arena,
    block: &[Stmt],
    buffer: BufferId,
    prefix: &[ExprId],
    earlier: &[ExprId],
) -> bool {
    let mut touching = block.iter().map(|stmt| {
        let mut accesses = Accesses::of_stmt(arena, stmt);
        accesses.loads.retain(|load| !earlier.contains(&load.1));
        (stmt, accesses)
    });
    let Some((stmt, accesses)) = touching.find(|(_, accesses)| accesses.touches(buffer)) else {
        return false;
    };
    let loads: Vec<ExprId> = accesses.loads_of(buffer).collect();
    match (stmt, whole_loop(stmt)) {
        (Stmt::Store { .. }, _) if prefix.len() + 1 == arena[buffer].shape.len() => {
            has_each_column(arena, block, buffer, prefix)
        }
        (Stmt::Store { index, .. }, _) => {
            loads.is_empty()
                && prefix.len() == arena[buffer].shape.len()
                && arena.subscripts(*index) == prefix
        }
        (Stmt::If { then, otherwise, .. }, _) => {
            loads.is_empty()
                && [then, otherwise]
                    .into_iter()
                    .all(|arm| covers(arena, arm, buffer, prefix, earlier))
        }
        (_, Some((range, body))) => {
            let longer = [prefix, &[arena.var(range.index)]].concat();
            arena.as_int(range.start) == Some(0)
                && arena[buffer].shape.get(prefix.len()) == Some(&range.end)
                && loads.iter().all(|&position| arena.subscripts(position).starts_with(&longer))
                && covers(arena, body, buffer, &longer, earlier)
        }
        _ => false,
    }
}

/// Whether a block stores to each column of a short row, one by one, and loads none of the buffer.
fn has_each_column(arena: &mut Arena, block: &[Stmt], buffer: BufferId, row: &[ExprId]) -> bool {
    let column = |stmt: &Stmt| match *stmt {
        Stmt::Store { buffer: to, index, .. } if to == buffer => {
            arena.as_int(*arena.subscripts(index).strip_prefix(row)?.first()?)
        }
        _ => None,
    };
    let stored: Vec<i64> = block.iter().filter_map(column).collect();
    let width = arena.as_int(arena[buffer].shape[row.len()]);
    width.is_some_and(|width| (0..width).all(|column| stored.contains(&column)))
        && Accesses::of(arena, block).loads_of(buffer).next().is_none()
}

/// The ends of what is left of `all` without `part`.
fn remainder(arena: &mut Arena, all: Range, part: Range) -> Vec<(ExprId, ExprId)> {
    let mut rest = Vec::new();
    if part.start != all.start {
        rest.push((all.start, arena.least(part.start, all.end)));
    }
    if part.end != all.end {
        rest.push((arena.greatest(part.end, all.start), all.end));
    }
    rest
}
