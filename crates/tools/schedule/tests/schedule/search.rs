//! The search, against trying every small tau.

use crate::generate::SYSTEMS;
use crate::listed::{Listed, grid, latency};
use crate::{case, system};
use foldwork_schedule::{Analysis, Candidate, Goal, Schedule, Search};

fn candidates(search: Search) -> Vec<Candidate> {
    match search {
        Search::Found { candidates, is_fastest: true, .. } => candidates,
        other => panic!("{other:?}"),
    }
}

#[test]
fn finds_the_fastest_or_proves_that_there_is_none() {
    let mut outcomes = [0; 3];
    for (text, system) in SYSTEMS.iter().filter(|(_, system)| system.rank() <= 3).take(90) {
        let (analysis, listed) = (Analysis::new(system).unwrap(), Listed::new(system));
        let taus = grid(&vec![(-3, 3); system.rank()]);
        let ordered: Vec<_> = taus.iter().filter_map(|tau| listed.earliest(tau)).collect();
        let legal = ordered.iter().filter(|linear| listed.keeps_flux(&linear.tau));
        let least = legal.map(|linear| latency(&listed.times(linear))).min();
        match analysis.search(Goal::default()) {
            Search::Found { candidates, is_fastest, uncosted } => {
                assert_eq!(uncosted, 0, "{text}");
                assert!(is_fastest && candidates[0].latency <= least.unwrap_or(u64::MAX), "{text}");
                assert!(candidates[0].latency >= latency(&listed.free_times()).saturating_sub(1));
                assert!(candidates.is_sorted_by(|a, b| a.latency < b.latency && a.peak > b.peak));
                for Candidate { linear, latency: steps, peak } in candidates {
                    let times = listed.times(&linear);
                    assert!(listed.violations(&times).is_empty() && listed.keeps_flux(&linear.tau));
                    assert_eq!(
                        (steps, peak),
                        (latency(&times), Some(listed.liveness(&times).peak))
                    );
                }
                outcomes[0] += 1;
            }
            Search::OnlyFlux { linear, faces } => {
                assert!(least.is_none() && !faces.is_empty(), "{text}");
                assert!(listed.violations(&listed.times(&linear)).is_empty(), "{text}");
                outcomes[1] += 1;
            }
            Search::Impossible { taps } => {
                assert!(ordered.is_empty() && !taps.is_empty(), "{text}");
                outcomes[2] += 1;
            }
            Search::OutOfBudget => panic!("{text}"),
        }
    }
    assert!(outcomes.iter().all(|&count| count >= 3), "{outcomes:?}");
}

#[test]
fn a_read_at_the_same_point_gets_an_offset() {
    let system = system(&case("same_point"), &[]);
    let best = &candidates(Analysis::new(&system).unwrap().search(Goal::default()))[0];
    assert_eq!((&best.linear.tau, &best.linear.offsets), (&vec![1, 1], &vec![0, 1]));
    assert_eq!((best.latency, best.peak), (5, Some(4)));
}

#[test]
fn finds_a_tau_as_large_as_the_domain() {
    let raster = "N = 1000;
        system ((i,j) | 0 <= i,j < N) {
            s(i,j | j = 0) = s(i-1,N-1) + 1;
            s(i,j | j > 0) = s(i,j-1) + 1;
        }
        input ((i,j) | i = -1, 0 <= j < N) : s(i,j) = 0;
        output S[1] ((i,j) | i = N-1, N-1 <= j < N) : S[0] = s(i,j);";
    let past_64_bits = system(raster, &[("N", 1 << 32)]);
    assert_eq!(Analysis::new(&past_64_bits).unwrap().search(Goal::default()), Search::OutOfBudget);
    let system = system(raster, &[("N", 100_000)]);
    let best = &candidates(Analysis::new(&system).unwrap().search(Goal::default()))[0];
    assert_eq!((&best.linear.tau, best.latency), (&vec![100_000, 1], 10_000_000_000));
}

#[test]
fn trades_latency_for_memory() {
    let system = system(&case("product"), &[("S", 6)]);
    let analysis = Analysis::new(&system).unwrap();
    let front = candidates(analysis.search(Goal::default()));
    assert_eq!((&front[0].linear.tau, front[0].latency), (&vec![1, 1, 1], 16));
    let leanest = front.last().unwrap();
    assert!(leanest.peak.unwrap() * 2 < front[0].peak.unwrap(), "{front:?}");
    assert!(analysis.latency(&Schedule::Free).unwrap() < front[0].latency);
}

#[test]
fn keeps_to_its_goal() {
    let system = system(&case("product"), &[]);
    let analysis = Analysis::new(&system).unwrap();
    let across = analysis.search(Goal { projection: Some(&[1, -1, 0]), ..Goal::default() });
    assert!(candidates(across).iter().all(|each| each.linear.tau[0] != each.linear.tau[1]));
    let fixed = analysis.search(Goal { tau: Some(&[2, 1, 3]), ..Goal::default() });
    assert!(candidates(fixed).iter().all(|each| each.linear.tau == [2, 1, 3]));
    let backwards = analysis.search(Goal { tau: Some(&[1, 1, -1]), ..Goal::default() });
    assert!(matches!(backwards, Search::Impossible { taps } if taps.len() == 1));
}
