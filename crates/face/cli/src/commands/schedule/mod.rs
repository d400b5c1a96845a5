//! `foldwork schedule`

mod array;
mod text;

use crate::console::{self, Answer, Result};
use crate::scheduling::{Progress, Request};
use foldwork_schedule::Report;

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

impl Examine {
    pub(super) fn run(&self) -> Result {
        let (loaded, question) = (self.request.open()?, self.request.question()?);
        let progress = Progress::new();
        let show = |stage, done| progress.show(stage, done);
        let analysis = loaded.answer(question.analyse(&loaded.system))?.with_progress(&show);
        let choice = loaded.answer(question.choose(&analysis))?;
        let mut report = loaded.answer(Report::new(&analysis, &choice))?;
        let needs_data = self.simulate && report.is_legal();
        let inputs = if needs_data { Some(loaded.inputs()?) } else { loaded.inputs().ok() };
        loaded.answer(report.measure(inputs.as_deref(), self.simulate))?;
        progress.clear();

        console::print(if self.json {
            report.json()
        } else {
            loaded.answer(text::report(&loaded, &report))?
        })?;
        loaded.tell(&[&report.warnings[..], &report.errors].concat());
        Ok(if report.errors.is_empty() { Answer::Yes } else { Answer::No })
    }
}
