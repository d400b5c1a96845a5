//! Refuses text whose tree would be too deep, before a parser builds it.

use crate::limits;
use foldwork_diagnostic::Diagnostic;
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};

pub(super) fn check(text: &str) -> Result<(), Diagnostic> {
    if text.len() > limits::SOURCE_BYTES {
        let limit = limits::SOURCE_BYTES >> 20;
        return Err(Diagnostic::error(format!("the file is over the limit of {limit} MiB")));
    }
    let Some(message) = excess(text) else { return Ok(()) };
    // The lexer does not tell where it is, so the place is the end of the shortest text that fails.
    let (mut fits, mut fails) = (0, text.len());
    while fails - fits > 1 {
        let middle = fits.midpoint(fails);
        match excess(&text[..text.floor_char_boundary(middle)]) {
            Some(_) => fails = middle,
            None => fits = middle,
        }
    }
    Err(Diagnostic::error(message).at((fits..fails).into()))
}

fn excess(text: &str) -> Option<String> {
    use TokenKind::*;
    let mut lexer = lexer::lex(text, Mode::Module);
    // The tokens of the expression so far, and how many there were at each open bracket.
    let (mut tokens, mut open) = (0, Vec::new());
    let (mut indents, mut has_lambda) = (0_usize, false);
    loop {
        match lexer.next_token() {
            EndOfFile => return Option::None,
            Lpar | Lsqb | Lbrace => open.push(tokens),
            Rpar | Rsqb | Rbrace => tokens = open.pop().unwrap_or(tokens) + 1,
            Comma if !has_lambda => tokens = open.last().copied().unwrap_or(0),
            Newline | Semi => (tokens, has_lambda) = (0, false),
            Indent => indents += 1,
            Dedent => indents = indents.saturating_sub(1),
            Lambda => (tokens, has_lambda) = (tokens + 1, true),
            Comment | NonLogicalNewline | String => {}
            _ => tokens += 1,
        }
        if open.len().max(indents) > limits::BRACKETS {
            return Some(format!("too many levels of nesting: the limit is {}", limits::BRACKETS));
        }
        if tokens > limits::TOKENS {
            let limit = limits::TOKENS;
            return Some(format!("too many tokens in one expression: the limit is {limit}"));
        }
    }
}
