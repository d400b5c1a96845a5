//! Counting, walking and measuring bounded polyhedra.

mod basis;
mod count;
mod line;
mod region;
mod walk;

pub(crate) use basis::Basis;
pub(crate) use count::{count, count_lines};
pub(crate) use line::Line;
pub(crate) use region::Region;
pub(crate) use walk::{Walk, widest};

use foldwork_poly::Affine;

/// Room for a point of any rank that the language allows.
pub(crate) type Point = [i64; 8];

/// Where a map takes a point.
#[inline]
pub(crate) fn image(map: &[Affine], point: &[i64]) -> Point {
    let mut image = Point::default();
    for (coordinate, form) in image.iter_mut().zip(map) {
        *coordinate = form.at(point);
    }
    image
}
