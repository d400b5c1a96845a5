//! Runs the cases at each vector length, on machines that differ in what they leave undefined.

use crate::Error;
use crate::cases::Case;
use crate::convention::Convention;
use crate::harness::Harness;
use crate::harness::protocol::{Call, Outcome, Place};
use crate::reference::{Expected, Match, Reference, Results};
use foldwork_qemu::Machine;

/// A case that the program and the bindings allow.
pub(crate) struct Entry {
    pub(crate) case: Case,
    pub(crate) call: Call,
    pub(crate) expected: Expected,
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
    fn same_results(&self, other: &Observation) -> bool {
        let (a, b) =
            (self.results.iter().flatten().flatten(), other.results.iter().flatten().flatten());
        self.results.is_some() == other.results.is_some() && a.zip(b).all(|(a, b)| a.same(*b))
    }
}

pub(crate) struct Bench<'a> {
    pub(crate) harness: &'a Harness<'a>,
    pub(crate) convention: &'a Convention,
    pub(crate) reference: Reference<'a>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) trials: Vec<Trial>,
}

impl Bench<'_> {
    pub(crate) fn try_cases(&mut self, mut cases: Vec<Case>, vlens: &[u32]) -> Result<(), Error> {
        cases.sort_by_key(Case::rank);
        let first = self.entries.len();
        for case in cases {
            if let Some(call) = self.convention.call(&case)
                && let Some(expected) = self.reference.expected(&case)?
            {
                self.entries.push(Entry { case, call, expected });
            }
        }
        for &vlen in vlens {
            let suits = |n: &usize| self.entries[*n].case.shape.vlen.is_none_or(|own| own == vlen);
            let chosen: Vec<usize> = (first..self.entries.len()).filter(suits).collect();
            let trials = self.try_at(vlen, &chosen)?;
            self.trials.extend(trials);
        }
        Ok(())
    }

    /// Such a hang ends a run, so that longer inputs go untried.
    pub(crate) fn hung_on_elements(&self) -> bool {
        let hung = |trial: &&Trial| {
            [&trial.harsh].into_iter().chain(&trial.kind).any(|seen| seen.outcome.hung())
        };
        self.trials.iter().filter(hung).any(|trial| !self.entries[trial.entry].case.shape.empty)
    }

    fn try_at(&self, vlen: u32, chosen: &[usize]) -> Result<Vec<Trial>, Error> {
        let machine = |tail_ones, mask_ones| Machine { vlen, tail_ones, mask_ones };
        let harsh = self.observe(machine(true, true), true, chosen)?;
        let started = chosen.iter().zip(harsh).filter_map(|(&entry, harsh)| {
            Some(Trial { entry, vlen, harsh: harsh?, kind: None, depends_on: None })
        });
        let mut trials: Vec<Trial> = started.collect();
        let mut again: Vec<&mut Trial> =
            trials.iter_mut().filter(|it| !ends_run(&it.harsh.outcome)).collect();
        let entries = |trials: &[&mut Trial]| trials.iter().map(|it| it.entry).collect::<Vec<_>>();
        let kind = self.observe(machine(false, false), false, &entries(&again))?;
        again.iter_mut().zip(kind).for_each(|(trial, kind)| trial.kind = kind);

        again.retain(|Trial { harsh, kind, .. }| {
            kind.as_ref().is_some_and(|kind| {
                !harsh.same_results(kind) && harsh.verdict.max(kind.verdict) > Match::Right
            })
        });
        let with_junk = self.observe(machine(false, false), true, &entries(&again))?;
        let with_masks = self.observe(machine(false, true), true, &entries(&again))?;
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
        machine: Machine,
        junk: bool,
        chosen: &[usize],
    ) -> Result<Vec<Option<Observation>>, Error> {
        let mut seen = Vec::new();
        while seen.len() < chosen.len() {
            let entries: Vec<&Entry> =
                chosen[seen.len()..].iter().map(|n| &self.entries[*n]).collect();
            let calls: Vec<&Call> = entries.iter().map(|entry| &entry.call).collect();
            let outcomes = self.harness.run(machine, junk, &calls)?;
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
        let (results, in_gap) = self.convention.observed(&entry.case, returned);
        let verdict = self.reference.judge(&entry.case, &entry.expected, &results);
        Observation { damage: returned.damage.or(in_gap), outcome, results: Some(results), verdict }
    }
}

fn ends_run(outcome: &Outcome) -> bool {
    outcome.hung() || matches!(outcome, Outcome::Exited)
}
