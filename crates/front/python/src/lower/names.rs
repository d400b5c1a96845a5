//! What a name stands for: a variable, an outer name, or one of Python's own.

use super::value::{Number, Value};
use super::{Frame, Lowering, Outcome, error, error_with, library};
use crate::module::Global;
use crate::syntax::Expr;
use crate::{Kind, Outer};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir as ir;

impl Lowering<'_> {
    pub(super) fn name(&mut self, name: &str, span: Span) -> Outcome<Value> {
        let is_in_body = self.frame().offset == usize::MAX;
        if !(is_in_body
            && self.function().syntax.as_ref().is_ok_and(|function| function.locals.contains(name)))
        {
            return self.global(name, span);
        }
        let message = format!("`{name}` is read before it is assigned");
        let Some(variable) = self.flow.variables.get(name).cloned() else {
            // The first step of an outermost loop has no earlier one.
            if self.nesting.loops == 0 || self.nesting.blocks == 1 {
                return error(span, message);
            }
            // An earlier step may have assigned it, which the next pass over the loop will know.
            let failure = self.failure(Diagnostic::error(message).at(span));
            self.pending.get_or_insert(failure);
            return Ok(self.constant(false.into(), Kind::BOOL).into());
        };
        if let Value::Unusable(what) = &variable.value {
            return error_with(
                span,
                format!("`{name}` is {what}"),
                "make it before the loop or the branch, or use two names",
            );
        }
        self.check(variable.is_assigned, "UnboundLocalError", &message, span);
        let mut value = variable.value;
        for view in value.views_mut() {
            view.is_valid =
                self.arena.binary(ir::BinaryOp::And, view.is_valid, variable.is_assigned);
        }
        Ok(value)
    }

    fn global(&mut self, name: &str, span: Span) -> Outcome<Value> {
        let scope = &self.function().scope;
        match scope.find(name, self.frame().offset) {
            Some(Global::Known(outer)) => self.outer(outer, name, span),
            Some(Global::Assigned(expr, path)) => {
                let whole = self.outside(self.frame().function, expr)?;
                path.iter().try_fold(whole, |value, &n| match value {
                    Value::Tuple(mut items) if n < items.len() => Ok(items.swap_remove(n)),
                    _ => error(expr.span, format!("this has no element for `{name}`")),
                })
            }
            Some(Global::Unknown(at)) => {
                let error = Diagnostic::error(format!("the value of `{name}` is not known"))
                    .at(span)
                    .label(*at, "it is set here");
                Err(error
                    .note("the file is never run")
                    .help("pass it as an argument, or make it a constant number or tuple")
                    .into())
            }
            None => {
                let mut modules =
                    scope.starred.iter().rev().map(String::as_str).chain(["builtins"]);
                let path = modules.find_map(|module| {
                    Some(format!("{module}.{name}")).filter(|path| library::knows(path))
                });
                let Some(path) = path else { return self.undefined(name, span) };
                Ok(self.imported(&path))
            }
        }
    }

    fn undefined(&self, name: &str, span: Span) -> Outcome<Value> {
        let locals = self.flow.variables.keys().map(String::as_str);
        let distances = locals
            .chain(self.function().scope.names())
            .map(|known| (strsim::damerau_levenshtein(name, known), known));
        let message = format!("`{name}` is not defined");
        match (name, distances.min()) {
            ("np", _) => error_with(span, message, "add `import numpy as np`"),
            ("math" | "numpy" | "numba", _) => {
                error_with(span, message, format!("add `import {name}`"))
            }
            (_, Some((distance, near))) if 3 * distance <= name.len() => {
                error_with(span, message, format!("did you mean `{near}`?"))
            }
            _ => error(span, message),
        }
    }

    /// Evaluates a constant or a default, among the outer names of a function as they were then.
    pub(super) fn outside(&mut self, function: usize, expr: &Expr) -> Outcome<Value> {
        self.frames.push(Frame { function, call: expr.span, offset: expr.span.start });
        let value = self.expression(expr)?;
        if !value.clone().views_mut().is_empty() {
            return error_with(
                expr.span,
                "an outer name cannot be an array",
                "pass it as an argument, or make it a tuple",
            );
        }
        self.frames.pop();
        Ok(value)
    }

    pub(super) fn outer(&mut self, outer: &Outer, name: &str, span: Span) -> Outcome<Value> {
        Ok(match outer {
            Outer::None => Value::None,
            Outer::Number(value, kind) => self.constant(*value, *kind).into(),
            Outer::Text(text) => Value::Text(text.clone()),
            Outer::Tuple(items) => Value::Tuple(
                items.iter().map(|item| self.outer(item, name, span)).collect::<Outcome<_>>()?,
            ),
            Outer::Function(function) => Value::Function(*function),
            Outer::Imported(path) => self.imported(path),
            Outer::Namespace(members) => Value::Namespace(members.clone()),
            Outer::Other(class) => {
                let message = format!(
                    "`{name}` is of type {class}, but an outer name must be a number, a tuple or a function"
                );
                return error_with(
                    span,
                    message,
                    "pass an array as an argument; turn a list into a tuple",
                );
            }
        })
    }

    pub(super) fn constant(&mut self, value: ir::Value, kind: Kind) -> Number {
        let kind = if kind == Kind::FLOAT { self.float() } else { kind };
        Number { id: self.arena.constant(value.cast(kind.computed())), kind }
    }

    /// Python's own.
    pub(super) fn float(&self) -> Kind {
        Kind::weak(self.options.float)
    }
}
