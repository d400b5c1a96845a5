//! The report. Scripts read it, so its every byte is fixed.

use crate::scheduling::Loaded;
use foldwork_schedule::notation::{general, list, tuple};
use foldwork_schedule::{Face, Footprint, Outputs, Result, Schedule, Violation, faces, joined};

pub(super) struct Report<'a> {
    pub(super) loaded: &'a Loaded,
    pub(super) schedule: &'a Schedule,
    /// Whether a linear schedule was asked for, with no tau anywhere.
    pub(super) lacks_tau: bool,
    pub(super) finding: Finding,
}

pub(super) enum Finding {
    Legal {
        edges: Option<u128>,
        min_slack: i64,
        liveness: Footprint,
        latency: u64,
        work: Option<u128>,
        footprint: u128,
    },
    TooEarly {
        edges: Option<u128>,
        min_slack: i64,
        violations: Vec<Violation>,
    },
    WrongFlux {
        faces: Vec<usize>,
    },
}

impl Report<'_> {
    pub(super) fn text(&self, outputs: &Outputs) -> Result<String> {
        let mut text = self.header();
        outputs.writes(&self.loaded.system, usize::MAX, |element, value| {
            text += &format!("  {element} = {}\n", general(value));
        })?;
        if self.lacks_tau {
            text += "\nnote: program declares no tau; using free.\n";
        }
        let schedule = match self.schedule {
            Schedule::Free => "free".to_owned(),
            Schedule::Linear(linear) => format!("linear tau={}", list(&linear.tau)),
        };
        let finding = self.finding();
        let end = if matches!(self.finding, Finding::Legal { .. }) { "OK" } else { "FAILED" };
        Ok(text + &format!("\nschedule: {schedule}\n\n{finding}\n{end}\n"))
    }

    /// For standard error: the report names only the first face with the wrong flux.
    pub(super) fn complaint(&self) -> Option<String> {
        let Finding::WrongFlux { faces: bad } = &self.finding else { return None };
        let faces = faces(&self.loaded.system);
        let names = bad.iter().map(|&n| format!("{} face {}", faces[n].kind(), faces[n]));
        Some(format!("dfactl: the schedule is ILLEGAL: wrong flux at {}", joined(names, ", ")))
    }

    fn header(&self) -> String {
        let Loaded { source, system, .. } = self.loaded;
        let variables = joined(system.variables.iter().map(|v| format!(" {}", v.name)), "");
        let (name, indices) = (source.name(), system.indices.join(","));
        let mut text = format!("sure program: {name}\n");
        text += &format!("  system indices: ({indices})  variables:{variables}\n");
        for face in faces(system) {
            let normal = face.normal.map(|normal| format!("  normal {}", tuple(normal)));
            text += &format!("  {:6} {face}{}\n", face.kind(), normal.unwrap_or_default());
        }
        text
    }

    fn finding(&self) -> String {
        let system = &self.loaded.system;
        let count = |n: &Option<u128>| n.map_or("uncounted".to_owned(), |n| n.to_string());
        let legality = |verdict: &str, edges: &Option<u128>, slack: &i64| {
            format!(
                "Schedule legality: {verdict}  edges={}  minSlack(tau.theta)={slack}",
                count(edges)
            )
        };
        match &self.finding {
            Finding::Legal { edges, min_slack, liveness, latency, work, footprint } => {
                let live =
                    system.variables.iter().zip(&liveness.variables).filter(|(_, n)| **n > 0);
                let peaks = joined(live.map(|(v, peak)| format!("{}={peak} ", v.name)), "");
                let (peak, work) = (liveness.peak, count(work));
                format!(
                    "{}\nMemory cardinality: peakLiveValues={peak}  latency={latency}  work={work}\n  \
                     per-variable peak live: {peaks}\n  \
                     realized footprint (with eviction): {footprint}\n",
                    legality("LEGAL", edges, min_slack)
                )
            }
            Finding::TooEarly { edges, min_slack, violations } => format!(
                "{}  violations={}:\n{}\nSchedule is illegal; skipping execution.\n",
                legality("ILLEGAL", edges, min_slack),
                violations.len(),
                joined(violations.iter().map(|violation| self.violation(violation)), "")
            ),
            Finding::WrongFlux { faces: bad } => {
                format!("sure: {} under the requested tau\n", wrong_flux(&faces(system)[bad[0]]))
            }
        }
    }

    fn violation(&self, Violation { equation, point, tap, slack, .. }: &Violation) -> String {
        let system = &self.loaded.system;
        let equation = &system.equations[*equation];
        let tap = &equation.value.taps[*tap];
        let [consumer, producer] = [(equation.variable, point), (tap.variable, &tap.at(point))]
            .map(|(n, point)| format!("{}({})", system.variables[n].name, joined(point, ", ")));
        format!("    {consumer} reads {producer}  slack={slack} (need >= 1)\n")
    }
}

pub(super) fn wrong_flux(face: &Face) -> String {
    if face.is_input {
        return format!("input face {face} has non-negative flux (tau.n >= 0)");
    }
    format!("output face {} has non-positive flux (tau.n <= 0)", face.tensor.unwrap_or_default())
}
