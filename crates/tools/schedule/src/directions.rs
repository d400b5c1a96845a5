//! The directions along which a system is worth projecting, each with its fastest schedule.

use crate::schedule::dot;
use crate::{Analysis, Array, Error, Goal, Linear, Result, Search};
use std::cmp::Reverse;

/// A direction, and what comes of it.
#[derive(Clone, Debug)]
pub struct Direction {
    pub direction: Vec<i64>,
    /// Or why there is no array.
    pub outcome: std::result::Result<(Linear, Array), String>,
}

impl Analysis<'_> {
    /// The best utilisation first. With a `tau`, only the offsets are sought. With a `shape`, each
    /// is cut to that fixed array.
    pub fn directions(&self, tau: Option<&[i64]>, shape: Option<&[i64]>) -> Result<Vec<Direction>> {
        let (mut found, sensible) = (Vec::new(), self.sensible_directions());
        for (n, direction) in sensible.iter().enumerate() {
            (self.progress)("projecting", n as f64 / sensible.len() as f64);
            let projection = self.projection(direction)?;
            let goal = Goal { tau, projection: Some(&projection.direction) };
            let outcome = match self.fastest_schedule(goal) {
                _ if tau.is_some_and(|tau| dot(tau, direction) == 0) => Err("tau.u = 0".to_owned()),
                Search::Found { mut candidates, .. } => {
                    let linear = candidates.swap_remove(0).linear;
                    let array = self
                        .fit(projection.clone(), shape)
                        .and_then(|along| self.project(&linear, &along));
                    match array {
                        Ok(array) => Ok((linear, array.expect("the search keeps tau.u from 0"))),
                        Err(Error::Limit(limit)) => Err(limit),
                        Err(Error::Invalid(error)) => Err(error.message),
                    }
                }
                Search::OnlyFlux { .. } => Err("no legal schedule, but for `--no-flux`".to_owned()),
                Search::Impossible { .. } => Err("no legal schedule".to_owned()),
                Search::OutOfBudget => Err("the search ran out of budget".to_owned()),
            };
            found.push(Direction { direction: projection.direction, outcome });
        }
        found.sort_by_key(|each| {
            Reverse(each.outcome.as_ref().ok().map(|(_, array)| array.utilisation().to_bits()))
        });
        Ok(found)
    }

    /// The axes, the diagonals, and the directions in which values move. A diagonal that involves
    /// an axis with one value gives the array of that axis again.
    fn sensible_directions(&self) -> Vec<Vec<i64>> {
        let (rank, bounds) = (self.system.rank(), self.bounds());
        let is_wide = |axis: usize| bounds.get(axis).is_some_and(|(low, high)| low < high);
        let wide = (0..rank).filter(|&axis| is_wide(axis)).count();
        let mut all = (0..rank).fold(vec![Vec::new()], |vectors: Vec<Vec<i64>>, _| {
            vectors
                .iter()
                .flat_map(|vector| [1, -1, 0].map(|entry| [&vector[..], &[entry]].concat()))
                .collect()
        });
        let used = |vector: &[i64]| (0..rank).filter(|&axis| vector[axis] != 0).collect::<Vec<_>>();
        all.retain(|vector| match &used(vector)[..] {
            [] => false,
            [first] => vector[*first] > 0,
            axes => {
                vector[axes[0]] > 0
                    && axes.iter().all(|&axis| is_wide(axis))
                    && (axes.len() == 2 || wide == 3)
            }
        });
        all.sort_by_key(|vector| used(vector).len());
        for theta in self.dependences.iter().filter_map(|each| each.theta.as_ref()) {
            let is_parallel = |known: &Vec<i64>| {
                (0..rank).all(|a| {
                    (0..a).all(|b| dot(&[known[a], -known[b]], &[theta[b], theta[a]]) == 0)
                })
            };
            if !all.iter().any(is_parallel) {
                all.push(theta.clone());
            }
        }
        all
    }
}
