//! Legality, latency, liveness and simulation, on generated systems.

use crate::generate::SYSTEMS;
use crate::listed::{Demand, Listed, latency};
use fastrand::Rng;
use foldwork_schedule::{Analysis, Linear, Schedule, own_inputs};

/// The analysis, the trace and the simulator must all agree with the list of times.
fn assert_costs(
    analysis: &Analysis,
    listed: &Listed,
    schedule: &Schedule,
    times: &[i64],
    text: &str,
) {
    let (system, context) = (analysis.system(), format!("{schedule:?}\n{text}"));
    let (liveness, inputs) = (listed.liveness(times), own_inputs(system).unwrap());
    assert_eq!(analysis.latency(schedule), Ok(latency(times)), "{context}");
    assert_eq!(analysis.liveness(schedule).as_ref(), Ok(&liveness), "{context}");
    let simulation = analysis.simulate(schedule, &inputs, true).unwrap();
    assert_eq!(simulation.footprint, liveness, "{context}");
    assert_eq!(simulation.outputs.faces, analysis.evaluate(&inputs).unwrap().faces, "{context}");
    let trace = analysis.trace(schedule, None).unwrap();
    assert!(trace.values.iter().map(|value| value.time).eq(times.iter().copied()), "{context}");
    let live = trace.live(system.variables.len());
    let peak = live.iter().map(|entry| entry.variables.iter().sum::<u32>()).max();
    assert_eq!(u128::from(peak.unwrap_or(0)), liveness.peak, "{context}");
}

#[test]
fn work_edges_and_values() {
    for (text, system) in &*SYSTEMS {
        let (analysis, listed) = (Analysis::new(system).unwrap(), Listed::new(system));
        assert_eq!(analysis.work(), Some(listed.values.len() as u128), "{text}");
        assert_eq!(analysis.edges(), Some(listed.edges.len() as u128), "{text}");
        let inputs = own_inputs(system).unwrap();
        let mut demand = Demand::new(system, &inputs);
        let found = analysis.evaluate(&inputs).unwrap().faces.concat();
        let wanted = demand.outputs().concat();
        // Only `exp` may differ from the platform's, by a unit in the last place.
        let tolerance = if text.contains("exp(") { f64::EPSILON } else { 0.0 };
        assert_eq!(found.len(), wanted.len());
        assert!(
            found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= tolerance * b.abs()),
            "{text}"
        );

        let trace = analysis.trace(&Schedule::Free, Some(&inputs)).unwrap();
        let edges = trace.edges.iter().map(|edge| (edge.consumer, edge.tap, edge.producer));
        assert!(edges.eq(listed.edges.iter().copied()), "{text}");
        for value in trace.values {
            assert_eq!(value.number, Some(demand.value(value.variable, value.point)), "{text}");
        }
    }
}

#[test]
fn the_free_schedule() {
    for (text, system) in &*SYSTEMS {
        let (analysis, listed) = (Analysis::new(system).unwrap(), Listed::new(system));
        assert_costs(&analysis, &listed, &Schedule::Free, &listed.free_times(), text);
    }
}

#[test]
fn linear_schedules() {
    let mut rng = Rng::with_seed(1);
    let (mut ordered, mut disordered, mut legal) = (0, 0, 0);
    for (text, system) in &*SYSTEMS {
        let (analysis, listed) = (Analysis::new(system).unwrap(), Listed::new(system));
        for round in 0..8 {
            let scale = rng.choice([1, 1, 1, 2, 1000]).unwrap();
            let mut entry = || rng.choice([-3, -1, -1, 0, 1, 1, 1, 2, 2, 70]).unwrap() * scale;
            let tau: Vec<i64> = system.indices.iter().map(|_| entry()).collect();
            let offsets = system.variables.iter().map(|_| rng.i64(-2..=2)).collect();
            let fitted = listed.earliest(&tau).filter(|_| round > 1);
            let linear = fitted.unwrap_or(Linear { tau, offsets });
            let (times, context) = (listed.times(&linear), format!("{linear:?}\n{text}"));

            let (verdict, violations) =
                (analysis.verdict(&linear).unwrap(), listed.violations(&times));
            let slacks = listed.edges.iter().map(|&(to, _, from)| times[to] - times[from]);
            assert_eq!(verdict.min_slack, slacks.min(), "{context}");
            assert_eq!(verdict.bad_faces.is_empty(), listed.keeps_flux(&linear.tau), "{context}");
            assert_eq!(verdict.violations.is_empty(), violations.is_empty(), "{context}");
            assert!(verdict.violations.iter().all(|worst| violations.contains(worst)), "{context}");
            let first = analysis.first_violations(&linear, 16).unwrap();
            assert_eq!(first, violations[..violations.len().min(16)], "{context}");

            legal += usize::from(verdict.is_legal());
            let schedule = Schedule::Linear(linear);
            if violations.is_empty() {
                assert_costs(&analysis, &listed, &schedule, &times, text);
                ordered += 1;
            } else {
                assert!(analysis.simulate(&schedule, &own_inputs(system).unwrap(), true).is_err());
                disordered += 1;
            }
        }
    }
    assert!(ordered > 300 && disordered > 300 && legal > 100, "{ordered} {disordered} {legal}");
}
