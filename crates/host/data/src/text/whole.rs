//! Chooses the element of text: `f64`, unless that would lose the digits of a whole number.

use super::cell::{respell, show};
use super::numbers::Numbers;
use super::window::Window;
use crate::{Element, Error, TextType};

/// From here on, `f64` does not hold every whole number.
pub(super) const LARGE: f64 = (1u64 << 53) as f64;

/// What the text of one input has held so far, in all its files.
#[derive(Default)]
pub(crate) struct WholeNumbers {
    wanted: TextType,
    has_fraction: bool,
    least: i128,
    most: i128,
    /// The first whole number that is [`LARGE`], and the first that `f64` would change. Each is
    /// an error's place, with the cell for its message.
    first_large: Option<Error>,
    first_inexact: Option<Error>,
}

impl WholeNumbers {
    pub(crate) fn new(wanted: TextType) -> WholeNumbers {
        WholeNumbers { wanted, ..WholeNumbers::default() }
    }

    pub(crate) fn element(&self) -> Element {
        let is_needed = self.first_large.is_some() || self.wanted == TextType::Integers;
        if !is_needed || self.has_fraction {
            Element::F64
        } else if i64::try_from(self.least).is_ok() && i64::try_from(self.most).is_ok() {
            Element::I64
        } else if self.least >= 0 && u64::try_from(self.most).is_ok() {
            Element::U64
        } else {
            Element::F64
        }
    }

    /// Takes a window's values, and leaves them as the bits of [`WholeNumbers::element`].
    pub(super) fn convert(&mut self, numbers: Numbers) -> Result<(), Error> {
        let Numbers { values, large, window, notation, .. } = numbers;
        if self.wanted == TextType::Floats {
            return Ok(());
        }
        let floats = || values.iter().map(|&bits| f64::from_bits(bits));
        let is_fraction = |x: f64| x.is_nan() || (x.abs() < LARGE && x as i64 as f64 != x);
        self.has_fraction = self.has_fraction || floats().any(is_fraction);
        if self.least == 0 && !self.has_fraction && floats().any(|x| x < 0.0) {
            self.least = -1;
        }
        let note = |&(at, cell): &(usize, _)| {
            self.note(cell, f64::from_bits(values[at]), notation.decimal, window)
        };
        let exact: Vec<i128> = large.iter().map(note).collect();
        if self.element() == Element::F64 {
            return self.check_floats();
        }
        values.iter_mut().for_each(|bits| *bits = f64::from_bits(*bits) as i64 as u64);
        large.iter().zip(exact).for_each(|(&(at, _), number)| values[at] = number as u64);
        Ok(())
    }

    /// Gives the exact value of a large cell. One with an exponent or a fraction is meant as a float.
    fn note(&mut self, cell: &[u8], value: f64, decimal: Option<u8>, window: &Window) -> i128 {
        let known =
            self.first_inexact.as_ref().and_then(|_| str::from_utf8(cell).ok()?.parse().ok());
        if let Some(number @ 0..=i64::MAX) = known {
            self.most = self.most.max(number.into());
            return number.into();
        }
        let room = &mut [0; 64];
        let plain = respell(cell, decimal.unwrap_or(b'.'), room).unwrap_or(cell);
        let text = str::from_utf8(plain).unwrap_or_default();
        let digits = text.trim_end_matches('0').strip_suffix('.').unwrap_or(text);
        let unsigned = digits.trim_start_matches(['+', '-']);
        let is_digits = unsigned.bytes().all(|byte| byte.is_ascii_digit());
        let exact = if is_digits { digits.parse().unwrap_or(i128::MAX) } else { value as i128 };
        (self.least, self.most) = (self.least.min(exact), self.most.max(exact));
        self.has_fraction |= !is_digits && self.wanted != TextType::Integers;
        let place = || Some(window.refuse(cell, show(cell)));
        // A float is written with all its digits, or with its shortest and then zeros.
        let is_float = || {
            let (unsigned, size) = (unsigned.trim_start_matches('0'), value.abs());
            exact == value as i128 && exact != i128::MAX
                || (u64::try_from(exact.unsigned_abs()).is_err()
                    && [format!("{size}"), format!("{size:.0}")].iter().any(|own| own == unsigned))
        };
        if self.first_inexact.is_none() && is_digits && !is_float() {
            self.first_inexact = place();
        }
        let is_integer = digits == text || self.wanted == TextType::Integers;
        if self.first_large.is_none() && (is_integer || self.first_inexact.is_some()) {
            self.first_large = place();
        }
        exact
    }

    /// Refuses to let the text be floats, if that loses digits or integers are wanted.
    pub(crate) fn check_floats(&self) -> Result<(), Error> {
        if self.wanted == TextType::Integers {
            return self.first_large.as_ref().map_or(Ok(()), |place| {
                Err(about(place, "and the other values do not all fit one type of 64-bit integer"))
            });
        }
        let cause = if self.has_fraction || self.element() != Element::F64 {
            "not all values are whole numbers"
        } else {
            "the values do not fit 64-bit integers"
        };
        let rest = format!("has more digits than f64 holds, and {cause}; --type f64 rounds it");
        self.first_inexact.as_ref().map_or(Ok(()), |place| Err(about(place, &rest)))
    }

    /// Says why the element has changed, when the values before are already used.
    pub(crate) fn too_late(&self) -> Option<Error> {
        let rest = "changes the type of data that is being streamed; give --type i64 to keep its digits, or --type f64 to round it";
        self.first_large.as_ref().map(|place| about(place, rest))
    }
}

fn about(place: &Error, rest: &str) -> Error {
    Error { message: format!("{} {rest}", place.message), ..place.clone() }
}
