//! Numbers as the kernel stores them. Everywhere else, a float of 16 bits is held in an `f32`.

use foldwork_ir::{Stored, Type, Value};
use half::{bf16, f16};

pub(crate) trait Format: Copy {
    fn bytes(self) -> usize;
    /// The bits of the nearest number that it holds.
    fn pack(self, number: Value) -> Value;
    fn unpack(self, bits: u64) -> Value;
    /// For a float: the bits of its significand, and those of its exponent.
    fn widths(self) -> (i32, i32);

    fn round(self, number: Value) -> Value {
        self.unpack(self.pack(number).bits())
    }

    fn unit_roundoff(self) -> f64 {
        2f64.powi(-self.widths().0)
    }

    /// Below it, the spacing of floats no longer shrinks with their size.
    fn least_normal(self) -> f64 {
        2f64.powi(2 - (1 << (self.widths().1 - 1)))
    }

    fn greatest(self) -> f64 {
        (1.0 - self.unit_roundoff()) * 4.0 / self.least_normal()
    }
}

impl Format for Stored {
    fn bytes(self) -> usize {
        self.raw_type().bytes()
    }

    fn pack(self, number: Value) -> Value {
        match self {
            Stored::As(ty) => number.cast(ty),
            Stored::Half => f16::from_f32(number.as_f64() as f32).to_bits().into(),
            Stored::BFloat => bf16::from_f32(number.as_f64() as f32).to_bits().into(),
            Stored::Truth => number.cast(Type::Bool).cast(Type::U8),
        }
    }

    fn unpack(self, bits: u64) -> Value {
        match self {
            Stored::Half => f16::from_bits(bits as u16).to_f32().into(),
            Stored::BFloat => bf16::from_bits(bits as u16).to_f32().into(),
            _ => Value::from_bits(self.raw_type(), bits),
        }
    }

    fn widths(self) -> (i32, i32) {
        match self {
            Stored::Half => (11, 5),
            Stored::BFloat => (8, 8),
            Stored::As(Type::F32) => (24, 8),
            _ => (53, 11),
        }
    }
}

pub(crate) fn name(stored: Stored) -> String {
    match stored {
        Stored::Half => "f16".into(),
        Stored::BFloat => "bf16".into(),
        _ => stored.raw_type().to_string(),
    }
}
