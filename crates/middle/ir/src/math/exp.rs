//! Exponentials, logarithms and powers.

use super::{
    bits, clamp, copysign, exponent_bias, fraction_bits, head, head_digits, horner, leading,
    shifter,
};
use crate::{Term, Type, UnaryOp};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2};

/// Each constant less its nearest f64.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG2_E_REST: f64 = 2.035_527_374_093_103_3e-17;
const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;

/// Polynomials for `(e^r - 1 - r) / r^2` that make the greatest relative error of `e^r` least, for
/// `|r| <= ln 2 / 2`: 3.1e-9 and 3.7e-18.
pub const EXP_TAIL_F32: [f64; 5] = [
    0.49999993371771484,
    0.16666519511222683,
    0.04166840134750841,
    0.00836885225868803,
    0.001381430797389512,
];
const EXP_TAIL_F64: [f64; 10] = [
    0.5000000000000011,
    0.16666666666666408,
    0.04166666666652807,
    0.008333333333496881,
    0.001388888894425803,
    0.00019841269502875078,
    2.4801492379856368e-05,
    2.75575882746586e-06,
    2.7630526253490367e-07,
    2.4999910849237063e-08,
];

/// f32 or f64, within 1 ulp.
pub fn exp<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (excess, n) = reduced_exp(x);
    scale(excess + 1.0, n).called("exp", &[x])
}

/// `e^x - 1`, of f32 or f64, within 3 ulp.
pub fn expm1<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (excess, n) = reduced_exp(x);
    let power = scale(x.like(1.0), n);
    (excess * power + (power - 1.0))
        .unless(x.gt(40.0), scale(excess + 1.0, n))
        .unless(x.equals(0.0), x)
        .called("expm1", &[x])
}

/// f32 or f64, within 4 ulp.
pub fn tanh<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (excess, n) = reduced_exp(clamp(x, 20.0).abs() * 2.0);
    let power = scale(x.like(1.0), n);
    let grown = excess * power + (power - 1.0);
    copysign(grown / (grown + 2.0), x).called("tanh", &[x])
}

/// `e^x` as 1 plus a small excess, times the power of two that [`scale`] takes.
fn reduced_exp<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let ty = x.ty();
    let held = clamp(x, if ty == Type::F32 { 110.0 } else { 750.0 });
    let (whole, n) = nearest_power(held * LOG2_E);
    let (ln2_high, ln2_low) = ln2_parts(ty);
    let (high, low) = (held - whole * ln2_high, whole * ln2_low);
    let r = high - low;
    (high + (exp_tail(r) - low), n)
}

/// f32 or f64, within 2 ulp, and exact at whole numbers.
pub fn exp2<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let held = clamp(x, if x.ty() == Type::F32 { 160.0 } else { 1100.0 });
    let (whole, n) = nearest_power(held);
    let r = (held - whole) * LN_2;
    scale(r + exp_tail(r) + 1.0, n).called("exp2", &[x])
}

/// f32 or f64, within 1 ulp.
pub fn log<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (exponent, mantissa) = decompose(x);
    let f = mantissa - 1.0;
    let (ln2_high, ln2_low) = ln2_parts(x.ty());
    with_log_limits(x, exponent * ln2_high + (f - (log_shortfall(f) - exponent * ln2_low)))
        .called("log", &[x])
}

/// f32 or f64, within 2 ulp, and exact at powers of two.
pub fn log2<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (exponent, mantissa) = decompose(x);
    let f = mantissa - 1.0;
    with_log_limits(x, exponent + (f - log_shortfall(f)) * LOG2_E).called("log2", &[x])
}

/// `log(1 + x)`, of f32 or f64, within 2 ulp.
pub fn log1p<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let sum = x + 1.0;
    let lost = (x - (sum - 1.0)) / sum;
    (log(sum) + lost.unless(lost.is_nan(), 0.0)).unless(x.equals(0.0), x).called("log1p", &[x])
}

/// f32 or f64, within 2 ulp, and exact at powers of ten.
pub fn log10<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let (log_head, log_rest) = precise_log2(x);
    let factor_head = leading(LOG10_2, head_digits(x.ty()));
    let small = log_head * (LOG10_2 - factor_head + LOG10_2_REST) + log_rest * LOG10_2;
    with_log_limits(x, log_head * factor_head + small).called("log10", &[x])
}

/// f32 or f64. Within 1 ulp for `|y| <= 16`, where a result that the type holds comes out exactly;
/// else 8 ulp in f32, and 64 in f64.
///
/// `x^0` and `1^y` are 1. A negative base gives NaN unless `y` is whole.
pub fn pow<'f, 'a>(x: Term<'f, 'a>, y: Term<'f, 'a>) -> Term<'f, 'a> {
    match y.as_const().map(|y| y.as_f64()) {
        Some(0.0) => return x.like(1.0),
        Some(1.0) => return x,
        Some(2.0) => return x * x,
        _ => {}
    }
    let size = x.abs();
    let (zero, infinite) = (size.equals(0.0), size.equals(f64::INFINITY));
    let limit = x.like(0.0).unless(zero ^ y.gt(0.0), f64::INFINITY);
    let power =
        positive_power(size, clamp(y, 2f64.powi(if x.ty() == Type::F32 { 40 } else { 70 })))
            .unless(zero | infinite, limit);

    let is_whole = |y: Term<'f, 'a>| y.unary(UnaryOp::Trunc).equals(y);
    let odd = is_whole(y) & !is_whole(y * 0.5);
    let undefined = x.is_nan() | y.is_nan() | (x.lt(0.0) & !is_whole(y));
    power
        .unless(odd & bits(x).lt(0), -power)
        .unless(undefined, f64::NAN)
        .unless(y.equals(0.0) | x.equals(1.0), 1.0)
        .called("pow", &[x, y])
}

/// `2^(y log2 x)`, with each step carried as a short head, whose products are exact, and a rest.
fn positive_power<'f, 'a>(x: Term<'f, 'a>, y: Term<'f, 'a>) -> Term<'f, 'a> {
    let (log_head, log_rest) = precise_log2(x);
    let (w_head, w_rest) = (head(y) * log_head, (y - head(y)) * log_head + y * log_rest);
    let w = w_head + w_rest;
    let (whole, n) = nearest_power(w);
    let r_head = head(w_head - whole + w_rest);
    let r_rest = w_head - whole - r_head + w_rest;
    let ln2_head = leading(LN_2, head_digits(x.ty()));
    let (t_head, t_rest) =
        (r_head * ln2_head, r_rest * LN_2 + r_head * (LN_2 - ln2_head + LN_2_REST));
    let sum = t_head + 1.0;
    let lost = t_head - (sum - 1.0);
    let (greatest, least) = if x.ty() == Type::F32 { (130.0, -155.0) } else { (1030.0, -1080.0) };
    scale(sum + (lost + (t_rest + exp_tail(t_head + t_rest))), n)
        .unless(w.gt(greatest), f64::INFINITY)
        .unless(w.lt(least), 0.0)
}

/// `log2 x` as a head and a rest, by `log m = 2 atanh s` with `s = (m - 1) / (m + 1)`.
fn precise_log2<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let (exponent, m) = decompose(x);
    let (above, below) = (m - 1.0, m + 1.0);
    let inverse = x.like(1.0) / below;
    let s_head = head(above * inverse);
    let below_rest = m - (head(below) - 1.0);
    let s_rest = (above - s_head * head(below) - s_head * below_rest) * inverse;
    let s = s_head + s_rest;
    let z = s * s;
    let terms = if x.ty() == Type::F32 { 5 } else { 11 };
    let series = s * z * horner(z, (1..=terms).map(|k| 1.0 / f64::from(2 * k + 1)));
    let (factor, factor_head) = (2.0 * LOG2_E, leading(2.0 * LOG2_E, head_digits(x.ty())));
    let high = s_head * factor_head;
    let low = s_head * (factor - factor_head + 2.0 * LOG2_E_REST) + (s_rest + series) * factor;
    let log_head = head(exponent + high + low);
    (log_head, low - (log_head - exponent - high))
}

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
pub fn ln2_parts(ty: Type) -> (f64, f64) {
    let high = leading(LN_2, if ty == Type::F32 { 15 } else { 40 });
    (high, LN_2 - high + LN_2_REST)
}

/// `e^r - 1 - r`, for `|r| <= ln 2 / 2`.
fn exp_tail<'f, 'a>(r: Term<'f, 'a>) -> Term<'f, 'a> {
    let series = if r.ty() == Type::F32 { &EXP_TAIL_F32[..] } else { &EXP_TAIL_F64 };
    r * r * horner(r, series.iter().copied())
}

/// The whole number nearest to a small `x`; and an integer whose low bits hold it with twice the
/// exponent's bias, for [`scale`].
fn nearest_power<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let shifter = shifter(x.ty()) + 2.0 * exponent_bias(x.ty()) as f64;
    (x + shifter - shifter, (x + shifter).bitcast(x.ty().unsigned()))
}

/// `x` times a power of two, in two steps so that the result may overflow or be subnormal.
fn scale<'f, 'a>(x: Term<'f, 'a>, both: Term<'f, 'a>) -> Term<'f, 'a> {
    let ty = x.ty();
    let half = both >> 1;
    x * (half << fraction_bits(ty)).bitcast(ty) * ((both - half) << fraction_bits(ty)).bitcast(ty)
}

/// A positive `x` as `2^exponent * mantissa`, with the mantissa between sqrt(1/2) and sqrt(2).
fn decompose<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let ty = x.ty();
    let (fraction, bias) = (fraction_bits(ty), exponent_bias(ty));
    let subnormal = x.lt(2f64.powi(1 - bias as i32));
    let normal = x.unless(subnormal, x * 2f64.powi(fraction as i32));
    let lowest = bits(x.like(FRAC_1_SQRT_2));
    let shifted = bits(normal) + (bits(x.like(1.0)) - lowest);
    let mantissa = ((shifted & ((1 << fraction) - 1)) + lowest).bitcast(ty);
    let biased = (shifted.cast(ty.unsigned()) >> fraction).cast(ty.signed());
    let zero = shifter(ty) + bias as f64;
    let zero = x.like(zero).unless(subnormal, zero + fraction as f64);
    ((biased + bits(x.like(shifter(ty)))).bitcast(ty) - zero, mantissa)
}

/// `f - log(1 + f)`, for a mantissa `1 + f`.
fn log_shortfall<'f, 'a>(f: Term<'f, 'a>) -> Term<'f, 'a> {
    let s = f / (f + 2.0);
    let z = s * s;
    let terms = if f.ty() == Type::F32 { 4 } else { 10 };
    let half_square = f * f * 0.5;
    half_square - s * (half_square + z * horner(z, (1..=terms).map(|k| 2.0 / f64::from(2 * k + 1))))
}

fn with_log_limits<'f, 'a>(x: Term<'f, 'a>, log: Term<'f, 'a>) -> Term<'f, 'a> {
    let log = x.lt(f64::INFINITY).select(log, x);
    log.unless(x.equals(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN)
}
