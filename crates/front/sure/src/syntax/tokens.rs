//! Tokens, and a cursor over them.

use super::Name;
use crate::hints;
use foldwork_diagnostic::{Diagnostic, Span};
use logos::{Lexer, Logos};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Long runs are taken by callbacks, and blanks are passed over by a loop: in a debug build, the
/// lexer's own repetition and skipping use stack for each step.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    #[regex(r"\s", |lexer| take_until(lexer, |c| !c.is_whitespace()))]
    #[token("//", |lexer| take_until(lexer, |c| c == '\r' || c == '\n'))]
    Blank,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("[0-9.]", take_number)]
    Number,
    #[regex(r"[-+*/()\[\]{},;:|]|[<>=]=?|\*\*|!=|&&|\|\|")]
    Symbol,
    /// One that is closed becomes a blank.
    #[token("/*")]
    OpenComment,
    Stray,
    End,
}

fn take_until(lexer: &mut Lexer<Token>, ends: impl FnMut(char) -> bool) {
    lexer.bump(lexer.remainder().find(ends).unwrap_or(lexer.remainder().len()));
}

/// Takes in whatever clings to the digits, so that `1.5.2` is one bad number and not two good.
fn take_number(lexer: &mut Lexer<Token>) {
    let mut last = '0';
    take_until(lexer, |c| {
        let follows_e = matches!(std::mem::replace(&mut last, c), 'e' | 'E');
        !(c.is_ascii_alphanumeric() || c == '_' || c == '.' || follows_e && (c == '+' || c == '-'))
    });
}

fn next(lexer: &mut Lexer<Token>) -> Token {
    loop {
        match lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Stray)) {
            Token::Blank => {}
            Token::OpenComment => {
                let end = lexer.remainder().find("*/");
                lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
                if end.is_none() {
                    return Token::OpenComment;
                }
            }
            token => return token,
        }
    }
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    lexer: Lexer<'a, Token>,
    pub(super) token: Token,
    pub(super) span: Span,
    /// The place of the last token taken.
    pub(super) last: Span,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Tokens<'a> {
        let (lexer, span) = (Token::lexer(text), Span::default());
        let mut tokens = Tokens { text, lexer, token: Token::End, span, last: span };
        tokens.advance();
        tokens
    }

    /// Takes the current token, and returns its text.
    pub(super) fn advance(&mut self) -> &'a str {
        let text = self.current();
        self.last = self.span;
        self.token = next(&mut self.lexer);
        self.span = self.lexer.span().into();
        text
    }

    pub(super) fn current(&self) -> &'a str {
        self.slice(self.span)
    }

    pub(super) fn slice(&self, span: Span) -> &'a str {
        self.text.get(span.start..span.end).unwrap_or("")
    }

    /// The text of the token after the current one.
    pub(super) fn second(&self) -> &'a str {
        let mut ahead = self.lexer.clone();
        next(&mut ahead);
        self.slice(ahead.span().into())
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.current() == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn name(&mut self, what: &str) -> Parsed<Name> {
        if self.token != Token::Name {
            return Err(self.expected(what));
        }
        Ok(Name { text: self.advance().to_owned(), span: self.last })
    }

    /// A number with no sign.
    pub(super) fn number(&mut self) -> Parsed<f64> {
        if self.token != Token::Number {
            return Err(self.expected("a number"));
        }
        let text = self.advance();
        match text.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(value),
            Ok(_) => Err(Diagnostic::error(format!("`{text}` is too large for f64")).at(self.last)),
            Err(_) => Err(Diagnostic::error(format!("`{text}` is not a number")).at(self.last)),
        }
    }

    /// Adds help to an error here, if a comment after the last token looks meant as a division.
    pub(super) fn mind_comment(&self, error: Diagnostic) -> Diagnostic {
        let gap = self.slice((self.last.end..self.span.start).into());
        let comment = gap
            .trim_start_matches([' ', '\t'])
            .strip_prefix("//")
            .and_then(|rest| rest.lines().next());
        let follows_operand =
            self.slice(self.last).ends_with(|c: char| c.is_alphanumeric() || ")]._".contains(c));
        if follows_operand && comment.is_some_and(|text| text.contains([';', ')'])) {
            return error.help(hints::COMMENT);
        }
        error
    }

    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        self.mind_comment(match self.token {
            Token::End => {
                Diagnostic::error(format!("expected {what}, but the file ends")).at(self.last)
            }
            Token::OpenComment => {
                Diagnostic::error("this comment has no `*/` to end it")
                    .at((self.span.start..self.span.start + 2).into())
            }
            _ => {
                let found = self.current().escape_debug();
                Diagnostic::error(format!("expected {what}, found `{found}`")).at(self.span)
            }
        })
    }
}
