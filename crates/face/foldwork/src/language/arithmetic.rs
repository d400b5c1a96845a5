//! The type that a recurrence computes in, where the inputs decide it.

use super::{Request, Supply};
use crate::array::{Layout, element_of};
use crate::{Element, integers};
use foldwork_ir::{Stored, Type, Value};
use std::ops::RangeInclusive;

/// All that the choice of a type asks of a number that fills an input.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Fill {
    Float {
        is_whole: bool,
    },
    /// An integer, by the narrowest type that is sure to keep its digits.
    InF32,
    InF64,
    InI64,
    InU64,
}

impl Fill {
    pub(crate) fn of(value: Value) -> Fill {
        match value.as_f64() {
            x if value.ty().is_float() => Fill::Float { is_whole: integers::is_whole(x) },
            _ if value.ty() == Type::U64 => Fill::InU64,
            x if x.abs() >= integers::LARGE => Fill::InI64,
            x if f64::from(x as f32) == x => Fill::InF32,
            _ => Fill::InF64,
        }
    }
}

/// `supplies`, with an array of no shape for each input of which the request has only the type.
pub(super) fn with_declared(request: &Request, supplies: &[Option<Supply>]) -> Vec<Option<Supply>> {
    let mut supplies = supplies.to_vec();
    for ((supply, given), declared) in
        supplies.iter_mut().zip(&request.supplies).zip(&request.declared)
    {
        let element = match declared.filter(|_| given.is_none() && request.precision.is_none()) {
            Some(Stored::Truth) => Element::Bool,
            Some(stored) => element_of(stored.value_type()),
            None => continue,
        };
        *supply = Some(Supply::Array(Layout::new(&[], element.into())));
    }
    supplies
}

/// Whether some number is an integer that floats might round, and all the others are whole.
/// `supplies` are the request's, with the program's own data.
pub(super) fn is_integer(request: &Request, supplies: &[Option<Supply>]) -> bool {
    let asks = |supply: &Supply| match supply {
        Supply::Array(layout) => !layout.encoding.element.is_float(),
        Supply::Fill(value) => Fill::of(*value) >= Fill::InI64,
        Supply::Integers(_) => true,
        _ => false,
    };
    let allows = |(given, supply): (&Option<Supply>, &Option<Supply>)| match supply {
        Some(Supply::Array(layout)) => layout.is_whole,
        Some(Supply::Fill(value)) if value.ty().is_int() => true,
        Some(Supply::Fill(value)) => given.is_none() && integers::is_whole(value.as_f64()),
        Some(Supply::Values(values)) => values.iter().all(|&x| integers::is_whole(x)),
        Some(Supply::Integers(_) | Supply::Iota) | None => true,
    };
    supplies.iter().flatten().any(asks) && request.supplies.iter().zip(supplies).all(allows)
}

/// As in numpy, it is `f32` only if an array is, and `f32` holds all the others.
pub(super) fn float_type(request: &Request) -> Type {
    let (mut has_single, mut needs_double) = (false, false);
    for supply in with_declared(request, &request.supplies).iter().flatten() {
        match supply {
            Supply::Array(layout) => match layout.encoding.element {
                Element::F32 | Element::F16 | Element::BF16 => has_single = true,
                other => needs_double |= other.size() > 2,
            },
            Supply::Fill(value) => needs_double |= Fill::of(*value) > Fill::InF32,
            _ => {}
        }
    }
    if has_single && !needs_double { Type::F32 } else { Type::F64 }
}

/// The numbers that an array of integers can hold.
pub(crate) fn integer_range(element: Element) -> Option<RangeInclusive<i128>> {
    let count = 1i128 << (8 * element.size());
    match element {
        Element::Bool => Some(0..=1),
        Element::U8 | Element::U16 | Element::U32 | Element::U64 => Some(0..=count - 1),
        _ => (!element.is_float()).then(|| -count / 2..=count / 2 - 1),
    }
}
