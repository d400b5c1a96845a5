//! Calls whose inputs and outputs are stored in types that the user names.

use crate::array::Layout;
use crate::language::{Purpose, Supply};
use crate::{Array, Call, Element, Error, Number, Precision, Tensor, integers, lines, plan};
use foldwork_ir::Value;

/// The extent of each other axis in a kernel that is only shown, and the most axes.
const SHOWN_LINES: usize = 16;
const MOST_SHOWN_AXES: usize = 8;

/// Inputs in their stated types, for [`Call::stored`]. Not a stable interface.
#[doc(hidden)]
#[derive(Default)]
pub struct Converted {
    /// A place among the inputs, what it is now, and its elements if they are new.
    inputs: Vec<(usize, Supply, Option<Array>)>,
}

impl<'a> Call<'a> {
    /// Converts the call's data to `types`. For this workspace's own tools. Not a stable interface.
    #[doc(hidden)]
    pub fn convert(&self, types: &[(String, Element)]) -> Result<Converted, Error> {
        let (request, mut converted) = (self.request()?, Converted::default());
        let typed = self.typed_inputs(types)?;
        if typed.is_empty() {
            return Ok(converted);
        }
        let own = lines::bind(self.program, request, Purpose::Run)?.supplies;
        for (place, (given, own)) in request.supplies.iter().zip(own).enumerate() {
            let Some(supply) = given.clone().or(own) else { continue };
            let (supply, array) = match typed.iter().find(|typed| typed.0 == place) {
                Some(&(_, element)) => self.convert_one(place, supply, element)?,
                None if given.is_some() => continue,
                // It was not forgotten, though another input is now an array.
                None => (as_given(supply), None),
            };
            converted.inputs.push((place, supply, array));
        }
        Ok(converted)
    }

    /// Takes what [`Call::convert`] made, and gives the outputs their `types`. Not a stable interface.
    #[doc(hidden)]
    pub fn stored(mut self, types: &[(String, Element)], converted: &'a Converted) -> Call<'a> {
        for (place, supply, array) in &converted.inputs {
            self.request.supplies[*place] = Some(supply.clone());
            self.arrays[*place] = array.as_ref().map_or(self.arrays[*place], Array::bytes);
        }
        self.request.stored = types.to_vec();
        self
    }

    /// The same for a kernel that is only shown, which needs no data. Not a stable interface.
    #[doc(hidden)]
    pub fn shown_as(mut self, types: &[(String, Element)]) -> Result<Call<'a>, Error> {
        let mut layouts = Vec::new();
        for (place, element) in self.typed_inputs(types)? {
            if self.request.supplies[place].is_none() && !self.is_parameter(place, element) {
                layouts.push((place, Layout::new(&self.shape_of(place)?, element.into())));
            }
        }
        for (place, layout) in layouts {
            self.request.supplies[place] = Some(Supply::Array(layout));
        }
        self.request.stored = types.to_vec();
        Ok(self)
    }

    /// For a kernel that is only shown: each vector without data is a line along this axis of a
    /// row-major array. Not a stable interface.
    #[doc(hidden)]
    pub fn shown_along(mut self, axis: isize) -> Result<Call<'a>, Error> {
        let rank = (axis.unsigned_abs() + usize::from(axis >= 0)).clamp(2, MOST_SHOWN_AXES);
        let place_of_line = if axis < 0 { rank.wrapping_add_signed(axis) } else { axis as usize };
        let mut arrays = Vec::new();
        for (place, input) in self.program.inputs().iter().enumerate() {
            let encoding = match &self.request.supplies[place] {
                _ if input.rank != 1 || input.is_scalar() || input.is_iota => continue,
                Some(Supply::Array(layout)) if !layout.is_list => layout.encoding,
                None => {
                    let single = self.request.precision.filter(|&it| it == Precision::F32);
                    input.element.unwrap_or(single.map_or(Element::F64, |_| Element::F32)).into()
                }
                Some(_) => continue,
            };
            let length = self.shape_of(place)?.into_iter().product();
            let extent = |n| if n == place_of_line { length } else { SHOWN_LINES };
            arrays.push((place, Layout::new(&Vec::from_iter((0..rank).map(extent)), encoding)));
        }
        for (place, layout) in arrays {
            self.request.supplies[place] = Some(Supply::Array(layout));
        }
        Ok(self.axis(axis))
    }

    /// The places of the inputs among `types`, whose other names must be those of outputs.
    fn typed_inputs(&self, types: &[(String, Element)]) -> Result<Vec<(usize, Element)>, Error> {
        let (inputs, mut typed) = (self.program.inputs(), Vec::new());
        let names = || inputs.iter().chain(self.program.outputs()).map(|array| &*array.name);
        for (n, (name, element)) in types.iter().enumerate() {
            if types[..n].iter().any(|earlier| earlier.0 == *name) {
                return Err(Error::usage(format_args!("the type of `{name}` is given twice")));
            }
            match names().position(|known| known == name) {
                Some(place) if place < inputs.len() => typed.push((place, *element)),
                Some(_) => {}
                None => return Err(Error::unknown("input or output", name, names())),
            }
        }
        Ok(typed)
    }

    /// A Python function's integers are parameters of its kernel, and have 64 bits.
    fn is_parameter(&self, place: usize, element: Element) -> bool {
        let is_number = self.program.inputs()[place].rank == 0;
        self.program.front.function().is_some() && is_number && !element.is_float()
    }

    /// That of an input which no array gives.
    fn shape_of(&self, place: usize) -> Result<Vec<usize>, Error> {
        let (Tensor { name, rank, .. }, mut request) =
            (&self.program.inputs()[place], self.request()?.clone());
        if *rank == 0 {
            return Ok(Vec::new());
        }
        // A kernel has no buffer for `iota`.
        request.supplies[place] = Some(Supply::Fill(0i64.into()));
        let params = lines::bind(self.program, &request, Purpose::Show)?.params;
        let kernel = plan::show(self.program, &request)?.kernel;
        let buffer = kernel.inputs().find(|&input| kernel.arena[input].name == *name);
        let buffer = buffer.ok_or_else(|| Error::usage(format_args!("`{name}` is not stored")))?;
        kernel.shape(buffer, &params).map_err(Error::usage)
    }

    fn convert_one(
        &self,
        place: usize,
        supply: Supply,
        element: Element,
    ) -> Result<(Supply, Option<Array>), Error> {
        let name = &self.program.inputs()[place].name;
        let mut layout = match &supply {
            Supply::Array(layout) => layout.clone(),
            Supply::Fill(value) if self.is_parameter(place, element) => {
                let whole = fit(name, number_of(*value), element)?.cast(foldwork_ir::Type::I64);
                return Ok((Supply::Fill(whole), None));
            }
            _ => Layout::new(&self.shape_of(place)?, Element::F64.into()),
        };
        let given = layout.encoding.element;
        let are_bits = (given, element) == (Element::U16, Element::BF16);
        if matches!(supply, Supply::Array(_)) && layout.typed && (given == element || are_bits) {
            layout.encoding.element = element;
            layout.is_whole = !element.is_float();
            return Ok((Supply::Array(layout), None));
        }
        // A float of 16 bits loads as the `f32` that equals it.
        let held = if element.is_float() && element.size() == 2 { Element::F32 } else { element };
        let mut array = Array::zeroed(name, held, &layout.shape)?;
        for (n, bytes) in array.bytes_mut().chunks_exact_mut(held.size()).enumerate() {
            let number = match &supply {
                Supply::Array(_) => {
                    layout.encoding.decode(&self.arrays[place][n * given.size()..][..given.size()])
                }
                Supply::Fill(value) => number_of(*value),
                Supply::Iota => n.into(),
                Supply::Values(values) => values[n].into(),
                Supply::Integers(values) => values[n].into(),
            };
            bytes.copy_from_slice(&fit(name, number, element)?.bits().to_le_bytes()[..held.size()]);
        }
        let layout = Layout { is_list: layout.is_list, ..Layout::new(&layout.shape, held.into()) };
        Ok((Supply::Array(layout), Some(array)))
    }
}

/// A program's own whole number leaves integers exact, and so must go on doing.
fn as_given(own: Supply) -> Supply {
    match own {
        Supply::Fill(value)
            if value.cast(foldwork_ir::Type::I64).cast(value.ty()).bits() == value.bits() =>
        {
            Supply::Fill(value.cast(foldwork_ir::Type::I64))
        }
        other => other,
    }
}

fn number_of(value: Value) -> Number {
    if value.ty().is_float() { value.as_f64().into() } else { Number::Integer(value.as_int()) }
}

/// The number as `element` holds it. A float may be rounded, and nothing else may change.
fn fit(name: &str, number: Number, element: Element) -> Result<Value, Error> {
    let x = number.to_f64();
    let value = match element {
        Element::F64 => Some(x.into()),
        Element::F32 | Element::F16 | Element::BF16 => {
            let rounded = round(x, element);
            (rounded.is_finite() == x.is_finite()).then_some(rounded.into())
        }
        _ => {
            let range = crate::language::integer_range(element);
            let whole = integers::whole(number).filter(|n| range.is_some_and(|it| it.contains(n)));
            whole.map(|n| Value::from(n as i64))
        }
    };
    value.ok_or_else(|| {
        Error::usage(format_args!("`{name}` has {number}, which {element} cannot hold"))
            .about(vec![name.to_owned()])
    })
}

/// To the nearest number of a float type of at most 32 bits, ties to even.
fn round(x: f64, element: Element) -> f32 {
    let (digits, least_exponent, most) = match element {
        Element::F16 => (10, -14, 65504.0),
        Element::BF16 => (7, -126, f64::from(f32::MAX)),
        _ => return x as f32,
    };
    let exponent = (x.abs().to_bits() >> 52) as i32 - 1023;
    let spacing = 2f64.powi(exponent.max(least_exponent) - digits);
    let rounded = (x / spacing).round_ties_even() * spacing;
    if rounded.abs() > most { f32::INFINITY.copysign(x as f32) } else { rounded as f32 }
}
