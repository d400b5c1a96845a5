//! Visits a polyhedron's points in lines along a chosen axis, so that the lines can be long.

use super::{Line, Point};
use foldwork_poly::{Affine, Polyhedron, Result, Scan};
use std::convert::Infallible;

pub(crate) struct Walk {
    /// The axes, outermost first.
    pub(crate) order: Vec<usize>,
    /// Its columns are the axes in `order`.
    pub(crate) scan: Scan,
}

/// The axis with the most values, and the last of several such.
pub(crate) fn widest(bounds: &[(i64, i64)]) -> usize {
    (0..bounds.len()).max_by_key(|&axis| bounds[axis].0.abs_diff(bounds[axis].1)).unwrap_or(0)
}

impl Walk {
    /// The narrower of the other axes are the outer ones.
    pub(crate) fn along(region: &Polyhedron, bounds: &[(i64, i64)], axis: usize) -> Result<Walk> {
        let mut order: Vec<usize> = (0..bounds.len()).collect();
        order.sort_by_key(|&k| (k == axis, bounds[k].0.abs_diff(bounds[k].1)));
        let mut map = vec![Affine::default(); order.len()];
        for (column, &k) in order.iter().enumerate() {
            map[k] = Affine::column(column);
        }
        Ok(Walk { scan: region.preimage(&map).scan()?, order })
    }

    pub(crate) fn lexicographic(region: &Polyhedron) -> Result<Walk> {
        Ok(Walk { order: (0..region.columns()).collect(), scan: region.scan()? })
    }

    pub(crate) fn lines(&self, mut visit: impl FnMut(Line)) {
        let Ok(()) = self.scan.try_rows(|prefix, range| {
            let mut first = Point::default();
            for (&axis, &value) in self.order.iter().zip(prefix.iter().chain([range.start()])) {
                first[axis] = value;
            }
            let (axis, length) = (self.order[prefix.len()], range.end() - range.start() + 1);
            visit(Line { first, axis, length });
            Ok::<(), Infallible>(())
        });
    }

    #[inline]
    pub(crate) fn points(&self, mut visit: impl FnMut(&[i64])) {
        self.lines(|line| line.points(|point| visit(&point[..self.order.len()])));
    }
}
