//! The arguments of calls, and the parameters of blocks.

use super::scope::Binding;
use super::value::{Scalar, Value};
use super::{Lowered, Lowering, all, count};
use crate::syntax::ast::{Arguments, Block, Expr, ExprKind, Name, Number};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::ExprId;

/// An evaluated argument. A splat has become one for each element.
pub(super) struct Argument<'p> {
    pub name: Option<Name<'p>>,
    pub kind: Kind<'p>,
    pub span: Span,
}

pub(super) enum Kind<'p> {
    /// An i32 that is written out, as `dim` and local bounds must be.
    Literal(i32),
    Value(Value),
    Range(ExprId, ExprId),
    Enum(Name<'p>),
}

/// A value with its place.
#[derive(Clone)]
pub(super) struct Placed {
    pub value: Value,
    pub span: Span,
}

impl<'p> Lowering<'p> {
    pub(super) fn arguments(&mut self, arguments: &'p Arguments<'p>) -> Lowered<Vec<Argument<'p>>> {
        let spread = all(arguments.list.iter().map(|argument| {
            let (name, span) = (argument.name, argument.value.span);
            let kinds = self.argument(&argument.value)?;
            Ok(kinds.into_iter().map(move |kind| Argument { name, kind, span }))
        }))?;
        Ok(spread.into_iter().flatten().collect())
    }

    fn argument(&mut self, expr: &'p Expr<'p>) -> Lowered<Vec<Kind<'p>>> {
        Ok(match &*expr.kind {
            ExprKind::Number(Number::I32(n)) => vec![Kind::Literal(*n)],
            ExprKind::Enum(name) => vec![Kind::Enum(*name)],
            ExprKind::Splat(tuple) => self
                .expression(tuple)?
                .into_iter()
                .map(|scalar| Kind::Value(vec![scalar]))
                .collect(),
            ExprKind::Range(start, end) => {
                let [start, end] = [start, end].map(|end| {
                    let value = self.expression(end)?;
                    self.integer(&value, end.span, "at each end of a range")
                });
                vec![Kind::Range(start?, end?)]
            }
            _ => vec![Kind::Value(self.expression(expr)?)],
        })
    }

    /// The arguments of something that takes only unnamed values.
    pub(super) fn values(&mut self, arguments: &'p Arguments<'p>) -> Lowered<Vec<Placed>> {
        let arguments = self.arguments(arguments)?;
        all(arguments.into_iter().map(|argument| match argument.name {
            Some(name) => self.fail(no_such_argument(name, &[])),
            None => self.value(argument),
        }))
    }

    pub(super) fn value(&mut self, Argument { kind, span, .. }: Argument) -> Lowered<Placed> {
        match kind {
            Kind::Literal(n) => Ok(Placed { value: vec![self.number(Number::I32(n))], span }),
            Kind::Value(value) => Ok(Placed { value, span }),
            Kind::Range(..) => self.fail(not_a_value("a range", span)),
            Kind::Enum(_) => self.fail(not_a_value("an option", span)),
        }
    }

    /// Gives each of `names` its argument: those that are named first, then the others in order.
    pub(super) fn assign(
        &mut self,
        arguments: Vec<Argument<'p>>,
        names: &[&str],
    ) -> Lowered<Vec<Option<Argument<'p>>>> {
        let mut slots: Vec<Option<Argument>> = names.iter().map(|_| None).collect();
        let (named, unnamed): (Vec<_>, Vec<_>) =
            arguments.into_iter().partition(|a| a.name.is_some());
        for argument in named.into_iter().chain(unnamed) {
            let slot = match argument.name {
                Some(name) => names.iter().position(|known| *known == name.text),
                None => slots.iter().position(Option::is_none),
            };
            match (slot, argument.name) {
                (Some(slot), Some(name)) if slots[slot].is_some() => {
                    let error = Diagnostic::error(format!("`{}` is given twice", name.text));
                    return self.fail(error.at(name.span));
                }
                (Some(slot), _) => slots[slot] = Some(argument),
                (None, Some(name)) => return self.fail(no_such_argument(name, names)),
                (None, None) => {
                    let error = Diagnostic::error("too many arguments").at(argument.span);
                    return self.fail(error.note(expected_names(names)));
                }
            }
        }
        Ok(slots)
    }

    /// Evaluates and assigns arguments of which none may be left out.
    pub(super) fn required(
        &mut self,
        arguments: &'p Arguments<'p>,
        names: &[&str],
    ) -> Lowered<Vec<Argument<'p>>> {
        let evaluated = self.arguments(arguments)?;
        let slots = self.assign(evaluated, names)?;
        if let Some(missing) = slots.iter().position(Option::is_none) {
            let error = Diagnostic::error(format!("the argument `{}` is missing", names[missing]));
            return self.fail(error.at(arguments.span).note(expected_names(names)));
        }
        Ok(slots.into_iter().flatten().collect())
    }

    /// Which axis of a tensor with `rank` dimensions `argument` names.
    pub(super) fn axis(&mut self, argument: &Argument, rank: usize) -> Lowered<usize> {
        match argument.kind {
            Kind::Literal(axis) if (axis as usize) < rank => Ok(axis as usize),
            _ => {
                let axes = if rank == 1 { "`0`" } else { "`0` or `1`" };
                let error = Diagnostic::error(format!("the axis must be the literal {axes}"));
                let note = format!("the tensor has {}", count(rank, "dimension", "dimensions"));
                self.fail(error.at(argument.span).note(note))
            }
        }
    }

    /// Runs `lower` with the block's parameters bound to `indices` and then to `rest`, each of
    /// which comes with the words for it.
    pub(super) fn with_parameters<T>(
        &mut self,
        block: &'p Block<'p>,
        indices: &[ExprId],
        rest: &[(&str, &[Scalar])],
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let expected = indices.len() + rest.len();
        if block.parameters.len() != expected {
            let mut parts = vec![count(indices.len(), "index", "indices")];
            parts.extend(rest.iter().map(|(what, _)| format!("the {what}")));
            let expected = count(expected, "parameter", "parameters");
            let message = format!("this block takes {expected}, not {}", block.parameters.len());
            let note = format!("it gets {}", parts.join(", then "));
            return self.fail(Diagnostic::error(message).at(block.head).note(note));
        }
        let indices = indices.iter().map(|&id| vec![Scalar { ty: super::value::Ty::I32, id }]);
        self.scopes.enter();
        for (&name, value) in
            block.parameters.iter().zip(indices.chain(rest.iter().map(|r| r.1.to_vec())))
        {
            self.bind(name, Ok(Binding::Value(value)));
        }
        let result = lower(self);
        self.scopes.leave();
        result
    }

    pub(super) fn call_block(
        &mut self,
        block: &'p Block<'p>,
        indices: &[ExprId],
        rest: &[(&str, &[Scalar])],
    ) -> Lowered<Value> {
        self.with_parameters(block, indices, rest, |this| this.body(&block.body))
    }
}

pub(super) fn not_a_value(what: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("expected a value, found {what}")).at(span)
}

fn no_such_argument(name: Name, names: &[&str]) -> Diagnostic {
    let error = Diagnostic::error(format!("there is no argument named `{}`", name.text));
    let error = error.at(name.span);
    if names.is_empty() { error } else { error.note(expected_names(names)) }
}

pub(super) fn expected_names(names: &[&str]) -> String {
    match names {
        [] => "it takes none".to_owned(),
        _ => format!("it takes `{}`", names.join("`, `")),
    }
}
