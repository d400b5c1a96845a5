//! Operations on single elements. MLIR's integers have no sign, and are held in the IR's signed
//! types; an `i1` is a truth value, and a float of 16 bits an `f32` that has been rounded.

use super::fma;
use crate::ops::{Binary, Unary};
use crate::types::Element;
use foldwork_ir::{BinaryOp, Term, Type, math};

pub(super) fn ir_type(element: Element) -> Type {
    match element {
        Element::I1 => Type::Bool,
        Element::I8 => Type::I8,
        Element::I16 => Type::I16,
        Element::I32 => Type::I32,
        Element::I64 | Element::Index => Type::I64,
        Element::F16 | Element::BF16 | Element::F32 => Type::F32,
        Element::F64 => Type::F64,
    }
}

pub(super) fn stored_type(element: Element) -> Type {
    if element == Element::I1 { Type::U8 } else { ir_type(element) }
}

/// `x` as the number that its bits mean, read with or without a sign.
pub(super) fn number<'f, 'a>(x: Term<'f, 'a>, signed: bool) -> Term<'f, 'a> {
    match x.ty() {
        ty if ty.is_float() => x,
        Type::Bool if signed => -x.cast(Type::I8),
        _ if signed => x,
        ty => x.cast(ty.unsigned()),
    }
}

/// A number as an element: integers keep their low bits.
pub(super) fn element<'f, 'a>(x: Term<'f, 'a>, element: Element) -> Term<'f, 'a> {
    if element == Element::I1 { (x & 1).differs(0) } else { x.cast(ir_type(element)) }
}

/// The nearest number that an element holds, if that is a float of 16 bits.
pub(super) fn rounded<'f, 'a>(x: Term<'f, 'a>, element: Element) -> Term<'f, 'a> {
    element.half_format().map_or(x, |format| format.decode(format.encode(x)))
}

pub(super) fn bitcast<'f, 'a>(x: Term<'f, 'a>, from: Element, to: Element) -> Term<'f, 'a> {
    let bits = from.half_format().map_or(x, |format| format.encode(x));
    match to.half_format() {
        Some(format) => format.decode(bits.bitcast(Type::U16)),
        None => bits.bitcast(ir_type(to)),
    }
}

pub(super) fn convert<'f, 'a>(x: Term<'f, 'a>, to: Element, signed: bool) -> Term<'f, 'a> {
    if x.ty().is_float() && !to.is_float() {
        let ty = ir_type(to);
        return element(x.cast(if signed { ty.signed() } else { ty.unsigned() }), to);
    }
    if x.ty() == Type::F64 && to.half_format().is_some() {
        return rounded(fma::narrow_to_odd(x), to);
    }
    rounded(element(number(x, signed), to), to)
}

pub(super) fn unary<'f, 'a>(function: Unary, x: Term<'f, 'a>, element: Element) -> Term<'f, 'a> {
    let result = match function {
        Unary::Neg => return -x,
        Unary::Abs => return x.abs(),
        Unary::Sqrt => x.sqrt(),
        Unary::Rsqrt => x.like(1.0) / x.sqrt(),
        Unary::Tanh => math::tanh(x),
        Unary::Exp => math::exp(x),
        Unary::Log => math::log(x),
    };
    rounded(result, element)
}

/// The IR's operation, and whether it reads integers as signed.
pub(super) fn operation(function: Binary) -> (BinaryOp, bool) {
    match function {
        Binary::Add => (BinaryOp::Add, true),
        Binary::Sub => (BinaryOp::Sub, true),
        Binary::Mul => (BinaryOp::Mul, true),
        Binary::Div => (BinaryOp::Div, true),
        Binary::DivUnsigned => (BinaryOp::Div, false),
        Binary::Rem => (BinaryOp::Rem, true),
        Binary::RemUnsigned => (BinaryOp::Rem, false),
        Binary::And => (BinaryOp::And, true),
        Binary::Or => (BinaryOp::Or, true),
        Binary::Xor => (BinaryOp::Xor, true),
        Binary::ShiftLeft => (BinaryOp::Shl, true),
        Binary::ShiftRight => (BinaryOp::Shr, true),
        Binary::ShiftRightUnsigned => (BinaryOp::Shr, false),
        Binary::MaxNum | Binary::MaxSigned => (BinaryOp::Max, true),
        Binary::MinNum | Binary::MinSigned => (BinaryOp::Min, true),
        Binary::MaxUnsigned => (BinaryOp::Max, false),
        Binary::MinUnsigned => (BinaryOp::Min, false),
        Binary::Maximum => (BinaryOp::Maximum, true),
        Binary::Minimum => (BinaryOp::Minimum, true),
    }
}

pub(super) fn binary<'f, 'a>(
    function: Binary,
    (a, b): (Term<'f, 'a>, Term<'f, 'a>),
    ty: Element,
) -> Term<'f, 'a> {
    let (op, signed) = operation(function);
    if ty == Element::I1 && op.accepts(Type::Bool) {
        return a.binary(op, b);
    }
    let result = element(number(a, signed).binary(op, number(b, signed)), ty);
    let is_exact = !matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div);
    if is_exact { result } else { rounded(result, ty) }
}

pub(super) fn compare<'f, 'a>(predicate: &str, a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    if !a.ty().is_float() {
        let signed = !predicate.starts_with('u');
        let relation = &predicate[predicate.len() - 2..];
        return relate(relation, number(a, signed), number(b, signed));
    }
    match predicate {
        "false" | "true" => a.like(f64::from(predicate == "true")).equals(1.0),
        "uno" => a.is_nan() | b.is_nan(),
        "ord" => !compare("uno", a, b),
        "one" => a.lt(b) | a.gt(b),
        "ueq" => !compare("one", a, b),
        "ugt" => !a.le(b),
        "uge" => !a.lt(b),
        "ult" => !a.ge(b),
        "ule" => !a.gt(b),
        _ => relate(&predicate[1..], a, b),
    }
}

fn relate<'f, 'a>(relation: &str, a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    match relation {
        "eq" => a.equals(b),
        "ne" => a.differs(b),
        "lt" => a.lt(b),
        "le" => a.le(b),
        "gt" => a.gt(b),
        _ => a.ge(b),
    }
}
