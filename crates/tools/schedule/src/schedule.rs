//! The two kinds of schedule.

use crate::{Error, Result};
use foldwork_poly::Affine;
use foldwork_sure::System;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Each value as soon as what it reads is there.
    Free,
    Linear(Linear),
}

/// A variable's value at `p` is computed at time `tau·p` plus the variable's offset.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    pub tau: Vec<i64>,
    /// One for each variable.
    pub offsets: Vec<i64>,
}

impl Linear {
    /// With every offset 0.
    pub fn new(system: &System, tau: &[i64]) -> Result<Linear> {
        one_for_each_index(system, "tau", tau)?;
        Ok(Linear { tau: tau.to_vec(), offsets: vec![0; system.variables.len()] })
    }

    pub(crate) fn time(&self, variable: usize) -> Affine {
        Affine::new(&self.tau[..], self.offsets[variable])
    }
}

pub(crate) fn one_for_each_index(system: &System, name: &str, vector: &[i64]) -> Result<()> {
    if vector.len() == system.rank() {
        return Ok(());
    }
    let (given, rank, indices) = (vector.len(), system.rank(), system.indices.join(","));
    Err(Error::invalid(format!(
        "{name} has length {given}, but the system has rank {rank}: its indices are ({indices})"
    )))
}

pub(crate) fn dot(a: &[i64], b: &[i64]) -> i128 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.saturating_add(a as i128 * b as i128))
}
