//! Evaluates expressions. An operation on scalars stays scalar; any other works on all lanes.

mod gather;
mod memory;
mod ramp;
mod scalar;
mod vector;

pub(crate) use ramp::Stride;
pub(crate) use scalar::comparison;

use crate::function::Function;
use crate::names::literal;
use foldwork_ir::{BufferId, Expr, ExprId, Type};
use std::collections::{BTreeSet, HashMap, HashSet};

/// Where a value is. Each text is a name or a constant.
#[derive(Clone)]
pub(crate) enum Val {
    /// The same in every lane.
    Scalar(String),
    /// An integer that is `first` in lane 0, and gains `stride` from lane to lane.
    Ramp {
        first: String,
        stride: Stride,
    },
    Vector(String),
    /// A vector of `i32`s that are likely to rise from lane to lane by 1 or not at all, as a clamped
    /// ramp's do. Nothing but speed depends on it.
    Near(String),
    /// A vector of `i32`s that holds the values of a narrower type.
    Widened(String),
    /// A truth value in each lane, as 0 or -1 of this signed type.
    Mask(String, Type),
}

/// What holds where each lane runs an iteration of its own.
#[derive(Clone, Default)]
pub(crate) struct Lanes {
    /// Buffers that each lane has to itself. Element `n` of all lanes is vector `n`.
    pub(crate) private: HashSet<BufferId>,
    /// Buffers that the loop stores to, and those of them that it never loads from.
    pub(crate) written: HashSet<BufferId>,
    pub(crate) unread: HashSet<BufferId>,
    /// Images whose next row is fetched ahead of each access, with the lengths of their rows.
    pub(crate) fetched: HashMap<BufferId, ExprId>,
    /// For a table and the name of some words, the name of their bytes looked up in it.
    pub(crate) translated: HashMap<(BufferId, String), String>,
    /// Which lanes are running, if not all. At least one is, and the rest compute nonsense.
    pub(crate) active: Option<ExprId>,
    /// How many lanes, from the first, are running, if the loop may end within this vector.
    pub(crate) count: Option<String>,
    /// Elements whose stores go to this C variable instead, for the loop to write later.
    pub(crate) diverted: HashMap<(BufferId, ExprId), String>,
    /// Whether stores of whole vectors are aligned, and are to bypass the cache.
    pub(crate) is_streaming: bool,
    /// How many elements past each whole vector to fetch into the cache.
    pub(crate) ahead: Option<String>,
    /// Inputs that come from memory, and are fetched far ahead of each load.
    pub(crate) distant: BTreeSet<BufferId>,
}

impl Function<'_> {
    pub(crate) fn value(&mut self, root: ExprId) -> Val {
        for id in self.values.missing(&self.unit.arena, root) {
            let value = self.node(id);
            self.values.insert(&self.unit.arena, id, value);
        }
        self.known(root)
    }

    /// The value of an expression that is the same in every lane.
    pub(crate) fn scalar(&mut self, root: ExprId) -> String {
        self.uniform(root).expect("scalar code has no lanes")
    }

    pub(crate) fn uniform(&mut self, root: ExprId) -> Option<String> {
        match self.value(root) {
            Val::Scalar(text) => Some(text),
            _ => None,
        }
    }

    fn known(&self, id: ExprId) -> Val {
        self.values.get(id).expect("operands are evaluated first").clone()
    }

    fn node(&mut self, id: ExprId) -> Val {
        let expr = self.unit.arena[id];
        match expr {
            Expr::Const(value) => Val::Scalar(literal(value)),
            Expr::Var(var) => {
                self.bound.get(&var).cloned().unwrap_or_else(|| Val::Scalar(self.unit.var(var)))
            }
            Expr::VScale | Expr::Subscript(..) => unreachable!("the passes leave no {expr:?}"),
            Expr::Load(buffer, index) => self.load(buffer, index),
            _ => match expr
                .operands()
                .map(|operand| self.uniform(operand))
                .collect::<Option<Vec<_>>>()
            {
                Some(operands) => Val::Scalar(self.scalar_node(id, &operands)),
                None => self.ramp_node(id).unwrap_or_else(|| self.vector_node(id)),
            },
        }
    }
}

/// The name of the helper for an operation.
fn helper_name(op: impl std::fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}
