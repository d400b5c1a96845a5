//! All that a file says of an image, besides its pixels.

use crate::tiff::Field;
use crate::{exif, layout::Channels};
use codecs::metadata::Orientation;

/// It is carried from an input to its result, and never applied. The default is plain RGBA.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub(crate) channels: Channels,
    pub(crate) profile: Option<Vec<u8>>,
    pub(crate) resolution: Option<Resolution>,
    pub(crate) exif: Option<Vec<u8>>,
    pub(crate) timing: Timing,
    pub(crate) own: Own,
}

/// Pixels for each unit, across and down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Resolution {
    pub(crate) density: [f64; 2],
    pub(crate) unit: Unit,
}

/// In the order of JPEG's numbers for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    /// The density gives only a pixel's shape.
    None,
    Inch,
    Centimetre,
}

/// A frame's place in an animation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Timing {
    /// Seconds, as a fraction.
    pub(crate) delay: Option<(u32, u32)>,
    /// How often the animation plays; 0 is for ever.
    pub(crate) plays: u32,
    /// It is shown only by a program that cannot animate.
    pub(crate) is_poster: bool,
}

/// What only the same format can take back.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Own {
    #[default]
    Nothing,
    /// Chunks, by name: gamma, colour space and text.
    Png(Vec<([u8; 4], Vec<u8>)>),
    /// The pixels, across and down, that share one sample of colour.
    Jpeg([u8; 2]),
    Tiff {
        fields: Vec<Field>,
        is_planar: bool,
    },
    /// The array's shape, without its height and width.
    Npy(Vec<usize>),
}

impl Metadata {
    /// The ICC profile, if it is for the colours that are written.
    pub(crate) fn profile_for(&self, is_grey: bool) -> Option<&[u8]> {
        let space = if is_grey { b"GRAY" } else { b"RGB " };
        self.profile.as_deref().filter(|profile| profile.get(16..20) == Some(space))
    }

    /// Takes an EXIF block, and gives the turn that makes the image upright.
    pub(crate) fn set_exif(&mut self, block: &[u8]) -> Orientation {
        let mut block = block.strip_prefix(b"Exif\0\0").unwrap_or(block).to_vec();
        exif::remove_thumbnail(&mut block);
        let orientation = Orientation::remove_from_exif_chunk(&mut block);
        let stated = self.resolution.filter(|resolution| resolution.unit != Unit::None);
        self.resolution = stated.or(exif::resolution(&exif::fields(&block))).or(self.resolution);
        self.exif = Some(block);
        orientation.unwrap_or(Orientation::NoTransforms)
    }
}

impl Resolution {
    pub(crate) fn new(density: [f64; 2], unit: Unit) -> Option<Resolution> {
        density.iter().all(|each| each.is_normal()).then_some(Resolution { density, unit })
    }

    pub(crate) fn from_per_metre(density: [u32; 2]) -> Option<Resolution> {
        Resolution::new(density.map(|each| f64::from(each) / 100.0), Unit::Centimetre)
    }

    /// Without a unit, it is the density as it stands.
    pub(crate) fn per_metre(self) -> [u32; 2] {
        let units = match self.unit {
            Unit::None => 1.0,
            Unit::Inch => 1.0 / 0.0254,
            Unit::Centimetre => 100.0,
        };
        self.density.map(|each| (each * units).round() as u32)
    }

    /// PNG and BMP count by the metre, so their 11811 stands for 300 to the inch.
    pub(crate) fn in_round_unit(self) -> Resolution {
        let inches = Resolution {
            density: self.density.map(|each| (each * 2.54).round()),
            unit: Unit::Inch,
        };
        let is_whole = self.density.iter().all(|each| each.fract() == 0.0);
        let is_inches = self.unit == Unit::Centimetre && inches.per_metre() == self.per_metre();
        if is_inches && !is_whole { inches } else { self }
    }
}
