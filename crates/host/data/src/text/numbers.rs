//! Turns cells into values, and holds a file to one decimal mark.

use super::Remark;
use super::cell::{Content, classify, is_blank, may_be_grouped, parse, respell, show};
use super::rows::Separator;
use super::whole::{LARGE, WholeNumbers};
use super::window::Window;
use crate::Error;

/// The values in one window of the text.
#[derive(Default)]
pub(super) struct Numbers<'a, 'r> {
    integers: bool,
    /// Room for every value, as the bits of an `f64`.
    room: &'r mut [u64],
    count: usize,
    /// The position and the cell of each value that is [`LARGE`].
    large: Vec<(usize, &'a [u8])>,
    first_point: Option<&'a [u8]>,
    first_comma: Option<&'a [u8]>,
    /// Some comma stood where no thousands mark could.
    commas_are_decimal: bool,
    first_blank: Option<&'a [u8]>,
    blanks: usize,
}

impl<'a, 'r> Numbers<'a, 'r> {
    pub(super) fn new(integers: bool, room: &'r mut [u64]) -> Self {
        Numbers { integers, room, ..Numbers::default() }
    }

    /// Reads rows for as long as each is `width` plain numbers, without splitting them into cells
    /// first, which is twice as fast. Returns the text from the first other row on.
    pub(super) fn push_plain_rows(
        &mut self,
        mut text: &'a [u8],
        width: usize,
        separator: Separator,
    ) -> &'a [u8] {
        while !self.integers {
            let before = self.count;
            let Some(rest) = self.push_plain_row(text, width, separator) else {
                self.count = before;
                break;
            };
            text = rest;
        }
        text
    }

    /// Likewise for cells of one row. Returns the text from the first other cell on, or the last.
    pub(super) fn push_plain_cells(
        &mut self,
        mut text: &'a [u8],
        separator: Separator,
    ) -> &'a [u8] {
        while !self.integers
            && let Some([byte, rest @ ..]) = self.push_plain(text)
        {
            if *byte != separator {
                break;
            }
            self.count += 1;
            text = rest;
        }
        text
    }

    /// Puts a number in the next place, without counting it. Returns the text after it.
    #[inline]
    fn push_plain(&mut self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
        if value.abs() >= LARGE {
            return None;
        }
        self.note_point(&text[..length]);
        *self.room.get_mut(self.count)? = value.to_bits();
        Some(&text[length..])
    }

    fn push_plain_row(
        &mut self,
        mut text: &'a [u8],
        width: usize,
        separator: Separator,
    ) -> Option<&'a [u8]> {
        for left in (0..width).rev() {
            let after = self.push_plain(text)?;
            self.count += 1;
            text = match after {
                [byte, rest @ ..] if left > 0 && *byte == separator => rest,
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | rest @ [] if left == 0 => rest,
                _ => return None,
            };
        }
        Some(text)
    }

    #[inline]
    fn note_point(&mut self, cell: &'a [u8]) {
        if self.first_point.is_none() && cell.contains(&b'.') {
            self.first_point = Some(cell);
        }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &'a [u8]) -> Result<(), Remark<'a>> {
        self.note_point(cell);
        let value = parse(cell).map_or_else(|| self.unusual(cell), Ok)?;
        if self.integers && value.fract() != 0.0 {
            return Err(refuse(cell, "a 64-bit integer"));
        }
        if value.abs() >= LARGE {
            self.large.push((self.count, cell));
        }
        self.room[self.count] = value.to_bits();
        self.count += 1;
        Ok(())
    }

    fn unusual(&mut self, cell: &'a [u8]) -> Result<f64, Remark<'a>> {
        let respelt = respell(cell);
        if respelt.is_none() && is_blank(cell) {
            self.first_blank.get_or_insert(cell);
            self.blanks += 1;
            return Ok(f64::NAN);
        }
        let value = respelt.ok_or_else(|| refuse(cell, "a number"))?;
        if !self.commas_are_decimal && cell.contains(&b',') {
            self.first_comma.get_or_insert(cell);
            self.commas_are_decimal |= !may_be_grouped(cell);
        }
        Ok(value)
    }

    pub(super) fn finish(self, whole: &mut WholeNumbers, window: &Window) -> Result<(), Error> {
        whole.convert(&mut self.room[..self.count], &self.large, window)
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }
}

/// What all windows so far have held.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) count: usize,
    /// Each with its line.
    first_point: Option<(Vec<u8>, usize)>,
    first_comma: Option<(Vec<u8>, usize)>,
    commas_are_decimal: bool,
    first_blank: Option<usize>,
    blanks: usize,
}

impl Marks {
    pub(super) fn add(&mut self, numbers: &Numbers, window: &Window) {
        let keep = |cell: Option<&[u8]>| cell.map(|cell| (cell.to_vec(), window.line(cell)));
        self.first_point = self.first_point.take().or_else(|| keep(numbers.first_point));
        self.first_comma = self.first_comma.take().or_else(|| keep(numbers.first_comma));
        self.first_blank = self.first_blank.or_else(|| Some(window.line(numbers.first_blank?)));
        self.commas_are_decimal |= numbers.commas_are_decimal;
        self.blanks += numbers.blanks;
        self.count += numbers.count;
    }

    /// Gives the warning, if there is one. `beside` is a decimal comma in another column: then the
    /// point in `1.200` marks thousands.
    pub(super) fn finish(
        &self,
        separator: Separator,
        beside: Option<&[u8]>,
        window: &Window,
    ) -> Result<Option<Error>, Error> {
        let two_marks = |line: usize, comma: &[u8], point: &[u8]| {
            let (comma, point) = (show(comma), show(point));
            let message = format!(
                "{comma} has a comma and {point} has a point; use one decimal mark, and no thousands marks"
            );
            Err(window.error_at(Some(line), message))
        };
        match (&self.first_point, &self.first_comma, beside) {
            (Some((point, line)), _, Some(comma)) if may_be_grouped(point) => {
                two_marks(*line, comma, point)
            }
            (Some((point, _)), Some((comma, line)), _) => two_marks(*line, comma, point),
            // Semicolons are what spreadsheets write where the comma is the decimal mark.
            (_, Some((comma, line)), _) if !self.commas_are_decimal && separator != b';' => {
                let cell = show(comma);
                let message = format!(
                    "the comma in {cell} could mark decimals or thousands; write a point, or no mark"
                );
                Err(window.error_at(Some(*line), message))
            }
            _ => Ok(self.first_blank.map(|line| {
                let message = match self.blanks {
                    1 => "a blank cell is read as NaN".to_owned(),
                    count => format!("{count} blank cells are read as NaN; this is the first"),
                };
                window.error_at(Some(line), message)
            })),
        }
    }
}

#[cold]
fn refuse<'a>(cell: &'a [u8], expected: &str) -> Remark<'a> {
    let hint = match classify(cell) {
        Content::Garbled if !cell.starts_with(b"#") => {
            "; write numbers without thousands marks, units or other signs"
        }
        _ => "",
    };
    Remark::at(cell, format!("{} is not {expected}{hint}", show(cell)))
}
