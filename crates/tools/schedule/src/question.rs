//! Which schedule and which array a user means.

use crate::{
    Analysis, Direction, Error, Goal, Linear, Projection, Result, Rules, Schedule, Search, joined,
};
use foldwork_diagnostic::Diagnostic;
use foldwork_sure::System;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    /// In the place of the file's.
    pub tau: Option<Vec<i64>>,
    pub offsets: Vec<(String, i64)>,
    pub search: bool,
    /// Whether the file's tau is passed over.
    pub free: bool,
    pub project: Option<Project>,
    /// The sides of a fixed array.
    pub array: Option<Vec<i64>>,
    pub rules: Rules,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Project {
    Along(Vec<i64>),
    All,
}

/// What a [`Question`] comes to.
#[derive(Default)]
pub struct Choice {
    /// `None` if a search found none.
    pub schedule: Option<Schedule>,
    pub search: Option<Search>,
    /// If there is one, the schedule is not the free one.
    pub projection: Option<Projection>,
    /// For [`Project::All`]. The schedule is then that of the first.
    pub directions: Option<Vec<Direction>>,
    /// Why there is no schedule.
    pub objection: Option<Diagnostic>,
}

impl Question {
    pub fn analyse<'a>(&self, system: &'a System) -> Result<Analysis<'a>> {
        let is_linear = self.tau.is_some() || self.search || self.project.is_some();
        let finds_offsets = self.search || self.project == Some(Project::All);
        if self.free && (is_linear || !self.offsets.is_empty()) {
            return Err(Error::invalid("the free schedule has no tau, offsets, search or array"));
        } else if finds_offsets && !self.offsets.is_empty() {
            return Err(Error::invalid("a search finds the offsets, so none can be given"));
        } else if self.array.is_some() && self.project.is_none() {
            return Err(Error::invalid("a fixed array needs a direction to project along"));
        }
        Ok(Analysis::new(system)?.with_rules(self.rules))
    }

    pub fn choose(&self, analysis: &Analysis) -> Result<Choice> {
        let linear = self.linear(analysis.system)?;
        if self.project == Some(Project::All) {
            return self.compare(analysis);
        }
        let projection = self.projection(analysis)?;
        if self.search {
            let along =
                projection.as_ref().filter(|_| self.tau.is_none()).map(|p| &p.direction[..]);
            let search = analysis.search(Goal { tau: self.tau.as_deref(), projection: along });
            return Ok(Choice { projection, ..self.found(analysis, search) });
        }
        let schedule = match linear {
            Some(linear) => Schedule::Linear(linear),
            None if projection.is_some() => return Err(needs_tau("--project", " or --search")),
            None => Schedule::Free,
        };
        Ok(Choice { schedule: Some(schedule), projection, ..Choice::default() })
    }

    /// The one direction that is asked for, if any, cut to the fixed array.
    pub fn projection(&self, analysis: &Analysis) -> Result<Option<Projection>> {
        match &self.project {
            Some(Project::Along(u)) => {
                analysis.fit(analysis.projection(u)?, self.array.as_deref()).map(Some)
            }
            Some(Project::All) => Err(Error::invalid(
                "only `schedule` takes `--project all`: choose one direction from it",
            )),
            None => Ok(None),
        }
    }

    /// The tau that is given, or else the file's, with the offsets that are given.
    pub fn linear(&self, system: &System) -> Result<Option<Linear>> {
        let own = system.tau.as_ref().filter(|_| !self.free).map(|(tau, _)| tau);
        let Some(tau) = self.tau.as_ref().or(own) else {
            return if self.offsets.is_empty() { Ok(None) } else { Err(needs_tau("--offset", "")) };
        };
        let mut linear = Linear::new(system, tau)?;
        let names = || system.variables.iter().map(|variable| &variable.name);
        for (name, steps) in &self.offsets {
            let variable = names().position(|known| known == name).ok_or_else(|| {
                let known = joined(names(), ", ");
                Error::invalid(format!(
                    "the system has no variable `{name}` to offset; it has {known}"
                ))
            })?;
            linear.offsets[variable] = *steps;
        }
        Ok(Some(linear))
    }

    fn found(&self, analysis: &Analysis, search: Search) -> Choice {
        let schedule = match &search {
            Search::Found { candidates, .. } => {
                Some(Schedule::Linear(candidates[0].linear.clone()))
            }
            _ => None,
        };
        let subject = match &self.tau {
            Some(tau) => format!("schedule with tau = [{}]", joined(tau, ",")),
            None => "linear schedule".to_owned(),
        };
        let objection = analysis.explain_search(&search, &subject);
        Choice { schedule, search: Some(search), objection, ..Choice::default() }
    }

    fn compare(&self, analysis: &Analysis) -> Result<Choice> {
        let directions = analysis.directions(self.tau.as_deref(), self.array.as_deref())?;
        let choice = match directions.iter().find_map(|each| each.outcome.as_ref().ok()) {
            Some((best, _)) => {
                Choice { schedule: Some(Schedule::Linear(best.clone())), ..Choice::default() }
            }
            None => {
                let search =
                    analysis.any_schedule(Goal { tau: self.tau.as_deref(), projection: None });
                let why = self.found(analysis, search).objection;
                let objection = why.or(Some(Diagnostic::error("no direction gives an array")));
                Choice { objection, ..Choice::default() }
            }
        };
        Ok(Choice { directions: Some(directions), ..choice })
    }
}

fn needs_tau(option: &str, other: &str) -> Error {
    Error::invalid(format!("{option} needs a tau, and the spec has none: give --tau{other}"))
}
