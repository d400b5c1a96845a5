//! Lays a case out as the kernel takes it, and reads the kernel's results back.

use super::{Argument, Convention, Formula, Name, Passing};
use crate::cases::{Case, Input, Layout, Strides};
use crate::harness::protocol::{self, Array, Call, Place, Returned};
use crate::reference::Results;
use foldwork_ir::{Type, Value};
use std::collections::BTreeSet;
use std::iter::repeat;

/// Emulation takes far less, even with the time to translate a long kernel.
const BASE_MICROSECONDS: u64 = 250_000;
const STEP_MICROSECONDS: u64 = 20;

/// Large numbers of either sign, as floats and as integers of every width.
const JUNK: [u64; 2] = [0x7e7e_7e7e_7e7e_7e7e, 0xfcfc_fcfc_fcfc_fcfc];

/// Where an array's elements lie: rows of `row` elements, `pitch` apart.
#[derive(Clone, Copy)]
struct Spacing {
    row: usize,
    pitch: usize,
    rows: usize,
}

impl Spacing {
    fn span(self) -> usize {
        self.rows.checked_sub(1).map_or(0, |gaps| gaps * self.pitch + self.row)
    }

    fn in_gap(self, place: usize) -> bool {
        place % self.pitch >= self.row
    }
}

/// What a gap or an unwritten output holds.
fn poison(ty: Type, place: usize) -> Value {
    Value::from_bits(ty, JUNK[place / 2 % 2])
}

impl Convention {
    /// Nothing, if the bindings cannot express the case's sizes.
    pub(crate) fn call(&self, case: &Case) -> Option<Call> {
        let (mut arrays, mut arguments) = (Vec::new(), Vec::new());
        for argument in &self.arguments {
            let (ty, is_output) = (argument.ty, self.is_result(&argument.formula));
            let bytes = match argument.passing {
                Passing::Array(array) => self.lay_out(case, array, argument)?,
                Passing::Cell if is_output => bytes_of(poison(ty, 0)),
                Passing::Cell => bytes_of(self.value(&argument.formula, ty, case, &[])?),
                Passing::Scalar => {
                    let value = self.value(&argument.formula, ty, case, &[])?;
                    arguments.push(protocol::Argument::Scalar(value));
                    continue;
                }
            };
            arguments.push(protocol::Argument::Address(arrays.len()));
            arrays.push(Array { bytes, at_start: case.layout == Layout::AfterGuard, is_output });
        }
        let microseconds = BASE_MICROSECONDS + STEP_MICROSECONDS * case.shape.steps as u64;
        Some(Call { arrays, arguments, junk: JUNK[case.seed as usize % 2], microseconds })
    }

    fn value(
        &self,
        formula: &Formula,
        ty: Type,
        case: &Case,
        outputs: &[Vec<Value>],
    ) -> Option<Value> {
        let value = formula.evaluate(&|leaf| match *leaf {
            Formula::Name(Name::Size(n)) => Some(case.shape.sizes[n]),
            Formula::Name(Name::Array(n)) if n < self.inputs => case.inputs[n].get(0),
            Formula::Name(Name::Array(n)) => outputs.get(n - self.inputs)?.first().copied(),
            Formula::Stride(n) => Some((self.spacing(case, n).pitch as i64).into()),
            _ => None,
        })?;
        let is_size =
            formula.leaves().iter().any(|leaf| matches!(leaf, Formula::Name(Name::Size(_))));
        let passed = value.cast(ty);
        (!is_size || !outputs.is_empty() || passed.as_f64() == value.as_f64()).then_some(passed)
    }

    /// The arrays whose stride the kernel takes. An output in place goes by its input.
    pub(crate) fn strided(&self) -> Vec<usize> {
        let leaves = self.formulas().flat_map(Formula::leaves);
        let strides = leaves.filter_map(|leaf| match *leaf {
            Formula::Stride(array) => Some(self.sharers(array)[0]),
            _ => None,
        });
        strides.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn spacing(&self, case: &Case, array: usize) -> Spacing {
        let array = self.sharers(array)[0];
        let extents = &case.shape.extents[array];
        let (rows, row) =
            (extents.first().map_or(1, |rows| *rows), extents.iter().skip(1).product());
        let gap = match (case.layout, self.strided().iter().position(|n| *n == array)) {
            (Layout::Gaps(Strides::SomePacked(bits), _), Some(n)) if bits >> n & 1 == 1 => 0,
            (Layout::Gaps(Strides::Equal, gap), Some(_)) => gap,
            (Layout::Gaps(_, gap), Some(n)) => gap + n,
            _ => 0,
        };
        Spacing { row, pitch: usize::max(row + gap, 1), rows: if row == 0 { 0 } else { rows } }
    }

    /// The input and the output that lie where `array` does; or itself twice, if it lies alone.
    fn sharers(&self, array: usize) -> [usize; 2] {
        let mut pairs = self.arguments.iter().filter_map(|it| match (&it.on_entry, it.passing) {
            (&Some(Formula::Name(Name::Array(input))), Passing::Array(output)) => {
                Some([input, output])
            }
            _ => None,
        });
        pairs.find(|pair| pair.contains(&array)).unwrap_or([array; 2])
    }

    /// The name and the stride of each strided array, if any has gaps.
    pub(crate) fn strides(&self, case: &Case) -> Vec<(String, usize)> {
        let arrays = self.strided().into_iter().filter(|_| matches!(case.layout, Layout::Gaps(..)));
        let name = |array| self.names.text(Name::Array(array)).to_owned();
        arrays.map(|array| (name(array), self.spacing(case, array).pitch)).collect()
    }

    /// Nothing, if an output differs in size from the input that it replaces.
    fn lay_out(&self, case: &Case, array: usize, argument: &Argument) -> Option<Vec<u8>> {
        let (ty, spacing) = (argument.ty, self.spacing(case, array));
        let count = case.shape.extents[array].iter().product();
        let input = match argument.on_entry {
            Some(Formula::Number(number)) => Some(&Input::new(ty, count, repeat(number.cast(ty)))),
            Some(Formula::Name(Name::Array(input))) => Some(&case.inputs[input]),
            _ => case.inputs.get(array),
        };
        if spacing.rows * spacing.row != count {
            return None;
        } else if let Some(input) = input.filter(|_| spacing.pitch == spacing.row) {
            return Some(input.bytes.clone());
        }
        let mut bytes = vec![0; spacing.span() * ty.bytes()];
        for place in 0..spacing.span() {
            let element = place / spacing.pitch * spacing.row + place % spacing.pitch;
            let value =
                input.filter(|_| !spacing.in_gap(place)).and_then(|input| input.get(element));
            value.unwrap_or_else(|| poison(ty, place)).write(&mut bytes, place);
        }
        Some(bytes)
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

    /// Whether the last of the results is a status.
    pub(crate) fn returns_status(&self) -> bool {
        matches!(self.returned, Some((_, Formula::Number(_))))
    }

    /// The results of a right kernel, given the program's outputs.
    pub(crate) fn expected(&self, case: &Case, outputs: &[Vec<Value>]) -> Option<Results> {
        let one = |formula, ty| Some(vec![self.value(formula, ty, case, outputs)?]);
        let pointers = self.result_pointers().map(|(_, argument)| match argument.passing {
            Passing::Array(array) => {
                Some(outputs[array - self.inputs].iter().map(|x| x.cast(argument.ty)).collect())
            }
            _ => one(&argument.formula, argument.ty),
        });
        pointers.chain(self.returned.iter().map(|(ty, formula)| one(formula, *ty))).collect()
    }

    /// The kernel's results, and the first gap of an output that it wrote in.
    pub(crate) fn observed(&self, case: &Case, returned: &Returned) -> (Results, Option<Place>) {
        let (mut results, mut damage) = (Vec::new(), None);
        for (slot, &Argument { ty, passing, .. }) in self.result_pointers() {
            let spacing = match passing {
                Passing::Array(array) => self.spacing(case, array),
                _ => Spacing { row: 1, pitch: 1, rows: 1 },
            };
            let mut values = Vec::new();
            for place in 0..spacing.span() {
                let value =
                    Value::read(ty, &returned.outputs[slot], place).expect("it was laid out");
                if !spacing.in_gap(place) {
                    values.push(value);
                } else if value != poison(ty, place) {
                    damage
                        .get_or_insert(Place { array: slot, offset: (place * ty.bytes()) as i64 });
                }
            }
            results.push(values);
        }
        results.extend(self.returned.iter().map(|(ty, _)| {
            vec![match ty {
                // An f32 that is not boxed in ones is a NaN to every instruction.
                Type::F32 if returned.fa0 >> 32 != 0xffff_ffff => f32::NAN.into(),
                _ => Value::from_bits(*ty, if ty.is_float() { returned.fa0 } else { returned.a0 }),
            }]
        }));
        (results, damage)
    }

    /// The pointer's name, and which element of its array a byte is in.
    pub(crate) fn element_at(&self, place: Place) -> (&str, i64) {
        let argument = self.pointers().nth(place.array).expect("each array is a pointer's");
        (&argument.name, place.offset.div_euclid(argument.ty.bytes() as i64))
    }

    pub(crate) fn is_unwritten(value: Value) -> bool {
        [0, 2].into_iter().any(|place| value.ty().bytes() > 2 && value == poison(value.ty(), place))
    }
}

fn bytes_of(value: Value) -> Vec<u8> {
    value.bits().to_le_bytes()[..value.ty().bytes()].to_vec()
}
