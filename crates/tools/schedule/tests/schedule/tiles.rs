//! Fixed arrays, their traffic, and the relaxed rules.

use crate::generate::SYSTEMS;
use crate::listed::{Listed, latency};
use crate::system;
use fastrand::Rng;
use foldwork_schedule::design::Design;
use foldwork_schedule::{
    Analysis, Array, Error, Goal, Linear, Rules, Schedule, Search, own_inputs,
};
use foldwork_sure::System;
use std::collections::{HashMap, HashSet};

const MATMUL: &str = include_str!("../../../../../docs/SURE/matmul.sure");
const RELAXED: Rules = Rules { chain: true, flux: false };

fn any_linear(analysis: &Analysis, projection: Option<&[i64]>) -> Option<Linear> {
    match analysis.any_schedule(Goal { tau: None, projection }) {
        Search::Found { mut candidates, .. } => Some(candidates.swap_remove(0).linear),
        _ => None,
    }
}

fn product([m, n, k]: [i64; 3], along: [i64; 3], shape: Option<&[i64]>) -> (System, Array) {
    let system = system(MATMUL, &[("M", m), ("N", n), ("K", k)]);
    let analysis = Analysis::new(&system).unwrap();
    let projection = analysis.fit(analysis.projection(&along).unwrap(), shape).unwrap();
    let array = analysis.project(&Linear::new(&system, &[1; 3]).unwrap(), &projection);
    (system, array.unwrap().unwrap())
}

/// The ports, words and peak of each tensor.
fn traffic((system, array): &(System, Array)) -> Vec<[u128; 3]> {
    let traffic = array.design.as_ref().unwrap().traffic(system);
    traffic.iter().map(|each| [each.ports, each.words, each.peak].map(Option::unwrap)).collect()
}

#[test]
fn a_large_product_on_a_fixed_array_in_both_dataflows() {
    let (n, again) = (1024, 1024 * 1024 * 64);
    let outputs = product([n; 3], [0, 0, 1], Some(&[16, 16]));
    assert_eq!((outputs.1.cells, outputs.1.steps), (256, 4_194_304 + 30));
    assert_eq!(traffic(&outputs), [[16, again, 16], [16, again, 16], [16, 1 << 20, 16]]);
    let weights = product([n; 3], [1, 0, 0], Some(&[16, 16]));
    assert_eq!(weights.1.steps, 4_194_304 + 30);
    assert_eq!(traffic(&weights), [[16, again, 16], [16, 1 << 20, 16], [16, 1 << 20, 16]]);
    let storage = weights.1.design.unwrap().storage(&weights.0);
    assert_eq!((storage.registers, storage.buffers), (vec![1; 3], vec![0, 0, 16 * (1024 - 16)]));
    assert_eq!((storage.preload, storage.drain), (Some(1 << 20), Some(0)));
}

#[test]
fn traffic_is_found_at_any_size() {
    let n = 1_000_000_000u128;
    let whole = product([n as i64; 3], [0, 0, 1], None);
    assert_eq!(traffic(&whole), [[n, n * n, n]; 3]);
}

/// Every value at its own site, with nothing known of how the design found them.
fn hold_against_points(system: &System, linear: &Linear, design: &Design, text: &str) {
    let (listed, layout) = (Listed::new(system), &design.layout);
    let sites = layout.sites(&system.domain).scan().unwrap();
    let point_of = |site: &[i64]| layout.point.iter().map(|form| form.at(site)).collect::<Vec<_>>();
    let sites: HashMap<Vec<i64>, Vec<i64>> =
        sites.points().map(|site| (point_of(&site), site)).collect();
    let (mut taken, mut times) = (HashSet::new(), Vec::new());
    for (n, (_, point)) in listed.values.iter().enumerate() {
        let (_, cell) = layout.place(point);
        assert_eq!(sites[point], layout.site(point), "{text}");
        let time = layout.time().at(&sites[point]) + linear.offsets[listed.variable(n)];
        assert!(taken.insert((listed.variable(n), cell, time)), "a cell is crowded\n{text}");
        times.push(time);
    }
    assert_eq!(design.steps, latency(&times), "{text}");
    let is_buffered = |variable| design.buffers.iter().any(|buffer| buffer.variable == variable);
    let is_built = |value| design.units.iter().any(|unit| unit.variable == listed.variable(value));
    for &(to, _, from) in listed.edges.iter().filter(|edge| is_built(edge.0)) {
        let [ours, theirs] = [to, from].map(|n| &listed.values[n].1);
        if layout.place(ours).0 == layout.place(theirs).0 || is_buffered(listed.variable(from)) {
            assert!(times[to] - times[from] >= i64::from(ours != theirs), "{text}");
        }
    }
}

#[test]
fn tiles_keep_the_dependences_and_crowd_no_cell() {
    let mut rng = Rng::with_seed(5);
    let mut tiled = 0;
    for (text, system) in SYSTEMS.iter().take(120).filter(|(_, system)| system.rank() <= 3) {
        let analysis = Analysis::new(system).unwrap().with_rules(RELAXED);
        let along: Vec<i64> = system.indices.iter().map(|_| rng.i64(-1..=1)).collect();
        let shape: Vec<i64> = (1..system.rank().max(2)).map(|_| rng.i64(1..=3)).collect();
        let projection = analysis.projection(&along).and_then(|u| analysis.fit(u, Some(&shape)));
        let (Ok(projection), Some(linear)) = (projection, any_linear(&analysis, Some(&along)))
        else {
            continue;
        };
        let design = match analysis.project(&linear, &projection) {
            Err(Error::Invalid(error)) if error.message.contains("tiles cannot run") => continue,
            array => array.unwrap().unwrap().design.unwrap(),
        };
        hold_against_points(system, &linear, &design, text);
        tiled += usize::from(design.layout.is_tiled());
    }
    assert!(tiled > 15, "{tiled}");
}

#[test]
fn chained_schedules_give_the_same_values() {
    let mut chained = 0;
    for (text, system) in SYSTEMS.iter() {
        let analysis = Analysis::new(system).unwrap().with_rules(RELAXED);
        let (Some(linear), Ok(inputs)) = (any_linear(&analysis, None), own_inputs(system)) else {
            continue;
        };
        let wanted = format!("{:?}", analysis.evaluate(&inputs).unwrap().faces);
        for schedule in [Schedule::Linear(linear), Schedule::Free] {
            let run = analysis.simulate(&schedule, &inputs, true).unwrap();
            assert_eq!(format!("{:?}", run.outputs.faces), wanted, "{text}");
            assert_eq!(run.footprint, analysis.liveness(&schedule).unwrap(), "{text}");
            chained += usize::from(analysis.longest_chain(&schedule).len() > 1);
        }
    }
    assert!(chained > 10, "{chained}");
}
