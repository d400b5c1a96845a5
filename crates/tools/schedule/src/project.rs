//! The systolic array that a uniform system becomes when the points on each line in one direction
//! share a cell.

use crate::design::Design;
use crate::geometry::{Basis, count, count_lines};
use crate::limits::{CELLS, FIXED_CELLS};
use crate::notation::tuple;
use crate::schedule::{dot, one_for_each_index};
use crate::{Analysis, Error, Linear, Result, Schedule, joined};
use foldwork_diagnostic::Diagnostic;
use foldwork_poly::Undecided;
use std::collections::HashSet;

/// A direction along which a system can be projected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Projection {
    /// With any common factor divided out.
    pub direction: Vec<i64>,
    /// One row for each of a cell's coordinates, which are one fewer than the indices.
    pub rows: Vec<Vec<i64>>,
    /// The cells of a fixed array along each of those coordinates.
    pub shape: Option<Vec<i64>>,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub projection: Projection,
    pub cells: u128,
    /// The points at which something is computed.
    pub points: u128,
    pub steps: u64,
    /// The steps between two points of a cell: `|tau·u|`.
    pub period: u128,
    /// By consumer.
    pub links: Vec<Link>,
    /// An array that is not fixed may lack it: past a limit, or if a read comes too early.
    pub design: Result<Design>,
}

/// Carries values of the variable `from` to the variable `to`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub theta: Vec<i64>,
    /// From cell to cell. All zeros if the value stays in its cell.
    pub direction: Vec<i64>,
    /// In steps.
    pub delay: i64,
}

impl Projection {
    /// The cell that computes a point.
    pub fn cell(&self, point: &[i64]) -> Vec<i64> {
        self.rows.iter().map(|row| dot(row, point) as i64).collect()
    }
}

impl Array {
    /// The variables whose values pass from point to point within a cell.
    pub fn stationary(&self) -> Vec<usize> {
        let stays =
            |link: &&Link| link.from == link.to && link.direction.iter().all(|&step| step == 0);
        let mut variables: Vec<usize> =
            self.links.iter().filter(stays).map(|link| link.to).collect();
        variables.dedup();
        variables
    }

    /// The share of all (cell, step) pairs in which a cell starts on a point.
    pub fn utilisation(&self) -> f64 {
        if self.points == 0 {
            0.0
        } else {
            self.points as f64 / self.cells as f64 / self.steps as f64
        }
    }
}

impl Analysis<'_> {
    /// Fails unless the system is uniform, and the direction is one of its space.
    pub fn projection(&self, direction: &[i64]) -> Result<Projection> {
        one_for_each_index(self.system, "the projection", direction)?;
        if direction.iter().all(|&entry| entry == 0) {
            return Err(Error::invalid("the projection is 0, which is no direction"));
        }
        if let Some(affine) = self.dependences.iter().find(|each| each.theta.is_none()) {
            let error = Diagnostic::error("only a uniform system projects onto a systolic array")
                .label(affine.tap.span, "this tap does not read at a constant distance")
                .help("pass the value from point to point, in a variable of its own");
            return Err(Error::Invalid(error));
        }
        let Basis { divisor, steps, .. } = Basis::new(direction)?;
        let direction = direction.iter().map(|entry| entry / divisor).collect();
        Ok(Projection { direction, rows: steps[1..].to_vec(), shape: None })
    }

    /// Cuts a projection to a fixed array. The sides go in order to the coordinates that have more
    /// than one value, and any others get one cell.
    pub fn fit(&self, projection: Projection, sides: Option<&[i64]>) -> Result<Projection> {
        let Some(sides) = sides else { return Ok(projection) };
        if sides.is_empty() || sides.iter().any(|&side| side < 1) {
            return Err(Error::invalid("each side of an array has at least 1 cell"));
        }
        FIXED_CELLS.admit(sides.iter().try_fold(1u128, |n, &side| n.checked_mul(side as u128)))?;
        let (mut sides, count) = (sides.to_vec(), projection.rows.len());
        if sides.len() > count {
            sides.retain(|&side| side > 1);
        }
        if sides.len() > count {
            let along = format!("the array along {}", tuple(&projection.direction));
            return Err(Error::invalid(match count {
                0 => format!("{along} is a single cell"),
                1 => format!("{along} is a line, so its size is one number"),
                _ => format!("{along} has only {count} sides"),
            }));
        }
        let mut axes = Vec::new();
        for (axis, row) in projection.rows.iter().enumerate() {
            axes.push((self.extent(row)?.1 == 1, axis));
        }
        axes.sort_unstable();
        axes.truncate(sides.len());
        axes.sort_unstable_by_key(|&(_, axis)| axis);
        let mut shape = vec![1; count];
        axes.into_iter().zip(sides).for_each(|((_, axis), side)| shape[axis] = side);
        Ok(Projection { shape: Some(shape), ..projection })
    }

    /// `None` if `tau·u` is 0, so that a cell would have to compute all its points at once.
    pub fn project(&self, linear: &Linear, projection: &Projection) -> Result<Option<Array>> {
        let period = dot(&linear.tau, &projection.direction).unsigned_abs();
        if period == 0 {
            return Ok(None);
        }
        let steps = self.latency(&Schedule::Linear(linear.clone()))?;
        let mut links = Vec::new();
        for dependence in &self.dependences {
            let Some(theta) = dependence.theta.clone() else { continue };
            let delay = self.slack(linear, dependence).as_constant().ok_or(Undecided::Overflow)?;
            let (from, to) = (dependence.tap.variable, self.blocks[dependence.consumer].variable);
            links.push(Link { from, to, direction: projection.cell(&theta), theta, delay });
        }
        let mut seen = HashSet::new();
        links.retain(|link| seen.insert(link.clone()));
        links.sort_by_key(|link| link.to);
        let (cells, points) = self.cells_and_points(projection)?;
        let design = self.require_order(linear).and_then(|()| self.design(linear, projection));
        let (cells, steps) = match &projection.shape {
            Some(shape) => {
                let steps = design.as_ref().map_err(Clone::clone)?.steps;
                (shape.iter().map(|&side| side as u128).product(), steps)
            }
            None => (cells, steps),
        };
        let projection = projection.clone();
        Ok(Some(Array { projection, cells, points, steps, period, links, design }))
    }

    /// Where the computed points are one polyhedron they are counted, and elsewhere listed.
    fn cells_and_points(&self, projection: &Projection) -> Result<(u128, u128)> {
        let regions = || self.blocks.iter().map(|block| &block.region.polyhedron);
        let largest = self.blocks.iter().max_by_key(|block| block.size);
        let largest = largest.map(|block| &block.region.polyhedron);
        for hull in largest.into_iter().chain([&self.system.domain]) {
            let covers = regions().all(|region| region.is_subset(hull) == Ok(true));
            if covers && hull.subtract(regions()).is_ok_and(|rest| rest.is_empty()) {
                return count_lines(hull, &projection.direction).zip(count(hull)).ok_or_else(
                    || {
                        let direction = joined(&projection.direction, ",");
                        Error::Limit(format!("the cells along ({direction}) are too many to count"))
                    },
                );
            }
        }
        CELLS.admit(self.work())?;
        let mut points = HashSet::new();
        for region in regions() {
            points.extend(region.scan()?.points());
        }
        let cells: HashSet<_> = points.iter().map(|point| projection.cell(point)).collect();
        Ok((cells.len() as u128, points.len() as u128))
    }
}
