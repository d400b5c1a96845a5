//! A projected system as a machine: which cells it has, where each operand comes from, and what
//! crosses its ports. The cost report, the viewer and the Verilog all read this one description.
//!
//! A *site* is a point in the machine's own coordinates: the tile, the cell within the array, and
//! the *slot*, which counts the points that one cell computes in one tile.

mod carried;
mod layout;
mod outputs;
mod peak;
mod streams;
mod tiling;
mod traffic;
mod wiring;

pub use layout::{Axis, Layout};
pub use streams::{Bus, Stream};
pub use tiling::Buffer;
pub use traffic::{Access, Storage, Traffic, Way};

use crate::{Analysis, Linear, Projection, Result};
use foldwork_poly::{Affine, Polyhedron};

#[derive(Clone, Debug)]
pub struct Design {
    pub layout: Layout,
    /// The time of the first step, by [`Layout::time`].
    pub first: i64,
    /// The steps in which the cells compute.
    pub steps: u64,
    /// The equations that some output needs.
    pub units: Vec<Unit>,
    pub operands: Vec<Operand>,
    pub sinks: Vec<Sink>,
    pub buffers: Vec<Buffer>,
    pub holds: Vec<Hold>,
    /// In the order in which they run, after the last step of the cells.
    pub late_outputs: Vec<LateOutput>,
}

/// An equation, as the cells compute it.
#[derive(Clone, Debug)]
pub struct Unit {
    pub equation: usize,
    pub variable: usize,
    pub stream: Stream,
    /// Tells its sites from those of the variable's other equations.
    pub guard: Polyhedron,
    /// For each tap, and then for each read of a tensor.
    pub operands: Vec<usize>,
}

/// What a cell takes in. Readers of the same value in the same step share one.
#[derive(Clone, Debug)]
pub struct Operand {
    pub source: Source,
    /// The offset of its readers' schedule.
    pub offset: i64,
    /// Where it comes from when no feed applies.
    pub hop: Option<Hop>,
    /// Disjoint.
    pub feeds: Vec<Feed>,
}

/// Maps and subscripts are functions of the reader's point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Tap { variable: usize, map: Vec<Affine> },
    Read { tensor: usize, subscripts: Vec<Affine> },
}

/// The way from the cell that computes a value to one that reads it.
#[derive(Clone, Debug)]
pub struct Hop {
    pub variable: usize,
    pub direction: Vec<i64>,
    pub delay: i64,
    /// Whether feeds stand in for it where it would come from another tile.
    pub is_reread: bool,
}

/// Where an operand comes from outside the array.
#[derive(Clone, Debug)]
pub struct Feed {
    /// The input face, and its point as a function of the reader's. A read of a tensor has none.
    pub face: Option<(usize, Vec<Affine>)>,
    pub stream: Stream,
    /// Tells its sites from the operand's others.
    pub guard: Polyhedron,
    /// Whether it fetches again what an earlier tile had.
    pub is_reread: bool,
}

/// Where values leave the cells.
#[derive(Clone, Debug)]
pub struct Sink {
    pub target: Target,
    pub stream: Stream,
    /// For each tap of the output's value, or the one value that is held.
    pub operands: Vec<usize>,
}

#[derive(Clone, Debug)]
pub enum Target {
    /// An output face, and its point as a function of the sink's.
    Output(usize, Vec<Affine>),
    Hold(usize),
}

/// A memory that keeps computed values for a late output.
#[derive(Clone, Debug)]
pub struct Hold {
    pub variable: usize,
    /// As a function of the value's point.
    pub address: Affine,
    pub words: i64,
}

/// An output face that no cell can write as it goes: it reads a far cell, or its writes must keep
/// their order. It goes through the box of its points afterwards, one in each step.
#[derive(Clone, Debug)]
pub struct LateOutput {
    pub face: usize,
    pub bounds: Vec<(i64, i64)>,
    pub steps: u64,
    pub taps: Vec<LateTap>,
}

#[derive(Clone, Debug)]
pub struct LateTap {
    /// The input faces that it lands on, each with the output's points at which it does.
    pub faces: Vec<(usize, Polyhedron)>,
    /// What it reads at the other points.
    pub hold: Option<usize>,
}

impl Design {
    /// The steps of the late outputs.
    pub fn late_steps(&self) -> u128 {
        self.late_outputs.iter().map(|output| u128::from(output.steps)).sum()
    }

    /// All the steps of a run.
    pub fn cycles(&self) -> u128 {
        u128::from(self.steps) + self.late_steps()
    }
}

impl Analysis<'_> {
    /// `tau·u` is not 0.
    pub(crate) fn design(&self, linear: &Linear, projection: &Projection) -> Result<Design> {
        let layout = Layout::new(self, linear, projection)?;
        let mut design = wiring::connect(self, linear, layout)?;
        tiling::order_tiles(self, &mut design)?;
        let mut span: Option<(i64, i64)> = None;
        for block in &self.blocks {
            let sites =
                crate::geometry::Region::new(&design.layout.sites(&block.region.polyhedron))?;
            let (first, last) =
                sites.range(&(design.layout.time() + linear.offsets[block.variable]))?;
            span = Some(span.map_or((first, last), |(a, b)| (a.min(first), b.max(last))));
        }
        if let Some((first, last)) = span {
            (design.first, design.steps) = (first, first.abs_diff(last) + 1);
        }
        streams::share_buses(self.system, &mut design)?;
        Ok(design)
    }
}

/// `outer` after `inner`.
pub fn compose(outer: &[Affine], inner: &[Affine]) -> Vec<Affine> {
    outer.iter().map(|form| form.compose(inner)).collect()
}
