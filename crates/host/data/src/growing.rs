//! An array that is written some rows at a time, in constant memory.

use crate::array::Storage;
use crate::output::{Format, stream};
use crate::{Array, Element, npy};
use foldwork_cleanup::AtomicFile;
use memmap2::Mmap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use tempfile::{SpooledData, SpooledTempFile};

/// Past so many bytes, rows that have no file of their own wait in a temporary one.
const HELD: usize = 4 << 20;

/// No file appears or changes, and no pipe gets a byte, before [`Growing::finish`].
pub struct Growing {
    shape: Vec<usize>,
    element: Element,
    format: Format,
    sink: Sink,
}

enum Sink {
    Memory(SpooledTempFile),
    Draft(AtomicFile),
    Stream(SpooledTempFile, File),
}

impl Growing {
    /// Starts with its first rows. A `path` is as for [`Output::to_file`](crate::Output::to_file).
    pub fn new(
        path: Option<&Path>,
        shape: &[usize],
        element: Element,
        bytes: &[u8],
    ) -> io::Result<Growing> {
        let format = path.map_or(Ok(Format::Npy), Format::of)?;
        let sink = match path {
            None => Sink::Memory(SpooledTempFile::new(HELD)),
            Some(path) => match stream(path)? {
                Some(stream) => Sink::Stream(SpooledTempFile::new(HELD), stream),
                None => Sink::Draft(AtomicFile::create(path)?),
            },
        };
        let mut growing = Growing { shape: shape.to_vec(), element, format, sink };
        if let Sink::Draft(draft) = &growing.sink {
            draft.file().write_all(&growing.header())?;
        }
        growing.write(bytes).map(|()| growing)
    }

    pub fn append(&mut self, rows: usize, bytes: &[u8]) -> io::Result<()> {
        self.shape[0] += rows;
        self.write(bytes)
    }

    /// Completes the file, or gives the array if there is none.
    pub fn finish(self) -> io::Result<Option<Array>> {
        let header = self.header();
        match self.sink {
            Sink::Memory(rows) => {
                let storage = match rows.into_inner() {
                    SpooledData::InMemory(bytes) => Storage::Bytes(bytes.into_inner()),
                    // SAFETY: the file has no name, so nothing else can change it.
                    #[allow(unsafe_code)]
                    SpooledData::OnDisk(file) => Storage::File(unsafe { Mmap::map(&file) }?),
                };
                return Array::new(self.shape, self.element.into(), storage, 0).map(Some);
            }
            Sink::Draft(draft) => {
                draft.file().write_all_at(&header, 0)?;
                draft.commit()?;
            }
            Sink::Stream(mut rows, mut stream) => {
                rows.rewind()?;
                stream.write_all(&header)?;
                io::copy(&mut rows, &mut stream)?;
            }
        }
        Ok(None)
    }

    fn header(&self) -> Vec<u8> {
        match self.format {
            Format::Npy => npy::header(&self.shape, self.element),
            Format::Text { .. } => Vec::new(),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file: &mut dyn Write = match &mut self.sink {
            Sink::Memory(rows) | Sink::Stream(rows, _) => rows,
            Sink::Draft(draft) => &mut draft.file(),
        };
        self.format.write_rows(file, &self.shape, self.element, bytes)
    }
}
