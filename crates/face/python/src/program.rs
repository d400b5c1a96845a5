//! A `.sure` or `.mlir` program, which the package subclasses.

use crate::along::Along;
use crate::arguments::{self, Arguments, Named};
use crate::arrays::{self, Input, Output};
use crate::error::{raised, unconverted, warn};
use crate::schedule::Schedule;
use crate::source::{Options, word};
use crate::stream::Axis;
use crate::{jit, waiting};
use foldwork::{Call, Prepared};
use numpy::PyArrayDescr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use std::sync::Arc;

#[pyclass(frozen, subclass, module = "foldwork._native")]
pub(crate) struct Program {
    pub(crate) program: Arc<foldwork::Program>,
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
        definitions: &Bound<PyTuple>,
    ) -> PyResult<Program> {
        let options = options.0.clone();
        let definitions =
            (!definitions.is_empty()).then(|| jit::read_definitions(definitions)).transpose()?;
        let read = move || {
            if let Some(definitions) = definitions {
                return foldwork::Function::new(definitions)?.program(None, &options);
            }
            let program = foldwork::Program::from_source(&file_name, &text, &options)?;
            transposed.iter().try_fold(program, |program, input| program.transposed(input))
        };
        Ok(Program { program: Arc::new(waiting::compile(py, read)?.map_err(raised)?) })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Program>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let named = arguments::name(&this.get().program, args, kwargs)?;
        let (arguments, along) = match arguments::may_have_options(&named) {
            true => this.get().along(named)?.unzip(),
            false => (Arguments::new(named)?, None),
        };
        let Some(arguments) = arguments else {
            return this.call_method(intern!(py, "_convert_and_call"), args, kwargs);
        };
        let finish = |output: Output| match &along {
            Some(along) => along.restore(output.finish(py)?),
            None => output.finish(py),
        };
        Program::results(this, this.get().run(py, arguments, &[])?, finish)
    }

    /// The outputs of a call on converted values, along `axis` if there is one, and into `out` if it can.
    fn _run<'py>(
        &self,
        values: &Bound<'py, PyDict>,
        axis: Option<isize>,
        out: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let (py, named) = (values.py(), values.items().extract()?);
        let arguments = Arguments::in_place(named)?.ok_or_else(unconverted)?.along(axis);
        let out = arrays::destinations(&out, &Vec::from_iter(arguments.arrays()))?;
        self.run(py, arguments, &out)?.into_iter().map(|output| output.finish(py)).collect()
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

    fn _inputs(&self) -> Vec<Tensor> {
        self.program.inputs().iter().map(Tensor::from).collect()
    }

    fn _outputs(&self) -> Vec<Tensor> {
        self.program.outputs().iter().map(Tensor::from).collect()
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

    fn _view(&self, values: &Bound<PyDict>, schedule: Schedule) -> PyResult<String> {
        self.ask(values, move |call| call.view(&schedule.into()))
    }

    fn _schedule(&self, values: &Bound<PyDict>, schedule: Schedule) -> PyResult<String> {
        self.ask(values, move |call| call.schedule(&schedule.into()))
    }

    fn _axes(&self, values: &Bound<PyDict>) -> PyResult<Vec<Axis>> {
        let axes = self.ask(values, |call| call.axes())?;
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
            (arrays::dtype(py, element), if declared.is_scalar() { vec![] } else { shape.to_vec() })
        });
        Ok(outline.collect())
    }
}

#[pyclass(frozen, get_all, module = "foldwork._native")]
pub(crate) struct Tensor {
    name: String,
    extents: String,
    rank: usize,
    fixed_extents: Vec<Option<usize>>,
}

impl From<&foldwork::Tensor> for Tensor {
    fn from(tensor: &foldwork::Tensor) -> Tensor {
        let foldwork::Tensor { name, extents, rank, fixed_extents, .. } = tensor.clone();
        Tensor { name, extents, rank, fixed_extents }
    }
}

impl Program {
    /// The arguments of a call whose one option is a plain `axis`.
    fn along(&self, mut named: Named) -> PyResult<Option<(Arguments, Along)>> {
        let input = |name: &str| self.program.inputs().iter().find(|input| input.name == name);
        let is_own =
            input("axis").is_some() || self.program.parameters().iter().any(|it| it.name == "axis");
        let axis = named.extract_if(.., |(name, _)| name == "axis").next();
        let Some((_, axis)) = axis.filter(|_| !is_own && !arguments::may_have_options(&named))
        else {
            return Ok(None);
        };
        let is_vector = |name: &str| input(name).is_some_and(|it| it.rank == 1 && !it.is_scalar());
        let values = named.iter_mut().map(|(name, value)| (value, is_vector(name)));
        let Some(along) = Along::arrange(&axis, values)? else { return Ok(None) };
        Ok(Arguments::in_place(named)?.map(|all| (all.along(Some(along.axis())), along)))
    }

    fn ask<T: Send + 'static>(
        &self,
        values: &Bound<PyDict>,
        question: impl FnOnce(Call) -> Result<T, foldwork::Error> + Send + 'static,
    ) -> PyResult<T> {
        let (program, arguments) = (Arc::clone(&self.program), Arguments::converted(values)?);
        waiting::compile(values.py(), move || question(arguments.call(&program)))?.map_err(raised)
    }

    fn run(
        &self,
        py: Python,
        arguments: Arguments,
        out: &[Option<Input>],
    ) -> PyResult<Vec<Output>> {
        let (has_lines, arguments) = (arguments.has_axis(), Arc::new(arguments));
        let prepared = self.prepare(py, &arguments)?;
        let room = |(place, (_, element, shape)): (usize, (_, _, &[usize]))| {
            if !has_lines && self.program.outputs()[place].is_scalar() {
                return Ok(Output::scalar(element));
            }
            Output::offered(py, out.get(place).and_then(Option::as_ref), element, shape)
        };
        let outputs = prepared.outputs().take(self.program.outputs().len()).enumerate().map(room);
        let outputs = outputs.collect::<PyResult<Vec<Output>>>()?;
        let fill = |prepared: Prepared, mut outputs: Vec<Output>| {
            prepared.run_into(outputs.iter_mut().map(Output::bytes_mut)).map(|_| outputs)
        };
        let steps = prepared.steps();
        let filled = if waiting::is_short(steps) {
            waiting::here(py, steps, || fill(prepared, outputs))?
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
                return Ok(prepared);
            }
            let (program, arguments) = (Arc::clone(&self.program), Arc::clone(arguments));
            let compile = move || arguments.call(&program).compile();
            warn(py, &waiting::compile(py, compile)?.map_err(raised)?)?;
        }
    }

    /// One output is itself, and several are the package's named tuple.
    fn results<'py>(
        this: &Bound<'py, Self>,
        outputs: Vec<Output>,
        finish: impl Fn(Output) -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        match <[Output; 1]>::try_from(outputs) {
            Ok([only]) => finish(only),
            Err(several) => {
                let values = several.into_iter().map(finish);
                let values = PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?;
                this.getattr(intern!(py, "_tuple"))?.call1(values)
            }
        }
    }
}
