//! The keywords that name a schedule and an array.

use foldwork::ScheduleOptions;
use pyo3::prelude::*;

/// The package's `Schedule`.
#[derive(FromPyObject)]
pub(crate) struct Schedule {
    tau: Option<Vec<i64>>,
    offsets: Vec<(String, i64)>,
    search: bool,
    free: bool,
    project: Option<Vec<i64>>,
    project_all: bool,
    array: Option<Vec<i64>>,
    chain: bool,
    flux: bool,
}

impl From<Schedule> for ScheduleOptions {
    fn from(given: Schedule) -> ScheduleOptions {
        let mut options = ScheduleOptions::default();
        (options.tau, options.offsets) = (given.tau, given.offsets);
        (options.search, options.free) = (given.search, given.free);
        (options.projection, options.all_projections) = (given.project, given.project_all);
        (options.array, options.chain, options.no_flux) = (given.array, given.chain, !given.flux);
        options
    }
}
