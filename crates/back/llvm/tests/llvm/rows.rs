//! MLIR programs, compiled by `llc` and run under qemu.

use crate::{Data, Subject, check, mlir};
use foldwork_ir::Order;

const FLOAT_KINDS: [&str; 6] = ["add", "mul", "maxnumf", "minnumf", "maximumf", "minimumf"];
const INTEGER_KINDS: [&str; 9] =
    ["add", "mul", "and", "or", "xor", "maxsi", "minsi", "maxui", "minui"];

fn subject(text: &str, order: Option<Order>, data: &[Data]) -> Subject {
    Subject {
        kernel: mlir(text, order),
        calls: data.iter().map(|data| (Vec::new(), *data)).collect(),
    }
}

#[test]
#[ignore = "needs llc-22 and qemu"]
fn every_kind_and_type_on_short_long_scalable_and_masked_rows() {
    let floats = ["f32", "f64"].into_iter().flat_map(|ty| FLOAT_KINDS.map(|kind| (ty, kind)));
    let integers =
        ["i8", "i16", "i32", "i64"].into_iter().flat_map(|ty| INTEGER_KINDS.map(|kind| (ty, kind)));
    let data = [Data::Rounding, Data::Exact, Data::Hard, Data::Hard, Data::Hard];
    let mut subjects = Vec::new();
    for (n, (ty, kind)) in floats.chain(integers).enumerate() {
        let sizes = ["3", "[4]", "70", "[3]"];
        for (m, size) in sizes.iter().enumerate() {
            let mut text = format!(
                "vector.multi_reduction <{kind}>, %x, %a [1] : vector<3x{size}x{ty}> to vector<3x{ty}>"
            );
            if (n / 6 + m) % 2 == 0 {
                text =
                    format!("vector.mask %k {{ {text} }} : vector<3x{size}xi1> -> vector<3x{ty}>");
            }
            subjects.push(subject(&format!("%r = {text}"), None, &data));
        }
    }
    check(subjects, &[128, 512]);
}

#[test]
#[ignore = "needs llc-22 and qemu"]
fn flags_columns_tables_and_scratch_memory() {
    let (rounding, exact) = ([Data::Rounding; 2], [Data::Exact; 2]);
    let one = |kind, size, flags| {
        format!(
            "%r = vector.reduction <{kind}>, %x fastmath<{flags}> : vector<{size}xf32> into f32"
        )
    };
    let columns =
        "%m = vector.multi_reduction <add>, %x, %a [0] : vector<5x[2]xf64> to vector<[2]xf64>
        %b = vector.broadcast %m : vector<[2]xf64> to vector<5x[2]xf64>
        %r = arith.subf %x, %b : vector<5x[2]xf64>";
    let integers = "%t = arith.constant dense<[0, -1, 3, -128, 9]> : vector<5xi8>
        %q = arith.divsi %x, %t : vector<5xi8>
        %u = arith.remui %x, %t : vector<5xi8>
        %s = arith.shrsi %q, %u : vector<5xi8>
        %w = arith.extsi %s : vector<5xi8> to vector<5xi32>
        %r = vector.reduction <add>, %w : vector<5xi32> into i32";
    let apart =
        "%r = vector.multi_reduction <add>, %x, %a [0, 2] : vector<9x2x11xf32> to vector<2xf32>";
    let subjects = vec![
        subject(&one("add", "100", "reassoc"), None, &exact),
        subject(&one("mul", "[4]", "reassoc"), None, &exact),
        subject(&one("maxnumf", "77", "nnan"), None, &rounding),
        subject(&one("minimumf", "[8]", "nnan"), None, &rounding),
        subject(&one("add", "[8]", "none"), Some(Order::Tree), &rounding),
        subject(columns, None, &rounding),
        subject(integers, None, &rounding),
        subject(apart, None, &rounding),
        subject(apart, Some(Order::Tree), &rounding),
        subject(
            include_str!("../../../../front/mlir/tests/mlir/programs/softmax.mlir"),
            None,
            &[Data::Rounding, Data::Hard],
        ),
    ];
    check(subjects, &foldwork_qemu::VLENS);
}
