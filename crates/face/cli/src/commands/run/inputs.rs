//! The files of a run's inputs, and what is said when something is wrong with them.

use super::Run;
use crate::console::{self, Failure, Result};
use foldwork::{Call, ErrorKind, Precision, Tensor, View};
use foldwork_data::{Location, Reader, TextType, Wanted};

/// An input, and the files that make it up. With none, it is `iota`.
pub(super) struct Feed<'a> {
    pub(super) input: &'a Tensor,
    pub(super) files: Vec<Location>,
    wanted: Wanted,
}

impl<'a> Feed<'a> {
    pub(super) fn new(input: &'a Tensor, files: Vec<Location>, run: &Run) -> Feed<'a> {
        let text_type = match (input.element, run.options().precision) {
            (Some(element), _) if !element.is_float() => TextType::Integers,
            (None, Some(Precision::I32 | Precision::I64)) => TextType::Integers,
            (None, None) => TextType::Exact,
            _ => TextType::Floats,
        };
        // Along an axis, a table is so many lines.
        let rank = if run.axis.is_some() && input.rank == 1 && !input.is_scalar() {
            2
        } else {
            input.rank
        };
        Feed { input, files, wanted: Wanted { rank, text_type, dialect: run.tables.dialect() } }
    }
}

/// A feed that has files, as it is read.
pub(super) struct Input<'a> {
    pub(super) feed: &'a Feed<'a>,
    pub(super) reader: Reader,
}

pub(super) fn open<'a>(feeds: impl Iterator<Item = &'a Feed<'a>>) -> Vec<Input<'a>> {
    let feeds: Vec<&Feed> = feeds.filter(|feed| !feed.files.is_empty()).collect();
    let readers = Reader::each(feeds.iter().map(|feed| (&feed.files[..], feed.wanted)));
    feeds.into_iter().zip(readers).map(|(feed, reader)| Input { feed, reader }).collect()
}

impl Input<'_> {
    pub(super) fn name(&self) -> &str {
        &self.feed.input.name
    }

    /// All of it, once it is loaded.
    pub(super) fn whole(&self) -> View<'_> {
        self.view(self.reader.whole_bytes(), &self.reader.whole_shape())
    }

    /// The same among `all`. Along an axis, a lone column of text is a vector beside a table.
    pub(super) fn among(&self, all: &[Input]) -> View<'_> {
        let is_table =
            |it: &Input| matches!(it.reader.whole_shape()[..], [_, (2..)] | [_, _, _, ..]);
        let is_text_of_lines =
            !self.reader.is_typed() && self.feed.wanted.rank > self.feed.input.rank;
        match self.reader.whole_shape()[..] {
            [rows, 1] if is_text_of_lines && all.iter().any(is_table) => {
                self.view(self.reader.whole_bytes(), &[rows])
            }
            _ => self.whole(),
        }
    }

    /// The first of the rows that it holds.
    pub(super) fn rows(&self, count: usize) -> View<'_> {
        self.view(self.reader.bytes(count), &self.reader.shape(count))
    }

    /// Its type and the shape of a row, as the rows that it holds show them.
    pub(super) fn no_rows(&self) -> View<'static> {
        let rows = if self.reader.is_typed() { 0 } else { self.reader.held() };
        self.rows(rows).without_rows()
    }

    /// Gives the call the shape of what was read, and no elements.
    pub(super) fn outline<'c>(&self, call: Call<'c>) -> Call<'c> {
        call.outline(self.name(), self.reader.encoding(), &self.reader.whole_shape())
    }

    fn view<'b>(&self, bytes: &'b [u8], shape: &[usize]) -> View<'b> {
        let view = View::from_bytes(bytes, self.reader.encoding(), shape);
        if self.reader.is_typed() { view } else { view.untyped() }
    }
}

/// Reads the inputs side by side, since they may share a pipe, while they `want_more`.
pub(super) fn read<'a: 'i, 'i>(
    inputs: impl IntoIterator<Item = &'i mut Input<'a>>,
    mut want_more: impl FnMut(&mut Reader) -> bool,
) {
    let mut readers: Vec<&mut Reader> = inputs.into_iter().map(|input| &mut input.reader).collect();
    while !readers.is_empty() {
        readers.retain_mut(|reader| !reader.is_done() && want_more(reader));
        readers.iter_mut().for_each(|reader| reader.step());
    }
}

/// Reads all of each input, and reports on them.
pub(super) fn load<'a, 'i>(inputs: &'i mut [Input<'a>]) -> Result<&'i [Input<'a>]> {
    read(&mut *inputs, |reader| !reader.is_at_hand());
    inputs.iter_mut().for_each(|input| input.reader.load());
    report(inputs)?;
    Ok(inputs)
}

/// Prints the warnings of all the inputs, and fails with all their errors.
pub(super) fn report(inputs: &[Input]) -> Result<()> {
    let mut errors = Vec::new();
    for input in inputs {
        match input.reader.outcome() {
            Ok(warnings) => {
                warnings.iter().for_each(|each| console::remark(format_args!("warning: {each}")))
            }
            Err(error) => errors.push(Failure::new(error).0),
        }
    }
    errors.dedup();
    if errors.is_empty() { Ok(()) } else { Err(Failure(errors.join("\n"))) }
}

/// Names the files that an error is about. Any of them may have set the sizes at which a program fails.
pub(super) fn with_files(error: foldwork::Error, inputs: &[Input]) -> Failure {
    let mut failure = Failure::from(error.clone());
    for Input { feed: Feed { input, files, wanted }, reader } in inputs {
        if error.kind() == ErrorKind::Program || error.inputs().contains(&input.name) {
            let files: Vec<String> = files.iter().map(Location::to_string).collect();
            let (name, files, shape) = (&input.name, files.join(" + "), reader.whole_shape());
            failure = failure.note(format_args!("`{name}` is {files}, of shape {shape:?}"));
            if wanted.rank == 1 && shape.len() == 2 {
                failure = failure.note(
                    "PATH:COLUMN picks one column, by its number from 0; --axis 0 runs on each",
                );
            }
        }
    }
    failure
}
