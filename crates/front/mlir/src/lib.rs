//! The front end for MLIR vector reductions: text is parsed (`syntax`), checked into a graph of
//! typed values (`check`), and lowered to loops and folds (`lower`).

mod check;
mod graph;
mod limits;
mod lower;
mod ops;
mod syntax;
mod types;

use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{Kernel, Order, Stored};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Needed only where the file has several public functions.
    pub function: Option<&'a str>,
    /// Overrides each reduction's flags.
    pub order: Option<Order>,
}

#[derive(Clone, Debug)]
pub struct Lowered {
    /// It has no parameters. Its inputs are named after the arguments. Its outputs are `result0`,
    /// `result1` and so on, each memref argument that it writes, then `print0`, `print1` and so on.
    /// An `i1` is held as a `u8`. Scalable extents use `Expr::VScale`.
    pub kernel: Kernel,
    /// The order that was asked for; else `Any` if a flag lets a reduction be regrouped.
    pub order: Order,
    /// The inputs and outputs of 16-bit floats, which the kernel holds as `f32`. It expects the
    /// inputs to have been rounded.
    pub stored: Vec<(String, Stored)>,
    /// The tensor and memref arguments whose contents have no bearing on any output.
    pub unread: Vec<String>,
}

/// Operations outside any function make a kernel that is named after the source's file.
pub fn lower(source: &Source, options: Options) -> Result<Lowered, Vec<Diagnostic>> {
    if source.text().len() > limits::SOURCE_BYTES {
        let limit = limits::SOURCE_BYTES >> 20;
        return Err(vec![Diagnostic::error(format!("the file is over the limit of {limit} MiB"))]);
    }
    if source.text().starts_with("ML") && source.text().contains('\0') {
        let error = Diagnostic::error("this is MLIR bytecode").help("`mlir-opt` prints it as text");
        return Err(vec![error]);
    }
    let stem = Path::new(source.name()).file_stem().and_then(|stem| stem.to_str());
    let file = syntax::parse(source.text());
    let graph = check::check(file, options.function, stem.unwrap_or("kernel")).map_err(in_order)?;
    Ok(lower::lower(&graph, options.order))
}

fn in_order(mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.sort_by_key(|error| error.labels.first().map(|label| label.0));
    if errors.len() > limits::ERRORS {
        errors.truncate(limits::ERRORS);
        errors.push(Diagnostic::error(format!("stopped after {} errors", limits::ERRORS)));
    }
    errors
}
