//! Regions are bounded, faces lie on the outside of the domain, and the file's tau has the right flux.

use crate::model::commas;
use crate::syntax::File;
use crate::{System, resolve};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

/// What is added to the parameters to see a system at large sizes.
const GROWTH: i64 = 1000;

pub(super) fn unbounded(system: &System) -> Result<Vec<Diagnostic>> {
    let mut errors = Vec::new();
    for (region, span) in [(&system.domain, system.span)].into_iter().chain(regions(system)) {
        let directions = region.constraints().iter().map(|constraint| Constraint {
            form: &constraint.form - constraint.form.constant(),
            is_equality: constraint.is_equality,
        });
        let directions = Polyhedron::new(system.rank(), directions);
        let mut open = Vec::new();
        for (axis, name) in system.indices.iter().enumerate() {
            for (sign, side) in [(-1, "lower"), (1, "upper")] {
                if !directions.and([Constraint::gt(Affine::column(axis) * sign, 0)]).is_empty()? {
                    open.push(format!("`{name}` has no {side} bound"));
                }
            }
        }
        if !open.is_empty() {
            errors
                .push(Diagnostic::error(format!("unbounded region: {}", open.join(", "))).at(span));
        }
    }
    Ok(errors)
}

/// The regions of the input faces, then of the output faces.
fn regions(system: &System) -> impl Iterator<Item = (&Polyhedron, Span)> {
    let inputs = system.input_faces.iter().map(|face| (&face.region, face.span));
    inputs.chain(system.output_faces.iter().map(|face| (&face.region, face.span)))
}

/// Signs each normal so that it points away from the domain.
pub(super) fn orient(file: &File, system: &mut System, errors: &mut Vec<Diagnostic>) -> Result<()> {
    let spans: Vec<Span> = regions(system).map(|(_, span)| span).collect();
    let mut larger: Option<Vec<System>> = None;
    for (face, span) in spans.into_iter().enumerate() {
        let Some(mut found) = sides(system, face)? else { continue };
        if found == [None, None] {
            for grown in larger.get_or_insert_with(|| grow(file, system)) {
                if let Some(one @ ([Some(_), None] | [None, Some(_)])) = sides(grown, face)? {
                    found = one;
                    break;
                }
            }
        }
        match found {
            [Some(above), Some(below)] => {
                let (above, below) = (commas(&above), commas(&below));
                let error = Diagnostic::error("the plane of this face cuts through the domain");
                errors.push(
                    error.at(span).note(format!("({below}) and ({above}) lie on opposite sides")),
                );
            }
            [None, None] => {
                let error = Diagnostic::error("the normal of this face is ambiguous").at(span);
                let help =
                    "an output needs no normal: pin it with inequalities, such as `0 <= j < 1`";
                errors.push(error.note("no point of the domain lies off its plane").help(help));
            }
            [above, _] => errors.extend(sign_normal(system, face, above.is_some(), span)),
        }
    }
    Ok(())
}

/// A point of the domain on the positive side of a face's plane, and one on the negative side.
fn sides(system: &System, face: usize) -> Result<Option<[Option<Vec<i64>>; 2]>> {
    let constraints = regions(system).nth(face).map_or(&[][..], |(region, _)| region.constraints());
    let Some(plane) = constraints.iter().find(|each| each.is_equality) else { return Ok(None) };
    let side = |sign| system.domain.and([Constraint::gt(&plane.form * sign, 0)]).sample();
    Ok(Some([side(1)?, side(-1)?]))
}

/// The system with all its parameters larger, then with each in turn larger still.
fn grow(file: &File, system: &System) -> Vec<System> {
    let values = |favoured: Option<usize>| -> Vec<i64> {
        let growth = |position| if Some(position) == favoured { 16 * GROWTH } else { GROWTH };
        system
            .parameters
            .iter()
            .enumerate()
            .map(|(k, each)| each.value.max(0) + growth(k))
            .collect()
    };
    let choices = [None].into_iter().chain((0..system.parameters.len()).map(Some));
    choices.filter_map(|favoured| resolve::concrete(file, Some(&values(favoured))).ok()).collect()
}

/// Warns if the file's tau has the wrong flux through the face. The values do not depend on tau.
fn sign_normal(system: &mut System, face: usize, flip: bool, span: Span) -> Option<Diagnostic> {
    let (normal, wanted, problem) = match face.checked_sub(system.input_faces.len()) {
        None => (&mut system.input_faces[face].normal, -1, "input face has non-negative flux"),
        Some(n) => {
            (system.output_faces[n].normal.as_mut()?, 1, "output face has non-positive flux")
        }
    };
    if flip {
        normal.iter_mut().for_each(|entry| *entry = -*entry);
    }
    let (tau, tau_span) = system.tau.as_ref()?;
    let flux: i128 = tau.iter().zip(&*normal).map(|(&t, &n)| t as i128 * n as i128).sum();
    (flux.signum() != wanted).then(|| {
        Diagnostic::warning(format!("this {problem} under the file's tau"))
            .label(span, format!("its normal is ({}), so tau.n = {flux}", commas(normal)))
            .label(*tau_span, "the schedule")
            .note("tau.n must be negative on every input face and positive on every output face")
    })
}
