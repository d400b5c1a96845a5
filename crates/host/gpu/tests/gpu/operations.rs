//! Every operation on every type, at the types' edges.

use crate::suite::{Call, GPU, TYPES};
use foldwork_ir::{
    BinaryOp, CompareOp, Formula, Kernel, Parallel, Range, Role, Stmt, Term, Type, UnaryOp, Value,
};
use foldwork_wgsl::Limits;
use {BinaryOp::*, CompareOp::*, UnaryOp::*};

pub(crate) const UNARY: [UnaryOp; 8] = [Neg, Abs, Not, Sqrt, Floor, Ceil, Trunc, Round];
pub(crate) const BINARY: [BinaryOp; 16] = [
    Add, Sub, Mul, Div, Rem, Min, Max, Minimum, Maximum, MinBytes, MaxBytes, And, Or, Xor, Shl, Shr,
];
pub(crate) const COMPARE: [CompareOp; 4] = [Eq, Le, Lt, Ne];

/// Each power of two that is the edge of some type, its neighbours, and some of no importance.
fn edges(ty: Type) -> Vec<Value> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut values: Vec<Value> = (0..12).map(|_| Value::from_bits(ty, rng.u64(..))).collect();
    let plain = [0.0, 0.5, 1.0, 2.5, 7.0, 1e-40, 3e38, f64::INFINITY, f64::NAN];
    for x in [7, 8, 15, 16, 24, 31, 32, 63, 64].map(|n| 2f64.powi(n)).into_iter().chain(plain) {
        let value = Value::float(ty, x);
        values.extend([
            value,
            Value::float(ty, -x),
            Value::from_bits(ty, value.bits().wrapping_sub(1)),
        ]);
    }
    values
}

/// Stores the terms for each pair of values, and tests them with `agree(a, b, found, expected)`.
fn check(
    limits: Limits,
    pairs: &[[Value; 2]],
    terms: impl for<'f, 'a> Fn(Term<'f, 'a>, Term<'f, 'a>) -> Vec<Term<'f, 'a>>,
    agree: impl Fn([Value; 4]) -> bool,
) {
    let mut kernel = Kernel::new("operations");
    let arena = &mut kernel.arena;
    let [start, end] = [0, pairs.len() as i64].map(|n| arena.constant(n));
    let inputs =
        ["a", "b"].map(|name| arena.new_buffer(name, pairs[0][0].ty(), vec![end], Role::Input));
    let range = Range { index: arena.new_var("i", Type::I64), start, end };
    let (index, f) = (arena.var(range.index), Formula::new(arena));
    let [a, b] = inputs.map(|input| f.term(index).load_from(input));
    let values: Vec<_> = terms(a, b).into_iter().map(|term| term.id).collect();
    let store = |value| {
        let buffer = arena.new_buffer(arena.show(value), arena.ty(value), vec![end], Role::Output);
        Stmt::Store { buffer, index, value }
    };
    kernel.body =
        vec![Stmt::Parallel(Parallel { range, body: values.into_iter().map(store).collect() })];
    let kernel = kernel.verify().unwrap();

    let inputs = (0..2).map(|side| pairs.iter().map(|pair| pair[side]).collect()).collect();
    let call = Call { params: Vec::new(), inputs };
    let (found, expected) =
        (call.on(&GPU.with_limits(limits), &kernel).unwrap(), call.interpreted(&kernel));
    for ((id, found), expected) in kernel.outputs().zip(found).zip(expected) {
        for ((&[a, b], found), expected) in pairs.iter().zip(found).zip(expected) {
            assert!(
                found.same(expected) || agree([a, b, found, expected]),
                "{} of {a:?} and {b:?} is {found:?}, not {expected:?}",
                kernel.arena[id].name
            );
        }
    }
}

fn pairs(values: &[Value]) -> Vec<[Value; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

fn has_subnormal(values: [Value; 4]) -> bool {
    values.iter().any(|value| (value.as_f64() as f32).is_subnormal())
}

fn exact_terms<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Vec<Term<'f, 'a>> {
    let ty = a.ty();
    let unary = UNARY.into_iter().filter(|&op| op.accepts(ty) && matches!(op, Neg | Abs | Not));
    let rounds = |op| ty.is_float() && matches!(op, Add | Sub | Mul | Div);
    let binary = BINARY.into_iter().filter(|&op| op.accepts(ty) && !rounds(op));
    let mut terms: Vec<Term> = unary.map(|op| a.unary(op)).collect();
    terms.extend(binary.flat_map(|op| [a.binary(op, b), a.binary(op, 0), a.binary(op, -33)]));
    terms.extend(COMPARE.map(|op| a.compare(op, b).cast(ty)));
    terms.extend(TYPES.map(|to| a.cast(to)));
    terms.extend([a.lt(b).select(a, b), a.is_nan().cast(ty)]);
    terms
}

#[test]
#[ignore = "needs Vulkan"]
fn integers_comparisons_and_conversions_are_exact() {
    for ty in TYPES {
        check(GPU.limits(), &pairs(&edges(ty)), exact_terms, |_| false);
    }
}

/// Digits that are all but empty, half or full make long division correct its guesses.
#[test]
#[ignore = "needs Vulkan"]
fn long_division_is_exact_at_every_width() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut number = || {
        let bits = (0..4).fold(0, |bits, _| {
            let digits = [0, 1, 0x7fff, 0x8000, 0xfffe, 0xffff, rng.u64(..1 << 16)];
            bits << 16 | digits[rng.usize(..digits.len())]
        });
        if rng.bool() { bits } else { bits >> rng.u32(..64) }
    };
    for ty in [Type::U64, Type::I64] {
        let pair = |_| [number(), number()].map(|bits| Value::from_bits(ty, bits));
        let pairs: Vec<[Value; 2]> = (0..50_000).map(pair).collect();
        check(GPU.limits(), &pairs, |a, b| vec![a.binary(Div, b), a.binary(Rem, b)], |_| false);
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn float_arithmetic_is_neither_fused_nor_regrouped() {
    fn terms<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Vec<Term<'f, 'a>> {
        let mut terms =
            vec![a + b, a - b, a * b, a * b + a, a + b - b, a + 12582912.0 - 12582912.0];
        terms.extend([a + 0.0, a * 0.0, a.binary(Sub, a), a * 1e30 * 1e-30]);
        terms.extend([Floor, Ceil, Trunc, Round].map(|op| a.unary(op)));
        terms
    }
    check(GPU.limits(), &pairs(&edges(Type::F32)), terms, has_subnormal);
}

#[test]
#[ignore = "needs Vulkan"]
fn quotients_and_roots_are_within_their_tolerance() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut values = edges(Type::F32);
    values.extend((0..60).map(|_| Value::from(rng.f32() * 300.0)));
    for exact_division in [GPU.limits().exact_division, false] {
        let limits = Limits { exact_division, ..GPU.limits() };
        check(
            limits,
            &pairs(&values),
            |a, b| vec![a / b, a / 255.0, a.sqrt()],
            |all| {
                let is_tiny = all[3].as_f64().abs() < 4.0 * f64::from(f32::MIN_POSITIVE);
                has_subnormal(all)
                    || is_tiny
                    || (!exact_division && all[2].bits().abs_diff(all[3].bits()) <= 3)
            },
        );
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn doubles_are_converted_as_they_are_loaded() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut values = edges(Type::F64);
    for exponent in -152..130 {
        let halfway = f64::from(rng.u32(1 << 24..1 << 25) | 1) * 2f64.powi(exponent - 24);
        let near =
            [halfway, halfway.next_up(), -halfway.next_down(), 2f64.powi(exponent).next_down()];
        values.extend(
            near.into_iter()
                .chain([2f64.powi(exponent), 1.5 * 2f64.powi(exponent)])
                .map(Value::from),
        );
    }
    let pairs: Vec<[Value; 2]> = values.into_iter().map(|value| [value; 2]).collect();
    check(
        GPU.limits(),
        &pairs,
        |a, _| [Type::F32, Type::I64, Type::U64].map(|to| a.cast(to)).into(),
        |_| false,
    );
}
