//! JPEG, by the fastest paths that the codecs have.

use crate::decode::{Header, damaged};
use crate::layout::{Channels, Colour, all};
use crate::metadata::{Own, Resolution, Unit};
use crate::{Metadata, Picture, Samples, WriterOptions};
use codecs::ImageDecoder;
use codecs::codecs::jpeg::JpegDecoder;
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};
use std::io::{self, Cursor, Error};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

const QUALITY: u8 = 95;
/// What libjpeg reads.
const LONGEST_SIDE: usize = 65_500;
/// One segment, less its length and its name.
const LONGEST_EXIF: usize = 65_535 - 8;

pub(crate) fn decode(bytes: &[u8]) -> io::Result<Picture<'static>> {
    let mut general = JpegDecoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let (width, height) = general.dimensions();
    let header = Header::read(&mut general, read_segments(bytes)?)?;
    // The general codec gives RGB, which would have to be copied.
    let options =
        DecoderOptions::default().set_strict_mode(false).jpeg_set_out_colorspace(ColorSpace::RGBA);
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut direct = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    direct.decode_headers().map_err(Error::other)?;
    if direct.input_colorspace() != Some(ColorSpace::YCbCr) {
        return header.still(general);
    }
    let mut samples = vec![0; 4 * width as usize * height as usize];
    foldwork_data::prefer_large_pages(&mut samples);
    direct.decode_into(&mut samples).map_err(Error::other)?;
    header.with_samples(width, height, Samples::U8(samples.into()))
}

/// The resolution and the subsampling, from the segments before the first scan.
fn read_segments(bytes: &[u8]) -> io::Result<Metadata> {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let (mut rest, mut metadata) = (&bytes[2..], Metadata::default());
    while let &[0xff, marker, high, low, ref body @ ..] = rest
        && marker != START_OF_SCAN
    {
        match (marker, body) {
            (0xe0, &[b'J', b'F', b'I', b'F', 0, _, _, unit @ 0..=2, a, b, c, d, ..]) => {
                let density = [[a, b], [c, d]].map(|bytes| u16::from_be_bytes(bytes).into());
                let unit = [Unit::None, Unit::Inch, Unit::Centimetre][usize::from(unit)];
                metadata.resolution = Resolution::new(density, unit)
                    .filter(|_| unit != Unit::None || [a, b] != [c, d]);
            }
            (0xc0..=0xc2, &[_, _, _, _, _, 3, _, luma, _, _, chroma, ..]) => {
                let ratio = |shift: u8| ((luma >> shift) & 15) / ((chroma >> shift) & 15).max(1);
                metadata.own = Own::Jpeg([ratio(4), ratio(0)]);
            }
            _ => {}
        }
        let length = if marker == 0xff { 1 } else { 2 + u16::from_be_bytes([high, low]) as usize };
        rest = rest.get(length..).unwrap_or_default();
    }
    // The decoder paints missing rows grey and says nothing. A thumbnail's end marker lies before `rest`.
    if !rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE) {
        return Err(Error::other("the JPEG file is truncated"));
    }
    Ok(metadata)
}

pub(crate) fn encode(picture: &Picture, options: WriterOptions) -> io::Result<Vec<u8>> {
    if picture.width.max(picture.height) > LONGEST_SIDE {
        return Err(Error::other(format!("a JPEG has at most {LONGEST_SIDE} pixels on a side")));
    }
    let (mut samples, metadata) = (picture.shallow(), &picture.metadata);
    if !all(&samples, |pixel| pixel[3] == u8::MAX) {
        let advice = "the result has transparency, which a JPEG cannot hold; write a .png, or give --back '#ffffff' to lay it on that colour";
        flatten(samples.to_mut(), options.background.ok_or_else(|| Error::other(advice))?);
    }
    let is_grey = metadata.channels.is_grey() && all(&samples, |[r, g, b, _]| (r == g) & (g == b));

    let (format, sampling) = match metadata.own {
        _ if is_grey => {
            samples = Channels { colour: Colour::Grey, has_alpha: false }.pack(&samples).into();
            (PixelFormat::Grayscale, Subsampling::S444)
        }
        Own::Jpeg([2, 2]) => (PixelFormat::Rgba, Subsampling::S420),
        Own::Jpeg([2, 1]) => (PixelFormat::Rgba, Subsampling::S422),
        _ => (PixelFormat::Rgba, Subsampling::S444),
    };
    let encoder =
        Encoder::new(&samples, picture.width, picture.height, format).force_baseline(true);
    let mut encoder = encoder.quality(options.quality.unwrap_or(QUALITY)).subsampling(sampling);
    if let Some(Resolution { density, unit }) = metadata.resolution.map(Resolution::in_round_unit) {
        let [across, down] = density.map(|each| each.round().max(1.0) as u16);
        encoder = encoder.density(unit as u8, across, down);
    }
    match &metadata.exif {
        Some(exif) if exif.len() > LONGEST_EXIF => {
            return Err(Error::other(
                "the EXIF block is too long for a JPEG; write a .png or a .tiff",
            ));
        }
        Some(exif) => encoder = encoder.exif_data(exif),
        None => {}
    }
    let encoder = metadata.profile_for(is_grey).into_iter().fold(encoder, Encoder::icc_profile);
    encoder.encode().map_err(Error::other)
}

fn flatten(samples: &mut [u8], background: [u8; 3]) {
    for [colour @ .., alpha] in samples.as_chunks_mut::<4>().0 {
        for (channel, behind) in colour.iter_mut().zip(background) {
            let [own, behind, alpha] = [*channel, behind, *alpha].map(u32::from);
            *channel = ((own * alpha + behind * (255 - alpha) + 127) / 255) as u8;
        }
    }
}
