//! Shrinks each variable to what is live: an axis is dropped, or wrapped around a few cells, when no
//! value is then overwritten before its last read.

use super::Context;
use super::nest::{Nest, Node};
use crate::facts::{all, any};
use crate::graph;
use crate::order::Dependence;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};
use std::collections::HashMap;

/// Periods that are tried on every axis, besides the one that the longest read suggests.
const PERIODS: [i64; 3] = [2, 3, 4];

/// One dimension of an array. A value lies at `form` of its point, modulo the period if there is one.
#[derive(Clone)]
pub(super) struct Axis {
    pub(super) form: Affine,
    pub(super) period: Option<i64>,
}

/// The home of the values of some statements of one variable: all that any one read can reach.
pub(super) struct Array {
    pub(super) variable: usize,
    pub(super) writers: Vec<usize>,
    pub(super) axes: Vec<Axis>,
    /// No value lasts from one step to another of this many outermost loops.
    pub(super) scope: usize,
    /// Each step of the loop that is this deep has its own copy. 0 if the kernel has just one.
    pub(super) depth: usize,
    /// It holds one value, which only one thread writes, and so needs no memory.
    pub(super) is_register: bool,
}

pub(super) struct Storage {
    pub(super) arrays: Vec<Array>,
    /// The array that each statement writes, unless it writes an output.
    pub(super) written: HashMap<usize, usize>,
    /// The array that each statement reads at each term of its value.
    pub(super) read: HashMap<(usize, usize), usize>,
}

impl Storage {
    pub(super) fn plan(context: &Context, nest: &Nest) -> Result<Storage> {
        let mut places = vec![Place::default(); nest.statements.len()];
        find_places(&nest.body, &Place::default(), &mut places);
        let mut storage =
            Storage { arrays: Vec::new(), written: HashMap::new(), read: HashMap::new() };
        for writers in families(nest) {
            let flows =
                nest.flows.iter().filter(|flow| writers.contains(&flow.dependence.producer));
            let reads: Vec<&Dependence> = flows.clone().map(|flow| &flow.dependence).collect();
            let variable = nest.statements[writers[0]].variable();
            let Some(variable) = variable.filter(|_| !reads.is_empty()) else { continue };
            let array = storage.arrays.len();
            storage.written.extend(writers.iter().map(|&writer| (writer, array)));
            storage.read.extend(flows.map(|flow| ((flow.dependence.consumer, flow.term), array)));
            let mut planner = Planner { context, nest, places: &places, writers, reads, scope: 0 };
            planner.find_scope()?;
            storage.arrays.push(planner.array(variable)?);
        }
        Ok(storage)
    }
}

/// Sets of statements that are linked by reads that can land on more than one.
fn families(nest: &Nest) -> Vec<Vec<usize>> {
    let mut links = vec![Vec::new(); nest.statements.len()];
    for pair in nest.flows.windows(2) {
        let (a, b) = (&pair[0].dependence, &pair[1].dependence);
        if (a.consumer, pair[0].term) == (b.consumer, pair[1].term) {
            links[a.producer].push(b.producer);
            links[b.producer].push(a.producer);
        }
    }
    graph::components(&links)
}

/// Where a statement is in the tree.
#[derive(Clone, Default)]
struct Place {
    /// Its position in the kernel's block, and in the body of each loop around it.
    path: Vec<usize>,
    /// For each loop around it.
    parallel: Vec<bool>,
    on_demand: bool,
}

impl Place {
    fn shared_loops(&self, other: &Place) -> usize {
        let pairs = self.path.iter().zip(&other.path).take(self.parallel.len());
        pairs.take_while(|(ours, theirs)| ours == theirs).count()
    }
}

fn find_places(body: &[Node], around: &Place, places: &mut [Place]) {
    for (position, node) in body.iter().enumerate() {
        let mut place = Place { on_demand: matches!(node, Node::Demand(_)), ..around.clone() };
        place.path.push(position);
        match node {
            Node::Loop { parallel, body } => {
                place.parallel.push(*parallel);
                find_places(body, &place, places);
            }
            Node::Step(members) | Node::Demand(members) => {
                members.iter().for_each(|&n| places[n] = place.clone())
            }
        }
    }
}

/// A statement running at some point.
struct Instance<'a> {
    place: &'a Place,
    times: Vec<Affine>,
}

struct Planner<'a> {
    context: &'a Context<'a>,
    nest: &'a Nest,
    places: &'a [Place],
    writers: Vec<usize>,
    reads: Vec<&'a Dependence>,
    scope: usize,
}

impl Planner<'_> {
    fn find_scope(&mut self) -> Result<()> {
        let users = self.writers.iter().copied().chain(self.reads.iter().map(|read| read.consumer));
        let first = &self.places[self.writers[0]];
        let shared = users.map(|user| first.shared_loops(&self.places[user])).min().unwrap_or(0);
        while self.scope < shared {
            let stays = |read: &&Dependence| {
                let (made, used) =
                    (self.instance(read.producer, &read.map), self.instance(read.consumer, &[]));
                let together = Constraint::equal(&made.times[self.scope], &used.times[self.scope]);
                self.context.facts.implies(&read.points, &together)
            };
            if !all(&self.reads, stays)? {
                break;
            }
            self.scope += 1;
        }
        Ok(())
    }

    fn array(self, variable: usize) -> Result<Array> {
        let places = || self.writers.iter().map(|&writer| &self.places[writer]);
        let on_demand = places().any(|place| place.on_demand);
        let axes = if on_demand { self.all_axes() } else { self.fewest_axes()? };
        let around = &self.places[self.writers[0]].parallel[..self.scope];
        let depth = around.iter().rposition(|&parallel| parallel).map_or(0, |level| level + 1);
        let is_register =
            axes.is_empty() && places().all(|place| !place.parallel[self.scope..].contains(&true));
        Ok(Array { variable, writers: self.writers, axes, scope: self.scope, depth, is_register })
    }

    /// The times of the deepest writer, so that its inner loop walks along memory, then the indices.
    fn all_axes(&self) -> Vec<Axis> {
        let times = self.writers.iter().map(|&writer| &self.nest.statements[writer].times);
        let deepest = times.max_by_key(|times| times.len()).into_iter().flatten();
        let mut axes: Vec<Axis> = Vec::new();
        for form in deepest.cloned().chain(Affine::identity(self.context.rank())) {
            let sign = form.terms().next().map_or(1, |(_, factor)| factor.signum());
            let form = (&form - form.constant()) * sign;
            if axes.iter().all(|axis| axis.form != form) {
                axes.push(Axis { form, period: None });
            }
        }
        axes
    }

    fn fewest_axes(&self) -> Result<Vec<Axis>> {
        if !self.overwrites(&[])? {
            return Ok(Vec::new());
        }
        let mut axes = self.all_axes();
        for position in (0..axes.len()).rev() {
            let axis = axes.remove(position);
            if axes.is_empty() || self.overwrites(&axes)? {
                axes.insert(position, axis);
            }
        }
        for position in 0..axes.len() {
            for period in self.periods(&axes[position].form)? {
                axes[position].period = Some(period);
                if !self.overwrites(&axes)? {
                    break;
                }
                axes[position].period = None;
            }
        }
        Ok(axes)
    }

    fn periods(&self, form: &Affine) -> Result<Vec<i64>> {
        let mut longest = 0;
        for read in &self.reads {
            let distance =
                self.context.facts.constant(&read.points, &(form - form.compose(&read.map)))?;
            longest = longest.max(distance.unwrap_or(0).saturating_abs());
        }
        let wide = Some(longest.saturating_add(1)).filter(|&period| period > PERIODS[2]);
        Ok(PERIODS.into_iter().filter(|_| longest > 0).chain(wide).collect())
    }

    /// Whether, with these axes, a cell can be written while it holds a value that is still needed,
    /// or by two threads at once.
    fn overwrites(&self, axes: &[Axis]) -> Result<bool> {
        let (facts, second) = (&self.context.facts, self.context.second_point());
        any(&self.writers, |&rival| {
            let (domain, write) = (
                self.nest.statements[rival].domain.preimage(&second),
                self.instance(rival, &second),
            );
            // Pairs of one of `points` and a point of the rival that share a cell in one scope.
            let clash = |points: &Polyhedron, map: &[Affine], made: &Instance| {
                let cells = axes.iter().enumerate().map(|(n, Axis { form, period })| {
                    let laps = Affine::column(self.context.counter(second.len() + n))
                        * period.unwrap_or(0);
                    Constraint::equal(form.compose(map) + laps, form.compose(&second))
                });
                points.intersect(&domain).and(cells).and(together(made, &write, self.scope))
            };
            let races = |&writer: &usize| {
                let made = self.instance(writer, &[]);
                let pairs = clash(&self.nest.statements[writer].domain, &[], &made);
                any(self.at_once(&made, &write, writer != rival), |case| {
                    facts.possible(&pairs.and(case))
                })
            };
            let spoils = |read: &&Dependence| {
                let (made, used) =
                    (self.instance(read.producer, &read.map), self.instance(read.consumer, &[]));
                let pairs = clash(&read.points, &read.map, &made);
                any(self.may_precede(&made, &write), |case| {
                    let pairs = pairs.and(case);
                    Ok(facts.possible(&pairs)?
                        && any(self.may_precede(&write, &used), |case| {
                            facts.possible(&pairs.and(case))
                        })?)
                })
            };
            Ok(any(&self.reads, spoils)? || any(&self.writers, races)?)
        })
    }

    fn instance(&self, statement: usize, point: &[Affine]) -> Instance<'_> {
        Instance {
            place: &self.places[statement],
            times: super::compose(&self.nest.statements[statement].times, point),
        }
    }

    /// The ways in which one instance can run before another of the same scope.
    fn may_precede(&self, first: &Instance, second: &Instance) -> Vec<Vec<Constraint>> {
        let shared = first.place.shared_loops(second.place);
        let mut cases = Vec::new();
        for level in self.scope..shared {
            cases.push(earlier(first, second, level));
            cases.extend(first.place.parallel[level].then(|| earlier(second, first, level)));
        }
        cases.extend(
            (first.place.path < second.place.path).then(|| together(first, second, shared)),
        );
        cases
    }

    /// The ways in which two writes have no order. The mirror images are left to the mirror question.
    fn at_once(&self, first: &Instance, second: &Instance, distinct: bool) -> Vec<Vec<Constraint>> {
        let shared = first.place.shared_loops(second.place);
        let threads = (self.scope..shared).filter(|&level| first.place.parallel[level]);
        let one_step = (distinct && first.place.path == second.place.path)
            .then(|| together(first, second, shared));
        threads.map(|level| earlier(first, second, level)).chain(one_step).collect()
    }
}

fn together(first: &Instance, second: &Instance, levels: usize) -> Vec<Constraint> {
    (0..levels).map(|level| Constraint::equal(&first.times[level], &second.times[level])).collect()
}

fn earlier(first: &Instance, second: &Instance, level: usize) -> Vec<Constraint> {
    [
        together(first, second, level),
        vec![Constraint::lt(&first.times[level], &second.times[level])],
    ]
    .concat()
}
