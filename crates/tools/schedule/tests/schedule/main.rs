//! The library's answers, held against listing every point.

mod costs;
mod generate;
mod large;
mod listed;
mod projection;
mod search;
mod tiles;
mod values;

use foldwork_diagnostic::Source;
use foldwork_sure::{Spec, System};

fn try_system(text: &str, sets: &[(&str, i64)]) -> Result<System, String> {
    let source = Source::new("test.sure", text);
    let spec = Spec::parse(&source).map_err(|errors| source.render(&errors))?;
    let sets: Vec<_> = sets.iter().map(|&(name, value)| (name.to_owned(), value)).collect();
    spec.check(&spec.bind(&sets, &[]).unwrap()).map_err(|errors| source.render(&errors))
}

#[track_caller]
fn system(text: &str, sets: &[(&str, i64)]) -> System {
    try_system(text, sets).unwrap_or_else(|errors| panic!("{errors}"))
}

/// One of the language's own test specs.
fn case(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../front/sure/tests/sure/cases");
    std::fs::read_to_string(format!("{folder}/{name}.sure")).unwrap()
}

const ASUM: &str = include_str!("../../../../../docs/SURE/asum.sure");
