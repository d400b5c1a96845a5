//! The front end for Python functions.
//!
//! A [`Module`] is read once (`syntax`), and lowered for each [`Signature`] by running it on symbols
//! (`lower`), which types it, inlines its calls and proves what it can of its indices (`bounds`).
//! Then `tidy` finds the independent iterations, and fuses loops.

mod bounds;
mod infer;
mod kind;
mod limits;
mod lower;
mod module;
mod shorthand;
mod signature;
mod syntax;
mod tidy;

pub use kind::{Kind, dtype_named};
pub use limits::EXTENT;
pub use module::{Definition, Module, Outer};
pub use signature::{
    Argument, Delivery, Fault, Lowered, Options, Output, Param, Returned, Signature, spell_extents,
};

use foldwork_diagnostic::{Diagnostic, Source};
use std::sync::Arc;

/// Errors, and the text that they point into.
#[derive(Clone, Debug)]
pub struct Failure {
    pub source: Arc<Source>,
    pub errors: Vec<Diagnostic>,
    /// How many expressions were lowered before the first.
    progress: usize,
}

impl Failure {
    fn new(source: &Arc<Source>, errors: Vec<Diagnostic>) -> Failure {
        Failure { source: Arc::clone(source), errors, progress: 0 }
    }

    /// Greater for a lowering that got further. The arguments of a call are looked at from the left.
    fn reach(&self) -> (usize, Option<usize>) {
        (
            self.progress,
            self.errors.first().and_then(|error| error.labels.first()).map(|label| label.0.start),
        )
    }
}

impl Module {
    pub fn lower(&self, signature: &Signature, options: &Options) -> Result<Lowered, Failure> {
        limits::with_deep_stack(|| lower::lower(self, signature, options))
    }
}
