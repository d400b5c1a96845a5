//! Each operation, on the numbers that are hardest for it.

use super::{ELABORATE, along, call, data, hold, inspect, numbers, open};
use fastrand::Rng;
use foldwork::{Element, Precision};

/// One output for each formula of `a` and `b`.
fn elementwise(formulas: &[&str]) -> String {
    let region = "((i) | 0 <= i < N)";
    let outputs = formulas.iter().enumerate().map(|(n, formula)| {
        format!(
            "output Y{n}[N] {region} : Y{n}[i] = {};\n",
            formula.replace('@', "a(i)").replace('#', "b(i)")
        )
    });
    format!(
        "N = 1; input A[N]; input B[N];\nsystem {region} {{ a(i) = A[i]; b(i) = B[i]; }}\n{}",
        outputs.collect::<String>()
    )
}

/// `FOLDWORK_ROUNDS` makes it longer.
fn pairs() -> usize {
    10 * std::env::var("FOLDWORK_ROUNDS").map_or(60, |count| count.parse().unwrap())
}

/// The bits of a float: its exponent near an end, the middle or another's, and its fraction sparse or dense.
fn float(rng: &mut Rng, (exponent_bits, fraction_bits): (u32, u32), other: u64) -> u64 {
    let (top, ones) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    let near =
        [0, 0, top, top / 2, top / 4, other >> fraction_bits, other >> fraction_bits, rng.u64(..)]
            [rng.usize(..8)];
    let apart = [0, 0, 1, top, rng.u64(..30)][rng.usize(..5)];
    let bit = 1 << rng.u32(..fraction_bits);
    let fraction =
        [0, 1, ones, bit, ones - bit, other, other ^ bit, rng.u64(..), rng.u64(..)][rng.usize(..9)];
    (rng.u64(..2) << exponent_bits | near.wrapping_add(apart) & top) << fraction_bits
        | fraction & ones
}

fn floats(format: (u32, u32), count: usize) -> (Vec<u64>, Vec<u64>) {
    let mut rng = Rng::with_seed(7);
    let pair = |_| {
        let a = float(&mut rng, format, 0);
        (a, float(&mut rng, format, a))
    };
    (0..count).map(pair).unzip()
}

const ON_FLOATS: [&str; 11] = [
    "@ + #",
    "@ - #",
    "@ * #",
    "@ / #",
    "sqrt(@)",
    "-abs(@)",
    "gt(@, #)",
    "min(@, #)",
    "max(@, #)",
    "select(@, #, 0.1)",
    "@ + (i * 77 - 999)",
];

#[test]
#[ignore = "needs iverilog, verilator and yosys"]
fn floats_are_ieee() {
    let (program, options) = (open(&elementwise(&ON_FLOATS), None), along(&[1], &[]));
    let (a, b) = floats((8, 23), 2 * pairs());
    let single = |name, bits: &[u64]| {
        data(
            name,
            &bits.iter().map(|&x| f32::from_bits(x as u32)).collect::<Vec<_>>(),
            &[bits.len()],
        )
    };
    let singles = [single("A", &a), single("B", &b)];
    let (a, b) = floats((11, 52), pairs());
    let double = |name, bits: &[u64]| {
        data(name, &bits.iter().map(|&x| f64::from_bits(x)).collect::<Vec<_>>(), &[bits.len()])
    };
    for inputs in [singles, [double("A", &a), double("B", &b)]] {
        hold(&program, &inputs, &options);
        inspect(&program, &inputs, &options, ELABORATE);
    }
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn exp_and_log_have_the_bits_of_the_other_targets() {
    let mut x = vec![
        0.0,
        -0.0,
        1.0,
        f64::NAN,
        f64::INFINITY,
        -f64::INFINITY,
        1e-42,
        1e-310,
        88.8,
        -100.0,
        -740.0,
    ];
    x.extend((0..20).map(|n| f64::from(n * n) * 0.37 - 20.0));
    let inputs = [data("A", &x, &[x.len()]), data("B", &x, &[x.len()])];
    for precision in [Precision::F32, Precision::F64] {
        let program = open(&elementwise(&["exp(@)", "log(#)", "@ * exp(2)"]), Some(precision));
        hold(&program, &inputs, &along(&[1], &[]));
        inspect(&program, &inputs, &along(&[1], &[]), None);
    }
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn integers_wrap_and_keep_their_signs() {
    let formulas = [
        "@ + #",
        "@ - #",
        "@ * #",
        "@ / #",
        "-@",
        "abs(@)",
        "gt(@, #)",
        "min(@, #)",
        "max(@, -3)",
        "select(@, #, -7)",
        "@ * @ * # * # * 1000",
        "gt(@, 0) * -1 + i",
    ];
    let mut rng = Rng::with_seed(8);
    let mut edgy = || {
        (0..300)
            .map(|_| [0, 1, -1, 127, -128, i32::MIN, i32::MAX, rng.i32(..)][rng.usize(..8)])
            .collect::<Vec<_>>()
    };
    let (a, b) = (edgy(), edgy());
    let bytes: Vec<i8> = a.iter().map(|&n| n as i8).collect();
    let unsigned: Vec<u16> = b.iter().map(|&n| n as u16).collect();
    let (wide, narrow) = (
        [data("A", &a, &[300]), data("B", &b, &[300])],
        [data("A", &bytes, &[300]), data("B", &unsigned, &[300])],
    );
    for precision in [Precision::I32, Precision::I64] {
        let (program, options) = (open(&elementwise(&formulas), Some(precision)), along(&[1], &[]));
        for inputs in [&wide, &narrow] {
            hold(&program, inputs, &options);
            inspect(&program, inputs, &options, None);
        }
    }
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn stored_types_convert_as_casts_do() {
    let mut a: Vec<f64> = floats((11, 52), 200).0.into_iter().map(f64::from_bits).collect();
    a.extend(
        floats((8, 23), 200)
            .0
            .into_iter()
            .map(|bits| f64::from(f32::from_bits(bits as u32)) * 1.000_000_03),
    );
    a.extend([127.9, 128.0, -128.9, -129.0, 255.5, 256.0, -0.9, 2f64.powi(63), -(2f64.powi(63))]);
    let b: Vec<i16> = (0..a.len()).map(|n| (n * 7919) as i16).collect();
    let inputs = [data("A", &a, &[a.len()]), data("B", &b, &[a.len()])];
    let (program, mut options) =
        (open(&elementwise(&["@", "@", "@", "@", "#"]), None), along(&[1], &[]));
    let types = [
        ("Y0", Element::F32),
        ("Y1", Element::I8),
        ("Y2", Element::U8),
        ("Y3", Element::I64),
        ("B", Element::I16),
    ];
    options.stored = types.map(|(name, element)| (name.to_owned(), element)).into();
    let outputs = call(&program, &inputs).simulate(&options).unwrap().outputs;
    assert_eq!(
        numbers(&outputs[0]),
        a.iter().map(|&x| format!("{:?}", foldwork::Number::F32(x as f32))).collect::<Vec<_>>()
    );
    assert_eq!(
        outputs[1].as_slice::<i8>().unwrap(),
        a.iter().map(|&x| x as i8).collect::<Vec<_>>()
    );
    assert_eq!(
        outputs[2].as_slice::<u8>().unwrap(),
        a.iter().map(|&x| x as u8).collect::<Vec<_>>()
    );
    assert_eq!(
        outputs[3].as_slice::<i64>().unwrap(),
        a.iter().map(|&x| x as i64).collect::<Vec<_>>()
    );
    assert_eq!(
        outputs[4].as_slice::<f64>().unwrap(),
        b.iter().map(|&n| f64::from(n)).collect::<Vec<_>>()
    );
    inspect(&program, &inputs, &options, None);
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn a_narrow_output_has_the_low_bits() {
    let a: Vec<i32> = (0..100).map(|n| n * 7_919_731 - 400_000_000).collect();
    let inputs = [data("A", &a, &[100]), data("B", &a, &[100])];
    let (program, mut options) =
        (open(&elementwise(&["@ * 3 - max(#, 5)"]), Some(Precision::I32)), along(&[1], &[]));
    options.stored = vec![("Y0".to_owned(), Element::I8)];
    let outputs = call(&program, &inputs).simulate(&options).unwrap().outputs;
    assert_eq!(
        outputs[0].as_slice::<i8>().unwrap(),
        a.iter().map(|&n| (n * 3 - n.max(5)) as i8).collect::<Vec<_>>()
    );
    inspect(&program, &inputs, &options, None);
}
