//! Streaming. The library's stream borrows its call, so each operation here opens one anew.

use crate::arguments::Arguments;
use crate::arrays::{self, Input};
use crate::error::{UsageError, raised, warn};
use crate::program::Program;
use crate::waiting;
use foldwork::{Array, Error, View};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyType};
use std::sync::Arc;

#[pyclass(frozen, get_all, module = "foldwork._native")]
pub(crate) struct Axis {
    name: String,
    inputs: Vec<(String, usize)>,
    cut: Option<Cut>,
    refusal: Option<String>,
}

impl From<foldwork::Axis> for Axis {
    fn from(foldwork::Axis { name, inputs, cut, .. }: foldwork::Axis) -> Axis {
        let refusal = cut.as_ref().err().map(Error::to_string);
        Axis { name, inputs, cut: cut.ok().map(Cut::from), refusal }
    }
}

#[pyclass(frozen, get_all, module = "foldwork._native")]
#[derive(Clone)]
pub(crate) struct Cut {
    passes: usize,
    outputs: Vec<Option<usize>>,
    independent: bool,
    block: usize,
    in_order: bool,
    scans: bool,
    lead: usize,
    delays: Vec<usize>,
}

impl From<foldwork::Cut> for Cut {
    fn from(cut: foldwork::Cut) -> Cut {
        let foldwork::Cut {
            passes,
            outputs,
            independent,
            block,
            in_order,
            scans,
            lead,
            delays,
            ..
        } = cut;
        Cut { passes, outputs, independent, block, in_order, scans, lead, delays }
    }
}

#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct State(foldwork::State);

#[pymethods]
impl State {
    #[new]
    fn new(stored: &[u8]) -> PyResult<State> {
        foldwork::State::from_bytes(stored).map(State).map_err(raised)
    }

    fn range(&self) -> (usize, usize) {
        (self.0.range().start, self.0.range().end)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
        (py.get_type::<State>(), (PyBytes::new(py, &self.0.to_bytes()),))
    }
}

#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Stream(Arc<Recipe>);

struct Recipe {
    program: Arc<foldwork::Program>,
    arguments: Arguments,
    axis: String,
    length: Option<usize>,
    /// The state of all the data, from each pass that has ended.
    earlier: Vec<Py<State>>,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(
        program: &Program,
        values: &Bound<PyDict>,
        axis: String,
        length: Option<usize>,
        earlier: Vec<Py<State>>,
    ) -> PyResult<Stream> {
        let (program, arguments) = (Arc::clone(&program.program), Arguments::converted(values)?);
        Ok(Stream(Arc::new(Recipe { program, arguments, axis, length, earlier })))
    }

    fn cut(&self, py: Python) -> PyResult<Cut> {
        self.open(py, |stream| Ok(stream.cut().clone().into()))
    }

    fn reduce(&self, py: Python, offset: usize, pieces: Vec<Bound<PyAny>>) -> PyResult<State> {
        let pieces = hold(&pieces)?;
        self.open(py, move |stream| stream.reduce(offset, &views(&pieces)).map(State))
    }

    fn extend(
        &self,
        py: Python,
        state: Option<Py<State>>,
        pieces: Vec<Bound<PyAny>>,
    ) -> PyResult<State> {
        let pieces = hold(&pieces)?;
        self.open(py, move |stream| {
            stream.extend(state.map(|it| it.get().0.clone()), &views(&pieces)).map(State)
        })
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        state: Option<Py<State>>,
        pieces: Vec<Bound<PyAny>>,
    ) -> PyResult<(State, Vec<Bound<'py, PyAny>>)> {
        let pieces = hold(&pieces)?;
        let (state, parts) = self.open(py, move |stream| {
            stream.scan(state.map(|it| it.get().0.clone()), &views(&pieces))
        })?;
        Ok((State(state), self.results(py, parts)?))
    }

    /// Each state starts where the one before it ends.
    fn merge(&self, py: Python, states: Vec<Py<State>>) -> PyResult<State> {
        let merged = self.open(py, move |stream| {
            let mut states = states.iter().map(|state| state.get().0.clone());
            let first = states.next();
            first
                .map(|first| states.try_fold(first, |all, next| stream.merge(all, next)))
                .transpose()
        })?;
        merged.map(State).ok_or_else(|| UsageError::new_err("there are no states to merge"))
    }

    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.results(py, self.open(py, |stream| stream.finish())?)
    }

    fn finish_piece<'py>(
        &self,
        py: Python<'py>,
        offset: usize,
        pieces: Vec<Bound<PyAny>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let pieces = hold(&pieces)?;
        self.results(py, self.open(py, move |stream| stream.finish_piece(offset, &views(&pieces)))?)
    }
}

impl Stream {
    /// Any operation may be the first to need a kernel.
    fn open<T: Send + 'static>(
        &self,
        py: Python,
        operation: impl FnOnce(&foldwork::Stream) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let recipe = Arc::clone(&self.0);
        let done = waiting::compile(py, move || {
            let Recipe { program, arguments, axis, length, earlier } = &*recipe;
            let mut stream = arguments.call(program).stream(axis, *length)?;
            earlier.iter().try_for_each(|whole| stream.advance(whole.get().0.clone()))?;
            Ok((operation(&stream)?, stream.warnings()))
        });
        let (result, warnings) = done?.map_err(raised)?;
        warn(py, &warnings)?;
        Ok(result)
    }

    fn results<'py>(&self, py: Python<'py>, all: Vec<Array>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let each = |(declared, array): (&foldwork::Tensor, _)| {
            let array = arrays::to_numpy(py, array)?;
            if declared.is_scalar() { array.getattr("flat")?.get_item(0) } else { Ok(array) }
        };
        self.0.program.outputs().iter().zip(all).map(each).collect()
    }
}

fn hold(pieces: &[Bound<PyAny>]) -> PyResult<Vec<Input>> {
    pieces.iter().map(Input::converted).collect()
}

fn views(pieces: &[Input]) -> Vec<View<'_>> {
    pieces.iter().map(Input::view).collect()
}
