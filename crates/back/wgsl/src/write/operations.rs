//! The IR's operations on operands that are already text.
//!
//! WGSL lets a driver fuse and regroup float arithmetic, and assume that no value is NaN or infinite.
//! So each result passes through `fw_exact`, which the driver cannot see into, unless it is
//! [fusable](super::fusing). Comparisons look at the bits.

use super::carrier;
use foldwork_ir::{BinaryOp, CompareOp, Type, UnaryOp, Value};

pub(super) fn literal(value: Value) -> String {
    let (bits, x) = (value.bits(), value.as_f64() as f32);
    match value.ty() {
        Type::Bool => value.is_true().to_string(),
        Type::F32 if !x.is_normal() => format!("fw_float({bits:#x}u)"),
        Type::F32 if x < 0.0 => format!("({x:?}f)"),
        Type::F32 => format!("{x:?}f"),
        ty if ty.bytes() == 8 => format!("vec2({}u, {}u)", bits as u32, bits >> 32),
        _ if value.as_int() < 0 => format!("i32({value})"),
        ty if ty.is_signed() => format!("{value}i"),
        _ => format!("{value}u"),
    }
}

pub(super) fn unary(op: UnaryOp, ty: Type, a: &str, exact_division: bool) -> String {
    use UnaryOp::*;
    match (op, ty) {
        (Not, Type::Bool) => format!("!{a}"),
        (Neg, Type::F32) => format!("bitcast<f32>(bitcast<u32>({a}) ^ 0x80000000u)"),
        (Abs, Type::F32) => format!("bitcast<f32>(bitcast<u32>({a}) & 0x7fffffffu)"),
        (ReduceAngle, _) => format!("fw_reduce_angle({a})"),
        (Sqrt, _) if exact_division => format!("fw_exact(sqrt({a}))"),
        (Sqrt, _) => format!("fw_root({a})"),
        (Floor | Ceil | Trunc | Round, _) => format!("{}({a})", format!("{op:?}").to_lowercase()),
        (Neg, Type::I64 | Type::U64) => format!("fw_sub64(vec2(0u), {a})"),
        (Abs, Type::I64) => format!("fw_abs64({a})"),
        (Neg, _) => wrapped(ty, format!("{}() - {a}", carrier(ty))),
        (Abs, _) => wrapped(ty, format!("abs({a})")),
        (Not, _) => wrapped(ty, format!("~{a}")),
    }
}

/// The second operand comes with its value, if that is constant.
pub(super) fn binary(
    op: BinaryOp,
    ty: Type,
    a: &str,
    (b, constant): (&str, Option<Value>),
    exact_division: bool,
) -> String {
    use BinaryOp::*;
    let call = |name: &str| format!("{name}({a}, {b})");
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    let is_zero = constant.is_some_and(|value| value.bits() == 0);
    let signed = if ty.is_signed() { "_signed" } else { "" };
    match (op, ty) {
        (Xor, Type::Bool) => infix("!="),
        (And, _) => infix("&"),
        (Or, _) => infix("|"),
        (Xor, _) => infix("^"),
        (MinBytes | MaxBytes, _) => unreachable!("bytes are kept apart"),

        (Add, Type::F32) => format!("fw_exact({a} + {b})"),
        (Sub, Type::F32) => format!("fw_exact({a} - {b})"),
        (Mul, Type::F32) => format!("fw_exact({a} * {b})"),
        (Div, Type::F32) if exact_division => format!("fw_exact(fw_exact({a}) / fw_exact({b}))"),
        (Div, Type::F32) => call("fw_quotient"),
        (Min, Type::F32) => call("fw_min"),
        (Max, Type::F32) => call("fw_max"),
        (Minimum, _) => call("fw_minimum"),
        (Maximum, _) => call("fw_maximum"),

        (Add, Type::I64 | Type::U64) => call("fw_add64"),
        (Sub, Type::I64 | Type::U64) => call("fw_sub64"),
        (Mul, Type::I64 | Type::U64) => call("fw_mul64"),
        (Div, Type::I64 | Type::U64) => call(&format!("fw_divide64{signed}")) + ".xy",
        (Rem, Type::I64 | Type::U64) => call(&format!("fw_divide64{signed}")) + ".zw",
        (Min, Type::I64 | Type::U64) => format!("select({b}, {a}, {})", less(ty, a, b)),
        (Max, Type::I64 | Type::U64) => format!("select({a}, {b}, {})", less(ty, a, b)),
        (Shl, Type::I64 | Type::U64) => format!("fw_shl64({a}, {b}.x)"),
        (Shr, Type::I64 | Type::U64) => format!("fw_shr64{signed}({a}, {b}.x)"),

        (Add, _) => wrapped(ty, infix("+")),
        (Sub, _) => wrapped(ty, infix("-")),
        (Mul, _) => wrapped(ty, infix("*")),
        (Min, _) => call("min"),
        (Max, _) => call("max"),
        // WGSL divides by zero as the IR does, unless the zero is a constant.
        (Div, _) if is_zero => a.to_owned(),
        (Rem, _) if is_zero => b.to_owned(),
        (Div, _) => wrapped(ty, infix("/")),
        (Rem, _) if ty.is_signed() => call("fw_remainder"),
        (Rem, _) => infix("%"),
        (Shl | Shr, _) => {
            let mask = ty.bits() - 1;
            let count = match constant {
                Some(count) => format!("{}u", count.bits() as u32 & mask),
                None => format!("(bitcast<u32>({b}) & {mask}u)"),
            };
            wrapped(ty, format!("{a} {} {count}", if op == Shl { "<<" } else { ">>" }))
        }
    }
}

pub(super) fn compare(op: CompareOp, ty: Type, a: &str, b: &str) -> String {
    use CompareOp::*;
    match (op, ty) {
        (Lt, _) => less(ty, a, b),
        (Eq, Type::F32) => format!("fw_equal({a}, {b})"),
        (Ne, Type::F32) => format!("!fw_equal({a}, {b})"),
        (Le, Type::F32) => format!("fw_at_most({a}, {b})"),
        (Eq, Type::I64 | Type::U64) => format!("all({a} == {b})"),
        (Ne, Type::I64 | Type::U64) => format!("any({a} != {b})"),
        (Le, Type::I64 | Type::U64) => format!("!{}", less(ty, b, a)),
        (Eq, _) => format!("{a} == {b}"),
        (Ne, _) => format!("{a} != {b}"),
        (Le, _) => format!("{a} <= {b}"),
    }
}

fn less(ty: Type, a: &str, b: &str) -> String {
    match ty {
        Type::F32 => format!("fw_less({a}, {b})"),
        Type::I64 => format!("fw_less64_signed({a}, {b})"),
        Type::U64 => format!("fw_less64({a}, {b})"),
        _ => format!("({a} < {b})"),
    }
}

pub(super) fn sorts_before(ty: Type, a: &str, b: &str) -> String {
    if ty == Type::F32 { format!("fw_sorts_before({a}, {b})") } else { less(ty, a, b) }
}

pub(super) fn cast(from: Type, to: Type, a: &str) -> String {
    let (low, high) = to.int_range();
    match (from, to) {
        (Type::Bool, Type::I64 | Type::U64) => format!("vec2(u32({a}), 0u)"),
        (Type::Bool, Type::F32) => format!("fw_exact(f32({a}))"),
        (Type::Bool, _) => format!("{}({a})", carrier(to)),
        (Type::I64 | Type::U64 | Type::F64, Type::F32) => format!("fw_{from}_to_f32({a})"),
        (_, Type::F32) => format!("fw_exact(f32({a}))"),
        (Type::F64, _) => format!("fw_f64_to_{to}({a})"),
        (Type::F32, _) if to.bytes() >= 4 => format!("fw_f32_to_{to}({a})"),
        (Type::F32, _) => format!("{}(clamp(fw_f32_to_i32({a}), {low}, {high}))", carrier(to)),
        (Type::I64 | Type::U64, Type::I64 | Type::U64) => a.to_owned(),
        (Type::I64 | Type::U64, _) => wrapped(to, from_word(to, &format!("{a}.x"))),
        (_, Type::I64 | Type::U64) if from.is_signed() => format!("fw_widen({a})"),
        (_, Type::I64 | Type::U64) => format!("vec2({a}, 0u)"),
        _ if from.is_signed() == to.is_signed() => wrapped(to, a.to_owned()),
        _ => wrapped(to, format!("bitcast<{}>({a})", carrier(to))),
    }
}

/// The carrier of `ty` that has the bits of this `u32`.
pub(super) fn from_word(ty: Type, word: &str) -> String {
    match carrier(ty) {
        "u32" => word.to_owned(),
        carrier => format!("bitcast<{carrier}>({word})"),
    }
}

/// Brings a carrier's value into the range of a narrow type.
pub(super) fn wrapped(ty: Type, value: String) -> String {
    if ty.bytes() >= 4 { value } else { format!("extractBits({value}, 0u, {}u)", ty.bits()) }
}
