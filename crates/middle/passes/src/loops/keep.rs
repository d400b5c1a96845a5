//! Keeps a costly term of a fold for the loop after it, which would work it out again.
//!
//! It is kept in the elements that the later loop is about to write, so it takes no memory.

use crate::analysis::constant_stride;
use foldwork_ir::{Arena, Block, ExprId, Fold, Kernel, Parallel, Range, Stmt, each_stmt_mut};
use std::collections::{HashMap, HashSet};

/// Nodes that cost more than a store and two loads do.
const COSTLY: usize = 24;

pub(crate) fn run(Kernel { arena, body, .. }: &mut Kernel) {
    terms(arena, body);
    each_stmt_mut(body, &mut |stmt| {
        stmt.blocks_mut().into_iter().for_each(|block| terms(arena, block))
    });
}

pub(crate) fn terms(arena: &mut Arena, block: &mut Block) {
    for n in (1..block.len()).rev() {
        if let [Stmt::Fold(fold), Stmt::Parallel(each)] = &mut block[n - 1..=n]
            && let Some(first) = keep(arena, fold, each)
        {
            block.insert(n - 1, first);
        }
    }
}

/// The loop that stores the term, once both statements load it.
fn keep(arena: &mut Arena, fold: &mut Fold, each: &mut Parallel) -> Option<Stmt> {
    let [Stmt::Store { buffer, index, value }] = each.body[..] else { return None };
    let (steps, range) = (fold.range, each.range);
    let is_result = |var| fold.states.iter().any(|state| state.result == var);
    let stride = constant_stride(arena, index, range.index);
    if (steps.start, steps.end) != (range.start, range.end)
        || fold.parts.is_empty()
        || stride != Some(1)
        || arena.uses(index, is_result)
    {
        return None;
    }

    let (step, iteration) = (arena.var(steps.index), arena.var(range.index));
    let as_step = arena.substitute(value, &[(range.index, step)]);
    let needed_again: HashSet<ExprId> = arena.nodes([as_step]).into_iter().collect();
    let nodes = arena.nodes(fold.parts.iter().map(|part| part.operand()));
    let varying = arena.dependents(&nodes, |var| var == steps.index);
    let term = nodes.into_iter().rev().find(|id| {
        needed_again.contains(id) && varying.contains(id) && arena.ty(*id) == arena[buffer].ty
    })?;
    if arena.nodes([term]).len() < COSTLY {
        return None;
    }

    let place = arena.substitute(index, &[(range.index, step)]);
    // In place, the term may read the very element that it replaces, if nothing else does.
    let others = Stmt::Fold(fold.clone()).exprs().into_iter().chain([as_step]);
    let target =
        |nodes: Vec<ExprId>| arena.loads(&nodes).into_iter().filter(|load| load.0 == buffer);
    if target(arena.post_order(others, |id| id == term)).next().is_some()
        || target(arena.nodes([term])).any(|load| load.1 != place)
    {
        return None;
    }
    let mut kept = HashMap::from([(term, arena.load(buffer, place))]);
    let mut stmt = Stmt::Fold(fold.clone());
    arena.replace_in(std::slice::from_mut(&mut stmt), &mut kept);
    let Stmt::Fold(rewritten) = stmt else { unreachable!() };
    *fold = rewritten;
    let value = arena.replace(as_step, &mut kept);
    let value = arena.substitute(value, &[(steps.index, iteration)]);
    each.body = vec![Stmt::Store { buffer, index, value }];

    let own = arena.new_var("kept", arena[range.index].ty);
    let at = [(steps.index, arena.var(own))];
    let [index, value] = [place, term].map(|expr| arena.substitute(expr, &at));
    let body = vec![Stmt::Store { buffer, index, value }];
    Some(Stmt::Parallel(Parallel { range: Range { index: own, ..range }, body }))
}
