//! Asking how a call can be cut, and starting a stream.

use super::divided::{self, Divided, LONG};
use super::rows::Grain;
use super::state::{Origin, TYPES};
use super::{MAX_LENGTH, State, Stream};
use crate::array::Layout;
use crate::language::{Binding, Request, Supply};
use crate::plan::{self, Input};
use crate::{Call, Encoding, Error, Precision, Program, Report};
use foldwork_native::IeeeMode;
use std::sync::Mutex;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

/// A size of a program, as an axis along which its inputs might be cut.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Axis {
    /// The parameter that sets it. In a program that has none, the extent itself, such as `1024`.
    pub name: String,
    /// The arrays that have it, in declared order, each with the axis that it is.
    pub inputs: Vec<(String, usize)>,
    /// How the program runs on pieces, or why it cannot.
    pub cut: Result<Cut, Error>,
}

/// How a program runs on pieces of one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cut {
    /// How often every piece must be reduced: once for a sum, twice for a variance, never for `axpy`.
    pub passes: usize,
    /// For each output, which of its axes this one is. An output that has none is of the whole.
    pub outputs: Vec<Option<usize>>,
    /// A plain call on a piece gives that piece of every output, so no [`Stream`] is needed.
    pub independent: bool,
    /// A piece that starts and ends at multiples of this leaves no blocks raw in its state.
    pub block: usize,
    /// Some state has no merge, so the pieces must be given in order, to [`Stream::extend`].
    pub in_order: bool,
    /// The pieces of the outputs that have the axis come in order, from [`Stream::scan`].
    pub scans: bool,
    /// It gives none of them until so many positions have come.
    pub lead: usize,
    /// From then on, each output stays so many positions behind the inputs.
    pub delays: Vec<usize>,
}

/// A size's name, and each input that has it, with the axis that it is.
type SizeUse<'a> = (&'a str, Vec<(&'a str, usize)>);

impl Program {
    /// What [`Call::axes`] lists, before any shape is known, for this workspace's own tools. Not a
    /// stable interface.
    #[doc(hidden)]
    pub fn sizes(&self) -> Result<Vec<SizeUse<'_>>, Error> {
        let named = |&(place, axis): &(usize, usize)| (&*self.inputs()[place].name, axis);
        let sizes = divided::sizes(self)?.iter();
        Ok(sizes.map(|size| (&*size.name, size.inputs.iter().map(named).collect())).collect())
    }
}

impl<'a> Call<'a> {
    /// Gives an input a type and a shape, but no elements. That serves [`Call::axes`],
    /// [`Call::stream`], and [`Call::prepare`] for the outputs' shapes.
    pub fn outline(self, name: &str, encoding: Encoding, shape: &[usize]) -> Call<'a> {
        self.supply(name, Supply::Array(Layout::new(shape, encoding)), &[])
    }

    /// Each size that one of the call's arrays has, and whether the program can be cut along it.
    pub fn axes(&self) -> Result<Vec<Axis>, Error> {
        let (program, request) = (self.program, self.request()?);
        divided::bind(program, request)?;
        let sizes = divided::sizes(program)?.iter().filter(|size| !size.arrays(request).is_empty());
        Ok(sizes.map(|size| size.describe(program, request)).collect())
    }

    /// Starts to run the program on pieces of an [`Axis`], whose whole `length` may be unknown.
    ///
    /// The arrays that have the axis give only their types and their other extents, so any piece will
    /// do, or an outline. The rest are given whole.
    pub fn stream(self, axis: &str, length: Option<usize>) -> Result<Stream<'a>, Error> {
        let (_mode, program) = (IeeeMode::enter(), self.program);
        let sizes = divided::sizes(program)?;
        let size = sizes.iter().find(|size| size.name == axis);
        let size =
            size.ok_or_else(|| Error::unknown("size", axis, sizes.iter().map(|s| &*s.name)))?;
        let length = match size.size {
            foldwork_passes::stream::Size::Fixed(extent) => length.or(Some(extent as usize)),
            foldwork_passes::stream::Size::Parameter(_) => length,
        };
        let request = size.at_length(self.request()?, length.unwrap_or(LONG).min(MAX_LENGTH + 1));
        if size.arrays(&request).is_empty() {
            return Err(size.refusal(program, "no array has that size"));
        }
        size.check_inputs(program, &request)?;
        let binding = divided::bind(program, &request)?;
        let divided = size.divide(program, &request, &binding, length.is_some())?;

        let mut layouts = Vec::new();
        for (place, axis) in size.arrays(&request) {
            if let Some(Supply::Array(layout)) = &request.supplies[place] {
                layouts.push((place, axis, layout.clone()));
            }
        }
        let grains = layouts.iter().map(|(_, axis, Layout { shape, encoding, .. })| Grain {
            outer: shape[..*axis].iter().product(),
            inner: shape[axis + 1..].iter().product::<usize>() * encoding.element.size(),
        });
        let wholes = wholes(program, &divided, &binding)?;
        let mut stream = Stream {
            origin: origin(&self, axis, &divided, &binding),
            record_words: Vec::new(),
            records: vec![Vec::new(); divided.division.tracks.len()],
            grains: grains.collect(),
            report: Mutex::new(Report::new(divided.order, program.options.target)),
            is_integer: binding.variant.element.is_some_and(|element| element.is_int()),
            params: binding.params,
            arrays: self.arrays,
            ends: Default::default(),
            last_outputs: Vec::new(),
            pass: 0,
            program,
            size,
            request,
            layouts,
            wholes,
            divided,
            length,
        };
        stream.record_words = stream.measure_records()?;
        stream.sign();
        Ok(stream)
    }
}

/// The inputs of the original kernel that are not cut.
fn wholes(
    program: &Program,
    Divided { original, division, .. }: &Divided,
    binding: &Binding,
) -> Result<Vec<(foldwork_ir::BufferId, Input)>, Error> {
    let is_whole = |buffer: &_| division.inputs.iter().all(|(cut, _)| cut != buffer);
    let input = |buffer| Ok((buffer, plan::input(program, original, buffer, binding)?));
    original.inputs().filter(is_whole).map(input).collect()
}

/// All but the hashes that [`Stream::sign`] adds.
fn origin(call: &Call, axis: &str, divided: &Divided, binding: &Binding) -> Origin {
    let hash = |parts: &[&str]| xxh3_64(parts.join("\0").as_bytes());
    let program = call.program;
    let function = program.options.function.as_deref().unwrap_or_default();
    let (text, order) =
        (hash(&[program.text(), function, axis]), hash(&[&divided.order.to_string()]));
    [text, order, types_hash(binding), 0, 0, 0]
}

fn types_hash(binding: &Binding) -> u64 {
    let mut types: Vec<String> = binding.variant.element.iter().map(ToString::to_string).collect();
    types.extend(binding.supplies.iter().map(|supply| match supply {
        Some(Supply::Array(Layout { encoding, .. })) if encoding.swapped => {
            format!(">{}", encoding.element)
        }
        Some(Supply::Array(layout)) => layout.encoding.element.to_string(),
        Some(Supply::Iota) => "iota".to_owned(),
        _ => "own".to_owned(),
    }));
    xxh3_64(types.join(" ").as_bytes())
}

impl<'a> Stream<'a> {
    /// The float type in which a state was computed from the same inputs, if the stream's is another
    /// that nobody chose. A stored state outlives the rule by which a release picks the type.
    pub(super) fn other_precision(&self, state: &State) -> Option<Precision> {
        let is_open = self.request.precision.is_none() && self.pass == 0;
        if !is_open || state.origin[TYPES] == self.origin[TYPES] {
            return None;
        }
        [Precision::F32, Precision::F64].into_iter().find(|&precision| {
            let request = Request { precision: Some(precision), ..self.request.clone() };
            divided::bind(self.program, &request)
                .is_ok_and(|binding| types_hash(&binding) == state.origin[TYPES])
        })
    }

    /// Gives a state of a guarded program a NaN for each sum that it was stored without.
    pub(super) fn complete(&self, state: &mut State) {
        let partials = self.tracks().zip(&mut state.partials).filter(|_| self.program.is_guarded);
        for (track, partial) in partials {
            let short = partial.runs.iter_mut().filter(|run| run.record.len() == 1);
            short.for_each(|run| run.record.resize(self.record_words[track], u64::MAX));
        }
    }

    /// The same stream, at its start, in another type.
    pub(super) fn in_precision(&self, precision: Precision) -> Result<Stream<'a>, Error> {
        let mut call = self.program.call();
        call.request = Request { precision: Some(precision), ..self.request.clone() };
        call.arrays.clone_from(&self.arrays);
        call.stream(&self.size.name, self.length)
    }

    /// Hashes the length, the settings and the earlier passes' results, as they stand now.
    pub(super) fn sign(&mut self) {
        let mut settings = Xxh3Default::new();
        for (n, value) in self.params.iter().enumerate() {
            if self.size.size != foldwork_passes::stream::Size::Parameter(n) {
                settings.update(&value.bits().to_le_bytes());
            }
        }
        self.wholes.iter().for_each(|(_, input)| settings.update(input.bytes(&self.arrays)));
        let mut results = Xxh3Default::new();
        // A stored state may be of the textbook's sum alone.
        let words = if self.program.is_guarded { 1 } else { usize::MAX };
        for (track, record) in self.divided.division.tracks.iter().zip(&self.records) {
            let record = track.record.settled(record);
            results.update(bytemuck::cast_slice(&record[..record.len().min(words)]));
        }
        self.sweep()
            .and(self.records.first())
            .iter()
            .for_each(|it| results.update(bytemuck::cast_slice(it)));
        let ends = self.ends.iter().flat_map(|rows| &rows.arrays);
        ends.for_each(|array| results.update(array.bytes()));
        let length = self.length.map_or(u64::MAX, |length| length as u64);
        self.origin[TYPES + 1..].copy_from_slice(&[length, settings.digest(), results.digest()]);
    }

    fn measure_records(&self) -> Result<Vec<usize>, Error> {
        let kernels = self.divided.division.tracks.iter().map(|track| &track.stage.kernel);
        let sizes = kernels
            .flat_map(|kernel| kernel.outputs().map(|id| kernel.byte_length(id, &self.params)));
        sizes.map(|bytes| Ok(bytes.map_err(Error::usage)? / 8)).collect()
    }
}
