//! Finds legal linear schedules, or proves that there are none.
//!
//! The solver proposes a tau that keeps every constraint known so far. If that tau has no offsets,
//! the cycle that shows it becomes one more constraint. When no tau is left, that is a proof. The
//! same loop, with a bound on latency, leads to the fastest schedule.

mod offsets;
mod trade;

use crate::{Analysis, Linear, Result, Schedule, faces};
use foldwork_diagnostic::Span;
use foldwork_poly::{Affine, Constraint, Polyhedron, Undecided};
use offsets::{Bounds, Cut};

/// The most taus that the solver may propose for one question.
const ROUNDS: usize = 200;

/// What a schedule must satisfy besides being legal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal<'a> {
    /// Only the offsets are sought.
    pub tau: Option<&'a [i64]>,
    /// `tau·u` must not be 0.
    pub projection: Option<&'a [i64]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    Found {
        /// The trade-off, fastest first: each later one is slower, and has a lower peak.
        candidates: Vec<Candidate>,
        /// Whether it is proved that no linear schedule is faster than the first.
        is_fastest: bool,
        /// How many other legal schedules were passed over, since their peaks would cost too much.
        uncosted: usize,
    },
    /// It is proved that none exists. `linear` keeps every dependence, but no tau that does can
    /// satisfy all these faces, which are positions in [`faces`].
    OnlyFlux { linear: Linear, faces: Vec<usize> },
    /// It is proved that none exists, even without the flux rule: these taps conflict.
    Impossible { taps: Vec<Span> },
    /// None was found, and nothing is proved.
    OutOfBudget,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub linear: Linear,
    pub latency: u64,
    /// `None` if the system is too large for it.
    pub peak: Option<u128>,
}

impl Analysis<'_> {
    pub fn search(&self, goal: Goal) -> Search {
        self.search_for(goal, |seeker, first| seeker.trade_off(first))
    }

    /// As [`Analysis::search`], but gives only the fastest schedule, and leaves out its peak.
    pub fn fastest_schedule(&self, goal: Goal) -> Search {
        self.search_for(goal, |seeker, first| {
            let (fastest, is_fastest, _) = seeker.fastest(first);
            Search::Found { candidates: vec![fastest], is_fastest, uncosted: 0 }
        })
    }

    /// As [`Analysis::search`], but content with the first legal schedule, whose peak it leaves out.
    pub fn any_schedule(&self, goal: Goal) -> Search {
        self.search_for(goal, |_, first| Search::Found {
            candidates: vec![first],
            is_fastest: false,
            uncosted: 0,
        })
    }

    fn search_for(&self, goal: Goal, improve: fn(&mut Seeker, Candidate) -> Search) -> Search {
        let mut seeker = Seeker::new(self, goal);
        let search = seeker.propose(None).and_then(|found| match found {
            Some(bounds) => seeker.candidate(&bounds).map(|first| improve(&mut seeker, first)),
            None => seeker.obstacle(),
        });
        search.unwrap_or(Search::OutOfBudget)
    }
}

#[derive(Clone)]
struct Seeker<'a> {
    analysis: &'a Analysis<'a>,
    /// The taus that the goal allows lie in one of these.
    allowed: Vec<Polyhedron>,
    /// The flux rule of each face that has one.
    flux: Vec<(usize, Constraint)>,
    cuts: Vec<Cut>,
}

impl<'a> Seeker<'a> {
    fn new(analysis: &'a Analysis<'a>, goal: Goal) -> Seeker<'a> {
        let entries = goal.tau.into_iter().flatten().enumerate();
        let fixed = entries.map(|(axis, &entry)| Constraint::equal(Affine::column(axis), entry));
        let all = Polyhedron::new(analysis.system.rank(), fixed);
        let allowed = match goal.projection.map(|u| Affine::new(u, 0)) {
            Some(along) => {
                vec![all.and([Constraint::gt(&along, 0)]), all.and([Constraint::lt(along, 0)])]
            }
            None => vec![all],
        };
        let flux = faces(analysis.system).into_iter().enumerate().filter_map(|(n, face)| {
            let outwards = Affine::new(face.normal?, 0);
            Some((n, Constraint::gt(if face.is_input { -outwards } else { outwards }, 0)))
        });
        let flux = if analysis.rules.flux { flux.collect() } else { Vec::new() };
        Seeker { analysis, allowed, flux, cuts: Vec::new() }
    }

    /// A tau that has legal offsets, within `latency` if that is given. `None` is a proof.
    fn propose(&mut self, latency: Option<i64>) -> Result<Option<Bounds>> {
        for _ in 0..ROUNDS {
            let Some(tau) = self.sample()? else { return Ok(None) };
            let bounds = Bounds::new(self.analysis, &tau)?;
            match bounds.cut(latency) {
                Some(cut) => self.cuts.push(cut),
                None => return Ok(Some(bounds)),
            }
        }
        Err(Undecided::Budget.into())
    }

    fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        let cuts = self.cuts.iter().map(|cut| &cut.constraint);
        self.flux.iter().map(|(_, rule)| rule).chain(cuts)
    }

    fn sample(&self) -> Result<Option<Vec<i64>>> {
        for side in &self.allowed {
            if let Some(tau) = side.and(self.constraints().cloned()).sample()? {
                return Ok(Some(tau));
            }
        }
        Ok(None)
    }

    /// Whether nothing known so far rules a tau out.
    fn admits(&self, tau: &[i64]) -> bool {
        self.constraints().all(|constraint| constraint.holds(tau))
            && self.allowed.iter().any(|side| side.contains(tau))
    }

    /// The fastest schedule with the tau of some bounds, without its peak.
    fn candidate(&self, bounds: &Bounds) -> Result<Candidate> {
        self.timed(bounds.schedules()?.swap_remove(0))
    }

    fn timed(&self, linear: Linear) -> Result<Candidate> {
        let latency = self.analysis.latency(&Schedule::Linear(linear.clone()))?;
        Ok(Candidate { linear, latency, peak: None })
    }

    /// Why there is no schedule, with as few faces or taps as show it.
    fn obstacle(&mut self) -> Result<Search> {
        let mut without_flux = Seeker { flux: Vec::new(), ..self.clone() };
        if let Some(bounds) = without_flux.propose(None)? {
            self.drop_needless(|seeker| &mut seeker.flux)?;
            let faces = self.flux.iter().map(|&(face, _)| face).collect();
            return Ok(Search::OnlyFlux { linear: self.candidate(&bounds)?.linear, faces });
        }
        without_flux.drop_needless(|seeker| &mut seeker.cuts)?;
        let dependences = without_flux.cuts.iter().flat_map(|cut| &cut.dependences);
        let mut taps: Vec<Span> =
            dependences.map(|&n| self.analysis.dependences[n].tap.span).collect();
        taps.sort_unstable();
        taps.dedup();
        Ok(Search::Impossible { taps })
    }

    /// Removes from a list of constraints each without which there is still no tau.
    fn drop_needless<T>(&mut self, list: impl Fn(&mut Self) -> &mut Vec<T>) -> Result<()> {
        for position in (0..list(self).len()).rev() {
            let constraint = list(self).remove(position);
            if self.sample()?.is_some() {
                list(self).insert(position, constraint);
            }
        }
        Ok(())
    }
}
