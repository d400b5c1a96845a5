//! The intermediate representation that every front end produces and every back end consumes.
//!
//! A [`Kernel`] is a block of structured statements over pure, typed expressions, which live in an
//! [`Arena`]. Equal expressions are one node, and operands precede their users. Every variable has
//! one definition, and is in scope from there to the end of its block.
//!
//! An expression is evaluated when the statement that holds it runs, all of it: both arms of a
//! select are evaluated, so every load in either must be in range. No operation traps.

mod arena;
mod builder;
mod call;
mod encoding;
mod kernel;
pub mod math;
mod memo;
mod merge;
mod normal;
mod note;
mod ops;
mod split;
mod subscript;
mod term;
mod text;
mod value;
mod verify;
mod walk;

pub use arena::{Arena, Buffer, BufferId, Expr, ExprId, Role, Var, VarId};
pub use builder::Builder;
pub use call::{Arguments, CallError};
pub use encoding::{Encoding, Stored};
pub use foldwork_diagnostic::Span;
pub use kernel::{Block, Fold, Join, Kernel, Order, Parallel, Range, Requirement, State, Stmt};
pub use memo::Memo;
pub use merge::{Field, Merge};
pub use note::{FoldNote, Note, Reason, Way};
pub use ops::{BinaryOp, CompareOp, UnaryOp};
pub use split::{Extreme, OnNan, Part, Reduction, Selection, Tie, tree};
pub use term::{Formula, Term};
pub use text::identifier;
pub use value::{Type, Value};
pub use verify::{Invalid, Verified};
pub use walk::{Rewritten, defined_in, each_stmt, each_stmt_mut};
