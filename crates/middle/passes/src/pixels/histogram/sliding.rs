//! A histogram over a moving rectangle, whose bins are [kept from pixel to pixel](tallies).

use crate::analysis::Interval;
use crate::clean::lets;
use crate::folds::reduction;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::forms::Reason;
use crate::pixels::tally::{Item, List};
use crate::windows::tallies::{self, Tally};
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, ExprId, Fold, Parallel, Range, Rewritten, Stmt, Type, VarId,
};
use std::collections::HashSet;

/// More bins than this cost more to slide than to count anew.
pub(super) const MOST_BINS: usize = 4096;

const NO_RECTANGLE: Reason = "it is not filled from a rectangle around the pixel";

/// The nest that is being emitted.
#[derive(Default)]
pub(crate) struct Nest {
    /// The parallel loops around the block.
    pub loops: Vec<Range>,
    /// The number of variables that were made before it.
    first_var: usize,
    tallies: Vec<((Vec<Item>, bool), Tally)>,
    /// The index of each outer loop that fills a histogram.
    fills: HashSet<VarId>,
}

impl Nest {
    pub(crate) fn starting(arena: &Arena) -> Nest {
        Nest { first_var: arena.var_count(), ..Nest::default() }
    }
}

impl Evaluator {
    /// A tally of the weight of each value in `list`, or with that of the values up to it.
    pub(crate) fn slid(
        &mut self,
        list: &List,
        length: usize,
        is_running: bool,
    ) -> Result<Tally, Reason> {
        let key = (list.items.clone(), is_running);
        if let Some((_, tally)) = self.nest.tallies.iter().find(|(other, _)| *other == key) {
            return Ok(tally.clone());
        }
        let (mut loops, mut done) = (list.loops.clone(), Rewritten::new());
        lets::inline(&mut self.arena, &mut loops, &mut done, &|_, _, _| true);
        let folds = perfect_nest(&loops).ok_or(NO_RECTANGLE)?;
        let ranges: Vec<Range> = folds.iter().map(|fold| fold.range).collect();
        let is_innermost = |item: &Item| item.within == ranges.last().map(|range| range.index);
        (list.items.iter().all(is_innermost) && length <= MOST_BINS)
            .then_some(())
            .ok_or(NO_RECTANGLE)?;
        let items = list
            .items
            .iter()
            .map(|it| [it.value, it.weight].map(|id| self.arena.replace(id, &mut done)));
        let items: Vec<[ExprId; 2]> = items.collect();
        let tally = self.tally_over(&ranges, &items, (length, is_running)).ok_or(NO_RECTANGLE)?;
        self.nest.fills.insert(ranges[0].index);
        self.nest.tallies.push((key, tally.clone()));
        Ok(tally)
    }

    fn tally_over(
        &mut self,
        loops: &[Range],
        items: &[[ExprId; 2]],
        bins: (usize, bool),
    ) -> Option<Tally> {
        let nest = <[Range; 2]>::try_from(&self.nest.loops[..]).ok()?;
        let ends = nest.iter().chain(loops).flat_map(|range| [range.start, range.end]);
        let nodes = self.arena.nodes(ends.chain(items.as_flattened().iter().copied()));
        let vars = nodes.into_iter().filter_map(|id| self.arena.as_var(id));
        let moving: HashSet<VarId> =
            vars.filter(|var| var.index() >= self.nest.first_var).collect();
        let is_even = |end| {
            !self.arena.is_volatile(end) && !self.arena.uses(end, |var| moving.contains(&var))
        };
        nest.iter().all(|range| is_even(range.start) && is_even(range.end)).then_some(())?;
        let size = self.nest.tallies.first().map(|(_, other)| other.size);
        Tally::of(&mut self.arena, &mut self.ranges, (nest, &moving), (loops, size), items, bins)
    }

    pub(crate) fn slid_bin(&mut self, tally: &Tally, index: ExprId) -> ExprId {
        tally.read(&mut Builder::new(&mut self.arena, &mut self.block), index)
    }

    /// The first of `length` running sums of which `test` holds, or else the last. The test is monotone.
    pub(crate) fn slid_search(&mut self, sums: &Tally, length: usize, test: ExprId) -> ExprId {
        let (out, count) = (&mut Builder::new(&mut self.arena, &mut self.block), self.any_count);
        let found = sums.first(out, &|arena, sum| arena.substitute(test, &[(count, sum)]));
        self.ranges.assume(found, Interval::ints(Type::I32, 0, length as i128 - 1));
        found
    }

    /// Gives the nest that was just emitted the loops that keep its histograms.
    pub(crate) fn slide_nest(&mut self, threads: ExprId) {
        if self.nest.tallies.is_empty() {
            return;
        }
        let Some(Stmt::Parallel(Parallel { range: rows, body })) = self.block.pop() else {
            unreachable!("a tally is made within two parallel loops")
        };
        let Ok([Stmt::Parallel(Parallel { range: columns, mut body })]) =
            <[Stmt; 1]>::try_from(body)
        else {
            unreachable!("only a plain nest has histograms that slide")
        };
        self.nest.loops = vec![rows, columns];
        let mut all = self.totals_beside(&mut body);
        all.extend(std::mem::take(&mut self.nest).tallies.into_iter().map(|(_, tally)| tally));
        let out = &mut Builder::new(&mut self.arena, &mut self.block);
        tallies::write(out, [rows, columns], &body, &all, threads);
    }

    /// A sum that is made in the loops that fill a histogram is a histogram of one bin.
    fn totals_beside(&mut self, body: &mut Block) -> Vec<Tally> {
        let mut all = Vec::new();
        for mut stmt in std::mem::take(body) {
            let (mut loops, mut results) = (vec![stmt.clone()], Block::new());
            if let Stmt::Fold(outer) = &mut stmt
                && self.nest.fills.contains(&outer.range.index)
            {
                lets::inline(&mut self.arena, &mut loops, &mut Rewritten::new(), &|_, _, _| true);
                let folds = perfect_nest(&loops).unwrap_or_default();
                let ranges: Vec<Range> = folds.iter().map(|fold| fold.range).collect();
                for (position, state) in outer.states.iter_mut().enumerate() {
                    let sum = match folds[..] {
                        [a, b] => crate::windows::separate::term(&mut self.arena, [a, b], position),
                        _ => reduction::recognise(&mut self.arena, folds[0], position)
                            .map(|it| (it.op, it.term)),
                    };
                    let (zero, is_word) =
                        (self.arena.constant(0), self.arena.ty(state.seed) == Type::I32);
                    let Some((BinaryOp::Add, term)) =
                        sum.filter(|_| is_word && !self.arena.is_volatile(state.seed))
                    else {
                        continue;
                    };
                    let Some(tally) = self.tally_over(&ranges, &[[zero, term]], (1, false)) else {
                        continue;
                    };
                    let total = self.slid_bin(&tally, zero);
                    let value = self.arena.binary(BinaryOp::Add, state.seed, total);
                    let idle = self.arena.new_var_like(state.result);
                    results
                        .push(Stmt::Let { var: std::mem::replace(&mut state.result, idle), value });
                    all.push(tally);
                }
            }
            body.push(stmt);
            body.extend(results);
        }
        all
    }
}

/// The folds of a block that is one fold, which holds at most one other and so on, from the outermost.
fn perfect_nest(mut block: &[Stmt]) -> Option<Vec<&Fold>> {
    let mut folds = Vec::new();
    while let [Stmt::Fold(fold)] = block {
        fold.exit.is_none().then_some(())?;
        folds.push(fold);
        block = &fold.body;
    }
    (!folds.is_empty() && block.iter().all(|stmt| stmt.blocks().is_empty())).then_some(folds)
}
