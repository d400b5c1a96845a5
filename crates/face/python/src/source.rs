//! Finding a program's text, and the options that it is compiled with.

use crate::error::raised;
use crate::waiting;
use foldwork::{Filter, Language, Program};
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Options(pub(crate) foldwork::Options);

#[pymethods]
impl Options {
    #[new]
    fn new(
        order: Option<&str>,
        target: &str,
        precision: Option<&str>,
        threads: Option<usize>,
        vlen: Option<u32>,
        lmul: Option<u32>,
        function: Option<String>,
    ) -> PyResult<Options> {
        let mut options = foldwork::Options::default();
        options.order = order.map(word).transpose()?;
        options.target = word(target)?;
        options.precision = precision.map(word).transpose()?;
        (options.threads, options.vlen, options.lmul) = (threads, vlen, lmul);
        options.function = function;
        Ok(Options(options))
    }
}

pub(crate) fn word<T: FromStr<Err = foldwork::Error>>(word: &str) -> PyResult<T> {
    word.parse().map_err(raised)
}

/// The name and the summary of each built-in program.
#[pyfunction]
pub(crate) fn catalog() -> Vec<(&'static str, &'static str)> {
    foldwork::catalog::entries().iter().map(|entry| (entry.name(), entry.summary())).collect()
}

/// The file name and the text of a path or a catalog name, unless it is a filter.
#[pyfunction]
pub(crate) fn read_program(
    py: Python,
    path: PathBuf,
    options: &Options,
) -> PyResult<Option<(String, String)>> {
    if Language::of(&path) == Language::Mfg {
        return Ok(None);
    }
    let options = options.0.clone();
    let program = waiting::compile(py, move || Program::open(path, &options))?.map_err(raised)?;
    Ok(Some((program.file_name().to_owned(), program.text().to_owned())))
}

pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// A filter's file name, its text, and the other files that it reads.
#[pyfunction]
pub(crate) fn read_filter(py: Python, path: PathBuf) -> PyResult<(String, String, Files)> {
    let open = move || Filter::open(path, &foldwork::Options::default());
    let filter = waiting::compile(py, open)?.map_err(raised)?;
    Ok((filter.file_name().to_owned(), filter.text().to_owned(), filter.files()))
}
