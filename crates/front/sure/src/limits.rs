//! What a spec may not exceed. The manual lists these.

use foldwork_diagnostic::{Diagnostic, Span};

pub(crate) const SOURCE_BYTES: usize = 64 << 20;
/// Indices of a system, and dimensions of a tensor.
pub(crate) const RANK: usize = 8;
pub(crate) const PARAMETERS: usize = 64;
/// Statements in a file, and equations in a system.
pub(crate) const STATEMENTS: usize = 1024;
/// Equations and input faces of one variable, together.
pub(crate) const DEFINITIONS: usize = 64;
/// Constraints in one list.
pub(crate) const CONSTRAINTS: usize = 64;
pub(crate) const NESTING: usize = 100;
/// Operands in one statement or equation.
pub(crate) const OPERANDS: usize = 4096;
pub(crate) const OPERANDS_IN_FILE: usize = 1 << 18;
/// The magnitude of a parameter, a coefficient or a constant in an index.
pub(crate) const MAGNITUDE: i64 = 1 << 60;
pub(crate) const ERRORS: usize = 32;

pub(crate) fn at_most(
    limit: usize,
    count: usize,
    what: &str,
    span: Span,
) -> Result<(), Diagnostic> {
    if count <= limit {
        return Ok(());
    }
    Err(Diagnostic::error(format!("too many {what}: the limit is {limit}")).at(span))
}

/// The errors in the order of their places, cut to a number that a person will read.
pub(crate) fn first_errors(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.sort_by_key(|error| error.labels.first().map_or(usize::MAX, |(span, _)| span.start));
    errors.dedup();
    if errors.len() > ERRORS {
        errors.truncate(ERRORS);
        errors.push(Diagnostic::error(format!("only the first {ERRORS} errors are shown")));
    }
    errors
}
