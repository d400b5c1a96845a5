//! What is refused before it starts. The manual lists these.

use crate::{Error, Result};

pub(crate) struct Limit {
    pub(crate) most: u128,
    job: &'static str,
    unit: &'static str,
}

pub(crate) const GRAPH: Limit = Limit {
    most: 150_000_000,
    job: "the dependence graph, which the free schedule and affine taps need,",
    unit: "values and reads",
};
pub(crate) const STREAM: Limit =
    Limit { most: 4_000_000_000, job: "the simulation", unit: "values" };
pub(crate) const IN_FLIGHT: Limit =
    Limit { most: 50_000_000, job: "the simulation", unit: "values in flight" };
pub(crate) const OUTPUTS: Limit =
    Limit { most: 50_000_000, job: "the output", unit: "values and reads" };
pub(crate) const LINES: Limit =
    Limit { most: 8_000_000, job: "the domain", unit: "lines of points to go through" };
pub(crate) const POINTS: Limit =
    Limit { most: 2_000_000, job: "a list of every point", unit: "values" };
pub(crate) const CELLS: Limit = Limit {
    job: "the array, whose points are listed because they are not one convex region,",
    ..POINTS
};
pub(crate) const FIXED_CELLS: Limit =
    Limit { most: 1 << 24, job: "the fixed array", unit: "cells" };

impl Limit {
    /// `None` stands for a number too large to count.
    pub(crate) fn admit(&self, size: Option<u128>) -> Result<usize> {
        let Limit { most, job, unit } = self;
        let size = match size {
            Some(size) if size <= *most => return Ok(size as usize),
            Some(size) => size.to_string(),
            None => "too many".to_owned(),
        };
        Err(Error::Limit(format!("{job} has {size} {unit}: the limit is {most}")))
    }
}

/// The sum of some counts, if each is known and the sum fits.
pub(crate) fn total(counts: impl IntoIterator<Item = Option<u128>>) -> Option<u128> {
    counts.into_iter().try_fold(0u128, |sum, count| sum.checked_add(count?))
}
