//! Images as numpy's arrays.

use crate::decode::check_size;
use crate::layout::{Channels, Colour, unpack};
use crate::metadata::Own;
use crate::{Metadata, Picture, Samples};
use foldwork_data::{Element, Location, Output, Wanted};
use std::io::{self, Error};
use std::path::Path;

pub(crate) fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

pub(crate) fn read(location: &Location) -> io::Result<Picture<'static>> {
    let wanted = Wanted { rank: 3, ..Wanted::default() };
    let loaded = foldwork_data::read(std::slice::from_ref(location), wanted);
    let array = loaded.map_err(|error| Error::other(error.message))?.array;
    let (height, width, count) = match *array.shape() {
        [height, width] => (height, width, 1),
        [height, width, count @ (1 | 3 | 4)] => (height, width, count),
        ref shape => {
            return Err(Error::other(format!(
                "an image has the shape height x width x 4 (or 3, or 1), not {shape:?}"
            )));
        }
    };
    check_size(width, height)?;
    let samples = match array.encoding().element {
        Element::U8 => Samples::U8(unpack(array.bytes().to_vec(), count, u8::MAX).into()),
        Element::U16 => {
            let order = if array.encoding().swapped { u16::swap_bytes } else { u16::from };
            let native =
                array.bytes().as_chunks().0.iter().map(|&bytes| order(u16::from_ne_bytes(bytes)));
            Samples::U16(unpack(native.collect(), count, u16::MAX).into())
        }
        other => return Err(Error::other(format!("an image holds uint8 or uint16, not {other}"))),
    };
    let colour = if count == 1 { Colour::Grey } else { Colour::Rgb };
    let (channels, own) =
        (Channels { colour, has_alpha: count == 4 }, Own::Npy(array.shape()[2..].to_vec()));
    Ok(Picture {
        width,
        height,
        samples,
        metadata: Metadata { channels, own, ..Metadata::default() },
    })
}

/// An array keeps its shape where the pixels allow. Any other image has four channels.
pub(crate) fn write(path: &Path, picture: &Picture) -> io::Result<()> {
    let (channels, pixel) = match &picture.metadata.own {
        Own::Npy(pixel) => match Channels::of(picture) {
            Channels { has_alpha: true, .. } => (Channels::default(), &[4][..]),
            channels => (channels, if channels.is_grey() { &pixel[..] } else { &[3] }),
        },
        _ => (Channels::default(), &[4][..]),
    };
    let (bytes, element) = picture.bytes();
    let mut output = Output::to_file(path, &[&picture.shape()[..2], pixel].concat(), element)?;
    let room = output.bytes_mut();
    match &picture.samples {
        _ if channels.has_alpha => room.copy_from_slice(bytes),
        Samples::U8(samples) => room.copy_from_slice(&channels.pack(samples)),
        Samples::U16(samples) => {
            room.copy_from_slice(bytemuck::cast_slice(&channels.pack(samples)))
        }
    }
    output.finish().map(drop)
}
