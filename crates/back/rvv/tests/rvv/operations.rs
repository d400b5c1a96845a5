//! Each operation on each type: in lanes, with a scalar on either side, and in scalar code.

use crate::suite::{Case, FREE, Suite, TYPES, Values, encode, lmul};
use fastrand::Rng;
use foldwork_ir::{
    BinaryOp, CompareOp, Encoding, Fold, Formula, Kernel, Order, Parallel, Range, Role, Stmt,
    Stored, Term, Type, UnaryOp, Value, math,
};
use foldwork_rvv::Options;

pub(crate) const UNARY: [UnaryOp; 8] = {
    use UnaryOp::*;
    [Abs, Ceil, Floor, Neg, Not, Round, Sqrt, Trunc]
};

pub(crate) const BINARY: [BinaryOp; 16] = {
    use BinaryOp::*;
    [
        Add, And, Div, Max, MaxBytes, Maximum, Min, MinBytes, Minimum, Mul, Or, Rem, Shl, Shr, Sub,
        Xor,
    ]
};

pub(crate) const COMPARE: [CompareOp; 4] =
    [CompareOp::Eq, CompareOp::Le, CompareOp::Lt, CompareOp::Ne];

/// `a` and `b` differ between lanes, and `u` does not.
fn formulas<'f, 'a>([a, b, u]: [Term<'f, 'a>; 3]) -> Vec<Term<'f, 'a>> {
    let ty = a.ty();
    let mut all: Vec<Term> = TYPES.map(|to| a.cast(to)).into();
    all.extend(UNARY.into_iter().filter(|op| op.accepts(ty)).map(|op| a.unary(op)));
    for (x, y) in [(a, b), (a, u), (u, a), (a, a.like(-3)), (a.like(20), a), (a, a.like(4))] {
        all.extend(BINARY.into_iter().filter(|op| op.accepts(ty)).map(|op| x.binary(op, y)));
        all.extend(COMPARE.map(|op| x.compare(op, y).cast(ty)));
        all.push(a.lt(b).select(x, y));
    }
    all.extend(TYPES.map(|to| a.cast(to) * b.cast(to)));
    all.push(a.cast(ty.unsigned()).cast(Type::I64) * b.cast(Type::I64));
    all.extend([Stored::Half, Stored::BFloat].map(|stored| stored.encode(a)));
    let (p, q, r) = (a.lt(b), a.le(1), u.lt(2));
    all.extend([p & q, p | r, p ^ q, !p, p.select(q, r)].map(|truth| truth.cast(Type::U8)));
    all.push(r.select(a, b));
    if ty.is_float() {
        let number = a.unless(a.is_nan(), 0);
        all.extend([number.bitcast(ty.unsigned()), number.bitcast(ty.signed()).cast(Type::F64)]);
        all.extend([math::exp(a), math::log(a), math::sin(a.cast(Type::F32))]);
    }
    all
}

/// A loop for each formula, over N pairs.
fn table(
    ty: Type,
    in_lanes: bool,
    formulas: impl for<'f, 'a> Fn([Term<'f, 'a>; 3]) -> Vec<Term<'f, 'a>>,
) -> Kernel {
    let mut kernel = Kernel::new(format!("operations on {ty}"));
    let arena = &mut kernel.arena;
    let (count, position) = (arena.new_var("N", Type::I64), arena.new_var("n", Type::I64));
    let (start, end) = (arena.constant(0i64), arena.var(count));
    let [a, b] = ["A", "B"].map(|name| arena.new_buffer(name, ty, vec![end], Role::Input));
    let formula = Formula::new(arena);
    let (at, last) = (formula.var(position), formula.term(end) - 1);
    let results = formulas([at.load_from(a), at.load_from(b), last.load_from(b)]);
    for value in results.into_iter().map(|term| term.id).collect::<Vec<_>>() {
        let buffer = arena.new_buffer(arena.show(value), arena.ty(value), vec![end], Role::Output);
        let range = Range { index: arena.new_var("i", Type::I64), start, end };
        let index = arena.var(range.index);
        let value = arena.substitute(value, &[(position, index)]);
        let body = vec![Stmt::Store { buffer, index, value }];
        kernel.body.push(match in_lanes {
            true => Stmt::Parallel(Parallel { range, body }),
            // A way out, though never taken, keeps the passes from finding the steps independent.
            false => Stmt::Fold(Fold {
                exit: Some(Formula::new(arena).term(index).lt(0).id),
                ..Fold::new(range, Vec::new(), body, Order::Sequential)
            }),
        });
    }
    kernel.params.push(count);
    kernel
}

/// Between them, these kernels use each form of each instruction on lanes.
pub(crate) fn all_in_lanes() -> [Kernel; 3] {
    [Type::F32, Type::I64, Type::U16].map(|ty| table(ty, true, formulas))
}

fn limits(ty: Type) -> Vec<Value> {
    let mut sizes = vec![0.0, 0.49, 0.5, 1.0, 1.5, 2.5, 5.0, 33.0, 1e-42, f64::INFINITY];
    sizes.extend([128.5, 256.0, 32768.0, 65535.9, 8388607.5, 2147483648.0, 4.3e9, 9.3e18, 1.9e19]);
    let signed = sizes.into_iter().flat_map(|size| [size, -size]);
    signed.chain([f64::NAN]).map(|x| Value::float(ty, x)).collect()
}

#[test]
#[ignore = "needs qemu"]
fn every_operation_on_every_type() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(3));
    for ty in TYPES {
        let limits = limits(ty);
        let (a, mut b) = (limits.repeat(4), limits.repeat(4));
        // The first quarter pairs each value with its opposite, and the last sets `u`.
        b.rotate_left(1);
        rng.shuffle(&mut b[limits.len()..]);
        let cases = [0.0, f64::NAN, -1.0, 5.0].map(|u| {
            *b.last_mut().unwrap() = Value::float(ty, u);
            Case { params: vec![(a.len() as i64).into()], inputs: vec![encode(&a), encode(&b)] }
        });
        suite.add(table(ty, true, formulas), &[FREE], cases.to_vec());
        suite.add_at(table(ty, false, formulas), &[FREE], &[128], cases.to_vec());
    }
    suite.check_as(&[128, 1024], str::to_owned);
}

#[test]
#[ignore = "needs qemu"]
fn inputs_in_other_encodings() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(4));
    for (n, stored) in
        TYPES.map(Stored::As).into_iter().chain([Stored::Half, Stored::BFloat]).enumerate()
    {
        let mut kernel = table([Type::F32, Type::F64][n % 2], true, |[a, b, u]| vec![a - b * u]);
        for (input, big_endian) in kernel.inputs().zip([true, false]).collect::<Vec<_>>() {
            kernel.set_encoding(input, Encoding { stored, big_endian });
        }
        let cases = [1, 70, 530].map(|size| Case::draw(&kernel, &[size], Values::Hard, rng));
        suite.add(kernel, &[FREE, lmul(8), Options { lacks_zvfh: true, ..FREE }], cases.into());
    }
    suite.check();
}

/// Each of `count` values is needed twice, in opposite orders, so all are live at once.
fn pressure<'f, 'a>([a, b, u]: [Term<'f, 'a>; 3], count: i64) -> Vec<Term<'f, 'a>> {
    let mut chain = vec![a];
    (1..count).for_each(|n| chain.push(chain[chain.len() - 1] * (u + n) - b));
    let tests: Vec<Term> = chain.iter().map(|value| value.lt(b)).collect();
    let forwards = chain
        .iter()
        .zip(&tests)
        .fold(chain[chain.len() - 1], |x, (&y, test)| test.select(x - y, y));
    vec![chain.iter().zip(&tests).rev().fold(forwards, |x, (&y, test)| test.select(x, x + y))]
}

#[test]
#[ignore = "needs qemu"]
fn too_much_pressure_spills() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(5));
    for (ty, count, in_lanes) in [
        (Type::F32, 5, true),
        (Type::F64, 40, true),
        (Type::I16, 40, true),
        (Type::F32, 40, false),
        (Type::I64, 300, false),
    ] {
        let kernel = table(ty, in_lanes, |operands| pressure(operands, count));
        let cases = [3, 150].map(|size| Case::draw(&kernel, &[size], Values::Whole, rng));
        let spills = |options| crate::suite::emit(kernel.clone(), options).text.contains("# spill");
        assert_eq!((spills(FREE), spills(lmul(8))), (in_lanes && count > 5, in_lanes));
        suite.add(kernel, &[FREE, lmul(8), lmul(2)][..if in_lanes { 3 } else { 1 }], cases.into());
    }
    suite.check();
}
