//! Functions. Each is checked once where it is defined, and inlined wherever it is called.

use super::global::Element;
use super::scope::Binding;
use super::value::{Scalar, Ty, Value};
use super::{Lowered, Lowering, all};
use crate::syntax::Reported;
use crate::syntax::ast::{self, Arguments, Name};
use foldwork_diagnostic::{Diagnostic, Severity};
use std::rc::Rc;

pub(super) struct Function<'p> {
    syntax: &'p ast::Function<'p>,
    parameters: Vec<Vec<Ty>>,
}

impl<'p> Lowering<'p> {
    pub(super) fn function(&mut self, syntax: &'p ast::Function<'p>) -> Lowered<Binding<'p>> {
        let parameters = all(syntax.parameters.iter().map(|&(_, ty)| self.parameter_type(ty)))?;
        let function = Function { syntax, parameters };
        let stand_ins =
            function.parameters.iter().map(|types| self.variables("any", types)).collect();
        let any = self.variables("any", &[Ty::I32])[0].id;
        self.element = Some(Element::new(self.arena(), 0, vec![any; 2], vec![any; 2]));
        let (rand_calls, known) = (self.rand_calls, self.diagnostics.len());
        let (_, checked) = self.in_block(|this| this.function_body(&function, stand_ins));
        (self.element, self.rand_calls) = (None, rand_calls);
        checked?;
        if self.diagnostics[known..].iter().any(|found| found.severity == Severity::Error) {
            return Err(Reported);
        }
        Ok(Binding::Function(Rc::new(function)))
    }

    fn parameter_type(&mut self, name: Name) -> Lowered<Vec<Ty>> {
        let (scalar, length) = match name.text.split_once('v') {
            Some((scalar, "2")) => (scalar, 2),
            Some((scalar, "3")) => (scalar, 3),
            Some((scalar, "4")) => (scalar, 4),
            _ => (name.text, 1),
        };
        let Some(ty) = Ty::named(scalar) else {
            let help =
                "the types are `i32`, `u32`, `f32`, `u8`, `u16`, and vectors such as `f32v3`";
            let error = Diagnostic::error(format!("unknown type `{}`", name.text));
            return self.fail(error.at(name.span).help(help));
        };
        Ok(vec![ty; length])
    }

    /// Fresh variables, which the caller must define.
    pub(super) fn variables(&mut self, name: &str, types: &[Ty]) -> Value {
        let arena = self.arena();
        let variable = |&ty: &Ty| {
            let var = arena.new_var(name, ty.carrier());
            Scalar { ty, id: arena.var(var) }
        };
        types.iter().map(variable).collect()
    }

    pub(super) fn inline(
        &mut self,
        function: &Function<'p>,
        arguments: &'p Arguments<'p>,
    ) -> Lowered<Value> {
        let names: Vec<&str> =
            function.syntax.parameters.iter().map(|(name, _)| name.text).collect();
        let arguments = self.required(arguments, &names)?;
        let values =
            all(arguments.into_iter().zip(&function.parameters).map(|(argument, types)| {
                let argument = self.value(argument)?;
                self.expect_type(&argument.value, types, argument.span)?;
                Ok(argument.value)
            }))?;
        self.function_body(function, values)
    }

    fn function_body(&mut self, function: &Function<'p>, values: Vec<Value>) -> Lowered<Value> {
        let caller = self.scopes.view_from(function.syntax.name.span);
        let was_in_function = std::mem::replace(&mut self.in_function, true);
        for (&(name, _), value) in function.syntax.parameters.iter().zip(values) {
            self.bind(name, Ok(Binding::Value(value)));
        }
        let result = self.body(&function.syntax.body);
        self.in_function = was_in_function;
        self.scopes.restore(caller);
        result
    }
}
