//! `foldwork.jit`. A call on plain arrays and numbers runs here from end to end.

mod arguments;
mod definitions;
mod run;

pub(crate) use arguments::Window;
pub(crate) use definitions::read as read_definitions;

use crate::along::Along;
use crate::error::{UsageError, raised, warn};
use crate::source::{Options, word};
use crate::waiting;
use arguments::Held;
use foldwork::Program;
use foldwork_loops::{Delivery, Signature};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The base of what `jit` gives. The package keeps in its `_current` a [`Function`], the defaults of
/// its parameters, and the outer names that it was made from, where the collector can see them.
#[pyclass(frozen, subclass, module = "foldwork._native")]
pub(crate) struct Dispatcher;

type Current<'py> = (Bound<'py, Function>, Bound<'py, PyTuple>, Bound<'py, PyTuple>);

#[pymethods]
impl Dispatcher {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(_args: &Bound<PyTuple>) -> Dispatcher {
        Dispatcher
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        if let Ok((function, defaults, watches)) =
            this.getattr(intern!(py, "_current"))?.extract::<Current>()
            && is_unchanged(&watches)?
            && let Some(result) = match function.get().bind(args, kwargs, &defaults)? {
                Some(values) => function.get().call(this, &values, &values)?,
                None => function.get().call_along(this, args, kwargs, &defaults)?,
            }
        {
            return Ok(result);
        }
        this.call_method(intern!(py, "_convert_and_call"), args, kwargs)
    }
}

/// Each watch is a dict and a key, or an object and an attribute, with what that held. The dict or
/// the object itself stands for nothing.
#[pyfunction]
pub(crate) fn is_unchanged(watches: &Bound<PyTuple>) -> PyResult<bool> {
    for watch in watches.iter_borrowed() {
        let (holder, key, value): (Bound<PyAny>, Bound<PyString>, Bound<PyAny>) =
            watch.extract()?;
        let now = match holder.cast::<PyDict>() {
            Ok(names) => names.get_item(key)?,
            Err(_) => holder.getattr(key).ok(),
        };
        if !now.as_ref().unwrap_or(&holder).is(&value) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A function with its outer names as they were, and its program for each signature so far.
#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Function {
    function: foldwork::Function,
    options: foldwork::Options,
    /// Empty for a parameter that takes no keyword.
    keywords: Vec<String>,
    positional: usize,
    programs: Mutex<Vec<(Signature, Arc<Program>)>>,
    /// For each parameter, whether the function's text takes it for a vector.
    vectors: OnceLock<Vec<bool>>,
}

#[pymethods]
impl Function {
    #[new]
    fn new(
        definitions: &Bound<PyAny>,
        options: &Options,
        keywords: Vec<String>,
        positional: usize,
    ) -> PyResult<Function> {
        let function = foldwork::Function::new(read_definitions(definitions)?).map_err(raised)?;
        Ok(Function {
            function,
            options: options.0.clone(),
            keywords,
            positional,
            programs: Mutex::default(),
            vectors: OnceLock::new(),
        })
    }

    /// Runs on arguments that the package has converted from the `originals`.
    fn run<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        values: Vec<Bound<'py, PyAny>>,
        originals: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.call(dispatcher, &values, &originals)?.ok_or_else(crate::error::unconverted)
    }

    /// Runs on each line along `axis` of the arguments that have a rank, and into `out` if it can.
    fn run_lines<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        values: Vec<Bound<'py, PyAny>>,
        originals: Vec<Bound<'py, PyAny>>,
        ranks: Vec<Option<usize>>,
        axis: isize,
        out: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let held = arguments::along(self.hold(&values)?, &ranks, axis);
        self.call_held(dispatcher, held, &values, &originals, &out)?
            .ok_or_else(crate::error::unconverted)
    }

    /// The places of the arguments that it writes to.
    fn written(&self, py: Python, values: Vec<Bound<PyAny>>) -> PyResult<Vec<usize>> {
        Ok(written(&*self.program(py, &self.hold(&values)?)?).collect())
    }

    /// What `emit` gives in a format, or with none, what `explain` does. `ranks` and `axis` are as for
    /// `run_lines`.
    fn show(
        &self,
        py: Python,
        values: Vec<Bound<PyAny>>,
        ranks: Vec<Option<usize>>,
        axis: isize,
        format: Option<&str>,
    ) -> PyResult<String> {
        let mut held = arguments::along(self.hold(&values)?, &ranks, axis);
        let format = format.map(word).transpose()?;
        let (function, options) = (self.function.clone(), self.options.clone());
        let show = move || {
            let program = function.program(Some((arguments::signature(&held), false)), &options)?;
            // The kernel takes a float as it takes an array, so its value has no say in the text.
            held.iter_mut()
                .filter(|it| {
                    format.is_some() && matches!(it, Held::Number(_, kind) if kind.dtype.is_float())
                })
                .for_each(|it| *it = Held::None);
            let call = arguments::call(&program, &held);
            match format {
                Some(format) => call.emit(format),
                None => call.explain(),
            }
        };
        waiting::compile(py, show)?.map_err(raised)
    }
}

fn written(program: &Program) -> impl Iterator<Item = usize> {
    let outputs = program.results().into_iter().flat_map(|(outputs, ..)| outputs);
    outputs.filter_map(|output| {
        if let Delivery::Written(place) = output.delivery { Some(place) } else { None }
    })
}

impl Function {
    /// One value for each parameter. `None` leaves it to the package to say what is wrong.
    fn bind<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        defaults: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let (mut values, mut unused) =
            (Vec::with_capacity(self.keywords.len()), kwargs.map_or(0, |all| all.len()));
        values.extend(args);
        for (place, keyword) in self.keywords.iter().enumerate().skip(args.len()) {
            let named = kwargs
                .filter(|_| unused > 0 && !keyword.is_empty())
                .map(|all| all.get_item(keyword))
                .transpose()?
                .flatten();
            unused -= usize::from(named.is_some());
            // A missing default is an object that no call takes.
            values.push(named.map_or_else(|| defaults.get_item(place), Ok)?);
        }
        Ok((unused == 0 && args.len() <= self.positional).then_some(values))
    }

    fn hold(&self, values: &[Bound<PyAny>]) -> PyResult<Vec<Held>> {
        arguments::hold(values)?
            .filter(|held| held.len() == self.keywords.len())
            .ok_or_else(crate::error::unconverted)
    }

    fn program(&self, py: Python, held: &[Held]) -> PyResult<Arc<Program>> {
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || {
            let is_it = |signature: &Signature| {
                signature.0.iter().copied().eq(held.iter().map(Held::argument))
            };
            programs()
                .iter()
                .find(|(signature, _)| is_it(signature))
                .map(|(_, program)| Arc::clone(program))
        };
        if let Some(known) = find() {
            return Ok(known);
        }
        let (function, options, signature) =
            (self.function.clone(), self.options.clone(), arguments::signature(held));
        let shares_memory =
            matches!(options.target, foldwork::Target::Cpu | foldwork::Target::Interp);
        let program = waiting::compile(py, move || {
            function.program(Some((signature, shares_memory)), &options)
        })?;
        let program = Arc::new(program.map_err(raised)?);
        programs().push((arguments::signature(held), Arc::clone(&program)));
        Ok(find().unwrap_or(program))
    }

    /// `None` if an argument needs the package's help.
    fn call<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        values: &[Bound<'py, PyAny>],
        originals: &[Bound<'py, PyAny>],
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(held) = arguments::hold(values)?.filter(|held| held.len() == self.keywords.len())
        else {
            return Ok(None);
        };
        self.call_held(dispatcher, held, values, originals, &[])
    }

    /// `None` unless the call has a plain `axis`, and writes to no argument.
    fn call_along<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        defaults: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, key) = (args.py(), intern!(args.py(), "axis"));
        let kwargs = kwargs.filter(|_| self.keywords.iter().all(|keyword| keyword != "axis"));
        let Some(kwargs) = kwargs.map(Bound::copy).transpose()? else { return Ok(None) };
        let Some(axis) = kwargs.get_item(key)? else { return Ok(None) };
        kwargs.del_item(key)?;
        let Some(originals) = self.bind(args, Some(&kwargs), defaults)? else { return Ok(None) };
        let (mut values, vectors) = (originals.clone(), self.vectors(dispatcher)?);
        let along = Along::arrange(&axis, values.iter_mut().zip(vectors.iter().copied()))?;
        let Some((along, held)) = along.zip(arguments::hold(&values)?) else { return Ok(None) };
        let held = arguments::along(held, &vec![Some(1); values.len()], along.axis());
        if written(&*self.program(py, &held)?).next().is_some() {
            return Ok(None);
        }
        match self.call_held(dispatcher, held, &values, &originals, &[]) {
            Ok(value) => value.map(|value| restored(value, &along, &originals)).transpose(),
            // Such as a result whose size only a run shows. The package then calls it on each line.
            Err(error) if error.is_instance_of::<UsageError>(py) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn vectors(&self, dispatcher: &Bound<PyAny>) -> PyResult<&[bool]> {
        if let Some(known) = self.vectors.get() {
            return Ok(known);
        }
        let ranks = dispatcher.call_method0("_ranks")?.cast_into::<PyDict>()?.values();
        let ranks: Vec<usize> = ranks.extract()?;
        Ok(self.vectors.get_or_init(|| ranks.into_iter().map(|rank| rank == 1).collect()))
    }

    fn call_held<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        held: Vec<Held>,
        values: &[Bound<'py, PyAny>],
        originals: &[Bound<'py, PyAny>],
        out: &[Bound<'py, PyAny>],
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = dispatcher.py();
        let program = self.program(py, &held)?;
        if !written(&program).all(|place| arguments::can_write(&held, values, place)) {
            return Ok(None);
        }
        match run::run(py, &program, Arc::new(held), out)? {
            Ok((outputs, warnings)) => warn(py, &warnings)
                .and_then(|()| run::value(py, &program, outputs, originals))
                .map(Some),
            Err(error) => Err(exception(dispatcher, error)?),
        }
    }
}

/// A function's value, with the axes of each new array in the caller's order.
fn restored<'py>(
    value: Bound<'py, PyAny>,
    along: &Along,
    originals: &[Bound<'py, PyAny>],
) -> PyResult<Bound<'py, PyAny>> {
    match value.cast::<PyTuple>() {
        Ok(items) => {
            let items = items.iter().map(|item| restored(item, along, originals));
            Ok(PyTuple::new(value.py(), items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        _ if originals.iter().any(|original| original.is(&value)) => Ok(value),
        _ => along.restore(value),
    }
}

/// The package finds the class of what the function raised.
fn exception(dispatcher: &Bound<PyAny>, error: foldwork::Error) -> PyResult<PyErr> {
    let Some(foldwork::Exception { class, message, file, line, is_explicit, function, .. }) =
        error.exception()
    else {
        return Ok(raised(error));
    };
    dispatcher
        .call_method1("_exception", (function, class, message, file, line, is_explicit))
        .map(PyErr::from_value)
}
