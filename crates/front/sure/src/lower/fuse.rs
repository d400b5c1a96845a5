//! Chooses the loops of one level: which statements share each, and along which clock it runs.
//!
//! Statements in a cycle must share a loop. Others join one when they can, so that a value is used
//! in the step that makes it and needs no storage.

use super::Context;
use super::statement::{Placement, Statement, Target};
use super::value::{Op, Source};
use crate::facts::{all, any, those};
use crate::graph;
use crate::order::{self, Clock, Dependence};
use foldwork_poly::{Affine, Constraint, Result};
use std::cmp::Reverse;

#[derive(Clone, PartialEq)]
pub(super) enum Plan {
    /// One statement, at one point.
    Point,
    Loop {
        clock: Clock,
        parallel: bool,
    },
    /// No clock was found for a cycle.
    Unordered,
}

#[derive(Clone)]
pub(super) struct Group {
    pub(super) members: Vec<usize>,
    pub(super) plan: Plan,
}

/// The groups, in an order in which they can run.
pub(super) fn fuse(
    context: &Context,
    statements: &[Statement],
    dependences: &[Dependence],
) -> Result<Vec<Group>> {
    let placements: Vec<Placement> =
        statements.iter().map(|each| each.placement(context)).collect();
    let producers = order::producers(statements.len(), dependences);
    let axes = |statement: usize| placements[statement].free_axes().len();
    let mut cycles = graph::components(&producers);
    cycles.iter_mut().for_each(|members| members.sort_by_key(|&member| Reverse(axes(member))));
    let mut seeds: Vec<usize> = (0..cycles.len()).collect();
    seeds.sort_by_key(|&n| Reverse((axes(cycles[n][0]), graph::is_cyclic(&cycles[n], &producers))));
    let mut owners = vec![0; statements.len()];
    for (number, members) in cycles.iter().enumerate() {
        members.iter().for_each(|&member| owners[member] = number);
    }
    let plans = vec![None; cycles.len()];
    let mut fuser = Fuser { context, statements, placements, dependences, cycles, owners, plans };
    for &seed in &seeds {
        if fuser.owners[fuser.cycles[seed][0]] == seed {
            let (plan, owners) = fuser.choose(seed)?;
            (fuser.plans[seed], fuser.owners) = (Some(plan), owners);
            fuser.join_twin(seed)?;
        }
    }
    let order = graph::components(&fuser.reads(&fuser.owners));
    let groups = order.concat().into_iter().filter_map(|seed| {
        Some(Group {
            members: fuser.members(seed, &fuser.owners),
            plan: fuser.plans[seed].clone()?,
        })
    });
    Ok(groups.collect())
}

struct Fuser<'a> {
    context: &'a Context<'a>,
    statements: &'a [Statement],
    placements: Vec<Placement>,
    dependences: &'a [Dependence],
    /// The strongly connected components. A group goes by the number of the one that it grew from.
    cycles: Vec<Vec<usize>>,
    /// The group of each statement.
    owners: Vec<usize>,
    plans: Vec<Option<Plan>>,
}

impl Fuser<'_> {
    /// The best loop for a component, and the groups once that loop has taken in what it can.
    fn choose(&self, seed: usize) -> Result<(Plan, Vec<usize>)> {
        let (facts, members) = (&self.context.facts, &self.cycles[seed]);
        let cycles = order::within(members, self.dependences);
        let axes = Clock::axes(self.context.rank()).filter(|clock| self.moves(members, clock));
        let legal = those(axes, |clock| clock.respects(&cycles, facts))?;
        let independent = those(legal.iter().cloned(), |clock| clock.ignores(&cycles, facts))?;
        let parallel = !independent.is_empty();
        let forwards = |clock: &Clock| clock.direction.terms().all(|(_, factor)| factor > 0);
        let clocks =
            if parallel { independent.into_iter().filter(forwards).collect() } else { legal };
        let mut options = Vec::new();
        for clock in clocks {
            let owners = self.grow(seed, &clock, parallel)?;
            let group = self.members(seed, &owners);
            let serial = !parallel && self.leaves_a_recurrence(members, &cycles, &clock)?;
            let rank = (
                self.stride_cost(&group, &clock),
                serial,
                Reverse(if parallel { group.len() } else { 0 }),
            );
            options.push((rank, clock, owners));
        }
        if options.iter().all(|((_, serial, _), ..)| *serial)
            && let Some((clock, owners)) = self.wavefront(seed, &cycles)?
        {
            return Ok((Plan::Loop { clock, parallel: false }, owners));
        }
        if let Some((_, clock, owners)) = options.into_iter().min_by_key(|option| option.0) {
            return Ok((Plan::Loop { clock, parallel }, owners));
        }
        Ok(match Clock::search(members, &cycles, facts) {
            Some(clock) => {
                (Plan::Loop { clock: clock.clone(), parallel }, self.grow(seed, &clock, parallel)?)
            }
            None => {
                (if cycles.is_empty() { Plan::Point } else { Plan::Unordered }, self.owners.clone())
            }
        })
    }

    /// A diagonal clock under which the points of a plane's every step are independent. It is
    /// not worth having if a step would then cut across the rows of a tensor.
    fn wavefront(&self, seed: usize, cycles: &[Dependence]) -> Result<Option<(Clock, Vec<usize>)>> {
        let members = &self.cycles[seed];
        let [first, second] = self.placements[members[0]].free_axes()[..] else { return Ok(None) };
        let uniform = |each: &Dependence| {
            all([first, second], |axis| {
                Ok(self
                    .context
                    .facts
                    .constant(&each.points, &(&each.map[axis] - Affine::column(axis)))?
                    .is_some())
            })
        };
        if !all(cycles, uniform)? {
            return Ok(None);
        }
        for (a, b) in [(1, 1), (1, -1), (-1, 1), (-1, -1)] {
            let clock = Clock::along(Affine::column(first) * a + Affine::column(second) * b);
            if clock.respects(cycles, &self.context.facts)?
                && !self.leaves_a_recurrence(members, cycles, &clock)?
            {
                let owners = self.grow(seed, &clock, false)?;
                let planes = self
                    .members(seed, &owners)
                    .into_iter()
                    .filter(|&n| self.placements[n].free_axes().len() > 1);
                let rows =
                    planes.flat_map(|n| self.accesses(n)).flat_map(|(at, _)| &at[..at.len() - 1]);
                let strided = rows
                    .into_iter()
                    .any(|row| row.coefficient(first) != 0 || row.coefficient(second) != 0);
                return Ok((!strided).then_some((clock, owners)));
            }
        }
        Ok(None)
    }

    fn moves(&self, members: &[usize], clock: &Clock) -> bool {
        members
            .iter()
            .any(|&n| self.context.has_index(&clock.direction.compose(&self.placements[n].point)))
    }

    /// Whether a step of the clock would still hold a cycle.
    fn leaves_a_recurrence(
        &self,
        members: &[usize],
        cycles: &[Dependence],
        clock: &Clock,
    ) -> Result<bool> {
        let producers =
            order::producers(self.statements.len(), &clock.ties(cycles, &self.context.facts)?);
        let cyclic =
            |cycle: &Vec<usize>| members.contains(&cycle[0]) && graph::is_cyclic(cycle, &producers);
        Ok(graph::components(&producers).iter().any(cyclic))
    }

    /// The subscripts at which a statement touches tensors, and the weight of each: a store counts double.
    fn accesses(&self, statement: usize) -> impl Iterator<Item = (&[Affine], usize)> {
        let Statement { target, value, .. } = &self.statements[statement];
        let loads = value.terms.iter().filter(|term| matches!(term.op, Op::Read(Source::Input(_))));
        let store = match target {
            Target::Output { subscripts, .. } => Some((&subscripts[..], 2)),
            Target::Variable(_) => None,
        };
        loads.map(|term| (&term.at[..], 1)).chain(store)
    }

    /// How much would be lost by making this an outer loop: the accesses that it walks along rows.
    fn stride_cost(&self, group: &[usize], clock: &Clock) -> usize {
        let walks = |at: &[Affine]| {
            clock.direction.terms().any(|(axis, _)| at[at.len() - 1].coefficient(axis) != 0)
        };
        let axes = |&statement: &usize| self.placements[statement].free_axes().len();
        let most = group.iter().map(axes).max();
        let busiest = group.iter().filter(|statement| Some(axes(statement)) == most);
        let accesses = busiest.flat_map(|&statement| self.accesses(statement));
        accesses.filter(|(at, _)| at.len() > 1 && walks(at)).map(|(_, weight)| weight).sum()
    }

    /// Takes in each neighbouring component that has no loop yet and can share this one.
    fn grow(&self, seed: usize, clock: &Clock, parallel: bool) -> Result<Vec<usize>> {
        let mut owners = self.owners.clone();
        let mut growing = true;
        while std::mem::take(&mut growing) {
            for each in self.dependences {
                let other = match (owners[each.consumer], owners[each.producer]) {
                    (ours, other) | (other, ours) if ours == seed && other != seed => other,
                    _ => continue,
                };
                if self.plans[other].is_none()
                    && (self.moves(&self.cycles[other], clock)
                        || !parallel
                            && owners[each.consumer] == other
                            && self.is_early(each, clock)?)
                    && let Some(joined) = self.join(&owners, seed, other, clock, parallel)?
                {
                    (owners, growing) = (joined, true);
                }
            }
        }
        Ok(owners)
    }

    /// Whether a value is read from before its producer's last step. The reader then belongs in the
    /// loop even if it runs only once, or else the value would have to outlive its successors.
    fn is_early(&self, read: &Dependence, clock: &Clock) -> Result<bool> {
        let (producer, second) = (&self.statements[read.producer], self.context.second_point());
        let same = producer
            .times
            .iter()
            .map(|time| Constraint::equal(time.compose(&read.map), time.compose(&second)));
        let later =
            Constraint::lt(clock.direction.compose(&read.map), clock.direction.compose(&second));
        self.context.facts.possible(
            &read.points.intersect(&producer.domain.preimage(&second)).and(same.chain([later])),
        )
    }

    /// Merges a new group with an earlier one that is the same loop, so that both take one pass over
    /// their inputs. A fold is kept apart from a scan, which would stop it from being split.
    fn join_twin(&mut self, seed: usize) -> Result<()> {
        let Some(Plan::Loop { clock, parallel }) = self.plans[seed].clone() else { return Ok(()) };
        let stores = |group| {
            self.members(group, &self.owners)
                .iter()
                .any(|&n| self.statements[n].variable().is_none())
        };
        let domain = |group: usize| &self.statements[self.cycles[group][0]].domain;
        // Ruled out at one stroke, since a question for each would make a chain of stages cubic.
        let distant = graph::distant(&self.reads(&self.owners), seed);
        for twin in (0..self.plans.len())
            .filter(|&twin| twin != seed && !distant[twin] && self.plans[twin] == self.plans[seed])
        {
            if (parallel || stores(twin) == stores(seed))
                && self.context.facts.same(domain(twin), domain(seed))?
                && let Some(joined) = self.join(&self.owners, twin, seed, &clock, parallel)?
            {
                (self.owners, self.plans[seed]) = (joined, None);
                break;
            }
        }
        Ok(())
    }

    /// The groups with `other` moved into `group`, if that is legal.
    fn join(
        &self,
        owners: &[usize],
        group: usize,
        other: usize,
        clock: &Clock,
        parallel: bool,
    ) -> Result<Option<Vec<usize>>> {
        let joined: Vec<usize> =
            owners.iter().map(|&owner| if owner == other { group } else { owner }).collect();
        let inside =
            |each: &&Dependence| joined[each.consumer] == group && joined[each.producer] == group;
        let new =
            |each: &&Dependence| owners[each.consumer] == other || owners[each.producer] == other;
        let breaks = |each: &Dependence| {
            let (each, facts) = (std::slice::from_ref(each), &self.context.facts);
            Ok(!if parallel { clock.ignores(each, facts)? } else { clock.respects(each, facts)? })
        };
        if any(self.dependences.iter().filter(inside).filter(new), breaks)? {
            return Ok(None);
        }
        let acyclic = graph::components(&self.reads(&joined)).iter().all(|cycle| cycle.len() == 1);
        Ok(acyclic.then_some(joined))
    }

    /// For each group, those that it reads.
    fn reads(&self, owners: &[usize]) -> Vec<Vec<usize>> {
        let mut reads = vec![Vec::new(); self.cycles.len()];
        self.dependences
            .iter()
            .for_each(|each| reads[owners[each.consumer]].push(owners[each.producer]));
        reads
    }

    fn members(&self, group: usize, owners: &[usize]) -> Vec<usize> {
        (0..owners.len()).filter(|&statement| owners[statement] == group).collect()
    }
}
