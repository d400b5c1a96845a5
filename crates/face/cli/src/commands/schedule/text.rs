//! The report for people to read.

use super::array;
use crate::console::table;
use crate::scheduling::Loaded;
use foldwork_schedule::notation::{general, list, tuple};
use foldwork_schedule::{
    Arc, Candidate, Cost, Face, Report, Result, Schedule, Search, arcs, faces, joined,
};
use foldwork_sure::System;

/// The most output values that are shown.
const WRITES: usize = 10;
const FREE_IS_LONGER: &str =
    "  The free schedule's extra step is step 0, in which only equations with no taps fire.\n";

pub(super) fn report(loaded: &Loaded, facts: &Report) -> Result<String> {
    let system = &loaded.system;
    let mut sections = vec![heading(loaded, facts), section("Dependences", dependences(facts)?)];
    match &facts.choice.directions {
        Some(directions) => sections.push(array::directions(system, directions)),
        None => sections.extend([
            section("Faces", crossings(facts)),
            schedule(facts),
            simulation(loaded, facts)?,
            trade_off(facts),
            facts.array.as_ref().map(|each| array::report(system, each)).unwrap_or_default(),
        ]),
    }
    Ok(joined(sections.iter().filter(|section| !section.is_empty()), "\n"))
}

pub(super) fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("{title}\n{body}") }
}

pub(super) fn figure(number: Option<impl ToString>) -> String {
    number.map_or("-".to_owned(), |number| number.to_string())
}

pub(super) fn counted(number: Option<u128>, noun: &str) -> String {
    match number {
        Some(1) => format!("1 {noun}"),
        Some(number) => format!("{number} {noun}s"),
        None => format!("more {noun}s than can be counted"),
    }
}

pub(super) fn flow(system: &System, from: usize, to: usize) -> String {
    format!("{} -> {}", system.variables[from].name, system.variables[to].name)
}

fn heading(loaded: &Loaded, Report { analysis, .. }: &Report) -> String {
    let sizes =
        loaded.system.parameters.iter().map(|each| format!(", {} = {}", each.name, each.value));
    let (name, indices) = (loaded.source.name(), loaded.system.indices.join(","));
    let (work, edges) = (counted(analysis.work(), "value"), counted(analysis.edges(), "edge"));
    format!("{name}: indices ({indices}){}\nWork: {work}, with {edges}\n", joined(sizes, ""))
}

fn dependences(facts: &Report) -> Result<String> {
    let system = facts.analysis.system();
    let row = |arc: &Arc| {
        let reads = || joined(arc.map.iter().map(|form| form.display(&system.indices)), ", ");
        let way = arc.theta.as_ref().map(|theta| format!("theta {}", tuple(theta)));
        let slack = facts.linear().map(|linear| facts.analysis.arc_slack(linear, arc));
        let slack = match slack.transpose()? {
            Some(Some(slack @ 1..)) => format!("slack {slack}"),
            Some(Some(0)) if facts.analysis.needed_slack(arc) == 0 => "slack 0, chained".to_owned(),
            Some(Some(slack)) => format!("slack {slack}, too early"),
            Some(None) => "reads only faces".to_owned(),
            None => String::new(),
        };
        Ok([
            flow(system, arc.from, arc.to),
            way.unwrap_or_else(|| format!("from ({})", reads())),
            slack,
        ])
    };
    Ok(table("  ", &arcs(system).iter().map(row).collect::<Result<Vec<_>>>()?))
}

fn crossings(facts: &Report) -> String {
    let row = |face: &Face| {
        let normal = face.normal.map_or("no normal".to_owned(), |n| format!("normal {}", tuple(n)));
        let flux = facts.linear().and_then(|linear| {
            let fault = match face.admits(&linear.tau) {
                true => "",
                false if facts.analysis.rules().flux => ", wrong",
                false => ", waived",
            };
            Some(format!("flux {}{fault}", face.flux(&linear.tau)?))
        });
        [face.kind().to_owned(), face.to_string(), normal, flux.unwrap_or_default()]
    };
    table("  ", &faces(facts.analysis.system()).iter().map(row).collect::<Vec<_>>())
}

fn schedule(facts: &Report) -> String {
    let system = facts.analysis.system();
    let verdict = if facts.is_legal() { "legal" } else { "ILLEGAL" };
    let (title, own) = match &facts.choice.schedule {
        Some(Schedule::Free) => ("The free schedule is legal".to_owned(), "free"),
        Some(Schedule::Linear(l)) => {
            (format!("The schedule {} is {verdict}", l.describe(system)), "linear")
        }
        None => ("The search found no legal linear schedule".to_owned(), ""),
    };
    let mut costs = vec![(own, &facts.cost), ("free", &facts.free)];
    costs.retain(|(_, cost)| cost.latency.is_some());
    let row = |label: &str, cell: &dyn Fn(&str, &Cost) -> String| {
        let column =
            |n: usize| costs.get(n).map(|(name, cost)| cell(name, cost)).unwrap_or_default();
        [label.to_owned(), column(0), column(1)]
    };
    let mut rows = vec![
        row("", &|name, _| name.to_owned()),
        row("latency", &|_, cost| figure(cost.latency)),
        row("peak live values", &|_, cost| figure(cost.liveness.as_ref().map(|live| live.peak))),
    ];
    for (n, variable) in system.variables.iter().enumerate() {
        let peak = |cost: &Cost| cost.liveness.as_ref().map(|live| live.variables[n]);
        if costs.iter().any(|(_, cost)| peak(cost) > Some(0)) {
            rows.push(row(&format!("  of {}", variable.name), &|_, cost| figure(peak(cost))));
        }
    }
    let figures = if costs.is_empty() { String::new() } else { table("  ", &rows) };
    let note = match facts.cost.latency.zip(facts.free.latency) {
        Some((own, free)) if own < free && facts.is_legal() => FREE_IS_LONGER,
        _ => "",
    };
    format!("{title}\n{figures}{note}{}", remarks(facts))
}

fn remarks(facts: &Report) -> String {
    let chain = facts.chain().filter(|_| facts.is_legal()).map(|names| {
        format!(
            "  The longest chain in a step has {}: {}\n",
            counted(Some(names.len() as u128), "value"),
            names.join(" -> ")
        )
    });
    let taus = facts.choice.search.as_ref().and_then(|search| facts.analysis.separate_taus(search));
    chain.into_iter().chain(taus.map(|remark| format!("  {remark}\n"))).collect()
}

fn simulation(loaded: &Loaded, facts: &Report) -> Result<String> {
    let Some(run) = &facts.simulation else {
        let reason = match loaded.inputs() {
            _ if !facts.is_legal() => return Ok(String::new()),
            Err(_) => "an input has no data of this size; `--set NAME=1` fills one",
            Ok(_) => "the system is large; `--simulate` runs it all the same",
        };
        return Ok(format!("Not simulated: {reason}\n"));
    };
    let held = counted(Some(run.footprint.peak), "value");
    let mut text = format!("Simulated in this order, holding at most {held}\n");
    run.outputs.writes(facts.analysis.system(), WRITES, |element, value| {
        text += &format!("  {element} = {}\n", general(value));
    })?;
    let writes: usize = run.outputs.faces.iter().map(Vec::len).sum();
    if writes > WRITES {
        text += &format!("  and {} more\n", writes - WRITES);
    }
    Ok(text)
}

fn trade_off(facts: &Report) -> String {
    let Some(Search::Found { candidates, is_fastest, uncosted }) = &facts.choice.search else {
        return String::new();
    };
    let mut rows = vec![["latency", "peak live", "tau", "offsets"].map(str::to_owned)];
    if let Cost { latency: Some(latency), liveness } = &facts.free {
        let peak = figure(liveness.as_ref().map(|live| live.peak));
        rows.push([latency.to_string(), peak, "free".to_owned(), String::new()]);
    }
    for Candidate { linear, latency, peak } in candidates {
        let offsets =
            linear.shifted(facts.analysis.system()).map(|(name, n)| format!("{name}={n}"));
        rows.push([latency.to_string(), figure(*peak), list(&linear.tau), joined(offsets, ",")]);
    }
    let claim = match is_fastest {
        true => "it is proved that none is faster",
        false => "the budget ran out before a faster one was ruled out",
    };
    let fastest = candidates[0].latency;
    let (figures, note) = (table("  ", &rows), left_out(*uncosted, facts.free.latency.is_none()));
    format!("Search: the fastest has a latency of {fastest}, and {claim}\n{figures}{note}")
}

fn left_out(uncosted: usize, lacks_free: bool) -> String {
    let others = (uncosted > 0).then(|| counted(Some(uncosted as u128), "other linear schedule"));
    let free = lacks_free.then(|| "the free schedule".to_owned());
    match joined(free.into_iter().chain(others), " and ") {
        none if none.is_empty() => none,
        some => format!("  Not costed at this size: {some}. Smaller sizes (`--set`) show more.\n"),
    }
}
