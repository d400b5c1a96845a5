//! Intervals against evaluation: every value that a random expression takes is within its interval.

use fastrand::Rng;
use foldwork_ir::Type::*;
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Formula, Kernel, Requirement, Type, UnaryOp, Value,
};
use foldwork_passes::analysis::Ranges;

const TYPES: [Type; 8] = [I8, U8, I32, U32, I64, U64, F32, F64];

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn number(rng: &mut Rng, ty: Type) -> Value {
    let size =
        pick(rng, &[0.0, 0.5, 1.0, 2.0, 3.0, 7.0, 31.0, 128.0, 255.0, 2e9, 1e30, f64::INFINITY]);
    Value::float(ty, if rng.usize(..3) == 0 { -size } else { size })
}

/// A random operation on some of `pool`, whose numbers are all of type `ty`.
fn operation(rng: &mut Rng, arena: &mut Arena, ty: Type, pool: &[ExprId]) -> Option<ExprId> {
    use {BinaryOp::*, UnaryOp::*};
    let [a, b, c] = [0; 3].map(|_| pick(rng, pool));
    let mut test = |rng: &mut Rng, x, y| {
        arena.compare(
            pick(rng, &[CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le]),
            x,
            y,
        )
    };
    let (p, q) = (test(rng, a, b), test(rng, b, c));
    let expr = match rng.usize(..8) {
        0 => {
            let op = pick(rng, &[Neg, Abs, Not, Sqrt, Floor, Ceil, Trunc, Round]);
            op.accepts(ty).then_some(Expr::Unary(op, a))?
        }
        1 => Expr::Select(p, pick(rng, &[a, b, c]), pick(rng, &[a, b])),
        2 => Expr::Select(arena.binary(pick(rng, &[And, Or, Xor]), p, q), a, c),
        3 => Expr::Cast(ty, arena.cast(pick(rng, &TYPES), a)),
        _ => {
            let op = pick(
                rng,
                &[Add, Sub, Mul, Div, Rem, Min, Max, Minimum, Maximum, And, Or, Xor, Shl, Shr],
            );
            op.accepts(ty).then_some(Expr::Binary(op, a, b))?
        }
    };
    Some(arena.make(expr))
}

#[test]
fn every_value_is_within_its_interval() {
    let (mut bounded, mut all) = (0, 0);
    for seed in 0..700 {
        let rng = &mut Rng::with_seed(seed);
        let (ty, mut kernel) = (pick(rng, &TYPES), Kernel::new("random"));
        let (mut pool, mut samples) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            let var = kernel.arena.new_var("x", ty);
            let mut values = [0; 5].map(|_| number(rng, ty));
            values.sort_by(|a, b| a.as_f64().total_cmp(&b.as_f64()));
            let formula = Formula::new(&mut kernel.arena);
            let x = formula.var(var);
            let condition =
                (x.ge(formula.constant(values[0])) & x.le(formula.constant(values[4]))).id;
            pool.extend([x.id, formula.constant(number(rng, ty)).id]);
            kernel.requires.push(Requirement { condition, text: String::new() });
            kernel.params.push(var);
            samples.push(values);
        }
        for _ in 0..16 {
            pool.extend(operation(rng, &mut kernel.arena, ty, &pool));
        }
        let mut ranges = Ranges::new(&kernel);
        for id in kernel.arena.nodes(pool) {
            let interval = ranges.of(&kernel.arena, id);
            (bounded, all) = (bounded + usize::from(interval.is_bounded()), all + 1);
            for _ in 0..6 {
                let params: Vec<Value> = samples.iter().map(|values| pick(rng, values)).collect();
                let value = kernel.evaluate(id, &params).unwrap();
                assert!(
                    interval.contains(value),
                    "seed {seed}: {} is {value} at {params:?}, outside {interval:?}",
                    kernel.arena.show(id)
                );
            }
        }
    }
    assert!(bounded * 2 > all, "only {bounded} of {all} intervals say anything");
}
