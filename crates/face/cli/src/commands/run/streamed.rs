//! Runs a program on its inputs a few rows at a time, where they are large and it allows that.

use super::inputs::{self, Input};
use super::outputs::Destination;
use crate::console::{Failure, Result};
use foldwork::{Array, Call, Cut, ErrorKind, Language, Program, Report, Stream, View};
use foldwork_data::{Growing, Reader};

/// About the bytes of one piece. Inputs that end within the first are not streamed.
const PIECE: usize = 4 << 20;

pub(super) struct Finished {
    pub(super) outputs: Vec<Growing>,
    pub(super) report: Report,
    pub(super) warnings: Vec<String>,
}

/// `None` leaves the run to be done in memory, and nothing that was read is lost. `start` gives a
/// call that lacks only the files.
pub(super) fn run<'a>(
    program: &'a Program,
    start: impl Fn() -> Result<Call<'a>>,
    all: &mut [Input],
    to: &[Destination],
) -> Result<Option<Finished>> {
    inputs::read(&mut *all, |reader| {
        !reader.is_at_hand() && reader.held() * reader.row_bytes() < PIECE
    });
    let outcome = match leading_axis(program, all) {
        _ if all.iter().any(has_failed) => Err(Stop::changed()),
        Some((axis, names)) => along(program, start()?, &axis, &names, all, to),
        None => Ok(None),
    };
    let outcome = match outcome {
        Ok(None) => return Ok(None),
        Ok(Some(finished)) => Ok(finished),
        Err(Stop::Inputs(failure)) => Err(failure),
        Err(Stop::Other(failure)) => return Err(failure),
    };

    // As in memory, a fault in any file comes first, and then one in the whole arrays' shapes.
    inputs::read(&mut *all, |reader| {
        if reader.is_at_hand() {
            reader.load()
        } else {
            reader.release(reader.held())
        }
        !reader.is_done()
    });
    inputs::report(all)?;
    let whole = all.iter().fold(start()?, |call, input| input.outline(call));
    let fault = if outcome.is_ok() { whole.check().err() } else { whole.prepare().err() };
    fault.map_or(outcome.map(Some), |error| Err(inputs::with_files(error, all)))
}

enum Stop {
    /// The inputs are at fault. This is said only if reading them to their ends finds nothing better.
    Inputs(Failure),
    Other(Failure),
}

type Outcome<T> = std::result::Result<T, Stop>;

impl Stop {
    fn changed() -> Stop {
        Stop::Inputs(Failure::new("an input file changed while it was being read"))
    }
}

impl From<foldwork::Error> for Stop {
    fn from(error: foldwork::Error) -> Stop {
        match error.kind() {
            ErrorKind::Machine | ErrorKind::Internal => Stop::Other(error.into()),
            _ => Stop::Inputs(error.into()),
        }
    }
}

/// The size that leads the highest-ranking input that is large or a pipe, if it leads all the inputs
/// that have it, and their names.
fn leading_axis(program: &Program, all: &[Input]) -> Option<(String, Vec<String>)> {
    let is_large = |input: &Input| !input.reader.is_at_hand();
    let candidates = all.iter().filter(|input| is_large(input) || input.reader.pipe().is_some());
    let leader = candidates.max_by_key(|input| (is_large(input), input.feed.input.rank))?;
    program.sizes().ok()?.into_iter().find_map(|(axis, mut having)| {
        having.retain(|(name, _)| all.iter().any(|input| input.name() == *name));
        let leads = having.contains(&(leader.name(), 0)) && having.iter().all(|each| each.1 == 0);
        leads.then(|| (axis.to_owned(), having.iter().map(|each| each.0.to_owned()).collect()))
    })
}

fn along(
    program: &Program,
    call: Call,
    axis: &str,
    names: &[String],
    all: &mut [Input],
    to: &[Destination],
) -> Outcome<Option<Finished>> {
    let is_small = all.iter().all(|input| input.reader.is_at_hand());
    let (mut cut, mut whole): (Vec<&mut Input>, Vec<&mut Input>) =
        all.iter_mut().partition(|input| names.iter().any(|name| name == input.name()));
    cut.sort_by_key(|input| names.iter().position(|name| name == input.name()));
    whole.iter_mut().for_each(|input| input.reader.load());
    let lengths: Vec<_> = cut.iter_mut().map(|input| input.reader.survey()).collect();
    if cut.iter().chain(&whole).any(|input| has_failed(input)) {
        return Err(Stop::changed());
    }
    let call = whole.iter().fold(call, |call, input| call.input(input.name(), input.whole()));
    let call = cut.iter().fold(call, |call, input| call.input(input.name(), input.no_rows()));
    let Ok(stream) = call.stream(axis, lengths.into_iter().flatten().next()) else {
        return Ok(None);
    };

    let Cut { passes, scans, ref outputs, .. } = *stream.cut();
    let folds = outputs.iter().all(Option::is_none);
    let pipe = cut.iter().find_map(|input| Some((input.name(), input.reader.pipe()?)));
    // A pipe is refused at any size, so that a command that works on a sample works on the data.
    let is_bounded = is_small && program.language() == Language::Mlir;
    if let Some((name, pipe)) = pipe.filter(|_| (folds || scans) && passes > 1 && !is_bounded) {
        let (program, pipe) = (program.file_name(), pipe.file_name());
        let failure = Failure::new(format_args!(
            "{program} needs {passes} passes over `{name}`, and {pipe} is a pipe, which can be read only once"
        ));
        return Err(Stop::Other(failure.note("save the data to a file, and give that instead")));
    }
    let is_by_rows = outputs.iter().flatten().all(|&axis| axis == 0);
    let maps = is_by_rows && (passes == 0 || scans || pipe.is_none());
    (!is_small && (folds || maps)).then(|| finish(stream, cut, to)).transpose()
}

fn finish(mut stream: Stream, mut cut: Vec<&mut Input>, to: &[Destination]) -> Outcome<Finished> {
    let Cut { passes, scans, ref outputs, .. } = *stream.cut();
    let mut spread = Spread { to, outputs: to.iter().map(|_| None).collect() };
    let has_last_sweep = passes == 0 || (!scans && outputs.iter().any(Option::is_some));
    for reading in 0..passes + usize::from(has_last_sweep) {
        let mut read = |cut: &mut [&mut Input]| {
            if reading < passes {
                return pass(&mut stream, cut, &mut spread);
            }
            each_piece(cut, 1, |offset, pieces| {
                spread.append(&stream.finish_piece(offset, pieces)?, stream.cut())
            })
        };
        if reading == 0 {
            read(&mut cut)?;
            continue;
        }
        let mut again = inputs::open(cut.iter().map(|input| input.feed));
        for Input { reader, .. } in &mut again {
            reader.step();
            reader.survey();
        }
        read(&mut again.iter_mut().collect::<Vec<_>>()).map_err(|stop| match stop {
            Stop::Inputs(_) => Stop::changed(),
            other => other,
        })?;
    }
    let last = stream.finish()?;
    spread.append(&last, stream.cut())?;
    let each = spread.outputs.into_iter().zip(&last).zip(to);
    let outputs = each.map(|((grown, whole), to)| grown.map_or_else(|| to.start(whole), Ok));
    let outputs = outputs.collect::<Result<_>>().map_err(Stop::Other)?;
    Ok(Finished { outputs, report: stream.report(), warnings: stream.warnings() })
}

/// The outputs that have the axis, so far.
struct Spread<'a> {
    to: &'a [Destination<'a>],
    outputs: Vec<Option<Growing>>,
}

impl Spread<'_> {
    fn append(&mut self, parts: &[Array], cut: &Cut) -> Outcome<()> {
        for (place, part) in
            parts.iter().enumerate().filter(|(place, _)| cut.outputs[*place].is_some())
        {
            let to = self.to[place];
            match &mut self.outputs[place] {
                Some(output) => output
                    .append(part.shape()[0], part.bytes())
                    .map_err(|error| Stop::Other(to.failure(error)))?,
                none => *none = Some(to.start(part).map_err(Stop::Other)?),
            }
        }
        Ok(())
    }
}

fn pass(stream: &mut Stream, cut: &mut [&mut Input], spread: &mut Spread) -> Outcome<()> {
    let mut so_far = None;
    each_piece(cut, stream.cut().block, |_, pieces| {
        if !stream.cut().scans {
            so_far = Some(stream.extend(so_far.take(), pieces)?);
            return Ok(());
        }
        let (state, parts) = stream.scan(so_far.take(), pieces)?;
        so_far = Some(state);
        spread.append(&parts, stream.cut())
    })?;
    Ok(stream.advance(so_far.ok_or_else(Stop::changed)?)?)
}

/// Pieces are a power of two of rows, so that all but the last are whole subtrees of a sum.
fn each_piece(
    cut: &mut [&mut Input],
    least_rows: usize,
    mut take: impl FnMut(usize, &[View]) -> Outcome<()>,
) -> Outcome<()> {
    let widest = cut.iter().map(|input| input.reader.row_bytes()).fold(1, usize::max);
    let (rows, mut offset) = (1 << (PIECE / widest).max(least_rows).ilog2(), 0);
    loop {
        inputs::read(cut.iter_mut().map(|input| &mut **input), |reader: &mut Reader| {
            reader.held() < rows
        });
        let held = || cut.iter().map(|input| input.reader.held());
        let count = held().fold(rows, usize::min);
        if cut.iter().any(|input| has_failed(input)) || (count == 0 && held().any(|n| n > 0)) {
            return Err(Stop::changed());
        }
        if count == 0 {
            return Ok(());
        }
        take(offset, &cut.iter().map(|input| input.rows(count)).collect::<Vec<_>>())?;
        cut.iter_mut().for_each(|input| input.reader.release(count));
        offset += count;
    }
}

fn has_failed(input: &Input) -> bool {
    input.reader.outcome().is_err()
}
