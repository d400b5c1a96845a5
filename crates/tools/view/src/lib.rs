//! Draws a recurrence system and its schedules as one web page that needs nothing else.
//!
//! This crate chooses the schedules to show, lists every value and edge under each in a *scene*,
//! and sets the scene in the page. The script in `page/` draws it, and decides nothing about
//! legality or cost.
//!
//! It also holds the page of `foldwork preview`, in `preview/`, which shares its style and tools.

mod array;
mod choice;
mod document;
mod limits;
mod scene;

pub use document::preview_page;

use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_schedule::Question;
use foldwork_sure::{Data, System};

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
    question: &Question,
) -> Result<Page, Diagnostic> {
    let analysis = question.analyse(system)?;
    limits::admit(&analysis)?;
    let choice = choice::choose(&analysis, question)?;
    let scene = scene::describe(source, &analysis, inputs, &choice)?;
    Ok(Page { html: document::assemble(&scene), fault: choice.fault })
}
