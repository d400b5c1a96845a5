//! The inputs that a kernel is tried on: lengths on each side of every strip boundary, each with
//! several patterns of values.

mod controls;
mod generator;
mod patterns;
mod plans;
mod sizes;
mod values;

pub(crate) use generator::Generator;
pub(crate) use patterns::{Pattern, Spot};
pub(crate) use values::SPECIAL;

use crate::Kind;
use foldwork_ir::{Type, Value};
use std::rc::Rc;

/// The sizes of one call.
#[derive(Debug, PartialEq)]
pub(crate) struct Shape {
    /// The program's parameters.
    pub(crate) sizes: Vec<Value>,
    /// The one vector length that it suits, if the program has scalable vectors.
    pub(crate) vlen: Option<u32>,
    /// Of each input, then of each output.
    pub(crate) extents: Vec<Vec<usize>>,
    /// Of the largest array.
    pub(crate) elements: usize,
    /// About how many loop iterations the program takes, and how many of them one result may span.
    pub(crate) steps: usize,
    pub(crate) depth: usize,
    /// The inputs that have one element at all sizes.
    scalars: Arrays,
    /// Some input has no elements.
    pub(crate) empty: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layout {
    /// Each array ends where a guard page starts.
    Packed,
    /// The same, with at least this many poisoned elements in a stride.
    Gaps(Strides, usize),
    /// Each array starts where a guard page ends. Only accesses are judged.
    AfterGuard,
}

/// How the strides of several arrays stand to each other, which a kernel's fast paths may test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strides {
    Unequal,
    Equal,
    SomePacked(Arrays),
    Zero(Arrays),
    Negative(Arrays, Origin),
}

/// Where the pointer is, under a negative stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// At the last element, as BLAS has it.
    LowestAddress,
    /// At the first, as the kernels inside OpenBLAS and BLIS have it.
    First,
}

/// A set of the program's first 64 arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Arrays(u64);

impl Arrays {
    fn of(arrays: impl IntoIterator<Item = usize>) -> Arrays {
        Arrays(arrays.into_iter().filter(|n| *n < 64).fold(0, |set, n| set | 1 << n))
    }

    pub(crate) fn has(self, array: usize) -> bool {
        array < 64 && self.0 >> array & 1 == 1
    }
}

pub(crate) struct Case {
    pub(crate) shape: Rc<Shape>,
    pub(crate) pattern: Pattern,
    pub(crate) layout: Layout,
    pub(crate) seed: u64,
    /// Some scalar has been given one of the [`SPECIAL`] values.
    pub(crate) special: bool,
    pub(crate) inputs: Vec<Input>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Input {
    pub(crate) ty: Type,
    pub(crate) bytes: Vec<u8>,
}

impl Input {
    pub(crate) fn new(ty: Type, count: usize, values: impl IntoIterator<Item = Value>) -> Input {
        let mut bytes = vec![0; count * ty.bytes()];
        (0..count).zip(values).for_each(|(n, value)| _ = value.write(&mut bytes, n));
        Input { ty, bytes }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Value> {
        Value::read(self.ty, &self.bytes, index)
    }

    pub(crate) fn values(&self) -> Vec<Value> {
        (0..).map_while(|index| self.get(index)).collect()
    }
}

impl Case {
    /// The fault that a failure on this case alone shows.
    pub(crate) fn probes(&self) -> Kind {
        match self.layout {
            _ if self.shape.empty => Kind::Empty,
            Layout::Gaps(..) => Kind::Stride,
            _ => self.pattern.probes(),
        }
    }

    /// Nothing, if an axis would grow, or if the NaN or the infinity that it is about is cut off.
    fn cropped(&self, shape: &Rc<Shape>, from_end: bool) -> Option<Case> {
        let crop = |(n, input): (usize, &Input)| {
            let mut places = vec![0];
            for (old, new) in self.shape.extents[n].iter().zip(&shape.extents[n]) {
                let first = old.checked_sub(*new)? * usize::from(from_end);
                places = places
                    .iter()
                    .flat_map(|row| (0..*new).map(move |at| row * old + first + at))
                    .collect();
            }
            Some(Input::new(input.ty, places.len(), places.iter().filter_map(|at| input.get(*at))))
        };
        let inputs: Vec<Input> = self.inputs.iter().enumerate().map(crop).collect::<Option<_>>()?;
        let case = Case { shape: Rc::clone(shape), inputs, ..*self };
        let is_about_specials = matches!(self.pattern.probes(), Kind::Nan | Kind::Infinity);
        (!is_about_specials || !case.is_finite()).then_some(case)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.inputs.iter().flat_map(Input::values).all(|x| x.as_f64().is_finite())
    }

    /// Whether a stride is 0 or below.
    pub(crate) fn is_backward(&self) -> bool {
        matches!(self.layout, Layout::Gaps(Strides::Zero(_) | Strides::Negative(..), _))
    }

    /// Whether an element has the magnitude of another in its array, or of a scalar.
    pub(crate) fn has_ties(&self) -> bool {
        let magnitudes = |input: &Input| input.values().into_iter().map(|x| x.as_f64().abs());
        let inputs: Vec<Vec<f64>> = self.inputs.iter().map(|it| magnitudes(it).collect()).collect();
        let is_scalar = |n: &usize| self.shape.scalars.has(*n);
        let (scalars, arrays): (Vec<usize>, Vec<usize>) = (0..inputs.len()).partition(is_scalar);
        arrays.into_iter().any(|array| {
            let mut sorted = inputs[array].clone();
            sorted.sort_unstable_by(f64::total_cmp);
            sorted.windows(2).any(|pair| pair[0] == pair[1])
                || scalars.iter().any(|scalar| sorted.contains(&inputs[*scalar][0]))
        })
    }

    /// Smaller and plainer cases sort first.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let Shape { empty, elements, steps, .. } = *self.shape;
        (!empty, elements, steps, self.layout, self.pattern, self.special)
    }
}
