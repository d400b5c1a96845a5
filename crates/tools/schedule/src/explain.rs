//! Says at the source why a schedule is illegal, or why there is none.

use crate::{Analysis, Face, Linear, Search, Verdict, Violation, faces, joined};
use foldwork_diagnostic::Diagnostic;
use std::collections::BTreeSet;

const WAIVER: &str = "`--no-flux` waives it";

impl Analysis<'_> {
    /// One error for each tap that reads too early, and for each face with the wrong flux.
    pub fn explain(&self, linear: &Linear, verdict: &Verdict) -> Vec<Diagnostic> {
        let faces = faces(self.system);
        let taps = verdict.violations.iter().map(|violation| self.explain_tap(linear, violation));
        let bad_faces = verdict.bad_faces.iter().map(|&n| explain_face(&faces[n], &linear.tau));
        let mut errors: Vec<Diagnostic> = taps.chain(bad_faces).collect();
        if let Some(last) = errors.last_mut().filter(|_| verdict.violations.is_empty()) {
            last.notes.push(format!("only the flux rule stands in the way, and {WAIVER}"));
        }
        errors
    }

    fn explain_tap(&self, linear: &Linear, violation: &Violation) -> Diagnostic {
        let Violation { point, slack, needed, .. } = violation;
        let equation = &self.system.equations[violation.equation];
        let tap = &equation.value.taps[violation.tap];
        let consumer = self.system.describe(equation.variable, point);
        let producer = self.system.describe(tap.variable, &tap.at(point));
        let when = match slack.unsigned_abs() {
            0 => "in the step in which".to_owned(),
            1 => "1 step before".to_owned(),
            steps => format!("{steps} steps before"),
        };
        let error = Diagnostic::error(format!("{consumer} reads {producer} {when} it is computed"))
            .label(tap.span, format!("the slack is {slack}, and must be at least {needed}"));
        let lead = linear.offsets[equation.variable] as i128 - linear.offsets[tap.variable] as i128;
        let Some(theta) = crate::arcs::theta(tap) else { return error };
        let offsets =
            if lead == 0 { String::new() } else { format!(", and the offsets add {lead}") };
        let could_chain = *slack == 0 && theta.iter().all(|&step| step == 0);
        let (theta, product) = (joined(theta, ","), *slack as i128 - lead);
        let error = error
            .note(format!("this tap has theta = ({theta}), so tau.theta = {product}{offsets}"));
        match (could_chain, self.rules.chain) {
            (false, _) => error,
            (true, false) => {
                error.note("`--chain` lets a value be read at its own point in that step")
            }
            (true, true) => {
                error.note("variables that read each other at their own points are not chained")
            }
        }
    }

    /// Why a search found nothing; `None` if it found something. `subject` is what was sought.
    pub fn explain_search(&self, search: &Search, subject: &str) -> Option<Diagnostic> {
        Some(match search {
            Search::Found { .. } => return None,
            Search::OutOfBudget => Diagnostic::error(format!(
                "found no legal {subject} before the search's budget ran out; one may still exist"
            )),
            Search::Impossible { taps } => {
                let error = Diagnostic::error(format!("it is proved that no {subject} is legal"));
                let error = taps.iter().fold(error, |error, &span| error.at(span));
                let error =
                    error.note("whatever the offsets, one of the marked taps reads too early");
                self.separate_taus(search).into_iter().fold(error, Diagnostic::note)
            }
            Search::OnlyFlux { linear, faces: conflicting } => {
                let error = Diagnostic::error(format!(
                    "it is proved that no {subject} is legal, but only the flux rule stands in the way"
                ));
                let faces = faces(self.system);
                let marked = conflicting.iter().map(|&n| &faces[n]).fold(error, |error, face| {
                    error.label(face.span, format!("{}, so {}", normal(face), requirement(face)))
                });
                marked
                    .note(format!("{} keeps every dependence", linear.describe(self.system)))
                    .help(WAIVER)
            }
        })
    }

    /// A remark for a search that failed because different variables run different ways.
    pub fn separate_taus(&self, search: &Search) -> Option<String> {
        let Search::Impossible { taps } = search else { return None };
        let marked = self.dependences.iter().filter(|each| taps.contains(&each.tap.span));
        let ends: Vec<_> =
            marked.map(|each| (self.blocks[each.consumer].variable, each.tap.variable)).collect();
        let own: BTreeSet<usize> =
            ends.iter().filter(|(to, from)| to == from).map(|&(to, _)| to).collect();
        let names = joined(own.iter().map(|&n| &self.system.variables[n].name), " and ");
        (own.len() > 1).then(|| {
            format!("{names} run different ways, so the system needs a tau for each variable, which is not supported")
        })
    }
}

fn explain_face(face: &Face, tau: &[i64]) -> Diagnostic {
    let (kind, flux) = (face.kind(), face.flux(tau).unwrap_or(0));
    let way = if face.is_input { "into" } else { "out of" };
    Diagnostic::error(format!("the {kind} face {face} has the wrong flux"))
        .label(face.span, format!("{}, so tau.n = {flux}", normal(face)))
        .note(format!("{}: time must run {way} the domain here", requirement(face)))
}

fn normal(face: &Face) -> String {
    format!("its normal is ({})", joined(face.normal.unwrap_or_default(), ","))
}

fn requirement(face: &Face) -> &'static str {
    if face.is_input { "tau.n must be negative" } else { "tau.n must be positive" }
}
