//! Random `.sure` folds along one axis of up to three, in many spellings. All are sound at every size.

use crate::pick;
use fastrand::Rng;

/// In a step, `$` is the state, `@` a new term, `=` the step's own term, and `#` the previous value
/// of some state. After a `;` comes a second state, in which `^` is the first.
const STEPS: &[&str] = &[
    "$ + @",
    "$ + @",
    "$ + @ * @",
    "@ * @ + $",
    "$ - @",
    "$ - -@",
    "@ + $ + @",
    "$ + (@ - @)",
    "$ + gt(@, @)",
    "$ + 1",
    "select(gt(@, 0), $ + @, $)",
    "select(@, $ - @, @ + $)",
    "$ * @",
    "@ - $",
    "max($, @)",
    "min(@, $)",
    "max(max($, @), @)",
    "select(gt(=, $), =, $)",
    "select(gt($, =), $, =)",
    "select(gt($, =), =, $)",
    "select(gt(=, $), $, =)",
    "select(gt(abs(=), abs($)), =, $)",
    "select(gt(@, 1), @, $)",
    "select(gt($, -1), $, select(gt(@, 1), I[k], -1))",
    "select(gt(=, $), =, $); select(gt(=, ^), I[k], $)",
    "select(gt($, =), $, =); select(gt(^, =), $, I[k])",
    "max($, =); select(gt(=, ^), @, $)",
    "min($, =); select(gt(=, ^), $, I[k])",
    "min(=, $); select(gt(^, =), I[k], $)",
    "max($, =); max($, min(^, =))",
    "max($, =); max($, ^ - =)",
    "max($ + =, =); max($, max(^ + =, =))",
    "$ + =; min($, ^)",
    "$ + @; $ + ^",
    "$ * T[0] + @",
    "$ * @ + @",
    "min($ + @, @)",
    "($ + 1) * gt(@, 0)",
    "# + @",
    "max($, # + @)",
    "$ + # * @",
];

/// The first eight do not round small whole numbers.
const TERMS: &[&str] = &[
    "(@ + @)",
    "(@ - @)",
    "(@ * @)",
    "abs(@)",
    "-@",
    "max(@, @)",
    "gt(@, @)",
    "select(gt(@, @), @, @)",
    "(@ / @)",
    "(@ * 0.1)",
    "sqrt(abs(@))",
    "exp(@)",
    "log(@)",
    "min(@, 1e30)",
];

const SEEDS: &[&str] = &["0", "0", "-0", "1", "-1", "100", "inf", "-inf", "nan", "T[0]"];

pub fn folds(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let others = &[("i", "M"), ("j", "P")][..pick(&mut rng, &[0, 0, 1, 1, 1, 2, 2])];
    let mut axes = [others, &[("k", "N")]].concat();
    rng.shuffle(&mut axes);
    let (first, last, step) = match rng.u8(..10) {
        0 | 1 => ("N - 1", "0", -1),
        2 if !others.is_empty() => ("0", "i", 1),
        _ => ("0", "N - 1", 1),
    };
    let rounds = rng.u8(..3) == 0;
    let reads = Vec::new();
    Writer { rng, axes, first, last, step, rounds, reads, states: 0 }.program()
}

struct Writer {
    rng: Rng,
    /// Each index with its extent. The fold runs along `k`.
    axes: Vec<(&'static str, &'static str)>,
    first: &'static str,
    last: &'static str,
    step: i32,
    rounds: bool,
    /// An element of each input.
    reads: Vec<String>,
    /// Those written so far.
    states: usize,
}

impl Writer {
    fn program(mut self) -> String {
        let mut text: String = self.axes.iter().map(|(_, n)| format!("{n} = 3; ")).collect();
        text += &format!("input T[1]; input I[{}]; data I = iota;\n", self.length());
        for n in 0..self.rng.usize(2..4) {
            text += &self.input(n);
        }
        let (point, whole) = (self.point("k"), self.region(None));
        text += &format!("system ({whole}) {{\n");
        for _ in 0..pick(&mut self.rng, &[1, 1, 1, 2, 2, 3, 5]) {
            let (own, lead) = (self.term(1), self.states);
            for form in pick(&mut self.rng, STEPS).split("; ") {
                let value = self.step(form, &own, lead);
                text += &format!("  s{}({point}) = {value};\n", self.states);
                self.states += 1;
            }
        }
        text += "}\n";
        let before = self.region(Some(&format!("{} - {}", self.first, self.step)));
        for n in 0..self.states {
            let seed = pick(&mut self.rng, &SEEDS[..if self.rounds { SEEDS.len() } else { 7 }]);
            text += &format!("input ({before}) : s{n}({point}) = {seed};\n");
        }
        for n in 0..self.states {
            if n + 1 == self.states || self.rng.u8(..4) > 0 {
                text += &self.output(n);
            }
        }
        text
    }

    /// How far `k` can go.
    fn length(&self) -> &'static str {
        if self.last == "i" { "M" } else { "N" }
    }

    fn extent(&self, (index, extent): (&str, &'static str)) -> &'static str {
        if index == "k" { self.length() } else { extent }
    }

    fn point(&self, k: &str) -> String {
        let each = self.axes.iter().map(|&(index, _)| if index == "k" { k } else { index });
        each.collect::<Vec<_>>().join(",")
    }

    /// The domain, or its plane at some `k`.
    fn region(&self, plane: Option<&str>) -> String {
        let bounds = self.axes.iter().map(|&(index, extent)| match (index, plane) {
            ("k", Some(plane)) => format!("k = {plane}"),
            ("k", None) if self.last == "i" => "0 <= k <= i".to_owned(),
            _ => format!("0 <= {index} < {extent}"),
        });
        format!("({}) | {}", self.point("k"), bounds.collect::<Vec<_>>().join(", "))
    }

    /// With three axes, the first two inputs are those of a matrix product.
    fn input(&mut self, n: usize) -> String {
        let mut axes = self.axes.clone();
        self.rng.shuffle(&mut axes);
        match n {
            0 | 1 if axes.len() == 3 && self.rng.u8(..5) > 0 => {
                axes.retain(|&(index, _)| index != ["i", "j"][n])
            }
            0 => {}
            _ => axes.truncate(self.rng.usize(1..3)),
        }
        let (mut shape, mut read) = (String::new(), format!("X{n}"));
        for &axis in &axes {
            let (index, extent) = (axis.0, self.extent(axis));
            let (extent, subscript) = match self.rng.u8(..14) {
                0 => (extent.to_owned(), format!("{extent} - 1 - {index}")),
                1 => (format!("2*{extent}"), format!("2*{index} + 1")),
                2 => (format!("{extent} + 3"), format!("{index} + 3")),
                3 if index != "k" => {
                    (format!("{extent} + {}", self.length()), format!("{index} + k"))
                }
                _ => (extent.to_owned(), index.to_owned()),
            };
            shape += &format!("[{extent}]");
            read += &format!("[{subscript}]");
        }
        self.reads.push(read);
        format!("input X{n}{shape};\n")
    }

    fn step(&mut self, form: &str, own: &str, lead: usize) -> String {
        let (before, state) = (self.point(&format!("k - {}", self.step)), self.states);
        let each = form.chars().map(|symbol| match symbol {
            '$' => format!("s{state}({before})"),
            '^' => format!("s{lead}({before})"),
            '#' => format!("s{}({before})", self.rng.usize(..=state)),
            '=' => own.to_owned(),
            '@' => {
                let depth = pick(&mut self.rng, &[0, 0, 0, 1, 2]);
                self.term(depth)
            }
            _ => symbol.into(),
        });
        each.collect()
    }

    fn term(&mut self, depth: u32) -> String {
        if let Some(less) = depth.checked_sub(1) {
            let form = pick(&mut self.rng, if self.rounds { TERMS } else { &TERMS[..8] });
            return form
                .chars()
                .map(|c| if c == '@' { self.term(less) } else { c.into() })
                .collect();
        }
        match self.rng.u8(..24) {
            0 | 1 => pick(&mut self.rng, &["0", "-0", "1", "-2", "0.5", "T[0]", "I[k]"]).to_owned(),
            form @ 2..5 if self.states > 0 => {
                let at = self.point(if form == 2 { "k" } else { self.last });
                format!("s{}({at})", self.rng.usize(..self.states))
            }
            _ => self.reads[self.rng.usize(..self.reads.len())].clone(),
        }
    }

    /// A state's last value, its value at every step, or a term that uses the last.
    fn output(&mut self, n: usize) -> String {
        let (last, here) = (self.point(self.last), self.point("k"));
        let (everywhere, value) = match self.rng.u8(..10) {
            0 => (true, format!("s{n}({here})")),
            1 => (true, format!("{} - s{n}({last})", self.term(1))),
            2 => (false, format!("s{n}({here}) * 2 + s0({here})")),
            _ => (false, format!("s{n}({here})")),
        };
        let axes = self.axes.iter().filter(|(index, _)| everywhere || *index != "k");
        let (mut shape, mut place): (String, String) =
            axes.map(|&axis| (format!("[{}]", self.extent(axis)), format!("[{}]", axis.0))).unzip();
        if shape.is_empty() {
            (shape, place) = ("[1]".to_owned(), "[0]".to_owned());
        }
        // Inequalities, since a slanted plane through the domain's corner has no normal at M = 1.
        let region = self.region((!everywhere).then_some(self.last));
        let region = region.replace("k = i", "i <= k <= i");
        format!("output Y{n}{shape} ({region}) : Y{n}{place} = {value};\n")
    }
}
