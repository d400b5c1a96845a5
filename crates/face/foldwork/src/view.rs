//! The page that draws a recurrence system.

use crate::{Call, Error, ScheduleOptions};

/// What [`Call::view`] draws beside the free schedule.
pub type ViewOptions = ScheduleOptions;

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
        let _mode = foldwork_native::IeeeMode::enter();
        let (system, inputs) = self.recurrence()?;
        let source = &self.program.source;
        let page =
            foldwork_view::draw(source, &system, inputs.ok().as_deref(), &options.question());
        Ok(page.map_err(|error| Error::program(source, &[error]))?.html)
    }
}
