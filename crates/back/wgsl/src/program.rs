//! A kernel divided between the host and the device.
//!
//! A *host* expression has no loads, and uses only parameters and the variables of [`Step`]s.

use foldwork_ir::{
    Arena, Block, BufferId, Expr, ExprId, Order, Requirement, Stmt, Value, VarId, defined_in,
    each_stmt,
};
use std::collections::{HashMap, HashSet};

/// The invocations in a workgroup: the most that every device allows.
pub(crate) const GROUP: u64 = 256;
/// The workgroup memory that every device has.
pub(crate) const SHARED_BYTES: u64 = 16384;

/// The words of [`Program::status`], which start at 0.
pub(crate) mod status {
    /// Set if the driver cut a loop short, or lays out subgroups in a way of its own.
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
    pub order: Order,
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

/// One shader. Every thread goes through the rounds, and some or all then run `tail`.
pub(crate) struct Dispatch {
    /// It completes "the shader has".
    pub title: String,
    /// Buffers that it is the first to write.
    pub allocs: Vec<BufferId>,
    /// A `u32` that counts the threads from 0.
    pub thread: VarId,
    /// An `i64` host expression.
    pub threads: ExprId,
    pub rounds: Vec<Round>,
    pub tail: Block,
    /// One thread in so many runs the tail: the first of each team, or every one.
    pub tail_spacing: u64,
    /// An estimate of one thread's loop steps.
    pub steps: u64,
}

/// Each thread runs `head`, and the threads of a team then merge their states.
///
/// A head stores only to workgroup memory, which is what an `Alloc` makes there. Its parallel
/// loops are shared among the workgroup, with a barrier on each side.
pub(crate) struct Round {
    pub head: Block,
    pub team: Option<Team>,
}

/// Neighbouring threads, a power of two up to [`GROUP`].
pub(crate) struct Team {
    pub lanes: u64,
    /// Defined by the head. After the round they hold the whole team's states.
    pub own: Vec<VarId>,
    pub other: Vec<VarId>,
    /// What `own` becomes when it meets `other`.
    pub merged: Vec<ExprId>,
}

impl Dispatch {
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.rounds.iter().map(|round| &round.head).chain([&self.tail])
    }

    pub(crate) fn teams(&self) -> impl Iterator<Item = &Team> {
        self.rounds.iter().flat_map(|round| &round.team)
    }

    /// The expressions of its statements and its merges.
    pub(crate) fn roots(&self) -> Vec<ExprId> {
        let mut roots: Vec<ExprId> = self.teams().flat_map(|team| team.merged.clone()).collect();
        self.blocks().for_each(|block| each_stmt(block, &mut |stmt| roots.extend(stmt.exprs())));
        roots
    }

    /// Every node that the shader may evaluate.
    pub(crate) fn nodes(&self, arena: &Arena) -> Vec<ExprId> {
        arena.nodes(self.roots())
    }

    /// An estimate of one thread's operations, with every step taken to be in the largest loop.
    pub(crate) fn work(&self, arena: &Arena) -> u64 {
        let mut largest = 1;
        let mut measure = |stmt: &Stmt| {
            if stmt.range().is_some() {
                largest = arena.nodes_in(std::slice::from_ref(stmt)).len().max(largest);
            }
        };
        self.blocks().for_each(|block| each_stmt(block, &mut measure));
        self.steps.saturating_mul(largest as u64).saturating_add(self.nodes(arena).len() as u64 + 1)
    }

    /// The variables that it uses and does not define, in order of first use.
    pub(crate) fn free_vars(&self, arena: &Arena) -> Vec<VarId> {
        let mut defined = HashSet::from([self.thread]);
        defined.extend(self.teams().flat_map(|team| &team.other));
        defined.extend(self.blocks().flat_map(|block| defined_in(block)));
        let mut vars = vars_among(arena, &self.nodes(arena));
        vars.retain(|var| !defined.contains(var));
        vars
    }
}

/// The buffers that a block of a dispatch makes, which are in no page.
pub(crate) fn allocated(block: &[Stmt]) -> Vec<BufferId> {
    let mut buffers = Vec::new();
    each_stmt(block, &mut |stmt| {
        if let Stmt::Alloc(buffer) = stmt {
            buffers.push(*buffer);
        }
    });
    buffers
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
