//! The front end for MFG, Kazuma Arino's language for image filters.
//!
//! [`compile`] turns a [`Package`] into a [`Filter`]: a kernel, and what a host must know to call it.
//! The image's size, the parameters, the seed and the host's colours are all given at run time.

mod depths;
mod filter;
mod limits;
mod lower;
mod package;
mod parameter;
mod strings;
mod syntax;

pub use filter::{Depth, Filter, Image, Origin, Settings};
pub use package::{Package, PackageError};
pub use parameter::{Parameter, Value, Widget, parse_colour};

use foldwork_diagnostic::Diagnostic;

/// Checks a filter and lowers it. Labels follow `locale`, such as `en` or `ja_JP.UTF-8`.
pub fn compile(package: &Package, locale: &str) -> Result<Filter, Vec<Diagnostic>> {
    let text = package.source().text();
    if text.len() > limits::PROGRAM_BYTES {
        let limit = limits::PROGRAM_BYTES >> 20;
        return Err(vec![Diagnostic::error(format!(
            "the program passes the limit of {limit} MiB"
        ))]);
    }
    lower_each_depth(package, locale).map_err(shorten)
}

fn lower_each_depth(package: &Package, locale: &str) -> Result<Filter, Vec<Diagnostic>> {
    let parse = || syntax::parse(package.source().text());
    let items = parse()?;
    let Some(result) = depths::first_of_two(&items) else {
        return lower::program(&items, package, locale);
    };
    let first = lower::program(&depths::first(items, result), package, locale);
    let second = lower::program(&depths::second(parse()?, result), package, locale);
    // What the two share would be reported twice.
    let report = |part: &Result<Filter, Vec<Diagnostic>>| {
        part.as_ref().map_or_else(Vec::clone, |filter| filter.warnings.clone())
    };
    let (mut all, mut later) = (report(&first), report(&second));
    later.retain(|diagnostic| !all.contains(diagnostic));
    all.extend(later);
    let (Ok(first), Ok(second)) = (first, second) else { return Err(all) };
    let (shallow, deep) = if first.result == Depth::U8 { (first, second) } else { (second, first) };
    Ok(Filter { deep: Some(Box::new(deep)), warnings: all, ..shallow })
}

fn shorten(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if diagnostics.len() > limits::DIAGNOSTICS {
        let rest = diagnostics.split_off(limits::DIAGNOSTICS).len();
        diagnostics.push(Diagnostic::error(format!("{rest} more are not shown")));
    }
    diagnostics
}
