//! The rules of legality that can be relaxed: the flux rule, and the step between a value and a
//! reader at the same point.

use crate::analysis::Dependence;
use crate::{Analysis, Arc, Schedule};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Whether a value may be read at its own point in the step that computes it.
    pub chain: bool,
    /// Whether time must run into the domain at input faces, and out of it at output faces.
    pub flux: bool,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules { chain: false, flux: true }
    }
}

impl Dependence<'_> {
    fn is_at_own_point(&self) -> bool {
        self.theta.as_ref().is_some_and(|theta| theta.iter().all(|&step| step == 0))
    }
}

impl<'a> Analysis<'a> {
    /// Call it before asking anything.
    pub fn with_rules(mut self, rules: Rules) -> Analysis<'a> {
        self.rules = rules;
        if rules.chain {
            self.allow_chains();
        }
        self
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// Variables that read each other on different sub-domains stay a step apart, since a cell
    /// that chained them would hold a loop of logic.
    fn allow_chains(&mut self) {
        let mut readers = vec![Vec::new(); self.system.variables.len()];
        for each in self.dependences.iter().filter(|each| each.is_at_own_point()) {
            readers[each.tap.variable].push(self.blocks[each.consumer].variable);
        }
        // A component comes after those that read it.
        let mut ranks = vec![0; readers.len()];
        for (rank, members) in foldwork_sure::components(&readers).iter().rev().enumerate() {
            members.iter().for_each(|&variable| ranks[variable] = rank);
        }
        self.blocks.iter_mut().for_each(|block| block.rank = ranks[block.variable]);
        for each in self.dependences.iter_mut().filter(|each| each.is_at_own_point()) {
            each.least_slack =
                i64::from(ranks[each.tap.variable] == self.blocks[each.consumer].rank);
        }
    }

    /// The least slack that the edges of an arc must have.
    pub fn needed_slack(&self, arc: &Arc) -> i64 {
        self.dependences_of(arc).map(|each| each.least_slack).max().unwrap_or(1)
    }

    /// The most variables that are computed one from another within a step, in that order. Under
    /// the free schedule, the most that can be.
    pub fn longest_chain(&self, schedule: &Schedule) -> Vec<usize> {
        let is_chained = |each: &&Dependence| match schedule {
            _ if each.least_slack > 0 => false,
            Schedule::Free => true,
            Schedule::Linear(linear) => self.slack(linear, each).as_constant() == Some(0),
        };
        let mut chained: Vec<&Dependence> = self.dependences.iter().filter(is_chained).collect();
        chained.sort_by_key(|each| self.blocks[each.consumer].rank);
        let mut chains: Vec<Vec<usize>> =
            self.blocks.iter().map(|block| vec![block.variable]).collect();
        for &Dependence { consumer, producer, .. } in chained {
            if chains[producer].len() >= chains[consumer].len() {
                chains[consumer] =
                    [&chains[producer][..], &[self.blocks[consumer].variable]].concat();
            }
        }
        chains.into_iter().rev().max_by_key(Vec::len).unwrap_or_default()
    }
}
