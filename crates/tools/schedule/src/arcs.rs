//! The reduced dependency graph: a node for each variable, and an arc for each way one is read.

use foldwork_diagnostic::Span;
use foldwork_poly::Affine;
use foldwork_sure::{System, Tap};
use std::collections::HashSet;

/// The variable `to`, at a point `p`, reads `from` at `map(p)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    pub map: Vec<Affine>,
    /// The step from producer to consumer, if the arc is uniform.
    pub theta: Option<Vec<i64>>,
    /// The first tap that reads so.
    pub span: Span,
}

/// The distinct arcs, by consumer and then by first appearance.
pub fn arcs(system: &System) -> Vec<Arc> {
    let mut arcs = Vec::new();
    for (to, variable) in system.variables.iter().enumerate() {
        let mut seen = HashSet::new();
        let taps = variable.equations.iter().flat_map(|&n| &system.equations[n].value.taps);
        arcs.extend(taps.filter(|tap| seen.insert((tap.variable, &tap.map))).map(|tap| Arc {
            from: tap.variable,
            to,
            map: tap.map.clone(),
            theta: theta(tap),
            span: tap.span,
        }));
    }
    arcs
}

pub(crate) fn theta(tap: &Tap) -> Option<Vec<i64>> {
    Some(tap.offset()?.iter().map(|step| -step).collect())
}
