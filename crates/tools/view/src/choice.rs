//! Which schedules the page compares, and what is known of each.

use foldwork_schedule::{
    Analysis, Array, Error, Goal, Linear, Projection, Question, Result, Schedule, Search, Verdict,
    faces,
};

/// How many of a search's candidates are drawn. They include the fastest and the leanest.
const CANDIDATES: usize = 5;

pub(crate) struct Choice {
    /// The free schedule, and then the linear ones. The page opens on the first of those.
    pub(crate) entries: Vec<Entry>,
    pub(crate) projection: Option<Projection>,
    pub(crate) fault: Option<String>,
}

pub(crate) struct Entry {
    pub(crate) schedule: Schedule,
    /// Where it comes from, in a word or two.
    pub(crate) origin: &'static str,
    /// The free schedule needs none.
    pub(crate) verdict: Option<Verdict>,
    pub(crate) array: Option<Array>,
    /// Why it has no fixed array.
    refusal: Option<String>,
}

pub(crate) fn choose(analysis: &Analysis, question: &Question) -> Result<Choice> {
    let projection = question.projection(analysis)?;
    let free = Entry {
        schedule: Schedule::Free,
        origin: "earliest",
        verdict: None,
        array: None,
        refusal: None,
    };
    let direction = projection.as_ref().map(|along| along.direction.clone());
    let mut choice = Choice { entries: vec![free], projection, fault: None };
    let system = analysis.system();
    let own = system.tau.as_ref().map(|(tau, _)| Linear::new(system, tau)).transpose()?;
    let (linear, tau) = (question.linear(system)?, question.tau.as_deref());
    let projection = direction.as_deref();
    let is_search = question.search || (linear.is_none() && projection.is_some());
    if is_search {
        choice
            .add_found(analysis, Goal { tau, projection: projection.filter(|_| tau.is_none()) })?;
    }
    if let Some(linear) = linear {
        let origin = if own.as_ref() == Some(&linear) { "declared" } else { "given" };
        choice.add(analysis, linear, origin)?;
    }
    if choice.fault.is_none() {
        choice.fault = choice.entries.get(1).and_then(|entry| choice.objection(analysis, entry));
    }
    if choice.fault.is_some()
        && !is_search
        && let Search::Found { mut candidates, .. } =
            analysis.search(Goal { tau: None, projection })
    {
        choice.add(analysis, candidates.swap_remove(0).linear, "suggested")?;
    }
    Ok(choice)
}

impl Choice {
    fn add(&mut self, analysis: &Analysis, linear: Linear, origin: &'static str) -> Result<()> {
        let verdict = Some(analysis.verdict(&linear)?);
        let array = self.projection.as_ref().map(|along| analysis.project(&linear, along));
        let (array, refusal) = match array.transpose() {
            Err(Error::Invalid(error)) => (None, Some(error.message)),
            array => (array?.flatten(), None),
        };
        let schedule = Schedule::Linear(linear);
        if self.entries.iter().all(|entry| entry.schedule != schedule) {
            self.entries.push(Entry { schedule, origin, verdict, array, refusal });
        }
        Ok(())
    }

    fn add_found(&mut self, analysis: &Analysis, goal: Goal) -> Result<()> {
        let fault = match analysis.search(goal) {
            Search::Found { candidates, .. } => {
                let last = candidates.len() - 1;
                for n in (0..CANDIDATES).map(|n| n * last / (CANDIDATES - 1)) {
                    let origin = match n {
                        0 => "fastest found",
                        n if n == last => "leanest found",
                        _ => "found",
                    };
                    self.add(analysis, candidates[n].linear.clone(), origin)?;
                }
                return Ok(());
            }
            Search::OnlyFlux { linear, .. } => {
                self.add(analysis, linear, "but for flux")?;
                "no linear schedule is legal, and only the flux rule stands in the way; `--no-flux` waives it"
            }
            Search::Impossible { .. } if goal.tau.is_some() => "no offsets make this tau legal",
            Search::Impossible { .. } => "no linear schedule is legal",
            Search::OutOfBudget => "the search ran out of budget before it found a schedule",
        };
        self.fault = Some(fault.to_owned());
        Ok(())
    }

    /// Why an entry is illegal, or gives no array.
    pub(crate) fn objection(&self, analysis: &Analysis, entry: &Entry) -> Option<String> {
        let (system, verdict) = (analysis.system(), entry.verdict.as_ref()?);
        if let Some(worst) = verdict.violations.iter().min_by_key(|violation| violation.slack) {
            let equation = &system.equations[worst.equation];
            let tap = &equation.value.taps[worst.tap];
            let consumer = system.describe(equation.variable, &worst.point);
            let producer = system.describe(tap.variable, &tap.at(&worst.point));
            let slack = worst.slack;
            return Some(format!("{consumer} reads {producer} too early, with slack {slack}"));
        }
        if let Some(&face) = verdict.bad_faces.first() {
            return Some(format!(
                "the face {} breaks the flux rule, which `--no-flux` waives",
                faces(system)[face]
            ));
        }
        if entry.refusal.is_some() {
            return entry.refusal.clone();
        }
        let is_flat = self.projection.is_some() && entry.array.is_none();
        is_flat.then(|| "tau·u is 0, so a cell would compute all its points at once".to_owned())
    }
}
