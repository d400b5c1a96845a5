//! Diagnostics are data: a front end collects them, and the caller renders them against the source.

mod printable;
mod render;

pub use printable::{printable, printable_line};

use std::ops::Range;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The smallest span that covers both.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span { start: range.start, end: range.end }
    }
}

/// A program's text, and the name by which messages call it.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// Drops a leading byte-order mark, so that no lexer meets one.
    pub fn new(name: impl Into<String>, text: &str) -> Source {
        Source { name: name.into(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line_of(&self, span: Span) -> usize {
        1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
    }

    /// Renders each diagnostic with its file, line and excerpt, without colour.
    pub fn render(&self, diagnostics: &[Diagnostic]) -> String {
        render::all(self, diagnostics)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// One thing to tell the user about a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Marked places. The first is the place of the diagnostic itself.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(message) }
    }

    pub fn at(self, span: Span) -> Diagnostic {
        self.label(span, "")
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((span, text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_file_line_and_excerpt() {
        let source = Source::new("a.sure", "\u{feff}N = 4;\r\nM = x;\r\n");
        let error = Diagnostic::error("unknown name").label((12..13).into(), "here").note("why");
        let text = source.render(&[error]);
        for part in ["error: unknown name", "a.sure:2:5", "M = x;", "^ here", "note: why"] {
            assert!(text.contains(part), "{part} is missing from\n{text}");
        }
    }

    #[test]
    fn a_large_file_gives_a_short_message() {
        let long = "é".repeat(100_000);
        let source = Source::new("a", &format!("one\n{}two\n{long}", "\n".repeat(100_000)));
        let (two, end) = (source.text().find("two").unwrap(), source.text().len());
        let far = Diagnostic::error("far").at((two..two + 3).into()).label((0..3).into(), "first");
        let wide =
            Diagnostic::error(format!("`{long}` is bad")).label((end - 2..end).into(), "why");
        let text = source.render(&[far, wide]);
        for part in ["a:100002:1", "100002 | two", "1 | one", "is bad", "a:100003:100000", "why"] {
            assert!(text.contains(part), "{part} is missing from\n{text}");
        }
        assert!(text.len() < 5000);
    }

    #[test]
    fn control_characters_do_not_reach_the_terminal() {
        let source = Source::new("a\n\x1b[2J", "x = \"\x1b]0;\u{9b}\"");
        let error = Diagnostic::error("\x07").label((0..1).into(), "\x08").note("\r\u{202e}");
        let text = source.render(&[error]);
        assert!(text.contains("a\\u000a\\u001b[2J:1:1") && text.contains("\\u202e"), "{text}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }

    #[test]
    fn a_span_may_split_a_character_or_pass_the_end() {
        let source = Source::new("a", "é");
        assert!(source.render(&[Diagnostic::error("x").at((1..9).into())]).contains("a:1:1"));
    }
}
