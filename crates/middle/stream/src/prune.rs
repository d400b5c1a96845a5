//! Keeps only the statements that some buffers need.

use foldwork_ir::{Arena, Block, BufferId, Expr, ExprId, Stmt, VarId};
use std::collections::HashSet;

/// What the statements that were kept so far, which are the later ones, read.
#[derive(Default)]
pub(crate) struct Live {
    pub(crate) vars: HashSet<VarId>,
    pub(crate) buffers: HashSet<BufferId>,
}

impl Live {
    pub(crate) fn prune(&mut self, arena: &Arena, block: &mut Block) {
        block.reverse();
        block.retain_mut(|stmt| self.keeps(arena, stmt));
        block.reverse();
    }

    fn keeps(&mut self, arena: &Arena, stmt: &mut Stmt) -> bool {
        let is_needed = match stmt {
            Stmt::Let { var, .. } => self.vars.contains(var),
            Stmt::Alloc(buffer) | Stmt::Store { buffer, .. } | Stmt::Sort { buffer, .. } => {
                self.buffers.contains(buffer)
            }
            Stmt::Require(_) => true,
            Stmt::Fold(fold) => {
                fold.states.iter().any(|state| self.vars.contains(&state.result))
                    || !stmt.writes().is_disjoint(&self.buffers)
            }
            Stmt::If { .. } | Stmt::Parallel(_) => {
                stmt.blocks_mut().into_iter().for_each(|inner| self.prune(arena, inner));
                stmt.blocks().iter().any(|inner| !inner.is_empty())
            }
        };
        match stmt {
            _ if !is_needed => {}
            Stmt::If { .. } | Stmt::Parallel(_) => self.mark(arena, arena.nodes(stmt.exprs())),
            // A fold is kept whole, since a step may read what a later statement stored in the step before.
            _ => {
                self.buffers.extend(stmt.writes());
                self.mark(arena, arena.nodes_in(std::slice::from_ref(stmt)));
            }
        }
        is_needed
    }

    fn mark(&mut self, arena: &Arena, nodes: Vec<ExprId>) {
        for id in nodes {
            match arena[id] {
                Expr::Var(var) => self.vars.extend([var]),
                Expr::Load(buffer, _) => self.buffers.extend([buffer]),
                _ => {}
            }
        }
    }
}
