//! Runs a program whose inputs and outputs are arrays.

use super::{Run, json, listing};
use crate::arguments::{protect, split_name};
use crate::console::{self, Failure, Result};
use foldwork::{ErrorKind, Prepared, Program, Tensor, View};
use foldwork_data::{Array, Loaded, Location, Output, Wanted};
use std::ffi::OsString;
use std::path::Path;

/// An input, and the files that make it up. With none, it is `iota`.
struct Feed<'a> {
    input: &'a Tensor,
    files: Vec<Location>,
}

pub(super) fn run(run: &Run) -> Result {
    let program = Program::open(&run.subject.program, &run.options())?;
    let feeds = feeds(run, &program)?;
    let paths = destinations(run, &program, &feeds)?;
    let mut call = run.subject.choices.call(&program)?;
    let arrays = read(&feeds)?;
    for (feed, loaded) in feeds.iter().zip(&arrays) {
        call = match loaded {
            Some(loaded) => call.input(&feed.input.name, view(loaded)),
            None => call.iota(&feed.input.name),
        };
    }
    let prepared = call.prepare().map_err(|error| with_files(error, &feeds, &arrays))?;
    prepared.warnings().iter().for_each(console::remark);

    let mut outputs = create(&prepared, &paths)?;
    let report = prepared.run_into(outputs.iter_mut().map(Output::bytes_mut))?;
    let mut printed: Vec<(&str, Array)> = Vec::new();
    for ((declared, output), path) in program.outputs().iter().zip(outputs).zip(paths) {
        match path {
            Some(path) => drop(console::written(path, output.finish().map(drop))?),
            None => printed.push((&declared.name, output.finish().map_err(Failure::new)?)),
        }
    }
    if let Some(count) = report.instructions.filter(|_| !run.json) {
        console::remark(format_args!("{count} instructions retired"));
    }
    if run.json { json::print(&printed, &report, &[]) } else { listing::print(&printed) }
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
            (None, file) => feeds.push(Feed { input, files: file.into_iter().collect() }),
            (Some(feed), Some(file)) if !feed.files.is_empty() => feed.files.push(file),
            _ => return Err(Failure::new(format_args!("`{name}` is iota, so nothing joins it"))),
        }
    }
    let is_open = |input: &&Tensor| {
        !input.is_iota
            && feeds.iter().all(|feed| feed.input.name != input.name)
            && run.subject.choices.settings.iter().all(|setting| setting.name != input.name)
    };
    let is_named = |typed: &&OsString| {
        let name = split_name(typed).map(|(name, _)| name);
        program.inputs().iter().any(|input| Some(&*input.name) == name)
            && !Location::parse(typed).path.exists()
    };
    if let Some(typed) = run.files.iter().find(is_named) {
        return Err(Failure::new(format_args!("to name an input, write --in {}", typed.display())));
    }
    let open: Vec<&Tensor> = program.inputs().iter().filter(is_open).collect();
    if let Some(spare) = run.files.get(open.len()) {
        let example = program.inputs().first().map_or("NAME", |input| &input.name);
        return Err(Failure::new(format_args!("no input is left for {}", spare.display()))
            .note(format_args!("the inputs are: {}", names(program.inputs())))
            .note(format_args!(
                "to join files, write --in {example}=FIRST --in {example}=SECOND"
            )));
    }
    let is_built_in = Path::new(program.file_name()) != run.subject.program;
    if is_built_in && run.files.len() + feeds.len() > 0 {
        for input in open[run.files.len()..].iter().filter(|input| input.has_data) {
            let name = &input.name;
            console::remark(format_args!(
                "warning: `{name}` is not given, so it takes the catalog's sample data"
            ));
        }
    }
    let bare = open.into_iter().zip(&run.files);
    feeds.extend(bare.map(|(input, file)| Feed { input, files: vec![Location::parse(file)] }));
    Ok(feeds)
}

/// The file of each output that has one. Bare paths take, in order, the outputs not named.
fn destinations<'a>(
    run: &'a Run,
    program: &Program,
    feeds: &[Feed],
) -> Result<Vec<Option<&'a Path>>> {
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
    for &path in paths.iter().flatten() {
        // An array may be replaced by its result, but a table would lose its other columns.
        let tables = feeds.iter().flat_map(|feed| &feed.files).filter(|file| file.column.is_some());
        let mut sources = tables.map(|file| &file.path).chain([&run.subject.program]);
        sources.try_for_each(|source| protect(source, path))?;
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

/// Reads every input, so that one run reports all the bad files.
fn read(feeds: &[Feed]) -> Result<Vec<Option<Loaded>>> {
    let (mut arrays, mut errors) = (Vec::new(), Vec::new());
    for Feed { input, files } in feeds {
        let integers = input.element.is_some_and(|element| !element.is_float());
        let wanted = Wanted { rank: input.rank, integers };
        match (!files.is_empty()).then(|| foldwork_data::read(files, wanted)).transpose() {
            Ok(loaded) => arrays.push(loaded),
            Err(error) => errors.push(Failure::new(error).0),
        }
    }
    for warning in arrays.iter().flatten().flat_map(|loaded| &loaded.warnings) {
        console::remark(format_args!("warning: {warning}"));
    }
    errors.dedup();
    if errors.is_empty() { Ok(arrays) } else { Err(Failure(errors.join("\n"))) }
}

fn view(Loaded { array, typed, .. }: &Loaded) -> View<'_> {
    let view = View::from_bytes(array.bytes(), array.encoding(), array.shape());
    if *typed { view } else { view.untyped() }
}

/// Names the files that an error is about. Any of them may have set the sizes at which a program fails.
fn with_files(error: foldwork::Error, feeds: &[Feed], arrays: &[Option<Loaded>]) -> Failure {
    let mut failure = Failure::from(error.clone());
    for (Feed { input, files }, loaded) in feeds.iter().zip(arrays) {
        if let Some(loaded) = loaded
            && (error.kind() == ErrorKind::Program || error.inputs().contains(&input.name))
        {
            let files: Vec<String> = files.iter().map(Location::to_string).collect();
            let (name, files, shape) = (&input.name, files.join(" + "), loaded.array.shape());
            failure = failure.note(format_args!("`{name}` is {files}, of shape {shape:?}"));
            if input.rank == 1 && shape.len() == 2 {
                failure = failure.note("PATH:COLUMN picks one column, by its number from 0");
            }
        }
    }
    failure
}

fn create(prepared: &Prepared, paths: &[Option<&Path>]) -> Result<Vec<Output>> {
    let outputs = prepared.outputs().zip(paths);
    outputs
        .map(|((name, element, shape), path)| match path {
            Some(path) => Output::to_file(path, shape, element)
                .map_err(|error| Failure::cannot_write(path, error)),
            None => Output::in_memory(shape, element)
                .map_err(|error| Failure::new(format_args!("`{name}`: {error}"))),
        })
        .collect()
}
