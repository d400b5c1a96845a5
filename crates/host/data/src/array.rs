//! A row-major array, in memory or in a mapped file.

use crate::{Element, Encoding, Number};
use memmap2::{Mmap, MmapMut};
use std::io;
use std::ops::{Deref, Range};

pub(crate) enum Storage {
    File(Mmap),
    Pages(MmapMut),
    Bytes(Vec<u8>),
}

impl Deref for Storage {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Storage::File(map) => map,
            Storage::Pages(map) => map,
            Storage::Bytes(bytes) => bytes,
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

/// Asks that memory which is about to be filled come in large pages. Faulting in the small ones of
/// an image costs as much as decoding it.
pub fn prefer_large_pages<T>(memory: &mut [T]) {
    const PAGE: usize = 1 << 21;
    let start = memory.as_mut_ptr().cast::<u8>();
    let before = start.align_offset(PAGE);
    let length = size_of_val(memory).saturating_sub(before) / PAGE * PAGE;
    if length > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes no contents.
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        let _ = unsafe {
            rustix::mm::madvise(start.add(before).cast(), length, rustix::mm::Advice::LinuxHugepage)
        };
    }
}

/// Calls the instance of a function for elements of `size` bytes, which then move as one word.
macro_rules! for_size {
    ($size:expr, $function:ident($($argument:expr),*)) => {
        match $size {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            _ => $function::<8>($($argument),*),
        }
    };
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
        matches!(self.storage, Storage::File(_))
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

    /// The same elements, in a shape that holds as many.
    pub(crate) fn reshaped(self, shape: Vec<usize>) -> Array {
        Array { shape, ..self }
    }

    /// A copy of one column of a matrix.
    pub(crate) fn column(&self, column: usize) -> io::Result<Array> {
        let (rows, width) = (self.shape[0], self.shape[1]);
        Array::build(vec![rows], self.encoding, |to| {
            for_size!(self.encoding.element.size(), copy_column(self.bytes(), to, column, width))
        })
    }

    /// A row-major copy of an array of two or more axes whose bytes are column-major.
    pub(crate) fn reordered(&self) -> io::Result<Array> {
        Array::build(self.shape.clone(), self.encoding, |to| {
            for_size!(self.encoding.element.size(), copy_reordered(self.bytes(), to, &self.shape))
        })
    }
}

/// Drops axes of extent 1 to make a vector or a scalar, or gives a scalar `rank` of them.
pub(crate) fn fit_rank(mut shape: Vec<usize>, rank: usize) -> Vec<usize> {
    while rank <= 1
        && shape.len() > rank
        && let Some(axis) = shape.iter().position(|&extent| extent == 1)
    {
        shape.remove(axis);
    }
    if shape.is_empty() {
        shape.resize(rank, 1);
    }
    shape
}

/// Bytes that grow at the back, in [`pages`].
#[derive(Default)]
pub(crate) struct Buffer {
    pages: Option<MmapMut>,
    length: usize,
}

impl Buffer {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.pages.as_deref().unwrap_or_default()[..self.length]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.pages.as_deref_mut().unwrap_or_default()[..self.length]
    }

    /// Room for `count` more bytes or more, which [`Buffer::grow`] makes its own.
    pub(crate) fn spare(&mut self, count: usize) -> io::Result<&mut [u8]> {
        let needed = self.length + count;
        let room = match self.pages.take_if(|room| room.len() >= needed) {
            Some(room) => room,
            None => {
                let mut room = pages(&[needed + self.length], Element::U8)?;
                room[..self.length].copy_from_slice(self.bytes());
                room
            }
        };
        Ok(&mut self.pages.insert(room)[self.length..])
    }

    pub(crate) fn grow(&mut self, count: usize) {
        self.length += count;
    }

    pub(crate) fn extend(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.spare(bytes.len())?[..bytes.len()].copy_from_slice(bytes);
        self.grow(bytes.len());
        Ok(())
    }

    pub(crate) fn drop_front(&mut self, count: usize) {
        self.bytes_mut().copy_within(count.., 0);
        self.length -= count;
    }

    pub(crate) fn into_array(self, shape: Vec<usize>, encoding: Encoding) -> io::Result<Array> {
        Array::new(
            shape,
            encoding,
            self.pages.map_or(Storage::Bytes(Vec::new()), Storage::Pages),
            0,
        )
    }
}

fn copy_column<const SIZE: usize>(from: &[u8], to: &mut [u8], column: usize, width: usize) {
    let rows = from.as_chunks::<SIZE>().0.chunks_exact(width);
    to.as_chunks_mut().0.iter_mut().zip(rows).for_each(|(to, row)| *to = row[column]);
}

/// The first axis is dense in `from` and the last in `to`, so tiles of those two stay in the cache.
fn copy_reordered<const SIZE: usize>(from: &[u8], to: &mut [u8], shape: &[usize]) {
    const TILE: usize = 32;
    let &[rows, ref middle @ .., columns] = shape else { return };
    let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
    let planes: usize = middle.iter().product();
    for plane in 0..planes {
        let digit = |(mirrored, rest), &extent| (mirrored * extent + rest % extent, rest / extent);
        let (mirrored, _) = middle.iter().rev().fold((0, plane), digit);
        for top in (0..rows).step_by(TILE) {
            for left in (0..columns).step_by(TILE) {
                for row in top..rows.min(top + TILE) {
                    for column in left..columns.min(left + TILE) {
                        to[(row * planes + plane) * columns + column] =
                            from[(column * planes + mirrored) * rows + row];
                    }
                }
            }
        }
    }
}
