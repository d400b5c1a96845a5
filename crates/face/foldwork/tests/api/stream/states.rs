//! States that do not belong together, and their stored form.

use super::{BLOCK, Random, merge_at_random, options};
use foldwork::{Options, Order, Precision, Program, State, Stream, Target};

const X: [f32; 3] = [1.0, -5.0, 3.0];

fn open(name: &str, change: impl FnOnce(&mut Options)) -> Program {
    let mut options = options(Target::Interp);
    change(&mut options);
    Program::open(name, &options).unwrap()
}

fn stream(program: &Program, length: Option<usize>) -> Stream<'_> {
    program.call().input("X", &X).stream("N", length).unwrap()
}

fn at(stream: &Stream, offset: usize) -> State {
    stream.reduce(offset, &[(&X).into()]).unwrap()
}

#[track_caller]
fn says<T: std::fmt::Debug>(result: Result<T, foldwork::Error>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}

#[test]
fn pieces_must_make_up_the_whole() {
    let sum = open("sum", drop_options);
    let mut own = stream(&sum, Some(9));
    says(own.merge(at(&own, 4), at(&own, 0)), "the states of 0..3 and 4..7 leave a gap");
    says(own.merge(at(&own, 0), at(&own, 2)), "the states of 0..3 and 2..5 overlap");
    says(own.reduce(7, &[(&X).into()]), "the piece 7..10 goes past the end, at 9");
    says(own.reduce(0, &[(&[1.0f64]).into()]), "this piece of `X` is f64, not f32");
    says(own.reduce(0, &[]), "a piece has one array for each of X, not 0 in all");
    says(own.advance(at(&own, 0)), "the state covers 0..3, not all of 0..9");
    says(own.finish(), "the stream cannot finish yet: 0 of 1 passes have ended");
}

fn drop_options(_: &mut Options) {}

#[test]
fn states_of_other_streams_are_refused() {
    let sum = open("sum", drop_options);
    let own = stream(&sum, None);
    for (other, length, difference) in [
        (open("asum", drop_options), None, "by another program, or along another axis"),
        (open("sum", |options| options.order = Some(Order::Any)), None, "in another order"),
        (
            open("sum", |options| options.precision = Some(Precision::F64)),
            None,
            "in f64: to add to it, compile the program in that type",
        ),
        (open("sum", drop_options), Some(6), "for another length"),
    ] {
        let state = at(&stream(&other, length), 3);
        says(own.merge(at(&own, 0), state), &format!("the state was made {difference}"));
    }

    let dot = open("dot", drop_options);
    let [a, b] = [1.0, 2.0].map(|y| {
        dot.call().input("X", &X).set("Y", foldwork::Number::F64(y)).stream("N", None).unwrap()
    });
    says(
        a.merge(at(&a, 0), at(&b, 3)),
        "the state was made with other sizes, settings or uncut inputs",
    );

    let variance = open("variance", drop_options);
    let (mut a, mut b) = (stream(&variance, Some(3)), stream(&variance, Some(3)));
    let early = at(&a, 0);
    a.advance(early.clone()).unwrap();
    says(a.advance(early), "the state is of pass 0, and the stream is in pass 1");
    b.advance(b.reduce(0, &[(&[0.0f32; 3]).into()]).unwrap()).unwrap();
    says(a.advance(at(&b, 0)), "the state was made from other results of the earlier passes");
}

#[test]
fn a_state_is_small_and_forgets_how_it_was_merged() {
    let (random, sum) = (&mut Random(9), Program::open("sum", &Options::default()).unwrap());
    let (x, own) = (random.numbers(40 * BLOCK), stream(&sum, None));
    let whole = own.reduce(5, &[(&x).into()]).unwrap().to_bytes();
    assert!(whole.len() < 4 * BLOCK + 1000);
    for _ in 0..10 {
        let reduce =
            |ends: &[usize]| own.reduce(5 + ends[0], &[x[ends[0]..ends[1]].into()]).unwrap();
        let states = random.cuts(x.len()).windows(2).map(reduce).collect();
        assert!(merge_at_random(&own, states, random).to_bytes() == whole);
    }
}

const SAMPLE: &str = "
    N = 4;
    input X[N]; input At[N];
    system ((i) | 0 <= i < N) {
        s(i) = s(i-1) + X[i];
        m(i) = select(gt(X[i], m(i-1)), X[i], m(i-1));
        k(i) = select(gt(X[i], m(i-1)), At[i], k(i-1));
    }
    input ((i) | i = -1) : s(i) = 0;
    input ((i) | i = -1) : m(i) = 0;
    input ((i) | i = -1) : k(i) = -1;
    output S[1] ((i) | i = N-1) : S[0] = s(i);
    output K[1] ((i) | i = N-1) : K[0] = k(i);
    data At = iota;";

/// If this fails, the format has changed, and needs a new version.
#[test]
fn the_stored_form_is_pinned() {
    let program = super::sure(SAMPLE, Target::Interp);
    let mut x = vec![1.0f32; BLOCK + 3];
    x[7] = 2.0;
    let state = stream(&program, None).reduce(BLOCK - 1, &[(&x).into()]).unwrap();
    let bytes = state.to_bytes();
    let words: Vec<u64> =
        bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
    let bits = |x: f32| u64::from(x.to_bits());
    let (one, two) = (bits(1.0), bits(2.0));
    #[rustfmt::skip]
    let expected = [
        u64::from_le_bytes(*b"FOLDWORK"), 1,
        words[2], 11449554813362362783, 9784848918956707219, 11962772403274581464, u64::MAX,
        3244421341483603138, 3244421341483603138,
        0, 8191, 16386,                                    // the pass, and the positions
        8191, 8191, 1, 0,   16386, 16386, 1, 0,            // no ends
        1,                                                 // one fold
        8191, 8192, 1, 4, one,                             // its head
        1, 1, 2, 5, bits(8193.0), 8198, two, two, 8198,    // one run: the sum, then the winner
        16384, 16386, 1, 8, one << 32 | one,               // its tail
    ];
    assert_eq!(words[..words.len() - 1], expected);

    assert_eq!(State::from_bytes(&bytes).unwrap().range(), BLOCK - 1..2 * BLOCK + 2);
    says(State::from_bytes(b"\x93NUMPY"), "these bytes are not a Foldwork state");
    for at in 8..bytes.len() {
        says(State::from_bytes(&bytes[..at]), "the state is damaged or cut short");
        let mut changed = bytes.clone();
        changed[at] ^= 2;
        let error = State::from_bytes(&changed).unwrap_err().to_string();
        assert_eq!(error.contains("format version"), at < 16, "{error}");
    }
}
