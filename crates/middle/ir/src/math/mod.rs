//! Elementary functions, as expansions into the IR's arithmetic, so that they vectorise and give the
//! same bits on every target. An f32 function uses nothing wider than 32 bits.
//!
//! Each reduces its argument to a small interval and sums a polynomial there.

mod angle;
mod exp;
mod size;
mod trig;
mod wide_angle;

pub(crate) use angle::reduce_angle;
pub use angle::{NEAR_ANGLE, expand_reduce_angle};
pub use exp::{EXP_TAIL_F32, exp, exp2, expm1, ln2_parts, log, log1p, log2, log10, pow, tanh};
pub use size::{copysign, hypot};
pub use trig::{atan2, cos, sin, tan};

use crate::{Term, Type};

/// `c[0] + x * (c[1] + x * (..))`
fn horner<'f, 'a>(
    x: Term<'f, 'a>,
    coefficients: impl DoubleEndedIterator<Item = f64>,
) -> Term<'f, 'a> {
    coefficients.rev().map(|c| x.like(c)).reduce(|sum, c| sum * x + c).expect("a series has terms")
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

fn fraction_bits(ty: Type) -> i64 {
    if ty == Type::F32 { 23 } else { 52 }
}

fn exponent_bias(ty: Type) -> i64 {
    if ty == Type::F32 { 127 } else { 1023 }
}

fn bits<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    x.bitcast(x.ty().signed())
}

/// Adding this to a small number leaves no fraction bits, and the whole number in the low bits.
fn shifter(ty: Type) -> f64 {
    1.5 * 2f64.powi(fraction_bits(ty) as i32)
}

/// The whole number nearest to a small `x`: as a float, and as an integer of the same size.
fn nearest<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let shifter = x.like(shifter(x.ty()));
    let shifted = x + shifter;
    (shifted - shifter, bits(shifted) - bits(shifter))
}

/// The digits of a [`head`].
fn head_digits(ty: Type) -> u32 {
    if ty == Type::F32 { 12 } else { 26 }
}

/// The leading half of a float's digits. The product of two such numbers is exact.
fn head<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    (bits(x) & -1 << (fraction_bits(x.ty()) + 1 - i64::from(head_digits(x.ty())))).bitcast(x.ty())
}

/// The leading `digits` bits of a constant.
fn leading(x: f64, digits: u32) -> f64 {
    f64::from_bits(x.to_bits() & (u64::MAX << (53 - digits)))
}

/// `x` held within `-limit..=limit`. NaN stays NaN.
fn clamp<'f, 'a>(x: Term<'f, 'a>, limit: f64) -> Term<'f, 'a> {
    let x = x.unless(x.gt(limit), limit);
    x.unless(x.lt(-limit), -limit)
}
