//! The offsets that go with a tau. They are the longest paths in a graph of difference bounds; a
//! cycle in that graph shows that there are none, and rules out a whole half-space of taus.

use crate::schedule::dot;
use crate::{Analysis, Linear, Result};
use foldwork_poly::{Affine, Constraint, Undecided};

/// `offset[to] >= offset[from] + need(tau)`, which holds of every legal schedule.
#[derive(Clone)]
struct Bound {
    from: usize,
    to: usize,
    need: Affine,
    /// `need` at the tau in hand.
    gap: i128,
    dependence: Option<usize>,
}

/// A constraint that a tau breaks, and that every tau which is sought keeps.
#[derive(Clone)]
pub(super) struct Cut {
    pub(super) constraint: Constraint,
    /// Those that it follows from.
    pub(super) dependences: Vec<usize>,
}

/// The bounds that are tightest under one tau. After the variables comes one more node: the start.
pub(super) struct Bounds {
    tau: Vec<i64>,
    start: usize,
    edges: Vec<Bound>,
    /// For each block: that it begins after the start, and the same at its last point, turned round.
    ends: Vec<[Bound; 2]>,
}

impl Bounds {
    pub(super) fn new(analysis: &Analysis, tau: &[i64]) -> Result<Bounds> {
        let start = analysis.system.variables.len();
        let bare = Linear { tau: tau.to_vec(), offsets: vec![0; start] };
        let bound = |from: usize, to: usize, factors: &[i64], constant: i64| Bound {
            from,
            to,
            need: Affine::new(factors, constant),
            gap: dot(factors, tau) + i128::from(constant),
            dependence: None,
        };
        let mut edges = Vec::new();
        for (n, dependence) in analysis.dependences.iter().enumerate() {
            let (_, point) = dependence.region.least(&analysis.slack(&bare, dependence))?;
            let back: Vec<i64> =
                dependence.tap.at(&point).iter().zip(&point).map(|(q, p)| q - p).collect();
            let to = analysis.blocks[dependence.consumer].variable;
            edges.push(Bound {
                dependence: Some(n),
                ..bound(dependence.tap.variable, to, &back, dependence.least_slack)
            });
        }
        let mut ends = Vec::new();
        for block in &analysis.blocks {
            let time = bare.time(block.variable);
            let before: Vec<i64> = block.region.least(&time)?.1.iter().map(|x| -x).collect();
            let last = block.region.least(&-time)?.1;
            ends.push([
                bound(start, block.variable, &before, 0),
                bound(block.variable, start, &last, 0),
            ]);
        }
        Ok(Bounds { tau: tau.to_vec(), start, edges, ends })
    }

    /// Why this tau has no legal offsets, or none that finish within `latency`, if that is so.
    pub(super) fn cut(&self, latency: Option<i64>) -> Option<Cut> {
        let bounds = latency.map_or_else(|| self.edges.clone(), |latency| self.within(latency));
        let cycle = raise(vec![0; self.start + 1], &bounds).err()?;
        let need = cycle.iter().fold(Affine::default(), |sum, bound| sum + &bound.need);
        let dependences = cycle.iter().filter_map(|bound| bound.dependence).collect();
        Some(Cut { constraint: Constraint::le(need, 0), dependences })
    }

    /// Some legal schedules with this tau, which has no [`Bounds::cut`]. The first has the least
    /// offsets that give the least latency; the second has as little latency, with producers as
    /// late as they can be; the third has the least offsets of all.
    pub(super) fn schedules(&self) -> Result<Vec<Linear>> {
        let legal = |from, bounds: &[Bound]| raise(from, bounds).ok().expect("the tau has no cut");
        let mut floors = vec![i128::MIN / 2; self.start + 1];
        floors[self.start] = 0;
        let begun: Vec<Bound> = self.ends.iter().map(|[first, _]| first.clone()).collect();
        let earliest = legal(floors, &[&begun[..], &self.edges].concat());
        let last = self.ends.iter().map(|[_, last]| earliest[last.from] + last.gap).max();
        let latency = i64::try_from(last.unwrap_or(0) + 1).map_err(|_| Undecided::Overflow)?;
        let bounds = self.within(latency);
        let fastest = legal(vec![0; self.start + 1], &bounds);

        // Lowering offsets from above is raising their negatives along the bounds turned round.
        let feeds =
            |node: usize| self.edges.iter().any(|edge| edge.from == node && edge.to != node);
        let ceiling = |node: usize| if feeds(node) { i128::MIN / 2 } else { -fastest[node] };
        let turned = |bound: Bound| Bound { from: bound.to, to: bound.from, ..bound };
        let turned: Vec<Bound> = bounds.into_iter().map(turned).collect();
        let latest = legal((0..=self.start).map(ceiling).collect(), &turned);

        let least = legal(vec![0; self.start + 1], &self.edges);
        let choices = [fastest, latest.iter().map(|offset| -offset).collect(), least];
        choices.iter().map(|offsets| self.schedule(offsets)).collect()
    }

    fn within(&self, latency: i64) -> Vec<Bound> {
        let ends = self.ends.iter().flat_map(|[first, last]| {
            let (need, gap) = (&last.need + (1 - latency), last.gap + i128::from(1 - latency));
            [first.clone(), Bound { need, gap, ..last.clone() }]
        });
        self.edges.iter().cloned().chain(ends).collect()
    }

    /// The least offset becomes 0, as does that of a variable which is computed nowhere.
    fn schedule(&self, offsets: &[i128]) -> Result<Linear> {
        let computed = || self.ends.iter().map(|[first, _]| first.to);
        let least = computed().map(|variable| offsets[variable]).min().unwrap_or(0);
        let mut linear = Linear { tau: self.tau.clone(), offsets: vec![0; self.start] };
        for variable in computed() {
            let offset = i64::try_from(offsets[variable] - least);
            linear.offsets[variable] = offset.map_err(|_| Undecided::Overflow)?;
        }
        Ok(linear)
    }
}

/// The least values from `values` up that keep every bound, or else a cycle of bounds that cannot
/// be kept, by the method of Bellman and Ford.
fn raise(mut values: Vec<i128>, bounds: &[Bound]) -> std::result::Result<Vec<i128>, Vec<&Bound>> {
    let mut causes: Vec<Option<&Bound>> = vec![None; values.len()];
    let mut raised = None;
    for _ in 0..=values.len() {
        raised = None;
        for bound in bounds {
            let needed = values[bound.from].saturating_add(bound.gap);
            if values[bound.to] < needed {
                (values[bound.to], causes[bound.to], raised) = (needed, Some(bound), Some(bound));
            }
        }
        if raised.is_none() {
            return Ok(values);
        }
    }
    // What still rises lies on a cycle or after one, so going back far enough ends up on it.
    let mut chain = std::iter::successors(raised, |bound| causes[bound.from]).skip(values.len());
    let first = chain.next().expect("a chain of causes this long has no end");
    Err(std::iter::once(first).chain(chain.take_while(|bound| bound.to != first.to)).collect())
}
