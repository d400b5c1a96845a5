//! Folds that split by merges, in one call and in pieces, and loops whose shape the passes change.

use super::splitting::assert_says;
use super::*;
use foldwork::{Format, State, View};

fn smoothed_and_cusum() -> String {
    fold(&[
        ["mean", "0", "0.9 * mean + 0.1 * x"],
        ["sum", "0", "max(sum + x - 0.1, 0)"],
        ["peak", "0", "max(peak, sum)"],
    ])
}

#[track_caller]
fn assert_near(found: &[f64], wanted: &[f64]) {
    let is_near = |(a, b): (&f64, &f64)| {
        a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-9 * b.abs().max(1.0)
    };
    assert!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(is_near),
        "{found:?}, not {wanted:?}"
    );
}

fn double(source: &str, order: Order) -> Program {
    compile(source, order, Precision::F64, Target::Cpu)
}

#[test]
fn states_of_two_classes_split_in_one_loop() {
    let (source, x) = (smoothed_and_cusum(), noise(1, 20_000));
    assert_says(&source, Order::Any, "mean: a recurrence that is linear over (+, *).\n      Split");
    assert_says(
        &source,
        Order::Any,
        "sum, peak: a recurrence that is linear over (max, +).\n      Split",
    );
    assert_near(
        &run(&double(&source, Order::Any), &x),
        &run(&double(&source, Order::Sequential), &x),
    );
}

#[test]
fn exact_scans_split_in_every_order() {
    let mut x = noise(2, 9000);
    x[4000] = f32::NAN;
    let running_place = scan(&[
        ["at", "-1", "select(gt(x, top), k, at)"],
        ["top", "-inf", "select(gt(x, top), x, top)"],
    ]);
    for source in [
        scan(&[["count", "0", "count + gt(x, 0)"]]),
        scan(&[["run", "0", "(run + 1) * gt(x, -0.9)"]]),
        running_place,
        "running_max".into(),
    ] {
        let lowered = compile(&source, Order::Sequential, Precision::F32, Target::Interp)
            .call()
            .lower()
            .unwrap();
        let mut wanted = vec![0.0; x.len()];
        let mut outputs: Vec<Vec<u64>> = lowered.outputs().map(|_| vec![0; x.len()]).collect();
        let params = vec![foldwork_ir::Value::from(x.len() as i64)];
        let lengths: Vec<usize> =
            lowered.outputs().map(|id| lowered.byte_length(id, &params).unwrap()).collect();
        let ty = lowered.arena[lowered.outputs().next().unwrap()].ty;
        let bytes = outputs
            .iter_mut()
            .zip(lengths)
            .map(|(words, length)| &mut bytemuck::cast_slice_mut(words)[..length])
            .collect();
        let mut arguments = foldwork_ir::Arguments {
            params,
            inputs: vec![bytemuck::cast_slice(&x)],
            outputs: bytes,
        };
        foldwork_interp::run(&lowered.verify().unwrap(), &mut arguments).unwrap();
        for (n, number) in wanted.iter_mut().enumerate() {
            *number = foldwork_ir::Value::read(ty, arguments.outputs[0], n).unwrap().as_f64();
        }
        for order in [Order::Sequential, Order::Tree, Order::Any] {
            assert_says(&source, order, "merge in order; exact in every order");
            assert_bits(&run(&single(&source, order), &x)[..x.len()], &wanted, &source);
        }
    }
}

/// The outputs of pieces that are reduced apart and stored, or else taken in order.
fn in_pieces(program: &Program, x: &[f32], apart: bool) -> Result<Vec<f64>, foldwork::Error> {
    let mut stream = with_scalars(program).input("X", x).stream("N", None)?;
    let mut state = None;
    for piece in [0..1, 1..1, 1..5000, 5000..5003, 5003..x.len()] {
        let (offset, pieces) = (piece.start, [View::from(&x[piece])]);
        state = Some(match state {
            Some(left) if apart => stream
                .merge(State::from_bytes(&stream.reduce(offset, &pieces)?.to_bytes())?, left)?,
            left => stream.extend(left, &pieces)?,
        });
    }
    stream.advance(state.unwrap())?;
    Ok(numbers(&stream.finish()?))
}

#[test]
fn linear_folds_stream() {
    let changes = fold(&[["s", "0", "0.5 * s + x - X[i+1]"]]).replace("input X[N]", "input X[N+1]");
    for source in ["ema".into(), "best_run".into(), smoothed_and_cusum(), changes] {
        let (any, in_order, mut x) =
            (double(&source, Order::Any), double(&source, Order::Sequential), noise(3, 12_000));
        for apart in [false, true] {
            assert_near(&in_pieces(&any, &x, apart).unwrap(), &run(&in_order, &x));
        }
        x[7000] = f32::NAN;
        assert_near(&in_pieces(&any, &x, false).unwrap(), &run(&in_order, &x));
        assert!(in_pieces(&any, &x, true).unwrap_err().to_string().contains("its pieces in order"));
    }
}

#[test]
fn a_compensation_is_left_as_written() {
    let mut x = vec![1e-8; 1 << 20];
    x[0] = 1.0;
    let kahan = fold(&[["s", "0", "s + (x - c)"], ["c", "0", "((s + (x - c)) - s) - (x - c)"]]);
    let two_sum = fold(&[
        ["s", "0", "s + x"],
        ["c", "0", "c + ((s - ((s + x) - ((s + x) - s))) + (x - ((s + x) - s)))"],
    ]);
    let weighted =
        fold(&[["s", "0", "s * x + (1 - c)"], ["c", "0", "((s * x + (1 - c)) - s * x) - (1 - c)"]]);
    for source in [kahan, two_sum, weighted] {
        assert_bits(
            &run(&single(&source, Order::Any), &x),
            &run(&single(&source, Order::Sequential), &x),
            &source,
        );
        assert_says(&source, Order::Tree, "a compensation for rounding");
    }
}

/// On a matrix of noise, the bits of the interpreter on each number of threads.
fn assert_interpreted(source: &str, shape: [usize; 2]) {
    let x = noise(4, shape[0] * shape[1]);
    let on = |target, threads| {
        let mut options = Options::default();
        (options.target, options.threads) = (target, Some(threads));
        let program = Program::from_source("matrix.sure", source, &options).unwrap();
        numbers(&program.call().input("X", View::new(&x, &shape)).run().unwrap())
    };
    let wanted = on(Target::Interp, 1);
    [1, 3].into_iter().for_each(|threads| assert_bits(&on(Target::Cpu, threads), &wanted, source));
}

#[test]
fn a_separable_blur_slides() {
    let source = "M = 6; N = 7; K = 3; input X[M][N]; input W[K];
        system ((i,j,k) | 0 <= i < M, 0 <= j <= N-K, 0 <= k < K) {
            h(i,j,k) = h(i,j,k-1) + W[k] * X[i][j+k];
            v(i,j,k | i <= M-K) = v(i,j,k-1) + W[k] * h(i+k,j,K-1);
        }
        input ((i,j,k) | k = -1, 0 <= i < M, 0 <= j <= N-K) : h(i,j,k) = 0;
        input ((i,j,k) | k = -1, 0 <= i < M, 0 <= j <= N-K) : v(i,j,k) = 0;
        output Y[M-K+1][N-K+1] ((i,j,k) | 0 <= i <= M-K, 0 <= j <= N-K, k = K-1) : Y[i][j] = v(i,j,k);
        data W = 0.3;";
    assert!(single(source, Order::Tree).call().explain().unwrap().contains("a ring of rows"));
    for shape in [[2, 2], [3, 3], [4, 40], [70, 9], [9, 2300]] {
        assert_interpreted(source, shape);
    }
    assert_interpreted(&source.replace("K = 3", "K = 11"), [40, 30]);
}

#[test]
fn so_does_one_whose_taps_are_written_out() {
    let source = "M = 8; N = 9; input X[M][N];
        system ((i,j) | 0 <= i < M, 1 <= j < N-1) {
            h(i,j) = X[i][j-1] + 2*X[i][j] + X[i][j+1];
            v(i,j | 1 <= i < M-1) = (h(i-1,j) + 2*h(i,j) + h(i+1,j)) / 16;
        }
        output Y[M-2][N-2] ((i,j) | 1 <= i < M-1, 1 <= j < N-1) : Y[i-1][j-1] = v(i,j);";
    assert!(single(source, Order::Tree).call().explain().unwrap().contains("a ring of rows"));
    assert_interpreted(source, [70, 45]);
}

#[test]
fn a_sum_over_two_indices_is_threaded_with_its_bits() {
    let source = "M = 3; N = 4; input X[M][N];
        system ((i,j) | 0 <= i < M, 0 <= j < N) {
            s(i,j | j > 0) = s(i,j-1) + X[i][j];
            s(i,j | j = 0) = s(i-1,N-1) + X[i][j];
        }
        input ((i,j) | i = -1, 0 <= j < N) : s(i,j) = 0.1;
        output S[1] ((i,j) | i = M-1, N-1 <= j < N) : S[0] = s(i,j);";
    let said = single(source, Order::Tree).call().explain().unwrap();
    assert!(said.contains("side by side, on all threads"), "{said}");
    assert!(single(source, Order::Tree).call().emit(Format::Ir).unwrap().contains("parallel i"));
    for shape in [[0, 3], [2, 1], [3, 100], [500, 7], [40, 900]] {
        assert_interpreted(source, shape);
    }
}
