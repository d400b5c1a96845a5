//! What a Python expression stands for, and how two of them merge where paths meet.

use super::methods::Method;
use super::sequence::Sequence;
use crate::kind::dtype_name;
use crate::shorthand::Shorthand;
use crate::{Kind, Outer};
use foldwork_ir::{Arena, BufferId, ExprId, Type};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(Number),
    Array(View),
    Tuple(Vec<Value>),
    None,
    Text(String),
    /// A place among the module's functions.
    Function(usize),
    /// A module or a library's function, by its dotted path.
    Imported(String),
    Namespace(BTreeMap<String, Outer>),
    DType(Type),
    /// An array's, yet to be called.
    Method(View, Method),
    Sequence(Rc<Sequence>),
    /// An array result, by its number, which has been dealt with at its `return`.
    Delivered(usize),
    /// Paths that meet gave it values that do not merge. The text completes "it is".
    Unusable(String),
}

/// Its expression has the type [`Kind::computed`], and no store can change it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub(super) id: ExprId,
    pub(super) kind: Kind,
}

/// Elements of a buffer.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct View {
    pub(super) dtype: Type,
    /// A variable that is swapped, or set in a branch, may be in one of several buffers. `which`
    /// holds the index of that buffer.
    pub(super) buffers: Vec<BufferId>,
    pub(super) which: ExprId,
    /// The buffer's subscripts for the first element. A lone one counts through the whole buffer.
    pub(super) base: Vec<ExprId>,
    pub(super) axes: Vec<Axis>,
    /// False after a bad subscript for which there was no good one to stand in.
    pub(super) is_valid: ExprId,
    /// It lies within its buffer only in the branch that made it.
    pub(super) is_guarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    /// The subscript that it moves, and by how much.
    pub(super) along: usize,
    pub(super) step: ExprId,
    pub(super) length: ExprId,
}

impl Number {
    pub(super) fn int(id: ExprId) -> Number {
        Number { id, kind: Kind::INT }
    }

    pub(super) fn convert(self, arena: &mut Arena, kind: Kind) -> Number {
        Number { id: arena.cast(kind.computed(), self.id), kind }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Value {
        Value::Number(number)
    }
}

impl View {
    pub(super) fn whole(
        arena: &mut Arena,
        buffer: BufferId,
        dtype: Type,
        shape: &[ExprId],
    ) -> View {
        let (zero, step) = (arena.i64(0), arena.i64(1));
        View {
            dtype,
            buffers: vec![buffer],
            which: arena.i64(buffer.index() as i64),
            base: vec![zero; shape.len()],
            axes: shape
                .iter()
                .enumerate()
                .map(|(along, &length)| Axis { along, step, length })
                .collect(),
            is_valid: arena.constant(true),
            is_guarded: false,
        }
    }

    pub(super) fn shape(&self) -> Vec<ExprId> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    pub(super) fn size(&self, arena: &mut Arena) -> ExprId {
        self.axes.iter().fold(arena.i64(1), |size, axis| arena.mul(size, axis.length))
    }

    /// Moves the first element along an axis.
    pub(super) fn advance(&mut self, arena: &mut Arena, axis: usize, steps: ExprId) {
        let Axis { along, step, .. } = self.axes[axis];
        let distance = arena.mul(steps, step);
        self.base[along] = arena.add(self.base[along], distance);
    }

    /// The part at an index along one axis, which must be in range.
    pub(super) fn at(mut self, arena: &mut Arena, axis: usize, index: ExprId) -> View {
        self.advance(arena, axis, index);
        self.axes.remove(axis);
        self
    }

    /// The same elements with one subscript, which suits a buffer of any shape.
    fn flatten(&mut self, arena: &mut Arena) {
        let (mut stride, mut offset) = (arena.i64(1), arena.i64(0));
        for along in (0..self.base.len()).rev() {
            let distance = arena.mul(self.base[along], stride);
            offset = arena.add(offset, distance);
            for axis in self.axes.iter_mut().filter(|axis| axis.along == along) {
                axis.step = arena.mul(axis.step, stride);
            }
            let extents = self
                .buffers
                .iter()
                .map(|&buffer| (buffer, arena[buffer].shape[along]))
                .collect::<Vec<_>>();
            let extent = extents[1..].iter().fold(extents[0].1, |other, &(buffer, extent)| {
                let is_it = self.is_in(arena, buffer);
                arena.select(is_it, extent, other)
            });
            stride = arena.mul(stride, extent);
        }
        self.axes.iter_mut().for_each(|axis| axis.along = 0);
        self.base = vec![offset];
    }

    /// Its elements in row-major order, if they are known to follow each other in memory.
    pub(super) fn as_vector(&self, arena: &mut Arena) -> Option<View> {
        let (mut flat, one) = (self.clone(), arena.i64(1));
        flat.flatten(arena);
        let length = flat.axes.iter().try_rfold(one, |size, axis| {
            (axis.step == size).then(|| arena.mul(size, axis.length))
        })?;
        Some(View { axes: vec![Axis { along: 0, step: one, length }], ..flat })
    }

    pub(super) fn is_in(&self, arena: &mut Arena, buffer: BufferId) -> ExprId {
        let index = arena.i64(buffer.index() as i64);
        arena.equal(self.which, index)
    }

    fn layout(&self) -> (usize, Vec<usize>) {
        (self.base.len(), self.axes.iter().map(|axis| axis.along).collect())
    }
}

impl Value {
    /// For messages, with its article.
    pub(super) fn describe(&self) -> String {
        match self {
            Value::Number(Number { kind, .. }) if kind.to_string().starts_with('i') => {
                format!("an {kind}")
            }
            Value::Number(Number { kind, .. }) => format!("a {kind}"),
            Value::Array(view) => {
                format!("a {}-D array of {}", view.axes.len(), dtype_name(view.dtype))
            }
            Value::Delivered(_) => "an array".into(),
            Value::Tuple(items) => format!("a tuple of {}", items.len()),
            Value::None => "None".into(),
            Value::Text(_) => "a string".into(),
            Value::Function(_) | Value::Method(..) => "a function".into(),
            Value::Imported(path) => format!("`{}`", path.trim_start_matches("builtins.")),
            Value::Namespace(_) => "a module".into(),
            Value::DType(_) => "a dtype".into(),
            Value::Sequence(_) => "an iterator".into(),
            Value::Unusable(text) => text.clone(),
        }
    }

    /// The expressions that may differ between values that have been through [`Value::unify`].
    pub(super) fn parts_mut(&mut self) -> Vec<&mut ExprId> {
        match self {
            Value::Number(number) => vec![&mut number.id],
            Value::Array(view) => {
                let axes = view.axes.iter_mut().flat_map(|axis| [&mut axis.step, &mut axis.length]);
                [&mut view.which, &mut view.is_valid]
                    .into_iter()
                    .chain(&mut view.base)
                    .chain(axes)
                    .collect()
            }
            Value::Tuple(items) => items.iter_mut().flat_map(Value::parts_mut).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn parts(&self) -> Vec<ExprId> {
        self.clone().parts_mut().into_iter().map(|part| *part).collect()
    }

    pub(super) fn with_parts(mut self, parts: impl IntoIterator<Item = ExprId>) -> Value {
        self.parts_mut().into_iter().zip(parts).for_each(|(part, new)| *part = new);
        self
    }

    pub(super) fn views_mut(&mut self) -> Vec<&mut View> {
        match self {
            Value::Array(view) | Value::Method(view, _) => vec![view],
            Value::Tuple(items) => items.iter_mut().flat_map(Value::views_mut).collect(),
            _ => Vec::new(),
        }
    }

    /// Makes two values differ in their parts alone, or else makes both unusable.
    pub(super) fn unify(arena: &mut Arena, a: &mut Value, b: &mut Value) {
        if let Err(text) = Value::try_unify(arena, a, b) {
            (*a, *b) = (Value::Unusable(text.clone()), Value::Unusable(text));
        }
    }

    fn try_unify(arena: &mut Arena, a: &mut Value, b: &mut Value) -> Result<(), String> {
        match (a, b) {
            (Value::Unusable(text), _) | (_, Value::Unusable(text)) => return Err(text.clone()),
            (Value::Number(a), Value::Number(b)) => {
                let kind = a.kind.join(b.kind);
                (*a, *b) = (a.convert(arena, kind), b.convert(arena, kind));
            }
            (Value::Array(a), Value::Array(b))
                if (a.dtype, a.axes.len()) == (b.dtype, b.axes.len()) =>
            {
                if a.layout() != b.layout() {
                    a.flatten(arena);
                    b.flatten(arena);
                }
                a.buffers.extend(&b.buffers);
                a.buffers.sort_unstable();
                a.buffers.dedup();
                a.is_guarded |= b.is_guarded;
                (b.buffers, b.is_guarded) = (a.buffers.clone(), a.is_guarded);
            }
            (Value::Tuple(a), Value::Tuple(b)) if a.len() == b.len() => {
                a.iter_mut().zip(b).try_for_each(|(a, b)| Value::try_unify(arena, a, b))?;
            }
            (a, b) if a == b => {}
            (a, b) if a.describe() == b.describe() => {
                return Err(format!("{} that differs from path to path", a.describe()));
            }
            (a, b) => {
                return Err(format!(
                    "{} on one path and {} on another",
                    a.describe(),
                    b.describe()
                ));
            }
        }
        Ok(())
    }
}
