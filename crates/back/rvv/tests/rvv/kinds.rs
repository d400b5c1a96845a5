//! Each kind of MLIR reduction, on each type, in each order and shape.

use crate::suite::{Case, FREE, Suite, Values, lmul, mlir, sized, vlen};
use fastrand::Rng;
use foldwork_ir::Order;
use foldwork_qemu::VLENS;

const FLOAT_KINDS: [&str; 6] = ["add", "mul", "maxnumf", "minnumf", "maximumf", "minimumf"];
const INT_KINDS: [&str; 9] = ["add", "mul", "and", "or", "xor", "maxsi", "minsi", "maxui", "minui"];

/// Each kind with each type and each order that can matter to it, and values that suit them.
fn combinations() -> Vec<(&'static str, &'static str, Order, Values)> {
    let mut all = Vec::new();
    for (kind, ty) in FLOAT_KINDS.into_iter().flat_map(|kind| [(kind, "f32"), (kind, "f64")]) {
        all.push((kind, ty, Order::Sequential, Values::Hard));
        let exact = if kind == "mul" { Values::Factors } else { Values::Whole };
        if matches!(kind, "add" | "mul") {
            all.extend([(kind, ty, Order::Tree, Values::Hard), (kind, ty, Order::Any, exact)]);
        }
    }
    for ty in ["i8", "i16", "i32", "i64"] {
        all.extend(INT_KINDS.map(|kind| (kind, ty, Order::Sequential, Values::Hard)));
    }
    all
}

/// Reduces the `axis` of a matrix.
pub(crate) fn matrix(kind: &str, ty: &str, shape: [&str; 2], axis: usize, masked: bool) -> String {
    let whole = format!("vector<{}x{}x", shape[0], shape[1]);
    let (source, result) = (format!("{whole}{ty}>"), format!("vector<{}x{ty}>", shape[1 - axis]));
    let mut op =
        format!("vector.multi_reduction <{kind}>, %v, %acc [{axis}] : {source} to {result}");
    let mut arguments = format!("%v: {source}, %acc: {result}");
    if masked {
        op = format!("vector.mask %m {{ {op} }} : {whole}i1> -> {result}");
        arguments += &format!(", %m: {whole}i1>");
    }
    format!("func.func @f({arguments}) -> {result} {{\n %r = {op}\n return %r : {result}\n}}")
}

#[test]
#[ignore = "needs qemu"]
fn fixed_vectors() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(1));
    let others = [lmul(1), vlen(256), lmul(4), vlen(1024), lmul(2), lmul(8)];
    let shapes = [("4", "4"), ("3", "33"), ("9", "100"), ("43", "7"), ("2", "1100"), ("1", "64")];
    for (n, (kind, ty, order, values)) in combinations().into_iter().enumerate() {
        let down_columns = (n % 2 == 0).then_some((["67", "37"], 0));
        let along_rows = (0..3).map(|k| shapes[(n + 2 * k + n / 6) % 6]).map(|(r, c)| ([r, c], 1));
        for (k, (shape, axis)) in along_rows.chain(down_columns).enumerate() {
            let masked = rng.usize(..4) == 0;
            let mut kernel = mlir(&matrix(kind, ty, shape, axis, masked), Some(order));
            kernel.name = format!("{kind} of {shape:?} {ty}, {order}");
            let cases = (0..3).map(|_| Case::draw(&kernel, &[], values, rng)).collect();
            suite.add(kernel, &[FREE, others[(n + k) % 6]], cases);
        }
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn scalable_vectors() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(2));
    let shapes = [(["2", "[4]"], 1), (["[2]", "[33]"], 1), (["5", "[3]"], 0)];
    for (n, (kind, ty, order, values)) in combinations().into_iter().enumerate() {
        let (shape, axis) = shapes[n % 3];
        let kernel = mlir(&matrix(kind, ty, shape, axis, n % 5 == 0), Some(order));
        for (k, vlen) in VLENS.into_iter().enumerate() {
            let cases =
                (0..2).map(|_| Case::draw(&sized(&kernel, vlen), &[], values, rng)).collect();
            let options = if (n + k) % 4 == 0 { lmul(1) } else { FREE };
            suite.add_at(kernel.clone(), &[options], &[vlen], cases);
        }
    }
    suite.check();
}
