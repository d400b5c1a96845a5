//! The schedules of a recurrence system, and its systolic arrays.

use crate::{Call, Error};
use foldwork_diagnostic::Diagnostic;
use foldwork_schedule::{Project, Question, Report, Rules};

/// Which schedule and which array are meant. By default, the program's own tau and no array.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScheduleOptions {
    /// A linear schedule, in place of the program's own.
    pub tau: Option<Vec<i64>>,
    /// Variables that are computed so many steps later than `tau` says.
    pub offsets: Vec<(String, i64)>,
    /// Find legal schedules; with `tau`, find only the offsets.
    pub search: bool,
    /// Take the free schedule, even if the program has a tau.
    pub free: bool,
    /// The direction along which to project the system onto a systolic array.
    pub projection: Option<Vec<i64>>,
    /// Compare the sensible directions, in the place of `projection`. Only for [`Call::schedule`].
    pub all_projections: bool,
    /// The sides of a fixed array, on which the projected system runs tile after tile.
    pub array: Option<Vec<i64>>,
    /// Let a value be read at its own point in the step that computes it.
    pub chain: bool,
    /// Waive the flux rule.
    pub no_flux: bool,
}

impl ScheduleOptions {
    pub(crate) fn question(&self) -> Question {
        let along = self.projection.clone().map(Project::Along);
        Question {
            tau: self.tau.clone(),
            offsets: self.offsets.clone(),
            search: self.search,
            free: self.free,
            project: if self.all_projections { Some(Project::All) } else { along },
            array: self.array.clone(),
            rules: Rules { chain: self.chain, flux: !self.no_flux },
        }
    }
}

impl Call<'_> {
    /// What `foldwork schedule --json` prints of a `.sure` program. An illegal schedule is no error:
    /// the report says so.
    ///
    /// ```
    /// use foldwork::{Options, Program, ScheduleOptions};
    ///
    /// let mut options = ScheduleOptions::default();
    /// (options.projection, options.array) = (Some(vec![0, 0, 1]), Some(vec![2, 2]));
    /// let report = Program::open("matmul", &Options::default())?.call().schedule(&options)?;
    /// assert!(report.contains(r#""cells":4,"steps":18"#));
    /// # Ok::<(), foldwork::Error>(())
    /// ```
    pub fn schedule(self, options: &ScheduleOptions) -> Result<String, Error> {
        let ((system, inputs), question) = (self.recurrence()?, options.question());
        let json = question.analyse(&system).and_then(|analysis| {
            let choice = question.choose(&analysis)?;
            let mut report = Report::new(&analysis, &choice)?;
            report.measure(inputs.ok().as_deref(), false)?;
            Ok(report.json())
        });
        json.map_err(|error| Error::program(&self.program.source, &[Diagnostic::from(error)]))
    }
}
