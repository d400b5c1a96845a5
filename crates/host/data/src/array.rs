//! A row-major array, in memory or in a mapped file.

use crate::{Element, Encoding, Number};
use memmap2::{Mmap, MmapMut};
use std::io;
use std::ops::{Deref, Range};

pub(crate) enum Storage {
    File(Mmap),
    Pages(MmapMut),
    Bytes(Vec<u8>),

    Shared(&'static Storage),
}

impl Deref for Storage {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Storage::File(map) => map,
            Storage::Pages(map) => map,
            Storage::Bytes(bytes) => bytes,
            Storage::Shared(storage) => storage,
        }
    }
}

/// A row-major array whose bytes are aligned for its element.
pub struct Array {
    shape: Vec<usize>,
    encoding: Encoding,
    storage: Storage,
    range: Range<usize>,
}

/// `None` if the size is more than an address can hold.
pub(crate) fn byte_size(shape: &[usize], element: Element) -> Option<usize> {
    let size = shape.iter().try_fold(element.size(), |size, &extent| size.checked_mul(extent))?;
    (size <= isize::MAX as usize / 2).then_some(size)
}

/// Zeroed memory, or an error where an allocator would abort the process.
pub(crate) fn pages(shape: &[usize], element: Element) -> io::Result<MmapMut> {
    let map = byte_size(shape, element).and_then(|size| MmapMut::map_anon(size).ok());
    // Filling small pages costs as much as parsing the text that goes into them.
    #[cfg(target_os = "linux")]
    let map = map.inspect(|map| drop(map.advise(memmap2::Advice::HugePage)));
    map.ok_or_else(|| {
        io::Error::other(format!("there is not enough memory for {element} of shape {shape:?}"))
    })
}

impl Array {
    /// The elements start `start` bytes into the storage, which holds them all.
    pub(crate) fn new(
        shape: Vec<usize>,
        encoding: Encoding,
        storage: Storage,
        start: usize,
    ) -> io::Result<Array> {
        let size = encoding.element.size();
        let range = start..start + size * shape.iter().product::<usize>();
        let array = Array { shape, encoding, storage, range };
        if array.bytes().as_ptr().addr().is_multiple_of(size) {
            return Ok(array);
        }
        Array::build(array.shape.clone(), encoding, |to| to.copy_from_slice(array.bytes()))
    }

    /// An array whose zeroed bytes `fill` writes.
    pub fn build(
        shape: Vec<usize>,
        encoding: Encoding,
        fill: impl FnOnce(&mut [u8]),
    ) -> io::Result<Array> {
        let mut pages = pages(&shape, encoding.element)?;
        fill(&mut pages);
        Ok(Array { shape, encoding, range: 0..pages.len(), storage: Storage::Pages(pages) })
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.range.clone()]
    }

    /// Whether the bytes are the file's own pages, and not a copy.
    pub fn is_mapped(&self) -> bool {
        matches!(self.storage, Storage::File(_) | Storage::Shared(Storage::File(_)))
    }

    /// The element at a row-major position.
    pub fn get(&self, position: usize) -> Number {
        self.encoding.decode(self.element_bytes(position))
    }

    pub fn numbers(&self) -> impl ExactSizeIterator<Item = Number> {
        self.bytes().chunks_exact(self.encoding.element.size()).map(|one| self.encoding.decode(one))
    }

    fn element_bytes(&self, position: usize) -> &[u8] {
        let size = self.encoding.element.size();
        &self.bytes()[position * size..][..size]
    }

    /// Drops axes of extent 1, or gives a scalar one, to come as near to `rank` as that can.
    pub(crate) fn fit_rank(mut self, rank: usize) -> Array {
        while self.shape.len() > rank
            && let Some(axis) = self.shape.iter().position(|&extent| extent == 1)
        {
            self.shape.remove(axis);
        }
        if self.shape.is_empty() {
            self.shape.resize(rank, 1);
        }
        self
    }

    /// A copy whose element at index `i` is this array's at position `first + i · strides`.
    pub(crate) fn gather(
        &self,
        shape: Vec<usize>,
        first: usize,
        strides: &[usize],
    ) -> io::Result<Array> {
        let size = self.encoding.element.size();
        Array::build(shape.clone(), self.encoding, |bytes| {
            let (mut index, mut position) = (vec![0; shape.len()], first);
            for element in bytes.chunks_exact_mut(size) {
                element.copy_from_slice(self.element_bytes(position));
                for axis in (0..shape.len()).rev() {
                    index[axis] += 1;
                    position += strides[axis];
                    if index[axis] < shape[axis] {
                        break;
                    }
                    index[axis] = 0;
                    position -= strides[axis] * shape[axis];
                }
            }
        })
    }

    /// Joins arrays that agree on all axes but the first. Unlike elements are widened to 64 bits.
    pub(crate) fn join(parts: &[Array]) -> io::Result<Array> {
        let mut shape = parts[0].shape.clone();
        shape[0] = parts.iter().map(|part| part.shape[0]).sum();
        let element = parts[0].encoding.element;
        if parts.iter().all(|part| part.encoding.element == element) {
            return Array::build(shape, element.into(), |mut rest| {
                for part in parts {
                    let (here, after) = rest.split_at_mut(part.bytes().len());
                    here.copy_from_slice(part.bytes());
                    if part.encoding.swapped {
                        here.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
                    }
                    rest = after;
                }
            });
        }
        let mut elements = parts.iter().map(|part| part.encoding.element);
        let floats = elements.any(|element| element.is_float() || element == Element::U64);
        let element = if floats { Element::F64 } else { Element::I64 };
        Array::build(shape, element.into(), |bytes| {
            for (to, number) in bytes.chunks_exact_mut(8).zip(parts.iter().flat_map(Array::numbers))
            {
                to.copy_from_slice(&match number {
                    Number::Integer(value) if !floats => (value as i64).to_ne_bytes(),
                    _ => number.to_f64().to_ne_bytes(),
                });
            }
        })
    }
}
