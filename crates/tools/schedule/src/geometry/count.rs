//! The number of points in a bounded polyhedron, in a time that does not depend on it.
//!
//! The polyhedron is cut into loop nests in which each loop has one lower bound and one upper, and
//! is never empty. The number of points inside a loop is then a polynomial in the loop's index, so
//! a few of its values give its sum.

use super::{Region, Walk, widest};
use crate::analysis::translation;
use foldwork_poly::{Affine, Constraint, Polyhedron};

/// For the cuts that are tried and the loops that are summed.
const BUDGET: usize = 400_000;
const COST_OF_A_CUT: usize = 100;
/// For a polyhedron whose bounds are not all whole, which is counted line by line.
const LINES: u64 = 4_000_000;

/// `None` if the number passes 127 bits, or the polyhedron is both large and intricate.
pub(crate) fn count(polyhedron: &Polyhedron) -> Option<u128> {
    let mut counter = Counter { rank: polyhedron.columns(), nest: Vec::new(), budget: BUDGET };
    counter.cut(polyhedron).map(i128::unsigned_abs).or_else(|| by_lines(polyhedron))
}

/// The number of lines in a direction that meet a polyhedron: each has one last point.
pub(crate) fn count_lines(polyhedron: &Polyhedron, direction: &[i64]) -> Option<u128> {
    let followed = polyhedron.intersect(&polyhedron.preimage(&translation(direction)));
    Some(count(polyhedron)? - count(&followed)?)
}

fn by_lines(polyhedron: &Polyhedron) -> Option<u128> {
    if polyhedron.is_empty().ok()? {
        return Some(0);
    }
    let bounds = Region::new(polyhedron).ok()?.bounds().ok()?;
    let walk = Walk::along(polyhedron, &bounds, widest(&bounds)).ok()?;
    let (mut points, mut lines) = (0, 0);
    let counted = walk.scan.try_rows(|_, range| {
        points += u128::from(range.start().abs_diff(*range.end())) + 1;
        lines += 1;
        if lines > LINES { Err(()) } else { Ok(()) }
    });
    counted.ok().map(|()| points)
}

struct Loop {
    axis: usize,
    low: Affine,
    high: Affine,
}

struct Counter {
    rank: usize,
    /// Innermost first.
    nest: Vec<Loop>,
    budget: usize,
}

impl Counter {
    /// The points of the nest so far, summed over `rest`, which has the axes that have no loop yet.
    fn cut(&mut self, rest: &Polyhedron) -> Option<i128> {
        self.budget = self.budget.checked_sub(COST_OF_A_CUT)?;
        if rest.is_empty().ok()? {
            return Some(0);
        }
        if self.nest.len() == self.rank {
            return self.sum(self.rank, &mut vec![0; self.rank]);
        }
        let rest = rest.tightened().ok()?;
        let halves: Vec<_> = rest.constraints().iter().flat_map(Constraint::inequalities).collect();
        let with = |axis: usize, factor: i64| {
            halves.iter().filter(move |half| half.form.coefficient(axis) == factor)
        };
        let axis = (0..self.rank)
            .filter(|&axis| self.nest.iter().all(|inner| inner.axis != axis))
            .filter(|&axis| halves.iter().all(|half| half.form.coefficient(axis).abs() <= 1))
            .min_by_key(|&axis| with(axis, 1).count() * with(axis, -1).count())?;
        let lows: Vec<Affine> = with(axis, 1).map(|h| Affine::column(axis) - &h.form).collect();
        let highs: Vec<Affine> = with(axis, -1).map(|h| Affine::column(axis) + &h.form).collect();
        let outer = Polyhedron::new(self.rank, with(axis, 0).cloned());
        let mut total = 0i128;
        for (i, low) in lows.iter().enumerate() {
            for (j, high) in highs.iter().enumerate() {
                // Of equal bounds the first is the one that counts.
                let highest = lows.iter().enumerate().map(|(k, other)| (low - other, k < i));
                let lowest = highs.iter().enumerate().map(|(k, other)| (other - high, k < j));
                let margins = highest.chain(lowest).chain([(high - low, false)]);
                let chamber =
                    outer.and(margins.map(|(by, strict)| Constraint::ge(by, strict as i64)));
                self.nest.push(Loop { axis, low: low.clone(), high: high.clone() });
                total = total.checked_add(self.cut(&chamber)?)?;
                self.nest.pop();
            }
        }
        Some(total)
    }

    /// The points of the innermost `depth` loops, by Newton's forward differences.
    fn sum(&mut self, depth: usize, point: &mut [i64]) -> Option<i128> {
        self.budget = self.budget.checked_sub(1)?;
        let Some((Loop { axis, low, high }, inner)) = self.nest[..depth].split_last() else {
            return Some(1);
        };
        let (axis, low) = (*axis, low.at(point));
        let length = high.at(point) as i128 - low as i128 + 1;
        let uses =
            |each: &Loop| each.low.coefficient(axis) != 0 || each.high.coefficient(axis) != 0;
        let degree = if inner.iter().any(uses) { inner.len() } else { 0 };
        let mut differences = Vec::new();
        for step in 0..length.min(degree as i128 + 1) {
            point[axis] = low + step as i64;
            differences.push(self.sum(depth - 1, point)?);
        }
        let (mut total, mut binomial) = (0i128, 1i128);
        for order in 0..differences.len() as i128 {
            if differences.iter().all(|&difference| difference == 0) {
                break;
            }
            binomial = binomial.checked_mul(length - order)? / (order + 1);
            total = total.checked_add(binomial.checked_mul(differences[0])?)?;
            let next = differences.windows(2).map(|pair| pair[1].checked_sub(pair[0]));
            differences = next.collect::<Option<_>>()?;
        }
        Some(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_listing_the_points() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let rank = rng.usize(1..=4);
            let mut constraints = Vec::new();
            for axis in Affine::identity(rank) {
                constraints.push(Constraint::ge(&axis, rng.i64(-4..=0)));
                constraints.push(Constraint::le(&axis, rng.i64(0..=7)));
            }
            let reach = if rng.u8(..4) == 0 { 3 } else { 1 };
            for _ in 0..rng.usize(..4) {
                let factors: Vec<i64> = (0..rank).map(|_| rng.i64(-reach..=reach)).collect();
                let form = Affine::new(factors, rng.i64(-2..=5));
                constraints.push(Constraint { form, is_equality: rng.u8(..6) == 0 });
            }
            let polyhedron = Polyhedron::new(rank, constraints);
            let listed = polyhedron.scan().unwrap().points().count();
            assert_eq!(count(&polyhedron), Some(listed as u128), "{polyhedron:?}");
        }
    }

    #[test]
    fn counts_a_pyramid_too_large_to_list() {
        let n = 1_000_000_000_000;
        let [p, r, c] = [0, 1, 2].map(Affine::column);
        let sides = [r, c].map(|axis| [Constraint::ge(&axis, &p), Constraint::lt(axis, n)]);
        let pyramid = Polyhedron::new(3, sides.concat()).and([Constraint::ge(p, 0)]);
        let n = n as u128;
        assert_eq!(count(&pyramid), Some(n * (n + 1) * (2 * n + 1) / 6));
    }
}
