//! A formula together with the way to its operands from a point.

use super::{Formula, Run};
use crate::analysis::{Origin, Route};
use crate::geometry::image;
use foldwork_poly::{Affine, Polyhedron};
use foldwork_sure::Expr;

/// `H` is the caller's handle for the computed values that one tap reads from one block.
pub(super) struct Rule<'a, H> {
    pub(super) formula: Formula<'a>,
    /// For each tap, its routes.
    taps: Vec<Vec<(Polyhedron, Supply<'a, H>)>>,
}

enum Supply<'a, H> {
    Computed(H),
    Face(Feed<'a>),
}

/// An input face, as one tap reads it.
pub(crate) struct Feed<'a> {
    face: usize,
    /// Gives the point on the face from the reader's.
    site: Vec<Affine>,
    formula: Formula<'a>,
}

impl Feed<'_> {
    #[inline(always)]
    pub(crate) fn value(&mut self, point: &[i64], run: &mut Run) -> f64 {
        self.formula.load(point);
        self.formula.run(|| {
            let system = run.analysis.system;
            let face = &system.input_faces[self.face];
            run.warn(system.describe(face.variable, &image(&self.site, point)), face.value.span);
        })
    }
}

impl<'a> Run<'a> {
    pub(crate) fn feed(&self, face: usize, site: Vec<Affine>) -> Feed<'a> {
        let system = self.analysis.system;
        let formula = Formula::new(system, self.inputs, &system.input_faces[face].value, &site);
        Feed { face, site, formula }
    }

    /// `basis` gives the indices from the coordinates in which the rule will be used, and is empty
    /// if those are the indices. `handle` takes the position of a tap and a block that it reads.
    pub(super) fn rule<H>(
        &self,
        value: &Expr,
        routes: &[Vec<Route>],
        basis: &[Affine],
        handle: impl Fn(usize, usize) -> H,
    ) -> Rule<'a, H> {
        let system = self.analysis.system;
        let supply = |tap: usize, route: &Route| match route.origin {
            Origin::Block(block) => Supply::Computed(handle(tap, block)),
            Origin::Face(face) => {
                let site = value.taps[tap].map.iter().map(|form| form.compose(basis));
                Supply::Face(self.feed(face, site.collect()))
            }
        };
        let taps = routes.iter().enumerate().map(|(tap, routes)| {
            routes.iter().map(|route| (route.guard.preimage(basis), supply(tap, route))).collect()
        });
        Rule { formula: Formula::new(system, self.inputs, value, basis), taps: taps.collect() }
    }
}

impl<H: Copy> Rule<'_, H> {
    /// Sets the formula's operands. `fetch` gives those that are computed values.
    #[inline]
    pub(super) fn gather(&mut self, point: &[i64], run: &mut Run, mut fetch: impl FnMut(H) -> f64) {
        for (register, routes) in self.formula.operands().iter_mut().zip(&mut self.taps) {
            let last = routes.len() - 1;
            let taken = routes[..last].iter().position(|(guard, _)| guard.contains(point));
            *register = match &mut routes[taken.unwrap_or(last)].1 {
                Supply::Computed(handle) => fetch(*handle),
                Supply::Face(feed) => feed.value(point, run),
            };
        }
        self.formula.load(point);
    }
}
