//! The `.sure` language: systems of uniform or affine recurrence equations.
//!
//! [`Spec::parse`] reads a file, [`Spec::bind`] settles its sizes, and [`Spec::check`] gives the
//! [`System`] at those sizes, once it is known to define every value that it reads.
//! [`Spec::lower`] compiles it to the IR.

mod bind;
mod check;
mod facts;
mod graph;
mod hints;
mod integers;
mod limits;
mod lower;
mod model;
mod order;
mod overflow;
mod resolve;
mod scope;
mod syntax;

pub use bind::{BindError, Sizes};
pub use graph::components;
pub use lower::{Options, Step, Typing, spell_counters};
pub use model::*;
pub use overflow::{Exact, refuse_overflow};

use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::Kernel;

/// A file whose syntax and names are sound, at no size in particular.
#[derive(Clone, Debug)]
pub struct Spec {
    file: syntax::File,
    /// The system at the sizes that the file gives, unchecked.
    declared: System,
}

impl Spec {
    pub fn parse(source: &Source) -> Result<Spec, Vec<Diagnostic>> {
        if source.text().len() > limits::SOURCE_BYTES {
            let limit = limits::SOURCE_BYTES >> 20;
            let message = format!("the file is over the limit of {limit} MiB");
            return Err(vec![Diagnostic::error(message)]);
        }
        let file = syntax::parse(source.text()).map_err(limits::first_errors)?;
        let declared = resolve::concrete(&file, None).map_err(limits::first_errors)?;
        Ok(Spec { file, declared })
    }

    /// The same system, for an input that is given as its transpose. Its own data does not follow.
    pub fn transposed(mut self, input: &str) -> Result<Spec, Vec<Diagnostic>> {
        self.file.transpose(input);
        let declared = resolve::concrete(&self.file, None).map_err(limits::first_errors)?;
        Ok(Spec { declared, ..self })
    }

    /// In declared order, with the values that the file gives.
    pub fn parameters(&self) -> &[Parameter] {
        &self.declared.parameters
    }

    /// In declared order, with the shapes that the file gives.
    pub fn inputs(&self) -> &[Tensor] {
        &self.declared.inputs
    }

    /// In declared order, with the shapes that the file gives.
    pub fn outputs(&self) -> &[Tensor] {
        &self.declared.outputs
    }

    /// Whether whole numbers stay whole in it, so that `i64` computes it exactly until it overflows.
    pub fn keeps_whole(&self) -> bool {
        integers::is_closed(&self.declared)
    }

    /// Whether it has a literal that no integer type holds, such as the `-inf` that seeds a maximum.
    pub fn has_infinity(&self) -> bool {
        integers::has_infinity(&self.declared)
    }

    /// Whether a parameter has a say in the shapes of both of these inputs.
    pub fn share_a_size(&self, a: &str, b: &str) -> bool {
        bind::share_a_size(self, a, b)
    }

    /// Each of a tensor's extents, if no parameter has a say in it.
    pub fn fixed_extents(&self, tensor: &Tensor) -> Vec<Option<i64>> {
        bind::fixed_extents(self, tensor)
    }

    /// Settles the sizes: first from `sets`, then from the shapes of the arrays given for some
    /// inputs, and last from the file. A shape of one axis is a flat list, which fills any tensor.
    /// Asks no polyhedral question, so it is cheap.
    pub fn bind(
        &self,
        sets: &[(String, i64)],
        arrays: &[(&str, &[usize])],
    ) -> Result<Sizes, BindError> {
        bind::bind(self, sets, arrays)
    }

    /// The system at some sizes, or every error that it has there. Data need not be present.
    pub fn check(&self, sizes: &Sizes) -> Result<System, Vec<Diagnostic>> {
        check::check(&self.file, &sizes.parameters).map_err(limits::first_errors)
    }

    /// Checks the system at `sizes`, and makes a kernel that serves those sizes and every other at
    /// which the checks hold. A parameter that multiplies an index keeps the value that it has here.
    pub fn lower(&self, sizes: &Sizes, options: &Options) -> Result<Kernel, Vec<Diagnostic>> {
        let system = self.check_for(sizes, options)?;
        lower::lower(&self.file, &system, options)
            .map_err(|reason| vec![check::undecided(&system, reason)])
    }

    /// The types in which that kernel computes each expression of the system at `sizes`.
    pub fn typing(&self, sizes: &Sizes, options: &Options) -> Result<Typing, Vec<Diagnostic>> {
        let system = self.check_for(sizes, options)?;
        lower::typing(&self.file, &system, options)
            .map_err(|reason| vec![check::undecided(&system, reason)])
    }

    fn check_for(&self, sizes: &Sizes, options: &Options) -> Result<System, Vec<Diagnostic>> {
        let system = self.check(sizes)?;
        if options.element.is_int() {
            integers::check(&system).map_err(|error| vec![error])?;
        }
        Ok(system)
    }
}
