//! The page that draws a recurrence system.

use crate::{Call, Error};
use foldwork_schedule::{Linear, Schedule};
use foldwork_view::Request;

/// What [`Call::view`] draws beside the free schedule. By default, that is the program's own tau.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ViewOptions {
    /// A linear schedule, in place of the program's own.
    pub tau: Option<Vec<i64>>,
    /// Find legal schedules; with `tau`, find only the offsets.
    pub search: bool,
    /// The direction along which to project the system onto a systolic array.
    pub projection: Option<Vec<i64>>,
}

impl Call<'_> {
    /// A `.sure` program and its schedules, as the text of an HTML page that needs no other file.
    /// An illegal schedule is drawn as such. Values are shown if every input has data.
    ///
    /// ```
    /// use foldwork::{Options, Program, ViewOptions};
    ///
    /// let mut options = ViewOptions::default();
    /// options.projection = Some(vec![0, 0, 1]);
    /// let page = Program::open("matmul", &Options::default())?.call().view(&options)?;
    /// assert!(page.starts_with("<!doctype html>") && page.contains(r#""cells":16"#));
    /// # Ok::<(), foldwork::Error>(())
    /// ```
    pub fn view(self, options: &ViewOptions) -> Result<String, Error> {
        let (system, inputs) = self.recurrence()?;
        let source = &self.program.source;
        let refusal = |diagnostic| Error::program(source, &[diagnostic]);
        let linear = options.tau.as_ref().map(|tau| Linear::new(&system, tau)).transpose();
        let schedule = linear.map_err(|error| refusal(error.into()))?.map(Schedule::Linear);
        let projection = options.projection.as_deref();
        let request = Request { schedule: schedule.as_ref(), search: options.search, projection };
        let page = foldwork_view::draw(source, &system, inputs.ok().as_deref(), request);
        Ok(page.map_err(refusal)?.html)
    }
}
