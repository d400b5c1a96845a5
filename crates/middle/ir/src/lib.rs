//! The intermediate representation that every front end produces and every back end consumes.
//!
//! A [`Kernel`] is a block of structured statements over pure, typed expressions, which live in an
//! [`Arena`]. Equal expressions are one node, and operands precede their users. Every variable has
//! one definition, and is in scope from there to the end of its block.
//!
//! An expression is evaluated when the statement that holds it runs, all of it: both arms of a
//! select are evaluated, so every load in either must be in range. No operation traps.

mod arena;
mod build;
mod call;
mod encoding;
mod kernel;
pub mod math;
mod memo;
mod ops;
mod print;
mod split;
mod stride;
mod term;
mod value;
mod verify;
mod walk;

pub use arena::{Arena, Buffer, BufferId, Expr, ExprId, Role, Var, VarId};
pub use call::{Arguments, CallError};
pub use encoding::{Encoding, Stored};
pub use kernel::{Block, Fold, Kernel, Order, Parallel, Range, Requirement, State, Stmt};
pub use memo::Memo;
pub use ops::{BinaryOp, CompareOp, UnaryOp};
pub use print::identifier;
pub use split::{Extreme, OnNan, Part, Reduction, Selection, Tie, tree};
pub use term::{Formula, Term};
pub use value::{Type, Value};
pub use verify::{Invalid, Verified};
pub use walk::{each_stmt, each_stmt_mut};
