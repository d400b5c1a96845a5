//! Names, and what they stand for.

use super::function::Function;
use super::tensor::Tensor;
use super::value::Value;
use super::{Lowered, Lowering, builtins};
use crate::syntax::Reported;
use crate::syntax::ast::Name;
use foldwork_diagnostic::{Diagnostic, Span};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Binding<'p> {
    Value(Value),
    /// Also a sampler.
    Tensor(Rc<Tensor>),
    Function(Rc<Function<'p>>),
    Result,
    /// Its definition has an error.
    Poisoned,
}

struct Entry<'p> {
    binding: Binding<'p>,
    span: Span,
    /// For a top-level `let`, the run of `let`s that it belongs to.
    run: Option<usize>,
}

#[derive(Default)]
pub(super) struct Scopes<'p> {
    /// Every binding of each name, in order of their places.
    globals: HashMap<&'p str, Vec<Entry<'p>>>,
    run: usize,
    view: View<'p>,
}

/// What an inlined function replaces, so that it sees only what its definition sees.
#[derive(Default)]
pub(super) struct View<'p> {
    blocks: Vec<HashMap<&'p str, Entry<'p>>>,
    /// Globals from this place on are hidden.
    horizon: Option<usize>,
}

impl<'p> Scopes<'p> {
    pub(super) fn at_top_level(&self) -> bool {
        self.view.blocks.is_empty()
    }

    pub(super) fn end_run_of_lets(&mut self) {
        self.run += 1;
    }

    pub(super) fn enter(&mut self) {
        self.view.blocks.push(HashMap::new());
    }

    pub(super) fn leave(&mut self) {
        self.view.blocks.pop();
    }

    pub(super) fn view_from(&mut self, definition: Span) -> View<'p> {
        let view = View { blocks: vec![HashMap::new()], horizon: Some(definition.start) };
        std::mem::replace(&mut self.view, view)
    }

    pub(super) fn restore(&mut self, view: View<'p>) {
        self.view = view;
    }

    fn entry(&self, name: &str) -> Option<&Entry<'p>> {
        let visible = |entry: &&Entry| self.view.horizon.is_none_or(|end| entry.span.start < end);
        let local = self.view.blocks.iter().rev().find_map(|block| block.get(name));
        local.or_else(|| self.globals.get(name)?.iter().rfind(visible))
    }

    pub(super) fn get(&self, name: &str) -> Option<Binding<'p>> {
        self.entry(name).map(|entry| entry.binding.clone())
    }

    /// Returns the place of an earlier binding that forbids this one.
    fn insert(&mut self, name: Name<'p>, binding: Binding<'p>, by_let: bool) -> Option<Span> {
        let entry = Entry { binding, span: name.span, run: by_let.then_some(self.run) };
        if let Some(block) = self.view.blocks.last_mut() {
            return block.insert(name.text, entry).map(|earlier| earlier.span);
        }
        let entries = self.globals.entry(name.text).or_default();
        let clashes = |earlier: &&Entry| !by_let || earlier.run.is_none_or(|run| run == self.run);
        let clash = entries.last().filter(clashes).map(|earlier| earlier.span);
        entries.push(entry);
        clash
    }

    fn names(&self) -> impl Iterator<Item = &'p str> {
        self.view.blocks.iter().flat_map(HashMap::keys).chain(self.globals.keys()).copied()
    }
}

impl<'p> Lowering<'p> {
    pub(super) fn bind(&mut self, name: Name<'p>, binding: Lowered<Binding<'p>>) {
        self.insert(name, binding, false);
    }

    pub(super) fn bind_by_let(&mut self, name: Name<'p>, binding: Lowered<Binding<'p>>) {
        if builtins::exists(name.text) {
            let message =
                format!("`{}` is a built-in function, and `let` cannot bind it", name.text);
            self.report(Diagnostic::error(message).at(name.span).help("choose another name"));
        }
        self.insert(name, binding, true);
    }

    fn insert(&mut self, name: Name<'p>, binding: Lowered<Binding<'p>>, by_let: bool) {
        if name.text != "_"
            && let Some(earlier) =
                self.scopes.insert(name, binding.unwrap_or(Binding::Poisoned), by_let)
        {
            let error =
                Diagnostic::error(format!("`{}` is defined twice", name.text)).at(name.span);
            self.report(error.label(earlier, "first defined here"));
        }
    }

    /// The error for a name that is not the `expected` kind of thing, or is nothing at all.
    pub(super) fn misused<T>(&mut self, name: Name, expected: &str) -> Lowered<T> {
        let text = name.text;
        let entry = self.scopes.entry(text);
        let found = match entry.map(|entry| &entry.binding) {
            Some(Binding::Poisoned) => return Err(Reported),
            Some(Binding::Value(_)) => "a value",
            Some(Binding::Tensor(_)) => "a tensor",
            Some(Binding::Function(_)) => "a function",
            Some(Binding::Result) => "the result, which cannot be read",
            None if matches!(text, "input_u8" | "input_u16") => "a tensor",
            None if builtins::exists(text) => "a built-in function",
            None => return self.fail(self.unknown(name)),
        };
        let error = Diagnostic::error(format!("expected {expected}, but `{text}` is {found}"));
        let error = error.at(name.span);
        self.fail(match entry {
            Some(entry) => error.label(entry.span, "defined here"),
            None => error,
        })
    }

    fn unknown(&self, name: Name) -> Diagnostic {
        let error = Diagnostic::error(format!("cannot find `{}`", name.text)).at(name.span);
        if self.diagnostics.len() > crate::limits::DIAGNOSTICS {
            return error;
        }
        let known = self.scopes.names().chain(builtins::names()).chain(["input_u8", "input_u16"]);
        let close = if name.text == "input" { Some("input_u8") } else { closest(name.text, known) };
        match close {
            Some(close) => error.help(format!("did you mean `{close}`?")),
            None => error.note("a name must be defined before it is used"),
        }
    }
}

fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_ascii_lowercase();
    let alike = known.filter(|other| name.len() < 64 && other.len().abs_diff(name.len()) < 3);
    let distance = |other: &str| strsim::osa_distance(&lower, &other.to_ascii_lowercase());
    let (distance, other) = alike.map(|other| (distance(other), other)).min()?;
    (distance <= name.len() / 3).then_some(other)
}
