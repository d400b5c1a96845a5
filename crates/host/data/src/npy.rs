//! The `.npy` format, versions 1 to 3, as `numpy.lib.format` documents it.
//!
//! The header is a flat dictionary of three keys. It is read as such, not as a Python literal,
//! so that no nesting in a damaged file can exhaust the stack.

use crate::array::{Storage, byte_size};
use crate::{Array, Element, Encoding};
use std::io::{self, Error};
use std::ops::Range;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const NATIVE_ORDER: char = if cfg!(target_endian = "little") { '<' } else { '>' };
/// numpy's own limit.
const MAX_RANK: usize = 64;

/// The bytes that tell how long the header is.
pub(crate) const PREAMBLE: usize = 12;

pub(crate) struct Header {
    pub(crate) encoding: Encoding,
    pub(crate) shape: Vec<usize>,
    pub(crate) is_row_major: bool,
    /// Where the data starts.
    pub(crate) length: usize,
}

pub(crate) fn read(file: Storage) -> io::Result<Array> {
    let header = Header::read(&file)?;
    header.check_size(file.len() - header.length)?;
    let array = Array::new(header.shape, header.encoding, file, header.length)?;
    if header.is_row_major { Ok(array) } else { array.reordered() }
}

impl Header {
    pub(crate) fn read(file: &[u8]) -> io::Result<Header> {
        let place = header_text(file)?;
        let text = String::from_utf8_lossy(file.get(place.clone()).ok_or_else(truncated)?);
        let text: String = text.replace('"', "'").split_whitespace().collect();
        let encoding = encoding(&text)?;
        let fortran_order = fortran_order(&text).ok_or_else(|| damaged("fortran_order"))?;
        let shape = shape(&text).ok_or_else(|| damaged("shape"))?;
        let nonzero: Vec<usize> = shape.iter().map(|&extent| extent.max(1)).collect();
        byte_size(&nonzero, encoding.element).ok_or_else(|| damaged("shape"))?;
        let is_row_major = !fortran_order
            || shape.contains(&0)
            || shape.iter().filter(|&&extent| extent > 1).count() < 2;
        Ok(Header { encoding, shape, is_row_major, length: place.end })
    }

    pub(crate) fn data_size(&self) -> usize {
        self.shape.iter().product::<usize>() * self.encoding.element.size()
    }

    /// `found` is all the bytes that follow the header.
    pub(crate) fn check_size(&self, found: usize) -> io::Result<()> {
        let (needed, element, shape) = (self.data_size(), self.encoding.element, &self.shape);
        if found == needed {
            return Ok(());
        }
        let fault = if found < needed { "is truncated" } else { "has more than one array's data" };
        Err(Error::other(format!(
            "the file {fault}: {element} of shape {shape:?} takes {needed} bytes, and {found} follow the header"
        )))
    }
}

/// Where the header's dictionary lies, from the file's [`PREAMBLE`].
pub(crate) fn header_text(file: &[u8]) -> io::Result<Range<usize>> {
    match *file.get(MAGIC.len()..).ok_or_else(truncated)? {
        [1, _, a, b, ..] => Ok(10..10 + u16::from_le_bytes([a, b]) as usize),
        [2 | 3, _, a, b, c, d, ..] => Ok(12..12 + u32::from_le_bytes([a, b, c, d]) as usize),
        [version @ (0 | 4..), ..] => {
            Err(Error::other(format!(".npy version {version} is unknown; 1 to 3 are read")))
        }
        _ => Err(truncated()),
    }
}

fn truncated() -> Error {
    Error::other("the file is truncated inside its .npy header")
}

fn damaged(key: &str) -> Error {
    Error::other(format!("the .npy header is damaged: it has no valid '{key}'"))
}

fn after_key<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(&format!("'{key}':"))?.1)
}

fn encoding(header: &str) -> io::Result<Encoding> {
    let value = after_key(header, "descr").ok_or_else(|| damaged("descr"))?;
    if value.starts_with('[') {
        return Err(Error::other("this array has named fields; save one of them as a plain array"));
    }
    let quoted = value.strip_prefix('\'').and_then(|rest| rest.split_once('\''));
    let (descr, _) = quoted.ok_or_else(|| damaged("descr"))?;
    let code = sized_code(descr.trim_start_matches(['<', '>', '|', '=']));
    let element = Element::ALL.into_iter().find(|&element| type_code(element) == code);
    let Some(element) = element else {
        let contents = match code.chars().next() {
            Some('c' | 'F' | 'D' | 'G') => "complex numbers",
            Some('f' | 'g') => "extended-precision floats",
            Some('O') => "Python objects",
            Some('S' | 'U') => "strings",
            Some('M' | 'm') => "dates or durations",
            _ => "an unknown type",
        };
        return Err(Error::other(format!(
            "this array holds {contents} ({descr:?}); only real numbers of up to 64 bits are read"
        )));
    };
    let foreign = descr.starts_with(['<', '>']) && !descr.starts_with(NATIVE_ORDER);
    Ok(Encoding { element, swapped: foreign && element.size() > 1 })
}

/// numpy writes a kind and a size, and also reads a C type's letter or a type's name.
fn sized_code(code: &str) -> &str {
    match code {
        "e" | "half" | "float16" => "f2",
        "f" | "single" | "float32" => "f4",
        "d" | "double" | "float" | "float64" => "f8",
        "b" | "byte" | "int8" => "i1",
        "h" | "short" | "int16" => "i2",
        "i" | "intc" | "int32" => "i4",
        "l" | "q" | "p" | "n" | "int" | "intp" | "long" | "longlong" | "int64" => "i8",
        "B" | "ubyte" | "uint8" => "u1",
        "H" | "ushort" | "uint16" => "u2",
        "I" | "uintc" | "uint32" => "u4",
        "L" | "Q" | "P" | "N" | "uint" | "uintp" | "ulong" | "ulonglong" | "uint64" => "u8",
        "?" | "bool" => "b1",
        sized => sized,
    }
}

fn type_code(element: Element) -> String {
    let kind = if element == Element::BF16 { 'u' } else { element.kind() };
    format!("{kind}{}", element.size())
}

fn fortran_order(header: &str) -> Option<bool> {
    let value = after_key(header, "fortran_order")?;
    [("True", true), ("False", false)]
        .into_iter()
        .find_map(|(word, meaning)| value.starts_with(word).then_some(meaning))
}

fn shape(header: &str) -> Option<Vec<usize>> {
    let (extents, _) = after_key(header, "shape")?.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote long integers as `3L`.
    let extents = extents.split_terminator(',').map(|n| n.trim_end_matches('L').parse().ok());
    extents.collect::<Option<Vec<_>>>().filter(|shape| shape.len() <= MAX_RANK)
}

/// A header for native, row-major data, padded so that the data is aligned to 64 bytes. Its
/// length is the same for any number of rows.
pub(crate) fn header(shape: &[usize], element: Element) -> Vec<u8> {
    let extents: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let text = format!(
        "{{'descr': '{NATIVE_ORDER}{}', 'fortran_order': False, 'shape': ({extents}), }}",
        type_code(element)
    );
    let spare =
        shape.first().map_or(0, |rows| usize::MAX.to_string().len() - rows.to_string().len());
    let length = (10 + text.len() + spare + 1).next_multiple_of(64) - 10;
    let text = format!("{text:0$}\n", length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat()
}
