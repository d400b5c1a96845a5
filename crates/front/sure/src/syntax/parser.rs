//! Parses statements. After an error it goes on at the next one.

use super::tokens::{Parsed, Token, Tokens};
use super::{Assignment, Declaration, File, Name, Region, Statement};
use crate::{Data, limits};
use foldwork_diagnostic::Diagnostic;
use std::sync::Arc;

pub(crate) fn parse(text: &str) -> Result<File, Vec<Diagnostic>> {
    let mut parser = Parser {
        tokens: Tokens::new(text),
        errors: Vec::new(),
        operands: 0,
        earlier_operands: 0,
        gave_up: false,
        depth: 0,
    };
    let statements = parser.sequence("statements", false, Parser::statement);
    if parser.errors.is_empty() { Ok(File { statements }) } else { Err(parser.errors) }
}

pub(super) struct Parser<'a> {
    pub(super) tokens: Tokens<'a>,
    errors: Vec<Diagnostic>,
    /// Operands so far in this statement.
    pub(super) operands: usize,
    earlier_operands: usize,
    gave_up: bool,
    pub(super) depth: usize,
}

impl Parser<'_> {
    fn sequence<T>(
        &mut self,
        what: &str,
        braced: bool,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Vec<T> {
        let mut items = Vec::new();
        for count in 1.. {
            if self.tokens.token == Token::End || braced && self.tokens.at("}") {
                break;
            }
            self.earlier_operands += self.operands;
            (self.operands, self.depth) = (0, 0);
            if let Err(error) = self.room_for(count, what) {
                self.give_up(error);
                break;
            }
            match self.refuse_retired().and_then(|()| item(self)) {
                Ok(item) => items.push(item),
                Err(_) if self.gave_up && !self.errors.is_empty() => break,
                Err(error) if self.errors.len() >= limits::ERRORS => self.give_up(error),
                Err(error) => {
                    self.errors.push(error);
                    self.skip_to(if braced { &[";", "}"] } else { &[";"] });
                    self.tokens.eat(";");
                }
            }
        }
        items
    }

    fn room_for(&self, count: usize, what: &str) -> Parsed<()> {
        let (span, operands) = (self.tokens.span, self.earlier_operands);
        limits::at_most(limits::STATEMENTS, count, what, span)?;
        limits::at_most(limits::OPERANDS_IN_FILE, operands, "operands in the file", span)
    }

    /// Reports a last error, and leaves the rest of the file unread.
    fn give_up(&mut self, error: Diagnostic) {
        self.errors.push(error);
        (self.tokens, self.gave_up) = (Tokens::new(""), true);
    }

    fn skip_to(&mut self, stops: &[&str]) {
        // Further errors are not worth a walk through a huge file.
        let mut tokens = 0;
        while self.tokens.token != Token::End && !stops.contains(&self.tokens.current()) {
            tokens += 1;
            if tokens > limits::OPERANDS_IN_FILE {
                (self.tokens, self.gave_up) = (Tokens::new(""), true);
            }
            self.tokens.advance();
        }
    }

    fn refuse_retired(&self) -> Parsed<()> {
        if !self.tokens.at("boundary") || ["=", "("].contains(&self.tokens.second()) {
            return Ok(());
        }
        let error = Diagnostic::error("the `boundary` syntax is retired").at(self.tokens.span);
        Err(error.help("give the values on a face: `input ((i,j) | i = -1, ...) : s(i,j) = 0;`"))
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let name = self.tokens.name("a statement")?;
        let statement = match name.text.as_str() {
            "system" => return self.system(),
            "input" => self.input()?,
            "output" => self.output()?,
            "tau" => self.tau(&name)?,
            "data" => self.data()?,
            _ if self.tokens.eat("=") => Statement::Parameter(name, self.term()?),
            other => {
                let error = Diagnostic::error(format!("`{other}` does not start a statement"));
                let help = "expected `system`, `input`, `output`, `tau`, `data` or `NAME = value;`";
                return Err(error.at(name.span).help(help));
            }
        };
        self.semicolon()?;
        Ok(statement)
    }

    /// One that is missing at the end of a line is reported there, and spoils nothing after it.
    fn semicolon(&mut self) -> Parsed<()> {
        let (last, next) = (self.tokens.last, self.tokens.span);
        let ends_line = self.tokens.slice((last.end..next.start).into()).contains('\n');
        if ends_line && (self.tokens.token == Token::Name || self.tokens.at("}")) {
            let error = Diagnostic::error("expected `;` after this").at(last);
            self.errors.push(self.tokens.mind_comment(error));
            return Ok(());
        }
        self.tokens.expect(";")
    }

    fn system(&mut self) -> Parsed<Statement> {
        let domain = self.region().and_then(|domain| self.tokens.expect("{").map(|()| domain));
        if domain.is_err() {
            self.skip_to(&["{", ";"]);
            if !self.tokens.eat("{") {
                return domain.map(|domain| Statement::System(domain, Vec::new()));
            }
        }
        let equations = self.sequence("equations", true, |parser| {
            let equation = parser.assignment()?;
            parser.semicolon().map(|()| equation)
        });
        self.tokens.expect("}")?;
        self.tokens.eat(";");
        let domain = domain.unwrap_or_else(|error| {
            self.errors.push(error);
            Region { indices: Vec::new(), comparisons: Vec::new(), span: self.tokens.last }
        });
        Ok(Statement::System(domain, equations))
    }

    fn input(&mut self) -> Parsed<Statement> {
        let tensor = if self.tokens.at("(") { None } else { Some(self.declaration()?) };
        if !self.tokens.at("(") {
            return Ok(Statement::Input(tensor, None));
        }
        let region = self.region()?;
        self.tokens.expect(":")?;
        Ok(Statement::Input(tensor, Some((region, self.assignment()?))))
    }

    fn output(&mut self) -> Parsed<Statement> {
        let (tensor, region) = (self.declaration()?, self.region()?);
        self.tokens.expect(":")?;
        let element = self.term()?;
        self.tokens.expect("=")?;
        Ok(Statement::Output(tensor, region, element, self.term()?))
    }

    fn tau(&mut self, keyword: &Name) -> Parsed<Statement> {
        self.tokens.expect("=")?;
        self.tokens.expect("[")?;
        let mut tau = Vec::new();
        while !self.tokens.eat("]") {
            let sign = if self.tokens.eat("-") { -1 } else { 1 };
            let Ok(entry @ ..=limits::MAGNITUDE) = self.tokens.current().parse::<i64>() else {
                return Err(self.tokens.expected("an integer of at most 2^60, or `]`"));
            };
            tau.push(sign * entry);
            limits::at_most(limits::RANK, tau.len(), "entries in tau", self.tokens.span)?;
            self.tokens.advance();
            self.tokens.eat(",");
        }
        Ok(Statement::Tau(tau, keyword.span.to(self.tokens.last)))
    }

    fn data(&mut self) -> Parsed<Statement> {
        let name = self.tokens.name("the name of an input")?;
        self.tokens.expect("=")?;
        if self.tokens.eat("iota") {
            return Ok(Statement::Data(name, Data::Iota, None));
        }
        if !self.tokens.eat("{") {
            let (value, integer) = self.datum()?;
            return Ok(Statement::Data(name, Data::Fill(value), large(integer.map(|n| vec![n]))));
        }
        let (mut values, mut integers) = (Vec::new(), Some(Vec::new()));
        while !self.tokens.eat("}") {
            let (value, integer) = self.datum()?;
            values.push(value);
            integers = integers.zip(integer).map(|(mut all, n)| {
                all.push(n);
                all
            });
            self.tokens.eat(",");
        }
        Ok(Statement::Data(name, Data::Values(values.into()), large(integers)))
    }

    /// The number, and all its digits if it is written as an integer.
    fn datum(&mut self) -> Parsed<(f64, Option<i64>)> {
        let sign = if self.tokens.eat("-") { -1 } else { 1 };
        let digits = self.tokens.current().parse::<u64>().ok();
        let value = match () {
            () if self.tokens.eat("inf") => f64::INFINITY,
            () if self.tokens.eat("nan") => f64::NAN,
            () => self.tokens.number()?,
        };
        let integer = digits.and_then(|n| (sign * i128::from(n)).try_into().ok());
        Ok((if sign < 0 { -value } else { value }, integer))
    }

    fn declaration(&mut self) -> Parsed<Declaration> {
        let name = self.tokens.name("the name of a tensor")?;
        let start = self.tokens.span;
        let extents = self.subscripts()?;
        let shape = self.tokens.slice(start.to(self.tokens.last)).split_whitespace().collect();
        Ok(Declaration { span: name.span.to(self.tokens.last), name, extents, shape })
    }

    fn region(&mut self) -> Parsed<Region> {
        let start = self.tokens.span;
        self.tokens.expect("(")?;
        let indices = self.indices()?;
        self.tokens.expect(")")?;
        self.tokens.expect("|")?;
        let comparisons = self.constraints(&indices)?;
        self.tokens.expect(")")?;
        Ok(Region { indices, comparisons, span: start.to(self.tokens.last) })
    }

    fn assignment(&mut self) -> Parsed<Assignment> {
        let variable = self.tokens.name("the name of a variable")?;
        let indices = self.indices()?;
        let narrowed = self.tokens.eat("|");
        let comparisons = if narrowed { self.constraints(&indices)? } else { Vec::new() };
        self.tokens.expect(")")?;
        let region = Region { indices, comparisons, span: variable.span.to(self.tokens.last) };
        self.tokens.expect("=")?;
        Ok(Assignment { variable, region, value: self.term()? })
    }

    fn indices(&mut self) -> Parsed<Vec<Name>> {
        self.tokens.expect("(")?;
        let mut indices = Vec::new();
        while indices.is_empty() || self.tokens.eat(",") {
            indices.push(self.tokens.name("the name of an index")?);
            limits::at_most(limits::RANK, indices.len(), "indices", self.tokens.last)?;
        }
        Ok(indices)
    }

    /// One item or more, with commas between.
    pub(super) fn separated<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.tokens.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// The integers, if `f64` might round one.
fn large(integers: Option<Vec<i64>>) -> Option<Arc<[i64]>> {
    integers.filter(|all| all.iter().any(|n| n.unsigned_abs() >= 1 << 53)).map(Arc::from)
}
