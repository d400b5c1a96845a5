//! The formulas of the colour built-ins. Channels are B, G, R and then, untouched, A.

use foldwork_ir::{Term, Type, math};

/// One step of a conversion.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// From levels of 0 to 255 to the range 0 to 1.
    Normalise,
    /// Back to levels, truncating.
    Quantise,
    ToLinear,
    ToGamma,
    ToXyz,
    FromXyz,
}

const TO_XYZ: [[f64; 3]; 3] =
    [[0.1804, 0.3576, 0.4125], [0.0722, 0.7152, 0.2127], [0.9502, 0.1192, 0.0193]];
const FROM_XYZ: [[f64; 3]; 3] =
    [[0.05564, -0.204, 1.0572], [-0.9693, 1.8760, 0.04156], [3.2405, -1.5371, -0.4985]];

impl Step {
    pub(super) fn apply<'f, 'a>(self, channels: Vec<Term<'f, 'a>>) -> Vec<Term<'f, 'a>> {
        let dot =
            |row: [f64; 3]| channels[0] * row[0] + channels[1] * row[1] + channels[2] * row[2];
        let convert = |(n, &c): (usize, &Term<'f, 'a>)| match self {
            Step::Normalise => c.cast(Type::F32) / 255.0,
            Step::Quantise => (c * 255.0).max(0.0).min(255.0).cast(Type::I32),
            _ if n == 3 => c,
            Step::ToLinear => to_linear(c),
            Step::ToGamma => to_gamma(c),
            Step::ToXyz => dot(TO_XYZ[n]),
            Step::FromXyz => dot(FROM_XYZ[n]),
        };
        channels.iter().enumerate().map(convert).collect()
    }
}

pub(super) fn to_linear<'f, 'a>(c: Term<'f, 'a>) -> Term<'f, 'a> {
    c.ge(0.04045).select(power((c + 0.055) / 1.055, 2.4), c / 12.9231)
}

pub(super) fn to_gamma<'f, 'a>(c: Term<'f, 'a>) -> Term<'f, 'a> {
    c.ge(0.0031308).select(power(c, 1.0 / 2.4) * 1.055 - 0.055, c * 12.9231)
}

/// For a positive base. It is a few ulp worse than `^`, and much shorter.
fn power<'f, 'a>(base: Term<'f, 'a>, exponent: f64) -> Term<'f, 'a> {
    math::exp(math::log(base) * exponent)
}
