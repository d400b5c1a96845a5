//! A formula together with the way to its operands from a point.

use super::{Formula, Run};
use crate::analysis::{Origin, Route};
use crate::geometry::image;
use foldwork_poly::{Affine, Polyhedron};
use foldwork_sure::Expr;

/// `H` is the caller's handle for the computed values that one tap reads from one block.
pub(crate) struct Rule<'a, H> {
    pub(crate) formula: Formula<'a>,
    /// For each tap, its routes.
    taps: Vec<Vec<(Polyhedron, Supply<'a, H>)>>,
}

enum Supply<'a, H> {
    Computed(H),
    /// `site` gives the point on the face.
    Face {
        face: usize,
        site: Vec<Affine>,
        formula: Formula<'a>,
    },
}

impl<'a> Run<'a> {
    /// `basis` gives the indices from the coordinates in which the rule will be used. `handle`
    /// takes the position of a tap and a block that it reads.
    pub(crate) fn rule<H>(
        &self,
        value: &Expr,
        routes: &[Vec<Route>],
        basis: Option<&[Affine]>,
        handle: impl Fn(usize, usize) -> H,
    ) -> Rule<'a, H> {
        let (system, basis) = (self.analysis.system, basis.unwrap_or_default());
        let supply = |tap: usize, route: &Route| match route.origin {
            Origin::Block(block) => Supply::Computed(handle(tap, block)),
            Origin::Face(face) => {
                let site: Vec<_> = value.taps[tap].map.iter().map(|f| f.compose(basis)).collect();
                let formula =
                    Formula::new(system, self.inputs, &system.input_faces[face].value, &site);
                Supply::Face { face, site, formula }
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
    pub(crate) fn gather(&mut self, point: &[i64], run: &mut Run, mut fetch: impl FnMut(H) -> f64) {
        for (register, routes) in self.formula.operands().iter_mut().zip(&mut self.taps) {
            let route = routes.iter_mut().find(|(guard, _)| guard.contains(point));
            *register = match &mut route.expect("the last route has no guard").1 {
                Supply::Computed(handle) => fetch(*handle),
                Supply::Face { face, site, formula } => {
                    formula.load(point);
                    formula.run(|| {
                        let system = run.analysis.system;
                        let face = &system.input_faces[*face];
                        run.warn(
                            system.describe(face.variable, &image(site, point)),
                            face.value.span,
                        );
                    })
                }
            };
        }
        self.formula.load(point);
    }
}
