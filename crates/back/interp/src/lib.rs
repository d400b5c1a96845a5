//! The interpreter: the meaning of the IR, against which every pass and back end is tested.
//!
//! Of what fold analysis derives it uses only the terms of regrouped sums and products. Every other
//! state it computes from the steps as written, so it is an independent judge of the rest.

mod machine;
mod plan;
mod tree;

use foldwork_ir::{Arguments, CallError, Verified};
use std::fmt;

/// Runs `kernel`, which must not use `VScale`.
pub fn run(kernel: &Verified, arguments: &mut Arguments) -> Result<(), Error> {
    run_until(kernel, arguments, || false)
}

/// The same, but a loop with an exit now and then asks `stops`, which can end the run.
pub fn run_until(
    kernel: &Verified,
    arguments: &mut Arguments,
    stops: fn() -> bool,
) -> Result<(), Error> {
    kernel.check(arguments).map_err(Error::Call)?;
    machine::Machine::new(kernel, arguments, stops).block(&plan::plan(kernel))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Call(CallError),
    /// There is no memory for this temporary buffer.
    OutOfMemory(String),
    /// The front end broke its promise that every access is in range.
    OutOfRange {
        buffer: String,
        index: i128,
    },
    UnfixedVScale,
    Stopped,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Call(error) => error.fmt(f),
            Error::OutOfMemory(name) => write!(f, "there is not enough memory for `{name}`"),
            Error::OutOfRange { buffer, index } => write!(f, "`{buffer}` has no element {index}"),
            Error::Stopped => write!(f, "the run was stopped"),
            Error::UnfixedVScale => write!(f, "the program needs a vector length"),
        }
    }
}

impl std::error::Error for Error {}
