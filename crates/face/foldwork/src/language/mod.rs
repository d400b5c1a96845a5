//! What the rest of this crate asks of a front end. Each language answers in a file of its own.

mod arithmetic;
mod mlir;
mod python;
mod sure;

pub(crate) use arithmetic::{Fill, integer_range};
pub(crate) use python::Outline;
pub use python::{Exception, Function, Unfinished, function_dtype};

use crate::array::Layout;
use crate::{Element, Error, Options, Order, Precision, Program, Target, catalog};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{Kernel, Stored, Type, Value};
use std::path::Path;
use std::sync::Arc;

/// The language of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Recurrence equations.
    Sure,
    /// MLIR's vector reductions.
    Mlir,
    /// An image filter.
    Mfg,
    /// A Python function of plain loops.
    Python,
}

impl Language {
    /// The language of a path or a catalog name. A folder is a filter's project.
    pub fn of(program: impl AsRef<Path>) -> Language {
        let program = program.as_ref();
        match catalog::find(program) {
            Some(entry) => entry.language(),
            None if program.is_dir() => Language::Mfg,
            None => Language::by_extension(program),
        }
    }

    pub(crate) fn by_extension(path: &Path) -> Language {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("mlir") => Language::Mlir,
            Some("py") => Language::Python,
            Some("mfg" | "mar") => Language::Mfg,
            _ => Language::Sure,
        }
    }
}

/// An integer that sets a program's sizes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// As declared.
    pub name: String,
    /// Its value when neither a setting nor an input's shape gives another.
    pub default: i64,
    /// It is computed from other parameters, and cannot be set.
    pub derived: bool,
}

/// An input or an output, as the program declares it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tensor {
    /// As declared.
    pub name: String,
    /// The number of axes.
    pub rank: usize,
    /// The extents as written, such as `[M][N+1]`.
    pub extents: String,
    /// Each extent that is the same at all sizes.
    pub fixed_extents: Vec<Option<usize>>,
    /// The element type, in a language that states it.
    pub element: Option<Element>,
    /// The program has data of its own for this input.
    pub has_data: bool,
    /// That data is 0, 1, 2, ..., which takes no storage.
    pub is_iota: bool,
}

impl Tensor {
    /// Whether it has one element at all sizes.
    pub fn is_scalar(&self) -> bool {
        self.fixed_extents.iter().all(|&extent| extent == Some(1))
    }
}

pub(crate) struct Interface {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) inputs: Vec<Tensor>,
    pub(crate) outputs: Vec<Tensor>,
}

/// All that a call says, but for the contents of its arrays.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub(crate) sets: Vec<(String, i64)>,
    /// One for each input, in declared order. `None` leaves it to the program.
    pub(crate) supplies: Vec<Option<Supply>>,
    /// The type to compute in, if it is not left to the inputs.
    pub(crate) precision: Option<Precision>,
    /// For each input, how a prototype has it; or nothing at all.
    pub(crate) declared: Vec<Option<Stored>>,
    /// The kernel is for the GPU.
    pub(crate) lacks_f64: bool,
    /// The program is to run on each line along it.
    pub(crate) axis: Option<isize>,
    /// By name, how outputs are to be stored.
    pub(crate) stored: Vec<(String, Element)>,
}

impl Request {
    /// One that gives nothing.
    pub(crate) fn new(program: &Program) -> Request {
        let supplies = vec![None; program.inputs().len()];
        let Options { precision, target, .. } = program.options;
        Request {
            sets: Vec::new(),
            supplies,
            declared: Vec::new(),
            precision,
            lacks_f64: target == Target::Gpu,
            axis: None,
            stored: Vec::new(),
        }
    }

    pub(crate) fn wants_integers(&self) -> bool {
        self.precision.is_some_and(|precision| precision.to_ir().is_int())
    }
}

/// Where an input's elements come from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Supply {
    Array(Layout),
    Fill(Value),
    Iota,
    Values(Arc<[f64]>),
    Integers(Arc<[i64]>),
}

/// What the kernel is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Every input needs data.
    Run,
    /// It is only shown, so its signature must not depend on the data.
    Show,
}

/// A request with its sizes worked out.
pub(crate) struct Binding {
    /// The kernel's parameters.
    pub(crate) params: Vec<Value>,
    /// The request's, with the program's own data where that has none.
    pub(crate) supplies: Vec<Option<Supply>>,
    pub(crate) variant: Variant,
}

/// Kernels of one variant differ only in their requirements.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Variant {
    /// In a language that leaves it open.
    pub(crate) element: Option<Type>,
    /// Its integers are not to wrap, so the program's outputs are followed by their overflow flags.
    pub(crate) is_exact: bool,
    /// Its form does not depend on the sizes in hand.
    pub(crate) any_size: bool,
    /// Of a Python function, for the types and ranks in hand.
    pub(crate) function: Option<Arc<Outline>>,
    /// The inputs that the kernel computes and does not take.
    pub(crate) iota: Vec<usize>,
    /// The inputs that it takes as one number, which stands for all their elements.
    pub(crate) uniform: Vec<usize>,
    /// The request's own.
    pub(crate) stored: Vec<(String, Element)>,
    /// Of a call with an axis or with strides.
    pub(crate) lines: Option<crate::lines::Form>,
}

pub(crate) struct Lowered {
    /// Its inputs and outputs have the names of the [`Interface`]'s.
    pub(crate) kernel: Kernel,
    pub(crate) order: Order,
}

/// A program that has been read.
pub(crate) trait Front: Send + Sync {
    fn interface(&self) -> Interface;

    /// Of a Python function, for its usual arguments.
    fn function(&self) -> Option<&Outline> {
        None
    }

    /// Runs whenever a call's shapes change, so it must be cheap.
    fn bind(&self, request: &Request, purpose: Purpose) -> Result<Binding, Error>;

    /// The checked system at the request's sizes.
    fn system(&self, _: &Request) -> Result<foldwork_sure::System, Error> {
        Err(Error::usage("only a .sure program is a system of recurrences"))
    }

    /// The types in which a kernel of some variant computes that system.
    fn typing(&self, _: &Request, _: &Variant) -> Result<foldwork_sure::Typing, Error> {
        Err(Error::usage("only a .sure program is a system of recurrences"))
    }

    /// Whether its own sizes and data are only a sample, as the catalog's and a Python function's are.
    fn is_sample(&self) -> bool {
        false
    }

    /// Whether an input of a Python function is `None` unless it is given.
    fn defaults_to_none(&self, _input: &str) -> bool {
        false
    }

    /// The inputs and outputs that the text stores in another type than the kernel has them in.
    fn stored(&self) -> &[(String, Stored)] {
        &[]
    }

    /// Makes it take the transpose of an input in place of the input.
    fn transpose(&mut self, _input: &str) -> Result<(), Error> {
        Err(Error::usage("only a .sure program can take a transposed input"))
    }

    /// Every error at the request's sizes, or else the warnings.
    fn check(&self, request: &Request) -> Result<Vec<Diagnostic>, Error>;

    /// Checks, and gives a kernel whose requirements the request meets.
    fn lower(&self, request: &Request, variant: &Variant) -> Result<Lowered, Error>;
}

/// `entry` is the catalog's, if the program was asked for by name.
pub(crate) fn read(
    source: &Arc<Source>,
    entry: Option<&catalog::Entry>,
    options: &Options,
) -> Result<Box<dyn Front>, Error> {
    let name = source.name();
    match Language::by_extension(name.as_ref()) {
        Language::Sure => Ok(Box::new(sure::Sure::read(source, entry, options)?)),
        Language::Mlir => Ok(Box::new(mlir::Mlir::read(source, options)?)),
        Language::Python => Ok(Box::new(python::Python::read(source, options)?)),
        Language::Mfg => Err(Error::usage(format_args!("{name} is an image filter"))),
    }
}
