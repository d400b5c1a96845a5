//! The middle of the compiler: every analysis and every pass, and in [`pipeline`] their order.
//!
//! A pass sees a kernel's structure, and never which language it came from. None changes a bit of
//! a result, but for what a fold's [`Order`](foldwork_ir::Order) allows.

pub mod analysis;
mod clean;
mod folds;
mod loops;
pub mod pipeline;
mod pixels;
pub mod stream;
mod windows;

pub use clean::unroll::is_brief;
pub use folds::counts::Counts;
pub use folds::merge_of;
pub use folds::reduction::{once_in_each_step, sought};
pub use loops::short::{WIDEST, row_lengths};
