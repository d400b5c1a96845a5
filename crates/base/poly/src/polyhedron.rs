//! Sets of integer points, and the questions that can be asked of them.

use crate::row::{Budget, Rows, narrow};
use crate::{Affine, Constraint, Result, Scan, Undecided, omega};

/// The most pieces that a difference may have.
const MAX_PIECES: usize = 4096;

/// The integer points that satisfy every one of some constraints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Polyhedron {
    columns: usize,
    constraints: Vec<Constraint>,
}

/// The least or the greatest value of a form over a polyhedron.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extreme {
    Empty,
    Unbounded,
    At { value: i64, point: Vec<i64> },
}

impl Extreme {
    pub fn value(&self) -> Option<i64> {
        match self {
            Extreme::At { value, .. } => Some(*value),
            Extreme::Empty | Extreme::Unbounded => None,
        }
    }
}

impl Polyhedron {
    /// Has `columns` columns, or as many more as the constraints use.
    pub fn new(columns: usize, constraints: impl IntoIterator<Item = Constraint>) -> Polyhedron {
        let constraints: Vec<Constraint> = constraints.into_iter().collect();
        let used = constraints.iter().filter_map(|c| Some(c.form.terms().next_back()?.0 + 1));
        Polyhedron { columns: used.fold(columns, usize::max), constraints }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    #[inline]
    pub fn contains(&self, point: &[i64]) -> bool {
        self.constraints.iter().all(|constraint| constraint.holds(point))
    }

    /// The part that also satisfies `more`.
    pub fn and(&self, more: impl IntoIterator<Item = Constraint>) -> Polyhedron {
        Polyhedron::new(self.columns, self.constraints.iter().cloned().chain(more))
    }

    pub fn intersect(&self, other: &Polyhedron) -> Polyhedron {
        let both = self.constraints.iter().chain(&other.constraints).cloned();
        Polyhedron::new(self.columns.max(other.columns), both)
    }

    /// The points that `map` takes into this polyhedron. See [`Affine::compose`].
    pub fn preimage(&self, map: &[Affine]) -> Polyhedron {
        Polyhedron::new(self.columns, self.constraints.iter().map(|c| c.compose(map)))
    }

    /// Some point, with small coordinates where there is a choice; `None` if there is none.
    pub fn sample(&self) -> Result<Option<Vec<i64>>> {
        self.solve()?.map(|point| point.into_iter().map(narrow).collect()).transpose()
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.solve()?.is_none())
    }

    fn solve(&self) -> Result<Option<Vec<i128>>> {
        omega::solve(Rows::new(self.columns, &self.constraints)?, &mut Budget::new())
    }

    /// Whether every point satisfies the constraint.
    pub fn implies(&self, constraint: &Constraint) -> Result<bool> {
        if self.constraints.contains(constraint) {
            return Ok(true);
        }
        for violation in constraint.violations() {
            if !self.and([violation]).is_empty()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_subset(&self, other: &Polyhedron) -> Result<bool> {
        for constraint in &other.constraints {
            if !self.implies(constraint)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn minimum(&self, form: &Affine) -> Result<Extreme> {
        let Some(mut point) = self.sample()? else { return Ok(Extreme::Empty) };
        let value = self.columns;
        let graph = self.and([Constraint::equal(Affine::column(value), form)]);
        let shadow = graph.eliminate(0..value)?;
        let halves = shadow.constraints.iter().flat_map(Constraint::inequalities);
        let floors = halves.filter(|half| half.form.coefficient(value) > 0);
        let Some(mut low) = floors.map(|half| -half.form.constant()).max() else {
            return Ok(Extreme::Unbounded);
        };
        let mut high = narrow(form.wide_at(&point))?;
        // The shadow's bound is nearly always reached, so it is tried before any bisection.
        let mut guess = low;
        while low < high {
            match self.and([Constraint::le(form, guess)]).sample()? {
                Some(better) => (high, point) = (narrow(form.wide_at(&better))?, better),
                None => low = guess + 1,
            }
            guess = (low as i128 + high as i128).div_euclid(2) as i64;
        }
        Ok(Extreme::At { value: high, point })
    }

    pub fn maximum(&self, form: &Affine) -> Result<Extreme> {
        Ok(match self.minimum(&-form)? {
            Extreme::At { value, point } => Extreme::At { value: -value, point },
            other => other,
        })
    }

    /// The least and greatest value of each coordinate; `None` if there is no point.
    pub fn bounding_box(&self) -> Result<Option<Vec<(i64, i64)>>> {
        if self.is_empty()? {
            return Ok(None);
        }
        let range = |axis: Affine| {
            let (low, high) = (self.minimum(&axis)?.value(), self.maximum(&axis)?.value());
            low.zip(high).ok_or(Undecided::Unbounded)
        };
        Affine::identity(self.columns).into_iter().map(range).collect::<Result<_>>().map(Some)
    }

    /// The lexicographically first point.
    pub fn first(&self) -> Result<Option<Vec<i64>>> {
        let mut rest = self.clone();
        for axis in Affine::identity(self.columns) {
            match rest.minimum(&axis)? {
                Extreme::Empty => return Ok(None),
                Extreme::Unbounded => return Err(Undecided::Unbounded),
                Extreme::At { value, .. } => rest.constraints.push(Constraint::equal(axis, value)),
            }
        }
        rest.sample()
    }

    /// The shadow cast along some columns, which it leaves free. It has every point of the
    /// projection, and may have more where a coefficient of those columns is not 1 or -1.
    pub fn eliminate(&self, columns: impl IntoIterator<Item = usize>) -> Result<Polyhedron> {
        Ok(self.shadow(columns)?.0)
    }

    /// As [`Polyhedron::eliminate`], but `None` unless the shadow is known to be the projection.
    pub fn project(&self, columns: impl IntoIterator<Item = usize>) -> Result<Option<Polyhedron>> {
        let (shadow, exact) = self.shadow(columns)?;
        Ok(exact.then_some(shadow))
    }

    fn shadow(&self, columns: impl IntoIterator<Item = usize>) -> Result<(Polyhedron, bool)> {
        let mut exact = true;
        let mut left: Vec<usize> = columns.into_iter().filter(|&c| c < self.columns).collect();
        let mut rows = Rows::new(self.columns, &self.constraints)?;
        let mut budget = Budget::new();
        loop {
            let Some(tight) = rows.tighten() else {
                return Ok((Polyhedron::new(self.columns, [Constraint::ge(0, 1)]), true));
            };
            // Whether it may add points, and how many rows it makes.
            let cost = |column: usize| {
                let factors = tight.equalities.iter().map(|row| row.factors[column].abs());
                let pivot = factors.filter(|&factor| factor != 0).min();
                pivot.map_or_else(|| tight.cost(column), |pivot| (pivot != 1, 0))
            };
            let Some(cheapest) = (0..left.len()).min_by_key(|&at| cost(left[at])) else {
                return Ok((Polyhedron::new(self.columns, tight.to_constraints()?), exact));
            };
            exact &= !cost(left[cheapest]).0;
            rows = tight.eliminate(left.swap_remove(cheapest), &mut budget)?;
        }
    }

    /// The same set with common factors divided out, and no two constraints parallel.
    pub fn tightened(&self) -> Result<Polyhedron> {
        self.eliminate([])
    }

    /// As few of the constraints as give the same points within `context`.
    pub fn gist(&self, context: &Polyhedron) -> Result<Polyhedron> {
        let mut kept = self.tightened()?;
        // Constraints on many columns go first, so that of two equivalents the simpler stays.
        kept.constraints.sort_by_key(|constraint| constraint.form.terms().count());
        for at in (0..kept.constraints.len()).rev() {
            let constraint = kept.constraints.remove(at);
            if !kept.intersect(context).implies(&constraint)? {
                kept.constraints.insert(at, constraint);
            }
        }
        Ok(kept)
    }

    /// The points that lie in none of `others`, as disjoint pieces that are not empty.
    pub fn subtract<'a>(
        &self,
        others: impl IntoIterator<Item = &'a Polyhedron>,
    ) -> Result<Vec<Polyhedron>> {
        let mut pieces = if self.is_empty()? { Vec::new() } else { vec![self.clone()] };
        for other in others {
            for mut piece in std::mem::take(&mut pieces) {
                if piece.intersect(other).is_empty()? {
                    pieces.push(piece);
                    continue;
                }
                for half in other.constraints.iter().flat_map(Constraint::inequalities) {
                    let outside = piece.and(half.violations());
                    if !outside.is_empty()? {
                        pieces.push(outside);
                        piece = piece.and([half]);
                    }
                }
            }
            if pieces.len() > MAX_PIECES {
                return Err(Undecided::Budget);
            }
        }
        Ok(pieces)
    }

    /// Prepares to list the points in lexicographic order. For another order, scan a preimage.
    pub fn scan(&self) -> Result<Scan> {
        Scan::new(self)
    }
}
