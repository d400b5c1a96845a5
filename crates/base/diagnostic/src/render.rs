//! Diagnostics as text. The renderer sees only the lines around the labels, so that neither its
//! time nor its output grows with the file.

use crate::{Diagnostic, Severity, Source, Span, printable, printable_line};
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use std::borrow::Cow;
use std::ops::Range;

/// The most bytes of source in one excerpt.
const EXCERPT: usize = 1 << 16;
/// The most bytes of one message, which may quote a token of any length.
const MESSAGE: usize = 2000;

pub(crate) fn all(source: &Source, diagnostics: &[Diagnostic]) -> String {
    let mut reader = Reader { source, offset: 0, line: 1 };
    let rendered: Vec<String> = diagnostics.iter().map(|each| reader.render(each)).collect();
    printable(&rendered.join("\n\n")).into_owned()
}

/// Lines are counted from the last place asked for, since diagnostics come mostly in order.
struct Reader<'a> {
    source: &'a Source,
    offset: usize,
    line: usize,
}

type Mark<'a> = (AnnotationKind, Range<usize>, &'a str);

impl<'a> Reader<'a> {
    fn render(&mut self, diagnostic: &'a Diagnostic) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let marks = diagnostic.labels.iter().enumerate().map(|(n, (span, text))| {
            let kind = if n == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            (kind, self.whole_characters(*span), text.as_str())
        });
        let marks: Vec<Mark> = marks.collect();
        let places = self.excerpt(&marks).unwrap_or_else(|| {
            let apart = marks.chunks(1);
            apart.flat_map(|one| self.excerpt(one).unwrap_or_else(|| self.place(&one[0]))).collect()
        });
        let group = Group::with_title(level.primary_title(shorten(&diagnostic.message)))
            .elements(places)
            .elements(diagnostic.notes.iter().map(|text| Level::NOTE.message(shorten(text))))
            .elements(diagnostic.help.iter().map(|text| Level::HELP.message(shorten(text))));
        Renderer::plain().render(&[group])
    }

    /// The lines that hold the marks, unless they are too long to show.
    fn excerpt(&mut self, marks: &[Mark<'a>]) -> Option<Vec<Element<'a>>> {
        let text = self.source.text();
        let first = marks.iter().map(|(_, range, _)| range.start).min()?;
        let last = marks.iter().map(|(_, range, _)| range.end).max()?;
        // A mark at the very end of the file belongs to the last line that has text.
        let start =
            self.line_start(text.floor_char_boundary(first.min(text.len().saturating_sub(1))));
        let near = &text[last..text.ceil_char_boundary(last + EXCERPT + 1)];
        let end = last + near.find('\n').map_or(near.len(), |length| length + 1);
        if end - start > EXCERPT {
            return None;
        }
        let marks = marks.iter().map(|(kind, range, label)| {
            let mark = kind.span(range.start - start..range.end - start);
            mark.label((!label.is_empty()).then(|| shorten(label)))
        });
        let snippet = Snippet::source(&text[start..end]).line_start(self.line_of(start));
        Some(vec![snippet.path(printable_line(self.source.name())).annotations(marks).into()])
    }

    fn place(&mut self, (_, range, label): &Mark<'a>) -> Vec<Element<'a>> {
        let before = &self.source.text()[self.line_start(range.start)..range.start];
        let origin =
            Origin::path(printable_line(self.source.name())).line(self.line_of(range.start));
        let note = (!label.is_empty()).then(|| Level::NOTE.message(shorten(label)).into());
        [origin.char_column(before.chars().count() + 1).into()].into_iter().chain(note).collect()
    }

    fn line_start(&self, offset: usize) -> usize {
        self.source.text()[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_of(&mut self, offset: usize) -> usize {
        let between =
            &self.source.text().as_bytes()[offset.min(self.offset)..offset.max(self.offset)];
        let breaks = between.iter().filter(|&&byte| byte == b'\n').count();
        self.line = if offset < self.offset { self.line - breaks } else { self.line + breaks };
        self.offset = offset;
        self.line
    }

    fn whole_characters(&self, span: Span) -> Range<usize> {
        let text = self.source.text();
        text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.max(span.start))
    }
}

fn shorten(text: &str) -> Cow<'_, str> {
    if text.len() <= MESSAGE {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(200), text.ceil_char_boundary(text.len() - 200));
    format!("{}...{}", &text[..head], &text[tail..]).into()
}
