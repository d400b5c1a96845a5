//! The trade-off between latency and live values, among small taus and those of loop nests.

use super::{Bounds, Candidate, Search, Seeker};
use crate::schedule::dot;
use crate::{Linear, Result};
use std::collections::HashSet;

/// The most small taus that are listed, and the greatest entry of one.
const LISTED: i64 = 20_000;
const REACH: i64 = 4;
/// The most taus of each kind that are given offsets is this over the number of equations.
const TRIED: usize = 600;
/// The most times that a faster schedule is asked for.
const IMPROVEMENTS: usize = 64;
/// For the peaks of the candidates, in values and reads of a graph.
const EFFORT: usize = 150_000_000;
/// So many candidates have their peak found whatever the effort, since one alone is no trade-off.
const ALWAYS: usize = 4;

impl Seeker<'_> {
    /// The fastest schedule, whether it is proved to be, and the schedules of the small taus.
    pub(super) fn fastest(&mut self, first: Candidate) -> (Candidate, bool, Vec<Candidate>) {
        let widths = self.widths();
        let mut small = small_taus(&first.linear.tau);
        small.retain(|tau| self.admits(tau));
        small.sort_by_cached_key(|tau| (dot(&magnitudes(tau), &widths), plainness(tau)));
        let small = self.try_each(small, &widths);
        let fastest = small.iter().chain([&first]).min_by_key(|each| order(each)).unwrap_or(&first);
        let (fastest, is_fastest) = self.clone().speed_up(fastest.clone());
        (fastest, is_fastest, small)
    }

    fn widths(&self) -> Vec<i64> {
        let widths = self.analysis.bounds().into_iter().map(|(low, high)| high.saturating_sub(low));
        widths.chain(std::iter::repeat(0)).take(self.analysis.system.rank()).collect()
    }

    pub(super) fn trade_off(&mut self, first: Candidate) -> Search {
        let (fastest, is_fastest, small) = self.fastest(first);
        let widths = self.widths();
        let tau = fastest.linear.tau.clone();
        let nests = self.try_each([vec![tau.clone()], loop_nests(&tau, &widths)].concat(), &widths);
        // Should the effort run out, both ends of the trade-off are there already.
        let found = self.with_peaks([vec![fastest], nests, small].concat());
        let uncosted = found[1..].iter().filter(|each| each.peak.is_none()).count();
        Search::Found { candidates: front(found), is_fastest, uncosted }
    }

    /// The schedules of the first taus that have any. An axis with one value adds nothing to
    /// any difference of times, so taus that differ only there count once.
    fn try_each(&mut self, taus: Vec<Vec<i64>>, widths: &[i64]) -> Vec<Candidate> {
        let mut left = (TRIED / self.analysis.blocks.len().max(1)).max(8);
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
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
        found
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

    /// Gives the candidates their peaks, in order, for as long as the effort lasts.
    fn with_peaks(&self, mut found: Vec<Candidate>) -> Vec<Candidate> {
        let mut seen = HashSet::new();
        found.retain(|candidate| seen.insert(candidate.linear.clone()));
        let (count, mut spent) = (found.len(), 0);
        for (n, Candidate { linear, peak, .. }) in found.iter_mut().enumerate() {
            let used = (spent as f64 / EFFORT as f64).min(n as f64 / ALWAYS as f64);
            let done = used.max(n as f64 / count as f64);
            (self.analysis.progress)("searching", done.min(1.0));
            if let Ok((method, effort)) = self.analysis.method(&linear.tau)
                && (n < ALWAYS || spent + effort <= EFFORT)
            {
                spent += effort;
                *peak = self.analysis.liveness_by(method, linear).ok().map(|live| live.peak);
            }
        }
        found
    }
}

/// The fastest, and each that nothing beats in both latency and peak.
fn front(mut found: Vec<Candidate>) -> Vec<Candidate> {
    found.sort_by_cached_key(|each| (each.latency, each.peak.is_none(), each.peak, order(each)));
    found.dedup_by(|later, kept| {
        later.peak.is_none_or(|peak| kept.peak.is_some_and(|best| peak >= best))
    });
    found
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
