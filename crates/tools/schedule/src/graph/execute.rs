//! Computes the values of a graph: in the order of a schedule, or in any order that serves.

use super::{Graph, REPORT_EVERY, Timing};
use crate::run::{Drain, Occupancy, Run};
use crate::{Footprint, Result};

/// Holds a value until its last reader has taken it.
#[derive(Clone, Copy)]
struct Slot {
    value: f64,
    readers: u32,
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
    /// of readers runs out. Offers each value to `drain` under the key of its step and its number.
    pub(crate) fn simulate(
        &self,
        run: &mut Run,
        timing: &Timing,
        drain: &mut Drain,
    ) -> Result<Footprint> {
        let leaves = self.leaves(run)?;
        let mut formulas = run.formulas();
        let variables: Vec<usize> =
            run.analysis.blocks.iter().map(|block| block.variable).collect();
        let mut occupancy = Occupancy::new(run.analysis.system.variables.len());
        // Before a value is computed, the number of its readers; afterwards, its slot.
        let mut entries = self.count_readers();
        let (mut slots, mut free): (Vec<Slot>, Vec<u32>) = (Vec::new(), Vec::new());
        let mut dead = Vec::new();
        let mut now = 0;
        for (done, id) in firing_order(timing).into_iter().map(|id| id as usize).enumerate() {
            if timing.steps[id] != now {
                now = timing.steps[id];
                for (slot, variable) in dead.drain(..) {
                    free.push(slot);
                    occupancy.release(variable);
                }
            }
            let block = self.block_of(id);
            let formula = &mut formulas[block];
            for (register, &operand) in formula.operands().iter_mut().zip(self.operands(block, id))
            {
                let Some(&at) = entries.get(operand as usize) else {
                    *register = leaves[operand as usize - self.len];
                    continue;
                };
                let slot = &mut slots[at as usize];
                *register = slot.value;
                slot.readers -= 1;
                if slot.readers == 0 {
                    dead.push((at, variables[self.block_of(operand as usize)]));
                }
            }
            let value = formula.run(|| run.warn_in_block(block, &self.point(id)));
            drain.offer(&[now.into(), id as i64], value, &mut run.tapped);
            if entries[id] > 0 {
                let slot = Slot { value, readers: entries[id] };
                entries[id] = free.pop().unwrap_or(slots.len() as u32);
                match slots.get_mut(entries[id] as usize) {
                    Some(vacant) => *vacant = slot,
                    None => slots.push(slot),
                }
                occupancy.hold(variables[block]);
            }
            if done % REPORT_EVERY == 0 {
                (run.analysis.progress)("simulating", done as f64 / self.len as f64);
            }
        }
        Ok(occupancy.footprint())
    }

    fn count_readers(&self) -> Vec<u32> {
        let mut readers = vec![0; self.len];
        for &operand in &self.operands {
            if let Some(count) = readers.get_mut(operand as usize) {
                *count += 1;
            }
        }
        readers
    }

    /// What the faces and the tensors supply.
    fn leaves(&self, run: &mut Run) -> Result<Vec<f64>> {
        let is_leaf = |operand: u32| operand as usize >= self.len;
        let count = self.operands.iter().filter(|&&operand| is_leaf(operand)).count();
        let mut leaves = Vec::with_capacity(count);
        for (n, block) in run.analysis.blocks.iter().enumerate() {
            let mut rule = run.rule(block.value, &block.routes, None, |_, _| ());
            let mut id = self.tiles[n].values.start;
            block.walk()?.points(|point| {
                let operands = self.operands(n, id);
                id += 1;
                if operands.iter().any(|&operand| is_leaf(operand)) {
                    rule.gather(point, run, |()| f64::NAN);
                    let gathered = operands.iter().zip(rule.formula.operands());
                    leaves.extend(gathered.filter(|(n, _)| is_leaf(**n)).map(|(_, value)| *value));
                }
            });
        }
        Ok(leaves)
    }
}

/// The values by step, and within a step by number.
fn firing_order(timing: &Timing) -> Vec<u32> {
    let mut starts = vec![0u32; timing.length + 1];
    for &step in &timing.steps {
        starts[step as usize + 1] += 1;
    }
    for step in 1..starts.len() {
        starts[step] += starts[step - 1];
    }
    let mut order = vec![0; timing.steps.len()];
    for (id, &step) in (0..).zip(&timing.steps) {
        order[starts[step as usize] as usize] = id;
        starts[step as usize] += 1;
    }
    order
}
