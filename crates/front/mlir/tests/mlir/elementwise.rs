//! `arith` and `math`, element by element.

use crate::{evaluate, lower, run};
use foldwork_ir::{Type, Value};

const NAN: f64 = f64::NAN;

#[test]
fn integer_operations_read_signs_as_their_names_say() {
    let (a, b) = (-100i8, 3i8);
    let (ua, ub) = (a as u8, b as u8);
    let rows = [
        ("addi", a + b),
        ("subi", a - b),
        ("muli", a.wrapping_mul(b)),
        ("divsi", a / b),
        ("divui", (ua / ub) as i8),
        ("remsi", a % b),
        ("remui", (ua % ub) as i8),
        ("andi", a & b),
        ("ori", a | b),
        ("xori", a ^ b),
        ("shli", a << b),
        ("shrsi", a >> b),
        ("shrui", (ua >> ub) as i8),
        ("maxsi", b),
        ("minsi", a),
        ("maxui", a),
        ("minui", b),
    ];
    for (name, wanted) in rows {
        let found = evaluate(&format!("%r = arith.{name} %a, %b : i8"), 1, &[&[-100.0], &[3.0]]);
        let wanted = if name.ends_with("ui") { f64::from(wanted as u8) } else { wanted.into() };
        assert_eq!(found, [[wanted]], "{name}");
    }
}

#[test]
fn float_operations() {
    let rows = [
        ("arith.addf %a, %b", [6.0, NAN]),
        ("arith.subf %a, %b", [2.0, NAN]),
        ("arith.mulf %a, %b", [8.0, NAN]),
        ("arith.divf %a, %b", [2.0, NAN]),
        ("arith.maxnumf %a, %b", [4.0, -1.0]),
        ("arith.minnumf %a, %b", [2.0, -1.0]),
        ("arith.maximumf %a, %b", [4.0, NAN]),
        ("arith.minimumf %a, %b", [2.0, NAN]),
        ("arith.negf %a", [-4.0, 1.0]),
        ("math.absf %a", [4.0, 1.0]),
        ("math.sqrt %a", [2.0, NAN]),
        ("math.exp %a", [4f64.exp(), (-1f64).exp()]),
        ("math.log %a", [4f64.ln(), NAN]),
    ];
    for (text, wanted) in rows {
        let found =
            evaluate(&format!("%r = {text} : vector<2xf64>"), 1, &[&[4.0, -1.0], &[2.0, NAN]]);
        for (found, wanted) in found[0].iter().zip(wanted) {
            let near = (found / wanted - 1.0).abs() < 1e-15 || (found.is_nan() && wanted.is_nan());
            assert!(near, "{text}: {found} is not {wanted}");
        }
    }
}

#[test]
fn every_predicate_by_name() {
    let truth = |text: String, a: &[f64], b: &[f64]| -> String {
        evaluate(&text, 1, &[a, b])[0].iter().map(f64::to_string).collect()
    };
    // Less, equal, greater, unordered.
    let floats = "false 0000 oeq 0100 ogt 0010 oge 0110 olt 1000 ole 1100 one 1010 ord 1110 \
        ueq 0101 ugt 0011 uge 0111 ult 1001 ule 1101 une 1011 uno 0001 true 1111";
    for row in floats.split(' ').collect::<Vec<_>>().chunks(2) {
        let text = format!("%r = arith.cmpf {}, %a, %b : vector<4xf32>", row[0]);
        assert_eq!(truth(text, &[1.0, 2.0, 3.0, NAN], &[2.0; 4]), row[1], "{}", row[0]);
    }
    // Less, equal, greater, and less only when signed.
    let integers = "eq 0100 ne 1011 slt 1001 sle 1101 sgt 0010 sge 0110 \
        ult 1000 ule 1100 ugt 0011 uge 0111";
    for row in integers.split(' ').collect::<Vec<_>>().chunks(2) {
        let text = format!("%r = arith.cmpi {}, %a, %b : vector<4xi16>", row[0]);
        assert_eq!(truth(text, &[1.0, 2.0, 3.0, -1.0], &[2.0; 4]), row[1], "{}", row[0]);
    }
}

#[test]
fn conversions() {
    let rows = [
        ("extsi", "i8 to i32", -2.0, -2.0),
        ("extui", "i8 to i32", -2.0, 254.0),
        ("extsi", "i1 to i16", 1.0, -1.0),
        ("extui", "i1 to i16", 1.0, 1.0),
        ("trunci", "i32 to i8", 384.0, -128.0),
        ("trunci", "i32 to i1", 6.0, 0.0),
        ("sitofp", "i16 to f32", -2.0, -2.0),
        ("uitofp", "i16 to f32", -2.0, 65534.0),
        ("uitofp", "i1 to f64", 1.0, 1.0),
        ("fptosi", "f32 to i8", -2.75, -2.0),
        ("fptoui", "f32 to i8", 200.5, 200.0),
        ("extf", "f32 to f64", 0.1, f64::from(0.1f32)),
        ("truncf", "f64 to f32", 0.1, f64::from(0.1f32)),
        ("index_cast", "i32 to index", -1.0, -1.0),
        ("index_castui", "i32 to index", -1.0, 4294967295.0),
        ("bitcast", "f32 to i32", 1.0, f64::from(0x3f80_0000)),
    ];
    for (name, types, x, wanted) in rows {
        let text = format!("%r = arith.{name} %x : {types}");
        assert_eq!(evaluate(&text, 1, &[&[x]]), [[wanted]], "{text}");
    }
}

#[test]
fn select_takes_a_mask_or_one_truth_value() {
    let text = "%r = arith.select %k, %a, %b : vector<2xi1>, vector<2xf32>
        %s = arith.select %c, %a, %b : vector<2xf32>";
    let found = evaluate(text, 1, &[&[0.0, 1.0], &[1.0, 2.0], &[3.0, 4.0], &[1.0]]);
    assert_eq!(found, [[3.0, 2.0], [1.0, 2.0]]);
}

#[test]
fn constants_in_every_spelling() {
    let rows: [(&str, Type, &[u64]); 8] = [
        ("dense<0xFF800000> : vector<2xf32>", Type::F32, &[0xff80_0000; 2]),
        ("dense<[-0.0, 2.5e+00]> : vector<2xf32>", Type::F32, &[0x8000_0000, 0x4020_0000]),
        ("dense<[[255], [-128]]> : vector<2x1xi8>", Type::I8, &[255, 128]),
        ("dense<\"0x0100FEFF\"> : vector<2xi16>", Type::I16, &[1, 0xfffe]),
        ("dense<\"0x05\"> : vector<3xi1>", Type::U8, &[1, 0, 1]),
        ("-9223372036854775808 : i64", Type::I64, &[1 << 63]),
        ("0x7FF8000000000000 : f64", Type::F64, &[0x7ff8 << 48]),
        ("true", Type::U8, &[1]),
    ];
    for (text, ty, bits) in rows {
        let wanted: Vec<Value> = bits.iter().map(|bits| Value::from_bits(ty, *bits)).collect();
        assert_eq!(run(&lower(&format!("%c = arith.constant {text}")), 1, &[]), [wanted], "{text}");
    }
}
