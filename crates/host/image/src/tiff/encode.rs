//! Writes a TIFF's pages: black and white as a fax, and all else deflated.

use super::Field;
use super::colour::Sample;
use crate::exif::{self, RESOLUTION_UNIT, X_RESOLUTION, Y_RESOLUTION};
use crate::layout::{Channels, Colour, index};
use crate::metadata::{Own, Unit};
use crate::{Metadata, Picture, Samples};
use flate2::write::ZlibEncoder;
use std::io::{self, Cursor, Error, Seek, Write};
use tiff::encoder::{DirectoryEncoder, TiffEncoder, TiffKind};
use tiff::tags::{CompressionMethod, PhotometricInterpretation, Tag, Type};
use tiff::{Directory, TiffResult};

/// About the samples of one strip.
const STRIP: usize = 1 << 18;

/// A picture, compressed.
pub(crate) struct Page {
    fields: Vec<Field>,
    strips: Vec<Vec<u8>>,
}

impl Page {
    pub(crate) fn new(picture: &Picture) -> io::Result<Page> {
        let (channels, metadata) = (Channels::of(picture), &picture.metadata);
        let mut page = Page { fields: descriptive_fields(metadata), strips: Vec::new() };
        let rows = (STRIP / channels.count()).div_ceil(picture.width).min(picture.height);
        for (tag, value) in [
            (Tag::ImageWidth, picture.width),
            (Tag::ImageLength, picture.height),
            (Tag::RowsPerStrip, rows),
        ] {
            page.fields.push(field(tag.to_u16(), Type::LONG, &[value as u32]));
        }
        let profile = metadata.profile_for(channels.is_grey());
        page.fields.extend(
            profile.map(|profile| field(Tag::IccProfile.to_u16(), Type::UNDEFINED, profile)),
        );
        match &picture.samples {
            Samples::U8(samples)
                if channels.colour == Colour::Bilevel
                    && let Ok(width) = picture.width.try_into() =>
            {
                page.fax(samples, width, rows)
            }
            Samples::U8(samples)
                if channels == Channels { colour: Colour::Palette, has_alpha: false }
                    && let Some((palette, indices)) = index(samples) =>
            {
                page.indexed(&palette, indices.chunks(rows * picture.width))?;
            }
            Samples::U8(samples) => page.deflate(samples, picture, channels, rows)?,
            Samples::U16(samples) => page.deflate(samples, picture, channels, rows)?,
        }
        Ok(page)
    }

    fn set(&mut self, tag: Tag, values: &[u16]) {
        self.fields.push(field(tag.to_u16(), Type::SHORT, values));
    }

    fn describe(
        &mut self,
        kind: PhotometricInterpretation,
        compression: CompressionMethod,
        bits: &[u16],
    ) {
        self.set(Tag::PhotometricInterpretation, &[kind.to_u16()]);
        self.set(Tag::Compression, &[compression.to_u16()]);
        self.set(Tag::SamplesPerPixel, &[bits.len() as u16]);
        self.set(Tag::BitsPerSample, bits);
    }

    fn fax(&mut self, samples: &[u8], width: u16, rows: usize) {
        self.describe(PhotometricInterpretation::WhiteIsZero, CompressionMethod::Fax4, &[1]);
        for strip in samples.chunks(4 * usize::from(width) * rows) {
            let mut encoder = fax::encoder::Encoder::new(fax::VecWriter::new());
            for row in strip.chunks(4 * usize::from(width)) {
                let colour =
                    |&level| if level == 0 { fax::Color::Black } else { fax::Color::White };
                let Ok(()) = encoder.encode_line(row.iter().step_by(4).map(colour), width);
            }
            let Ok(bits) = encoder.finish();
            self.strips.push(bits.finish());
        }
    }

    fn indexed<'a>(
        &mut self,
        palette: &[[u8; 4]],
        strips: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<()> {
        self.describe(PhotometricInterpretation::RGBPalette, CompressionMethod::Deflate, &[8]);
        let level =
            |n: usize| palette.get(n % 256).map_or(0, |colour| 257 * u16::from(colour[n / 256]));
        self.set(Tag::ColorMap, &(0..3 * 256).map(level).collect::<Vec<_>>());
        self.strips = strips.map(compress).collect::<io::Result<_>>()?;
        Ok(())
    }

    fn deflate<T: Sample>(
        &mut self,
        samples: &[T],
        picture: &Picture,
        channels: Channels,
        rows: usize,
    ) -> io::Result<()> {
        use PhotometricInterpretation::{BlackIsZero, RGB};
        let count = channels.count();
        let bits = vec![8 * size_of::<T>() as u16; count];
        self.describe(
            if channels.is_grey() { BlackIsZero } else { RGB },
            CompressionMethod::Deflate,
            &bits,
        );
        self.set(Tag::Predictor, &[tiff::tags::Predictor::Horizontal.to_u16()]);
        if channels.has_alpha {
            self.set(Tag::ExtraSamples, &[tiff::tags::ExtraSamples::UnassociatedAlpha.to_u16()]);
        }
        let is_planar = matches!(picture.metadata.own, Own::Tiff { is_planar: true, .. });
        let (planes, together) = if is_planar { (count, 1) } else { (1, count) };
        self.set(Tag::PlanarConfiguration, &[1 + u16::from(is_planar)]);
        for plane in 0..planes {
            for strip in samples.chunks(4 * picture.width * rows) {
                let levels: Vec<T> =
                    channels.pack(strip).into_iter().skip(plane).step_by(planes).collect();
                let mut steps = levels.clone();
                for (steps, row) in steps
                    .chunks_mut(picture.width * together)
                    .zip(levels.chunks(picture.width * together))
                {
                    let difference =
                        |a: T, b: T| T::clamped(a.into().wrapping_sub(b.into()) & T::FULL.into());
                    steps[together..]
                        .iter_mut()
                        .zip(row)
                        .for_each(|(step, &left)| *step = difference(*step, left));
                }
                self.strips.push(compress(bytemuck::cast_slice(&steps))?);
            }
        }
        Ok(())
    }
}

fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::new(3));
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}

fn field<T: bytemuck::Pod>(tag: u16, ty: Type, values: &[T]) -> Field {
    Field { tag, ty, bytes: bytemuck::cast_slice(values).to_vec(), inner: None }
}

fn descriptive_fields(metadata: &Metadata) -> Vec<Field> {
    let mut fields = match &metadata.own {
        Own::Tiff { fields, .. } => fields.clone(),
        _ => metadata.exif.as_deref().map(exif::fields).unwrap_or_default(),
    };
    // Fractions that are still right stay as they were written.
    if let Some(resolution) =
        metadata.resolution.filter(|&it| Some(it) != exif::resolution(&fields))
    {
        let resolution = resolution.in_round_unit();
        fields.retain(|field| ![X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT].contains(&field.tag));
        for (tag, density) in [X_RESOLUTION, Y_RESOLUTION].into_iter().zip(resolution.density) {
            let parts = if density.fract() == 0.0 || density > 4e5 { 1 } else { 10_000 };
            fields.push(field(
                tag,
                Type::RATIONAL,
                &[(density * f64::from(parts)).round() as u32, parts],
            ));
        }
        let unit: u16 = match resolution.unit {
            Unit::None => 1,
            Unit::Inch => 2,
            Unit::Centimetre => 3,
        };
        fields.push(field(RESOLUTION_UNIT, Type::SHORT, &[unit]));
    }
    fields
}

pub(crate) fn encode(pages: &[Page]) -> io::Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let size: usize = pages.iter().flat_map(|page| &page.strips).map(Vec::len).sum();
    let written = if size < 4_000_000_000 {
        TiffEncoder::new(&mut file).and_then(|encoder| write_pages(encoder, pages))
    } else {
        TiffEncoder::new_big(&mut file).and_then(|encoder| write_pages(encoder, pages))
    };
    written.map_err(Error::other)?;
    Ok(file.into_inner())
}

fn write_pages<K: TiffKind>(
    mut encoder: TiffEncoder<impl Write + Seek, K>,
    pages: &[Page],
) -> TiffResult<()> {
    for page in pages {
        let mut directory = write_fields(&mut encoder, &page.fields)?;
        let (mut starts, mut lengths) = (Vec::new(), Vec::new());
        for strip in &page.strips {
            starts.push(K::convert_offset(directory.write_data(&strip[..])?)?);
            lengths.push(K::convert_offset(strip.len() as u64)?);
        }
        align(&mut directory)?;
        directory.write_tag(Tag::StripOffsets, K::convert_slice(&starts))?;
        directory.write_tag(Tag::StripByteCounts, K::convert_slice(&lengths))?;
        directory.finish()?;
    }
    Ok(())
}

/// Starts a page's directory, after those that it leads to.
pub(crate) fn write_fields<'e, W: Write + Seek, K: TiffKind>(
    encoder: &'e mut TiffEncoder<W, K>,
    fields: &[Field],
) -> TiffResult<DirectoryEncoder<'e, W, K>> {
    let offsets = write_inner(encoder, fields)?;
    fill(encoder.image_directory()?, fields, offsets)
}

/// Gives the offset of each directory that a field leads to.
fn write_inner<K: TiffKind>(
    encoder: &mut TiffEncoder<impl Write + Seek, K>,
    fields: &[Field],
) -> TiffResult<Vec<(u16, K::OffsetType)>> {
    let mut offsets = Vec::new();
    for (tag, inner) in fields.iter().filter_map(|field| Some((field.tag, field.inner.as_ref()?))) {
        let deeper = write_inner(encoder, inner)?;
        offsets.push((
            tag,
            fill(encoder.extra_directory()?, inner, deeper)?.finish_with_offsets()?.offset,
        ));
    }
    Ok(offsets)
}

fn fill<'e, W: Write + Seek, K: TiffKind>(
    mut directory: DirectoryEncoder<'e, W, K>,
    fields: &[Field],
    offsets: Vec<(u16, K::OffsetType)>,
) -> TiffResult<DirectoryEncoder<'e, W, K>> {
    for field in fields.iter().filter(|field| field.inner.is_none()) {
        let mut one = Directory::empty();
        one.extend([(
            Tag::from_u16_exhaustive(field.tag),
            directory.write_entry_bytes(field.ty, &field.bytes)?,
        )]);
        directory.extend_from(&one);
        align(&mut directory)?;
    }
    for (tag, offset) in offsets {
        directory.write_tag(Tag::from_u16_exhaustive(tag), offset)?;
    }
    Ok(directory)
}

/// Values and directories start at even offsets.
fn align(directory: &mut DirectoryEncoder<impl Write + Seek, impl TiffKind>) -> TiffResult<()> {
    let offset = directory.write_data(&[0u8; 0][..])?;
    directory.write_data(&[0u8][..offset as usize % 2]).map(drop)
}
