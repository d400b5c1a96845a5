//! The outputs of a run, on their way to their files or the terminal.

use crate::console::{self, Failure, Result};
use foldwork::{Element, Program};
use foldwork_data::{Array, Growing, Output};
use std::io;
use std::path::Path;

/// Where one output goes. Without a path, it is printed.
#[derive(Clone, Copy)]
pub(super) struct Destination<'a> {
    name: &'a str,
    path: Option<&'a Path>,
}

impl<'a> Destination<'a> {
    pub(super) fn all(program: &'a Program, paths: Vec<Option<&'a Path>>) -> Vec<Destination<'a>> {
        let each = program.outputs().iter().zip(paths);
        each.map(|(output, path)| Destination { name: &output.name, path }).collect()
    }

    /// A pipe cannot be read again, so a file that cannot be written must be found before the run.
    pub(super) fn check(self) -> Result<()> {
        let is_file = |path: &Path| path != Path::new("-") && !foldwork_cleanup::is_stream(path);
        if self.path.is_some_and(is_file) {
            self.room(Element::F64, &[0])?;
        }
        Ok(())
    }

    pub(super) fn room(self, element: Element, shape: &[usize]) -> Result<Output> {
        let room = match self.path {
            Some(path) => Output::to_file(path, shape, element),
            None => Output::in_memory(shape, element),
        };
        room.map_err(|error| self.failure(error))
    }

    pub(super) fn start(self, rows: &foldwork::Array) -> Result<Growing> {
        Growing::new(self.path, rows.shape(), rows.element(), rows.bytes())
            .map_err(|error| self.failure(error))
    }

    pub(super) fn failure(self, error: io::Error) -> Failure {
        match self.path {
            Some(path) => Failure::cannot_write(path, error),
            None => Failure::new(format_args!("`{}`: {error}", self.name)),
        }
    }
}

/// Completes each file in turn, and gives the arrays that are to be printed.
pub(super) fn deliver<'a>(
    destinations: &[Destination<'a>],
    finishing: impl Iterator<Item = io::Result<Option<Array>>>,
) -> Result<Vec<(&'a str, Array)>> {
    let mut printed = Vec::new();
    for (to, finished) in destinations.iter().zip(finishing) {
        match to.path {
            Some(path) => drop(console::written(path, finished.map(drop))?),
            None => printed
                .extend(finished.map_err(|error| to.failure(error))?.map(|array| (to.name, array))),
        }
    }
    Ok(printed)
}
