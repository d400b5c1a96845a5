//! Each function's stated bound, against the platform's f64 library.

use Type::{F32, F64};
use foldwork_ir::{Arena, Expr, Formula, Role, Term, Type, Value, math};

type Unary = for<'f, 'a> fn(Term<'f, 'a>) -> Term<'f, 'a>;
type Binary = for<'f, 'a> fn(Term<'f, 'a>, Term<'f, 'a>) -> Term<'f, 'a>;

const SPECIAL: [f64; 12] =
    [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1e-42, 3e38, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// The expansion of `build` as a Rust function.
fn function(
    ty: Type,
    build: impl for<'f, 'a> Fn(Term<'f, 'a>, Term<'f, 'a>) -> Term<'f, 'a>,
) -> impl Fn(f64, f64) -> f64 {
    let mut arena = Arena::default();
    let vars = [arena.new_var("x", ty), arena.new_var("y", ty)];
    let formula = Formula::new(&mut arena);
    let root = build(formula.var(vars[0]), formula.var(vars[1])).id;
    let nodes = arena.nodes([root]);
    move |x, y| {
        let mut values = vec![None; arena.expr_count()];
        for &id in &nodes {
            values[id.index()] = match arena[id] {
                Expr::Var(var) => Some(Value::float(ty, [x, y][var.index()])),
                Expr::Load(table, index) => match &arena[table].role {
                    Role::Table(entries) => {
                        values[index.index()].map(|at: Value| entries[at.bits() as usize])
                    }
                    _ => None,
                },
                expr => expr.apply(|operand| values[operand.index()]),
            };
        }
        values[root.index()].unwrap().as_f64()
    }
}

/// Well spread points of `low..high`, each a value of `ty`.
fn spread(ty: Type, low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    (1..3000)
        .map(move |n| Value::float(ty, low + (high - low) * (f64::from(n) * step).fract()).as_f64())
}

fn points(ty: Type, low: f64, high: f64) -> impl Iterator<Item = f64> {
    spread(ty, low, high, 0.618_033_988_749_894_9)
        .chain(SPECIAL.map(|x| Value::float(ty, x).as_f64()))
}

fn ulps(ty: Type, found: f64, exact: f64) -> f64 {
    let rounded = Value::float(ty, exact);
    if Value::float(ty, found).same(rounded) {
        return 0.0;
    }
    let size = Value::float(ty, exact.abs());
    let error =
        (found - exact).abs() / (Value::from_bits(ty, size.bits() + 1).as_f64() - size.as_f64());
    if error.is_nan() || error == 0.0 { f64::INFINITY } else { error }
}

fn assert_ulps(
    ty: Type,
    build: Unary,
    exact: fn(f64) -> f64,
    bound: f64,
    xs: impl Iterator<Item = f64>,
) {
    let f = function(ty, |x, _| build(x));
    for x in xs {
        let x = Value::float(ty, x).as_f64();
        let error = ulps(ty, f(x, 0.0), exact(x));
        assert!(error <= bound, "{ty} at {x:e}: {:e}, not {:e}: {error} ulp", f(x, 0.0), exact(x));
    }
}

#[test]
fn exponentials() {
    for (ty, reach) in [(F32, 160.0), (F64, 1100.0)] {
        let xs = || points(ty, -reach, reach).chain(points(ty, -2.0, 2.0));
        assert_ulps(ty, math::exp, f64::exp, 1.0, xs());
        assert_ulps(ty, math::exp2, f64::exp2, 2.0, xs());
        assert_ulps(ty, math::exp2, f64::exp2, 0.0, (-140..140).map(f64::from));
    }
}

#[test]
fn logarithms() {
    for (ty, reach) in [(F32, 150.0), (F64, 1075.0)] {
        let xs = || points(ty, -reach, reach).map(f64::exp2).chain(points(ty, 0.4, 3.0));
        assert_ulps(ty, math::log, f64::ln, 1.0, xs());
        assert_ulps(ty, math::log2, f64::log2, 2.0, xs());
        assert_ulps(ty, math::log2, f64::log2, 0.0, (-149..128).map(|n| 2f64.powi(n)));
    }
}

fn assert_pairs(
    ty: Type,
    build: Binary,
    exact: fn(f64, f64) -> f64,
    bound: f64,
    pairs: impl Iterator<Item = (f64, f64)>,
) {
    let f = function(ty, build);
    for (x, y) in pairs {
        let (x, y) = (Value::float(ty, x).as_f64(), Value::float(ty, y).as_f64());
        let error = ulps(ty, f(x, y), exact(x, y));
        assert!(
            error <= bound,
            "at {x:e}, {y:e}: {:e}, not {:e}: {error} ulp",
            f(x, y),
            exact(x, y)
        );
    }
}

fn special_pairs() -> impl Iterator<Item = (f64, f64)> {
    SPECIAL.into_iter().flat_map(|x| SPECIAL.map(|y| (x, y)))
}

#[test]
fn powers() {
    let ys = |reach: f64| spread(F32, -reach, reach, std::f64::consts::SQRT_2);
    assert_pairs(F32, math::pow, f64::powf, 1.0, points(F32, 0.0, 300.0).zip(ys(16.0)));
    assert_pairs(
        F32,
        math::pow,
        f64::powf,
        1.0,
        points(F32, -150.0, 128.0).map(f64::exp2).zip(ys(2.0)),
    );
    assert_pairs(F32, math::pow, f64::powf, 8.0, points(F32, 0.6, 1.6).zip(ys(300.0)));
    assert_pairs(
        F32,
        math::pow,
        f64::powf,
        1.0,
        special_pairs().filter(|&(x, _)| x != f64::NEG_INFINITY),
    );
}

#[test]
fn powers_that_are_floats_are_exact() {
    let whole = (-300..300).flat_map(|x| (0..=16).map(move |y| (f64::from(x), f64::from(y))));
    let roots = (0..256).flat_map(|x| [0.5, 1.5].map(|y| (f64::from(x * x), y)));
    let exact = whole.chain(roots).filter(|&(x, y)| x.powf(y).abs() <= 16_777_216.0);
    assert_pairs(F32, math::pow, f64::powf, 0.0, exact);
}

fn far_angles() -> impl Iterator<Item = f64> {
    let sizes =
        spread(F32, 19.9, 127.99, std::f64::consts::SQRT_2).map(|n| f64::from(n.exp2() as f32));
    sizes.chain([f32::MAX.into(), 1e6, 1_000_000.062_5]).flat_map(|x| [x, -x])
}

#[test]
fn an_angle_reduces_to_the_same_bits_when_expanded() {
    let whole = function(F32, |x, _| x.unary(foldwork_ir::UnaryOp::ReduceAngle));
    let expanded = function(F32, |x, _| math::expand_reduce_angle(x));
    for x in far_angles().chain(points(F32, -2e6, 2e6)) {
        assert!(Value::from(whole(x, 0.0)).same(expanded(x, 0.0).into()), "at {x}");
    }
}

#[test]
fn circular_functions() {
    let [sin, cos, tan] =
        [math::sin as Unary, math::cos, math::tan].map(|build| function(F32, move |x, _| build(x)));
    for x in [7.0, 1e3, 1e6]
        .into_iter()
        .flat_map(|reach| spread(F32, -reach, reach, std::f64::consts::SQRT_2))
        .chain(far_angles())
    {
        assert!((sin(x, 0.0) - x.sin()).abs() <= 2f64.powi(-22), "sin {x}");
        assert!((cos(x, 0.0) - x.cos()).abs() <= 2f64.powi(-22), "cos {x}");
        assert!(
            (tan(x, 0.0) - x.tan()).abs() <= 2f64.powi(-21) * (1.0 + x.tan().powi(2)),
            "tan {x}"
        );
    }
    assert!(sin(f64::INFINITY, 0.0).is_nan() && cos(f64::NAN, 0.0).is_nan());
    assert!(sin(-0.0, 0.0).is_sign_negative() && cos(0.0, 0.0) == 1.0);
}

#[test]
fn angles() {
    let exact = |y: f64, x: f64| if x == 0.0 && y == 0.0 { 0.0 } else { y.atan2(x) };
    let pairs = points(F32, -9.0, 9.0).zip(spread(F32, -9.0, 9.0, std::f64::consts::SQRT_2));
    assert_pairs(F32, math::atan2, exact, 4.0, pairs.chain(special_pairs()));
}

#[test]
fn functions_that_are_precise_near_zero() {
    for (ty, reach) in [(F32, 150.0), (F64, 1075.0)] {
        let sizes = || points(ty, -reach, reach).map(f64::exp2).flat_map(|x| [x, -x]);
        let xs = || sizes().chain(points(ty, -2.0, 2.0)).chain(points(ty, -reach, reach));
        assert_ulps(ty, math::expm1, f64::exp_m1, 3.0, xs());
        assert_ulps(ty, math::log1p, f64::ln_1p, 2.0, xs());
        assert_ulps(ty, math::tanh, f64::tanh, 4.0, xs());
    }
}

#[test]
fn common_logarithms() {
    for (ty, reach, exact) in [(F32, 150.0, 10), (F64, 1075.0, 22)] {
        let xs = points(ty, -reach, reach).map(f64::exp2).chain(points(ty, -0.1, 3.0));
        assert_ulps(ty, math::log10, f64::log10, 2.0, xs);
        assert_ulps(
            ty,
            math::log10,
            |x| x.log10().round(),
            0.0,
            (0..=exact).map(|n| 10f64.powi(n)),
        );
    }
}

#[test]
fn circular_functions_of_f64() {
    let near_zeros = (1..2000).map(|n| f64::from(n * 311) * std::f64::consts::FRAC_PI_2);
    let near = points(F64, -1e6, 1e6).chain(points(F64, -7.0, 7.0)).chain(near_zeros);
    let near: Vec<f64> = near.filter(|x| x.abs() != 3e38).collect();
    for (build, exact) in [(math::sin as Unary, f64::sin as fn(f64) -> f64), (math::cos, f64::cos)]
    {
        assert_ulps(F64, build, exact, 3.0, near.iter().copied());
        let f = function(F64, |x, _| build(x));
        for x in spread(F64, 19.0, 1024.0, 0.754_877).map(f64::exp2).flat_map(|x| [x, -x]) {
            assert!((f(x, 0.0) - exact(x)).abs() <= 2f64.powi(-51), "at {x:e}: {}", f(x, 0.0));
        }
    }
}

#[test]
fn powers_of_f64() {
    let ys = |reach: f64| spread(F64, -reach, reach, std::f64::consts::SQRT_2);
    let whole = (1..40).flat_map(|x| (0..10).map(move |y| (f64::from(x), f64::from(y))));
    assert_pairs(F64, math::pow, f64::powf, 1.0, points(F64, 0.0, 300.0).zip(ys(16.0)));
    assert_pairs(
        F64,
        math::pow,
        f64::powf,
        1.0,
        points(F64, -1075.0, 1024.0).map(f64::exp2).zip(ys(2.0)),
    );
    assert_pairs(F64, math::pow, f64::powf, 64.0, points(F64, 0.6, 1.6).zip(ys(2500.0)));
    assert_pairs(
        F64,
        math::pow,
        f64::powf,
        1.0,
        special_pairs().filter(|&(x, y)| x != f64::NEG_INFINITY || y.fract() == 0.0),
    );
    assert_pairs(F64, math::pow, f64::powf, 0.0, whole);
}

#[test]
fn lengths_and_signs() {
    for (ty, reach) in [(F32, 150.0), (F64, 1075.0)] {
        let ratios = spread(ty, -30.0, 30.0, std::f64::consts::SQRT_2).map(f64::exp2);
        let pairs =
            points(ty, -reach, reach).map(f64::exp2).zip(ratios).map(|(x, ratio)| (x, -x * ratio));
        assert_pairs(ty, math::hypot, f64::hypot, 2.0, pairs.chain(special_pairs()));
        assert_pairs(ty, math::copysign, f64::copysign, 0.0, special_pairs());
    }
}
