//! Takes the whole turns out of a large `f32` angle, by Payne and Hanek's method.
//!
//! The angle is `m * 2^e`, with `m` an integer. Only 64 bits of `1 / 2pi`, from bit `e` on, decide
//! what fraction of a turn is left: earlier ones add whole turns, and later ones too little.

use super::bits;
use crate::{Term, Type};

/// The largest angle that `sin` and `cos` reduce with floats alone.
pub const NEAR_ANGLE: f64 = 1e6;

/// `1 / 2pi` in words of 32 bits, after one for its whole part.
const TURNS: [u32; 7] =
    [0, 0x28be_60db, 0x9391_054a, 0x7f09_d5f4, 0x7d4d_3770, 0x36d8_a566, 0x4f10_e410];

/// The exponent field at which `e` is -32, so that the bits start at the first word.
const FIRST_EXPONENT: u32 = 118;

/// `2pi / 2^12` in two parts, of which the first has 12 bits; and `2pi / 2^32`.
const COARSE: f32 = 3217.0 / 2_097_152.0;
const COARSE_REST: f32 = -4.350_054e-9;
const FINE: f32 = 1.462_918_1e-9;

pub(crate) fn reduce_angle(x: f32) -> f32 {
    if !x.is_finite() || x.abs() <= NEAR_ANGLE as f32 {
        return x;
    }
    let (m, from) =
        (x.to_bits() & 0x7f_ffff | 0x80_0000, (x.to_bits() >> 23 & 255) - FIRST_EXPONENT);
    let words =
        TURNS[from as usize / 32..][..3].iter().fold(0, |all, &word| all << 32 | u128::from(word));
    let window = (words >> (32 - from % 32)) as u64;
    let turn = (u64::from(m).wrapping_mul(window) >> 32) as i32;
    let (coarse, fine) = ((turn >> 20) as f32, (turn & 0xf_ffff) as f32);
    (coarse * COARSE + (coarse * COARSE_REST + fine * FINE)) * x.signum()
}

/// [`UnaryOp::ReduceAngle`](crate::UnaryOp::ReduceAngle) in 32-bit operations, without a branch.
pub fn expand_reduce_angle<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let raw = x.bitcast(Type::U32);
    let (m, from) = (raw & 0x7f_ffff | 0x80_0000, (raw >> 23 & 255) - i64::from(FIRST_EXPONENT));
    let [a, b, c] = [0, 1, 2].map(|n| {
        let word = |k: usize| raw.like(i64::from(TURNS[k + n]));
        (1..5).fold(word(0), |found, k| found.unless(from.ge(32 * k as i64), word(k)))
    });
    let [high, low] = [(a, b), (b, c)].map(|(first, next)| first << from | next >> 1 >> !from);
    let (m_high, m_low, low_high, low_low) = (m >> 16, m & 0xffff, low >> 16, low & 0xffff);
    let middle = m_high * low_low + ((m_low * low_low) >> 16) + ((m_low * low_high) & 0xffff);
    let carried = m_high * low_high + ((m_low * low_high) >> 16) + (middle >> 16);
    let turn = (m * high + carried).cast(Type::I32);
    let (coarse, fine) = ((turn >> 20).cast(Type::F32), (turn & 0xf_ffff).cast(Type::F32));
    let angle =
        coarse * f64::from(COARSE) + (coarse * f64::from(COARSE_REST) + fine * f64::from(FINE));
    let is_far = x.abs().gt(NEAR_ANGLE) & x.abs().lt(f64::INFINITY);
    x.unless(is_far, angle.unless(bits(x).lt(0), -angle))
}
