//! The numbers that an input of integers takes.
//!
//! MLIR's integers are signless, so N bits hold anything from -2^(N-1) to 2^N - 1. An `i1` is a byte.

use crate::{Element, Encoding, Error, Number, Tensor};
use foldwork_ir::{Type, Value};

/// From here on, `f64` lacks some whole numbers.
pub(crate) const LARGE: f64 = (1u64 << 53) as f64;

/// Refuses the first element of a float array that integer arithmetic cannot take.
pub(crate) fn check_whole(name: &str, encoding: Encoding, bytes: &[u8]) -> Result<(), Error> {
    if !encoding.element.is_float() {
        return Ok(());
    }
    check_all_whole(name, decode(encoding, bytes).map(Number::to_f64))
}

pub(crate) fn check_all_whole(name: &str, mut all: impl Iterator<Item = f64>) -> Result<(), Error> {
    let Some(number) = all.find(|&x| !is_whole(x)) else { return Ok(()) };
    let message = format_args!(
        "`{name}` has {number:?}, which the program's integers cannot hold: compute in f64 instead"
    );
    Err(Error::usage(message).about(vec![name.to_owned()]))
}

/// Whether `i64` holds it.
pub(crate) fn is_whole(x: f64) -> bool {
    x.fract() == 0.0 && i64::try_from(x as i128).is_ok()
}

/// Refuses the first element that the input cannot hold. An array whose type always fits is not read.
pub(crate) fn check(input: &Tensor, encoding: Encoding, bytes: &[u8]) -> Result<(), Error> {
    if always_fits(input, encoding.element) {
        return Ok(());
    }
    decode(encoding, bytes).try_for_each(|number| convert(input, number).map(drop))
}

pub(crate) fn always_fits(input: &Tensor, given: Element) -> bool {
    element(input).is_none_or(|wanted| !given.is_float() && given.size() <= wanted.size())
}

/// A value whose cast to the input's type stands for `number`.
pub(crate) fn convert(input: &Tensor, number: Number) -> Result<Value, Error> {
    let Some(element) = element(input) else {
        return Ok(match number {
            Number::Integer(n) if let Ok(n) = i64::try_from(n) => Value::from(n),
            Number::Integer(n) if let Ok(n) = u64::try_from(n) => Value::from_bits(Type::U64, n),
            float => Value::from(float.to_f64()),
        });
    };
    let half = 1_i128 << (8 * element.size() - 1);
    let (least, most) = (-half, 2 * half - 1);
    let fitting = whole(number).filter(|n| (least..=most).contains(n));
    fitting.map(|n| Value::from(n as i64)).ok_or_else(|| {
        let name = &input.name;
        let message =
            format_args!("`{name}` takes whole numbers from {least} to {most}, not {number}");
        Error::usage(message).about(vec![name.clone()])
    })
}

/// A float beyond the range of `i128` gives its nearer end.
pub(crate) fn whole(number: Number) -> Option<i128> {
    match number {
        Number::Integer(n) => Some(n),
        float => Some(float.to_f64()).filter(|x| x.fract() == 0.0).map(|x| x as i128),
    }
}

pub(crate) fn decode(encoding: Encoding, bytes: &[u8]) -> impl Iterator<Item = Number> {
    bytes.chunks_exact(encoding.element.size()).map(move |one| encoding.decode(one))
}

fn element(input: &Tensor) -> Option<Element> {
    input.element.filter(|element| !element.is_float())
}
