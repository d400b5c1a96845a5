//! Polyhedral questions, asked only of the sizes that matter.

use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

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

    pub(crate) fn is_subset(&self, set: &Polyhedron, other: &Polyhedron) -> Result<bool> {
        all(other.constraints(), |constraint| self.implies(set, constraint))
    }

    pub(crate) fn same(&self, set: &Polyhedron, other: &Polyhedron) -> Result<bool> {
        Ok(self.is_subset(set, other)? && self.is_subset(other, set)?)
    }

    /// The value of a form, if it has the same at every point of a set.
    pub(crate) fn constant(&self, set: &Polyhedron, form: &Affine) -> Result<Option<i64>> {
        if let Some(value) = form.as_constant() {
            return Ok(Some(value));
        }
        let Some(value) = self.sample(set)?.map(|point| form.at(&point)) else { return Ok(None) };
        Ok(self.implies(set, &Constraint::equal(form, value))?.then_some(value))
    }

    /// The same set in few constraints, with each that is always tight as an equality.
    pub(crate) fn tidy(&self, set: &Polyhedron) -> Result<Polyhedron> {
        let set = set.tightened()?;
        let mut constraints = Vec::new();
        for each in set.constraints() {
            let tight = Constraint::equal(&each.form, 0);
            constraints.push(if self.implies(&set, &tight)? { tight } else { each.clone() });
        }
        Polyhedron::new(set.columns(), constraints).gist(&self.known)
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

pub(crate) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    Ok(!all(items, |item| Ok(!test(item)?))?)
}

/// `Iterator::filter`, for a test that may be undecided.
pub(crate) fn those<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(&T) -> Result<bool>,
) -> Result<Vec<T>> {
    let kept = items.into_iter().map(|item| Ok(test(&item)?.then_some(item)));
    kept.filter_map(Result::transpose).collect()
}
