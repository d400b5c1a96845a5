//! Reads the rows of data, a window at a time.

use super::cell::{Content, show};
use super::columns::NOT_A_VECTOR;
use super::form::Form;
use super::numbers::Numbers;
use super::rows::{Row, Rows};
use super::summary::{Tally, is_total};
use super::window::{Window, line_start};
use crate::Error;

/// What the rows so far mean for those to come.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) is_in_line: bool,
    /// Empty rows since the last other one, and the line of the first. They count if data follows.
    empty: usize,
    empty_line: usize,
    tally: Tally,
    /// Why the last row so far may not be data, if it is the last of all.
    pub(super) doubt: Option<Error>,
}

impl Form {
    /// `text` ends where a row does. If it `goes_on`, a row whose quote is still open is left for
    /// later. Gives the bytes that it used.
    pub(super) fn read<'a>(
        &self,
        text: &'a [u8],
        goes_on: bool,
        progress: &mut Progress,
        numbers: &mut Numbers<'a>,
    ) -> Result<usize, Error> {
        let (mut rows, mut row) = (Rows::new(text, self.separator), Row::default());
        let (mut last, mut is_gap, mut follows_gap) = (Row::default(), false, false);
        rows.splits_line = progress.is_in_line;
        // The last row may be the table's last, which gets a closer look.
        let end = text.iter().rposition(|&byte| byte > b' ' && byte != self.separator).unwrap_or(0);
        let tail = if self.is_one_line { 0 } else { text.len() - line_start(&text[..end]) };
        loop {
            progress.is_in_line = rows.splits_line;
            let is_open = rows.splits_line || !self.is_one_line;
            while progress.empty == 0 && is_open && rows.rest.len() > tail {
                let count = numbers.values.len();
                let Some(rest) = self.push_plain(rows.rest, numbers) else {
                    numbers.truncate(count);
                    break;
                };
                (rows.rest, is_gap) = (rest, false);
            }
            if !rows.advance(&mut row) || (goes_on && rows.met_open_quote) {
                break;
            }
            if row.is_empty() {
                is_gap = true;
                self.note_empty(&row, progress, numbers.window);
            } else if !is_open && !row.is_comment {
                let message = format!("{NOT_A_VECTOR}, and this is a second long row");
                return Err(numbers.window.refuse(row.from, message));
            } else if self.is_data(&row, numbers.window)? {
                follows_gap = std::mem::take(&mut is_gap) && !self.is_double_spaced;
                self.push_empty(progress, numbers)?;
                self.push(&row, numbers)
                    .map_err(|error| advise(error, &row, self.header.is_empty(), numbers.window))?;
                std::mem::swap(&mut row, &mut last);
            }
        }
        if self.label < self.columns.start
            && self.dialect.keeps_totals != Some(true)
            && !numbers.values.is_empty()
        {
            let firsts = numbers.values.iter().step_by(self.columns.len());
            firsts.for_each(|&bits| progress.tally.add(f64::from_bits(bits)));
            let doubt = progress.tally.doubt(&last, self.label, self.has_labels, follows_gap);
            let doubt = doubt.filter(|_| !last.cells.is_empty() && last.rest.len() <= tail);
            progress.doubt =
                doubt.map(|cause| not_data(&last, cause, "--skip-last 1", numbers.window));
        }
        Ok(text.len() - row.from.len())
    }

    /// Reads a row of plain numbers and labels without splitting it into cells first, which is
    /// twice as fast. Gives the text after it.
    #[inline]
    fn push_plain<'a>(&self, mut text: &'a [u8], numbers: &mut Numbers<'a>) -> Option<&'a [u8]> {
        for column in 0..self.width {
            if self.columns.contains(&column) {
                text = numbers.push_plain(text, self.separator)?;
            } else {
                let length = text.iter().position(|&byte| byte < b' ' || byte == self.separator)?;
                let cell = text[..length].trim_ascii();
                let is_plain =
                    !matches!(cell, [b'"' | b'#', ..]) && (self.separator != b' ' || length > 0);
                let is_free = self.is_picked || (self.label..self.columns.start).contains(&column);
                if !is_plain
                    || !(is_free || cell.is_empty())
                    || (column < self.label_end() && is_total(cell))
                {
                    return None;
                }
                text = &text[length..];
            }
            text = match (text, column + 1 < self.width || self.is_one_line) {
                ([byte, rest @ ..], true) if *byte == self.separator => rest,
                ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..], false) => rest,
                _ => return None,
            };
        }
        Some(text)
    }

    /// The columns before this one may say that their row is a summary.
    fn label_end(&self) -> usize {
        self.columns.start.clamp(self.label + 2, self.label + 3)
    }

    fn note_empty(&self, row: &Row, progress: &mut Progress, window: &Window) {
        let is_row = row.cells.len() >= self.columns.end.max(2)
            || (self.width == 1 && !self.is_double_spaced && !row.cells.is_empty());
        if is_row && !row.is_comment && self.dialect.keeps_empty_rows != Some(false) {
            if progress.empty == 0 {
                progress.empty_line = window.line(row.from);
            }
            progress.empty += 1;
        }
    }

    /// Gives the empty rows that were held back their places.
    pub(super) fn push_empty(
        &self,
        progress: &mut Progress,
        numbers: &mut Numbers,
    ) -> Result<(), Error> {
        if progress.empty == 0 {
            return Ok(());
        }
        let message = if self.width == 1
            && !self.is_one_line
            && self.dialect.keeps_empty_rows.is_none()
        {
            "an empty line in a lone column may be a missing value; give --empty-rows keep to read it as NaN, or --empty-rows skip"
        } else if numbers.notation.wants_integers {
            "an empty row is a missing value, which an integer cannot be; --empty-rows skip leaves it out"
        } else {
            let count = std::mem::take(&mut progress.empty) * self.columns.len();
            numbers.values.extend(std::iter::repeat_n(f64::NAN.to_bits(), count));
            numbers.missing.get_or_insert((progress.empty_line, 0)).1 += count;
            return Ok(());
        };
        Err(Error { line: Some(progress.empty_line), ..Error::new(&numbers.window.file, message) })
    }

    fn is_data(&self, row: &Row, window: &Window) -> Result<bool, Error> {
        if row.is_comment {
            // Among labels, `# 1` is one more.
            let fits = self.has_labels && self.separator != b' ' && row.cells.len() == self.width;
            return Ok(fits
                && self.columns.start > 0
                && self.columns.clone().all(|c| row.content(c) != Content::Name));
        }
        let mut labels = row.cells.iter().take(self.label_end());
        if self.dialect.keeps_totals != Some(true) && labels.any(|label| is_total(label)) {
            let option =
                window.skip_last_from(row.from).filter(|_| row.rest.trim_ascii().is_empty());
            let option = option.unwrap_or_else(|| "--totals skip".to_owned());
            let refusal = || Err(not_data(row, "is labelled as a summary", &option, window));
            return self.dialect.keeps_totals.map_or_else(refusal, Ok);
        }
        Ok(true)
    }

    fn push<'a>(&self, row: &Row<'a>, numbers: &mut Numbers<'a>) -> Result<(), Error> {
        if row.cells.len() != self.width || !self.is_picked || self.columns.end > self.width {
            self.check_width(row).map_err(|message| numbers.window.refuse(row.from, message))?;
        }
        let before = numbers.values.len();
        match row.cells[self.columns.clone()].iter().try_for_each(|cell| numbers.push(cell)) {
            // Files that were joined end to end repeat their header.
            Err(_) if row.cells == self.header && numbers.values.len() == before => Ok(()),
            outcome => outcome,
        }
    }

    /// A row may have spare blank cells. It may lack cells that are not read, unless spaces separate
    /// them: then nothing shows which are missing.
    fn check_width(&self, row: &Row) -> Result<(), String> {
        let needed = self.columns.end.max(if self.separator == b' ' { self.width } else { 0 });
        let allowed = self.label..self.columns.end;
        let is_free = self.is_picked || self.dialect.keeps_totals == Some(false);
        let allowed = if is_free { 0..self.width.max(self.header.len()) } else { allowed };
        let (found, usual) = (row.cells.len(), self.width);
        match row.filled().find(|column| !allowed.contains(column)) {
            None if found >= needed => Ok(()),
            Some(n) if found == usual => {
                Err(format!("{} stands in a column that is empty above", show(row.cells[n])))
            }
            _ => {
                let cells = if found == 1 { "cell" } else { "cells" };
                let has_comma = self.separator == b',' && found > usual;
                let hint = if has_comma {
                    "; a comma separates cells here, so it cannot mark decimals or thousands"
                } else {
                    ""
                };
                Err(format!(
                    "{} has {found} {cells}, where other rows have {usual}{hint}",
                    row.show()
                ))
            }
        }
    }
}

fn not_data(row: &Row, cause: &str, option: &str, window: &Window) -> Error {
    let message = format!(
        "{} {cause}; give {option} to leave it out, or --totals keep to read it",
        row.show()
    );
    window.refuse(row.from, message)
}

/// Adds the options that would leave out a row that is no data, near either end of the file.
#[cold]
fn advise(mut error: Error, row: &Row, lacks_header: bool, window: &Window) -> Error {
    let line = window.line(row.from);
    let (is_last, is_settled) = (row.rest.trim_ascii().is_empty(), error.message.contains("--"));
    let has_names = row.filled().all(|column| row.content(column) == Content::Name);
    if (has_names || lacks_header) && line < 200 && !is_last && !is_settled {
        let above = if line > 1 { format!("--skip {} ", line - 1) } else { String::new() };
        error.message += &format!("; if this line is a header, give {above}--header");
    }
    if let Some(option) = window.skip_last_from(row.from).filter(|_| line > 2 && !is_settled) {
        error.message += &format!("; if the table ends above it, give {option}");
    }
    error
}
