//! Attributes, functions, statements and blocks.

use super::ast::*;
use super::lexer::{Kind, unquote};
use super::{LINE_BREAK_HELP, Parsed, Parser, Reported};
use foldwork_diagnostic::{Diagnostic, Span};

impl<'s> Parser<'s> {
    pub(super) fn program(&mut self) -> Vec<Item<'s>> {
        let mut items = Vec::new();
        while self.peek().kind != Kind::End {
            let start = self.next;
            match self.item() {
                Ok(item) => items.push(item),
                Err(Reported) => self.recover(start),
            }
        }
        items
    }

    fn item(&mut self) -> Parsed<Item<'s>> {
        if self.eat("fn") {
            self.function().map(Item::Function)
        } else if self.at_top_level_item() {
            self.attribute()
        } else if self.at_statement() {
            self.statement().map(Item::Statement)
        } else {
            self.expected("`let`, `def`, `fn` or an attribute")
        }
    }

    /// At something that no block may hold.
    pub(super) fn at_top_level_item(&self) -> bool {
        self.at("fn") || self.at("@") && !self.at_ahead(1, "bounds")
    }

    pub(super) fn at_statement(&self) -> bool {
        ["let", "def", "mut", "@"].iter().any(|start| self.at(start)) || self.at_for_each()
    }

    fn at_for_each(&self) -> bool {
        let subscript = if self.at_ahead(2, "-") { 4 } else { 3 };
        let dot = if self.at_ahead(1, "[") { 1 + subscript } else { 1 };
        self.at_ahead(dot, ".") && self.at_ahead(dot + 1, "for_each")
    }

    fn attribute(&mut self) -> Parsed<Item<'s>> {
        self.expect("@")?;
        let attribute = self.name("an attribute's name")?;
        match attribute.text {
            "title" => self.text().map(Item::Title),
            "version" => self.text().map(Item::Version),
            "print_expr" => self.parenthesised().map(Item::Print),
            name if name.starts_with("param_") => self.parameter(attribute).map(Item::Parameter),
            name => self.fail(
                Diagnostic::error(format!("unknown attribute `@{name}`")).at(attribute.span).help(
                    "the attributes are `@title`, `@version`, `@bounds`, `@print_expr`, \
                     `@param_i32`, `@param_f32`, `@param_f32v2`, `@param_pos` and `@param_f32v4`",
                ),
            ),
        }
    }

    fn text(&mut self) -> Parsed<Text<'s>> {
        if self.eat("$") {
            return self.name("a string's ID").map(Text::Resource);
        }
        self.string().map(Text::Literal)
    }

    fn string(&mut self) -> Parsed<String> {
        if self.peek().kind != Kind::Text {
            return self.expected("a string");
        }
        Ok(unquote(self.take_as_name().text))
    }

    fn parameter(&mut self, attribute: Name<'s>) -> Parsed<Parameter<'s>> {
        let name = self.name("the parameter's name")?;
        self.expect("(")?;
        let widget = self.name("a widget, such as `SLIDER`")?;
        let mut options = Vec::new();
        while self.eat(",") {
            let name = self.name("an option, such as `label`")?;
            self.expect("=")?;
            let start = self.peek().span;
            let atoms =
                if self.at("[") { self.list(["[", "]"], Self::atom)? } else { vec![self.atom()?] };
            options.push(WidgetOption { name, atoms, span: self.since(start) });
        }
        self.expect(")")?;
        Ok(Parameter { attribute, name, widget, options })
    }

    fn atom(&mut self) -> Parsed<Atom<'s>> {
        if self.at("$") || self.peek().kind == Kind::Text {
            return self.text().map(Atom::Text);
        }
        self.signed_number().map(|(number, _)| Atom::Number(number))
    }

    pub(super) fn signed_number(&mut self) -> Parsed<(Number, Span)> {
        let start = self.peek().span;
        let negative = self.eat("-");
        let Kind::Number(number) = self.peek().kind else { return self.expected("a number") };
        self.advance();
        let number = match number {
            _ if !negative => number,
            Number::I32(n) => Number::I32(n.wrapping_neg()),
            Number::U32(n) => Number::U32(n.wrapping_neg()),
            Number::F32(x) => Number::F32(0.0 - x),
        };
        Ok((number, self.since(start)))
    }

    fn function(&mut self) -> Parsed<Function<'s>> {
        let name = self.name("the function's name")?;
        let parameters = if self.at("|") && self.at_ahead(1, "|") {
            self.next += 2;
            Vec::new()
        } else if self.eat("||") {
            Vec::new()
        } else {
            self.list(["|", "|"], |parser| {
                let name = parser.name("a parameter's name")?;
                if !parser.eat(":") {
                    return parser.expected("`:` and the parameter's type");
                }
                Ok((name, parser.name("a type")?))
            })?
        };
        Ok(Function { name, parameters, body: self.body()? })
    }

    fn statement(&mut self) -> Parsed<Statement<'s>> {
        if self.eat("let") {
            return self.binding();
        }
        if self.eat("mut") {
            return self.mutation();
        }
        if self.at_for_each() {
            let tensor = self.tensor_name()?;
            self.next += 2;
            return Ok(Statement::ForEach { tensor, block: self.block()? });
        }
        self.definition()
    }

    fn binding(&mut self) -> Parsed<Statement<'s>> {
        let start = self.peek().span;
        let pattern = if self.at("[") {
            Pattern::Parts(self.list(["[", "]"], Self::name_or_blank)?, self.since(start))
        } else {
            Pattern::Whole(self.name_or_blank()?)
        };
        if !self.eat("=") {
            let error = self.unexpected("`=`");
            return self.fail(error.help("a binding is `let name = value`, without a type"));
        }
        match pattern {
            Pattern::Whole(name) if self.at("sampler") && self.at_ahead(1, "<") => {
                let tensor = self.angled_tensor()?;
                Ok(Statement::Sampler { name, tensor, arguments: self.arguments()? })
            }
            _ => Ok(Statement::Let { pattern, value: self.expression()? }),
        }
    }

    fn mutation(&mut self) -> Parsed<Statement<'s>> {
        self.expect("!")?;
        if self.at("trans") && self.at_ahead(1, "<") {
            let tensor = self.angled_tensor()?;
            self.expect(".")?;
            let name = self.name("`cumsum!`, `accumulate!` or `sort!`")?;
            self.expect("!")?;
            let arguments = self.arguments()?;
            let block = if self.at("|") { Some(self.block()?) } else { None };
            return Ok(Statement::Trans(Method { tensor, name, arguments, block }));
        }
        let tensor = self.tensor_name()?;
        let index = self.arguments()?;
        if !self.eat("+=") {
            let error = self.unexpected("`+=`");
            return self.fail(error.note("`+=` is the only assignment"));
        }
        Ok(Statement::AddAssign { tensor, index, value: self.expression()? })
    }

    fn definition(&mut self) -> Parsed<Statement<'s>> {
        let mut bounds = None;
        if self.eat("@") {
            self.expect("bounds")?;
            bounds = Some(self.arguments()?);
        }
        self.expect("def")?;
        let name = self.name("the tensor's name")?;
        let definition = if bounds.is_some() || !self.eat("by") {
            Definition::Computed { bounds, block: self.block()? }
        } else if self.at("reduce") {
            Definition::Reduce(self.tensor_reduce()?)
        } else if self.eat("load") {
            self.expect("(")?;
            let span = self.peek().span;
            let file = self.string()?;
            self.expect(")")?;
            Definition::Load { file, span }
        } else if self.at("[") && self.at_ahead(1, "[") {
            Definition::Literal { rows: self.list(["[", "]"], Self::row)?, nested: true }
        } else if self.at("[") {
            Definition::Literal { rows: vec![self.row()?], nested: false }
        } else {
            return self.expected("a list of numbers, `load` or `reduce`");
        };
        Ok(Statement::Def { name, definition })
    }

    fn row(&mut self) -> Parsed<Row> {
        let start = self.peek().span;
        Ok(Row { numbers: self.list(["[", "]"], Self::signed_number)?, span: self.since(start) })
    }

    pub(super) fn block(&mut self) -> Parsed<Block<'s>> {
        if !self.at("|") {
            return self.expected("a block, such as `|i| { .. }`");
        }
        let start = self.peek().span;
        let parameters = self.list(["|", "|"], Self::name_or_blank)?;
        Ok(Block { parameters, head: self.since(start), body: self.nested(Self::body)? })
    }

    fn body(&mut self) -> Parsed<Body<'s>> {
        let open = self.expect("{")?;
        let mut statements = Vec::new();
        let mut value: Option<Expr> = None;
        while !self.at("}") {
            if self.peek().kind == Kind::End || self.at_top_level_item() {
                let error = self.unexpected("`}`");
                return self.fail(error.label(open, "this block is not closed"));
            }
            let start = self.next;
            let parsed = if let Some(unused) = value.take() {
                self.reject_unused(unused.span)
            } else if self.at_statement() {
                self.statement().map(|statement| statements.push(statement))
            } else {
                self.expression().map(|expression| value = Some(expression))
            };
            if parsed.is_err() {
                self.recover(start);
            }
        }
        Ok(Body { statements, value, end: self.advance().span })
    }

    fn reject_unused(&mut self, value: Span) -> Parsed<()> {
        let error = if self.at("+=") || self.at("=") {
            Diagnostic::error("an assignment starts with `mut!`")
                .at(value.to(self.peek().span))
                .help("only a local tensor can change, as in `mut! t(i) += 1`")
        } else if self.peek().starts_line {
            let error = Diagnostic::error("this value is not used")
                .label(value, "only the last expression of a block is its value");
            match self.peek().kind {
                Kind::Operator(_) => error.help(LINE_BREAK_HELP),
                _ => error.help("give it a name with `let`"),
            }
        } else {
            self.unexpected("an operator or `}`")
        };
        self.fail(error)
    }
}
