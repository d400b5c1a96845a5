//! A table's first rows, and what they show: the separator, the width, and which columns hold values.

use super::cell::{Content, classify};
use super::rows::{Row, Rows, Separator};
use crate::Wanted;
use std::collections::BTreeMap;

const ROWS: usize = 400;
const BYTES: usize = 1 << 18;
/// The columns that are looked at to tell data from headers.
const COLUMNS: usize = 256;
/// Stands for no separator.
const LONE: Separator = b'\n';

pub(super) struct Sample<'a> {
    pub(super) separator: Separator,
    /// The usual number of cells in a row.
    pub(super) width: usize,
    pub(super) rows: Vec<Row<'a>>,
    /// The columns that hold numbers or dates.
    pub(super) numeric: Vec<usize>,
    /// The first row that has a number, and no name in those columns; or the number of rows.
    pub(super) sound: usize,
    /// More text could not change the sample.
    pub(super) is_settled: bool,
}

impl<'a> Sample<'a> {
    pub(super) fn of(text: &'a [u8], wanted: &Wanted, column: Option<&str>) -> Sample<'a> {
        let start = &text[..text.len().min(BYTES)];
        let separator = wanted.dialect.separator.unwrap_or_else(|| match separator(start) {
            b',' if has_decimal_commas(start, wanted, column) => LONE,
            found => found,
        });
        let (rows, is_settled) = first_rows(text, separator);
        let has_number =
            |&n: &usize| !rows[n].is_comment && contents(&rows[n]).any(|it| it == Content::Number);
        let mut full: Vec<usize> = (0..rows.len()).filter(has_number).collect();
        let last = rows.iter().rfind(|row| !row.is_comment).map_or(1, |row| row.cells.len());
        let width = commonest(full.iter().map(|&n| rows[n].cells.len())).unwrap_or(last);
        full.retain(|&n| rows[n].cells.len() == width);
        let has_value = |&column: &usize| full.iter().any(|&n| is_value(rows[n].content(column)));
        let numeric: Vec<usize> =
            (0..width.min(COLUMNS)).filter(|column| full.is_empty() || has_value(column)).collect();
        let is_sound = |&&n: &&usize| numeric.iter().all(|&c| rows[n].content(c) != Content::Name);
        let sound = *full.iter().find(is_sound).or(full.last()).unwrap_or(&rows.len());
        Sample { separator, width, rows, numeric, sound, is_settled }
    }

    /// Whether the first row of numbers is longer than any sample, and is no header of pandas'.
    pub(super) fn has_long_row(&self) -> bool {
        let is_long = |row: &Row| {
            row.from.len() > 2 * BYTES && !row.from.iter().any(|byte| b"\r\n".contains(byte))
        };
        matches!(&self.rows[self.sound..], [row] if is_long(row) && !row.cells.starts_with(&[b"", b"0", b"1"]))
    }
}

pub(super) fn is_value(content: Content) -> bool {
    matches!(content, Content::Number | Content::Date)
}

fn contents(row: &Row) -> impl Iterator<Item = Content> {
    row.cells.iter().take(COLUMNS).map(|cell| classify(cell))
}

/// Of equals, the last.
fn commonest(widths: impl Iterator<Item = usize>) -> Option<usize> {
    let mut votes = BTreeMap::new();
    for (n, width) in widths.enumerate() {
        votes.insert(width, (votes.get(&width).map_or(1, |(count, _)| count + 1), n));
    }
    votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(width, _)| width)
}

/// The first rows, and whether more follow. Of a run of comments, which may be long, the last is kept.
fn first_rows(text: &[u8], separator: Separator) -> (Vec<Row<'_>>, bool) {
    let mut rows: Vec<Row> = Vec::new();
    for row in Rows::new(text, separator) {
        if rows.len() == ROWS || (text.len() - row.from.len() > BYTES && rows.len() > 8) {
            return (rows, true);
        }
        if row.is_comment && rows.len() > 1 {
            rows.pop_if(|last| last.is_comment);
        }
        rows.push(row);
    }
    (rows, false)
}

/// The first candidate that splits most of the rows in which it finds a number.
fn separator(text: &[u8]) -> Separator {
    let census = |separator| -> Vec<Vec<Content>> {
        let rows = first_rows(text, separator).0.into_iter().filter(|row| !row.is_comment);
        rows.map(|row| contents(&row).collect()).collect()
    };
    let split_rows = |separator| {
        let is_used = separator == b' ' || text.contains(&separator);
        let mut rows = if is_used { census(separator) } else { Vec::new() };
        rows.retain(|row| row.iter().any(|&it| it == Content::Number || it == Content::Other));
        let split =
            rows.iter().filter(|row| row.len() > 1 && row.contains(&Content::Number)).count();
        if 2 * split > rows.len() { split } else { 0 }
    };
    let by_spaces = census(b' ');
    let is_pure = |row: &&Vec<Content>| row.len() > 1 && row.iter().all(|&c| c == Content::Number);
    // In `1,5 2,5` the commas are decimal marks.
    let spaces_first = 2 * by_spaces.iter().filter(is_pure).count() > by_spaces.len();
    let candidates = if spaces_first { *b"\t; |," } else { *b"\t;|, " };
    let counts = candidates.map(split_rows);
    let most = counts.into_iter().max().unwrap_or(0);
    let chosen = candidates.into_iter().zip(counts).find(|&(_, count)| 2 * count > most);
    let alone = || {
        let has_numbers = census(b',').iter().any(|row| row.contains(&Content::Number));
        b"\t;".iter().copied().find(|byte| !has_numbers && text.contains(byte)).unwrap_or(b',')
    };
    chosen.map_or_else(alone, |(separator, _)| separator)
}

/// Whether each line is one number, like `1,5`: by the user's word, or under a header of one name.
fn has_decimal_commas(text: &[u8], wanted: &Wanted, column: Option<&str>) -> bool {
    let lines = first_rows(text, LONE).0;
    let start = lines.iter().position(|line| line.content(0) == Content::Number).unwrap_or(0);
    let is_header = |line: &Row| !line.is_comment && !line.cell(0).contains(&b',');
    let is_one = |line: &Row| {
        line.is_comment || !line.cell(0).contains(&b',') || line.content(0) == Content::Number
    };
    let is_shown =
        lines[..start].last().is_some_and(is_header) && column != Some("1") && wanted.rank < 2;
    (is_shown || wanted.dialect.decimal == Some(b',')) && lines[start..].iter().all(is_one)
}
