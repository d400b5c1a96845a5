//! The built-in programs.

use crate::suite::{CATALOG, Case, FREE, Suite, Values, catalog, lmul, mlir, vlen};
use fastrand::Rng;
use foldwork_ir::{Kernel, Order, Type, tree};

/// Cases at those of `sizes` that the kernel serves. One parameter is long, and the others short.
fn cases(kernel: &Kernel, sizes: &[i64], values: Values, rng: &mut Rng) -> Vec<Case> {
    let count = kernel.params.len();
    let sizes = sizes.iter().enumerate().filter_map(|(n, &long)| {
        let long = if count > 1 { long.min(if count > 2 { 35 } else { 300 }) } else { long };
        let size = |k| if k == n % count { long } else { rng.i64(1..6) };
        let sizes: Vec<i64> = (0..count).map(size).collect();
        let params: Vec<_> = sizes.iter().map(|&size| size.into()).collect();
        let small = |id| kernel.byte_length(id, &params).is_ok_and(|bytes| bytes < 1 << 19);
        let fits = kernel.inputs().chain(kernel.outputs()).all(small);
        (kernel.check_params(&params).is_ok() && fits)
            .then(|| Case::draw(kernel, &sizes, values, rng))
    });
    sizes.collect()
}

#[test]
#[ignore = "needs qemu"]
fn every_program_in_the_catalog() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(6));
    let files = std::fs::read_dir(CATALOG).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".sure")?.to_owned())).collect();
    names.sort();
    assert!(names.iter().any(|name| name == "iamax"));
    for (n, name) in names.iter().enumerate() {
        let types = [Type::F32, Type::F64];
        for (ty, order) in [(types[n % 2], Order::Sequential), (types[1 - n % 2], Order::Tree)] {
            let kernel = catalog(name, ty, order);
            let cases = cases(&kernel, &[0, 1, 2, 4, 17, 33, 65, 131], Values::Hard, rng);
            suite.add(kernel, &[FREE, lmul([1, 8][n / 2 % 2])], cases);
        }
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn any_order_is_exact_on_small_whole_numbers() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(12));
    for name in ["gemv", "gemv_t", "matmul", "conv2d", "best_run", "running_sum", "max_drawdown"] {
        let kernel = catalog(name, Type::F32, Order::Any);
        let cases = cases(&kernel, &[1, 7, 33, 130, 131, 20_000], Values::Whole, rng);
        suite.add(kernel, &[FREE], cases);
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn lengths_around_every_strip_and_block() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(7));
    let edges = (1..=11).map(|power| 1 << power).chain([96, 192, 384, 768, 1536]);
    let sizes: Vec<i64> = edges.flat_map(|edge| [edge - 1, edge, edge + 1]).collect();
    for (name, ty, order, values) in [
        ("sum", Type::F32, Order::Tree, Values::Hard),
        ("dot", Type::F64, Order::Tree, Values::Hard),
        ("asum", Type::F32, Order::Sequential, Values::Hard),
        ("nrm2", Type::F32, Order::Any, Values::Whole),
        ("dot", Type::F64, Order::Any, Values::Whole),
        ("iamax", Type::F32, Order::Tree, Values::Hard),
    ] {
        let kernel = catalog(name, ty, order);
        let cases = cases(&kernel, &sizes, values, rng);
        suite.add(kernel, &[FREE, lmul(1), vlen(512)], cases);
    }
    suite.check();
}

#[test]
#[ignore = "needs qemu"]
fn blocks_pair_up_as_the_tree_says() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(8));
    let block = tree::BLOCK as i64;
    let rounding = |kernel: &Kernel, sizes: &[i64], rng: &mut Rng| {
        let mut case = Case::draw(kernel, sizes, Values::Whole, rng);
        // Random low bytes make every addition round, and no value special.
        case.inputs[0].chunks_mut(4).for_each(|element| rng.fill(&mut element[..2]));
        case
    };
    let kernel = catalog("sum", Type::F32, Order::Tree);
    let sizes = [block - 1, block, block + 1, 3 * block, 4 * block + 40, 7 * block - 9];
    let cases = sizes.map(|size| rounding(&kernel, &[size], rng));
    suite.add(kernel, &[FREE, lmul(2)], cases.into());
    for rows in [1, 2, 3, 5, 32, 33, 64, 65, 200, block, block + 1, 3 * block + 9] {
        let text = crate::kinds::matrix("add", "f32", [&rows.to_string(), "5"], 0, false);
        let kernel = mlir(&text, Some(Order::Tree));
        let case = rounding(&kernel, &[], rng);
        suite.add(kernel, &[FREE], vec![case]);
    }
    suite.check();
}
