//! Folds from their source to their results, on the CPU target.

mod emitted;
mod hard_inputs;
mod matrices;
mod merges;
mod splitting;

use foldwork::{Array, Options, Order, Precision, Program, Target};

const ORDERS: [Order; 3] = [Order::Sequential, Order::Tree, Order::Any];

/// `source` is a catalog name, or a program's text.
fn compile(source: &str, order: Order, precision: Precision, target: Target) -> Program {
    let mut options = Options::default();
    (options.order, options.precision, options.target) = (Some(order), Some(precision), target);
    options.threads = Some(3);
    if source.contains(';') {
        Program::from_source("test.sure", source, &options)
    } else {
        Program::open(source, &options)
    }
    .unwrap_or_else(|error| panic!("{error}"))
}

fn single(source: &str, order: Order) -> Program {
    compile(source, order, Precision::F32, Target::Cpu)
}

/// A fold of `X` with a name, a seed and a step for each state. In a step, `x` is the element, `k`
/// its index, and a state's name its value so far. Each state's last value is an output.
fn fold(states: &[[&str; 3]]) -> String {
    let mut text = "N = 1; input X[N]; input K[N]; system ((i) | 0 <= i < N) {\n".to_owned();
    for [name, _, step] in states {
        let words = step.split_inclusive(|c: char| !c.is_alphabetic()).map(|piece| {
            let word = piece.trim_end_matches(|c: char| !c.is_alphabetic());
            let read = match word {
                "x" => "X[i]".to_owned(),
                "k" => "K[i]".to_owned(),
                _ if states.iter().any(|[name, ..]| *name == word) => format!("{word}(i-1)"),
                _ => word.to_owned(),
            };
            read + &piece[word.len()..]
        });
        text += &format!("{name}(i) = {};\n", words.collect::<String>());
    }
    text += "}\n";
    for [name, seed, _] in states {
        text += &format!("input ((i) | i = -1) : {name}(i) = {seed};\n");
        text += &format!("output R{name}[1] ((i) | i = N-1) : R{name}[0] = {name}(i);\n");
    }
    text + "data K = iota;"
}

/// That fold with the running value of its first state as the first output.
fn scan(states: &[[&str; 3]]) -> String {
    let all = format!("}}\noutput All[N] ((i) | 0 <= i < N) : All[i] = {}(i);", states[0][0]);
    fold(states).replacen('}', &all, 1)
}

fn with_scalars(program: &Program) -> foldwork::Call<'_> {
    let scalars = program.inputs().iter().filter(|input| input.is_scalar());
    scalars.fold(program.call(), |call, input| call.set(&input.name, 0.5))
}

fn run(program: &Program, x: &[f32]) -> Vec<f64> {
    numbers(&with_scalars(program).input(&program.inputs()[0].name, x).run().unwrap())
}

/// Every element of every output.
fn numbers(outputs: &[Array]) -> Vec<f64> {
    let of_one = |array: &Array| match (array.as_slice::<f32>(), array.as_slice::<i64>()) {
        (Some(singles), _) => singles.iter().map(|&x| f64::from(x)).collect(),
        (_, Some(whole)) => whole.iter().map(|&n| n as f64).collect(),
        _ => array.as_slice::<f64>().unwrap().to_vec(),
    };
    outputs.iter().flat_map(of_one).collect()
}

/// Tells the zeros apart, and no NaN from another.
#[track_caller]
fn assert_bits(found: &[f64], expected: &[f64], context: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len(), "{context:?}");
    for (n, (a, b)) in found.iter().zip(expected).enumerate() {
        let same = a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
        assert!(same, "element {n} is {a:?}, not {b:?}: {context:?}");
    }
}

/// From -1 to 1.
fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.f32() * 2.0 - 1.0).collect()
}
