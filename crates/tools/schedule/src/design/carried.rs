//! A carried operand, such as `a(i,j) = a(i,j-1)`, is the same all along its line. So a tile can
//! fetch it afresh from the face at which the line starts, and needs no buffer for it.

use super::compose;
use crate::Analysis;
use crate::analysis::{Origin, translation};
use crate::arcs::theta;
use crate::schedule::dot;
use foldwork_poly::{Affine, Constraint, Polyhedron};
use foldwork_sure::Node;

/// The points of a carried variable whose lines start on one face.
pub(super) struct Entry {
    pub(super) face: usize,
    /// From a point to the start of its line.
    pub(super) start: Vec<Affine>,
    /// Of the points at which the variable is defined, holds at these.
    pub(super) guard: Polyhedron,
}

impl Analysis<'_> {
    /// `None` unless the variable only passes on what enters at faces.
    pub(super) fn carry(&self, variable: usize) -> Option<Vec<Entry>> {
        let mut blocks = self.blocks.iter().filter(|block| block.variable == variable);
        let (Some(block), None) = (blocks.next(), blocks.next()) else { return None };
        let ([Node::Tap(_)], [tap]) = (&block.value.nodes[..], &block.value.taps[..]) else {
            return None;
        };
        if tap.variable != variable {
            return None;
        }
        let faces = block.routes[0].iter().filter_map(|route| match route.origin {
            Origin::Face(face) => Some(face),
            Origin::Block(_) => None,
        });
        let theta = theta(tap)?;
        faces.map(|face| self.entry(face, &block.region.polyhedron, &theta)).collect()
    }

    fn entry(&self, face: usize, domain: &Polyhedron, theta: &[i64]) -> Option<Entry> {
        let faces = &self.system.input_faces;
        let (region, normal) = (&faces[face].region, &faces[face].normal);
        let gain = dot(normal, theta);
        if gain.abs() != 1 || !region.intersect(domain).is_empty().ok()? {
            return None;
        }
        let plane = i64::try_from(dot(normal, &region.sample().ok()??)).ok()?;
        let distance = (Affine::new(&normal[..], 0) - plane) * gain as i64;
        let back = |(axis, &step): (usize, &i64)| Affine::column(axis) - &distance * step;
        let start: Vec<Affine> = theta.iter().enumerate().map(back).collect();
        let enters = domain.preimage(&compose(&translation(theta), &start));
        let guard = region.preimage(&start).intersect(&enters).and([Constraint::ge(distance, 0)]);
        // A face at the far end of the lines has values of its own.
        let others = self.system.variables[faces[face].variable].input_faces.iter();
        for &other in others.filter(|&&other| other != face) {
            if !faces[other].region.intersect(&guard).is_empty().ok()? {
                return None;
            }
        }
        Some(Entry { face, start, guard })
    }
}
