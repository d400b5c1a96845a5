//! Random uniform systems: any direction, slanted cuts, carried operands, and outputs
//! that read anywhere; each under a random projection, on an array of a random size.

use super::{ELABORATE, along, call, data, hold, inspect, open};
use fastrand::Rng;
use foldwork::Precision;

const INDICES: [&str; 4] = ["i", "j", "k", "l"];
const VARIABLES: [&str; 3] = ["c", "a", "b"];

struct Maker {
    rng: Rng,
    sizes: Vec<i64>,
    /// For each axis, the way that taps look along it.
    signs: Vec<i64>,
}

impl Maker {
    fn new(seed: u64) -> Maker {
        let mut rng = Rng::with_seed(seed);
        let rank = rng.choice([1, 2, 2, 2, 2, 3, 3, 3, 4]).unwrap();
        let sizes = (0..rank).map(|_| rng.i64(1..=[9, 7, 4, 3][rank - 1])).collect();
        let signs = (0..rank).map(|_| rng.choice([-1, -1, 1]).unwrap()).collect();
        Maker { rng, sizes, signs }
    }

    fn spec(&mut self) -> String {
        let (rank, count) = (self.sizes.len(), self.rng.usize(1..=3));
        let point = INDICES[..rank].join(",");
        let sides = |maker: &Maker, pinned: Option<(usize, i64)>, halo: i64| {
            let side = |axis: usize| match pinned {
                Some((own, plane)) if own == axis => format!("{} = {plane}", INDICES[axis]),
                Some((own, _)) if own < axis => {
                    format!("{} <= {} < {}", -halo, INDICES[axis], maker.sizes[axis] + halo)
                }
                _ => format!("0 <= {} < {}", INDICES[axis], maker.sizes[axis]),
            };
            format!("(({point}) | {})", (0..rank).map(side).collect::<Vec<_>>().join(", "))
        };
        let domain = sides(self, None, 0);
        let mut text = format!("input X[40];\nsystem {domain} {{\n");
        for (n, name) in VARIABLES[..count].iter().enumerate() {
            if self.rng.u8(..3) == 0 {
                text += &format!("  {name}({point}) = {};\n", self.tap(n, true));
                continue;
            }
            for cut in self.cuts() {
                text += &format!("  {name}({point}{cut}) = {};\n", self.value(n, count));
            }
        }
        text += "}\n";
        for (name, axis, depth) in VARIABLES[..count].iter().flat_map(|name| {
            (0..rank).flat_map(move |axis| [1, 2].map(|depth| (name, axis, depth)))
        }) {
            let plane = if self.signs[axis] < 0 { -depth } else { self.sizes[axis] - 1 + depth };
            let last = INDICES[rank - 1];
            let value = [format!("X[2*i+{last}+8]"), format!("X[i+2] - {last}"), "3".to_owned()]
                [self.rng.usize(..3)]
            .clone();
            text += &format!(
                "input {} : {name}({point}) = {value};\n",
                sides(self, Some((axis, plane)), 2)
            );
        }
        let shape: String = self.sizes.iter().map(|size| format!("[{size}]")).collect();
        let (element, axis) = (INDICES[..rank].join("]["), self.rng.usize(..rank));
        let is_flat = self.sizes[axis] == 1;
        let end = sides(
            self,
            (!is_flat)
                .then_some((axis, if self.signs[axis] < 0 { self.sizes[axis] - 1 } else { 0 })),
            0,
        );
        let far = format!(
            "c({})",
            self.sizes.iter().map(|size| (size - 1).to_string()).collect::<Vec<_>>().join(",")
        );
        text +=
            &format!("output E{shape} {end} : E[{element}] = {}({point});\n", VARIABLES[count - 1]);
        text + &match self.rng.u8(..5) {
            0 => format!(
                "output Y{shape} {domain} : Y[{element}] = c({point}) + {};\n",
                self.value(count, count)
            ),
            1 => format!("output Y{shape} {domain} : Y[{element}] = c({point}) - {far};\n"),
            2 => format!("output Y[{}] {domain} : Y[i] = c({point});\n", self.sizes[0] + 1),
            _ => String::new(),
        }
    }

    /// Constraints that part the domain among one, two or three equations.
    fn cuts(&mut self) -> Vec<String> {
        let terms = INDICES[..self.sizes.len()]
            .iter()
            .map(|index| format!("{}*{index}", self.rng.choice([-1, 0, 1, 1, 2]).unwrap()));
        let (form, level) = (terms.collect::<Vec<_>>().join(" + "), self.rng.i64(0..4));
        let relations: &[&str] = match self.rng.u8(..5) {
            0 => &["<", "=", ">"],
            1 => &[">=", "<"],
            _ => return vec![String::new()],
        };
        relations.iter().map(|relation| format!(" | {form} {relation} {level}")).collect()
    }

    fn value(&mut self, own: usize, count: usize) -> String {
        let mut value = self.rng.choice(["1", "X[i]", "-3"]).unwrap().to_owned();
        for _ in 0..self.rng.usize(1..=3) {
            let variable = self.rng.usize(..count);
            let tap = self.tap(variable, variable >= own);
            value = match self.rng.u8(..5) {
                0 => format!("({value}) * 3 - {tap}"),
                1 => format!("select(gt({tap}, 1), {value}, -{tap})"),
                2 => format!("max({value}, {tap} / 3) + min({tap}, 2)"),
                _ => format!("{value} + {tap}"),
            };
        }
        value
    }

    fn tap(&mut self, variable: usize, must_move: bool) -> String {
        let moved = must_move.then(|| self.rng.usize(..self.sizes.len()));
        let coordinates = (0..self.sizes.len()).map(|axis| {
            let distance =
                self.rng.choice([0, 0, 0, 0, 1, 1, 2]).unwrap().max(i64::from(moved == Some(axis)));
            format!("{}{:+}", INDICES[axis], distance * self.signs[axis])
        });
        format!("{}({})", VARIABLES[variable], coordinates.collect::<Vec<_>>().join(","))
    }
}

#[test]
#[ignore = "needs iverilog, verilator and yosys"]
fn arrays_agree_with_the_interpreter_and_the_report() {
    let rounds: u64 = std::env::var("FOLDWORK_ROUNDS").map_or(40, |count| count.parse().unwrap());
    let mut tiled = 0;
    for seed in 0..rounds {
        let mut maker = Maker::new(seed);
        let (text, rank, rng) = (maker.spec(), maker.sizes.len(), &mut maker.rng);
        let program =
            open(&text, Some(if seed % 5 == 0 { Precision::F32 } else { Precision::I32 }));
        let inputs = [data("X", &(0..40).map(|_| rng.i8(..)).collect::<Vec<_>>(), &[40])];
        let mut direction: Vec<i64> =
            (0..rank).map(|_| rng.choice([0, 0, 0, 0, 1, 1, -1, 2]).unwrap()).collect();
        direction[rng.usize(..rank)] = 1;
        let array: Vec<i64> = (1..rank).map(|_| rng.i64(1..=3)).collect();
        let mut options = along(&direction, if rng.u8(..3) == 0 { &[] } else { &array });
        (options.schedule.chain, options.schedule.no_flux) = (rng.bool(), rng.bool());
        if call(&program, &inputs)
            .verilog(&options)
            .is_err_and(|error| error.to_string().contains("tiles cannot run"))
        {
            options.schedule.array = None;
        }
        tiled += u64::from(hold(&program, &inputs, &options)["tiles"] != 1);
        inspect(&program, &inputs, &options, ELABORATE.filter(|_| seed % 4 == 0));
    }
    assert!(tiled * 5 > rounds, "{tiled}");
}
