//! Computes the values of a graph: in the order of a schedule, or in any order that serves.

use super::{Graph, REPORT_EVERY, Stretch, Timing, stretches};
use crate::analysis::Origin;
use crate::run::{Drain, Occupancy, Run};
use crate::{Analysis, Footprint, Result};
use std::collections::HashMap;

/// So many values have what they will read brought into the cache together.
const BATCH: usize = 128;
/// A batch whose numbers span no more than this is read nearly in order, and needs no such help.
const NEARBY: usize = 4 * BATCH;

/// Holds each value from its birth to the end of the step in which its last reader takes it.
struct Store {
    /// Before a value is computed, the number of its readers; afterwards, its slot.
    entries: Vec<u32>,
    slots: Vec<Slot>,
    vacant: Vec<u32>,
    /// The slots that this step has read for the last time.
    dead: Vec<u32>,
    occupancy: Occupancy,
}

#[derive(Clone, Copy)]
struct Slot {
    value: f64,
    readers: u32,
    variable: u32,
}

impl Store {
    fn new(graph: &Graph, variables: usize) -> Store {
        let mut entries = vec![0; graph.len];
        for &operand in &graph.operands {
            if let Some(readers) = entries.get_mut(operand as usize) {
                *readers += 1;
            }
        }
        let occupancy = Occupancy::new(variables);
        Store { entries, slots: Vec::new(), vacant: Vec::new(), dead: Vec::new(), occupancy }
    }

    #[inline]
    fn put(&mut self, id: usize, variable: usize, value: f64) {
        let readers = self.entries[id];
        if readers == 0 {
            return;
        }
        let slot = Slot { value, readers, variable: variable as u32 };
        self.entries[id] = self.vacant.pop().unwrap_or(self.slots.len() as u32);
        match self.slots.get_mut(self.entries[id] as usize) {
            Some(vacant) => *vacant = slot,
            None => self.slots.push(slot),
        }
        self.occupancy.hold(variable);
    }

    /// `None` for a leaf.
    #[inline]
    fn take(&mut self, operand: u32) -> Option<f64> {
        let entry = *self.entries.get(operand as usize)?;
        let slot = &mut self.slots[entry as usize];
        slot.readers -= 1;
        if slot.readers == 0 {
            self.dead.push(entry);
        }
        Some(slot.value)
    }

    #[inline]
    fn end_step(&mut self) {
        while let Some(slot) = self.dead.pop() {
            self.occupancy.release(self.slots[slot as usize].variable as usize);
            self.vacant.push(slot);
        }
    }

    /// A wavefront lies scattered in memory. Loops this short have many cache misses under way at
    /// once, where the simulator would wait for each in turn.
    fn warm(&self, graph: &Graph, timing: &Timing, batch: &[u32], scratch: &mut Vec<u32>) {
        scratch.clear();
        let mut touched = 0;
        for id in batch.iter().map(|&id| id as usize) {
            touched ^= timing.steps[id] ^ self.entries[id];
            scratch.extend(graph.operands(graph.block_of(id), id).iter().copied());
        }
        for operand in scratch.iter_mut() {
            *operand = self.entries.get(*operand as usize).copied().unwrap_or(0);
        }
        for &entry in scratch.iter() {
            touched ^= self.slots.get(entry as usize).map_or(0, |slot| slot.readers);
        }
        std::hint::black_box(touched);
    }
}

impl Graph {
    /// Computes and keeps every value.
    pub(crate) fn evaluate(&self, run: &mut Run) -> Result<Vec<f64>> {
        let leaves = self.leaves(run)?;
        let mut formulas = run.formulas();
        let mut values = vec![0.0; self.len];
        self.in_dependence_order(run.analysis, "evaluating", |block, id| {
            let formula = &mut formulas[block];
            for (register, &operand) in formula.operands().iter_mut().zip(self.operands(block, id))
            {
                let operand = operand as usize;
                *register = *values.get(operand).unwrap_or_else(|| &leaves[operand - self.len]);
            }
            values[id] = formula.run(|| run.warn_in_block(block, &self.point(id)));
        })?;
        Ok(values)
    }

    /// Computes step by step, and frees a value's slot at the end of the step in which its count
    /// of readers runs out. Offers each value to `drain` under [`Timing::key`].
    pub(crate) fn simulate(
        &self,
        run: &mut Run,
        timing: &Timing,
        drain: &mut Drain,
    ) -> Result<Footprint> {
        let leaves = self.leaves(run)?;
        let mut formulas = run.formulas();
        let order = self.firing_order(run.analysis, timing);
        let mut store = Store::new(self, run.analysis.system.variables.len());
        let (mut now, mut scratch) = (0, Vec::new());
        for (done, batch) in (0..).step_by(BATCH).zip(order.chunks(BATCH)) {
            if batch[0].abs_diff(batch[batch.len() - 1]) as usize > NEARBY {
                store.warm(self, timing, batch, &mut scratch);
            }
            for id in batch.iter().map(|&id| id as usize) {
                if timing.steps[id] != now {
                    now = timing.steps[id];
                    store.end_step();
                }
                let block = self.block_of(id);
                let formula = &mut formulas[block];
                for (register, &operand) in
                    formula.operands().iter_mut().zip(self.operands(block, id))
                {
                    *register =
                        store.take(operand).unwrap_or_else(|| leaves[operand as usize - self.len]);
                }
                let value = formula.run(|| run.warn_in_block(block, &self.point(id)));
                drain.offer(&timing.key(&run.analysis.blocks[block], id), value, &mut run.tapped);
                store.put(id, run.analysis.blocks[block].variable, value);
            }
            if done % REPORT_EVERY == 0 {
                (run.analysis.progress)("simulating", done as f64 / self.len as f64);
            }
        }
        Ok(store.occupancy.footprint())
    }

    /// What the faces and the tensors supply.
    fn leaves(&self, run: &mut Run) -> Result<Vec<f64>> {
        let mut leaves = Vec::with_capacity(self.leaves);
        for (block, formula) in run.analysis.blocks.iter().zip(run.formulas()) {
            let mut feeds = HashMap::new();
            stretches(block, |Stretch { operand, origin, line, .. }| match origin {
                Some(Origin::Block(_)) => {}
                Some(Origin::Face(face)) => {
                    let feed = || run.feed(face, block.value.taps[operand].map.clone());
                    let feed = feeds.entry((operand, face)).or_insert_with(feed);
                    line.points(|point| leaves.push(feed.value(point, run)));
                }
                None => line.points(|point| leaves.push(formula.element(operand, point))),
            })?;
        }
        Ok(leaves)
    }

    /// The values by step, and within a step by their block's rank and their number.
    fn firing_order(&self, analysis: &Analysis, timing: &Timing) -> Vec<u32> {
        let mut starts = vec![0u32; timing.length + 1];
        for &step in &timing.steps {
            starts[step as usize + 1] += 1;
        }
        for step in 1..starts.len() {
            starts[step] += starts[step - 1];
        }
        let mut tiles: Vec<_> = self.tiles.iter().zip(&analysis.blocks).collect();
        tiles.sort_by_key(|(_, block)| block.rank);
        let mut order = vec![0; timing.steps.len()];
        for id in tiles.into_iter().flat_map(|(tile, _)| tile.values.clone()) {
            let next = &mut starts[timing.steps[id] as usize];
            order[*next as usize] = id as u32;
            *next += 1;
        }
        order
    }
}
