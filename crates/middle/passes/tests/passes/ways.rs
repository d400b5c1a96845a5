//! Generated loops of every kind, after the CPU's passes, against the same loops as written. The
//! interpreter runs both, and so also reports any access that is out of range.

use fastrand::Rng;
use foldwork_ir::{Arguments, Kernel, Value, Verified};
use foldwork_passes::pipeline::Target;
use std::collections::BTreeMap;

/// Steps for each state. `x` is the step's datum, and `byte` a small integer. The first keeps it.
const STEPS: [(&str, &str, &[&str]); 5] = [
    (
        "a",
        "f64",
        &[
            "a",
            "a + (0.25 * (x - a))",
            "max((a + x) - 0.5, 0.0)",
            "select(a < x, x, a)",
            "select(x == x, x, a)",
            "select(1.0 < x, -0.0, a * -0.5)",
            "a + x",
            "X[i - min(k, i)] + (a * 0.125)",
            "select(q, x, a * 0.5)",
        ],
    ),
    (
        "b",
        "f64",
        &[
            "b",
            "b + (a * a)",
            "select(q, (b + a) - x, b)",
            "max(b, a - x)",
            "select(b < a, a, b)",
            "a",
            "select(a < x, a, max(b, x))",
        ],
    ),
    (
        "k",
        "i64",
        &[
            "k",
            "select(0.0 < x, k + 1, 0)",
            "k + 1",
            "select(q, k + 1, k)",
            "((k * 33) + byte) & 65535",
            "((k * 7) + byte) % 251",
            "select(2.0 < x, 1, select(x < -2.0, 2, k))",
        ],
    ),
    (
        "at",
        "i64",
        &["at", "select(a < x, i, at)", "select(b < a, k, at)", "max(at, k)", "(at + k) % 251"],
    ),
    (
        "q",
        "bool",
        &["q", "select(byte == 1, not(q), q)", "(q | (x < -1.0)) & not(1.0 < x)", "q | (3.0 < x)"],
    ),
];

fn generate(rng: &mut Rng) -> String {
    let (mut states, mut body, mut results) = (String::new(), String::new(), String::new());
    let at = ["i", "(N - 1) - i"][usize::from(rng.u8(..4) == 0)];
    if rng.u8(..3) == 0 {
        body += &format!("Y[{at}] = {}\n", ["a", "a + f64(k)", "b - x"][rng.usize(..3)]);
    }
    for (n, (name, ty, steps)) in STEPS.iter().enumerate() {
        let seeds: &[&str] = match *ty {
            "f64" => &["0.0", "-0.0", "-inf", "1.5"],
            "i64" => &["0", "3"],
            _ => &["true", "false"],
        };
        states += &format!(", {name}: {ty} = {} -> {name}.2", seeds[rng.usize(..seeds.len())]);
        let step = if rng.bool() { steps[0] } else { steps[rng.usize(1..steps.len())] };
        body += &format!("next {name} = {step}\n");
        results += &format!("R[{n}] = f64({name}.2)\n");
    }
    if rng.u8(..6) == 0 {
        body += "exit 3.4 < x\n";
    }
    let body = body
        .replace("byte", &format!("i64(B[{at}])"))
        .replace("exit", "EXIT")
        .replace("next", "NEXT");
    let body = body.replace("max", "MAX").replace('x', &format!("X[{at}]"));
    let body = body.replace("MAX", "max").replace("NEXT", "next").replace("EXIT", "exit");
    format!(
        "kernel test(N: i64) {{\nrequire 0 <= N\ninput X: f64[N]\ninput B: u8[N]\noutput Y: f64[N]\noutput R: f64[5]\n\
         fold i in 0 .. N{states}, sequential order {{\n{body}}}\n{results}}}"
    )
}

/// Noise, with stretches in which nothing is forgotten or every step is a record, and odd values.
fn data(rng: &mut Rng) -> (Vec<f64>, Vec<u8>) {
    let (length, stretch, kinds) = (rng.usize(4096..7000), rng.usize(100..3000), rng.usize(1..4));
    let odd = [0.0, 0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0][rng.usize(..6)];
    let value = |n: usize| match n / stretch % kinds {
        _ if rng.u16(..1500) == 0 => odd,
        0 => (0..4).map(|_| rng.f64() * 2.0 - 1.0).sum(),
        1 => 0.75,
        _ => n as f64 / 4000.0,
    };
    ((0..length).map(value).collect(), (0..length).map(|_| rng.u8(..5)).collect())
}

fn run(kernel: &Verified, (x, bytes): &(Vec<f64>, Vec<u8>)) -> Vec<Value> {
    let (mut y, mut results) = (vec![0f64; x.len()], [0f64; 5]);
    let mut arguments = Arguments {
        params: vec![Value::from(x.len() as i64)],
        inputs: vec![bytemuck::cast_slice(x), bytes],
        outputs: vec![bytemuck::cast_slice_mut(&mut y), bytemuck::cast_slice_mut(&mut results)],
    };
    foldwork_interp::run(kernel, &mut arguments)
        .unwrap_or_else(|why| panic!("{why:?}\n{}", **kernel));
    y.into_iter().chain(results).map(Value::from).collect()
}

#[test]
fn every_way_keeps_the_bits_of_generated_loops() {
    let mut taken = BTreeMap::from(
        ["guessed", "follows them", "skipped", "weights", "segments"].map(|way| (way, 0)),
    );
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let text = generate(rng);
        let kernel: Kernel = text.parse().unwrap_or_else(|why| panic!("{why}\n{text}"));
        let split =
            Target::Cpu.optimise(kernel.clone()).unwrap_or_else(|why| panic!("{why}\n{text}"));
        let said = split.explain(None).concat();
        taken.iter_mut().for_each(|(way, count)| *count += usize::from(said.contains(way)));
        let (data, kernel) = (data(rng), kernel.verify().unwrap());
        let differs =
            run(&split, &data).into_iter().zip(run(&kernel, &data)).position(|(a, b)| !a.same(b));
        assert_eq!(differs, None, "seed {seed}\n{text}\n{said}");
    }
    assert!(taken.values().all(|&count| count >= 3), "{taken:?}");
}
