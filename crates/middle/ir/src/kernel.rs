//! Kernels and their statements.

use crate::{Arena, BufferId, Expr, ExprId, Formula, Merge, Note, Part, Role, Type, VarId};
use std::fmt;

/// One function. Its arguments are its parameters, its inputs and its outputs, in that order.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// Any text. [`Kernel::symbol`] makes the exported name of it.
    pub name: String,
    pub arena: Arena,
    /// Scalars given at run time, such as sizes.
    pub params: Vec<VarId>,
    /// Tested on entry. Where they hold and no extent is negative, every access is in range.
    pub requires: Vec<Requirement>,
    pub body: Block,
    /// An `i64` of at least 1: how many threads will run it. It decides how work is cut up, and
    /// never a result.
    pub threads: Option<VarId>,
    /// Each output with an input whose very array it may be given.
    pub in_place: Vec<(BufferId, BufferId)>,
    /// What lowering and the passes did, or could not do.
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    /// A truth value. In [`Kernel::requires`] it depends on parameters alone.
    pub condition: ExprId,
    /// The condition as the user would write it, such as `N >= 1`.
    pub text: String,
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub enum Stmt {
    /// Pins a value, which a later store then cannot change. Equal expressions are shared without it.
    Let {
        var: VarId,
        value: ExprId,
    },
    /// Makes a [`Role::Temp`] buffer for the rest of this block, with unspecified contents. Its
    /// extents are evaluated here, and a negative one fails the call. Each iteration has its own.
    Alloc(BufferId),
    Store {
        buffer: BufferId,
        index: ExprId,
        value: ExprId,
    },
    /// Sorts `count` elements, `stride` apart from `start`, upwards: -0 before +0, NaNs last.
    Sort {
        buffer: BufferId,
        start: ExprId,
        stride: u32,
        count: u32,
    },
    If {
        condition: ExprId,
        then: Block,
        otherwise: Block,
        results: Vec<Join>,
    },
    /// Ends the call with an error unless the condition holds. Only in the kernel's own block.
    Require(Requirement),
    Parallel(Parallel),
    Fold(Fold),
}

/// A result of an `If`. Only the value for the arm that ran is evaluated, at the end of that arm.
#[derive(Clone, Copy, Debug)]
pub struct Join {
    /// In scope after the `If`.
    pub var: VarId,
    pub then: ExprId,
    pub otherwise: ExprId,
}

/// `index` counts up from `start` to just before `end`; not at all if `end <= start`.
/// All three are `i32` or all `i64`, and the ends are evaluated once.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub index: VarId,
    pub start: ExprId,
    pub end: ExprId,
}

/// Iterations that may run in any order or at once: none writes an element that another touches.
#[derive(Clone, Debug)]
pub struct Parallel {
    pub range: Range,
    pub body: Block,
}

/// Steps that run in order and carry a tuple of state. Each runs `body`, then evaluates every
/// state's `next`, then replaces all states at once.
///
/// A scan is a fold whose body stores, and a plain loop is a fold with no state.
#[derive(Clone, Debug)]
pub struct Fold {
    pub range: Range,
    pub states: Vec<State>,
    pub body: Block,
    /// A truth value that is evaluated with the states' `next`. Where it holds, the states are still
    /// replaced, and that step is the last. A loop that only this ends runs up to `i64::MAX`.
    pub exit: Option<ExprId>,
    /// How far the user allows float arithmetic in this fold to be regrouped.
    pub order: Order,
    /// The user promises that the fold meets no NaN, so a back end may drop its tests for one.
    pub no_nans: bool,
    /// Left empty by front ends, and filled by fold analysis. If it is not empty, then `body` is,
    /// and each state belongs to exactly one part.
    ///
    /// A part that [`Part::regroups`] replaces the meaning of its state. Any other gives the very
    /// result of the steps in order, so a back end is free to ignore it.
    pub parts: Vec<Part>,
    /// The same for states that have no such special form, in a fold without parts. If it is not
    /// empty, then each state belongs to exactly one merge, and the body only stores, each step to
    /// elements of its own. A pass turns merges into plain loops. Those that it leaves are of a scan, and a
    /// back end may use them or run the steps in order.
    pub merges: Vec<Merge>,
}

#[derive(Clone, Copy, Debug)]
pub struct State {
    /// The value before a step. In scope in the body and in every `next`.
    pub var: VarId,
    pub seed: ExprId,
    /// The value after a step. It may use what the body defines.
    pub next: ExprId,
    /// The value after the last step. In scope after the fold.
    pub result: VarId,
}

/// The numeric contract's three orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The recurrence as written.
    Sequential,
    /// Float sums follow the one [`tree`](crate::tree).
    Tree,
    /// Whatever is fastest, fused multiply-add included.
    Any,
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Stmt {
    /// An `If` with one arm.
    pub fn when(condition: ExprId, then: Block) -> Stmt {
        Stmt::If { condition, then, otherwise: Block::new(), results: Vec::new() }
    }
}

impl Join {
    pub fn value(&self, holds: bool) -> ExprId {
        if holds { self.then } else { self.otherwise }
    }
}

impl Range {
    /// The number of steps, as an `i64`.
    pub fn length(self, arena: &mut Arena) -> ExprId {
        let formula = Formula::new(arena);
        let [start, end] = [self.start, self.end].map(|end| formula.term(end).cast(Type::I64));
        (end - start).max(0).id
    }

    /// Whether it is that of a `while`, which only an exit ends.
    pub fn is_open(self, arena: &Arena) -> bool {
        arena.as_int(self.end) == Some(i64::MAX)
    }

    /// The number of steps, if both ends are constants.
    pub fn constant_length(self, arena: &Arena) -> Option<i64> {
        Some(arena.as_int(self.end)?.saturating_sub(arena.as_int(self.start)?).max(0))
    }
}

impl State {
    /// A state that keeps its seed, until its `next` is set.
    pub fn new(arena: &mut Arena, name: &str, seed: ExprId) -> State {
        let [var, result] = [name; 2].map(|name| arena.new_var(name, arena.ty(seed)));
        State { var, seed, next: arena.var(var), result }
    }
}

impl Fold {
    pub fn new(range: Range, states: Vec<State>, body: Block, order: Order) -> Fold {
        Fold {
            range,
            states,
            body,
            exit: None,
            order,
            no_nans: false,
            parts: Vec::new(),
            merges: Vec::new(),
        }
    }

    pub fn is_state(&self, var: VarId) -> bool {
        self.states.iter().any(|state| state.var == var)
    }

    /// Whether one of its parts [regroups](Part::regroups).
    pub fn regroups(&self, arena: &Arena) -> bool {
        self.parts.iter().any(|part| part.regroups(arena))
    }

    /// Whether it has a selection and no part that regroups. Its steps may then as well run in order.
    pub fn selects_exactly(&self, arena: &Arena) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Selection(_))) && !self.regroups(arena)
    }

    /// Keeps the states at the positions that are `kept`, which must be all or none of each part's
    /// and each merge's.
    pub fn retain_states(&mut self, kept: impl Fn(usize) -> bool) {
        let old: Vec<usize> = (0..self.states.len()).filter(|&n| kept(n)).collect();
        self.states = old.iter().map(|&n| self.states[n]).collect();
        self.parts.retain(|part| kept(part.states()[0]));
        self.merges.retain(|merge| kept(merge.states[0]));
        let of_parts = self.parts.iter_mut().flat_map(Part::states_mut);
        for position in of_parts.chain(self.merges.iter_mut().flat_map(|merge| &mut merge.states)) {
            *position = old.partition_point(|n| n < position);
        }
    }
}

impl Kernel {
    pub fn new(name: impl Into<String>) -> Kernel {
        Kernel { name: name.into(), ..Kernel::default() }
    }

    /// The name of the exported function.
    pub fn symbol(&self) -> String {
        crate::identifier(&format!("fw_{}", self.name))
    }

    pub fn inputs(&self) -> impl Iterator<Item = BufferId> {
        self.arena.buffers().filter(|(_, buffer)| buffer.role == Role::Input).map(|(id, _)| id)
    }

    pub fn outputs(&self) -> impl Iterator<Item = BufferId> {
        self.arena.buffers().filter(|(_, buffer)| buffer.role == Role::Output).map(|(id, _)| id)
    }

    /// The [`Stmt::Require`] statements, in order.
    pub fn late_requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.body.iter().filter_map(|stmt| match stmt {
            Stmt::Require(requirement) => Some(requirement),
            _ => None,
        })
    }

    /// The number of [`threads`](Kernel::threads).
    pub fn thread_count(&mut self) -> ExprId {
        let var = *self.threads.get_or_insert_with(|| self.arena.new_var("threads", Type::I64));
        self.arena.var(var)
    }

    /// Replaces [`Expr::VScale`] with a constant.
    pub fn fix_vscale(&mut self, vscale: i64) {
        self.rewrite(|arena, expr| (expr == Expr::VScale).then(|| arena.constant(vscale)));
    }
}
