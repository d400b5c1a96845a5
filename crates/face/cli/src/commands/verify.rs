//! `foldwork verify`

use super::prototype::PrototypeArguments;
use crate::arguments::Choices;
use crate::console::{self, Answer, Failure, Result};
use crate::scheduling::Progress;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldwork::{Order, Program};
use foldwork_ir as ir;
use foldwork_verify::{Assumption, Objects, Request};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    mut_arg("order", |arg| arg.help("The order of rounding that the kernel must have [default: any]")),
    mut_arg("types", |arg| arg.help("The type to compute in [default: by the signature, else by the kernel's loads]")),
    mut_arg("settings", |arg| arg.help("Fix a size or an input, which otherwise varies")),
    mut_arg("vlen", |arg| arg.help("The least vector length that the kernel is meant for [default: 128]")),
    mut_arg("target", |arg| arg.hide(true)),
    mut_arg("lmul", |arg| arg.hide(true)),
)]
pub(crate) struct Verify {
    /// Assembly, object, C or LLVM IR files, which are linked together
    #[arg(value_name = "KERNEL", required = true)]
    files: Vec<PathBuf>,
    /// The program that the kernel should compute: a path, or a name from `foldwork list`
    #[arg(long, value_name = "PROGRAM")]
    against: PathBuf,
    #[command(flatten)]
    prototype: PrototypeArguments,
    /// The least and the greatest value of a size or of an input's elements, such as X=-10:10
    #[arg(long = "range", value_name = "NAME=LOW:HIGH", value_parser = range)]
    ranges: Vec<(String, (f64, f64))>,
    /// Inputs that the kernel need not serve, with commas between
    #[arg(long = "assume", value_name = "LIST", value_delimiter = ',', value_parser = assumption())]
    assumptions: Vec<Assumption>,
    /// The relative error to allow, in place of the order's own rule
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// An absolute error to allow as well
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    atol: Option<f64>,
    /// Print the verdicts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: Choices,
    /// Flags for the compiler or the assembler
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

fn range(typed: &str) -> std::result::Result<(String, (f64, f64)), &'static str> {
    let parsed = typed.split_once('=').and_then(|(name, ends)| {
        let (low, high) = ends.split_once(':').or_else(|| ends.split_once(".."))?;
        Some((name.trim().to_owned(), (low.trim().parse().ok()?, high.trim().parse().ok()?)))
    });
    parsed.ok_or("expected NAME=LOW:HIGH, such as X=-10:10")
}

fn assumption() -> impl TypedValueParser<Value = Assumption> {
    PossibleValuesParser::new(Assumption::ALL.map(|row| row.0)).try_map(|word| {
        let row = Assumption::ALL.into_iter().find(|row| row.0 == word);
        row.map(|row| row.1).ok_or("it is no assumption")
    })
}

impl Verify {
    pub(super) fn run(self) -> Result {
        let objects = Objects::compile(&self.files, &self.flags).map_err(Failure::new)?;
        let request = self.request(&objects)?;
        let progress = Progress::new();
        let report =
            foldwork_verify::verify(&objects, &request, &|stage, done| progress.show(stage, done));
        progress.clear();
        let report = report.map_err(Failure::new)?;
        console::print(if self.json { report.to_json() } else { report.to_string() })?;
        Ok(if report.passed() { Answer::Yes } else { Answer::No })
    }

    fn request(&self, objects: &Objects) -> Result<Request> {
        let mut options = self.choices.options();
        let order = match options.order.get_or_insert(Order::Any) {
            Order::Sequential => ir::Order::Sequential,
            Order::Tree => ir::Order::Tree,
            _ => ir::Order::Any,
        };
        let program = Program::open(&self.against, &options)?;
        let prototype = self.prototype.of(&program, &self.choices)?;
        let call = self.choices.call(&program)?.typed_by(&prototype, objects.float_type());
        let is_set = |name: &str| self.choices.settings.iter().any(|setting| setting.name == name);
        let (settings, defaults) = call.data()?.into_iter().partition(|(name, _)| is_set(name));
        let mut kernel = call.lower()?;
        program.tie_lengths(&prototype, &mut kernel);
        Ok(Request {
            prototype,
            settings,
            defaults,
            assumptions: self.assumptions.clone(),
            ranges: self.ranges.clone(),
            tolerance: self.tolerance,
            absolute_tolerance: self.atol,
            least_vlen: options.vlen,
            ..Request::new(kernel, order)
        })
    }
}
