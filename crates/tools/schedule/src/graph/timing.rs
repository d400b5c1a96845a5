//! The time of every value in a graph, and the liveness that follows from it.

use super::Graph;
use crate::analysis::Block;
use crate::{Analysis, Footprint, Linear, Result};

/// Times as steps, which keep their order but are few enough to index an array.
pub(crate) struct Timing {
    /// For each value.
    pub(crate) steps: Vec<u32>,
    /// One more than the last step.
    pub(crate) length: usize,
    clock: Clock,
}

enum Clock {
    /// Each step is one unit of time. This is the time of step 0.
    Even(i64),
    /// The time of each step, where most times have nothing to do.
    Sparse(Vec<i64>),
}

impl Timing {
    /// One step after the latest producer, where a face counts as 0. With no taps, at 0.
    pub(crate) fn free(analysis: &Analysis) -> Result<Timing> {
        let graph = analysis.graph()?;
        let mut steps = vec![0; graph.len()];
        let mut gaps: Vec<Vec<u32>> =
            analysis.blocks.iter().map(|block| vec![1; block.value.taps.len()]).collect();
        for dependence in &analysis.dependences {
            gaps[dependence.consumer][dependence.position] = dependence.least_slack as u32;
        }
        graph.in_dependence_order(analysis, "ordering", |block, id| {
            let latest =
                graph.edges(block, id).map(|(tap, read)| steps[read] + gaps[block][tap]).max();
            let has_taps = !analysis.blocks[block].value.taps.is_empty();
            steps[id] = latest.unwrap_or(0).max(u32::from(has_taps));
        })?;
        Ok(Timing::new(steps, Clock::Even(0)))
    }

    pub(crate) fn linear(analysis: &Analysis, linear: &Linear) -> Result<Timing> {
        let values = analysis.graph()?.len();
        let (first, last) = analysis.span(linear)?.unwrap_or_default();
        let mut steps = Vec::with_capacity(values);
        if first.abs_diff(last) <= 2 * values as u64 {
            each_time(analysis, linear, |time| steps.push((time - first) as u32))?;
            return Ok(Timing::new(steps, Clock::Even(first)));
        }
        let mut times = Vec::with_capacity(values);
        each_time(analysis, linear, |time| times.push(time))?;
        times.sort_unstable();
        times.dedup();
        each_time(analysis, linear, |time| {
            steps.push(times.partition_point(|&t| t < time) as u32)
        })?;
        Ok(Timing::new(steps, Clock::Sparse(times)))
    }

    fn new(steps: Vec<u32>, clock: Clock) -> Timing {
        let length = steps.iter().max().map_or(0, |&last| last as usize + 1);
        Timing { steps, length, clock }
    }

    /// Orders a block's value among all others as they are computed.
    #[inline]
    pub(crate) fn key(&self, block: &Block, id: usize) -> [i64; 2] {
        [self.steps[id].into(), (block.rank as i64) << 32 | id as i64]
    }

    pub(crate) fn time(&self, id: usize) -> i64 {
        self.time_of_step(self.steps[id])
    }

    /// The first time and the last, if anything is computed.
    pub(crate) fn span(&self) -> Option<(i64, i64)> {
        let first = *self.steps.iter().min()?;
        Some((self.time_of_step(first), self.time_of_step(self.length as u32 - 1)))
    }

    fn time_of_step(&self, step: u32) -> i64 {
        match &self.clock {
            Clock::Even(start) => start + i64::from(step),
            Clock::Sparse(times) => times[step as usize],
        }
    }
}

fn each_time(analysis: &Analysis, linear: &Linear, mut visit: impl FnMut(i64)) -> Result<()> {
    for block in &analysis.blocks {
        let time = linear.time(block.variable);
        block.walk()?.points(|point| visit(time.at(point)));
    }
    Ok(())
}

impl Graph {
    pub(crate) fn liveness(&self, analysis: &Analysis, timing: &Timing) -> Footprint {
        // The step after each value's last use; 0 if it has none.
        let mut deaths = vec![0; self.len];
        self.values().for_each(|(block, id)| {
            for (_, read) in self.edges(block, id) {
                deaths[read] = deaths[read].max(timing.steps[id] + 1);
            }
        });
        let mut all = vec![0i32; timing.length + 1];
        let mut changes = all.clone();
        let peak_of = |variable: usize| {
            let tiles = self.tiles.iter().zip(&analysis.blocks);
            let own = tiles.filter(|(_, block)| block.variable == variable);
            let (mut first, mut last) = (timing.length, 0);
            own.flat_map(|(tile, _)| tile.values.clone()).filter(|&id| deaths[id] > 0).for_each(
                |id| {
                    let (birth, death) = (timing.steps[id] as usize, deaths[id] as usize);
                    changes[birth] += 1;
                    changes[death] -= 1;
                    (first, last) = (first.min(birth), last.max(death));
                },
            );
            peak((first..=last).map(|step| {
                all[step] += changes[step];
                std::mem::take(&mut changes[step])
            }))
        };
        let variables = (0..analysis.system.variables.len()).map(peak_of).collect();
        Footprint { peak: peak(all.into_iter()), variables }
    }
}

fn peak(changes: impl Iterator<Item = i32>) -> u128 {
    let (_, peak) = changes.fold((0, 0), |(live, peak), by| (live + by, peak.max(live + by)));
    i32::unsigned_abs(peak).into()
}
