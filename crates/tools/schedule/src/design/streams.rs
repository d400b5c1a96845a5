//! The sites at which something happens, the cells that they lie in, and the ports that serve those.

use super::outputs::{meetings, second};
use super::{Design, Layout};
use crate::Result;
use crate::geometry::{Region, count, count_lines};
use foldwork_poly::{Affine, Constraint, Polyhedron};
use foldwork_sure::{Node, System};

/// A line of cells is cut into at most so many buses.
const MOST_BUSES: i64 = 64;

#[derive(Clone, Debug)]
pub struct Stream {
    /// Not empty.
    pub sites: Polyhedron,
    /// Every cell that has one of the sites. With a slanted boundary, there may be a few more.
    pub cells: Polyhedron,
    /// What is added to the time of a site.
    pub offset: i64,
    /// Whether a cell has one site in a tile, among several slots: a preload or a drain.
    pub is_stationary: bool,
    /// Without one, each cell has a port of its own.
    pub bus: Option<Bus>,
}

/// So many neighbours along an axis share a port, since no two of them need it in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bus {
    pub axis: usize,
    pub length: i64,
}

impl Stream {
    pub(super) fn new(layout: &Layout, sites: Polyhedron, offset: i64) -> Result<Stream> {
        let (axes, region) = (layout.axes.len(), Region::new(&sites)?);
        let mut shadow = region.polyhedron.eliminate((0..axes).chain([layout.slot_column()]))?;
        for cell in (0..axes).map(|axis| Affine::column(layout.cell_column(axis))) {
            let (low, high) = region.range(&cell)?;
            shadow = shadow.and([Constraint::ge(&cell, low), Constraint::le(cell, high)]);
        }
        let renumber = [vec![Affine::default(); axes], Affine::identity(axes)].concat();
        let cells =
            Polyhedron::new(axes, shadow.constraints().iter().map(|each| each.compose(&renumber)));
        let sites = region.polyhedron;
        let is_stationary = layout.slots > 1 && has_one_slot(layout, &sites)?;
        Ok(Stream { sites, cells: cells.tightened()?, offset, is_stationary, bus: None })
    }

    /// The same for all the cells that share a port.
    pub fn port_of(&self, cell: &[i64]) -> Vec<i64> {
        let mut first = cell.to_vec();
        if let Some(Bus { axis, length }) = self.bus {
            first[axis] -= first[axis] % length;
        }
        first
    }

    /// `None` if they are past counting.
    pub fn ports(&self, layout: &Layout) -> Option<u128> {
        let Some(Bus { axis, length }) = self.bus else { return count(&self.cells) };
        let along = Affine::column(axis);
        let starts = (0..layout.axes[axis].cells).step_by(length as usize);
        let ports = starts.map(|start| {
            let run = self
                .cells
                .and([Constraint::ge(&along, start), Constraint::lt(&along, start + length)]);
            count_lines(&run, &along.coefficients(layout.axes.len()))
        });
        crate::limits::total(ports)
    }

    /// Takes the bus that leaves the fewest ports.
    fn share(&mut self, layout: &Layout) -> Result<()> {
        if !has_one_slot(layout, &self.sites)? {
            return Ok(());
        }
        let buses: Vec<Bus> =
            (0..layout.axes.len()).filter_map(|axis| self.longest_bus(layout, axis)).collect();
        let choices = [None].into_iter().chain(buses.into_iter().map(Some));
        let ports =
            |&bus: &Option<Bus>| Stream { bus, ..self.clone() }.ports(layout).unwrap_or(u128::MAX);
        self.bus = choices.min_by_key(ports).flatten();
        Ok(())
    }

    fn longest_bus(&self, layout: &Layout, axis: usize) -> Option<Bus> {
        let others = (0..layout.axes.len()).filter(|&other| other != axis);
        let same: Vec<Affine> =
            others.map(|n| Affine::column(layout.cell_column(n))).chain([layout.time()]).collect();
        let column = layout.cell_column(axis);
        let apart = &second(self.sites.columns())[column] - Affine::column(column);
        let clashes =
            meetings((&self.sites, &same), (&self.sites, &same)).and([Constraint::gt(&apart, 0)]);
        let cells = layout.axes[axis].cells;
        let length = clashes.minimum(&apart).ok()?.value().unwrap_or(cells);
        (length > 1 && cells / length <= MOST_BUSES).then_some(Bus { axis, length })
    }
}

fn has_one_slot(layout: &Layout, sites: &Polyhedron) -> Result<bool> {
    let mut next = Affine::identity(sites.columns());
    next[layout.slot_column()] = Affine::column(layout.slot_column()) + 1;
    Ok(sites.intersect(&sites.preimage(&next)).is_empty()?)
}

/// A face that gives a constant has no port to share.
pub(super) fn share_buses(system: &System, design: &mut Design) -> Result<()> {
    let varies = |face: usize| {
        system.input_faces[face]
            .value
            .nodes
            .iter()
            .any(|node| matches!(node, Node::Read(_) | Node::Index(_)))
    };
    let feeds = design.operands.iter_mut().flat_map(|operand| &mut operand.feeds);
    let feeds = feeds.filter(|feed| feed.face.as_ref().is_none_or(|(face, _)| varies(*face)));
    let sinks = design.sinks.iter_mut().map(|sink| &mut sink.stream);
    feeds
        .map(|feed| &mut feed.stream)
        .chain(sinks)
        .try_for_each(|stream| stream.share(&design.layout))
}
