//! Integer coordinates in which a given linear form depends on the first alone.

use foldwork_poly::{Affine, Result, Undecided};

/// A change of coordinates that keeps the lattice: `vector·p = divisor * y[0]`.
pub(crate) struct Basis {
    /// The greatest common divisor of the vector's entries.
    pub(crate) divisor: i64,
    /// The step in `p` for a step in each `y`. All but the first are orthogonal to the vector.
    pub(crate) steps: Vec<Vec<i64>>,
    /// Each `y` as a function of `p`.
    pub(crate) forward: Vec<Affine>,
}

impl Basis {
    /// By Euclid's algorithm. The vector is not 0.
    pub(crate) fn new(vector: &[i64]) -> Result<Basis> {
        if vector.contains(&i64::MIN) {
            return Err(Undecided::Overflow);
        }
        let rank = vector.len();
        let mut rest = vector.to_vec();
        let (mut steps, mut forward) = (Affine::identity(rank), Affine::identity(rank));
        let pivot = loop {
            let mut used: Vec<usize> = (0..rank).rev().filter(|&k| rest[k] != 0).collect();
            used.sort_by_key(|&k| rest[k].abs());
            let (&pivot, others) = used.split_first().expect("the vector is not 0");
            if others.is_empty() {
                break pivot;
            }
            for &k in others {
                let quotient = rest[k] / rest[pivot];
                rest[k] %= rest[pivot];
                steps[k] = &steps[k] - &steps[pivot] * quotient;
                forward[pivot] = &forward[pivot] + &forward[k] * quotient;
            }
        };
        for forms in [&mut steps, &mut forward] {
            forms[..=pivot].rotate_right(1);
            forms[0] = &forms[0] * rest[pivot].signum();
            if forms.iter().any(Affine::overflowed) {
                return Err(Undecided::Overflow);
            }
        }
        let steps = steps.iter().map(|step| step.coefficients(rank)).collect();
        Ok(Basis { divisor: rest[pivot].abs(), steps, forward })
    }

    /// Each `p` as a function of `y`.
    pub(crate) fn backward(&self) -> Vec<Affine> {
        let row = |axis: usize| self.steps.iter().map(|step| step[axis]).collect::<Vec<_>>();
        (0..self.steps.len()).map(|axis| Affine::new(row(axis), 0)).collect()
    }
}
