//! The values that inputs are filled with. Each pattern is hard in one way, so that a failure on it
//! alone points to one rule.
//!
//! Magnitudes stay near 1, or all above it, so that a product overflows in every order or in none.

use crate::Kind;
use crate::formats::Format;
use fastrand::Rng;
use foldwork_ir::{Stored, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spot {
    First,
    Second,
    Last,
    Anywhere,
}

/// Those that read more easily come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pattern {
    Rising,
    /// From -2 down: below the usual wrong seeds of a maximum, with the greatest magnitude last.
    Sinking,
    Falling,
    /// Made from a failed case, and never from nothing.
    Control,
    Shuffled,
    /// Anywhere in the user's range, and at both its ends.
    Spread,
    Mixed,
    Wide,
    Peak(Spot),
    /// From 1000 up, and from -1000 down: `exp` leaves the range of either float type unless the
    /// true maximum is taken off.
    High,
    Low,
    /// The ends are peaks one ulp apart, and this is the greater.
    NearTie(Spot),
    Equal,
    /// With `Last`, the other is second: just past a strip, the earlier peak has the later lane.
    TwoPeaks(Spot),
    FewValues,
    /// Ones, with a heavy element on each side of every power of two and the heaviest first. The
    /// sum is exact, and what is lost with a block or at its edge exceeds the error bound.
    Seams,
    /// Ones after a power of two so great that only a sum of a wider type than the data's sees them.
    Spike,
    Zeros,
    NegativeZeros,
    MixedZeros,
    OneZero,
    Nan(Spot),
    AllNan,
    Infinity(Spot),
    Infinities,
    AllInfinite,
    Huge,
    Tiny,
    Subnormal,
    /// Every integer is the least of its type, or the greatest.
    Least,
    Greatest,
}

/// The input that a row is for.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub(crate) stored: Stored,
    /// The elements of the row, and of the whole input.
    pub(crate) length: usize,
    pub(crate) count: usize,
    /// A fraction of this input's own, so that its whole numbers tie with no other input's.
    pub(crate) shift: f64,
    pub(crate) range: Option<(f64, f64)>,
    pub(crate) is_mask: bool,
    pub(crate) is_scalar: bool,
}

use Pattern::*;
use Spot::*;

#[rustfmt::skip]
pub(crate) const PATTERNS: [Pattern; 37] = [
    Rising, Sinking, Falling, Shuffled, Mixed, Wide, Peak(First), Peak(Last), Peak(Anywhere),
    High, Low, NearTie(First), NearTie(Last), Seams, Spike, Spread,
    Equal, TwoPeaks(Last), TwoPeaks(Anywhere), FewValues,
    Zeros, NegativeZeros, MixedZeros, OneZero,
    Nan(First), Nan(Last), Nan(Anywhere), AllNan,
    Infinity(First), Infinity(Anywhere), Infinities, AllInfinite, Huge, Tiny, Subnormal,
    Least, Greatest,
];

impl Pattern {
    /// The fault that a failure on this pattern alone shows.
    pub(crate) fn probes(self) -> Kind {
        match self {
            Rising | Sinking | Falling | Shuffled | Mixed | Wide | Peak(_) => Kind::Value,
            High | Low | NearTie(_) | Seams | Spike | Spread | Control => Kind::Value,
            Equal | TwoPeaks(_) | FewValues => Kind::Tie,
            Zeros | NegativeZeros | MixedZeros | OneZero => Kind::Zero,
            Nan(_) | AllNan => Kind::Nan,
            Infinity(_) | Infinities | AllInfinite => Kind::Infinity,
            Huge | Tiny | Subnormal | Least | Greatest => Kind::Range,
        }
    }

    pub(crate) fn has_ties(self) -> bool {
        self.probes() == Kind::Tie
            || matches!(self, Seams | Zeros | NegativeZeros | MixedZeros | Infinities | AllInfinite)
            || matches!(self, Spike | Least | Greatest)
    }

    pub(crate) fn is_about_non_finite(self) -> bool {
        matches!(self.probes(), Kind::Nan | Kind::Infinity)
    }

    /// Whether it marks a few elements of one input, rather than shapes every input.
    pub(crate) fn marks(self) -> bool {
        matches!(self, Peak(_) | NearTie(_) | OneZero | Nan(_) | AllNan | Infinity(_) | Infinities)
    }

    pub(crate) fn row(self, setting: Setting, random: &mut Rng) -> Vec<Value> {
        let ty = setting.stored.value_type();
        match setting.range {
            Some(range) if self == Spread => spread(range, setting, random),
            _ if ty.is_float() => {
                self.floats(setting, random).into_iter().map(|x| Value::float(ty, x)).collect()
            }
            _ => self.integers(setting, random).into_iter().map(|n| Value::int(ty, n)).collect(),
        }
    }

    fn floats(self, setting: Setting, random: &mut Rng) -> Vec<f64> {
        let Setting { stored, length, count, shift, is_scalar, .. } = setting;
        // In f16, the partial sums of a long row would overflow in some orders and not in others.
        let is_cramped = stored == Stored::Half && length > 20;
        let scale = if is_cramped { 2.0 / length.next_power_of_two() as f64 } else { 1.0 };
        let rank = |n: usize| (n as f64 + 1.0 + shift) * scale;
        let ordinary = |random: &mut Rng| ordinary(count, random);
        let [huge, tiny, subnormal] = match stored {
            Stored::Half => [3e4, 3e-4, 3e-6],
            Stored::BFloat => [3e25, 3e-30, 3e-39],
            Stored::As(Type::F32) => [3e25, 3e-30, 3e-41],
            _ => [3e200, 3e-200, 3e-310],
        };
        let all = sign(random);
        let element = |n: usize| match self {
            Rising => rank(n),
            Sinking => -rank(n + 1),
            Falling => rank(length - 1 - n),
            Shuffled => rank(n) * sign(random),
            Wide => (1.0 + if is_cramped { 3.0 } else { 30.0 } * random.f64()) * sign(random),
            High => 999.0 + rank(n),
            Low => -999.0 - rank(n),
            Seams if n.is_power_of_two() || (n + 1).is_power_of_two() => 8192.0,
            Spike if n == 0 && !is_scalar => 2.0 / stored.unit_roundoff(),
            Seams | Spike => 1.0,
            Equal => 7.0,
            TwoPeaks(_) => 1.0,
            FewValues => f64::from(random.u8(1..4)) * sign(random),
            Zeros => 0.0,
            NegativeZeros => -0.0,
            MixedZeros => 0.0 * sign(random),
            AllNan => f64::NAN,
            AllInfinite => f64::INFINITY * all,
            Huge => huge * ordinary(random).abs() * all,
            Tiny => tiny * ordinary(random),
            Subnormal => subnormal * ordinary(random),
            Mixed | Peak(_) | NearTie(_) => ordinary(random),
            _ if length <= 20 => rank(n) * sign(random),
            _ => ordinary(random),
        };
        let mut row: Vec<f64> = (0..length).map(element).collect();
        if !matches!(self, Rising | Sinking | Falling | High | Low | Seams | Spike)
            && length <= 1 << 12
        {
            random.shuffle(&mut row);
        }
        let peak = 64.0 + shift;
        let next = peak + 128.0 * stored.unit_roundoff();
        let marks: &[(Spot, f64)] = match self {
            NearTie(spot) => &[(First, peak * all), (Last, peak * all), (spot, next * all)],
            Seams => &[(First, 16384.0)],
            Peak(spot) => &[(Anywhere, -(48.0 + shift) * all), (spot, peak * all)],
            TwoPeaks(Last) => &[(Second, 64.0), (Last, 64.0)],
            TwoPeaks(spot) => &[(spot, 64.0 * all), (spot, 64.0 * sign(random))],
            OneZero => &[(First, 0.0)],
            Nan(spot) => &[(spot, f64::NAN)],
            Infinity(spot) => &[(spot, f64::INFINITY * all)],
            Infinities => &[(First, f64::INFINITY * all), (Last, f64::INFINITY * sign(random))],
            _ => &[],
        };
        marks.iter().for_each(|(spot, value)| row[spot.within(length, random)] = *value);
        row
    }

    fn integers(self, setting: Setting, random: &mut Rng) -> Vec<i64> {
        let (ty, length) = (setting.stored.value_type(), setting.length);
        if setting.is_mask {
            let element = |_| match self {
                Zeros => 0,
                Rising | Sinking | Peak(_) => 1,
                _ => random.i64(0..2),
            };
            return (0..length).map(element).collect();
        }
        let (least, greatest) = ty.int_range();
        let level = random.i64(-1..2);
        let element = |n: usize| match self {
            Rising => n as i64 + 1,
            Sinking => -(n as i64) - 2,
            Falling => (length - n) as i64,
            Shuffled | FewValues => random.i64(-2..40),
            Wide => random.i64(..) | 1,
            // Each is the identity of some operation, so that the one other element decides.
            Peak(_) => level,
            Equal => 7,
            Zeros => 0,
            Huge => [least, least + 1, greatest - 1, greatest][random.usize(..4)] as i64,
            Least => least as i64,
            Greatest => greatest as i64,
            _ => random.i64(..),
        };
        let mut row: Vec<i64> = (0..length).map(element).collect();
        if let Peak(spot) = self {
            row[spot.within(length, random)] = random.i64(..);
        }
        row
    }
}

impl Spot {
    fn within(self, length: usize, random: &mut Rng) -> usize {
        match self {
            First => 0,
            Second => 1 % length,
            Last => length - 1,
            Anywhere => random.usize(..length),
        }
    }
}

fn spread((low, high): (f64, f64), setting: Setting, random: &mut Rng) -> Vec<Value> {
    let finite = |end: f64, other: f64| if end.is_finite() { end } else { other };
    let (low, high) = (finite(low, high.min(0.0) - 100.0), finite(high, low.max(0.0) + 100.0));
    let element = |_| match random.u8(..8) {
        0 => low,
        1 => high,
        _ => low + (high - low) * random.f64(),
    };
    (0..setting.length).map(element).map(|x| Value::float(setting.stored.value_type(), x)).collect()
}

fn sign(random: &mut Rng) -> f64 {
    if random.bool() { 1.0 } else { -1.0 }
}

/// As likely as its reciprocal. The logarithm of a product of `count` of them is a random walk,
/// whose deviation is held to a tenth of the range of an f32.
fn ordinary(count: usize, random: &mut Rng) -> f64 {
    let size = 1.0 + (15.0 / (count as f64).sqrt()).min(0.7) * random.f64();
    sign(random) * if random.bool() { size } else { size.recip() }
}
