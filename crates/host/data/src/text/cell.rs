//! What a cell holds.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Number,
    /// Nothing, or a usual way to say that a value is missing.
    Blank,
    /// Digits among signs and marks, such as `1.2.3` or `$5`: data, though not a number.
    Garbled,
    Label,
}

pub(super) fn classify(cell: &[u8]) -> Content {
    if is_blank(cell) {
        Content::Blank
    } else if parse(cell).is_some() || respell(cell).is_some() {
        Content::Number
    } else if is_garbled(cell) {
        Content::Garbled
    } else {
        Content::Label
    }
}

#[inline]
pub(super) fn parse(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell).ok()
}

pub(super) fn is_blank(cell: &[u8]) -> bool {
    ["", "NA", "N/A", "#N/A", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// A number with a decimal comma, a typographic minus or non-breaking spaces around it.
pub(super) fn respell(cell: &[u8]) -> Option<f64> {
    if cell.is_ascii() {
        return parse_either_mark(cell);
    }
    let cell = str::from_utf8(cell).ok()?.trim().replace('\u{2212}', "-");
    parse_either_mark(cell.as_bytes())
}

fn parse_either_mark(cell: &[u8]) -> Option<f64> {
    let Some(at) = cell.iter().position(|&byte| byte == b',') else { return parse(cell) };
    let between_digits = cell[..at].last()?.is_ascii_digit() && cell.get(at + 1)?.is_ascii_digit();
    let mut buffer = [0; 64];
    let plain = buffer.get_mut(..cell.len()).filter(|_| between_digits)?;
    plain.copy_from_slice(cell);
    plain[at] = b'.';
    parse(plain)
}

fn is_garbled(cell: &[u8]) -> bool {
    let cell = String::from_utf8_lossy(cell);
    let is_spreadsheet_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    let has_words = cell.contains(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E'));
    is_spreadsheet_error
        || (cell.contains(char::is_numeric) && !has_words && !cell.starts_with(['e', 'E', '#']))
}

/// Whether the mark in a number could as well mark thousands, as in `1,234` or `1.234`.
pub(super) fn may_be_grouped(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").or(cell.strip_prefix(b"+")).unwrap_or(cell);
    matches!(digits, [b'1'..=b'9', .., b',' | b'.', _, b'0'..=b'9', _] if digits.len() <= 7)
}

/// A cell as a message quotes it.
pub(super) fn show(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell);
    let end = text.floor_char_boundary(40);
    format!("{:?}{}", &text[..end], if end < text.len() { "..." } else { "" })
}
