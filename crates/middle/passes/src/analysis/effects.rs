//! What statements define, read and write, and what follows for the code around them.

use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, ExprId, Stmt, VarId, defined_in, each_stmt};
use std::collections::HashSet;

/// What a block defines and writes, which an expression can see only after the block has run.
pub(crate) struct Effects {
    vars: HashSet<VarId>,
    pub(crate) written: HashSet<BufferId>,
    pub(crate) allocated: HashSet<BufferId>,
}

impl Effects {
    pub(crate) fn of(block: &[Stmt]) -> Effects {
        let mut allocated = HashSet::new();
        each_stmt(block, &mut |stmt| {
            if let Stmt::Alloc(buffer) = stmt {
                allocated.insert(*buffer);
            }
        });
        Effects {
            vars: defined_in(block),
            written: block.iter().flat_map(Stmt::writes).collect(),
            allocated,
        }
    }

    /// Whether it writes only buffers of its own.
    pub(crate) fn are_local(&self) -> bool {
        self.written.is_subset(&self.allocated)
    }

    pub(crate) fn reach(&self, arena: &Arena, root: ExprId) -> bool {
        arena.nodes([root]).into_iter().any(|id| match arena[id] {
            Expr::Var(var) => self.vars.contains(&var),
            Expr::Load(buffer, _) => {
                self.written.contains(&buffer) || self.allocated.contains(&buffer)
            }
            _ => false,
        })
    }
}

/// The buffer and the position of each load and each store in `block`.
pub fn accesses(arena: &Arena, block: &[Stmt]) -> Vec<(BufferId, ExprId)> {
    let mut all = arena.loads(&arena.nodes_in(block));
    each_stmt(block, &mut |stmt| {
        if let Stmt::Store { buffer, index, .. } = *stmt {
            all.push((buffer, index));
        }
    });
    all
}

/// Whether a loop does more than walk evenly through memory, as a dense product or a sum of rows
/// does. It may clamp an index or take one from the data, keep a small array of its own, or hold a
/// fold that computes without moving through memory.
pub fn is_irregular(arena: &Arena, index: VarId, body: &[Stmt]) -> bool {
    let nodes = arena.nodes(accesses(arena, body).into_iter().map(|(_, position)| position));
    let in_positions: HashSet<VarId> = nodes.iter().filter_map(|&id| arena.as_var(id)).collect();
    let (mut indices, mut found) = (HashSet::from([index]), false);
    each_stmt(body, &mut |stmt| {
        indices.extend(stmt.range().map(|range| range.index));
        found |= match stmt {
            Stmt::Alloc(buffer) => arena.constant_length(*buffer).is_some(),
            Stmt::Fold(fold) => !in_positions.contains(&fold.range.index),
            _ => matches!(stmt, Stmt::Sort { .. }),
        };
    });
    let inner = defined_in(body);
    let is_uneven = |&id: &ExprId| match arena[id] {
        Expr::Var(var) => !indices.contains(&var),
        Expr::Load(..) | Expr::Select(..) | Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..) => true,
        _ => arena.ty(id).is_float(),
    };
    found
        || arena
            .dependents(&nodes, |var| var == index || inner.contains(&var))
            .iter()
            .any(is_uneven)
}

/// Those of `nodes`, which has operands before users, that can be evaluated ahead of a loop that
/// defines `inner`. No load can: it may be in range only because of where it stands.
pub(crate) fn invariants(
    arena: &Arena,
    nodes: &[ExprId],
    inner: &HashSet<VarId>,
) -> HashSet<ExprId> {
    let mut found = HashSet::new();
    for &id in nodes {
        let is_invariant = match arena[id] {
            Expr::Var(var) => !inner.contains(&var),
            // A loop may have no steps, so only a load that is always in range can go before it.
            Expr::Load(buffer, index) => {
                let length = arena.constant_length(buffer).filter(|_| !arena.is_volatile(id));
                arena
                    .as_int(index)
                    .zip(length)
                    .is_some_and(|(at, length)| (0..length).contains(&at))
            }
            expr => expr.operands().all(|operand| found.contains(&operand)),
        };
        if is_invariant {
            found.insert(id);
        }
    }
    found
}

/// The operations of a loop that can be evaluated ahead of it, operands before users.
pub fn hoistable(arena: &Arena, index: VarId, body: &[Stmt]) -> Vec<ExprId> {
    let (mut nodes, mut inner) = (arena.nodes_in(body), defined_in(body));
    inner.insert(index);
    let found = invariants(arena, &nodes, &inner);
    nodes.retain(|id| found.contains(id));
    nodes
}
