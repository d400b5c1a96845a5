//! Simulates a linear schedule with uniform edges in the memory of the values in flight.
//!
//! Points fire in lexicographic order of coordinates whose first is time. A translation keeps that
//! order, so each dependence is a queue: its values are read in the order in which they were made.

use super::rule::Rule;
use super::{Drain, Occupancy, Run};
use crate::geometry::{Basis, Point, Region, image};
use crate::graph::REPORT_EVERY;
use crate::limits::{IN_FLIGHT, STREAM, total};
use crate::{Analysis, Footprint, Linear, Result, Schedule};
use foldwork_poly::{Affine, Polyhedron, Scan};
use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// If the coordinates range over more than so many numbers for each value, a stream would mostly
/// step through gaps, and the graph is the better way.
const SPARSEST: u128 = 16;

impl Analysis<'_> {
    /// The coordinates in which to stream, if the schedule can be streamed.
    pub(super) fn stream_basis(&self, linear: &Linear) -> Result<Option<Basis>> {
        // An axis with one value only shifts all times alike, so it need not slant the wavefronts.
        let felt = |(&entry, (low, high)): (&i64, (i64, i64))| if low < high { entry } else { 0 };
        let tau: Vec<i64> = linear.tau.iter().zip(self.bounds()).map(felt).collect();
        if !self.is_uniform() || tau.iter().all(|&entry| entry == 0) {
            return Ok(None);
        }
        self.span(linear)?;
        let basis = Basis::new(&tau)?;
        let mut extent = 0;
        for block in &self.blocks {
            for coordinate in &basis.forward {
                let (first, last) = block.region.range(coordinate)?;
                extent += u128::from(first.abs_diff(last));
            }
        }
        Ok(self.work().is_none_or(|work| extent / SPARSEST <= work).then_some(basis))
    }

    /// A value waits in one queue for each of its readers.
    fn admit_stream(&self, linear: &Linear) -> Result<usize> {
        let work = STREAM.admit(self.work())?;
        if self.edges().is_none_or(|edges| edges > IN_FLIGHT.most) {
            let peaks = self.liveness(&Schedule::Linear(linear.clone()))?.variables;
            IN_FLIGHT.admit(total(self.dependences.iter().map(|d| Some(peaks[d.tap.variable]))))?;
        }
        Ok(work)
    }
}

impl<'a> Run<'a> {
    pub(super) fn stream(&mut self, linear: &Linear, basis: &Basis) -> Result<Footprint> {
        let analysis = self.analysis;
        let work = analysis.admit_stream(linear)?;
        let rank = analysis.system.rank();
        let mut drains: Vec<Drain> = analysis.blocks.iter().map(|_| Drain::new(rank)).collect();
        self.tap_outputs(|slot, block, point| {
            drains[block].request(&image(&basis.forward, point)[..rank], slot)
        })?;
        let stations = drains.into_iter().enumerate();
        let stations = stations.map(|(block, drain)| self.station(block, linear, basis, drain));
        let mut stations: Vec<Station> = stations.collect::<Result<_>>()?;
        stations.sort_by_key(|station| analysis.blocks[station.block].rank);
        let queue = |variable: usize| Queue { variable, values: VecDeque::new() };
        let mut fabric = Fabric {
            queues: analysis.dependences.iter().map(|each| queue(each.tap.variable)).collect(),
            occupancy: Occupancy::new(analysis.system.variables.len()),
            dead: Vec::new(),
            backward: basis.backward(),
            done: 0,
            work,
        };
        let mut point = Point::default();
        let mut next = stations.iter().map(|station| station.time).min().unwrap_or(NEVER);
        while next != NEVER {
            let now = std::mem::replace(&mut next, NEVER);
            for station in &mut stations {
                if station.time == now {
                    let front = *station.fronts.start();
                    station.sweep(0, front..=front, &mut point[..rank], &mut fabric, self);
                    station.fronts.next();
                    station.time =
                        if station.fronts.is_empty() { NEVER } else { now + basis.divisor };
                }
                next = next.min(station.time);
            }
            for variable in fabric.dead.drain(..) {
                fabric.occupancy.release(variable);
            }
        }
        Ok(fabric.occupancy.footprint())
    }

    fn station(
        &self,
        n: usize,
        linear: &Linear,
        basis: &Basis,
        drain: Drain,
    ) -> Result<Station<'a>> {
        let Analysis { blocks, dependences, .. } = self.analysis;
        let (block, backward) = (&blocks[n], basis.backward());
        let queue = |tap: usize, producer: usize| {
            dependences
                .partition_point(|d| (d.consumer, d.position, d.producer) < (n, tap, producer))
        };
        let readers = self.analysis.readers(linear, n).into_iter();
        let (first, last) = block.region.range(&basis.forward[0])?;
        let region = Region::new(&block.region.polyhedron.preimage(&backward))?;
        Ok(Station {
            block: n,
            variable: block.variable,
            scan: region.polyhedron.scan()?,
            sides: region.sides,
            fronts: first..=last,
            time: block.region.least(&linear.time(block.variable))?.0,
            rule: self.rule(block.value, &block.routes, &backward, queue),
            readers: readers
                .map(|each| (each.guard.preimage(&backward), each.dependence))
                .collect(),
            drain: drain.sorted(),
        })
    }
}

const NEVER: i64 = i64::MAX;

/// What the stations share.
struct Fabric {
    /// One for each dependence.
    queues: Vec<Queue>,
    occupancy: Occupancy,
    /// The variable of each value that was read for the last time in this step.
    dead: Vec<usize>,
    backward: Vec<Affine>,
    done: usize,
    work: usize,
}

struct Queue {
    variable: usize,
    /// Each with whether this is the last of its readers.
    values: VecDeque<(f64, bool)>,
}

/// Computes one block, wavefront by wavefront.
struct Station<'a> {
    block: usize,
    variable: usize,
    scan: Scan,
    /// If the block is a box in these coordinates, its bounds, which spare the scan.
    sides: Option<Vec<(i64, i64)>>,
    /// The values of the first coordinate that are still to come, and the time of the next.
    fronts: RangeInclusive<i64>,
    time: i64,
    rule: Rule<'a, usize>,
    /// Where a queue wants this block's value. The latest reader comes first.
    readers: Vec<(Polyhedron, usize)>,
    drain: Drain,
}

impl Station<'_> {
    /// Fires the points whose coordinates before `axis` are those of `point`.
    fn sweep(
        &mut self,
        mut axis: usize,
        mut range: RangeInclusive<i64>,
        point: &mut [i64],
        fabric: &mut Fabric,
        run: &mut Run,
    ) {
        while axis + 1 < point.len() && range.start() == range.end() {
            point[axis] = *range.start();
            axis += 1;
            range = self.range(&point[..axis]);
        }
        for value in *range.start()..*range.end() + 1 {
            point[axis] = value;
            if axis + 1 == point.len() {
                self.fire(point, fabric, run);
            } else {
                self.sweep(axis + 1, self.range(&point[..=axis]), point, fabric, run);
            }
        }
    }

    #[inline]
    fn range(&self, prefix: &[i64]) -> RangeInclusive<i64> {
        match &self.sides {
            Some(sides) => sides[prefix.len()].0..=sides[prefix.len()].1,
            None => self.scan.range(prefix),
        }
    }

    #[inline]
    fn fire(&mut self, point: &[i64], fabric: &mut Fabric, run: &mut Run) {
        self.rule.gather(point, run, |queue| {
            let Queue { variable, values } = &mut fabric.queues[queue];
            let (value, is_last) = values.pop_front().expect("the schedule is legal");
            if is_last {
                fabric.dead.push(*variable);
            }
            value
        });
        let warn = || run.warn_in_block(self.block, &image(&fabric.backward, point));
        let value = self.rule.formula.run(warn);
        let mut is_last = true;
        for (_, queue) in self.readers.iter().filter(|(guard, _)| guard.contains(point)) {
            fabric.queues[*queue].values.push_back((value, std::mem::take(&mut is_last)));
        }
        if !is_last {
            fabric.occupancy.hold(self.variable);
        }
        self.drain.offer(point, value, &mut run.tapped);
        fabric.done += 1;
        if fabric.done.is_multiple_of(REPORT_EVERY) {
            (run.analysis.progress)("simulating", fabric.done as f64 / fabric.work as f64);
        }
    }
}
