//! Everything that the page shows, as JSON. `page/scene.js` declares the same shape.

use crate::array;
use crate::choice::{Choice, Entry};
use crate::limits::exact;
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_poly::{Constraint, Polyhedron, Undecided};
use foldwork_schedule::{Analysis, Arc, Error, Face, Projection, Schedule, Trace, arcs, faces};
use foldwork_sure::{Data, Equation, System, Tap};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

pub(crate) type Result<T = Value> = std::result::Result<T, Diagnostic>;

pub(crate) fn describe(
    source: &Source,
    analysis: &Analysis,
    inputs: Option<&[Data]>,
    choice: &Choice,
) -> Result {
    let system = analysis.system();
    let trace = analysis.trace(&Schedule::Free, inputs)?;
    let arcs = arcs(system);
    let taps = arcs_of_taps(system, &arcs);
    let equations = system.equations.iter().zip(&taps);
    let parameters = system.parameters.iter().map(|each| format!("{} = {}", each.name, each.value));
    let leaving = inputs.filter(|_| choice.projection.is_some());
    let outputs = leaving
        .and_then(|inputs| analysis.evaluate(inputs).and_then(|all| all.arrays(system)).ok());
    let (values, points) = values(&trace)?;
    let common = Common { analysis, inputs, outputs, free: &trace, points };
    let schedules = choice.entries.iter().map(|entry| schedule(&common, choice, entry));
    let faces = faces(system).into_iter().map(face).collect::<std::result::Result<Value, _>>();
    let mut scene = json!({
        "name": Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy(),
        "summary": source.text().lines().next().and_then(|line| line.strip_prefix("//")),
        "parameters": Value::from_iter(parameters),
        "indices": system.indices,
        "domain": half_spaces(&system.domain),
        "variables": Value::from_iter(system.variables.iter().map(|each| each.name.as_str())),
        "equations": Value::from_iter(equations.map(|(each, arcs)| equation(source, each, arcs))),
        "arcs": Value::from_iter(arcs.iter().map(|each| arc(analysis, each))),
        "faces": faces.map_err(Error::from)?,
        "projection": choice.projection.as_ref().map(|projection| {
            let Projection { direction, rows, shape } = projection;
            json!({ "direction": direction, "rows": rows, "shape": shape, "cuts": array::cuts(choice) })
        }),
        "fault": choice.fault,
        "keepsFlux": analysis.rules().flux,
    });
    // `json!` would copy these, which are nearly all of the scene.
    scene["values"] = values;
    scene["edges"] = edges(&trace, &taps);
    scene["schedules"] = schedules.collect::<Result>()?;
    Ok(scene)
}

fn equation(source: &Source, equation: &Equation, arcs: &[usize]) -> Value {
    let text = &source.text()[equation.span.start..equation.value.span.end];
    let code = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let words: Vec<&str> = code.flat_map(str::split_whitespace).collect();
    json!({ "variable": equation.variable, "text": words.join(" "), "arcs": arcs })
}

fn arc(analysis: &Analysis, arc: &Arc) -> Value {
    let map = arc.map.iter().map(|form| form.display(&analysis.system().indices));
    let (map, needed) = (Value::from_iter(map), analysis.needed_slack(arc));
    json!({ "from": arc.from, "to": arc.to, "theta": arc.theta, "map": map, "needed": needed })
}

fn face(face: Face) -> std::result::Result<Value, Undecided> {
    Ok(json!({
        "tensor": face.tensor,
        "variable": face.variable,
        "isInput": face.is_input,
        "normal": face.normal,
        "region": half_spaces(face.region),
        "point": face.region.sample()?,
        "bounds": face.region.bounding_box()?,
    }))
}

/// Each row is `a` and then `c`, for `a·p + c >= 0`.
fn half_spaces(region: &Polyhedron) -> Value {
    let row = |Constraint { form, .. }| {
        Value::from_iter(form.coefficients(region.columns()).into_iter().chain([form.constant()]))
    };
    region.constraints().iter().flat_map(Constraint::inequalities).map(row).collect()
}

/// Values that share a point share its entry in `coordinates`, whose position is given too.
fn values(trace: &Trace) -> Result<(Value, HashMap<&[i64], usize>)> {
    let (mut known, mut coordinates, mut points) = (HashMap::new(), Vec::new(), Vec::new());
    for value in &trace.values {
        let next = known.len();
        points.push(*known.entry(&value.point[..]).or_insert_with(|| {
            coordinates.extend(&value.point);
            next
        }));
    }
    let numbers = trace.values.iter().map(|value| value.number.map(number));
    let values = columns([
        ("coordinates", coordinates.into_iter().map(exact).collect::<Result<Vec<_>>>()?.into()),
        ("point", points.into()),
        ("equation", trace.values.iter().map(|value| value.equation).collect()),
        ("number", numbers.collect::<Option<Vec<_>>>().into()),
    ]);
    Ok((values, known))
}

pub(crate) fn number(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().to_lowercase().into() }
}

/// For each equation, the position in `arcs` of each tap.
fn arcs_of_taps(system: &System, arcs: &[Arc]) -> Vec<Vec<usize>> {
    let positions: HashMap<_, _> =
        arcs.iter().enumerate().map(|(n, arc)| ((arc.from, arc.to, &arc.map), n)).collect();
    let arcs_of = |equation: &Equation| {
        let position = |tap: &Tap| positions[&(tap.variable, equation.variable, &tap.map)];
        equation.value.taps.iter().map(position).collect()
    };
    system.equations.iter().map(arcs_of).collect()
}

fn edges(trace: &Trace, taps: &[Vec<usize>]) -> Value {
    let edges = || trace.edges.iter();
    columns([
        ("producer", edges().map(|edge| edge.producer).collect()),
        ("consumer", edges().map(|edge| edge.consumer).collect()),
        ("arc", edges().map(|edge| taps[trace.values[edge.consumer].equation][edge.tap]).collect()),
    ])
}

pub(crate) fn columns<const N: usize>(columns: [(&str, Value); N]) -> Value {
    columns.into_iter().collect()
}

/// What the schedules of a scene share.
pub(crate) struct Common<'a> {
    pub(crate) analysis: &'a Analysis<'a>,
    pub(crate) inputs: Option<&'a [Data]>,
    /// The elements of the outputs, if there is an array for them to leave.
    pub(crate) outputs: Option<Vec<Vec<f64>>>,
    pub(crate) free: &'a Trace,
    /// The position of each point in the scene.
    pub(crate) points: HashMap<&'a [i64], usize>,
}

fn schedule(common: &Common, choice: &Choice, entry: &Entry) -> Result {
    let analysis = common.analysis;
    let (linear, mut trace) = match &entry.schedule {
        Schedule::Free => (None, Cow::Borrowed(common.free)),
        Schedule::Linear(linear) => {
            (Some(linear), Cow::Owned(analysis.trace(&entry.schedule, None)?))
        }
    };
    let tiled = entry.array.as_ref().and_then(|array| array.design.as_ref().ok());
    let tiled = tiled.filter(|design| design.layout.is_tiled()).zip(linear);
    let reread = tiled.map(|(design, linear)| array::retime(trace.to_mut(), design, linear));
    let times = trace.values.iter().map(|value| exact(value.time)).collect::<Result<Vec<_>>>()?;
    let first = times.iter().copied().min().unwrap_or(0);
    let verdict = entry.verdict.as_ref();
    let peak = match verdict.is_none_or(|verdict| verdict.violations.is_empty()) {
        true if tiled.is_some() => {
            let live = trace.live(analysis.system().variables.len());
            live.iter()
                .map(|live| live.variables.iter().map(|&count| u64::from(count)).sum())
                .max()
                .or(Some(0))
        }
        true => Some(analysis.liveness(&entry.schedule)?.peak as u64),
        false => None,
    };
    let mut schedule = json!({
        "origin": entry.origin,
        "linear": linear.map(|linear| json!({ "tau": linear.tau, "offsets": linear.offsets })),
        "first": first,
        "latency": times.iter().max().map_or(0, |last| last - first + 1),
        "peak": peak,
        "legal": verdict.is_none_or(|verdict| verdict.is_legal()),
        "badFaces": verdict.map_or(&[][..], |verdict| &verdict.bad_faces),
        "objection": choice.objection(analysis, entry),
        "reread": reread,
    });
    schedule["array"] =
        entry.array.as_ref().map(|each| array::describe(common, each)).transpose()?.into();
    schedule["steps"] = times.iter().map(|time| time - first).collect();
    Ok(schedule)
}
