//! The two files that `dfactl` can write.

use crate::scheduling::Loaded;
use foldwork_schedule::notation::{list, object, string};
use foldwork_schedule::{Analysis, Arc, Result, Schedule, arcs, joined};
use std::path::Path;

/// The reduced dependency graph.
pub(super) fn graph(loaded: &Loaded) -> String {
    let variables = &loaded.system.variables;
    let arcs = arcs(&loaded.system);
    let entry = |arc: &Arc| {
        let [from, to] = [arc.from, arc.to].map(|n| string(&variables[n].name));
        let kind = string(if arc.theta.is_some() { "uniform" } else { "affine" });
        let theta = arc.theta.as_ref().map(|theta| ("theta", list(theta)));
        let ends = [("from", from), ("to", to), ("kind", kind)];
        object(ends.into_iter().chain(theta).chain([("map", object(map(arc)))]))
    };
    let kind = if arcs.iter().all(|arc| arc.theta.is_some()) { "SURE" } else { "SARE" };
    let names = list(variables.iter().map(|variable| string(&variable.name)));
    document(
        loaded,
        [("kind", string(kind)), ("variables", names), ("arcs", rows(arcs.iter().map(entry)))],
    )
}

/// The time of every point.
pub(super) fn times(loaded: &Loaded, analysis: &Analysis, schedule: &Schedule) -> Result<String> {
    let system = &loaded.system;
    let (arcs, values) = (arcs(system), analysis.trace(schedule, None)?.values);
    let entry = |variable: usize| {
        let tap = |arc: &Arc| {
            object(
                [("source", string(&system.variables[arc.from].name))].into_iter().chain(map(arc)),
            )
        };
        let own = values[values.partition_point(|value| value.variable < variable)..].iter();
        let points = own.take_while(|value| value.variable == variable);
        object([
            ("name", string(&system.variables[variable].name)),
            ("taps", list(arcs.iter().filter(|arc| arc.to == variable).map(tap))),
            (
                "points",
                list(points.map(|v| format!(r#"{{"p":{},"t":{}}}"#, list(&v.point), v.time))),
            ),
        ])
    };
    let kind = match schedule {
        Schedule::Free => object([("kind", string("free"))]),
        Schedule::Linear(linear) => {
            object([("kind", string("linear")), ("tau", list(&linear.tau))])
        }
    };
    let (low, high): (Vec<i64>, Vec<i64>) = analysis.bounds().into_iter().unzip();
    let entries = [
        ("schedule", kind),
        ("bounds", object([("lo", list(low)), ("hi", list(high))])),
        ("latency", analysis.latency(schedule)?.to_string()),
        ("variables", rows((0..system.variables.len()).map(entry))),
    ];
    Ok(document(loaded, entries))
}

/// The consumer at `p` reads at `A·p + b`.
fn map(Arc { map, .. }: &Arc) -> [(&'static str, String); 2] {
    let matrix = list(map.iter().map(|form| list(form.coefficients(map.len()))));
    [("A", matrix), ("b", list(map.iter().map(|form| form.constant())))]
}

fn rows(items: impl Iterator<Item = String>) -> String {
    format!("[{}\n  ]", joined(items.map(|item| format!("\n    {item}")), ","))
}

fn document<const N: usize>(loaded: &Loaded, entries: [(&str, String); N]) -> String {
    let stem = Path::new(loaded.source.name()).file_stem().unwrap_or_default();
    let head = [
        ("operator", string(&stem.to_string_lossy())),
        ("rank", loaded.system.rank().to_string()),
        ("indexNames", list(loaded.system.indices.iter().map(|index| string(index)))),
    ];
    let lines = head.into_iter().chain(entries).map(|(key, value)| format!("  \"{key}\": {value}"));
    format!("{{\n{}\n}}\n", joined(lines, ",\n"))
}
