//! States that releases have stored, which every later release must go on with. Never write the
//! files anew.

use foldwork::{Array, Options, Precision, Program, State, View};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// Each state is of the positions before this one, unless its name says otherwise.
const CUT: usize = 8200;

fn wholes() -> Vec<i64> {
    (0..20_000).map(|n| n * 7919 % 1013 - 506).collect()
}

fn floats() -> Vec<f32> {
    wholes().iter().map(|&n| (n as f64 / 7.0) as f32).collect()
}

fn bytes(name: &str) -> Vec<u8> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/stream/stored");
    std::fs::read(format!("{folder}/{name}.state")).unwrap()
}

fn stored(name: &str) -> State {
    State::from_bytes(&bytes(name)).unwrap()
}

fn open(name: &str, precision: Option<Precision>) -> Program {
    let mut options = Options::default();
    options.precision = precision;
    Program::open(name, &options).unwrap()
}

/// Adds the rest of the data to a state, and takes any later pass over all of it.
fn resume(program: &Program, state: State, all: View, rest: View) -> Vec<Array> {
    let mut stream = program.call().input("X", all.clone()).stream("N", None).unwrap();
    let whole = stream.merge(state, stream.reduce(CUT, &[rest]).unwrap()).unwrap();
    stream.advance(whole).unwrap();
    if stream.cut().passes > 1 {
        stream.advance(stream.reduce(0, &[all]).unwrap()).unwrap();
    }
    stream.finish().unwrap()
}

#[test]
fn states_of_floats_give_the_bits_that_they_gave() {
    let x = floats();
    for (name, expected) in [
        ("asum", 723600.56f32.to_le_bytes().to_vec()),
        ("iamax", 0i64.to_le_bytes().to_vec()),
        ("variance", 1745.2994f32.to_le_bytes().to_vec()),
        ("mean", (0.00995713f32).to_le_bytes().to_vec()),
        ("nrm2", 5908.129f32.to_le_bytes().to_vec()),
    ] {
        let outputs = resume(&open(name, None), stored(name), (&x).into(), x[CUT..].into());
        assert_eq!(outputs[0].bytes(), expected, "{name}");
    }
}

#[test]
fn a_second_pass_goes_on() {
    let (x, variance) = (floats(), open("variance", None));
    let mut stream = variance.call().input("X", &x).stream("N", Some(x.len())).unwrap();
    stream.advance(stored("variance_mean")).unwrap();
    let rest = stream.reduce(CUT, &[x[CUT..].into()]).unwrap();
    stream.advance(stream.merge(stored("variance_second_pass"), rest).unwrap()).unwrap();
    assert_eq!(stream.finish().unwrap()[0].as_slice(), Some(&[1745.2994f32][..]));
}

#[test]
fn a_state_of_integers_keeps_the_type_that_it_was_computed_in() {
    let (x, sum) = (wholes(), open("sum", None));
    let mut stream = sum.call().input("X", &x).stream("N", None).unwrap();
    stream.advance(stored("sum_of_int64")).unwrap();
    let expected = x[..CUT].iter().sum::<i64>() as f64;
    assert_eq!(stream.finish().unwrap()[0].as_slice(), Some(&[expected][..]));

    let sum = open("sum", Some(Precision::F64));
    let outputs = resume(&sum, stored("sum_of_int64"), (&x).into(), x[CUT..].into());
    assert_eq!(outputs[0].as_slice(), Some(&[x.iter().sum::<i64>() as f64][..]));
}

#[test]
fn the_release_that_wrote_a_state_does_not_matter() {
    let (x, mut bytes) = (floats(), bytes("asum"));
    bytes[16..24].copy_from_slice(&xxh3_64(b"0.0.1").to_le_bytes());
    let (rest, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = xxh3_64(rest).to_le_bytes();
    let (asum, state) = (open("asum", None), State::from_bytes(&bytes).unwrap());
    let outputs = resume(&asum, state, (&x).into(), x[CUT..].into());
    assert_eq!(outputs[0].as_slice(), Some(&[723600.56f32][..]));
}

/// A state names its program by the text, so not even a comment in these may change.
#[test]
fn the_texts_that_states_name_are_pinned() {
    let names = "amax asum axpy dot gemv gemv_t ger iamax logsumexp matmul mean nrm2 nrm2_safe \
        nrm2_scaled rot scal softmax sum variance";
    let mut hash = Xxh3Default::new();
    names.split(' ').for_each(|name| hash.update(open(name, None).text().as_bytes()));
    assert_eq!(hash.digest(), 4874877404034966033);
}

/// Its record has the program's variables and the end of its arrays, in the compiler's order.
#[test]
fn a_scan_and_a_window_go_on() {
    let text = "import numpy as np
def both(x):
    out, level, total = np.empty(len(x)), 0.0, 0.0
    for i in range(len(x)):
        level += 0.25 * (x[i] - level)
        top = -np.inf
        for j in range(max(0, i - 30), i + 1):
            top = max(top, x[j])
        out[i] = top - level
    for v in x:
        total += v
    return out, total
";
    let (x, program) =
        (floats(), Program::from_source("both.py", text, &Options::default()).unwrap());
    let mut stream = program.call().input("x", &x).stream("N", None).unwrap();
    let (whole, parts) = stream.scan(Some(stored("scan")), &[x[CUT..].into()]).unwrap();
    stream.advance(whole).unwrap();
    let (last, expected) = (stream.finish().unwrap(), program.call().input("x", &x).run().unwrap());
    let rest = [parts[0].bytes(), last[0].bytes()].concat();
    assert!(rest.len() >= 8 * (x.len() - CUT) && expected[0].bytes().ends_with(&rest));
    assert_eq!(last[1].bytes(), expected[1].bytes());
}
