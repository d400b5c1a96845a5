//! Finds an input's files, and reads them whole.

use crate::array::Storage;
use crate::{Array, Error, Reader};
use memmap2::Mmap;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A file, or `-` for standard input, and perhaps one of its columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub path: PathBuf,
    /// A name in the header, or a number from 0.
    pub column: Option<String>,
}

impl Location {
    /// Reads `PATH` or `PATH:COLUMN`. Either part may hold colons: the longest path that exists wins.
    pub fn parse(typed: &OsStr) -> Location {
        let whole = Location { path: typed.into(), column: None };
        if whole.path.exists() {
            return whole;
        }
        let bytes = typed.as_bytes();
        let colons = (0..bytes.len()).rev().filter(|&at| bytes[at] == b':');
        let mut splits = colons.map(|at| Location {
            path: OsStr::from_bytes(&bytes[..at]).into(),
            column: Some(String::from_utf8_lossy(&bytes[at + 1..]).into_owned()),
        });
        splits.find(|split| split.is_standard_input() || split.path.exists()).unwrap_or(whole)
    }

    pub(crate) fn open(&self) -> io::Result<File> {
        if self.is_standard_input() {
            return Ok(io::stdin().as_fd().try_clone_to_owned()?.into());
        }
        File::open(&self.path)
    }

    pub(crate) fn is_standard_input(&self) -> bool {
        self.path == Path::new("-") || self.path == Path::new("/dev/stdin")
    }

    pub fn file_name(&self) -> String {
        if self.is_standard_input() {
            "standard input".to_owned()
        } else {
            self.path.to_string_lossy().replace('\n', "\\u000a")
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file_name())?;
        self.column.iter().try_for_each(|column| write!(f, ":{column}"))
    }
}

/// What the program expects, which settles how text is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    /// Text is a vector below rank 2, and else a matrix. A vector's axes of extent 1 are dropped.
    pub rank: usize,
    pub text_type: TextType,
    pub dialect: Dialect,
}

/// What the user says of a table, where the file itself does not show it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// The lines to pass over at the start; and at the end, where empty ones do not count.
    pub skip: usize,
    pub skip_last: usize,
    /// How many rows the header has, which may be 0.
    pub header: Option<usize>,
    /// How many columns at the left name the rows, which may be 0.
    pub row_names: Option<usize>,
    /// A space stands for any run of spaces and tabs.
    pub separator: Option<u8>,
    pub decimal: Option<u8>,
    /// Whether empty rows are missing values, or no rows at all.
    pub keeps_empty_rows: Option<bool>,
    /// Whether rows that are labelled as totals are data.
    pub keeps_totals: Option<bool>,
}

/// The element that text is read as. Integers are `i64`, or `u64` where only that holds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextType {
    /// `f64`; but whole numbers, of which some are 2^53 or more in size, are integers. Text that
    /// would lose a whole number's digits either way is refused.
    #[default]
    Exact,
    /// `f64`, rounded.
    Floats,
    /// Integers. Any other number is refused.
    Integers,
}

pub struct Loaded {
    pub array: Array,
    /// The element type is the files' own. Text has none.
    pub typed: bool,
    pub warnings: Vec<Error>,
}

/// Reads one array from one or more files, joined along the first axis.
///
/// # Panics
/// If there is no location.
pub fn read(locations: &[Location], wanted: Wanted) -> Result<Loaded, Error> {
    Reader::each([(locations, wanted)]).remove(0).into_loaded()
}

/// A file's bytes, mapped if it is a plain file.
pub fn contents(location: &Location) -> io::Result<impl std::ops::Deref<Target = [u8]> + use<>> {
    map_or_read(location.open()?)
}

pub(crate) fn map_or_read(mut file: File) -> io::Result<Storage> {
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > 0 && file.stream_position()? == 0 {
        // SAFETY: any bytes are valid numbers. Another process that shortens the file while it is
        // mapped ends this one with SIGBUS; that is the price of not copying, and is documented.
        #[allow(unsafe_code)]
        if let Ok(map) = unsafe { Mmap::map(&file) } {
            // What comes from the disk then stays in large pages, which cost next to nothing to map.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Ok(Storage::File(map));
        }
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Storage::Bytes(bytes))
}
