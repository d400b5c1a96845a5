//! Whatever claims that it can be cut, must keep its bits.

use super::{BLOCK, Input, Random, agree, bits, call, inputs, options, slice, sure};
use foldwork::{Language, Options, Order, Program, Target, catalog};

/// Gives the number of axes along which the program was cut.
fn each_axis(program: &Program, inputs: &[Input], random: &mut Random) -> usize {
    let Ok(expected) = call(program, inputs).run() else { return 0 };
    let axes = call(program, inputs).axes().unwrap();
    let cuts = axes.iter().filter_map(|axis| Some((axis, axis.cut.as_ref().ok()?)));
    let check = |(axis, cut): (&foldwork::Axis, &foldwork::Cut)| {
        agree(program, inputs, &axis.name, 2, random);
        if !cut.independent {
            return;
        }
        let piece = |input: &Input| match axis.inputs.iter().find(|(name, _)| name == input.name) {
            Some(&(_, along)) => input.slice(along, 1, 3),
            None => input.clone(),
        };
        let found = call(program, &inputs.iter().map(piece).collect::<Vec<_>>()).run().unwrap();
        for ((found, whole), along) in found.iter().zip(&expected).zip(&cut.outputs) {
            let wanted =
                slice(whole.bytes(), whole.shape(), whole.element().size(), along.unwrap(), 1, 3);
            assert_eq!(bits(found, found.bytes()), bits(whole, &wanted), "{program:?}");
        }
    };
    cuts.map(check).count()
}

#[test]
fn every_axis_in_the_catalog() {
    let (random, mut axes) = (&mut Random(10), 0);
    for entry in catalog::entries().iter().filter(|entry| entry.language() == Language::Sure) {
        let program = Program::open(entry.name(), &options(Target::Interp)).unwrap();
        let given = program.inputs().iter().filter(|input| !input.is_iota);
        let shapes: Vec<(&'static str, Vec<usize>)> = given
            .map(|input| {
                let extents = input.extents.trim_matches(['[', ']']).split("][");
                let size =
                    |text: &str| text.parse().unwrap_or(5 + usize::from(text.as_bytes()[0] % 4));
                (&*input.name.clone().leak(), extents.map(size).collect())
            })
            .collect();
        let shapes: Vec<_> = shapes.iter().map(|(name, shape)| (*name, &shape[..])).collect();
        axes += each_axis(&program, &inputs(random, &shapes), random);
    }
    assert!(axes >= 25, "{axes}");
}

/// Two states that compare, at random, over a random part of the input.
fn generated(random: &mut Random) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.below(choices.len())];
    let x = pick(&["X[i]", "X[i]", "abs(X[i])", "X[i-1]", "(X[i] - X[i+1])", "(X[i] * X[0])"]);
    let tests = ["gt($x, $h)", "gt($h, $x)", "1 - gt($x, $h)", "1 - gt($h, $x)"];
    let test = pick(&tests);
    let guard = pick(&["1", "1", "1", "gt(At[i], 2)", "gt(X[i], -1)"]);
    let mut step = |new: &str, old: &str| {
        let test = [test, test, pick(&tests)][pick(&["", " ", "  "]).len()];
        format!("select({guard}, select({test}, {new}, {old}), {old})")
    };
    let (held, payload) = (step("$x", "$h"), step("At[i] + 1 / $x", "p(i-1)"));
    let held = [held, "max($h, $x)".into(), "min($h, $x)".into()]
        [random.below(6).saturating_sub(3)]
    .clone();
    let (start, short) = (random.below(3), random.below(3));
    let seed = ["0", "-inf", "inf", "X[0]", "X[N-1]"][random.below(5)];
    let text = format!(
        "N = 9;
        input X[N]; input At[N];
        system ((i) | {start} <= i < N - {short}) {{ h(i) = {held}; p(i) = {payload}; s(i) = s(i-1) + $x; }}
        input ((i) | i = {start} - 1) : h(i) = {seed};
        input ((i) | i = {start} - 1) : p(i) = -1;
        input ((i) | i = {start} - 1) : s(i) = 0.1;
        output H[1] ((i) | i = N - {short} - 1) : H[0] = h(i);
        output P[1] ((i) | i = N - {short} - 1) : P[0] = p(i){};
        data At = iota;",
        ["", " + s(i)"][usize::from(random.below(4) == 0)]
    );
    text.replace("$x", x).replace("$h", "h(i-1)")
}

#[test]
fn generated_selections() {
    let rounds = std::env::var("FOLDWORK_ROUNDS").map_or(25, |rounds| rounds.parse().unwrap());
    let (random, mut cut) = (&mut Random(11), 0);
    let values = [1.0, f32::NAN, 0.0, -0.0, -1.0, 2.0, f32::NEG_INFINITY];
    for _ in 0..rounds {
        let program = sure(&generated(random), Target::Interp);
        for length in 3..15 {
            let kinds = 2 + random.below(6);
            let numbers = (0..length).map(|_| values[random.below(kinds)]).collect();
            match each_axis(&program, &[Input { name: "X", shape: vec![length], numbers }], random)
            {
                0 if length > 4 => break,
                axes => cut += axes,
            }
        }
    }
    assert!(cut > 2 * rounds, "{cut}");
}

#[test]
fn any_order_keeps_no_raw_elements() {
    let mut any = Options::default();
    any.order = Some(Order::Any);
    let program = Program::open("sum", &any).unwrap();
    let numbers = (0..3 * BLOCK).map(|n| (n % 7) as f32).collect();
    let inputs = [Input { name: "X", shape: vec![3 * BLOCK], numbers }];
    agree(&program, &inputs, "N", 4, &mut Random(12));
    let stream = call(&program, &inputs).stream("N", None).unwrap();
    assert!(stream.reduce(1, &[inputs[0].view()]).unwrap().to_bytes().len() < 400);
}

#[test]
#[ignore = "needs qemu"]
fn states_are_the_same_on_every_target() {
    let random = &mut Random(13);
    let x = random.numbers(3 * BLOCK + 11);
    for text in [Program::open("iamax", &Options::default()).unwrap().text(), super::NEIGHBOURS] {
        let [interp, cpu, rvv] = [Target::Interp, Target::Cpu, Target::Rvv].map(|target| {
            let program = sure(text, target);
            let mut stream = program.call().input("X", &x).stream("N", None).unwrap();
            let state = stream.reduce(0, &[(&x).into()]).unwrap();
            stream.advance(state.clone()).unwrap();
            (state.to_bytes(), stream.finish().unwrap()[0].bytes().to_vec())
        });
        assert!(interp == cpu && interp == rvv, "{text}");
    }
}
