use crate::{Picture, Samples, is_npy, tiff};
use codecs::metadata::Orientation;
use codecs::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use foldwork_data::{Array, Element, Location, Wanted};
use std::io::{self, Cursor, Error};
use std::path::Path;

/// 16384 by 16384.
pub const MAX_PIXELS: u64 = 1 << 28;

/// Reads a file, or standard input for `-`. The contents tell the format, except for `.npy`.
pub fn read(path: &Path) -> io::Result<Picture<'static>> {
    let location = Location { path: path.to_owned(), column: None };
    if !is_npy(path) {
        return decode(&foldwork_data::contents(&location)?);
    }
    let loaded = foldwork_data::read(&[location], Wanted { rank: 3, ..Wanted::default() });
    from_array(&loaded.map_err(|error| Error::other(error.message))?.array)
}

/// Decodes an image, and turns it upright by its EXIF tag.
pub fn decode(bytes: &[u8]) -> io::Result<Picture<'static>> {
    let mut decoder = open(bytes)?;
    // Damaged metadata is no reason to refuse the pixels.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let is_rgb = |profile: &Vec<u8>| profile.get(16..20) == Some(b"RGB ");
    let profile = decoder.icc_profile().ok().flatten().filter(is_rgb);
    check_memory(&decoder, orientation)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    let (width, height) = (image.width() as usize, image.height() as usize);
    let mut samples = if image.color().bytes_per_pixel() == image.color().channel_count() {
        Samples::U8(image.into_rgba8().into_raw().into())
    } else {
        Samples::U16(image.into_rgba16().into_raw().into())
    };
    if tiff::is_premultiplied(bytes) {
        match &mut samples {
            Samples::U8(samples) => tiff::straighten(samples.to_mut(), u8::MAX),
            Samples::U16(samples) => tiff::straighten(samples.to_mut(), u16::MAX),
        }
    }
    Ok(Picture { width, height, samples, profile })
}

/// How many pixels [`decode`] would give, from the header alone.
pub fn count_pixels(bytes: &[u8]) -> io::Result<u64> {
    let (width, height) = open(bytes)?.dimensions();
    Ok(u64::from(width) * u64::from(height))
}

fn open(bytes: &[u8]) -> io::Result<impl ImageDecoder> {
    let is_big = tiff::BIG_SIGNATURES.iter().any(|start| bytes.starts_with(start));
    let format = codecs::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.or(is_big.then_some(ImageFormat::Tiff));
    let format =
        format.ok_or_else(|| Error::other("this is not a PNG, JPEG, WebP, TIFF or BMP image"))?;
    if format == ImageFormat::Jpeg && !jpeg_is_whole(bytes) {
        return Err(Error::other("the JPEG file is truncated"));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(16 * MAX_PIXELS);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(|error| match error {
        ImageError::Unsupported(_) if format == ImageFormat::Tiff => Error::other(format!(
            "this kind of TIFF cannot be read; save it as RGB or RGBA of 8 or 16 bits, or as a PNG ({error})"
        )),
        other => damaged(other),
    })?;
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize)?;
    Ok(decoder)
}

fn damaged(error: ImageError) -> Error {
    match error {
        ImageError::IoError(_) => Error::other("the image file is truncated or damaged"),
        other => Error::other(other),
    }
}

/// The codecs abort when memory runs out, so what they will need is asked for first.
fn check_memory(decoder: &impl ImageDecoder, orientation: Orientation) -> io::Result<()> {
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let sample = if colour.bytes_per_pixel() == colour.channel_count() { 1 } else { 2 };
    let (own, rgba) = (decoder.total_bytes(), u64::from(width) * u64::from(height) * 4 * sample);
    let is_copied = own != rgba || orientation != Orientation::NoTransforms;
    let needed = usize::try_from(own + if is_copied { own.max(rgba) } else { 0 });
    Vec::<u8>::new().try_reserve_exact(needed.unwrap_or(usize::MAX)).map_err(|_| {
        Error::other(format!("there is not enough memory for an image of {width} by {height}"))
    })
}

fn check_size(width: usize, height: usize) -> io::Result<()> {
    match (width as u64).saturating_mul(height as u64) {
        0 => Err(Error::other("the image has no pixels")),
        1..=MAX_PIXELS => Ok(()),
        _ => Err(Error::other(format!(
            "the image is {width} by {height}, and the limit is {MAX_PIXELS} pixels"
        ))),
    }
}

/// The decoder paints missing rows grey and says nothing, so look for the end marker. The segments
/// before the first scan are stepped over, as a thumbnail in one has an end marker of its own.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    let mut rest = &bytes[2..];
    while let &[0xff, marker, high, low, ..] = rest
        && marker != START_OF_SCAN
    {
        let length = if marker == 0xff { 1 } else { 2 + u16::from_be_bytes([high, low]) as usize };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE)
}

fn from_array(array: &Array) -> io::Result<Picture<'static>> {
    let (height, width, channels) = match *array.shape() {
        [height, width] => (height, width, 1),
        [height, width, channels @ (1 | 3 | 4)] => (height, width, channels),
        ref shape => {
            return Err(Error::other(format!(
                "an image has the shape height x width x 4 (or 3, or 1), not {shape:?}"
            )));
        }
    };
    check_size(width, height)?;
    let samples = match array.encoding().element {
        Element::U8 => Samples::U8(to_rgba(array.bytes(), channels, u8::MAX, u8::from).into()),
        Element::U16 => {
            let order = if array.encoding().swapped { u16::swap_bytes } else { u16::from };
            let samples = array.bytes().as_chunks().0;
            let native = |bytes| order(u16::from_ne_bytes(bytes));
            Samples::U16(to_rgba(samples, channels, [u8::MAX; 2], native).into())
        }
        other => return Err(Error::other(format!("an image holds uint8 or uint16, not {other}"))),
    };
    Ok(Picture { width, height, samples, profile: None })
}

fn to_rgba<T: Copy, U>(samples: &[T], channels: usize, opaque: T, read: impl Fn(T) -> U) -> Vec<U> {
    let widen = |pixel: &[T]| match *pixel {
        [red, green, blue] => [red, green, blue, opaque],
        _ => [pixel[0], pixel[0], pixel[0], opaque],
    };
    if channels == 4 {
        samples.iter().copied().map(read).collect()
    } else {
        samples.chunks(channels).flat_map(widen).map(read).collect()
    }
}
