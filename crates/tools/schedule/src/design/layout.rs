//! The machine's coordinates, and the time of each site.

use crate::geometry::Basis;
use crate::schedule::dot;
use crate::{Analysis, Error, Linear, Projection, Result};
use foldwork_poly::{Affine, Constraint, Polyhedron, Undecided};

/// The columns of a site are the tile on each axis, the cell on each axis, and the slot. All count
/// from 0.
#[derive(Clone, Debug)]
pub struct Layout {
    /// At least one: a single cell lies on an axis of length 1.
    pub axes: Vec<Axis>,
    pub slots: i64,
    /// The steps from one slot to the next.
    pub period: i64,
    /// The steps from the start of one tile to the start of the next.
    pub interval: i64,
    /// The axes as loops over the tiles, outermost first.
    pub order: Vec<usize>,
    /// The point of a site.
    pub point: Vec<Affine>,
    /// The slot of a point.
    slot: Affine,
}

#[derive(Clone, Debug)]
pub struct Axis {
    /// The allocation: this coordinate of the cell of a point, before it is cut into tiles.
    pub row: Vec<i64>,
    pub cells: i64,
    pub tiles: i64,
    /// The value of `row` at cell 0 of tile 0.
    pub origin: i64,
    /// What `row` gains from one tile to the next: `cells`, or its negative.
    pub pitch: i64,
    /// How much later than its neighbour a cell starts on a slot.
    pub skew: i64,
}

impl Layout {
    /// The tiles follow each other at once and in row-major order, until they are ordered.
    pub(super) fn new(
        analysis: &Analysis,
        linear: &Linear,
        projection: &Projection,
    ) -> Result<Layout> {
        let forwards = if dot(&linear.tau, &projection.direction) < 0 { -1 } else { 1 };
        let along: Vec<i64> = projection.direction.iter().map(|entry| entry * forwards).collect();
        let (basis, rank) = (Basis::new(&projection.direction)?, along.len());
        let slot_row = slot_row(analysis, &along, &basis)?;
        let (first_slot, slots) = analysis.extent(&slot_row)?;
        let count = projection.rows.len().max(1);
        let slot = Affine::column(2 * count) + first_slot;
        let mut point: Vec<Affine> = along.iter().map(|&entry| &slot * entry).collect();
        let mut axes = Vec::new();
        for n in 0..count {
            let row = projection.rows.get(n).cloned().unwrap_or(vec![0; rank]);
            // The step to the next cell that keeps the slot.
            let step = basis.forward.get(n + 1).cloned().unwrap_or_default();
            let drift = narrow(dot(&slot_row, &step.coefficients(rank)))?;
            let step = (step - Affine::new(&along[..], 0) * drift).coefficients(rank);
            let (low, extent) = analysis.extent(&row)?;
            let cells =
                projection.shape.as_ref().and_then(|shape| shape.get(n)).map_or(extent, |&n| n);
            let (origin, pitch) = match analysis.flows_backwards(&row) && cells < extent {
                true => (low + extent - cells, -cells),
                false => (low, cells),
            };
            let coordinate = Affine::column(n) * pitch + Affine::column(count + n) + origin;
            point.iter_mut().zip(&step).for_each(|(form, &by)| *form = &*form + &coordinate * by);
            let (tiles, skew) = ((extent - 1) / cells + 1, narrow(dot(&linear.tau, &step))?);
            axes.push(Axis { row, cells, tiles, origin, pitch, skew });
        }
        let period = narrow(dot(&linear.tau, &along))?;
        let interval = narrow(i128::from(period) * i128::from(slots))?;
        let slot = Affine::new(slot_row, -first_slot);
        Ok(Layout { axes, slots, period, interval, order: (0..count).collect(), point, slot })
    }

    pub fn cell_column(&self, axis: usize) -> usize {
        self.axes.len() + axis
    }

    pub fn slot_column(&self) -> usize {
        2 * self.axes.len()
    }

    /// How many values each column has.
    pub fn extents(&self) -> Vec<i64> {
        let tiles = self.axes.iter().map(|axis| axis.tiles);
        tiles.chain(self.axes.iter().map(|axis| axis.cells)).chain([self.slots]).collect()
    }

    pub fn tiles(&self) -> u128 {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.tiles as u128))
    }

    pub fn is_tiled(&self) -> bool {
        self.tiles() > 1
    }

    /// A tile's place in the order in which they run.
    pub fn turn(&self) -> Affine {
        let nest =
            |outer: Affine, &axis: &usize| outer * self.axes[axis].tiles + Affine::column(axis);
        self.order.iter().fold(Affine::default(), nest)
    }

    /// The time of a site, without a variable's offset.
    pub fn time(&self) -> Affine {
        let skews = self.axes.iter().enumerate();
        let start = self.turn() * self.interval + Affine::column(self.slot_column()) * self.period;
        skews.fold(start, |time, (n, axis)| time + Affine::column(self.cell_column(n)) * axis.skew)
    }

    /// The sites of a region of points.
    pub fn sites(&self, region: &Polyhedron) -> Polyhedron {
        self.all_sites().intersect(&region.preimage(&self.point))
    }

    pub(super) fn all_sites(&self) -> Polyhedron {
        within(&self.extents())
    }

    /// The tile and then the cell of a point.
    pub fn place(&self, point: &[i64]) -> (Vec<i64>, Vec<i64>) {
        let split = |axis: &Axis| {
            let from_origin = dot(&axis.row, point) as i64 - axis.origin;
            (
                from_origin.div_euclid(axis.cells) * axis.pitch.signum(),
                from_origin.rem_euclid(axis.cells),
            )
        };
        self.axes.iter().map(split).unzip()
    }

    pub fn site(&self, point: &[i64]) -> Vec<i64> {
        let (tile, cell) = self.place(point);
        [tile, cell, vec![self.slot.at(point)]].concat()
    }

    pub(super) fn reordered(&self, order: Vec<usize>) -> Layout {
        Layout { order, ..self.clone() }
    }

    /// The step from cell to cell for a step between points.
    pub(super) fn direction(&self, theta: &[i64]) -> Vec<i64> {
        self.axes.iter().map(|axis| dot(&axis.row, theta) as i64).collect()
    }
}

/// The points whose every column is from 0 to below its extent.
pub(super) fn within(extents: &[i64]) -> Polyhedron {
    let sides = extents.iter().enumerate().flat_map(|(column, &extent)| {
        [Constraint::ge(Affine::column(column), 0), Constraint::lt(Affine::column(column), extent)]
    });
    Polyhedron::new(extents.len(), sides)
}

pub(super) fn narrow(number: i128) -> Result<i64> {
    let fitting = i64::try_from(number).ok().filter(|number| number.unsigned_abs() < 1 << 62);
    fitting.ok_or(Error::from(Undecided::Overflow))
}

/// Any form that gains 1 along the direction can number the slots. Every tile takes as long as its
/// range, so this is the one with the least, among the indices and the domain's sides.
fn slot_row(analysis: &Analysis, along: &[i64], basis: &Basis) -> Result<Vec<i64>> {
    let indices = Affine::identity(along.len());
    let sides = analysis.system.domain.constraints().iter().map(|side| &side.form);
    let rows = indices.iter().chain(sides).map(|form| form.coefficients(along.len()));
    let mut best = (i64::MAX, Vec::new());
    for row in rows.chain([basis.steps[0].clone()]).filter(|row| dot(row, along).abs() == 1) {
        let sign = dot(&row, along) as i64;
        let (_, slots) = analysis.extent(&row)?;
        if slots < best.0 {
            best = (slots, row.iter().map(|entry| entry * sign).collect());
        }
    }
    Ok(best.1)
}

impl Analysis<'_> {
    /// The least value of `row·p` among the computed points, and how many values it spans.
    pub(crate) fn extent(&self, row: &[i64]) -> Result<(i64, i64)> {
        let form = Affine::new(row, 0);
        let ranges = self.blocks.iter().map(|block| block.region.range(&form));
        let ranges = ranges.collect::<foldwork_poly::Result<Vec<_>>>()?;
        let low = ranges.iter().map(|range| range.0).min().unwrap_or(0);
        let high = ranges.iter().map(|range| range.1).max().unwrap_or(0);
        Ok((low, narrow(i128::from(high) - i128::from(low) + 1)?))
    }

    /// Whether results move towards lower values of `row·p`, so that tiles must go that way too.
    fn flows_backwards(&self, row: &[i64]) -> bool {
        let mut backwards = self
            .dependences
            .iter()
            .filter(|each| each.theta.as_ref().is_some_and(|theta| dot(row, theta) < 0));
        backwards.any(|each| self.carry(each.tap.variable).is_none())
    }
}
