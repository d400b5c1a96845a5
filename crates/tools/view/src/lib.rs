//! Draws a recurrence system and its schedules as one web page that needs nothing else.
//!
//! This crate chooses the schedules to show, lists every value and edge under each in a *scene*,
//! and sets the scene in the page. The script in `page/` draws it, and decides nothing about
//! legality or cost.

mod choice;
mod document;
mod limits;
mod scene;

use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_schedule::{Analysis, Schedule};
use foldwork_sure::{Data, System};

/// Which schedules to draw beside the free one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// Takes the place of the file's own. A search keeps its tau, and seeks only offsets.
    pub schedule: Option<&'a Schedule>,
    pub search: bool,
    pub projection: Option<&'a [i64]>,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub html: String,
    /// Why the schedule or the array that was asked for does not work. The page shows that too.
    pub fault: Option<String>,
}

/// Without `inputs`, the page has no values to show.
pub fn draw(
    source: &Source,
    system: &System,
    inputs: Option<&[Data]>,
    request: Request,
) -> Result<Page, Diagnostic> {
    let analysis = Analysis::new(system)?;
    limits::admit(&analysis)?;
    let choice = choice::choose(&analysis, request)?;
    let scene = scene::describe(source, &analysis, inputs, &choice)?;
    Ok(Page { html: document::assemble(&scene), fault: choice.fault })
}
