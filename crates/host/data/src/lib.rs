//! Arrays in and out: `.npy` files, mapped where their layout allows, and delimited text; and in,
//! Parquet and Arrow. A [`Reader`] gives any of them some rows at a time, in constant memory.
//!
//! An [`Array`] keeps the bytes as the file had them, since a kernel converts as it loads.

mod array;
#[cfg(feature = "columnar")]
mod columnar;
mod element;
mod growing;
mod guard;
mod input;
mod npy;
mod output;
mod part;
mod reader;
mod tape;
mod text;

pub use array::{Array, prefer_large_pages};
pub use element::{Element, Encoding, Number};
pub use growing::Growing;
pub use guard::guard;
pub use input::{Dialect, Loaded, Location, TextType, Wanted, contents, read};
pub use output::Output;
pub use reader::Reader;

use std::fmt;

/// What is wrong with a file, or doubtful about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Error {
    fn new(file: impl fmt::Display, message: impl fmt::Display) -> Error {
        Error { file: file.to_string(), line: None, message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl std::error::Error for Error {}
