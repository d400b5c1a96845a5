//! Outputs: which point writes an element last, and whether any element is left unwritten.

use super::Context;
use super::statement::{Statement, Target};
use super::types::Types;
use crate::OutputFace;
use crate::check::hazards::in_range;
use crate::facts::those;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

pub(super) fn statements(context: &Context, types: &Types) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    for tensor in 0..context.system.outputs.len() {
        let faces = faces(context, tensor);
        let winners = (0..faces.len()).map(|n| last_writers(context, faces[n], &faces[n + 1..]));
        let winners: Option<Vec<Vec<Polyhedron>>> = winners.collect::<Result<_>>()?;
        let in_order = winners.is_none();
        let whole = || faces.iter().map(|face| vec![face.region.clone()]).collect();
        for (face, pieces) in faces.iter().zip(winners.unwrap_or_else(whole)) {
            let target =
                Target::Output { tensor, subscripts: face.target.subscripts.clone(), in_order };
            let value = types.value(&face.value, None, types.of_output(tensor));
            for piece in those(pieces, |piece| context.facts.possible(piece))? {
                statements.push(Statement::new(
                    target.clone(),
                    context.facts.tidy(&piece)?,
                    value.clone(),
                ));
            }
        }
    }
    Ok(statements)
}

fn faces<'a>(context: &Context<'a>, tensor: usize) -> Vec<&'a OutputFace> {
    context.system.output_faces.iter().filter(|face| face.target.tensor == tensor).collect()
}

/// The points of a face whose elements no later point writes, if polyhedra can describe them.
fn last_writers(
    context: &Context,
    face: &OutputFace,
    later: &[&OutputFace],
) -> Result<Option<Vec<Polyhedron>>> {
    let (first, second) = (Affine::identity(context.rank()), context.second_point());
    let clash = |other: &OutputFace| {
        let subscripts = face.target.subscripts.iter().zip(&other.target.subscripts);
        let same =
            subscripts.map(|(ours, theirs)| Constraint::equal(ours, theirs.compose(&second)));
        face.region.intersect(&other.region.preimage(&second)).and(same)
    };
    let follows_at = |axis: usize| {
        let level = (0..axis).map(|k| Constraint::equal(&first[k], &second[k]));
        clash(face).and(level.chain([Constraint::lt(&first[axis], &second[axis])]))
    };
    let pairs = (0..context.rank()).map(follows_at).chain(later.iter().map(|other| clash(other)));
    let pairs = those(pairs, |pairs| context.facts.possible(pairs))?;
    let losers = pairs.iter().map(|pairs| pairs.project(context.counter(0)..pairs.columns()));
    let losers: Option<Vec<Polyhedron>> = losers.collect::<Result<_>>()?;
    losers.map(|losers| face.region.subtract(&losers)).transpose()
}

/// Sets of sizes that include all at which some element of an output is not written.
pub(super) fn sizes_with_gaps(context: &Context, tensor: usize) -> Result<Vec<Polyhedron>> {
    let declared = &context.system.outputs[tensor];
    let columns = context.counter(0)..context.counter(declared.extents.len());
    let element: Vec<Affine> = columns.clone().map(Affine::column).collect();
    let mut written = Vec::new();
    for face in faces(context, tensor) {
        let writes =
            element.iter().zip(&face.target.subscripts).map(|(a, b)| Constraint::equal(a, b));
        written.extend(face.region.and(writes).project(0..context.rank())?);
    }
    let gaps = Polyhedron::new(0, in_range(&element, declared)).subtract(&written)?;
    let gaps = those(gaps, |gap| context.facts.possible(gap))?;
    gaps.iter().map(|gap| gap.eliminate(columns.clone())?.gist(&context.facts.known)).collect()
}
