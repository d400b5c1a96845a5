//! The operations that the front end knows, by name.

use crate::types::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Return,
    Yield,
    Constant,
    MultiReduction,
    Reduction,
    Mask,
    CreateMask,
    ConstantMask,
    Vscale,
    Broadcast,
    Transpose,
    ShapeCast,
    Extract,
    Insert,
    FromElements,
    Select,
    CompareFloats,
    CompareIntegers,
    Unary(Unary),
    Binary(Binary, Class),
    Cast(Cast),
    Fma,
    Step,
    Poison,
    Contract,
    Scan,
    For,
    Print,
    /// The results of an affine map, joined by a minimum or a maximum if there are several.
    Affine(Option<Binary>),
    Array(Array),
}

/// Operations on tensors and memrefs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Array {
    Empty,
    Free,
    TransferRead,
    TransferWrite,
    Load,
    Store,
    Slice,
    InsertSlice,
    Size,
    Cast,
    Reshape,
    Copy,
    Fill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Float,
    Integer,
}

impl Class {
    pub(crate) fn of(element: Element) -> Class {
        if element.is_float() { Class::Float } else { Class::Integer }
    }

    pub(crate) fn plural(self) -> &'static str {
        match self {
            Class::Float => "floats",
            Class::Integer => "integers",
        }
    }
}

/// Functions of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Neg,
    Abs,
    Sqrt,
    Rsqrt,
    Tanh,
    Exp,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    /// Of floats or of signed integers.
    Div,
    DivUnsigned,
    Rem,
    RemUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    MaxNum,
    MinNum,
    Maximum,
    Minimum,
    MaxSigned,
    MinSigned,
    MaxUnsigned,
    MinUnsigned,
}

impl Binary {
    /// How it reads integers; `None` if the sign makes no difference to its bits. A difference is
    /// taken to have a sign.
    pub(crate) fn is_unsigned(self) -> Option<bool> {
        use Binary::*;
        match self {
            DivUnsigned | RemUnsigned | ShiftRightUnsigned | MaxUnsigned | MinUnsigned => {
                Some(true)
            }
            Sub | Div | Rem | ShiftRight | MaxSigned | MinSigned => Some(false),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cast {
    ExtendFloat,
    TruncateFloat,
    Extend { signed: bool },
    Truncate,
    ToFloat { signed: bool },
    ToInteger { signed: bool },
    Index { signed: bool },
    Bits,
}

const OPS: &[(&str, Op)] = &[
    ("return", Op::Return),
    ("func.return", Op::Return),
    ("vector.yield", Op::Yield),
    ("vector.multi_reduction", Op::MultiReduction),
    ("vector.reduction", Op::Reduction),
    ("vector.mask", Op::Mask),
    ("vector.create_mask", Op::CreateMask),
    ("vector.constant_mask", Op::ConstantMask),
    ("vector.vscale", Op::Vscale),
    ("vector.broadcast", Op::Broadcast),
    ("vector.transpose", Op::Transpose),
    ("vector.shape_cast", Op::ShapeCast),
    ("vector.extract", Op::Extract),
    ("vector.insert", Op::Insert),
    ("vector.from_elements", Op::FromElements),
    ("vector.fma", Op::Fma),
    ("vector.step", Op::Step),
    ("vector.contract", Op::Contract),
    ("vector.scan", Op::Scan),
    ("vector.print", Op::Print),
    ("vector.transfer_read", Op::Array(Array::TransferRead)),
    ("vector.transfer_write", Op::Array(Array::TransferWrite)),
    ("vector.load", Op::Array(Array::Load)),
    ("vector.store", Op::Array(Array::Store)),
    ("tensor.empty", Op::Array(Array::Empty)),
    ("tensor.extract", Op::Array(Array::Load)),
    ("tensor.extract_slice", Op::Array(Array::Slice)),
    ("tensor.insert_slice", Op::Array(Array::InsertSlice)),
    ("tensor.dim", Op::Array(Array::Size)),
    ("tensor.cast", Op::Array(Array::Cast)),
    ("tensor.collapse_shape", Op::Array(Array::Reshape)),
    ("tensor.expand_shape", Op::Array(Array::Reshape)),
    ("memref.alloc", Op::Array(Array::Empty)),
    ("memref.alloca", Op::Array(Array::Empty)),
    ("memref.dealloc", Op::Array(Array::Free)),
    ("memref.load", Op::Array(Array::Load)),
    ("memref.store", Op::Array(Array::Store)),
    ("memref.subview", Op::Array(Array::Slice)),
    ("memref.dim", Op::Array(Array::Size)),
    ("memref.cast", Op::Array(Array::Cast)),
    ("memref.copy", Op::Array(Array::Copy)),
    ("linalg.fill", Op::Array(Array::Fill)),
    ("ub.poison", Op::Poison),
    ("scf.for", Op::For),
    ("scf.yield", Op::Yield),
    ("affine.apply", Op::Affine(None)),
    ("affine.min", Op::Affine(Some(Binary::MinSigned))),
    ("affine.max", Op::Affine(Some(Binary::MaxSigned))),
    ("math.absf", Op::Unary(Unary::Abs)),
    ("math.sqrt", Op::Unary(Unary::Sqrt)),
    ("math.rsqrt", Op::Unary(Unary::Rsqrt)),
    ("math.tanh", Op::Unary(Unary::Tanh)),
    ("math.fma", Op::Fma),
    ("math.exp", Op::Unary(Unary::Exp)),
    ("math.log", Op::Unary(Unary::Log)),
    ("arith.constant", Op::Constant),
    ("arith.select", Op::Select),
    ("arith.cmpf", Op::CompareFloats),
    ("arith.cmpi", Op::CompareIntegers),
    ("arith.negf", Op::Unary(Unary::Neg)),
    ("arith.addf", Op::Binary(Binary::Add, Class::Float)),
    ("arith.subf", Op::Binary(Binary::Sub, Class::Float)),
    ("arith.mulf", Op::Binary(Binary::Mul, Class::Float)),
    ("arith.divf", Op::Binary(Binary::Div, Class::Float)),
    ("arith.maxnumf", Op::Binary(Binary::MaxNum, Class::Float)),
    ("arith.minnumf", Op::Binary(Binary::MinNum, Class::Float)),
    ("arith.maximumf", Op::Binary(Binary::Maximum, Class::Float)),
    ("arith.minimumf", Op::Binary(Binary::Minimum, Class::Float)),
    ("arith.addi", Op::Binary(Binary::Add, Class::Integer)),
    ("arith.subi", Op::Binary(Binary::Sub, Class::Integer)),
    ("arith.muli", Op::Binary(Binary::Mul, Class::Integer)),
    ("arith.divsi", Op::Binary(Binary::Div, Class::Integer)),
    ("arith.divui", Op::Binary(Binary::DivUnsigned, Class::Integer)),
    ("arith.remsi", Op::Binary(Binary::Rem, Class::Integer)),
    ("arith.remui", Op::Binary(Binary::RemUnsigned, Class::Integer)),
    ("arith.andi", Op::Binary(Binary::And, Class::Integer)),
    ("arith.ori", Op::Binary(Binary::Or, Class::Integer)),
    ("arith.xori", Op::Binary(Binary::Xor, Class::Integer)),
    ("arith.shli", Op::Binary(Binary::ShiftLeft, Class::Integer)),
    ("arith.shrsi", Op::Binary(Binary::ShiftRight, Class::Integer)),
    ("arith.shrui", Op::Binary(Binary::ShiftRightUnsigned, Class::Integer)),
    ("arith.maxsi", Op::Binary(Binary::MaxSigned, Class::Integer)),
    ("arith.minsi", Op::Binary(Binary::MinSigned, Class::Integer)),
    ("arith.maxui", Op::Binary(Binary::MaxUnsigned, Class::Integer)),
    ("arith.minui", Op::Binary(Binary::MinUnsigned, Class::Integer)),
    ("arith.extf", Op::Cast(Cast::ExtendFloat)),
    ("arith.truncf", Op::Cast(Cast::TruncateFloat)),
    ("arith.extsi", Op::Cast(Cast::Extend { signed: true })),
    ("arith.extui", Op::Cast(Cast::Extend { signed: false })),
    ("arith.trunci", Op::Cast(Cast::Truncate)),
    ("arith.sitofp", Op::Cast(Cast::ToFloat { signed: true })),
    ("arith.uitofp", Op::Cast(Cast::ToFloat { signed: false })),
    ("arith.fptosi", Op::Cast(Cast::ToInteger { signed: true })),
    ("arith.fptoui", Op::Cast(Cast::ToInteger { signed: false })),
    ("arith.index_cast", Op::Cast(Cast::Index { signed: true })),
    ("arith.index_castui", Op::Cast(Cast::Index { signed: false })),
    ("arith.bitcast", Op::Cast(Cast::Bits)),
];

impl Op {
    pub(crate) fn named(name: &str) -> Option<Op> {
        OPS.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    /// The supported operations of a dialect, without its prefix.
    pub(crate) fn names_in(dialect: &str) -> Vec<&'static str> {
        OPS.iter().filter_map(|row| row.0.strip_prefix(dialect)?.strip_prefix('.')).collect()
    }
}

/// The kinds of reduction, each with the class of element that it needs, if only one will do.
pub(crate) const KINDS: [(&str, Binary, Option<Class>); 13] = [
    ("add", Binary::Add, None),
    ("mul", Binary::Mul, None),
    ("maxnumf", Binary::MaxNum, Some(Class::Float)),
    ("minnumf", Binary::MinNum, Some(Class::Float)),
    ("maximumf", Binary::Maximum, Some(Class::Float)),
    ("minimumf", Binary::Minimum, Some(Class::Float)),
    ("maxsi", Binary::MaxSigned, Some(Class::Integer)),
    ("minsi", Binary::MinSigned, Some(Class::Integer)),
    ("maxui", Binary::MaxUnsigned, Some(Class::Integer)),
    ("minui", Binary::MinUnsigned, Some(Class::Integer)),
    ("and", Binary::And, Some(Class::Integer)),
    ("or", Binary::Or, Some(Class::Integer)),
    ("xor", Binary::Xor, Some(Class::Integer)),
];

/// In the order of their numbers in the generic form.
pub(crate) const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

/// In the order of their numbers in the generic form.
pub(crate) const INTEGER_PREDICATES: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
