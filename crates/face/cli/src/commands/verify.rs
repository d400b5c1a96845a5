//! `foldwork verify`

use crate::arguments::Choices;
use crate::console::{self, Answer, Failure, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldwork::{Language, Order, Precision, Program};
use foldwork_ir::{self as ir, Type};
use foldwork_verify::{Assumption, Objects, Request, Signature};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    mut_arg("order", |arg| arg.help("The order of rounding that the kernel must have [default: any]")),
    mut_arg("precision", |arg| arg.help("The float type [default: that of the signature, else of the kernel's loads]")),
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
    /// The kernel's C prototype [default: the one that `foldwork emit` gives]
    #[arg(long, value_name = "PROTOTYPE")]
    signature: Option<Signature>,
    /// What a parameter or `return` stands for, such as n=N, inc_x=stride(X) or return=I+1
    #[arg(long = "bind", value_name = "NAME=EXPR", value_delimiter = ',', value_parser = binding)]
    bindings: Vec<(String, String)>,
    /// Inputs that the kernel need not serve, with commas between
    #[arg(long = "assume", value_name = "LIST", value_delimiter = ',', value_parser = assumption())]
    assumptions: Vec<Assumption>,
    /// The relative error to allow, in place of the order's own rule
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Print the verdicts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choices: Choices,
    /// Flags for the compiler or the assembler
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

fn binding(typed: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, expression) = typed.split_once('=').ok_or("expected NAME=EXPR")?;
    Ok((name.trim().to_owned(), expression.trim().to_owned()))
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
        let report = foldwork_verify::verify(&objects, &request).map_err(Failure::new)?;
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
        if Language::of(&self.against) == Language::Sure {
            let stated = self.signature.as_ref().and_then(Signature::float_type);
            let single = stated.or_else(|| objects.float_type()) == Some(Type::F32);
            options.precision = options.precision.or(single.then_some(Precision::F32));
        }
        let program = Program::open(&self.against, &options)?;
        let call = self.choices.call(&program)?;
        let is_set = |name: &str| self.choices.settings.iter().any(|setting| setting.name == name);
        let (settings, defaults) = call.data()?.into_iter().partition(|(name, _)| is_set(name));
        Ok(Request {
            signature: self.signature.clone(),
            bindings: self.bindings.clone(),
            settings,
            defaults,
            assumptions: self.assumptions.clone(),
            tolerance: self.tolerance,
            least_vlen: options.vlen,
            ..Request::new(call.lower()?, order)
        })
    }
}
