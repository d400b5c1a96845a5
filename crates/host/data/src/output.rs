//! An array that a kernel is about to write, and the file that it goes to.

use crate::array::{Storage, byte_size, pages};
use crate::{Array, Element, npy};
use foldwork_cleanup::{AtomicFile, is_stream, open_stream};
use memmap2::MmapMut;
use std::fs::File;
use std::io::{self, BufWriter, Write};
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
enum Format {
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
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match extension.to_str() {
            Some("npy") => Format::Npy,
            Some("tsv") => Format::Text { separator: b'\t' },
            Some("txt" | "dat") => Format::Text { separator: b' ' },
            Some(other) if FOREIGN.contains(&other) => {
                return Err(io::Error::other(format!(
                    "arrays are written as .npy, .csv, .tsv or .txt, not as .{other}"
                )));
            }
            _ => Format::Text { separator: b',' },
        };
        let sink = if path == Path::new("-") {
            Sink::Stream(
                std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?.into(),
                format,
            )
        } else if is_stream(path) {
            Sink::Stream(open_stream(path)?, format)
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

fn write(file: &File, array: &Array, format: Format) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 16, file);
    match format {
        Format::Npy => {
            file.write_all(&npy::header(array.shape(), array.encoding().element))?;
            file.write_all(array.bytes())?;
        }
        Format::Text { separator } => {
            let width = if let [_, .., last] = *array.shape() { last } else { 1 };
            for (n, number) in array.numbers().enumerate() {
                write!(file, "{number}")?;
                file.write_all(&[if (n + 1) % width == 0 { b'\n' } else { separator }])?;
            }
        }
    }
    file.flush()
}
