//! Text to a syntax tree, by recursive descent. After an error, parsing resumes at the next
//! statement.

pub(crate) mod ast;
mod expression;
mod item;
mod lexer;

use crate::limits;
use ast::{Item, Name};
use foldwork_diagnostic::{Diagnostic, Span};
use lexer::{Kind, Token};

pub(crate) fn parse(text: &str) -> Result<Vec<Item<'_>>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let tokens = lexer::tokens(text, &mut errors);
    let mut parser = Parser { text, tokens, next: 0, depth: 0, open_pipe: None, errors };
    let items = parser.program();
    parser.errors.sort_by_key(|error| error.labels.first().map(|(span, _)| span.start));
    if parser.errors.is_empty() { Ok(items) } else { Err(parser.errors) }
}

/// An error is already in the list.
pub(crate) struct Reported;

type Parsed<T> = Result<T, Reported>;

struct Parser<'s> {
    text: &'s str,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    /// A `|>` whose `...` is still to come.
    open_pipe: Option<Span>,
    errors: Vec<Diagnostic>,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> Token {
        self.ahead(0)
    }

    fn ahead(&self, n: usize) -> Token {
        self.tokens[(self.next + n).min(self.tokens.len() - 1)]
    }

    fn spelling(&self, token: Token) -> &'s str {
        &self.text[token.span.start..token.span.end]
    }

    fn at(&self, spelling: &str) -> bool {
        self.at_ahead(0, spelling)
    }

    fn at_ahead(&self, n: usize, spelling: &str) -> bool {
        self.spelling(self.ahead(n)) == spelling
    }

    fn at_on_this_line(&self, spelling: &str) -> bool {
        self.at(spelling) && !self.peek().starts_line
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, spelling: &str) -> bool {
        let found = self.at(spelling);
        self.next += usize::from(found);
        found
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    fn expect(&mut self, spelling: &str) -> Parsed<Span> {
        if self.at(spelling) { Ok(self.advance().span) } else { self.expected(&quoted(spelling)) }
    }

    fn name(&mut self, what: &str) -> Parsed<Name<'s>> {
        if self.peek().kind == Kind::Name { Ok(self.take_as_name()) } else { self.expected(what) }
    }

    fn name_or_blank(&mut self) -> Parsed<Name<'s>> {
        if self.at("_") { Ok(self.take_as_name()) } else { self.name("a name") }
    }

    fn take_as_name(&mut self) -> Name<'s> {
        let token = self.advance();
        Name { text: self.spelling(token), span: token.span }
    }

    /// One or more of `element`, with commas, between `open` and `close`.
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let opened = self.expect(open)?;
        let mut elements = vec![element(self)?];
        while self.eat(",") {
            elements.push(element(self)?);
        }
        if self.eat(close) {
            return Ok(elements);
        }
        let error = self.unexpected(&format!("`,` or `{close}`"));
        self.fail(error.label(opened, "the list starts here"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            return self.fail(limits::too_deep(self.peek().span));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        self.fail(self.unexpected(what))
    }

    fn unexpected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the file".to_owned(),
            Kind::Text => "a string".to_owned(),
            _ => quoted(self.spelling(token)),
        };
        let error = Diagnostic::error(format!("expected {what}, found {found}")).at(token.span);
        match token.kind {
            Kind::Operator(_) if token.starts_line => error.help(LINE_BREAK_HELP),
            Kind::Mark(":") => error.help("a range is written `a..<b`"),
            Kind::Mark(".") if matches!(self.ahead(1).kind, Kind::Number(_)) => {
                error.help("a float needs digits on both sides of the point, as in `0.5`")
            }
            _ => error,
        }
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Parsed<T> {
        // A token that is wrong for one construct is usually wrong for those around it too.
        let place = |error: &Diagnostic| error.labels.first().map(|(span, _)| *span);
        if self.errors.last().is_none_or(|last| place(last) != place(&error)) {
            self.errors.push(error);
        }
        Err(Reported)
    }

    /// Skips the rest of the statement that began at token `start`.
    fn recover(&mut self, start: usize) {
        self.open_pipe = None;
        let failed_at = self.next.max(start + 1);
        self.next = start;
        let mut braces = 0_usize;
        while self.peek().kind != Kind::End {
            let resumes = self.peek().starts_line && self.at_statement() || self.at("}");
            if self.next >= failed_at && (braces == 0 && resumes || self.at_top_level_item()) {
                return;
            }
            match self.advance().kind {
                Kind::Mark("{") => braces += 1,
                Kind::Mark("}") => braces = braces.saturating_sub(1),
                _ => {}
            }
        }
    }
}

const LINE_BREAK_HELP: &str = "a line break ends an expression that could be complete: \
    to continue it, put the operator at the end of the line before";

fn quoted(spelling: &str) -> String {
    format!("`{spelling}`")
}
