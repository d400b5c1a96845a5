//! Lays a case out as the kernel takes it, and reads the kernel's results back.

use crate::cases::{Case, Input, Layout, Origin, Strides};
use crate::formats::Format;
use crate::harness::protocol::{self, Array, Call, Place, Returned};
use crate::reference::Results;
use foldwork_abi::{Argument, Convention, Formula, Name, Passing};
use foldwork_ir::{Stored, Type, Value};
use std::iter::repeat;
use std::ops::Deref;

/// Emulation takes far less, even with the time to translate a long kernel.
const BASE_MICROSECONDS: u64 = 250_000;
const STEP_MICROSECONDS: u64 = 20;

/// Large numbers of either sign, as floats and as integers of every width.
const JUNK: [u64; 2] = [0x7e7e_7e7e_7e7e_7e7e, 0xfcfc_fcfc_fcfc_fcfc];

/// The convention, put to use on cases.
pub(crate) struct Frames(pub(crate) Convention);

impl Deref for Frames {
    type Target = Convention;
    fn deref(&self) -> &Convention {
        &self.0
    }
}

/// Where an array's elements lie: rows of `row` elements, `pitch` apart.
#[derive(Clone, Copy)]
struct Spacing {
    row: usize,
    pitch: i64,
    rows: usize,
}

impl Spacing {
    fn span(self) -> usize {
        let gaps = self.rows.checked_sub(1);
        gaps.map_or(0, |gaps| gaps * self.pitch.unsigned_abs() as usize + self.row)
    }

    /// Counted from the lowest address.
    fn place(self, element: usize) -> usize {
        let first = if self.pitch < 0 { self.span() - self.row } else { 0 };
        first.wrapping_add_signed((element / self.row) as isize * self.pitch as isize)
            + element % self.row
    }

    fn places(self) -> impl Iterator<Item = usize> {
        (0..self.rows * self.row).map(move |element| self.place(element))
    }

    fn gaps(self) -> impl Iterator<Item = usize> {
        let pitch = self.pitch.unsigned_abs() as usize;
        let end = if pitch > self.row { self.span() } else { 0 };
        (0..end).filter(move |place| place % pitch >= self.row)
    }
}

/// The bits that a gap or an unwritten output holds.
fn poison(ty: Type, place: usize) -> Value {
    Value::from_bits(ty, JUNK[place / 2 % 2])
}

pub(crate) fn is_unwritten(value: Value) -> bool {
    [0, 2].into_iter().any(|place| value.ty().bytes() > 2 && value == poison(value.ty(), place))
}

impl Frames {
    /// Nothing, if the bindings cannot express the case's sizes.
    pub(crate) fn call(&self, case: &Case) -> Option<Call> {
        let (mut arrays, mut arguments) = (Vec::new(), Vec::new());
        for argument in &self.arguments {
            let (stored, is_output) = (argument.stored, self.is_result(&argument.formula));
            let bits = || Some(stored.pack(self.value(&argument.formula, stored, case, &[])?));
            let (bytes, first) = match argument.passing {
                Passing::Array(array) => self.lay_out(case, array, argument)?,
                Passing::Cell if is_output => (bytes_of(poison(stored.raw_type(), 0)), 0),
                Passing::Cell => (bytes_of(bits()?), 0),
                Passing::Scalar => {
                    let is_float = stored.value_type().is_float();
                    arguments.push(protocol::Argument::Scalar { bits: bits()?, is_float });
                    continue;
                }
            };
            let offset = first * stored.bytes();
            arguments.push(protocol::Argument::Address { array: arrays.len(), offset });
            arrays.push(Array { bytes, at_start: case.layout == Layout::AfterGuard, is_output });
        }
        let microseconds = BASE_MICROSECONDS + STEP_MICROSECONDS * case.shape.steps as u64;
        Some(Call { arrays, arguments, junk: JUNK[case.seed as usize % 2], microseconds })
    }

    fn value(
        &self,
        formula: &Formula,
        stored: Stored,
        case: &Case,
        outputs: &[Vec<Value>],
    ) -> Option<Value> {
        let value = formula.evaluate(&|leaf| match *leaf {
            Formula::Name(Name::Size(n)) => Some(case.shape.sizes[n]),
            Formula::Name(Name::Array(n)) if n < self.inputs => case.inputs[n].get(0),
            Formula::Name(Name::Array(n)) => outputs.get(n - self.inputs)?.first().copied(),
            Formula::Stride(n) => Some(self.spacing(case, n).pitch.into()),
            _ => None,
        })?;
        let is_size =
            formula.leaves().iter().any(|leaf| matches!(leaf, Formula::Name(Name::Size(_))));
        let passed = stored.round(value);
        (!is_size || !outputs.is_empty() || passed.as_f64() == value.as_f64()).then_some(passed)
    }

    fn spacing(&self, case: &Case, array: usize) -> Spacing {
        let array = self.sharers(array)[0];
        let extents = &case.shape.extents[array];
        let (rows, row) =
            (extents.first().map_or(1, |rows| *rows), extents.iter().skip(1).product());
        let spaced = |gap: usize| usize::max(row + gap, 1) as i64;
        let pitch = match (case.layout, self.strided().iter().position(|n| *n == array)) {
            (Layout::Gaps(strides, gap), Some(n)) => match strides {
                Strides::SomePacked(arrays) if arrays.has(array) => spaced(0),
                Strides::Zero(arrays) if arrays.has(array) => 0,
                Strides::Negative(arrays, _) if arrays.has(array) => -spaced(gap),
                Strides::Unequal | Strides::SomePacked(_) => spaced(gap + n),
                _ => spaced(gap),
            },
            _ => spaced(0),
        };
        Spacing { row, pitch, rows: if row == 0 { 0 } else { rows } }
    }

    /// The name and the stride of each strided array, if any is not packed.
    pub(crate) fn strides(&self, case: &Case) -> Vec<(String, i64)> {
        let arrays = self.strided().into_iter().filter(|_| matches!(case.layout, Layout::Gaps(..)));
        let name = |array| self.names.text(Name::Array(array)).to_owned();
        arrays.map(|array| (name(array), self.spacing(case, array).pitch)).collect()
    }

    /// The bytes, and the element that the pointer points to. Nothing, if an output differs in size
    /// from the input that it replaces.
    fn lay_out(&self, case: &Case, array: usize, argument: &Argument) -> Option<(Vec<u8>, usize)> {
        let (stored, spacing) = (argument.stored, self.spacing(case, array));
        let (raw, count) = (stored.raw_type(), case.shape.extents[array].iter().product());
        let input = match argument.on_entry {
            Some(Formula::Number(number)) => Some(&Input::new(number.ty(), count, repeat(number))),
            Some(Formula::Name(Name::Array(input))) => Some(&case.inputs[input]),
            _ => case.inputs.get(array),
        };
        let is_packed = spacing.pitch == spacing.row as i64;
        if spacing.rows * spacing.row != count {
            return None;
        } else if let Some(input) = input.filter(|it| is_packed && stored == Stored::As(it.ty)) {
            return Some((input.bytes.clone(), 0));
        }
        let mut bytes = Input::new(raw, spacing.span(), (0..).map(|at| poison(raw, at))).bytes;
        for (place, value) in spacing.places().zip(input.into_iter().flat_map(Input::values)) {
            stored.pack(value).write(&mut bytes, place);
        }
        let at_first = matches!(case.layout, Layout::Gaps(Strides::Negative(_, Origin::First), _));
        Some((bytes, if at_first && count > 0 { spacing.place(0) } else { 0 }))
    }

    fn pointers(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.passing != Passing::Scalar)
    }

    /// Each argument that takes a result, with its position among the call's arrays.
    fn result_pointers(&self) -> impl Iterator<Item = (usize, &Argument)> {
        self.pointers().enumerate().filter(|(_, argument)| self.is_result(&argument.formula))
    }

    /// What each list of [`Results`] is called.
    pub(crate) fn result_names(&self) -> Vec<String> {
        let pointers = self.result_pointers().map(|(_, argument)| argument.name.clone());
        pointers.chain(self.returned.iter().map(|_| "return".to_owned())).collect()
    }

    /// How each list of [`Results`] is stored.
    pub(crate) fn result_formats(&self) -> Vec<Stored> {
        let pointers = self.result_pointers().map(|(_, argument)| argument.stored);
        pointers.chain(self.returned.iter().map(|returned| returned.0)).collect()
    }

    /// The results of a right kernel, given the program's outputs, before they are rounded to 16 bits.
    pub(crate) fn expected(&self, case: &Case, outputs: &[Vec<Value>]) -> Option<Results> {
        let wide = |stored: Stored| Stored::As(stored.value_type());
        let one = |formula, stored| Some(vec![self.value(formula, wide(stored), case, outputs)?]);
        let pointers = self.result_pointers().map(|(_, argument)| match argument.passing {
            Passing::Array(array) => {
                let ty = argument.stored.value_type();
                Some(outputs[array - self.inputs].iter().map(|x| x.cast(ty)).collect())
            }
            _ => one(&argument.formula, argument.stored),
        });
        pointers
            .chain(self.returned.iter().map(|(stored, formula)| one(formula, *stored)))
            .collect()
    }

    /// The kernel's results, and the first gap of an output that it wrote in.
    pub(crate) fn observed(&self, case: &Case, returned: &Returned) -> (Results, Option<Place>) {
        let (mut results, mut damage) = (Vec::new(), None);
        for (slot, &Argument { stored, passing, .. }) in self.result_pointers() {
            let spacing = match passing {
                Passing::Array(array) => self.spacing(case, array),
                _ => Spacing { row: 1, pitch: 1, rows: 1 },
            };
            let raw = stored.raw_type();
            let read = |at| Value::read(raw, &returned.outputs[slot], at).expect("it was laid out");
            results.push(spacing.places().map(|at| stored.unpack(read(at).bits())).collect());
            let changed = spacing.gaps().find(|&at| read(at) != poison(raw, at));
            let place = |at| Place { array: slot, offset: (at * raw.bytes()) as i64 };
            damage = damage.or(changed.map(place));
        }
        results
            .extend(self.returned.iter().map(|&(stored, _)| vec![from_register(stored, returned)]));
        (results, damage)
    }

    /// The pointer's name, and which element of its array a byte is in.
    pub(crate) fn element_at(&self, place: Place) -> (&str, i64) {
        let argument = self.pointers().nth(place.array).expect("each array is a pointer's");
        (&argument.name, place.offset.div_euclid(argument.stored.bytes() as i64))
    }
}

fn from_register(stored: Stored, returned: &Returned) -> Value {
    let ty = stored.value_type();
    if !ty.is_float() {
        return stored.unpack(returned.a0);
    }
    // A narrow float that is not boxed in ones is a NaN to every instruction.
    let is_boxed = returned.fa0.leading_ones() + stored.raw_type().bits() >= 64;
    if is_boxed { stored.unpack(returned.fa0) } else { Value::float(ty, f64::NAN) }
}

fn bytes_of(value: Value) -> Vec<u8> {
    value.bits().to_le_bytes()[..value.ty().bytes()].to_vec()
}
