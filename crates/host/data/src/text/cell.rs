//! What a cell holds.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Number,
    /// A date or a time of day.
    Date,
    /// Nothing, or a usual way to say that a value is missing.
    Missing,
    /// It starts with a letter, so it can name a row or a column.
    Name,
    /// Such as `12 kg`, `about 1.5`, `$5` or `#DIV/0!`: it may stand for a value.
    Other,
}

pub(super) fn classify(cell: &[u8]) -> Content {
    if is_missing(cell) {
        return Content::Missing;
    } else if read(cell, b'.').or_else(|| read(cell, b',')).is_some() {
        return Content::Number;
    }
    let text = String::from_utf8_lossy(cell);
    let first = text.chars().find(|c| c.is_alphanumeric());
    let is_decimal = |word: &str| word.contains('.') && parse(word.as_bytes()).is_some();
    let is_error = text.starts_with('#') && text.ends_with(['!', '?']);
    let is_date = text.contains(':')
        || text.matches(['-', '/']).count() > 1
        || matches!(cell, [_, _, _, _, b'-', _, _] | [_, _, b'.', _, _, b'.', _, _, ..]);
    match first {
        Some(c) if c.is_numeric() && text.starts_with(c) && is_date => Content::Date,
        Some(c) if !c.is_numeric() && !is_error && !text.split(' ').any(is_decimal) => {
            Content::Name
        }
        _ => Content::Other,
    }
}

#[inline]
pub(super) fn parse(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell).ok()
}

/// The value and the length of up to 15 digits at the start of a text, with no exponent. They and
/// their power of ten are exact in `f64`, so one division rounds rightly.
#[inline]
pub(super) fn parse_short(text: &[u8], decimal: Option<u8>) -> Option<(f64, usize)> {
    const TENS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let sign = usize::from(text.first() == Some(&b'-'));
    let (mut digits, mut point) = (0u64, None);
    for (at, &byte) in text[sign..].first_chunk::<16>()?.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + u64::from(byte - b'0'),
            _ if Some(byte) == decimal && point.is_none() && at > 0 => point = Some(at + 1),
            _ if at == 0 || point == Some(at) || byte | 0x20 == b'e' => return None,
            _ => {
                let size = digits as i64 as f64;
                let size = point.map_or(size, |point| size / TENS[at - point]);
                return Some((f64::from_bits(size.to_bits() | (sign as u64) << 63), sign + at));
            }
        }
    }
    None
}

pub(super) fn is_missing(cell: &[u8]) -> bool {
    let words = ["", "NA", "N/A", "#N/A", "<NA>", "null", "None"];
    words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn is_integer(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// The value of a cell in a file whose decimal mark is `decimal`.
pub(super) fn read(cell: &[u8], decimal: u8) -> Option<f64> {
    parse(respell(cell, decimal, &mut [0; 64])?)
}

/// A number as a program would write it: without thousands marks, a decimal comma, a percent sign
/// or a typographic minus.
pub(super) fn respell<'a>(cell: &[u8], decimal: u8, room: &'a mut [u8; 64]) -> Option<&'a [u8]> {
    if !cell.is_ascii() {
        let text = str::from_utf8(cell).ok()?.trim().replace('\u{2212}', "-");
        let text = text.replace(['\u{a0}', '\u{2009}', '\u{202f}', '\u{2019}'], "'");
        return if text.is_ascii() { respell(text.as_bytes(), decimal, room) } else { None };
    }
    let (cell, exponent): (_, &[u8]) = match cell {
        b"True" | b"TRUE" | b"true" => return Some(b"1"),
        b"False" | b"FALSE" | b"false" => return Some(b"0"),
        [number @ .., b' ' | b'\'', b'%'] | [number @ .., b'%'] => (number, b"e-2"),
        number => (number, b""),
    };
    let is_mark = |byte: &u8| matches!(byte, b'.' | b',' | b' ' | b'\'') && *byte != decimal;
    let point = cell.iter().position(|&byte| byte == decimal).unwrap_or(cell.len());
    let (whole, fraction) = cell.split_at(point);
    if whole.iter().any(is_mark) && !is_grouped(whole, is_mark)
        || decimal == b',' && (whole.is_empty() || fraction.len() == 1)
    {
        return None;
    }
    let mut length = 0;
    let mut put = |&byte: &u8| {
        *room.get_mut(length)? = if byte == decimal { b'.' } else { byte };
        length += 1;
        Some(())
    };
    whole.iter().filter(|byte| !is_mark(byte)).try_for_each(&mut put)?;
    fraction.iter().chain(exponent).try_for_each(put)?;
    Some(&room[..length])
}

/// Whether the marks stand as in `1,234,567`, or as in India's `12,34,567`.
fn is_grouped(whole: &[u8], is_mark: impl Fn(&u8) -> bool) -> bool {
    let mut groups = whole.strip_prefix(b"-").unwrap_or(whole).split(is_mark);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    matches!(first, [b'1'..=b'9', rest @ ..] if rest.len() < 3)
        && last.len() == 3
        && is_integer(last)
        && groups.all(|group| group.len() == 3 || group.len() == 2 && first.len() < 3)
}

/// Whether a cell is in brackets, or is a common unit.
pub(super) fn is_unit(cell: &[u8]) -> bool {
    const SYMBOLS: &str = "s m g l L A V W J N K F H T S Hz Pa Wh VA Ω ohm Ohm bar mol B eV Nm rad";
    const WORDS: &str = "% ° °c °f c degc degf deg sec secs second seconds min h hr hours d days \
        volt volts amp amps ampere watt watts db dbm rpm ppm ppb psi lb lbs ft in mph pcs count \
        counts usd eur gbp $ € £ a.u. %rh avg smp ts";
    let text = String::from_utf8_lossy(cell);
    let unit = text.split(['/', '*', '^', '²', '³']).next().unwrap_or_default();
    let symbol = unit.strip_prefix(['p', 'n', 'u', 'µ', 'μ', 'm', 'c', 'h', 'k', 'M', 'G']);
    matches!(cell, [b'(' | b'[', .., b')' | b']'])
        && classify(&cell[1..cell.len() - 1]) != Content::Number
        || SYMBOLS.split(' ').any(|known| known == unit || Some(known) == symbol)
        || WORDS.split(' ').any(|known| known == unit.to_lowercase())
}

/// A cell as a message quotes it.
pub(super) fn show(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell);
    let end = text.floor_char_boundary(40);
    format!("{:?}{}", &text[..end], if end < text.len() { "..." } else { "" })
}
