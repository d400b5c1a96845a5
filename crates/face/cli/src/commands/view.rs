//! `foldwork view`

use crate::arguments::protect;
use crate::console::{self, Answer, Failure, Result};
use crate::scheduling::{Loaded, Request};
use foldwork_schedule::{Analysis, Linear, Schedule};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct View {
    #[command(flatten)]
    request: Request,
    /// The page to write, or - for standard output
    #[arg(short, long, value_name = "PAGE.html")]
    output: PathBuf,
}

impl View {
    pub(super) fn run(&self) -> Result {
        let Request { spec, search, project, .. } = &self.request;
        protect(spec, &self.output)?;
        let loaded = self.request.open()?;
        let (schedule, inputs) = (self.schedule(&loaded)?, loaded.inputs().ok());
        let request = foldwork_view::Request {
            schedule: schedule.as_ref(),
            search: *search,
            projection: project.as_ref().map(|direction| &direction.0[..]),
        };
        let page = foldwork_view::draw(&loaded.source, &loaded.system, inputs.as_deref(), request);
        let page = page.map_err(|error| Failure(loaded.source.render(&[error])))?;
        console::save(Some(&self.output), &page.html)?;
        if inputs.is_none() {
            console::remark(
                "note: the page shows no values, since some input has no data at these sizes; \
                 `--set NAME=iota` or `--set NAME=1` fills one",
            );
        }
        let Some(fault) = page.fault else { return Ok(Answer::Yes) };
        console::remark(format_args!("error: {fault}\nnote: the page is written, and shows this"));
        Ok(Answer::No)
    }

    /// A search is left to the page's maker, which first makes sure that the system is small.
    fn schedule(&self, loaded: &Loaded) -> Result<Option<Schedule>> {
        if self.request.search {
            let linear = self.request.tau.as_ref().map(|tau| Linear::new(&loaded.system, &tau.0));
            return Ok(loaded.answer(linear.transpose())?.map(Schedule::Linear));
        }
        let analysis = loaded.answer(Analysis::new(&loaded.system))?;
        Ok(self.request.choose(loaded, &analysis)?.schedule)
    }
}
