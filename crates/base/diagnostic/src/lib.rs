//! Diagnostics are data: a front end collects them, and the caller renders them against the source.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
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

    /// Renders each diagnostic with its file, line and excerpt, without colour.
    pub fn render(&self, diagnostics: &[Diagnostic]) -> String {
        let rendered: Vec<String> = diagnostics.iter().map(|d| self.render_one(d)).collect();
        rendered.join("\n\n")
    }

    fn render_one(&self, diagnostic: &Diagnostic) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&diagnostic.message));
        if !diagnostic.labels.is_empty() {
            let marks = diagnostic.labels.iter().enumerate().map(|(n, (span, text))| {
                let kind = if n == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(self.whole_characters(*span)).label((!text.is_empty()).then_some(text))
            });
            group = group.element(Snippet::source(&self.text).path(&self.name).annotations(marks));
        }
        group = group.elements(diagnostic.notes.iter().map(|text| Level::NOTE.message(text)));
        group = group.elements(diagnostic.help.iter().map(|text| Level::HELP.message(text)));
        Renderer::plain().render(&[group])
    }

    fn whole_characters(&self, span: Span) -> Range<usize> {
        self.text.floor_char_boundary(span.start)..self.text.ceil_char_boundary(span.end)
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
    fn a_span_may_split_a_character_or_pass_the_end() {
        let source = Source::new("a", "é");
        assert!(source.render(&[Diagnostic::error("x").at((1..9).into())]).contains("a:1:1"));
    }
}
