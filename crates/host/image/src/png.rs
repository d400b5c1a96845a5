//! PNG, still and animated.

use crate::decode::{Header, Pictures, damaged};
use crate::layout::{Channels, Colour, index};
use crate::metadata::{Own, Resolution, Unit};
use crate::{Metadata, Picture, Samples};
use codecs::codecs::png::PngDecoder;
use png::chunk::ChunkType;
use png::{BitDepth, ColorType, Compression, Encoder, Info, PixelDimensions};
use std::borrow::Cow;
use std::io::{self, Cursor, Error};
use std::iter;

/// The chunks that stay true when the pixels change.
const KEPT: [&[u8; 4]; 10] =
    [b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"oFFs", b"sCAL", b"tEXt", b"zTXt", b"iTXt"];

pub(crate) fn decode(bytes: &[u8]) -> io::Result<Pictures<'_>> {
    let open = || PngDecoder::new(Cursor::new(bytes)).map_err(damaged);
    let mut decoder = open()?;
    let mut header = Header::read(&mut decoder, read_chunks(bytes))?;
    // The decoder has expanded these.
    match bytes[24..26] {
        [1, 0] => header.metadata.channels.colour = Colour::Bilevel,
        [_, 3] => header.metadata.channels.colour = Colour::Palette,
        _ => {}
    }
    if !decoder.is_apng().map_err(damaged)? {
        return Ok(Box::new(iter::once(header.still(decoder))));
    } else if bytes[24] == 16 {
        return Err(Error::other(
            "an animated PNG of 16 bits cannot be read; save its frames as a TIFF",
        ));
    }
    let frames = header.clone().frames(decoder.apng().map_err(damaged)?);
    header.metadata.timing.is_poster = true;
    let first = chunks(bytes).map(|(name, _)| name).find(|name| name == b"IDAT" || name == b"fcTL");
    let poster = (first == Some(*b"IDAT")).then(|| header.still(open()?));
    Ok(Box::new(poster.into_iter().chain(frames)))
}

fn chunks(file: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    let mut rest = &file[8..];
    iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        rest = after.get(4..)?;
        Some((*name, data))
    })
}

fn read_chunks(file: &[u8]) -> Metadata {
    let (mut metadata, mut kept) = (Metadata::default(), Vec::new());
    for (name, data) in chunks(file) {
        match (&name, data.as_chunks()) {
            (b"pHYs", (&[across, down], &[unit])) => {
                let density = [across, down].map(u32::from_be_bytes);
                let shape = || Resolution::new(density.map(f64::from), Unit::None);
                metadata.resolution =
                    if unit == 1 { Resolution::from_per_metre(density) } else { shape() };
            }
            (b"eXIf", _) => metadata.exif = Some(data.to_vec()),
            // These may hold a thumbnail or a turn, which would no longer be true.
            _ if data.starts_with(b"XML:com.adobe.xmp\0") || data.starts_with(b"Raw profile") => {}
            _ if KEPT.contains(&&name) => kept.push((name, data.to_vec())),
            _ => {}
        }
    }
    Metadata { own: Own::Png(kept), ..metadata }
}

/// The frames are of one size.
pub(crate) fn encode(frames: &[&Picture]) -> io::Result<Vec<u8>> {
    let (first, last) = (frames[0], frames[frames.len() - 1]);
    let each = frames.iter().map(|frame| Channels::of(frame));
    let channels = each.reduce(|a, b| Channels {
        colour: if a.colour == b.colour {
            a.colour
        } else {
            a.without_packing().colour.max(b.without_packing().colour)
        },
        has_alpha: a.has_alpha || b.has_alpha,
    });
    let channels = channels.unwrap_or_default();
    let may_index = channels.colour == Colour::Palette && frames.len() == 1;
    let indexed = may_index.then(|| index(&first.shallow())).flatten();
    let is_deep = frames.iter().any(|frame| matches!(frame.samples, Samples::U16(_)));

    let mut info = describe(first, channels, is_deep);
    if let Some((palette, _)) = &indexed {
        info.color_type = ColorType::Indexed;
        info.palette = Some(palette.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect());
        info.trns = channels.has_alpha.then(|| palette.iter().map(|colour| colour[3]).collect());
    }
    let mut file = Vec::new();
    let mut encoder = Encoder::with_info(&mut file, info)?;
    // The fast compressor is made for photographs, and does badly on flat colours.
    let is_flat = indexed.is_some() || channels.colour == Colour::Bilevel;
    encoder.set_compression(if is_flat { Compression::Balanced } else { Compression::Fast });
    let has_poster = first.metadata.timing.is_poster;
    if frames.len() > 1 {
        encoder.set_animated(
            (frames.len() - usize::from(has_poster)) as u32,
            last.metadata.timing.plays,
        )?;
        encoder.set_sep_def_img(has_poster)?;
    }
    let mut writer = encoder.write_header()?;
    if let Own::Png(kept) = &first.metadata.own {
        kept.iter().try_for_each(|(name, data)| writer.write_chunk(ChunkType(*name), data))?;
    }
    for frame in frames {
        if frames.len() > 1 {
            let (numerator, denominator) = delay(frame.metadata.timing.delay.unwrap_or((1, 10)));
            writer.set_frame_delay(numerator, denominator)?;
        }
        match &indexed {
            Some((_, indices)) => writer.write_image_data(indices)?,
            None => writer.write_image_data(&pack(frame, channels, is_deep))?,
        }
    }
    writer.finish()?;
    Ok(file)
}

fn describe<'a>(picture: &'a Picture, channels: Channels, is_deep: bool) -> Info<'a> {
    use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let (mut info, metadata) =
        (Info::with_size(picture.width as u32, picture.height as u32), &picture.metadata);
    info.color_type = [Grayscale, GrayscaleAlpha, Rgb, Rgba][channels.count() - 1];
    info.bit_depth = match channels.colour {
        _ if is_deep => BitDepth::Sixteen,
        Colour::Bilevel => BitDepth::One,
        _ => BitDepth::Eight,
    };
    info.icc_profile = metadata.profile_for(channels.is_grey()).map(Cow::from);
    info.exif_metadata = metadata.exif.as_deref().map(Cow::from);
    info.pixel_dims = metadata.resolution.map(|resolution| {
        let [xppu, yppu] = resolution.per_metre();
        let unit =
            if resolution.unit == Unit::None { png::Unit::Unspecified } else { png::Unit::Meter };
        PixelDimensions { xppu, yppu, unit }
    });
    info
}

/// The same seconds in numbers of 16 bits, or nearly.
fn delay((numerator, denominator): (u32, u32)) -> (u16, u16) {
    let (mut divisor, mut rest) = (denominator.max(1), numerator);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    let divisor = divisor.max(numerator.max(denominator).div_ceil(u16::MAX.into()));
    ((numerator / divisor) as u16, (denominator / divisor).max(1) as u16)
}

fn pack<'a>(picture: &'a Picture, channels: Channels, is_deep: bool) -> Cow<'a, [u8]> {
    match &picture.samples {
        Samples::U16(samples) => {
            channels.pack(samples).into_iter().flat_map(u16::to_be_bytes).collect()
        }
        Samples::U8(samples) if is_deep => {
            channels.pack(samples).into_iter().flat_map(|byte| [byte; 2]).collect()
        }
        Samples::U8(samples) if channels.colour == Colour::Bilevel => {
            let byte = |eight: &[u8]| {
                eight.iter().step_by(4).zip(0..).map(|(level, n)| (level & 128) >> n).sum::<u8>()
            };
            samples.chunks(4 * picture.width).flat_map(|row| row.chunks(32).map(byte)).collect()
        }
        Samples::U8(samples) if channels.count() == 4 => Cow::from(&**samples),
        Samples::U8(samples) => channels.pack(samples).into(),
    }
}
