//! The limits that `docs/limits.md` states.

pub(crate) const SOURCE_BYTES: usize = 4 << 20;
/// Of brackets, and of indentation. CPython's own are 200 and 100.
pub(crate) const BRACKETS: usize = 100;
/// Tokens of one expression, the elements of a tuple or a call counting each on its own.
pub(crate) const TOKENS: usize = 2000;
/// Branches, loops and calls within one another, where each `elif` and early exit is a level.
pub(crate) const NESTING: usize = 200;
pub(crate) const LOOP_NESTING: usize = 20;
/// Expressions that one lowering evaluates, with calls inlined and each pass over a loop counted.
pub(crate) const OPERATIONS: usize = 200_000;
pub(crate) const PARAMETERS: usize = 64;
pub(crate) const RANK: usize = 8;
pub(crate) const ERRORS: usize = 32;
/// The longest axis. Sums of a few extents then fit 64 bits, which proofs about indices rely on.
pub const EXTENT: i64 = 1 << 56;

/// Runs `work` on a stack that is deep enough for any program within these limits.
pub(crate) fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(48 << 20, 64 << 20, work)
}
