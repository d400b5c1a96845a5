//! Every kind and type against a reference that uses Rust's own arithmetic.

use crate::{evaluate, lower, lower_with, run};
use foldwork_ir::{Order, Stmt, Type, Value, each_stmt};
use foldwork_mlir::Options;

type Combine = fn(Value, Value) -> Value;

macro_rules! integer_kinds {
    ($signed:ty, $unsigned:ty) => {{
        macro_rules! kind {
            ($read:ty, $f:expr) => {
                (|a, b| Value::from_bits(a.ty(), $f(a.bits() as $read, b.bits() as $read) as u64))
                    as Combine
            };
        }
        vec![
            ("add", kind!($signed, <$signed>::wrapping_add)),
            ("mul", kind!($signed, <$signed>::wrapping_mul)),
            ("and", kind!($signed, std::ops::BitAnd::bitand)),
            ("or", kind!($signed, std::ops::BitOr::bitor)),
            ("xor", kind!($signed, std::ops::BitXor::bitxor)),
            ("maxsi", kind!($signed, Ord::max)),
            ("minsi", kind!($signed, Ord::min)),
            ("maxui", kind!($unsigned, Ord::max)),
            ("minui", kind!($unsigned, Ord::min)),
        ]
    }};
}

macro_rules! float_kinds {
    ($float:ty) => {{
        fn larger(a: $float, b: $float) -> $float {
            if a > b || (a == b && a.is_sign_positive()) || b.is_nan() { a } else { b }
        }
        fn largest(a: $float, b: $float) -> $float {
            if a.is_nan() || b.is_nan() { <$float>::NAN } else { larger(a, b) }
        }
        macro_rules! kind {
            ($f:expr) => {
                (|a, b| {
                    let f: fn($float, $float) -> $float = $f;
                    f(a.as_f64() as $float, b.as_f64() as $float).into()
                }) as Combine
            };
        }
        vec![
            ("add", kind!(|a, b| a + b)),
            ("mul", kind!(|a, b| a * b)),
            ("maxnumf", kind!(larger)),
            ("minnumf", kind!(|a, b| -larger(-a, -b))),
            ("maximumf", kind!(largest)),
            ("minimumf", kind!(|a, b| -largest(-a, -b))),
        ]
    }};
}

fn all_kinds() -> Vec<(Type, &'static str, Combine)> {
    let types = [
        (Type::I8, integer_kinds!(i8, u8)),
        (Type::I16, integer_kinds!(i16, u16)),
        (Type::I32, integer_kinds!(i32, u32)),
        (Type::I64, integer_kinds!(i64, u64)),
        (Type::F32, float_kinds!(f32)),
        (Type::F64, float_kinds!(f64)),
    ];
    let rows = |(ty, kinds): (Type, Vec<_>)| kinds.into_iter().map(move |(name, f)| (ty, name, f));
    types.into_iter().flat_map(rows).collect()
}

fn values(random: &mut fastrand::Rng, ty: Type, count: usize, hard: bool) -> Vec<Value> {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, -0.0];
    let mut one = || match ty.is_float() {
        true if hard && random.u8(..3) > 0 => Value::float(ty, special[random.usize(..6)]),
        true => Value::float(ty, random.f64() * 4.0 - 3.0),
        false => Value::from_bits(ty, random.u64(..) | u64::from(hard)),
    };
    (0..count).map(|_| one()).collect()
}

fn assert_same(found: &[Value], wanted: &[Value], text: &str) {
    let read = |value: &Value| match text.contains("ui>") {
        true => value.cast(value.ty().unsigned()),
        false => *value,
    };
    let same =
        found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| a.same(read(b)));
    assert!(same, "{found:?} is not {wanted:?}\n{text}");
}

#[test]
fn every_kind_type_and_set_of_dimensions_with_and_without_a_mask() {
    let mut random = fastrand::Rng::with_seed(1);
    let (written, sizes) = (["2x", "3x", "[2]x"], [2, 3, 4]);
    for (ty, kind, combine) in all_kinds() {
        for (set, masked) in (0..8).flat_map(|set| [(set, false), (set, true)]) {
            let (axes, kept): (Vec<usize>, Vec<usize>) = (0..3).partition(|n| set >> n & 1 == 1);
            let dims: String = kept.iter().map(|axis| written[*axis]).collect();
            let result =
                if kept.is_empty() { ty.to_string() } else { format!("vector<{dims}{ty}>") };
            let mut text = format!(
                "vector.multi_reduction <{kind}>, %x, %acc {axes:?} : vector<2x3x[2]x{ty}> to {result}"
            );
            let hard = random.bool();
            let x = values(&mut random, ty, 24, hard);
            let acc = values(&mut random, ty, kept.iter().map(|n| sizes[*n]).product(), hard);
            let mask: Vec<Value> = (0..24).map(|_| (!masked || random.bool()).into()).collect();
            let mut wanted = acc.clone();
            for n in (0..24).filter(|n| mask[*n].is_true()) {
                let point = [n / 12, n / 4 % 3, n % 4];
                let at = kept.iter().fold(0, |at, axis| at * sizes[*axis] + point[*axis]);
                wanted[at] = combine(wanted[at], x[n]);
            }
            let mut inputs = vec![x, acc];
            if masked {
                text = format!("vector.mask %k {{ {text} }} : vector<2x3x[2]xi1> -> {result}");
                inputs.insert(0, mask);
            }
            assert_same(&run(&lower(&format!("%r = {text}")), 2, &inputs)[0], &wanted, &text);
        }
    }
}

#[test]
fn without_an_accumulator_the_first_element_is_the_seed() {
    let mut random = fastrand::Rng::with_seed(2);
    for (ty, kind, combine) in all_kinds() {
        let text = format!("%r = vector.reduction <{kind}>, %x : vector<[1]x{ty}> into {ty}");
        let kernel = lower(&text);
        for round in 0..12 {
            let x = values(&mut random, ty, round % 3 + 1, round > 2);
            let zero = (kind == "add").then(|| Value::int(ty, 0));
            let wanted = zero.into_iter().chain(x.iter().copied()).reduce(combine).unwrap();
            assert_same(&run(&kernel, x.len() as i64, &[x])[0], &[wanted], &text);
        }
    }
}

#[test]
fn reductions_of_truth_values() {
    let any_all_odd = [
        (["or", "maxui", "minsi"], [0.0, 1.0, 1.0, 1.0]),
        (["and", "minui", "maxsi"], [0.0, 0.0, 0.0, 1.0]),
        (["xor", "add", "xor"], [0.0, 1.0, 0.0, 1.0]),
        (["mul", "mul", "mul"], [0.0, 0.0, 0.0, 1.0]),
    ];
    for (kinds, wanted) in any_all_odd {
        for (kind, ones) in kinds.iter().flat_map(|kind| (0..4).map(move |ones| (kind, ones))) {
            let text = format!("%r = vector.reduction <{kind}>, %x : vector<3xi1> into i1");
            let x: Vec<f64> = (0..3).map(|n| f64::from(n < ones)).collect();
            assert_eq!(evaluate(&text, 1, &[&x]), [[wanted[ones]]], "{kind} of {x:?}");
        }
    }
}

#[test]
fn idle_lanes_change_nothing() {
    let masked = |kind: &str, flags: &str, x: &[f64]| {
        let text = format!(
            "%r = vector.mask %k {{ vector.reduction <{kind}>, %x {flags} : vector<4xf32> into f32 }} : vector<4xi1> -> f32"
        );
        evaluate(&text, 1, &[&[1.0, 1.0, 1.0, 0.0], x])[0][0]
    };
    assert_eq!(masked("maximumf", "", &[-3.0, -2.0, -5.0, f64::NAN]), -2.0);
    assert_eq!(masked("maxnumf", "fastmath<nnan>", &[-3.0, -2.0, -5.0, 7.0]), -2.0);
    assert_eq!(masked("minimumf", "", &[f64::INFINITY; 4]), f64::INFINITY);
    assert!(masked("maxnumf", "", &[f64::NAN, f64::NAN, f64::NAN, 1.0]).is_nan());
}

#[test]
fn each_fold_has_its_own_flags_unless_an_order_is_given() {
    let text = "%a = vector.reduction <add>, %x : vector<8xf32> into f32
        %b = vector.reduction <add>, %x fastmath<reassoc> : vector<8xf32> into f32
        %c = vector.reduction <maximumf>, %x fastmath<nnan, ninf> : vector<8xf32> into f32
        %d = vector.reduction <mul>, %x fastmath<fast> : vector<8xf32> into f32";
    let flags = |order| {
        let lowered = lower_with(text, Options { order, function: None }).unwrap();
        let mut folds = Vec::new();
        each_stmt(&lowered.kernel.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                folds.push((fold.order, fold.no_nans));
            }
        });
        (lowered.order, folds)
    };
    use Order::{Any, Sequential, Tree};
    let own = vec![(Sequential, false), (Any, false), (Sequential, true), (Any, true)];
    assert_eq!(flags(None), (Any, own));
    let given = vec![(Tree, false), (Tree, false), (Tree, true), (Tree, true)];
    assert_eq!(flags(Some(Tree)), (Tree, given));
}
