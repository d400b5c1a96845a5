//! Running a compiled function, and making its value.

use super::arguments::{self, Held};
use crate::arrays::{self, Input, Output};
use crate::waiting;
use foldwork::{Error, Prepared, Program};
use foldwork_loops::{Delivery, Returned};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyTuple};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The outputs, and any warnings from compiling.
type Outcome = Result<(Vec<Output>, Vec<String>), Error>;

pub(super) fn run(
    py: Python,
    program: &Arc<Program>,
    held: Arc<Vec<Held>>,
    out: &[Bound<PyAny>],
) -> PyResult<Outcome> {
    let mut warnings = Vec::new();
    // While the kernel is being built, only a short call is better off with its draft.
    let (mut draft_steps, mut may_draft) = (waiting::INSTANT_STEPS, true);
    loop {
        let prepare = || match arguments::call(program, &held).prepare_if_compiled()? {
            None => arguments::call(program, &held).prepare_draft(draft_steps),
            prepared => Ok(prepared),
        };
        match if is_measured(program) { waiting::interruptibly(py, prepare)? } else { prepare() } {
            Ok(Some(prepared)) => {
                return Ok(
                    fill(py, program, &held, prepared, out)?.map(|outputs| (outputs, warnings))
                );
            }
            Ok(None) => {}
            Err(error) => return Ok(Err(error)),
        }
        if std::mem::take(&mut may_draft) {
            match draft(py, program, &held)? {
                Ok(true) => {
                    draft_steps = waiting::LONG_STEPS;
                    continue;
                }
                Ok(false) => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        let (program, held) = (Arc::clone(program), Arc::clone(&held));
        match waiting::compile(py, move || arguments::call(&program, &held).compile())? {
            Ok(new) => warnings = new,
            Err(error) => return Ok(Err(error)),
        }
    }
}

/// Says whether it compiled a draft. The kernel proper is then under way in the background.
fn draft(
    py: Python,
    program: &Arc<Program>,
    held: &Arc<Vec<Held>>,
) -> PyResult<Result<bool, Error>> {
    let background = py.import("foldwork._background")?;
    if !background.call_method0("is_welcome")?.is_truthy()? {
        return Ok(Ok(false));
    }
    let (own, held) = (Arc::clone(program), Arc::clone(held));
    let unfinished = match waiting::compile(py, move || arguments::call(&own, &held).draft())? {
        Ok(Some(unfinished)) => Arc::new((unfinished, Arc::clone(program))),
        other => return Ok(other.map(|_| false)),
    };
    let build = PyCFunction::new_closure(py, None, None, move |args, _| {
        let unfinished = Arc::clone(&unfinished);
        waiting::compile(args.py(), move || unfinished.0.finish(&unfinished.1))
    })?;
    // Ctrl-C may end Python's wait for the build.
    waiting::clean_up_at_exit();
    background.call_method1("start", (build,)).map(|_| Ok(true))
}

/// Such a function runs as it is prepared.
fn is_measured(program: &Program) -> bool {
    program.results().is_some_and(|(outputs, ..)| {
        outputs.iter().any(|output| output.delivery == Delivery::Measured)
    })
}

fn fill(
    py: Python,
    program: &Arc<Program>,
    held: &Arc<Vec<Held>>,
    prepared: Prepared,
    out: &[Bound<PyAny>],
) -> PyResult<Result<Vec<Output>, Error>> {
    let (declared, returned, in_place) = program.results().expect("it is a function");
    let destinations = destinations(held, returned, out)?;
    let argument = |output: &foldwork_loops::Output| match output.delivery {
        Delivery::Written(place) => held[place].memory().map(|memory| Output::in_place(py, memory)),
        _ => None,
    };
    let room = |(place, (declared, (_, element, shape))): (
        _,
        (&foldwork_loops::Output, (_, _, &[usize])),
    )| match argument(declared).filter(|_| in_place) {
        Some(memory) => Ok(memory),
        None if shape.is_empty() => Ok(Output::scalar(element)),
        None => Output::offered(py, destinations.get(&place), element, shape),
    };
    let outputs = declared
        .iter()
        .zip(prepared.outputs())
        .enumerate()
        .map(room)
        .collect::<PyResult<Vec<Output>>>()?;
    let work = |prepared: Prepared, mut outputs: Vec<Output>| {
        prepared.run_into(outputs.iter_mut().map(Output::bytes_mut)).map(|_| outputs)
    };
    let steps = prepared.steps();
    let mut outcome = if waiting::is_short(steps) || is_measured(program) {
        waiting::here(py, steps, || work(prepared, outputs))?
    } else {
        let (program, held) = (Arc::clone(program), Arc::clone(held));
        waiting::run(py, move || work(arguments::call(&program, &held).prepare()?, outputs))?
    };
    for (declared, output) in
        declared.iter().zip(outcome.iter_mut().flatten()).filter(|_| !in_place)
    {
        argument(declared)
            .into_iter()
            .for_each(|mut memory| memory.bytes_mut().copy_from_slice(output.bytes_mut()));
    }
    Ok(outcome)
}

/// By the place of an output, the array of `out` that it may be written to.
fn destinations(
    held: &[Held],
    returned: &Returned,
    out: &[Bound<PyAny>],
) -> PyResult<BTreeMap<usize, Input>> {
    if out.is_empty() {
        return Ok(BTreeMap::new());
    }
    let results = match returned {
        Returned::Tuple(items) => items,
        one => std::slice::from_ref(one),
    };
    let inputs: Vec<&Input> = held.iter().filter_map(Held::memory).collect();
    let pair = |(result, array): (&Returned, Option<Input>)| match result {
        Returned::Output(place) => Some((*place, array?)),
        _ => None,
    };
    Ok(results.iter().zip(arrays::destinations(out, &inputs)?).filter_map(pair).collect())
}

/// What the function returns. `originals` are its arguments as the caller gave them.
pub(super) fn value<'py>(
    py: Python<'py>,
    program: &Program,
    outputs: Vec<Output>,
    originals: &[Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    let (declared, returned, _) = program.results().expect("it is a function");
    let finish = |(output, declared): (Output, &foldwork_loops::Output)| {
        if declared.kind.is_weak { output.finish_plain(py) } else { output.finish(py) }
    };
    let finished = outputs.into_iter().zip(declared).map(finish).collect::<PyResult<Vec<_>>>()?;
    assemble(py, returned, &finished, originals)
}

fn assemble<'py>(
    py: Python<'py>,
    returned: &Returned,
    outputs: &[Bound<'py, PyAny>],
    originals: &[Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    Ok(match returned {
        Returned::None => py.None().into_bound(py),
        Returned::Output(place) => outputs[*place].clone(),
        Returned::Argument(place, output) => {
            originals.get(*place).unwrap_or(&outputs[*output]).clone()
        }
        Returned::Tuple(items) => {
            let items = items.iter().map(|item| assemble(py, item, outputs, originals));
            PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any()
        }
    })
}
