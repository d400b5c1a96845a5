//! Writes pictures to a file, in the format that its name asks for.

use crate::layout::Channels;
use crate::{MAX_PIXELS, Picture, bmp, gif, jpeg, npy, png, tiff};
use codecs::codecs::webp::WebPEncoder;
use codecs::{ExtendedColorType, ImageEncoder, ImageFormat};
use foldwork_data::guard;
use std::io::{self, Error, Write};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default)]
pub struct WriterOptions {
    /// A JPEG's, from 1 to 100.
    pub quality: Option<u8>,
    /// The red, green and blue on which a JPEG lays what is transparent. Without it, that is refused.
    pub background: Option<[u8; 3]>,
}

/// Takes a file's pages or frames. The file appears only with the last, and whole.
pub struct Writer<'a> {
    path: &'a Path,
    format: Format,
    options: WriterOptions,
    /// The pages or frames so far, each as far encoded as it can be alone.
    pages: Vec<tiff::Page>,
    gif_frames: Vec<gif::Frame>,
    png_frames: Vec<Picture<'static>>,
    /// The size of an animation's first frame, and the pixels of all so far.
    size: Option<(usize, usize)>,
    pixels: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Png,
    Jpeg,
    WebP,
    Tiff,
    Gif,
    Bmp,
    Npy,
}

/// Writes one picture with the default options.
pub fn write(path: &Path, picture: &Picture) -> io::Result<()> {
    Writer::new(path, WriterOptions::default())?.finish(picture)
}

/// Says, before any work is done, whether a [`Writer`] knows the path's extension.
pub fn check_format(path: &Path) -> io::Result<()> {
    format(path).map(drop)
}

fn format(path: &Path) -> io::Result<Format> {
    Ok(match ImageFormat::from_path(path) {
        Ok(ImageFormat::Png) => Format::Png,
        Ok(ImageFormat::Jpeg) => Format::Jpeg,
        Ok(ImageFormat::WebP) => Format::WebP,
        Ok(ImageFormat::Tiff) => Format::Tiff,
        Ok(ImageFormat::Gif) => Format::Gif,
        Ok(ImageFormat::Bmp) => Format::Bmp,
        _ if npy::is_named(path) => Format::Npy,
        _ if path == Path::new("-") || foldwork_cleanup::is_stream(path) => Format::Png,
        _ => {
            return Err(Error::other(
                "an image's name must end in .png, .jpg, .webp, .tiff, .gif, .bmp or .npy",
            ));
        }
    })
}

impl<'a> Writer<'a> {
    /// `-` is a PNG on standard output.
    pub fn new(path: &'a Path, options: WriterOptions) -> io::Result<Writer<'a>> {
        let (pages, gif_frames, png_frames) = Default::default();
        Ok(Writer {
            path,
            format: format(path)?,
            options,
            pages,
            gif_frames,
            png_frames,
            size: None,
            pixels: 0,
        })
    }

    /// Takes a picture that is not the last.
    pub fn push(&mut self, picture: &Picture) -> io::Result<()> {
        match self.format {
            Format::Tiff => self.pages.push(guard(|| tiff::Page::new(picture))?),
            Format::Gif => {
                self.check_frame(picture)?;
                self.gif_frames.push(guard(|| gif::Frame::new(picture))?);
            }
            Format::Png => {
                self.check_frame(picture)?;
                self.png_frames.push(picture.to_static());
            }
            _ => {
                return Err(Error::other(
                    "the image has several pages or frames, and they can be written only to .png, .gif or .tiff",
                ));
            }
        }
        Ok(())
    }

    /// Takes the last picture, which may be the only one, and writes the file.
    pub fn finish(mut self, last: &Picture) -> io::Result<()> {
        let bytes = match self.format {
            Format::Npy => return npy::write(self.path, last),
            Format::Tiff => self.push(last).and_then(|()| guard(|| tiff::encode(&self.pages))),
            Format::Gif => self.push(last).and_then(|()| guard(|| gif::encode(&self.gif_frames))),
            Format::Png => {
                self.check_frame(last)?;
                guard(|| png::encode(&self.png_frames.iter().chain([last]).collect::<Vec<_>>()))
            }
            Format::Jpeg => guard(|| jpeg::encode(last, self.options)),
            Format::WebP => guard(|| encode_webp(last)),
            Format::Bmp => guard(|| bmp::encode(last)),
        }?;
        if self.path == Path::new("-") {
            return io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush());
        }
        foldwork_cleanup::write(self.path, &bytes)
    }

    fn check_frame(&mut self, picture: &Picture) -> io::Result<()> {
        let size = (picture.width, picture.height);
        self.pixels += (size.0 * size.1) as u64;
        if *self.size.get_or_insert(size) != size {
            Err(Error::other("the pages differ in size, so they can be written only to .tiff"))
        } else if self.pixels > 4 * MAX_PIXELS {
            Err(Error::other(format!(
                "the frames together pass the limit of {} pixels; write them to .tiff",
                4 * MAX_PIXELS
            )))
        } else {
            Ok(())
        }
    }
}

fn encode_webp(picture: &Picture) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = WebPEncoder::new_lossless(&mut file);
    if let Some(profile) = picture.metadata.profile_for(false) {
        encoder.set_icc_profile(profile.to_vec()).map_err(Error::other)?;
    }
    if let Some(exif) = &picture.metadata.exif {
        encoder.set_exif_metadata(exif.clone()).map_err(Error::other)?;
    }
    give(picture, Channels::of(picture).without_packing(), encoder)?;
    Ok(file)
}

pub(crate) fn give(
    picture: &Picture,
    channels: Channels,
    encoder: impl ImageEncoder,
) -> io::Result<()> {
    use ExtendedColorType::{L8, La8, Rgb8, Rgba8};
    let (samples, colour) =
        (channels.pack(&picture.shallow()), [L8, La8, Rgb8, Rgba8][channels.count() - 1]);
    encoder
        .write_image(&samples, picture.width as u32, picture.height as u32, colour)
        .map_err(Error::other)
}
