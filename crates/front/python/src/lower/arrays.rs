//! Loads and stores.

use super::arithmetic::converted;
use super::value::{Axis, Number, Value, View};
use super::{Lowering, Outcome, error};
use crate::Kind;
use crate::bounds::Proof;
use crate::shorthand::Shorthand;
use foldwork_diagnostic::Span;
use foldwork_ir::{Block, BufferId, Builder, ExprId, Stmt, Type};

/// The type of a buffer that holds a dtype.
pub(super) fn stored(dtype: Type) -> Type {
    if dtype == Type::Bool { Type::U8 } else { dtype }
}

/// Does `access` in the buffer that holds a view, if `is_allowed`. It gives `fillers` otherwise.
fn in_buffer(
    builder: &mut Builder,
    view: &View,
    is_allowed: ExprId,
    fillers: &[ExprId],
    access: &dyn Fn(&mut Builder, BufferId, ExprId) -> Vec<ExprId>,
) -> Vec<ExprId> {
    let arm = |builder: &mut Builder, buffer| {
        builder.nested(|inner| {
            let position = inner.position(buffer, &view.base);
            access(inner, buffer, position)
        })
    };
    let mut chosen = arm(builder, view.buffers[0]);
    for &buffer in &view.buffers[1..] {
        let (is_it, then) = (view.is_in(builder, buffer), arm(builder, buffer));
        chosen = builder.nested(|inner| inner.branch(is_it, then, chosen));
    }
    if builder.truth(is_allowed) == Some(true) {
        builder.extend(chosen.0);
        return chosen.1;
    }
    builder.branch(is_allowed, chosen, (Block::new(), fillers.to_vec()))
}

/// The stored element of a view with no axes. The expression is good until the next store.
pub(super) fn load(builder: &mut Builder, view: &View) -> ExprId {
    let zero = builder.int(stored(view.dtype), 0);
    in_buffer(builder, view, view.is_valid, &[zero], &|inner, buffer, position| {
        vec![inner.load(buffer, position)]
    })[0]
}

pub(super) fn store(builder: &mut Builder, view: &View, is_allowed: ExprId, value: ExprId) {
    in_buffer(builder, view, is_allowed, &[], &|inner, buffer, position| {
        inner.store(buffer, position, value);
        Vec::new()
    });
}

/// Independent iterations over the elements of views of one shape.
pub(super) fn each_element(
    builder: &mut Builder,
    views: &[View],
    visit: &dyn Fn(&mut Builder, &[View]),
) {
    let Some(axis) = views[0].axes.first() else { return visit(builder, views) };
    builder.parallel("element", axis.length, |inner, index| {
        let parts: Vec<View> = views.iter().map(|view| view.clone().at(inner, 0, index)).collect();
        each_element(inner, &parts, visit);
    });
}

/// Converts as NumPy does between arrays, with no check.
pub(super) fn copy(builder: &mut Builder, from: &View, to: &View) {
    each_element(builder, &[from.clone(), to.clone()], &|inner, pair| {
        let mut value = load(inner, &pair[0]);
        if from.dtype != to.dtype {
            value = converted(inner, value, to.dtype);
            value = inner.cast(stored(to.dtype), value);
        }
        store(inner, &pair[1], pair[1].is_valid, value);
    });
}

impl Lowering<'_> {
    pub(super) fn element_or_view(&mut self, view: View) -> Value {
        if !view.axes.is_empty() {
            return Value::Array(view);
        }
        let key = self.memory_key(&view);
        let id = key.and_then(|key| self.flow.memory.get(&key).copied()).unwrap_or_else(|| {
            let loaded = load(&mut self.builder(), &view);
            let name = self.arena[view.buffers[0]].name.clone();
            let is_free = !view.is_guarded && !self.arena.is_volatile(loaded)
                || self.arena.as_var(loaded).is_some();
            let id = if is_free { loaded } else { self.pin(&name, loaded) };
            self.flow.memory.extend(key.filter(|_| !is_free).map(|key| (key, id)));
            id
        });
        let kind = Kind::strong(view.dtype);
        Number { id: self.arena.cast(kind.computed(), id), kind }.into()
    }

    fn memory_key(&mut self, view: &View) -> Option<(BufferId, ExprId)> {
        self.questions
            .extend(view.buffers[1..].iter().map(|&buffer| view.is_in(&mut self.arena, buffer)));
        let [buffer] = view.buffers[..] else { return None };
        (view.axes.is_empty() && self.arena.truth(view.is_valid) == Some(true))
            .then(|| (buffer, self.arena.position(buffer, &view.base)))
    }

    /// Stores a number to every element of a view, or the elements of an array to its own.
    pub(super) fn store_value(&mut self, view: View, value: Value, span: Span) -> Outcome<()> {
        let number = match value {
            Value::Array(source) => return self.store_array(view, source, span),
            other => self.number(other, span)?,
        };
        let narrowed = self.narrow(number, view.dtype, span);
        let (value, mut is_allowed) =
            (self.arena.cast(stored(view.dtype), narrowed), view.is_valid);
        if self.note_written(&view) {
            let is_faultless = self.is_faultless();
            is_allowed = self.arena.and(is_allowed, is_faultless);
        }
        each_element(&mut self.builder(), std::slice::from_ref(&view), &|inner, element| {
            store(inner, &element[0], is_allowed, value)
        });
        self.flow.memory.retain(|(buffer, _), _| !view.buffers.contains(buffer));
        let key = self.memory_key(&view);
        self.flow.memory.extend(key.map(|key| (key, value)));
        match key {
            Some(key) if view.is_guarded => self.unguarded.remove(&key),
            key => key.is_some_and(|key| self.unguarded.insert(key)),
        };
        Ok(())
    }

    fn store_array(&mut self, mut view: View, mut source: View, span: Span) -> Outcome<()> {
        let Some(missing) = view.axes.len().checked_sub(source.axes.len()) else {
            let room = match view.axes.len() {
                0 => "one element".into(),
                rank => format!("a {rank}-D slice"),
            };
            return error(span, format!("{} does not fit {room}", Value::Array(source).describe()));
        };
        if source.buffers.iter().any(|buffer| view.buffers.contains(buffer)) {
            source = self.duplicate(&source, source.dtype, span);
        }
        let (zero, mut fits) = (self.arena.i64(0), self.arena.constant(true));
        for (from, to) in source.axes.iter_mut().zip(&view.axes[missing..]) {
            let holds = self.broadcast(from, to.length);
            fits = self.arena.and(fits, holds);
        }
        source.axes.splice(
            ..0,
            view.axes[..missing].iter().map(|axis| Axis { along: 0, step: zero, ..*axis }),
        );
        self.check(fits, "ValueError", "the array's shape does not fit the slice", span);
        source.is_valid = self.arena.and(source.is_valid, fits);
        view.is_valid = self.arena.and(view.is_valid, fits);
        if self.note_written(&view) {
            let is_faultless = self.is_faultless();
            view.is_valid = self.arena.and(view.is_valid, is_faultless);
        }
        copy(&mut self.builder(), &source, &view);
        self.flow.memory.retain(|(buffer, _), _| !view.buffers.contains(buffer));
        Ok(())
    }

    /// Gives an axis this length, and says whether it could: it has that length, or one element.
    fn broadcast(&mut self, axis: &mut Axis, length: ExprId) -> ExprId {
        let own = std::mem::replace(&mut axis.length, length);
        let mut is_at_most = |a, b| self.simplifies(a, 0, b, &mut Proof::Here);
        if is_at_most(own, length) && is_at_most(length, own) {
            return self.arena.constant(true);
        }
        let [zero, one] = [0, 1].map(|n| self.arena.i64(n));
        let [is_single, is_equal] = [one, length].map(|n| self.arena.equal(own, n));
        axis.step = self.arena.select(is_single, zero, axis.step);
        self.arena.or(is_single, is_equal)
    }

    /// Forgets what is known of the memory that some statements write.
    pub(super) fn forget_written(&mut self, stmt: &Stmt) {
        let written = stmt.writes();
        self.flow.memory.retain(|(buffer, _), _| !written.contains(buffer));
    }
}
