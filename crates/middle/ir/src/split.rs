//! The two kinds of merge for which back ends have fast forms of their own, and the tree.

use crate::{Arena, BinaryOp, CompareOp, ExprId, Fold};

/// Some of a fold's states, and how their partial results merge. Its expressions may use the fold's
/// index, and never a state.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Reduction(Reduction),
    Selection(Selection),
}

/// The result is `op(seed, total)`, where `total` joins every step's `term` with `op`.
/// Idle lanes hold [`BinaryOp::identity`]. A float extreme with a constant seed may have a `next` that
/// does this only while the state is no NaN, so it must not be run from the identity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reduction {
    /// A position in the fold's states.
    pub state: usize,
    pub op: BinaryOp,
    pub term: ExprId,
}

/// One step wins: the one whose `key` is extreme, with `tie` deciding among equal keys (-0 equals +0).
/// A NaN key never wins.
///
/// The results are the states' `next`, evaluated at the winning step with **every** state of the
/// fold at its seed. That is how the seed competes, and how any payload is fetched. Where no step
/// wins, the results are the seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// Positions in the fold's states.
    pub states: Vec<usize>,
    pub key: ExprId,
    pub extreme: Extreme,
    pub tie: Tie,
    pub on_nan: OnNan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Greatest,
    Least,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    First,
    Last,
}

/// What a NaN key does to a [`Selection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnNan {
    /// Nothing: the step is passed over. Integer keys have this rule.
    Skip,
    /// It disturbs the states. If any key is NaN, they are those of the steps run in order.
    Rerun,
}

impl Extreme {
    /// The end that a maximum or a minimum seeks.
    pub fn of(op: BinaryOp) -> Option<Extreme> {
        match op {
            BinaryOp::Max | BinaryOp::Maximum => Some(Extreme::Greatest),
            BinaryOp::Min | BinaryOp::Minimum => Some(Extreme::Least),
            _ => None,
        }
    }

    /// The operation that keeps the better of two keys, and passes over NaNs.
    pub fn op(self) -> BinaryOp {
        if self == Extreme::Greatest { BinaryOp::Max } else { BinaryOp::Min }
    }

    /// The comparison, and its operands, under which a `later` key replaces an `earlier` one. It is
    /// false where either is NaN.
    pub fn beats<T>(self, tie: Tie, later: T, earlier: T) -> (CompareOp, T, T) {
        let op = if tie == Tie::First { CompareOp::Lt } else { CompareOp::Le };
        if self == Extreme::Greatest { (op, earlier, later) } else { (op, later, earlier) }
    }
}

impl Selection {
    /// Whether a back end must watch for a NaN key, and run `fold` again in order if it meets one.
    pub fn reruns(&self, fold: &Fold) -> bool {
        self.on_nan == OnNan::Rerun && !fold.no_nans
    }
}

impl Part {
    pub fn states(&self) -> &[usize] {
        match self {
            Part::Reduction(reduction) => std::slice::from_ref(&reduction.state),
            Part::Selection(selection) => &selection.states,
        }
    }

    pub fn states_mut(&mut self) -> &mut [usize] {
        match self {
            Part::Reduction(reduction) => std::slice::from_mut(&mut reduction.state),
            Part::Selection(selection) => &mut selection.states,
        }
    }

    /// What each step contributes: the term or the key.
    pub fn operand(&self) -> ExprId {
        match self {
            Part::Reduction(reduction) => reduction.term,
            Part::Selection(selection) => selection.key,
        }
    }

    /// Whether it rounds otherwise than the steps in order do: a float sum or product. In tree
    /// order it is a sum, and follows the [`tree`].
    pub fn regroups(&self, arena: &Arena) -> bool {
        matches!(self, Part::Reduction(Reduction { op: BinaryOp::Add | BinaryOp::Mul, term, .. }) if arena.ty(*term).is_float())
    }
}

/// The shape of a float sum in tree order. It is a published format, and never changes.
///
/// 1. Steps count from the fold's first, and are cut into blocks of [`BLOCK`](tree::BLOCK).
/// 2. In a block, step `p` adds its term to lane `p % lanes`. Lanes start at -0.
/// 3. While a block has `2h` lanes, lane `l + h` is added to lane `l`, which leaves `h`.
/// 4. The blocks' sums are added in pairs, 0 + 1, 2 + 3 and so on, an odd one passing as it is,
///    until one is left.
/// 5. The seed is added.
pub mod tree {
    use crate::Type;

    /// Steps in a block.
    pub const BLOCK: usize = 8192;

    /// The size of all lanes together.
    pub const LANE_BYTES: usize = 256;

    pub fn lanes(ty: Type) -> usize {
        LANE_BYTES / ty.bytes()
    }
}
