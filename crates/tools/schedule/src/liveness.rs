//! How many values are live at once: from their own step to their last reader's, both included.
//!
//! Under a linear schedule with uniform edges, a line of points falls into a few runs whose values
//! are born at even intervals and live equally long. A run changes the slope of the live count at
//! four times only, so the cost depends on the number of lines and not on their length.

use crate::analysis::Dependence;
use crate::graph::Timing;
use crate::limits::{GRAPH, LINES, total};
use crate::schedule::dot;
use crate::{Analysis, Linear, Result, Schedule};
use foldwork_poly::Polyhedron;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

/// The sweep keeps a count for each step between two points of a line. So many cost as a line does.
const STEPS_IN_A_LINE: u64 = 8;
/// What a line costs, where a value or a read in a graph costs 1.
const EFFORT_OF_A_LINE: usize = 50;
/// A curve has room for so many kinks before it first merges those at one time.
const KINKS: usize = 1 << 10;

/// How to find the liveness of a linear schedule.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// Along this axis.
    Lines(usize),
    Graph,
}

/// The most values that are live, or held, at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub peak: u128,
    /// Each variable's own peak.
    pub variables: Vec<u128>,
}

/// A dependence that is a translation, as its producer sees it.
pub(crate) struct Reader<'a> {
    pub(crate) dependence: usize,
    pub(crate) slack: i64,
    /// Holds at those of the producer's points that are read.
    pub(crate) guard: &'a Polyhedron,
}

impl Analysis<'_> {
    /// The schedule must compute each value before it is read.
    pub fn liveness(&self, schedule: &Schedule) -> Result<Footprint> {
        let linear = match schedule {
            Schedule::Free => return Ok(self.graph()?.liveness(self, self.free_timing()?)),
            Schedule::Linear(linear) => linear,
        };
        self.require_order(linear)?;
        self.liveness_by(self.method(&linear.tau)?.0, linear)
    }

    pub(crate) fn liveness_by(&self, method: Method, linear: &Linear) -> Result<Footprint> {
        match method {
            Method::Lines(axis) => self.liveness_by_lines(linear, axis),
            Method::Graph => Ok(self.graph()?.liveness(self, &Timing::linear(self, linear)?)),
        }
    }

    /// The method for a tau, and its effort.
    pub(crate) fn method(&self, tau: &[i64]) -> Result<(Method, usize)> {
        let by_graph = GRAPH.admit(self.graph_size()).map(|size| (Method::Graph, size));
        let weight = |axis: usize| 1 + tau[axis].unsigned_abs() / STEPS_IN_A_LINE;
        let length = |axis: usize, (low, high): (i64, i64)| low.abs_diff(high) / weight(axis);
        let longest = (self.bounds().into_iter().enumerate())
            .max_by_key(|&(axis, ends)| (length(axis, ends), Reverse(tau[axis].unsigned_abs())));
        let Some((axis, _)) = longest.filter(|_| self.is_uniform()) else { return by_graph };
        let read = self.dependences.iter().map(|each| each.producer).collect::<BTreeSet<_>>();
        let lines = total(read.into_iter().map(|block| self.blocks[block].lines_along(axis)));
        match LINES.admit(lines.and_then(|lines| lines.checked_mul(weight(axis).into()))) {
            Ok(_) if weight(axis) > 1 && by_graph.is_ok() => by_graph,
            Ok(lines) => Ok((Method::Lines(axis), lines * EFFORT_OF_A_LINE)),
            Err(limit) => by_graph.or(Err(limit)),
        }
    }

    /// The readers of a block, the latest first. All edges are uniform.
    pub(crate) fn readers(&self, linear: &Linear, block: usize) -> Vec<Reader<'_>> {
        let reader = |(n, dependence): (usize, &'_ Dependence)| {
            let guard = self.dependences[n].read.as_ref()?;
            let (to, from) = (self.blocks[dependence.consumer].variable, dependence.tap.variable);
            let lead = linear.offsets[to] as i128 - linear.offsets[from] as i128;
            let slack = (dot(&linear.tau, dependence.theta.as_ref()?) + lead) as i64;
            Some(Reader { dependence: n, slack, guard })
        };
        let from_here = self.dependences.iter().enumerate().filter(|(_, d)| d.producer == block);
        let mut readers: Vec<Reader> = from_here.filter_map(reader).collect();
        readers.sort_by_key(|reader| Reverse(reader.slack));
        readers
    }

    fn liveness_by_lines(&self, linear: &Linear, axis: usize) -> Result<Footprint> {
        self.span(linear)?;
        let stride = linear.tau[axis];
        let mut all = Curve::new(stride);
        let mut variables = Vec::new();
        for variable in 0..self.system.variables.len() {
            let mut curve = Curve::new(stride);
            for (n, block) in self.blocks.iter().enumerate() {
                if block.variable != variable {
                    continue;
                }
                let (readers, time) = (self.readers(linear, n), linear.time(variable));
                if readers.is_empty() {
                    continue;
                }
                let guards = readers.iter().map(|reader| (reader.guard, reader.slack));
                block.walk_along(axis)?.lines(|line| {
                    line.runs(guards.clone(), |lifetime, _, run| {
                        let earliest = run.point(if stride < 0 { run.length - 1 } else { 0 });
                        curve.add(time.at(&earliest), run.length, lifetime);
                    });
                });
            }
            variables.push(curve.peak());
            all.kinks.append(&mut curve.kinks);
            all.merge();
        }
        Ok(Footprint { peak: all.peak(), variables })
    }
}

/// The number of live values as a function of time.
pub(crate) struct Curve {
    /// The steps between the births of a run. If 0, a run is born all at once.
    interval: i64,
    /// Times, and how `live(t) - live(t - period)` changes there. A time may occur more than once.
    kinks: Vec<(i64, i64)>,
}

impl Curve {
    pub(crate) fn new(stride: i64) -> Curve {
        Curve { interval: stride.abs(), kinks: Vec::with_capacity(KINKS) }
    }

    fn period(&self) -> i64 {
        self.interval.max(1)
    }

    pub(crate) fn add(&mut self, born: i64, values: i64, lifetime: i64) {
        let (births, each) = if self.interval == 0 { (1, values) } else { (values, 1) };
        for (time, change) in [(born, each), (born + lifetime + 1, -each)] {
            self.kinks.extend([(time, change), (time + births * self.period(), -change)]);
        }
        if self.kinks.capacity() - self.kinks.len() < 4 {
            self.merge();
            self.kinks.reserve_exact(self.kinks.len() + KINKS);
        }
    }

    /// Sorts the kinks, and joins those at one time as far as their sum fits.
    fn merge(&mut self) {
        self.kinks.sort_unstable_by_key(|&(time, _)| time);
        self.kinks.dedup_by(|next, kept| {
            let sum = kept.1.checked_add(next.1).filter(|_| next.0 == kept.0);
            sum.map(|sum| kept.1 = sum).is_some()
        });
        self.kinks.retain(|&(_, change)| change != 0);
    }

    /// Between two kinks the count is linear on each residue of the period, so a peak is at an end.
    pub(crate) fn peak(&mut self) -> u128 {
        self.merge();
        let (kinks, period) = (&self.kinks, self.period());
        let mut live: HashMap<i64, i128> = HashMap::new();
        let (mut slope, mut peak) = (0, 0);
        for (&(start, change), &(end, _)) in kinks.iter().zip(kinks.iter().skip(1)) {
            slope += i128::from(change);
            if slope == 0 {
                continue;
            }
            for time in (start..end).take(period as usize) {
                let live = live.entry(time.rem_euclid(period)).or_default();
                *live += slope * ((end - 1 - time) / period + 1) as i128;
                peak = peak.max(*live);
            }
        }
        peak.unsigned_abs()
    }
}
