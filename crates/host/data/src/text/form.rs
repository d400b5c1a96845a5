//! Settles from a table's first rows how all the rest are read.

use super::columns::Columns;
use super::numbers::Notation;
use super::rows::{Row, Separator};
use super::sample::{Sample, is_value};
use super::window::{Window, line_start};
use super::{REACH, WINDOW};
use crate::{Dialect, Error, TextType, Wanted};
use std::ops::Range;

pub(super) struct Form {
    pub(super) dialect: Dialect,
    pub(super) separator: Separator,
    pub(super) width: usize,
    pub(super) header: Vec<Vec<u8>>,
    pub(super) columns: Range<usize>,
    pub(super) is_picked: bool,
    /// The first column that is used, and whether it holds words.
    pub(super) label: usize,
    pub(super) has_labels: bool,
    /// An empty line follows each row, and so means nothing.
    pub(super) is_double_spaced: bool,
    /// The vector is one line, which is read as if it were one column.
    pub(super) is_one_line: bool,
}

/// Leaves the window at the start of the data.
pub(super) fn settle(
    window: &mut Window,
    column: Option<&str>,
    wanted: Wanted,
) -> Result<(Form, Notation), Error> {
    let (mut length, mut has_moved) = (WINDOW, false);
    loop {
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
        let name = column.filter(is_name).filter(|_| wanted.dialect.header != Some(0));
        let named = name.and_then(|name| sample.row_with(name));
        let sought =
            name.filter(|_| !has_moved && named.is_none_or(|n| n > 0 && n >= sample.sound));
        let is_unseen = sought.is_some() && named.is_none() && length < REACH;
        let found = |name| {
            named
                .map(|n| window.offset(sample.rows[n].from))
                .or_else(|| line_with(window.text(), name))
        };
        if !window.is_last && (is_unseen || !sample.is_settled && !is_one_line) {
            length *= 2;
        } else if let Some(start) = sought.and_then(found) {
            // What lies above the header has no say in the table's form.
            window.advance(start);
            has_moved = true;
        } else {
            let (mut form, notation, start) = describe(&sample, named, column, wanted, window)?;
            window.advance(start);
            if is_one_line {
                form = Form { width: 1, columns: 0..1, label: 0, is_one_line, ..form };
                window.advance(
                    window.text().iter().take_while(|&&byte| byte == form.separator).count(),
                );
            }
            return Ok((form, notation));
        }
    }
}

/// Also gives where the data starts. `named` is the row that has the column's name.
fn describe(
    sample: &Sample,
    named: Option<usize>,
    column: Option<&str>,
    wanted: Wanted,
    window: &Window,
) -> Result<(Form, Notation, usize), Error> {
    let (&Sample { separator, width, ref rows, .. }, dialect) = (sample, wanted.dialect);
    let (header, first) = sample.split(named, dialect.header, window)?;
    let header = header.map(|n| &rows[n]);
    let data: Vec<Row> = rows[first..].iter().filter(|row| !row.is_comment).cloned().collect();
    let columns = Columns { header, rows: &data, width, separator }.choose(column, &wanted);
    let columns = columns.map_err(|message| Error {
        line: header.or(data.first()).map(|row| window.line(row.from)),
        ..Error::new(&window.file, message)
    })?;

    let shown = Notation::of(&data, &columns, separator);
    let (decimal, wants_integers) =
        (dialect.decimal.or(shown.decimal), wanted.text_type == TextType::Integers);
    let notation = Notation { decimal, is_lone: width == 1, wants_integers, ..shown };
    // Above an empty line, a lone word is a title unless the user takes it for a name.
    let is_header = header.is_some() && (width > 1 || named.is_some() || dialect.header.is_some());
    let start =
        if is_header { Some(rows[first - 1].rest) } else { rows.get(first).map(|row| row.from) };
    let corner = sample.first_column();
    let form = Form {
        dialect,
        separator,
        width,
        header: header.iter().flat_map(|row| &row.cells).map(|cell| cell.to_vec()).collect(),
        label: corner.min(columns.start),
        columns,
        is_picked: column.is_some(),
        has_labels: data.first().is_none_or(|row| !is_value(row.content(corner))),
        is_double_spaced: rows.len() > 2 && !rows.windows(2).any(|pair| pair[0].touches(&pair[1])),
        is_one_line: false,
    };
    Ok((form, notation, start.map_or(window.text().len(), |start| window.offset(start))))
}

/// The start of the first line in which a name is a whole cell.
fn line_with(text: &[u8], name: &str) -> Option<usize> {
    let is_edge = |at: usize| text.get(at).is_none_or(|byte| b",;|\t \"\r\n".contains(byte));
    let is_cell = |&at: &usize| is_edge(at.wrapping_sub(1)) && is_edge(at + name.len());
    let lower = String::from_utf8_lossy(text).to_ascii_lowercase();
    let at = lower.match_indices(&name.to_ascii_lowercase()).map(|(at, _)| at).find(is_cell);
    at.filter(|_| name.parse::<f64>().is_err()).map(|at| line_start(&text[..at]))
}
