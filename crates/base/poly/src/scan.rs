//! Lists the points of a polyhedron in lexicographic order.

use crate::{Affine, Constraint, Polyhedron, Result, Undecided};
use std::ops::RangeInclusive;

/// Past this many constraints, a shadow is worth clearing of redundant ones.
const CROWDED: usize = 32;
/// After so many steps that lead to no point, the solver finds the next value that does.
const BARREN: usize = 4096;

/// A loop nest over the points of a bounded polyhedron.
#[derive(Clone, Debug)]
pub struct Scan {
    /// For each column, the forms that bound it given the columns before it. Empty with no points.
    levels: Vec<Vec<(i64, Affine)>>,
    polyhedron: Polyhedron,
}

impl Scan {
    pub(crate) fn new(polyhedron: &Polyhedron) -> Result<Scan> {
        let mut levels = Vec::new();
        if polyhedron.is_empty()? {
            return Ok(Scan { levels, polyhedron: polyhedron.clone() });
        }
        let mut shadow = polyhedron.tightened()?;
        for column in (0..polyhedron.columns()).rev() {
            if shadow.constraints().len() > CROWDED {
                shadow = shadow.gist(&Polyhedron::new(0, []))?;
            }
            let halves = shadow.constraints().iter().flat_map(Constraint::inequalities);
            let bounds = halves.map(|half| (half.form.coefficient(column), half.form));
            let level: Vec<_> = bounds.filter(|(factor, _)| *factor != 0).collect();
            if level.iter().all(|bound| bound.0 > 0) || level.iter().all(|bound| bound.0 < 0) {
                return Err(Undecided::Unbounded);
            }
            levels.insert(0, level);
            shadow = shadow.eliminate([column])?;
        }
        Ok(Scan { levels, polyhedron: polyhedron.clone() })
    }

    /// The values of the column after `prefix`, where each value in `prefix` came from this method.
    /// Exact for the last column; a value of an earlier one may turn out to lead to no point.
    #[inline]
    pub fn range(&self, prefix: &[i64]) -> RangeInclusive<i64> {
        let nothing = RangeInclusive::new(1, 0);
        let Some(level) = self.levels.get(prefix.len()) else { return nothing };
        let (mut low, mut high) = (i64::MIN as i128, i64::MAX as i128);
        for (factor, form) in level {
            let rest = form.wide_at(prefix);
            match *factor as i128 {
                1 => low = low.max(rest.saturating_neg()),
                -1 => high = high.min(rest),
                factor @ 0.. => low = low.max(-rest.div_euclid(factor)),
                factor => high = high.min(rest.div_euclid(-factor)),
            }
        }
        if low <= high { low as i64..=high as i64 } else { nothing }
    }

    /// Visits each line of points along the last column: the other coordinates, and the last
    /// one's range, which is not empty. Stops at the first error.
    pub fn try_rows<E>(
        &self,
        mut visit: impl FnMut(&[i64], RangeInclusive<i64>) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut cursor = Cursor::new(self);
        while let Some(range) = cursor.next_row() {
            visit(&cursor.prefix, range)?;
        }
        Ok(())
    }

    pub fn points(&self) -> impl Iterator<Item = Vec<i64>> + '_ {
        let mut cursor = Cursor::new(self);
        let rows = std::iter::from_fn(move || Some((cursor.next_row()?, cursor.prefix.clone())));
        rows.flat_map(|(range, prefix)| range.map(move |last| [&prefix[..], &[last]].concat()))
    }

    /// The number of points, or `None` as soon as it is known to pass `limit`.
    pub fn count(&self, limit: u64) -> Option<u64> {
        let mut total = 0u64;
        let counted = self.try_rows(|_, range| {
            total = total.saturating_add(range.end().abs_diff(*range.start())).saturating_add(1);
            if total > limit { Err(()) } else { Ok(()) }
        });
        counted.ok().map(|()| total)
    }
}

struct Cursor<'a> {
    scan: &'a Scan,
    prefix: Vec<i64>,
    /// The values still to come of each column that has been entered.
    pending: Vec<RangeInclusive<i64>>,
}

impl Cursor<'_> {
    fn new(scan: &Scan) -> Cursor<'_> {
        Cursor { scan, prefix: Vec::new(), pending: vec![scan.range(&[])] }
    }

    #[inline]
    fn next_row(&mut self) -> Option<RangeInclusive<i64>> {
        let mut steps = 0usize;
        loop {
            steps += 1;
            if steps.is_multiple_of(BARREN) {
                self.leap();
            }
            let column = self.pending.len().checked_sub(1)?;
            self.prefix.truncate(column);
            if column + 1 >= self.scan.levels.len() {
                if let Some(row) = self.pending.pop().filter(|row| !row.is_empty()) {
                    return Some(row);
                }
            } else if let Some(value) = self.pending[column].next() {
                self.prefix.push(value);
                self.pending.push(self.scan.range(&self.prefix));
            } else {
                self.pending.pop();
            }
        }
    }

    /// Moves each column on to its next value that leads to a point, where the solver can say.
    #[cold]
    fn leap(&mut self) {
        for (column, pending) in self.pending.iter_mut().enumerate().filter(|(_, p)| !p.is_empty())
        {
            let (axis, end) = (Affine::column(column), *pending.end());
            let fixed = (0..column).map(|k| Constraint::equal(Affine::column(k), self.prefix[k]));
            let rest =
                self.scan.polyhedron.and(fixed.chain([Constraint::ge(&axis, *pending.start())]));
            if let Ok(next) = rest.minimum(&axis) {
                *pending = next.value().map_or(RangeInclusive::new(1, 0), |value| value..=end);
            }
        }
    }
}
