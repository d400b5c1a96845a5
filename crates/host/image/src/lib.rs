//! Images in and out, as rows of RGBA pixels that are not premultiplied.

mod decode;
mod encode;
mod tiff;

pub use decode::{MAX_PIXELS, count_pixels, decode, read};
pub use encode::{check_format, write};

use foldwork_data::Element;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture<'a> {
    pub width: usize,
    pub height: usize,
    pub samples: Samples<'a>,
    /// The ICC profile that gives the samples their meaning. It is carried along, never applied.
    pub profile: Option<Vec<u8>>,
}

/// Four samples a pixel: red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Samples<'a> {
    U8(Cow<'a, [u8]>),
    U16(Cow<'a, [u16]>),
}

impl Picture<'_> {
    pub fn shape(&self) -> [usize; 3] {
        [self.height, self.width, 4]
    }

    /// The samples as an array's bytes, and their type.
    pub fn bytes(&self) -> (&[u8], Element) {
        match &self.samples {
            Samples::U8(samples) => (samples, Element::U8),
            Samples::U16(samples) => (bytemuck::cast_slice(samples), Element::U16),
        }
    }
}

fn is_npy(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}
