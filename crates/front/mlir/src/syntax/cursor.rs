//! Reads MLIR's tokens on demand. They depend on their place: `4x4xf32` is five of them.

use foldwork_diagnostic::{Diagnostic, Span};

pub(super) type Parsed<T> = Result<T, Box<Diagnostic>>;

pub(super) fn fail<T>(message: impl Into<String>, span: Span) -> Parsed<T> {
    Err(Box::new(Diagnostic::error(message).at(span)))
}

/// A piece of the source, with its place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Word<'a> {
    pub(crate) text: &'a str,
    pub(crate) span: Span,
}

/// Always rests on the start of a token, or at the end of the text.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    /// Where the last token ended.
    end: usize,
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.')
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { text, at: 0, end: 0 };
        cursor.take(0);
        cursor
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, bytes: usize) -> Word<'a> {
        let range = self.at..self.at + bytes;
        self.end = range.end;
        let mut rest = self.text[self.end..].trim_start();
        while rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        self.at = self.text.len() - rest.len();
        Word { text: &self.text[range.clone()], span: range.into() }
    }

    fn length_while(&self, from: usize, keep: impl Fn(char) -> bool) -> usize {
        self.rest()[from..].find(|c| !keep(c)).map_or(self.rest().len(), |length| from + length)
    }

    pub(super) fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub(super) fn starts_line(&self) -> bool {
        self.text[self.end..self.at].contains(['\n', '\r'])
    }

    pub(super) fn sees(&self, mark: &str) -> bool {
        self.rest().starts_with(mark)
    }

    pub(super) fn sees_digit(&self) -> bool {
        self.rest().starts_with(|c: char| c.is_ascii_digit())
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let seen = self.sees(mark);
        if seen {
            self.take(mark.len());
        }
        seen
    }

    pub(super) fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{mark}`")) }
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        ahead.word().is_some_and(|word| word.text == keyword) && self.eat(keyword)
    }

    /// An error at the next token; or, if that starts a line, just after the last one.
    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let mut ahead = *self;
        let next = ahead.token();
        let found = match next.text.chars().take(40).collect::<String>() {
            text if text.is_empty() => "the end of the file".to_owned(),
            text => format!("`{}`", text.replace(char::is_control, "\u{fffd}")),
        };
        let late = self.at_end() || (self.starts_line() && self.end > 0);
        let span = if late { (self.end..self.end).into() } else { next.span };
        fail(format!("expected {what}, found {found}"), span)
    }

    /// From where `start` rested to the end of the last token.
    pub(super) fn span_from(&self, start: Cursor) -> Span {
        (start.at..self.end.max(start.at)).into()
    }

    pub(super) fn word(&mut self) -> Option<Word<'a>> {
        let starts = self.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        starts.then(|| self.take(self.length_while(0, in_word)))
    }

    pub(super) fn expect_word(&mut self, what: &str) -> Parsed<Word<'a>> {
        self.word().map_or_else(|| self.expected(what), Ok)
    }

    /// A name after `%`, `@`, `^`, `#` or `!`. The text leaves the sigil out.
    pub(super) fn name(&mut self, sigil: char) -> Option<Word<'a>> {
        if !self.rest().starts_with(sigil) {
            return None;
        }
        let length = self.length_while(1, |c| in_word(c) || c == '-');
        let word = (length > 1).then(|| self.take(length))?;
        Some(Word { text: &word.text[1..], ..word })
    }

    /// A value's name, with the `#1` that picks one of several results.
    pub(super) fn value(&mut self) -> Option<Word<'a>> {
        let start = *self;
        self.name('%')?;
        if self.at == self.end {
            self.name('#');
        }
        let span = self.span_from(start);
        Some(Word { text: &self.text[span.start + 1..span.end], span })
    }

    /// A string that closes on its line. The text leaves the quotes out, and escapes as they are.
    pub(super) fn string(&mut self) -> Option<Word<'a>> {
        let mut bytes = self.rest().strip_prefix('"')?.bytes().enumerate();
        while let Some((length, byte)) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'\n' => break,
                b'"' => {
                    let word = self.take(length + 2);
                    return Some(Word { text: &word.text[1..=length], ..word });
                }
                _ => {}
            }
        }
        None
    }

    /// A run of decimal digits.
    pub(super) fn natural(&mut self) -> Parsed<u64> {
        if !self.sees_digit() {
            return self.expected("a whole number");
        }
        let word = self.take(self.length_while(0, |c| c.is_ascii_digit()));
        word.text.parse().or_else(|_| fail("this number does not fit in 64 bits", word.span))
    }

    /// The text of a number or of a word that stands for one, whose meaning needs a type.
    pub(super) fn literal(&mut self) -> Parsed<Word<'a>> {
        let sign = usize::from(self.sees("-"));
        let mut length = self.length_while(sign, in_word);
        if length == sign {
            return self.expected("a number");
        }
        let (head, tail) = self.rest().split_at(length);
        if head.ends_with(['e', 'E']) && tail.starts_with(['+', '-']) {
            length = self.length_while(length + 1, in_word);
        }
        Ok(self.take(length))
    }

    /// Any one token.
    pub(super) fn token(&mut self) -> Word<'a> {
        let start = *self;
        if self.string().is_some() || self.name('%').is_some() || self.eat("->") {
            let span = self.span_from(start);
            return Word { text: &self.text[span.start..span.end], span };
        }
        let first = self.rest().chars().next().map_or(0, char::len_utf8);
        // Taking the rest of the line with an open string keeps the scan for its end from repeating.
        let open_string = self.sees("\"");
        let length = self.length_while(0, |c| if open_string { c != '\n' } else { in_word(c) });
        self.take(length.max(first))
    }

    /// Passes one token, and if it opens a bracket, everything up to its partner.
    pub(super) fn skip_group(&mut self) -> Parsed<()> {
        let opener = self.token();
        let closer = match opener.text {
            "(" => ")",
            "[" => "]",
            "{" => "}",
            "<" => ">",
            _ => return Ok(()),
        };
        let mut depth = 1usize;
        while depth > 0 {
            match self.token().text {
                "" => return fail(format!("this `{}` is never closed", opener.text), opener.span),
                text if text == opener.text => depth += 1,
                text if text == closer => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }
}
