//! Whole kernels on a device so small that all of the staging comes into play. In sequential order
//! they have no tolerance.

use crate::random_kernels;
use crate::suite::{Call, GPU, assert_same, cramped, seeds, split};
use fastrand::Rng;
use foldwork::{Options, Order, Precision, Program};
use foldwork_ir::{Expr, Kernel, Stmt, Type, UnaryOp, Value, Verified, each_stmt_mut};
use foldwork_wgsl::Limits;

/// Quarters, some of them equal, and a few that are special.
fn element(rng: &mut Rng, ty: Type, special: bool) -> Value {
    match rng.usize(..200) {
        0 if special => Value::float(ty, *rng.choice(&[f64::NAN, -0.0, f64::INFINITY]).unwrap()),
        _ if ty.is_float() => Value::float(ty, f64::from(rng.i32(-40..40)) / 4.0),
        _ => Value::from_bits(ty, rng.u64(..) >> rng.u32(..64)),
    }
}

/// Replaces what only some devices round correctly.
fn without_division(kernel: &mut Kernel) {
    use foldwork_ir::BinaryOp::{Div, Sub};
    kernel.rewrite(|arena, expr| match expr {
        Expr::Binary(Div, a, b) if arena.ty(a).is_float() => Some(arena.binary(Sub, a, b)),
        Expr::Unary(UnaryOp::Sqrt, a) => Some(a),
        _ => None,
    });
}

fn in_order() -> Options {
    let mut options = Options::default();
    (options.order, options.precision) = (Some(Order::Sequential), Some(Precision::F32));
    options
}

fn lowered(program: Program) -> Verified {
    let mut kernel = program.call().lower().unwrap();
    kernel.fix_vscale(2);
    without_division(&mut kernel);
    split(kernel)
}

#[test]
#[ignore = "needs Vulkan"]
fn random_kernels_give_the_interpreters_bits() {
    for seed in seeds(16) {
        let mut rng = Rng::with_seed(seed);
        let mut kernel = random_kernels::kernel(&mut rng, None);
        without_division(&mut kernel);
        each_stmt_mut(&mut kernel.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                fold.order = foldwork_ir::Order::Sequential;
            }
        });
        let kernel = split(kernel);
        let shape = *rng.choice(&[[0, 40], [3, 300], [67, 36], [260, 5], [33, 1]]).unwrap();
        let params = shape.map(|n: i64| Value::from(n)).to_vec();
        let call = Call::new(&kernel, params, |ty| element(&mut rng, ty, true));
        let gpu = if seed % 3 == 0 { GPU.clone() } else { cramped(16384, rng.u64(20..400)) };
        let context = format_args!("seed {seed}, {shape:?}, {:?}\n{}", gpu.limits(), *kernel);
        assert_same(call.on_any(&gpu, &kernel), &call.interpreted(&kernel), context);
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn systems_of_every_shape_give_the_interpreters_bits() {
    for name in ["running_sum", "edit_distance", "trsv", "lu", "matmul", "conv2d", "softmax", "rot"]
    {
        let mut rng = Rng::with_seed(0);
        let kernel = lowered(Program::open(name, &in_order()).unwrap());
        let side = if kernel.params.len() > 3 { 6 } else { 35_i64 };
        let call = Call::new(&kernel, vec![side.into(); kernel.params.len()], |ty| {
            element(&mut rng, ty, false)
        });
        assert_same(call.on(&cramped(2048, 16), &kernel), &call.interpreted(&kernel), name);
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn random_recurrences_give_the_interpreters_bits() {
    for seed in seeds(10) {
        let (text, mut rng) = (foldwork_stress::folds(seed), Rng::with_seed(seed));
        let kernel = lowered(Program::from_source("random.sure", &text, &in_order()).unwrap());
        let mut sizes = [300, 40, 3].into_iter().cycle().skip(seed as usize % 3);
        let params =
            kernel.params.iter().filter_map(|_| sizes.next()).map(|n: i64| n.into()).collect();
        let call = Call::new(&kernel, params, |ty| element(&mut rng, ty, true));
        let gpu = if seed % 2 == 0 { GPU.clone() } else { cramped(16384, 100) };
        assert_same(
            call.on_any(&gpu, &kernel),
            &call.interpreted(&kernel),
            format_args!("seed {seed}\n{text}"),
        );
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn random_vector_reductions_give_the_interpreters_bits() {
    let mut options = in_order();
    options.precision = None;
    let texts = (0..).map(foldwork_stress::vectors).filter(|text| !text.contains("f64"));
    for (seed, text) in seeds(10).zip(texts) {
        let mut rng = Rng::with_seed(seed);
        let kernel = lowered(Program::from_source("random.mlir", &text, &options).unwrap());
        let call = Call::new(&kernel, Vec::new(), |ty| element(&mut rng, ty, true));
        assert_same(call.on(&GPU, &kernel), &call.interpreted(&kernel), text);
    }
}

/// Three folds of each row, from its second element. Two maps use their results, and so does a scan.
const STAGES: &str = "M = 2; N = 2; input X[M][N]; input I[N]; data I = iota;
    system ((r, c) | 0 <= r < M, 1 <= c < N) {
        m(r, c) = max(m(r, c-1), X[r][c]);
        at(r, c) = select(gt(X[r][c], m(r, c-1)), I[c], at(r, c-1));
        s(r, c) = s(r, c-1) + (m(r, N-1) - X[r][c]);
        t(r, c) = min(t(r, c-1), s(r, N-1) * X[r][c]);
        u(r, c) = max(t(r, N-1), X[r][c] - u(r, c-1));
    }
    input ((r, c) | 0 <= r < M, c = 0) : m(r, c) = X[r][0];
    input ((r, c) | 0 <= r < M, c = 0) : at(r, c) = 0;
    input ((r, c) | 0 <= r < M, c = 0) : s(r, c) = 1;
    input ((r, c) | 0 <= r < M, c = 0) : t(r, c) = 7;
    input ((r, c) | 0 <= r < M, c = 0) : u(r, c) = 0;
    output P[M][N-1] ((r, c) | 0 <= r < M, 1 <= c < N) : P[r][c-1] = X[r][c] + t(r, N-1);
    output Q[M][N-1] ((r, c) | 0 <= r < M, 1 <= c < N) : Q[r][c-1] = X[r][c] * s(r, N-1);
    output U[M][N-1] ((r, c) | 0 <= r < M, 1 <= c < N) : U[r][c-1] = u(r, c);
    output At[M] ((r, c) | 0 <= r < M, c = N-1) : At[r] = at(r, c);";

/// No sum of these quarters rounds.
#[test]
#[ignore = "needs Vulkan"]
fn a_team_takes_a_row_through_its_stages_in_subgroups_of_any_size() {
    let mut options = in_order();
    options.order = Some(Order::Tree);
    let program = Program::from_source("stages.sure", STAGES, &options).unwrap();
    let kernel = program.call().lower().unwrap().verify().unwrap();
    let (mut rng, most) = (Rng::with_seed(0), GPU.limits().subgroup);
    for (shape, subgroup) in [([35, 70], most), ([3, 1100], 1), ([2, 4200], 2), ([5, 600], 4)] {
        let gpu = GPU.with_limits(Limits { subgroup: subgroup.min(most), ..GPU.limits() });
        let params = shape.map(|n: i64| Value::from(n)).to_vec();
        let call = Call::new(&kernel, params, |ty| element(&mut rng, ty, false));
        assert_same(
            call.on(&gpu, &kernel),
            &call.interpreted(&split(Kernel::clone(&kernel))),
            subgroup,
        );
    }
}
