//! `foldwork view`

use crate::arguments::protect;
use crate::console::{self, Answer, Failure, Result};
use crate::scheduling::Request;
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
        protect(&self.request.spec, &self.output)?;
        let (loaded, question) = (self.request.open()?, self.request.question()?);
        let inputs = loaded.inputs().ok();
        let page =
            foldwork_view::draw(&loaded.source, &loaded.system, inputs.as_deref(), &question);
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
}
