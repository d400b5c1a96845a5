//! Lowers a system to the IR.
//!
//! | Step | Module |
//! |---|---|
//! | Find the sizes at which the checks hold | `entry` |
//! | Decide which values are integers | `types` |
//! | Make a statement of each equation and face | `statement`, `outputs` |
//! | Replace carried and pointwise variables by what they stand for | `inline` |
//! | Order the statements in loops | `nest`, `fuse` |
//! | Shrink each variable to what is live | `storage` |
//! | Write the loops and the values | `emit` |
//! | Flag the integers that overflow | [`crate::overflow`] |
//!
//! A form's columns are the indices, then the parameters, then one for each level of loop. A
//! question about two points at once puts the second where the loops would be.

mod counters;
mod emit;
mod entry;
mod fuse;
mod inline;
mod nest;
mod outputs;
mod statement;
mod storage;
mod types;
mod typing;
mod value;

pub use counters::spell_counters;
pub(crate) use typing::typing;
pub use typing::{Step, Typing};

use crate::facts::Facts;
use crate::syntax::File;
use crate::{Exact, System, overflow, resolve};
use foldwork_ir::{Kernel, Order, Type};
use foldwork_poly::{Affine, Result, Undecided};

/// The most parameters that a kernel leaves open. The solver's time grows as their fourth power.
const MOST_FREE: usize = 24;

#[derive(Clone, Debug)]
pub struct Options {
    /// The kernel's name.
    pub name: String,
    /// The type of the inputs, and of every value that is not an index or a count. Integers wrap.
    pub element: Type,
    /// With an element of `I64`: gives the kernel a flag for each output's overflow.
    pub exact: Option<Exact>,
    pub order: Order,
    /// Every input that is `iota`, whatever the file's data says. The kernel does not take these.
    pub iota: Vec<String>,
    /// The inputs that have one number for all elements. The kernel takes just that number.
    pub scalar: Vec<String>,
}

/// `checked` is the system at the sizes that the kernel must serve.
pub(crate) fn lower(file: &File, checked: &System, options: &Options) -> Result<Kernel> {
    let values: Vec<i64> = checked.parameters.iter().map(|parameter| parameter.value).collect();
    let settable = checked.parameters.iter().filter(|each| !each.derived);
    let params: Vec<i64> = settable.map(|parameter| parameter.value).collect();
    let attempt = |mut free: Vec<bool>| {
        let system = resolve::symbolic(file, &values, &mut free).ok_or(Undecided::Overflow)?;
        let facts = entry::valid_sizes(&system, &free)?;
        let context = Context { system: &system, facts, options, magnitude: magnitude(checked) };
        lower_within(&context, &params)
    };
    // With every parameter a number, the questions are fewer and simpler.
    let fixed = || attempt(vec![false; values.len()]);
    if params.len() > MOST_FREE {
        return fixed();
    }
    attempt(vec![true; values.len()]).or_else(|_| fixed())
}

/// About the largest parameter or index.
fn magnitude(system: &System) -> u64 {
    let bounds = system.domain.constraints().iter().map(|bound| bound.form.constant());
    let numbers = system.parameters.iter().map(|parameter| parameter.value).chain(bounds);
    numbers.map(i64::unsigned_abs).max().unwrap_or(0)
}

fn lower_within(context: &Context, params: &[i64]) -> Result<Kernel> {
    let types = types::Types::infer(context)?;
    let mut statements = statement::definitions(context, &types)?;
    statements.extend(outputs::statements(context, &types)?);
    let mut statements = inline::inline(context, statements)?;
    statement::confine(context, &mut statements)?;
    let nest = nest::Nest::build(context, statements)?;
    let storage = storage::Storage::plan(context, &nest)?;
    let mut kernel = emit::emit(context, &types, &nest, &storage)?;
    if let Some(exact) = &context.options.exact {
        overflow::flag(&mut kernel, exact, params);
    } else if types.depend_on_sizes.get() {
        overflow::limit_parameters(&mut kernel, params, &[overflow::LONG]);
    }
    Ok(kernel)
}

struct Context<'a> {
    system: &'a System,
    facts: Facts,
    options: &'a Options,
    magnitude: u64,
}

impl Context<'_> {
    fn rank(&self) -> usize {
        self.system.rank()
    }

    /// The column of the loop at some level, where the outermost is at 0.
    fn counter(&self, level: usize) -> usize {
        self.rank() + self.system.parameters.len() + level
    }

    /// The map that moves a form from the first point of a pair to the second.
    fn second_point(&self) -> Vec<Affine> {
        (0..self.rank()).map(|axis| Affine::column(self.counter(axis))).collect()
    }

    fn has_index(&self, form: &Affine) -> bool {
        form.terms().any(|(column, _)| column < self.rank())
    }

    /// A form over indices and parameters, as the user would write it.
    fn display(&self, form: &Affine) -> String {
        let parameters = self.system.parameters.iter().map(|parameter| &parameter.name);
        form.display(&self.system.indices.iter().chain(parameters).collect::<Vec<_>>())
    }

    fn is_iota(&self, input: usize) -> bool {
        self.options.iota.contains(&self.system.inputs[input].name)
    }

    /// Such as "`a`, `b`".
    fn names(&self, variables: impl IntoIterator<Item = usize>) -> String {
        let variables: std::collections::BTreeSet<usize> = variables.into_iter().collect();
        let names = variables.iter().map(|&each| format!("`{}`", self.system.variables[each].name));
        names.collect::<Vec<_>>().join(", ")
    }
}

fn compose(forms: &[Affine], map: &[Affine]) -> Vec<Affine> {
    forms.iter().map(|form| form.compose(map)).collect()
}
