//! In a loop whose iterations are independent, a store under a test becomes a store of a choice between
//! the new value and the old. Whole vectors then need no mask.

use super::accesses::{Accesses, ends_by};
use foldwork_ir::{Arena, Block, BufferId, Builder, ExprId, Range, Stmt};

/// A larger branch may be worth keeping.
const MOST_NODES: usize = 60;

/// `loops` are those around the block.
pub(super) fn within(arena: &mut Arena, block: &mut Block, loops: &mut Vec<Range>) {
    for stmt in block {
        let known = loops.len();
        loops.extend(stmt.range());
        stmt.blocks_mut().into_iter().for_each(|inner| within(arena, inner, loops));
        if let Stmt::Parallel(each) = stmt {
            let sure = |stmt: &Stmt| match *stmt {
                Stmt::If { condition, .. } => vec![condition],
                Stmt::Let { .. } | Stmt::Store { .. } => stmt.exprs(),
                _ => Vec::new(),
            };
            let own = arena.loads(&arena.nodes(each.body.iter().flat_map(sure)));
            flatten(arena, &mut each.body, &Sure { loops, own });
        }
        loops.truncate(known);
    }
}

/// Tells the elements that exist, whichever way a branch goes.
struct Sure<'a> {
    loops: &'a [Range],
    /// Those that each iteration loads.
    own: Vec<(BufferId, ExprId)>,
}

impl Sure<'_> {
    fn has(&self, arena: &mut Arena, (buffer, position): (BufferId, ExprId)) -> bool {
        let (subscripts, shape) = (arena.subscripts(position), arena[buffer].shape.clone());
        let is_within = |(subscript, extent)| {
            let range = self.loops.iter().find(|it| arena.as_var(subscript) == Some(it.index));
            range.is_some_and(|&range| {
                arena.as_int(range.start).is_some_and(|start| start >= 0)
                    && ends_by(arena, range, extent)
            })
        };
        self.own.contains(&(buffer, position))
            || subscripts.len() == shape.len() && subscripts.into_iter().zip(shape).all(is_within)
    }

    fn suits(&self, arena: &mut Arena, branch: &Stmt) -> bool {
        let Accesses { loads, stores, .. } = Accesses::of_stmt(arena, branch);
        let own = self.loops.last().map(|range| range.index);
        let is_own = |arena: &Arena, position| {
            arena.subscripts(position).last().is_some_and(|&last| arena.as_var(last) == own)
        };
        branch
            .blocks()
            .into_iter()
            .flatten()
            .all(|stmt| matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. }))
            && arena.nodes_in(std::slice::from_ref(branch)).len() <= MOST_NODES
            && stores.iter().all(|store| is_own(arena, store.1))
            && loads.into_iter().chain(stores).all(|element| self.has(arena, element))
    }
}

fn flatten(arena: &mut Arena, block: &mut Block, sure: &Sure) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::If { then, otherwise, .. } = &mut stmt {
            [then, otherwise].into_iter().for_each(|arm| flatten(arena, arm, sure));
        }
        let suits = matches!(stmt, Stmt::If { .. }) && sure.suits(arena, &stmt);
        match stmt {
            Stmt::If { condition, then, otherwise, results } if suits => {
                let mut out = Builder::new(arena, block);
                let condition = out.pin("holds", condition);
                for (holds, arm) in [(true, then), (false, otherwise)] {
                    for mut stmt in arm {
                        if let Stmt::Store { buffer, index, value } = &mut stmt {
                            let old = out.load(*buffer, *index);
                            let [a, b] = if holds { [*value, old] } else { [old, *value] };
                            *value = out.select(condition, a, b);
                        }
                        out.push(stmt);
                    }
                }
                for join in results {
                    let value = out.select(condition, join.then, join.otherwise);
                    out.push(Stmt::Let { var: join.var, value });
                }
            }
            other => block.push(other),
        }
    }
}
