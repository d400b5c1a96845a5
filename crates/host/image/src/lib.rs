//! Images in and out, as rows of RGBA pixels that are not premultiplied.
//!
//! Each picture carries the [`Metadata`] of its file, so that a result can be the same kind of file.

mod bmp;
mod decode;
mod encode;
mod exif;
mod gif;
mod jpeg;
mod layout;
mod metadata;
mod npy;
mod png;
mod tiff;

pub use decode::{MAX_PIXELS, Source, count_pixels, decode, read};
pub use encode::{Writer, WriterOptions, check_format, write};
pub use metadata::Metadata;

use foldwork_data::Element;
use std::borrow::Cow;

/// One image: a still, a page or a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture<'a> {
    pub width: usize,
    pub height: usize,
    pub samples: Samples<'a>,
    pub metadata: Metadata,
}

/// Four samples a pixel: red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Samples<'a> {
    U8(Cow<'a, [u8]>),
    U16(Cow<'a, [u16]>),
}

impl Samples<'_> {
    /// The high 8 bits of each.
    pub fn shallow(&self) -> Cow<'_, [u8]> {
        match self {
            Samples::U8(samples) => Cow::from(&**samples),
            Samples::U16(samples) => samples.iter().map(|sample| (sample >> 8) as u8).collect(),
        }
    }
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

    /// The samples for a format that has only 8 bits.
    fn shallow(&self) -> Cow<'_, [u8]> {
        self.samples.shallow()
    }

    fn to_static(&self) -> Picture<'static> {
        let samples = match &self.samples {
            Samples::U8(samples) => Samples::U8(samples.to_vec().into()),
            Samples::U16(samples) => Samples::U16(samples.to_vec().into()),
        };
        Picture { samples, metadata: self.metadata.clone(), ..*self }
    }
}
