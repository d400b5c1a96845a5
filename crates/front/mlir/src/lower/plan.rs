//! Decides, from the results backwards, at which points each value is needed, and whether it is
//! computed where it is used or stored first.
//!
//! A stored value has a nest of parallel loops. A reduction joins another value's nest if it is
//! needed at one point, which varies with the outermost loops alone: then it runs once per element.

use super::Lowering;
use super::index::{self, Point};
use crate::graph::{Graph, Node, Value};
use crate::types::Dim;
use foldwork_ir::{Arena, Expr, ExprId, Range, Type, VarId};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The owner of the nest that a plan's caller is given.
pub(super) const SINK: usize = usize::MAX;

/// Recomputing a value in more places than this could multiply the size of the kernel.
const MOST_COPIES: usize = 4;

/// What to do about one value.
pub(super) struct Plan {
    /// The loops that store it, outermost first; none if it is not stored.
    pub(super) nest: Option<Vec<Range>>,
    /// Each place where it is computed. A stored value has one.
    pub(super) instances: Vec<Instance>,
}

pub(super) struct Instance {
    pub(super) point: Point,
    /// The point that it reads of each operand.
    pub(super) reads: Vec<Point>,
    /// For a reduction or a scan, its steps and where they run.
    pub(super) fold: Option<(Range, Level)>,
}

/// The body of one loop in a stored value's nest; or the kernel's own body, at depth 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Level {
    pub(super) owner: usize,
    pub(super) depth: usize,
}

/// A nest in which the caller puts the innermost statement.
pub(super) struct Sink {
    pub(super) loops: Vec<Range>,
    pub(super) point: Point,
}

/// Plans the storing of `stored`, and the elements of `sunk` in a nest over `dims`. The plans are
/// those of the lazy values that this takes, operands first.
pub(super) fn plan(
    lowering: &mut Lowering,
    stored: &[usize],
    dims: &[Dim],
    sunk: &[usize],
) -> (Vec<(usize, Plan)>, Sink) {
    let (graph, mut arena) = (lowering.graph, std::mem::take(&mut lowering.kernel.arena));
    let mut planner =
        Planner { graph, arena: &mut arena, scalars: &lowering.scalars, levels: HashMap::new() };
    let (loops, point) = planner.nest(SINK, dims, None);
    let stored: HashSet<usize> = stored.iter().copied().collect();
    let mut wanted: BTreeMap<usize, Vec<Point>> =
        stored.iter().map(|id| (*id, Vec::new())).collect();
    wanted.extend(sunk.iter().map(|id| (*id, vec![point.clone()])));
    let mut plans = Vec::new();
    while let Some((id, points)) = wanted.pop_last() {
        if lowering.is_computed(id) {
            continue;
        }
        let value = &graph.values[id];
        let is_kept =
            lowering.is_needed_later(id) && !value.ty.dims.is_empty() && !lowering.is_cheap(id);
        let plan = planner.value(id, points, is_kept || stored.contains(&id));
        for (operand, point) in
            plan.instances.iter().flat_map(|it| value.operands.iter().zip(&it.reads))
        {
            let points = wanted.entry(*operand).or_default();
            if points.len() <= MOST_COPIES && !points.contains(point) {
                points.push(point.clone());
            }
        }
        plans.push((id, plan));
    }
    plans.reverse();
    lowering.kernel.arena = arena;
    (plans, Sink { loops, point })
}

struct Planner<'a> {
    graph: &'a Graph,
    arena: &'a mut Arena,
    /// Among them, the start of every read.
    scalars: &'a HashMap<usize, ExprId>,
    /// The body that each parallel loop's index opens.
    levels: HashMap<VarId, Level>,
}

impl Planner<'_> {
    fn value(&mut self, id: usize, mut points: Vec<Point>, must_store: bool) -> Plan {
        let value = &self.graph.values[id];
        let stored = match value.node {
            _ if must_store => true,
            Node::FromElements | Node::Scan { .. } => true,
            Node::Reduce(_) => points.len() > 1 || self.level(&points[0]).is_none(),
            _ => points.len() > MOST_COPIES,
        };
        let mut nest = None;
        if stored {
            let serial = if let Node::Scan { axis, .. } = value.node { Some(axis) } else { None };
            let (loops, point) = self.nest(id, &value.ty.dims, serial);
            (nest, points) = (Some(loops), vec![point]);
        }
        let instances = points.into_iter().map(|at| self.instance(value, at)).collect();
        Plan { nest, instances }
    }

    /// A parallel loop for each dimension but `serial`.
    fn nest(&mut self, owner: usize, dims: &[Dim], serial: Option<usize>) -> (Vec<Range>, Point) {
        let mut loops = Vec::new();
        let mut point = vec![index::constant(self.arena, 0); dims.len()];
        for axis in (0..dims.len()).filter(|axis| dims[*axis] != Dim::UNIT && Some(*axis) != serial)
        {
            let range = self.range(&format!("i{axis}"), &dims[axis..=axis]);
            loops.push(range);
            self.levels.insert(range.index, Level { owner, depth: loops.len() });
            point[axis] = self.arena.var(range.index);
        }
        (loops, point)
    }

    fn range(&mut self, name: &str, dims: &[Dim]) -> Range {
        let (start, end) = (index::constant(self.arena, 0), index::extent(self.arena, dims));
        Range { index: self.arena.new_var(name, Type::I64), start, end }
    }

    /// The body in which `point` is known and differs at every iteration, if there is one.
    fn level(&self, point: &[ExprId]) -> Option<Level> {
        let mut levels = Vec::new();
        for coordinate in point {
            match self.arena[*coordinate] {
                Expr::Const(_) => {}
                Expr::Var(var) => levels.push(*self.levels.get(&var)?),
                _ => return None,
            }
        }
        let deepest = levels.iter().copied().max_by_key(|level| level.depth).unwrap_or_default();
        (deepest.depth == levels.len()).then_some(deepest)
    }

    fn instance(&mut self, value: &Value, mut point: Point) -> Instance {
        let graph = self.graph;
        let dims = |operand: usize| &graph.values[value.operands[operand]].ty.dims[..];
        let mut fold = None;
        let reads = match &value.node {
            Node::Reduce(reduction) => {
                let reduced: Vec<Dim> = reduction.axes.iter().map(|axis| dims(0)[*axis]).collect();
                let range = self.range("k", &reduced);
                fold = self.level(&point).map(|level| (range, level));
                let step = self.arena.var(range.index);
                let mut source = point.clone();
                for (axis, at) in
                    reduction.axes.iter().zip(index::split(self.arena, step, &reduced))
                {
                    source.insert(*axis, at);
                }
                let mut reads = vec![source; 1 + usize::from(reduction.masked)];
                reads.resize(value.operands.len(), point.clone());
                reads
            }
            &Node::Scan { axis, .. } => {
                let (range, mut others) = (self.range("k", &dims(0)[axis..=axis]), point.clone());
                fold = Some((range, Level::default()));
                others.remove(axis);
                if dims(0)[axis] != Dim::UNIT {
                    point[axis] = self.arena.var(range.index);
                }
                vec![point.clone(), others]
            }
            Node::Read(axes) => {
                let starts: Vec<ExprId> =
                    value.operands[1..].iter().map(|id| self.scalars[id]).collect();
                vec![index::follow(self.arena, axes, &starts, &point, dims(0)).0]
            }
            Node::Transpose(permutation) => {
                let mut source = point.clone();
                permutation.iter().zip(&point).for_each(|(axis, at)| source[*axis] = *at);
                vec![source]
            }
            Node::Reshape => vec![index::reshape(self.arena, &point, &value.ty.dims, dims(0))],
            Node::Extract(position) => {
                let outer = position.iter().map(|at| index::constant(self.arena, *at));
                vec![outer.chain(point.iter().copied()).collect()]
            }
            _ => (0..value.operands.len()).map(|n| self.trailing(&point, dims(n))).collect(),
        };
        Instance { point, reads, fold }
    }

    /// What `point` reads of an operand that has its last dimensions, or 1 in their place.
    fn trailing(&mut self, point: &[ExprId], dims: &[Dim]) -> Point {
        let zero = index::constant(self.arena, 0);
        let pairs = point[point.len() - dims.len()..].iter().zip(dims);
        pairs.map(|(at, dim)| if *dim == Dim::UNIT { zero } else { *at }).collect()
    }
}
