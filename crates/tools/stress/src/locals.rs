//! Random filters that use local tensors in any order.

use fastrand::Rng;

const PRELUDE: &str = "
    @param_i32 p(SLIDER, min=0, max=5, init=2)
    def w by [[1, 0, 2], [3, 1, 1]]
    let s = sampler<input_u8>(address=.ClampToEdge)";

pub fn locals(seed: u64) -> String {
    Generator::filter(seed)
}

struct Generator {
    random: Rng,
    /// The i32s in scope.
    names: Vec<String>,
    two_dimensional: bool,
    dim: usize,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    /// Expands each `E` to an expression, `I` to indices of `t`, `S` to a statement, `N` to a small
    /// number and `B` to a level of the image.
    fn expand(&mut self, template: &str, depth: usize) -> String {
        let expand = |symbol| match symbol {
            'E' => self.expression(depth),
            'I' => self.indices(depth),
            'S' => self.statement(depth),
            'N' => self.random.i32(0..4).to_string(),
            'B' => {
                let template =
                    self.pick(&["i32(s(x + N, y).y)", "i32(s(x, y - V).x)", "i32(s(x + V, y).y)"]);
                self.expand(template, 0)
            }
            'V' => self.names[self.random.usize(..self.names.len())].clone(),
            'D' => self.dim.to_string(),
            'P' => if self.two_dimensional { "i, j" } else { "i" }.to_owned(),
            _ => symbol.to_string(),
        };
        template.chars().map(expand).collect()
    }

    fn with(&mut self, names: &[&str], template: &str, depth: usize) -> String {
        let outer = self.names.len();
        self.names.extend(names.iter().map(|name| name.to_string()));
        let text = self.expand(template, depth);
        self.names.truncate(outer);
        text
    }

    fn expression(&mut self, depth: usize) -> String {
        if depth == 0 {
            let leaf = self.pick(&["N", "V", "V", "B", "255", "0x7fffffff"]);
            return self.expand(leaf, 0);
        }
        let operator =
            self.pick(&["+", "-", "*", "/", "%", "&", "|", ">>", "<<", "<", "<=", "==", "&&"]);
        let binary = format!("(E {operator} E)");
        let template = self.pick(&[
            &binary,
            &binary,
            "min(E, E)",
            "abs(E)",
            "i32(99.0 * sin(f32(E)))",
            "ifel(E, E, E)",
            "i32(t(I))",
            "i32(u8(E))",
            "N",
            "V",
        ]);
        self.expand(template, depth - 1)
    }

    fn indices(&mut self, depth: usize) -> String {
        let level = self.pick(&["B", "B", "B / 32", "N", "E"]);
        let line = self.pick(&["0", "0", "1", "1", "V"]);
        let template = match (self.two_dimensional, self.dim) {
            (false, _) => level.to_owned(),
            (true, 0) => format!("{level}, {line}"),
            (true, _) => format!("{line}, {level}"),
        };
        self.expand(&template, depth.saturating_sub(1))
    }

    fn statement(&mut self, depth: usize) -> String {
        let (names, template): (&[&str], &str) = match self
            .random
            .usize(..if depth == 0 { 3 } else { 8 })
        {
            0 | 1 => (&[], "mut! t(I) += N + 1"),
            2 => (&[], self.pick(&["mut! t(I) += V", "mut! t(I) += B", "mut! t(I) += E"])),
            3 | 4 => (&["a", "b", "n"], "w.for_each |a, b, n| { S\nS }"),
            5 => (&["k"], "let _ = rsum(-p..<p) |k| { S\n0 }"),
            6 => (&["k"], "let _ = rsum(0..<N) |k| { S\n0 }"),
            _ => (&[], self.pick(&["mut! trans<t>.sort!(dim=D)", "mut! trans<t>.cumsum!(dim=D)"])),
        };
        self.with(names, template, depth.saturating_sub(1))
    }

    fn search(&mut self) -> String {
        let test = self.pick(&["v > N", "v >= E", "v * N > E", "v - N < E", "v == N", "E"]);
        let template = match self.random.usize(..3) {
            0 => format!("find_first_index(dim=D) |P, v| {{ {test} }}"),
            1 => format!("accumulate(D, -1) |P, v, a| {{ ifel(a < 0 && {test}, i, a) }}"),
            _ => format!("accumulate(D, N) |P, v, a| {{ ifel({test}, a + N, a) }}"),
        };
        let found = if self.two_dimensional { "r(0) + 3 * r(1)" } else { "r" };
        self.expand(&format!("def r by reduce<t>.{template}\nlet found = {found}"), 1)
    }

    fn filter(seed: u64) -> String {
        let mut random = Rng::with_seed(seed);
        let (two_dimensional, dim) = (random.bool(), random.usize(..2));
        let names = ["x", "y", "p"].map(String::from).to_vec();
        let mut this =
            Generator { random, names, two_dimensional, dim: dim * usize::from(two_dimensional) };
        let length = this.pick(&["3", "8", "8", "20", "256"]);
        let bounds = [length.to_owned(), format!("{length}, 2"), format!("2, {length}")];
        let bounds = &bounds[usize::from(two_dimensional) + this.dim];
        let first = this.pick(&["0", "0", "0", "u8(0)", "0.0", "B + i", "i32(s(x + i, y).z)"]);
        let sum = this.pick(&["mut! trans<t>.cumsum!(dim=D)", "mut! trans<t>.cumsum!(dim=D)", "S"]);
        let build = this.expand(
            &format!("@bounds({bounds})\ndef t |P| {{ {first} }}\nS\nS\nlet early = E\n{sum}"),
            2,
        );
        let (search, last) = (this.search(), this.expand("E", 2));
        format!(
            "{PRELUDE}\ndef result_u8 |x, y| {{\n{build}\n{search}\nu8[found, found >> 8, early, {last}]\n}}"
        )
    }
}
