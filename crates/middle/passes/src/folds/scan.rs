//! The class of reductions and selections whose value is needed at every step, or that are tied to
//! states of another class.

use super::{Found, classify, reduction, selection};
use foldwork_ir::{Arena, ExprId, Fold, Merge, OnNan, Part, Reason};

pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let parts = classify::recognise(arena, fold);
    // A selection that a NaN disturbs has a summary of five steps, which costs more than it gains.
    let is_heavy = |part: &Part| matches!(part, Part::Selection(it) if it.on_nan == OnNan::Rerun);
    if parts.iter().flat_map(Part::states).count() < fold.states.len() || parts.iter().any(is_heavy)
    {
        return Err(None);
    }
    let merges = parts.iter().map(|part| merge_of(arena, fold, part, fold.range.start));
    Ok(Found { what: "a scan", merges: merges.collect::<Option<_>>().ok_or(None)? })
}

/// A part in plain expressions. The position of a step counts from the index `origin`.
pub fn merge_of(arena: &mut Arena, fold: &Fold, part: &Part, origin: ExprId) -> Option<Merge> {
    match part {
        Part::Reduction(part) => Some(reduction::merge(arena, fold, part)),
        Part::Selection(part) => {
            Some(selection::Kept::new(arena, fold, part)?.merge(arena, fold, origin))
        }
    }
}
