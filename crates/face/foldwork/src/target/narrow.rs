//! A long call on a matrix with short rows gets a kernel for their very length.

use crate::steps::trips;
use foldwork_ir::{Kernel, Value};
use foldwork_passes::WIDEST;
use foldwork_passes::analysis::Work;

/// A call of fewer steps is over in a few microseconds with any kernel.
const LEAST_STEPS: f64 = 16_384.0;

/// The values to build in, by their places. `places` are those of the kernel's
/// [rows' lengths](foldwork_passes::row_lengths).
pub(super) fn values(lowered: &Kernel, places: &[usize], params: &[Value]) -> Vec<(usize, Value)> {
    let given = places.iter().filter_map(|&place| Some((place, *params.get(place)?)));
    let short = Vec::from_iter(given.filter(|it| (1..=WIDEST.into()).contains(&it.1.as_int())));
    let steps = || Work::of(&lowered.body).steps(&mut |range| trips(lowered, range, params));
    if short.is_empty() || steps() < LEAST_STEPS { Vec::new() } else { short }
}
