//! The bits of a constant's elements.

use super::{Checked, fail};
use crate::syntax::{Literal, Word};
use crate::types::{Element, Kind, Type};

/// Row-major; a single element stands for all.
pub(super) fn elements(literal: &Literal, ty: &Type) -> Checked<Vec<u64>> {
    let is_shaped = ty.kind != Kind::Scalar;
    if literal.dense != is_shaped {
        let form = if is_shaped { "`dense<...>`" } else { "a plain number" };
        return fail(format!("a constant of {ty} is written as {form}"), literal.span);
    }
    let listed = !literal.shape.is_empty();
    if listed && !literal.shape.iter().eq(ty.dims.iter().map(|dim| &dim.size)) {
        let shape: Vec<String> = literal.shape.iter().map(u64::to_string).collect();
        let message = format!("a list of {} elements does not fill {ty}", shape.join("x"));
        return fail(message, literal.span);
    }
    let mut elements = if literal.packed {
        unpack(literal.words[0], ty)?
    } else {
        literal.words.iter().map(|word| element(*word, ty.element)).collect::<Checked<_>>()?
    };
    if elements.iter().all(|bits| *bits == elements[0]) {
        elements.truncate(1);
    } else if ty.scalable_dims() > 0 {
        return fail("a scalable constant must have one value throughout", literal.span);
    }
    Ok(elements)
}

fn element(word: Word, element: Element) -> Checked<u64> {
    let (negative, digits) = word.text.strip_prefix('-').map_or((false, word.text), |d| (true, d));
    let hexadecimal = digits.strip_prefix("0x");
    if element.is_float() && hexadecimal.is_none() {
        // MLIR too reads the digits as an f64 first.
        return match word.text.parse() {
            Ok(value) => Ok(element.float_bits(value)),
            Err(_) => fail(format!("`{}` is not a number", word.text), word.span),
        };
    }
    let magnitude = match (hexadecimal, word.text) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (None, "true" | "false") if element == Element::I1 => Some((word.text == "true").into()),
        (None, _) => digits.parse().ok(),
    };
    match magnitude {
        Some(bits) if !negative && bits <= element.ones() => Ok(bits),
        Some(bits) if negative && !element.is_float() && bits <= element.ones() / 2 + 1 => {
            Ok(bits.wrapping_neg() & element.ones())
        }
        _ => fail(format!("`{}` is not a value of {element}", word.text), word.span),
    }
}

/// The form in which `mlir-opt` prints long constants: little-endian bytes, with eight `i1` in each.
fn unpack(word: Word, ty: &Type) -> Checked<Vec<u64>> {
    let byte = |pair: &[u8]| match *pair {
        [high, low] => Some(char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?),
        _ => None,
    };
    let digits = word.text.strip_prefix("0x").map(str::as_bytes);
    let Some(bytes) = digits.and_then(|d| d.chunks(2).map(byte).collect::<Option<Vec<u32>>>())
    else {
        return fail("expected `0x` and pairs of hexadecimal digits", word.span);
    };
    let (count, width) = (ty.count() as usize, ty.element.bits() as usize / 8);
    if ty.element == Element::I1 {
        if bytes.len() == count.div_ceil(8) {
            return Ok((0..count).map(|n| u64::from(bytes[n / 8] >> (n % 8) & 1)).collect());
        } else if let [all @ (0 | 255)] = bytes[..] {
            return Ok(vec![u64::from(all & 1)]);
        }
    } else if bytes.len() == width || bytes.len() == width * count {
        let join = |bytes: &[u32]| bytes.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte));
        return Ok(bytes.chunks(width).map(join).collect());
    }
    fail(format!("{} bytes do not fill {ty}", bytes.len()), word.span)
}
