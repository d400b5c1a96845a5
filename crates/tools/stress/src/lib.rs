//! Random programs, as source text. Each is a function of its seed alone.
//!
//! | Generator | Language | Aims at |
//! |---|---|---|
//! | [`System`] | `.sure` | the checks, loop orders and storage |
//! | [`folds`] | `.sure` | fold analysis, tiles, stages and scans |
//! | [`vectors`] | MLIR | every kind of reduction, type and mask |
//! | [`stencils`] | MFG | borders, ranges and fused stages |
//! | [`locals`] | MFG | histograms, sorting and other idioms |
//! | [`formulas`] | MFG | operators, built-in functions and float folds |

mod folds;
mod formulas;
mod locals;
mod stencils;
mod systems;
mod vectors;

pub use folds::folds;
pub use formulas::formulas;
pub use locals::locals;
pub use stencils::stencils;
pub use systems::System;
pub use vectors::vectors;

/// Small extents, and those on each side of a vector, a tile, the tree's lanes, a panel of columns
/// and the tree's blocks.
pub const EXTENTS: [usize; 40] = [
    0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 96, 127, 128,
    129, 255, 256, 257, 513, 1025, 2047, 2049, 4100, 8191, 8192, 8193, 16385, 24641,
];

pub fn pick<T: Copy>(rng: &mut fastrand::Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}
