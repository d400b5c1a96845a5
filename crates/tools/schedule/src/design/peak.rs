//! The most words that some streams move in one step.

use super::{Layout, Stream};
use crate::geometry::{Region, count, count_lines};
use crate::limits::total;
use crate::liveness::Curve;
use foldwork_poly::{Affine, Constraint};
use std::convert::Infallible;

/// The most lines of sites that are gone through.
const LINES: u128 = 200_000;

/// One step in which all the `ports` are busy settles it. Otherwise the sites are summed line by
/// line: along the slots, or across the tiles if that makes fewer lines.
pub(super) fn peak(layout: &Layout, streams: &[&Stream], ports: Option<u128>) -> Option<u128> {
    if ports.is_some()
        && streams.iter().any(|stream| words_at_midpoint(layout, stream, streams) == ports)
    {
        return ports;
    }
    let lines = |column: usize| {
        let along = Affine::column(column).coefficients(layout.slot_column() + 1);
        Some((total(streams.iter().map(|stream| count_lines(&stream.sites, &along)))?, column))
    };
    let innermost = layout.order.iter().rev().find(|&&axis| layout.axes[axis].tiles > 1);
    let (lines, column) =
        [layout.slot_column()].iter().chain(innermost).filter_map(|&column| lines(column)).min()?;
    if lines > LINES { None } else { by_lines(layout, streams, column) }
}

fn by_lines(layout: &Layout, streams: &[&Stream], column: usize) -> Option<u128> {
    // A scan's lines run along its last column.
    let mut swapped = Affine::identity(layout.slot_column() + 1);
    swapped.swap(column, layout.slot_column());
    let stride = layout.time().coefficient(column);
    let mut curve = Curve::new(stride);
    for stream in streams {
        let time = (layout.time() + stream.offset).compose(&swapped);
        let Ok(()) = stream.sites.preimage(&swapped).scan().ok()?.try_rows(|prefix, line| {
            curve.add(time.at(prefix) + stride * line.start(), line.end() - line.start() + 1, 0);
            Ok::<(), Infallible>(())
        });
    }
    Some(curve.peak())
}

/// The words that a stream's first tile moves, in the step half way through that stream's share.
fn words_at_midpoint(layout: &Layout, stream: &Stream, all: &[&Stream]) -> Option<u128> {
    let first = stream.sites.first().ok()??;
    let tile: Vec<Constraint> =
        (0..layout.axes.len()).map(|n| Constraint::equal(Affine::column(n), first[n])).collect();
    let share = Region::new(&stream.sites.and(tile.clone())).ok()?;
    let (start, end) = share.range(&(layout.time() + stream.offset)).ok()?;
    total(all.iter().map(|each| {
        let now = Constraint::equal(layout.time() + each.offset, start.midpoint(end));
        count(&each.sites.and(tile.clone()).and([now]))
    }))
}
