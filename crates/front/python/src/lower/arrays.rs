//! Loads, stores, and the attributes of arrays.

use super::value::{Number, Value, View};
use super::{Lowering, Outcome, error, error_with};
use crate::Kind;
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

pub(super) fn copy(builder: &mut Builder, from: &View, to: &View) {
    each_element(builder, &[from.clone(), to.clone()], &|inner, pair| {
        let value = load(inner, &pair[0]);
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

    /// Stores a number to every element of a view.
    pub(super) fn store_value(&mut self, view: View, value: Value, span: Span) -> Outcome<()> {
        let Value::Number(number) = value else {
            let message = format!("only a number can be stored, and this is {}", value.describe());
            return error_with(span, message, "store the elements one by one, in a loop");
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

    /// Forgets what is known of the memory that some statements write.
    pub(super) fn forget_written(&mut self, stmt: &Stmt) {
        let written = stmt.writes();
        self.flow.memory.retain(|(buffer, _), _| !written.contains(buffer));
    }

    pub(super) fn attribute(&mut self, owner: Value, name: &str, span: Span) -> Outcome<Value> {
        Ok(match (owner, name) {
            (Value::Imported(path), _) => self.imported(&format!("{path}.{name}")),
            (Value::Namespace(members), _) => match members.get(name) {
                Some(member) => self.outer(member, name, span)?,
                None => return error(span, format!("the module has no `{name}`")),
            },
            (Value::Array(view), "shape") => {
                Value::Tuple(view.shape().into_iter().map(|id| Number::int(id).into()).collect())
            }
            (Value::Array(view), "size") => Number::int(view.size(&mut self.arena)).into(),
            (Value::Array(view), "ndim") => {
                Number::int(self.arena.i64(view.axes.len() as i64)).into()
            }
            (Value::Array(view), "dtype") => Value::DType(view.dtype),
            (Value::Array(view), "copy") => Value::Copier(view),
            (Value::DType(dtype), "type") => Value::DType(dtype),
            (owner @ Value::Array(_), _) => {
                let help = match name {
                    "fill" => "write `a[:] = number`",
                    "T" | "transpose" => "swap the subscripts",
                    "astype" => {
                        "make an array with `np.empty(a.shape, dtype)`, and fill it in a loop"
                    }
                    "reshape" | "ravel" | "flatten" | "flat" => "reshape it before the call",
                    _ => {
                        "write it as a loop; an array has `.shape`, `.size`, `.ndim`, `.dtype` and `.copy()`"
                    }
                };
                return error_with(
                    span,
                    format!("`.{name}` of {} cannot be compiled", owner.describe()),
                    help,
                );
            }
            (other, _) => {
                return error(
                    span,
                    format!("`.{name}` of {} cannot be compiled", other.describe()),
                );
            }
        })
    }
}
