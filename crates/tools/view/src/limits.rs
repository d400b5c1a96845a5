//! What is too much for a page. The manual lists these.

use foldwork_diagnostic::Diagnostic;
use foldwork_schedule::Analysis;

const VALUES: u128 = 500_000;
const EDGES: u128 = 2_000_000;
/// The script's numbers are doubles, in which the difference of two such integers is exact.
const MAGNITUDE: u64 = 1 << 52;

pub(crate) fn admit(analysis: &Analysis) -> Result<(), Diagnostic> {
    let at_most = |limit: u128, count: Option<u128>, what: &str| {
        if count.is_some_and(|count| count <= limit) {
            return Ok(());
        }
        let count = count.map_or("too many".to_owned(), |count| count.to_string());
        let message = format!("the system has {count} {what}: the limit for a page is {limit}");
        Err(Diagnostic::error(message).help(smaller_sizes(analysis)))
    };
    at_most(VALUES, analysis.work(), "values")?;
    at_most(EDGES, analysis.edges(), "edges")
}

fn smaller_sizes(analysis: &Analysis) -> String {
    let settable = analysis.system().parameters.iter().filter(|each| !each.derived);
    let large = settable.filter(|each| each.value > 8);
    match large.map(|each| format!("--set {}=8", each.name)).collect::<Vec<_>>()[..] {
        [] => "make the sizes parameters, and choose smaller ones with --set".to_owned(),
        ref settings => format!("draw it smaller, such as with `{}`", settings.join(" ")),
    }
}

/// A coordinate or a time, if the script can hold it exactly.
pub(crate) fn exact(number: i64) -> Result<i64, Diagnostic> {
    if number.unsigned_abs() <= MAGNITUDE {
        return Ok(number);
    }
    let message = format!("a coordinate or a time is {number}: the limit for a page is 2^52");
    Err(Diagnostic::error(message))
}
