//! Splits text into rows and cells.
//!
//! Cells are slices of the text, so a cell's address gives its line when a message needs one.

/// What stands between cells. A space stands for any run of spaces and tabs.
pub(super) type Separator = u8;

#[derive(Clone, Default)]
pub(super) struct Row<'a> {
    /// Without quotes or surrounding blanks.
    pub(super) cells: Vec<&'a [u8]>,
    /// The row began with `# `, which is not part of its first cell.
    pub(super) comment: bool,
    /// The text from the start of this row on.
    pub(super) from: &'a [u8],
}

impl Row<'_> {
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).copied().unwrap_or_default()
    }
}

pub(super) struct Rows<'a> {
    rest: &'a [u8],
    separator: Separator,
    ends_cell: [bool; 256],
    met_open_quote: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a [u8], separator: Separator) -> Rows<'a> {
        let mut ends_cell = [false; 256];
        for byte in [b'\n', b'\r', separator, if separator == b' ' { b'\t' } else { separator }] {
            ends_cell[usize::from(byte)] = true;
        }
        Rows { rest: text, separator, ends_cell, met_open_quote: false }
    }

    /// The text that is not read yet.
    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Whether a cell began with a quote that nothing in the text closes.
    pub(super) fn met_open_quote(&self) -> bool {
        self.met_open_quote
    }

    /// Passes over whole rows, which the caller has read.
    pub(super) fn resume_at(&mut self, rest: &'a [u8]) {
        self.rest = rest;
    }

    /// Reads the next row that has anything in it. Returns false at the end of the text.
    pub(super) fn advance(&mut self, row: &mut Row<'a>) -> bool {
        while !self.rest.is_empty() {
            row.cells.clear();
            row.from = self.rest;
            row.comment =
                matches!(self.rest, [b'#'] | [b'#', b' ' | b'\t' | b'\r' | b'\n' | b'#', ..]);
            self.rest = &self.rest[usize::from(row.comment)..];
            while self.push_cell(&mut row.cells) {}
            if row.cells.iter().any(|cell| !cell.is_empty()) {
                return true;
            }
        }
        false
    }

    /// Returns whether the row goes on.
    #[inline]
    pub(super) fn push_cell(&mut self, cells: &mut Vec<&'a [u8]>) -> bool {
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
            [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] | rest @ [] => (false, rest),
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

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        let mut row = Row::default();
        self.advance(&mut row).then_some(row)
    }
}
