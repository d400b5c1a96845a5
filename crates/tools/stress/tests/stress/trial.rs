//! The arguments of one run, and the comparison of results.

use fastrand::Rng;
use foldwork::{Element, Encoding, View};
use foldwork_ir::{Arguments, Kernel, Type, Value, Verified};
use foldwork_stress::pick;

/// The bytes of each output, or why there are none.
pub(crate) type Outcome = Result<Vec<Vec<u8>>, String>;

pub(crate) struct Trial {
    /// As the front end left it.
    pub(crate) kernel: Verified,
    pub(crate) params: Vec<Value>,
    pub(crate) sets: Vec<(String, i64)>,
    /// In the kernel's order.
    pub(crate) inputs: Vec<Input>,
    pub(crate) data: Data,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Data {
    /// Few values, so that there are ties and sums do not round.
    Whole,
    Signs,
    Rounding,
    /// Whole numbers, and a few hard ones at the ends and beside boundaries.
    Planted,
    Hard,
}

const HARD: [f64; 14] = [
    f64::NAN,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    0.0,
    -0.0,
    -0.0,
    3e38,
    -1e308,
    1e-42,
    5e-324,
    -1.0,
    16777217.0,
    -2147483648.0,
];

/// An array some way past an aligned address.
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
    encoding: Encoding,
    words: Vec<u64>,
    range: std::ops::Range<usize>,
}

impl Input {
    pub(crate) fn new(
        name: &str,
        shape: Vec<usize>,
        encoding: Encoding,
        data: Data,
        rng: &mut Rng,
    ) -> Input {
        let (ty, count) = (type_of(encoding.element), shape.iter().product::<usize>());
        let few = [0; 3].map(|_| pick(rng, &HARD));
        let value = |rng: &mut Rng, data| match data {
            Data::Whole | Data::Planted => Value::int(ty, rng.i64(-3..=3)),
            Data::Signs => Value::int(ty, pick(rng, &[-1, 1])),
            Data::Rounding if ty.is_float() => Value::float(ty, rng.f64() * 3.0 - 1.5),
            Data::Rounding => Value::from_bits(ty, rng.u64(..)),
            Data::Hard => Value::float(ty, pick(rng, &few)),
        };
        // A prime period keeps large arrays cheap to make.
        let mut period = vec![0; count.min(20_011) * ty.bytes()];
        (0..count.min(20_011)).for_each(|n| value(rng, data).write(&mut period, n).unwrap());
        let start = rng.usize(..16) * ty.bytes().max(if shape.last() == Some(&4) { 8 } else { 1 });
        let range = start..start + count * ty.bytes();
        let mut words = vec![0u64; range.end / 8 + 1];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[range.clone()];
        for chunk in bytes.chunks_mut(period.len().max(1)) {
            chunk.copy_from_slice(&period[..chunk.len()]);
        }
        for _ in 0..if data == Data::Planted && count > 0 { rng.usize(1..4) } else { 0 } {
            let places = [0, count - 1, pick(rng, &foldwork_stress::EXTENTS), rng.usize(..count)];
            value(rng, Data::Hard).write(bytes, pick(rng, &places) % count);
        }
        if encoding.swapped {
            bytes.chunks_mut(ty.bytes()).for_each(<[u8]>::reverse);
        }
        Input { name: name.to_owned(), shape, encoding, words, range }
    }

    /// An image at the other depth, or a copy.
    pub(crate) fn at_depth(&self, deep: bool) -> Input {
        let bytes: Vec<u8> = match (self.encoding.element, deep) {
            (Element::U8, true) => self.bytes().iter().flat_map(|&byte| [byte; 2]).collect(),
            (Element::U16, false) => self.bytes().iter().skip(1).step_by(2).copied().collect(),
            _ => self.bytes().to_vec(),
        };
        let (name, shape) = (self.name.clone(), self.shape.clone());
        let mut words = vec![0u64; bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
        let encoding = if deep { Element::U16 } else { Element::U8 }.into();
        Input { name, shape, encoding, words, range: 0..bytes.len() }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.range.clone()]
    }

    pub(crate) fn view(&self) -> View<'_> {
        View::from_bytes(self.bytes(), self.encoding, &self.shape)
    }
}

/// The bits of a half are drawn as those of an integer.
fn type_of(element: Element) -> Type {
    match element {
        Element::I8 => Type::I8,
        Element::I16 => Type::I16,
        Element::I32 => Type::I32,
        Element::I64 => Type::I64,
        Element::U8 => Type::U8,
        Element::U16 | Element::F16 => Type::U16,
        Element::U32 => Type::U32,
        Element::U64 => Type::U64,
        Element::F32 => Type::F32,
        _ => Type::F64,
    }
}

impl Trial {
    pub(crate) fn output_lengths(&self) -> impl Iterator<Item = usize> {
        self.kernel.outputs().map(|id| self.kernel.byte_length(id, &self.params).unwrap())
    }

    /// A filter may read no image.
    pub(crate) fn arrays(&self, kernel: &Kernel) -> impl Iterator<Item = &[u8]> {
        self.inputs.iter().take(kernel.inputs().count()).map(Input::bytes)
    }

    /// Outputs start as garbage, since a kernel must write every element.
    pub(crate) fn outcome<E: ToString>(
        &self,
        run: impl FnOnce(Vec<&mut [u8]>) -> Result<(), E>,
    ) -> Outcome {
        let blank = |length: usize| (vec![0x5555_5555_5555_5555u64; length / 8 + 1], length);
        let mut room: Vec<_> = self.output_lengths().map(blank).collect();
        fn bytes((words, length): &mut (Vec<u64>, usize)) -> &mut [u8] {
            &mut bytemuck::cast_slice_mut(words)[..*length]
        }
        run(room.iter_mut().map(bytes).collect()).map_err(|error| error.to_string())?;
        Ok(room.iter_mut().map(|output| bytes(output).to_vec()).collect())
    }

    pub(crate) fn interpret(&self, kernel: &Verified) -> Outcome {
        let (params, inputs) = (self.params.clone(), self.arrays(kernel).collect());
        self.outcome(|outputs| {
            foldwork_interp::run(kernel, &mut Arguments { params, inputs, outputs })
        })
    }

    /// The first element that differs. All NaNs are one; with `loose`, so are both zeros.
    pub(crate) fn difference(
        &self,
        found: &Outcome,
        wanted: &Outcome,
        loose: bool,
    ) -> Option<String> {
        let (found, wanted) = match (found, wanted) {
            (Ok(found), Ok(wanted)) => (found, wanted),
            (Err(_), Err(why)) if !why.contains("has no element") => return None,
            (Err(why), _) | (_, Err(why)) => return Some(format!("a run fails: {why}")),
        };
        let kernel: &Kernel = &self.kernel;
        let mut outputs = kernel.outputs().zip(found.iter().zip(wanted));
        outputs.find_map(|(id, (found, wanted))| {
            let buffer = (found != wanted).then_some(&kernel.arena[id])?;
            let read = |bytes, n| Value::read(buffer.ty, bytes, n);
            let (n, a, b) =
                (0..).map_while(|n| Some((n, read(found, n)?, read(wanted, n)?))).find(
                    |(_, a, b)| !(a.same(*b) || loose && a.as_f64() == 0.0 && b.as_f64() == 0.0),
                )?;
            Some(format!("{}[{n}] is {a:?}, not {b:?}", buffer.name))
        })
    }
}

/// Also says whether no float operation rounded, overflowed or had no answer. On small numbers,
/// every grouping then gives the same result.
#[allow(unsafe_code)]
pub(crate) fn watching_floats<T>(work: impl FnOnce() -> T) -> (T, bool) {
    // SAFETY: both take any mask, and touch only this thread's exception flags.
    unsafe extern "C" {
        safe fn feclearexcept(mask: i32) -> i32;
        safe fn fetestexcept(mask: i32) -> i32;
    }
    feclearexcept(-1);
    let result = std::hint::black_box(work());
    (result, fetestexcept(-1) == 0)
}
