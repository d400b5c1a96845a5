//! Delimited text, as people and spreadsheets save it.

mod body;
mod cell;
mod layout;
mod numbers;
mod rows;
mod whole;
mod window;

use crate::array::Buffer;
use crate::tape::Tape;
use crate::{Error, TextType, Wanted};
use body::{Form, LongRow};
use cell::{Content, classify, show};
use layout::Layout;
use numbers::{Marks, Numbers};
use rows::Rows;
use std::ops::Range;
pub(crate) use whole::WholeNumbers;
use window::Window;

/// The text that is held at once, unless a row needs more.
const WINDOW: usize = 1 << 20;

/// How far the quote that closes a cell is looked for.
const LONGEST_QUOTE: usize = 1 << 24;

/// A message, and the piece of the text that it is about.
struct Remark<'a> {
    place: Option<&'a [u8]>,
    message: String,
}

impl<'a> Remark<'a> {
    fn at(place: &'a [u8], message: String) -> Remark<'a> {
        Remark { place: Some(place), message }
    }
}

/// A file's rows, read a window at a time.
pub(crate) struct Table {
    window: Window,
    wanted: Wanted,
    form: Form,
    /// The rest of the first row of data, if that is the whole vector and is not held at once.
    long_row: Option<LongRow<'static>>,
    decimal_comma_beside: Option<Vec<u8>>,
    marks: Marks,
    first_gap: Option<usize>,
    gaps: usize,
    total: Option<Error>,
    warnings: Vec<Error>,
}

impl Table {
    pub(crate) fn open(tape: Tape, wanted: Wanted) -> Result<Table, Error> {
        let column = tape.location.column.clone();
        let (mut window, mut length) = (Window::new(tape), WINDOW);
        let (mut layout, is_long) = loop {
            window.fill(length)?;
            if window.text().iter().take(4096).any(|&byte| byte == 0) {
                return Err(Error::new(&window.file, "this is binary data, but not a .npy file"));
            }
            let layout = Layout::of(window.text());
            let may_be_long = !window.is_last && wanted.rank < 2 && column.is_none();
            let is_long = may_be_long && layout.starts_with_long_row();
            if layout.is_settled || window.is_last || is_long {
                break (layout, is_long);
            }
            length = 2 * window.text().len();
        };
        let mut warnings = Vec::new();
        let form = form(&mut layout, column.as_deref(), wanted, &mut warnings);
        let form = form.map_err(|message| window.error_at(None, message))?;
        let warnings = warnings.into_iter().map(|remark| window.error(remark)).collect();
        let decimal_comma_beside = layout.decimal_comma_beside(&form.columns).map(Vec::from);
        window.advance(window.text().len() - layout.body().len());
        Ok(Table {
            window,
            wanted,
            form,
            long_row: is_long.then(LongRow::default),
            decimal_comma_beside,
            marks: Marks::default(),
            first_gap: None,
            gaps: 0,
            total: None,
            warnings,
        })
    }

    /// The shape of the values so far.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let (count, width) = (self.marks.count, self.form.columns.len());
        if self.wanted.rank < 2 { vec![count] } else { vec![count / width, width] }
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
            let is_patient = length < LONGEST_QUOTE;
            let used = self.read_window(is_patient, out, whole)?;
            if self.window.is_last && used == self.window.text().len() {
                return self.finish().map(Some);
            }
            if used > 0 {
                self.window.advance(used);
                return Ok(None);
            }
            length = 2 * self.window.text().len();
        }
    }

    /// Gives the bytes that it used. Unless it `is_patient`, an open quote is plain text.
    fn read_window(
        &mut self,
        is_patient: bool,
        out: &mut Buffer,
        whole: &mut WholeNumbers,
    ) -> Result<usize, Error> {
        let (window, separator) = (&self.window, self.form.separator);
        let long_row = self.long_row.filter(|row| !row.has_ended);
        let all = window.text();
        let is_end =
            |byte: &u8| b"\r\n".contains(byte) || (long_row.is_some() && *byte == separator);
        let complete = || {
            all.strip_suffix(b"\r").unwrap_or(all).iter().rposition(is_end).map_or(0, |at| at + 1)
        };
        let text = if window.is_last { all } else { &all[..complete()] };
        let goes_on = !window.is_last && is_patient;

        // Each value but the last takes a byte or more.
        let most = text.len() + 1 + long_row.map_or(0, |row| row.empty);
        let room = out.spare(8 * most).map_err(|error| Error::new(&window.file, error))?;
        let mut numbers = Numbers::new(
            self.wanted.text_type == TextType::Integers,
            bytemuck::cast_slice_mut(&mut room[..8 * most]),
        );
        let left = if let Some(row) = long_row {
            let row = row.read(text, !window.is_last, is_patient, separator, &mut numbers);
            let row = row.map_err(|remark| window.error(remark))?;
            self.long_row = Some(LongRow { rest: &[], ..row });
            row.rest.len()
        } else if let Some(LongRow { cells, .. }) = self.long_row {
            if Rows::new(text, separator).any(|row| !row.comment) {
                let columns = format!("the columns are 0 to {}", cells - 1);
                return Err(window.error_at(None, not_a_vector(self.marks.count, &columns)));
            }
            0
        } else {
            let seen = body::read_rows(text, goes_on, &self.form, &mut numbers);
            let seen = seen.map_err(|remark| window.error(remark))?;
            self.first_gap = self.first_gap.or_else(|| Some(window.line(seen.first_gap?)));
            self.gaps += seen.gaps;
            if let Some(label) = seen.last_label {
                self.total = is_total(label).then(|| {
                    let message = format!(
                        "the last row is labelled {}, and is read as data like the rest",
                        show(label)
                    );
                    window.error(Remark::at(label, message))
                });
            }
            seen.rest.len()
        };
        self.marks.add(&numbers, window);
        let count = numbers.count();
        numbers.finish(whole, window)?;
        out.grow(8 * count);
        Ok(text.len() - left)
    }

    fn finish(&mut self) -> Result<Vec<Error>, Error> {
        let mut warnings = std::mem::take(&mut self.warnings);
        // In a lone column an empty row may be a missing value, unless the whole file is double-spaced.
        if self.first_gap.is_some() && self.form.width == 1 && self.gaps + 1 < self.marks.count {
            let message = "empty rows are passed over, and indices do not count them; a missing value is `NA`";
            warnings.push(self.window.error_at(self.first_gap, message.to_owned()));
        }
        warnings.extend(self.total.take());
        let beside = self.decimal_comma_beside.as_deref();
        warnings.extend(self.marks.finish(self.form.separator, beside, &self.window)?);
        Ok(warnings)
    }
}

fn form<'a>(
    layout: &mut Layout<'a>,
    column: Option<&str>,
    wanted: Wanted,
    warnings: &mut Vec<Remark<'a>>,
) -> Result<Form, String> {
    if wanted.rank < 2 && column != Some("1") && has_lone_header_over_commas(layout) {
        let message = "the header names one column, so the commas are read as decimal marks";
        warnings.push(Remark::at(layout.body(), message.to_owned()));
        (layout.separator, layout.width) = (b';', 1);
    }
    let picked = column.map(|name| layout.find_column(name)).transpose()?;
    if let Some(column) = picked {
        layout.start_by(column);
    }
    if let Some(row) = layout.skipped_row() {
        let message = "the rows from here to the first numbers are passed over, and indices do not count them";
        warnings.push(Remark::at(row.from, message.to_owned()));
    }
    if layout.first_rows().is_empty() {
        let message = "there are no rows of numbers, so the array is empty".to_owned();
        warnings.push(Remark { place: None, message });
    }
    let columns = picked.map_or_else(|| used_columns(layout), |column| column..column + 1);
    warnings.extend(doubtful_header(layout, &columns));
    if wanted.rank < 2 && columns.len() > 1 && layout.first_rows().len() > 1 {
        let mut message = not_a_vector(columns.len(), &layout.list_columns());
        if commas_may_be_decimal(layout) {
            message += ". If the commas are decimal marks, put a header line above the numbers";
        }
        return Err(message);
    }
    let named = layout.header().map_or(0, |header| header.cells.len());
    Ok(Form {
        separator: layout.separator,
        width: layout.width,
        named,
        columns,
        picked: picked.is_some(),
    })
}

/// A first value with a word beside it, such as `about 1.5` or `12 kg`, passes for a header.
fn doubtful_header<'a>(layout: &Layout<'a>, columns: &Range<usize>) -> Option<Remark<'a>> {
    let row = layout.headings().last().filter(|row| !row.comment)?;
    let cell = *row.cells.get(columns.start).filter(|_| columns.len() == 1)?;
    let mut words = cell.split(u8::is_ascii_whitespace).enumerate();
    let is_value = |(n, word): (usize, &[u8])| {
        classify(word) == Content::Number && (n == 0 || word.contains(&b'.'))
    };
    (classify(cell) == Content::Label && words.any(is_value)).then(|| {
        Remark::at(cell, format!("{} is read as a header, and not as a value", show(cell)))
    })
}

fn is_total(label: &[u8]) -> bool {
    let label = label.strip_suffix(b":").unwrap_or(label);
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether the data is like `1,5` throughout, under a header of one name.
fn has_lone_header_over_commas(layout: &Layout) -> bool {
    layout.headings().last().is_some_and(|header| header.cells.len() == 1)
        && commas_may_be_decimal(layout)
}

fn commas_may_be_decimal(layout: &Layout) -> bool {
    let lines = || Rows::new(layout.body(), b';').take(layout.first_rows().len());
    layout.separator == b','
        && layout.first_rows().iter().any(|row| row.cells.len() == 2)
        && lines().all(|line| {
            matches!(line.cells[..], [cell] if classify(cell) == Content::Number && !cell.contains(&b'.'))
        })
}

/// All but the empty columns at the left and the right, which spreadsheets leave.
fn used_columns(layout: &Layout) -> Range<usize> {
    let rows = || layout.first_rows().iter().chain(layout.header());
    let used = |&column: &usize| rows().any(|row| !row.cell(column).is_empty());
    let first = (0..layout.width).find(used).unwrap_or(0);
    first..(0..layout.width).rfind(used).unwrap_or(first) + 1
}

fn not_a_vector(width: usize, columns: &str) -> String {
    format!(
        "one row or one column is needed, and this table has {width} columns; pick one as PATH:COLUMN ({columns})"
    )
}
