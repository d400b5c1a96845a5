//! The two kinds of schedule.

use crate::{Error, Result, joined};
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

    /// Such as `tau = [1,1] with offsets s = 1`.
    pub fn describe(&self, system: &System) -> String {
        let offsets = self.shifted(system).map(|(name, offset)| format!("{name} = {offset}"));
        let offsets = joined(offsets, ", ");
        let with = if offsets.is_empty() { "" } else { " with offsets " };
        format!("tau = [{}]{with}{offsets}", joined(&self.tau, ","))
    }

    /// The name and the offset of each variable whose offset is not 0.
    pub fn shifted<'a>(&self, system: &'a System) -> impl Iterator<Item = (&'a str, i64)> {
        let names = system.variables.iter().map(|variable| variable.name.as_str());
        names.zip(self.offsets.iter().copied()).filter(|&(_, offset)| offset != 0)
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
