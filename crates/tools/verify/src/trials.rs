//! Runs the cases at each vector length, on machines that differ in what they leave undefined.

use crate::cases::Case;
use crate::frame::Frames;
use crate::harness::protocol::{Call, Outcome, Place};
use crate::harness::{Conditions, Harness};
use crate::reference::{Expected, Match, Reference, Results};
use crate::{Error, Progress};
use foldwork_qemu::Machine;
use std::cell::OnceCell;

/// A case that the program and the bindings allow.
pub(crate) struct Entry {
    pub(crate) case: Case,
    pub(crate) call: Call,
    pub(crate) expected: Expected,
    /// The position of its control among the entries.
    pub(crate) control: Option<usize>,
    ties: OnceCell<bool>,
}

impl Entry {
    pub(crate) fn has_ties(&self) -> bool {
        *self.ties.get_or_init(|| self.case.has_ties())
    }
}

/// One case at one vector length.
pub(crate) struct Trial {
    /// A position among the entries.
    pub(crate) entry: usize,
    pub(crate) vlen: u32,
    /// With agnostic lanes set to ones, and junk in every register.
    pub(crate) harsh: Observation,
    /// With agnostic lanes kept, and zeroed registers. Missing after a hang.
    pub(crate) kind: Option<Observation>,
    /// Why the two differ, if they do and one is wrong.
    pub(crate) depends_on: Option<Undefined>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Undefined {
    TailLanes,
    MaskedLanes,
    Registers,
}

pub(crate) struct Observation {
    pub(crate) outcome: Outcome,
    /// If the kernel returned.
    pub(crate) results: Option<Results>,
    pub(crate) verdict: Match,
    pub(crate) damage: Option<Place>,
}

impl Observation {
    /// It gave the right results, and harmed nothing.
    pub(crate) fn is_clean(&self) -> bool {
        self.verdict == Match::Right && self.damage.is_none()
    }

    fn same_results(&self, other: &Observation) -> bool {
        let (a, b) =
            (self.results.iter().flatten().flatten(), other.results.iter().flatten().flatten());
        self.results.is_some() == other.results.is_some() && a.zip(b).all(|(a, b)| a.same(*b))
    }
}

pub(crate) struct Bench<'a> {
    pub(crate) harness: &'a Harness<'a>,
    pub(crate) frames: &'a Frames,
    pub(crate) reference: Reference<'a>,
    pub(crate) progress: Progress<'a>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) trials: Vec<Trial>,
    /// Those with a shorter vl, and those with strides of 0 and below, on the harsh machine alone.
    pub(crate) halved: Vec<Trial>,
    pub(crate) backward: Vec<Trial>,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(
        harness: &'a Harness,
        frames: &'a Frames,
        reference: Reference<'a>,
        progress: Progress<'a>,
    ) -> Bench<'a> {
        let (entries, trials, halved, backward) = Default::default();
        Bench { harness, frames, reference, progress, entries, trials, halved, backward }
    }

    pub(crate) fn case(&self, trial: &Trial) -> &Case {
        &self.entries[trial.entry].case
    }

    pub(crate) fn try_cases(&mut self, mut cases: Vec<Case>, vlens: &[u32]) -> Result<(), Error> {
        cases.sort_by_key(Case::rank);
        let first = self.entries.len();
        let (mut done, all) = (0, cases.iter().map(|case| case.shape.steps).sum::<usize>());
        for case in cases {
            (self.progress)("reference", done as f64 / all.max(1) as f64);
            done += case.shape.steps;
            self.add(case)?;
        }
        self.try_entries(first, vlens)
    }

    /// Its position, if the program and the bindings allow it.
    pub(crate) fn add(&mut self, case: Case) -> Result<Option<usize>, Error> {
        let Some(call) = self.frames.call(&case) else { return Ok(None) };
        let Some(expected) = self.reference.expected(&case)? else { return Ok(None) };
        self.entries.push(Entry { case, call, expected, control: None, ties: OnceCell::new() });
        Ok(Some(self.entries.len() - 1))
    }

    /// Those from `first` on.
    pub(crate) fn try_entries(&mut self, first: usize, vlens: &[u32]) -> Result<(), Error> {
        for (done, &vlen) in vlens.iter().enumerate() {
            (self.progress)("qemu", done as f64 / vlens.len() as f64);
            let trials = self.try_at(vlen, &self.suited(first, vlen))?;
            self.trials.extend(trials);
        }
        Ok(())
    }

    /// The entries from `first` on that can run at this vector length.
    pub(crate) fn suited(&self, first: usize, vlen: u32) -> Vec<usize> {
        let suits = |n: &usize| self.entries[*n].case.shape.vlen.is_none_or(|own| own == vlen);
        (first..self.entries.len()).filter(suits).collect()
    }

    pub(crate) fn try_once(&self, on: Conditions, chosen: &[usize]) -> Result<Vec<Trial>, Error> {
        let started = chosen.iter().zip(self.observe(on, chosen)?).filter_map(|(&entry, harsh)| {
            Some(Trial {
                entry,
                vlen: on.machine.vlen,
                harsh: harsh?,
                kind: None,
                depends_on: None,
            })
        });
        Ok(started.collect())
    }

    /// Such a hang ends a run, so that longer inputs go untried.
    pub(crate) fn hung_on_elements(&self) -> bool {
        let hung = |trial: &&Trial| {
            [&trial.harsh].into_iter().chain(&trial.kind).any(|seen| seen.outcome.hung())
        };
        self.trials.iter().filter(hung).any(|trial| !self.entries[trial.entry].case.shape.empty)
    }

    fn try_at(&self, vlen: u32, chosen: &[usize]) -> Result<Vec<Trial>, Error> {
        let on = |machine, junk| Conditions { machine, junk, patches: &[] };
        let keeping = Machine { vlen, tail_ones: false, mask_ones: false };
        let mut trials = self.try_once(on(Machine::new(vlen)?, true), chosen)?;
        let mut again: Vec<&mut Trial> =
            trials.iter_mut().filter(|it| !ends_run(&it.harsh.outcome)).collect();
        let entries = |trials: &[&mut Trial]| trials.iter().map(|it| it.entry).collect::<Vec<_>>();
        let kind = self.observe(on(keeping, false), &entries(&again))?;
        again.iter_mut().zip(kind).for_each(|(trial, kind)| trial.kind = kind);

        again.retain(|Trial { harsh, kind, .. }| {
            kind.as_ref().is_some_and(|kind| {
                !harsh.same_results(kind) && harsh.verdict.max(kind.verdict) > Match::Right
            })
        });
        let with_junk = self.observe(on(keeping, true), &entries(&again))?;
        let with_masks =
            self.observe(on(Machine { mask_ones: true, ..keeping }, true), &entries(&again))?;
        for ((trial, junk), masks) in again.into_iter().zip(with_junk).zip(with_masks) {
            let unchanged = |it: Option<Observation>| {
                it.zip(trial.kind.as_ref()).is_some_and(|(a, b)| a.same_results(b))
            };
            trial.depends_on = Some(match (unchanged(junk), unchanged(masks)) {
                (false, _) => Undefined::Registers,
                (true, false) => Undefined::MaskedLanes,
                (true, true) => Undefined::TailLanes,
            });
        }
        Ok(trials)
    }

    /// One for each of `chosen`. A hang costs time, so it ends the run; but one on an empty input
    /// ends only the empty cases, which come first.
    fn observe(
        &self,
        conditions: Conditions,
        chosen: &[usize],
    ) -> Result<Vec<Option<Observation>>, Error> {
        let mut seen = Vec::new();
        while seen.len() < chosen.len() {
            let entries: Vec<&Entry> =
                chosen[seen.len()..].iter().map(|n| &self.entries[*n]).collect();
            let calls: Vec<&Call> = entries.iter().map(|entry| &entry.call).collect();
            let outcomes = self.harness.run(conditions, &calls)?;
            let stopped_on_empty = entries[outcomes.len() - 1].case.shape.empty;
            seen.extend(
                entries
                    .iter()
                    .zip(outcomes)
                    .map(|(entry, outcome)| Some(self.judge(entry, outcome))),
            );
            let skipped = |n: &&usize| !stopped_on_empty || self.entries[**n].case.shape.empty;
            seen.extend(chosen[seen.len()..].iter().take_while(skipped).map(|_| None));
        }
        Ok(seen)
    }

    fn judge(&self, entry: &Entry, outcome: Outcome) -> Observation {
        let Outcome::Returned(returned) = &outcome else {
            return Observation { outcome, results: None, verdict: Match::Wrong, damage: None };
        };
        let (results, in_gap) = self.frames.observed(&entry.case, returned);
        let verdict = self.reference.judge(&entry.case, &entry.expected, &results);
        Observation { damage: returned.damage.or(in_gap), outcome, results: Some(results), verdict }
    }
}

fn ends_run(outcome: &Outcome) -> bool {
    outcome.hung() || matches!(outcome, Outcome::Exited)
}
