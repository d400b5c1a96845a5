//! Splits text into rows and cells.
//!
//! Cells are slices of the text, so a cell's address gives its line when a message needs one.

use super::cell::{Content, classify, show};

/// What stands between cells. A space stands for any run of spaces and tabs.
pub(super) type Separator = u8;

#[derive(Clone, Default)]
pub(super) struct Row<'a> {
    /// Without quotes or surrounding blanks.
    pub(super) cells: Vec<&'a [u8]>,
    /// The row began with `# `, which is not part of its first cell.
    pub(super) is_comment: bool,
    /// The text from the start of this row on, and from its end.
    pub(super) from: &'a [u8],
    pub(super) rest: &'a [u8],
}

impl<'a> Row<'a> {
    pub(super) fn cell(&self, column: usize) -> &'a [u8] {
        self.cells.get(column).copied().unwrap_or_default()
    }

    pub(super) fn content(&self, column: usize) -> Content {
        classify(self.cell(column))
    }

    pub(super) fn integer(&self, column: usize) -> Option<i64> {
        str::from_utf8(self.cell(column)).ok()?.parse().ok()
    }

    /// Unless it `is_exact`, case and a leading `#` do not count.
    pub(super) fn columns_named(&self, name: &str, is_exact: bool) -> impl Iterator<Item = usize> {
        self.filled().filter(move |&column| {
            let cell = String::from_utf8_lossy(self.cells[column]).replace("\"\"", "\"");
            cell == name
                || !is_exact && cell.trim_start_matches('#').to_lowercase() == name.to_lowercase()
        })
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.cells[column].is_empty())
    }

    /// A lone `""` is a missing value, and so not empty.
    pub(super) fn is_empty(&self) -> bool {
        self.filled().next().is_none() && (self.cells.len() > 1 || !self.from.starts_with(b"\""))
    }

    /// Whether no empty row lies between this one and the next.
    pub(super) fn touches(&self, next: &Row) -> bool {
        self.rest.len() == next.from.len()
    }

    /// Its first line, as a message quotes it.
    pub(super) fn show(&self) -> String {
        show(self.from.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default())
    }
}

pub(super) struct Rows<'a> {
    /// The text that is not read yet.
    pub(super) rest: &'a [u8],
    /// Until a line ends, each cell is given as a row. So a vector on one line may be of any length.
    pub(super) splits_line: bool,
    /// A cell began with a quote that nothing in the text closes.
    pub(super) met_open_quote: bool,
    separator: Separator,
    ends_cell: [bool; 256],
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a [u8], separator: Separator) -> Rows<'a> {
        let mut ends_cell = [false; 256];
        for byte in [b'\n', b'\r', separator, if separator == b' ' { b'\t' } else { separator }] {
            ends_cell[usize::from(byte)] = true;
        }
        Rows { rest: text, splits_line: false, met_open_quote: false, separator, ends_cell }
    }

    /// Reads the next row, empty or not. Returns false at the end of the text.
    #[inline]
    pub(super) fn advance(&mut self, row: &mut Row<'a>) -> bool {
        row.cells.clear();
        row.from = self.rest;
        row.is_comment =
            matches!(self.rest, [b'#'] | [b'#', b' ' | b'\t' | b'\r' | b'\n' | b'#', ..]);
        self.rest = &self.rest[usize::from(row.is_comment)..];
        if self.splits_line {
            self.splits_line = self.push_cell(&mut row.cells);
        } else {
            while self.push_cell(&mut row.cells) {}
        }
        row.rest = self.rest;
        !row.from.is_empty()
    }

    /// Returns whether the row goes on.
    #[inline]
    fn push_cell(&mut self, cells: &mut Vec<&'a [u8]>) -> bool {
        let mut text = self.rest;
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        let quoted = if text.first() == Some(&b'"') { self.quoted_length(text) } else { None };
        let length = quoted.unwrap_or_else(|| self.plain_length(text));
        let cell = text[..length].trim_ascii();
        if quoted.is_some() {
            cells.push(cell[1..cell.len() - 1].trim_ascii());
        } else if !cell.is_empty() || self.separator != b' ' {
            cells.push(cell);
        }
        let (goes_on, rest) = match &text[length..] {
            // Python on Windows doubles the carriage return.
            [b'\r', b'\r', b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => (false, rest),
            [b'\r' | b'\n', rest @ ..] | rest @ [] => (false, rest),
            [_, rest @ ..] => (true, rest),
        };
        self.rest = rest;
        goes_on
    }

    fn plain_length(&self, text: &[u8]) -> usize {
        text.iter().position(|&byte| self.ends_cell[usize::from(byte)]).unwrap_or(text.len())
    }

    /// `None` unless the quote closes at the end of a cell: a stray one is plain text.
    fn quoted_length(&mut self, text: &[u8]) -> Option<usize> {
        let mut end = 1;
        loop {
            let close = text[end..].iter().position(|&byte| byte == b'"');
            self.met_open_quote |= close.is_none();
            end += close? + 1;
            if text.get(end) != Some(&b'"') {
                break;
            }
            end += 1;
        }
        let trail = self.plain_length(&text[end..]);
        text[end..end + trail].trim_ascii().is_empty().then_some(end + trail)
    }
}

/// Gives the rows that are not empty.
impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        let mut row = Row::default();
        while self.advance(&mut row) && row.is_empty() {}
        (!row.from.is_empty()).then_some(row)
    }
}
