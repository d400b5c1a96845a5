//! The solver's own form of a constraint: 128 bits wide, with checked arithmetic.

use crate::{Affine, Constraint, Result, Undecided};
use std::collections::BTreeMap;

/// The most rows that one question may create.
const BUDGET: usize = 400_000;

pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn new() -> Budget {
        Budget(BUDGET)
    }

    pub(crate) fn spend(&mut self, rows: usize) -> Result<()> {
        self.0 = self.0.checked_sub(rows).ok_or(Undecided::Budget)?;
        Ok(())
    }
}

/// `a * x + b * y`. Never `i128::MIN`, so that every entry can be negated.
pub(crate) fn combine(a: i128, x: i128, b: i128, y: i128) -> Result<i128> {
    let sum = || a.checked_mul(x)?.checked_add(b.checked_mul(y)?);
    sum().filter(|&sum| sum != i128::MIN).ok_or(Undecided::Overflow)
}

pub(crate) fn narrow(value: i128) -> Result<i64> {
    i64::try_from(value).ok().filter(|&value| value != i64::MIN).ok_or(Undecided::Overflow)
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) factors: Vec<i128>,
    pub(crate) constant: i128,
}

impl Row {
    fn new(form: &Affine, columns: usize) -> Result<Row> {
        if form.overflowed() {
            return Err(Undecided::Overflow);
        }
        let factors = (0..columns).map(|column| form.coefficient(column) as i128).collect();
        Ok(Row { factors, constant: form.constant() as i128 })
    }

    fn to_affine(&self) -> Result<Affine> {
        let factors: Vec<i64> = self.factors.iter().map(|&f| narrow(f)).collect::<Result<_>>()?;
        Ok(Affine::new(factors, narrow(self.constant)?))
    }

    /// `a * self + b * other`
    pub(crate) fn combine(&self, a: i128, other: &Row, b: i128) -> Result<Row> {
        let factors = self.factors.iter().zip(&other.factors).map(|(&x, &y)| combine(a, x, b, y));
        let constant = combine(a, self.constant, b, other.constant)?;
        Ok(Row { factors: factors.collect::<Result<_>>()?, constant })
    }

    pub(crate) fn at(&self, point: &[i128]) -> Result<i128> {
        let mut products = self.factors.iter().zip(point);
        products.try_fold(self.constant, |sum, (&factor, &x)| combine(1, sum, factor, x))
    }

    fn divisor(&self) -> i128 {
        self.factors.iter().fold(0, |mut a, factor| {
            let mut b = factor.abs();
            while b != 0 && a != 1 {
                (a, b) = (b, a % b);
            }
            a
        })
    }

    /// Rounds the constant down, which keeps the integer points of `self >= 0`.
    fn divide(&mut self, divisor: i128) {
        if divisor > 1 {
            self.factors.iter_mut().for_each(|factor| *factor /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
    }
}

/// A conjunction of `row = 0` and `row >= 0`.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    pub(crate) columns: usize,
    pub(crate) equalities: Vec<Row>,
    pub(crate) inequalities: Vec<Row>,
}

impl Rows {
    pub(crate) fn new(columns: usize, constraints: &[Constraint]) -> Result<Rows> {
        let mut rows = Rows { columns, equalities: Vec::new(), inequalities: Vec::new() };
        for Constraint { form, is_equality } in constraints {
            let list = if *is_equality { &mut rows.equalities } else { &mut rows.inequalities };
            list.push(Row::new(form, columns)?);
        }
        Ok(rows)
    }

    pub(crate) fn to_constraints(&self) -> Result<Vec<Constraint>> {
        let equalities = self.equalities.iter().map(|row| (row, true));
        let all = equalities.chain(self.inequalities.iter().map(|row| (row, false)));
        all.map(|(row, is_equality)| Ok(Constraint { form: row.to_affine()?, is_equality }))
            .collect()
    }

    pub(crate) fn all_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        self.equalities.iter_mut().chain(&mut self.inequalities)
    }

    /// Divides out common factors, keeps the tightest of parallel rows, and turns two that meet
    /// into an equality. `None` if that shows that there is no integer point.
    pub(crate) fn tighten(self) -> Option<Rows> {
        // For each direction, the least and the greatest value that it may take.
        let mut ranges: BTreeMap<Vec<i128>, (Option<i128>, Option<i128>)> = BTreeMap::new();
        let equalities = self.equalities.into_iter().map(|row| (row, true));
        for (mut row, exact) in equalities.chain(self.inequalities.into_iter().map(|r| (r, false)))
        {
            let divisor = row.divisor();
            if divisor == 0 {
                (row.constant == 0 || row.constant > 0 && !exact).then_some(())?;
                continue;
            }
            (!exact || row.constant % divisor == 0).then_some(())?;
            row.divide(divisor);
            let rising = row.factors.iter().find(|&&factor| factor != 0) > Some(&0);
            let limit = if rising { -row.constant } else { row.constant };
            if !rising {
                row.factors.iter_mut().for_each(|factor| *factor = -*factor);
            }
            let (low, high) = ranges.entry(row.factors).or_default();
            if rising || exact {
                *low = Some(low.map_or(limit, |low| low.max(limit)));
            }
            if !rising || exact {
                *high = Some(high.map_or(limit, |high| high.min(limit)));
            }
        }
        let mut rows = Rows { columns: self.columns, equalities: vec![], inequalities: vec![] };
        for (factors, range) in ranges {
            match range {
                (Some(low), Some(high)) if low > high => return None,
                (Some(low), Some(high)) if low == high => {
                    rows.equalities.push(Row { factors, constant: -low });
                }
                (low, high) => {
                    let opposite =
                        |constant| Row { factors: factors.iter().map(|f| -f).collect(), constant };
                    let high = high.map(opposite);
                    rows.inequalities.extend(low.map(|low| Row { factors, constant: -low }));
                    rows.inequalities.extend(high);
                }
            }
        }
        Some(rows)
    }

    /// The inequalities that bound a column from below (`sign` 1) or from above (`sign` -1).
    pub(crate) fn bounds(&self, column: usize, sign: i128) -> impl Iterator<Item = &Row> {
        self.inequalities.iter().filter(move |row| row.factors[column].signum() == sign)
    }

    /// Whether every integer point of a column's shadow lies under an integer point.
    pub(crate) fn shadow_is_exact(&self, column: usize) -> bool {
        let unit = |row: &Row| row.factors[column].abs() == 1;
        self.bounds(column, 1).all(unit) || self.bounds(column, -1).all(unit)
    }

    /// Orders columns by how cheap they are to eliminate.
    pub(crate) fn cost(&self, column: usize) -> (bool, usize) {
        let pairs = self.bounds(column, 1).count() * self.bounds(column, -1).count();
        (!self.shadow_is_exact(column), pairs)
    }

    /// Fourier-Motzkin elimination of a column that no equality uses. The real shadow has every
    /// point that lies under an integer point; the `dark` shadow has only such points.
    pub(crate) fn shadow(&self, column: usize, dark: bool, budget: &mut Budget) -> Result<Rows> {
        let mut inequalities: Vec<Row> = self.bounds(column, 0).cloned().collect();
        budget.spend(inequalities.len() + self.cost(column).1)?;
        for lower in self.bounds(column, 1) {
            for upper in self.bounds(column, -1) {
                let (a, b) = (lower.factors[column], -upper.factors[column]);
                let mut row = lower.combine(b, upper, a)?;
                if dark {
                    row.constant = combine(1, row.constant, 1 - a, b - 1)?;
                }
                inequalities.push(row);
            }
        }
        Ok(Rows { columns: self.columns, equalities: self.equalities.clone(), inequalities })
    }

    /// The real shadow along any column.
    pub(crate) fn eliminate(mut self, column: usize, budget: &mut Budget) -> Result<Rows> {
        let users = self.equalities.iter().filter(|row| row.factors[column] != 0);
        let Some(pivot) = users.min_by_key(|row| row.factors[column].abs()).cloned() else {
            return self.shadow(column, false, budget);
        };
        let factor = pivot.factors[column];
        for row in self.all_mut().filter(|row| row.factors[column] != 0) {
            *row = row.combine(factor.abs(), &pivot, -factor.signum() * row.factors[column])?;
        }
        Ok(self)
    }
}
