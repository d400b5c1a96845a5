//! EXIF, which is a TIFF file with no pixels. A TIFF holds the same fields among its own.

use crate::metadata::{Resolution, Unit};
use crate::tiff::{Directories, Field, write_fields};
use std::io::Cursor;
use tiff::encoder::TiffEncoder;

pub(crate) const X_RESOLUTION: u16 = 282;
pub(crate) const Y_RESOLUTION: u16 = 283;
pub(crate) const RESOLUTION_UNIT: u16 = 296;

/// The fields that describe the image, and not how it is stored.
pub(crate) fn fields(block: &[u8]) -> Vec<Field> {
    Directories::of(block).map(|all| all.descriptive_fields(all.first)).unwrap_or_default()
}

/// A block of those among a TIFF's fields that EXIF knows, if any.
pub(crate) fn block(fields: &[Field]) -> Option<Vec<u8>> {
    // The description, make, model, software, date, artist and copyright; and two directories.
    const KNOWN: [u16; 9] = [270, 271, 272, 305, 306, 315, 33432, 34665, 34853];
    let known: Vec<Field> = fields
        .iter()
        .filter(|field| KNOWN.contains(&field.tag) && field.bytes.len() < 4096)
        .cloned()
        .collect();
    let mut block = Cursor::new(Vec::new());
    write_fields(&mut TiffEncoder::new(&mut block).ok()?, &known).ok()?.finish().ok()?;
    (!known.is_empty()).then(|| block.into_inner())
}

pub(crate) fn resolution(fields: &[Field]) -> Option<Resolution> {
    let number = |tag| fields.iter().find(|field| field.tag == tag)?.numbers().first().copied();
    let unit = match number(RESOLUTION_UNIT) {
        Some(1.0) => Unit::None,
        Some(3.0) => Unit::Centimetre,
        _ => Unit::Inch,
    };
    Resolution::new([number(X_RESOLUTION)?, number(Y_RESOLUTION)?], unit)
}

/// The thumbnail shows the image as it was, which a mosaic may be meant to hide. Nothing else moves,
/// since makers' notes hold offsets.
pub(crate) fn remove_thumbnail(block: &mut [u8]) -> Option<()> {
    let all = Directories::of(block)?;
    let first = all.read(all.first)?;
    let second = all.read(first.next);
    let number = |tags: [u16; 2]| {
        tags.iter().find_map(|&tag| all.numbers(second.as_ref()?, tag).first().copied())
    };
    // A thumbnail is a JPEG, or else one strip.
    let thumbnail = number([513, 273]).zip(number([514, 279]));
    block[first.link].fill(0);
    let (start, length) = thumbnail?;
    block.iter_mut().skip(start as usize).take(length as usize).for_each(|byte| *byte = 0);
    Some(())
}
