//! BMP, whose resolution the codec neither reads nor writes.

use crate::decode::{Header, damaged};
use crate::encode::give;
use crate::layout::{Channels, Colour};
use crate::metadata::{Resolution, Unit};
use crate::{Metadata, Picture};
use codecs::codecs::bmp::{BmpDecoder, BmpEncoder};
use std::io::{self, Cursor};

pub(crate) fn decode(bytes: &[u8]) -> io::Result<Picture<'static>> {
    let mut decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut header = Header::read(&mut decoder, Metadata::default())?;
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    // The oldest header is shorter, and has neither field here.
    if let (Some(40..), Some(across), Some(down)) = (word(14), word(38), word(42)) {
        header.metadata.resolution = Resolution::from_per_metre([across, down]);
        // Grey is stored as a palette.
        if bytes[28] <= 8 {
            header.metadata.channels.colour = Colour::Grey;
        }
    }
    header.still(decoder)
}

pub(crate) fn encode(picture: &Picture) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    // BMP has no grey with alpha.
    let channels = Some(Channels::of(picture).without_packing()).filter(|it| !it.has_alpha);
    give(picture, channels.unwrap_or_default(), BmpEncoder::new(&mut file))?;
    if let Some(resolution) = picture.metadata.resolution.filter(|it| it.unit != Unit::None) {
        file[38..46].copy_from_slice(resolution.per_metre().map(u32::to_le_bytes).as_flattened());
    }
    Ok(file)
}
