//! Some positions of each of the cut inputs, borrowed or kept.

use std::ops::Range;

/// How one input's bytes lie: `outer` stretches, each with `inner` bytes for every position.
#[derive(Clone, Copy)]
pub(super) struct Grain {
    pub(super) outer: usize,
    pub(super) inner: usize,
}

pub(super) struct Piece<'a> {
    pub(super) range: Range<usize>,
    pub(super) arrays: Vec<&'a [u8]>,
}

#[derive(Clone, Default)]
pub(super) struct Rows {
    pub(super) range: Range<usize>,
    pub(super) arrays: Vec<Aligned>,
}

/// Bytes that are aligned for any element. The rest of the last word is zero.
#[derive(Clone, Default)]
pub(super) struct Aligned {
    words: Vec<u64>,
    length: usize,
}

impl Piece<'_> {
    pub(super) fn keep(&self, range: Range<usize>, grains: &[Grain]) -> Rows {
        let arrays = self.arrays.iter().zip(grains).map(|(bytes, grain)| {
            let mut kept = Aligned::with_capacity(grain.outer * range.len() * grain.inner);
            let (from, to) = (range.start - self.range.start, range.end - self.range.start);
            for stretch in grain.stretches(bytes, self.range.len()) {
                kept.extend(&stretch[from * grain.inner..to * grain.inner]);
            }
            kept
        });
        Rows { arrays: arrays.collect(), range }
    }
}

impl Grain {
    fn stretches(self, bytes: &[u8], positions: usize) -> impl Iterator<Item = &[u8]> {
        let size = positions * self.inner;
        (0..self.outer).map(move |n| &bytes[n * size..][..size])
    }
}

impl Rows {
    pub(super) fn piece(&self) -> Piece<'_> {
        Piece {
            range: self.range.clone(),
            arrays: self.arrays.iter().map(Aligned::bytes).collect(),
        }
    }

    /// These positions and those of `next`, which follow them.
    pub(super) fn join(mut self, next: Rows, grains: &[Grain]) -> Rows {
        if self.range.is_empty() {
            return next;
        }
        for ((own, more), grain) in self.arrays.iter_mut().zip(&next.arrays).zip(grains) {
            if grain.outer == 1 {
                own.extend(more.bytes());
            } else if more.length > 0 {
                let mut both = Aligned::with_capacity(own.length + more.length);
                let left = grain.stretches(own.bytes(), self.range.len());
                for (left, right) in left.zip(grain.stretches(more.bytes(), next.range.len())) {
                    both.extend(left);
                    both.extend(right);
                }
                *own = both;
            }
        }
        Rows { range: self.range.start..next.range.end, ..self }
    }

    pub(super) fn is(&self, range: Range<usize>, grains: &[Grain]) -> bool {
        let sizes = grains.iter().map(|grain| grain.outer * range.len() * grain.inner);
        self.range == range && self.arrays.iter().map(|array| array.length).eq(sizes)
    }
}

impl Aligned {
    fn with_capacity(bytes: usize) -> Aligned {
        Aligned { words: Vec::with_capacity(bytes.div_ceil(8)), length: 0 }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        let start = self.length;
        self.length += bytes.len();
        self.words.resize(self.length.div_ceil(8), 0);
        bytemuck::cast_slice_mut(&mut self.words)[start..self.length].copy_from_slice(bytes);
    }
}
