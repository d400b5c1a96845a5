//! The trade-off between latency and live values, among small taus and those of loop nests.

use super::{Bounds, Candidate, Search, Seeker};
use crate::limits::{GRAPH, LINES};
use crate::schedule::dot;
use crate::{Linear, Result};
use std::collections::{HashMap, HashSet};

/// The most small taus that are listed, and the greatest entry of one.
const LISTED: i64 = 20_000;
const REACH: i64 = 4;
/// The most taus of each kind that are given offsets, times the number of equations.
const TRIED: usize = 600;
/// The most times that a faster schedule is asked for.
const IMPROVEMENTS: usize = 64;
/// For the peaks of all candidates but the fastest, in values and reads of a graph.
const EFFORT: u128 = 200_000_000;
const EFFORT_OF_A_LINE: u128 = 50;

impl Seeker<'_> {
    pub(super) fn trade_off(&mut self, first: Candidate) -> Search {
        let widths: Vec<i64> = (self.analysis.bounds().iter())
            .map(|(low, high)| high.saturating_sub(*low))
            .chain(std::iter::repeat(0))
            .take(self.analysis.system.rank())
            .collect();
        let mut found = vec![first.clone()];
        let mut small = small_taus(&first.linear.tau);
        small.retain(|tau| self.admits(tau));
        small.sort_by_cached_key(|tau| (dot(&magnitudes(tau), &widths), plainness(tau)));
        self.try_each(small, &widths, &mut found);

        let fastest = found.iter().min_by_key(|each| order(each)).unwrap_or(&first);
        let (fastest, is_fastest) = self.clone().speed_up(fastest.clone());
        let nests = loop_nests(&fastest.linear.tau, &widths);
        self.try_each([vec![fastest.linear.tau.clone()], nests].concat(), &widths, &mut found);
        Search::Found { candidates: self.front(found), is_fastest }
    }

    /// Adds the schedules of the first taus that have any. An axis with one value adds nothing to
    /// any difference of times, so taus that differ only there count once.
    fn try_each(&mut self, taus: Vec<Vec<i64>>, widths: &[i64], found: &mut Vec<Candidate>) {
        let mut left = (TRIED / self.analysis.blocks.len().max(1)).max(8);
        let mut seen = HashSet::new();
        for tau in taus {
            let felt: Vec<i64> =
                tau.iter().zip(widths).map(|(t, width)| t * width.signum()).collect();
            if left == 0 || !self.admits(&tau) || !seen.insert(felt) {
                continue;
            }
            left -= 1;
            // A tau whose times overflow is no candidate.
            found.extend(self.schedules(&tau).unwrap_or_default());
        }
    }

    fn schedules(&mut self, tau: &[i64]) -> Result<Vec<Candidate>> {
        let bounds = Bounds::new(self.analysis, tau)?;
        if let Some(cut) = bounds.cut(None) {
            self.cuts.push(cut);
            return Ok(Vec::new());
        }
        let mut schedules = bounds.schedules()?;
        schedules.dedup();
        schedules.into_iter().map(|linear| self.timed(linear)).collect()
    }

    /// The fastest schedule that can be found, and whether it is proved to be the fastest.
    fn speed_up(mut self, mut best: Candidate) -> (Candidate, bool) {
        for _ in 0..IMPROVEMENTS {
            if best.latency <= 1 {
                return (best, true);
            }
            let faster = self.propose(Some(best.latency as i64 - 1));
            match faster.and_then(|found| found.map(|bounds| self.candidate(&bounds)).transpose()) {
                Ok(Some(faster)) => best = faster,
                Ok(None) => return (best, true),
                Err(_) => break,
            }
        }
        (best, false)
    }

    /// Those that nothing beats in both latency and peak, as far as the effort allows.
    fn front(&self, mut found: Vec<Candidate>) -> Vec<Candidate> {
        found.sort_by_cached_key(order);
        found.dedup();
        let (mut effort, mut lines) = (EFFORT, HashMap::new());
        let mut front: Vec<Candidate> = Vec::new();
        for (n, mut candidate) in found.iter().cloned().enumerate() {
            (self.analysis.progress)("searching", n as f64 / found.len() as f64);
            candidate.peak =
                self.peak(&candidate.linear, &mut lines, (n > 0).then_some(&mut effort));
            let Some(last) = front.last() else {
                front.push(candidate);
                continue;
            };
            if candidate.peak.zip(last.peak).is_some_and(|(new, old)| new < old) {
                front.pop_if(|last| last.latency == candidate.latency);
                front.push(candidate);
            }
        }
        front
    }

    /// `lines` remembers the number of lines along each axis.
    fn peak(
        &self,
        linear: &Linear,
        lines: &mut HashMap<usize, Option<u128>>,
        effort: Option<&mut u128>,
    ) -> Option<u128> {
        let analysis = self.analysis;
        let axis = analysis.line_axis(&linear.tau);
        let cost = match axis {
            Some(axis) => {
                let lines = *lines.entry(axis).or_insert_with(|| analysis.lines_along(axis));
                LINES.admit(lines).ok()? as u128 * EFFORT_OF_A_LINE
            }
            None => GRAPH.admit(analysis.graph_size()).ok()? as u128,
        };
        if let Some(effort) = effort {
            *effort = effort.checked_sub(cost)?;
        }
        let footprint = match axis {
            Some(axis) => analysis.liveness_by_lines(linear, axis),
            None => analysis.liveness_by_graph(linear),
        };
        Some(footprint.ok()?.peak)
    }
}

/// The faster first, and of equally fast ones the plainer.
fn order(candidate: &Candidate) -> impl Ord + use<> {
    let Linear { tau, offsets } = &candidate.linear;
    (candidate.latency, plainness(offsets), plainness(tau))
}

fn plainness(vector: &[i64]) -> impl Ord + use<> {
    let size: u128 = vector.iter().map(|entry| u128::from(entry.unsigned_abs())).sum();
    (size, std::cmp::Reverse(vector.to_vec()))
}

fn magnitudes(vector: &[i64]) -> Vec<i64> {
    vector.iter().map(|entry| entry.saturating_abs()).collect()
}

/// The taus near 0, and those next to one that is known to be legal.
fn small_taus(legal: &[i64]) -> Vec<Vec<i64>> {
    let rank = legal.len();
    let reach = (1..=REACH).rfind(|reach| (2 * reach + 1).pow(rank as u32) <= LISTED).unwrap_or(1);
    let around = |centre: &[i64], reach: i64| {
        centre.iter().fold(vec![Vec::new()], |taus: Vec<Vec<i64>>, &middle| {
            let entries = middle.saturating_sub(reach)..=middle.saturating_add(reach);
            let longer = |entry: i64| taus.iter().map(move |tau| [&tau[..], &[entry]].concat());
            entries.flat_map(longer).collect()
        })
    };
    [around(&vec![0; rank], reach), around(legal, 1)].concat()
}

/// Variants of a legal tau that finish all the points of some axes before the others move on.
fn loop_nests(legal: &[i64], widths: &[i64]) -> Vec<Vec<i64>> {
    let mut nests = Vec::new();
    // The choices of outer loops, one deeper in each round.
    let mut level: Vec<Vec<usize>> = vec![Vec::new()];
    let axes: Vec<usize> = (0..legal.len()).filter(|&axis| widths[axis] > 0).collect();
    for _ in 1..axes.len().min(4) {
        let deeper = |outer: &Vec<usize>| {
            let unused = axes.iter().filter(|axis| !outer.contains(axis));
            unused.map(|&axis| [&outer[..], &[axis]].concat()).collect::<Vec<_>>()
        };
        level = level.iter().flat_map(deeper).collect();
        nests.extend(level.iter().filter_map(|outer| nest(legal, widths, outer)));
    }
    nests
}

/// `outer` lists the outer loops, outermost first. The other axes keep their entries.
fn nest(legal: &[i64], widths: &[i64], outer: &[usize]) -> Option<Vec<i64>> {
    let mut tau = legal.to_vec();
    outer.iter().for_each(|&axis| tau[axis] = 0);
    for &axis in outer.iter().rev() {
        let inner = i64::try_from(dot(&magnitudes(&tau), widths).saturating_add(1)).ok()?;
        tau[axis] = if legal[axis] < 0 { -inner } else { inner };
    }
    Some(tau)
}
