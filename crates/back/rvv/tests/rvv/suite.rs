//! Runs many kernels on many cases, with one link and one process for each machine.

use fastrand::Rng;
use foldwork_diagnostic::Source;
use foldwork_ir::{Arguments, Kernel, Order, Type, Value, Verified};
use foldwork_qemu::{Call, Error, Machine, Toolchain, VLENS};
use foldwork_rvv::{Assembly, Options};
use foldwork_sure::{Data, Spec};

pub(crate) const TYPES: [Type; 10] = {
    use Type::*;
    [F32, F64, I8, I16, I32, I64, U8, U16, U32, U64]
};

pub(crate) const FREE: Options =
    Options { vlen: None, lmul: None, any_order: false, lacks_zvfh: false };

pub(crate) const fn lmul(lmul: u32) -> Options {
    Options { lmul: Some(lmul), ..FREE }
}

pub(crate) const fn vlen(vlen: u32) -> Options {
    Options { vlen: Some(vlen), ..FREE }
}

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) params: Vec<Value>,
    pub(crate) inputs: Vec<Vec<u8>>,
}

/// How the values of a case are drawn.
#[derive(Clone, Copy)]
pub(crate) enum Values {
    /// Small whole numbers, whose sums are exact in any order.
    Whole,
    /// Powers of two that cancel in pairs, whose products are exact in any order.
    Factors,
    /// Numbers that round, with ties, zeros, infinities and NaNs in some cases.
    Hard,
}

impl Case {
    pub(crate) fn draw(kernel: &Kernel, sizes: &[i64], values: Values, rng: &mut Rng) -> Case {
        let params: Vec<Value> = sizes.iter().map(|&size| size.into()).collect();
        let input = |id| {
            let length = kernel.shape(id, &params).unwrap().iter().product();
            encode(&draw(kernel.arena[id].ty, length, values, rng))
        };
        Case { inputs: kernel.inputs().map(input).collect(), params }
    }

    pub(crate) fn blank_outputs(&self, kernel: &Kernel) -> Vec<Vec<u8>> {
        kernel
            .outputs()
            .map(|id| vec![0x5a; kernel.byte_length(id, &self.params).unwrap()])
            .collect()
    }

    pub(crate) fn arguments<'a>(&'a self, outputs: &'a mut [Vec<u8>]) -> Arguments<'a> {
        let inputs = self.inputs.iter().map(|bytes| &bytes[..]).collect();
        let outputs = outputs.iter_mut().map(|bytes| &mut bytes[..]).collect();
        Arguments { params: self.params.clone(), inputs, outputs }
    }
}

fn draw(ty: Type, length: usize, values: Values, rng: &mut Rng) -> Vec<Value> {
    const SPECIAL: [f64; 6] = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -77.0];
    let (mood, constant) = (rng.usize(..6), rng.choice(SPECIAL).unwrap());
    let value = |n: usize| match values {
        Values::Whole => Value::int(ty, rng.i64(-4..5)),
        Values::Factors if n < 12 => Value::float(ty, rng.choice([2.0, 0.5, -1.0]).unwrap()),
        Values::Factors => Value::int(ty, rng.choice([1, -1]).unwrap()),
        Values::Hard if mood == 0 => Value::float(ty, constant),
        Values::Hard if mood == 1 => Value::int(ty, rng.i64(-3..1)),
        Values::Hard if mood == 2 && rng.usize(..length) < 2 => {
            Value::float(ty, rng.choice(SPECIAL).unwrap())
        }
        Values::Hard if ty.is_float() => Value::float(ty, rng.f64() * 6.0 - 3.5),
        Values::Hard => Value::from_bits(ty, rng.u64(..) | u64::from(mood == 3)),
    };
    (0..length).map(value).collect()
}

pub(crate) fn encode(values: &[Value]) -> Vec<u8> {
    let mut bytes = vec![0; values.first().map_or(0, |value| value.ty().bytes()) * values.len()];
    (0..values.len()).for_each(|n| values[n].write(&mut bytes, n).unwrap());
    bytes
}

pub(crate) fn finish(kernel: Kernel) -> Verified {
    foldwork_passes::pipeline::Target::Interpreter.optimise(kernel).unwrap()
}

pub(crate) fn emit(kernel: Kernel, options: Options) -> Assembly {
    foldwork_rvv::emit(&foldwork_passes::pipeline::Target::Rvv.optimise(kernel).unwrap(), options)
        .unwrap()
}

pub(crate) fn mlir(text: &str, order: Option<Order>) -> Kernel {
    let source = Source::new("test.mlir", text);
    let lowered = foldwork_mlir::lower(&source, foldwork_mlir::Options { function: None, order });
    lowered.unwrap_or_else(|errors| panic!("{}", source.render(&errors))).kernel
}

pub(crate) const CATALOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/SURE");

pub(crate) fn catalog(name: &str, element: Type, order: Order) -> Kernel {
    let text = std::fs::read_to_string(format!("{CATALOG}/{name}.sure")).unwrap();
    sure(name, &text, element, order)
}

pub(crate) fn sure(name: &str, text: &str, element: Type, order: Order) -> Kernel {
    let spec = Spec::parse(&Source::new(name, text)).unwrap();
    let counting = spec.inputs().iter().filter(|input| matches!(input.data, Some((Data::Iota, _))));
    let iota = counting.map(|input| input.name.clone()).collect();
    let options = foldwork_sure::Options {
        name: name.into(),
        element,
        exact: None,
        order,
        iota,
        scalar: vec![],
    };
    spec.lower(&spec.bind(&[], &[]).unwrap(), &options).unwrap()
}

struct Program {
    /// With the size of scalable vectors fixed.
    kernel: Verified,
    text: String,
    about: String,
    vlens: Vec<u32>,
    /// A position in the suite's list of cases.
    cases: usize,
}

type Expectation = (Case, Vec<Vec<u8>>);

#[derive(Default)]
pub(crate) struct Suite {
    programs: Vec<Program>,
    cases: Vec<Vec<Expectation>>,
}

impl Suite {
    /// Each variant must give the interpreter's bits on each case.
    pub(crate) fn add(&mut self, kernel: Kernel, variants: &[Options], cases: Vec<Case>) {
        self.add_at(kernel, variants, &VLENS, cases);
    }

    /// Scalable vectors take their size from the first of `vlens`.
    pub(crate) fn add_at(
        &mut self,
        kernel: Kernel,
        variants: &[Options],
        vlens: &[u32],
        cases: Vec<Case>,
    ) {
        let oracle = finish(sized(&kernel, vlens[0]));
        let expect = |case: Case| {
            let mut outputs = case.blank_outputs(&oracle);
            foldwork_interp::run(&oracle, &mut case.arguments(&mut outputs)).unwrap();
            (case, outputs)
        };
        self.add_expecting(kernel, variants, vlens, cases.into_iter().map(expect).collect());
    }

    pub(crate) fn add_expecting(
        &mut self,
        mut kernel: Kernel,
        variants: &[Options],
        vlens: &[u32],
        cases: Vec<Expectation>,
    ) {
        assert!(!cases.is_empty(), "{} has no cases", kernel.name);
        let name = kernel.name.clone();
        for &options in variants {
            kernel.name = format!("k{}", self.programs.len());
            self.programs.push(Program {
                text: emit(kernel.clone(), options).text,
                kernel: sized(&kernel, vlens[0]).verify().unwrap(),
                about: format!("{name}, {options:?}"),
                vlens: vlens.iter().copied().filter(|&vlen| Some(vlen) >= options.vlen).collect(),
                cases: self.cases.len(),
            });
        }
        self.cases.push(cases);
    }

    /// At every VLEN; and at one, also as hardware that takes the shortest `vl` that it may.
    pub(crate) fn check(&self) {
        self.check_as(&VLENS, str::to_owned);
        self.check_as(&[256], with_halved_lengths);
    }

    pub(crate) fn check_as(&self, vlens: &[u32], rewrite: impl Fn(&str) -> String) {
        let texts: Vec<String> =
            self.programs.iter().map(|program| rewrite(&program.text)).collect();
        let kernels = self.programs.iter().map(|program| &*program.kernel);
        let linked: Vec<(&Kernel, &str)> = kernels.zip(texts.iter().map(String::as_str)).collect();
        let executable = Toolchain::find().unwrap().link(&linked).unwrap_or_else(|e| panic!("{e}"));
        let executable = executable.with_time_limit(120);
        for &vlen in vlens {
            let programs =
                self.programs.iter().enumerate().filter(|(_, p)| p.vlens.contains(&vlen));
            let runs: Vec<(usize, &Program, &Expectation)> = programs
                .flat_map(|(n, p)| self.cases[p.cases].iter().map(move |case| (n, p, case)))
                .collect();
            let mut outputs: Vec<_> =
                runs.iter().map(|(_, p, c)| c.0.blank_outputs(&p.kernel)).collect();
            let mut calls: Vec<Call> = (runs.iter().zip(&mut outputs))
                .map(|(run, outputs)| Call { kernel: run.0, arguments: run.2.0.arguments(outputs) })
                .collect();
            let fail = |run: usize, what: String| -> ! {
                let (_, Program { kernel, text, about, .. }, (case, _)) = runs[run];
                panic!(
                    "{}\n{text}\n{about}, VLEN {vlen}, sizes {:?}: {what}",
                    **kernel, case.params
                )
            };
            match executable.run(Machine::new(vlen).unwrap(), &mut calls) {
                Ok(_) => {}
                Err(Error::Fault { call, what }) => fail(call, what),
                Err(error) => panic!("{error}"),
            }
            for (run, ((_, program, (_, expected)), found)) in runs.iter().zip(&outputs).enumerate()
            {
                if let Some(what) = difference(&program.kernel, found, expected) {
                    fail(run, what);
                }
            }
        }
    }
}

pub(crate) fn sized(kernel: &Kernel, vlen: u32) -> Kernel {
    let mut kernel = kernel.clone();
    kernel.fix_vscale((vlen / 64).into());
    kernel
}

fn difference(kernel: &Kernel, found: &[Vec<u8>], expected: &[Vec<u8>]) -> Option<String> {
    let unequal = kernel.outputs().zip(found.iter().zip(expected)).filter(|(_, (a, b))| a != b);
    unequal.map(|(id, pair)| (&kernel.arena[id], pair)).find_map(|(buffer, (found, expected))| {
        let pair =
            |n| Some((n, Value::read(buffer.ty, found, n)?, Value::read(buffer.ty, expected, n)?));
        let (n, found, expected) = (0..).map_while(pair).find(|(_, a, b)| !a.same(*b))?;
        Some(format!("{}[{n}] is {found:?}, not {expected:?}", buffer.name))
    })
}

/// qemu always grants `min(AVL, VLMAX)`. This asks for `ceil(AVL / 2)` wherever hardware may grant that.
pub(crate) fn with_halved_lengths(text: &str) -> String {
    let rewrite = |line: &str| {
        let operands = line.trim().strip_prefix("vsetvli").map(|rest| rest.trim().splitn(3, ", "));
        match operands.map(Vec::from_iter).as_deref() {
            Some([granted, wanted, vtype]) if *wanted != "zero" => format!(
                "vsetvli gp, zero, {vtype}\n bgeu gp, {wanted}, 1f\n slli gp, gp, 1\n \
                 bgeu {wanted}, gp, 1f\n addi gp, {wanted}, 1\n srli gp, gp, 1\n j 2f\n\
                 1:\n mv gp, {wanted}\n2:\n vsetvli {granted}, gp, {vtype}\n"
            ),
            _ => format!("{line}\n"),
        }
    };
    text.lines().map(rewrite).collect()
}

/// Makes one call, and gives the instructions retired.
pub(crate) fn run_once(
    kernel: &Kernel,
    options: Options,
    vlen: u32,
    case: &Case,
) -> Result<u64, Error> {
    let text = emit(kernel.clone(), options).text;
    let mut outputs = case.blank_outputs(kernel);
    let call = Call { kernel: 0, arguments: case.arguments(&mut outputs) };
    Ok(Toolchain::find()?.link(&[(kernel, &text)])?.run(Machine::new(vlen)?, &mut [call])?[0])
}
