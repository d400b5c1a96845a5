//! The sizes at which the checks hold, which a kernel tests on entry.

use crate::System;
use crate::check::hazards::hazards;
use crate::facts::{Facts, those};
use foldwork_poly::{Affine, Constraint, Polyhedron, Result, Undecided};
use std::collections::BTreeSet;

/// Undecided if the answer would leave out the sizes at which the system was checked, as a shadow
/// that is wider than its projection can.
pub(super) fn valid_sizes(system: &System, free: &[bool]) -> Result<Facts> {
    let (rank, parameters) = (system.rank(), &system.parameters);
    let extents = system.inputs.iter().chain(&system.outputs).flat_map(|tensor| &tensor.extents);
    let fixed = (0..parameters.len()).filter(|&k| !free[k] && !parameters[k].derived);
    let fixed = fixed.map(|k| Constraint::equal(Affine::column(rank + k), parameters[k].value));
    let rules = extents.map(|extent| Constraint::ge(extent, 0)).chain(fixed);
    let mut known = Polyhedron::new(rank + parameters.len(), rules).tightened()?;
    let pieces = hazards(system, &known)?.into_iter().flat_map(|hazard| hazard.pieces);
    let pieces = pieces.chain(self_reads(system, &known)?);
    let bad: Vec<Polyhedron> =
        pieces.map(|piece| piece.eliminate(0..rank)).collect::<Result<_>>()?;
    let checked: Vec<i64> =
        std::iter::repeat_n(0, rank).chain(parameters.iter().map(|p| p.value)).collect();
    if bad.iter().any(|sizes| sizes.contains(&checked)) {
        return Err(Undecided::Budget);
    }
    // A bound beyond which every size is bad becomes part of `known`, which later steps can use freely.
    let sides = bad.iter().flat_map(|sizes| sizes.constraints()).flat_map(Constraint::inequalities);
    for side in sides.collect::<BTreeSet<_>>() {
        if known.and([side.clone()]).subtract(&bad)?.is_empty() {
            known = known.and(side.violations());
        }
    }
    let mut excluded: Vec<Polyhedron> = Vec::new();
    for sizes in bad {
        let sizes = sizes.intersect(&known);
        if !sizes.subtract(&excluded)?.is_empty() {
            excluded = those(excluded, |other| Ok(!other.intersect(&known).is_subset(&sizes)?))?;
            excluded.push(sizes.gist(&known)?);
        }
    }
    Ok(Facts { known: known.gist(&Polyhedron::new(0, []))?, excluded })
}

/// The points whose equation reads its own value, as `s(i) = s(i-K)` does where K is 0.
fn self_reads(system: &System, known: &Polyhedron) -> Result<Vec<Polyhedron>> {
    let pieces = system.equations.iter().flat_map(|equation| {
        let own = equation.value.taps.iter().filter(|tap| tap.variable == equation.variable);
        own.map(|tap| {
            let stays = (0..system.rank())
                .map(|axis| Constraint::equal(&tap.map[axis], Affine::column(axis)));
            equation.domain.intersect(known).and(stays)
        })
    });
    those(pieces, |piece| Ok(!piece.is_empty()?))
}
