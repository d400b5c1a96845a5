mod folds;
mod hardware;
mod stream;

use foldwork::{
    Element, ErrorKind, Format, Options, Order, Precision, Program, Target, View, catalog,
};
use std::time::Duration;

fn open(name: &str) -> Program {
    Program::open(name, &Options::default()).unwrap()
}

#[test]
fn one_kernel_serves_every_size_and_every_thread() {
    let sum = open("sum");
    let x: Vec<f64> = (0..3000).map(f64::from).collect();
    sum.call().input("X", &x).run().unwrap();
    std::thread::scope(|scope| {
        for n in [2, 5, 5, 257, 3000] {
            let (sum, x) = (&sum, &x);
            scope.spawn(move || {
                let mut total = [0.0];
                let prepared = sum.call().input("X", &x[..n]).prepare().unwrap();
                let report = prepared.run_into([bytemuck::cast_slice_mut(&mut total)]).unwrap();
                assert_eq!(total, [(n * (n - 1) / 2) as f64]);
                assert_eq!((report.compile, report.target), (Duration::ZERO, Target::Cpu));
            });
        }
    });
    assert_eq!(sum.call().input("X", &x[..0]).run().unwrap()[0].as_slice(), Some(&[0.0][..]));
}

#[test]
fn an_output_is_an_input() {
    let running = open("running_sum").call().input("X", &[1f32, 2.0, 3.0]).run().unwrap();
    let total = open("sum").call().input("X", &running[0]).run().unwrap();
    assert_eq!(total[0].as_slice(), Some(&[10f32][..]));
}

#[test]
fn the_inputs_choose_the_type() {
    let mut options = Options::default();
    options.target = Target::Interp;
    let element = |options: &Options, x: View, y: View| {
        let dot = Program::open("dot", options).unwrap();
        dot.call().input("X", x).input("Y", y).run().unwrap()[0].element()
    };
    let (single, double, whole) = (View::from(&[1f32]), View::from(&[1f64]), View::from(&[1i16]));
    assert_eq!(element(&options, single.clone(), whole.clone()), Element::F32);
    assert_eq!(element(&options, single.clone(), View::from(&[1i32])), Element::F64);
    assert_eq!(element(&options, single.clone(), double.clone().untyped()), Element::F64);
    assert_eq!(element(&options, whole.clone(), double.clone().untyped()), Element::I64);
    assert_eq!(element(&options, whole.clone(), View::from(&[0.5]).untyped()), Element::F64);
    assert_eq!(element(&options, single, double.clone()), Element::F64);
    assert_eq!(element(&options, whole.clone(), whole), Element::I64);
    options.precision = Some(Precision::F32);
    assert_eq!(element(&options, double.clone(), double), Element::F32);
}

#[test]
fn a_new_fill_is_not_mistaken_for_the_last() {
    let sum = open("sum");
    for (n, fill) in [(3, 2.0), (3, 0.5), (100_000, 0.5), (100_000, 4.0)] {
        let outputs = sum.call().set("N", n).set("X", fill).run().unwrap();
        assert_eq!(outputs[0].as_slice(), Some(&[f64::from(n) * fill][..]));
    }
}

#[test]
fn mistakes_are_errors_that_say_where_they_lie() {
    let dot = open("dot");
    let unequal = dot.call().input("X", &[1.0, 2.0]).input("Y", &[1.0]).run().unwrap_err();
    assert_eq!((unequal.kind(), unequal.inputs().len()), (ErrorKind::Usage, 2));
    for (call, message) in [
        (dot.call().input("Z", &[1.0]), "no input `Z`; it has X, Y"),
        (dot.call().set("N", 4.5), "whole number"),
        (dot.call().iota("X").set("X", 1), "given twice"),
        (dot.call().input("X", View::new(&[1.0], &[4])), "not the shape [4]"),
    ] {
        let error = call.run().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(dot.call().prepare().unwrap().run_into([&mut [0u8; 3][..]]).is_err());
    let broken = Program::from_source("a.sure", "N = ;", &Options::default()).unwrap_err();
    assert!(broken.kind() == ErrorKind::Program && broken.to_string().contains("a.sure:1:5"));
}

#[test]
fn the_emitted_signature_leaves_out_iota_and_no_setting_is_ignored() {
    let iamax = open("iamax");
    let text = iamax.call().set("N", 1 << 30).emit(Format::C).unwrap();
    assert!(text.contains("needs  N = 1073741824"), "{text}");
    assert_eq!(iamax.call().set("X", 1).emit(Format::C).unwrap_err().kind(), ErrorKind::Usage);
    assert!(text.contains("int fw_iamax(int64_t N, const double *X, int64_t *I)"), "{text}");
    assert!(iamax.call().explain().unwrap().contains(&Order::Tree.to_string()));
}

#[test]
fn every_catalog_entry_has_a_summary_and_a_name_of_its_own() {
    for entry in catalog::entries() {
        assert!(!entry.summary().is_empty(), "{}", entry.name());
        assert_eq!(foldwork::Language::of(entry.name()), entry.language(), "{}", entry.name());
    }
}
