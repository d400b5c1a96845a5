//! A local buffer held as one expression for each element.

use crate::pixels::evaluator::Evaluator;
use foldwork_ir::{BufferId, ExprId};
use std::ops::RangeInclusive;

/// The most elements that a computed index chooses between, by a chain of selects.
const CHOICES: usize = 16;

const IN_A_LOOP: &str = "it is written in a loop that is not unrolled";
const COMPUTED_INDEX: &str = "its indices are not known until the filter runs";

pub(crate) struct Cells {
    values: Vec<ExprId>,
    /// Where it was allocated. No loop further in may write it.
    depth: usize,
    /// A long chain of selects costs less than the sort in memory that it saves.
    sorted: bool,
}

impl Evaluator {
    pub(crate) fn new_cells(&mut self, buffer: BufferId, length: usize) {
        let unspecified = self.arena.int(self.arena[buffer].ty, 0);
        self.cells.insert(
            buffer,
            Cells { values: vec![unspecified; length], depth: self.depth, sorted: false },
        );
    }

    /// The elements that `index` may name, if they are few enough.
    fn reach(&mut self, buffer: BufferId, index: ExprId) -> Option<RangeInclusive<usize>> {
        let interval = self.interval(index);
        let cells = &self.cells[&buffer];
        let first = usize::try_from(interval.low().max(0)).ok()?;
        let last = usize::try_from(interval.high().min(cells.values.len() as i128 - 1)).ok()?;
        let most = match (self.affords_cells(), cells.sorted) {
            (false, _) => 1,
            (true, false) => CHOICES,
            (true, true) => cells.values.len(),
        };
        (last.checked_sub(first)? < most).then_some(first..=last)
    }

    pub(crate) fn read_cell(&mut self, buffer: BufferId, index: ExprId) -> ExprId {
        let Some(reach) = self.reach(buffer, index) else {
            return self.refuse_read(buffer, COMPUTED_INDEX);
        };
        let first = *reach.start() as i64;
        let values = self.cells[&buffer].values[reach].to_vec();
        self.build(|f| {
            let later = (first..).zip(&values).skip(1);
            later
                .fold(f.term(values[0]), |chosen, (n, &value)| {
                    chosen.unless(f.term(index).ge(n), value)
                })
                .id
        })
    }

    pub(crate) fn store_cell(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        if self.cells[&buffer].depth != self.depth {
            return self.refuse(buffer, IN_A_LOOP);
        }
        let Some(reach) = self.reach(buffer, index) else {
            return self.refuse(buffer, COMPUTED_INDEX);
        };
        let name = self.arena[buffer].name.clone();
        for n in reach {
            let old = self.cells[&buffer].values[n];
            let new = self.build(|f| f.term(old).unless(f.term(index).equals(n as i64), value).id);
            let new = self.settle(&name, new);
            self.cells.entry(buffer).and_modify(|cells| cells.values[n] = new);
        }
    }

    pub(crate) fn sort_cells(
        &mut self,
        buffer: BufferId,
        start: ExprId,
        stride: usize,
        count: usize,
    ) {
        let cells = &self.cells[&buffer];
        let Some(start) = self.arena.as_int(start).filter(|_| cells.depth == self.depth) else {
            return self.refuse(buffer, IN_A_LOOP);
        };
        let places = (0..count).map(|n| start as usize + n * stride);
        let list: Vec<ExprId> = places.clone().map(|place| cells.values[place]).collect();
        let subject = format!("`{}` is sorted", self.arena[buffer].name);
        let Some(sorted) = self.sorted(&list, subject) else {
            return self.refuse(buffer, "the networks would be too large to compile quickly");
        };
        self.cells.entry(buffer).and_modify(|cells| {
            places.zip(sorted).for_each(|(place, value)| cells.values[place] = value);
            cells.sorted = true;
        });
    }
}
