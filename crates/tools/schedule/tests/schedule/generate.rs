//! Random systems: piecewise variables, slanted cuts, uniform and affine taps, any direction.

use crate::{case, system, try_system};
use fastrand::Rng;
use foldwork_sure::System;
use std::sync::LazyLock;

const INDICES: [&str; 6] = ["i", "j", "k", "l", "m", "n"];
const VARIABLES: [&str; 3] = ["c", "a", "b"];
const CASES: [&str; 8] = [
    "ramp_distance",
    "fir",
    "fed_horner",
    "inside_face",
    "product",
    "same_point",
    "shear",
    "spread",
];
const FACTORISATIONS: [&str; 3] = [
    include_str!("../../../../../docs/SURE/cholesky.sure"),
    include_str!("../../../../../docs/SURE/lu.sure"),
    include_str!("../../../../../docs/SURE/qr.sure"),
];

/// Each with its text. They are made once, since checking them takes longer than the tests do.
/// Set `FOLDWORK_ROUNDS` for more.
pub(crate) static SYSTEMS: LazyLock<Vec<(String, System)>> = LazyLock::new(|| {
    let count = std::env::var("FOLDWORK_ROUNDS").map_or(150, |count| count.parse().unwrap());
    let texts = (0..).map(|seed| Maker::new(seed).spec());
    let generated = texts.filter_map(|text| match try_system(&text, &[]) {
        Ok(system) => Some((text, system)),
        Err(errors) if errors.contains("itself") || errors.contains("cycle") => None,
        Err(errors) => panic!("{errors}"),
    });
    let cases = CASES.map(|name| (case(name), system(&case(name), &[])));
    let factorisations = FACTORISATIONS.map(|text| (text.to_owned(), system(text, &[])));
    cases.into_iter().chain(factorisations).chain(generated.take(count)).collect()
});

struct Maker {
    rng: Rng,
    sizes: Vec<i64>,
    /// For each axis, the steps that a tap may take along it.
    steps: Vec<Vec<i64>>,
    is_affine: bool,
}

impl Maker {
    fn new(seed: u64) -> Maker {
        let mut rng = Rng::with_seed(seed);
        let rank = rng.choice([1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 6]).unwrap();
        let largest = [9, 6, 4, 3, 2, 2][rank - 1];
        let sizes = (0..rank).map(|_| rng.i64(1..=largest)).collect();
        let choices: [&[i64]; 6] = [&[-1], &[-1], &[-1], &[1], &[1], &[-1, 1]];
        let steps = (0..rank).map(|_| rng.choice(choices).unwrap().to_vec()).collect();
        Maker { is_affine: rng.u8(..3) == 0, rng, sizes, steps }
    }

    fn spec(&mut self) -> String {
        let rank = self.sizes.len();
        let point = INDICES[..rank].join(",");
        let inside: Vec<String> = (0..rank).map(|axis| self.range(axis, false)).collect();
        let region = format!("(({point}) | {})", inside.join(", "));
        let count = self.rng.usize(1..=3);
        let mut text = format!("input X[64];\nsystem {region} {{\n");
        for (n, name) in VARIABLES[..count].iter().enumerate() {
            for cut in self.cuts() {
                text += &format!("  {name}({point}{cut}) = {};\n", self.value(n, count));
            }
        }
        text += "}\n";
        for name in &VARIABLES[..count] {
            for (axis, step) in (0..rank).flat_map(|k| self.steps[k].iter().map(move |&s| (k, s))) {
                let mut sides: Vec<_> = (0..rank).map(|k| self.range(k, k > axis)).collect();
                let plane = if step < 0 { -1 } else { self.sizes[axis] };
                sides[axis] = format!("{} = {plane}", INDICES[axis]);
                let (sides, value) = (sides.join(", "), format!("X[i+1] - {}", INDICES[rank - 1]));
                text += &format!("input (({point}) | {sides}) : {name}({point}) = {value};\n");
            }
        }
        let shape: String = self.sizes.iter().map(|size| format!("[{size}]")).collect();
        let (element, value) = (INDICES[..rank].join("]["), self.value(count, count));
        text += &format!("output Y{shape} {region} : Y[{element}] = {value};\n");
        text += &format!("output Z[{}] {region} : Z[i] = c({point});\n", self.sizes[0] + 1);
        text + "data X = iota;\n"
    }

    fn range(&self, axis: usize, with_halo: bool) -> String {
        let halo = i64::from(with_halo);
        format!("{} <= {} < {}", -halo, INDICES[axis], self.sizes[axis] + halo)
    }

    /// Constraints that part the domain among one, two or three equations.
    fn cuts(&mut self) -> Vec<String> {
        let mut term =
            |index: &str| format!("{}*{index}", self.rng.choice([-1, 0, 1, 1, 2]).unwrap());
        let form = INDICES[..self.sizes.len()].iter().map(|index| term(index)).collect::<Vec<_>>();
        let (form, level) = (form.join(" + "), self.rng.i64(0..3));
        let relations: &[&str] = match self.rng.u8(..5) {
            0 => &["<", "=", ">"],
            1 => &[">=", "<"],
            _ => return vec![String::new()],
        };
        relations.iter().map(|relation| format!(" | {form} {relation} {level}")).collect()
    }

    fn value(&mut self, own: usize, count: usize) -> String {
        let mut value = self.rng.choice(["0.5", "X[i]", "3"]).unwrap().to_owned();
        for _ in 0..self.rng.choice([0, 1, 1, 2, 2, 3]).unwrap() {
            let tap = self.tap(own, count);
            value = match self.rng.u8(..6) {
                0 => format!("{value} + {tap}"),
                1 => format!("({value}) * 0.25 - {tap}"),
                2 => format!("select(gt({tap}, 1), {value}, -{tap})"),
                3 => format!("max({value}, {tap} / 3) + min({tap}, 2)"),
                4 => format!("sqrt(abs({tap})) + {value}"),
                _ => format!("{tap} * 0.75 + {value}"),
            };
        }
        value
    }

    /// A variable reads an earlier one anywhere, and any other at least one step away.
    fn tap(&mut self, own: usize, count: usize) -> String {
        let (rank, variable) = (self.sizes.len(), self.rng.usize(..count));
        let moved = (variable >= own).then(|| self.rng.usize(..rank));
        let coordinate = |axis: usize| {
            let (index, size) = (INDICES[axis], self.sizes[axis]);
            let other = self.rng.usize(..rank);
            match self.rng.u8(..9) {
                n if n < 3 || moved == Some(axis) => {
                    format!("{index}{:+}", self.rng.choice(&self.steps[axis]).unwrap())
                }
                3 if self.is_affine => self.rng.i64(0..size).to_string(),
                4 if self.is_affine => format!("{} - {index}", size - 1),
                5 if self.is_affine && self.sizes[other] <= size => INDICES[other].to_owned(),
                _ => index.to_owned(),
            }
        };
        let coordinates: Vec<String> = (0..rank).map(coordinate).collect();
        format!("{}({})", VARIABLES[variable], coordinates.join(", "))
    }
}
