//! Every operation on every type, in vectors and in the scalars after them, at the types' edges.

use crate::support::{Array, assert_same, call, compile, compilers, interpret};
use foldwork_ir::Type::*;
use foldwork_ir::{
    BinaryOp, CompareOp, Encoding, Formula, Kernel, Parallel, Range, Role, Stmt, Stored, Term,
    Type, UnaryOp, Value, Verified,
};

const TYPES: [Type; 10] = [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];

pub(crate) fn edges(ty: Type) -> Vec<Value> {
    let powers = [7, 8, 15, 16, 23, 31, 32, 52, 63, 64].map(|n| 2f64.powi(n));
    let near = powers.into_iter().flat_map(|x| [x, -x, x - 1.0]);
    let plain = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        2.5,
        -0.5,
        0.3,
        -3.5,
        7.0,
        1e-40,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    plain.into_iter().chain(near).map(|x| Value::float(ty, x)).collect()
}

fn results<'f, 'a>(a: Term<'f, 'a>, b: Term<'f, 'a>) -> Vec<Term<'f, 'a>> {
    use BinaryOp::*;
    use UnaryOp::*;
    let ty = a.ty();
    let unary =
        [Neg, Abs, Not, Sqrt, Floor, Ceil, Trunc, Round].into_iter().filter(|op| op.accepts(ty));
    let binary = [
        Add, Sub, Mul, Div, Rem, Min, Max, Minimum, Maximum, MinBytes, MaxBytes, And, Or, Xor, Shl,
        Shr,
    ];
    let compare =
        [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le].map(|op| a.compare(op, b));
    let mut all: Vec<Term> = unary.map(|op| a.unary(op)).collect();
    all.extend(binary.into_iter().filter(|op| op.accepts(ty)).map(|op| a.binary(op, b)));
    all.extend(compare.map(|truth| truth.cast(ty)));
    all.extend([0.0, -0.0, 3.0].into_iter().flat_map(|bound| [a.min(bound), a.max(bound)]));
    all.extend([
        a / 7,
        a.lt(b).select(a, b),
        a.lt(b).select(b, a),
        (a.le(b) & !a.cast(F32).lt(1)).select(b, 5),
    ]);
    all.extend(TYPES.map(|to| a.cast(to)));
    all
}

fn pointwise(
    ty: Type,
    build: impl for<'f, 'a> Fn(Term<'f, 'a>, Term<'f, 'a>) -> Vec<Term<'f, 'a>>,
) -> Kernel {
    let mut kernel = Kernel::new("pointwise");
    let arena = &mut kernel.arena;
    let n = arena.new_var("N", I64);
    let (start, end) = (arena.constant(0i64), arena.var(n));
    let inputs = ["A", "B"].map(|name| arena.new_buffer(name, ty, vec![end], Role::Input));
    let loop_with = |arena: &mut foldwork_ir::Arena, which: Option<usize>| {
        let index = arena.new_var("i", I64);
        let formula = Formula::new(arena);
        let [a, b] = inputs.map(|input| formula.var(index).load_from(input));
        (index, build(a, b).iter().map(|term| term.id).skip(which.unwrap_or(0)).collect::<Vec<_>>())
    };
    // A loop for each result, so that each has the vector shapes of its own types.
    for which in 0..loop_with(arena, None).1.len() {
        let (index, values) = loop_with(arena, Some(which));
        let buffer =
            arena.new_buffer(arena.show(values[0]), arena.ty(values[0]), vec![end], Role::Output);
        let body = vec![Stmt::Store { buffer, index: arena.var(index), value: values[0] }];
        kernel.body.push(Stmt::Parallel(Parallel { range: Range { index, start, end }, body }));
    }
    kernel.params = vec![n];
    kernel
}

/// Every operation on two inputs of the type, each with an output of its own.
pub(crate) fn all_operations(ty: Type) -> Verified {
    pointwise(ty, results).verify().unwrap()
}

pub(crate) fn check_operations(ty: Type, cc: &str) {
    let kernel = all_operations(ty);
    let library = compile(&kernel, cc);
    let edges = edges(ty);
    let pairs: Vec<(Value, Value)> =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).collect();
    for pairs in [&pairs[..]].into_iter().chain(pairs.chunks(1).step_by(3)) {
        let (a, b): (Vec<Value>, Vec<Value>) = pairs.iter().copied().unzip();
        let (params, inputs) =
            ([Value::from(a.len() as i64)], [Array::new(ty, &a, 0), Array::new(ty, &b, 3)]);
        let found = call(&library, &kernel, &params, &inputs, 1);
        assert_same(&kernel, &found, &interpret(&kernel, &params, &inputs), || {
            format!("{ty}, {cc}, from {:?}", pairs[0])
        });
    }
}

#[test]
fn every_operation() {
    let compilers = compilers("cc");
    for (n, ty) in TYPES.into_iter().enumerate() {
        let chosen = if ty.is_float() {
            &compilers[..]
        } else {
            std::slice::from_ref(&compilers[n % compilers.len()])
        };
        chosen.iter().for_each(|cc| check_operations(ty, cc));
    }
}

#[test]
#[ignore = "needs clang"]
fn every_operation_under_clang() {
    let compilers = compilers("clang");
    TYPES
        .into_iter()
        .zip(compilers.iter().cycle().skip(1))
        .for_each(|(ty, cc)| check_operations(ty, cc));
}

#[test]
fn inputs_are_decoded_as_they_are_loaded() {
    let cases: [(Stored, Type, &[u64], &[f64]); 3] = [
        (
            Stored::Half,
            U16,
            &[0x3c00, 0xc100, 1, 0x8000, 0x7bff, 0xfc00, 0x7e00],
            &[1.0, -2.5, 5.960464477539063e-8, -0.0, 65504.0, f64::NEG_INFINITY, f64::NAN],
        ),
        (Stored::As(I32), U32, &[0xffff_fffe, 0x0102_0304], &[-2.0, 16_909_060.0]),
        (Stored::As(F64), U64, &[0x4009_21fb_5444_2d18], &[std::f64::consts::PI]),
    ];
    for (stored, raw, bits, expected) in cases {
        let mut kernel = pointwise(F64, |a, _| vec![a]);
        for input in kernel.inputs().collect::<Vec<_>>() {
            kernel.set_encoding(input, Encoding { stored, big_endian: true });
        }
        let kernel = kernel.verify().unwrap();
        let swapped: Vec<Value> = bits
            .iter()
            .map(|bits| Value::from_bits(raw, bits.swap_bytes() >> (64 - raw.bits())))
            .collect();
        let (params, inputs) = (
            [Value::from(bits.len() as i64 * 21)],
            [0, 1].map(|offset| Array::new(raw, &swapped.repeat(21), offset)),
        );
        let expected = vec![expected.repeat(21).into_iter().map(Value::from).collect()];
        assert_same(&kernel, &interpret(&kernel, &params, &inputs), &expected, || {
            format!("{stored:?}")
        });
        assert_same(
            &kernel,
            &call(&compile(&kernel, "cc"), &kernel, &params, &inputs, 1),
            &expected,
            || format!("{stored:?}"),
        );
    }
}
