//! The bytes of a file or a pipe, read from the start by any number of readers.

use crate::Location;
use crate::array::Storage;
use crate::input::map_or_read;
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::{Rc, Weak};

/// It opens its file when it is first read, so there may be more tapes than descriptors.
pub(crate) struct Tape {
    pub(crate) location: Location,
    /// What was looked at, and is yet to be read.
    peeked: VecDeque<u8>,
    source: Source,
}

enum Source {
    Unopened,
    /// With the position of its next byte.
    File(File, u64),
    Pipe(Rc<RefCell<Pipe>>, Rc<Backlog>),
}

/// What other tapes have taken from a pipe, and this one has not read yet.
type Backlog = RefCell<VecDeque<u8>>;

#[derive(Default)]
struct Pipe {
    file: Option<File>,
    /// A terminal would wait for more after its end.
    has_ended: bool,
    readers: Vec<Weak<Backlog>>,
}

/// The pipes that tapes were made for, by device and inode. Several inputs may be columns of one.
#[derive(Default)]
pub(crate) struct Pipes(HashMap<(u64, u64), Rc<RefCell<Pipe>>>);

impl Pipes {
    pub(crate) fn tape(&mut self, location: &Location) -> Tape {
        let metadata = if location.is_standard_input() {
            location.open().and_then(|file| file.metadata())
        } else {
            fs::metadata(&location.path)
        };
        let mut tape = Tape::of_file(location);
        if let Some(metadata) = metadata.ok().filter(|found| !found.is_file()) {
            let pipe = self.0.entry((metadata.dev(), metadata.ino())).or_default().clone();
            let backlog = Rc::default();
            pipe.borrow_mut().readers.push(Rc::downgrade(&backlog));
            tape.source = Source::Pipe(pipe, backlog);
        }
        tape
    }
}

impl Tape {
    pub(crate) fn of_file(location: &Location) -> Tape {
        Tape { location: location.clone(), peeked: VecDeque::new(), source: Source::Unopened }
    }

    pub(crate) fn is_pipe(&self) -> bool {
        matches!(self.source, Source::Pipe(..))
    }

    /// The next bytes, or as many as are left.
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        let mut bytes = Vec::new();
        let wanted = count.max(self.peeked.len());
        self.by_ref().take(wanted as u64).read_to_end(&mut bytes)?;
        self.peeked = bytes.into();
        Ok(self.peeked.make_contiguous())
    }

    /// Reads until `bytes` is full or the tape ends, and gives the count.
    pub(crate) fn fill(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < bytes.len() {
            match self.read(&mut bytes[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    /// The file, with the position of the next byte. A pipe is given back.
    #[cfg(feature = "columnar")]
    pub(crate) fn into_file(self) -> Result<(File, u64), Tape> {
        match self.source {
            Source::File(file, position) => Ok((file, position - self.peeked.len() as u64)),
            _ => Err(self),
        }
    }

    /// All that is left. A file that was only peeked at is mapped.
    pub(crate) fn into_storage(mut self) -> io::Result<Storage> {
        if matches!(self.source, Source::File(_, position) if position == self.peeked.len() as u64)
        {
            return map_or_read(self.location.open()?);
        }
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes)?;
        Ok(Storage::Bytes(bytes))
    }
}

impl Read for Tape {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if !self.peeked.is_empty() || bytes.is_empty() {
            return self.peeked.read(bytes);
        }
        match &mut self.source {
            Source::Unopened => {
                let mut file = self.location.open()?;
                let position = file.stream_position()?;
                self.source = Source::File(file, position);
                self.read(bytes)
            }
            Source::File(file, position) => {
                file.read_at(bytes, *position).inspect(|&count| *position += count as u64)
            }
            Source::Pipe(_, backlog) if !backlog.borrow().is_empty() => {
                backlog.borrow_mut().read(bytes)
            }
            Source::Pipe(pipe, _) if pipe.borrow().has_ended => Ok(0),
            Source::Pipe(pipe, own) => {
                let Pipe { file, has_ended, readers } = &mut *pipe.borrow_mut();
                let count = match file {
                    Some(file) => file.read(bytes)?,
                    None => file.insert(self.location.open()?).read(bytes)?,
                };
                *has_ended = count == 0;
                for other in readers.iter().filter_map(Weak::upgrade) {
                    if !Rc::ptr_eq(&other, own) {
                        other.borrow_mut().extend(&bytes[..count]);
                    }
                }
                Ok(count)
            }
        }
    }
}
