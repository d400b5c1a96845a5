//! Every answer is held against enumeration of a box.

use fastrand::Rng;
use foldwork_poly::{Affine, Constraint, Extreme, Polyhedron, Undecided};

const REACH: i64 = 4;

fn form(rng: &mut Rng, columns: usize, size: i64) -> Affine {
    let coefficients: Vec<i64> = (0..columns).map(|_| rng.i64(-size..=size)).collect();
    Affine::new(coefficients, rng.i64(-2 * size..=3 * size))
}

fn polyhedron(rng: &mut Rng, columns: usize) -> Polyhedron {
    let size = [1, 2, 5, 11][rng.usize(..4)];
    let mut constraints = Vec::new();
    for axis in Affine::identity(columns) {
        constraints.extend([Constraint::ge(&axis, -REACH), Constraint::le(&axis, REACH)]);
    }
    for _ in 0..rng.usize(..5) {
        let form = form(rng, columns, size);
        match rng.usize(..6) {
            0 => constraints.push(Constraint::equal(form, 0)),
            1 => constraints.extend([Constraint::ge(&form, 0), Constraint::le(&form, size / 2)]),
            _ => constraints.push(Constraint::ge(form, 0)),
        }
    }
    Polyhedron::new(columns, constraints)
}

fn enumerate(polyhedron: &Polyhedron) -> Vec<Vec<i64>> {
    let mut points = vec![vec![]];
    for _ in 0..polyhedron.columns() {
        let longer = |p: Vec<i64>| (-REACH..=REACH).map(move |x| [&p[..], &[x]].concat());
        points = points.into_iter().flat_map(longer).collect();
    }
    points.retain(|point| polyhedron.contains(point));
    points
}

fn for_each_case(cases: u64, test: impl Fn(&mut Rng, &Polyhedron, &[Vec<i64>])) {
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let columns = [1, 2, 2, 2, 3, 3, 3, 4][rng.usize(..8)];
        let polyhedron = polyhedron(&mut rng, columns);
        test(&mut rng, &polyhedron, &enumerate(&polyhedron));
    }
}

#[test]
fn finds_a_point_exactly_when_there_is_one() {
    for_each_case(1000, |_, polyhedron, points| match polyhedron.sample().unwrap() {
        Some(point) => assert!(points.contains(&point), "{polyhedron:?}"),
        None => assert!(points.is_empty(), "{polyhedron:?}"),
    });
}

#[test]
fn scans_in_lexicographic_order() {
    for_each_case(200, |_, polyhedron, points| {
        let scan = polyhedron.scan().unwrap();
        assert_eq!(scan.points().collect::<Vec<_>>(), points);
        assert_eq!(scan.count(50), Some(points.len() as u64).filter(|&count| count <= 50));
        assert_eq!(polyhedron.first().unwrap().as_ref(), points.first());
    });
}

#[test]
fn optimises() {
    for_each_case(200, |rng, polyhedron, points| {
        let goal = form(rng, polyhedron.columns(), 4);
        let values = || points.iter().map(|point| goal.at(point));
        assert_eq!(polyhedron.maximum(&goal).unwrap().value(), values().max());
        let least = polyhedron.minimum(&goal).unwrap();
        assert_eq!(least.value(), values().min());
        if let Extreme::At { value, point } = least {
            assert!(points.contains(&point) && goal.at(&point) == value);
        }
    });
}

#[test]
fn subtracts_simplifies_and_projects() {
    for_each_case(100, |rng, whole, points| {
        let other = polyhedron(rng, whole.columns());
        let (inside, outside): (Vec<_>, Vec<_>) =
            points.iter().cloned().partition(|p| other.contains(p));
        let mut rest: Vec<_> =
            whole.subtract([&other]).unwrap().iter().flat_map(enumerate).collect();
        rest.sort();
        assert_eq!(rest, outside);
        assert_eq!(whole.is_subset(&other).unwrap(), outside.is_empty());
        assert_eq!(enumerate(&other.gist(whole).unwrap().intersect(whole)), inside);
        let shadow = whole.eliminate([0]).unwrap();
        assert!(shadow.constraints().iter().all(|c| c.form.coefficient(0) == 0));
        assert!(points.iter().all(|point| shadow.contains(point)));
        if let Some(exact) = whole.project([0]).unwrap() {
            let floor = enumerate(&exact.and([Constraint::equal(Affine::column(0), 0)]));
            assert!(floor.iter().all(|below| points.iter().any(|point| point[1..] == below[1..])));
        }
    });
}

#[test]
fn real_points_are_not_integer_points() {
    let (a, b) = (Affine::new([11, 13], 0), Affine::new([7, -9], 0));
    let slabs = [(&a, 27, 45), (&b, -10, 4)];
    let sides =
        slabs.map(|(form, low, high)| [Constraint::ge(form, low), Constraint::le(form, high)]);
    assert_eq!(Polyhedron::new(2, sides.concat()).sample(), Ok(None));
}

#[test]
fn size_costs_nothing() {
    let (i, j) = (Affine::column(0), Affine::column(1));
    let n = 1_000_000_000_000;
    let open = Polyhedron::new(2, [Constraint::ge(&j, 0), Constraint::le(&j * 3, &i)]);
    assert_eq!(open.maximum(&j), Ok(Extreme::Unbounded));
    assert_eq!(open.scan().err(), Some(Undecided::Unbounded));
    let wedge = open.and([Constraint::lt(&i, n)]);
    assert_eq!(wedge.bounding_box(), Ok(Some(vec![(0, n - 1), (0, n / 3)])));
}

#[test]
fn overflow_is_reported() {
    let lost = Affine::column(0) * i64::MAX * 2 - Affine::column(0) * i64::MAX;
    assert!(lost.overflowed());
    assert_eq!(Polyhedron::new(1, [Constraint::ge(lost, 0)]).sample(), Err(Undecided::Overflow));
}

#[test]
fn forms_print_as_written() {
    let names = ["i", "N"];
    assert_eq!(Affine::new([-2, 1], -1).display(&names), "N - 2*i - 1");
    assert_eq!(Affine::new([-1], 0).display(&names), "-i");
    assert_eq!(Affine::from(0).display(&names), "0");
}

#[test]
fn a_scan_leaps_over_gaps() {
    let ([i, j, k], gap) = ([0, 1, 2].map(Affine::column), 1_000_000_000_000);
    let ends = [Constraint::ge(&k, 0), Constraint::le(&k, 2)];
    let planes = [Constraint::equal(i, &k * gap), Constraint::equal(j, k * -gap)];
    let scan = Polyhedron::new(3, [ends, planes].concat()).scan().unwrap();
    assert!(scan.points().eq((0..3).map(|k| vec![k * gap, -k * gap, k])));
}
