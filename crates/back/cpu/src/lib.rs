//! The CPU back end: one file of GNU C for each kernel.
//!
//! The text is the same for every machine; the C compiler's target picks the vector width. A split
//! fold is vectorised [`along`] its steps, and a parallel loop [`across`] its iterations. The
//! outermost of either is shared among [`threads`].

mod across;
mod along;
mod expr;
mod file;
mod function;
mod helpers;
mod names;
mod pace;
mod sharing;
mod stmt;
mod threads;

use foldwork_ir::{Kernel, Verified};

/// C that exports the kernel's one single-threaded function. Compiled with `-DFW_HOST`, it exports
/// `fw_entry` instead, which takes its arguments as an array, and a pool of threads.
///
/// The kernel must not use `VScale`.
pub fn emit(kernel: &Verified) -> String {
    file::write(Kernel::clone(kernel))
}
