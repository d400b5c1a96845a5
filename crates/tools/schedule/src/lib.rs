//! When each value of a recurrence system is computed, whether that is legal, and what it costs.
//!
//! Everything starts from an [`Analysis`] of a checked system. Legality, flux, work and a linear
//! schedule's latency are polyhedral questions, answered at any size. Liveness and simulation take
//! one of two ways:
//!
//! - Under a linear schedule, uniform dependences keep values in order. Liveness is then summed
//!   over whole lines of points, and the simulator streams values through one queue for each
//!   dependence, so that it holds only what is in flight.
//! - Otherwise every value and every read is numbered, in a graph.
//!
//! A [`Question`] names a schedule and an array, and a [`Report`] gathers what is known of them.

mod analysis;
mod arcs;
pub mod design;
mod directions;
mod explain;
mod faces;
mod geometry;
mod graph;
mod legality;
mod limits;
mod liveness;
pub mod notation;
mod project;
mod question;
mod report;
mod rules;
mod run;
mod schedule;
mod search;
mod trace;

pub use analysis::Analysis;
pub use arcs::{Arc, arcs};
pub use directions::Direction;
pub use faces::{Face, faces};
pub use legality::{Verdict, Violation};
pub use liveness::Footprint;
pub use project::{Array, Link, Projection};
pub use question::{Choice, Project, Question};
pub use report::{Cost, Report};
pub use rules::Rules;
pub use run::{Outputs, Simulation, own_inputs};
pub use schedule::{Linear, Schedule};
pub use search::{Candidate, Goal, Search};
pub use trace::{Edge, Live, Trace, Value};

use foldwork_diagnostic::Diagnostic;
use foldwork_poly::Undecided;

/// Why a question about a system has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The answer would cost too much. The text names the limit.
    Limit(String),
    /// The system, its data or the question is at fault.
    Invalid(Diagnostic),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn invalid(message: impl Into<String>) -> Error {
        Error::Invalid(Diagnostic::error(message))
    }
}

impl From<Undecided> for Error {
    fn from(undecided: Undecided) -> Error {
        Error::Limit(undecided.to_string())
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        match error {
            Error::Limit(message) => Diagnostic::error(message),
            Error::Invalid(diagnostic) => diagnostic,
        }
    }
}

/// Such as `1,-1,0`.
pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
