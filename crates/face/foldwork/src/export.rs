//! A call whose types, and whose emitted function, follow a C prototype.

use crate::array::encoding_to_ir;
use crate::{Call, Element, Error, Format, Program, Tensor, target};
use foldwork_abi::{Export, Prototype};
use foldwork_ir::{Kernel, Type, Value};
use foldwork_native::IeeeMode;

/// For this workspace's own tools. Not a stable interface.
#[doc(hidden)]
#[non_exhaustive]
pub struct Exported {
    pub code: String,
    pub header: String,
}

impl Program {
    /// A Python function's arrays have lengths of their own, which a prototype may leave to be
    /// understood. For this workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn tie_lengths(&self, prototype: &Prototype, kernel: &mut Kernel) {
        if self.front.function().is_some() {
            prototype.tie_lengths(kernel);
        }
    }

    /// Adds how arrays are stored: as `chosen`, or else as the program's text says. For this
    /// workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn complete(
        &self,
        prototype: &mut Prototype,
        chosen: impl IntoIterator<Item = (String, Element)>,
    ) -> Result<(), Error> {
        let names = || self.inputs().iter().chain(self.outputs()).map(|array| &*array.name);
        for (name, element) in chosen {
            if !names().any(|known| known == name) {
                return Err(Error::unknown("input or output", &name, names()));
            }
            prototype.stored.insert(0, (name, encoding_to_ir(element.into()).stored));
        }
        prototype.stored.extend_from_slice(self.front.stored());
        Ok(())
    }
}

impl<'a> Call<'a> {
    /// Takes the types that are still open from a prototype, or else computes in `otherwise`. For
    /// this workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn typed_by(mut self, prototype: &Prototype, otherwise: Option<Type>) -> Call<'a> {
        let program = self.program;
        let sizes = program.parameters().iter().filter(|parameter| !parameter.derived);
        let sizes: Vec<&str> = sizes.map(|parameter| &*parameter.name).collect();
        let names = |arrays: &'a [Tensor]| arrays.iter().map(|it| &*it.name).collect::<Vec<_>>();
        let types = prototype.types(&sizes, &names(program.inputs()), &names(program.outputs()));
        let precision = types.arithmetic.or(otherwise).and_then(|ty| ty.to_string().parse().ok());
        self.request.precision = self.request.precision.or(precision);
        let stated =
            |input: &Tensor| prototype.stored.iter().find(|it| it.0 == input.name).map(|it| it.1);
        self.request.declared = match prototype.signature {
            Some(_) => types.inputs,
            None => program.inputs().iter().map(stated).collect(),
        };
        self
    }

    /// Like [`Call::emit`], with the prototype's function, under `name` if there is one. For this
    /// workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn export(
        self,
        format: Format,
        prototype: &Prototype,
        name: Option<&str>,
    ) -> Result<Exported, Error> {
        let (_mode, mut prototype) = (IeeeMode::enter(), prototype.clone());
        self.program.complete(&mut prototype, [])?;
        let call = self.typed_by(&prototype, None);
        let mut kernel = call.with_sizes_built_in()?;
        call.program.tie_lengths(&prototype, &mut kernel);
        let export = Export::bind(&mut kernel, &prototype, name, &call.numbers_to_build_in()?)
            .map_err(Error::usage)?;
        call.refuse_set_arguments(|input| export.uses.iter().any(|used| used == input))?;
        let code = target::emit_as(kernel, format, &call.program.options, &export)?;
        Ok(Exported { code, header: export.header() })
    }

    /// A sample size that stayed in a library's kernel would take it past its caller's arrays.
    fn numbers_to_build_in(&self) -> Result<Vec<(String, Vec<Value>)>, Error> {
        let inputs = self.program.inputs().iter().zip(&self.request.supplies);
        let inputs: Vec<&str> = inputs.filter(|it| it.1.is_some()).map(|it| &*it.0.name).collect();
        let is_set = |name: &str| {
            inputs.contains(&name) || self.request.sets.iter().any(|set| set.0 == name)
        };
        let mut numbers = self.data()?;
        numbers.retain(|(name, _)| is_set(name) || !self.program.front.is_sample());
        Ok(numbers)
    }
}
