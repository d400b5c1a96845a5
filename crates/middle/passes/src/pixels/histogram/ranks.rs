//! A long list that is filled, sorted and then only read is a histogram of its values. Each element
//! that is read is a search of that for a rank.

use super::Tap;
use super::sliding::MOST_BINS;
use crate::analysis::{Affine, Channel};
use crate::pixels::bisection::PACKED_WEIGHT;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::forms::Reason;
use crate::pixels::sorting::{flip_negative, key};
use foldwork_ir::{Arena, BufferId, Expr, ExprId, Range, Stmt, Type};

/// Whether `index` names each of `length` elements once, as the `loops` around it run.
pub(crate) fn covers(arena: &Arena, loops: &[Range], index: ExprId, length: usize) -> bool {
    let mut index = Affine::of(arena, index);
    let stride = |range: &Range| {
        let atom = *index.terms.keys().find(|&&atom| arena.as_var(atom) == Some(range.index))?;
        let stride = index.terms.remove(&atom)?;
        index.constant += stride * i128::from(arena.as_int(range.start)?);
        Some((stride, i128::from(range.constant_length(arena)?)))
    };
    let Some(mut strides) = loops.iter().map(stride).collect::<Option<Vec<_>>>() else {
        return false;
    };
    strides.sort_unstable();
    let covered =
        strides.iter().try_fold(1, |all, &(stride, steps)| (stride == all).then(|| all * steps));
    index == Affine::default() && covered == Some(length as i128)
}

/// Whether the statements write each element of the buffer exactly once.
pub(crate) fn fill(
    arena: &Arena,
    block: &[Stmt],
    buffer: BufferId,
    loops: &mut Vec<Range>,
) -> bool {
    let mut writers = block.iter().filter(|stmt| stmt.writes().contains(&buffer));
    match (writers.next(), writers.next()) {
        (Some(&Stmt::Store { index, .. }), None) => {
            arena.constant_length(buffer).is_some_and(|n| covers(arena, loops, index, n as usize))
        }
        (Some(Stmt::Fold(fold)), None) if fold.exit.is_none() => {
            loops.push(fold.range);
            fill(arena, &fold.body, buffer, loops)
        }
        _ => false,
    }
}

impl Evaluator {
    /// An old store to such a list.
    pub(crate) fn add_to_list(&mut self, buffer: BufferId, value: ExprId) {
        let value = self.expr(value);
        let value = match self.arena.ty(value) {
            Type::F32 => self.build(|f| key(f.term(value)).id),
            Type::U32 if self.interval(value).high() > i32::MAX.into() => {
                return self.refuse(buffer, "its elements may not fit an i32");
            }
            _ => self.make(Expr::Cast(Type::I32, value)),
        };
        let tap = Tap { index: self.settle("element", value), weight: self.i32(1) };
        self.add_tap(buffer, tap, None);
    }

    /// The element at a place of the sorted list.
    pub(super) fn ranked(&mut self, buffer: BufferId, rank: ExprId) -> Result<ExprId, Reason> {
        let histogram = &self.histograms[&buffer];
        let (slides, length, ty) = (histogram.slides, histogram.length, self.arena[buffer].ty);
        let mut list = self.list(buffer, |_, tap| Some((tap.index, tap.weight)));
        let values: Vec<ExprId> = list.items.iter().map(|item| item.value).collect();
        let hull = values.iter().map(|&id| self.interval(id)).reduce(|a, b| a.hull(b));
        let (low, high) = hull.ok_or("it is read before it is filled")?.ends();
        let any_count = self.any_count;
        let test = self.build(|f| f.var(any_count).gt(rank).id);
        let found = if slides {
            let bins = usize::try_from(high - low + 1).ok().filter(|&bins| bins <= MOST_BINS);
            let bins = bins.ok_or("its elements have too many values")?;
            for item in &mut list.items {
                item.value = self.build(|f| (f.term(item.value) - low as i64).id);
            }
            let sums = self.slid(&list, bins, true)?;
            let place = self.slid_search(&sums, bins, test);
            self.build(|f| (f.term(place) + low as i64).id)
        } else if let Some((words, byte)) =
            Channel::of_all(&self.arena, &values).filter(|_| length as i128 <= PACKED_WEIGHT)
        {
            list.items.iter_mut().zip(words).for_each(|(item, word)| item.value = word);
            let whole = self.i32(length as i128);
            Channel { word: self.bisect_bytes(list, test, whole), byte }
                .read(&mut self.arena, Type::I32)
        } else {
            self.bisect(list, test, (low, high))
        };
        Ok(self.build(|f| if ty == Type::F32 { flip_negative(f.term(found)).bitcast(ty) } else { f.term(found).cast(ty) }.id))
    }
}
