//! The commands, run as a user runs them.

mod bench;
#[cfg(feature = "filters")]
mod filters;
mod options;
