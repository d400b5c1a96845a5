//! How each output face gets its values: from the cell that makes the last of them, in that step;
//! or else afterwards, from memories that hold them.

use super::layout::narrow;
use super::wiring::{Wiring, disjoint};
use super::{Hold, LateOutput, LateTap, Sink, Source, Stream, Target, compose};
use crate::Result;
use crate::analysis::{Origin, Route, translation};
use crate::geometry::Region;
use crate::schedule::dot;
use foldwork_poly::{Affine, Constraint, Polyhedron};
use foldwork_sure::{OutputFace, Tap};

fn is_computed(route: &Route) -> bool {
    matches!(route.origin, Origin::Block(_))
}

impl Wiring<'_> {
    pub(super) fn add_output(&mut self, face: usize) -> Result<()> {
        let region = &self.analysis.system.output_faces[face].region;
        if region.is_empty()? {
            return Ok(());
        }
        let region = Region::new(region)?;
        match self.anchor(face, &region)? {
            Some(anchor) if !self.rewrites(face)? => self.add_sink(face, &region, anchor),
            _ => self.add_late_output(face, &region),
        }
    }

    /// The tap whose value comes last, and the step to its point, if links can bring the others.
    fn anchor(&self, face: usize, region: &Region) -> Result<Option<(usize, Vec<i64>)>> {
        let taps = &self.analysis.system.output_faces[face].value.taps;
        let routes = &self.analysis.output_routes[face];
        let mut steps = Vec::new();
        for (n, tap) in taps.iter().enumerate().filter(|&(n, _)| routes[n].iter().any(is_computed))
        {
            let Some(step) = constant_step(tap, region)? else { return Ok(None) };
            steps.push((n, step));
        }
        let is_whole = |n: usize| routes[n].iter().all(is_computed);
        let last = steps.iter().max_by_key(|(n, step)| {
            (
                dot(&self.linear.tau, step) + i128::from(self.linear.offsets[taps[*n].variable]),
                is_whole(*n),
            )
        });
        let layout = &self.design.layout;
        let in_one_tile = |last: &[i64]| {
            !layout.is_tiled()
                || steps.iter().all(|(_, step)| layout.direction(step) == layout.direction(last))
        };
        Ok(last.filter(|(n, step)| is_whole(*n) && in_one_tile(step)).cloned())
    }

    /// Whether the face writes an element that has been written before.
    fn rewrites(&self, face: usize) -> Result<bool> {
        let faces = &self.analysis.system.output_faces;
        let OutputFace { target, region, .. } = &faces[face];
        for earlier in faces[..face].iter().filter(|each| each.target.tensor == target.tensor) {
            let (ours, theirs) = (
                (region, &target.subscripts[..]),
                (&earlier.region, &earlier.target.subscripts[..]),
            );
            if !meetings(ours, theirs).is_empty()? {
                return Ok(true);
            }
        }
        Ok(!is_injective(region, &target.subscripts)?)
    }

    fn add_sink(
        &mut self,
        face: usize,
        region: &Region,
        (anchor, step): (usize, Vec<i64>),
    ) -> Result<()> {
        let taps = &self.analysis.system.output_faces[face].value.taps;
        let back = translation(&step.iter().map(|entry| -entry).collect::<Vec<_>>());
        let (points, offset) =
            (region.polyhedron.preimage(&back), self.linear.offsets[taps[anchor].variable]);
        let mut operands = Vec::new();
        for tap in taps {
            let map =
                constant_step(tap, region)?.map_or(tap.map.clone(), |step| translation(&step));
            let source = Source::Tap { variable: tap.variable, map: compose(&map, &back) };
            operands.push(self.operand(source, offset, &points));
        }
        let stream = Stream::new(&self.design.layout, self.design.layout.sites(&points), offset)?;
        self.design.sinks.push(Sink { target: Target::Output(face, back), stream, operands });
        Ok(())
    }

    fn add_late_output(&mut self, face: usize, region: &Region) -> Result<()> {
        let (analysis, system) = (self.analysis, self.analysis.system);
        let mut taps = Vec::new();
        for (tap, routes) in
            system.output_faces[face].value.taps.iter().zip(&analysis.output_routes[face])
        {
            let computed: Vec<_> =
                analysis.regions_of(tap.variable).map(|each| each.preimage(&tap.map)).collect();
            let mut faces = Vec::new();
            for route in routes {
                let Origin::Face(input) = route.origin else { continue };
                let lands = region
                    .polyhedron
                    .intersect(&system.input_faces[input].region.preimage(&tap.map));
                faces.extend(lands.subtract(&computed)?.into_iter().map(|points| (input, points)));
            }
            let hold =
                routes.iter().any(is_computed).then(|| self.add_hold(tap, region)).transpose()?;
            taps.push(LateTap { faces, hold });
        }
        let bounds = region.bounds()?;
        let points = bounds
            .iter()
            .fold(1i128, |n, (low, high)| n.saturating_mul(i128::from(low.abs_diff(*high)) + 1));
        self.design.late_outputs.push(LateOutput {
            face,
            bounds,
            steps: narrow(points)? as u64,
            taps,
        });
        Ok(())
    }

    /// A memory for the computed values that a tap reads from a region, and the sinks that fill it.
    fn add_hold(&mut self, tap: &Tap, region: &Region) -> Result<usize> {
        let (domain, variable) = (&self.analysis.system.domain, tap.variable);
        let read = Region::new(&image(&region.polyhedron, &tap.map)?.intersect(domain))?;
        let (hold, offset) = (self.design.holds.len(), self.linear.offsets[variable]);
        self.design.holds.push(Hold::new(variable, &read)?);
        let regions: Vec<Polyhedron> = self.analysis.regions_of(variable).cloned().collect();
        for points in
            disjoint(domain, &regions)?.iter().map(|each| each.intersect(&read.polyhedron))
        {
            if points.is_empty()? {
                continue;
            }
            let source = Source::Tap { variable, map: Affine::identity(domain.columns()) };
            let operands = vec![self.operand(source, offset, &points)];
            let stream =
                Stream::new(&self.design.layout, self.design.layout.sites(&points), offset)?;
            self.design.sinks.push(Sink { target: Target::Hold(hold), stream, operands });
        }
        Ok(hold)
    }
}

impl Hold {
    /// Its words are the box of the region, less the axes that the others settle.
    fn new(variable: usize, region: &Region) -> Result<Hold> {
        let mut axes = Affine::identity(region.polyhedron.columns());
        for n in (0..axes.len()).rev() {
            let axis = axes.remove(n);
            if !is_injective(&region.polyhedron, &axes)? {
                axes.insert(n, axis);
            }
        }
        let (mut address, mut words) = (Affine::default(), 1);
        for axis in axes {
            let (low, high) = region.range(&axis)?;
            let extent = narrow(i128::from(low.abs_diff(high)) + 1)?;
            (address, words) =
                (address * extent + axis - low, narrow(i128::from(words) * i128::from(extent))?);
        }
        Ok(Hold { variable, address, words })
    }
}

/// The step from a point to the one that a tap reads, if it is the same all over a region.
fn constant_step(tap: &Tap, region: &Region) -> Result<Option<Vec<i64>>> {
    let mut step = Vec::new();
    for (axis, form) in tap.map.iter().enumerate() {
        let (least, greatest) = region.range(&(form - Affine::column(axis)))?;
        if least != greatest {
            return Ok(None);
        }
        step.push(least);
    }
    Ok(Some(step))
}

/// The map to the second point of a pair.
pub(super) fn second(columns: usize) -> Vec<Affine> {
    (columns..2 * columns).map(Affine::column).collect()
}

/// The pairs of points, one from each region, that their maps take to the same place.
pub(super) fn meetings(
    (a, from_a): (&Polyhedron, &[Affine]),
    (b, from_b): (&Polyhedron, &[Affine]),
) -> Polyhedron {
    let second = second(a.columns());
    let agree = from_a.iter().zip(from_b).map(|(a, b)| Constraint::equal(a, b.compose(&second)));
    a.intersect(&b.preimage(&second)).and(agree)
}

fn is_injective(region: &Polyhedron, map: &[Affine]) -> Result<bool> {
    let pairs = meetings((region, map), (region, map));
    for (column, other) in second(region.columns()).into_iter().enumerate() {
        if !pairs.and([Constraint::lt(Affine::column(column), other)]).is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Every point that a map takes a region to, and perhaps some between them.
fn image(region: &Polyhedron, map: &[Affine]) -> Result<Polyhedron> {
    let rank = region.columns();
    let pairs = meetings((&Polyhedron::new(rank, []), &Affine::identity(rank)), (region, map));
    Ok(Polyhedron::new(rank, pairs.eliminate(rank..2 * rank)?.constraints().iter().cloned()))
}
