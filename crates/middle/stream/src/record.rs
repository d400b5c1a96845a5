//! What a run of steps leaves behind, and how two adjacent ones merge. The order of the words is
//! part of the stored format of states.

use foldwork_ir::{BinaryOp, CompareOp, Extreme, Tie, Type, Value};

/// The position of a step that does not exist.
pub(crate) const NONE: i64 = -1;

/// The steps that a selection keeps if a NaN disturbs it, in order. Any other keeps only the first.
pub(crate) const BEST: usize = 0;
pub(crate) const FIRST_NAN: usize = 1;
pub(crate) const LAST_NAN: usize = 2;
/// The best before the first NaN, and after the last. Neither exists where there is no NaN.
pub(crate) const BEFORE: usize = 3;
pub(crate) const AFTER: usize = 4;

/// The layout of a fold's partial results. For each cell it has the words of each field in turn;
/// a word holds a value's bits, padded with zeros.
#[derive(Clone, Debug)]
pub struct Record(pub(crate) Vec<Field>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    /// One word.
    Total(BinaryOp, Type),
    Steps(Steps),
}

/// Each step has its position, its key, and then its payload.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps {
    pub(crate) count: usize,
    pub(crate) payload: usize,
    pub(crate) key: Type,
    pub(crate) extreme: Extreme,
    pub(crate) tie: Tie,
}

impl Record {
    /// The words in one cell.
    pub fn width(&self) -> usize {
        self.0.iter().map(|field| field.width()).sum()
    }

    /// Makes `words` the record of no steps.
    pub fn clear(&self, words: &mut [u64]) {
        self.each_field(words, |field, _, own| match field {
            Field::Total(op, ty) => own[0] = op.identity(ty).map_or(0, word),
            Field::Steps(steps) => own.chunks_exact_mut(steps.width()).for_each(forget),
        });
    }

    /// Extends `left` by the steps of `right`, which follow its own.
    pub fn merge(&self, left: &mut [u64], right: &[u64]) {
        self.each_field(left, |field, at, own| match field {
            Field::Total(op, ty) => {
                own[0] =
                    word(op.apply(Value::from_bits(ty, own[0]), Value::from_bits(ty, right[at])))
            }
            Field::Steps(steps) => steps.merge(own, &right[at..]),
        });
    }

    /// Puts each selection's steps in order, once each, as later stages take them. It merges no more.
    pub fn settle(&self, words: &mut [u64]) {
        self.each_field(words, |field, _, own| {
            let Field::Steps(steps @ Steps { count: 2.., .. }) = field else { return };
            let mut kept: Vec<Vec<u64>> = own.chunks(steps.width()).map(Vec::from).collect();
            kept.sort_by_key(|step| step[0]);
            kept.dedup_by_key(|step| step[0]);
            own.chunks_exact_mut(steps.width()).for_each(forget);
            own[..kept.len() * steps.width()].copy_from_slice(&kept.concat());
        });
    }

    fn each_field(&self, words: &mut [u64], mut visit: impl FnMut(Field, usize, &mut [u64])) {
        let mut at = 0;
        for &field in self.0.iter().cycle() {
            let Some(own) = words.get_mut(at..at + field.width()) else { return };
            visit(field, at, own);
            at += field.width();
        }
    }
}

impl Field {
    fn width(self) -> usize {
        match self {
            Field::Total(..) => 1,
            Field::Steps(steps) => steps.count * steps.width(),
        }
    }
}

impl Steps {
    fn width(self) -> usize {
        2 + self.payload
    }

    fn merge(self, left: &mut [u64], right: &[u64]) {
        let at = |step: usize| step * self.width()..(step + 1) * self.width();
        let take = |left: &mut [u64], step| left[at(step)].copy_from_slice(&right[at(step)]);
        if self.count > 1 {
            let (left_nan, right_nan) = (exists(&left[at(LAST_NAN)]), exists(&right[at(LAST_NAN)]));
            if right_nan && !left_nan {
                take(left, FIRST_NAN);
                left.copy_within(at(BEST), at(BEFORE).start);
                self.contend(&mut left[at(BEFORE)], &right[at(BEFORE)]);
            }
            if right_nan {
                take(left, LAST_NAN);
                take(left, AFTER);
            } else if left_nan {
                self.contend(&mut left[at(AFTER)], &right[at(BEST)]);
            }
        }
        self.contend(&mut left[at(BEST)], &right[at(BEST)]);
    }

    fn contend(self, earlier: &mut [u64], later: &[u64]) {
        let key = |step: &[u64]| Value::from_bits(self.key, step[1]);
        let (op, [a, b]) = beats(self.extreme, self.tie, key(later), key(earlier));
        if exists(later) && (!exists(earlier) || op.apply(a, b)) {
            earlier.copy_from_slice(later);
        }
    }
}

/// The comparison by which a later key replaces an earlier one.
pub(crate) fn beats<T>(extreme: Extreme, tie: Tie, later: T, earlier: T) -> (CompareOp, [T; 2]) {
    let op = if tie == Tie::First { CompareOp::Lt } else { CompareOp::Le };
    (op, if extreme == Extreme::Greatest { [earlier, later] } else { [later, earlier] })
}

fn exists(step: &[u64]) -> bool {
    step[0] as i64 != NONE
}

fn forget(step: &mut [u64]) {
    step.fill(0);
    step[0] = NONE as u64;
}

fn word(value: Value) -> u64 {
    value.bits() & (u64::MAX >> (64 - value.ty().bits()))
}
