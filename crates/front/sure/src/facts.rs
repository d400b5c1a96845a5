//! Polyhedral questions, asked only of the sizes that matter.

use foldwork_poly::{Constraint, Polyhedron, Result};

/// What is known of the parameters that are columns.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) known: Polyhedron,
    /// Sizes within `known` that are ruled out as well.
    pub(crate) excluded: Vec<Polyhedron>,
}

impl Facts {
    pub(crate) fn none() -> Facts {
        Facts { known: Polyhedron::new(0, []), excluded: Vec::new() }
    }

    pub(crate) fn sample(&self, set: &Polyhedron) -> Result<Option<Vec<i64>>> {
        let set = set.intersect(&self.known);
        let Some(point) = set.sample()? else { return Ok(None) };
        if !self.excluded.iter().any(|sizes| sizes.contains(&point)) {
            return Ok(Some(point));
        }
        set.subtract(&self.excluded)?.first().map_or(Ok(None), Polyhedron::sample)
    }

    pub(crate) fn possible(&self, set: &Polyhedron) -> Result<bool> {
        Ok(self.sample(set)?.is_some())
    }

    pub(crate) fn implies(&self, set: &Polyhedron, constraint: &Constraint) -> Result<bool> {
        if constraint.form.as_constant() == Some(0) || set.constraints().contains(constraint) {
            return Ok(true);
        }
        all(constraint.violations(), |violation| Ok(!self.possible(&set.and([violation]))?))
    }
}

/// `Iterator::all`, for a test that may be undecided.
pub(crate) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `Iterator::filter`, for a test that may be undecided.
pub(crate) fn those<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(&T) -> Result<bool>,
) -> Result<Vec<T>> {
    let kept = items.into_iter().map(|item| Ok(test(&item)?.then_some(item)));
    kept.filter_map(Result::transpose).collect()
}
