//! Exact questions about the integer points of small polyhedra.
//!
//! The cost of an answer depends on the number of constraints and the size of their coefficients,
//! not on the number of points. An answer is never approximate unless its method says so: where
//! arithmetic would overflow or the search would take too long, the result is [`Undecided`].

mod affine;
mod omega;
mod polyhedron;
mod row;
mod scan;

pub use affine::{Affine, Constraint};
pub use polyhedron::{Extreme, Polyhedron};
pub use scan::Scan;

use std::fmt;

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecided {
    Overflow,
    Budget,
    /// The points of a polyhedron that has no bound cannot be listed.
    Unbounded,
}

impl fmt::Display for Undecided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Undecided::Overflow => "the index arithmetic passes 64 bits",
            Undecided::Budget => "the constraints are too intricate for the solver's budget",
            Undecided::Unbounded => "the region has no bound",
        })
    }
}

impl std::error::Error for Undecided {}

pub type Result<T> = std::result::Result<T, Undecided>;
