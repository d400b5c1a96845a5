//! The order of the tiles, the steps between them, and the buffers that carry values across.
//!
//! Tiles start at even intervals. So a value that leaves one edge of the array comes back at the
//! other after a constant delay, and a buffer is a plain delay line.

use super::layout::narrow;
use super::{Design, Hop, Layout};
use crate::schedule::dot;
use crate::{Analysis, Error, Result, joined};
use foldwork_diagnostic::Diagnostic;

/// The delay lines that bring a variable's values from the tile that lies `shift` behind.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub variable: usize,
    /// On each axis, in array widths: the value comes from beyond the low edge if it is positive.
    pub shift: Vec<i64>,
    /// On each axis, the first and the last of the cells that each fill a line.
    pub cells: Vec<(i64, i64)>,
    /// The steps that a value spends in a line, before its link's own delay.
    pub length: i64,
}

impl Buffer {
    pub fn lines(&self) -> u128 {
        self.cells
            .iter()
            .fold(1, |lines, (first, last)| lines.saturating_mul((last - first + 1) as u128))
    }

    pub fn words(&self) -> u128 {
        self.lines().saturating_mul(self.length as u128)
    }

    /// How many turns earlier the tile that it comes from runs.
    fn turns(&self, layout: &Layout) -> i128 {
        let tiles: Vec<i64> =
            self.shift.iter().zip(&layout.axes).map(|(n, axis)| n * axis.pitch.signum()).collect();
        dot(&layout.turn().coefficients(tiles.len()), &tiles)
    }

    /// The steps that the wavefront takes to cross the array that way.
    fn crossing_time(&self, layout: &Layout) -> i128 {
        let cells: Vec<i64> =
            self.shift.iter().zip(&layout.axes).map(|(n, axis)| n * axis.cells).collect();
        dot(&cells, &layout.axes.iter().map(|axis| axis.skew).collect::<Vec<_>>())
    }
}

/// Takes the order with the shortest interval, and of those the one with the least to buffer.
pub(super) fn order_tiles(analysis: &Analysis, design: &mut Design) -> Result<()> {
    let hops = design.operands.iter().filter_map(|operand| operand.hop.as_ref());
    let mut buffers: Vec<Buffer> = Vec::new();
    for new in hops.filter(|hop| !hop.is_reread).flat_map(|hop| crossings(&design.layout, hop)) {
        match buffers.iter_mut().find(|old| old.variable == new.variable && old.shift == new.shift)
        {
            Some(old) => old
                .cells
                .iter_mut()
                .zip(new.cells)
                .for_each(|(a, b)| *a = (a.0.min(b.0), a.1.max(b.1))),
            None => buffers.push(new),
        }
    }
    if buffers.is_empty() {
        return Ok(());
    }
    let timed = orders(&design.layout)
        .into_iter()
        .map(|order| pace(design.layout.reordered(order), &buffers));
    let timed = timed.collect::<Result<Vec<_>>>()?.into_iter().flatten();
    let words =
        |buffers: &[Buffer]| buffers.iter().map(Buffer::words).fold(0, u128::saturating_add);
    let best = timed.min_by_key(|(layout, buffers)| (layout.interval, words(buffers)));
    (design.layout, design.buffers) = best.ok_or_else(|| counterflow(analysis, &buffers))?;
    Ok(())
}

/// The buffers that one link needs, without their lengths.
fn crossings(layout: &Layout, hop: &Hop) -> Vec<Buffer> {
    let mut found =
        vec![Buffer { variable: hop.variable, shift: Vec::new(), cells: Vec::new(), length: 0 }];
    for (axis, &step) in layout.axes.iter().zip(&hop.direction) {
        let (first, last) = (-step, axis.cells - 1 - step);
        let shifts = -last.div_euclid(axis.cells)..=-first.div_euclid(axis.cells);
        let extended = |shift: i64| {
            let cells = (
                (first + shift * axis.cells).max(0),
                (last + shift * axis.cells).min(axis.cells - 1),
            );
            found.iter().cloned().map(move |mut buffer| {
                buffer.shift.push(shift);
                buffer.cells.push(cells);
                buffer
            })
        };
        found = shifts.filter(|shift| shift.abs() < axis.tiles).flat_map(extended).collect();
    }
    found.retain(|buffer| buffer.shift.iter().any(|&shift| shift != 0));
    found
}

/// Every order of the axes that have several tiles, with the others outermost.
fn orders(layout: &Layout) -> Vec<Vec<usize>> {
    let (tiled, whole): (Vec<usize>, Vec<usize>) =
        (0..layout.axes.len()).partition(|&n| layout.axes[n].tiles > 1);
    tiled.iter().fold(vec![whole], |orders, _| {
        let longer = |order: &Vec<usize>| {
            let unused = tiled.iter().filter(|axis| !order.contains(axis));
            unused.map(|&axis| [&order[..], &[axis]].concat()).collect::<Vec<_>>()
        };
        orders.iter().flat_map(longer).collect()
    })
}

/// Stretches the interval until each value is there in time; `None` if one comes from a later tile.
fn pace(mut layout: Layout, buffers: &[Buffer]) -> Result<Option<(Layout, Vec<Buffer>)>> {
    for buffer in buffers {
        let turns = buffer.turns(&layout);
        if turns <= 0 {
            return Ok(None);
        }
        layout.interval =
            layout.interval.max(narrow((buffer.crossing_time(&layout) + turns - 1) / turns)?);
    }
    let mut buffers = buffers.to_vec();
    for buffer in &mut buffers {
        let apart = buffer.turns(&layout).saturating_mul(layout.interval.into());
        buffer.length = narrow(apart - buffer.crossing_time(&layout))?;
    }
    Ok(Some((layout, buffers)))
}

fn counterflow(analysis: &Analysis, buffers: &[Buffer]) -> Error {
    let mut names: Vec<&str> =
        buffers.iter().map(|each| &*analysis.system.variables[each.variable].name).collect();
    names.sort_unstable();
    names.dedup();
    let error = Diagnostic::error(
        "the tiles cannot run one after another, since each needs results of its neighbour",
    )
    .note(format!(
        "values of {} cross the edges of the array in opposite directions",
        joined(names, ", ")
    ))
    .help(
        "`--project all` with the same `--array` lists the directions that can be cut into tiles",
    );
    Error::Invalid(error)
}
