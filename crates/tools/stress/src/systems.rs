//! Random systems, most of them sound, with a verdict on each that comes from listing its points.

use fastrand::Rng;
use foldwork_poly::{Affine, Constraint, Polyhedron};
use std::collections::{BTreeSet, HashSet};

/// The columns of every form. A system uses the first `rank` indices.
const NAMES: [&str; 5] = ["i", "j", "k", "M", "N"];
/// How far the input faces reach beyond the domain.
const HALO: i64 = 2;
/// Every tensor is this much longer than a halo needs.
const MARGIN: i64 = 4;

#[derive(Default)]
struct Value {
    text: String,
    taps: Vec<(usize, Vec<Affine>)>,
    /// Subscripts of `X`.
    loads: Vec<Affine>,
}

struct Rule {
    variable: usize,
    region: Vec<Constraint>,
    value: Value,
}

/// A `.sure` system over the parameters `M` and `N`.
pub struct System {
    rank: usize,
    extents: Vec<Affine>,
    /// The axes from the slowest, each with its direction. Most reads look back in this order.
    order: Vec<(usize, i64)>,
    variables: usize,
    domain: Vec<Constraint>,
    equations: Vec<Rule>,
    faces: Vec<Rule>,
    /// Each with the subscripts that it writes.
    outputs: Vec<(Rule, [Affine; 2])>,
    care: u32,
    rng: Rng,
}

fn axis(axis: usize) -> Affine {
    Affine::column(axis)
}

fn length() -> Affine {
    axis(3) + axis(4) + 2 * HALO + MARGIN
}

impl System {
    /// One in `care` chances to make a mistake is taken.
    pub fn new(seed: u64, care: u32) -> System {
        let mut rng = Rng::with_seed(seed);
        let rank = [1, 1, 2, 2, 2, 2, 3][rng.usize(..7)];
        let choices = [axis(4), axis(4), axis(4), axis(3), axis(3), Affine::from(2)];
        let extents = (0..rank).map(|_| rng.choice(&choices).unwrap().clone()).collect();
        let mut order: Vec<_> =
            (0..rank).map(|k| (k, if rng.u8(..4) == 0 { -1 } else { 1 })).collect();
        rng.shuffle(&mut order);
        let (variables, domain, equations, faces, outputs) =
            (rng.usize(1..5), vec![], vec![], vec![], vec![]);
        let mut system = System {
            rank,
            extents,
            order,
            variables,
            domain,
            equations,
            faces,
            outputs,
            care,
            rng,
        };
        system.domain = (0..rank).flat_map(|k| system.range(k, 0)).collect();
        for variable in 0..variables {
            system.add_equations(variable);
            system.add_faces(variable);
        }
        (0..system.rng.usize(1..3)).for_each(|_| system.add_output());
        system
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn any_axis(&mut self) -> usize {
        self.rng.usize(..self.rank)
    }

    fn range(&self, k: usize, halo: i64) -> [Constraint; 2] {
        [Constraint::ge(axis(k), -halo), Constraint::lt(axis(k), &self.extents[k] + halo)]
    }

    fn plane(&mut self) -> Affine {
        let (a, b) = (self.any_axis(), self.any_axis());
        match self.rng.u8(..6) {
            0 => axis(a) * 2 - &self.extents[b],
            1 => axis(a) + axis(b) - &self.extents[a],
            2 | 3 if a != b => axis(a) - axis(b),
            _ => axis(a) - self.rng.i64(0..3),
        }
    }

    fn add_equations(&mut self, variable: usize) {
        let (plane, slip) =
            (self.plane(), if self.one_in(self.care / 8) { self.rng.i64(-1..=1) } else { 0 });
        let (below, above) = (Constraint::lt(&plane, slip), Constraint::gt(&plane, 0));
        let regions = match self.rng.u8(..6) {
            0 => vec![vec![below], vec![Constraint::ge(&plane, 0)]],
            1 => vec![vec![below], vec![Constraint::equal(&plane, 0)], vec![above]],
            _ => vec![vec![]],
        };
        for region in regions {
            let mut value = Value::default();
            value.text = match self.rng.u8(..8) {
                0 | 1 => self.tap(variable, variable, &mut value),
                2 | 3 => format!(
                    "{} + {}",
                    self.tap(variable, variable, &mut value),
                    self.term(Some(variable), 1, &mut value)
                ),
                _ => self.term(Some(variable), 2, &mut value),
            };
            self.equations.push(Rule { variable, region, value });
        }
    }

    /// Planes that fill the halo, each point once.
    fn add_faces(&mut self, variable: usize) {
        let shared = self.one_in(2).then(|| self.rng.u64(..));
        for k in 0..self.rank {
            for layer in (0..HALO)
                .flat_map(|depth| [Affine::from(-1 - depth), &self.extents[k] + depth])
                .collect::<Vec<_>>()
            {
                let wide = self.one_in(self.care / 4);
                let others = (0..self.rank).filter(|&other| other != k);
                let others = others
                    .flat_map(|other| self.range(other, if other > k || wide { HALO } else { 0 }));
                let region = others.chain([Constraint::equal(axis(k), layer)]).collect();
                let mut value = Value::default();
                let resume = self.rng.u64(..);
                self.rng.seed(shared.unwrap_or(resume ^ 1));
                value.text = if self.one_in(4) {
                    NAMES[self.any_axis()].to_owned()
                } else {
                    self.term(None, 1, &mut value)
                };
                self.rng.seed(resume);
                if !self.one_in(self.care) {
                    self.faces.push(Rule { variable, region, value });
                }
            }
        }
    }

    fn add_output(&mut self) {
        let mut region = Vec::new();
        let mut free = Vec::new();
        for k in 0..self.rank {
            let ends = [&self.extents[k] - 1, Affine::from(0)];
            if self.one_in(2) {
                let at = &ends[usize::from(self.order.contains(&(k, -1)))];
                region.extend([Constraint::ge(axis(k), at), Constraint::le(axis(k), at)]);
            } else {
                region.extend(self.range(k, 0));
                free.push(axis(k));
            }
        }
        self.rng.shuffle(&mut free);
        if self.one_in(5) {
            region.push(Constraint::ge(self.plane(), 0));
        }
        let (variable, mut value) =
            (self.rng.usize(self.variables / 2..self.variables), Value::default());
        value.text = Self::read(variable, Affine::identity(self.rank), &mut value);
        if self.one_in(3) {
            let other = self.term(Some(self.variables), 1, &mut value);
            value.text += &format!(" - {other}");
        }
        let subscripts = [0, 1].map(|n| free.get(n).cloned().unwrap_or_default());
        self.outputs.push((Rule { variable, region, value }, subscripts));
    }

    /// `reader` is the variable being defined; an input face has none, and an output is past the last.
    fn term(&mut self, reader: Option<usize>, depth: u32, value: &mut Value) -> String {
        if depth == 0 || self.one_in(4) {
            return match (self.rng.u8(..8), reader) {
                (0, _) => self.rng.choice(["0", "1", "-2", "0.5", "N", "-0"]).unwrap().to_owned(),
                (3.., Some(reader)) => {
                    let variable = self.rng.usize(..self.variables);
                    self.tap(reader, variable, value)
                }
                _ => {
                    let subscript =
                        axis(self.any_axis()) + if self.one_in(self.care / 2) { -1 } else { HALO };
                    let text = format!(
                        "{}[{}]",
                        if self.one_in(5) { "I" } else { "X" },
                        subscript.display(&NAMES)
                    );
                    value.loads.push(subscript);
                    text
                }
            };
        }
        let forms = [
            "(@ + @)",
            "(@ + @)",
            "(@ - @)",
            "(@ * @)",
            "(@ / 3)",
            "max(@, @)",
            "min(@, @)",
            "gt(@, @)",
            "abs(@)",
            "-@",
            "select(gt(@, 0), @, @)",
        ];
        let form = self.rng.choice(forms).unwrap();
        form.chars()
            .map(|c| if c == '@' { self.term(reader, depth - 1, value) } else { c.into() })
            .collect()
    }

    fn tap(&mut self, reader: usize, variable: usize, value: &mut Value) -> String {
        let mut map = Affine::identity(self.rank);
        let lead = self.rng.usize(..self.rank + usize::from(variable < reader));
        for (level, (k, sign)) in self.order.clone().into_iter().enumerate().skip(lead) {
            map[k] = match self.rng.u8(..16) {
                0 if level == lead && self.one_in(2) => axis(k) + sign,
                1 | 2 if level == lead => axis(k) - 2 * sign,
                _ if level == lead => axis(k) - sign,
                0 => &self.extents[k] - 1 - axis(k),
                1 => &self.extents[k] - 1,
                2 => axis(self.any_axis()),
                3..=7 => axis(k) + self.rng.i64(-1..=1),
                _ => axis(k),
            };
        }
        if variable < reader && self.one_in(4) {
            let (k, _) = self.order[self.rank - 1];
            map[k] = &self.extents[k] - 1 - axis(k) * self.rng.i64(0..2);
        }
        Self::read(variable, map, value)
    }

    fn read(variable: usize, map: Vec<Affine>, value: &mut Value) -> String {
        let point: Vec<String> = map.iter().map(|form| form.display(&NAMES)).collect();
        value.taps.push((variable, map));
        format!("v{variable}({})", point.join(","))
    }

    pub fn text(&self) -> String {
        let indices = NAMES[..self.rank].join(",");
        let list = |region: &[Constraint]| {
            let each = |c: &Constraint| {
                format!("{} {} 0", c.form.display(&NAMES), if c.is_equality { "=" } else { ">=" })
            };
            format!("| {}", region.iter().map(each).collect::<Vec<_>>().join(", "))
        };
        let n = length().display(&NAMES);
        let mut text = format!("M = 3; N = 4; input X[{n}]; input I[{n}]; data I = iota;\n");
        text += &format!("system (({indices}) {}) {{\n", list(&self.domain));
        for Rule { variable, region, value } in &self.equations {
            let region = if region.is_empty() { String::new() } else { list(region) };
            text += &format!("  v{variable}({indices}{region}) = {};\n", value.text);
        }
        text += "}\n";
        for Rule { variable, region, value } in &self.faces {
            text += &format!(
                "input (({indices}) {}) : v{variable}({indices}) = {};\n",
                list(region),
                value.text
            );
        }
        for (number, (Rule { region, value, .. }, at)) in self.outputs.iter().enumerate() {
            let [row, column] = at.each_ref().map(|form| form.display(&NAMES));
            let region = list(region);
            text += &format!(
                "output Y{number}[M+N+2][M+N+2] (({indices}) {region}) : Y{number}[{row}][{column}] = {};\n",
                value.text
            );
        }
        text
    }

    /// The kinds of error at some sizes, by words from their messages.
    pub fn faults(&self, m: i64, n: i64) -> BTreeSet<&'static str> {
        let mut points = vec![vec![0, 0, 0, m, n]];
        for k in 0..self.rank {
            let along = |point: Vec<i64>| {
                (-1..=m.max(n).max(2)).map(move |x| [&point[..k], &[x], &point[k + 1..]].concat())
            };
            points = points.into_iter().flat_map(along).collect();
        }
        let holds =
            |region: &[Constraint], point: &[i64]| region.iter().all(|each| each.holds(point));
        let domain = Polyhedron::new(0, self.domain.clone());
        let computed =
            |point: &[i64], rule: &Rule| domain.contains(point) && holds(&rule.region, point);
        let out_of_range = |value: &Value, p: &[i64]| {
            value.loads.iter().any(|at| !(0..length().at(p)).contains(&at.at(p)))
        };
        let mut faults = BTreeSet::new();
        // Each point of each equation, and the points of equations that it reads.
        let mut waiting = Vec::new();
        let equations =
            self.equations.iter().enumerate().map(|(number, rule)| (Some(number), rule));
        for (number, rule) in equations.chain(self.outputs.iter().map(|(rule, _)| (None, rule))) {
            for point in points.iter().filter(|p| {
                if number.is_some() { computed(p, rule) } else { holds(&rule.region, p) }
            }) {
                let givers = |variable, at: &[i64]| -> Vec<usize> {
                    (0..self.equations.len())
                        .filter(|&n| {
                            self.equations[n].variable == variable
                                && computed(at, &self.equations[n])
                        })
                        .collect()
                };
                faults.extend(
                    (number.is_some() && givers(rule.variable, point).len() > 1)
                        .then_some("overlap"),
                );
                faults.extend(out_of_range(&rule.value, point).then_some("out of range"));
                let mut needs = Vec::new();
                for (variable, map) in &rule.value.taps {
                    let at: Vec<i64> = (0..5)
                        .map(|k| map.get(k).map_or(point[k], |form| form.at(point)))
                        .collect();
                    let found = givers(*variable, &at);
                    let faces: Vec<_> = self
                        .faces
                        .iter()
                        .filter(|face| face.variable == *variable && holds(&face.region, &at))
                        .collect();
                    if found.is_empty() {
                        faults.extend(faces.is_empty().then_some("no equation or input face"));
                        faults.extend((faces.len() > 1).then_some("two input faces"));
                        faults.extend(
                            faces
                                .iter()
                                .any(|face| out_of_range(&face.value, &at))
                                .then_some("out of range"),
                        );
                    }
                    needs.extend(found.into_iter().map(|giver| (giver, at.clone())));
                }
                waiting.extend(number.map(|number| ((number, point.clone()), needs)));
            }
        }
        let mut done = HashSet::new();
        loop {
            let before = waiting.len();
            waiting.retain(|(task, needs)| {
                !(needs.iter().all(|need| done.contains(need)) && done.insert(task.clone()))
            });
            if waiting.len() == before {
                faults.extend((before > 0).then_some("dependence cycle"));
                return faults;
            }
        }
    }
}
