//! How partial results of some states of a fold merge, in plain expressions.
//!
//! A run of steps is reduced to a *summary*, without knowing the states that it starts from. For
//! `s = a * s + x`, that is the pair `(factor, offset)`. Summaries of adjacent runs combine, and the
//! combination associates. Applying a summary to the states before a run gives those after it.

use crate::{Arena, ExprId, VarId};

#[derive(Clone, Debug)]
pub struct Merge {
    /// Positions in the fold's states.
    pub states: Vec<usize>,
    /// The summary.
    pub fields: Vec<Field>,
    /// For each of `states`, its value after a run: from the fold's state variables, which hold the
    /// values before the run, and each field's `later`.
    pub apply: Vec<ExprId>,
    /// Made of the same. Where it is false, `apply` means nothing, and the steps must run in order.
    pub valid: ExprId,
    /// Whether it gives the very bits of the steps in order. If not, it is only for [`Order::Any`](crate::Order::Any).
    pub exact: bool,
}

/// One value of a summary.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its value in the summaries of two adjacent runs.
    pub earlier: VarId,
    pub later: VarId,
    /// A constant: its value for a run of no steps.
    pub identity: ExprId,
    /// Its value for the earlier run and then the step at the fold's index. It may read the states
    /// of the merges before its own, which are then worked out first.
    pub step: ExprId,
    /// Its value for both runs together. It uses no variables but the fields' own.
    pub combine: ExprId,
}

impl Field {
    /// A field that keeps its identity, until its `step` and `combine` are set.
    pub fn new(arena: &mut Arena, name: &str, identity: ExprId) -> Field {
        let [earlier, later] = [name; 2].map(|name| arena.new_var(name, arena.ty(identity)));
        let kept = arena.var(earlier);
        Field { earlier, later, identity, step: kept, combine: kept }
    }
}
