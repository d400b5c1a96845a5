//! New arrays.

use super::arrays::{copy, store, stored};
use super::calls::Given;
use super::sequence::Sequence;
use super::value::{Value, View};
use super::{Lowering, Outcome, error, error_with};
use crate::bounds::Proof;
use crate::kind::dtype_named;
use crate::shorthand::Shorthand;
use crate::{Kind, limits};
use foldwork_diagnostic::Span;
use foldwork_ir::{ExprId, Formula, Type};

impl Lowering<'_> {
    /// `empty`, `zeros`, `ones`, `full`, or the `_like` form of one.
    pub(super) fn create(&mut self, function: &str, given: Given) -> Outcome<Value> {
        let (span, kind) = (given.span, function.trim_end_matches("_like"));
        let first = if kind == function { "shape" } else { "a" };
        let (model, fill, dtype) = if kind == "full" {
            let ([model, fill], [dtype]) = given.bind([first, "fill_value"], ["dtype"])?;
            (model, self.number(fill.0, fill.1)?, dtype)
        } else {
            let ([model], [dtype]) = given.bind([first], ["dtype"])?;
            (model, self.constant(u8::from(kind == "ones").into(), Kind::FLOAT), dtype)
        };
        let (shape, usual) = match model {
            (Value::Array(view), _) if kind != function => (view.shape(), view.dtype),
            (other, at) if kind != function => {
                return error(at, format!("expected an array, but this is {}", other.describe()));
            }
            (extents, at) => (self.shape(extents, at)?, fill.kind.dtype),
        };
        let dtype = dtype
            .filter(|it| it.0 != Value::None)
            .map_or(Ok(usual), |(dtype, at)| self.dtype(&dtype, at))?;
        let view = self.allocate(dtype, &shape, span);
        // `empty` is filled too, unless `tidy` finds that every element is written anyway.
        self.store_value(view.clone(), fill.into(), span)?;
        Ok(Value::Array(view))
    }

    pub(super) fn duplicate(&mut self, original: &View, dtype: Type, span: Span) -> View {
        let view = self.allocate(dtype, &original.shape(), span);
        // After a fault the copy may have no room.
        let mut from = original.clone();
        from.axes.iter_mut().zip(view.shape()).for_each(|(axis, length)| axis.length = length);
        copy(&mut self.builder(), &from, &view);
        view
    }

    /// `np.arange`, of integers.
    pub(super) fn count_up(&mut self, mut given: Given) -> Outcome<Value> {
        let dtype = given.named.extract_if(.., |(name, _)| name == "dtype").next();
        let dtype = dtype.map_or(Ok(Type::I64), |(_, (dtype, at))| self.dtype(&dtype, at))?;
        let span = given.span;
        let range = self.range(given)?;
        let Sequence::Range { start, step, .. } = range else { unreachable!("it is a range") };
        let count = self.steps(&range);
        let count = self.not_negative(count, &mut Proof::Here);
        let view = self.allocate(dtype, &[count], span);
        self.builder().parallel("element", view.axes[0].length, |inner, index| {
            let formula = Formula::new(inner);
            let value = (formula.term(index) * step + start).cast(dtype).cast(stored(dtype)).id;
            let element = view.clone().at(inner, 0, index);
            store(inner, &element, view.is_valid, value);
        });
        Ok(Value::Array(view))
    }

    fn shape(&mut self, extents: Value, span: Span) -> Outcome<Vec<ExprId>> {
        let extents = if let Value::Tuple(items) = extents { items } else { vec![extents] };
        if !(1..=limits::RANK).contains(&extents.len()) {
            return error(span, format!("an array must have 1 to {} axes", limits::RANK));
        }
        extents.into_iter().map(|extent| self.integer(extent, span)).collect()
    }

    fn allocate(&mut self, dtype: Type, shape: &[ExprId], span: Span) -> View {
        let shape: Vec<ExprId> = shape.iter().map(|&extent| self.extent(extent, span)).collect();
        let site = self.site(span);
        if let Some((buffers, which)) = self.rotated(&site, &shape, stored(dtype)) {
            return View {
                which,
                buffers: buffers.clone(),
                ..View::whole(&mut self.arena, buffers[0], dtype, &shape)
            };
        }
        let name = self.results.names.get(&span).map_or("array", String::as_str).to_owned();
        let buffer = self.builder().alloc(&name, stored(dtype), shape.clone());
        self.results.sites.insert(buffer, site);
        self.results.allocated.insert(buffer, self.nesting.loops);
        View::whole(&mut self.arena, buffer, dtype, &shape)
    }

    /// One that is in order wherever the allocation is moved to, and whatever faults came before.
    fn extent(&mut self, extent: ExprId, span: Span) -> ExprId {
        let zero = self.arena.i64(0);
        let proof = self.bounds.ensure(&mut self.arena, zero, 0, extent);
        if proof.is_none() {
            let holds = self.arena.at_most(zero, extent);
            self.check(holds, "ValueError", "negative dimensions are not allowed", span);
        }
        if self.is_fixed(extent) {
            return self.on_entry(extent);
        }
        let extent = if proof == Some(Proof::Everywhere) {
            extent
        } else {
            self.arena.greatest(extent, zero)
        };
        let is_faultless = self.is_faultless();
        self.arena.select(is_faultless, extent, zero)
    }

    /// An extent that follows from the parameters, in a form that is never negative, as an output's must be.
    pub(super) fn on_entry(&mut self, extent: ExprId) -> ExprId {
        let zero = self.arena.i64(0);
        if self.bounds.holds_on_entry(&mut self.arena, extent) {
            extent
        } else {
            self.arena.greatest(extent, zero)
        }
    }

    pub(super) fn dtype(&self, value: &Value, span: Span) -> Outcome<Type> {
        let found = match value {
            Value::DType(dtype) => Some(*dtype),
            Value::Text(name) => dtype_named(name),
            Value::Imported(path) if path == "builtins.float" => Some(self.options.float),
            Value::Imported(path) => path.strip_prefix("builtins.").and_then(dtype_named),
            _ => None,
        };
        found.map_or_else(
            || {
                error_with(
                    span,
                    format!("{} is not a dtype that can be compiled", value.describe()),
                    "use `np.float32`, `np.float64`, `np.bool_` or an integer type",
                )
            },
            Ok,
        )
    }
}
