//! Systolic arrays.

use crate::generate::SYSTEMS;
use crate::listed::{Listed, dot};
use crate::{case, system};
use fastrand::Rng;
use foldwork_schedule::{Analysis, Error, Linear};
use std::collections::HashSet;

#[test]
fn a_matrix_product_gives_the_square_and_the_hexagonal_array() {
    for n in [4, 1_000_000] {
        let system = system(&case("product"), &[("S", n as i64)]);
        let (analysis, linear) =
            (Analysis::new(&system).unwrap(), Linear::new(&system, &[1; 3]).unwrap());
        let along =
            |u: [i64; 3]| analysis.project(&linear, &analysis.projection(&u).unwrap()).unwrap();
        let square = along([0, 0, 1]).unwrap();
        assert_eq!((square.cells, square.steps as u128, square.period), (n * n, 3 * n - 2, 1));
        assert!((square.utilisation() - n as f64 / (3 * n - 2) as f64).abs() < 1e-12);
        let links: Vec<_> = square.links.iter().map(|l| (&l.direction[..], l.delay)).collect();
        assert_eq!(links, [[0, 1], [1, 0], [0, 0], [0, 1], [1, 0]].each_ref().map(|d| (&d[..], 1)));
        let hexagonal = along([2, 2, 2]).unwrap();
        assert_eq!((hexagonal.cells, hexagonal.period), (3 * n * n - 3 * n + 1, 3));
        assert!(along([1, -1, 0]).is_none());
    }
}

#[test]
fn cells_are_the_lines_that_hold_a_point() {
    let mut rng = Rng::with_seed(2);
    let mut arrays = 0;
    for (text, system) in SYSTEMS.iter().take(80) {
        let (analysis, listed) = (Analysis::new(system).unwrap(), Listed::new(system));
        let mut vector = || system.indices.iter().map(|_| rng.i64(-3..=3)).collect::<Vec<_>>();
        let (linear, u) = (Linear::new(system, &vector()).unwrap(), vector());
        let Ok(projection) = analysis.projection(&u) else { continue };
        let Some(array) = analysis.project(&linear, &projection).unwrap() else {
            assert_eq!(dot(&linear.tau, &u), 0);
            continue;
        };
        // Two points lie on one line exactly if their rejections from `u` are equal.
        let line = |p: &[i64]| -> Vec<i64> {
            p.iter().zip(&u).map(|(x, along)| x * dot(&u, &u) - along * dot(p, &u)).collect()
        };
        let points: HashSet<&[i64]> = listed.values.iter().map(|(_, point)| &point[..]).collect();
        let lines: HashSet<_> = points.iter().map(|point| line(point)).collect();
        let pairs: HashSet<_> = points.iter().map(|p| (line(p), projection.cell(p))).collect();
        assert_eq!(
            [array.points, array.cells],
            [points.len(), lines.len()].map(|n| n as u128),
            "{text}"
        );
        assert_eq!(pairs.len(), lines.len(), "{u:?}\n{text}");

        let times = listed.times(&linear);
        let links: HashSet<_> = (listed.edges.iter())
            .map(|&(to, _, from)| {
                let [a, b] = [from, to].map(|n| projection.cell(&listed.values[n].1));
                let step: Vec<i64> = b.iter().zip(a).map(|(b, a)| b - a).collect();
                (listed.variable(from), listed.variable(to), step, times[to] - times[from])
            })
            .collect();
        let found = array.links.into_iter().map(|l| (l.from, l.to, l.direction, l.delay));
        assert_eq!(found.collect::<HashSet<_>>(), links, "{u:?}\n{text}");
        arrays += 1;
    }
    assert!(arrays > 40, "{arrays}");
}

#[test]
fn an_affine_system_has_no_array() {
    let system = system(&case("shear"), &[]);
    let refused = Analysis::new(&system).unwrap().projection(&[1, 0, 0]);
    assert!(matches!(refused, Err(Error::Invalid(error)) if error.labels.len() == 1));
}
