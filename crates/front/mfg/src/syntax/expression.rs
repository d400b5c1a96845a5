//! Expressions, by precedence climbing.

use super::ast::*;
use super::lexer::Kind;
use super::{Parsed, Parser};
use foldwork_diagnostic::{Diagnostic, Span};

impl<'s> Parser<'s> {
    pub(super) fn expression(&mut self) -> Parsed<Expr<'s>> {
        self.nested(|parser| parser.chain(0))
    }

    fn finish(&self, start: Span, kind: ExprKind<'s>) -> Expr<'s> {
        Expr { kind: Box::new(kind), span: self.since(start) }
    }

    /// Operands joined by operators that bind tighter than `above`.
    fn chain(&mut self, above: u8) -> Parsed<Expr<'s>> {
        let first = self.unary()?;
        let mut links = Vec::new();
        while let Kind::Operator(op) = self.peek().kind
            && op.precedence() > above
            && (op == BinaryOp::Pipe || !self.peek().starts_line)
        {
            let span = self.advance().span;
            let operand = match op {
                BinaryOp::Pipe => self.pipe_target(span),
                BinaryOp::Power => self.nested(|parser| parser.chain(op.precedence() - 1)),
                _ => self.nested(|parser| parser.chain(op.precedence())),
            }?;
            links.push(Link { op, span, operand });
        }
        if links.is_empty() {
            return Ok(first);
        }
        Ok(self.finish(first.span, ExprKind::Chain(first, links)))
    }

    fn pipe_target(&mut self, pipe: Span) -> Parsed<Expr<'s>> {
        if let Some(earlier) = self.open_pipe.replace(pipe) {
            let error = Diagnostic::error("a second `|>` comes before the `...` of the first");
            return self.fail(error.at(pipe).label(earlier, "this one still needs its `...`"));
        }
        let target = self.nested(|parser| parser.chain(BinaryOp::Pipe.precedence()))?;
        if self.open_pipe.take().is_some() {
            let error = Diagnostic::error("`|>` needs a call that ends with `...`").at(target.span);
            return self.fail(error.help("mark the place of the value, as in `v |> f(a, ...)`"));
        }
        Ok(target)
    }

    fn unary(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        let negate = self.eat("-");
        if negate || self.eat("!") {
            let operand = self.nested(Self::unary)?;
            let kind = if negate { ExprKind::Negate(operand) } else { ExprKind::Not(operand) };
            return Ok(self.finish(start, kind));
        }
        let primary = self.primary()?;
        self.picks(start, primary)
    }

    /// Any swizzles and indices that follow `tuple`. Each is a level of nesting.
    fn picks(&mut self, start: Span, tuple: Expr<'s>) -> Parsed<Expr<'s>> {
        if !self.at_on_this_line(".") {
            return Ok(tuple);
        }
        self.advance();
        if !matches!(self.peek().kind, Kind::Name | Kind::Number(_)) {
            let error = self.unexpected("a swizzle or an index");
            let range = self.at(".");
            return self.fail(if range { error.help("a range is written `a..<b`") } else { error });
        }
        let pick = self.take_as_name();
        let picked = self.finish(start, ExprKind::Pick(tuple, pick));
        if !self.at_on_this_line(".") {
            return Ok(picked);
        }
        self.nested(|parser| parser.picks(start, picked))
    }

    fn primary(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        match self.peek().kind {
            Kind::Number(number) => {
                self.advance();
                Ok(self.finish(start, ExprKind::Number(number)))
            }
            Kind::Mark("(") => {
                let inner = self.parenthesised()?;
                Ok(Expr { span: self.since(start), ..inner })
            }
            Kind::Mark("[") => self.tuple(),
            Kind::Mark(".") if self.ahead(1).kind == Kind::Name => {
                self.advance();
                let name = self.take_as_name();
                Ok(self.finish(start, ExprKind::Enum(name)))
            }
            Kind::Name if self.at("reduce") && self.at_ahead(1, "<") => self.reduce_expression(),
            Kind::Name if self.at_method() => self.method(),
            Kind::Name => self.name_or_call(),
            _ => self.expected("an expression"),
        }
    }

    pub(super) fn parenthesised(&mut self) -> Parsed<Expr<'s>> {
        let open = self.expect("(")?;
        let inner = self.expression()?;
        if self.eat(")") {
            return Ok(inner);
        }
        let error = self.unexpected("`)`").label(open, "this is not closed");
        self.fail(if self.at(",") { error.help("a tuple is written `[a, b]`") } else { error })
    }

    fn tuple(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        let items = self.list(["[", "]"], Self::splat_or_expression)?;
        Ok(self.finish(start, ExprKind::Tuple(items)))
    }

    fn splat_or_expression(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        if !self.eat("*") {
            return self.expression();
        }
        let tuple = self.expression()?;
        Ok(self.finish(start, ExprKind::Splat(tuple)))
    }

    fn at_layer(&self) -> bool {
        (self.at("input_u8") || self.at("input_u16"))
            && self.at_ahead(1, "[")
            && !self.ahead(1).starts_line
    }

    fn at_method(&self) -> bool {
        let subscript = if self.at_ahead(2, "-") { 4 } else { 3 };
        let dot = if self.at_layer() { 1 + subscript } else { 1 };
        let called = self.at_ahead(dot + 2, "(") && !self.ahead(dot + 2).starts_line;
        self.at_ahead(dot, ".")
            && self.ahead(dot + 1).kind == Kind::Name
            && (called || self.at_ahead(dot + 1, "sum"))
    }

    fn method(&mut self) -> Parsed<Expr<'s>> {
        let tensor = self.tensor_name()?;
        self.expect(".")?;
        let name = self.take_as_name();
        let (arguments, block) = if name.text == "sum" {
            (Arguments { list: Vec::new(), span: name.span }, Some(self.block()?))
        } else {
            (self.arguments()?, None)
        };
        let method = Method { tensor, name, arguments, block };
        Ok(self.finish(tensor.name.span, ExprKind::Method(method)))
    }

    fn name_or_call(&mut self) -> Parsed<Expr<'s>> {
        let callee = self.tensor_name()?;
        let name = callee.name;
        let arguments = if self.at_on_this_line("(") {
            self.arguments()?
        } else if self.at_on_this_line("[") {
            let value = self.tuple()?;
            Arguments { span: value.span, list: vec![Argument { name: None, value }] }
        } else {
            return Ok(self.finish(name.span, ExprKind::Name(name)));
        };
        let block = matches!(name.text, "rsum" | "reduce").then(|| self.block()).transpose()?;
        Ok(self.finish(name.span, ExprKind::Call(Call { callee, arguments, block })))
    }

    pub(super) fn tensor_name(&mut self) -> Parsed<TensorName<'s>> {
        let subscripted = self.at_layer();
        let name = self.name("a tensor's name")?;
        if !subscripted {
            return Ok(TensorName { name, layer: 0 });
        }
        self.advance();
        if !matches!(self.ahead(usize::from(self.at("-"))).kind, Kind::Number(Number::I32(_))) {
            return self.expected("a layer's number, such as `1` or `-1`");
        }
        let (Number::I32(layer), _) = self.signed_number()? else { unreachable!("checked above") };
        self.expect("]")?;
        Ok(TensorName { name: Name { span: self.since(name.span), ..name }, layer })
    }

    /// `sampler<t>`, `reduce<t>` or `trans<t>`.
    pub(super) fn angled_tensor(&mut self) -> Parsed<TensorName<'s>> {
        self.advance();
        self.expect("<")?;
        let tensor = self.tensor_name()?;
        self.expect(">")?;
        Ok(tensor)
    }

    fn reduce_expression(&mut self) -> Parsed<Expr<'s>> {
        let start = self.peek().span;
        let method = self.tensor_reduce()?;
        Ok(self.finish(start, ExprKind::Reduce(method)))
    }

    pub(super) fn tensor_reduce(&mut self) -> Parsed<Method<'s>> {
        let tensor = self.angled_tensor()?;
        self.expect(".")?;
        let name = self.name("`accumulate` or `find_first_index`")?;
        Ok(Method { tensor, name, arguments: self.arguments()?, block: Some(self.block()?) })
    }

    pub(super) fn arguments(&mut self) -> Parsed<Arguments<'s>> {
        let start = self.peek().span;
        if self.at("(") && self.at_ahead(1, ")") {
            self.next += 2;
            return Ok(Arguments { list: Vec::new(), span: self.since(start) });
        }
        let mut dots = None;
        let list = self.list(["(", ")"], |parser| {
            if !parser.at("...") {
                return parser.argument().map(Some);
            }
            dots = Some(parser.advance().span);
            if parser.at(")") { Ok(None) } else { parser.expected("`)` after `...`") }
        })?;
        let mut list: Vec<Argument> = list.into_iter().flatten().collect();
        let span = self.since(start);
        if let Some(dots) = dots {
            let value = match self.open_pipe.take() {
                Some(_) => Expr { kind: Box::new(ExprKind::Piped), span: dots },
                None => self.expression()?,
            };
            list.push(Argument { name: None, value });
        }
        Ok(Arguments { list, span })
    }

    fn argument(&mut self) -> Parsed<Argument<'s>> {
        if self.peek().kind == Kind::Name && self.at_ahead(1, "=") {
            let name = self.take_as_name();
            self.advance();
            return Ok(Argument { name: Some(name), value: self.expression()? });
        }
        let mut value = self.splat_or_expression()?;
        if self.eat("..<") {
            let end = self.expression()?;
            value = self.finish(value.span, ExprKind::Range(value, end));
        }
        Ok(Argument { name: None, value })
    }
}
