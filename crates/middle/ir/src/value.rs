//! Scalar types and their values.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// The result of a comparison. No buffer or parameter has this type.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Type {
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Type::Bool | Type::I8 | Type::U8 => 1,
            Type::I16 | Type::U16 => 2,
            Type::I32 | Type::U32 | Type::F32 => 4,
            Type::I64 | Type::U64 | Type::F64 => 8,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        if self == Type::Bool { 1 } else { self.bytes() as u32 * 8 }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        !self.is_float() && self != Type::Bool
    }

    /// The signed integer type of the same size.
    pub fn signed(self) -> Type {
        [Type::I8, Type::I16, Type::I32, Type::I64][self.bytes().ilog2() as usize]
    }

    /// The unsigned integer type of the same size.
    pub fn unsigned(self) -> Type {
        [Type::U8, Type::U16, Type::U32, Type::U64][self.bytes().ilog2() as usize]
    }

    /// The least and the greatest value of a type that is not a float.
    #[inline]
    pub fn int_range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A typed scalar. Equality is of bits, so -0 differs from +0 and a NaN equals itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    ty: Type,
    /// Sign-extended for signed types, zero-extended for the rest.
    bits: u64,
}

impl Value {
    /// Keeps as many low bits as the type has.
    #[inline]
    pub fn from_bits(ty: Type, bits: u64) -> Value {
        let spare = 64 - ty.bits();
        let high = bits << spare;
        Value {
            ty,
            bits: if ty.is_signed() { ((high as i64) >> spare) as u64 } else { high >> spare },
        }
    }

    /// The number `n` as a `ty`: wrapped into an integer, rounded into a float.
    #[inline]
    pub fn int(ty: Type, n: i64) -> Value {
        Value::from(n).cast(ty)
    }

    /// The number `x` as a `ty`, converted as by [`Value::cast`].
    #[inline]
    pub fn float(ty: Type, x: f64) -> Value {
        Value::from(x).cast(ty)
    }

    /// Element `index` of a little-endian array.
    #[inline]
    pub fn read(ty: Type, bytes: &[u8], index: usize) -> Option<Value> {
        let element = bytes.get(index.checked_mul(ty.bytes())?..)?.get(..ty.bytes())?;
        let mut raw = [0; 8];
        raw[..element.len()].copy_from_slice(element);
        Some(Value::from_bits(ty, u64::from_le_bytes(raw)))
    }

    /// Sets element `index` of a little-endian array, if it has one.
    #[inline]
    pub fn write(self, bytes: &mut [u8], index: usize) -> Option<()> {
        let size = self.ty.bytes();
        let element = bytes.get_mut(index.checked_mul(size)?..)?.get_mut(..size)?;
        element.copy_from_slice(&self.bits.to_le_bytes()[..size]);
        Some(())
    }

    #[inline]
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The representation, sign-extended if the type is signed.
    #[inline]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The exact value of an integer or a truth value.
    #[inline]
    pub fn as_int(self) -> i128 {
        if self.ty.is_signed() { i128::from(self.bits as i64) } else { i128::from(self.bits) }
    }

    /// The exact value of a float; the nearest to an integer.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.ty {
            Type::F32 => f64::from(f32::from_bits(self.bits as u32)),
            Type::F64 => f64::from_bits(self.bits),
            Type::U64 => self.bits as f64,
            _ => self.bits as i64 as f64,
        }
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.bits != 0
    }

    #[inline]
    pub fn is_nan(self) -> bool {
        self.ty.is_float() && self.as_f64().is_nan()
    }

    /// Equality of bits, except that all NaNs of a type are alike: what "the same bits" promises.
    pub fn same(self, other: Value) -> bool {
        self == other || (self.ty == other.ty && self.is_nan() && other.is_nan())
    }

    /// Converts the number. Integers wrap; floats round to nearest; a float becomes an integer by
    /// truncating and saturating, with 0 for NaN; anything but zero is true.
    #[inline]
    pub fn cast(self, to: Type) -> Value {
        match (self.ty, to) {
            (_, Type::Bool) => (self.as_f64() != 0.0).into(),
            (_, Type::F64) => self.as_f64().into(),
            (Type::F32 | Type::F64, Type::F32) => (self.as_f64() as f32).into(),
            (Type::U64, Type::F32) => (self.bits as f32).into(),
            (_, Type::F32) => (self.bits as i64 as f32).into(),
            (Type::F32 | Type::F64, _) => {
                let (least, greatest) = to.int_range();
                Value::from_bits(to, (self.as_f64() as i128).clamp(least, greatest) as u64)
            }
            _ => Value::from_bits(to, self.bits),
        }
    }
}

macro_rules! from_scalar {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Value {
            #[inline]
            fn from(scalar: $rust) -> Value {
                Value { ty: Type::$ty, bits: $bits(scalar) as u64 }
            }
        }
    )*};
}

from_scalar! {
    bool => Bool, u8::from;
    u8 => U8, u32::from;
    u16 => U16, u32::from;
    u32 => U32, u32::from;
    i32 => I32, i64::from;
    i64 => I64, i64::from;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Bool => write!(f, "{}", self.is_true()),
            Type::F32 => write!(f, "{:?}", self.as_f64() as f32),
            Type::F64 => write!(f, "{:?}", self.as_f64()),
            _ => write!(f, "{}", self.as_int()),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.ty)
    }
}
