//! Gives each failure its kind. A fault that one case shows is not blamed again for the cases that
//! it would spoil anyway.

use crate::cases::{Case, Layout, Pattern, Shape, Spot};
use crate::causes;
use crate::harness::protocol::{Outcome, SIGILL};
use crate::mutation::{self, Mutation};
use crate::reference::{Match, Results};
use crate::trials::{Bench, Entry, Observation, Trial, Undefined};
use crate::{Kind, Request};

/// A known fault is taken to explain any failure that is longer than this.
const LONGEST_EXPLAINED: usize = 600;
/// More elements than any strip holds, or any unrolling of strips.
const BEYOND_STRIPS: usize = 4000;
/// The other cases on which a suspect must agree with the kernel.
const WITNESSES: usize = 27;

/// The smallest failure of one kind at one vector length.
pub(crate) struct Finding<'b> {
    pub(crate) kind: Kind,
    pub(crate) trial: &'b Trial,
    pub(crate) seen: &'b Observation,
    pub(crate) cause: String,
}

pub(crate) fn diagnose<'b>(bench: &'b Bench, request: &Request, vlens: &[u32]) -> Vec<Finding<'b>> {
    let mut findings = Vec::new();
    for &vlen in vlens {
        let mut trials: Vec<&Trial> =
            bench.trials.iter().filter(|trial| trial.vlen == vlen).collect();
        trials.sort_by_key(|trial| bench.entries[trial.entry].case.rank());
        let mut diagnosis = Diagnosis {
            bench,
            request,
            findings: Vec::new(),
            spoiled: Vec::new(),
            faults: Vec::new(),
        };
        trials.iter().for_each(|trial| diagnosis.conduct(trial));
        trials.retain(|trial| diagnosis.entry(trial).case.layout != Layout::AfterGuard);
        trials.iter().for_each(|trial| diagnosis.undefined_state(trial));
        // Empty inputs come last, since a wrong seed that longer ones show explains them too.
        let (empty, rest): (Vec<&Trial>, Vec<&Trial>) =
            trials.iter().partition(|trial| diagnosis.entry(trial).case.shape.empty);
        rest.iter().chain(&empty).for_each(|trial| diagnosis.results(trial, &rest));
        findings.extend(diagnosis.findings);
    }
    blame_vlen(bench, &mut findings, vlens);
    narrow_down(bench, &mut findings);
    let further = bench.further_findings(&findings);
    findings.extend(further);
    let order = |it: &Finding| (it.kind, bench.case(it.trial).is_backward());
    findings.sort_by_key(|it| (order(it), bench.case(it.trial).rank(), it.trial.vlen));
    findings
}

/// Plain failures at some vector lengths, and none at another, come from assuming that one.
fn blame_vlen<'b>(bench: &Bench, findings: &mut Vec<Finding<'b>>, vlens: &[u32]) {
    let plain = |finding: &Finding| {
        let kinds = [Kind::Value, Kind::Read, Kind::Write, Kind::Hang, Kind::Crash];
        kinds.contains(&finding.kind) && !bench.entries[finding.trial.entry].case.shape.empty
    };
    let sound = |vlen: &&u32| !findings.iter().any(|it| plain(it) && it.trial.vlen == **vlen);
    let sound: Vec<u32> = vlens.iter().filter(sound).copied().collect();
    if sound.is_empty() || sound.len() == vlens.len() {
        return;
    }
    let blamed =
        |it: &Finding<'b>| Finding { kind: Kind::Vlen, cause: causes::vlen(&sound), ..*it };
    let assumed: Vec<Finding> = findings.iter().filter(|it| plain(it)).map(blamed).collect();
    findings.retain(|it| it.kind != Kind::Value);
    findings.extend(assumed);
}

/// Says what the failures that no planted fault reproduces have in common.
fn narrow_down(bench: &Bench, findings: &mut [Finding]) {
    let case = |trial: &Trial| &bench.entries[trial.entry].case;
    let mut unexplained: Vec<&mut Finding> = findings
        .iter_mut()
        .filter(|it| [causes::UNEXPLAINED, causes::NOT_FINITE].contains(&&*it.cause))
        .collect();
    let lengths: Vec<usize> = unexplained.iter().map(|it| case(it.trial).shape.elements).collect();
    let mut positive = bench.trials.iter().filter(|trial| {
        case(trial).probes() == Kind::Value
            && matches!(case(trial).pattern, Pattern::Rising | Pattern::Falling)
    });
    let longest = |trial: &Trial| case(trial).shape.extents.iter().flatten().copied().max();
    let is_tiled =
        |trial: &Trial| case(trial).shape.sizes.iter().filter(|size| size.as_int() > 3).count() > 1;
    let mut wrong = bench
        .trials
        .iter()
        .filter(|trial| case(trial).probes() == Kind::Value && trial.harsh.verdict == Match::Wrong);
    let mut untiled = bench.trials.iter().filter(|trial| !is_tiled(trial));
    let fits_data_type = |trial: &Trial| {
        let (Entry { case, expected, .. }, found) =
            (&bench.entries[trial.entry], &trial.harsh.results);
        found.as_ref().is_some_and(|found| bench.reference.fits_data_type(case, expected, found))
    };
    let roundoff = bench.reference.roundoff;
    let cause = if unexplained.is_empty() {
        return;
    } else if roundoff.widens() && wrong.clone().all(fits_data_type) {
        &causes::narrow_sum(roundoff)
    } else if unexplained.iter().any(|it| it.cause == causes::NOT_FINITE) {
        return;
    } else if wrong.clone().all(|trial| matches!(case(trial).pattern, Pattern::NearTie(_))) {
        causes::NEAR_TIES
    } else if unexplained.iter().all(|it| longest(it.trial) > Some(BEYOND_STRIPS)) {
        causes::BLOCKS
    } else if wrong.all(is_tiled) && untiled.any(|trial| !case(trial).shape.empty) {
        causes::TILES
    } else if lengths.is_sorted() && lengths.first() < lengths.last() {
        causes::LATER_STRIPS
    } else if positive.all(|trial| trial.harsh.verdict < Match::Wrong)
        && unexplained.iter().all(|it| case(it.trial).pattern == Pattern::Sinking)
    {
        causes::NEGATIVES
    } else {
        return;
    };
    unexplained.iter_mut().for_each(|it| it.cause = cause.to_owned());
}

/// Of the trials at one vector length.
struct Diagnosis<'b, 'r> {
    bench: &'b Bench<'b>,
    request: &'r Request,
    findings: Vec<Finding<'b>>,
    /// Sizes at which no result says anything more, or no strided one.
    spoiled: Vec<(&'b Shape, bool)>,
    /// What the kernel has been found to do differently from the program.
    faults: Vec<Mutation>,
}

impl<'b> Diagnosis<'b, '_> {
    fn entry(&self, trial: &Trial) -> &'b Entry {
        &self.bench.entries[trial.entry]
    }

    fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }

    fn note(
        &mut self,
        kind: Kind,
        trial: &'b Trial,
        seen: &'b Observation,
        cause: impl FnOnce() -> String,
    ) {
        if !self.has(kind) {
            self.findings.push(Finding { kind, trial, seen, cause: cause() });
        }
    }

    fn spoil(&mut self, trial: &Trial) {
        let case = &self.entry(trial).case;
        let mark = (&*case.shape, matches!(case.layout, Layout::Gaps(..)));
        if !self.is_spoiled(trial) {
            self.spoiled.push(mark);
        }
    }

    fn is_spoiled(&self, trial: &Trial) -> bool {
        let case = &self.entry(trial).case;
        let strided = matches!(case.layout, Layout::Gaps(..));
        self.spoiled
            .iter()
            .any(|(shape, only)| shape.sizes == case.shape.sizes && (strided || !only))
    }

    /// Faults that need no look at the results.
    fn conduct(&mut self, trial: &'b Trial) {
        let (bench, entry) = (self.bench, self.entry(trial));
        for seen in [&trial.harsh].into_iter().chain(&trial.kind) {
            match &seen.outcome {
                Outcome::Returned(returned) => {
                    if returned.clobbered != 0 {
                        self.note(Kind::Clobber, trial, seen, || {
                            causes::clobber(returned.clobbered)
                        });
                    }
                    let Some(place) = seen.damage else { continue };
                    self.note(Kind::Write, trial, seen, || {
                        causes::access(bench, entry, place, None)
                    });
                }
                _ if trial.depends_on.is_some()
                    && seen.results.is_none()
                    && !seen.outcome.hung() =>
                {
                    continue;
                }
                &Outcome::Signal { lost_ra: true, place: None, number, .. } if number != SIGILL => {
                    self.note(Kind::Clobber, trial, seen, || causes::LOST_RA.to_owned())
                }
                outcome if outcome.hung() => {
                    self.note(Kind::Hang, trial, seen, || causes::hang(bench, entry))
                }
                &Outcome::Signal { pc, place: Some(place), .. } => {
                    let kind = if bench.harness.stores_at(pc) { Kind::Write } else { Kind::Read };
                    self.note(kind, trial, seen, || causes::access(bench, entry, place, Some(pc)));
                }
                outcome => self.note(Kind::Crash, trial, seen, || causes::crash(bench, outcome)),
            }
            if matches!(entry.case.probes(), Kind::Value | Kind::Stride | Kind::Empty) {
                self.spoil(trial);
            }
        }
    }

    fn undefined_state(&mut self, trial: &'b Trial) {
        let (Some(undefined), Some(kind)) = (trial.depends_on, &trial.kind) else { return };
        if self.is_spoiled(trial) {
            return;
        }
        let seen = if trial.harsh.verdict >= kind.verdict { &trial.harsh } else { kind };
        let empty = self.entry(trial).case.shape.empty;
        let fault = match undefined {
            _ if empty => Kind::Empty,
            Undefined::Registers => Kind::Uninitialised,
            Undefined::TailLanes | Undefined::MaskedLanes => Kind::Tail,
        };
        self.note(fault, trial, seen, || causes::undefined(undefined, empty));
    }

    /// The results of a trial whose fault, if any, does not lie in what is undefined.
    fn defined_results(&self, trial: &'b Trial) -> Option<(&'b Observation, &'b Results)> {
        let seen = trial.kind.as_ref()?;
        let explained = trial.depends_on.is_some_and(|undefined| {
            undefined == Undefined::Registers || trial.harsh.verdict < seen.verdict
        });
        Some((seen, seen.results.as_ref()?)).filter(|_| !explained && !self.is_spoiled(trial))
    }

    fn results(&mut self, trial: &'b Trial, others: &[&'b Trial]) {
        let Some((seen, found)) = self.defined_results(trial) else { return };
        let (entry, order) = (self.entry(trial), self.request.order);
        match seen.verdict {
            Match::Right => return,
            Match::Regrouped if self.has(Kind::Value) || !self.faults.is_empty() => return,
            Match::Regrouped => {
                return self.note(Kind::Order, trial, seen, || causes::order(order));
            }
            Match::Wrong => {}
        }
        let Some(kind) = self.kind_shown(trial) else { return };
        let long = entry.case.shape.steps > LONGEST_EXPLAINED && !entry.case.shape.sizes.is_empty();
        if !self.has(kind) {
            let known = !self.faults.is_empty() && (long || self.reproduces(&self.faults, trial));
            let is_tied = entry.case.pattern.has_ties() || (kind == Kind::Zero && entry.has_ties());
            if known || (is_tied && self.has(Kind::Tie)) {
                return;
            }
            if let Some(suspect) = self.suspect(trial, kind, found, others) {
                for fault in &suspect {
                    let (kind, cause) = fault.cause(&self.request.program);
                    self.note(kind, trial, seen, || cause);
                }
                return self.faults.extend(suspect);
            }
            // Once plain values have failed, hard ones that fail in longer inputs prove nothing.
            if self.has(Kind::Value) {
                return;
            }
            let (bench, request) = (self.bench, self.request);
            self.note(kind, trial, seen, || causes::results(bench, request, kind, entry, found));
        }
        if kind == Kind::Value {
            self.spoil(trial);
        }
    }

    /// What a wrong result shows, in the light of its control. Nothing, if the control shows it.
    fn kind_shown(&self, trial: &Trial) -> Option<Kind> {
        let entry = self.entry(trial);
        match (entry.case.probes(), self.bench.control_passed(trial)) {
            (Kind::Value, Some(true)) => Some(Kind::Tie),
            (Kind::Value, None) if self.has(Kind::Tie) && entry.has_ties() => Some(Kind::Tie),
            (Kind::Value, _) => Some(Kind::Value),
            (_, Some(false)) => None,
            (kind, _) => Some(kind),
        }
    }

    fn reproduces(&self, faults: &[Mutation], trial: &'b Trial) -> bool {
        let Entry { case, expected, .. } = self.entry(trial);
        self.defined_results(trial)
            .is_none_or(|(_, found)| self.bench.reference.reproduces(faults, case, expected, found))
    }

    /// Further faults with which the program gives the kernel's results, here and on like cases.
    fn suspect(
        &self,
        trial: &'b Trial,
        kind: Kind,
        found: &Results,
        others: &[&'b Trial],
    ) -> Option<Vec<Mutation>> {
        let (Entry { case, expected, .. }, program) = (self.entry(trial), &self.request.program);
        let mut suspects = match kind {
            // An infinite seed, in a state that only such values reach, would mimic any overflow.
            Kind::Range if found.iter().flatten().any(|x| !x.as_f64().is_finite()) => return None,
            Kind::Value | Kind::Zero | Kind::Infinity | Kind::Range => {
                mutation::wrong_seeds(program, &expected.results, found)
            }
            _ => return None,
        };
        if kind == Kind::Value {
            suspects.extend(mutation::lost_strips(program, case.shape.depth));
        }
        let alike = others.iter().filter(|other| {
            let other = &self.entry(other).case;
            let related = other.probes() == Kind::Value
                || (other.pattern == case.pattern && other.layout == case.layout);
            related && other.shape.elements <= case.shape.elements + 2
        });
        let mut witnesses: Vec<&Trial> = alike.rev().copied().collect();
        witnesses.dedup_by_key(|other| self.entry(other).case.rank());
        witnesses.truncate(WITNESSES);
        let agrees =
            |suspect: &[Mutation], trial| self.reproduces(&[&self.faults, suspect].concat(), trial);
        suspects
            .retain(|it| agrees(it, trial) && witnesses.iter().all(|witness| agrees(it, witness)));
        // A suspect was fitted to one failure, so it counts only if it predicts others. One that
        // hard values alone show must predict all their failures.
        let is_like = |other: &Case| {
            other.probes() == kind && other.shape.steps <= case.shape.steps.max(LONGEST_EXPLAINED)
        };
        let failed = others.iter().filter(|it| it.is_wrong() && it.entry != trial.entry);
        let failed = failed.filter(|it| self.defined_results(it).is_some());
        let failed = failed.filter(|it| is_like(&self.entry(it).case)).take(WITNESSES);
        suspects.retain(|it| match kind {
            Kind::Value => {
                failed.clone().next().is_none() || failed.clone().any(|other| agrees(it, other))
            }
            _ => failed.clone().all(|other| agrees(it, other)),
        });
        // Longer cases settle what short ones leave open, such as the width of a strip.
        let longer = others.iter().filter(|other| {
            let other = &self.entry(other).case;
            other.pattern == Pattern::Peak(Spot::Last) && other.shape.steps <= LONGEST_EXPLAINED
        });
        let misses = |it: &Vec<Mutation>| longer.clone().filter(|other| !agrees(it, other)).count();
        suspects.into_iter().min_by_key(misses)
    }
}
