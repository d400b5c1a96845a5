//! How a C function of the user's choosing stands to a program.
//!
//! A [`Signature`] is its prototype. A [`Convention`] says what each parameter, and the returned
//! value, means in the program's names. `verify` calls a kernel by that, and an [`Export`] gives
//! it to one of ours.

mod convention;
mod export;
mod formula;
mod signature;
mod types;

pub use convention::{Argument, Convention, Passing, Prototype};
pub use export::{Export, Returns, Slot, Takes};
pub use formula::{Formula, Name, Names};
pub use signature::{MOST_PARAMETERS, Signature};
pub use types::Types;

use std::fmt;

/// What is wrong with a prototype or its bindings, a line for each fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
