//! The arrays that a call borrows and returns.

use crate::lines::Strides;
use crate::{Element, Encoding, Error, integers};
use foldwork_ir::{self as ir, Type};

/// A Rust number that arrays can hold.
pub trait Scalar: bytemuck::Pod + sealed::Sealed {
    /// How it is stored.
    const ELEMENT: Element;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! scalars {
    ($($rust:ty => $name:ident),*) => {
        $(
            impl sealed::Sealed for $rust {}
            impl Scalar for $rust {
                const ELEMENT: Element = Element::$name;
            }
        )*

        pub(crate) fn element_of(ty: Type) -> Element {
            match ty {
                $(Type::$name => Element::$name,)*
                Type::Bool => Element::U8,
            }
        }

        pub(crate) fn encoding_to_ir(encoding: Encoding) -> ir::Encoding {
            let stored = match encoding.element {
                $(Element::$name => ir::Stored::As(Type::$name),)*
                Element::F16 => ir::Stored::Half,
                Element::BF16 => ir::Stored::BFloat,
                Element::Bool => ir::Stored::Truth,
                other => unreachable!("the IR has no way to load {other}"),
            };
            ir::Encoding { stored, big_endian: encoding.swapped }
        }
    };
}

scalars! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f32 => F32, f64 => F64
}

/// A borrowed, row-major input. A slice, an array or a `Vec` of numbers converts into a vector.
///
/// It is never copied: a kernel converts the type and the byte order as it loads.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) layout: Layout,
}

/// All that a kernel needs to know of an input before it runs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) shape: Vec<usize>,
    pub(crate) encoding: Encoding,
    /// Whether its element type is the user's choice, as that of text is not.
    pub(crate) typed: bool,
    /// It is known to hold only whole numbers, which `i64` would serve for.
    pub(crate) is_whole: bool,
    /// It has no shape of its own, and fills a matrix row by row.
    pub(crate) is_list: bool,
    /// Unless it is row-major.
    pub(crate) strides: Option<Box<Strides>>,
}

impl Layout {
    pub(crate) fn new(shape: &[usize], encoding: Encoding) -> Layout {
        let is_whole = !encoding.element.is_float();
        Layout {
            shape: shape.to_vec(),
            encoding,
            typed: true,
            is_whole,
            is_list: false,
            strides: None,
        }
    }

    /// Whether that many bytes are exactly its elements.
    pub(crate) fn is_filled_by(&self, bytes: usize) -> bool {
        let size = self.encoding.element.size();
        self.shape.iter().try_fold(size, |n, &e| n.checked_mul(e)) == Some(bytes)
    }

    pub(crate) fn numbers(&self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes
            .chunks_exact(self.encoding.element.size())
            .map(|one| self.encoding.decode(one).to_f64())
    }
}

impl<'a> View<'a> {
    /// Numbers of any shape. A call refuses a shape that does not hold exactly that many.
    pub fn new<T: Scalar>(numbers: &'a [T], shape: &[usize]) -> View<'a> {
        View::from_bytes(bytemuck::cast_slice(numbers), T::ELEMENT.into(), shape)
    }

    /// Raw elements, as a file or another language holds them, aligned to their size.
    pub fn from_bytes(bytes: &'a [u8], encoding: Encoding, shape: &[usize]) -> View<'a> {
        View { bytes, layout: Layout::new(shape, encoding) }
    }

    /// Takes the elements from the `first` on, at a stride for each axis, both counted in elements.
    /// `None` if it has none, or one lies outside the bytes. Only to be run, and not stable.
    #[doc(hidden)]
    pub fn strided(mut self, first: usize, strides: &[isize]) -> Option<View<'a>> {
        let length = self.bytes.len() / self.layout.encoding.element.size();
        self.layout.strides =
            Some(Strides::new(&self.layout.shape, length, first, strides)?.into());
        Some(self)
    }

    /// Marks numbers that came from text. If they are all whole, they leave integer inputs exact.
    pub fn untyped(mut self) -> View<'a> {
        self.layout.typed = false;
        let is_whole = |x: &f64| x.abs() < integers::LARGE && *x == (*x as i64) as f64;
        self.layout.is_whole |= self.layout.encoding == Element::F64.into()
            && bytemuck::try_cast_slice(self.bytes).is_ok_and(|all| all.iter().all(is_whole));
        self
    }

    /// Marks numbers that a user typed as one list. They are [`untyped`](View::untyped), and fill
    /// an input of any rank, row by row.
    pub fn listed(mut self) -> View<'a> {
        self.layout.is_list = true;
        self.untyped()
    }

    /// Its type and the shape of a row, which is what a stream asks of an input that comes in pieces.
    #[doc(hidden)]
    pub fn without_rows(mut self) -> View<'static> {
        self.layout.shape.iter_mut().take(1).for_each(|rows| *rows = 0);
        View { bytes: &[], layout: self.layout }
    }
}

impl<'a, T: Scalar> From<&'a [T]> for View<'a> {
    fn from(numbers: &'a [T]) -> View<'a> {
        View::new(numbers, &[numbers.len()])
    }
}

impl<'a, T: Scalar, const N: usize> From<&'a [T; N]> for View<'a> {
    fn from(numbers: &'a [T; N]) -> View<'a> {
        numbers.as_slice().into()
    }
}

impl<'a, T: Scalar> From<&'a Vec<T>> for View<'a> {
    fn from(numbers: &'a Vec<T>) -> View<'a> {
        numbers.as_slice().into()
    }
}

impl<'a> From<&'a Array> for View<'a> {
    fn from(array: &'a Array) -> View<'a> {
        View::from_bytes(array.bytes(), array.element.into(), &array.shape)
    }
}

/// An owned, row-major output. A reference to it is an input for another call.
#[derive(Clone, Debug)]
pub struct Array {
    element: Element,
    shape: Vec<usize>,
    /// Words, so that any element is aligned.
    words: Vec<u64>,
    byte_length: usize,
}

impl Array {
    pub(crate) fn zeroed(name: &str, element: Element, shape: &[usize]) -> Result<Array, Error> {
        let byte_length = shape.iter().fold(element.size(), |n, &extent| n.saturating_mul(extent));
        let mut words = bytemuck::try_zeroed_vec(byte_length.div_ceil(8)).map_err(|()| {
            Error::machine(format_args!("there is not enough memory for `{name}`, {shape:?}"))
        })?;
        foldwork_data::prefer_large_pages(&mut words);
        Ok(Array { element, shape: shape.to_vec(), words, byte_length })
    }

    /// The element type. Indices and counts are `i64`, whatever the inputs are.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The extents.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: Scalar>(&self) -> Option<&[T]> {
        (T::ELEMENT == self.element).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// The elements, as they lie in memory.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.byte_length]
    }

    /// The memory of [`Array::bytes`], padded, for this workspace's own tools.
    #[doc(hidden)]
    pub fn into_words(self) -> Vec<u64> {
        self.words
    }

    /// Keeps the first elements, in a shape that has no more than it has now.
    pub(crate) fn shrink(&mut self, shape: Vec<usize>) {
        self.byte_length =
            shape.iter().fold(self.element.size(), |n, &extent| n.saturating_mul(extent));
        self.words.truncate(self.byte_length.div_ceil(8));
        self.words.shrink_to_fit();
        self.shape = shape;
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.byte_length]
    }
}
