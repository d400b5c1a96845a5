//! The verdict on a RISC-V vector kernel that someone else wrote.
//!
//! Cases (`cases`) go through the interpreter (`reference`), and through the kernel under qemu
//! (`frame`, `harness`, `trials`). Failures are then sorted by cause (`diagnosis`), with the help of
//! further runs (`experiments`) and of faults that are planted in the program (`mutation`).

mod assumptions;
mod cases;
mod causes;
mod diagnosis;
mod experiments;
mod formats;
mod frame;
mod harness;
mod mutation;
mod reference;
mod report;
mod roundoff;
mod trials;
mod verdicts;

pub use assumptions::Assumption;
pub use foldwork_abi::{Prototype, Signature};
pub use harness::Objects;
pub use report::{Failure, Kind, Report, Verdict};

use cases::Generator;
use foldwork_abi::{Convention, MOST_PARAMETERS, Name};
use foldwork_ir::{CallError, Encoding, Kernel, Order, Stored, Value};
use foldwork_qemu::{Machine, VLENS};
use frame::Frames;
use harness::Harness;
use reference::Reference;
use roundoff::Roundoff;
use std::{fmt, io};
use trials::Bench;

#[derive(Clone)]
pub struct Request {
    /// As a front end gives it, lowered in `order`.
    pub program: Kernel,
    pub order: Order,
    pub prototype: Prototype,
    /// Sizes and inputs of the program's that never vary. One number fills an input.
    pub settings: Vec<(String, Vec<Value>)>,
    /// The same, for those that the kernel does not take.
    pub defaults: Vec<(String, Vec<Value>)>,
    /// The least and the greatest value of a size, or of an input's elements.
    pub ranges: Vec<(String, (f64, f64))>,
    pub assumptions: Vec<Assumption>,
    /// A relative error that replaces the order's own rule.
    pub tolerance: Option<f64>,
    /// An error that any float result may have, beside the relative one.
    pub absolute_tolerance: Option<f64>,
    /// The least vector length that the kernel is meant for.
    pub least_vlen: Option<u32>,
}

/// Is told the stage, and how much of it is done, from 0 to 1.
pub type Progress<'a> = &'a dyn Fn(&'static str, f64);

pub fn verify(objects: &Objects, request: &Request, progress: Progress) -> Result<Report, Error> {
    let least = Machine::new(request.least_vlen.unwrap_or(VLENS[0]))?.vlen;
    let vlens: Vec<u32> = VLENS.into_iter().filter(|vlen| *vlen >= least).collect();
    let has_value = |name: &str| request.given(name, true).is_some();
    let frames = &Frames(Convention::new(&request.program, &request.prototype, has_value)?);
    if frames.arguments.len() > MOST_PARAMETERS {
        return Err(Error(format!("a kernel is limited to {MOST_PARAMETERS} parameters")));
    }
    let request = &request.settled(frames)?;
    let roundoff = Roundoff::new(&request.program, frames);
    let generator = Generator::new(request, frames, roundoff);
    let shapes = generator.shapes(&vlens)?;
    let harness = Harness::build(objects, &frames.signature.name)?;
    let mut bench =
        Bench::new(&harness, frames, Reference::new(request, frames, roundoff), progress);
    bench.try_cases(generator.cases(&shapes), &vlens)?;
    if bench.entries.is_empty() {
        return Err(Error(
            "no size suits the program, the bindings and the assumptions at once".into(),
        ));
    }
    bench.progress = &|_, _| ();
    progress("causes", 0.0);
    bench.try_halved(&vlens, generator.has_free_sizes())?;
    let findings = diagnosis::diagnose(&bench, request, &vlens);
    let smallest = findings.chunk_by(|a, b| a.kind == b.kind).map(|same| &same[0]);
    let smallest = smallest.filter(|finding| ![Kind::Hang, Kind::Vl].contains(&finding.kind));
    let smaller = smallest.flat_map(|it| generator.parts_of(bench.case(it.trial))).collect();
    progress("causes", 0.4);
    bench.try_cases(smaller, &vlens)?;
    bench.try_controls(&generator, &vlens)?;
    progress("causes", 0.7);
    if !request.assumes(Assumption::Forward) && !bench.hung_on_elements() {
        bench.try_backward(&generator, generator.backward_cases(&shapes), &vlens)?;
    }
    let findings = diagnosis::diagnose(&bench, request, &vlens);
    Ok(verdicts::report(&bench, request, &generator, &findings, &vlens))
}

impl Request {
    /// A request with nothing bound, set or assumed.
    pub fn new(program: Kernel, order: Order) -> Request {
        Request {
            program,
            order,
            prototype: Prototype::default(),
            settings: Vec::new(),
            defaults: Vec::new(),
            assumptions: Vec::new(),
            ranges: Vec::new(),
            tolerance: None,
            absolute_tolerance: None,
            least_vlen: None,
        }
    }

    /// Checked, with the ranges under the program's own names, and the inputs in the kernel's types.
    fn settled(&self, frames: &Frames) -> Result<Request, Error> {
        let mut tolerances = self.tolerance.iter().chain(&self.absolute_tolerance);
        if tolerances.any(|tolerance| !(0.0..f64::INFINITY).contains(tolerance)) {
            return Err(Error("a tolerance must be a finite number, 0 or more".into()));
        }
        let mut request = self.clone();
        for (n, input) in self.program.inputs().enumerate() {
            let ty = frames.stored(Name::Array(n)).map(Stored::value_type);
            if let Some(ty) = ty.filter(|ty| *ty != self.program.arena[input].ty) {
                let encoding = Encoding { stored: Stored::As(ty), big_endian: false };
                request.program.set_encoding(input, encoding);
            }
        }
        for (name, range) in &mut request.ranges {
            *name = self.ranged(frames, name, *range)?.to_owned();
        }
        Ok(request)
    }

    /// The size or the input that a range is for.
    fn ranged<'f>(
        &self,
        frames: &'f Frames,
        name: &str,
        (low, high): (f64, f64),
    ) -> Result<&'f str, Error> {
        let fault = |why: String| Error(format!("--range {name}: {why}"));
        let is_given = |it: &Name| !matches!(it, Name::Array(n) if *n >= frames.inputs);
        let given = || frames.names.0.iter().filter(|row| is_given(&row.1)).map(|row| &*row.0);
        let found = frames.names.find(name).filter(is_given).ok_or_else(|| {
            fault(format!("the sizes and inputs are {}", given().collect::<Vec<_>>().join(", ")))
        })?;
        let (text, ty) = (frames.names.text(found), frames.stored(found).map(Stored::value_type));
        let holds_number = match ty.filter(|ty| ty.is_int()).map(|ty| ty.int_range()) {
            Some((least, most)) => low.ceil().max(least as f64) <= high.floor().min(most as f64),
            None => low <= high,
        };
        if !holds_number || low.is_nan() || high.is_nan() {
            return Err(fault(format!("no number of its type lies from {low} to {high}")));
        } else if self.given(text, false).is_some() {
            return Err(fault("it also has a value from --set".into()));
        }
        Ok(text)
    }

    fn assumes(&self, assumption: Assumption) -> bool {
        self.assumptions.contains(&assumption)
    }

    fn range(&self, name: &str) -> Option<(f64, f64)> {
        self.ranges.iter().rfind(|row| row.0 == name).map(|row| row.1)
    }

    /// What `name` is set to, or else its default if that will do.
    fn given(&self, name: &str, or_default: bool) -> Option<&[Value]> {
        let mut rows = self.settings.iter().chain(self.defaults.iter().filter(|_| or_default));
        rows.find(|row| row.0 == name).map(|row| &row.1[..])
    }
}

/// Why no verdict could be reached: the request, the user's files, or a missing tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        foldwork_qemu::Error::from(error).into()
    }
}

impl From<foldwork_qemu::Error> for Error {
    fn from(error: foldwork_qemu::Error) -> Error {
        Error(error.to_string())
    }
}

impl From<foldwork_abi::Error> for Error {
    fn from(error: foldwork_abi::Error) -> Error {
        Error(error.to_string())
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Error {
        Error(error.to_string())
    }
}
