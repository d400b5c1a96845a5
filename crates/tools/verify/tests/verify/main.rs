mod hidden;
mod library;
mod planted;
mod requests;
mod sound;

use foldwork::{Options, Precision, Program};
use foldwork_cleanup::Scratch;
use foldwork_ir::Order;
use foldwork_verify::{Error, Kind, Objects, Prototype, Report, Request};

const ASUM: &str = include_str!("kernels/asum.s");
const SUM: &str = include_str!("kernels/sum.s");
const IAMAX: &str = include_str!("kernels/iamax.s");
const ROWMAX: &str = include_str!("kernels/rowmax.s");
const LIBRARY: &str = include_str!("kernels/library.c");
const PLAIN: &str = include_str!("kernels/plain.c");

fn rows(kind: &str) -> String {
    format!(
        "func.func @rowmax(%x: vector<4x32xf32>, %acc: vector<4xf32>) -> vector<4xf32> {{
           %r = vector.multi_reduction <{kind}>, %x, %acc [1] : vector<4x32xf32> to vector<4xf32>
           return %r : vector<4xf32> }}"
    )
}

/// A catalog name, or the text of a program in either language.
fn open(program: &str, order: Order, single: bool) -> Program {
    let mut options = Options::default();
    options.order = Some(order.to_string().parse().unwrap());
    if program.contains("vector.") {
        return Program::from_source("program.mlir", program, &options).unwrap();
    }
    options.precision = single.then_some(Precision::F32);
    match program.contains(';') {
        true => Program::from_source("program.sure", program, &options).unwrap(),
        false => Program::open(program, &options).unwrap(),
    }
}

/// An empty signature stands for the emitted one. Spaces part the bindings.
fn request(program: &str, order: Order, signature: &str, bindings: &str) -> Request {
    let bindings = bindings.split_whitespace().map(|it| it.split_once('=').unwrap());
    let prototype = Prototype {
        signature: (!signature.is_empty()).then(|| signature.parse().unwrap()),
        bindings: bindings.map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
        ..Prototype::default()
    };
    let program = open(program, order, signature.is_empty() || signature.contains("FLOAT"));
    let call = || program.call().typed_by(&prototype, None);
    Request {
        defaults: call().data().unwrap(),
        prototype: prototype.clone(),
        ..Request::new(call().lower().unwrap(), order)
    }
}

fn verify(objects: &Objects, request: &Request) -> Result<Report, Error> {
    foldwork_verify::verify(objects, request, &|_, _| ())
}

/// For a kernel or a fault that is the same at every vector length.
fn once(request: Request) -> Request {
    Request { least_vlen: Some(1024), ..request }
}

fn compile(name: &str, text: &str, flags: &str) -> Result<Objects, Error> {
    let folder = Scratch::new().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let flags: Vec<_> = flags.split_whitespace().map(Into::into).collect();
    Objects::compile(&[folder.path().join(name)], &flags)
}

/// The kernel must have exactly these faults.
#[track_caller]
fn judge(objects: &Objects, request: &Request, faults: &[Kind]) -> Report {
    let report = verify(objects, request).unwrap();
    assert_eq!(report.failures().map(|(kind, _)| kind).collect::<Vec<_>>(), faults, "{report}");
    report
}

/// The text, with its lines joined, has each of `parts`.
#[track_caller]
fn says(report: &Report, parts: &[&str]) {
    let text = report.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in\n{report}"));
}
