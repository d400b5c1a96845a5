//! The arguments of a compiled function, held so that any thread can make the call.

use crate::arrays::{self, Input};
use crate::error::unconverted;
use foldwork::{Call, Program, function_dtype as dtype};
use foldwork_ir::{Type, Value};
use foldwork_loops::{Argument, Delivery, Kind, Signature};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};

pub(super) enum Held {
    None,
    Number(Value, Kind),
    Array(Input),
    /// The function is to run on each of its lines, which have `rank` axes.
    Lines {
        array: Input,
        rank: usize,
        axis: isize,
    },
    Window(Input, Placement),
}

/// An argument that is written to at strides, or that overlaps one which is written to.
#[pyclass(frozen, module = "foldwork._native")]
pub(crate) struct Window {
    memory: Py<PyAny>,
    placement: Placement,
}

/// In elements of a flat array, which the argument at `owner` is the first to use.
#[derive(Clone)]
pub(super) struct Placement {
    owner: usize,
    offset: i64,
    /// The extent and the stride of each.
    axes: Vec<(i64, i64)>,
}

#[pymethods]
impl Window {
    #[new]
    fn new(memory: Py<PyAny>, owner: usize, offset: i64, axes: Vec<(i64, i64)>) -> Window {
        Window { memory, placement: Placement { owner, offset, axes } }
    }
}

impl Placement {
    fn is_within(&self, length: usize) -> bool {
        let reaches = self
            .axes
            .iter()
            .map(|&(extent, stride)| i128::from(extent.max(1) - 1) * i128::from(stride));
        let (back, forth) = reaches.fold((0_i128, 0_i128), |(back, forth), reach| {
            (back.saturating_add(reach.min(0)), forth.saturating_add(reach.max(0)))
        });
        let is_empty = self.axes.iter().any(|axis| axis.0 == 0);
        is_empty
            || [back, forth].into_iter().all(|reach| {
                (0..length as i128).contains(&reach.saturating_add(self.offset.into()))
            })
    }
}

impl Held {
    pub(super) fn argument(&self) -> Argument {
        match self {
            Held::None => Argument::None,
            Held::Number(_, kind) => Argument::Number(*kind),
            Held::Array(array) => Argument::Array {
                dtype: dtype(array.encoding().element),
                rank: array.shape().len(),
            },
            Held::Lines { array, rank, .. } => match (dtype(array.encoding().element), *rank) {
                (dtype, 0) => Argument::Number(Kind::strong(dtype)),
                (dtype, rank) => Argument::Array { dtype, rank },
            },
            Held::Window(memory, at) => Argument::Window {
                dtype: dtype(memory.encoding().element),
                rank: at.axes.len(),
                memory: at.owner,
            },
        }
    }

    pub(super) fn memory(&self) -> Option<&Input> {
        match self {
            Held::Array(memory) | Held::Lines { array: memory, .. } | Held::Window(memory, _) => {
                Some(memory)
            }
            _ => None,
        }
    }
}

pub(super) fn signature(held: &[Held]) -> Signature {
    Signature(held.iter().map(Held::argument).collect())
}

/// Marks the arrays that have a rank as lines along `axis`.
pub(super) fn along(held: Vec<Held>, ranks: &[Option<usize>], axis: isize) -> Vec<Held> {
    let mark = |(held, rank): (Held, &Option<usize>)| match (held, *rank) {
        (Held::Array(array), Some(rank)) => Held::Lines { array, rank, axis },
        (other, _) => other,
    };
    held.into_iter().zip(ranks.iter().chain(std::iter::repeat(&None))).map(mark).collect()
}

/// `None` if one needs converting first.
pub(super) fn hold(values: &[Bound<PyAny>]) -> PyResult<Option<Vec<Held>>> {
    let Some(held) = values.iter().map(hold_one).collect::<PyResult<Option<Vec<Held>>>>()? else {
        return Ok(None);
    };
    for (place, each) in held.iter().enumerate() {
        let Held::Window(memory, at) = each else { continue };
        let is_owned = matches!(held[..=place].get(at.owner), Some(Held::Window(first, its)) if its.owner == at.owner && (first.addresses(), first.encoding()) == (memory.addresses(), memory.encoding()));
        if !is_owned || !matches!(memory.shape(), &[length] if at.is_within(length)) {
            return Err(unconverted());
        }
    }
    Ok(Some(held))
}

fn hold_one(value: &Bound<PyAny>) -> PyResult<Option<Held>> {
    static GENERIC: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let weak = |value: Value| Held::Number(value, Kind::weak(value.ty()));
    Ok(if let Some(array) = Input::in_place(value)? {
        (!array.shape().is_empty()).then_some(Held::Array(array))
    } else if let Ok(x) = value.cast_exact::<PyFloat>() {
        Some(weak(x.value().into()))
    } else if value.is_exact_instance_of::<PyInt>() {
        let unsigned = || value.extract().ok().map(|n| Value::from_bits(Type::U64, n));
        value.extract::<i64>().ok().map(Value::from).or_else(unsigned).map(weak)
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        Some(weak(truth.is_true().into()))
    } else if value.is_none() {
        Some(Held::None)
    } else if let Ok(window) = value.cast_exact::<Window>() {
        Some(Held::Window(
            Input::converted(window.get().memory.bind(value.py()))?,
            window.get().placement.clone(),
        ))
    } else if value.is_instance(GENERIC.import(value.py(), "numpy", "generic")?)? {
        scalar(value)?
    } else {
        None
    })
}

/// One of NumPy's own.
fn scalar(value: &Bound<PyAny>) -> PyResult<Option<Held>> {
    let descriptor: Bound<PyArrayDescr> =
        value.getattr(intern!(value.py(), "dtype"))?.cast_into()?;
    let Some(dtype) = arrays::encoding(&descriptor).map(|encoding| dtype(encoding.element)) else {
        return Ok(None);
    };
    let number = match dtype {
        Type::Bool => value.is_truthy()?.into(),
        Type::U64 => Value::from_bits(dtype, value.extract()?),
        _ if dtype.is_float() => value.extract::<f64>()?.into(),
        _ => value.extract::<i64>()?.into(),
    };
    Ok(Some(Held::Number(number, Kind::strong(dtype))))
}

/// Whether a kernel can store to an argument's very memory, which nothing else that it reads shares.
pub(super) fn can_write(held: &[Held], values: &[Bound<PyAny>], place: usize) -> bool {
    let Some(memory) = held[place].memory().filter(|memory| memory.is_writable(values[place].py()))
    else {
        return false;
    };
    let is_apart = |(other, value): (usize, &Bound<PyAny>)| {
        let own = memory.addresses();
        other == place
            || value
                .cast_exact::<PyUntypedArray>()
                .ok()
                .map(arrays::reach)
                .is_none_or(|it| it.end <= own.start || own.end <= it.start)
    };
    let is_own = values[place]
        .cast_exact::<PyUntypedArray>()
        .is_ok_and(|array| array.is_c_contiguous() && array.is_aligned());
    matches!(held[place], Held::Window(..)) || is_own && values.iter().enumerate().all(is_apart)
}

pub(super) fn call<'a>(program: &'a Program, held: &'a [Held]) -> Call<'a> {
    let (mut call, mut windows) = (program.call(), Vec::new());
    let (outputs, in_place) =
        program.results().map_or((&[][..], false), |(outputs, _, in_place)| (outputs, in_place));
    for (place, each) in held.iter().enumerate() {
        let is_output =
            in_place && outputs.iter().any(|output| output.delivery == Delivery::Written(place));
        call = match each {
            Held::None => call,
            Held::Number(value, _) => call.number_at(place, *value),
            Held::Window(_, at) if at.owner != place => call.number_at(place, 0.into()),
            Held::Array(memory) | Held::Lines { array: memory, .. } | Held::Window(memory, _) => {
                call.array_at(place, if is_output { memory.outline() } else { memory.view() })
            }
        };
        if let Held::Lines { axis, .. } = each {
            call = call.axis(*axis);
        }
        if let Held::Window(memory, Placement { owner, offset, axes }) = each {
            windows.extend((*owner == place).then_some(memory.shape()[0] as i64));
            windows.push(*offset);
            windows.extend(axes.iter().flat_map(|&(extent, stride)| [extent, stride]));
        }
    }
    call.windows(&windows)
}
