//! Every value and every read of a system, numbered. It serves any system under any schedule, at
//! a few bytes for each.

mod execute;
mod numbering;
mod timing;

pub(crate) use timing::Timing;

use crate::analysis::{Block, Origin};
use crate::geometry::image;
use crate::limits::{GRAPH, total};
use crate::{Analysis, Error, Result};
use foldwork_diagnostic::Diagnostic;
use numbering::Numbering;
use std::ops::Range;

/// Long loops report their progress once in so many rounds.
pub(crate) const REPORT_EVERY: usize = 1 << 18;

/// Values are numbered block by block, in the order of each block's walk.
pub(crate) struct Graph {
    tiles: Vec<Tile>,
    /// For each value, what its taps and then its reads of tensors give it. A number from `len` up
    /// is a leaf, which comes from a face or a tensor. Leaves are numbered in order of appearance.
    operands: Vec<u32>,
    len: usize,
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

impl Graph {
    pub(crate) fn new(analysis: &Analysis) -> Result<Graph> {
        let size = GRAPH.admit(analysis.graph_size())?;
        let mut graph = Graph { tiles: Vec::new(), operands: Vec::new(), len: 0 };
        let mut first_operand = 0;
        for block in &analysis.blocks {
            let values = graph.len..graph.len + GRAPH.admit(block.size)?;
            let (numbering, arity) = (Numbering::new(block.walk()?, values.start)?, arity(block));
            graph.tiles.push(Tile { values: values.clone(), first_operand, arity, numbering });
            graph.len = values.end;
            first_operand += values.len() * arity;
        }
        let mut operands = Vec::with_capacity(size - graph.len);
        let (mut leaves, mut done) = (graph.len as u32.., 0);
        for block in &analysis.blocks {
            block.walk()?.points(|point| {
                for (tap, routes) in block.value.taps.iter().zip(&block.routes) {
                    let route = routes.iter().find(|route| route.guard.contains(point));
                    operands.extend(match route.map(|route| route.origin) {
                        Some(Origin::Block(n)) => Some(graph.id(n, &image(&tap.map, point)) as u32),
                        _ => leaves.next(),
                    });
                }
                operands.extend(leaves.by_ref().take(block.value.reads.len()));
                done += 1;
                if done % REPORT_EVERY == 0 {
                    (analysis.progress)("linking", done as f64 / graph.len as f64);
                }
            });
        }
        Ok(Graph { operands, ..graph })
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
