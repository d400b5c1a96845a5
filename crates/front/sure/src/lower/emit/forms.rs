//! Forms, constraints and bounds as expressions.

use super::Emitter;
use crate::facts::{all, those};
use foldwork_ir::{BinaryOp, CompareOp, ExprId, Formula, Type};
use foldwork_poly::{Affine, Constraint, Polyhedron, Result, Undecided};

/// A range that holds every value that a column takes in some sets.
pub(super) struct Hull {
    pub(super) start: ExprId,
    /// One past the last.
    pub(super) end: ExprId,
    /// What holds throughout the range.
    pub(super) holds: Polyhedron,
}

impl Emitter<'_> {
    pub(super) fn int(&mut self, value: i64) -> ExprId {
        self.arena.int(Type::I64, value)
    }

    pub(super) fn form(&mut self, form: &Affine) -> ExprId {
        self.overflowed |= form.overflowed();
        let (added, taken): (Vec<_>, Vec<_>) = form.terms().partition(|&(_, factor)| factor > 0);
        let formula = Formula::new(&mut self.arena);
        let scaled = |(column, factor): (usize, i64)| {
            formula.term(self.columns[column]) * factor.wrapping_abs()
        };
        let sum =
            added.into_iter().map(scaled).fold(formula.constant(0i64), |sum, term| sum + term);
        (taken.into_iter().map(scaled).fold(sum, |sum, term| sum - term) + form.constant()).id
    }

    pub(super) fn inside(&mut self, set: &Polyhedron) -> ExprId {
        let mut condition = self.arena.constant(true);
        for constraint in set.constraints() {
            let [greater, lesser] = sides(&constraint.form).map(|side| self.form(&side));
            let op = if constraint.is_equality { CompareOp::Eq } else { CompareOp::Le };
            let holds = self.arena.compare(op, lesser, greater);
            condition = self.arena.binary(BinaryOp::And, condition, holds);
        }
        condition
    }

    pub(super) fn in_any(&mut self, sets: &[Polyhedron]) -> ExprId {
        sets.iter().fold(self.arena.constant(false), |condition, set| {
            let inside = self.inside(set);
            self.arena.binary(BinaryOp::Or, condition, inside)
        })
    }

    /// The row-major position of an element.
    pub(super) fn flatten(&mut self, subscripts: &[ExprId], shape: &[ExprId]) -> ExprId {
        let formula = Formula::new(&mut self.arena);
        let axes = subscripts.iter().zip(shape);
        axes.fold(formula.constant(0i64), |flat, (&subscript, &extent)| flat * extent + subscript)
            .id
    }

    /// The start and the length of a range that holds a form's value at every point of some statements.
    pub(super) fn reach(
        &mut self,
        form: &Affine,
        statements: &[usize],
    ) -> Result<(ExprId, ExprId)> {
        let (column, rank) = (self.context.counter(0), self.context.rank());
        let graph = |&n: &usize| {
            self.nest.statements[n].domain.and([Constraint::equal(Affine::column(column), form)])
        };
        let sets: Vec<Polyhedron> =
            statements.iter().map(|n| graph(n).eliminate(0..rank)).collect::<Result<_>>()?;
        let Hull { start, end, holds } = self.hull(&sets, column, &Polyhedron::new(0, []))?;
        if let [a, b] = holds.constraints()
            && matches!((a.form.coefficient(column), b.form.coefficient(column)), (1, -1) | (-1, 1))
            && let length = &a.form + &b.form + 1
            && self.context.facts.implies(&Polyhedron::new(0, []), &Constraint::ge(&length, 0))?
        {
            return Ok((start, self.form(&length)));
        }
        Ok((start, (Formula::new(&mut self.arena).term(end) - start).max(0).id))
    }

    /// `sets` use no column past this one, and lie within `around`, which does not use it.
    pub(super) fn hull(
        &mut self,
        sets: &[Polyhedron],
        column: usize,
        around: &Polyhedron,
    ) -> Result<Hull> {
        let facts = &self.context.facts;
        let bounds = |set: &Polyhedron, sign: i64| -> Vec<Constraint> {
            let halves = set.constraints().iter().flat_map(Constraint::inequalities);
            halves.filter(|half| half.form.coefficient(column).signum() == sign).collect()
        };
        let mut candidates: Vec<Constraint> =
            sets.iter().flat_map(|set| [bounds(set, 1), bounds(set, -1)].concat()).collect();
        candidates.sort();
        candidates.dedup();
        let shared = those(candidates, |bound| {
            all(sets, |set| facts.implies(&set.intersect(around), bound))
        })?;
        let holds = Polyhedron::new(0, shared).gist(&around.intersect(&facts.known))?;
        // Where the sets share no bound, the range reaches the furthest of their own.
        let mut end = |sign: i64, furthest: BinaryOp| -> Result<ExprId> {
            let owners =
                if bounds(&holds, sign).is_empty() { sets } else { std::slice::from_ref(&holds) };
            let ends: Option<Vec<ExprId>> =
                owners.iter().map(|set| self.nearest(&bounds(set, sign), column)).collect();
            let ends = ends.into_iter().flatten();
            ends.reduce(|a, b| self.arena.binary(furthest, a, b)).ok_or(Undecided::Unbounded)
        };
        Ok(Hull { start: end(1, BinaryOp::Min)?, end: end(-1, BinaryOp::Max)?, holds })
    }

    /// The first value that some lower bounds allow, or the first that some upper bounds forbid.
    fn nearest(&mut self, bounds: &[Constraint], column: usize) -> Option<ExprId> {
        let tightest = if bounds.first()?.form.coefficient(column) > 0 {
            BinaryOp::Max
        } else {
            BinaryOp::Min
        };
        let ends: Vec<ExprId> = bounds
            .iter()
            .map(|bound| {
                let (factor, rest) = (
                    bound.form.coefficient(column),
                    bound.form.substitute(column, &Affine::from(0)),
                );
                let dividend = if factor > 0 { -rest + (factor - 1) } else { rest - factor };
                self.floor(&dividend, factor.abs())
            })
            .collect();
        ends.into_iter().reduce(|a, b| self.arena.binary(tightest, a, b))
    }

    fn floor(&mut self, dividend: &Affine, divisor: i64) -> ExprId {
        let dividend = self.form(dividend);
        if divisor == 1 {
            return dividend;
        }
        let formula = Formula::new(&mut self.arena);
        let dividend = formula.term(dividend);
        (dividend / divisor - (dividend % divisor).lt(0).cast(Type::I64)).id
    }
}

/// Two forms with no negative coefficient whose difference is `form`. The constant goes with the
/// second, unless the first would then be nothing.
pub(super) fn sides(form: &Affine) -> [Affine; 2] {
    let added = form.terms().filter(|&(_, factor)| factor > 0);
    let first = added.map(|(column, factor)| Affine::column(column) * factor).reduce(|a, b| a + b);
    let first = first.unwrap_or(Affine::from(form.constant()));
    [first.clone(), first - form]
}
