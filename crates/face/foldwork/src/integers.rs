//! The numbers that an input of integers takes.
//!
//! MLIR's integers are signless, so N bits hold anything from -2^(N-1) to 2^N - 1. An `i1` is a byte.

use crate::{Element, Encoding, Error, Number, Tensor};
use foldwork_ir::Value;

/// Refuses the first element that the input cannot hold. An array whose type always fits is not read.
pub(crate) fn check(input: &Tensor, encoding: Encoding, bytes: &[u8]) -> Result<(), Error> {
    let given = encoding.element;
    if element(input).is_none_or(|wanted| !given.is_float() && given.size() <= wanted.size()) {
        return Ok(());
    }
    decode(encoding, bytes).try_for_each(|number| convert(input, number).map(drop))
}

/// A value whose cast to the input's type stands for `number`.
pub(crate) fn convert(input: &Tensor, number: Number) -> Result<Value, Error> {
    let Some(element) = element(input) else {
        return Ok(match number {
            Number::Integer(n) => i64::try_from(n).map_or(Value::from(n as f64), Value::from),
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
