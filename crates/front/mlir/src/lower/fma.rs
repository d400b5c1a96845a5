//! Results that are rounded once, from operations that each round.
//!
//! A number that is first rounded to odd, with two more bits than its final type, then rounds as
//! the exact number would (Boldo and Melquiond).

use foldwork_ir::{Term, Type};

/// `a * b + c`. With `to_odd`, an `f32` result is left fit for rounding to 16 bits.
pub(super) fn fused<'f, 'a>([a, b, c]: [Term<'f, 'a>; 3], to_odd: bool) -> Term<'f, 'a> {
    if a.ty() == Type::F32 {
        let sum = odd_sum(a.cast(Type::F64) * b.cast(Type::F64), c.cast(Type::F64));
        return if to_odd { narrow_to_odd(sum) } else { sum.cast(Type::F32) };
    }
    let product = a * b;
    let ([a_high, a_low], [b_high, b_low]) = (halves(a), halves(b));
    let lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    let sum = product + c;
    let rest = odd_sum(sum_error(product, c), lost);
    // Neither a NaN from an overflow on the way, nor a 0 that would lose the sum's sign.
    (rest.lt(0.0) | rest.gt(0.0)).select(sum + rest, sum)
}

/// The `f32` beside an `f64` whose last bit is set, unless one equals it.
pub(super) fn narrow_to_odd<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let nearest = x.cast(Type::F32);
    make_odd(nearest, x - nearest.cast(Type::F64))
}

/// Two parts of 26 bits, whose products are exact (Veltkamp).
fn halves<'f, 'a>(x: Term<'f, 'a>) -> [Term<'f, 'a>; 2] {
    let scaled = x * 134_217_729.0;
    let high = scaled - (scaled - x);
    [high, x - high]
}

/// What rounding took from `a + b` (Knuth).
fn sum_error<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    let of_b = (a + b) - a;
    (a - ((a + b) - of_b)) + (b - of_b)
}

fn odd_sum<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Term<'f, 'a> {
    make_odd(a + b, sum_error(a, b))
}

/// Moves an even number one place towards the exact one, which is `error` above it.
fn make_odd<'f, 'a>(nearest: Term<'f, 'a>, error: Term<'f, 'a>) -> Term<'f, 'a> {
    let bits = nearest.bitcast(nearest.ty().signed());
    let (is_up, is_down) = (error.gt(0.0), error.lt(0.0));
    let is_inwards = (bits.lt(0) & is_up) | (bits.ge(0) & is_down);
    let odd = bits.unless(is_inwards, bits - 1) | 1;
    (is_up | is_down).select(odd.bitcast(nearest.ty()), nearest)
}
