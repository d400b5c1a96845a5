//! Calls. One of the user's functions is inlined.

use super::branch::{Flow, RESULT};
use super::value::Value;
use super::{Frame, Lowering, Outcome, error, error_with};
use crate::Kind;
use crate::shorthand::Shorthand;
use crate::syntax::{Expr, Function};
use foldwork_diagnostic::Span;

/// A value, and where it is written.
pub(super) type Placed = (Value, Span);

/// The arguments of a call.
pub(super) struct Given {
    pub(super) positional: Vec<Placed>,
    pub(super) named: Vec<(String, Placed)>,
    pub(super) span: Span,
}

impl Given {
    /// One place for each of `names`, of which only the first `positional` can be given by position.
    fn arrange(self, names: &[&str], positional: usize) -> Outcome<Vec<Option<Placed>>> {
        if let Some((_, span)) = self.positional.get(positional) {
            return error(*span, format!("too many arguments: the function takes {positional}"));
        }
        let mut places: Vec<Option<Placed>> = self.positional.into_iter().map(Some).collect();
        places.resize(names.len(), None);
        for (name, (value, span)) in self.named {
            let Some(n) = names.iter().position(|known| *known == name) else {
                return error_with(
                    span,
                    format!("there is no parameter `{name}` here"),
                    format!("the parameters are: {}", names.join(", ")),
                );
            };
            if places[n].replace((value, span)).is_some() {
                return error(span, format!("`{name}` is given twice"));
            }
        }
        Ok(places)
    }

    pub(super) fn bind<const R: usize, const O: usize>(
        self,
        required: [&str; R],
        optional: [&str; O],
    ) -> Outcome<([Placed; R], [Option<Placed>; O])> {
        let span = self.span;
        let mut places = self.arrange(&[&required[..], &optional[..]].concat(), R + O)?;
        if let Some(n) = places[..R].iter().position(Option::is_none) {
            return error(span, format!("the argument `{}` is missing", required[n]));
        }
        let first = std::array::from_fn(|n| places[n].take().unwrap_or((Value::None, span)));
        Ok((first, std::array::from_fn(|n| places[R + n].take())))
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn call(
        &mut self,
        callee: &Expr,
        positional: &[Expr],
        named: &[(String, Expr)],
        span: Span,
    ) -> Outcome<Value> {
        let function = self.expression(callee)?;
        if let Value::Imported(path) = &function {
            super::library::require(path, callee.span)?;
        }
        let mut placed = |expr: &Expr| self.expression(expr).map(|value| (value, expr.span));
        let positional = positional.iter().map(&mut placed).collect::<Outcome<_>>()?;
        let named = named
            .iter()
            .map(|(name, expr)| Ok((name.clone(), placed(expr)?)))
            .collect::<Outcome<_>>()?;
        let given = Given { positional, named, span };
        match function {
            Value::Function(function) => self.inline(function, given),
            Value::Imported(path) => self.library(&path, given),
            Value::Method(view, method) => self.method(view, method, given),
            Value::DType(dtype) => {
                let ([(value, at)], []) = given.bind(["value"], [])?;
                let number = self.number(value, at)?;
                Ok(self.cast(number, Kind::strong(dtype), span).into())
            }
            other => {
                error(callee.span, format!("this is {}, which cannot be called", other.describe()))
            }
        }
    }

    fn inline(&mut self, function: usize, given: Given) -> Outcome<Value> {
        let (callee, call) = (&self.module.functions[function], given.span);
        if self.frames.iter().any(|frame| frame.function == function && frame.offset == usize::MAX)
        {
            return error_with(
                call,
                format!("`{}` is recursive, so it cannot be inlined", callee.name),
                "write it as a loop",
            );
        }
        let frame = Frame { function, call, offset: usize::MAX };
        let syntax = match &callee.syntax {
            Ok(syntax) => syntax,
            Err(errors) => {
                self.frames.push(frame);
                return Err(errors[0].clone().into());
            }
        };
        let names: Vec<&str> =
            syntax.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let positional =
            syntax.parameters.iter().filter(|parameter| !parameter.is_keyword_only).count();
        let places = given.arrange(&names, positional)?.into_iter().enumerate();
        let arguments = places.map(|(n, place)| {
            place.map_or_else(|| self.default(function, n, call), |(value, _)| Ok(value))
        });
        let arguments = arguments.collect::<Outcome<_>>()?;

        let inner = Flow {
            fault: self.flow.fault,
            memory: self.flow.memory.clone(),
            ..Flow::new(&mut self.arena)
        };
        let caller = std::mem::replace(&mut self.flow, inner);
        self.frames.push(frame);
        let mut result = self.function_body(arguments)?;
        self.frames.pop();
        self.flow = Flow {
            fault: self.flow.fault,
            memory: std::mem::take(&mut self.flow.memory),
            ..caller
        };
        // A function that raises gives no array, and yet the caller runs on.
        let is_faultless = self.is_faultless();
        result
            .views_mut()
            .into_iter()
            .for_each(|view| view.is_valid = self.arena.and(view.is_valid, is_faultless));
        Ok(result)
    }

    pub(super) fn default(&mut self, function: usize, place: usize, call: Span) -> Outcome<Value> {
        let callee = &self.module.functions[function];
        let parameter = &self.syntax_of(function).parameters[place];
        match (callee.defaults.get(&parameter.name), &parameter.default) {
            (Some(outer), _) => self.outer(outer, &parameter.name, call),
            (None, Some(expr)) => self.outside(function, expr),
            (None, None) => error(call, format!("the argument `{}` is missing", parameter.name)),
        }
    }

    fn syntax_of(&self, function: usize) -> &'a Function {
        self.module.functions[function]
            .syntax
            .as_ref()
            .expect("a function with errors is not entered")
    }

    /// Lowers the function in hand, and gives its result.
    pub(super) fn function_body(&mut self, arguments: Vec<Value>) -> Outcome<Value> {
        let (syntax, defined) = (self.syntax_of(self.frame().function), self.function());
        syntax
            .parameters
            .iter()
            .zip(arguments)
            .for_each(|(parameter, value)| self.assign_name(&parameter.name, value));
        self.statements(&syntax.body)?;
        match self.flow.variables.remove(RESULT).map(|result| result.value) {
            None | Some(Value::None) => Ok(Value::None),
            Some(Value::Unusable(what)) => error_with(
                defined.span,
                format!("the result of `{}` is {what}", defined.name),
                "return the same kind of value on every path",
            ),
            Some(result) => {
                let message = format!(
                    "`{}` ended with no `return`, but on other paths it has a result",
                    defined.name
                );
                self.check(self.flow.returns, "TypeError", &message, defined.span);
                Ok(result)
            }
        }
    }
}
