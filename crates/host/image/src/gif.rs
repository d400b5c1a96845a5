//! GIF, still and animated.

use crate::decode::{Header, Pictures, damaged};
use crate::layout::{Channels, Colour};
use crate::{Metadata, Picture};
use codecs::codecs::gif::GifDecoder;
use gif::{DisposalMethod, Encoder, Repeat};
use std::io::{self, Cursor, Error};

/// How coarsely pixels are sampled for a palette, from 1 to 30.
const SAMPLING: i32 = 10;

pub(crate) fn decode(bytes: &[u8]) -> io::Result<Pictures<'_>> {
    let mut decoder = GifDecoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut header = Header::read(&mut decoder, Metadata::default())?;
    header.metadata.channels = Channels { colour: Colour::Palette, has_alpha: false };
    // A GIF counts the repeats after the first play. The general codec takes none for no end.
    let plays = match gif::Decoder::new(bytes).map_err(Error::other)?.repeat() {
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
        Repeat::Infinite => 0,
    };
    Ok(Box::new(header.frames(decoder).map(move |frame| {
        let mut frame = frame?;
        frame.metadata.timing.plays = plays;
        Ok(frame)
    })))
}

/// A picture in at most 256 colours, compressed.
pub(crate) struct Frame {
    frame: gif::Frame<'static>,
    plays: u32,
}

impl Frame {
    pub(crate) fn new(picture: &Picture) -> io::Result<Frame> {
        let (Ok(width), Ok(height)) = (picture.width.try_into(), picture.height.try_into()) else {
            return Err(Error::other("a GIF has at most 65535 pixels on a side"));
        };
        // A pixel is opaque or not there at all.
        let mut samples = picture.shallow().into_owned();
        samples
            .as_chunks_mut()
            .0
            .iter_mut()
            .filter(|pixel: &&mut [u8; 4]| pixel[3] < 128)
            .for_each(|pixel| *pixel = [0; 4]);
        let mut frame = gif::Frame::from_rgba_speed(width, height, &mut samples, SAMPLING);
        let (numerator, denominator) = picture.metadata.timing.delay.unwrap_or((1, 10));
        frame.delay = (100.0 * f64::from(numerator) / f64::from(denominator)).round() as u16;
        frame.dispose = DisposalMethod::Background;
        frame.make_lzw_pre_encoded();
        Ok(Frame { frame, plays: picture.metadata.timing.plays })
    }
}

pub(crate) fn encode(frames: &[Frame]) -> io::Result<Vec<u8>> {
    let Frame { frame: last, plays } = &frames[frames.len() - 1];
    let write = || {
        let mut encoder = Encoder::new(Vec::new(), last.width, last.height, &[])?;
        match plays.checked_sub(1) {
            _ if frames.len() == 1 => {}
            None => encoder.set_repeat(Repeat::Infinite)?,
            Some(0) => {}
            Some(repeats) => {
                encoder.set_repeat(Repeat::Finite(repeats.try_into().unwrap_or(u16::MAX)))?
            }
        }
        frames.iter().try_for_each(|each| encoder.write_lzw_pre_encoded_frame(&each.frame))?;
        encoder.into_inner()
    };
    write().map_err(Error::other)
}
