//! Passes that tidy a kernel, or bring it into the form that a back end takes.

pub(crate) mod constants;
pub(crate) mod flatten;
pub(crate) mod forward;
pub(crate) mod hoist;
pub(crate) mod legalise;
pub(crate) mod lets;
pub(crate) mod prune;
pub(crate) mod simplify;
pub(crate) mod unroll;
pub(crate) mod widen;
