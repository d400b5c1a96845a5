//! Running a program on pieces of its inputs: reduce each to a state, merge the states, finish.

mod divided;
mod open;
mod partial;
mod rows;
mod state;
mod sweep;

pub(crate) use divided::Divisions;
pub use open::{Axis, Cut};
pub use state::State;

use crate::array::{Layout, element_of};
use crate::language::Request;
use crate::plan::{self, Input};
use crate::target::Compiled;
use crate::{Array, Error, Program, Report, View, integers};
use divided::{Divided, NamedSize};
use foldwork_ir::{Arguments, BufferId, Value};
use foldwork_native::IeeeMode;
use foldwork_passes::stream::{Place, Source};
use rows::{Grain, Piece, Rows};
use state::Origin;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

const MAX_LENGTH: usize = 1 << 60;

/// A call whose inputs come in pieces along one [`Axis`]. It comes from [`Call::stream`](crate::Call::stream).
///
/// In each of its [`Cut::passes`], [`reduce`](Stream::reduce) every piece, [`merge`](Stream::merge)
/// the states, and [`advance`](Stream::advance) with the result. Then [`finish`](Stream::finish).
/// Unless the order is `any`, the outputs have the bits of a single run, however the pieces are cut
/// and merged.
///
/// ```
/// use foldwork::{Options, Program};
///
/// let (a, b) = ([1.0f32, -5.0], [3.0f32, -7.0, 2.0]);
/// let iamax = Program::open("iamax", &Options::default())?;
/// let mut stream = iamax.call().input("X", &a).stream("N", None)?;
/// let (left, right) = (stream.reduce(0, &[(&a).into()])?, stream.reduce(2, &[(&b).into()])?);
/// stream.advance(stream.merge(left, right)?)?;
/// assert_eq!(stream.finish()?[0].as_slice::<i64>(), Some(&[3][..]));
/// # Ok::<(), foldwork::Error>(())
/// ```
pub struct Stream<'a> {
    program: &'a Program,
    size: &'a NamedSize,
    request: Request,
    divided: Arc<Divided>,
    /// Known from the start, or else from the end of the first pass.
    length: Option<usize>,
    /// It computes in integers.
    is_integer: bool,
    /// The original kernel's.
    params: Vec<Value>,
    arrays: Vec<&'a [u8]>,
    wholes: Vec<(BufferId, Input)>,
    /// For each cut input: its place in the program, the axis, and its type and other extents.
    layouts: Vec<(usize, usize, Layout)>,
    grains: Vec<Grain>,
    record_words: Vec<usize>,
    pass: usize,
    /// What the passes so far have found. A later pass's records are empty.
    records: Vec<Vec<u64>>,
    ends: [Rows; 2],
    /// What the end of the last pass gave, if the program takes its pieces through one kernel.
    last_outputs: Vec<Array>,
    origin: Origin,
    report: Mutex<Report>,
}

/// What one run of a stage reads, besides what the stream holds.
#[derive(Clone, Copy)]
struct Given<'g> {
    piece: &'g Piece<'g>,
    ends: &'g [Rows; 2],
    /// For each track, its record of all steps, and that of the steps before these.
    records: &'g [Vec<u64>],
    before: &'g [Vec<u64>],
}

impl Stream<'_> {
    /// How it runs. With no length given, a fold that needs one waits a pass for it.
    pub fn cut(&self) -> &Cut {
        &self.divided.cut
    }

    /// Reduces the positions from `offset` on, given one array for each of [`Axis::inputs`].
    pub fn reduce(&self, offset: usize, pieces: &[View]) -> Result<State, Error> {
        self.check_open()?;
        if offset == 0 && self.cut().in_order {
            return self.extend(None, pieces);
        }
        if self.sweep().is_some() {
            return Err(self.needs_order());
        }
        self.reduce_piece(&self.piece(offset, pieces)?)
    }

    fn reduce_piece(&self, piece: &Piece) -> Result<State, Error> {
        let partials = self.tracks().map(|track| self.reduce_track(track, piece));
        Ok(State {
            origin: self.origin,
            pass: self.pass,
            ends: self.end_ranges(&piece.range).map(|range| piece.keep(range, &self.grains)),
            partials: partials.collect::<Result<_, _>>()?,
            range: piece.range.clone(),
        })
    }

    /// Joins two states of this pass, of which either ends where the other starts.
    pub fn merge(&self, mut a: State, mut b: State) -> Result<State, Error> {
        if let Some(precision) = self.other_precision(&a).filter(|_| a.origin == b.origin) {
            return self.in_precision(precision)?.merge(a, b);
        }
        let _mode = IeeeMode::enter();
        self.admit(&mut a)?;
        self.admit(&mut b)?;
        let key = |state: &State| (state.range.start, state.range.end);
        let (left, right) = if key(&a) <= key(&b) { (a, b) } else { (b, a) };
        if left.range.end != right.range.start {
            let fault = if left.range.end < right.range.start { "leave a gap" } else { "overlap" };
            let (left, right) = (left.range, right.range);
            return Err(Error::usage(format_args!("the states of {left:?} and {right:?} {fault}")));
        }
        if left.range.is_empty() || right.range.is_empty() {
            return Ok(if left.range.is_empty() { right } else { left });
        }
        let range = left.range.start..right.range.end;
        let pairs = self.tracks().zip(left.partials.into_iter().zip(right.partials));
        let partials = pairs.map(|(track, (left, right))| self.merge_track(track, left, right));
        Ok(State {
            ends: self.join_ends(left.ends, right.ends, &range),
            partials: partials.collect::<Result<_, _>>()?,
            range,
            ..left
        })
    }

    /// Extends a state by the piece that follows it; with `None`, starts from position 0. It is a
    /// [`reduce`](Stream::reduce) and a [`merge`](Stream::merge), but it also serves a fold that runs
    /// [in order](Cut::in_order), and a linear recurrence whose pieces would overflow or hold a NaN.
    pub fn extend(&self, state: Option<State>, pieces: &[View]) -> Result<State, Error> {
        self.check_open()?;
        let offset = state.as_ref().map_or(0, |state| state.range.end);
        let piece = self.piece(offset, pieces)?;
        let _mode = IeeeMode::enter();
        if let Some(sweep) = self.sweep() {
            return Ok(self.sweep_on(sweep, state, &piece)?.0);
        }
        let mut left = state.map_or_else(
            || self.reduce_piece(&Piece { range: 0..0, arrays: vec![&[]; pieces.len()] }),
            Ok,
        )?;
        if left.range.start > 0
            || self.tracks().all(|track| self.divided.division.tracks[track].resume.is_none())
        {
            return self.merge(left, self.reduce_piece(&piece)?);
        }
        self.admit(&mut left)?;
        let (range, own_ends) = (
            0..piece.range.end,
            self.end_ranges(&piece.range).map(|range| piece.keep(range, &self.grains)),
        );
        let ends = self.join_ends(left.ends, own_ends, &range);
        let known_ends = if self.pass == 0 { &ends } else { &self.ends };
        let partials = self
            .tracks()
            .zip(left.partials)
            .map(|(track, left)| self.extend_track(track, left, &piece, known_ends));
        Ok(State { partials: partials.collect::<Result<_, _>>()?, ends, range, ..left })
    }

    /// [Extends](Stream::extend) the state of a program that [scans](Cut::scans). In the last pass it
    /// also gives the next part of each output that has the axis, which may [lag](Cut::delays). What is left
    /// of those, and the other outputs, come from [`Stream::finish`].
    pub fn scan(
        &self,
        state: Option<State>,
        pieces: &[View],
    ) -> Result<(State, Vec<Array>), Error> {
        self.check_open()?;
        let sweep = self.sweep().filter(|_| self.cut().scans);
        let sweep =
            sweep.ok_or_else(|| Error::usage("`scan` takes a program that stores at each step"))?;
        let piece = self.piece(state.as_ref().map_or(0, |state| state.range.end), pieces)?;
        self.sweep_on(sweep, state, &piece)
    }

    fn needs_order(&self) -> Error {
        let mut why = String::from("a state has no merge, so its pieces must come in order");
        if let edge @ 1.. = self.divided.division.edge {
            why += &format!(", and the first must reach position {edge}");
        }
        self.size.refusal(self.program, why)
    }

    /// The first and the last few positions of `range`, from those of its two parts.
    fn join_ends(
        &self,
        [first, last]: [Rows; 2],
        [next_first, next_last]: [Rows; 2],
        range: &Range<usize>,
    ) -> [Rows; 2] {
        let [start, end] = self.end_ranges(range);
        [(first, next_first, start), (last, next_last, end)].map(|(a, b, wanted)| match () {
            _ if a.range == wanted => a,
            _ if b.range == wanted => b,
            _ => a.join(b, &self.grains).piece().keep(wanted, &self.grains),
        })
    }

    /// Ends a pass, with the state of all positions. If no length was given, that state sets it.
    pub fn advance(&mut self, mut whole: State) -> Result<(), Error> {
        if let Some(precision) = self.other_precision(&whole) {
            let mut other = self.in_precision(precision)?;
            return other.advance(whole).map(|()| *self = other);
        }
        let _mode = IeeeMode::enter();
        self.admit(&mut whole)?;
        let length = self.length.unwrap_or(whole.range.end);
        if whole.range != (0..length) {
            let range = whole.range;
            return Err(Error::usage(format_args!(
                "the state covers {range:?}, not all of 0..{length}"
            )));
        }
        if self.length.is_none() {
            (self.params, self.length) = (self.params_at(length)?, Some(length));
        }
        if self.sweep().is_some() {
            self.end_sweep(whole)?;
        } else {
            for (track, partial) in self.tracks().zip(whole.partials).collect::<Vec<_>>() {
                self.records[track] = self.close_track(track, partial)?;
            }
            if self.pass == 0 {
                self.ends = whole.ends;
            }
        }
        self.pass += 1;
        self.sign();
        Ok(())
    }

    /// The outputs in declared order, after the last pass. Those that have the axis are empty along it,
    /// but for what [`Stream::scan`] has not given.
    pub fn finish(&self) -> Result<Vec<Array>, Error> {
        self.check_ended()?;
        if self.sweep().is_some() {
            return Ok(self.last_outputs.clone());
        }
        self.outputs(self.given(&Piece { range: 0..0, arrays: vec![&[]; self.grains.len()] }))
    }

    /// Like [`Stream::finish`], with this piece's part of each output that has the axis.
    pub fn finish_piece(&self, offset: usize, pieces: &[View]) -> Result<Vec<Array>, Error> {
        if self.cut().scans {
            return Err(self.needs_order());
        }
        let piece = self.piece(offset, pieces)?;
        self.check_ended()?;
        if self.sweep().is_some() {
            return self.finish();
        }
        self.outputs(self.given(&piece))
    }

    /// What the user should know of the kernels so far, each beginning with `warning:`.
    pub fn warnings(&self) -> Vec<String> {
        let compiled = self.divided.compiled.iter().filter_map(|each| each.get()?.as_ref().ok());
        let mut warnings: Vec<String> = compiled.flat_map(|each| each.warnings.clone()).collect();
        warnings.dedup();
        warnings
    }

    /// The totals of its runs so far.
    pub fn report(&self) -> Report {
        self.totals().clone()
    }

    fn totals(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tracks(&self) -> impl Iterator<Item = usize> {
        let tracks = &self.divided.division.tracks;
        (0..tracks.len()).filter(|&n| tracks[n].pass == self.pass)
    }

    fn end_ranges(&self, range: &Range<usize>) -> [Range<usize>; 2] {
        let depth = if self.pass == 0 { self.divided.division.edge.min(range.len()) } else { 0 };
        [range.start..range.start + depth, range.end - depth..range.end]
    }

    /// Fails as a single run would, if the program does not hold at this length.
    fn params_at(&self, length: usize) -> Result<Vec<Value>, Error> {
        let request = self.size.at_length(&self.request, length);
        let binding = divided::bind(self.program, &request)?;
        let mut changed = (0..self.params.len()).filter(|&n| self.params[n] != binding.params[n]);
        if self.divided.original.check_params(&binding.params).is_ok()
            && changed.all(|n| self.size.size == foldwork_passes::stream::Size::Parameter(n))
        {
            return Ok(binding.params);
        }
        plan::lower(self.program, &request, &binding)?;
        let why = format_args!("at a length of {length}, it must know the length from the start");
        Err(self.size.refusal(self.program, why))
    }

    fn piece<'p>(&self, offset: usize, pieces: &[View<'p>]) -> Result<Piece<'p>, Error> {
        let name = |place: usize| &self.program.inputs()[place].name;
        if pieces.len() != self.layouts.len() {
            let names: Vec<&str> = self.layouts.iter().map(|each| &**name(each.0)).collect();
            let (names, count) = (names.join(", "), pieces.len());
            return Err(Error::usage(format_args!(
                "a piece has one array for each of {names}, not {count} in all"
            )));
        }
        let count = pieces[0].layout.shape.get(self.layouts[0].1).copied().unwrap_or(0);
        for (piece, (place, axis, model)) in pieces.iter().zip(&self.layouts) {
            let (Layout { shape, encoding, .. }, name) = (&piece.layout, name(*place));
            let mut wanted = model.shape.clone();
            wanted[*axis] = count;
            let size = shape.iter().try_fold(encoding.element.size(), |n, &e| n.checked_mul(e));
            let fault = if *encoding != model.encoding {
                let order = if encoding.swapped == model.encoding.swapped {
                    ""
                } else {
                    " in the other byte order"
                };
                format!("is {}{order}, not {}", encoding.element, model.encoding.element)
            } else if *shape != wanted {
                format!("has the shape {shape:?}, not {wanted:?}")
            } else if size != Some(piece.bytes.len()) {
                format!("does not fill its shape, {shape:?}")
            } else {
                integers::check(&self.program.inputs()[*place], *encoding, piece.bytes)?;
                if self.is_integer && !piece.layout.is_whole {
                    integers::check_whole(name, *encoding, piece.bytes)?;
                }
                continue;
            };
            return Err(Error::usage(format_args!("this piece of `{name}` {fault}"))
                .about(vec![name.clone()]));
        }
        let (range, limit) =
            (offset..offset.saturating_add(count), self.length.unwrap_or(MAX_LENGTH));
        if range.end > limit {
            return Err(Error::usage(format_args!(
                "the piece {range:?} goes past the end, at {limit}"
            )));
        }
        if self.length.is_none() && range.end > divided::LONG {
            self.params_at(range.end)?;
        }
        Ok(Piece { range, arrays: pieces.iter().map(|piece| piece.bytes).collect() })
    }

    fn check_open(&self) -> Result<(), Error> {
        match self.cut().passes {
            passes if self.pass < passes => Ok(()),
            passes => {
                Err(Error::usage(format_args!("there is no pass left: the stream takes {passes}")))
            }
        }
    }

    fn admit(&self, state: &mut State) -> Result<(), Error> {
        if let Some(precision) = self.other_precision(state) {
            return Err(Error::usage(format_args!(
                "the state was made in {precision}: to add to it, compile the program in that type"
            )));
        }
        let settled = if state.pass == self.pass { self.origin.len() } else { state::TYPES + 1 };
        if let Some(n) = (0..settled).find(|&n| state.origin[n] != self.origin[n]) {
            return Err(Error::usage(format_args!("the state was made {}", state::DIFFERENCES[n])));
        }
        self.check_open()?;
        if state.pass != self.pass {
            let (its, own) = (state.pass, self.pass);
            return Err(Error::usage(format_args!(
                "the state is of pass {its}, and the stream is in pass {own}"
            )));
        }
        self.complete(state);
        let mut ends = state.ends.iter().zip(self.end_ranges(&state.range));
        let mut partials = self.tracks().zip(&state.partials);
        let fits = state.range.end <= self.length.unwrap_or(MAX_LENGTH)
            && ends.all(|(rows, range)| rows.is(range, &self.grains))
            && match self.sweep() {
                Some(sweep) => self.fits_sweep(sweep, state),
                None => {
                    self.tracks().count() == state.partials.len()
                        && partials
                            .all(|(track, partial)| self.has_form(track, state.range(), partial))
                }
            };
        if fits { Ok(()) } else { Err(state::damaged()) }
    }

    fn check_ended(&self) -> Result<(), Error> {
        let (done, passes) = (self.pass, self.cut().passes);
        if done < passes {
            return Err(Error::usage(format_args!(
                "the stream cannot finish yet: {done} of {passes} passes have ended"
            )));
        }
        Ok(())
    }

    fn blank_outputs(&self, params: &[Value]) -> Result<Vec<Array>, Error> {
        let kernel = &self.divided.division.finish.kernel;
        let outputs = kernel.outputs().map(|id| {
            let shape = kernel.shape(id, params).map_err(Error::usage)?;
            Array::zeroed(&kernel.arena[id].name, element_of(kernel.arena[id].ty), &shape)
        });
        outputs.collect()
    }

    fn outputs(&self, given: Given) -> Result<Vec<Array>, Error> {
        let (stage, piece) = (self.divided.division.tracks.len(), given.piece);
        let mut outputs = self.blank_outputs(&self.params(stage, given, piece.range.clone()))?;
        self.run(
            stage,
            given,
            piece.range.clone(),
            outputs.iter_mut().map(Array::bytes_mut).collect(),
        )?;
        Ok(outputs)
    }

    fn given<'g>(&'g self, piece: &'g Piece) -> Given<'g> {
        Given { piece, ends: &self.ends, records: &self.records, before: &self.records }
    }

    fn params(&self, stage: usize, given: Given, steps: Range<usize>) -> Vec<Value> {
        let place =
            Place { held: given.piece.range.clone(), steps, edge: given.ends[0].range.len() };
        self.params.iter().copied().chain(self.divided.stage(stage).params(&place)).collect()
    }

    fn run(
        &self,
        stage: usize,
        given: Given,
        steps: Range<usize>,
        outputs: Vec<&mut [u8]>,
    ) -> Result<(), Error> {
        self.run_with(stage, given, self.params(stage, given, steps), outputs)
    }

    fn run_with(
        &self,
        stage: usize,
        given: Given,
        params: Vec<Value>,
        outputs: Vec<&mut [u8]>,
    ) -> Result<(), Error> {
        let _mode = IeeeMode::enter();
        let own = self.divided.stage(stage);
        let compiled = self.divided.compiled[stage].get_or_init(|| {
            let start = Instant::now();
            let compiled =
                Compiled::new(own.kernel.clone(), self.divided.order, &self.program.options);
            self.totals().compile += start.elapsed();
            compiled
        });
        let inputs = own.sources.iter().map(|source| match *source {
            Source::Whole(buffer) => {
                let whole = self.wholes.iter().find(|(id, _)| *id == buffer);
                whole.map_or(&[][..], |(_, input)| input.bytes(&self.arrays))
            }
            Source::Piece(input) => given.piece.arrays[input],
            Source::First(input) => given.ends[0].arrays[input].bytes(),
            Source::Last(input) => given.ends[1].arrays[input].bytes(),
            Source::Before(track) => bytemuck::cast_slice(&given.before[track]),
            Source::Record(track) => bytemuck::cast_slice(&given.records[track]),
        });
        let outputs = outputs.into_iter().map(|bytes| &mut *bytes).collect();
        let mut arguments = Arguments { params, inputs: inputs.collect(), outputs };
        let report = compiled.as_ref().map_err(Error::clone)?.run(&mut arguments)?;
        let mut totals = self.totals();
        totals.target = report.target;
        totals.kernel += report.kernel;
        totals.adapter = report.adapter;
        totals.transfer = report.transfer.map(|time| time + totals.transfer.unwrap_or_default());
        totals.instructions =
            report.instructions.map(|count| count + totals.instructions.unwrap_or(0));
        Ok(())
    }
}

impl std::fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Stream").field("axis", &self.size.name).field("pass", &self.pass).finish()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../../docs/streaming.md")]
struct ManualExamples;
