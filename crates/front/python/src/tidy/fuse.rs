//! Does away with an array that one loop fills only for another to read.

use super::accesses::Accesses;
use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Fold, Parallel, Rewritten, Role, Stmt, VarId, each_stmt,
};

/// An element is computed again for at most this many loads of it.
const MAX_LOADS: usize = 2;

/// Fuses one pair of loops, and names the array that nothing reads any more.
pub(super) fn once(arena: &mut Arena, body: &mut Block) -> Option<BufferId> {
    let all = Accesses::of(arena, body);
    within(arena, body, &all)
}

fn within(arena: &mut Arena, block: &mut Block, all: &Accesses) -> Option<BufferId> {
    for n in (0..block.len()).filter(|&n| block[n].range().is_some()).collect::<Vec<_>>() {
        let [(buffer, _)] = Accesses::of_stmt(arena, &block[n]).stores[..] else { continue };
        if arena[buffer].role != Role::Temp
            || all.stores_to(buffer).count() > 1
            || all.loads_of(buffer).count() > MAX_LOADS
        {
            continue;
        }
        let readers: Vec<usize> = (0..block.len())
            .filter(|&m| Accesses::of_stmt(arena, &block[m]).loads_of(buffer).next().is_some())
            .collect();
        let is_local =
            block[..n].iter().any(|stmt| matches!(stmt, Stmt::Alloc(it) if *it == buffer));
        let is_fused = match readers[..] {
            [first, ..] if first <= n || !is_local => false,
            [reader] => {
                recompute(arena, block, n, buffer) || merge(arena, block, [n, reader], buffer)
            }
            _ => false,
        };
        if is_fused {
            return Some(buffer);
        }
    }
    block.iter_mut().flat_map(Stmt::blocks_mut).find_map(|inner| within(arena, inner, all))
}

/// The indices and the value of a nest of independent loops that stores one formula of them.
fn formula(arena: &Arena, mut stmt: &Stmt) -> Option<(Vec<VarId>, ExprId)> {
    let mut indices = Vec::new();
    while let Stmt::Parallel(Parallel { range, body }) = stmt
        && let [only] = &body[..]
    {
        indices.push(range.index);
        stmt = only;
    }
    let &Stmt::Store { index, value, .. } = stmt else { return None };
    let is_plain = arena
        .subscripts(index)
        .into_iter()
        .map(|subscript| arena.as_var(subscript))
        .eq(indices.iter().copied().map(Some));
    (is_plain && !arena.is_volatile(value)).then_some((indices, value))
}

/// Puts the formula in the place of each load, unless a deeper nest would compute it many times.
fn recompute(arena: &mut Arena, block: &mut Block, n: usize, buffer: BufferId) -> bool {
    let Some((indices, value)) = formula(arena, &block[n]) else { return false };
    let is_subscripted = Accesses::of(arena, block)
        .loads_of(buffer)
        .all(|position| arena.subscripts(position).len() == indices.len());
    if !is_subscripted || depth_of_loads(arena, &block[n + 1..], buffer) > indices.len() {
        return false;
    }
    arena.rewrite_block(&mut block[n + 1..], &mut Rewritten::new(), &mut |arena, expr| {
        let Expr::Load(from, position) = expr else { return None };
        let bindings: Vec<_> = indices.iter().copied().zip(arena.subscripts(position)).collect();
        (from == buffer).then(|| arena.substitute(value, &bindings))
    });
    true
}

fn depth_of_loads(arena: &Arena, block: &[Stmt], buffer: BufferId) -> usize {
    let readers = block
        .iter()
        .filter(|stmt| Accesses::of_stmt(arena, stmt).loads_of(buffer).next().is_some());
    let depth = |stmt: &Stmt| {
        usize::from(stmt.range().is_some())
            + stmt
                .blocks()
                .into_iter()
                .map(|inner| depth_of_loads(arena, inner, buffer))
                .max()
                .unwrap_or(0)
    };
    readers.map(depth).max().unwrap_or(0)
}

/// Makes one loop of a producer and of a consumer that reads each element at the step that made it.
fn merge(arena: &mut Arena, block: &mut Block, [n, m]: [usize; 2], buffer: BufferId) -> bool {
    let (Some(first), Some(mut second)) = (as_fold(&block[n]), as_fold(&block[m])) else {
        return false;
    };
    let [made, read] = [&first, &second].map(|fold| arena.var(fold.range.index));
    let stored = first.body.iter().find_map(|stmt| match *stmt {
        Stmt::Store { index, value, .. } if index == made && !arena.is_volatile(value) => {
            Some(value)
        }
        _ => None,
    });
    // The producer moves down to the consumer, past statements that must not need it or change it.
    let (passed, results) = (&block[n + 1..=m], block[n].results());
    let (reads, later) = (Accesses::of_stmt(arena, &block[n]).loads, Accesses::of(arena, passed));
    let mut has_exit = false;
    each_stmt(&block[n..=n], &mut |stmt| {
        has_exit |= matches!(stmt, Stmt::Fold(fold) if fold.exit.is_some())
    });
    let can_move = !has_exit
        && arena
            .nodes_in(passed)
            .into_iter()
            .all(|id| arena.as_var(id).is_none_or(|var| !results.contains(&var)))
        && reads.iter().all(|load| later.stores_to(load.0).next().is_none());
    let is_in_step = (first.range.start, first.range.end) == (second.range.start, second.range.end)
        && later.loads_of(buffer).all(|position| position == read);
    let Some(value) = stored.filter(|_| can_move && is_in_step) else { return false };

    let is_parallel = [n, m].into_iter().all(|at| matches!(block[at], Stmt::Parallel(_)));
    second.order = if first.states.is_empty() { second.order } else { first.order };
    second.body.splice(..0, first.body);
    second.states.splice(..0, first.states);
    block[m] = if is_parallel {
        Stmt::Parallel(Parallel { range: second.range, body: second.body })
    } else {
        Stmt::Fold(second)
    };
    let mut done = Rewritten::from([(made, read)]);
    let value = arena.replace(value, &mut done);
    done.insert(arena.load(buffer, read), value);
    arena.replace_in(&mut block[m..=m], &mut done);
    block.remove(n);
    true
}

fn as_fold(stmt: &Stmt) -> Option<Fold> {
    match stmt {
        Stmt::Fold(fold) if fold.exit.is_none() => Some(fold.clone()),
        Stmt::Parallel(each) => Some(Fold::new(
            each.range,
            Vec::new(),
            each.body.clone(),
            foldwork_ir::Order::Sequential,
        )),
        _ => None,
    }
}
