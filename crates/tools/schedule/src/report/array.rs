//! An array in JSON.

use super::json::by_variable;
use crate::design::{Design, Storage, Traffic};
use crate::notation::{list, object, or_null, string};
use crate::{Array, Direction, Link};
use foldwork_sure::System;

pub(super) fn json(system: &System, array: &Array) -> String {
    object(entries(system, array))
}

/// A row of `--project all`: an array with its schedule, or why there is none.
pub(super) fn direction(system: &System, Direction { direction, outcome }: &Direction) -> String {
    match outcome {
        Ok((linear, array)) => {
            let schedule =
                [("tau", list(&linear.tau)), ("offsets", by_variable(system, &linear.offsets))];
            object(entries(system, array).into_iter().chain(schedule))
        }
        Err(reason) => object([("direction", list(direction)), ("error", string(reason))]),
    }
}

fn entries(system: &System, array: &Array) -> Vec<(&'static str, String)> {
    let name = |variable: usize| string(&system.variables[variable].name);
    let link = |Link { from, to, theta, direction, delay }: &Link| {
        object([
            ("from", name(*from)),
            ("to", name(*to)),
            ("theta", list(theta)),
            ("direction", list(direction)),
            ("delay", delay.to_string()),
        ])
    };
    let design = array.design.as_ref().ok();
    let ports =
        |design: &Design| list(design.traffic(system).iter().map(|each| traffic(system, each)));
    vec![
        ("direction", list(&array.projection.direction)),
        ("allocation", list(array.projection.rows.iter().map(list))),
        ("cells", array.cells.to_string()),
        ("steps", array.steps.to_string()),
        ("period", array.period.to_string()),
        ("utilisation", array.utilisation().to_string()),
        ("links", list(array.links.iter().map(link))),
        ("stationary", list(array.stationary().into_iter().map(name))),
        ("shape", or_null(array.projection.shape.as_ref().map(list))),
        ("tiles", or_null(design.map(|design| design.layout.tiles()))),
        ("interval", or_null(design.map(|design| design.layout.interval))),
        ("cycles", or_null(design.map(Design::cycles))),
        ("ports", or_null(design.map(ports))),
        ("storage", or_null(design.map(|design| storage(system, design)))),
    ]
}

fn traffic(system: &System, traffic: &Traffic) -> String {
    object([
        ("tensor", string(traffic.name(system))),
        ("kind", string(if traffic.is_input { "input" } else { "output" })),
        ("ports", or_null(traffic.ports)),
        ("words", or_null(traffic.words)),
        ("peak", or_null(traffic.peak)),
        ("ways", list(traffic.ways.iter().map(|way| string(way.name())))),
    ])
}

fn storage(system: &System, design: &Design) -> String {
    let Storage { registers, buffers, held, preload, drain } = design.storage(system);
    let sum = |words: &[u128]| words.iter().copied().fold(0, u128::saturating_add).to_string();
    let parts = [("registers", &registers), ("buffers", &buffers), ("held", &held)];
    let each = object(parts.map(|(key, words)| (key, by_variable(system, words))));
    object(parts.map(|(key, words)| (key, sum(words))).into_iter().chain([
        ("preload", or_null(preload)),
        ("drain", or_null(drain)),
        ("lateSteps", design.late_steps().to_string()),
        ("perVariable", each),
    ]))
}
