//! Operations that move elements, and the loops that come out.

use crate::{evaluate, lower};
use foldwork_ir::{BinaryOp, Expr, Stmt};

const SOFTMAX: &str = include_str!("programs/softmax.mlir");

fn outline(block: &[Stmt]) -> String {
    let word = |stmt: &Stmt| match stmt {
        Stmt::Parallel(each) => format!("each({})", outline(&each.body)),
        Stmt::Fold(fold) if fold.body.is_empty() => "fold".to_owned(),
        Stmt::Store { .. } => "store".to_owned(),
        Stmt::Alloc(_) => "alloc".to_owned(),
        other => panic!("{other:?}"),
    };
    block.iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn row_softmax_is_one_nest_and_is_right() {
    assert_eq!(outline(&lower(SOFTMAX).body), "each(fold fold each(store))");
    for vscale in [1, 2, 16] {
        let x: Vec<f64> = (0..16 * vscale).map(|n| (n * 7 % 11) as f64 - 500.0).collect();
        let found = &evaluate(SOFTMAX, vscale as i64, &[&x])[0];
        for (row, found) in x.chunks(4 * vscale).zip(found.chunks(4 * vscale)) {
            let total: f64 = row.iter().map(|x| (x + 500.0).exp()).sum();
            for (x, found) in row.iter().zip(found) {
                assert!((found * total / (x + 500.0).exp() - 1.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn a_reduction_that_an_inner_loop_needs_is_stored_once() {
    let text = "%m = vector.multi_reduction <add>, %x, %a [0] : vector<2x3xf64> to vector<3xf64>
        %b = vector.broadcast %m : vector<3xf64> to vector<2x3xf64>
        %r = arith.subf %x, %b : vector<2x3xf64>";
    assert_eq!(outline(&lower(text).body), "alloc each(fold store) each(each(store))");
    let found = evaluate(text, 1, &[&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[0.0, 0.0, 10.0]]);
    assert_eq!(found, [[-4.0, -5.0, -16.0, -1.0, -2.0, -13.0]]);
}

#[test]
fn adjacent_dimensions_are_read_without_division() {
    let kernel = lower(
        "%r = vector.multi_reduction <add>, %x, %a [3, 1, 2, 4] : vector<2x3x1x[5]x7xi32> to vector<2xi32>",
    );
    let divides = |id| matches!(kernel.arena[id], Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
    assert!(!kernel.arena.nodes_in(&kernel.body).into_iter().any(divides));
}

#[test]
fn results_may_be_arguments_constants_or_repeats() {
    let text =
        "func.func @f(%x: vector<2xi8>, %unused: f32) -> (vector<2xi8>, i8, i8, vector<2xi1>) {
        %c = arith.constant dense<[true, false]> : vector<2xi1>
        %s = vector.reduction <add>, %x : vector<2xi8> into i8
        return %x, %s, %s, %c : vector<2xi8>, i8, i8, vector<2xi1> }";
    let wanted = [vec![100.0, 100.0], vec![-56.0], vec![-56.0], vec![1.0, 0.0]];
    assert_eq!(evaluate(text, 1, &[&[100.0, 100.0], &[0.0]]), wanted);
}

#[test]
fn masks_are_made_from_bounds() {
    let text = "%m = vector.create_mask %rows, %columns : vector<2x[2]xi1>
        %c = vector.constant_mask [1, 2] : vector<2x[2]xi1>
        %z = vector.create_mask %rows : vector<i1>
        %v = vector.vscale";
    let row = [1.0, 1.0, 1.0, 0.0];
    let wanted = [[row, row].concat(), [[1.0; 4], [0.0; 4]].concat(), vec![1.0], vec![2.0]];
    assert_eq!(evaluate(text, 2, &[&[9.0], &[3.0]]), wanted);
    assert_eq!(evaluate(text, 2, &[&[-1.0], &[3.0]])[0], [0.0; 8]);
}

/// A vector held whole, as the reference holds every value.
#[derive(Clone)]
struct Dense {
    dims: Vec<usize>,
    data: Vec<i64>,
}

impl Dense {
    fn build(dims: Vec<usize>, element: impl Fn(&[usize]) -> i64) -> Dense {
        Dense { data: points(&dims).iter().map(|point| element(point)).collect(), dims }
    }

    fn at(&self, point: &[usize]) -> i64 {
        self.data[point.iter().zip(&self.dims).fold(0, |n, (at, size)| n * size + at % size)]
    }

    fn ty(&self) -> String {
        let dims: String = self.dims.iter().map(|size| format!("{size}x")).collect();
        if dims.is_empty() { "i32".to_owned() } else { format!("vector<{dims}i32>") }
    }
}

fn points(dims: &[usize]) -> Vec<Vec<usize>> {
    dims.iter().fold(vec![vec![]], |points, size| {
        points.iter().flat_map(|p| (0..*size).map(move |at| [p, &[at][..]].concat())).collect()
    })
}

/// A random operation on `values[a]`, as text and as the value that it gives.
fn operation(random: &mut fastrand::Rng, values: &[Dense], a: usize) -> Option<(String, Dense)> {
    let (x, from) = (&values[a], values[a].ty());
    let rank = x.dims.len();
    let mut axes: Vec<usize> = (0..rank).collect();
    random.shuffle(&mut axes);
    let shuffled: Vec<usize> = axes.iter().map(|axis| x.dims[*axis]).collect();
    let mut with_dims = |dims: &[usize]| {
        let fitting: Vec<usize> = (0..values.len()).filter(|n| values[*n].dims == dims).collect();
        random.choice(fitting)
    };
    let wrap = |n: i64| i64::from(n as i32);
    let (head, y) = match (a + values.len() * 5 + axes.first().unwrap_or(&0)) % 8 {
        0 | 1 => {
            let b = with_dims(&x.dims)?;
            let y = Dense::build(x.dims.clone(), |p| wrap(x.at(p) - values[b].at(p)));
            return Some((format!("arith.subi %{a}, %{b} : {from}"), y));
        }
        2 if rank < 3 => {
            let dims = [&[2], &x.dims[..]].concat().iter().map(|size| 2.max(*size)).collect();
            (format!("vector.broadcast %{a}"), Dense::build(dims, |p| x.at(&p[1..])))
        }
        _ if rank == 0 => return None,
        3 => {
            let source = |p: &[usize], axis| p[axes.iter().position(|n| *n == axis).unwrap()];
            let element = |p: &[usize]| x.at(&(0..rank).map(|n| source(p, n)).collect::<Vec<_>>());
            (format!("vector.transpose %{a}, {axes:?}"), Dense::build(shuffled, element))
        }
        4 => {
            let dims = if rank < 3 {
                [shuffled, vec![1]].concat()
            } else {
                vec![shuffled[0] * shuffled[1], shuffled[2]]
            };
            (format!("vector.shape_cast %{a}"), Dense { dims, data: x.data.clone() })
        }
        5 if a.is_multiple_of(2) => {
            let row = x.dims[0] - 1;
            let y = Dense::build(x.dims[1..].to_vec(), |p| x.at(&[&[row], p].concat()));
            return Some((format!("vector.extract %{a}[{row}] : {} from {from}", y.ty()), y));
        }
        5 => {
            let b = with_dims(&x.dims[1..])?;
            let element = |p: &[usize]| if p[0] == 0 { values[b].at(&p[1..]) } else { x.at(p) };
            let text = format!("vector.insert %{b}, %{a}[0] : {} into {from}", values[b].ty());
            return Some((text, Dense::build(x.dims.clone(), element)));
        }
        _ => {
            axes.truncate(1 + a % 2);
            let kept =
                |p: &[usize]| (0..rank).filter(|n| !axes.contains(n)).map(|n| p[n]).collect();
            let dims: Vec<usize> = kept(&x.dims);
            let b = with_dims(&dims)?;
            let all = points(&x.dims);
            let sum =
                |p: &[usize]| all.iter().filter(|q| kept(q) == p).map(|q| x.at(q)).sum::<i64>();
            let y = Dense::build(dims, |p| wrap(values[b].at(p) + sum(p)));
            (format!("vector.multi_reduction <add>, %{a}, %{b} {axes:?}"), y)
        }
    };
    Some((format!("{head} : {from} to {}", y.ty()), y))
}

#[test]
fn random_graphs_match_a_reference_that_stores_everything() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let shapes = [&[][..], &[2], &[3], &[2, 3], &[3, 2], &[2, 2], &[3, 2, 2], &[2, 1, 3]];
        let mut values = Vec::from(shapes.map(|dims| {
            let data = points(dims).iter().map(|_| random.i64(-99..99)).collect();
            Dense { dims: dims.to_vec(), data }
        }));
        let floats = |value: &Dense| value.data.iter().map(|n| *n as f64).collect::<Vec<_>>();
        let inputs: Vec<Vec<f64>> = values.iter().map(floats).collect();
        let arguments: Vec<String> =
            values.iter().enumerate().map(|(n, value)| format!("%{n}: {}", value.ty())).collect();
        let mut body = String::new();
        while values.len() < 40 {
            let recent = if random.u8(..3) > 0 { values.len() - 4 } else { 0 };
            let a = random.usize(recent..values.len());
            if let Some((text, value)) = operation(&mut random, &values, a) {
                body += &format!("%{} = {text}\n", values.len());
                values.push(value);
            }
        }
        let results = [39, 38, random.usize(..40), random.usize(30..40)];
        let names = results.map(|n| format!("%{n}")).join(", ");
        let types = results.map(|n| values[n].ty()).join(", ");
        let text = format!(
            "func.func @f({}) -> ({types}) {{\n{body}return {names} : {types}\n}}",
            arguments.join(", ")
        );
        let inputs: Vec<&[f64]> = inputs.iter().map(Vec::as_slice).collect();
        assert_eq!(evaluate(&text, 1, &inputs), results.map(|n| floats(&values[n])), "{text}");
    }
}

#[test]
fn sharing_through_transposes_does_not_multiply_the_kernel() {
    let ty = "vector<2x2x2x2x2x2xi32>";
    let mut text = String::new();
    for n in 0..300 {
        let order = if n % 2 == 0 { "1, 2, 3, 4, 5, 0" } else { "1, 0, 2, 3, 4, 5" };
        text += &format!("%t{n} = vector.transpose %v{n}, [{order}] : {ty} to {ty}\n");
        text += &format!("%v{} = arith.addi %v{n}, %t{n} : {ty}\n", n + 1);
    }
    assert!(lower(&text).arena.expr_count() < 600 * 40);
}
