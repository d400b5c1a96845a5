//! How one number is stored.

use std::fmt;

/// The type of an array's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    /// A byte that counts as 1 unless it is 0.
    Bool,
    /// The upper half of an `f32`. A `.npy` file has no such type, and holds its bits as `u16`.
    BF16,
}

impl Element {
    /// Those that a `.npy` file can name.
    pub(crate) const ALL: [Element; 12] = {
        use Element::*;
        [I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, Bool]
    };

    /// The size in bytes.
    pub fn size(self) -> usize {
        use Element::*;
        match self {
            I8 | U8 | Bool => 1,
            I16 | U16 | F16 | BF16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    /// The letter that numpy gives to the kind.
    pub(crate) fn kind(self) -> char {
        use Element::*;
        match self {
            I8 | I16 | I32 | I64 => 'i',
            U8 | U16 | U32 | U64 => 'u',
            F16 | BF16 | F32 | F64 => 'f',
            Bool => 'b',
        }
    }

    /// Whether it is not an integer.
    pub fn is_float(self) -> bool {
        self.kind() == 'f'
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Element::Bool => f.write_str("bool"),
            Element::BF16 => f.write_str("bf16"),
            _ => write!(f, "{}{}", self.kind(), 8 * self.size()),
        }
    }
}

/// An element and its byte order. An [`Element`] converts into the machine's own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The type.
    pub element: Element,
    /// The byte order is not this machine's.
    pub swapped: bool,
}

impl From<Element> for Encoding {
    fn from(element: Element) -> Encoding {
        Encoding { element, swapped: false }
    }
}

impl Encoding {
    /// The number in `bytes`, which hold exactly one element.
    pub fn decode(self, bytes: &[u8]) -> Number {
        let shift_in = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = if self.swapped == cfg!(target_endian = "little") {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rev().fold(0, shift_in)
        };
        let spare = 64 - 8 * bytes.len();
        match self.element {
            Element::F16 => Number::F32(widen_half(bits as u16)),
            Element::BF16 => Number::F32(f32::from_bits((bits as u32) << 16)),
            Element::F32 => Number::F32(f32::from_bits(bits as u32)),
            Element::F64 => Number::F64(f64::from_bits(bits)),
            Element::Bool => Number::Integer((bits != 0).into()),
            signed if signed.kind() == 'i' => {
                Number::Integer(((bits << spare) as i64 >> spare).into())
            }
            _ => Number::Integer(bits.into()),
        }
    }
}

fn widen_half(bits: u16) -> f32 {
    let rest = u32::from(bits & 0x7fff) << 13;
    let magnitude = match bits & 0x7c00 {
        0x7c00 => f32::from_bits(rest | 0x7f80_0000),
        // Multiplying by 2^112 moves the exponent's bias from 15 to 127, subnormals included.
        _ => f32::from_bits(rest) * f32::from_bits((127 + 112) << 23),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

/// The value of one element. It prints with the fewest digits that read back as the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Number {
    Integer(i128),
    F32(f32),
    F64(f64),
}

macro_rules! numbers {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Number {
            fn from(value: $rust) -> Number {
                Number::$variant(value as _)
            }
        }
    )*};
}

numbers!(i32 => Integer, i64 => Integer, usize => Integer, f32 => F32, f64 => F64);

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::F32(value) => value.into(),
            Number::F64(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let size = self.to_f64().abs();
        let plain = size == 0.0 || (1e-5..1e16).contains(&size);
        match self {
            _ if size.is_nan() => f.write_str("nan"),
            Number::Integer(value) => write!(f, "{value}"),
            Number::F32(value) if plain => write!(f, "{value}"),
            Number::F64(value) if plain => write!(f, "{value}"),
            Number::F32(value) => write!(f, "{value:e}"),
            Number::F64(value) => write!(f, "{value:e}"),
        }
    }
}
