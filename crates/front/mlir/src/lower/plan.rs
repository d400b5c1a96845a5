//! Decides, from the results backwards, at which points each value is needed, and whether it is
//! computed where it is used or stored first.
//!
//! A stored value has a nest of parallel loops. A reduction joins another value's nest if it is
//! needed at one point, which varies with the outermost loops alone: then it runs once per element.

use super::index::{self, Point};
use crate::graph::{Graph, Node, Value};
use crate::types::Dim;
use foldwork_ir::{Arena, Expr, ExprId, Range, Type, VarId};
use std::collections::HashMap;

/// Recomputing a value in more places than this could multiply the size of the kernel.
const MOST_COPIES: usize = 4;

/// What to do about one value.
#[derive(Default)]
pub(super) struct Plan {
    /// The loops that store it, outermost first; none if it is not stored.
    pub(super) nest: Option<Vec<Range>>,
    /// Each place where it is computed. A stored value has one; an unused value has none.
    pub(super) instances: Vec<Instance>,
}

pub(super) struct Instance {
    pub(super) point: Point,
    /// The point that it reads of each operand.
    pub(super) reads: Vec<Point>,
    /// For a reduction, its steps and where they run.
    pub(super) fold: Option<(Range, Level)>,
}

/// The body of one loop in a stored value's nest; or the kernel's own body, at depth 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Level {
    pub(super) owner: usize,
    pub(super) depth: usize,
}

pub(super) fn plan(graph: &Graph, arena: &mut Arena) -> Vec<Plan> {
    let mut planner = Planner { graph, arena, levels: HashMap::new() };
    let mut wanted: Vec<Vec<Point>> = vec![Vec::new(); graph.values.len()];
    let mut returned = vec![false; graph.values.len()];
    graph.results.iter().for_each(|id| returned[*id] = true);
    let mut plans = Vec::new();
    for (id, value) in graph.values.iter().enumerate().rev() {
        let plan = planner.value(id, std::mem::take(&mut wanted[id]), returned[id]);
        for instance in &plan.instances {
            for (operand, point) in value.operands.iter().zip(&instance.reads) {
                let points = &mut wanted[*operand];
                if points.len() <= MOST_COPIES && !points.contains(point) {
                    points.push(point.clone());
                }
            }
        }
        plans.push(plan);
    }
    plans.reverse();
    plans
}

struct Planner<'a> {
    graph: &'a Graph,
    arena: &'a mut Arena,
    /// The body that each parallel loop's index opens.
    levels: HashMap<VarId, Level>,
}

impl Planner<'_> {
    fn value(&mut self, id: usize, mut points: Vec<Point>, returned: bool) -> Plan {
        let value = &self.graph.values[id];
        if matches!(value.node, Node::Input | Node::Constant(_)) || (points.is_empty() && !returned)
        {
            return Plan::default();
        }
        let stored = match value.node {
            _ if returned => true,
            Node::FromElements => true,
            Node::Reduce(_) => points.len() > 1 || self.level(&points[0]).is_none(),
            _ => points.len() > MOST_COPIES,
        };
        let mut nest = None;
        if stored {
            let (loops, point) = self.nest(id, &value.ty.dims);
            (nest, points) = (Some(loops), vec![point]);
        }
        Plan { nest, instances: points.into_iter().map(|at| self.instance(value, at)).collect() }
    }

    fn nest(&mut self, owner: usize, dims: &[Dim]) -> (Vec<Range>, Point) {
        let mut loops = Vec::new();
        let mut point = vec![index::constant(self.arena, 0); dims.len()];
        for axis in (0..dims.len()).filter(|axis| dims[*axis] != Dim::UNIT) {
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

    fn instance(&mut self, value: &Value, point: Point) -> Instance {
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
