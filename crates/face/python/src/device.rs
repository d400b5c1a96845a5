//! Arrays that stay on the GPU. The package wraps each, and keeps its dtype.

use crate::arguments::Arguments;
use crate::arrays::{self, Input};
use crate::error::raised;
use crate::filter::{Filter, Prints, Setup};
use crate::program::Program;
use crate::waiting;
use foldwork::DeviceArray;
use numpy::{PyArray1, PyArrayDescr};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::sync::Arc;

#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Resident(DeviceArray);

/// An output, with its type and its shape.
type Described<'py> = (Resident, Bound<'py, PyArrayDescr>, Vec<usize>);

fn describe(py: Python, array: DeviceArray) -> Described {
    let (dtype, shape) = (arrays::dtype(py, array.element()), array.shape().to_vec());
    (Resident(array), dtype, shape)
}

#[pymethods]
impl Resident {
    #[new]
    fn new(array: &Bound<PyAny>) -> PyResult<Resident> {
        let input = Input::converted(array)?;
        let upload = move || DeviceArray::new(input.view());
        waiting::run(array.py(), upload)?.map(Resident).map_err(raised)
    }

    /// Its bytes, padded.
    fn download<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<u64>>> {
        let array = py.detach(|| self.0.to_host()).map_err(raised)?;
        Ok(PyArray1::from_vec(py, array.into_words()))
    }
}

#[pyfunction]
pub(crate) fn run_on_device<'py>(
    program: &Program,
    values: &Bound<'py, PyDict>,
    residents: Vec<(String, Py<Resident>)>,
) -> PyResult<Vec<Described<'py>>> {
    let (py, program) = (values.py(), Arc::clone(&program.program));
    let arguments = Arguments::converted(values)?;
    let run = move || {
        let arrays: Vec<_> = residents.iter().map(|(name, it)| (&**name, &it.get().0)).collect();
        arguments.call(&program).run_on_device(&arrays)
    };
    let (outputs, _) = waiting::compile(py, run)?.map_err(raised)?;
    Ok(outputs.into_iter().map(|array| describe(py, array)).collect())
}

#[pyfunction]
pub(crate) fn apply_on_device<'py>(
    py: Python<'py>,
    filter: &Filter,
    image: Py<Resident>,
    setup: Setup,
) -> PyResult<(Described<'py>, Prints)> {
    let (image, prints) = filter
        .run(py, setup, waiting::LONG_STEPS, move |call| call.apply_on_device(&image.get().0))?;
    Ok((describe(py, image), prints))
}
