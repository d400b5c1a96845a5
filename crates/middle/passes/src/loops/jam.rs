//! A loop in order around independent columns, as in `total[k] += x[i, k]`. Each column takes
//! several steps at once, so that what one step leaves for the next stays in a register.

use crate::analysis::{Affine, accesses};
use crate::clean::{forward, lets};
use foldwork_ir::{
    Arena, Block, Builder, ExprId, Fold, Formula, Kernel, Parallel, Range, Rewritten, Stmt, Type,
    VarId, defined_in,
};

/// The steps that a column takes at once.
const STEPS: i64 = 8;

/// A step with more nodes does not wait for its own stores.
const MOST_NODES: usize = 40;

pub(crate) fn run(kernel: &mut Kernel) {
    if block(&mut kernel.arena, &mut kernel.body) {
        kernel.remark(format!(
            "Each column takes {STEPS} steps of the loop around it at once, in their own order."
        ));
    }
}

/// Says whether it changed any loop.
fn block(arena: &mut Arena, stmts: &mut Block) -> bool {
    let mut has_changed = false;
    for mut stmt in std::mem::take(stmts) {
        if let Stmt::Fold(fold) = &mut stmt
            && let Some((groups, rest)) = jammed(arena, fold)
        {
            stmts.extend(groups);
            (fold.range.start, has_changed) = (rest, true);
        } else {
            stmt.blocks_mut().into_iter().for_each(|inner| has_changed |= block(arena, inner));
        }
        stmts.push(stmt);
    }
    has_changed
}

/// The loop over whole groups of steps, and the first step that it leaves.
fn jammed(arena: &mut Arena, fold: &Fold) -> Option<(Block, ExprId)> {
    let Range { index, start, end } = fold.range;
    let is_plain = fold.states.is_empty()
        && fold.exit.is_none()
        && arena[index].ty == Type::I64
        && !arena.is_volatile(start)
        && !arena.is_volatile(end)
        && fold.range.constant_length(arena).is_none_or(|steps| steps >= STEPS);
    let (columns, step) = is_plain.then(|| nest(arena, fold))??;
    if !columns.iter().all(|column| keeps_to_itself(arena, &step, column.index)) {
        return None;
    }
    let count = fold.range.length(arena);
    let f = Formula::new(arena);
    let groups = f.term(count) / STEPS;
    let (groups, rest) = (groups.id, (groups * STEPS + start).id);
    let (mut block, mut gains) = (Block::new(), false);
    Builder::new(arena, &mut block).serial("group", groups, |out, group| {
        let first = (Formula::new(out).term(group) * STEPS + start).id;
        let first = out.name("first", first);
        let mut body = Block::new();
        for n in 0..STEPS {
            let own = (Formula::new(out).term(first) + n).id;
            let mut done = out.bind([(index, own)]);
            body.extend(out.copy(&step, &mut done));
        }
        gains = forward::stores(out, &mut body);
        let around = |body, &range| vec![Stmt::Parallel(Parallel { range, body })];
        let nest = out.copy(&columns.iter().rfold(body, around), &mut Rewritten::new());
        out.extend(nest);
    });
    gains.then_some((block, rest))
}

/// The ranges of the parallel loops that are all of a fold's body, and what the innermost does. The
/// ranges are the same at each step.
fn nest(arena: &mut Arena, fold: &Fold) -> Option<(Vec<Range>, Block)> {
    let is_last_a_loop = matches!(fold.body.last(), Some(Stmt::Parallel(_)));
    let mut columns = Vec::new();
    let mut inner = is_last_a_loop.then_some(&fold.body)?;
    let is_let = |stmt: &Stmt| matches!(stmt, Stmt::Let { .. });
    while let [lets @ .., Stmt::Parallel(each)] = &inner[..]
        && lets.iter().all(is_let)
    {
        columns.push(each.range);
        inner = &each.body;
    }
    let is_flat = inner.iter().all(|stmt| is_let(stmt) || matches!(stmt, Stmt::Store { .. }));
    let own = defined_in(&[Stmt::Fold(fold.clone())]);
    let moves = |&range: &Range| super::shapes::range_uses(arena, range, |var| own.contains(&var));
    if !is_flat || columns.iter().any(moves) || arena.nodes_in(&fold.body).len() > MOST_NODES {
        return None;
    }
    let (mut body, written) = (fold.body.clone(), fold.body.last()?.writes());
    lets::inline(arena, &mut body, &mut Rewritten::new(), &|arena, _, value| {
        arena.loads(&arena.nodes([value])).iter().all(|(buffer, _)| !written.contains(buffer))
    });
    for _ in &columns {
        let Ok([Stmt::Parallel(each)]) = <[Stmt; 1]>::try_from(body) else { return None };
        body = each.body;
    }
    Some((columns, body))
}

/// Whether each buffer that is written has an axis along which all its accesses are at the column's
/// index plus one constant. No two columns then meet, whatever steps they are at.
fn keeps_to_itself(arena: &mut Arena, step: &Block, column: VarId) -> bool {
    let (all, column) = (accesses(arena, step), arena.var(column));
    step.iter().flat_map(Stmt::writes).all(|written| {
        let own = all.iter().filter(|(buffer, _)| *buffer == written);
        let places = Vec::from_iter(own.map(|&(_, index)| arena.subscripts(index)));
        let is_own = |(axis, &subscript): (usize, &ExprId)| {
            Affine::of(arena, subscript).only(column).is_some()
                && places.iter().all(|it| it.len() == places[0].len() && it[axis] == subscript)
        };
        places[0].iter().enumerate().any(is_own)
    })
}
