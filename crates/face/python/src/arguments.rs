//! A Python call's arguments, named and held so that any thread can make the call.

use crate::arrays::{self, Input};
use crate::error::{UsageError, unconverted};
use foldwork::{Call, Encoding, Number, Program, Tensor};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple, PyType};

pub(crate) type Named<'py> = Vec<(String, Bound<'py, PyAny>)>;

pub(crate) fn name<'py>(
    program: &Program,
    positional: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Named<'py>> {
    let mut named = Named::new();
    for (name, value) in keywords.into_iter().flatten() {
        named.push((name.extract()?, value));
    }
    let is_named = |name: &str| keywords.is_some_and(|all| all.contains(name).unwrap_or(false));
    let mut inputs = program.positional_inputs(is_named);
    for value in positional {
        let Some(input) = inputs.next() else {
            let names: Vec<&str> = program.inputs().iter().map(|input| &*input.name).collect();
            return Err(UsageError::new_err(format!(
                "there are more arguments than inputs, which are: {}",
                if names.is_empty() { "none".to_owned() } else { names.join(", ") }
            )));
        };
        if !input.is_scalar() && has_no_axes(&value)? {
            let Tensor { name, extents, .. } = input;
            return Err(UsageError::new_err(format!(
                "{name}{extents} takes an array; to fill it with one number, write {name}=..."
            )));
        }
        named.push((input.name.clone(), value));
    }
    named.retain(|(name, value)| !(value.is_none() && program.defaults_to_none(name)));
    Ok(named)
}

/// Whether a keyword may be `axis` or `out`, which are the package's.
pub(crate) fn may_have_options(named: &Named) -> bool {
    named.iter().any(|(name, _)| matches!(&**name, "axis" | "axis_" | "out" | "out_"))
}

fn has_no_axes(value: &Bound<PyAny>) -> PyResult<bool> {
    if let Ok(array) = value.cast_exact::<PyUntypedArray>() {
        return Ok(array.ndim() == 0);
    }
    let rank = value.getattr_opt("ndim")?;
    Ok(number(value)?.is_some()
        || rank.is_some_and(|rank| rank.extract().is_ok_and(|n: u8| n == 0)))
}

pub(crate) struct Arguments(Vec<(String, Argument)>);

enum Argument {
    Array(Input),
    Number(Number),
    Iota,
    Axis(isize),
    /// An array's type and shape, without its elements.
    Outline(Encoding, Vec<usize>),
}

impl Arguments {
    /// `None` if a value needs converting first.
    pub(crate) fn new(named: Named) -> PyResult<Option<Arguments>> {
        if named.iter().any(|(_, value)| arrays::is_column_major(value)) {
            return Ok(None);
        }
        Arguments::in_place(named)
    }

    /// The same, whatever the arrays' layouts.
    pub(crate) fn in_place(named: Named) -> PyResult<Option<Arguments>> {
        let each =
            |(name, value)| Ok(argument(&value, Input::in_place)?.map(|argument| (name, argument)));
        named.into_iter().map(each).collect::<PyResult<Option<_>>>().map(|all| all.map(Arguments))
    }

    /// From values that the package has converted.
    pub(crate) fn converted(values: &Bound<PyDict>) -> PyResult<Arguments> {
        let each = |(name, value): (Bound<PyAny>, Bound<PyAny>)| {
            let argument = argument(&value, Input::new)?.or_else(|| outline(&value));
            Ok((name.extract()?, argument.ok_or_else(unconverted)?))
        };
        values.iter().map(each).collect::<PyResult<_>>().map(Arguments)
    }

    pub(crate) fn along(mut self, axis: Option<isize>) -> Arguments {
        self.0.extend(axis.map(|axis| (String::new(), Argument::Axis(axis))));
        self
    }

    pub(crate) fn has_axis(&self) -> bool {
        matches!(self.0.last(), Some((_, Argument::Axis(_))))
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().filter_map(|(_, argument)| match argument {
            Argument::Array(array) => Some(array),
            _ => None,
        })
    }

    pub(crate) fn call<'a>(&'a self, program: &'a Program) -> Call<'a> {
        self.0.iter().fold(program.call(), |call, (name, argument)| match argument {
            Argument::Array(array) => call.input(name, array.view()),
            Argument::Number(number) => call.set(name, *number),
            Argument::Iota => call.iota(name),
            Argument::Axis(axis) => call.axis(*axis),
            Argument::Outline(encoding, shape) => call.outline(name, *encoding, shape),
        })
    }
}

fn argument(
    value: &Bound<PyAny>,
    hold: fn(&Bound<PyAny>) -> PyResult<Option<Input>>,
) -> PyResult<Option<Argument>> {
    if let Some(array) = hold(value)? {
        // The package makes a number of an array with no axes.
        return Ok((!array.shape().is_empty()).then_some(Argument::Array(array)));
    }
    if value.cast::<PyString>().is_ok_and(|text| text == "iota") {
        return Ok(Some(Argument::Iota));
    }
    Ok(number(value)?.map(Argument::Number))
}

fn outline(value: &Bound<PyAny>) -> Option<Argument> {
    let (dtype, shape): (Bound<PyArrayDescr>, Vec<usize>) = value.extract().ok()?;
    Some(Argument::Outline(arrays::encoding(&dtype)?, shape))
}

fn number(value: &Bound<PyAny>) -> PyResult<Option<Number>> {
    static INTEGER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static FLOATING: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is = |class: &PyOnceLock<Py<PyType>>, name| {
        value.get_type().is_subclass(class.import(value.py(), "numpy", name)?)
    };
    let float = || value.extract().map(Number::F64);
    if value.is_exact_instance_of::<PyUntypedArray>() {
        Ok(None)
    } else if value.is_instance_of::<PyFloat>() || is(&FLOATING, "floating")? {
        float().map(Some)
    } else if value.is_instance_of::<PyInt>() || is(&INTEGER, "integer")? {
        let signed = value.extract::<i64>().map(Number::from);
        signed
            .or_else(|_| value.extract::<usize>().map(Number::from))
            .or_else(|_| float())
            .map(Some)
    } else {
        Ok(None)
    }
}
