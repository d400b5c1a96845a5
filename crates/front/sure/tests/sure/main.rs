mod binding;
mod catalog;
mod errors;
mod generated;
mod lowering;
mod model;
mod run;
mod types;

use foldwork_diagnostic::Source;
use foldwork_sure::{Spec, System};
use std::path::Path;

/// The name and text of every spec in the catalog and among the test cases.
fn specs() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["../../../docs/SURE", "tests/sure/cases"].map(|folder| root.join(folder));
    let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap());
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sure"));
    paths.sort();
    let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    paths.iter().map(|path| (name(path), std::fs::read_to_string(path).unwrap())).collect()
}

fn text(name: &str) -> String {
    specs().into_iter().find(|(known, _)| known == name).unwrap().1
}

fn parse(text: &str) -> Spec {
    let source = Source::new("test.sure", text);
    Spec::parse(&source).unwrap_or_else(|errors| panic!("{}", source.render(&errors)))
}

fn sets(values: &[(&str, i64)]) -> Vec<(String, i64)> {
    values.iter().map(|&(name, value)| (name.to_owned(), value)).collect()
}

/// The system, or its errors as the user reads them.
fn check(text: &str, values: &[(&str, i64)]) -> Result<System, String> {
    let source = Source::new("test.sure", text);
    let spec = Spec::parse(&source).map_err(|errors| source.render(&errors))?;
    let sizes = spec.bind(&sets(values), &[]).map_err(|error| error.message)?;
    spec.check(&sizes).map_err(|errors| source.render(&errors))
}
