//! Turns cells into values, and holds a file to one decimal mark.

use super::Remark;
use super::cell::{
    Content, classify, is_blank, may_be_grouped, parse, parse_integer, respell, show,
};
use super::rows::Separator;

#[derive(Default)]
pub(super) struct Numbers<'a, 'r> {
    integers: bool,
    /// Room for every value, as the bits of an `f64` or an `i64`.
    room: &'r mut [u64],
    count: usize,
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

    fn push_plain_row(
        &mut self,
        mut text: &'a [u8],
        width: usize,
        separator: Separator,
    ) -> Option<&'a [u8]> {
        for left in (0..width).rev() {
            let (value, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
            self.note_point(&text[..length]);
            *self.room.get_mut(self.count)? = value.to_bits();
            self.count += 1;
            text = match &text[length..] {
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
        let bits = if self.integers {
            parse_integer(cell).ok_or_else(|| refuse(cell, "a 64-bit integer"))?
        } else if let Some(value) = parse(cell) {
            value.to_bits()
        } else {
            self.unusual(cell)?.to_bits()
        };
        self.room[self.count] = bits;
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

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Where another column has a decimal comma, the point in `1.200` marks thousands.
    pub(super) fn check_points(&self, decimal_comma: Option<&[u8]>) -> Result<(), Remark<'a>> {
        match (self.first_point.filter(|point| may_be_grouped(point)), decimal_comma) {
            (Some(point), Some(comma)) => Err(two_marks(point, comma, point)),
            _ => Ok(()),
        }
    }

    /// Gives the number of values.
    pub(super) fn finish(
        self,
        separator: Separator,
        warnings: &mut Vec<Remark<'a>>,
    ) -> Result<usize, Remark<'a>> {
        if let Some(comma) = self.first_comma {
            let cell = show(comma);
            if let Some(point) = self.first_point {
                return Err(two_marks(comma, comma, point));
            }
            // Semicolons are what spreadsheets write where the comma is the decimal mark.
            if !self.commas_are_decimal && separator != b';' {
                let message = format!(
                    "the comma in {cell} could mark decimals or thousands; write a point, or no mark"
                );
                return Err(Remark::at(comma, message));
            }
        }
        if let Some(first) = self.first_blank {
            let message = match self.blanks {
                1 => "a blank cell is read as NaN".to_owned(),
                count => format!("{count} blank cells are read as NaN; this is the first"),
            };
            warnings.push(Remark::at(first, message));
        }
        Ok(self.count)
    }
}

fn two_marks<'a>(place: &'a [u8], comma: &[u8], point: &[u8]) -> Remark<'a> {
    let (comma, point) = (show(comma), show(point));
    let message = format!(
        "{comma} has a comma and {point} has a point; use one decimal mark, and no thousands marks"
    );
    Remark::at(place, message)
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
