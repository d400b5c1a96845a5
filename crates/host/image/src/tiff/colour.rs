//! What a TIFF's samples mean, and how they become RGBA.

use super::decode::{Tags, unsupported};
use crate::layout::{Channels, Colour, unpack};
use std::io;
use tiff::ColorType;
use tiff::tags::Tag;

pub(super) trait Sample: bytemuck::Pod + Default + Into<u32> + TryFrom<u32> {
    const FULL: Self;

    fn clamped(value: u32) -> Self {
        Self::try_from(value).unwrap_or(Self::FULL)
    }
}

impl Sample for u8 {
    const FULL: u8 = u8::MAX;
}

impl Sample for u16 {
    const FULL: u16 = u16::MAX;
}

pub(super) struct Model {
    space: Space,
    /// The samples of a pixel, and the bits of each.
    pub(super) count: usize,
    pub(super) bits: usize,
    has_alpha: bool,
    is_premultiplied: bool,
}

enum Space {
    Grey,
    Rgb,
    Cmyk,
    /// All the reds, then the greens, then the blues, in 16 bits.
    Palette(Vec<f64>),
    /// The shares of red, green and blue in the luma; and each channel's black and white.
    YCbCr([f32; 3], [f32; 6]),
}

impl Model {
    pub(super) fn of(tags: &Tags, colour: ColorType) -> io::Result<Model> {
        let (count, bits) = (usize::from(colour.num_samples()), usize::from(colour.bit_depth()));
        let extra = tags.number(Tag::ExtraSamples);
        let map = tags.numbers(Tag::ColorMap);
        let is_unsigned = tags.number(Tag::SampleFormat).unwrap_or(1) == 1;
        let (space, own) = match colour {
            _ if !is_unsigned || ![1, 2, 4, 8, 16].contains(&bits) => {
                return Err(unsupported("its samples are not unsigned integers of up to 16 bits"));
            }
            _ if tags.number(Tag::PhotometricInterpretation) == Some(3) => {
                let is_whole = map.len() == 3 << bits && count <= 2;
                (
                    is_whole
                        .then_some(Space::Palette(map))
                        .ok_or_else(|| unsupported("its palette is damaged"))?,
                    1,
                )
            }
            ColorType::Gray(_) => (Space::Grey, 1),
            ColorType::Multiband { num_samples: 2, .. } if extra != Some(0) => (Space::Grey, 1),
            ColorType::RGB(_) | ColorType::RGBA(_) => (Space::Rgb, 3),
            ColorType::CMYK(_) | ColorType::CMYKA(_) => (Space::Cmyk, 4),
            ColorType::YCbCr(8) => {
                let given = |tag| {
                    tags.numbers(Tag::from_u16_exhaustive(tag))
                        .into_iter()
                        .map(|x| x as f32)
                        .collect::<Vec<_>>()
                };
                let shares = given(529).try_into().unwrap_or([0.299, 0.587, 0.114]);
                (
                    Space::YCbCr(
                        shares,
                        given(532).try_into().unwrap_or([0.0, 255.0, 128.0, 255.0, 128.0, 255.0]),
                    ),
                    3,
                )
            }
            other => return Err(unsupported(format_args!("{other:?}"))),
        };
        let has_alpha = count > own;
        Ok(Model { space, count, bits, has_alpha, is_premultiplied: has_alpha && extra == Some(1) })
    }

    pub(super) fn channels(&self) -> Channels {
        let colour = match self.space {
            Space::Grey if self.bits == 1 => Colour::Bilevel,
            Space::Grey => Colour::Grey,
            Space::Palette(_) => Colour::Palette,
            _ => Colour::Rgb,
        };
        Channels { colour, has_alpha: self.has_alpha }
    }

    pub(super) fn to_rgba<T: Sample>(&self, mut samples: Vec<T>) -> Vec<T> {
        let full: u32 = T::FULL.into();
        let step = full / ((1 << self.bits) - 1);
        let convert = |colour: &dyn Fn(&[T]) -> [u32; 3]| {
            let pixel = |pixel: &[T]| {
                let [r, g, b] = colour(pixel);
                let alpha = if self.has_alpha { pixel[self.count - 1].into() * step } else { full };
                [r, g, b, alpha].map(T::clamped)
            };
            samples.chunks(self.count).flat_map(pixel).collect()
        };
        samples = match &self.space {
            Space::Grey if step > 1 => convert(&|pixel| [pixel[0].into() * step; 3]),
            Space::Grey | Space::Rgb => unpack(samples, self.count, T::FULL),
            Space::Cmyk => convert(&|ink| {
                [0, 1, 2].map(|c| (full - ink[c].into()) * (full - ink[3].into()) / full)
            }),
            Space::Palette(map) => convert(&|index| {
                [0, 1, 2].map(|c| {
                    map[(c << self.bits) + index[0].into() as usize] as u32 / (65536 / (full + 1))
                })
            }),
            Space::YCbCr(shares, range) => convert(&|pixel| from_ycbcr(pixel, *shares, range)),
        };
        if self.is_premultiplied {
            straighten(&mut samples);
        }
        samples
    }
}

fn from_ycbcr<T: Sample>(pixel: &[T], [red, green, blue]: [f32; 3], range: &[f32; 6]) -> [u32; 3] {
    let scaled = |c: usize, span: f32| {
        (pixel[c].into() as f32 - range[2 * c]) * span / (range[2 * c + 1] - range[2 * c])
    };
    let luma = scaled(0, 255.0);
    let (r, b) =
        (luma + scaled(2, 127.0) * (2.0 - 2.0 * red), luma + scaled(1, 127.0) * (2.0 - 2.0 * blue));
    [r, (luma - red * r - blue * b) / green, b].map(|level| (level + 0.5) as u32)
}

/// Divides each pixel's colour by its alpha.
fn straighten<T: Sample>(samples: &mut [T]) {
    for [colour @ .., alpha] in samples.as_chunks_mut::<4>().0 {
        let alpha: u32 = (*alpha).into();
        for channel in colour {
            let straight = ((*channel).into() * T::FULL.into() + alpha / 2).checked_div(alpha);
            *channel = T::clamped(straight.unwrap_or(0));
        }
    }
}
