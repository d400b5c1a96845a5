//! Images as a filter's kernel takes them: one aligned word for each pixel, at a given depth.

use crate::{Array, Element, Error, View};
use foldwork_image::{MAX_PIXELS, Picture};
use foldwork_mfg::Depth;

pub(super) enum Pixels<'a> {
    Borrowed(&'a [u8]),
    Owned(Array),
}

impl<'a> Pixels<'a> {
    /// Copies only to change the depth or the alignment. The image has passed [`size`].
    pub(super) fn new(image: &View<'a>, depth: Depth) -> Result<Pixels<'a>, Error> {
        let (from, given, wanted) = (image.bytes, image.layout.encoding.element, sample(depth));
        if given == wanted && from.as_ptr().addr().is_multiple_of(4 * wanted.size()) {
            return Ok(Pixels::Borrowed(from));
        }
        let mut converted = blank(depth, &image.layout.shape)?;
        let to = converted.bytes_mut();
        match (given, wanted) {
            // A byte written twice is 257 times its value.
            (Element::U8, Element::U16) => {
                to.as_chunks_mut().0.iter_mut().zip(from).for_each(|(to, &byte)| *to = [byte; 2]);
            }
            (Element::U16, Element::U8) => {
                to.iter_mut().zip(from.as_chunks().0).for_each(|(to, &[_, high])| *to = high);
            }
            _ => to.copy_from_slice(from),
        }
        Ok(Pixels::Owned(converted))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Pixels::Borrowed(bytes) => bytes,
            Pixels::Owned(array) => array.bytes(),
        }
    }
}

pub(super) fn depth(image: &View) -> Depth {
    if image.layout.encoding.element == Element::U16 { Depth::U16 } else { Depth::U8 }
}

pub(super) fn at_depth(image: Array, depth: Depth) -> Result<Array, Error> {
    let view = View::from_bytes(image.bytes(), image.element().into(), image.shape());
    Ok(match Pixels::new(&view, depth)? {
        Pixels::Owned(converted) => converted,
        Pixels::Borrowed(_) => image,
    })
}

fn sample(depth: Depth) -> Element {
    match depth {
        Depth::U8 => Element::U8,
        Depth::U16 => Element::U16,
    }
}

pub(super) fn blank(depth: Depth, shape: &[usize]) -> Result<Array, Error> {
    Array::zeroed("image", sample(depth), shape)
}

/// The width and the height, if the array is an image.
pub(super) fn size(image: &View) -> Result<(u32, u32), Error> {
    let ((width, height), layout) = (stated_size(image)?, &image.layout);
    if image.bytes.len() != 4 * width as usize * height as usize * layout.encoding.element.size() {
        return Err(Error::usage(format_args!(
            "the image's samples do not fill the shape {:?}",
            layout.shape
        )));
    }
    Ok((width, height))
}

/// The same, from its type and its shape alone.
pub(super) fn stated_size(image: &View) -> Result<(u32, u32), Error> {
    let (shape, encoding) = (&image.layout.shape, image.layout.encoding);
    let element = encoding.element;
    let (&[height, width, 4], Element::U8 | Element::U16, false) =
        (&shape[..], element, encoding.swapped)
    else {
        return Err(Error::usage(format_args!(
            "an image is height x width x 4 of native u8 or u16, not {shape:?} of {element}"
        )));
    };
    let count = width.saturating_mul(height);
    if !(1..=MAX_PIXELS).contains(&(count as u64)) {
        let message =
            format_args!("an image has 1 to {MAX_PIXELS} pixels, not {width} by {height}");
        return Err(Error::usage(message));
    }
    Ok((width as u32, height as u32))
}

pub(super) fn view<'a>(picture: &'a Picture) -> View<'a> {
    let (bytes, element) = picture.bytes();
    View::from_bytes(bytes, element.into(), &picture.shape())
}
