//! A range of bytes that any number of readers can move about in.

use super::damaged;
use crate::tape::Tape;
use bytes::Bytes;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// It reads by position, and maps nothing, so what it has read takes no memory.
#[derive(Clone)]
pub(super) enum Region {
    File { file: Arc<File>, start: u64, end: u64 },
    Memory(Bytes),
}

impl Region {
    /// All that is left on the tape. A pipe is copied to a nameless temporary file.
    pub(super) fn of(tape: Tape) -> io::Result<Region> {
        let (file, start) = match tape.into_file() {
            Ok(found) => found,
            Err(mut pipe) => {
                let copy = |mut file| io::copy(&mut pipe, &mut file).map(|_| (file, 0));
                tempfile::tempfile().and_then(copy).map_err(|error| {
                    io::Error::other(format!("this format is read from its end, and the pipe cannot be copied to a temporary file: {error}"))
                })?
            }
        };
        let end = file.metadata()?.len().max(start);
        Ok(Region::File { file: Arc::new(file), start, end })
    }

    pub(super) fn length(&self) -> u64 {
        match self {
            Region::File { start, end, .. } => end - start,
            Region::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub(super) fn slice(&self, offset: u64, length: u64) -> io::Result<Region> {
        if offset.checked_add(length).is_none_or(|end| end > self.length()) {
            return Err(damaged("a part of it lies past its end"));
        }
        Ok(match self {
            Region::File { file, start, .. } => Region::File {
                file: Arc::clone(file),
                start: start + offset,
                end: start + offset + length,
            },
            Region::Memory(bytes) => {
                Region::Memory(bytes.slice(offset as usize..(offset + length) as usize))
            }
        })
    }

    pub(super) fn after(&self, offset: u64) -> io::Result<Region> {
        self.slice(offset, self.length().saturating_sub(offset))
    }

    pub(super) fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.length() as usize)?;
        bytes.resize(self.length() as usize, 0);
        self.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Read for Region {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let most = self.length().min(out.len() as u64) as usize;
        match self {
            Region::File { file, start, .. } => {
                file.read_at(&mut out[..most], *start).inspect(|&count| *start += count as u64)
            }
            Region::Memory(bytes) => (&bytes.split_to(most)[..]).read(out),
        }
    }
}
