//! Streams against single runs, at random cuts and in random orders of merging.

mod states;
mod stored;
mod sweeps;

use foldwork::{Array, Axis, Call, Options, Order, Program, State, Stream, Target, View};

const BLOCK: usize = 8192;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// Of many magnitudes, so that any change of order shows in a sum.
    fn numbers(&mut self, count: usize) -> Vec<f32> {
        let mut one = || (self.below(1 << 20) as f32 - 5e5) / (1 + self.below(999)) as f32 / 1e4;
        (0..count).map(|_| one()).collect()
    }

    /// The ends of some pieces, empty ones among them, and many near a block's.
    fn cuts(&mut self, length: usize) -> Vec<usize> {
        let mut cuts = vec![0, length];
        for _ in 0..self.below(7) {
            let anywhere = self.below(length + 1);
            let near_block = (anywhere / BLOCK * BLOCK + self.below(5)).saturating_sub(2);
            cuts.push([anywhere, near_block.min(length)][self.below(2)]);
        }
        cuts.sort_unstable();
        cuts
    }
}

#[derive(Clone)]
struct Input {
    name: &'static str,
    shape: Vec<usize>,
    numbers: Vec<f32>,
}

impl Input {
    fn view(&self) -> View<'_> {
        View::new(&self.numbers, &self.shape)
    }

    fn slice(&self, axis: usize, from: usize, to: usize) -> Input {
        let mut shape = self.shape.clone();
        shape[axis] = to - from;
        Input { shape, numbers: slice(&self.numbers, &self.shape, 1, axis, from, to), ..*self }
    }
}

fn slice<T: Copy>(
    all: &[T],
    shape: &[usize],
    size: usize,
    axis: usize,
    from: usize,
    to: usize,
) -> Vec<T> {
    let inner = size * shape[axis + 1..].iter().product::<usize>();
    let stretches = all.chunks((shape[axis] * inner).max(1));
    stretches.flat_map(|stretch| &stretch[from * inner..to * inner]).copied().collect()
}

fn inputs(random: &mut Random, shapes: &[(&'static str, &[usize])]) -> Vec<Input> {
    let input = |&(name, shape): &(&'static str, &[usize])| Input {
        name,
        shape: shape.to_vec(),
        numbers: random.numbers(shape.iter().product()),
    };
    shapes.iter().map(input).collect()
}

fn options(target: Target) -> Options {
    let mut options = Options::default();
    options.target = target;
    options
}

fn sure(text: &str, target: Target) -> Program {
    Program::from_source("own.sure", text, &options(target)).unwrap_or_else(|e| panic!("{e}"))
}

fn call<'a>(program: &'a Program, inputs: &'a [Input]) -> Call<'a> {
    inputs.iter().fold(program.call(), |call, input| call.input(input.name, input.view()))
}

fn axis(program: &Program, inputs: &[Input], name: &str) -> Axis {
    call(program, inputs).axes().unwrap().into_iter().find(|axis| axis.name == name).unwrap()
}

fn merge_at_random(stream: &Stream, mut states: Vec<State>, random: &mut Random) -> State {
    while states.len() > 1 {
        let at = random.below(states.len() - 1);
        let (a, b) = (states.remove(at + random.below(2)), states.remove(at));
        let b = State::from_bytes(&b.to_bytes()).unwrap();
        states.insert(at, stream.merge(a, b).unwrap());
    }
    states.remove(0)
}

/// Which NaN a result is, is not promised.
fn bits(array: &Array, bytes: &[u8]) -> Vec<Vec<u8>> {
    let is_nan =
        |one: &[u8]| foldwork::Encoding::from(array.element()).decode(one).to_f64().is_nan();
    let elements = bytes.chunks(array.element().size());
    elements.map(|one| if is_nan(one) { Vec::new() } else { one.to_vec() }).collect()
}

#[track_caller]
fn agree(program: &Program, inputs: &[Input], name: &str, rounds: usize, random: &mut Random) {
    let expected = call(program, inputs).run().unwrap();
    let axis = axis(program, inputs, name);
    let cut = |from, to| -> Vec<Input> {
        let find = |name: &str| inputs.iter().find(|input| input.name == name).unwrap();
        axis.inputs.iter().map(|(name, axis)| find(name).slice(*axis, from, to)).collect()
    };
    let (first, along) = &axis.inputs[0];
    let length = inputs.iter().find(|input| input.name == first).unwrap().shape[*along];
    for round in 0..rounds {
        let known = (round % 2 == 0).then_some(length);
        let mut stream =
            call(program, inputs).stream(name, known).unwrap_or_else(|e| panic!("{e}"));
        let mut scanned: Vec<Vec<Array>> = Vec::new();
        for _ in 0..stream.cut().passes {
            let (mut states, mut ends) = (Vec::new(), random.cuts(length));
            // The first piece of a fold in order must hold what its seeds read.
            ends.retain(|&end| !stream.cut().in_order || end != 1 || end == length);
            for ends in ends.windows(2) {
                let pieces = cut(ends[0], ends[1]);
                let pieces: Vec<_> = pieces.iter().map(Input::view).collect();
                let state = if stream.cut().scans {
                    let (state, parts) = stream.scan(states.pop(), &pieces).unwrap();
                    scanned.push(parts);
                    state
                } else if stream.cut().in_order {
                    stream.extend(states.pop(), &pieces).unwrap()
                } else {
                    stream.reduce(ends[0], &pieces).unwrap()
                };
                states.push(State::from_bytes(&state.to_bytes()).unwrap());
            }
            stream.advance(merge_at_random(&stream, states, random)).unwrap();
        }
        let (last, ends) = (stream.finish().unwrap(), random.cuts(length));
        let (from, to) = (ends[ends.len() / 2 - 1], ends[ends.len() / 2]);
        let parts = if stream.cut().scans {
            scanned.into_iter().chain([last.clone()]).collect()
        } else {
            let pieces = cut(from, to);
            let pieces: Vec<_> = pieces.iter().map(Input::view).collect();
            vec![stream.finish_piece(from, &pieces).unwrap()]
        };
        let start = &inputs[0].numbers[..inputs[0].numbers.len().min(20)];
        let about = format!("{}, {length}, {start:?}\n{}", program.file_name(), program.text());
        for (n, (expected, along)) in expected.iter().zip(&stream.cut().outputs).enumerate() {
            let Some(along) = *along else {
                assert!(
                    bits(&last[n], last[n].bytes()) == bits(expected, expected.bytes()),
                    "{about}"
                );
                continue;
            };
            let (mut at, size) =
                (if stream.cut().scans { 0 } else { from }, expected.element().size());
            for part in parts.iter().map(|parts| &parts[n]) {
                let end = at + part.shape()[along];
                let wanted = slice(expected.bytes(), expected.shape(), size, along, at, end);
                assert!(bits(part, part.bytes()) == bits(expected, &wanted), "{about}");
                at = end;
            }
            assert_eq!(
                at,
                if stream.cut().scans { expected.shape()[along] } else { to },
                "{about}"
            );
        }
    }
}

#[test]
fn the_catalogs_folds_keep_their_bits() {
    let random = &mut Random(1);
    for name in ["mean", "dot", "iamax", "nrm2_scaled", "nrm2_safe", "variance", "logsumexp"] {
        let program = Program::open(name, &Options::default()).unwrap();
        for length in [0, 1, 100, BLOCK, 3 * BLOCK + 1, 13 * BLOCK + 77] {
            let shapes = [("X", &[length][..]), ("Y", &[length])];
            let inputs = inputs(random, &shapes[..1 + usize::from(name == "dot")]);
            agree(&program, &inputs, "N", 6, random);
        }
    }
}

#[test]
fn matrices_are_cut_along_either_axis() {
    let (random, long) = (&mut Random(2), 3 * BLOCK + 5);
    let cases: [(_, &[(_, &[usize])], _); 4] = [
        ("gemv", &[("A", &[3, long]), ("X", &[long])], [0, 1]),
        ("gemv_t", &[("A", &[long, 3]), ("X", &[long])], [1, 0]),
        ("softmax", &[("X", &[2, long])], [0, 2]),
        ("matmul", &[("A", &[2, long]), ("B", &[long, 3])], [0, 0]),
    ];
    for (name, shapes, passes) in cases {
        let (program, inputs) =
            (Program::open(name, &Options::default()).unwrap(), inputs(random, shapes));
        let axes = call(&program, &inputs).axes().unwrap();
        for (axis, passes) in axes.iter().zip(passes.into_iter().chain([1])) {
            let cut = axis.cut.as_ref().unwrap();
            assert_eq!(
                (cut.passes, cut.independent),
                (passes, passes == 0),
                "{name} {}",
                axis.name
            );
            if passes > 0 || name == "gemv_t" {
                agree(&program, &inputs, &axis.name, 4, random);
            }
        }
    }
}

const NEIGHBOURS: &str = "
    N = 4; LAG = 2;
    input X[N];
    system ((i) | LAG <= i < N) {
        s(i) = s(i-1) + abs(X[i] - X[i-LAG]);
        m(i) = select(gt(m(i-1), X[i-1]), m(i-1), X[i-1]);
    }
    input ((i) | i = LAG-1) : s(i) = 0;
    input ((i) | i = LAG-1) : m(i) = X[1];
    output S[1] ((i) | i = N-1) : S[0] = s(i) / (X[N-1] - X[0]);
    output M[1] ((i) | i = N-1) : M[0] = m(i);";

#[test]
fn a_fold_may_read_neighbours_and_ends() {
    let (random, program) = (&mut Random(3), sure(NEIGHBOURS, Target::Cpu));
    for length in [2, 3, 9, BLOCK + 1, BLOCK + 2, BLOCK + 3, 5 * BLOCK + 2] {
        let inputs = inputs(random, &[("X", &[length])]);
        agree(&program, &inputs, "N", 20, random);
    }
}

#[test]
fn a_length_that_the_program_refuses_gives_the_single_runs_error() {
    let (program, x) = (sure(NEIGHBOURS, Target::Interp), [1.0]);
    let mut stream = program.call().input("X", &x).stream("N", None).unwrap();
    let error = stream.advance(stream.reduce(0, &[(&x).into()]).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), program.call().input("X", &x).run().unwrap_err().to_string());
}

#[test]
fn a_fold_may_run_over_the_folds_of_rows() {
    let text = "
        M = 3; N = 4;
        input A[M][N]; input Q[N]; input Row[M];
        system ((i,j) | 0 <= i < M, 0 <= j <= N) {
            d(i,j | j < N) = d(i,j-1) + (A[i][j] - Q[j]) * (A[i][j] - Q[j]);
            b(i,j | j = N) = select(gt(b(i-1,j), d(i,j-1)), d(i,j-1), b(i-1,j));
            k(i,j | j = N) = select(gt(b(i-1,j), d(i,j-1)), Row[i], k(i-1,j));
            t(i,j | j = N) = t(i-1,j) + sqrt(d(i,j-1));
        }
        input ((i,j) | 0 <= i < M, j = -1) : d(i,j) = 0;
        input ((i,j) | i = -1, N <= j <= N) : b(i,j) = inf;
        input ((i,j) | i = -1, N <= j <= N) : k(i,j) = -1;
        input ((i,j) | i = -1, N <= j <= N) : t(i,j) = 0;
        output Nearest[1] ((i,j) | i = M-1, N <= j <= N) : Nearest[0] = k(i,j);
        output Total[1] ((i,j) | i = M-1, N <= j <= N) : Total[0] = t(i,j);
        data Row = iota;";
    let (random, program) = (&mut Random(4), sure(text, Target::Cpu));
    for (name, m, n) in [("M", 3 * BLOCK + 9, 3), ("N", 3, 3 * BLOCK + 9)] {
        let inputs = inputs(random, &[("A", &[m, n]), ("Q", &[n])]);
        agree(&program, &inputs, name, 4, random);
    }
}

#[test]
fn positions_and_the_length_are_those_of_the_whole() {
    let text = "
        N = 4;
        input X[N]; input At[N];
        system ((i) | 0 <= i < N) { s(i) = s(i-1) + X[i] * At[i] / N; }
        input ((i) | i = -1) : s(i) = 100;
        output Y[N] ((i) | 0 <= i < N) : Y[i] = X[i] / s(N-1) + At[i];
        data At = iota;";
    let (random, program) = (&mut Random(5), sure(text, Target::Interp));
    let inputs = inputs(random, &[("X", &[BLOCK + 50])]);
    agree(&program, &inputs, "N", 4, random);
    let passes = |length| call(&program, &inputs).stream("N", length).unwrap().cut().passes;
    assert_eq!((passes(Some(9)), passes(None)), (1, 2));

    let ramp = sure(&text.replace("X[i] / s(N-1)", "X[i]"), Target::Interp);
    let cut = axis(&ramp, &inputs, "N").cut.unwrap();
    assert_eq!((cut.passes, cut.independent), (0, false));
    agree(&ramp, &inputs, "N", 2, random);
}

fn selection(held: &str, payload: &str, seed: &str) -> String {
    let spell = |step: &str| {
        step.replace('x', "X[i]")
            .replace('h', "h(i-1)")
            .replace('p', "p(i-1)")
            .replace("maX[i]", "max")
    };
    format!(
        "N = 4;
        input X[N]; input At[N];
        system ((i) | 0 <= i < N) {{ h(i) = {}; p(i) = {}; }}
        input ((i) | i = -1) : h(i) = {seed};
        input ((i) | i = -1) : p(i) = -1;
        output H[1] ((i) | i = N-1) : H[0] = h(i);
        output P[1] ((i) | i = N-1) : P[0] = p(i);
        data At = iota;",
        spell(held),
        spell(payload)
    )
}

#[test]
fn selections_keep_their_rules_for_ties_and_nans() {
    let forms = [
        ("select(gt(x, h), x, h)", "select(gt(x, h), At[i], p)"),
        ("select(gt(h, x), x, h)", "select(gt(h, x), 1 / x + At[i], p)"),
        ("select(gt(h, x), h, x)", "select(gt(h, x), p, At[i])"),
        ("select(gt(abs(h), abs(x)), h, x)", "select(gt(abs(h), abs(x)), p, At[i])"),
        ("max(h, x)", "select(gt(h, x), p, At[i])"),
        ("min(h, x)", "select(gt(x, 0), At[i], p)"),
        ("h + gt(x, 0)", "select(gt(x, 1), p, select(gt(p, x), p, x))"),
    ];
    let (random, values) = (&mut Random(6), [f32::NAN, 0.0, -0.0, 1.0, -1.0, 2.0, f32::INFINITY]);
    for (n, (held, payload)) in forms.into_iter().enumerate() {
        let compiled = [("1", Target::Cpu)].into_iter().filter(|_| n % 2 == 0);
        for (seed, target) in compiled.chain([("-inf", Target::Interp), ("1", Target::Interp)]) {
            let program = sure(&selection(held, payload, seed), target);
            for round in 0..60 {
                let (length, kinds) = (round % 15, 2 + random.below(6));
                let numbers = (0..length).map(|_| values[random.below(kinds)]).collect();
                agree(
                    &program,
                    &[Input { name: "X", shape: vec![length], numbers }],
                    "N",
                    2,
                    random,
                );
            }
        }
    }
}

#[test]
fn mlir_is_cut_along_its_leading_axis() {
    let text = "
        func.func @both(%x: vector<20000xf32>, %from: f32) -> (f32, f32) {
          %0 = vector.reduction <add>, %x, %from fastmath<reassoc> : vector<20000xf32> into f32
          %1 = vector.reduction <minimumf>, %x : vector<20000xf32> into f32
          return %0, %1 : f32, f32
        }";
    let (random, mut options) = (&mut Random(7), Options::default());
    options.order = Some(Order::Tree);
    let program = Program::from_source("both.mlir", text, &options).unwrap();
    let inputs = inputs(random, &[("x", &[20000]), ("from", &[])]);
    agree(&program, &inputs, "20000", 4, random);
}

#[test]
fn a_program_that_cannot_be_cut_says_why() {
    let random = &mut Random(8);
    let mut why = |program: Program, shapes: &[(&'static str, &[usize])]| {
        axis(&program, &inputs(random, shapes), "N").cut.unwrap_err().to_string()
    };
    let open = |name| Program::open(name, &Options::default()).unwrap();
    let backwards = NEIGHBOURS.replace("X[i-LAG]", "X[N-1-i]");
    let x: &[(_, &[usize])] = &[("X", &[9])];
    for (found, expected) in [
        (
            why(open("trsv"), &[("L", &[5, 5]), ("B", &[5])]),
            "`L` has that size along more than one axis",
        ),
        (why(sure(&backwards, Target::Cpu), x), "it reaches to any distance along `X`"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
}
