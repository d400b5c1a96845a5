//! Takes the quarter turns out of an `f64` angle: a near one by subtracting them in parts, and a
//! far one by the method of [`angle`](super::angle), with 128 bits of `1 / 2pi`.

use super::{NEAR_ANGLE, bits, nearest, shifter};
use crate::{Term, Type, Value};
use std::f64::consts::{FRAC_2_PI, TAU};

/// `pi / 2` in parts, all but the last of 33 bits, so that their multiples are exact.
const QUARTER: [f64; 4] = [
    1.570_796_326_734_125_6,
    6.077_100_506_303_966e-11,
    2.022_266_248_711_166_5e-21,
    8.478_427_660_368_9e-32,
];

/// `1 / 2pi` in words of 64 bits, after one for its whole part.
const TURNS: [u64; 19] = [
    0x0000_0000_0000_0000,
    0x28be_60db_9391_054a,
    0x7f09_d5f4_7d4d_3770,
    0x36d8_a566_4f10_e410,
    0x7f94_58ea_f7ae_f158,
    0x6dc9_1b8e_9093_74b8,
    0x0192_4bba_8274_6487,
    0x3f87_7ac7_2c4a_69cf,
    0xba20_8d7d_4bae_d121,
    0x3a67_1c09_ad17_df90,
    0x4e64_758e_60d4_ce7d,
    0x2721_17e2_ef7e_4a0e,
    0xc7fe_25ff_f781_6603,
    0xfbcb_c462_d682_9b47,
    0xdb4d_9fb3_c9f2_c26d,
    0xd3d1_8fd9_a797_fa8b,
    0x5d49_eeb1_faf9_7c5e,
    0xcf41_ce7d_e294_a4ba,
    0x9afe_d7ec_47e3_5742,
];

/// The exponent field at which the bits start at the first word.
const FIRST_EXPONENT: i64 = 1075 - 64;

/// The nearest number of quarter turns, and the angle that is left.
pub(super) fn quarters<'f, 'a>(x: Term<'f, 'a>) -> (Term<'f, 'a>, Term<'f, 'a>) {
    let (whole, quarter) = nearest(x * FRAC_2_PI);
    let near = QUARTER.into_iter().fold(x, |left, part| left - whole * part);
    let turn = fraction_of_turn(x);
    let far_quarter = (turn + (1 << 61)) >> 62;
    let left = turn - (far_quarter << 62);
    let to_float = |half: Term<'f, 'a>| {
        (half + bits(x.like(shifter(Type::F64)))).bitcast(Type::F64) - shifter(Type::F64)
    };
    let far = (to_float(left >> 32) * 2f64.powi(32) + to_float(left & 0xffff_ffff))
        * (TAU / 2f64.powi(64));
    let is_far = x.abs().gt(NEAR_ANGLE) & x.abs().lt(f64::INFINITY);
    (quarter.unless(is_far, far_quarter), near.unless(is_far, far))
}

/// Of a far angle, in units of 2^-64.
fn fraction_of_turn<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let raw = x.bitcast(Type::U64);
    let m = raw & ((1 << 52) - 1) | 1 << 52;
    let from = ((raw >> 52 & 0x7ff).cast(Type::I64) - FIRST_EXPONENT).max(0);
    let table = || TURNS.map(|word| Value::from_bits(Type::U64, word)).to_vec();
    let [a, b, c] = [0, 1, 2].map(|n| ((from >> 6) + n).look_up("turns", table()));
    let from = from.cast(Type::U64);
    let [high, low] = [(a, b), (b, c)].map(|(first, next)| first << from | next >> 1 >> !from);
    let (m_high, m_low, low_high, low_low) =
        (m >> 32, m & 0xffff_ffff, low >> 32, low & 0xffff_ffff);
    let carried = m_high * low_high + ((m_high * low_low) >> 32) + ((m_low * low_high) >> 32);
    let turn = (m * high + carried).cast(Type::I64);
    turn.unless(x.lt(0.0), -turn)
}
