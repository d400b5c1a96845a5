//! Puts the value of a `Let` in place of its variable. Equal expressions are shared, so that costs
//! nothing, unless it moves work into an inner loop.

use crate::loads;
use foldwork_ir::{Arena, Block, BufferId, Expr, ExprId, Stmt};
use std::collections::{HashMap, HashSet};

/// A value with no more nodes than this, and no load, may move into an inner loop.
const FEW_NODES: usize = 10;

pub(crate) fn run(arena: &mut Arena, nest: &mut Block) {
    let written = nest[0].writes();
    Inliner { arena, written, done: HashMap::new() }.block(nest);
}

struct Inliner<'a> {
    arena: &'a mut Arena,
    written: HashSet<BufferId>,
    done: HashMap<ExprId, ExprId>,
}

impl Inliner<'_> {
    fn block(&mut self, block: &mut Block) {
        let loops = block.iter().filter(|stmt| !stmt.blocks().is_empty());
        let used_within: HashSet<ExprId> =
            loops.flat_map(|stmt| self.arena.nodes_in(std::slice::from_ref(stmt))).collect();
        block.retain_mut(|stmt| {
            if let Stmt::Let { var, value } = *stmt {
                let (name, inlined) = (self.arena.var(var), self.rewrite(value));
                if self.is_steady(value) && (!used_within.contains(&name) || self.is_cheap(inlined))
                {
                    self.done.insert(name, inlined);
                    return false;
                }
            }
            // A fold's `next` may use what its body defines.
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            if matches!(stmt, Stmt::Alloc(_)) {
                let stmt = std::slice::from_mut(stmt);
                self.arena.rewrite_block(stmt, &mut self.done, &mut |_, _| None);
            }
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.rewrite(*expr));
            true
        });
    }

    fn rewrite(&mut self, id: ExprId) -> ExprId {
        self.arena.rewrite(id, &mut self.done, &mut |_, _| None)
    }

    /// Whether no store of this nest can change it.
    fn is_steady(&self, value: ExprId) -> bool {
        let nodes = self.arena.post_order([value], |id| !self.arena.is_volatile(id));
        loads(self.arena, &nodes).iter().all(|(buffer, _)| !self.written.contains(buffer))
    }

    fn is_cheap(&self, value: ExprId) -> bool {
        let nodes = self.arena.nodes([value]);
        nodes.len() <= FEW_NODES
            && !nodes.iter().any(|&id| matches!(self.arena[id], Expr::Load(..)))
    }
}
