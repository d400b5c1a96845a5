//! The report's sections on systolic arrays.

use super::text::{counted, figure, flow, section};
use crate::console::table;
use foldwork_poly::Affine;
use foldwork_schedule::design::{Design, LateOutput, Traffic, Way};
use foldwork_schedule::notation::{general, list, tuple};
use foldwork_schedule::{Array, Direction, Linear, Link, joined};
use foldwork_sure::System;

pub(super) fn report(system: &System, array: &Array) -> String {
    let along = tuple(&array.projection.direction);
    let title = match &array.projection.shape {
        Some(shape) if shape.len() > 1 => {
            format!("Fixed array of {} along {along}", joined(shape, " x "))
        }
        Some(_) => format!("Fixed line of {} along {along}", counted(Some(array.cells), "cell")),
        None => format!("Systolic array along {along}"),
    };
    let mut sections =
        vec![section(&title, figures(system, array)), section("Links", links(system, array))];
    if let Ok(design) = &array.design {
        sections.extend([
            section("Traffic", traffic(system, design)),
            section("Storage", storage(system, design)),
        ]);
    }
    joined(sections.iter().filter(|section| !section.is_empty()), "\n")
}

fn percentage(array: &Array) -> String {
    // Only an array that is never idle is said to reach 100%.
    let most = if array.utilisation() < 1.0 { 9999.0 } else { 1e4 };
    format!("{}%", general((array.utilisation() * 1e4).round().min(most) / 1e2))
}

fn figures(system: &System, array: &Array) -> String {
    let (indices, design) = (&system.indices, array.design.as_ref().ok());
    let cell = array.projection.rows.iter().map(|row| Affine::new(&row[..], 0).display(indices));
    let tiled = design.map(|design| &design.layout).filter(|layout| layout.is_tiled());
    let cut = if tiled.is_some() { ", cut into tiles" } else { "" };
    let late = design.filter(|design| design.late_steps() > 0).map(|design| {
        format!(", and {} more for late outputs: {} in all", design.late_steps(), design.cycles())
    });
    let mut rows = vec![
        ("cells", array.cells.to_string()),
        ("steps", format!("{}{}", array.steps, late.unwrap_or_default())),
        ("utilisation", percentage(array)),
        ("period", format!("{} between a cell's points", counted(Some(array.period), "step"))),
        ("allocation", format!("({}) in cell ({}){cut}", indices.join(","), joined(cell, ", "))),
    ];
    if let Some(layout) = tiled {
        let tiles = joined(layout.axes.iter().map(|axis| axis.tiles), " x ");
        let wait = match layout.interval - layout.period * layout.slots {
            0 => String::new(),
            steps => format!(", of which it waits {steps} for the one before"),
        };
        let interval = counted(Some(layout.interval as u128), "step");
        rows.push(("tiles", format!("{tiles}; one starts every {interval}{wait}")));
    }
    table(
        "  ",
        &rows.into_iter().map(|(name, figure)| [name.to_owned(), figure]).collect::<Vec<_>>(),
    )
}

fn links(system: &System, array: &Array) -> String {
    let row = |link: &Link| {
        let stays =
            if link.direction.iter().all(|&step| step == 0) { "stays in its cell" } else { "" };
        let (direction, delay) = (tuple(&link.direction), link.delay);
        [
            flow(system, link.from, link.to),
            format!("direction {direction}"),
            format!("delay {delay}"),
            stays.to_owned(),
        ]
    };
    table("  ", &array.links.iter().map(row).collect::<Vec<_>>())
}

fn traffic(system: &System, design: &Design) -> String {
    let how = |way: &Way| match way {
        Way::Streamed => "streamed",
        Way::Reread => "streamed again for each tile",
        Way::Preloaded => "preloaded",
        Way::Drained => "drained",
        Way::Direct => "read from memory by every cell, at every point",
        Way::Late => "after the last step",
    };
    let row = |each: &Traffic| {
        let kind = if each.is_input { "input" } else { "output" };
        let (name, ways) = (each.name(system).to_owned(), joined(each.ways.iter().map(how), "; "));
        [kind.to_owned(), name, figure(each.ports), figure(each.words), figure(each.peak), ways]
    };
    let heading = ["", "", "ports", "words", "peak in a step", ""].map(str::to_owned);
    table(
        "  ",
        &[heading].into_iter().chain(design.traffic(system).iter().map(row)).collect::<Vec<_>>(),
    )
}

fn storage(system: &System, design: &Design) -> String {
    let storage = design.storage(system);
    let shares = |words: &[u128]| {
        let used = system.variables.iter().zip(words).filter(|(_, words)| **words > 0);
        let total = words.iter().copied().fold(0, u128::saturating_add);
        (
            Some(total),
            joined(used.map(|(variable, words)| format!("{} {words}", variable.name)), ", "),
        )
    };
    let overlapped = |words, how: &str| (words, format!("{how}, while the other cells work"));
    let rows = [
        ("registers in a cell", shares(&storage.registers)),
        ("buffers between tiles", shares(&storage.buffers)),
        ("held for late outputs", shares(&storage.held)),
        ("preload", overlapped(storage.preload, "each as its cell starts")),
        ("drain", overlapped(storage.drain, "each as its cell finishes")),
    ];
    let rows =
        rows.into_iter().enumerate().filter(|(n, (_, (words, _)))| *n != 2 || *words != Some(0));
    let rows = rows.map(|(_, (name, (words, detail)))| {
        [
            name.to_owned(),
            counted(words, "word"),
            if words == Some(0) { String::new() } else { detail },
        ]
    });
    let late = design.late_outputs.iter().map(|LateOutput { face, steps, .. }| {
        let name = &system.outputs[system.output_faces[*face].target.tensor].name;
        let steps = counted(Some((*steps).into()), "step");
        format!("  {name} is late, and takes {steps}: it reads a far cell or a face, or writes an element twice.\n")
    });
    table("  ", &rows.collect::<Vec<_>>()) + &late.collect::<String>()
}

/// The table of `--project all`.
pub(super) fn directions(system: &System, directions: &[Direction]) -> String {
    let heading = [
        "along",
        "tau",
        "cells",
        "steps",
        "period",
        "utilisation",
        "ports",
        "words in",
        "words out",
        "stays",
    ];
    let (mut rows, mut refusals) = (vec![heading.map(str::to_owned)], Vec::new());
    for Direction { direction, outcome } in directions {
        match outcome {
            Ok((linear, array)) => rows.push(direction_row(system, linear, array)),
            Err(reason) => refusals.push([tuple(direction), reason.clone()]),
        }
    }
    let arrays = if rows.len() > 1 { table("  ", &rows) } else { String::new() };
    let sections = [
        section("Projections, each with its fastest schedule", arrays),
        section("No array", table("  ", &refusals)),
    ];
    joined(sections.iter().filter(|section| !section.is_empty()), "\n")
}

fn direction_row(system: &System, linear: &Linear, array: &Array) -> [String; 10] {
    let traffic = array.design.as_ref().ok().map(|design| design.volumes(system));
    let sum = |part: fn(&Traffic) -> Option<u128>| {
        let total = |all: &Vec<Traffic>| {
            all.iter().try_fold(0u128, |sum, each| sum.checked_add(part(each)?))
        };
        figure(traffic.as_ref().and_then(total))
    };
    let offsets = linear.shifted(system).map(|(name, steps)| format!(" {name}+{steps}"));
    [
        tuple(&array.projection.direction),
        list(&linear.tau) + &joined(offsets, ""),
        array.cells.to_string(),
        array.steps.to_string(),
        array.period.to_string(),
        percentage(array),
        sum(|each| each.ports),
        sum(|each| if each.is_input { each.words } else { Some(0) }),
        sum(|each| if each.is_input { Some(0) } else { each.words }),
        joined(array.stationary().into_iter().map(|n| &system.variables[n].name), ", "),
    ]
}
