//! A kernel divided between the host and the device.
//!
//! A *host* expression has no loads, and uses only parameters and the variables of [`Step`]s.

use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Requirement, Stmt, Value, VarId, defined_in, each_stmt,
};
use std::collections::{HashMap, HashSet};

/// The invocations in a workgroup: the most that every device allows.
pub(crate) const GROUP: u64 = 256;

/// The words of [`Program::status`], which start at 0.
pub(crate) mod status {
    /// Set if the driver cut a loop short.
    pub(crate) const LOOP_CUT: usize = 0;
    /// Set if a selection met a NaN, and was too long to run again in the same dispatch.
    pub(crate) const MET_NAN: usize = 1;
    /// The low and the high bits of what a [`Step::Ask`](super::Step::Ask) wants.
    pub(crate) const ANSWER: usize = 2;
    pub(crate) const WORDS: usize = 4;
}

pub(crate) struct Program {
    pub arena: Arena,
    pub steps: Vec<Step>,
    pub dispatches: Vec<Dispatch>,
    pub status: BufferId,
}

/// What the host does. Every expression here is a host expression.
pub(crate) enum Step {
    Let(VarId, ExprId),
    /// Takes a value that the last dispatch left in the status. It stands in no loop or branch.
    Ask(VarId),
    Require(Requirement),
    /// Refuses a fold of more steps than a `u32` counts.
    Count(ExprId),
    Alloc(BufferId),
    Dispatch(usize),
    If {
        condition: ExprId,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// `index` goes from 0 to before `end`, `stride` at a time. All three are `i64`.
    Loop {
        index: VarId,
        end: ExprId,
        stride: ExprId,
        body: Vec<Step>,
    },
}

/// One shader. Each thread runs `head`, which stores nothing. The threads of a team then merge their
/// states, and the first of them runs `tail`.
pub(crate) struct Dispatch {
    /// It completes "the shader has".
    pub title: String,
    /// Buffers that it is the first to write.
    pub allocs: Vec<BufferId>,
    /// A `u32` that counts the threads from 0.
    pub thread: VarId,
    /// An `i64` host expression.
    pub threads: ExprId,
    pub head: Block,
    pub team: Option<Team>,
    pub tail: Block,
}

/// Neighbouring threads, a power of two up to [`GROUP`].
pub(crate) struct Team {
    pub lanes: u64,
    /// Defined by the head. In the tail they hold the whole team's states.
    pub own: Vec<VarId>,
    pub other: Vec<VarId>,
    /// What `own` becomes when it meets `other`.
    pub merged: Vec<ExprId>,
}

impl Dispatch {
    /// Every node that the shader may evaluate.
    pub(crate) fn nodes(&self, arena: &Arena) -> Vec<ExprId> {
        let merged = self.team.iter().flat_map(|team| team.merged.iter().copied());
        let stmts = self.head.iter().chain(&self.tail);
        let mut roots: Vec<ExprId> = merged.collect();
        for stmt in stmts {
            each_stmt(std::slice::from_ref(stmt), &mut |stmt| roots.extend(stmt.exprs()));
        }
        arena.nodes(roots)
    }

    /// The variables that it uses and does not define, in order of first use.
    pub(crate) fn free_vars(&self, arena: &Arena) -> Vec<VarId> {
        let mut defined = HashSet::from([self.thread]);
        defined.extend(self.team.iter().flat_map(|team| &team.other));
        defined.extend([&self.head, &self.tail].into_iter().flat_map(|block| defined_in(block)));
        let mut vars = vars_among(arena, &self.nodes(arena));
        vars.retain(|var| !defined.contains(var));
        vars
    }

    /// The buffers that each thread has to itself.
    pub(crate) fn private(&self) -> Vec<BufferId> {
        let mut buffers = Vec::new();
        each_stmt(&self.tail, &mut |stmt| {
            if let Stmt::Alloc(buffer) = stmt {
                buffers.push(*buffer);
            }
        });
        buffers
    }
}

pub(crate) fn vars_among(arena: &Arena, nodes: &[ExprId]) -> Vec<VarId> {
    nodes.iter().filter_map(|&id| arena.as_var(id)).collect()
}

/// The value of `root`, if it has no loads and all its variables are `known`.
pub(crate) fn evaluate(
    arena: &Arena,
    known: &HashMap<VarId, Value>,
    root: ExprId,
) -> Option<Value> {
    let leaf = |expr, _| if let Expr::Var(var) = expr { known.get(&var).copied() } else { None };
    arena.evaluate(&[root], leaf)?.pop()
}
