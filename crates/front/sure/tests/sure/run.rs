//! Runs lowered kernels, and holds them against the simulator.

use crate::{parse, sets};
use fastrand::Rng;
use foldwork_ir::{
    Arguments, BufferId, Formula, Kernel, Order, Parallel, Stmt, Type, Value, Verified,
    each_stmt_mut,
};
use foldwork_native::{Compiler, Library};
use foldwork_schedule::Analysis;
use foldwork_sure::{Data, Options, Sizes, Spec, System};
use std::cell::RefCell;
use std::collections::HashMap;

/// From this try on, sizes are large enough to fill vectors.
pub(crate) const LARGE: i64 = 7;

pub(crate) type Runner = fn(&Verified, &mut Arguments) -> Result<(), String>;

pub(crate) fn interpret(kernel: &Verified, arguments: &mut Arguments) -> Result<(), String> {
    foldwork_interp::run(kernel, arguments).map_err(|error| error.to_string())
}

/// Runs every parallel loop backwards, which must change nothing.
pub(crate) fn interpret_backwards(
    kernel: &Verified,
    arguments: &mut Arguments,
) -> Result<(), String> {
    let mut kernel = Kernel::clone(kernel);
    each_stmt_mut(&mut kernel.body, &mut |stmt| {
        if let Stmt::Parallel(Parallel { range, body }) = stmt {
            let var = std::mem::replace(&mut range.index, kernel.arena.new_var("back", Type::I64));
            let formula = Formula::new(&mut kernel.arena);
            let value = (formula.term(range.start) + range.end - 1 - formula.var(range.index)).id;
            body.insert(0, Stmt::Let { var, value });
        }
    });
    interpret(&kernel.verify().unwrap(), arguments)
}

/// Splits the folds, compiles the C, and runs it on two threads.
pub(crate) fn native(kernel: &Verified, arguments: &mut Arguments) -> Result<(), String> {
    thread_local!(static BUILT: RefCell<HashMap<String, Library>> = RefCell::default());
    let mut kernel = Kernel::clone(kernel);
    foldwork_passes::pipeline::Target::Interpreter
        .passes()
        .iter()
        .for_each(|pass| (pass.run)(&mut kernel));
    let kernel = kernel.verify().unwrap();
    let build =
        |source: &String| Compiler::from_env().unwrap().with_cache(None).build(source).unwrap();
    BUILT.with_borrow_mut(|built| {
        let library = built
            .entry(foldwork_cpu::emit(
                &foldwork_passes::pipeline::Target::Cpu
                    .optimise(foldwork_ir::Kernel::clone(&kernel))
                    .unwrap(),
            ))
            .or_insert_with_key(build);
        library.call(&kernel, arguments, 2).map_err(|error| error.to_string())
    })
}

pub(crate) fn options(spec: &Spec, element: Type, order: Order) -> Options {
    let iota = spec.inputs().iter().filter(|input| matches!(input.data, Some((Data::Iota, _))));
    let iota = iota.map(|input| input.name.clone()).collect();
    Options { name: "test".into(), element, exact: None, order, iota, scalar: Vec::new() }
}

/// At the file's own sizes, in f64 and in sequential order.
pub(crate) fn lower(text: &str) -> Kernel {
    let spec = parse(text);
    spec.lower(&spec.bind(&[], &[]).unwrap(), &options(&spec, Type::F64, Order::Sequential))
        .unwrap()
}

pub(crate) fn params(spec: &Spec, sizes: &Sizes) -> Vec<Value> {
    let values = spec.parameters().iter().zip(&sizes.parameters);
    values.filter(|(parameter, _)| !parameter.derived).map(|(_, &value)| value.into()).collect()
}

/// Outputs start as garbage, since the kernel must write every element.
pub(crate) fn run(
    kernel: &Verified,
    params: &[Value],
    inputs: &[&[f64]],
    runner: Runner,
) -> Result<Vec<Vec<f64>>, String> {
    let encode = |(id, values): (BufferId, &&[f64])| {
        let ty = kernel.arena[id].ty;
        let mut bytes = vec![0; values.len() * ty.bytes()];
        values
            .iter()
            .enumerate()
            .for_each(|(n, &x)| Value::float(ty, x).write(&mut bytes, n).unwrap());
        bytes
    };
    let inputs: Vec<Vec<u8>> = kernel.inputs().zip(inputs).map(encode).collect();
    let mut outputs: Vec<Vec<u8>> =
        kernel.outputs().map(|id| vec![0x55; kernel.byte_length(id, params).unwrap()]).collect();
    let mut arguments = Arguments {
        params: params.to_vec(),
        inputs: inputs.iter().map(Vec::as_slice).collect(),
        outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
    };
    runner(kernel, &mut arguments)?;
    let decode = |(id, bytes): (BufferId, &Vec<u8>)| {
        (0..).map_while(|n| Value::read(kernel.arena[id].ty, bytes, n)).map(Value::as_f64).collect()
    };
    Ok(kernel.outputs().zip(&outputs).map(decode).collect())
}

fn data(system: &System, rng: &mut Rng) -> Vec<Data> {
    let coarse = rng.bool();
    let mut number = |_| if coarse { rng.i32(-2..=2).into() } else { rng.f64() * 4.0 - 1.0 };
    let inputs = system.inputs.iter().map(|input| match input.data {
        Some((Data::Iota, _)) => Data::Iota,
        _ => Data::Values((0..input.shape.iter().product()).map(&mut number).collect()),
    });
    inputs.collect()
}

/// Lowers a spec once, and runs that kernel at the file's sizes and at `tries` others. Where the
/// checks hold it must give the simulator's bits. Returns how many runs were compared.
pub(crate) fn compare(text: &str, tries: i64, runners: &[Runner]) -> usize {
    let (spec, mut rng) = (parse(text), Rng::with_seed(text.len() as u64));
    let kernel = lower(text).verify().unwrap_or_else(|error| panic!("{error}\n{text}"));
    let mut compared = 0;
    for attempt in -1..tries {
        let free = spec.parameters().iter().filter(|parameter| attempt >= 0 && !parameter.derived);
        let mut size = || match attempt {
            ..3 => attempt,
            LARGE.. => rng.i64(16..40),
            _ => rng.i64(0..8),
        };
        let values: Vec<(&str, i64)> =
            free.map(|parameter| (&parameter.name[..], size())).collect();
        let Ok(sizes) = spec.bind(&sets(&values), &[]) else { continue };
        let Ok(system) = spec.check(&sizes) else { continue };
        let (params, mut relowered) = (params(&spec, &sizes), None);
        if kernel.check_params(&params).is_err() {
            let options = options(&spec, Type::F64, Order::Sequential);
            relowered = Some(spec.lower(&sizes, &options).unwrap().verify().unwrap());
        }
        let (kernel, data) = (relowered.as_ref().unwrap_or(&kernel), data(&system, &mut rng));
        let expected =
            Analysis::new(&system).unwrap().evaluate(&data).unwrap().arrays(&system).unwrap();
        let arrays = data.iter().filter_map(|data| {
            if let Data::Values(values) = data { Some(&values[..]) } else { None }
        });
        let (arrays, expected) = (arrays.collect::<Vec<_>>(), format!("Ok({expected:?})"));
        for &runner in runners {
            // Debug text tells -0 from 0, and takes every NaN for one.
            let found = format!("{:?}", run(kernel, &params, &arrays, runner));
            assert!(
                found == expected,
                "{text}\n{}\nat {values:?}\nfound    {found}\nexpected {expected}",
                **kernel
            );
        }
        compared += 1;
    }
    compared
}
