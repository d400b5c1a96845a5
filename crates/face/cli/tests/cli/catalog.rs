//! The catalog's systems of linear algebra and the like, each against a direct reference.

use crate::bench::Bench;
use serde_json::Value;

type Matrix = Vec<Vec<f64>>;

/// (M, N, K): degenerate, wide and tall.
const SIZES: [(usize, usize, usize); 3] = [(1, 1, 1), (3, 7, 2), (9, 4, 5)];

fn matrix(rows: usize, columns: usize, element: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|i| (0..columns).map(|j| element(i, j)).collect()).collect()
}

/// Eighths between -6 and 6, in no pattern that a wrong subscript could keep.
fn noise(rows: usize, columns: usize, seed: usize) -> Matrix {
    matrix(rows, columns, |i, j| ((31 * i + 17 * j + seed).pow(3) % 97) as f64 / 8.0 - 6.0)
}

fn product(a: &Matrix, b: &Matrix) -> Matrix {
    matrix(a.len(), b[0].len(), |i, j| (0..b.len()).map(|k| a[i][k] * b[k][j]).sum())
}

fn transposed(a: &Matrix) -> Matrix {
    matrix(a[0].len(), a.len(), |i, j| a[j][i])
}

/// `x * a + y * b`
fn combined(x: f64, a: &Matrix, y: f64, b: &Matrix) -> Matrix {
    matrix(a.len(), a[0].len(), |i, j| x * a[i][j] + y * b[i][j])
}

/// Well conditioned, with `diagonal` on its diagonal.
fn lower_triangle(n: usize, diagonal: f64, seed: usize) -> Matrix {
    let below = noise(n, n, seed);
    matrix(n, n, |i, j| if j < i { below[i][j] / 8.0 } else { f64::from(i == j) * diagonal })
}

/// Runs a catalog name and its options on arrays in declared order. A vector is one column.
fn run<const N: usize>(program: &str, inputs: &[&Matrix], outputs: [&str; N]) -> [Matrix; N] {
    let (bench, mut line) = (Bench::new(), format!("foldwork run {program}"));
    for (n, input) in inputs.iter().enumerate() {
        let row = |row: &Vec<f64>| row.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
        bench.write(&format!("{n}.csv"), input.iter().map(row).collect::<Vec<_>>().join("\n"));
        line += &format!(" {n}.csv");
    }
    let report = bench.json(&line);
    let row = |row: &Value| {
        let elements = row.as_array().map_or(std::slice::from_ref(row), Vec::as_slice);
        elements.iter().map(|element| element.as_f64().unwrap()).collect()
    };
    outputs.map(|name| report["outputs"][name].as_array().unwrap().iter().map(row).collect())
}

#[track_caller]
fn assert_close(actual: &Matrix, expected: &Matrix) {
    let shape = |a: &Matrix| (a.len(), a[0].len());
    assert_eq!(shape(actual), shape(expected));
    let is_close = combined(1.0, actual, -1.0, expected).concat().iter().all(|d| d.abs() < 1e-10);
    assert!(is_close, "{actual:?}\nis not\n{expected:?}");
}

#[test]
fn vector_operations() {
    for n in [1, 5, 70] {
        let (x, y) = (noise(n, 1, 1), noise(n, 1, 2));
        let [z] = run("axpy --set Alpha=-1.5", &[&x, &y], ["Z"]);
        assert_close(&z, &combined(-1.5, &x, 1.0, &y));
        let [scaled] = run("scal --set Alpha=3", &[&x], ["Y"]);
        assert_close(&scaled, &combined(3.0, &x, 0.0, &x));
        let [u, v] = run("rot --set C=0.28 --set S=0.96", &[&x, &y], ["U", "V"]);
        assert_close(&u, &combined(0.28, &x, 0.96, &y));
        assert_close(&v, &combined(0.28, &y, -0.96, &x));
    }
}

#[test]
fn products() {
    for (m, n, k) in SIZES {
        let (a, b, x, y) = (noise(m, n, 1), noise(n, k, 2), noise(m, 1, 3), noise(n, 1, 4));
        assert_close(&run("gemv", &[&a, &y], ["Y"])[0], &product(&a, &y));
        assert_close(&run("gemv_t", &[&a, &x], ["Y"])[0], &product(&transposed(&a), &x));
        assert_close(&run("matmul", &[&a, &b], ["C"])[0], &product(&a, &b));
        let [updated] = run("ger --set Alpha=0.5", &[&a, &x, &y], ["B"]);
        assert_close(&updated, &combined(1.0, &a, 0.5, &product(&x, &transposed(&y))));
    }
}

/// Each is given a product, and must find its factors, which are unique.
#[test]
fn triangular_solution_and_factors() {
    for n in [1, 2, 8] {
        let (unit, lower, x) =
            (lower_triangle(n, 1.0, 1), lower_triangle(n, 3.0, 2), noise(n, 1, 3));
        let unread = matrix(n, n, |i, j| if j > i { 99.0 } else { 0.0 });
        let with_junk = |a: &Matrix| combined(1.0, a, 1.0, &unread);
        assert_close(&run("trsv", &[&with_junk(&lower), &product(&lower, &x)], ["X"])[0], &x);

        let [l, u] = run("lu", &[&product(&unit, &transposed(&lower))], ["L", "U"]);
        assert_close(&l, &unit);
        assert_close(&u, &transposed(&lower));

        let definite = product(&lower, &transposed(&lower));
        assert_close(&run("cholesky", &[&with_junk(&definite)], ["L"])[0], &lower);
    }
}

#[test]
fn qr_is_orthonormal_times_triangular() {
    for (m, n) in [(1, 1), (4, 4), (9, 3)] {
        let a = noise(m, n, 5);
        let [q, r] = run("qr", &[&a], ["Q", "R"]);
        assert_close(&product(&q, &r), &a);
        assert_close(&product(&transposed(&q), &q), &matrix(n, n, |i, j| f64::from(i == j)));
        assert_close(&r, &matrix(n, n, |i, j| if j < i { 0.0 } else { r[i][j] }));
    }
    let singular = vec![vec![0.0, 1.0], vec![0.0, 2.0], vec![0.0, 2.0]];
    let [q, r] = run("qr", &[&singular], ["Q", "R"]);
    assert_close(&product(&q, &r), &singular);
}

#[test]
fn convolution() {
    for (m, n, p, q) in [(1, 1, 1, 1), (6, 9, 2, 4), (5, 3, 5, 2)] {
        let (x, w) = (noise(m, n, 1), noise(p, q, 2));
        let window = |i: usize, j: usize| matrix(p, q, |a, b| w[a][b] * x[i + a][j + b]);
        let expected = matrix(m - p + 1, n - q + 1, |i, j| window(i, j).concat().iter().sum());
        assert_close(&run("conv2d", &[&x, &w], ["Y"])[0], &expected);
    }
}

#[test]
fn edit_distance() {
    let symbols = |word: &str| word.bytes().map(|byte| vec![f64::from(byte)]).collect();
    let cases = [("a", "a", 0), ("a", "bcd", 3), ("kitten", "sitting", 3), ("abcdef", "bcdefa", 2)];
    for (a, b, distance) in cases {
        for (a, b) in [(a, b), (b, a)] {
            let [found] = run("edit_distance", &[&symbols(a), &symbols(b)], ["D"]);
            assert_eq!(found, [[f64::from(distance)]], "{a} to {b}");
        }
    }
}

#[test]
fn matmul_projects_onto_the_square_array() {
    for n in [1, 4, 50] {
        let sizes = format!("--set M={n} --set N={n} --set K={n}");
        let report =
            Bench::new().json(&format!("foldwork schedule matmul {sizes} --project 0,0,1"));
        assert_eq!(report["latency"], 3 * n - 2);
        assert_eq!(report["array"]["cells"], n * n);
    }
}

#[test]
fn the_manual_lists_every_spec_as_it_is() {
    let manual = include_str!("../../../../../docs/catalog.md");
    let mut rows: Vec<&str> =
        manual.lines().filter(|line| line.contains("](SURE/") && line.starts_with("| [")).collect();
    let entries = foldwork::catalog::entries().iter();
    for entry in entries.filter(|entry| entry.language() == foldwork::Language::Sure) {
        let name = entry.name();
        let link = format!("| [{name}](SURE/{name}.sure) |");
        let row = rows.iter().position(|row| row.starts_with(&link));
        let row = rows.remove(row.unwrap_or_else(|| panic!("docs/catalog.md lacks {name}")));

        let program = foldwork::Program::open(name, &Default::default()).unwrap();
        let listed = |tensors: &[foldwork::Tensor]| {
            let given = tensors.iter().filter(|tensor| !tensor.is_iota);
            given.map(|each| format!("{}{}", each.name, each.extents)).collect::<Vec<_>>().join(" ")
        };
        let (system, _) = program.call().recurrence().unwrap();
        let mut tau = String::new();
        if let Some((entries, _)) = &system.tau {
            tau = foldwork_schedule::joined(entries, ",");
            Bench::new().ok(&format!("foldwork schedule {name}"));
        }
        let (inputs, outputs) = (listed(program.inputs()), listed(program.outputs()));
        let facts = format!("| `{inputs}` | `{outputs}` | {} | {tau} |", system.rank());
        assert!(row.ends_with(&facts), "the row of {name} should end in {facts}");
    }
    assert_eq!(rows, [""; 0], "these are not in the catalog");
}
