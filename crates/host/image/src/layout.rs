//! Chooses the channels to write, which are the input's where the pixels allow, and packs them.

use crate::{Picture, Samples};
use std::collections::HashMap;

/// How a file stores its pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Channels {
    pub(crate) colour: Colour,
    pub(crate) has_alpha: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Colour {
    /// Black and white, in one bit.
    Bilevel,
    Grey,
    Palette,
    Rgb,
}

impl Default for Channels {
    fn default() -> Channels {
        Channels { colour: Colour::Rgb, has_alpha: true }
    }
}

impl Channels {
    /// The input's, widened until they hold the pixels. Whether a palette does is found by making it.
    pub(crate) fn of(picture: &Picture) -> Channels {
        match &picture.samples {
            Samples::U8(samples) => picture.metadata.channels.widened(samples, u8::MAX),
            Samples::U16(samples) => {
                picture.metadata.channels.without_packing().widened(samples, u16::MAX)
            }
        }
    }

    fn widened<T: Copy + Default + PartialEq>(self, samples: &[T], full: T) -> Channels {
        let has_alpha = self.has_alpha || !all(samples, |pixel| pixel[3] == full);
        let is_grey = self.is_grey() && all(samples, |[r, g, b, _]| (r == g) & (g == b));
        let is_extreme = |pixel: [T; 4]| (pixel[0] == T::default()) | (pixel[0] == full);
        let colour = match self.colour {
            Colour::Bilevel if is_grey && !has_alpha && all(samples, is_extreme) => Colour::Bilevel,
            Colour::Palette => Colour::Palette,
            _ if is_grey => Colour::Grey,
            _ => Colour::Rgb,
        };
        Channels { colour, has_alpha }
    }

    /// With a whole sample for each channel.
    pub(crate) fn without_packing(self) -> Channels {
        Channels { colour: if self.is_grey() { Colour::Grey } else { Colour::Rgb }, ..self }
    }

    pub(crate) fn is_grey(self) -> bool {
        self.colour <= Colour::Grey
    }

    pub(crate) fn count(self) -> usize {
        (if self.is_grey() { 1 } else { 3 }) + usize::from(self.has_alpha)
    }

    /// These channels of RGBA pixels.
    pub(crate) fn pack<T: Copy>(self, samples: &[T]) -> Vec<T> {
        let pixels = samples.as_chunks::<4>().0.iter();
        match self.count() {
            1 => pixels.map(|pixel| pixel[0]).collect(),
            2 => pixels
                .map(|&[grey, _, _, alpha]| [grey, alpha])
                .collect::<Vec<_>>()
                .into_flattened(),
            3 => pixels.map(|&[r, g, b, _]| [r, g, b]).collect::<Vec<_>>().into_flattened(),
            _ => samples.to_vec(),
        }
    }
}

/// Blocks are tested whole, so that the loop is vectorised.
pub(crate) fn all<T: Copy>(samples: &[T], holds: impl Fn([T; 4]) -> bool) -> bool {
    let mut blocks = samples.as_chunks().0.chunks(1024);
    blocks.all(|block| block.iter().fold(true, |so_far, &pixel| so_far & holds(pixel)))
}

/// RGBA pixels from one to four channels.
pub(crate) fn unpack<T: Copy>(samples: Vec<T>, count: usize, opaque: T) -> Vec<T> {
    let pixels: Vec<[T; 4]> = match count {
        1 => samples.iter().map(|&grey| [grey, grey, grey, opaque]).collect(),
        2 => samples.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect(),
        3 => samples.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, opaque]).collect(),
        _ => return samples,
    };
    pixels.into_flattened()
}

/// The colours and each pixel's index, if there are at most 256.
pub(crate) fn index(samples: &[u8]) -> Option<(Vec<[u8; 4]>, Vec<u8>)> {
    let (mut palette, mut known) = (Vec::new(), HashMap::new());
    let mut indices = Vec::with_capacity(samples.len() / 4);
    for run in samples.as_chunks::<4>().0.chunk_by(|a, b| a == b) {
        let index = *known.entry(run[0]).or_insert_with(|| {
            palette.push(run[0]);
            palette.len() - 1
        });
        indices.resize(indices.len() + run.len(), u8::try_from(index).ok()?);
    }
    Some((palette, indices))
}
