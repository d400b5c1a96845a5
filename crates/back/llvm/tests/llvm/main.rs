mod catalog;
mod loops;
mod rows;
mod text;

use foldwork_diagnostic::Source;
use foldwork_ir::{Arguments, Kernel, Order, Type, Value, Verified};
use foldwork_qemu::{Call, Machine, Toolchain};
use std::collections::BTreeSet;
use std::process::Command;

fn mlir(text: &str, order: Option<Order>) -> Kernel {
    let source = Source::new("k.mlir", text);
    let lowered = foldwork_mlir::lower(&source, foldwork_mlir::Options { function: None, order });
    lowered.unwrap_or_else(|errors| panic!("{}", source.render(&errors))).kernel
}

fn module(kernel: &Verified) -> String {
    foldwork_llvm::emit(
        &foldwork_passes::pipeline::Target::Llvm.optimise(Kernel::clone(kernel)).unwrap(),
    )
}

fn analysed(kernel: Kernel) -> Verified {
    foldwork_passes::pipeline::Target::Interpreter.optimise(kernel).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Data {
    /// Sums and products of these do not round, in any order.
    Exact,
    Rounding,
    /// With ties, zeros, infinities and NaNs.
    Hard,
}

fn fill(random: &mut fastrand::Rng, ty: Type, count: usize, data: Data) -> Vec<u8> {
    let hard = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, -3.0, -3.0, 3.0];
    let few = [0; 3].map(|_| hard[random.usize(..hard.len())]);
    let mut bytes = vec![0; count * ty.bytes()];
    for n in 0..count {
        let value = match data {
            _ if ty == Type::U8 => Value::int(ty, random.i64(0..2)),
            Data::Hard if ty.is_float() => Value::float(ty, few[random.usize(..3)]),
            Data::Rounding if ty.is_float() => Value::float(ty, random.f64() * 3.0 - 1.5),
            Data::Rounding => Value::from_bits(ty, random.u64(..)),
            _ => Value::int(
                ty,
                [-1, 1, 1, -1, 1, -1, 1, 2][random.usize(..if n < 60 { 8 } else { 7 })],
            ),
        };
        value.write(&mut bytes, n);
    }
    bytes
}

struct Subject {
    kernel: Kernel,
    /// The parameters and the data of each call.
    calls: Vec<(Vec<Value>, Data)>,
}

/// Compiles every subject with one `llc`, and holds each call against the interpreter.
fn check(subjects: Vec<Subject>, vlens: &[u32]) {
    let named = |(n, subject): (usize, &Subject)| {
        analysed(Kernel { name: format!("k{n}"), ..subject.kernel.clone() })
    };
    let kernels: Vec<Verified> = subjects.iter().enumerate().map(named).collect();
    let assembly = compile(&kernels);
    let texts =
        kernels.iter().enumerate().map(|(n, it)| (&**it, if n == 0 { &*assembly } else { "" }));
    let mut random = fastrand::Rng::with_seed(7);
    for &vlen in vlens {
        let fix = |kernel: &Kernel| {
            let mut kernel = kernel.clone();
            kernel.fix_vscale(i64::from(vlen / 64));
            kernel.verify().unwrap()
        };
        let fixed: Vec<Verified> = kernels.iter().map(|kernel| fix(kernel)).collect();
        let linked: Vec<(&Kernel, &str)> =
            fixed.iter().zip(texts.clone()).map(|(k, (_, text))| (&**k, text)).collect();
        let executable = Toolchain::find().unwrap().link(&linked).unwrap().with_time_limit(60);
        let mut trials = Vec::new();
        for (n, (subject, kernel)) in subjects.iter().zip(&fixed).enumerate() {
            for (params, data) in &subject.calls {
                let mut array = |id: foldwork_ir::BufferId| {
                    let count = kernel.shape(id, params).unwrap().iter().product();
                    fill(&mut random, kernel.arena[id].ty, count, *data)
                };
                let inputs: Vec<Vec<u8>> = kernel.inputs().map(&mut array).collect();
                let found: Vec<Vec<u8>> = kernel.outputs().map(array).collect();
                let mut wanted = found.clone();
                foldwork_interp::run(kernel, &mut arguments(params, &inputs, &mut wanted)).unwrap();
                trials.push((n, params, inputs, found, wanted));
            }
        }
        let calls = trials.iter_mut().map(|(n, params, inputs, found, _)| Call {
            kernel: *n,
            arguments: arguments(params, inputs, found),
        });
        executable.run(Machine::new(vlen).unwrap(), &mut calls.collect::<Vec<_>>()).unwrap();
        for (n, params, inputs, found, wanted) in &trials {
            let kernel = &fixed[*n];
            let (found, wanted) =
                (values(kernel, kernel.outputs(), found), values(kernel, kernel.outputs(), wanted));
            let same = found.iter().zip(&wanted).all(|(a, b)| a.same(*b));
            let shown =
                || values(kernel, kernel.inputs(), inputs).into_iter().take(80).collect::<Vec<_>>();
            assert!(
                same,
                "{}\n{params:?} at VLEN {vlen}: {:?}\n{found:?} is not {wanted:?}",
                **kernel,
                shown()
            );
        }
    }
}

fn arguments<'a>(
    params: &[Value],
    inputs: &'a [Vec<u8>],
    outputs: &'a mut [Vec<u8>],
) -> Arguments<'a> {
    let (inputs, outputs) =
        (inputs.iter().map(|it| &it[..]), outputs.iter_mut().map(|it| &mut it[..]));
    Arguments { params: params.to_vec(), inputs: inputs.collect(), outputs: outputs.collect() }
}

fn values(
    kernel: &Kernel,
    ids: impl Iterator<Item = foldwork_ir::BufferId>,
    arrays: &[Vec<u8>],
) -> Vec<Value> {
    let typed = ids.map(|id| kernel.arena[id].ty).zip(arrays);
    typed.flat_map(|(ty, bytes)| (0..).map_while(move |n| Value::read(ty, bytes, n))).collect()
}

fn compile(kernels: &[Verified]) -> String {
    let modules: Vec<String> = kernels.iter().map(module).collect();
    let mut declared = BTreeSet::new();
    let lines = modules.iter().flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("declare") || declared.insert(*line));
    let folder = foldwork_cleanup::Scratch::new().unwrap();
    let path = folder.path().join("all.ll");
    std::fs::write(&path, lines.collect::<Vec<_>>().join("\n")).unwrap();
    let flags = ["-O3", "-mtriple=riscv64", "-mattr=+m,+c,+v,+d", "-target-abi=lp64d", "-o", "-"];
    let output = Command::new("llc-22").args(flags).arg(&path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let assembly = String::from_utf8(output.stdout).unwrap();
    // GNU as knows neither LLVM's newer attributes nor its way of relaxing.
    let known = assembly.lines().filter(|line| !line.contains(".attribute"));
    [".option norelax"].into_iter().chain(known).flat_map(|line| [line, "\n"]).collect()
}
