//! Affine forms, and the constraints made of them.

use std::ops::{Add, Mul, Neg, Sub};

/// Marks an entry that overflowed. It spreads like a NaN, and the solver refuses it.
const LOST: i64 = i64::MIN;

fn exact(a: i64, b: i64, operation: fn(i64, i64) -> Option<i64>) -> i64 {
    if a == LOST || b == LOST { LOST } else { operation(a, b).unwrap_or(LOST) }
}

/// `coefficient(0) * x0 + coefficient(1) * x1 + ... + constant()`, over any number of columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Affine {
    /// Has no trailing zero, so that equal forms compare equal.
    coefficients: Vec<i64>,
    constant: i64,
}

impl Affine {
    pub fn new(coefficients: impl Into<Vec<i64>>, constant: i64) -> Affine {
        let mut coefficients = coefficients.into();
        while coefficients.last() == Some(&0) {
            coefficients.pop();
        }
        Affine { coefficients, constant }
    }

    /// The form whose value is one coordinate.
    pub fn column(column: usize) -> Affine {
        let mut coefficients = vec![0; column + 1];
        coefficients[column] = 1;
        Affine { coefficients, constant: 0 }
    }

    /// The map that takes a point to itself.
    pub fn identity(columns: usize) -> Vec<Affine> {
        (0..columns).map(Affine::column).collect()
    }

    pub fn coefficient(&self, column: usize) -> i64 {
        self.coefficients.get(column).copied().unwrap_or(0)
    }

    /// The coefficients of the first `columns` columns.
    pub fn coefficients(&self, columns: usize) -> Vec<i64> {
        (0..columns).map(|column| self.coefficient(column)).collect()
    }

    /// Each column that the form uses, with its coefficient.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (usize, i64)> {
        self.coefficients.iter().copied().enumerate().filter(|&(_, factor)| factor != 0)
    }

    pub fn constant(&self) -> i64 {
        self.constant
    }

    /// The form's value, if it uses no column.
    pub fn as_constant(&self) -> Option<i64> {
        (self.coefficients.is_empty() && self.constant != LOST).then_some(self.constant)
    }

    /// Whether the arithmetic that made this form passed 64 bits.
    pub fn overflowed(&self) -> bool {
        self.constant == LOST || self.coefficients.contains(&LOST)
    }

    /// The value at a point, modulo 2^64: exact whenever the value itself fits.
    #[inline]
    pub fn at(&self, point: &[i64]) -> i64 {
        let products = self.coefficients.iter().zip(point).map(|(a, x)| a.wrapping_mul(*x));
        products.fold(self.constant, i64::wrapping_add)
    }

    #[inline]
    pub(crate) fn wide_at(&self, point: &[i64]) -> i128 {
        let products = self.coefficients.iter().zip(point).map(|(&a, &x)| a as i128 * x as i128);
        products.fold(self.constant as i128, i128::saturating_add)
    }

    /// Puts `map[k]` in the place of column `k`. Columns past the end of `map` stay as they are.
    pub fn compose(&self, map: &[Affine]) -> Affine {
        self.terms().fold(Affine::from(self.constant), |sum, (column, factor)| {
            match map.get(column) {
                Some(form) => sum + form * factor,
                None => sum + Affine::column(column) * factor,
            }
        })
    }

    /// Puts `form` in the place of one column.
    pub fn substitute(&self, column: usize, form: &Affine) -> Affine {
        self + (form - Affine::column(column)) * self.coefficient(column)
    }

    /// The form as a user would write it, such as `N - 2*i + 1`.
    pub fn display(&self, names: &[impl AsRef<str>]) -> String {
        let (added, taken): (Vec<_>, Vec<_>) = self.terms().partition(|&(_, factor)| factor > 0);
        let named = added.into_iter().chain(taken).map(|(k, factor)| (factor, names[k].as_ref()));
        let constant =
            (self.constant != 0 || self.coefficients.is_empty()).then_some(self.constant);
        let mut text = String::new();
        for (factor, name) in named.chain(constant.map(|value| (value, ""))) {
            text += match (text.is_empty(), factor < 0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            text += &match (factor.unsigned_abs(), name) {
                (size, "") => size.to_string(),
                (1, name) => name.to_owned(),
                (size, name) => format!("{size}*{name}"),
            };
        }
        text
    }

    fn zip(&self, other: &Affine, operation: fn(i64, i64) -> Option<i64>) -> Affine {
        let columns = self.coefficients.len().max(other.coefficients.len());
        let entry = |column| exact(self.coefficient(column), other.coefficient(column), operation);
        let coefficients: Vec<i64> = (0..columns).map(entry).collect();
        Affine::new(coefficients, exact(self.constant, other.constant, operation))
    }
}

impl From<i64> for Affine {
    fn from(constant: i64) -> Affine {
        Affine { coefficients: Vec::new(), constant }
    }
}

impl From<&Affine> for Affine {
    fn from(form: &Affine) -> Affine {
        form.clone()
    }
}

macro_rules! operators {
    ($($operand:ty),*) => {$(
        impl<T: Into<Affine>> Add<T> for $operand {
            type Output = Affine;
            fn add(self, other: T) -> Affine {
                self.zip(&other.into(), i64::checked_add)
            }
        }

        impl<T: Into<Affine>> Sub<T> for $operand {
            type Output = Affine;
            fn sub(self, other: T) -> Affine {
                self.zip(&other.into(), i64::checked_sub)
            }
        }

        impl Mul<i64> for $operand {
            type Output = Affine;
            fn mul(self, factor: i64) -> Affine {
                let scale = |&entry: &i64| exact(entry, factor, i64::checked_mul);
                let coefficients: Vec<i64> = self.coefficients.iter().map(scale).collect();
                Affine::new(coefficients, scale(&self.constant))
            }
        }

        impl Neg for $operand {
            type Output = Affine;
            fn neg(self) -> Affine {
                self * -1
            }
        }
    )*};
}
operators!(Affine, &Affine);

/// `form >= 0`, or `form = 0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    pub form: Affine,
    pub is_equality: bool,
}

impl Constraint {
    pub fn ge(left: impl Into<Affine>, right: impl Into<Affine>) -> Constraint {
        Constraint { form: left.into() - right, is_equality: false }
    }

    pub fn gt(left: impl Into<Affine>, right: impl Into<Affine>) -> Constraint {
        Constraint::ge(left, right.into() + 1)
    }

    pub fn le(left: impl Into<Affine>, right: impl Into<Affine>) -> Constraint {
        Constraint::ge(right, left)
    }

    pub fn lt(left: impl Into<Affine>, right: impl Into<Affine>) -> Constraint {
        Constraint::gt(right, left)
    }

    pub fn equal(left: impl Into<Affine>, right: impl Into<Affine>) -> Constraint {
        Constraint { form: left.into() - right, is_equality: true }
    }

    #[inline]
    pub fn holds(&self, point: &[i64]) -> bool {
        let value = self.form.wide_at(point);
        if self.is_equality { value == 0 } else { value >= 0 }
    }

    /// The same constraint as one inequality, or two.
    pub fn inequalities(&self) -> impl Iterator<Item = Constraint> + use<> {
        let opposite = self.is_equality.then(|| Constraint::le(&self.form, 0));
        std::iter::once(Constraint::ge(&self.form, 0)).chain(opposite)
    }

    /// The disjoint ways in which the constraint can fail.
    pub fn violations(&self) -> impl Iterator<Item = Constraint> + use<> {
        self.inequalities().map(|half| Constraint::lt(half.form, 0))
    }

    /// See [`Affine::compose`].
    pub fn compose(&self, map: &[Affine]) -> Constraint {
        Constraint { form: self.form.compose(map), is_equality: self.is_equality }
    }
}
