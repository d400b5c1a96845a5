//! TIFF, page by page.

mod colour;
mod decode;
mod directory;
mod encode;

pub(crate) use decode::{decode, dimensions};
pub(crate) use directory::{Directories, Field};
pub(crate) use encode::{Page, encode, write_fields};
