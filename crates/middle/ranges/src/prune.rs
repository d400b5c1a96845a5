//! Drops the variables, states and folds on which no store depends.

use crate::varying::{Item, dependences, reach};
use foldwork_ir::{Arena, Block, Stmt, each_stmt};
use std::collections::HashSet;

pub(crate) fn run(arena: &mut Arena, nest: &mut Block) {
    let mut needed = Vec::new();
    each_stmt(nest, &mut |stmt| match stmt {
        Stmt::Let { .. } => {}
        Stmt::Alloc(buffer) => needed.extend(&arena[*buffer].shape),
        Stmt::Fold(_) if stmt.writes().is_empty() => {}
        Stmt::Fold(fold) => needed.extend([fold.range.start, fold.range.end]),
        _ => needed.extend(stmt.exprs()),
    });
    let live = reach(dependences(arena, nest), needed.into_iter().map(Item::Expr).collect());
    keep(nest, &live);
}

fn keep(block: &mut Block, live: &HashSet<Item>) {
    let is_live = |var| live.contains(&Item::Var(var));
    block.retain_mut(|stmt| {
        stmt.blocks_mut().into_iter().for_each(|inner| keep(inner, live));
        let writes = !stmt.writes().is_empty();
        match stmt {
            Stmt::Let { var, .. } => is_live(*var),
            Stmt::Fold(fold) => {
                fold.states.retain(|state| is_live(state.var) || is_live(state.result));
                writes || !fold.states.is_empty()
            }
            _ => true,
        }
    });
}
