//! Runs a program whose inputs and outputs are arrays.

use super::inputs::{self, Feed, Input};
use super::outputs::{self, Destination};
use super::streamed::{self, Finished};
use super::{Protected, Run, json, listing, simulated};
use crate::arguments::{protect, split_name};
use crate::console::{self, Failure, Result};
use foldwork::{Call, Element, Prepared, Program, Report, Target, Tensor};
use foldwork_data::{Array, Growing, Location, Output};
use std::ffi::OsString;
use std::path::Path;

pub(super) fn run(run: &Run) -> Result {
    let program = Program::open(&run.subject.program, &run.options())?;
    let feeds = feeds(run, &program)?;
    let to = Destination::all(&program, paths(run, &program, &feeds)?);
    let start = || without_files(run, &program, &feeds);
    let call = start()?;
    to.iter().try_for_each(|to| to.check())?;
    let mut inputs = inputs::open(feeds.iter());
    let deliver = |Finished { outputs, report, warnings }| -> Result<_> {
        warnings.iter().for_each(console::remark);
        Ok((outputs::deliver(&to, outputs.into_iter().map(Growing::finish))?, report))
    };
    let ((printed, report), more) = if run.options().target == Target::Verilog {
        let (finished, more) = simulated::run(run, call, &mut inputs, &to)?;
        (deliver(finished)?, more)
    } else if run.axis.is_none()
        && run.subject.choices.stored_types().next().is_none()
        && let Some(finished) = streamed::run(&program, start, &mut inputs, &to)?
    {
        (deliver(finished)?, Vec::new())
    } else {
        let inputs = inputs::load(&mut inputs)?;
        (with_inputs(run, call, inputs, |call| Ok(in_memory(call.prepare()?, &to)))??, Vec::new())
    };
    if let Some(count) = report.instructions.filter(|_| !run.json) {
        console::remark(format_args!("{count} instructions retired"));
    }
    super::name_device(&report, run);
    if run.json { json::print(&printed, &report, &more) } else { listing::print(&printed) }
}

pub(super) fn explain(run: &Run) -> Result {
    let program = Program::open(&run.subject.program, &run.options())?;
    let feeds = feeds(run, &program)?;
    let call = without_files(run, &program, &feeds)?;
    let mut inputs = inputs::open(feeds.iter());
    let inputs = inputs::load(&mut inputs)?;
    console::print(with_inputs(run, call, inputs, |call| call.explain())?)
}

fn without_files<'a>(run: &'a Run, program: &'a Program, feeds: &[Feed]) -> Result<Call<'a>> {
    let iota = feeds.iter().filter(|feed| feed.files.is_empty());
    Ok(iota.fold(run.subject.choices.call(program)?, |call, feed| call.iota(&feed.input.name)))
}

/// Gives `then` the call with its inputs, in the types that they are to be stored in.
fn with_inputs<'a, T>(
    run: &Run,
    call: Call<'a>,
    inputs: &'a [Input],
    then: impl FnOnce(Call) -> std::result::Result<T, foldwork::Error>,
) -> Result<T> {
    let call =
        inputs.iter().fold(call, |call, input| call.input(input.name(), input.among(inputs)));
    let call = run.axis.into_iter().fold(call, Call::axis);
    let types: Vec<(String, Element)> = run.subject.choices.stored_types().collect();
    let outcome = call.convert(&types).and_then(|converted| then(call.stored(&types, &converted)));
    outcome.map_err(|error| inputs::with_files(error, inputs))
}

fn in_memory<'a>(
    prepared: Prepared,
    to: &[Destination<'a>],
) -> Result<(Vec<(&'a str, Array)>, Report)> {
    prepared.warnings().iter().for_each(console::remark);
    let rooms = prepared.outputs().zip(to).map(|((_, element, shape), to)| to.room(element, shape));
    let mut rooms = rooms.collect::<Result<Vec<Output>>>()?;
    let report = prepared.run_into(rooms.iter_mut().map(Output::bytes_mut))?;
    Ok((outputs::deliver(to, rooms.into_iter().map(|room| room.finish().map(Some)))?, report))
}

/// `--in` names its input. Bare files take, in order, those that nothing else has named.
fn feeds<'a>(run: &Run, program: &'a Program) -> Result<Vec<Feed<'a>>> {
    let mut feeds: Vec<Feed> = Vec::new();
    for typed in &run.inputs {
        let (name, path) = split_name(typed).ok_or_else(|| {
            Failure::new(format_args!("--in {}: expected NAME=PATH", typed.display()))
        })?;
        let input = &program.inputs()[position("input", name, program.inputs())?];
        let file = (path != "iota" || Path::new(path).is_file()).then(|| Location::parse(path));
        match (feeds.iter_mut().find(|feed| feed.input.name == name), file) {
            (None, file) => feeds.push(Feed::new(input, file.into_iter().collect(), run)),
            (Some(feed), Some(file)) if !feed.files.is_empty() => feed.files.push(file),
            _ => return Err(Failure::new(format_args!("`{name}` is iota, so nothing joins it"))),
        }
    }
    let is_given = |name: &str| {
        feeds.iter().any(|feed| feed.input.name == name)
            || run.subject.choices.settings.iter().any(|setting| setting.name == name)
    };
    let is_named = |typed: &&OsString| {
        let name = split_name(typed).map(|(name, _)| name);
        program.inputs().iter().any(|input| Some(&*input.name) == name)
            && !Location::parse(typed).path.exists()
    };
    if let Some(typed) = run.files.iter().find(is_named) {
        return Err(Failure::new(format_args!("to name an input, write --in {}", typed.display())));
    }
    let open: Vec<&Tensor> = program.positional_inputs(is_given).collect();
    if let Some(spare) = run.files.get(open.len()) {
        let example = program.inputs().first().map_or("NAME", |input| &input.name);
        return Err(Failure::new(format_args!("no input is left for {}", spare.display()))
            .note(format_args!("the inputs are: {}", names(program.inputs())))
            .note(format_args!(
                "to join files, write --in {example}=FIRST --in {example}=SECOND"
            )));
    }
    let bare = open.into_iter().zip(&run.files);
    feeds.extend(bare.map(|(input, file)| Feed::new(input, vec![Location::parse(file)], run)));
    Ok(feeds)
}

/// The file of each output that has one. Bare paths take, in order, the outputs not named.
fn paths<'a>(run: &'a Run, program: &Program, feeds: &[Feed]) -> Result<Vec<Option<&'a Path>>> {
    let mut paths: Vec<Option<&Path>> = vec![None; program.outputs().len()];
    for (name, path) in run.outputs.iter().filter_map(|typed| split_name(typed)) {
        if paths[position("output", name, program.outputs())?].replace(path.as_ref()).is_some() {
            return Err(Failure::new(format_args!("--out names `{name}` twice")));
        }
    }
    for path in run.outputs.iter().filter(|typed| split_name(typed).is_none()) {
        let Some(free) = paths.iter_mut().find(|path| path.is_none()) else {
            return Err(Failure::new(format_args!("no output is left for {}", path.display()))
                .note(format_args!("the outputs are: {}", names(program.outputs()))));
        };
        *free = Some(path.as_ref());
    }
    let mut taken = Vec::new();
    let inputs = feeds.iter().flat_map(|feed| &feed.files).map(|file| &*file.path);
    let protected = Protected::new(inputs, run);
    for &path in paths.iter().flatten() {
        protect(&run.subject.program, path)?;
        protected.check(path)?;
        let is_printed = path == Path::new("-");
        if is_printed && run.json {
            return Err(Failure::new("--json and `--out -` both need standard output"));
        }
        let whole = path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if !is_printed && !foldwork_cleanup::is_stream(path) && taken.contains(&whole) {
            return Err(Failure::cannot_write(path, "two outputs go to it"));
        }
        taken.push(whole);
    }
    Ok(paths)
}

fn position(role: &str, name: &str, tensors: &[Tensor]) -> Result<usize> {
    tensors.iter().position(|tensor| tensor.name == name).ok_or_else(|| {
        Failure::new(format_args!("the program has no {role} `{name}`; it has {}", names(tensors)))
    })
}

fn names(tensors: &[Tensor]) -> String {
    let names: Vec<&str> = tensors.iter().map(|tensor| tensor.name.as_str()).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
