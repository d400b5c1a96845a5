//! A `.sure` or `.mlir` program, which the package subclasses.

use crate::arguments::{self, Arguments, is_scalar};
use crate::arrays::{self, Output};
use crate::error::{raised, warn};
use crate::source::{Options, word};
use crate::stream::Axis;
use crate::waiting;
use foldwork::{Call, Prepared, Tensor, ViewOptions};
use numpy::PyArrayDescr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use std::sync::Arc;

#[pyclass(frozen, subclass, module = "foldwork._native")]
pub(crate) struct Program {
    pub(crate) program: Arc<foldwork::Program>,
    /// Its own data is only a sample.
    is_built_in: bool,
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python,
        file_name: String,
        text: String,
        options: &Options,
        transposed: Vec<String>,
    ) -> PyResult<Program> {
        let is_built_in = foldwork::catalog::entries().iter().any(|entry| entry.text() == text);
        let options = options.0.clone();
        let read = move || {
            let program = foldwork::Program::from_source(&file_name, &text, &options)?;
            transposed.iter().try_fold(program, |program, input| program.transposed(input))
        };
        Ok(Program { program: Arc::new(waiting::compile(py, read)?.map_err(raised)?), is_built_in })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Program>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let Some(arguments) = Arguments::new(arguments::name(&this.get().program, args, kwargs)?)?
        else {
            return this.call_method(intern!(py, "_convert_and_call"), args, kwargs);
        };
        Program::results(this, this.get().run(py, arguments)?)
    }

    /// The arguments of a call, by name.
    fn _name<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyDict>> {
        arguments::name(&self.program, args, Some(kwargs))?.into_py_dict(args.py())
    }

    /// The name and the default of each parameter that can be set.
    fn _parameters(&self) -> Vec<(&str, i64)> {
        let settable = self.program.parameters().iter().filter(|parameter| !parameter.derived);
        settable.map(|parameter| (&*parameter.name, parameter.default)).collect()
    }

    /// The name and the extents of each.
    fn _inputs(&self) -> Vec<(&str, &str)> {
        self.program.inputs().iter().map(describe).collect()
    }

    fn _outputs(&self) -> Vec<(&str, &str)> {
        self.program.outputs().iter().map(describe).collect()
    }

    /// Runs the checks at the program's own sizes.
    fn _verify(&self, py: Python) -> PyResult<()> {
        warn(py, &self.ask(&PyDict::new(py), |call| call.check())?)
    }

    fn _explain(&self, values: &Bound<PyDict>) -> PyResult<String> {
        self.ask(values, |call| call.explain())
    }

    fn _emit(&self, format: &str, values: &Bound<PyDict>) -> PyResult<String> {
        let format = word(format)?;
        self.ask(values, move |call| call.emit(format))
    }

    fn _view(
        &self,
        values: &Bound<PyDict>,
        tau: Option<Vec<i64>>,
        search: bool,
        project: Option<Vec<i64>>,
    ) -> PyResult<String> {
        let mut options = ViewOptions::default();
        (options.tau, options.search, options.projection) = (tau, search, project);
        self.ask(values, move |call| call.view(&options))
    }

    fn _axes(&self, values: &Bound<PyDict>) -> PyResult<Vec<Axis>> {
        let axes = self.ask(values, |call| call.axes())?;
        self.warn_of_samples(values.py(), &Arguments::converted(values)?)?;
        Ok(axes.into_iter().map(Axis::from).collect())
    }

    /// The type and the shape of each output of a call. A scalar has no axes.
    fn _outline_outputs<'py>(
        &self,
        values: &Bound<'py, PyDict>,
    ) -> PyResult<Vec<(Bound<'py, PyArrayDescr>, Vec<usize>)>> {
        let (py, arguments) = (values.py(), Arc::new(Arguments::converted(values)?));
        let prepared = self.prepare(py, &arguments)?;
        let outputs = self.program.outputs().iter().zip(prepared.outputs());
        let outline = outputs.map(|(declared, (_, element, shape))| {
            (arrays::dtype(py, element), if is_scalar(declared) { vec![] } else { shape.to_vec() })
        });
        Ok(outline.collect())
    }
}

fn describe(tensor: &Tensor) -> (&str, &str) {
    (&tensor.name, &tensor.extents)
}

impl Program {
    fn ask<T: Send + 'static>(
        &self,
        values: &Bound<PyDict>,
        question: impl FnOnce(Call) -> Result<T, foldwork::Error> + Send + 'static,
    ) -> PyResult<T> {
        let (program, arguments) = (Arc::clone(&self.program), Arguments::converted(values)?);
        waiting::compile(values.py(), move || question(arguments.call(&program)))?.map_err(raised)
    }

    fn run(&self, py: Python, arguments: Arguments) -> PyResult<Vec<Output>> {
        let arguments = Arc::new(arguments);
        let prepared = self.prepare(py, &arguments)?;
        let room = |(declared, (_, element, shape))| match is_scalar(declared) {
            true => Ok(Output::scalar(element)),
            false => Output::array(py, element, shape),
        };
        let outputs = self.program.outputs().iter().zip(prepared.outputs()).map(room);
        let outputs = outputs.collect::<PyResult<Vec<Output>>>()?;
        let fill = |prepared: Prepared, mut outputs: Vec<Output>| {
            prepared.run_into(outputs.iter_mut().map(Output::bytes_mut)).map(|_| outputs)
        };
        let steps = prepared.steps();
        let filled = if steps < waiting::INSTANT_STEPS {
            fill(prepared, outputs)
        } else if steps < waiting::LONG_STEPS {
            py.detach(|| fill(prepared, outputs))
        } else {
            let program = Arc::clone(&self.program);
            waiting::run(py, move || fill(arguments.call(&program).prepare()?, outputs))?
        };
        filled.map_err(raised)
    }

    fn prepare<'a>(&'a self, py: Python, arguments: &'a Arc<Arguments>) -> PyResult<Prepared<'a>> {
        loop {
            let prepared = arguments.call(&self.program).prepare_if_compiled().map_err(raised)?;
            if let Some(prepared) = prepared {
                return self.warn_of_samples(py, arguments).map(|()| prepared);
            }
            let (program, arguments) = (Arc::clone(&self.program), Arc::clone(arguments));
            let compile = move || Ok(arguments.call(&program).prepare()?.warnings().to_vec());
            warn(py, &waiting::compile(py, compile)?.map_err(raised)?)?;
        }
    }

    fn warn_of_samples(&self, py: Python, arguments: &Arguments) -> PyResult<()> {
        if !self.is_built_in || !arguments.has_array() {
            return Ok(());
        }
        for Tensor { name, has_data, is_iota, .. } in self.program.inputs() {
            if *has_data && !is_iota && arguments.names().all(|given| given != name) {
                warn(
                    py,
                    &[format!("`{name}` is not given, so it takes the catalog's sample data")],
                )?;
            }
        }
        Ok(())
    }

    /// One output is itself, and several are the package's named tuple.
    fn results<'py>(this: &Bound<'py, Self>, outputs: Vec<Output>) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        match <[Output; 1]>::try_from(outputs) {
            Ok([only]) => only.finish(py),
            Err(several) => {
                let values = several.into_iter().map(|output| output.finish(py));
                let values = PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?;
                this.getattr(intern!(py, "_tuple"))?.call1(values)
            }
        }
    }
}
