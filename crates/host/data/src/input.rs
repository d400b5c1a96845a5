//! Finds an input's files, tells their format from their contents, and joins them.

use crate::array::Storage;
use crate::{Array, Error, npy, text};
use memmap2::Mmap;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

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

    fn is_standard_input(&self) -> bool {
        self.path == Path::new("-") || self.path == Path::new("/dev/stdin")
    }

    fn file_name(&self) -> String {
        if self.is_standard_input() {
            "standard input".to_owned()
        } else {
            self.path.display().to_string()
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
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// Text is a vector below rank 2, and else a matrix. Axes of extent 1 above the rank are dropped.
    pub rank: usize,
    /// Text is read as `i64`, exactly, and not as `f64`.
    pub integers: bool,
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
    if let [only] = locations {
        return read_one(only, wanted);
    }
    let wanted = Wanted { rank: wanted.rank.max(1), ..wanted };
    let (mut parts, mut typed, mut warnings) = (Vec::<Array>::new(), false, Vec::new());
    for location in locations {
        let part = read_one(location, wanted)?;
        if let Some(first) = parts.first()
            && first.shape()[1..] != part.array.shape()[1..]
        {
            let message = format!(
                "its shape {:?} cannot be joined to {:?}, the shape of {}: all axes but the first must agree",
                part.array.shape(),
                first.shape(),
                locations[0]
            );
            return Err(Error::new(location, message));
        }
        typed |= part.typed;
        warnings.extend(part.warnings);
        parts.push(part.array);
    }
    let array = Array::join(&parts).map_err(|error| Error::new(&locations[0], error))?;
    Ok(Loaded { array, typed, warnings })
}

fn read_one(location: &Location, wanted: Wanted) -> Result<Loaded, Error> {
    let name = location.file_name();
    let fail = |error| Error::new(&name, error);
    let bytes = open(location).map_err(fail)?;
    let column = location.column.as_deref();
    let is_npy = bytes.starts_with(npy::MAGIC);
    if let Some(format) = foreign_format(&bytes) {
        return Err(Error::new(&name, format));
    }
    let loaded = if is_npy {
        let array = npy::read(bytes).and_then(|array| pick_column(array, column)).map_err(fail)?;
        Loaded { array, typed: true, warnings: Vec::new() }
    } else if location.path.extension().is_some_and(|extension| extension == "npy") {
        let truncated = npy::MAGIC.starts_with(&bytes);
        let fault = if truncated { "the file is truncated" } else { "this is not a .npy file" };
        return Err(Error::new(&name, format!("{fault}: it lacks numpy's signature")));
    } else {
        text::read(&name, &bytes, column, wanted)?
    };
    Ok(Loaded { array: loaded.array.fit_rank(wanted.rank), ..loaded })
}

/// A file's bytes, mapped if it is a plain file.
pub fn contents(location: &Location) -> io::Result<impl std::ops::Deref<Target = [u8]> + use<>> {
    open(location)
}

fn open(location: &Location) -> io::Result<Storage> {
    // A pipe can be read only once, and several inputs may be columns of it.
    static STANDARD_INPUT: OnceLock<Storage> = OnceLock::new();
    if !location.is_standard_input() {
        return map_or_read(File::open(&location.path)?);
    }
    if let Some(storage) = STANDARD_INPUT.get() {
        return Ok(Storage::Shared(storage));
    }
    let storage = map_or_read(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    Ok(Storage::Shared(STANDARD_INPUT.get_or_init(|| storage)))
}

fn map_or_read(mut file: File) -> io::Result<Storage> {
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

fn foreign_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => {
            Some("this is a ZIP archive (.npz or a spreadsheet); unzip it, or export it as CSV")
        }
        [0x1f, 0x8b, ..] => {
            Some("this is compressed with gzip; pipe it through `gunzip -c` to `-`")
        }
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            Some("this is a Parquet file; export it as CSV or .npy")
        }
        [0x89, b'H', b'D', b'F', ..] => Some("this is an HDF5 file; save the data set as .npy"),
        [0x89, b'P', b'N', b'G', ..] | [0xff, 0xd8, 0xff, ..] => {
            Some("this is an image, which only a filter takes")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("this is an Excel workbook; export it as CSV"),
        _ => None,
    }
}

fn pick_column(array: Array, column: Option<&str>) -> io::Result<Array> {
    let Some(column) = column else { return Ok(array) };
    match (array.shape(), column.parse::<usize>()) {
        (&[_, width], Ok(n)) if n < width => array.column(n),
        ([_], Ok(0)) => Ok(array),
        (shape, _) => Err(io::Error::other(format!(
            "an array of shape {shape:?} has no column {column:?}; a matrix's columns are numbered from 0"
        ))),
    }
}
