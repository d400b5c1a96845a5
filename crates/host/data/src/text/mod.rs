//! Delimited text, as people and spreadsheets save it.
//!
//! Each row and column is data, or the file shows that it is not, or the file is refused.

mod body;
mod cell;
mod columns;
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
use crate::{Error, TextType, Wanted};
use body::{Form, Progress};
use columns::Columns;
use numbers::{Notation, Numbers};
use sample::Sample;
use window::{Window, line_start};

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
        let (column, dialect) = (tape.location.column.clone(), &wanted.dialect);
        let column = column.as_deref().map(str::trim);
        let mut window = Window::new(tape, dialect.skip_last);
        window.skip_lines(dialect.skip)?;
        let (mut length, mut has_moved) = (WINDOW, false);
        let (form, notation, start) = loop {
            window.fill(length)?;
            if window.text().iter().take(4096).any(|&byte| byte == 0) {
                return Err(Error::new(&window.file, "this is binary data, but not a .npy file"));
            }
            let sample = Sample::of(window.text(), &wanted, column);
            let is_one_line =
                !window.is_last && wanted.rank < 2 && column.is_none() && sample.has_long_row();
            // A small number picks by place, since data would often hold it.
            let is_name =
                |name: &&str| name.parse().ok().is_none_or(|n: usize| n >= sample.width.max(100));
            let name = column.filter(is_name).filter(|_| dialect.header != Some(0));
            let header = name.and_then(|name| sample.row_with(name));
            let is_sought =
                name.is_some() && !has_moved && header.is_none_or(|n| n > 0 && n >= sample.sound);
            let needs_more = !sample.is_settled && !is_one_line
                || is_sought && header.is_none() && length < REACH;
            if needs_more && !window.is_last {
                length *= 2;
            } else if is_sought
                && let Some(start) = header
                    .map(|n| window.offset(sample.rows[n].from))
                    .or_else(|| line_with(window.text(), name?))
            {
                // What lies above the header has no say in the table's form.
                window.advance(start);
                has_moved = true;
            } else {
                break settle(&sample, header, column, is_one_line, wanted, &window)?;
            }
        };
        window.advance(start);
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
                return self
                    .progress
                    .doubt
                    .take()
                    .map_or_else(|| Ok(Some(Vec::from_iter(self.warning()))), Err);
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

/// The table's form, and where its data starts. `named` is the row that has the column's name.
fn settle(
    sample: &Sample,
    named: Option<usize>,
    column: Option<&str>,
    is_one_line: bool,
    wanted: Wanted,
    window: &Window,
) -> Result<(Form, Notation, usize), Error> {
    let (&Sample { separator, width, ref rows, .. }, dialect) = (sample, wanted.dialect);
    let top = rows.iter().take_while(|row| row.is_comment).count();
    let (header, first) = match (named, dialect.header) {
        (None, None) => sample.find_header(window)?,
        (None, Some(count)) => (Some(top).filter(|_| count > 0 && top < rows.len()), 0),
        (Some(_), _) => (named, 0),
    };
    let first = match (header, dialect.header) {
        (Some(header), Some(count @ 2..)) => rows.len().min(header.saturating_add(count)),
        (Some(header), _) => sample.below_header(header),
        (None, _) => first,
    };
    let data: Vec<_> = rows[first..].iter().filter(|row| !row.is_comment).cloned().collect();
    let header = header.map(|n| &rows[n]);
    let all = Columns { header, rows: &data, width, separator };
    let refuse = |message| match header.or(data.first()) {
        Some(row) => window.refuse(row.from, message),
        None => Error::new(&window.file, message),
    };
    let picked = column.map(|name| all.pick(name).map(|column| column..column + 1));
    let columns = picked.unwrap_or_else(|| all.all(&dialect)).map_err(refuse)?;
    let values_at = |row: &&rows::Row| !columns.clone().all(|c| row.cell(c).is_empty());
    if wanted.rank < 2 && columns.len() > 1 && data.iter().filter(values_at).count() > 1 {
        let may_be_decimal = separator == b',' && width == 2 && header.is_none();
        let hint = if may_be_decimal {
            ". If the commas are decimal marks, give `--decimal ,`"
        } else {
            ""
        };
        let cause = format!(
            "this table has {} columns; pick one as PATH:COLUMN ({}){hint}",
            columns.len(),
            all.list()
        );
        return Err(refuse(not_a_vector(&cause)));
    }

    let shown = Notation::of(&data, &columns, separator);
    let decimal = dialect.decimal.or(shown.decimal);
    let wants_integers = wanted.text_type == TextType::Integers;
    let notation = Notation { decimal, is_lone: width == 1, wants_integers, ..shown };
    let is_double_spaced =
        rows.len() > 2 && rows.windows(2).all(|pair| pair[0].rest.len() > pair[1].from.len());
    // Above an empty line, a lone word is a title unless the user takes it for a name.
    let is_known = width > 1 || named.is_some() || dialect.header.is_some();
    let start = match rows.get(first) {
        _ if is_one_line => data[0].cells[columns.start],
        _ if header.is_some() && is_known => rows[first - 1].rest,
        row => row.map_or(&window.text()[window.text().len()..], |row| row.from),
    };
    let is_quoted = is_one_line && window.text()[..window.offset(start)].ends_with(b"\"");
    let form = Form {
        dialect,
        separator,
        width: if is_one_line { 1 } else { width },
        header: header.iter().flat_map(|row| &row.cells).map(|cell| cell.to_vec()).collect(),
        label: if is_one_line { 0 } else { sample.first_column().min(columns.start) },
        columns: if is_one_line { 0..1 } else { columns },
        is_picked: column.is_some(),
        has_labels: data
            .first()
            .is_none_or(|row| !sample::is_value(row.content(sample.first_column()))),
        has_empty_cells: is_one_line || (width == 1 && !is_double_spaced),
        is_one_line,
    };
    Ok((form, notation, window.offset(start) - usize::from(is_quoted)))
}

/// The start of the first line in which a name is a whole cell.
fn line_with(text: &[u8], name: &str) -> Option<usize> {
    let is_edge = |at: usize| text.get(at).is_none_or(|byte| b",;|\t \"\r\n".contains(byte));
    let is_cell = |&at: &usize| is_edge(at.wrapping_sub(1)) && is_edge(at + name.len());
    let lower = String::from_utf8_lossy(text).to_ascii_lowercase();
    let at = lower.match_indices(&name.to_ascii_lowercase()).map(|(at, _)| at).find(is_cell);
    at.filter(|_| name.parse::<f64>().is_err()).map(|at| line_start(&text[..at]))
}

fn not_a_vector(cause: &str) -> String {
    format!("one row or one column is needed, and {cause}")
}
