//! How many values are live at once: from their own step to their last reader's, both included.
//!
//! Under a linear schedule with uniform edges, a line of points falls into a few runs whose values
//! are born at even intervals and live equally long. A run changes the slope of the live count at
//! four times only, so the cost depends on the number of lines and not on their length.

use crate::analysis::Dependence;
use crate::geometry::{Point, count_lines};
use crate::limits::{LINES, total};
use crate::schedule::dot;
use crate::{Analysis, Linear, Result, Schedule};
use foldwork_poly::{Constraint, Polyhedron};
use std::cmp::Reverse;
use std::collections::HashMap;

/// The sweep keeps one count for each step between two points of a line.
const LONGEST_INTERVAL: u64 = 64;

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
        match self.line_axis(&linear.tau) {
            Some(axis) => {
                LINES.admit(self.lines_along(axis))?;
                self.liveness_by_lines(linear, axis)
            }
            None => self.liveness_by_graph(linear),
        }
    }

    /// The axis whose lines are the longest, among those along which liveness can be summed.
    pub(crate) fn line_axis(&self, tau: &[i64]) -> Option<usize> {
        let bounds = self.bounds();
        let width = |axis: usize| bounds[axis].0.abs_diff(bounds[axis].1);
        (0..bounds.len())
            .filter(|&axis| self.is_uniform() && tau[axis].unsigned_abs() <= LONGEST_INTERVAL)
            .max_by_key(|&axis| (width(axis), Reverse(tau[axis].unsigned_abs())))
    }

    pub(crate) fn lines_along(&self, axis: usize) -> Option<u128> {
        let direction: Vec<i64> = (0..self.system.rank()).map(|k| i64::from(k == axis)).collect();
        let is_read = |n: &usize| self.dependences.iter().any(|each| each.producer == *n);
        let read = (0..self.blocks.len()).filter(is_read).map(|n| &self.blocks[n]);
        total(read.map(|block| count_lines(&block.region.polyhedron, &direction)))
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

    pub(crate) fn liveness_by_lines(&self, linear: &Linear, axis: usize) -> Result<Footprint> {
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
                block.walk_along(axis)?.lines(|first, length| {
                    let line = Line { first, axis, length };
                    line.runs(&readers, |from, to, lifetime| {
                        let born = time.at(&first) + (stride * from).min(stride * (to - 1));
                        curve.add(born, to - from, lifetime);
                    });
                });
            }
            variables.push(curve.peak());
            curve.kinks.into_iter().for_each(|(time, change)| all.bend(time, change));
        }
        Ok(Footprint { peak: all.peak(), variables })
    }
}

struct Line {
    first: Point,
    axis: usize,
    length: i64,
}

impl Line {
    /// Gives each range of positions that has one last reader, with that reader's slack.
    fn runs(&self, readers: &[Reader], mut visit: impl FnMut(i64, i64, i64)) {
        let mut unread = vec![(0, self.length)];
        for reader in readers {
            let (start, end) = self.within(reader.guard);
            for (from, to) in std::mem::take(&mut unread) {
                let (low, high) = (from.max(start), to.min(end));
                if low >= high {
                    unread.push((from, to));
                    continue;
                }
                visit(low, high, reader.slack);
                unread.extend([(from, low), (high, to)].into_iter().filter(|(a, b)| a < b));
            }
        }
    }

    /// The range of positions at which a guard holds.
    fn within(&self, guard: &Polyhedron) -> (i64, i64) {
        let (mut start, mut end) = (0, self.length as i128);
        for Constraint { form, is_equality } in guard.constraints() {
            let terms = form.terms().map(|(k, factor)| factor as i128 * self.first[k] as i128);
            let value = terms.fold(form.constant() as i128, i128::saturating_add);
            let factor = form.coefficient(self.axis) as i128;
            for sign in [1, -1].into_iter().take(1 + usize::from(*is_equality)) {
                match (value.saturating_mul(sign), factor * sign) {
                    (..0, 0) => end = 0,
                    (_, 0) => {}
                    (value, factor @ 1..) => start = start.max(-value.div_euclid(factor)),
                    (value, factor) => end = end.min(value.div_euclid(-factor) + 1),
                }
            }
        }
        if start < end { (start as i64, end as i64) } else { (0, 0) }
    }
}

/// The number of live values as a function of time.
struct Curve {
    /// The steps between the births of a run. If 0, a run is born all at once.
    interval: i64,
    /// How `live(t) - live(t - period)` changes at each time.
    kinks: HashMap<i64, i128>,
}

impl Curve {
    fn new(stride: i64) -> Curve {
        Curve { interval: stride.abs(), kinks: HashMap::new() }
    }

    fn period(&self) -> i64 {
        self.interval.max(1)
    }

    fn add(&mut self, born: i64, values: i64, lifetime: i64) {
        let (births, each) = if self.interval == 0 { (1, values) } else { (values, 1) };
        for (time, change) in [(born, each), (born + lifetime + 1, -each)] {
            self.bend(time, change.into());
            self.bend(time + births * self.period(), (-change).into());
        }
    }

    fn bend(&mut self, time: i64, change: i128) {
        *self.kinks.entry(time).or_default() += change;
    }

    /// Between two kinks the count is linear on each residue of the period, so a peak is at an end.
    fn peak(&self) -> u128 {
        let mut kinks: Vec<(i64, i128)> = self.kinks.iter().map(|(&t, &by)| (t, by)).collect();
        kinks.sort_unstable();
        let period = self.period();
        let mut live = vec![0i128; period as usize];
        let (mut slope, mut peak) = (0, 0);
        for (&(start, change), &(end, _)) in kinks.iter().zip(kinks.iter().skip(1)) {
            slope += change;
            for time in (start..end).take(period as usize) {
                let live = &mut live[time.rem_euclid(period) as usize];
                *live += slope * ((end - 1 - time) / period + 1) as i128;
                peak = peak.max(*live);
            }
        }
        peak.unsigned_abs()
    }
}
