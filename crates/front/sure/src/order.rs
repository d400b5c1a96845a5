//! Dependences between statements, and the linear clocks that respect them.

use crate::facts::{Facts, all, those};
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

/// How many clocks `search` may propose for each reach.
const PROPOSALS: usize = 40;
/// The most statements that `search` gives offsets of their own.
const SHIFTED: usize = 10;
const MAX_OFFSET: i64 = 64;

/// At each of `points`, the consumer reads what the producer gives at `map` of that point.
#[derive(Clone, Debug)]
pub(crate) struct Dependence {
    pub(crate) consumer: usize,
    pub(crate) producer: usize,
    pub(crate) map: Vec<Affine>,
    pub(crate) points: Polyhedron,
}

/// For each statement, those that it reads.
pub(crate) fn producers<'a>(
    statements: usize,
    dependences: impl IntoIterator<Item = &'a Dependence>,
) -> Vec<Vec<usize>> {
    let mut producers = vec![Vec::new(); statements];
    dependences.into_iter().for_each(|each| producers[each.consumer].push(each.producer));
    producers
}

/// The dependences with both ends among `members`.
pub(crate) fn within(members: &[usize], dependences: &[Dependence]) -> Vec<Dependence> {
    let inside =
        |each: &&Dependence| members.contains(&each.consumer) && members.contains(&each.producer);
    dependences.iter().filter(inside).cloned().collect()
}

/// Gives each point of each statement a time: `direction` at the point, plus the statement's offset.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Clock {
    pub(crate) direction: Affine,
    offsets: Vec<(usize, i64)>,
}

impl Clock {
    pub(crate) fn along(direction: Affine) -> Clock {
        Clock { direction, offsets: Vec::new() }
    }

    /// Each axis forwards, then each backwards.
    pub(crate) fn axes(rank: usize) -> impl Iterator<Item = Clock> {
        let axes = move |sign| (0..rank).map(move |axis| Clock::along(Affine::column(axis) * sign));
        axes(1).chain(axes(-1))
    }

    pub(crate) fn time(&self, statement: usize) -> Affine {
        let offset = self.offsets.iter().find(|(known, _)| *known == statement);
        &self.direction + offset.map_or(0, |&(_, offset)| offset)
    }

    fn slack(&self, dependence: &Dependence) -> Affine {
        self.time(dependence.consumer) - self.time(dependence.producer).compose(&dependence.map)
    }

    /// Whether no value is read before its time.
    pub(crate) fn respects(&self, dependences: &[Dependence], facts: &Facts) -> Result<bool> {
        all(dependences, |each| facts.implies(&each.points, &Constraint::ge(self.slack(each), 0)))
    }

    /// Whether every value is read at its own time.
    pub(crate) fn ignores(&self, dependences: &[Dependence], facts: &Facts) -> Result<bool> {
        all(dependences, |each| {
            facts.implies(&each.points, &Constraint::equal(self.slack(each), 0))
        })
    }

    /// The parts of the dependences that this clock leaves for another to order.
    pub(crate) fn ties(
        &self,
        dependences: &[Dependence],
        facts: &Facts,
    ) -> Result<Vec<Dependence>> {
        let tied = dependences.iter().map(|each| Dependence {
            points: each.points.and([Constraint::equal(self.slack(each), 0)]),
            ..each.clone()
        });
        those(tied, |each| facts.possible(&each.points))
    }

    /// A clock that respects the dependences among `members` and does not ignore them. It solves
    /// for one that suits a few sample reads, and adds each read that proves it wrong.
    pub(crate) fn search(
        members: &[usize],
        dependences: &[Dependence],
        facts: &Facts,
    ) -> Option<Clock> {
        let rank = dependences.first()?.map.len();
        let shifted = if members.len() <= SHIFTED { &members[1..] } else { &[] };
        let offset = |statement| {
            let column = shifted.iter().position(|&member| member == statement);
            column.map_or(Affine::from(0), |column| Affine::column(rank + column))
        };
        // The slack at a point of `set`, as a form over the unknown direction and offsets.
        let sample = |each: &Dependence, set: &Polyhedron| -> Result<Option<Affine>> {
            Ok(facts.sample(set)?.map(|point| {
                let step = (0..rank).map(|k| point[k].saturating_sub(each.map[k].at(&point)));
                Affine::new(step.collect::<Vec<_>>(), 0) + offset(each.consumer)
                    - offset(each.producer)
            }))
        };
        let mut slacks: Vec<Affine> = Vec::new();
        for each in dependences {
            let still = (0..rank).map(|k| Constraint::equal(Affine::column(k), &each.map[k]));
            let moved =
                still.flat_map(|same| same.violations()).map(|moved| each.points.and([moved]));
            for set in moved.chain([each.points.clone()]) {
                slacks.extend(sample(each, &set).ok()?.filter(|slack| !slacks.contains(slack)));
            }
        }
        for reach in [1, 3, 16] {
            for _ in 0..PROPOSALS {
                let Some(unknowns) = propose(&slacks, rank, shifted.len(), reach).ok()? else {
                    break;
                };
                let offsets = shifted.iter().copied().zip(unknowns[rank..].iter().copied());
                let direction = Affine::new(&unknowns[..rank], 0);
                let clock = Clock { direction, offsets: offsets.collect() };
                let before = slacks.len();
                for each in dependences {
                    let early = each.points.and([Constraint::lt(clock.slack(each), 0)]);
                    slacks.extend(sample(each, &early).ok()?);
                }
                if slacks.len() == before {
                    return Some(clock);
                }
            }
        }
        None
    }
}

/// A small direction and offsets under which no slack is negative, and not all are 0.
fn propose(slacks: &[Affine], rank: usize, offsets: usize, reach: i64) -> Result<Option<Vec<i64>>> {
    let total = slacks.iter().fold(Affine::from(0), |sum, slack| sum + slack);
    let bounds = (0..rank + offsets).flat_map(|column| {
        let (unknown, most) =
            (Affine::column(column), if column < rank { reach } else { MAX_OFFSET });
        [Constraint::ge(&unknown, -most), Constraint::le(&unknown, most)]
    });
    let legal = slacks.iter().map(|slack| Constraint::ge(slack, 0));
    Polyhedron::new(0, bounds.chain(legal).chain([Constraint::gt(total, 0)])).sample()
}
