use crate::{Picture, Samples, is_npy, tiff};
use codecs::codecs::{bmp, jpeg, png, webp};
use codecs::{ExtendedColorType, ImageEncoder, ImageFormat};
use foldwork_data::Output;
use std::borrow::Cow;
use std::io::{self, Cursor, Error, Write};
use std::path::Path;

const JPEG_QUALITY: u8 = 95;

/// Writes atomically, in the format that the extension names; `-` is a PNG on standard output.
///
/// JPEG, WebP and BMP keep 8 bits a sample. JPEG has no alpha, so the picture is laid over white.
pub fn write(path: &Path, picture: &Picture) -> io::Result<()> {
    let Some(format) = format(path)? else {
        let (bytes, element) = picture.bytes();
        let mut output = Output::to_file(path, &picture.shape(), element)?;
        output.bytes_mut().copy_from_slice(bytes);
        return output.finish().map(drop);
    };
    let mut file = Cursor::new(Vec::new());
    match format {
        ImageFormat::Tiff => tiff::encode(picture, &mut file).map_err(Error::other),
        _ => encode(picture, format, &mut file).map_err(Error::other),
    }?;
    let bytes = file.into_inner();
    if path == Path::new("-") {
        return io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush());
    }
    foldwork_cleanup::write(path, &bytes)
}

/// Says, before any work is done, whether [`write()`] knows the path's extension.
pub fn check_format(path: &Path) -> io::Result<()> {
    format(path).map(drop)
}

/// `None` stands for `.npy`.
fn format(path: &Path) -> io::Result<Option<ImageFormat>> {
    match ImageFormat::from_path(path) {
        Ok(format) if format.writing_enabled() => Ok(Some(format)),
        _ if is_npy(path) => Ok(None),
        _ if path == Path::new("-") || foldwork_cleanup::is_stream(path) => {
            Ok(Some(ImageFormat::Png))
        }
        _ => {
            Err(Error::other("an image's name must end in .png, .jpg, .webp, .tiff, .bmp or .npy"))
        }
    }
}

fn encode(picture: &Picture, format: ImageFormat, mut file: impl Write) -> codecs::ImageResult<()> {
    let narrow = || match &picture.samples {
        Samples::U8(samples) => Cow::from(&**samples),
        Samples::U16(samples) => samples.iter().map(|sample| (sample >> 8) as u8).collect(),
    };
    let (samples, layout) = match (&picture.samples, format) {
        (_, ImageFormat::Jpeg) => (over_white(&narrow()).into(), ExtendedColorType::Rgb8),
        (Samples::U16(_), ImageFormat::Png) => {
            (picture.bytes().0.into(), ExtendedColorType::Rgba16)
        }
        _ => (narrow(), ExtendedColorType::Rgba8),
    };
    let frame = Frame { picture, samples: &samples, layout };
    match format {
        ImageFormat::Jpeg => {
            frame.give(jpeg::JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY))
        }
        ImageFormat::WebP => frame.give(webp::WebPEncoder::new_lossless(&mut file)),
        ImageFormat::Bmp => frame.give(bmp::BmpEncoder::new(&mut file)),
        _ => frame.give(png::PngEncoder::new(&mut file)),
    }
}

struct Frame<'a> {
    picture: &'a Picture<'a>,
    samples: &'a [u8],
    layout: ExtendedColorType,
}

impl Frame<'_> {
    fn give(self, mut encoder: impl ImageEncoder) -> codecs::ImageResult<()> {
        if let Some(profile) = &self.picture.profile {
            // Not every format has room for one.
            let _ = encoder.set_icc_profile(profile.clone());
        }
        let (width, height) = (self.picture.width as u32, self.picture.height as u32);
        encoder.write_image(self.samples, width, height, self.layout)
    }
}

fn over_white(rgba: &[u8]) -> Vec<u8> {
    let blend = |&[red, green, blue, alpha]: &[u8; 4]| {
        [red, green, blue]
            .map(|c| 255 - ((u32::from(255 - c) * u32::from(alpha) + 127) / 255) as u8)
    };
    rgba.as_chunks().0.iter().flat_map(blend).collect()
}
