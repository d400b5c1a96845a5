//! Images in and out, as rows of RGBA pixels that are not premultiplied.

mod decode;
mod encode;

pub use decode::{MAX_PIXELS, decode, read};
pub use encode::{check_format, write};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub samples: Samples,
    /// The ICC profile that gives the samples their meaning. It is carried along, never applied.
    pub profile: Option<Vec<u8>>,
}

/// Four samples a pixel: red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Samples {
    U8(Vec<u8>),
    U16(Vec<u16>),
}

fn is_npy(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}
