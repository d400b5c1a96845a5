//! Circular functions.

use super::{bits, factorial, head, horner, leading, nearest, wide_angle};
use crate::{Term, Type, UnaryOp};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

/// An f32 within 2^-22 of the true value. An f64 within 3 ulp for `|x| <= 10^6`, and else 2^-51.
pub fn sin<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (quarter, sin, cos) = reduce(x);
    rotated(quarter, sin, cos).unless(x.equals(0.0), x).called("sin", &[x])
}

/// As accurate as [`sin`].
pub fn cos<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (quarter, sin, cos) = reduce(x);
    rotated(quarter + 1, sin, cos).called("cos", &[x])
}

/// f32, within `2^-21 (1 + tan^2 x)` of the true value.
pub fn tan<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    sin(x) / cos(x)
}

/// f32, within 4 ulp. It is 0 where both arguments are zero.
pub fn atan2<'f, 'a>(y: Term<'f, 'a>, x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (across, up) = (x.abs(), y.abs());
    let steep = up.gt(across);
    let slope =
        (steep.select(across, up) / steep.select(up, across)).unless(up.equals(across), 1.0);
    let far = slope.gt(SQRT_2 - 1.0);
    let t = far.select((slope - 1.0) / (slope + 1.0), slope);
    let z = t * t;
    let angle = t + t * z * horner(z, (1..=9).map(|k| (-1f64).powi(k) / f64::from(2 * k + 1)));
    let angle = angle.unless(far, angle + FRAC_PI_4);
    let angle = angle.unless(steep, x.like(FRAC_PI_2) - angle);
    let angle = angle.unless(x.lt(0.0), x.like(PI) - angle);
    angle
        .unless(bits(y).lt(0), -angle)
        .unless(x.equals(0.0) & y.equals(0.0), 0.0)
        .called("atan2", &[y, x])
}

/// The nearest number of quarter turns, and the sine and cosine of what is left.
fn reduce<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>, Term<'f, 'a>) {
    let (quarter, r) = if x.ty() == Type::F32 { quarters(x) } else { wide_angle::quarters(x) };
    let (z, terms) = (r * r, if x.ty() == Type::F32 { 4 } else { 8 });
    let series =
        |odd, terms| horner(z, (1..=terms).map(move |k| (-1f64).powi(k) / factorial(2 * k + odd)));
    (quarter, r + r * z * series(1, terms), z * series(0, terms + 1) + 1.0)
}

/// An f32 as the nearest number of quarter turns, and the angle that is left.
fn quarters<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let x = x.unary(UnaryOp::ReduceAngle);
    let (whole, quarter) = nearest(x * FRAC_2_PI);
    let (high, low) = (head(whole), whole - head(whole));
    let first = leading(FRAC_PI_2, 12);
    let second = leading(FRAC_PI_2 - first, 12);
    let r = x - high * first - low * first - high * second - low * second;
    (quarter, r - whole * (FRAC_PI_2 - first - second))
}

/// The sine of an angle, turned on by some quarters.
fn rotated<'f, 'a>(quarter: Term<'f, 'a>, sin: Term<'f, 'a>, cos: Term<'f, 'a>) -> Term<'f, 'a> {
    let size = (quarter & 1).equals(0).select(sin, cos);
    (quarter & 2).equals(0).select(size, -size)
}
