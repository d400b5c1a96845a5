//! Random filters: a few tensors, each read by the later ones through every kind of index and loop.

use crate::pick;
use fastrand::Rng;

pub fn stencils(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let depth = pick(&mut rng, &["u8", "u8", "u8", "u8", "u16"]);
    let mut text = format!(
        "@param_i32 p(SLIDER, min=-1, max=5, init=1)\n\
         let [w, h] = input_u8.extent()\n\
         def taps by [[1, -2, 0], [3, 1, -1]]\n{}",
        samplers(&format!("input_{depth}"), 0, depth)
    );
    let stages = rng.usize(..3);
    let mut writer = Writer { rng, sources: 1, indices: Vec::new() };
    for n in 1..=stages {
        let ty = pick(&mut writer.rng, &["u8", "u16", "i32", "i32", "f32"]);
        let bounds =
            pick(&mut writer.rng, &["w, h", "w, h", "w, h", "w, h", "w + 1, h", "w, h / 2 + 1"]);
        text += &format!("@bounds({bounds})\ndef t{n} |x, y| {{\n{}\n}}\n", writer.body(ty));
        text += &samplers(&format!("t{n}"), n, ty);
        writer.sources += 1;
    }
    text + &format!("def result_{depth} |x, y| {{\n{}\n}}\n", writer.body(depth))
}

fn samplers(tensor: &str, n: usize, ty: &str) -> String {
    format!(
        "let flat{n} = sampler<{tensor}>()\n\
         let edge{n} = sampler<{tensor}>(address=.ClampToEdge)\n\
         let border{n} = sampler<{tensor}>(address=.ClampToBorderValue, border_value={ty}[9, 0, 255, 7])\n\
         let linear{n} = sampler<{tensor}>(coord=.NormalizedLinear)\n"
    )
}

/// Writes expressions of type `i32v4`.
struct Writer {
    rng: Rng,
    sources: usize,
    /// Of the loops that are open.
    indices: Vec<String>,
}

impl Writer {
    fn body(&mut self, ty: &str) -> String {
        if self.rng.usize(..4) > 0 {
            return format!("{ty}({})", self.value(3));
        }
        let (length, fill) = (pick(&mut self.rng, &[3, 7, 40]), self.offset());
        let ((_, range), place, term) = (self.range(), self.value(0), self.value(0));
        let change = pick(&mut self.rng, &["sort!", "cumsum!"]);
        format!(
            "@bounds({length})\ndef own |k| {{ k * {fill} }}\n\
             let steps = rsum({range}) |i| {{\nmut! own(({place}.x + i) % {length}) += {term}.y\n\
             mut! own(1) += i\n1\n}}\n\
             mut! trans<own>.{change}(dim=0)\n\
             {ty}[own(1), own(x), own({term}.z & 3), steps]"
        )
    }

    fn value(&mut self, depth: usize) -> String {
        let Some(less) = depth.checked_sub(1) else { return self.load() };
        let number = pick(&mut self.rng, &[1, 2, 3, 7, 8, 100, 255, 256, 300, 65536]);
        match self.rng.usize(..16) {
            0..=2 => {
                let op = pick(&mut self.rng, &["+", "+", "+", "-", "-", "*", "/", "%", "&", "|"]);
                format!("({} {op} {})", self.value(less), self.value(less))
            }
            3 | 4 => {
                let op = pick(&mut self.rng, &["+", "-", "*", "* -", "/", "%", "&", ">>", "/ p +"]);
                format!("({} {op} {number})", self.value(less))
            }
            5 => format!(
                "{}({}, {})",
                pick(&mut self.rng, &["min", "max"]),
                self.value(less),
                self.value(less)
            ),
            6 => format!("clamp({}, {}, {number})", self.value(less), self.rng.i32(-3..2)),
            7 => {
                let test = pick(
                    &mut self.rng,
                    &["x < 3", "x + 1 < w", "p > 1", "rand() < 0.5", "0 <= x - 1"],
                );
                format!("ifel({test}, {}, {})", self.value(less), self.value(less))
            }
            8 | 9 => {
                let f = pick(
                    &mut self.rng,
                    &["sqrt", "floor", "abs", "gamma2linear", "fract", "saturate"],
                );
                let to = pick(&mut self.rng, &["i32", "u8", "u32"]);
                format!("i32({to}({f}(f32({}) / {number} - 0.25) * 300.0))", self.value(less))
            }
            10 => format!("(taps.sum |i, j, k| {{ k * {} }})", self.within(&["i", "j"], 0)),
            _ if self.indices.len() >= 2 => self.value(less),
            form => {
                let (index, (is_place, range)) = (format!("k{}", self.indices.len()), self.range());
                let offset = if is_place { format!("({index} - x)") } else { index.clone() };
                let depth = pick(&mut self.rng, &[0, 0, less]);
                let term = self.within(&[&offset], depth);
                match form {
                    11 | 12 => {
                        let (op, seed) = (pick(&mut self.rng, &["min", "max"]), number - 3);
                        format!(
                            "(reduce(init=vec4({seed}), {range}) |{index}, a| {{ {op}(a, {term}) }})"
                        )
                    }
                    _ => format!("(rsum({range}) |{index}| {{ {term} }})"),
                }
            }
        }
    }

    fn within(&mut self, indices: &[&str], depth: usize) -> String {
        self.indices.extend(indices.iter().map(|&index| index.to_owned()));
        let value = self.value(depth);
        self.indices.truncate(self.indices.len() - indices.len());
        value
    }

    /// Whether it counts columns and not offsets, and its text.
    fn range(&mut self) -> (bool, &'static str) {
        let offsets =
            ["-1..<2", "0..<2", "-p..<p + 1", "0..<p", "0..<x % 4", "-(y + x) % 3..<p", "2..<1"];
        let places = ["x - 1..<x + 2", "x - p..<x + 1", "max(x - 2, 0)..<min(x + 2, w)"];
        let is_place = self.rng.usize(..4) == 0;
        (is_place, pick(&mut self.rng, if is_place { &places } else { &offsets }))
    }

    fn load(&mut self) -> String {
        let n = if self.rng.bool() { self.sources - 1 } else { self.rng.usize(..self.sources) };
        let (dx, dy) = (self.offset(), self.offset());
        let x = match self.rng.usize(..20) {
            0 => "w - 1 - x".to_owned(),
            1 => "x / p".to_owned(),
            2 => "2 * x".to_owned(),
            3 => "x + i32(input_u8(x, y).x) % 3".to_owned(),
            4 => "x + 2147483640".to_owned(),
            5 => "x * p".to_owned(),
            _ => "x".to_owned(),
        };
        match pick(
            &mut self.rng,
            &["edge", "edge", "edge", "edge", "edge", "border", "border", "flat", "linear"],
        ) {
            "linear" => format!("i32(linear{n}(f32({x} + {dx}) / w, f32(y) / h))"),
            sampler => format!("i32({sampler}{n}({x} + {dx}, y + {dy}))"),
        }
    }

    fn offset(&mut self) -> String {
        if !self.indices.is_empty() && self.rng.usize(..3) > 0 {
            let index = &self.indices[self.rng.usize(..self.indices.len())];
            let form = pick(&mut self.rng, &["#", "#", "-#", "# * p", "(# - p)", "i32(0.7 * #)"]);
            return form.replace('#', index);
        }
        pick(&mut self.rng, &["0", "0", "0", "1", "-1", "-2", "3", "p", "-p"]).to_owned()
    }
}
