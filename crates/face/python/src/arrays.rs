//! The memory of numpy's arrays, lent to kernels.

#![allow(unsafe_code)]

use crate::error::unconverted;
use foldwork::{Element, Encoding, View};
use numpy::npyffi::{self, NPY_ORDER, PY_ARRAY_API};
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDescr, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use std::ops::Range;
use std::ptr::NonNull;

/// Copying this many elements costs less than a kernel of their own ever repays.
const FEW: usize = 4096;

/// The aligned elements of an array, from the lowest to the highest, which this keeps alive.
struct Memory {
    array: Py<PyUntypedArray>,
    bytes: NonNull<[u8]>,
}

// SAFETY: the pointer is a borrow of plain numbers, which any thread may use.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// The array is row-major, and its elements are of this size.
    fn new(array: Bound<PyUntypedArray>, element: Element) -> Memory {
        let start = NonNull::new(first_element(&array)).unwrap_or(NonNull::dangling());
        let bytes = NonNull::slice_from_raw_parts(start, array.len() * element.size());
        Memory { array: array.unbind(), bytes }
    }
}

fn first_element(array: &Bound<PyUntypedArray>) -> *mut u8 {
    // SAFETY: the object is an array, and the GIL is held.
    unsafe { (*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

/// The addresses from an array's lowest byte to its highest.
pub(crate) fn reach(array: &Bound<PyUntypedArray>) -> Range<usize> {
    let first = first_element(array).addr();
    let mut reach = first..first + array.dtype().itemsize();
    for (&extent, &stride) in array.shape().iter().zip(array.strides()) {
        let end = if stride < 0 { &mut reach.start } else { &mut reach.end };
        *end = end.wrapping_add_signed((extent as isize - 1).wrapping_mul(stride));
    }
    if array.is_empty() { 0..0 } else { reach }
}

/// For each output in turn, the array among `values` that it may be written to.
pub(crate) fn destinations(
    values: &[Bound<PyAny>],
    inputs: &[&Input],
) -> PyResult<Vec<Option<Input>>> {
    let mut found: Vec<Option<Input>> = Vec::new();
    for value in values {
        let others = inputs.iter().copied().chain(found.iter().flatten());
        let destination = Input::destination(value, others)?;
        found.push(destination);
    }
    Ok(found)
}

pub(crate) struct Input {
    memory: Memory,
    encoding: Encoding,
    shape: Vec<usize>,
    /// Unless it is row-major: the place of its first element in `memory`, and its strides.
    strides: Option<(usize, Vec<isize>)>,
}

impl Input {
    /// As [`Input::new`], but a large array stays where it lies, whatever its strides.
    pub(crate) fn in_place(value: &Bound<PyAny>) -> PyResult<Option<Input>> {
        let scattered = value.cast_exact::<PyUntypedArray>().ok().and_then(Input::scattered);
        scattered.map_or_else(|| Input::new(value), |input| Ok(Some(input)))
    }

    fn scattered(array: &Bound<PyUntypedArray>) -> Option<Input> {
        if array.is_c_contiguous() || array.len() <= FEW || !array.is_aligned() {
            return None;
        }
        let encoding = encoding(&array.dtype())?;
        let size = encoding.element.size();
        let whole = |&stride: &isize| (stride % size as isize == 0).then(|| stride / size as isize);
        let strides = array.strides().iter().map(whole).collect::<Option<_>>()?;
        let (first, reach) = (first_element(array), reach(array));
        let bytes =
            NonNull::slice_from_raw_parts(NonNull::new(first.with_addr(reach.start))?, reach.len());
        Some(Input {
            memory: Memory { array: array.clone().unbind(), bytes },
            encoding,
            shape: array.shape().to_vec(),
            strides: Some(((first.addr() - reach.start) / size, strides)),
        })
    }

    /// An array that a kernel can fill as it is, and which overlaps none of the `others`.
    fn destination<'o>(
        value: &Bound<PyAny>,
        mut others: impl Iterator<Item = &'o Input>,
    ) -> PyResult<Option<Input>> {
        let is_plain =
            |array: &Bound<PyUntypedArray>| array.is_c_contiguous() && array.is_aligned();
        if !value.cast_exact::<PyUntypedArray>().is_ok_and(is_plain) {
            return Ok(None);
        }
        Ok(Input::new(value)?.filter(|array| {
            let own = array.addresses();
            let is_apart = |it: Range<usize>| it.end <= own.start || own.end <= it.start;
            array.is_writable(value.py()) && others.all(|other| is_apart(other.addresses()))
        }))
    }

    /// `None` unless it is a plain array of a type that kernels load. It is copied only if its
    /// elements are scattered or misaligned.
    pub(crate) fn new(value: &Bound<PyAny>) -> PyResult<Option<Input>> {
        let Ok(array) = value.cast_exact::<PyUntypedArray>() else { return Ok(None) };
        let Some(encoding) = encoding(&array.dtype()) else { return Ok(None) };
        let array = if array.is_c_contiguous() && array.is_aligned() {
            array.clone()
        } else {
            let (py, order) = (array.py(), NPY_ORDER::NPY_CORDER);
            // SAFETY: it gives a new reference to an array, or null with an exception set.
            unsafe {
                let copy = PY_ARRAY_API.PyArray_NewCopy(py, array.as_array_ptr(), order);
                Bound::from_owned_ptr_or_err(py, copy)?.cast_into_unchecked()
            }
        };
        let shape = array.shape().to_vec();
        Ok(Some(Input {
            memory: Memory::new(array, encoding.element),
            encoding,
            shape,
            strides: None,
        }))
    }

    /// From an array that the package has converted.
    pub(crate) fn converted(value: &Bound<PyAny>) -> PyResult<Input> {
        Input::new(value)?.ok_or_else(unconverted)
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        let start = self.memory.bytes.addr().get();
        start..start + self.memory.bytes.len()
    }

    /// Whether a kernel's stores are what numpy would make of them.
    pub(crate) fn is_writable(&self, py: Python) -> bool {
        // SAFETY: the object is an array, and the GIL is held.
        let flags = unsafe {
            (*npyffi::_PyArray_GET_ITEM_DATA(self.memory.array.bind(py).as_array_ptr())).flags
        };
        flags & npyffi::NPY_ARRAY_WRITEABLE != 0
            && self.strides.is_none()
            && !self.encoding.swapped
            && self.encoding.element != Element::F16
    }

    /// Its type and shape, with no claim on its memory.
    pub(crate) fn outline(&self) -> View<'_> {
        View::from_bytes(&[], self.encoding, &self.shape)
    }

    pub(crate) fn view(&self) -> View<'_> {
        // SAFETY: numpy neither frees nor moves the elements of an array that is referred to.
        // As with numpy's own functions, the caller must not write to them meanwhile.
        let view =
            View::from_bytes(unsafe { self.memory.bytes.as_ref() }, self.encoding, &self.shape);
        match &self.strides {
            Some((first, strides)) => view.strided(*first, strides).expect("it spans its elements"),
            None => view,
        }
    }
}

/// Whether it is contiguous only by columns, and too large to copy without a thought.
pub(crate) fn is_column_major(value: &Bound<PyAny>) -> bool {
    value.cast_exact::<PyUntypedArray>().is_ok_and(|array| {
        !array.is_c_contiguous() && array.is_fortran_contiguous() && array.len() > FEW
    })
}

pub(crate) fn encoding(dtype: &Bound<PyArrayDescr>) -> Option<Encoding> {
    let element = match (dtype.kind(), dtype.itemsize()) {
        (b'f', 2) if dtype.char() == b'e' => Element::F16,
        (b'f', 4) => Element::F32,
        (b'f', 8) => Element::F64,
        (b'i', 1) => Element::I8,
        (b'i', 2) => Element::I16,
        (b'i', 4) => Element::I32,
        (b'i', 8) => Element::I64,
        (b'b', 1) => Element::Bool,
        (b'u', 1) => Element::U8,
        (b'u', 2) => Element::U16,
        (b'u', 4) => Element::U32,
        (b'u', 8) => Element::U64,
        _ => return None,
    };
    Some(Encoding { element, swapped: dtype.is_native_byteorder() == Some(false) })
}

pub(crate) fn dtype(py: Python, element: Element) -> Bound<PyArrayDescr> {
    match element {
        Element::I8 => numpy::dtype::<i8>(py),
        Element::I16 => numpy::dtype::<i16>(py),
        Element::I32 => numpy::dtype::<i32>(py),
        Element::I64 => numpy::dtype::<i64>(py),
        Element::U8 => numpy::dtype::<u8>(py),
        Element::U16 => numpy::dtype::<u16>(py),
        Element::U32 => numpy::dtype::<u32>(py),
        Element::U64 => numpy::dtype::<u64>(py),
        Element::F32 => numpy::dtype::<f32>(py),
        Element::F64 => numpy::dtype::<f64>(py),
        Element::Bool => numpy::dtype::<bool>(py),
        other => unreachable!("no kernel computes in {other}"),
    }
}

/// Room for a result, which Python cannot see until it is finished.
pub(crate) struct Output(Room);

enum Room {
    Scalar(Word, Element),
    Array(Memory),
}

#[repr(align(8))]
struct Word([u8; 8]);

impl Output {
    pub(crate) fn scalar(element: Element) -> Output {
        Output(Room::Scalar(Word([0; 8]), element))
    }

    pub(crate) fn array(py: Python, element: Element, shape: &[usize]) -> PyResult<Output> {
        let (rank, extents) = (shape.len().try_into()?, shape.as_ptr().cast_mut().cast());
        let dtype = dtype(py, element).into_dtype_ptr();
        // SAFETY: numpy only reads the extents, and refuses any that is negative as an `isize`. It
        // takes over `dtype`, and gives a new array, or null with an exception set.
        let array = unsafe {
            let array = PY_ARRAY_API.PyArray_Empty(py, rank, extents, dtype, 0);
            Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()
        };
        Ok(Output(Room::Array(Memory::new(array, element))))
    }

    /// The caller's [destination](Input::destination) if it suits, and otherwise a new array.
    pub(crate) fn offered(
        py: Python,
        destination: Option<&Input>,
        element: Element,
        shape: &[usize],
    ) -> PyResult<Output> {
        match destination.filter(|it| it.encoding.element == element && it.shape == shape) {
            Some(destination) => Ok(Output::in_place(py, destination)),
            None => Output::array(py, element, shape),
        }
    }

    /// An argument's own memory, which [is writable](Input::is_writable) and which the call reads
    /// through nothing else.
    pub(crate) fn in_place(py: Python, argument: &Input) -> Output {
        let Memory { array, bytes } = &argument.memory;
        Output(Room::Array(Memory { array: array.clone_ref(py), bytes: *bytes }))
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Room::Scalar(word, element) => &mut word.0[..element.size()],
            // SAFETY: the array is new, or is lent to this call alone.
            Room::Array(memory) => unsafe { memory.bytes.as_mut() },
        }
    }

    /// As [`Output::finish`], but a number is one of Python's own.
    pub(crate) fn finish_plain(self, py: Python) -> PyResult<Bound<PyAny>> {
        let Room::Scalar(Word(bytes), element) = self.0 else { return self.finish(py) };
        match element {
            Element::F64 => f64::from_ne_bytes(bytes).into_bound_py_any(py),
            Element::I64 => i64::from_ne_bytes(bytes).into_bound_py_any(py),
            Element::Bool => (bytes[0] != 0).into_bound_py_any(py),
            _ => self.finish(py)?.call_method0("item"),
        }
    }

    pub(crate) fn finish(self, py: Python) -> PyResult<Bound<PyAny>> {
        match self.0 {
            Room::Scalar(mut word, element) => {
                let (data, dtype) = (word.0.as_mut_ptr().cast(), dtype(py, element));
                // SAFETY: numpy copies one aligned number, borrows `dtype`, and needs no base
                // object for a number. It gives a new reference, or null with an exception set.
                unsafe {
                    let base = std::ptr::null_mut();
                    let scalar = PY_ARRAY_API.PyArray_Scalar(py, data, dtype.as_dtype_ptr(), base);
                    Bound::from_owned_ptr_or_err(py, scalar)
                }
            }
            Room::Array(memory) => Ok(memory.array.into_bound(py).into_any()),
        }
    }
}

/// Hands the elements over, without a copy.
pub(crate) fn to_numpy(py: Python, array: foldwork::Array) -> PyResult<Bound<PyAny>> {
    let (shape, dtype) = (array.shape().to_vec(), dtype(py, array.element()));
    let words = PyArray1::from_vec(py, array.into_words());
    py.get_type::<PyUntypedArray>().call1((shape, dtype, words))
}
