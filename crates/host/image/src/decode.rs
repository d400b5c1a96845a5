//! Reads a file's pictures, one at a time.

use crate::layout::{Channels, Colour};
use crate::{Metadata, Picture, Samples, bmp, gif, jpeg, npy, png, tiff};
use codecs::codecs::webp::WebPDecoder;
use codecs::metadata::{LoopCount, Orientation};
use codecs::{
    AnimationDecoder, DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, Limits,
};
use foldwork_data::Location;
use foldwork_data::guard;
use std::io::{self, Cursor, Error};
use std::iter;
use std::ops::Deref;
use std::path::Path;

/// 16384 by 16384.
pub const MAX_PIXELS: u64 = 1 << 28;

pub(crate) type Pictures<'a> = Box<dyn Iterator<Item = io::Result<Picture<'static>>> + 'a>;

/// An image file that is open.
pub struct Source(Contents);

enum Contents {
    /// It is mapped only while it is read, since it is as large as its picture.
    Array(Location),
    Encoded(Box<dyn Deref<Target = [u8]>>),
}

impl Source {
    /// Opens a file, or standard input for `-`. The contents tell the format, except for `.npy`.
    pub fn open(path: &Path) -> io::Result<Source> {
        let location = Location { path: path.to_owned(), column: None };
        if !npy::is_named(path) {
            return Ok(Source(Contents::Encoded(Box::new(foldwork_data::contents(&location)?))));
        }
        Ok(Source(Contents::Array(location)))
    }

    /// Each page or frame, upright and whole. There is at least one, or an error; an error is the last.
    pub fn pictures(&self) -> impl Iterator<Item = io::Result<Picture<'static>>> {
        match &self.0 {
            Contents::Array(location) => Box::new(iter::once(npy::read(location))),
            Contents::Encoded(bytes) => pictures(bytes),
        }
    }
}

/// Reads a file that has one picture.
pub fn read(path: &Path) -> io::Result<Picture<'static>> {
    let source = Source::open(path)?;
    match <[_; 1]>::try_from(source.pictures().take(2).collect::<io::Result<Vec<_>>>()?) {
        Ok([picture]) => Ok(picture),
        Err(_) => Err(Error::other("it has several pages or frames, where one image is needed")),
    }
}

/// Decodes a file's first picture.
pub fn decode(bytes: &[u8]) -> io::Result<Picture<'static>> {
    pictures(bytes).next().unwrap_or_else(|| Err(truncated()))
}

/// How many pixels [`decode`] would give, from the header alone.
pub fn count_pixels(bytes: &[u8]) -> io::Result<u64> {
    let (width, height) = guard(|| match format(bytes)? {
        ImageFormat::Tiff => tiff::dimensions(bytes),
        format => codecs::ImageReader::with_format(Cursor::new(bytes), format)
            .into_dimensions()
            .map_err(damaged),
    })?;
    check_size(width as usize, height as usize).map(|()| u64::from(width) * u64::from(height))
}

fn pictures(bytes: &[u8]) -> Pictures<'_> {
    let mut opened =
        Some(guard(|| open(bytes)).unwrap_or_else(|error| Box::new(iter::once(Err(error)))));
    let mut is_first = true;
    Box::new(iter::from_fn(move || {
        let mut rest = opened.take()?;
        let next = guard(|| rest.next().transpose()).transpose();
        opened = matches!(next, Some(Ok(_))).then_some(rest);
        let was_first = std::mem::take(&mut is_first);
        next.or_else(|| was_first.then(|| Err(truncated())))
    }))
}

fn format(bytes: &[u8]) -> io::Result<ImageFormat> {
    if tiff::Directories::of(bytes).is_some() {
        return Ok(ImageFormat::Tiff);
    }
    let format = codecs::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    format.ok_or_else(|| Error::other("this is not a PNG, JPEG, WebP, TIFF, GIF or BMP image"))
}

fn open(bytes: &[u8]) -> io::Result<Pictures<'_>> {
    let one = |picture| -> Pictures { Box::new(iter::once(Ok(picture))) };
    match format(bytes)? {
        ImageFormat::Tiff => tiff::decode(bytes),
        ImageFormat::Png => png::decode(bytes),
        ImageFormat::Gif => gif::decode(bytes),
        ImageFormat::Jpeg => jpeg::decode(bytes).map(one),
        ImageFormat::WebP => {
            let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(damaged)?;
            let header = Header::read(&mut decoder, Metadata::default())?;
            if decoder.has_animation() {
                Ok(header.frames(decoder))
            } else {
                header.still(decoder).map(one)
            }
        }
        _ => bmp::decode(bytes).map(one),
    }
}

/// What is known before the pixels.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) metadata: Metadata,
    pub(crate) orientation: Orientation,
}

impl Header {
    /// Checks the size, and adds what the general codecs know to `metadata`.
    pub(crate) fn read(
        decoder: &mut impl ImageDecoder,
        mut metadata: Metadata,
    ) -> io::Result<Header> {
        let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
        let sample = usize::from(colour.bytes_per_pixel() / colour.channel_count());
        check_room(
            width as usize,
            height as usize,
            usize::from(colour.bytes_per_pixel()) + 4 * sample,
        )?;
        let mut limits = Limits::default();
        limits.max_alloc = Some(16 * MAX_PIXELS);
        decoder.set_limits(limits).map_err(damaged)?;
        let has_alpha = colour.has_alpha();
        metadata.channels = Channels {
            colour: if colour.has_color() { Colour::Rgb } else { Colour::Grey },
            has_alpha,
        };
        // Damaged metadata is no reason to refuse the pixels.
        metadata.profile = decoder.icc_profile().ok().flatten();
        let exif = metadata.exif.take().or_else(|| decoder.exif_metadata().ok().flatten());
        let orientation = exif.map_or(Orientation::NoTransforms, |block| metadata.set_exif(&block));
        Ok(Header { metadata, orientation })
    }

    pub(crate) fn still(self, decoder: impl ImageDecoder) -> io::Result<Picture<'static>> {
        Ok(self.upright(DynamicImage::from_decoder(decoder).map_err(damaged)?))
    }

    pub(crate) fn frames<'a>(mut self, decoder: impl AnimationDecoder<'a>) -> Pictures<'a> {
        if let LoopCount::Finite(plays) = decoder.loop_count() {
            self.metadata.timing.plays = plays.get();
        }
        Box::new(decoder.into_frames().map(move |frame| {
            let (frame, mut header) = (frame.map_err(damaged)?, self.clone());
            let (milliseconds, parts) = frame.delay().numer_denom_ms();
            header.metadata.timing.delay = Some((milliseconds, parts.saturating_mul(1000)));
            Ok(header.upright(frame.into_buffer().into()))
        }))
    }

    /// Takes RGBA samples that fill the size.
    pub(crate) fn with_samples(
        self,
        width: u32,
        height: u32,
        samples: Samples,
    ) -> io::Result<Picture<'static>> {
        let image = match samples {
            Samples::U8(all) => {
                ImageBuffer::from_raw(width, height, all.into_owned()).map(DynamicImage::ImageRgba8)
            }
            Samples::U16(all) => ImageBuffer::from_raw(width, height, all.into_owned())
                .map(DynamicImage::ImageRgba16),
        };
        Ok(self.upright(image.ok_or_else(truncated)?))
    }

    fn upright(self, mut image: DynamicImage) -> Picture<'static> {
        let Header { mut metadata, orientation } = self;
        image.apply_orientation(orientation);
        if let Some(resolution) = metadata.resolution.as_mut().filter(|_| orientation.to_exif() > 4)
        {
            resolution.density.reverse();
        }
        let (width, height) = (image.width() as usize, image.height() as usize);
        let samples = if image.color().bytes_per_pixel() == image.color().channel_count() {
            Samples::U8(image.into_rgba8().into_raw().into())
        } else {
            Samples::U16(image.into_rgba16().into_raw().into())
        };
        Picture { width, height, samples, metadata }
    }
}

pub(crate) fn truncated() -> Error {
    Error::other("the image file is truncated or damaged")
}

pub(crate) fn damaged(error: ImageError) -> Error {
    match error {
        ImageError::IoError(_) => truncated(),
        other => Error::other(other),
    }
}

/// The codecs abort when memory runs out, so what they will need is asked for first.
pub(crate) fn check_room(width: usize, height: usize, pixel_bytes: usize) -> io::Result<()> {
    check_size(width, height)?;
    Vec::<u8>::new().try_reserve_exact(width * height * pixel_bytes).map_err(|_| {
        Error::other(format!("there is not enough memory for an image of {width} by {height}"))
    })
}

pub(crate) fn check_size(width: usize, height: usize) -> io::Result<()> {
    match (width as u64).saturating_mul(height as u64) {
        0 => Err(Error::other("the image has no pixels")),
        1..=MAX_PIXELS => Ok(()),
        _ => Err(Error::other(format!(
            "the image is {width} by {height}, and the limit is {MAX_PIXELS} pixels"
        ))),
    }
}
