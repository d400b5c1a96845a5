//! What values an expression can take, and the passes that this allows on loops over pixels.
//!
//! A *nest* is a parallel loop in the kernel's own block whose index is an `i32`: one tensor of a
//! filter. The passes change nests alone, and never a bit of a result.

mod analysis;
mod bounds;
mod channels;
mod inline;
mod interior;
mod interval;
mod prune;
mod simplify;
mod slide;
mod steps;
mod storage;
mod tabulate;
mod unroll;
mod varying;

pub use analysis::Ranges;
pub use channels::Channel;
pub use interior::Interior;
pub use interval::Interval;
pub use varying::Varying;

use foldwork_ir::{Arena, Block, BufferId, Expr, ExprId, Kernel, Stmt, Type, VarId};
use foldwork_ir::{each_stmt, each_stmt_mut};
use std::collections::HashSet;

/// A loop with fewer iterations than this is better vectorised along its folds.
const FEW_ITERATIONS: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Writes out short folds step by step.
    Unroll,
    /// Puts the values of variables in their places, where the later passes can see them.
    Inline,
    /// Drops the clamps, masks and tests that ranges decide.
    Simplify,
    /// Looks up a costly function of one small integer in a table.
    Tabulate,
    /// Works on four 8-bit or two 16-bit channels in one word.
    Channels,
    /// Keeps a tensor in the narrowest type that holds its values.
    Storage,
    /// Drops variables and states that nothing uses.
    Prune,
    /// Computes a tensor just ahead of its readers, in a ring of rows.
    Slide,
    /// Looks up, in a table for each row, what a fold computes from its index alone.
    Steps,
}

impl Pass {
    /// In the order in which they should run.
    pub const ALL: [Pass; 9] = [
        Pass::Unroll,
        Pass::Inline,
        Pass::Simplify,
        Pass::Tabulate,
        Pass::Channels,
        Pass::Storage,
        Pass::Prune,
        Pass::Slide,
        Pass::Steps,
    ];

    /// `threads` is an `i64` of at least 1, in scope throughout the kernel. It decides how work is
    /// cut up, and never a result.
    pub fn run(self, kernel: &mut Kernel, threads: ExprId) {
        let has_nest = kernel.body.iter().any(|stmt| is_nest(&kernel.arena, stmt));
        match self {
            // Fused stages are no longer nests.
            Pass::Steps => steps::run(kernel),
            _ if !has_nest => {}
            Pass::Unroll => unroll::run(kernel),
            Pass::Inline => each_nest(kernel, inline::run),
            Pass::Simplify => simplify::run(kernel),
            Pass::Tabulate => tabulate::run(kernel),
            Pass::Channels => channels::run(kernel),
            Pass::Storage => storage::run(kernel),
            Pass::Prune => each_nest(kernel, prune::run),
            Pass::Slide => slide::run(kernel, threads),
        }
    }
}

/// Runs every pass.
pub fn tune(kernel: &mut Kernel, threads: ExprId) {
    Pass::ALL.into_iter().for_each(|pass| pass.run(kernel, threads));
}

fn is_nest(arena: &Arena, stmt: &Stmt) -> bool {
    let Stmt::Parallel(each) = stmt else { return false };
    let is_short = arena.as_int(each.range.end).is_some_and(|end| end < FEW_ITERATIONS)
        && !each.body.iter().any(|inner| matches!(inner, Stmt::Parallel(_)));
    let mut regroups = false;
    each_stmt(&each.body, &mut |inner| {
        if let Stmt::Fold(fold) = inner {
            regroups |= fold.parts.iter().any(|part| part.regroups(arena));
        }
    });
    arena[each.range.index].ty == Type::I32 && !is_short && !regroups
}

/// Gives `pass` a block that holds one nest, and keeps what it leaves there. A nest's folds run in
/// order, so they lose their parts.
fn each_nest(kernel: &mut Kernel, mut pass: impl FnMut(&mut Arena, &mut Block)) {
    for stmt in std::mem::take(&mut kernel.body) {
        let mut block = vec![stmt];
        if is_nest(&kernel.arena, &block[0]) {
            each_stmt_mut(&mut block, &mut |inner| {
                if let Stmt::Fold(fold) = inner {
                    fold.parts.clear();
                }
            });
            pass(&mut kernel.arena, &mut block);
        }
        kernel.body.append(&mut block);
    }
}

/// The variables that `block` defines, at any depth.
fn defined_in(block: &[Stmt]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::Let { var, .. } => vars.extend([*var]),
        Stmt::Parallel(each) => vars.extend([each.range.index]),
        Stmt::Fold(fold) => {
            vars.insert(fold.range.index);
            vars.extend(fold.states.iter().flat_map(|state| [state.var, state.result]));
        }
        _ => {}
    });
    vars
}

/// The buffer and the index of each load among `nodes`.
fn loads(arena: &Arena, nodes: &[ExprId]) -> Vec<(BufferId, ExprId)> {
    let load = |&id: &ExprId| match arena[id] {
        Expr::Load(buffer, index) => Some((buffer, index)),
        _ => None,
    };
    nodes.iter().filter_map(load).collect()
}

/// Those of `nodes`, which has operands before users, that can be evaluated ahead of a loop that
/// defines `inner`. No load can: it may be in range only because of where it stands.
fn invariants(arena: &Arena, nodes: &[ExprId], inner: &HashSet<VarId>) -> HashSet<ExprId> {
    let mut found = HashSet::new();
    for &id in nodes {
        let is_invariant = match arena[id] {
            Expr::Var(var) => !inner.contains(&var),
            Expr::Load(..) => false,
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
