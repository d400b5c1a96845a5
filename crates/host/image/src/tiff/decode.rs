//! Reads a TIFF's pages. The codec decompresses strips and tiles, and they are put together here.

use super::colour::{Model, Sample};
use super::directory::{Directories, Directory};
use crate::decode::{Header, Pictures, check_room, truncated};
use crate::metadata::Own;
use crate::{MAX_PIXELS, Metadata, Picture, Samples, exif};
use codecs::metadata::Orientation;
use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Cursor, Error};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{TiffError, TiffResult};

type Codec<'a> = Decoder<Cursor<Cow<'a, [u8]>>>;

/// One page's tags.
pub(super) struct Tags<'a> {
    all: &'a Directories<'a>,
    directory: &'a Directory,
}

impl Tags<'_> {
    pub(super) fn numbers(&self, tag: Tag) -> Vec<f64> {
        self.all.numbers(self.directory, tag.to_u16())
    }

    pub(super) fn number(&self, tag: Tag) -> Option<usize> {
        self.numbers(tag).first().map(|&number| number as usize)
    }
}

pub(crate) fn dimensions(bytes: &[u8]) -> io::Result<(u32, u32)> {
    Decoder::new(Cursor::new(bytes)).and_then(|mut codec| codec.dimensions()).map_err(unreadable)
}

pub(crate) fn decode(bytes: &[u8]) -> io::Result<Pictures<'_>> {
    let all = Directories::of(bytes).ok_or_else(truncated)?;
    let (mut pages, mut seen, mut offset) = (Vec::new(), HashSet::new(), all.first);
    let mut file = Cow::from(bytes);
    while offset != 0 {
        let directory = all.read(offset).filter(|_| seen.insert(offset)).ok_or_else(truncated)?;
        simplify(&mut file, &Tags { all: &all, directory: &directory });
        pages.push(offset);
        offset = directory.next;
    }
    check_stack(&all, pages.len())?;
    let mut limits = Limits::unlimited();
    (limits.decoding_buffer_size, limits.ifd_value_size) =
        (10 * MAX_PIXELS as usize, bytes.len() * 16);
    let mut codec = Decoder::new(Cursor::new(file)).map_err(unreadable)?.with_limits(limits);
    Ok(Box::new(pages.into_iter().enumerate().map(move |(n, offset)| {
        if n > 0 {
            codec.next_image().map_err(unreadable)?;
        }
        page(&mut codec, &all, offset)
    })))
}

/// Puts what the codec lacks in terms that it knows: a palette's indices become grey levels, and
/// the bits of a fax are put in the usual order.
fn simplify(file: &mut Cow<[u8]>, tags: &Tags) {
    let kind = Tag::PhotometricInterpretation;
    if let (Some(3), Some(place)) = (tags.number(kind), tags.directory.place(kind.to_u16())) {
        file.to_mut()[place].iter_mut().for_each(|byte| *byte &= 1);
    }
    if tags.number(Tag::FillOrder) == Some(2) {
        let [starts, lengths] =
            [[Tag::StripOffsets, Tag::TileOffsets], [Tag::StripByteCounts, Tag::TileByteCounts]]
                .map(|either| either.map(|tag| tags.numbers(tag)).concat());
        for (start, length) in starts.into_iter().zip(lengths) {
            let chunk = file.to_mut().iter_mut().skip(start as usize).take(length as usize);
            chunk.for_each(|byte| *byte = byte.reverse_bits());
        }
    }
}

/// ImageJ gives a large stack one directory, and counts its images only in the description.
fn check_stack(all: &Directories, pages: usize) -> io::Result<()> {
    let text =
        all.read(all.first).and_then(|first| all.bytes(&first, Tag::ImageDescription.to_u16()));
    let text = String::from_utf8_lossy(
        text.filter(|text| text.starts_with(b"ImageJ=")).unwrap_or_default(),
    );
    match text.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok()) {
        Some(images) if images > pages => Err(Error::other(format!(
            "this ImageJ stack has {images} images, of which only {pages} can be read; save it as a BigTIFF"
        ))),
        _ => Ok(()),
    }
}

fn page(codec: &mut Codec, all: &Directories, offset: usize) -> io::Result<Picture<'static>> {
    let tags = Tags { all, directory: &all.read(offset).ok_or_else(truncated)? };
    let (width, height) = codec.dimensions().map_err(unreadable)?;
    let model = Model::of(&tags, codec.colortype().map_err(unreadable)?)?;
    check_room(width as usize, height as usize, (2 * model.count + 4) * model.bits.div_ceil(8))?;
    let is_planar = tags.number(Tag::PlanarConfiguration) == Some(2);
    let samples = if model.bits == 16 {
        Samples::U16(model.to_rgba(assemble(codec, &model, is_planar)?).into())
    } else {
        Samples::U8(model.to_rgba(assemble(codec, &model, is_planar)?).into())
    };
    let fields = all.descriptive_fields(offset);
    let metadata = Metadata {
        channels: model.channels(),
        profile: all.bytes(tags.directory, Tag::IccProfile.to_u16()).map(Vec::from),
        resolution: exif::resolution(&fields),
        exif: exif::block(&fields),
        own: Own::Tiff { fields, is_planar },
        ..Metadata::default()
    };
    let orientation =
        tags.number(Tag::Orientation).and_then(|tag| Orientation::from_exif(tag as u8));
    Header { metadata, orientation: orientation.unwrap_or(Orientation::NoTransforms) }
        .with_samples(width, height, samples)
}

/// The page's samples, pixel by pixel. The codec's own way overruns on planes of tiles.
fn assemble<T: Sample>(codec: &mut Codec, model: &Model, is_planar: bool) -> io::Result<Vec<T>> {
    let wide = |(across, down): (u32, u32)| (across as usize, down as usize);
    let (width, height) = wide(codec.dimensions().map_err(unreadable)?);
    let (chunk_width, chunk_height) = wide(codec.chunk_dimensions());
    let (across, down) = (width.div_ceil(chunk_width), height.div_ceil(chunk_height));
    let (planes, together) = if is_planar { (model.count, 1) } else { (1, model.count) };
    let mut samples = vec![T::default(); width * height * model.count];
    for n in 0..planes * across * down {
        let (plane, top, left) =
            (n / (across * down), n / across % down * chunk_height, n % across * chunk_width);
        let length = codec.chunk_data_dimensions(n as u32).0 as usize * together;
        let chunk = read_chunk::<T>(codec, n as u32, length, model.bits).map_err(unreadable)?;
        for (from, row) in
            chunk.chunks(length).zip(samples.chunks_mut(width * model.count).skip(top))
        {
            let to = row[left * model.count + plane..].iter_mut().step_by(planes);
            to.zip(from).for_each(|(to, from)| *to = *from);
        }
    }
    Ok(samples)
}

/// A sample for each place, in rows of `length`.
fn read_chunk<T: Sample>(
    codec: &mut Codec,
    index: u32,
    length: usize,
    bits: usize,
) -> TiffResult<Vec<T>> {
    Ok(match codec.read_chunk(index)? {
        DecodingResult::U8(packed) if bits < 8 => {
            let sample = |row: &[u8], bit: usize| row[bit / 8] << (bit % 8) >> (8 - bits);
            let rows = packed.chunks((length * bits).div_ceil(8));
            rows.flat_map(|row| (0..length).map(move |n| T::clamped(sample(row, n * bits).into())))
                .collect()
        }
        mut whole => bytemuck::cast_slice(whole.as_buffer(0).as_bytes()).to_vec(),
    })
}

fn unreadable(error: TiffError) -> Error {
    match error {
        TiffError::IoError(_) => truncated(),
        TiffError::UnsupportedError(cause) => unsupported(cause),
        other => Error::other(other),
    }
}

pub(super) fn unsupported(cause: impl std::fmt::Display) -> Error {
    Error::other(format!(
        "this kind of TIFF cannot be read; save it as RGB or RGBA of 8 or 16 bits, or as a PNG ({cause})"
    ))
}
