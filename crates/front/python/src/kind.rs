//! The types of numbers, and NumPy 2's promotion among them.

use foldwork_ir::Type;
use std::fmt;

/// The type of a number, as Python sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub dtype: Type,
    /// It is one of Python's own numbers, which takes the width of a NumPy number beside it.
    pub is_weak: bool,
}

impl Kind {
    pub const BOOL: Kind = Kind::weak(Type::Bool);
    pub const INT: Kind = Kind::weak(Type::I64);
    pub const FLOAT: Kind = Kind::weak(Type::F64);

    pub const fn weak(dtype: Type) -> Kind {
        Kind { dtype, is_weak: true }
    }

    pub const fn strong(dtype: Type) -> Kind {
        Kind { dtype, is_weak: false }
    }

    /// What it is computed in. Every integer has 64 bits: its `dtype` only steers promotion.
    pub fn computed(self) -> Type {
        if self.dtype.is_int() && self.dtype != Type::U64 { Type::I64 } else { self.dtype }
    }

    pub(crate) fn is_float(self) -> bool {
        self.dtype.is_float()
    }

    pub(crate) fn is_bool(self) -> bool {
        self.dtype == Type::Bool
    }

    /// The kind of `a + b`, and of a variable that may hold either.
    pub(crate) fn join(self, other: Kind) -> Kind {
        let (low, high) =
            if self.category() <= other.category() { (self, other) } else { (other, self) };
        let is_alike = low.category() == high.category();
        match (low.is_weak, high.is_weak) {
            // Only an unsigned type holds one of Python's integers from 2^63 on.
            _ if is_alike && [low, high].contains(&Kind::weak(Type::U64)) => {
                Kind { dtype: Type::U64, is_weak: low.is_weak && high.is_weak }
            }
            (true, _) => high,
            (false, true) if is_alike => low,
            (false, true) => Kind::strong(high.dtype),
            (false, false) => Kind::strong(promote(low.dtype, high.dtype)),
        }
    }

    /// A truth value counts as an integer.
    pub(crate) fn arithmetic(self) -> Kind {
        if self.is_bool() { Kind { dtype: Type::I64, ..self } } else { self }
    }

    /// What NumPy's float functions give for it.
    pub(crate) fn floating(self) -> Kind {
        Kind::strong(if self.is_weak { Type::F64 } else { promote(self.dtype, Type::F32) })
    }

    fn category(self) -> u8 {
        u8::from(!self.is_bool()) + u8::from(self.is_float())
    }
}

fn promote(a: Type, b: Type) -> Type {
    use Type::*;
    let holds = |wide: Type, narrow: Type| match wide {
        F64 => true,
        F32 => narrow == F32 || narrow.bytes() <= 2,
        _ if narrow.is_float() => false,
        _ => {
            wide.int_range().0 <= narrow.int_range().0 && narrow.int_range().1 <= wide.int_range().1
        }
    };
    let ascending = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32];
    ascending.into_iter().find(|&ty| holds(ty, a) && holds(ty, b)).unwrap_or(F64)
}

/// NumPy's name for a type.
pub(crate) fn dtype_name(dtype: Type) -> String {
    let family = match dtype {
        Type::Bool => return "bool".into(),
        _ if dtype.is_float() => "float",
        _ if dtype.is_signed() => "int",
        _ => "uint",
    };
    format!("{family}{}", dtype.bits())
}

/// The type that NumPy knows by this name or code.
pub fn dtype_named(name: &str) -> Option<Type> {
    use Type::*;
    Some(match name {
        "bool" | "bool_" | "?" => Bool,
        "int8" | "byte" | "i1" => I8,
        "int16" | "short" | "i2" => I16,
        "int32" | "intc" | "i4" => I32,
        "int64" | "int" | "int_" | "intp" | "longlong" | "i8" => I64,
        "uint8" | "ubyte" | "u1" => U8,
        "uint16" | "ushort" | "u2" => U16,
        "uint32" | "uintc" | "u4" => U32,
        "uint64" | "uint" | "uintp" | "ulonglong" | "u8" => U64,
        "float32" | "single" | "f4" => F32,
        "float64" | "float" | "double" | "f8" => F64,
        _ => return None,
    })
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.dtype {
            Type::F64 if self.is_weak => f.pad("float"),
            Type::I64 | Type::U64 if self.is_weak => f.pad("int"),
            dtype => f.pad(&dtype_name(dtype)),
        }
    }
}
