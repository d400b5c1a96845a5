//! `foldwork schedule`

mod json;
mod text;

use crate::console::{self, Answer, Result};
use crate::scheduling::notation::tuple;
use crate::scheduling::{Choice, Loaded, Progress, Request};
use foldwork_diagnostic::Diagnostic;
use foldwork_schedule::{
    Analysis, Array, Candidate, Error, Footprint, Goal, Linear, Projection, Schedule, Search,
    Simulation, Verdict, joined,
};

/// Up to this many values, a report runs the system and sets the free schedule beside its own.
const SMALL: u128 = 4_000_000;

#[derive(clap::Args)]
pub(crate) struct Examine {
    #[command(flatten)]
    request: Request,
    /// Run the system in the schedule's order, however large [default: up to 4 million values]
    #[arg(long)]
    simulate: bool,
    /// Print the facts as JSON
    #[arg(long)]
    json: bool,
}

/// What a report says. A fact is `None` where it does not apply, or would cost too much.
struct Facts<'a> {
    loaded: &'a Loaded,
    analysis: &'a Analysis<'a>,
    choice: &'a Choice,
    verdict: Option<Verdict>,
    cost: Cost,
    /// That of the free schedule, unless that is the one chosen.
    free: Cost,
    simulation: Option<Simulation>,
    array: Option<Array>,
    /// A legal schedule, if the one chosen is not.
    suggestion: Option<Candidate>,
    /// Why the answer is no.
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct Cost {
    latency: Option<u64>,
    liveness: Option<Footprint>,
}

impl Examine {
    pub(super) fn run(&self) -> Result {
        let loaded = self.request.open()?;
        let progress = Progress::new();
        let show = |stage, done| progress.show(stage, done);
        let analysis = loaded.answer(Analysis::new(&loaded.system))?.with_progress(&show);
        let choice = self.request.choose(&loaded, &analysis)?;
        let mut facts = Facts::new(&loaded, &analysis, &choice);
        if let Some(search) = &choice.search {
            let subject = match &self.request.tau {
                Some(tau) => format!("schedule with tau = [{}]", joined(&tau.0, ",")),
                None => "linear schedule".to_owned(),
            };
            facts.errors.extend(analysis.explain_search(search, &subject));
        }
        facts.gather(self.simulate)?;
        progress.clear();

        let report =
            if self.json { json::report(&facts) } else { loaded.answer(text::report(&facts))? };
        console::print(report)?;
        loaded.tell(&[&facts.warnings[..], &facts.errors].concat());
        Ok(if facts.errors.is_empty() { Answer::Yes } else { Answer::No })
    }
}

impl<'a> Facts<'a> {
    fn new(loaded: &'a Loaded, analysis: &'a Analysis<'a>, choice: &'a Choice) -> Facts<'a> {
        Facts {
            loaded,
            analysis,
            choice,
            verdict: None,
            cost: Cost::default(),
            free: Cost::default(),
            simulation: None,
            array: None,
            suggestion: None,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn linear(&self) -> Option<&'a Linear> {
        match &self.choice.schedule {
            Some(Schedule::Linear(linear)) => Some(linear),
            _ => None,
        }
    }

    fn is_legal(&self) -> bool {
        self.choice.schedule.is_some() && self.verdict.as_ref().is_none_or(Verdict::is_legal)
    }

    fn is_small(&self) -> bool {
        self.analysis.work().is_some_and(|work| work <= SMALL)
    }

    fn gather(&mut self, must_simulate: bool) -> Result<()> {
        let (analysis, choice) = (self.analysis, self.choice);
        if let Some(linear) = self.linear() {
            self.judge(linear)?;
            if let Some(projection) = choice.projection.as_ref().filter(|_| self.is_legal()) {
                self.project(linear, projection)?;
            }
        }
        if let Some(schedule) = &choice.schedule {
            if self.is_legal() {
                self.simulate(schedule, must_simulate)?;
            }
            self.cost.latency = self.affordable("the latency", analysis.latency(schedule))?;
            let is_ordered = self.verdict.as_ref().is_none_or(|v| v.violations.is_empty());
            if is_ordered && self.cost.latency.is_some() {
                self.cost.liveness = self.affordable("the peak", analysis.liveness(schedule))?;
            }
        }
        if choice.schedule != Some(Schedule::Free) && self.is_small() {
            let latency =
                self.affordable("the free schedule", analysis.latency(&Schedule::Free))?;
            self.free = Cost { latency, liveness: analysis.liveness(&Schedule::Free).ok() };
        }
        Ok(())
    }

    fn judge(&mut self, linear: &Linear) -> Result<()> {
        let verdict = self.loaded.answer(self.analysis.verdict(linear))?;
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
            return self.errors.extend(error.map(|error| error.help("`--free` is always legal")));
        };
        let Candidate { linear, latency, .. } = self.suggestion.insert(candidates.swap_remove(0));
        let offsets =
            linear.shifted(&self.loaded.system).map(|(v, n)| format!(" --offset {v}={n}"));
        let (tau, offsets) = (joined(&linear.tau, ","), joined(offsets, ""));
        if let Some(last) = self.errors.last_mut() {
            last.help =
                Some(format!("`--tau {tau}{offsets}` is legal, with a latency of {latency}"));
        }
    }

    fn project(&mut self, linear: &Linear, projection: &Projection) -> Result<()> {
        self.array = self.loaded.answer(self.analysis.project(linear, projection))?;
        if self.array.is_none() {
            let (u, tau) = (tuple(&projection.direction), joined(&linear.tau, ","));
            let error =
                Diagnostic::error(format!("cannot project along {u}: tau.u = 0 for tau = [{tau}]"));
            self.errors.push(error.note("a cell would have to compute all its points in one step"));
            self.suggest(linear);
        }
        Ok(())
    }

    /// Unless it is asked for, a run is left out where it would be long or has no data.
    fn simulate(&mut self, schedule: &Schedule, is_asked: bool) -> Result<()> {
        let inputs = self.loaded.inputs();
        if !is_asked && (inputs.is_err() || !self.is_small()) {
            return Ok(());
        }
        let simulation = self.analysis.simulate(schedule, &inputs?, self.is_small());
        self.simulation = match is_asked {
            true => Some(self.loaded.answer(simulation)?),
            false => self.affordable("the simulation", simulation)?,
        };
        self.warnings.extend(self.simulation.iter().flat_map(|run| run.outputs.warnings.clone()));
        Ok(())
    }

    /// Past a limit, a fact is left out with a warning, and the rest of the report stands.
    fn affordable<T>(
        &mut self,
        what: &str,
        fact: foldwork_schedule::Result<T>,
    ) -> Result<Option<T>> {
        if let Err(Error::Limit(limit)) = &fact {
            self.warnings.push(Diagnostic::warning(format!("{what} is left out, since {limit}")));
            return Ok(None);
        }
        self.loaded.answer(fact).map(Some)
    }
}
