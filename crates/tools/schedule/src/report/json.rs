//! The report for programs to read. A fact that is left out is `null`.

use super::{Cost, Report, array};
use crate::notation::{list, object, or_null, string};
use crate::{Candidate, Linear, Search, Violation, faces};
use foldwork_sure::System;

type Entries = Vec<(&'static str, String)>;

impl Report<'_> {
    /// One object, and a newline.
    pub fn json(&self) -> String {
        object(entries(self)) + "\n"
    }
}

fn entries(facts: &Report) -> Entries {
    let system = facts.analysis.system;
    let Cost { latency, liveness } = &facts.cost;
    let peak = liveness.as_ref().map(|liveness| liveness.peak);
    let mut entries = summary(facts, facts.is_legal(), facts.linear(), *latency, peak);
    let free = facts.free.latency.zip(facts.free.liveness.as_ref()).map(|(latency, liveness)| {
        object([("latency", latency.to_string()), ("peakLiveValues", liveness.peak.to_string())])
    });
    entries.extend([
        (
            "peakPerVariable",
            or_null(liveness.as_ref().map(|l| by_variable(facts.analysis.system, &l.variables))),
        ),
        ("realizedFootprint", or_null(facts.simulation.as_ref().map(|run| run.footprint.peak))),
        ("edges", or_null(facts.analysis.edges())),
        ("free", or_null(free)),
    ]);
    if let Some(verdict) = &facts.verdict {
        let faces = faces(system);
        entries.extend([
            ("minSlack", verdict.min_slack.unwrap_or(0).to_string()),
            ("violations", list(verdict.violations.iter().map(|each| violation(facts, each)))),
            ("badFaces", list(verdict.bad_faces.iter().map(|&n| string(&faces[n].to_string())))),
        ]);
    }
    entries.extend(facts.suggestion.as_ref().map(|each| ("suggestion", candidate(facts, each))));
    if let Some(search) = &facts.choice.search {
        let (outcome, candidates) = match search {
            Search::Found { candidates, is_fastest: true, .. } => ("fastest", &candidates[..]),
            Search::Found { candidates, is_fastest: false, .. } => ("found", &candidates[..]),
            Search::OnlyFlux { .. } => ("only-flux", &[][..]),
            Search::Impossible { .. } => ("proved-none", &[][..]),
            Search::OutOfBudget => ("out-of-budget", &[][..]),
        };
        let candidates = list(candidates.iter().map(|each| candidate(facts, each)));
        entries.extend([("search", string(outcome)), ("candidates", candidates)]);
        if let Search::Found { uncosted, .. } = search {
            entries.push(("uncosted", uncosted.to_string()));
        }
    }
    if facts.choice.projection.is_some() {
        entries
            .push(("array", or_null(facts.array.as_ref().map(|each| array::json(system, each)))));
    }
    if let Some(directions) = &facts.choice.directions {
        entries.push((
            "projections",
            list(directions.iter().map(|each| array::direction(system, each))),
        ));
    }
    entries.push(("errors", list(facts.errors.iter().map(|error| string(&error.message)))));
    entries
        .extend(facts.chain().map(|names| ("longestChain", list(names.into_iter().map(string)))));
    entries
}

fn summary(
    facts: &Report,
    is_legal: bool,
    linear: Option<&Linear>,
    latency: Option<u64>,
    peak: Option<u128>,
) -> Entries {
    vec![
        ("legal", is_legal.to_string()),
        ("tau", or_null(linear.map(|linear| list(&linear.tau)))),
        (
            "offsets",
            by_variable(facts.analysis.system, linear.map_or(&[], |linear| &linear.offsets)),
        ),
        ("latency", or_null(latency)),
        ("work", or_null(facts.analysis.work())),
        ("peakLiveValues", or_null(peak)),
    ]
}

fn candidate(facts: &Report, Candidate { linear, latency, peak }: &Candidate) -> String {
    object(summary(facts, true, Some(linear), Some(*latency), *peak))
}

pub(super) fn by_variable(system: &System, numbers: &[impl ToString]) -> String {
    let names = system.variables.iter().map(|variable| variable.name.as_str());
    object(names.zip(numbers.iter().map(ToString::to_string)))
}

fn name(facts: &Report, variable: usize) -> String {
    string(&facts.analysis.system.variables[variable].name)
}

fn violation(facts: &Report, Violation { equation, point, tap, slack, .. }: &Violation) -> String {
    let equation = &facts.analysis.system.equations[*equation];
    let tap = &equation.value.taps[*tap];
    object([
        ("consumer", name(facts, equation.variable)),
        ("point", list(point)),
        ("producer", name(facts, tap.variable)),
        ("read", list(tap.at(point))),
        ("slack", slack.to_string()),
    ])
}
