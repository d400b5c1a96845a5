//! An array that a kernel is about to write, and the file that it goes to.

use crate::array::{Storage, byte_size, pages};
use crate::{Array, Element, Encoding, npy};
use foldwork_cleanup::{AtomicFile, is_stream, open_stream};
use memmap2::MmapMut;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;

/// Extensions that promise another format than comma-separated text.
const FOREIGN: [&str; 20] = [
    "arrow", "arrows", "bin", "bmp", "feather", "ipc", "gz", "h5", "jpeg", "jpg", "json", "mat",
    "npz", "parquet", "png", "raw", "tif", "tiff", "xls", "xlsx",
];

/// Zeroed room for an array. No file appears or changes before [`Output::finish`].
pub struct Output {
    shape: Vec<usize>,
    element: Element,
    map: MmapMut,
    start: usize,
    sink: Sink,
}

enum Sink {
    Memory,
    /// The room is the file's own pages.
    Mapped(AtomicFile),
    Draft(AtomicFile, Format),
    Stream(File, Format),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Npy,
    Text { separator: u8 },
}

impl Output {
    pub fn in_memory(shape: &[usize], element: Element) -> io::Result<Output> {
        let map = pages(shape, element)?;
        Ok(Output { shape: shape.to_vec(), element, map, start: 0, sink: Sink::Memory })
    }

    /// The extension chooses the format: `.npy`, tab-separated `.tsv`, space-separated `.txt` and
    /// `.dat`, or else comma-separated text. `-` is standard output.
    pub fn to_file(path: &Path, shape: &[usize], element: Element) -> io::Result<Output> {
        let format = Format::of(path)?;
        let sink = if let Some(stream) = stream(path)? {
            Sink::Stream(stream, format)
        } else {
            let draft = AtomicFile::create(path)?;
            let header = npy::header(shape, element);
            let size = byte_size(shape, element).ok_or(io::ErrorKind::FileTooLarge)?;
            if format == Format::Npy
                && let Some(mut map) = map_reserved(draft.file(), header.len() + size)?
            {
                map[..header.len()].copy_from_slice(&header);
                let (shape, start) = (shape.to_vec(), header.len());
                return Ok(Output { shape, element, map, start, sink: Sink::Mapped(draft) });
            }
            Sink::Draft(draft, format)
        };
        Ok(Output { sink, ..Output::in_memory(shape, element)? })
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..]
    }

    /// Completes the file, if there is one, and gives the array.
    pub fn finish(self) -> io::Result<Array> {
        let array =
            Array::new(self.shape, self.element.into(), Storage::Pages(self.map), self.start)?;
        match self.sink {
            Sink::Memory => {}
            Sink::Mapped(draft) => draft.commit()?,
            Sink::Draft(draft, format) => {
                write(draft.file(), &array, format)?;
                draft.commit()?;
            }
            Sink::Stream(file, format) => write(&file, &array, format)?,
        }
        Ok(array)
    }
}

/// Maps a file only once its blocks are reserved: a full disk is then an error here, and not a
/// signal in the kernel. `None` where the file system cannot promise that.
fn map_reserved(file: &File, size: usize) -> io::Result<Option<MmapMut>> {
    use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
    // A reservation that is bound to fail would first fill the disk for everyone else.
    let disk = fstatvfs(file)?;
    if disk.f_blocks > 0 && size as u64 > disk.f_bfree.saturating_mul(disk.f_frsize) {
        return Err(io::ErrorKind::StorageFull.into());
    }
    match fallocate(file, FallocateFlags::empty(), 0, size as u64) {
        // SAFETY: the file is a private draft, which nothing else opens.
        #[allow(unsafe_code)]
        Ok(()) => Ok(unsafe { MmapMut::map_mut(file) }.ok()),
        Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::NOSYS) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Standard output, a device or a pipe, if the path names one.
pub(crate) fn stream(path: &Path) -> io::Result<Option<File>> {
    if path == Path::new("-") {
        return Ok(Some(io::stdout().as_fd().try_clone_to_owned()?.into()));
    }
    is_stream(path).then(|| open_stream(path)).transpose()
}

fn write(mut file: &File, array: &Array, format: Format) -> io::Result<()> {
    let (shape, element) = (array.shape(), array.encoding().element);
    if format == Format::Npy {
        file.write_all(&npy::header(shape, element))?;
    }
    format.write_rows(file, shape, element, array.bytes())
}

impl Format {
    pub(crate) fn of(path: &Path) -> io::Result<Format> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Format::Npy),
            Some("tsv") => Ok(Format::Text { separator: b'\t' }),
            Some("txt" | "dat") => Ok(Format::Text { separator: b' ' }),
            Some(other) if FOREIGN.contains(&other) => Err(io::Error::other(format!(
                "arrays are written as .npy, .csv, .tsv or .txt, not as .{other}"
            ))),
            _ => Ok(Format::Text { separator: b',' }),
        }
    }

    pub(crate) fn write_rows(
        self,
        mut file: impl Write,
        shape: &[usize],
        element: Element,
        bytes: &[u8],
    ) -> io::Result<()> {
        let Format::Text { separator } = self else { return file.write_all(bytes) };
        let mut file = BufWriter::with_capacity(1 << 16, file);
        let width = if let [_, .., last] = *shape { last } else { 1 };
        for (n, one) in bytes.chunks_exact(element.size()).enumerate() {
            write!(file, "{}", Encoding::from(element).decode(one))?;
            file.write_all(&[if (n + 1) % width == 0 { b'\n' } else { separator }])?;
        }
        file.flush()
    }
}
