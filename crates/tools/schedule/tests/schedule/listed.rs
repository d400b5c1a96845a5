//! The definitions, applied point by point, with no thought of speed.

use foldwork_poly::Polyhedron;
use foldwork_schedule::{Footprint, Linear, Violation};
use foldwork_sure::{Binary, Data, Expr, Node, System, Unary};
use std::collections::HashMap;

pub(crate) struct Listed<'a> {
    system: &'a System,
    /// Each an equation and a point, by variable, equation and point.
    pub(crate) values: Vec<(usize, Vec<i64>)>,
    /// Each a consumer, a tap and a producer.
    pub(crate) edges: Vec<(usize, usize, usize)>,
}

/// The vectors with each entry in its range, in lexicographic order.
pub(crate) fn grid(ranges: &[(i64, i64)]) -> Vec<Vec<i64>> {
    ranges.iter().fold(vec![Vec::new()], |points, &(low, high)| {
        points.iter().flat_map(|p| (low..=high).map(move |x| [&p[..], &[x]].concat())).collect()
    })
}

fn points(region: &Polyhedron) -> Vec<Vec<i64>> {
    let all = region.bounding_box().unwrap().map(|ranges| grid(&ranges)).unwrap_or_default();
    all.into_iter().filter(|point| region.contains(point)).collect()
}

pub(crate) fn dot(a: &[i64], b: &[i64]) -> i64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn latency(times: &[i64]) -> u64 {
    times.iter().max().map_or(0, |last| (last - times.iter().min().unwrap() + 1) as u64)
}

impl<'a> Listed<'a> {
    pub(crate) fn new(system: &'a System) -> Listed<'a> {
        let (mut values, mut numbers) = (Vec::new(), HashMap::new());
        for &n in system.variables.iter().flat_map(|variable| &variable.equations) {
            for point in points(&system.equations[n].domain) {
                numbers.insert((system.equations[n].variable, point.clone()), values.len());
                values.push((n, point));
            }
        }
        let mut edges = Vec::new();
        for (consumer, (n, point)) in values.iter().enumerate() {
            for (position, tap) in system.equations[*n].value.taps.iter().enumerate() {
                let producer = numbers.get(&(tap.variable, tap.at(point)));
                edges.extend(producer.map(|&producer| (consumer, position, producer)));
            }
        }
        Listed { system, values, edges }
    }

    pub(crate) fn variable(&self, value: usize) -> usize {
        self.system.equations[self.values[value].0].variable
    }

    pub(crate) fn free_times(&self) -> Vec<i64> {
        let has_taps = |n: usize| !self.system.equations[n].value.taps.is_empty();
        let mut times: Vec<i64> = self.values.iter().map(|(n, _)| has_taps(*n).into()).collect();
        while let Some(&(to, _, from)) = self.edges.iter().find(|e| times[e.0] <= times[e.2]) {
            times[to] = times[from] + 1;
        }
        times
    }

    pub(crate) fn times(&self, linear: &Linear) -> Vec<i64> {
        let time =
            |n: usize| dot(&linear.tau, &self.values[n].1) + linear.offsets[self.variable(n)];
        (0..self.values.len()).map(time).collect()
    }

    pub(crate) fn violations(&self, times: &[i64]) -> Vec<Violation> {
        let edges = self.edges.iter().map(|&(to, tap, from)| {
            let (equation, point) = self.values[to].clone();
            Violation { equation, point, tap, slack: times[to] - times[from], needed: 1 }
        });
        edges.filter(|edge| edge.slack < 1).collect()
    }

    pub(crate) fn keeps_flux(&self, tau: &[i64]) -> bool {
        let mut outputs = self.system.output_faces.iter().filter_map(|face| face.normal.as_ref());
        self.system.input_faces.iter().all(|face| dot(tau, &face.normal) < 0)
            && outputs.all(|normal| dot(tau, normal) > 0)
    }

    /// The offsets that start each variable as early as it can after time 0, if there are any.
    pub(crate) fn earliest(&self, tau: &[i64]) -> Option<Linear> {
        let mut linear = Linear::new(self.system, tau).unwrap();
        let bare = self.times(&linear);
        for (variable, offset) in linear.offsets.iter_mut().enumerate() {
            let own = (0..bare.len()).filter(|&n| self.variable(n) == variable);
            *offset = own.map(|n| -bare[n]).max().unwrap_or(0);
        }
        for _ in 0..=linear.offsets.len() {
            let before = linear.offsets.clone();
            for &(to, _, from) in &self.edges {
                let needed = linear.offsets[self.variable(from)] + bare[from] + 1 - bare[to];
                linear.offsets[self.variable(to)] = linear.offsets[self.variable(to)].max(needed);
            }
            if linear.offsets == before {
                return Some(linear);
            }
        }
        None
    }

    pub(crate) fn liveness(&self, times: &[i64]) -> Footprint {
        let mut last_uses = vec![i64::MIN; times.len()];
        for &(to, _, from) in &self.edges {
            last_uses[from] = last_uses[from].max(times[to]);
        }
        let mut moments = times.to_vec();
        moments.sort_unstable();
        moments.dedup();
        let peak = |only: Option<usize>| {
            let own: Vec<_> =
                (0..times.len()).filter(|&n| only.is_none_or(|v| v == self.variable(n))).collect();
            let live = |&now: &i64| {
                own.iter().filter(|&&n| times[n] <= now && now <= last_uses[n]).count()
            };
            moments.iter().map(live).max().unwrap_or(0) as u128
        };
        let variables = (0..self.system.variables.len()).map(|v| peak(Some(v))).collect();
        Footprint { peak: peak(None), variables }
    }
}

/// Evaluates by recursion from the outputs.
pub(crate) struct Demand<'a> {
    system: &'a System,
    inputs: &'a [Data],
    known: HashMap<(usize, Vec<i64>), f64>,
}

impl<'a> Demand<'a> {
    pub(crate) fn new(system: &'a System, inputs: &'a [Data]) -> Demand<'a> {
        Demand { system, inputs, known: HashMap::new() }
    }

    pub(crate) fn outputs(&mut self) -> Vec<Vec<f64>> {
        let faces = self.system.output_faces.iter();
        faces.map(|f| points(&f.region).iter().map(|p| self.expr(&f.value, p)).collect()).collect()
    }

    pub(crate) fn value(&mut self, variable: usize, point: Vec<i64>) -> f64 {
        if let Some(&value) = self.known.get(&(variable, point.clone())) {
            return value;
        }
        let definition = self.system.definition(variable, &point).unwrap();
        let value = self.expr(self.system.defined(definition).1, &point);
        self.known.insert((variable, point), value);
        value
    }

    fn expr(&mut self, expr: &Expr, point: &[i64]) -> f64 {
        let mut v: Vec<f64> = Vec::new();
        for &node in &expr.nodes {
            let value = match node {
                Node::Number(number) => number,
                Node::Parameter(n) => self.system.parameters[n].value as f64,
                Node::Index(axis) => point[axis] as f64,
                Node::Tap(n) => self.value(expr.taps[n].variable, expr.taps[n].at(point)),
                Node::Read(n) => {
                    let read = &expr.reads[n];
                    let axes = read.subscripts.iter().zip(&self.system.inputs[read.tensor].shape);
                    let position = axes.fold(0, |row, (form, size)| row * size + form.at(point));
                    match &self.inputs[read.tensor] {
                        Data::Values(values) => values[position as usize],
                        Data::Fill(value) => *value,
                        Data::Iota => position as f64,
                    }
                }
                Node::Unary(Unary::Neg, a) => -v[a],
                Node::Unary(Unary::Abs, a) => v[a].abs(),
                Node::Unary(Unary::Sqrt, a) => v[a].sqrt(),
                Node::Unary(Unary::Exp, a) => v[a].exp(),
                Node::Unary(Unary::Log, a) => v[a].ln(),
                Node::Binary(Binary::Add, a, b) => v[a] + v[b],
                Node::Binary(Binary::Sub, a, b) => v[a] - v[b],
                Node::Binary(Binary::Mul, a, b) => v[a] * v[b],
                Node::Binary(Binary::Div, a, b) => v[a] / v[b],
                Node::Binary(Binary::Gt, a, b) => f64::from(v[a] > v[b]),
                Node::Binary(Binary::Min, a, b) => v[a].min(v[b]),
                Node::Binary(Binary::Max, a, b) => v[a].max(v[b]),
                Node::Select(c, a, b) => v[if v[c] != 0.0 { a } else { b }],
            };
            v.push(value);
        }
        v[v.len() - 1]
    }
}
