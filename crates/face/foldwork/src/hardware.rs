//! A recurrence system's systolic array as Verilog, and its simulation.

use crate::array::{Layout, element_of, encoding_to_ir};
use crate::language::{Purpose, Request, Supply};
use crate::{
    Array, Call, Element, Error, Number, Options, Order, Precision, Program, Report,
    ScheduleOptions, Target, integers,
};
use foldwork_diagnostic::Diagnostic;
use foldwork_ir::{Stored, Type, Value};
use foldwork_schedule::Question;
use foldwork_sure::{System, Tensor, Typing};
use foldwork_verilog::{Blueprint, Moved, Port, Verilog};
use std::time::Instant;

const UNGUARDED: &str = "the array has the textbook's equations, which can overflow or underflow where the other targets do not";

/// Which array to build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HardwareOptions {
    /// It needs a projection. Without a tau here or in the program, the fastest is searched for.
    pub schedule: ScheduleOptions,
    /// How some inputs and outputs are stored, which is the width of their ports.
    pub stored: Vec<(String, Element)>,
}

/// An array as synthesisable Verilog.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Circuit {
    /// One file, which begins with the description of its ports.
    pub text: String,
    /// The clock cycles of a run that is never stalled.
    pub cycles: u64,
    /// What the user should know, each beginning with `note:`.
    pub notes: Vec<String>,
}

/// What came of running an array in a simulator.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulated {
    /// In declared order.
    pub outputs: Vec<Array>,
    /// Its time in the kernel is the simulator's, with that of building it.
    pub report: Report,
    /// The clock cycles that the array took, not counting stalls.
    pub cycles: u64,
    /// The cycles in which the test bench stalled it, at random.
    pub stalls: u64,
    /// `iverilog` or `verilator`.
    pub simulator: &'static str,
    /// For each tensor that has ports, inputs first.
    pub traffic: Vec<Traffic>,
    /// What the user should know, each beginning with `warning:`.
    pub warnings: Vec<String>,
}

/// What the test bench saw of one tensor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Traffic {
    /// As declared.
    pub tensor: String,
    /// Each moves at most a word in a step.
    pub ports: u32,
    /// All that they moved.
    pub words: u64,
    /// The most in one step.
    pub peak: u64,
}

/// A call's array, and what it was built from.
struct Built {
    verilog: Verilog,
    system: System,
    /// How each input is stored, unless it is `iota`.
    inputs: Vec<Option<Type>>,
    /// For each input, whether a number that its port cannot hold is an error.
    must_fit: Vec<bool>,
    outputs: Vec<Type>,
    /// Whether an integer that overflows is an error.
    is_exact: bool,
    /// Whether the other targets run other equations, which keep floats in range.
    is_unguarded: bool,
}

impl Call<'_> {
    /// The Verilog of a `.sure` program's array, at the sizes of this call. It needs no data.
    ///
    /// ```
    /// use foldwork::{Element, HardwareOptions, Options, Program};
    ///
    /// let mut options = HardwareOptions::default();
    /// options.schedule.projection = Some(vec![0, 0, 1]);
    /// options.stored = vec![("A".into(), Element::I8), ("B".into(), Element::I8), ("C".into(), Element::I32)];
    /// let circuit = Program::open("matmul", &Options::default())?.call().verilog(&options)?;
    /// assert!(circuit.cycles == 10 && circuit.text.contains("module matmul_cell"));
    /// # Ok::<(), foldwork::Error>(())
    /// ```
    pub fn verilog(self, options: &HardwareOptions) -> Result<Circuit, Error> {
        let Built { verilog, system, inputs, is_unguarded, .. } = self.build(options)?;
        let counted = system.inputs.iter().zip(inputs).filter(|(_, stored)| stored.is_none());
        let note = |(Tensor { name, .. }, _): (&Tensor, _)| {
            format!(
                "note: `{name}` is iota, so the array counts it and has no port for it; `--type {name}=TYPE` gives it one"
            )
        };
        let notes =
            counted.map(note).chain(is_unguarded.then(|| format!("note: {UNGUARDED}"))).collect();
        Ok(Circuit { text: verilog.text, cycles: verilog.cycles, notes })
    }

    /// Runs that array on the call's data, in Icarus Verilog or Verilator. The results have the bits
    /// of [`Order::Sequential`].
    pub fn simulate(self, options: &HardwareOptions) -> Result<Simulated, Error> {
        let start = Instant::now();
        let supplies = self.program.front.bind(self.request()?, Purpose::Run)?.supplies;
        let built = self.build(options)?;
        let simulators = built.verilog.simulators().map_err(explain)?;
        let inputs = (0..supplies.len()).map(|n| self.elements(&built, n, supplies[n].as_ref()));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        if built.is_exact {
            // Wires cannot say that a sum has overflowed, so a kernel is asked.
            self.run_kernel(&built.system, &inputs, None)?;
        }
        let mut report = Report::new(Order::Sequential, Target::Verilog);
        report.compile = start.elapsed();
        let bytes = |port: &Port| inputs[port.tensor].as_ref().map_or(&[][..], Array::bytes);
        let (simulator, outcome) = built.verilog.simulate(&simulators, bytes).map_err(explain)?;
        report.kernel = start.elapsed() - report.compile;
        let declared = built.system.outputs.iter().zip(&built.outputs);
        let mut outputs =
            declared.map(|(tensor, &ty)| zeroed(tensor, ty)).collect::<Result<Vec<_>, _>>()?;
        for (port, moved) in
            built.verilog.ports.iter().zip(&outcome.moved).filter(|(port, _)| !port.is_input)
        {
            outputs[port.tensor].bytes_mut().copy_from_slice(&moved.bytes);
        }
        let seen = |(port, moved): (&Port, &Moved)| {
            let tensors = if port.is_input { &built.system.inputs } else { &built.system.outputs };
            Traffic {
                tensor: tensors[port.tensor].name.clone(),
                ports: port.lanes,
                words: moved.words,
                peak: moved.peak,
            }
        };
        Ok(Simulated {
            warnings: self.check_range(&built, &inputs, &outputs)?.into_iter().collect(),
            traffic: built.verilog.ports.iter().zip(&outcome.moved).map(seen).collect(),
            outputs,
            report,
            cycles: outcome.cycles,
            stalls: outcome.stalls,
            simulator: simulator.program(),
        })
    }

    fn build(&self, options: &HardwareOptions) -> Result<Built, Error> {
        let (program, system) = (self.program, self.program.front.system(self.request()?)?);
        if program.options.order == Some(Order::Tree) {
            return Err(Error::usage("an array adds in sequential order, so it has no tree order"));
        } else if options.schedule.projection.is_none() && !options.schedule.all_projections {
            return Err(Error::usage(
                "Verilog needs a direction to project along; `foldwork schedule --project all` lists them",
            ));
        }
        let (stated_inputs, stated_outputs) = stated_types(&system, &options.stored)?;
        let request = as_stored(self.request()?, &system, &stated_inputs);
        let binding = program.front.bind(&request, Purpose::Show)?;
        let typing = program.front.typing(&request, &binding.variant)?;
        let inputs = stated_inputs.iter().zip(&binding.supplies);
        let inputs: Vec<_> =
            inputs.map(|(stated, supply)| stated.or(port_type(supply.as_ref(), &typing))).collect();
        let outputs: Vec<_> = stated_outputs
            .iter()
            .zip(&typing.outputs)
            .map(|(stated, &ty)| stated.unwrap_or(ty))
            .collect();
        let mut question = options.schedule.question();
        question.search |=
            question.tau.is_none() && system.tau.is_none() && question.offsets.is_empty();
        let name = std::path::Path::new(program.file_name())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let verilog = emit(&name, &system, &typing, &question, (&inputs, &outputs));
        let verilog = verilog.map_err(|errors| Error::program(&program.source, &errors))?;
        let is_unguarded = program.is_guarded && typing.element.is_float();
        let is_exact = binding.variant.is_exact;
        let must_fit = stated_inputs.iter().map(|stated| stated.is_some() || is_exact).collect();
        Ok(Built { verilog, system, inputs, must_fit, outputs, is_exact, is_unguarded })
    }

    /// An input as its port takes it. `None` for an `iota` with no port.
    fn elements(
        &self,
        built: &Built,
        input: usize,
        supply: Option<&Supply>,
    ) -> Result<Option<Array>, Error> {
        let (tensor, Some(ty)) = (&built.system.inputs[input], built.inputs[input]) else {
            return Ok(None);
        };
        let mut array = zeroed(tensor, ty)?;
        for (n, bytes) in array.bytes_mut().chunks_exact_mut(ty.bytes()).enumerate() {
            let number = match supply {
                Some(Supply::Array(Layout { encoding, .. })) => encoding.decode(
                    &self.arrays[input][n * encoding.element.size()..][..encoding.element.size()],
                ),
                Some(Supply::Fill(value)) if value.ty().is_int() => Number::Integer(value.as_int()),
                Some(Supply::Fill(value)) => Number::F64(value.as_f64()),
                Some(Supply::Values(values)) => Number::F64(values[n]),
                Some(Supply::Integers(values)) => Number::Integer(values[n].into()),
                Some(Supply::Iota) | None => Number::Integer(n as i128),
            };
            store(number, ty, built.must_fit[input], &tensor.name)?.write(bytes, 0);
        }
        Ok(Some(array))
    }

    /// What a kernel makes of the same inputs, with a type for its arithmetic or else exactly.
    fn run_kernel(
        &self,
        system: &System,
        inputs: &[Option<Array>],
        precision: Option<Precision>,
    ) -> Result<Vec<Array>, Error> {
        let options = Options { order: Some(Order::Sequential), precision, ..Options::default() };
        let program =
            Program::from_source(self.program.file_name(), self.program.text(), &options)?;
        let sized = self
            .request
            .sets
            .iter()
            .fold(program.call(), |call, (name, value)| call.set(name, *value));
        let given =
            system.inputs.iter().zip(inputs).fold(sized, |call, (tensor, array)| match array {
                Some(array) => call.input(&tensor.name, array),
                None => call.iota(&tensor.name),
            });
        given.run()
    }

    /// A catalog program that guards against overflow has the textbook's array all the same. This
    /// says so if it shows in the results.
    fn check_range(
        &self,
        built: &Built,
        inputs: &[Option<Array>],
        outputs: &[Array],
    ) -> Result<Option<String>, Error> {
        if !built.is_unguarded {
            return Ok(None);
        }
        let guarded = self.run_kernel(&built.system, inputs, self.request.precision)?;
        let differ = |(ours, theirs): (&Array, &Array)| {
            let values = |array: &Array| {
                integers::decode(array.element().into(), array.bytes())
                    .map(|number| Value::from(number.to_f64()))
                    .collect::<Vec<_>>()
            };
            ours.element() == theirs.element()
                && values(ours).into_iter().zip(values(theirs)).any(|(a, b)| !a.same(b))
        };
        let warning = format!("warning: {UNGUARDED}, and on this data they do");
        Ok(outputs.iter().zip(&guarded).any(differ).then_some(warning))
    }
}

/// For a call that asks for Verilog in the way that serves the other targets.
pub(crate) fn needs_array() -> Error {
    Error::usage(
        "Verilog is the systolic array of a .sure program, so it needs a projection: see `--project`",
    )
}

fn emit(
    name: &str,
    system: &System,
    typing: &Typing,
    question: &Question,
    (inputs, outputs): (&[Option<Type>], &[Type]),
) -> Result<Verilog, Vec<Diagnostic>> {
    let alone = |error: foldwork_schedule::Error| vec![error.into()];
    let analysis = question.analyse(system).map_err(alone)?;
    question.projection(&analysis).map_err(alone)?;
    let choice = question.choose(&analysis).map_err(alone)?;
    let report = foldwork_schedule::Report::new(&analysis, &choice).map_err(alone)?;
    let (Some(linear), Some(array)) = (report.linear(), &report.array) else {
        return Err(report.errors);
    };
    foldwork_verilog::emit(Blueprint { name, system, typing, linear, array, inputs, outputs })
        .map_err(|error| vec![error])
}

type Stated = Vec<Option<Type>>;

/// Of the inputs, and of the outputs.
fn stated_types(system: &System, stored: &[(String, Element)]) -> Result<(Stated, Stated), Error> {
    let names = || system.inputs.iter().chain(&system.outputs).map(|tensor| tensor.name.as_str());
    let mut types = vec![None; names().count()];
    for (name, element) in stored {
        let place = names()
            .position(|known| known == name)
            .ok_or_else(|| Error::unknown("input or output", name, names()))?;
        let Stored::As(ty) = encoding_to_ir((*element).into()).stored else {
            return Err(Error::usage(format_args!("`{name}`: a port cannot be {element}")));
        };
        if types[place].replace(ty).is_some() {
            return Err(Error::usage(format_args!("the type of `{name}` is given twice")));
        }
    }
    let outputs = types.split_off(system.inputs.len());
    Ok((types, outputs))
}

/// A stated type has the say in the arithmetic that an array of that type would have.
fn as_stored(request: &Request, system: &System, stated: &[Option<Type>]) -> Request {
    let mut request = request.clone();
    for ((supply, tensor), ty) in request.supplies.iter_mut().zip(&system.inputs).zip(stated) {
        if let Some(ty) = *ty {
            *supply = Some(Supply::Array(Layout::new(&shape(tensor), element_of(ty).into())));
        }
    }
    request
}

/// An array of integers keeps its width in integer arithmetic. All else is converted before it enters.
fn port_type(supply: Option<&Supply>, typing: &Typing) -> Option<Type> {
    let own = match supply {
        Some(Supply::Iota) => return None,
        Some(Supply::Array(layout)) if layout.typed => encoding_to_ir(layout.encoding).stored,
        _ => return Some(typing.element),
    };
    match own {
        Stored::As(ty) if ty.is_int() && typing.element.is_int() => Some(ty),
        _ => Some(typing.element),
    }
}

/// A float is rounded. An integer must fit, unless the arithmetic would wrap it anyway.
fn store(number: Number, ty: Type, must_fit: bool, name: &str) -> Result<Value, Error> {
    if ty.is_float() {
        let exact = match number {
            Number::Integer(n) => {
                i64::try_from(n).map_or(Value::from_bits(Type::U64, n as u64), Value::from)
            }
            float => Value::from(float.to_f64()),
        };
        return Ok(exact.cast(ty));
    }
    let (least, most) = ty.int_range();
    let fitting = integers::whole(number).filter(|n| !must_fit || (least..=most).contains(n));
    fitting.map(|n| Value::from_bits(ty, n as u64)).ok_or_else(|| {
        let message = format_args!(
            "`{name}` is {ty}, which takes whole numbers from {least} to {most}, not {number}"
        );
        Error::usage(message).about(vec![name.to_owned()])
    })
}

fn shape(tensor: &Tensor) -> Vec<usize> {
    tensor.shape.iter().map(|&extent| extent as usize).collect()
}

fn zeroed(tensor: &Tensor, ty: Type) -> Result<Array, Error> {
    Array::zeroed(&tensor.name, element_of(ty), &shape(tensor))
}

fn explain(error: foldwork_verilog::Error) -> Error {
    match error {
        foldwork_verilog::Error::Refused(_) => Error::usage(error),
        _ => Error::machine(error),
    }
}
