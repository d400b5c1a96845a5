//! Generated programs and the catalog on every target, against the interpreter.
//!
//! The judge is the kernel as the front end left it, run in order. In tree order it is the
//! interpreter's tree, which must itself agree with that kernel wherever nothing rounds. Under
//! `any`, only runs in which nothing rounds are compared.

use crate::standalone::Build;
use crate::subject::Subject;
use crate::trial::{Data, Outcome, Trial, watching_floats};
use fastrand::Rng;
use foldwork::{Element, Encoding, Format, Language, Options, Order, Precision, Target, catalog};
use foldwork_ir::{BinaryOp, Expr, Kernel, Stmt, each_stmt};
use foldwork_passes::pipeline::{Pass, Target as Pipeline};
use foldwork_stress::{self as generate, pick};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

const ALL: &[&str] =
    &["folds", "vectors", "stencils", "folds", "systems", "formulas", "locals", "catalog"];
const ARRAYS: &[&str] = &["folds", "vectors", "systems", "folds", "vectors", "catalog"];

#[test]
fn every_pass_keeps_the_result() {
    explore(ALL, 0, 48, |case| {
        let mut kernel = Kernel::clone(&case.trials[0].trial.kernel);
        let target =
            pick(&mut case.rng, &[Pipeline::Cpu, Pipeline::Cpu, Pipeline::Cpu, Pipeline::Rvv]);
        let (mut last, mut is_early) =
            (kernel.to_string(), case.subject.options.order == Some(Order::Tree));
        for Pass { name, run } in target.passes() {
            run(&mut kernel);
            let verified = kernel.clone().verify().unwrap_or_else(|why| panic!("{name}: {why}"));
            // Until the folds are split, the interpreter follows no tree.
            is_early &= name != "folds";
            if !is_early && std::mem::replace(&mut last, kernel.to_string()) != last {
                case.served().for_each(|each| each.judge(name, each.trial.interpret(&verified)));
            }
            if ["folds", target.passes().last().unwrap().name].contains(&name) {
                let parsed = last
                    .parse::<Kernel>()
                    .and_then(Kernel::verify)
                    .unwrap_or_else(|why| panic!("{why}\n{last}"));
                case.served()
                    .take(1)
                    .for_each(|each| each.judge("its text", each.trial.interpret(&parsed)));
            }
        }
    });
}

#[test]
fn the_cpu_agrees_on_any_number_of_threads() {
    explore(ALL, 1, 12, |case| {
        let [one, many] = [1, pick(&mut case.rng, &[2, 3, 7])]
            .map(|threads| case.subject.open(|options| options.threads = Some(threads)));
        for each in &case.trials {
            each.judge("one thread", one.run(&each.trial));
            each.judge("threads", many.run(&each.trial));
        }
        // Threads and streaming stores start on more work than a quick run can interpret.
        let is_any = case.subject.options.order == Some(Order::Any);
        let is_judged = std::env::var("FOLDWORK_ROUNDS").is_ok() && case.rng.u8(..12) == 0;
        let kinds = [Data::Signs, Data::Rounding, Data::Planted];
        let data = pick(&mut case.rng, &kinds[..if is_any { 1 } else { 3 }]);
        let Some(trial) = case.subject.trial(&mut case.rng, 2_400_000, data) else { return };
        let alone = one.run(&trial);
        let large = if is_judged {
            Judged::new(case.subject, trial)
        } else {
            Judged {
                wanted: (!is_any).then(|| alone.clone()),
                trial,
                loose: false,
                exact: false,
                compared: Cell::default(),
            }
        };
        large.judge("one thread", alone);
        large.judge("threads", many.run(&large.trial));
    });
}

#[test]
#[ignore = "needs qemu-riscv64 and binutils for RISC-V"]
fn rvv_agrees() {
    explore(ARRAYS, 2, 12, |case| {
        let rvv = case.subject.open(|options| options.target = Target::Rvv);
        case.trials.iter().for_each(|each| each.judge("rvv", rvv.run(&each.trial)));
    });
}

/// The GPU has no `f64`, and promises no bits where an operation rounds.
#[test]
#[ignore = "needs Vulkan"]
fn the_gpu_agrees_where_nothing_rounds() {
    explore(ALL, 6, 12, |case| {
        if case.trials[0].trial.kernel.to_string().contains("f64") {
            return;
        }
        let gpu = case.subject.open(|options| options.target = Target::Gpu);
        for each in case.trials.iter().filter(|each| each.exact) {
            match gpu.run(&each.trial) {
                Err(why) if why.contains("the GPU's limit") => {}
                found => each.judge("gpu", found),
            }
        }
    });
}

#[test]
#[ignore = "needs clang-22, gcc for RISC-V and qemu-riscv64"]
fn llvm_ir_agrees() {
    explore(ARRAYS, 3, 3, |case| {
        let vlen = case.subject.options.vlen.unwrap_or(128);
        case.build(Build {
            format: Format::Llvm,
            compiler: "clang-22 --target=riscv64-linux-gnu -march=rv64gcv -O1 -w -static".into(),
            launcher: format!("qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen={vlen}"),
        });
    });
}

#[test]
#[ignore = "needs gcc and clang with their sanitizers"]
fn emitted_c_is_clean_under_sanitizers() {
    explore(ALL, 4, 4, |case| {
        let cc = ["gcc", "clang"][(case.seed + case.seed / ALL.len() as u64) as usize % 2];
        let machines = ["-march=native", "", "-march=native -mno-avx512f"];
        let machine =
            pick(&mut case.rng, &machines[..2 + usize::from(cfg!(target_arch = "x86_64"))]);
        let checks = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all";
        let compiler = format!("{cc} -O1 {machine} {checks}");
        case.build(Build { format: Format::C, compiler, launcher: String::new() });
    });
}

#[test]
#[ignore = "needs gcc for aarch64 and qemu-aarch64"]
fn aarch64_gives_the_same_bits() {
    explore(ALL, 5, 5, |case| {
        let compiler = "aarch64-linux-gnu-gcc -O2 -static".into();
        case.build(Build { format: Format::C, compiler, launcher: "qemu-aarch64".into() });
    });
}

#[test]
#[ignore = "needs gcc and qemu for RISC-V and for POWER"]
fn riscv_and_power_give_the_same_bits() {
    explore(ALL, 11, 4, |case| {
        let machines = [("riscv64", "riscv64"), ("powerpc64le", "ppc64le")];
        let (gcc, qemu) = machines[(case.seed + case.seed / ALL.len() as u64) as usize % 2];
        let compiler = format!("{gcc}-linux-gnu-gcc -O2 -static");
        case.build(Build { format: Format::C, compiler, launcher: format!("qemu-{qemu}") });
    });
}

/// Gives `check` a program for each seed, and fails with all that it finds. `FOLDWORK_ROUNDS` and
/// `FOLDWORK_SEED` replace the number of seeds and the first.
fn explore(kinds: &[&str], test: u64, rounds: u64, check: impl Fn(&mut Case)) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = setting("FOLDWORK_SEED", test * 24_000_000);
    let (mut failed, mut compared) = (Vec::new(), 0);
    for seed in first..first + setting("FOLDWORK_ROUNDS", rounds) {
        let mut rng = Rng::with_seed(!seed);
        let subject = subject(kinds[seed as usize % kinds.len()], seed, &mut rng);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut case = Case::new(seed, &subject, rng);
            if !case.trials.is_empty() {
                check(&mut case);
            }
            case.trials.iter().filter(|each| each.compared.get()).count()
        }));
        compared += outcome.unwrap_or_else(|_| {
            let Subject { file, text, options, encoding } = &subject;
            eprintln!("FOLDWORK_SEED={seed}: {file}, {options:?}, {encoding:?}\n{text}");
            failed.push(seed);
            0
        });
    }
    eprintln!("{compared} runs were compared");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(compared > 0);
}

fn subject(kind: &str, seed: u64, rng: &mut Rng) -> Subject {
    let (file, text) = match kind {
        "folds" => ("test.sure", generate::folds(seed)),
        "systems" => ("test.sure", generate::System::new(seed, 2000).text()),
        "vectors" => ("test.mlir", generate::vectors(seed)),
        "stencils" => ("test.mfg", generate::stencils(seed)),
        "locals" => ("test.mfg", generate::locals(seed)),
        "formulas" => ("test.mfg", generate::formulas(seed)),
        _ => {
            let specs = catalog::entries().iter().filter(|it| it.language() == Language::Sure);
            let entry = pick(rng, &specs.collect::<Vec<_>>());
            ("test.sure", entry.text().to_owned())
        }
    };
    let mut options = Options::default();
    options.order = Some(pick(rng, &[Order::Sequential, Order::Tree, Order::Tree, Order::Any]));
    options.vlen = Some(pick(rng, &[128, 128, 256, 512]));
    options.lmul = pick(rng, &[None, None, None, Some(1), Some(2)]);
    let (precision, own) =
        pick(rng, &[(Precision::F32, Element::F32), (Precision::F64, Element::F64)]);
    options.precision = file.ends_with(".sure").then_some(precision);
    let mut encoding = Encoding::from(own);
    if rng.u8(..6) == 0 {
        use Element::*;
        let element = pick(rng, &[I8, I16, I32, I64, U8, U32, U64, F16, F32, F64]);
        encoding = Encoding { element, swapped: element.size() > 1 && rng.u8(..4) == 0 };
    }
    Subject { file: file.to_owned(), text, options, encoding }
}

struct Case<'a> {
    seed: u64,
    subject: &'a Subject,
    trials: Vec<Judged>,
    rng: Rng,
}

struct Judged {
    trial: Trial,
    /// None if the order allows many results.
    wanted: Option<Outcome>,
    loose: bool,
    /// No operation rounds, whatever the order.
    exact: bool,
    compared: Cell<bool>,
}

impl<'a> Case<'a> {
    fn new(seed: u64, subject: &'a Subject, mut rng: Rng) -> Case<'a> {
        use Data::*;
        let long = pick(&mut rng, &[Rounding, Whole, Planted]);
        let plan = match subject.options.order {
            Some(Order::Any) => {
                [(2000, Whole), (200, Whole), (40, Whole), (2000, Signs), (26_000, Signs)]
            }
            _ => [(2000, Rounding), (300, Hard), (40, Whole), (2000, Planted), (26_000, long)],
        };
        let trials =
            plan.into_iter().filter_map(|(points, data)| subject.trial(&mut rng, points, data));
        let judged = trials.map(|trial| Judged::new(subject, trial));
        Case { seed, subject, trials: judged.collect(), rng }
    }

    /// The trials that the first one's kernel takes.
    fn served(&self) -> impl Iterator<Item = &Judged> {
        let kernel = &self.trials[0].trial.kernel;
        self.trials.iter().filter(|each| kernel.check_params(&each.trial.params).is_ok())
    }

    fn build(&self, build: Build) {
        let first = &self.trials[0].trial;
        let code = self.subject.open(|_| ()).emit(first, build.format).unwrap();
        // qemu 7.2 aborts on the instruction that LLVM picks to truncate a vector of floats.
        if build.format == Format::Llvm && code.contains("fpto") {
            return;
        }
        let trials: Vec<&Trial> = self.served().map(|each| &each.trial).collect();
        for (each, found) in self.served().zip(build.run(&first.kernel, &code, &trials)) {
            each.judge(&build.compiler, found);
        }
    }
}

impl Judged {
    fn new(subject: &Subject, trial: Trial) -> Judged {
        let order = subject.options.order;
        let (plain, exact) = watching_floats(|| trial.interpret(&trial.kernel));
        // A zero keeps a product from overflowing in order, but not in another grouping.
        let may_overflow = order == Some(Order::Any) && has_float_product(&trial.kernel);
        let exact =
            exact && (trial.data == Data::Signs || trial.data == Data::Whole && !may_overflow);
        let wanted = (exact || order == Some(Order::Sequential)).then_some(plain);
        let mut each = Judged {
            trial,
            wanted,
            loose: order == Some(Order::Any),
            exact,
            compared: Cell::default(),
        };
        if order == Some(Order::Tree) {
            let found = subject.open(|options| options.target = Target::Interp).run(&each.trial);
            each.judge("the interpreter's tree", found.clone());
            (each.wanted, each.compared) = (Some(found), Cell::default());
        }
        each
    }

    fn judge(&self, how: &str, found: Outcome) {
        let Judged { trial, wanted, loose, .. } = self;
        self.compared.set(matches!(wanted, Some(Ok(_))));
        let difference = trial.difference(&found, wanted.as_ref().unwrap_or(&found), *loose);
        if let Some(difference) = difference {
            panic!("{how}: {difference}, at {:?} on {:?} data", trial.params, trial.data);
        }
    }
}

fn has_float_product(kernel: &Kernel) -> bool {
    let (arena, mut found) = (&kernel.arena, false);
    each_stmt(&kernel.body, &mut |stmt| {
        let Stmt::Fold(fold) = stmt else { return };
        found |= fold.states.iter().any(|state| {
            arena[state.var].ty.is_float()
                && matches!(arena[state.next], Expr::Binary(BinaryOp::Mul, a, b)
                    if [a, b].iter().any(|&factor| arena.as_var(factor) == Some(state.var)))
        });
    });
    found
}
