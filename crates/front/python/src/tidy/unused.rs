//! Removes the values and the arrays that nothing reads.

use super::accesses::Accesses;
use super::each_block;
use foldwork_ir::{Arena, Block, Role, Stmt, VarId};
use std::collections::HashSet;

pub(super) fn remove(arena: &Arena, body: &mut Block) {
    loop {
        let used: HashSet<VarId> =
            arena.nodes_in(body).into_iter().filter_map(|id| arena.as_var(id)).collect();
        let read: HashSet<_> =
            Accesses::of(arena, body).loads.into_iter().map(|load| load.0).collect();
        let mut has_changed = false;
        each_block(body, &mut |block| {
            block.retain_mut(|stmt| {
                let before = stmt.results().len();
                let is_needed = match stmt {
                    Stmt::Let { var, .. } => used.contains(var),
                    Stmt::Alloc(buffer) | Stmt::Store { buffer, .. } => {
                        arena[*buffer].role != Role::Temp || read.contains(buffer)
                    }
                    Stmt::If { then, otherwise, results, .. } => {
                        results.retain(|join| used.contains(&join.var));
                        !(then.is_empty() && otherwise.is_empty() && results.is_empty())
                    }
                    Stmt::Parallel(each) => !each.body.is_empty(),
                    // One with an exit may never end, which shows.
                    Stmt::Fold(fold) => {
                        fold.exit.is_some() || !fold.states.is_empty() || !fold.body.is_empty()
                    }
                    _ => true,
                };
                has_changed |= !is_needed || stmt.results().len() < before;
                is_needed
            });
        });
        if !has_changed {
            return;
        }
    }
}
