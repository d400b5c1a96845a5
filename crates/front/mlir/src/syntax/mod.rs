//! Parses MLIR's custom and generic forms into one tree. This file reads what stands around the
//! operations: modules, functions, aliases and locations.

mod affine;
mod arrays;
mod cursor;
mod operation;
mod properties;
mod types;

pub(crate) use affine::{Map, Term};
pub(crate) use cursor::Word;
pub(crate) use properties::{Flags, Literal, Properties};

use crate::limits;
use crate::ops::Op;
use crate::types::Type;
use cursor::{Cursor, Parsed, fail};
use foldwork_diagnostic::Diagnostic;
use std::collections::HashMap;

pub(crate) fn parse(text: &str) -> File<'_> {
    let (aliases, attributes, errors) = Default::default();
    let mut parser = Parser { cursor: Cursor::new(text), aliases, attributes, errors, depth: 0 };
    let mut file = File::default();
    parser.items(&mut file);
    while !parser.cursor.at_end() {
        parser.report(fail("this `}` closes nothing", parser.cursor.clone().token().span));
        parser.cursor.token();
        parser.items(&mut file);
    }
    file.errors = parser.errors;
    file
}

#[derive(Default)]
pub(crate) struct File<'a> {
    pub(crate) functions: Vec<Function<'a>>,
    /// Operations that stand outside any function.
    pub(crate) loose: Vec<Statement<'a>>,
    /// Errors outside any function.
    pub(crate) errors: Vec<Diagnostic>,
}

#[derive(Default)]
pub(crate) struct Function<'a> {
    pub(crate) name: Word<'a>,
    pub(crate) private: bool,
    /// A type is missing where an error has been reported in it.
    pub(crate) arguments: Vec<(Word<'a>, Option<Type>)>,
    pub(crate) results: Vec<Option<Type>>,
    /// Empty in a declaration.
    pub(crate) body: Vec<Statement<'a>>,
    pub(crate) errors: Vec<Diagnostic>,
}

pub(crate) struct Statement<'a> {
    /// Each name, with the number of results that it stands for.
    pub(crate) results: Vec<(Word<'a>, u64)>,
    /// Missing where an error has been reported in it.
    pub(crate) operation: Option<Operation<'a>>,
}

/// What the generic form spells out, whichever form was read.
pub(crate) struct Operation<'a> {
    pub(crate) op: Op,
    pub(crate) name: Word<'a>,
    pub(crate) operands: Vec<(Word<'a>, Type)>,
    pub(crate) results: Vec<Type>,
    pub(crate) properties: Properties<'a>,
    /// The region's arguments, and its statements.
    pub(crate) arguments: Vec<Word<'a>>,
    pub(crate) region: Vec<Statement<'a>>,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    aliases: HashMap<&'a str, Option<Type>>,
    /// Where each attribute alias is spelled out. It is read only if something needs it.
    attributes: HashMap<&'a str, Cursor<'a>>,
    errors: Vec<Diagnostic>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn items(&mut self, file: &mut File<'a>) {
        while !self.cursor.at_end() && !self.cursor.sees("}") {
            let start = self.cursor;
            let outcome = self.item(file);
            self.recover(start, outcome);
        }
    }

    fn item(&mut self, file: &mut File<'a>) -> Parsed<()> {
        if self.cursor.sees("{-#") {
            return self.cursor.skip_group();
        } else if self.sees_transform() {
            return self.skip_operation();
        } else if let Some(alias) = self.cursor.name('#') {
            self.cursor.expect("=")?;
            self.attributes.insert(alias.text, self.cursor);
            self.cursor.skip_group()?;
            while !self.cursor.at_end() && !self.cursor.starts_line() {
                self.cursor.skip_group()?;
            }
        } else if let Some(alias) = self.cursor.name('!') {
            self.cursor.expect("=")?;
            let meaning = self.type_or_report()?;
            self.aliases.insert(alias.text, meaning);
        } else if self.cursor.eat_keyword("module") || self.cursor.eat_keyword("builtin.module") {
            self.symbol();
            self.skip_keyword_attributes()?;
            self.braced(|parser| parser.items(file))?;
        } else if self.cursor.eat("\"builtin.module\"") {
            self.generic_container(|parser| parser.items(file))?;
        } else if self.cursor.eat_keyword("func.func") {
            self.function(file, Parser::custom_function)?;
        } else if self.cursor.eat("\"func.func\"") {
            self.function(file, Parser::generic_function)?;
        } else {
            self.statement(&mut file.loose);
        }
        self.skip_location()
    }

    /// A script that told `mlir-opt` what to do stays in its output.
    fn sees_transform(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.word().or_else(|| ahead.string()).is_some_and(|it| it.text.starts_with("transform."))
    }

    fn skip_operation(&mut self) -> Parsed<()> {
        self.cursor.token();
        while !(self.cursor.at_end() || self.cursor.sees("}") || self.sees_operation()) {
            self.cursor.skip_group()?;
        }
        Ok(())
    }

    /// Reads an attribute where it stands, or where the alias that stands here spells it out.
    fn through_alias<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut after = self.cursor;
        let Some(alias) = after.name('#') else { return read(self) };
        let Some(&spelling) = self.attributes.get(alias.text) else {
            return fail(format!("`#{}` is not defined before this", alias.text), alias.span);
        };
        self.cursor = spelling;
        let outcome = read(self);
        self.cursor = after;
        outcome
    }

    /// Keeps a function's errors with it, so that they do not stop another function from running.
    fn function(
        &mut self,
        file: &mut File<'a>,
        read: fn(&mut Self, &mut Function<'a>) -> Parsed<()>,
    ) -> Parsed<()> {
        let outer = std::mem::take(&mut self.errors);
        let mut function = Function::default();
        let outcome = read(self, &mut function);
        function.errors = std::mem::replace(&mut self.errors, outer);
        match outcome {
            Ok(()) => file.functions.push(function),
            Err(_) => self.errors.append(&mut function.errors),
        }
        outcome
    }

    fn custom_function(&mut self, function: &mut Function<'a>) -> Parsed<()> {
        function.private = self.cursor.eat_keyword("private") || self.cursor.eat_keyword("nested");
        self.cursor.eat_keyword("public");
        function.name = self.symbol().map_or_else(|| self.cursor.expected("`@name`"), Ok)?;
        function.arguments = self.arguments()?;
        if self.cursor.eat("->") {
            function.results = self.result_types()?;
        }
        self.skip_keyword_attributes()?;
        if self.cursor.sees("{") {
            self.braced(|parser| parser.body(function))?;
        }
        Ok(())
    }

    fn generic_function(&mut self, function: &mut Function<'a>) -> Parsed<()> {
        let start = self.cursor;
        let properties = self.generic_container(|parser| parser.body(function))?;
        let (Some(name), Some(results)) = (properties.symbol, properties.function_results) else {
            return fail(
                "`func.func` needs `sym_name` and `function_type`",
                start.clone().token().span,
            );
        };
        (function.name, function.results, function.private) = (name, results, properties.private);
        Ok(())
    }

    /// The generic form of an operation that only holds a region, after its name.
    fn generic_container(&mut self, inside: impl FnOnce(&mut Self)) -> Parsed<Properties<'a>> {
        let mut properties = Properties::default();
        self.cursor.expect("(")?;
        self.cursor.expect(")")?;
        self.inherent_properties(&mut properties)?;
        self.cursor.expect("(")?;
        self.braced(inside)?;
        self.cursor.expect(")")?;
        self.dictionary(&mut properties)?;
        [":", "(", ")", "->", "(", ")"].iter().try_for_each(|mark| self.cursor.expect(mark))?;
        Ok(properties)
    }

    fn body(&mut self, function: &mut Function<'a>) {
        let start = self.cursor;
        if self.cursor.name('^').is_some() {
            let outcome = self.block_header(function);
            self.recover(start, outcome);
        }
        function.body = self.statements();
    }

    fn block_header(&mut self, function: &mut Function<'a>) -> Parsed<()> {
        if self.cursor.sees("(") {
            function.arguments = self.arguments()?;
        }
        self.cursor.expect(":")
    }

    /// A declaration's arguments have no names.
    fn arguments(&mut self) -> Parsed<Vec<(Word<'a>, Option<Type>)>> {
        self.list("(", ")", |parser| {
            let name = parser.cursor.name('%');
            if name.is_some() {
                parser.cursor.expect(":")?;
            }
            let ty = parser.annotated_type()?;
            parser.skip_location()?;
            Ok((name.unwrap_or_default(), ty))
        })
    }

    fn symbol(&mut self) -> Option<Word<'a>> {
        self.cursor.name('@').or_else(|| self.cursor.eat("@").then(|| self.cursor.string())?)
    }

    fn statements(&mut self) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        while !self.cursor.at_end() && !self.cursor.sees("}") {
            self.statement(&mut statements);
        }
        statements
    }

    fn statement(&mut self, statements: &mut Vec<Statement<'a>>) {
        let start = self.cursor;
        let mut results = Vec::new();
        let outcome = self.result_names(&mut results).and_then(|()| self.operation());
        let operation = self.recover(start, outcome).flatten();
        statements.push(Statement { results, operation });
    }

    fn result_names(&mut self, results: &mut Vec<(Word<'a>, u64)>) -> Parsed<()> {
        while let Some(name) = self.cursor.name('%') {
            results.push((name, if self.cursor.eat(":") { self.cursor.natural()? } else { 1 }));
            if !self.cursor.eat(",") {
                return self.cursor.expect("=");
            }
        }
        Ok(())
    }

    fn braced<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> Parsed<T> {
        let brace = self.cursor.clone().token().span;
        self.cursor.expect("{")?;
        if self.depth == limits::NESTING {
            let message = format!("regions nest deeper than the limit of {}", limits::NESTING);
            return fail(message, brace);
        }
        self.depth += 1;
        let contents = inside(self);
        self.depth -= 1;
        if self.cursor.eat("}") { Ok(contents) } else { fail("this `{` is never closed", brace) }
    }

    fn list<T>(
        &mut self,
        opener: &str,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.cursor.expect(opener)?;
        let mut items = Vec::new();
        while !self.cursor.eat(closer) {
            if !items.is_empty() && !self.cursor.eat(",") {
                return self.cursor.expected(&format!("`,` or `{closer}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn skip_keyword_attributes(&mut self) -> Parsed<()> {
        if self.cursor.eat_keyword("attributes") { self.cursor.skip_group() } else { Ok(()) }
    }

    fn skip_location(&mut self) -> Parsed<()> {
        if self.cursor.eat_keyword("loc") { self.cursor.skip_group() } else { Ok(()) }
    }

    /// One error past the limit is kept, to show that the limit was passed.
    fn report(&mut self, outcome: Parsed<()>) {
        match outcome {
            Err(error) if self.errors.len() <= limits::ERRORS => self.errors.push(*error),
            _ => {}
        }
    }

    /// After an error in what began at `start`, goes on at the next line that begins an operation.
    fn recover<T>(&mut self, start: Cursor<'a>, outcome: Parsed<T>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let place = error.labels.first().map_or(0, |label| label.0.start);
        self.report(Err(error));
        self.cursor = start;
        let mut depth = 0usize;
        loop {
            match self.cursor.token().text {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            let past = self.cursor.clone().token().span.start >= place;
            let next = self.cursor.sees("}") || self.sees_operation();
            if self.cursor.at_end() || (past && depth == 0 && next) {
                return None;
            }
        }
    }

    fn sees_operation(&self) -> bool {
        if !self.cursor.starts_line() {
            return false;
        }
        let mut ahead = self.cursor;
        if ahead.name('%').is_some() {
            return ahead.sees("=") || (ahead.eat(":") && ahead.sees_digit());
        }
        let name = ahead.word().or_else(|| ahead.string()).unwrap_or_default().text;
        name.contains('.') || name == "return" || name == "module"
    }
}
