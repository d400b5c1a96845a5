//! The assembly and the notes as a user reads them, and as other tools do.

use crate::kinds::matrix;
use crate::suite::{Case, FREE, Values, catalog, emit, finish, lmul, mlir, run_once, vlen};
use fastrand::Rng;
use foldwork_cleanup::Scratch;
use foldwork_ir::{Kernel, Order, Role, Stmt, Type};
use foldwork_qemu::{Machine, Toolchain};
use foldwork_rvv::{Error, Options};
use std::fs;
use std::process::Command;

fn count(text: &str, mnemonic: &str) -> usize {
    text.lines().filter(|line| line.split_whitespace().next() == Some(mnemonic)).count()
}

fn row(kind: &str, length: &str, order: Option<Order>) -> Kernel {
    mlir(&matrix(kind, "f32", ["1", length], 1, false), order)
}

#[test]
fn the_order_chooses_the_sum() {
    for (order, ordered, unordered) in
        [(Order::Sequential, 1, 0), (Order::Any, 0, 1), (Order::Tree, 0, 0)]
    {
        for kernel in [row("add", "32", Some(order)), catalog("asum", Type::F32, order)] {
            let text = emit(kernel, FREE).text;
            let found = (count(&text, "vfredosum.vs"), count(&text, "vfredusum.vs"));
            assert_eq!(found, (ordered, unordered), "{text}");
        }
    }
}

#[test]
fn only_any_order_fuses() {
    for order in [Order::Sequential, Order::Tree, Order::Any] {
        let text = emit(catalog("dot", Type::F32, order), FREE).text;
        assert_eq!(text.contains("vfmacc"), order == Order::Any, "{text}");
    }
}

#[test]
fn lmul_1_reduces_each_strip() {
    let article = Options { vlen: Some(256), lmul: Some(1), ..Options::default() };
    for (kind, order, mnemonic) in [
        ("maxnumf", Order::Sequential, "vfredmax.vs"),
        ("add", Order::Sequential, "vfredosum.vs"),
        ("add", Order::Any, "vfredusum.vs"),
    ] {
        let assembly = emit(row(kind, "32", Some(order)), article);
        assert_eq!(count(&assembly.text, mnemonic), 4, "{}", assembly.text);
        for part in ["4 reductions", "Seed: ", "Order: ", "NaN: "] {
            assert!(assembly.notes[0].contains(part), "{:?}", assembly.notes);
        }
        let assembly = emit(row(kind, "32", Some(order)), vlen(256));
        assert_eq!(count(&assembly.text, mnemonic), 1, "{}", assembly.text);
        assert!(assembly.notes[0].contains("m4") && assembly.notes[0].contains("1 reduction "));
    }
}

#[test]
fn only_a_propagated_nan_is_checked_for() {
    for (reduction, checks) in
        [("<maxnumf>, %v", 0), ("<maximumf>, %v", 1), ("<maximumf>, %v fastmath<nnan>", 0)]
    {
        let kernel =
            mlir(&format!("%r = vector.reduction {reduction} : vector<8xf32> into f32"), None);
        let text = emit(kernel, FREE).text;
        assert_eq!((count(&text, "vfredmax.vs"), count(&text, "vcpop.m")), (1, checks), "{text}");
    }
}

#[test]
fn pressure_lowers_lmul() {
    let note = |name| emit(catalog(name, Type::F32, Order::Any), FREE).notes.concat();
    assert!(note("dot").contains("e32, m8"));
    assert!(!note("nrm2_safe").contains("m8"));
}

#[test]
fn impossible_options_are_refused() {
    let error = |options| foldwork_rvv::emit(&finish(Kernel::new("k")), options).unwrap_err();
    assert_eq!([lmul(3), vlen(64)].map(error), [Error::Lmul(3), Error::Vlen(64)]);
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.is_empty(), "{command:?}\n{printed}");
}

#[test]
#[ignore = "needs the RISC-V cross tools and clang"]
fn both_assemblers_accept_it() {
    let mut hostile = Kernel::new("a\n.err */ b");
    let index = hostile.arena.constant(0i64);
    let name = "1 \"x\"\n.err\r.err ; .err /* \u{2028}";
    let buffer = hostile.arena.new_buffer(name, Type::I64, Vec::new(), Role::Output);
    hostile.body.push(Stmt::Store { buffer, index, value: index });
    let mut text = emit(hostile, FREE).text;
    let operations = crate::operations::all_in_lanes().into_iter();
    let generated = (0..12).map(|seed| crate::generate::kernel(&mut Rng::with_seed(seed), None));
    for (n, mut kernel) in generated.chain(operations).enumerate() {
        kernel.name = format!("k{n}");
        text += &emit(kernel, lmul(8)).text;
    }
    let (folder, tools) = (Scratch::new().unwrap(), Toolchain::find().unwrap());
    fs::write(folder.path().join("all.s"), text).unwrap();
    for mut assembler in [tools.gcc(), tools.clang().unwrap()] {
        succeed(assembler.args(["-c", "all.s"]).current_dir(folder.path()));
    }
}

#[test]
#[ignore = "needs qemu and the RISC-V cross tools"]
fn called_from_c_it_retires_what_qemus_own_trace_shows() {
    let kernel = catalog("nrm2_scaled", Type::F32, Order::Tree);
    let (folder, tools) = (Scratch::new().unwrap(), Toolchain::find().unwrap());
    let text = emit(kernel.clone(), FREE).text;
    let main = format!(
        "#include <stdint.h>\n{}\nfloat x[300] = {{3, 4}}, y;\nint main(void) {{\n\
         return fw_nrm2_scaled(300, x, &y) || y != 5; }}",
        text.lines().next().unwrap().trim_start_matches('#')
    );
    fs::write(folder.path().join("k.s"), text).unwrap();
    fs::write(folder.path().join("main.c"), main).unwrap();
    succeed(tools.gcc().args(["-static", "main.c", "k.s"]).current_dir(folder.path()));
    let mut qemu = tools.qemu(Machine::new(128).unwrap());
    // The second name of the setting is that of qemu 8.1 and later.
    qemu.envs([("QEMU_SINGLESTEP", "1"), ("QEMU_ONE_INSN_PER_TB", "1")]);
    qemu.args(["-d", "exec,nochain", "-D", "log", "./a.out"]).current_dir(folder.path());
    assert!(qemu.output().unwrap().status.success());
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    let traced = log.lines().filter(|line| line.ends_with(" fw_nrm2_scaled")).count();
    let mut input = [3f32, 4.0].map(f32::to_le_bytes).concat();
    input.resize(1200, 0);
    let case = Case { params: vec![300i64.into()], inputs: vec![input] };
    assert_eq!(run_once(&kernel, FREE, 128, &case).unwrap(), traced as u64);
}

/// Instructions retired do not vary from run to run, so their limits can be tested.
#[test]
#[ignore = "needs qemu"]
fn long_folds_retire_few_instructions() {
    let retired = |name, order| {
        let kernel = catalog(name, Type::F32, order);
        let case = Case::draw(&kernel, &[4096], Values::Whole, &mut Rng::with_seed(11));
        run_once(&kernel, FREE, 256, &case).unwrap()
    };
    for name in ["sum", "asum", "nrm2"] {
        let (any, tree) = (retired(name, Order::Any), retired(name, Order::Tree));
        assert!(any < 400 && tree <= any * 3 / 2, "{name}: {any}, {tree}");
    }
    assert!(retired("iamax", Order::Tree) < 800);
}
