//! A control is a failed case without the one thing that makes it hard. If the control fails too,
//! that thing is not the cause.

use super::values::{SPECIAL, Source};
use super::{Case, Generator, Input, Layout, Pattern};
use crate::Kind;
use crate::formats::Format;
use foldwork_ir::Value;
use std::rc::Rc;

impl Generator<'_> {
    /// Nothing, if the types or the ranges leave no room for one.
    pub(crate) fn control(&self, case: &Case) -> Option<Case> {
        let (shape, kind) = (Rc::clone(&case.shape), case.probes());
        if kind == Kind::Stride {
            return Some(Case {
                shape,
                layout: Layout::Packed,
                inputs: case.inputs.clone(),
                ..*case
            });
        }
        let eased = |(source, input): (&Source, &Input)| {
            let is_special = |x: Value| SPECIAL.iter().any(|it| x.as_f64() == *it as f64);
            // The shortcut for a special scalar is not what the pattern is about.
            if source.fixed.is_some() || (source.is_scalar && input.get(0).is_some_and(is_special))
            {
                return input.clone();
            }
            source.input(input.values().into_iter().map(|x| ease(x, kind)).collect())
        };
        let mut inputs: Vec<Input> = self.sources.iter().zip(&case.inputs).map(eased).collect();
        let scalars = self.sources.iter().zip(&inputs).filter(|(source, _)| source.is_scalar);
        let taken: Vec<f64> =
            scalars.filter_map(|(_, it)| Some(it.get(0)?.as_f64().abs())).collect();
        for (source, input) in self.sources.iter().zip(&mut inputs) {
            if source.fixed.is_none() && !source.is_scalar {
                *input = source.input(untie(input.values(), &taken, source));
            }
        }
        let control = Case { shape, inputs, pattern: Pattern::Control, ..*case };
        let is_as_hard = matches!(kind, Kind::Tie | Kind::Value) && control.has_ties();
        (control.inputs != case.inputs && !is_as_hard).then_some(control)
    }
}

/// An ordinary number in the place of one that is hard in this way.
fn ease(value: Value, kind: Kind) -> Value {
    let (ty, x) = (value.ty(), value.as_f64());
    match kind {
        Kind::Nan | Kind::Infinity if !x.is_finite() => Value::float(ty, 3f64.copysign(x)),
        Kind::Zero if x == 0.0 => Value::float(ty, 3f64.copysign(x)),
        Kind::Range if ty.is_int() => Value::int(ty, value.as_int().signum() as i64 * 3),
        Kind::Range => Value::float(ty, (2.0 + x.abs().log2().fract().max(-1.0)).copysign(x)),
        _ => value,
    }
}

/// Moves magnitudes apart and off those that are `taken`, keeping their order.
fn untie(mut values: Vec<Value>, taken: &[f64], source: &Source) -> Vec<Value> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].as_f64().abs().total_cmp(&values[b].as_f64().abs()));
    let gap = (1.0 / values.len().max(64) as f64).max(4.0 * source.stored.unit_roundoff());
    let mut last = -1.0;
    for n in order {
        let (ty, x) = (values[n].ty(), values[n].as_f64());
        let after =
            |size: f64| if ty.is_float() && size > 0.0 { size * (1.0 + gap) } else { size + 1.0 };
        let mut size = x.abs().max(after(last));
        if taken.contains(&size) {
            size = after(size);
        }
        if x.abs() < size {
            values[n] = Value::float(ty, size.copysign(x));
        }
        last = values[n].as_f64().abs();
    }
    values
}
