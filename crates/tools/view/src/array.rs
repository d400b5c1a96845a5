//! The array's part of a scene: its tiles, its ports, and each word that goes through them.

use crate::choice::Choice;
use crate::scene::{Common, Result, columns, number};
use foldwork_schedule::design::{Access, Design, Traffic};
use foldwork_schedule::{Array, Error, Linear, Trace, joined};
use foldwork_sure::Data;
use serde_json::{Value, json};

/// How each coordinate of a cell is cut into tiles, which no schedule has a say in.
pub(crate) fn cuts(choice: &Choice) -> Option<Value> {
    let mut designs =
        choice.entries.iter().filter_map(|entry| entry.array.as_ref()?.design.as_ref().ok());
    let axes = designs.next().filter(|design| design.layout.is_tiled())?.layout.axes.iter();
    Some(
        axes.map(|axis| json!({ "origin": axis.origin, "pitch": axis.pitch, "tiles": axis.tiles }))
            .collect(),
    )
}

/// Gives each value its time on the fixed array. Gives the edges that the array lacks: those that
/// cross from tile to tile with no buffer, since the tensor is read again.
pub(crate) fn retime(trace: &mut Trace, design: &Design, linear: &Linear) -> Vec<usize> {
    let (layout, time) = (&design.layout, design.layout.time());
    for value in &mut trace.values {
        value.time = time.at(&layout.site(&value.point)) + linear.offsets[value.variable];
        value.last_use = None;
    }
    let mut reread = Vec::new();
    for (n, edge) in trace.edges.iter().enumerate() {
        let (from, to) = (&trace.values[edge.producer], &trace.values[edge.consumer]);
        let is_buffered = design.buffers.iter().any(|buffer| buffer.variable == from.variable);
        if is_buffered || layout.place(&from.point).0 == layout.place(&to.point).0 {
            trace.values[edge.producer].last_use = from.last_use.max(Some(to.time));
        } else {
            reread.push(n);
        }
    }
    reread
}

pub(crate) fn describe(common: &Common, array: &Array) -> Result {
    let system = common.analysis.system();
    let links = array.links.iter().map(|link| {
        json!({ "from": link.from, "to": link.to, "direction": link.direction, "delay": link.delay })
    });
    let mut scene = json!({
        "cells": array.cells as u64,
        "utilisation": array.utilisation(),
        "links": Value::from_iter(links),
        "machine": null,
    });
    let Ok(design) = &array.design else { return Ok(scene) };
    let traffic = |each: &Traffic| {
        let figures = [each.ports, each.words, each.peak].map(|figure| figure.map(|n| n as u64));
        let ways = joined(each.ways.iter().map(|way| way.name()), ", ");
        json!({ "name": each.name(system), "isInput": each.is_input, "figures": figures, "ways": ways })
    };
    let accesses = design.accesses(system);
    let access = |each: &Access| json!({ "isInput": each.is_input, "variable": each.variable, "way": each.way.name() });
    scene["machine"] = json!({
        "turn": design.layout.turn().coefficients(design.layout.axes.len()),
        "traffic": Value::from_iter(design.traffic(system).iter().map(traffic)),
        "accesses": Value::from_iter(accesses.iter().map(access)),
    });
    scene["machine"]["words"] = words(common, design, &accesses)?;
    Ok(scene)
}

fn words(common: &Common, design: &Design, accesses: &[Access]) -> Result {
    let (system, layout) = (common.analysis.system(), &design.layout);
    let [mut owners, mut points, mut steps, mut elements, mut numbers]: [Vec<Value>; 5] =
        Default::default();
    for (n, access) in accesses.iter().enumerate() {
        let tensor =
            &(if access.is_input { &system.inputs } else { &system.outputs })[access.tensor];
        let step = layout.time() + access.stream.offset - design.first;
        for site in access.stream.sites.scan().map_err(Error::from)?.points() {
            let point: Vec<i64> = layout.point.iter().map(|form| form.at(&site)).collect();
            let subscripts: Vec<i64> =
                access.subscripts.iter().map(|form| form.at(&site)).collect();
            let position = subscripts
                .iter()
                .zip(&tensor.shape)
                .fold(0i64, |at, (x, extent)| at.wrapping_mul(*extent).wrapping_add(*x));
            owners.push(n.into());
            points.push(common.points[&point[..]].into());
            steps.push(step.at(&site).into());
            elements.push(format!("{}[{}]", tensor.name, joined(subscripts, ",")).into());
            numbers.push(element(common, access, position as usize).map(number).into());
        }
    }
    Ok(columns(
        [
            ("access", owners),
            ("point", points),
            ("step", steps),
            ("element", elements),
            ("number", numbers),
        ]
        .map(|(name, column)| (name, column.into())),
    ))
}

fn element(common: &Common, access: &Access, position: usize) -> Option<f64> {
    if !access.is_input {
        return Some(common.outputs.as_ref()?[access.tensor][position]);
    }
    Some(match &common.inputs?[access.tensor] {
        Data::Values(values) => values[position],
        Data::Fill(value) => *value,
        Data::Iota => position as f64,
    })
}
