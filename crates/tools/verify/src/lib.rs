//! The verdict on a RISC-V vector kernel that someone else wrote.
//!
//! Its prototype is matched to the program (`convention`). Cases (`cases`) go through the
//! interpreter (`reference`), and through the kernel under qemu (`harness`, `trials`). Failures are
//! then sorted by cause (`diagnosis`), partly by planting faults in the program (`mutation`).

mod cases;
mod causes;
mod convention;
mod diagnosis;
mod harness;
mod mutation;
mod patterns;
mod reference;
mod report;
mod sizes;
mod trials;
mod verdicts;

pub use convention::Signature;
pub use harness::Objects;
pub use report::{Failure, Kind, Report, Verdict};

use cases::Generator;
use convention::Convention;
use foldwork_ir::{CallError, Kernel, Order, Value};
use foldwork_qemu::{Machine, VLENS};
use harness::Harness;
use reference::Reference;
use std::{fmt, io};
use trials::Bench;

pub struct Request {
    /// As a front end gives it, lowered in `order`.
    pub program: Kernel,
    pub order: Order,
    /// Without one, the kernel has the signature that Foldwork emits.
    pub signature: Option<Signature>,
    /// A parameter of the kernel's, or `return`, and the expression that it stands for.
    pub bindings: Vec<(String, String)>,
    /// Sizes and inputs of the program's that never vary. One number fills an input.
    pub settings: Vec<(String, Vec<Value>)>,
    /// The same, for those that the kernel does not take.
    pub defaults: Vec<(String, Vec<Value>)>,
    pub assumptions: Vec<Assumption>,
    /// A relative error that replaces the order's own rule.
    pub tolerance: Option<f64>,
    /// The least vector length that the kernel is meant for.
    pub least_vlen: Option<u32>,
}

/// Inputs that the kernel need not serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    Finite,
    NoNan,
    Nonempty,
    Distinct,
    NoSignedZeros,
    Moderate,
}

impl Assumption {
    /// Each with the word that it is typed as.
    pub const ALL: [(&str, Assumption); 6] = [
        ("finite", Assumption::Finite),
        ("nnan", Assumption::NoNan),
        ("nonempty", Assumption::Nonempty),
        ("distinct", Assumption::Distinct),
        ("nsz", Assumption::NoSignedZeros),
        ("moderate", Assumption::Moderate),
    ];
}

pub fn verify(objects: &Objects, request: &Request) -> Result<Report, Error> {
    if request.tolerance.is_some_and(|tolerance| !(0.0..f64::INFINITY).contains(&tolerance)) {
        return Err(Error("the tolerance must be a finite number, 0 or more".into()));
    }
    let least = Machine::new(request.least_vlen.unwrap_or(VLENS[0]))?.vlen;
    let vlens: Vec<u32> = VLENS.into_iter().filter(|vlen| *vlen >= least).collect();
    let convention = Convention::new(request)?;
    let generator = Generator::new(request, &convention);
    let cases = generator.cases(&vlens)?;
    let harness = Harness::build(objects, &convention.signature.name)?;
    let reference = Reference::new(request, &convention);
    let (entries, trials) = Default::default();
    let mut bench =
        Bench { harness: &harness, convention: &convention, reference, entries, trials };
    bench.try_cases(cases, &vlens)?;
    if bench.entries.is_empty() {
        return Err(Error(
            "no size suits the program, the bindings and the assumptions at once".into(),
        ));
    }
    let findings = diagnosis::diagnose(&bench, request, &vlens);
    let smallest = findings.chunk_by(|a, b| a.kind == b.kind).map(|same| &same[0]);
    let smallest = smallest.filter(|finding| finding.kind != Kind::Hang);
    let smaller: Vec<_> =
        smallest.flat_map(|it| generator.parts_of(&bench.entries[it.trial.entry].case)).collect();
    if smaller.is_empty() {
        return Ok(verdicts::report(&bench, request, &findings, &vlens));
    }
    bench.try_cases(smaller, &vlens)?;
    Ok(verdicts::report(&bench, request, &diagnosis::diagnose(&bench, request, &vlens), &vlens))
}

impl Request {
    /// A request with nothing bound, set or assumed.
    pub fn new(program: Kernel, order: Order) -> Request {
        Request {
            program,
            order,
            signature: None,
            bindings: Vec::new(),
            settings: Vec::new(),
            defaults: Vec::new(),
            assumptions: Vec::new(),
            tolerance: None,
            least_vlen: None,
        }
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

impl From<CallError> for Error {
    fn from(error: CallError) -> Error {
        Error(error.to_string())
    }
}
