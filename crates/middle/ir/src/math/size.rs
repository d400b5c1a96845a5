//! Signs and lengths.

use super::{bits, exponent_bias};
use crate::Term;

/// The size of `x` with the sign of `y`.
pub fn copysign<'f, 'a>(x: Term<'f, 'a>, y: Term<'f, 'a>) -> Term<'f, 'a> {
    (bits(x.abs()) | bits(y) & bits(x.like(-0.0))).bitcast(x.ty()).called("copysign", &[x, y])
}

/// f32 or f64, within 2 ulp. No square overflows or vanishes, and an infinity wins over a NaN.
pub fn hypot<'f, 'a>(x: Term<'f, 'a>, y: Term<'f, 'a>) -> Term<'f, 'a> {
    let bias = exponent_bias(x.ty()) as i32;
    let (limit, shift) = (2f64.powi(bias / 3), 2f64.powi(bias * 3 / 4));
    let size = x.abs().max(y.abs());
    let factor = |large: f64| {
        x.like(1.0).unless(size.gt(limit), large).unless(size.lt(1.0 / limit), 1.0 / large)
    };
    let (a, b) = (x * factor(1.0 / shift), y * factor(1.0 / shift));
    ((a * a + b * b).sqrt() * factor(shift))
        .unless(size.equals(f64::INFINITY), size)
        .called("hypot", &[x, y])
}
