//! Arrays in a real simulator, held against the interpreter and against the schedule's report.

mod arithmetic;
mod generated;

use foldwork::{Array, Call, Element, HardwareOptions, Options, Order, Precision, Program, Target};
use serde_json::Value;
use std::process::Command;

/// An input's name, and its elements.
type Data = (&'static str, Vec<u8>, Element, Vec<usize>);

fn open(text: &str, precision: Option<Precision>) -> Program {
    let mut options = Options::default();
    (options.precision, options.order, options.target) =
        (precision, Some(Order::Sequential), Target::Interp);
    Program::from_source("test.sure", text, &options).unwrap()
}

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../../{path}.sure", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn along(direction: &[i64], array: &[i64]) -> HardwareOptions {
    let mut options = HardwareOptions::default();
    options.schedule.projection = Some(direction.to_vec());
    options.schedule.array = (!array.is_empty()).then(|| array.to_vec());
    options.schedule.search = true;
    options
}

fn data<T: foldwork::Scalar>(name: &'static str, numbers: &[T], shape: &[usize]) -> Data {
    (name, bytemuck::cast_slice(numbers).to_vec(), T::ELEMENT, shape.to_vec())
}

fn call<'a>(program: &'a Program, inputs: &'a [Data]) -> Call<'a> {
    inputs.iter().fold(program.call(), |call, (name, bytes, element, shape)| {
        call.input(name, foldwork::View::from_bytes(bytes, (*element).into(), shape))
    })
}

/// With all NaNs alike.
fn numbers(array: &Array) -> Vec<String> {
    let encoding = foldwork::Encoding::from(array.element());
    array
        .bytes()
        .chunks(array.element().size())
        .map(|bytes| format!("{:?}", encoding.decode(bytes)))
        .collect()
}

/// The array must give the interpreter's bits, in the reported cycles and with the reported traffic.
/// Gives the report on it.
#[track_caller]
fn hold(program: &Program, inputs: &[Data], options: &HardwareOptions) -> Value {
    let context = format!("{:?}\n{}", options.schedule, program.text());
    let simulated = call(program, inputs)
        .simulate(options)
        .unwrap_or_else(|error| panic!("{error}\n{context}"));
    for (ours, wanted) in simulated.outputs.iter().zip(call(program, inputs).run().unwrap()) {
        let (ours, wanted) = (numbers(ours), numbers(&wanted));
        let first = ours.iter().zip(&wanted).enumerate().find(|(_, (ours, wanted))| ours != wanted);
        assert!(first.is_none() && ours.len() == wanted.len(), "{first:?}\n{context}");
    }
    let report: Value =
        serde_json::from_str(&call(program, inputs).schedule(&options.schedule).unwrap()).unwrap();
    let array = &report["array"];
    assert_eq!(array["cycles"], simulated.cycles, "{context}");
    assert!(simulated.stalls > 0 || simulated.cycles < 40);
    for seen in &simulated.traffic {
        let told = array["ports"]
            .as_array()
            .unwrap()
            .iter()
            .find(|each| each["tensor"] == *seen.tensor)
            .unwrap();
        assert_eq!(
            [&told["ports"], &told["words"]],
            [seen.ports.into(), seen.words],
            "{seen:?} {context}"
        );
        let is_late = told["ways"].as_array().unwrap().contains(&"late".into());
        let peak = told["peak"].as_u64().unwrap();
        assert!(peak == seen.peak || (is_late && peak > seen.peak), "{seen:?} {told} {context}");
    }
    array.clone()
}

/// Verilator must have nothing to say of it. With `synthesis`, Yosys must find no latch or loop.
#[track_caller]
fn inspect(program: &Program, inputs: &[Data], options: &HardwareOptions, synthesis: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.v"), call(program, inputs).verilog(options).unwrap().text)
        .unwrap();
    let quiet = |tool: &str, arguments: &[&str]| {
        let output =
            Command::new(tool).args(arguments).current_dir(folder.path()).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && said.is_empty(),
            "{said}\n{:?}\n{}",
            options.schedule,
            program.text()
        );
    };
    quiet("verilator", &["--lint-only", "-Wall", "a.v"]);
    if let Some(passes) = synthesis {
        let script = format!(
            "read_verilog a.v; hierarchy -top test_array; {passes}; check -assert; select -assert-none t:*latch* t:*LATCH*"
        );
        quiet("yosys", &["-q", "-w", "Replacing memory", "-p", &script]);
    }
}

/// Latches are inferred here, and the rest of synthesis is slow on floats.
const ELABORATE: Option<&str> = Some("proc; flatten");

#[test]
#[ignore = "needs iverilog, verilator and yosys"]
fn the_three_reductions_in_f32() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut x: Vec<f32> =
        (0..200).map(|_| (rng.f32() - 0.5) * 10f32.powi(rng.i32(-6..6))).collect();
    for name in ["asum", "nrm2", "iamax"] {
        x[70] = if name == "iamax" { f32::NAN } else { -0.0 };
        let (program, inputs) =
            (open(&read(&format!("docs/SURE/{name}")), None), [data("X", &x, &[200])]);
        for options in [along(&[1, 0], &[]), along(&[0, 1], &[3])] {
            assert_eq!(hold(&program, &inputs, &options)["cycles"], 200);
            inspect(&program, &inputs, &options, ELABORATE);
        }
    }
}

#[test]
#[ignore = "needs iverilog, verilator and yosys"]
fn a_product_of_bytes_in_every_dataflow() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut bytes = |count: usize| {
        (0..count).map(|_| [-128, 127, rng.i8(..)][rng.usize(..3)]).collect::<Vec<i8>>()
    };
    let inputs = [data("A", &bytes(7 * 9), &[7, 9]), data("B", &bytes(9 * 5), &[9, 5])];
    let program = open(&read("docs/SURE/matmul"), Some(Precision::I32));
    for direction in [[0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 1, 1], [1, -1, 0]] {
        for array in [&[][..], &[3, 2], &[4], &[16, 16]] {
            hold(&program, &inputs, &along(&direction, array));
        }
    }
    inspect(&program, &inputs, &along(&[0, 0, 1], &[3, 2]), Some("synth -noabc"));
    inspect(&program, &inputs, &along(&[1, 0, 0], &[3, 2]), Some("synth -noabc"));
}

#[test]
#[ignore = "needs iverilog, verilator and yosys"]
fn the_textbook_arrays() {
    let design = |name: &str| read(&format!("crates/tools/schedule/tests/schedule/designs/{name}"));
    for (text, direction, steps) in [
        (design("fir"), &[1, 0][..], 10),
        (design("sort"), &[1, 0], 11),
        (design("smith_waterman"), &[0, 1], 13),
        (design("far_output"), &[0, 1], 5),
        (design("global_read"), &[0, 0, 1], 4),
        (read("crates/front/sure/tests/sure/cases/ramp_distance"), &[0, 1], 12),
    ] {
        for (precision, array) in [(Precision::F32, &[][..]), (Precision::I32, &[2])] {
            let (program, mut options) = (open(&text, Some(precision)), along(direction, array));
            (options.schedule.chain, options.schedule.no_flux) = (true, true);
            let report = hold(&program, &[], &options);
            assert!(!array.is_empty() || report["steps"] == steps, "{report}\n{text}");
            inspect(&program, &[], &options, ELABORATE);
        }
    }
}

#[test]
#[ignore = "needs iverilog and verilator"]
fn nothing_to_compute_and_names_that_verilog_keeps() {
    let empty = open(&read("docs/SURE/nrm2"), None);
    hold(&empty, &[data::<f32>("X", &[], &[0])], &along(&[1, 0], &[]));
    let keywords = "input clk[3]; input live[3];
        system ((begin) | 0 <= begin < 3) { verilator(begin) = clk[begin] + reg(begin-1); reg(begin) = live[begin]; }
        input ((begin) | begin = -1) : reg(begin) = 1;
        output clk_en[3] ((begin) | 0 <= begin < 3) : clk_en[begin] = verilator(begin);
        data clk = 2; data live = {4, 5, 6};";
    let (program, options) = (open(keywords, Some(Precision::I32)), along(&[1], &[]));
    hold(&program, &[], &options);
    inspect(&program, &[], &options, None);
}
