//! Text to tokens. Newlines are not tokens: each token says whether it starts a line.

use super::ast::{BinaryOp, Number};
use foldwork_diagnostic::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Name,
    Number(Number),
    Text,
    Operator(BinaryOp),
    /// A keyword or a punctuation mark.
    Mark(&'static str),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
    pub starts_line: bool,
}

const KEYWORDS: [&str; 6] = ["def", "let", "by", "mut", "fn", "_"];
const MARKS: [&str; 17] =
    ["...", "..<", "+=", "(", ")", "[", "]", "{", "}", ",", ".", ":", "=", "!", "@", "$", ";"];

/// The tokens of `text`, ending with [`Kind::End`].
pub(super) fn tokens(text: &str, errors: &mut Vec<Diagnostic>) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = text;
    let mut starts_line = true;
    while let Some(first) = rest.chars().next() {
        if let Some(after) = skip_blank(rest) {
            starts_line |= matches!(first, '\n' | '\r');
            rest = after;
            continue;
        }
        let after_dot = tokens.last().is_some_and(|token| token.kind == Kind::Mark("."));
        let (length, kind) = token(rest, first, after_dot);
        let start = text.len() - rest.len();
        let span = Span::from(start..start + length);
        let kind = kind.unwrap_or_else(|(error, stand_in)| {
            errors.push(error.at(span));
            stand_in
        });
        if kind != Kind::End {
            tokens.push(Token { kind, span, starts_line });
            starts_line = false;
        }
        rest = &rest[length..];
    }
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, span: (end..end).into(), starts_line: true });
    tokens
}

/// Skips one space, comment or continued line break.
fn skip_blank(rest: &str) -> Option<&str> {
    if rest.starts_with('#') {
        return Some(&rest[line_length(rest)..]);
    }
    if let Some(after) = rest.strip_prefix('\\') {
        let after = after.trim_start_matches([' ', '\t']);
        return after.strip_prefix("\r\n").or_else(|| after.strip_prefix(['\n', '\r']));
    }
    rest.strip_prefix(char::is_whitespace)
}

fn line_length(rest: &str) -> usize {
    rest.find(['\n', '\r']).unwrap_or(rest.len())
}

/// An error, with the token that takes the bad one's place ([`Kind::End`] for none).
type Lexed = Result<Kind, (Box<Diagnostic>, Kind)>;

fn token(rest: &str, first: char, after_dot: bool) -> (usize, Lexed) {
    if first.is_ascii_digit() {
        let length = if after_dot { word_length(rest) } else { number_length(rest) };
        let number = number(&rest[..length]).map(Kind::Number);
        return (length, number.map_err(|error| (error.into(), Kind::Number(Number::I32(1)))));
    }
    if first.is_alphabetic() || first == '_' {
        let length = word_length(rest);
        return (length, word(&rest[..length]));
    }
    if first == '"' {
        return string(rest);
    }
    if rest.starts_with("//") {
        let error = Diagnostic::error("a comment starts with `#`, not `//`");
        return (line_length(rest), Err((error.into(), Kind::End)));
    }
    let operators = BinaryOp::ALL.into_iter().map(|op| (op.symbol(), Kind::Operator(op)));
    let marks = MARKS.into_iter().map(|mark| (mark, Kind::Mark(mark)));
    let matching = operators.chain(marks).filter(|(symbol, _)| rest.starts_with(symbol));
    match matching.max_by_key(|(symbol, _)| symbol.len()) {
        Some((";", _)) => {
            let error = Diagnostic::error("a statement ends with its line, not with `;`");
            (1, Err((error.help("remove the `;`").into(), Kind::End)))
        }
        Some((symbol, kind)) => (symbol.len(), Ok(kind)),
        None => {
            let message = format!("unexpected character `{}`", first.escape_debug());
            (first.len_utf8(), Err((Diagnostic::error(message).into(), Kind::End)))
        }
    }
}

fn word_length(rest: &str) -> usize {
    rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())
}

fn word(word: &str) -> Lexed {
    if !word.is_ascii() {
        let error = Diagnostic::error("a name holds only ASCII letters, digits and `_`");
        return Err((error.into(), Kind::Name));
    }
    Ok(KEYWORDS.into_iter().find(|keyword| *keyword == word).map_or(Kind::Name, Kind::Mark))
}

/// Takes in what only looks like a number, such as `1.` or `2e-3`, so that it gets one error.
fn number_length(rest: &str) -> usize {
    let mut length = word_length(rest);
    if rest[length..].starts_with('.') && !rest[length..].starts_with("..") {
        length += 1 + word_length(&rest[length + 1..]);
    }
    let signed_exponent = !rest.starts_with("0x")
        && rest[..length].ends_with(['e', 'E'])
        && rest[length..].starts_with(['-', '+']);
    if signed_exponent { length + 1 + word_length(&rest[length + 1..]) } else { length }
}

fn number(text: &str) -> Result<Number, Diagnostic> {
    let decimal = |digits: &str| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit());
    let padded = |digits: &str| digits.len() > 1 && digits.starts_with('0');
    let too_large = |ty: &str| Diagnostic::error(format!("`{text}` does not fit in {ty}"));
    let (digits, unsigned) = text.strip_suffix('u').map_or((text, false), |digits| (digits, true));
    let hex = digits.strip_prefix("0x");
    if let Some(hex) = hex.filter(|h| !h.is_empty() && h.bytes().all(|b| b.is_ascii_hexdigit())) {
        let bits = u32::from_str_radix(hex, 16).map_err(|_| too_large("32 bits"))?;
        return Ok(if unsigned { Number::U32(bits) } else { Number::I32(bits as i32) });
    }
    if decimal(digits) && !padded(digits) {
        return if unsigned {
            digits.parse().map(Number::U32).map_err(|_| too_large("u32"))
        } else {
            let help = "write the least i32 as `0x80000000`, and a u32 with a `u` suffix";
            digits.parse().map(Number::I32).map_err(|_| too_large("i32").help(help))
        };
    }
    if text.split_once('.').is_some_and(|(a, b)| decimal(a) && !padded(a) && decimal(b)) {
        let value = text.parse().ok().filter(|value: &f32| value.is_finite());
        return value.map(Number::F32).ok_or_else(|| too_large("f32"));
    }
    Err(Diagnostic::error(format!("`{text}` is not a number")).help(
        "numbers look like `12`, `12u`, `0xff` and `1.5`: \
         digits on both sides of the point, no exponent and no leading zero",
    ))
}

fn string(rest: &str) -> (usize, Lexed) {
    let line = &rest[..line_length(rest)];
    let mut characters = line.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '"' => return (at + 1, Ok(Kind::Text)),
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    (
        line.len(),
        Err((Diagnostic::error("this string is not closed on its line").into(), Kind::Text)),
    )
}

/// The characters that a [`Kind::Text`] token stands for.
pub(super) fn unquote(token: &str) -> String {
    let mut characters = token.chars().skip(1);
    let mut text = String::new();
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => text.extend(characters.next()),
            _ => text.push(character),
        }
    }
    text
}
