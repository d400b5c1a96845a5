//! A call whose types, and whose emitted function, follow a C prototype.

use crate::{Call, Tensor};
use foldwork_abi::Prototype;
use foldwork_ir::Type;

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
        self
    }
}
