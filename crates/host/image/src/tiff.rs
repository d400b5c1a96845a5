//! TIFF's tag for what the fourth channel means, which the general codecs neither read nor write.

use crate::{Picture, Samples};
use std::io::{Cursor, Seek, Write};
use tiff::TiffResult;
use tiff::decoder::Decoder;
use tiff::encoder::colortype::{ColorType, RGBA8, RGBA16};
use tiff::encoder::{TiffEncoder, TiffValue};
use tiff::tags::{ExtraSamples, Tag};

/// The starts of a file with 64-bit offsets, in each byte order.
pub(crate) const BIG_SIGNATURES: [&[u8]; 2] = [b"II+\0", b"MM\0+"];

pub(crate) fn is_premultiplied(file: &[u8]) -> bool {
    let extras = Decoder::new(Cursor::new(file))
        .and_then(|mut decoder| decoder.get_tag_u16_vec(Tag::ExtraSamples));
    extras.is_ok_and(|extras| extras.first() == Some(&ExtraSamples::AssociatedAlpha.to_u16()))
}

/// Divides each pixel's colour by its alpha, where `full` stands for 1.
pub(crate) fn straighten<T: Copy + Into<u32> + TryFrom<u32>>(samples: &mut [T], full: T) {
    for [colour @ .., alpha] in samples.as_chunks_mut::<4>().0 {
        let alpha: u32 = (*alpha).into();
        for channel in colour {
            let straight = ((*channel).into() * full.into() + alpha / 2).checked_div(alpha);
            *channel = straight.unwrap_or(0).try_into().unwrap_or(full);
        }
    }
}

pub(crate) fn encode(picture: &Picture, file: impl Write + Seek) -> TiffResult<()> {
    match &picture.samples {
        Samples::U8(samples) => encode_as::<RGBA8>(picture, samples, file),
        Samples::U16(samples) => encode_as::<RGBA16>(picture, samples, file),
    }
}

fn encode_as<C: ColorType>(
    picture: &Picture,
    samples: &[C::Inner],
    file: impl Write + Seek,
) -> TiffResult<()>
where
    [C::Inner]: TiffValue,
{
    let mut encoder = TiffEncoder::new(file)?;
    let mut image = encoder.new_image::<C>(picture.width as u32, picture.height as u32)?;
    image.encoder().write_tag(Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16())?;
    if let Some(profile) = &picture.profile {
        image.encoder().write_tag(Tag::IccProfile, &profile[..])?;
    }
    image.write_data(samples)
}
