//! Sizes at which nothing can be listed, and chains too long for recursion.

use crate::{ASUM, case, system};
use foldwork_schedule::{Analysis, Error, Linear, Schedule};
use foldwork_sure::Data;

fn linear(analysis: &Analysis, tau: &[i64]) -> Schedule {
    Schedule::Linear(Linear::new(analysis.system(), tau).unwrap())
}

#[test]
fn a_chain_is_analysed_at_any_length() {
    let n = 1_000_000_000_000_000;
    let system = system(ASUM, &[("N", n as i64)]);
    let analysis = Analysis::new(&system).unwrap();
    let schedule = linear(&analysis, &[1, 1]);
    assert_eq!((analysis.work(), analysis.edges()), (Some(2 * n), Some(n - 1)));
    assert_eq!(analysis.latency(&schedule), Ok(n as u64));
    for tau in [[1, 1], [3, 1], [1000, 1]] {
        assert_eq!(analysis.liveness(&linear(&analysis, &tau)).unwrap().peak, 2);
    }
    for (schedule, limit) in [(schedule, "4000000000"), (Schedule::Free, "150000000")] {
        let refused = analysis.simulate(&schedule, &[Data::Fill(1.0)], true);
        assert!(matches!(refused, Err(Error::Limit(text)) if text.ends_with(limit)));
    }
}

#[test]
fn a_peak_may_pass_64_bits() {
    let rows = "N = 4;
        system ((i,j) | 0 <= i < N, 0 <= j < 3000) {
            s(i,j | j < 2000) = 1;
            s(i,j | j >= 2000) = s(i,j-2000);
        }";
    let system = system(rows, &[("N", 1 << 56)]);
    let analysis = Analysis::new(&system).unwrap();
    assert_eq!(analysis.liveness(&linear(&analysis, &[0, 1])).unwrap().peak, 1000 << 56);
}

#[test]
fn a_triangle_of_many_lines_has_the_peak_of_its_listed_points() {
    let pascal = "N = 700;
        system ((n,k) | 0 <= k, k <= n, n < N) { c(n,k) = c(n-1,k-1) + c(n-1,k); }
        input ((n,k) | -1 <= n < N, k = -1) : c(n,k) = 0;
        input ((n,k) | -1 <= n < N, k - n = 1) : c(n,k) = 1;";
    let system = system(pascal, &[]);
    let analysis = Analysis::new(&system).unwrap();
    // Under this tau the last reader of c(n,k) is c(n+1,k+1), three steps on.
    let mut live = [0; 2100];
    for (n, k) in (0..699).flat_map(|n| (0..=n).map(move |k| (n, k))) {
        live[2 * n + k..][..4].iter_mut().for_each(|count| *count += 1);
    }
    let peak = analysis.liveness(&linear(&analysis, &[2, 1])).unwrap().peak;
    assert_eq!(Some(peak), live.into_iter().max());
}

#[test]
fn affine_taps_on_a_pyramid_are_judged_at_any_size() {
    let n = 1_000_000_000;
    let system = system(&case("shear"), &[("N", n)]);
    let analysis = Analysis::new(&system).unwrap();
    let verdict = |tau: [i64; 3]| analysis.verdict(&Linear::new(&system, &tau).unwrap()).unwrap();
    assert!(verdict([1, 0, 0]).is_legal());
    // w(p,r,c) reads w(p-1,p,c), which under this tau is r - p - 2 steps later. An edge has p >= 1.
    assert_eq!(verdict([2, -1, 0]).min_slack, Some(2 - (n - 2)));
    let n = n as u128;
    assert_eq!(analysis.work(), Some((n - 1) * n * (2 * n - 1) / 6));
}

#[test]
fn a_product_of_order_64_has_the_published_figures() {
    let system = system(&case("product"), &[("S", 64)]);
    let analysis = Analysis::new(&system).unwrap();
    for (schedule, figures) in
        [(Schedule::Free, (365065, 127)), (linear(&analysis, &[1; 3]), (18237, 190))]
    {
        let peak = analysis.liveness(&schedule).unwrap().peak;
        assert_eq!((peak, analysis.latency(&schedule).unwrap()), figures);
    }
}

#[test]
fn a_long_chain_against_the_order_of_its_points_needs_no_stack() {
    let backwards = "N = 200000;
        system ((i) | 0 <= i < N) { s(i) = s(i+1) + 1; }
        input ((i) | i = N) : s(i) = 0;
        output S[1] ((i) | i = 0) : S[0] = s(i);";
    let system = system(backwards, &[]);
    let analysis = Analysis::new(&system).unwrap();
    assert_eq!(analysis.evaluate(&[]).unwrap().faces, [[200_000.0]]);
    for schedule in [Schedule::Free, linear(&analysis, &[-1])] {
        let simulation = analysis.simulate(&schedule, &[], true).unwrap();
        assert_eq!(
            (simulation.footprint.peak, simulation.outputs.faces),
            (2, vec![vec![200_000.0]])
        );
    }
}

#[test]
fn times_past_64_bits_are_refused_and_not_wrapped() {
    let system = system(ASUM, &[("N", 1 << 40)]);
    let analysis = Analysis::new(&system).unwrap();
    let schedule = linear(&analysis, &[1 << 40, 1]);
    assert!(matches!(analysis.latency(&schedule), Err(Error::Limit(_))));
    assert!(matches!(analysis.liveness(&schedule), Err(Error::Limit(_))));
}

#[test]
fn long_jobs_report_their_progress() {
    let system = system(ASUM, &[("N", 300_000)]);
    let reports = std::cell::RefCell::new(Vec::new());
    let record = |stage: &'static str, done: f64| reports.borrow_mut().push((stage, done));
    let analysis = Analysis::new(&system).unwrap().with_progress(&record);
    analysis.simulate(&linear(&analysis, &[1, 1]), &[Data::Iota], false).unwrap();
    let reports = reports.take();
    assert!(matches!(reports[..], [("simulating", a), ("simulating", b)] if a < b && b < 1.0));
}
