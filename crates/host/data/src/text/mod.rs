//! Delimited text, as people and spreadsheets save it.
//!
//! Each row and column is data, or the file shows that it is not, or the file is refused.

mod body;
mod cell;
mod columns;
mod form;
mod header;
mod numbers;
mod rows;
mod sample;
mod summary;
mod whole;
mod window;

pub(crate) use whole::WholeNumbers;

use crate::array::Buffer;
use crate::tape::Tape;
use crate::{Error, Wanted};
use body::Progress;
use form::Form;
use numbers::{Notation, Numbers};
use window::Window;

/// The text that is held at once, unless a row needs more.
const WINDOW: usize = 1 << 20;

/// How far a column's name, or the quote that closes a cell, is looked for.
const REACH: usize = 1 << 24;

/// A file's rows, read a window at a time.
pub(crate) struct Table {
    window: Window,
    rank: usize,
    form: Form,
    notation: Notation,
    progress: Progress,
    /// The values of one window, and the number of all so far.
    values: Vec<u64>,
    count: usize,
    missing: Option<(usize, usize)>,
}

impl Table {
    pub(crate) fn open(tape: Tape, wanted: Wanted) -> Result<Table, Error> {
        let column = tape.location.column.clone();
        let mut window = Window::new(tape, wanted.dialect.skip_last);
        window.skip_lines(wanted.dialect.skip)?;
        let (form, notation) = form::settle(&mut window, column.as_deref().map(str::trim), wanted)?;
        let mut progress = Progress::default();
        progress.is_in_line = form.is_one_line;
        let (rank, values) = (wanted.rank, Vec::new());
        Ok(Table { window, rank, form, notation, progress, values, count: 0, missing: None })
    }

    /// The shape of the values so far.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let (count, width) = (self.count, self.form.columns.len());
        if self.rank < 2 { vec![count] } else { vec![count / width, width] }
    }

    /// Appends the values of about one window. At the end of the text, it gives the warnings.
    pub(crate) fn step(
        &mut self,
        out: &mut Buffer,
        whole: &mut WholeNumbers,
    ) -> Result<Option<Vec<Error>>, Error> {
        let mut length = WINDOW;
        loop {
            self.window.fill(length)?;
            let used = self.read_window(length < REACH, whole)?;
            out.extend(bytemuck::cast_slice(&self.values))
                .map_err(|e| Error::new(&self.window.file, e))?;
            self.count += self.values.len();
            if self.window.is_last {
                let warnings = Vec::from_iter(self.warning());
                return self.progress.doubt.take().map_or(Ok(Some(warnings)), Err);
            } else if used > 0 {
                self.window.advance(used);
                return Ok(None);
            }
            length *= 2;
        }
    }

    /// Gives the bytes that it used. Unless it `is_patient`, an open quote is plain text.
    fn read_window(&mut self, is_patient: bool, whole: &mut WholeNumbers) -> Result<usize, Error> {
        let Table { window, form, notation, progress, values, missing, .. } = self;
        let all = window.text();
        let is_end =
            |byte: &u8| b"\r\n".contains(byte) || (progress.is_in_line && *byte == form.separator);
        // A carriage return at the end may yet be followed by its line feed.
        let open = all.iter().rev().take(2).take_while(|&&byte| byte == b'\r').count();
        let complete = || all[..all.len() - open].iter().rposition(is_end).map_or(0, |at| at + 1);
        let text = if window.is_last { all } else { &all[..complete()] };
        values.clear();
        let mut numbers =
            Numbers { window, notation, values, large: Vec::new(), missing, was_long: false };
        let used = form.read(text, !window.is_last && is_patient, progress, &mut numbers)?;
        if window.is_last && form.dialect.keeps_empty_rows == Some(true) {
            form.push_empty(progress, &mut numbers)?;
        }
        whole.convert(numbers).map(|()| used)
    }

    fn warning(&self) -> Option<Error> {
        let message = match self.missing {
            Some((_, 1)) => "a blank cell is read as NaN".to_owned(),
            Some((_, count)) => format!("{count} blank cells are read as NaN; this is the first"),
            None if self.count == 0 => {
                "there are no rows of numbers, so the array is empty".to_owned()
            }
            None => return None,
        };
        Some(Error {
            line: self.missing.map(|(line, _)| line),
            ..Error::new(&self.window.file, message)
        })
    }
}
