//! What is known of a system before any schedule is chosen: who reads whom, and where.

use crate::arcs::theta;
use crate::geometry::{Region, Walk, count, count_lines, widest};
use crate::graph::{Graph, Timing};
use crate::limits::total;
use crate::{Linear, Result, Rules, Schedule};
use foldwork_poly::{Affine, Polyhedron, Undecided};
use foldwork_sure::{Definition, Expr, System, Tap};
use std::cell::OnceCell;

/// Answers questions about the schedules of one system, and keeps what they share.
pub struct Analysis<'a> {
    pub(crate) system: &'a System,
    /// The equations that have a point.
    pub(crate) blocks: Vec<Block<'a>>,
    /// By consumer, then by tap.
    pub(crate) dependences: Vec<Dependence<'a>>,
    /// The routes of each output face's taps.
    pub(crate) output_routes: Vec<Vec<Vec<Route>>>,
    pub(crate) progress: &'a dyn Fn(&'static str, f64),
    pub(crate) rules: Rules,
    edges: OnceCell<Option<u128>>,
    graph: OnceCell<Result<Graph>>,
    free: OnceCell<Result<Timing>>,
}

/// An equation that has points.
pub(crate) struct Block<'a> {
    pub(crate) equation: usize,
    pub(crate) variable: usize,
    pub(crate) value: &'a Expr,
    pub(crate) region: Region,
    pub(crate) bounds: Vec<(i64, i64)>,
    pub(crate) size: Option<u128>,
    /// Within a step, a block is computed after those of a lower rank, which it may be chained to.
    pub(crate) rank: usize,
    /// For each tap.
    pub(crate) routes: Vec<Vec<Route>>,
    /// For each axis, the walk whose lines run along it.
    walks: Vec<OnceCell<Result<Walk>>>,
    /// For each axis, the number of those lines.
    lines: Vec<OnceCell<Option<u128>>>,
}

/// One of the definitions that a tap reads. Of a tap's routes, a point takes the first whose guard
/// holds there.
pub(crate) struct Route {
    pub(crate) guard: Polyhedron,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Block(usize),
    Face(usize),
}

/// The edges that join one tap of one block to one block.
pub(crate) struct Dependence<'a> {
    pub(crate) consumer: usize,
    pub(crate) producer: usize,
    /// The position of `tap` in the consumer's equation.
    pub(crate) position: usize,
    pub(crate) tap: &'a Tap,
    pub(crate) theta: Option<Vec<i64>>,
    /// The consumer's points. Not empty.
    pub(crate) region: Region,
    /// The producer's points that are read, given that they are the producer's. Only if uniform.
    pub(crate) read: Option<Polyhedron>,
    /// 1, or 0 if the read may be chained.
    pub(crate) least_slack: i64,
}

impl<'a> Analysis<'a> {
    pub fn new(system: &'a System) -> Result<Analysis<'a>> {
        let mut analysis = Analysis {
            system,
            blocks: blocks(system)?,
            dependences: Vec::new(),
            output_routes: Vec::new(),
            progress: &|_, _| {},
            rules: Rules::default(),
            edges: OnceCell::new(),
            graph: OnceCell::new(),
            free: OnceCell::new(),
        };
        for consumer in 0..analysis.blocks.len() {
            let Block { value, region, .. } = &analysis.blocks[consumer];
            analysis.blocks[consumer].routes = analysis.routes(value, &region.polyhedron)?;
            analysis.add_dependences(consumer)?;
        }
        for face in &system.output_faces {
            let routes = analysis.routes(&face.value, &face.region)?;
            analysis.output_routes.push(routes);
        }
        Ok(analysis)
    }

    /// Has long jobs say now and then what they are doing, and what part of it is done.
    pub fn with_progress(self, progress: &'a dyn Fn(&'static str, f64)) -> Analysis<'a> {
        Analysis { progress, ..self }
    }

    pub fn system(&self) -> &'a System {
        self.system
    }

    /// The number of computed (variable, point) pairs; `None` if it is past counting.
    pub fn work(&self) -> Option<u128> {
        total(self.blocks.iter().map(|block| block.size))
    }

    /// The number of (point, tap) pairs that read a computed point; `None` if it is past counting.
    pub fn edges(&self) -> Option<u128> {
        let counts = self.dependences.iter().map(|each| count(&each.region.polyhedron));
        *self.edges.get_or_init(|| total(counts))
    }

    /// The steps from the first to the last, both included.
    pub fn latency(&self, schedule: &Schedule) -> Result<u64> {
        let span = match schedule {
            Schedule::Free => self.free_timing()?.span(),
            Schedule::Linear(linear) => self.span(linear)?,
        };
        Ok(span.map_or(0, |(first, last)| first.abs_diff(last) + 1))
    }

    /// The first time and the last, if anything is computed.
    pub(crate) fn span(&self, linear: &Linear) -> Result<Option<(i64, i64)>> {
        let mut span: Option<(i64, i64)> = None;
        for block in &self.blocks {
            let (first, last) = block.region.range(&linear.time(block.variable))?;
            span = Some(span.map_or((first, last), |(a, b)| (a.min(first), b.max(last))));
        }
        // Any two times have a difference, and a step or two past the last is still a time.
        match span {
            Some((first, last)) if first.unsigned_abs().max(last.unsigned_abs()) >= 1 << 62 => {
                Err(Undecided::Overflow.into())
            }
            span => Ok(span),
        }
    }

    /// The least and greatest value of each coordinate of a computed point. Empty if there is none.
    pub fn bounds(&self) -> Vec<(i64, i64)> {
        let hull = |a: Vec<(i64, i64)>, b: Vec<(i64, i64)>| {
            a.iter().zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).collect()
        };
        self.blocks.iter().map(|block| block.bounds.clone()).reduce(hull).unwrap_or_default()
    }

    /// Whether every edge is a translation. A tap that reads only faces may be any.
    pub(crate) fn is_uniform(&self) -> bool {
        self.dependences.iter().all(|dependence| dependence.theta.is_some())
    }

    pub(crate) fn graph(&self) -> Result<&Graph> {
        self.graph.get_or_init(|| Graph::new(self)).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn free_timing(&self) -> Result<&Timing> {
        self.free.get_or_init(|| Timing::free(self)).as_ref().map_err(Clone::clone)
    }

    fn routes(&self, value: &Expr, region: &Polyhedron) -> Result<Vec<Vec<Route>>> {
        value.taps.iter().map(|tap| self.routes_of(tap, region)).collect()
    }

    fn routes_of(&self, tap: &Tap, region: &Polyhedron) -> Result<Vec<Route>> {
        let mut routes = Vec::new();
        for definition in self.system.definitions(tap.variable) {
            let lands = self.system.defined(definition).0.preimage(&tap.map);
            if lands.intersect(region).is_empty()? {
                continue;
            }
            let origin = match definition {
                Definition::Face(face) => Origin::Face(face),
                Definition::Equation(equation) => {
                    Origin::Block(self.blocks.partition_point(|block| block.equation < equation))
                }
            };
            routes.push(Route { guard: lands, origin });
        }
        // Every read lands somewhere, so the last route needs no guard.
        let mut guards = routes.iter_mut().rev().map(|route| &mut route.guard);
        if let Some(last) = guards.next() {
            *last = Polyhedron::new(self.system.rank(), []);
        }
        for guard in guards {
            *guard = guard.gist(region)?;
        }
        Ok(routes)
    }

    fn add_dependences(&mut self, consumer: usize) -> Result<()> {
        let block = &self.blocks[consumer];
        for (position, tap) in block.value.taps.iter().enumerate() {
            for route in &block.routes[position] {
                let Origin::Block(producer) = route.origin else { continue };
                let (from, to) =
                    (&self.blocks[producer].region.polyhedron, &block.region.polyhedron);
                let region = Region::new(&to.intersect(&from.preimage(&tap.map)))?;
                let theta = theta(tap);
                let read = theta.as_ref().map(|theta| to.preimage(&translation(theta)).gist(from));
                let read = read.transpose()?;
                let dependence = Dependence {
                    consumer,
                    producer,
                    position,
                    tap,
                    theta,
                    region,
                    read,
                    least_slack: 1,
                };
                self.dependences.push(dependence);
            }
        }
        Ok(())
    }
}

fn blocks(system: &System) -> Result<Vec<Block<'_>>> {
    let mut blocks = Vec::new();
    for (n, equation) in system.equations.iter().enumerate() {
        if equation.domain.is_empty()? {
            continue;
        }
        let region = Region::new(&equation.domain)?;
        blocks.push(Block {
            equation: n,
            variable: equation.variable,
            value: &equation.value,
            bounds: region.bounds()?,
            size: count(&region.polyhedron),
            rank: 0,
            region,
            routes: Vec::new(),
            walks: (0..system.rank()).map(|_| OnceCell::new()).collect(),
            lines: vec![OnceCell::new(); system.rank()],
        });
    }
    Ok(blocks)
}

impl Block<'_> {
    pub(crate) fn walk_along(&self, axis: usize) -> Result<&Walk> {
        let make = || Ok(Walk::along(&self.region.polyhedron, &self.bounds, axis)?);
        self.walks[axis].get_or_init(make).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn lines_along(&self, axis: usize) -> Option<u128> {
        let direction = Affine::column(axis).coefficients(self.bounds.len());
        *self.lines[axis].get_or_init(|| count_lines(&self.region.polyhedron, &direction))
    }

    /// The walk with the longest lines.
    pub(crate) fn walk(&self) -> Result<&Walk> {
        self.walk_along(widest(&self.bounds))
    }
}

/// The map from `p` to `p + step`.
pub(crate) fn translation(step: &[i64]) -> Vec<Affine> {
    step.iter().enumerate().map(|(axis, &step)| Affine::column(axis) + step).collect()
}
