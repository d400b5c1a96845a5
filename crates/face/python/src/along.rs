//! The commonest call with `axis=`: an integer, and arrays of one shape. The package's `_lines` takes
//! any other, and costs more than a kernel does on 100,000 elements.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use std::cmp::Reverse;

/// A kernel walks the axes in the order that it is given them, which had better be that of memory.
pub(crate) struct Along {
    /// The caller's axes, in the order that the kernel has them.
    order: Vec<usize>,
    /// That of the lines, among the kernel's.
    axis: usize,
}

impl Along {
    /// Reorders the axes of the arrays among `values`, beside each of which stands whether the
    /// program takes a vector there.
    pub(crate) fn arrange<'v, 'py: 'v>(
        axis: &Bound<PyAny>,
        values: impl Iterator<Item = (&'v mut Bound<'py, PyAny>, bool)>,
    ) -> PyResult<Option<Along>> {
        let arrays: Vec<_> =
            values.filter(|(value, _)| value.is_instance_of::<PyUntypedArray>()).collect();
        let Some(leader) = arrays.first().and_then(|it| it.0.cast::<PyUntypedArray>().ok()) else {
            return Ok(None);
        };
        let is_alike = |value: &Bound<PyAny>| {
            value.cast_exact::<PyUntypedArray>().is_ok_and(|it| it.shape() == leader.shape())
        };
        let are_alike = arrays.iter().all(|(value, is_vector)| *is_vector && is_alike(value));
        let Some(along) = Along::of(leader, axis).filter(|_| are_alike) else { return Ok(None) };
        for (array, _) in arrays {
            *array = transposed(array.clone(), &along.order)?;
        }
        Ok(Some(along))
    }

    fn of(array: &Bound<PyUntypedArray>, axis: &Bound<PyAny>) -> Option<Along> {
        let (rank, axis) =
            (array.ndim(), axis.cast_exact::<PyInt>().ok()?.extract::<isize>().ok()?);
        if rank < 2 || array.is_empty() {
            return None;
        }
        let own = if axis < 0 { rank.checked_add_signed(axis)? } else { axis as usize };
        let mut order: Vec<usize> = (0..rank).collect();
        // Axes along which nothing moves come first, but for a line of one repeated number.
        let distance = |n: usize| match array.strides()[n].unsigned_abs() {
            stride if stride > 0 && array.shape()[n] > 1 => stride,
            _ if n == own => 0,
            _ => usize::MAX,
        };
        if !array.is_c_contiguous() {
            order.sort_by_key(|&n| Reverse(distance(n)));
        }
        Some(Along { axis: order.iter().position(|&n| n == own)?, order })
    }

    pub(crate) fn axis(&self) -> isize {
        self.axis as isize
    }

    /// A kernel's result, with its axes in the caller's order.
    pub(crate) fn restore<'py>(&self, result: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let Ok(array) = result.cast::<PyUntypedArray>() else { return Ok(result) };
        // Any number of a result's own axes stand in the place of the lines'.
        let own = array.ndim() + 1 - self.order.len();
        let (before, after) = (&self.order[..self.axis], &self.order[self.axis + 1..]);
        let callers = [before, &vec![self.order[self.axis]; own], after].concat();
        let mut places: Vec<usize> = (0..callers.len()).collect();
        places.sort_by_key(|&place| callers[place]);
        transposed(result, &places)
    }
}

fn transposed<'py>(array: Bound<'py, PyAny>, axes: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    if axes.is_sorted() {
        return Ok(array);
    }
    array.call_method1(intern!(array.py(), "transpose"), PyTuple::new(array.py(), axes)?)
}
