//! Further runs that settle a question about the cases so far.

use crate::cases::{Case, Generator, Layout, Origin, Strides};
use crate::diagnosis::Finding;
use crate::harness::Conditions;
use crate::reference::Match;
use crate::trials::{Bench, Trial};
use crate::{Error, Kind, causes};
use foldwork_qemu::Machine;
use std::collections::{BTreeSet, HashMap};

/// Of each kind, at each vector length, the smallest failures that get a control.
const CONTROLLED: usize = 6;
/// The same for ordinary values that hold a tie by chance.
const CONTROLLED_TIES: usize = 24;
/// Past twice the longest strip, a shorter vl changes nothing new.
const LONGEST_HALVED: usize = 2100;

impl Bench<'_> {
    /// Runs the controls of the smallest failures.
    pub(crate) fn try_controls(
        &mut self,
        generator: &Generator,
        vlens: &[u32],
    ) -> Result<(), Error> {
        let mut wrong: Vec<&Trial> = self.trials.iter().filter(|it| it.is_wrong()).collect();
        wrong.sort_by_key(|trial| self.case(trial).rank());
        let ties_matter = wrong.iter().any(|trial| self.case(trial).probes() == Kind::Tie);
        let (mut counts, mut chosen) = (HashMap::new(), BTreeSet::new());
        for trial in wrong {
            let kind = self.case(trial).probes();
            let most = match kind {
                Kind::Empty => 0,
                Kind::Value if ties_matter && self.entries[trial.entry].has_ties() => {
                    CONTROLLED_TIES
                }
                Kind::Value => 0,
                _ => CONTROLLED,
            };
            let count = counts.entry((kind, trial.vlen)).or_insert(0);
            if *count < most {
                *count += 1;
                chosen.insert(trial.entry);
            }
        }
        let first = self.entries.len();
        for entry in chosen {
            self.add_control(generator, entry)?;
        }
        self.try_entries(first, vlens)
    }

    fn add_control(&mut self, generator: &Generator, entry: usize) -> Result<(), Error> {
        let Some(control) = generator.control(&self.entries[entry].case) else { return Ok(()) };
        self.entries[entry].control = self.add(control)?;
        Ok(())
    }

    /// Whether the trial's control came out right, if it has one.
    pub(crate) fn control_passed(&self, trial: &Trial) -> Option<bool> {
        let control = self.entries[trial.entry].control?;
        let mut trials = self.trials.iter().chain(&self.backward);
        Some(!trials.find(|it| it.entry == control && it.vlen == trial.vlen)?.is_wrong())
    }

    /// Runs again, with the shortest vl that hardware may grant, what was right with the longest.
    pub(crate) fn try_halved(&mut self, vlens: &[u32], has_free_sizes: bool) -> Result<(), Error> {
        let patches = self.harness.halving_patches()?;
        for &vlen in vlens.iter().filter(|_| !patches.is_empty()) {
            let suits = |trial: &&Trial| {
                let case = self.case(trial);
                (trial.vlen == vlen && trial.harsh.is_clean() && !case.special)
                    && matches!(case.probes(), Kind::Value | Kind::Tie | Kind::Stride)
                    && (case.shape.elements <= LONGEST_HALVED || !has_free_sizes)
            };
            let chosen: Vec<usize> = self.trials.iter().filter(suits).map(|it| it.entry).collect();
            let conditions =
                Conditions { machine: Machine::new(vlen)?, junk: true, patches: &patches };
            self.halved.extend(self.try_once(conditions, &chosen)?);
        }
        Ok(())
    }

    /// Each runs beside its control, and apart from the other cases, since it may well hang.
    pub(crate) fn try_backward(
        &mut self,
        generator: &Generator,
        cases: Vec<Case>,
        vlens: &[u32],
    ) -> Result<(), Error> {
        let first = self.entries.len();
        for case in cases {
            let Some(entry) = self.add(case)? else { continue };
            self.add_control(generator, entry)?;
        }
        for &vlen in vlens {
            let conditions = Conditions { machine: Machine::new(vlen)?, junk: true, patches: &[] };
            let mut chosen = self.suited(first, vlen);
            let series = |entry: &usize| Series::of(&self.entries[*entry].case);
            chosen.sort_by_key(series);
            let runs = chosen.chunk_by(|a, b| series(a) == series(b));
            let trials: Vec<_> = runs.map(|run| self.try_once(conditions, run)).collect();
            for run in trials {
                self.backward.extend(run?);
            }
        }
        Ok(())
    }

    fn backward_failures(&self, series: Series) -> Vec<&Trial> {
        let mut failed: Vec<&Trial> = self.backward.iter().collect();
        failed.retain(|trial| Series::of(self.case(trial)) == series && !trial.harsh.is_clean());
        failed.retain(|trial| self.control_passed(trial) == Some(true));
        failed
    }

    /// The meaning of a negative stride that the kernel comes nearest to.
    pub(crate) fn origin(&self) -> Origin {
        let origins = [Origin::LowestAddress, Origin::First];
        let right = |origin: Origin| {
            let trials = self.backward.iter().filter(|trial| trial.harsh.is_clean());
            trials.filter(|trial| Series::of(self.case(trial)) == Series::Negative(origin)).count()
        };
        origins[usize::from(right(origins[1]) > right(origins[0]))]
    }

    /// Whether a case may have come out right by luck, given a fault that other strips would show.
    fn may_explain(&self, finding: &Finding, trial: &Trial) -> bool {
        match finding.kind {
            Kind::Tie => self.entries[trial.entry].has_ties(),
            Kind::Stride => self.case(trial).probes() == Kind::Stride,
            kind => kind.spoils_strips() && !self.case(finding.trial).shape.empty,
        }
    }

    /// What the shorter vl and the backward strides showed, beside what is `known`.
    pub(crate) fn further_findings(&self, known: &[Finding]) -> Vec<Finding<'_>> {
        fn finding(kind: Kind, trial: &Trial, cause: String) -> Finding<'_> {
            Finding { kind, trial, seen: &trial.harsh, cause }
        }
        let halved = self.halved.iter().filter(|trial| !trial.harsh.is_clean());
        let halved = halved.filter(|trial| known.iter().all(|it| !self.may_explain(it, trial)));
        let mut findings: Vec<Finding> =
            halved.map(|trial| finding(Kind::Vl, trial, causes::HALVED.into())).collect();
        let [zero, negative] =
            [Series::Zero, Series::Negative(self.origin())].map(|it| self.backward_failures(it));
        let cause = causes::backward(!zero.is_empty(), !negative.is_empty());
        let failed = zero.into_iter().chain(negative);
        findings.extend(failed.map(|trial| finding(Kind::Stride, trial, cause.clone())));
        findings
    }
}

impl Kind {
    /// Whether, with such a fault, nothing can be learnt from cutting the strips another way.
    pub(crate) fn spoils_strips(self) -> bool {
        use Kind::*;
        [Value, Seed, SeedReset, Vlen, Tail, Uninitialised, Order, Read, Write].contains(&self)
    }
}

impl Trial {
    pub(crate) fn is_wrong(&self) -> bool {
        self.kind.as_ref().unwrap_or(&self.harsh).verdict == Match::Wrong
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Series {
    Controls,
    Zero,
    Negative(Origin),
}

impl Series {
    fn of(case: &Case) -> Series {
        match case.layout {
            Layout::Gaps(Strides::Zero(_), _) => Series::Zero,
            Layout::Gaps(Strides::Negative(_, origin), _) => Series::Negative(origin),
            _ => Series::Controls,
        }
    }
}
