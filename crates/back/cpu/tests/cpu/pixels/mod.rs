//! Filters, compiled, against the interpreter on the kernel as the front end left it.

mod passes;
mod sanitizers;

use crate::support::{Array, Outputs, assert_same, call, compile, compilers, interpret, pick};
use fastrand::Rng;
use foldwork_ir::{BufferId, Value, Verified};
use foldwork_mfg::{Filter, Package, Settings};
use foldwork_passes::pipeline;

/// One pixel, a column, a row, and widths on each side of the vectors' 4, 8 and 16 lanes.
const SIZES: [(u32, u32); 14] = [
    (1, 1),
    (1, 6),
    (2, 2),
    (3, 3),
    (4, 1),
    (5, 2),
    (7, 1),
    (8, 1),
    (9, 2),
    (15, 1),
    (16, 1),
    (17, 2),
    (33, 1),
    (53, 4),
];

struct Subject {
    text: String,
    filter: Filter,
    plain: Verified,
}

/// The parameters and the images of one run.
struct Run {
    params: Vec<Value>,
    inputs: Vec<Array>,
}

impl Subject {
    fn new(text: &str) -> Subject {
        let package = Package::from_text("test.mfg", text);
        let filter = foldwork_mfg::compile(&package, "en")
            .unwrap_or_else(|errors| panic!("{text}\n{}", package.source().render(&errors)));
        let plain = filter.kernel.clone().verify().unwrap();
        Subject { text: text.to_owned(), filter, plain }
    }

    /// After the passes that all targets share.
    fn optimised(&self) -> Verified {
        pipeline::run(self.filter.kernel.clone(), &pipeline::Target::Cpu.passes()[..3]).unwrap()
    }

    /// `p` is the parameter of that name, if there is one.
    fn params(&self, (width, height): (u32, u32), p: i32) -> Vec<Value> {
        let mut settings = Settings::default();
        settings.values.insert("p".into(), foldwork_mfg::Value::Integer(p));
        self.filter
            .arguments(width, height, &settings)
            .into_iter()
            .map(|(_, value)| value)
            .collect()
    }

    fn run(&self, rng: &mut Rng, size: (u32, u32)) -> Run {
        let params = self.params(size, rng.i32(-1..6));
        let image = |input: BufferId| {
            let ty = self.plain.arena[input].ty;
            let mut pixel = || {
                [0; 8].map(|_| {
                    let any = rng.u8(..);
                    pick(rng, &[0, 255, any, any])
                })
            };
            let pixels: Vec<Value> = (0..size.0 * size.1)
                .map(|_| Value::from_bits(ty, u64::from_le_bytes(pixel())))
                .collect();
            Array::new(ty, &pixels, rng.usize(..16))
        };
        Run { params, inputs: self.plain.inputs().map(image).collect() }
    }

    #[track_caller]
    fn assert_right(&self, run: &Run, found: &[Outputs], how: &str) {
        let expected = interpret(&self.plain, &run.params, &run.inputs);
        for found in found {
            assert_same(&self.plain, found, &expected, || {
                format!("{how}, {:?}\n{}", run.params, self.text)
            });
        }
    }

    fn check_compiled(&self, kernel: &Verified, cc: &str, sizes: &[(u32, u32)]) {
        let (library, rng) = (compile(kernel, cc), &mut Rng::with_seed(7));
        for &size in sizes {
            let run = self.run(rng, size);
            self.assert_right(&run, &[call(&library, kernel, &run.params, &run.inputs, 1)], cc);
        }
    }
}

fn gallery() -> Vec<Subject> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/MFG");
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "mfg"));
    paths.sort();
    assert!(paths.len() >= 8);
    paths.iter().map(|path| Subject::new(&std::fs::read_to_string(path).unwrap())).collect()
}

/// Set `FOLDWORK_ROUNDS` for a longer run.
fn seeds(first: u64, count: u64) -> std::ops::Range<u64> {
    first..first + std::env::var("FOLDWORK_ROUNDS").map_or(count, |rounds| rounds.parse().unwrap())
}

/// Half of them skip the idioms, which would leave few loops and local tensors.
fn check_generated(cc: &str, seeds: std::ops::Range<u64>) {
    for (seed, cc) in seeds.zip(compilers(cc).iter().cycle()) {
        let subject = Subject::new(&foldwork_stress::stencils(seed));
        let kernel = if seed % 2 == 0 { subject.optimised() } else { subject.plain.clone() };
        subject.check_compiled(&kernel, cc, &SIZES);
    }
}

#[test]
fn generated_filters_give_the_interpreters_bits() {
    check_generated("cc", seeds(0, 6));
}

#[test]
#[ignore = "needs clang"]
fn generated_filters_give_the_interpreters_bits_under_clang() {
    check_generated("clang", seeds(1000, 3));
}

#[test]
fn the_gallery_gives_the_interpreters_bits() {
    for (subject, cc) in gallery().iter().zip(compilers("cc").iter().cycle()) {
        subject.check_compiled(&subject.optimised(), cc, &[(1, 1), (3, 2), (17, 1), (41, 3)]);
    }
}

/// Each takes a path through the back end that depends on the vector's width.
const WIDTH_DEPENDENT: &str = "
    @param_i32 p(SLIDER, min=-1, max=5, init=1)
    def steps by [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4, 3, 3, 8, 3, 2, 7, 9, 5]
    let edge = sampler<input_u8>(address=.ClampToEdge)
    def result_u8 |x, y| {
      let [b, g, r, a] = i32(input_u8(x, y))
      let curved = i32(to_u8color(to_lbgra(input_u8(x, y))).x) + i32(1000.0 * sin(f32(g)))
      let large = (b - 128) * 16777216 + g
      let divided = large / (r % 5 - 2) + large % (a - 1) + (g - r) / (p - 1) + i32(u32(large) / u32(a))
      let near = i32(edge(x / p + 1, y - 1).y) + i32(edge(x - 2, y).x) + i32(edge(b, g).z)
      let uneven = rsum(x - b % 3..<x + g % 4) |i| { i32(input_u8(i, y).w) * steps(i & 31) }
      u8[curved, divided + divided / 65536, near, uneven]
    }";

fn check_every_width(cc: &str) {
    let subject = Subject::new(WIDTH_DEPENDENT);
    for cc in compilers(cc) {
        subject.check_compiled(&subject.plain, &cc, &[&SIZES[..], &[(64, 16)]].concat());
    }
}

#[test]
fn lookups_gathers_and_divisions_at_every_width() {
    check_every_width("cc");
}

#[test]
#[ignore = "needs clang"]
fn lookups_gathers_and_divisions_at_every_width_under_clang() {
    check_every_width("clang");
}

#[test]
fn extremes_keep_their_rules_for_zeros_and_nans() {
    // Each is 0, -0 or NaN at some levels.
    let values = [
        "f32(b)",
        "f32(g) / 255.0",
        "f32(r) * -1.0",
        "f32(a) / f32(b)",
        "(f32(g) - 255.0) * 0.0",
        "fract(f32(r) / f32(a))",
    ];
    let pairs =
        values.iter().enumerate().flat_map(|(n, a)| values[..n].iter().map(move |b| (a, b)));
    let classes: Vec<String> =
        pairs.map(|(a, b)| format!("class(min({a}, {b})) + 3 * class(max({a}, {b}))")).collect();
    let sums: Vec<String> = classes
        .chunks(4)
        .map(|chunk| chunk.iter().fold("0".into(), |sum, class| format!("({sum}) * 3 + {class}")))
        .collect();
    let subject = Subject::new(&format!(
        "fn class |f: f32| {{ 1 + (1.0 / f < 0.0) - isnan(f) }}
         def result_u8 |x, y| {{\nlet [b, g, r, a] = input_u8(x, y)\nu8[{}]\n}}",
        sums.join(", ")
    ));
    subject.check_compiled(&subject.plain, "cc", &[(64, 8)]);
}

#[test]
fn bands_of_fused_stages_do_not_show() {
    let subject = Subject::new(include_str!("../../../../../../docs/MFG/gaussian_blur.mfg"));
    let (kernel, run) = (subject.optimised(), subject.run(&mut Rng::with_seed(1), (200, 601)));
    let library = compile(&kernel, "cc");
    let on = |threads| call(&library, &kernel, &run.params, &run.inputs, threads);
    let alone = on(1);
    for threads in [2, 3, 64] {
        assert_same(&kernel, &on(threads), &alone, || format!("{threads} threads"));
    }
}
