//! The ways in which one program may be written.

use crate::{evaluate, lower, lower_with, random_inputs, run};
use foldwork_mlir::Options;
use std::io::Write;
use std::process::{Command, Stdio};

const ASSORTED: &str = include_str!("programs/assorted.mlir");

#[test]
fn bare_operations_are_a_program() {
    let text = "\
%top = vector.multi_reduction maxnumf, %x, %low  [1] : vector<2x2xf32> to vector<2xf32>
%total = vector.multi_reduction add,   %y, %start [1] : vector<2x2xf32> to vector<2xf32>";
    let kernel = lower(text);
    let names: Vec<&str> =
        kernel.inputs().chain(kernel.outputs()).map(|id| &*kernel.arena[id].name).collect();
    assert_eq!(names, ["x", "low", "y", "start", "result0", "result1"]);
    assert_eq!(kernel.symbol(), "fw_test");
    let inputs: [&[f64]; 4] =
        [&[-8.0, -3.0, 1.0, 2.0], &[-9.0, 5.0], &[5.0, 6.0, 0.0, 1.0], &[100.0, 0.0]];
    assert_eq!(evaluate(text, 1, &inputs), [[-3.0, 5.0], [111.0, 1.0]]);
}

#[test]
fn a_function_is_chosen_by_name_and_others_may_be_unsupported() {
    let text = "func.func @main(%m: memref<4xf32>) { %0 = func.call @g() : () -> f32\n return }
        func.func @\"row max\"(%x: f32) -> f32 { return %x : f32 }";
    let choose = |function| lower_with(text, Options { function, order: None });
    assert_eq!(choose(Some("row max")).unwrap().kernel.name, "row max");
    assert!(choose(None).unwrap_err().contains("choose with --func: main, row max"));
    assert!(choose(Some("other")).unwrap_err().contains("no function `@other`"));
    assert!(choose(Some("main")).unwrap_err().contains("`func.call`"));
}

#[test]
fn editors_do_not_change_the_meaning() {
    let wanted = lower(ASSORTED).to_string();
    let saved = [
        format!("\u{feff}{}", ASSORTED.replace('\n', "\r\n")),
        ASSORTED.replace('\n', "\r"),
        ASSORTED.replace(' ', "\u{a0}"),
        ASSORTED.replace("  ", "\t").replace('\n', " // é\n\n"),
    ];
    for text in saved {
        assert_eq!(lower(&text).to_string(), wanted);
    }
}

fn mlir_opt(text: &str, flags: &[&str]) -> String {
    let mut command = Command::new("mlir-opt-22");
    let mut child =
        command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// Long constants are printed in hexadecimal, and the generic form numbers the predicates.
fn constants_and_predicates() -> String {
    let list = |element: fn(i32) -> String| (0..104).map(element).collect::<Vec<_>>().join(", ");
    let (floats, bits) =
        (list(|n| format!("{}.0", n % 19 - 9)), list(|n| (n % 3 == 0).to_string()));
    let (ty, mask) = ("vector<104xf32>", "vector<104xi1>");
    let mut body = format!(
        "%c = arith.constant dense<[{floats}]> : {ty}
         %0 = arith.constant dense<[{bits}]> : {mask}
         %nan = arith.constant dense<0x7FC00000> : {ty}
         %y = arith.select %0, %nan, %c : {mask}, {ty}\n"
    );
    let floats = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(' ');
    let integers = "eq ne slt sle sgt sge ult ule ugt uge".split(' ');
    let floats = floats.map(|name| format!("cmpf {name}, %x, %y : {ty}"));
    let integers = integers.map(|name| format!("cmpi {name}, %i, %j : vector<104xi8>"));
    for (n, text) in floats.chain(integers).enumerate() {
        body += &format!("%{} = arith.{text}\n", n + 1);
    }
    let names = (0..27).map(|n| format!("%{n}")).collect::<Vec<_>>().join(", ");
    let types = [mask; 27].join(", ");
    format!(
        "func.func @f(%x: {ty}, %i: vector<104xi8>, %j: vector<104xi8>) -> ({types}) {{
           {body} return {names} : {types} }}"
    )
}

#[test]
#[ignore = "needs mlir-opt-22"]
fn reads_what_mlir_opt_prints() {
    let rows = "--lower-vector-multi-reduction=lowering-strategy=inner-reduction";
    let forms: [&[&str]; 5] = [
        &["--mlir-print-debuginfo"],
        &["--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope"],
        &["--canonicalize"],
        &[rows],
        &[rows, "--canonicalize", "--mlir-print-op-generic"],
    ];
    for text in [ASSORTED, include_str!("programs/softmax.mlir"), &constants_and_predicates()] {
        let kernel = lower(text);
        let inputs = random_inputs(&kernel, 2);
        for flags in forms {
            let printed = mlir_opt(text, flags);
            assert_eq!(run(&lower(&printed), 2, &inputs), run(&kernel, 2, &inputs), "{printed}");
        }
    }
}
