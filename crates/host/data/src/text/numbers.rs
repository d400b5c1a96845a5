//! Turns cells into values, and holds a file to one decimal mark.

use super::cell::{is_integer, is_missing, parse, parse_short, read, show};
use super::rows::{Row, Separator};
use super::whole::LARGE;
use super::window::Window;
use crate::Error;
use std::ops::Range;

/// How a file writes its numbers.
#[derive(Clone, Default)]
pub(super) struct Notation {
    pub(super) decimal: Option<u8>,
    /// The mark that stands for decimals in `1.234` or `1,234`, while no value shows which does.
    pub(super) usual: Option<u8>,
    pub(super) is_assumed: bool,
    /// Nothing else separates cells, so `100 200` may be two.
    pub(super) is_lone: bool,
    pub(super) wants_integers: bool,
}

impl Notation {
    /// What the first rows show. Columns that are not read count only where these show nothing.
    pub(super) fn of(rows: &[Row], columns: &Range<usize>, separator: Separator) -> Notation {
        let rows = || rows.iter().filter(|row| !row.is_comment);
        let cells = || rows().flat_map(|row| columns.clone().map(|column| row.cell(column)));
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let usual = if separator == b';' { b',' } else { b'.' };
        if let Some(mark) = cells().find_map(decimal_mark) {
            return Notation { decimal: Some(mark), ..Notation::default() };
        }
        let mut others = rows().flat_map(|row| &row.cells).filter(|_| separator != b',');
        let beside = others.find_map(|cell| decimal_mark(cell));
        // A program that wrote 12.500 for twelve and a half would not write 20 for twenty.
        let is_padded = |cell: &[u8]| cell.contains(&usual) && cell.ends_with(b"0");
        let is_mixed = cells().any(is_integer) && cells().any(is_padded);
        let decimal = beside.filter(|&mark| mark == usual);
        Notation { decimal, usual: beside.or((!is_mixed).then_some(usual)), ..Notation::default() }
    }
}

/// The mark under which alone a cell is a number.
fn decimal_mark(cell: &[u8]) -> Option<u8> {
    match (read(cell, b'.'), read(cell, b',')) {
        (Some(_), None) => Some(b'.'),
        (None, Some(_)) => Some(b','),
        _ => None,
    }
}

/// The values in one window of the text.
pub(super) struct Numbers<'a> {
    pub(super) window: &'a Window,
    pub(super) notation: &'a mut Notation,
    /// As the bits of an `f64`.
    pub(super) values: &'a mut Vec<u64>,
    /// The position and the cell of each value that is [`LARGE`].
    pub(super) large: Vec<(usize, &'a [u8])>,
    /// The line of the first missing value, and how many there are.
    pub(super) missing: &'a mut Option<(usize, usize)>,
    /// The last number had many digits, so the next will too.
    pub(super) was_long: bool,
}

impl<'a> Numbers<'a> {
    /// Takes a plain number from the start of the text, and gives what follows it.
    #[inline]
    pub(super) fn push_plain(
        &mut self,
        mut text: &'a [u8],
        separator: Separator,
    ) -> Option<&'a [u8]> {
        while let [b' ', rest @ ..] = text {
            text = rest;
        }
        let decimal = self
            .notation
            .decimal
            .filter(|&mark| mark != separator && !self.notation.wants_integers);
        let (value, length) = match if self.was_long { None } else { parse_short(text, decimal) } {
            Some(found) => found,
            None => fast_float2::parse_partial::<f64, _>(text)
                .ok()
                .filter(|&(_, length)| decimal == Some(b'.') || is_integer(&text[..length]))?,
        };
        self.was_long = length > 15 && decimal != Some(b',');
        self.keep(&text[..length], value);
        Some(&text[length..])
    }

    #[inline]
    fn keep(&mut self, cell: &'a [u8], value: f64) {
        if value.abs() >= LARGE {
            self.large.push((self.values.len(), cell));
        }
        self.values.push(value.to_bits());
    }

    pub(super) fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        while self.large.pop_if(|(at, _)| *at >= count).is_some() {}
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &'a [u8]) -> Result<(), Error> {
        let has_points = self.notation.decimal == Some(b'.');
        let plain = if has_points || !cell.contains(&b',') { parse(cell) } else { None };
        let value = match plain {
            Some(value) if has_points || !cell.contains(&b'.') => value,
            _ => self.unusual(cell).map_err(|cause| self.refuse(cell, cause))?,
        };
        if self.notation.wants_integers && value.fract() != 0.0 {
            return Err(self.refuse(cell, "is not a 64-bit integer"));
        }
        self.keep(cell, value);
        Ok(())
    }

    fn unusual(&mut self, cell: &'a [u8]) -> Result<f64, &'static str> {
        const EITHER: &str = "has a mark that may stand for decimals or for thousands; give `--decimal .` or `--decimal ,`";
        let notation = &mut *self.notation;
        let own = || cell.iter().copied().find(|byte| b".,".contains(byte));
        if notation.is_lone && cell.contains(&b' ') && !cell.ends_with(b"%") {
            return Err("is not a number");
        }
        if notation.decimal.is_none() && own().is_some() && !is_missing(cell) {
            let shown = decimal_mark(cell);
            notation.is_assumed = shown.is_none();
            notation.decimal = shown.or(notation.usual);
        }
        match read(cell, notation.decimal.unwrap_or(b'.')) {
            Some(_) if notation.is_assumed && own().is_some() && own() != notation.decimal => {
                Err(EITHER)
            }
            Some(value) => Ok(value),
            None if is_missing(cell) => {
                self.missing.get_or_insert_with(|| (self.window.line(cell), 0)).1 += 1;
                Ok(f64::NAN)
            }
            None if decimal_mark(cell).is_none() => Err("is not a number"),
            None => Err("does not have the decimal mark of the other values; use one throughout"),
        }
    }

    #[cold]
    fn refuse(&self, cell: &[u8], cause: &str) -> Error {
        self.window.refuse(cell, format!("{} {cause}", show(cell)))
    }
}
