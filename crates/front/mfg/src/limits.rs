//! The limits that docs/mfg.md states.

use foldwork_diagnostic::{Diagnostic, Span};

pub(crate) const PROGRAM_BYTES: usize = 1 << 20;
/// Of any other file in a package, and of all that a filter loads together.
pub(crate) const FILE_BYTES: usize = 256 << 20;
/// Of expressions and blocks, with functions inlined.
pub(crate) const NESTING: usize = 200;
pub(crate) const LOOP_NESTING: usize = 32;
pub(crate) const TUPLE_LENGTH: usize = 64;
/// With functions inlined and tuples taken apart.
pub(crate) const OPERATIONS: usize = 100_000;
/// The scalars in all local tensors of one global tensor.
pub(crate) const LOCAL_VALUES: i64 = 1 << 17;
/// Of an image or a global tensor. It keeps every flat index within an i32.
pub(crate) const ELEMENTS: i64 = 1 << 28;
/// Of one global tensor.
pub(crate) const TENSOR_BYTES: i64 = 4 << 30;
/// The most that one run reports.
pub(crate) const DIAGNOSTICS: usize = 50;

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(format!("nesting passes the limit of {NESTING} levels"))
        .at(span)
        .help("name some of the inner parts with `let`")
}
