//! A stretch of one column as its file holds it, and its conversion to an array's elements.

use crate::{Element, Encoding, Number};

/// From here on, `f64` does not hold every whole number.
const LARGE: u128 = 1 << 53;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain(Element),
    /// A signed integer of `size` bytes, over 10 to the power of `scale`.
    Decimal {
        size: usize,
        scale: i32,
    },
}

impl Kind {
    pub(super) fn size(self) -> usize {
        match self {
            Kind::Plain(element) => element.size(),
            Kind::Decimal { size, .. } => size,
        }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    /// One for each row, in the machine's byte order. That of a null may hold anything.
    pub(super) values: Vec<u8>,
    /// The rows that are null, in order.
    pub(super) nulls: Vec<usize>,
}

/// A row, and its whole number, whose digits would be lost.
type Lost = (usize, i128);

impl Cells {
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.nulls.clear();
    }

    /// Writes every `stride`th element of `out`. `to` is the cells' own element, `i64` or `f64`, and a
    /// float if there are nulls.
    pub(super) fn store(
        &mut self,
        kind: Kind,
        to: Element,
        may_round: bool,
        out: &mut [u8],
        stride: usize,
    ) -> Result<(), Lost> {
        let (size, step) = (kind.size(), stride * to.size());
        self.nulls.iter().for_each(|&row| self.values[row * size..][..size].fill(0));
        if (kind, to, stride) == (Kind::Plain(Element::I64), Element::F64, 1)
            && are_small(&self.values)
        {
            let pairs = out.as_chunks_mut().0.iter_mut().zip(self.values.as_chunks().0);
            pairs.for_each(|(to, from)| *to = (i64::from_ne_bytes(*from) as f64).to_ne_bytes());
        } else if kind != Kind::Plain(to) {
            let convert = match size {
                1 => widen::<1>,
                2 => widen::<2>,
                4 => widen::<4>,
                8 => widen::<8>,
                _ => widen::<16>,
            };
            convert(&self.values, kind, to, may_round, out, step)?;
        } else if stride == 1 {
            out.copy_from_slice(&self.values);
        } else {
            let pairs = out.chunks_mut(step).zip(self.values.chunks_exact(size));
            pairs.for_each(|(to, from)| to[..size].copy_from_slice(from));
        }
        let nan: &[u8] = match to {
            Element::F16 => &0x7e00_u16.to_ne_bytes(),
            Element::F32 => &f32::NAN.to_ne_bytes(),
            _ => &f64::NAN.to_ne_bytes(),
        };
        self.nulls.iter().for_each(|&row| out[row * step..][..nan.len()].copy_from_slice(nan));
        Ok(())
    }
}

/// Of `i64`, which most columns of integers hold.
fn are_small(values: &[u8]) -> bool {
    let sizes = values.as_chunks().0.iter().map(|&cell| i64::from_ne_bytes(cell).unsigned_abs());
    u128::from(sizes.fold(0, |all, size| all | size)) < LARGE
}

/// With the size known to the compiler, decoding a cell is one load.
fn widen<const SIZE: usize>(
    values: &[u8],
    kind: Kind,
    to: Element,
    may_round: bool,
    out: &mut [u8],
    step: usize,
) -> Result<(), Lost> {
    let (element, scale) = match kind {
        Kind::Plain(element) => (element, 0),
        Kind::Decimal { scale, .. } => (Element::I64, scale),
    };
    for (row, (cell, slot)) in
        values.as_chunks::<SIZE>().0.iter().zip(out.chunks_mut(step)).enumerate()
    {
        let number = match cell[..].try_into() {
            Ok(wide) => Number::Integer(i128::from_ne_bytes(wide)),
            Err(_) => Encoding::from(element).decode(cell),
        };
        slot[..8].copy_from_slice(&match number {
            Number::Integer(n) if to == Element::I64 => {
                i64::try_from(n).map_err(|_| (row, n))?.to_ne_bytes()
            }
            Number::Integer(n) if scale == 0 && n.unsigned_abs() >= LARGE && !may_round => {
                return Err((row, n));
            }
            Number::Integer(n) => nearest(n, scale).to_ne_bytes(),
            float => float.to_f64().to_ne_bytes(),
        });
    }
    Ok(())
}

/// The `f64` that the decimal's text would be read as.
fn nearest(digits: i128, scale: i32) -> f64 {
    match scale {
        0 if digits.unsigned_abs() < LARGE => digits as i64 as f64,
        // Both operands are exact, so the quotient is rounded once.
        1..=18 if digits.unsigned_abs() < LARGE => {
            digits as i64 as f64 / 10_i64.pow(scale as u32) as f64
        }
        _ => format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN),
    }
}
