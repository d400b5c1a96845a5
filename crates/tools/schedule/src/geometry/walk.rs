//! Visits a polyhedron's points in lines along a chosen axis, so that the lines can be long.

use super::Point;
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

    /// Gives the first point of each line, and the number of its points.
    pub(crate) fn lines(&self, mut visit: impl FnMut(Point, i64)) {
        let Ok(()) = self.scan.try_rows(|prefix, range| {
            let mut first = Point::default();
            for (&axis, &value) in self.order.iter().zip(prefix.iter().chain([range.start()])) {
                first[axis] = value;
            }
            visit(first, range.end() - range.start() + 1);
            Ok::<(), Infallible>(())
        });
    }

    #[inline]
    pub(crate) fn points(&self, mut visit: impl FnMut(&[i64])) {
        let rank = self.order.len();
        let axis = self.order[rank - 1];
        self.lines(|mut point, length| {
            for _ in 0..length {
                visit(&point[..rank]);
                point[axis] += 1;
            }
        });
    }
}
