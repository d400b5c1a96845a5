//! Every value and every read of a system, numbered. It serves any system under any schedule, at
//! a few bytes for each.

mod execute;
mod numbering;
mod timing;

pub(crate) use timing::Timing;

use crate::analysis::{Block, Origin};
use crate::geometry::{Line, image};
use crate::limits::{GRAPH, total};
use crate::{Analysis, Error, Result};
use foldwork_diagnostic::Diagnostic;
use foldwork_poly::Affine;
use numbering::Numbering;
use std::ops::Range;

/// Long loops report their progress once in so many rounds.
pub(crate) const REPORT_EVERY: usize = 1 << 18;

/// Values are numbered block by block, in the order of each block's walk.
pub(crate) struct Graph {
    tiles: Vec<Tile>,
    /// For each value, what its taps and then its reads of tensors give it. A number from `len` up
    /// is a leaf, which comes from a face or a tensor. Leaves go in the order of [`stretches`].
    operands: Vec<u32>,
    len: usize,
    leaves: usize,
}

/// A block's share of the graph.
struct Tile {
    values: Range<usize>,
    first_operand: usize,
    arity: usize,
    numbering: Numbering,
}

impl Analysis<'_> {
    pub(crate) fn graph_size(&self) -> Option<u128> {
        total(self.blocks.iter().map(|block| block.size?.checked_mul(1 + arity(block) as u128)))
    }
}

fn arity(block: &Block) -> usize {
    block.value.taps.len() + block.value.reads.len()
}

/// Consecutive values of a block that take one of their operands from one place.
struct Stretch {
    operand: usize,
    /// `None` for a read of a tensor.
    origin: Option<Origin>,
    /// The position in the block of the first value.
    start: usize,
    line: Line,
}

fn stretches(block: &Block, mut visit: impl FnMut(Stretch)) -> Result<()> {
    let mut start = 0;
    block.walk()?.lines(|line| {
        for (operand, routes) in block.routes.iter().enumerate() {
            let guards = routes.iter().map(|route| (&route.guard, Some(route.origin)));
            line.runs(guards, |origin, from, line| {
                visit(Stretch { operand, origin, start: start + from as usize, line });
            });
        }
        for operand in block.routes.len()..arity(block) {
            visit(Stretch { operand, origin: None, start, line });
        }
        start += line.length as usize;
    });
    Ok(())
}

impl Graph {
    pub(crate) fn new(analysis: &Analysis) -> Result<Graph> {
        let size = GRAPH.admit(analysis.graph_size())?;
        let mut graph = Graph { tiles: Vec::new(), operands: Vec::new(), len: 0, leaves: 0 };
        let mut first_operand = 0;
        for block in &analysis.blocks {
            let values = graph.len..graph.len + GRAPH.admit(block.size)?;
            let (numbering, arity) = (Numbering::new(block.walk()?, values.start)?, arity(block));
            graph.tiles.push(Tile { values: values.clone(), first_operand, arity, numbering });
            graph.len = values.end;
            first_operand += values.len() * arity;
        }
        let mut operands = vec![0; size - graph.len];
        let mut leaves = graph.len;
        for (block, tile) in analysis.blocks.iter().zip(&graph.tiles) {
            stretches(block, |Stretch { operand, origin, start, line }| {
                let own = &mut operands[tile.first_operand + start * tile.arity + operand..];
                let own = own.iter_mut().step_by(tile.arity).take(line.length as usize);
                if let Some(Origin::Block(producer)) = origin {
                    graph.link(producer, &block.value.taps[operand].map, line, own);
                } else {
                    own.zip(leaves..).for_each(|(operand, leaf)| *operand = leaf as u32);
                    leaves += line.length as usize;
                }
                if start % REPORT_EVERY < line.length as usize {
                    (analysis.progress)(
                        "linking",
                        (tile.values.start + start) as f64 / graph.len as f64,
                    );
                }
            })?;
        }
        Ok(Graph { operands, leaves: leaves - graph.len, ..graph })
    }

    /// Sets operands to the values of `producer` that a map reads from the points of a line.
    fn link<'a>(
        &self,
        producer: usize,
        map: &[Affine],
        line: Line,
        operands: impl Iterator<Item = &'a mut u32>,
    ) {
        let numbering = &self.tiles[producer].numbering;
        let id = |position: i64| numbering.id(&image(map, &line.point(position))) as i64;
        let stride = numbering.stride(|axis| map[axis].coefficient(line.axis));
        let first = id(0);
        for (position, operand) in (0..).zip(operands) {
            *operand = stride.map_or_else(|| id(position), |by| first + by * position) as u32;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The number of a block's value at one of its points.
    #[inline]
    pub(crate) fn id(&self, block: usize, point: &[i64]) -> usize {
        self.tiles[block].numbering.id(point)
    }

    #[inline]
    fn block_of(&self, id: usize) -> usize {
        self.tiles.partition_point(|tile| tile.values.end <= id)
    }

    #[inline]
    fn operands(&self, block: usize, id: usize) -> &[u32] {
        let Tile { values, first_operand, arity, .. } = &self.tiles[block];
        &self.operands[first_operand + (id - values.start) * arity..][..*arity]
    }

    /// The edges into a value: the position of each tap, and the value that it reads.
    #[inline]
    pub(crate) fn edges(&self, block: usize, id: usize) -> impl Iterator<Item = (usize, usize)> {
        let operands = self.operands(block, id).iter().map(|&operand| operand as usize);
        operands.enumerate().filter(|&(_, operand)| operand < self.len)
    }

    /// Each value, with its block.
    fn values(&self) -> impl Iterator<Item = (usize, usize)> {
        let tiles = self.tiles.iter().enumerate();
        tiles.flat_map(|(block, tile)| tile.values.clone().map(move |id| (block, id)))
    }

    /// Visits every value after all that it reads, with a stack of its own in place of recursion.
    fn in_dependence_order(
        &self,
        analysis: &Analysis,
        stage: &'static str,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            Open,
            Done,
        }
        let mut marks = vec![Mark::New; self.len];
        let (mut stack, mut done): (Vec<u32>, usize) = (Vec::new(), 0);
        for root in 0..self.len {
            if marks[root] == Mark::New {
                stack.push(root as u32);
            }
            while let Some(id) = stack.last().map(|&id| id as usize) {
                marks[id] = Mark::Open;
                let block = self.block_of(id);
                match self.edges(block, id).find(|&(_, read)| marks[read] != Mark::Done) {
                    Some((_, read)) if marks[read] == Mark::New => stack.push(read as u32),
                    Some((tap, _)) => return Err(self.cycle(analysis, id, tap)),
                    None => {
                        visit(block, id);
                        marks[id] = Mark::Done;
                        stack.pop();
                        done += 1;
                        if done % REPORT_EVERY == 0 {
                            (analysis.progress)(stage, done as f64 / self.len as f64);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The checks look for a cycle within a budget, so a long one may get this far.
    fn cycle(&self, analysis: &Analysis, id: usize, tap: usize) -> Error {
        let block = &analysis.blocks[self.block_of(id)];
        let value = analysis.system.describe(block.variable, &self.point(id));
        let error = Diagnostic::error(format!("{value} depends on itself"));
        Error::Invalid(error.label(block.value.taps[tap].span, "through this tap"))
    }

    fn point(&self, id: usize) -> Vec<i64> {
        self.tiles[self.block_of(id)].numbering.point(id)
    }
}
