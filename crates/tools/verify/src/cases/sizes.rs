//! The sizes to try: each side of every boundary of a strip, a tile or a cache block.

use foldwork_ir::{Order, tree};

/// Every length up to this one is tried.
pub(crate) const EVERY_LENGTH: i64 = 18;
/// Past two cache blocks of 8192.
const BLOCKED: i64 = 16_385;
/// Past any index of 16 bits.
const LONGEST: i64 = 66_001;
/// Past eight registers of 1024 bits, in floats.
const PAST_A_STRIP: i64 = 259;
/// In one call's loops, with one size long and with all of them large.
const LONG_STEPS: usize = 300_000;
const TILED_STEPS: usize = 50_000;

/// One shape to try: the first of `options` that the program allows within `most_steps`.
pub(crate) struct Choice {
    /// Each has a value for every free size, or leaves it at its default.
    pub(crate) options: Vec<Vec<Option<i64>>>,
    pub(crate) most_steps: usize,
}

/// For a program with `free` sizes that may vary.
pub(crate) fn choices(free: usize, order: Order) -> Vec<Choice> {
    let mut choices = Vec::new();
    for size in 0..free {
        for length in lengths(free, order) {
            let small = if length < BLOCKED { 3 } else { 1 };
            let beside =
                |other| (0..free).map(move |n| if n == size { Some(length) } else { other });
            let options = [Some(small), None, Some(length)].map(|other| beside(other).collect());
            choices.push(Choice { options: options.into(), most_steps: LONG_STEPS });
        }
    }
    if free > 1 {
        choices.extend(tiled(free));
    }
    choices
}

/// Strips hold a power of two of elements, and loops are unrolled by those or by three.
pub(crate) fn lengths(free: usize, order: Order) -> Vec<i64> {
    let longest = if free == 1 { 12 } else { 10 };
    let boundaries = (5..=longest).map(|k| 1 << k).chain((3..longest - 2).map(|k| 3 << k));
    let mut lengths: Vec<i64> = (0..=EVERY_LENGTH).collect();
    lengths.extend(boundaries.flat_map(|n: i64| [n - 1, n, n + 1]));
    if order == Order::Tree {
        let block = tree::BLOCK as i64;
        lengths.extend([block, block + 1, 3 * block + 1, 6 * block + 1]);
    }
    lengths.push(BLOCKED);
    lengths.extend((free == 1).then_some(LONGEST));
    lengths
}

/// Every size is large at once: whole tiles alone, whole tiles with a remainder on each axis, and
/// several strips along one axis of those.
fn tiled(free: usize) -> Vec<Choice> {
    let choice = |options| Choice { options, most_steps: TILED_STEPS };
    // No two are equal, and earlier ones are greater, since a window's sizes follow its image's.
    let ragged = |tile: i64| (0..free as i64).rev().map(move |n| Some(tile + 2 * n + 1));
    let mut choices = Vec::new();
    choices.extend([4, 8, 16, 32].map(|tile| choice(vec![vec![Some(tile); free]])));
    choices.extend([4, 8, 16, 32, 64, 128].map(|tile| choice(vec![ragged(tile).collect()])));
    for size in 0..free {
        let stretch = |(n, other)| if n == size { Some(PAST_A_STRIP) } else { other };
        let options = [16, 8, 4].map(|tile| ragged(tile).enumerate().map(stretch).collect());
        choices.push(choice(options.into()));
    }
    choices
}
