//! All that is known of one choice of schedule and array.

mod array;
mod json;

use crate::notation::tuple;
use crate::{
    Analysis, Array, Candidate, Choice, Error, Footprint, Goal, Linear, Projection, Result,
    Schedule, Search, Simulation, Verdict, joined,
};
use foldwork_diagnostic::Diagnostic;
use foldwork_sure::Data;

/// Up to this many values, a report runs the system and sets the free schedule beside its own.
const SMALL: u128 = 4_000_000;

/// A fact is `None` where it does not apply, or would cost too much.
pub struct Report<'a> {
    pub analysis: &'a Analysis<'a>,
    pub choice: &'a Choice,
    pub verdict: Option<Verdict>,
    pub cost: Cost,
    /// That of the free schedule, unless that is the one chosen.
    pub free: Cost,
    pub simulation: Option<Simulation>,
    pub array: Option<Array>,
    /// A legal schedule, if the one chosen is not.
    pub suggestion: Option<Candidate>,
    /// Why the answer is no.
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct Cost {
    pub latency: Option<u64>,
    pub liveness: Option<Footprint>,
}

impl<'a> Report<'a> {
    /// Judges the choice, and finds its array. [`Report::measure`] gives the rest.
    pub fn new(analysis: &'a Analysis<'a>, choice: &'a Choice) -> Result<Report<'a>> {
        let mut report = Report {
            analysis,
            choice,
            verdict: None,
            cost: Cost::default(),
            free: Cost::default(),
            simulation: None,
            array: None,
            suggestion: None,
            errors: choice.objection.iter().cloned().collect(),
            warnings: Vec::new(),
        };
        if let Some(linear) = report.linear() {
            report.judge(linear)?;
            if let Some(projection) = choice.projection.as_ref().filter(|_| report.is_legal()) {
                report.project(linear, projection)?;
            }
        }
        Ok(report)
    }

    pub fn linear(&self) -> Option<&'a Linear> {
        match &self.choice.schedule {
            Some(Schedule::Linear(linear)) => Some(linear),
            _ => None,
        }
    }

    pub fn is_legal(&self) -> bool {
        self.choice.schedule.is_some() && self.verdict.as_ref().is_none_or(Verdict::is_legal)
    }

    fn is_small(&self) -> bool {
        self.analysis.work().is_some_and(|work| work <= SMALL)
    }

    /// The variables of the longest chain, if chains are allowed.
    pub fn chain(&self) -> Option<Vec<&'a str>> {
        let schedule = self.choice.schedule.as_ref().filter(|_| self.analysis.rules.chain)?;
        let name = |variable: usize| self.analysis.system.variables[variable].name.as_str();
        Some(self.analysis.longest_chain(schedule).into_iter().map(name).collect())
    }

    /// Finds the costs. With `inputs`, runs the system too, if it is small or `must_simulate`.
    pub fn measure(&mut self, inputs: Option<&[Data]>, must_simulate: bool) -> Result<()> {
        let (analysis, choice) = (self.analysis, self.choice);
        // Live values are those of the uncut schedule, and say little of what an array keeps.
        let is_cut = choice.projection.as_ref().is_some_and(|along| along.shape.is_some());
        let wants_peak = self.is_small() || !(is_cut || choice.directions.is_some());
        if let Some(schedule) = &choice.schedule {
            if let Some(inputs) = inputs.filter(|_| self.is_legal()) {
                self.simulate(schedule, inputs, must_simulate)?;
            }
            self.cost.latency = self.affordable("the latency", analysis.latency(schedule))?;
            let is_ordered = self.verdict.as_ref().is_none_or(|v| v.violations.is_empty());
            if is_ordered && wants_peak && self.cost.latency.is_some() {
                self.cost.liveness = self.affordable("the peak", analysis.liveness(schedule))?;
            }
        }
        if choice.schedule != Some(Schedule::Free) && self.is_small() {
            let latency =
                self.affordable("the free schedule", analysis.latency(&Schedule::Free))?;
            self.free = Cost { latency, liveness: analysis.liveness(&Schedule::Free).ok() };
        }
        if let Some(Array { design: Err(error), .. }) = &self.array {
            self.affordable::<()>("the traffic", Err(error.clone()))?;
        }
        Ok(())
    }

    fn judge(&mut self, linear: &Linear) -> Result<()> {
        let verdict = self.analysis.verdict(linear)?;
        self.errors.extend(self.analysis.explain(linear, &verdict));
        if !verdict.is_legal() {
            self.suggest(linear);
        }
        self.verdict = Some(verdict);
        Ok(())
    }

    /// Other offsets are the smaller change, so they are tried before another tau.
    fn suggest(&mut self, linear: &Linear) {
        let projection = self.choice.projection.as_ref().map(|along| &along.direction[..]);
        let search = match self.analysis.any_schedule(Goal { tau: Some(&linear.tau), projection }) {
            found @ Search::Found { .. } => found,
            _ => self.analysis.any_schedule(Goal { tau: None, projection }),
        };
        let Search::Found { mut candidates, .. } = search else {
            let error = self.analysis.explain_search(&search, "linear schedule");
            return self.errors.extend(error.map(|error| error.note("`--free` is always legal")));
        };
        let Candidate { linear, latency, .. } = self.suggestion.insert(candidates.swap_remove(0));
        let offsets =
            linear.shifted(self.analysis.system).map(|(v, n)| format!(" --offset {v}={n}"));
        let (tau, offsets) = (joined(&linear.tau, ","), joined(offsets, ""));
        if let Some(last) = self.errors.last_mut() {
            last.help =
                Some(format!("`--tau {tau}{offsets}` is legal, with a latency of {latency}"));
        }
    }

    fn project(&mut self, linear: &Linear, projection: &Projection) -> Result<()> {
        match self.analysis.project(linear, projection) {
            Ok(Some(array)) => self.array = Some(array),
            Ok(None) => {
                let (u, tau) = (tuple(&projection.direction), joined(&linear.tau, ","));
                let error = Diagnostic::error(format!(
                    "cannot project along {u}: tau.u = 0 for tau = [{tau}]"
                ));
                self.errors
                    .push(error.note("a cell would have to compute all its points in one step"));
                self.suggest(linear);
            }
            Err(Error::Invalid(error)) => self.errors.push(error),
            Err(limit) => return Err(limit),
        }
        Ok(())
    }

    fn simulate(&mut self, schedule: &Schedule, inputs: &[Data], is_asked: bool) -> Result<()> {
        if !is_asked && !self.is_small() {
            return Ok(());
        }
        let simulation = self.analysis.simulate(schedule, inputs, self.is_small());
        self.simulation = match is_asked {
            true => Some(simulation?),
            false => self.affordable("the simulation", simulation)?,
        };
        self.warnings.extend(self.simulation.iter().flat_map(|run| run.outputs.warnings.clone()));
        Ok(())
    }

    /// Past a limit, a fact is left out with a warning, and the rest of the report stands.
    fn affordable<T>(&mut self, what: &str, fact: Result<T>) -> Result<Option<T>> {
        if let Err(Error::Limit(limit)) = &fact {
            self.warnings.push(Diagnostic::warning(format!("{what} is left out, since {limit}")));
            return Ok(None);
        }
        fact.map(Some)
    }
}
