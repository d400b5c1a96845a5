//! The CPU back end: one file of GNU C for each kernel.
//!
//! The text is the same for every machine; the C compiler's target picks the vector width. A split
//! fold becomes a vector [`reduction`], and a parallel loop runs an iteration in each of the [`lanes`].
//! The outermost of either is shared among [`threads`].

mod exports;
mod expr;
mod file;
mod function;
mod helpers;
mod intensity;
mod lanes;
mod names;
mod reduction;
mod scan;
mod stmt;
mod threads;

use foldwork_abi::Export;
use foldwork_ir::{Kernel, Verified};

/// C that exports the kernel's one single-threaded function. Compiled with `-DFW_HOST`, it exports
/// `fw_entry` instead, which takes its arguments as an array, and a pool of threads.
///
/// The kernel must have been through the passes for the CPU, and must not use `VScale`.
pub fn emit(kernel: &Verified) -> String {
    emit_as(kernel, &Export::plain(kernel))
}

/// The same, with the function that `export` describes.
pub fn emit_as(kernel: &Verified, export: &Export) -> String {
    file::write(Kernel::clone(kernel), export)
}
