//! The checks that a system must pass at given sizes. None lists the points of a domain, except
//! the last resort in the search for a cycle.

mod cycles;
mod faces;
pub(crate) mod hazards;

use crate::syntax::File;
use crate::{Data, System, resolve};
use foldwork_diagnostic::{Diagnostic, Severity};
use foldwork_poly::{Polyhedron, Result, Undecided};

pub(crate) fn check(file: &File, values: &[i64]) -> std::result::Result<System, Vec<Diagnostic>> {
    let mut system = resolve::concrete(file, Some(values))?;
    let mut found = Vec::new();
    if let Err(reason) = run(file, &mut system, &mut found) {
        found.push(undecided(&system, reason));
    }
    let (errors, warnings) = found.into_iter().partition(|each| each.severity == Severity::Error);
    system.warnings = warnings;
    if Vec::is_empty(&errors) { Ok(system) } else { Err(errors) }
}

pub(crate) fn undecided(system: &System, reason: Undecided) -> Diagnostic {
    Diagnostic::error(format!("cannot analyse this system: {reason}")).at(system.span)
}

fn run(file: &File, system: &mut System, found: &mut Vec<Diagnostic>) -> Result<()> {
    found.extend(faces::unbounded(system)?);
    if !found.is_empty() {
        return Ok(());
    }
    faces::orient(file, system, found)?;
    for hazard in hazards::hazards(system, &Polyhedron::new(0, []))? {
        found.push(hazard.report(system)?);
    }
    found.extend(cycles::cycles(system)?);
    // An array may yet be given in the place of such data, so this is no error until a run.
    for input in
        system.inputs.iter().filter(|input| matches!(input.data, Some((Data::Values(_), _))))
    {
        let misfit = input.own_data(&input.shape).err();
        found.extend(misfit.map(|error| Diagnostic { severity: Severity::Warning, ..error }));
    }
    Ok(())
}
