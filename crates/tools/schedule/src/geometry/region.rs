//! A polyhedron whose extremes are asked for many times.

use crate::schedule::dot;
use foldwork_poly::{Affine, Constraint, Extreme, Polyhedron, Result, Undecided};

/// Bounded, and not empty.
pub(crate) struct Region {
    pub(crate) polyhedron: Polyhedron,
    /// Its bounds, if it is a box. Then an extreme lies at a corner, and needs no solver.
    pub(crate) sides: Option<Vec<(i64, i64)>>,
    sample: Vec<i64>,
}

impl Region {
    pub(crate) fn new(polyhedron: &Polyhedron) -> Result<Region> {
        let polyhedron = polyhedron.tightened()?;
        let sample = polyhedron.sample()?.expect("a region has a point");
        Ok(Region { sides: sides(&polyhedron), sample, polyhedron })
    }

    pub(crate) fn bounds(&self) -> Result<Vec<(i64, i64)>> {
        Affine::identity(self.sample.len()).iter().map(|axis| self.range(axis)).collect()
    }

    pub(crate) fn range(&self, form: &Affine) -> Result<(i64, i64)> {
        Ok((self.least(form)?.0, -self.least(&-form)?.0))
    }

    /// The least value of a form, and a point that has it.
    pub(crate) fn least(&self, form: &Affine) -> Result<(i64, Vec<i64>)> {
        if form.overflowed() {
            return Err(Undecided::Overflow);
        }
        if let Some(value) = form.as_constant() {
            return Ok((value, self.sample.clone()));
        }
        let Some(sides) = &self.sides else {
            return match self.polyhedron.minimum(form)? {
                Extreme::At { value, point } => Ok((value, point)),
                Extreme::Empty | Extreme::Unbounded => Err(Undecided::Unbounded),
            };
        };
        let factors = form.coefficients(sides.len());
        let end = |(&(low, high), &factor): (_, &i64)| if factor < 0 { high } else { low };
        let corner: Vec<i64> = sides.iter().zip(&factors).map(end).collect();
        let value = dot(&factors, &corner).saturating_add(form.constant().into());
        let value = i64::try_from(value).ok().filter(|&value| value != i64::MIN);
        Ok((value.ok_or(Undecided::Overflow)?, corner))
    }
}

/// In a tightened box, each constraint has one column, with a factor of 1 or -1.
fn sides(polyhedron: &Polyhedron) -> Option<Vec<(i64, i64)>> {
    let mut sides = vec![(i64::MIN, i64::MAX); polyhedron.columns()];
    for half in polyhedron.constraints().iter().flat_map(Constraint::inequalities) {
        match half.form.terms().collect::<Vec<_>>()[..] {
            [(axis, 1)] => sides[axis].0 = sides[axis].0.max(-half.form.constant()),
            [(axis, -1)] => sides[axis].1 = sides[axis].1.min(half.form.constant()),
            _ => return None,
        }
    }
    Some(sides)
}
