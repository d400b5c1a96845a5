//! Consecutive points along one axis, which can be dealt with together.

use super::Point;
use foldwork_poly::{Constraint, Polyhedron};

#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub(crate) first: Point,
    pub(crate) axis: usize,
    pub(crate) length: i64,
}

impl Line {
    #[inline]
    pub(crate) fn point(&self, position: i64) -> Point {
        let mut point = self.first;
        point[self.axis] += position;
        point
    }

    #[inline]
    pub(crate) fn points(&self, mut visit: impl FnMut(&Point)) {
        let mut point = self.first;
        for _ in 0..self.length {
            visit(&point);
            point[self.axis] += 1;
        }
    }

    /// Cuts the line into runs in which the same one of some guards is the first to hold. Gives
    /// each in order: its guard's item, the position at which it starts, and the run.
    pub(crate) fn runs<'a, T>(
        &self,
        guards: impl Iterator<Item = (&'a Polyhedron, T)> + Clone,
        mut visit: impl FnMut(T, i64, Line),
    ) {
        let mut from = 0;
        while from < self.length {
            let mut to = self.length;
            for (guard, item) in guards.clone() {
                let (start, end) = self.within(guard);
                if (start..end).contains(&from) {
                    to = to.min(end);
                    visit(item, from, Line { first: self.point(from), length: to - from, ..*self });
                    break;
                }
                if start > from {
                    to = to.min(start);
                }
            }
            from = to;
        }
    }

    /// The range of positions at which a guard holds.
    fn within(&self, guard: &Polyhedron) -> (i64, i64) {
        let floor = |value: i128, by: i128| if by == 1 { value } else { value.div_euclid(by) };
        let (mut start, mut end) = (0, self.length as i128);
        for Constraint { form, is_equality } in guard.constraints() {
            let terms = form.terms().map(|(k, factor)| factor as i128 * self.first[k] as i128);
            let value = terms.fold(form.constant() as i128, i128::saturating_add);
            let factor = form.coefficient(self.axis) as i128;
            for (value, factor) in
                [(value, factor), (-value, -factor)].into_iter().take(1 + usize::from(*is_equality))
            {
                match (value, factor) {
                    (..0, 0) => end = 0,
                    (_, 0) => {}
                    (_, 1..) => start = start.max(-floor(value, factor)),
                    _ => end = end.min(floor(value, -factor) + 1),
                }
            }
        }
        if start < end { (start as i64, end as i64) } else { (0, 0) }
    }
}
