//! A search of running sums, as a weighted rank selection.
//!
//! Running sums ascend. If a fold sees them only through one monotone test, then the test fails up to
//! some position and holds from there on, and the fold's results depend on that position alone.

use super::Line;
use super::monotone::Trend;
use super::outcome::Outcome;
use super::probe::Step;
use crate::analysis::Channel;
use crate::analysis::Interval;
use crate::pixels::bisection::{self, PACKED_WEIGHT};
use crate::pixels::evaluator::Evaluator;
use crate::pixels::forms::Reason;
use crate::pixels::sorting::{self, LARGE_NETWORK};
use crate::pixels::tally::List;
use foldwork_ir::{BufferId, Expr, ExprId, Type, UnaryOp, VarId};
use std::collections::{HashMap, HashSet};

impl Evaluator {
    /// The results of a fold that is a search. A fold that goes over a whole line of running sums
    /// and is not one refuses the histogram.
    pub(super) fn search(&mut self, step: &Step, seeds: &[ExprId]) -> Option<Vec<ExprId>> {
        let nodes = self.arena.nodes(step.nexts.iter().copied());
        let bins = nodes.into_iter().filter_map(|id| match self.arena[id] {
            Expr::Load(buffer, index) if self.histograms.contains_key(&buffer) => {
                Some((id, buffer, index))
            }
            _ => None,
        });
        let [(bin, buffer, index)] = bins.collect::<Vec<_>>()[..] else { return None };
        let line = self.line_of(step, index, 0)?;
        let histogram = &self.histograms[&buffer];
        if histogram.depth != self.depth || !histogram.summed.contains(&line) {
            return None;
        }
        // Running sums that slide are in memory, where any loop can read them.
        let slides = histogram.slides;
        self.select_rank(step, seeds, bin, buffer, line)
            .map_err(|reason| (!slides).then(|| self.refuse(buffer, reason)))
            .ok()
    }

    fn select_rank(
        &mut self,
        step: &Step,
        seeds: &[ExprId],
        bin: ExprId,
        buffer: BufferId,
        line: Line,
    ) -> Result<Vec<ExprId>, Reason> {
        let total = self.total(buffer, Some(line))?;
        let (count, id) = self.variable("count", Interval::ints(Type::I32, 0, total));
        let mut done = HashMap::from([(bin, self.arena.cast(self.arena.ty(bin), id))]);
        let nexts: Vec<ExprId> =
            step.nexts.iter().map(|&next| self.arena.replace(next, &mut done)).collect();
        let atom = self
            .only_test(step, &nexts, count)
            .ok_or("the search does not make just one test of the running sum")?;
        let rises = match self.trend(atom, count) {
            Some(Trend::Up) => true,
            Some(Trend::Down) => false,
            _ => return Err("its test is not known to be monotone in the running sum"),
        };
        let outcomes = Outcome::of(&self.arena, step, seeds, &nexts, (atom, rises))
            .ok_or("the search does not give the first index at which its test changes")?;
        let test = if rises { atom } else { self.arena.unary(UnaryOp::Not, atom) };
        let any_count = self.arena.var(self.any_count);
        let test = self.arena.substitute(test, &[(count, any_count)]);
        let (last_bin, last) = (self.i32(line.last()), self.i32(line.count - 1));
        let whole = match self.histograms[&buffer].bins.get(&last_bin) {
            Some(&known) => self.make(Expr::Cast(Type::I32, known)),
            None => self.count_up_to(buffer, line, last)?,
        };
        let (position, found) = (self.position(buffer, line, test, whole)?, self.test(test, whole));
        self.histogram(buffer).searched = true;
        Ok(outcomes
            .iter()
            .map(|outcome| self.build(|f| outcome.at(f.term(position), f.term(found)).id))
            .collect())
    }

    /// The one truth value through which `nexts` depend on `count`. It does not vary otherwise.
    fn only_test(&self, step: &Step, nexts: &[ExprId], count: VarId) -> Option<ExprId> {
        let arena = &self.arena;
        let nodes = arena.nodes(nexts.iter().copied());
        let is_stepping =
            |var| step.states.iter().chain([&step.index]).any(|&id| arena[id] == Expr::Var(var));
        let (counting, stepping) =
            (arena.dependents(&nodes, |var| var == count), arena.dependents(&nodes, is_stepping));
        let is_test =
            |id| arena.ty(id) == Type::Bool && counting.contains(&id) && !stepping.contains(&id);
        let above = arena.post_order(nexts.iter().copied(), is_test);
        let operands =
            above.iter().flat_map(|&id| arena[id].operands()).chain(nexts.iter().copied());
        let tests: HashSet<ExprId> = operands.filter(|&id| is_test(id)).collect();
        let hidden = above.iter().all(|&id| arena[id] != Expr::Var(count));
        tests.iter().next().copied().filter(|_| hidden && tests.len() == 1)
    }

    /// The least position on `line` at which `test` holds of the running sum.
    fn position(
        &mut self,
        buffer: BufferId,
        line: Line,
        test: ExprId,
        whole: ExprId,
    ) -> Result<ExprId, Reason> {
        let mut list = self.on_line(buffer, line);
        if self.histograms[&buffer].slides {
            let sums = self.slid(&list, line.count as usize, true)?;
            return Ok(self.slid_search(&sums, line.count as usize, test));
        }
        let name = &self.arena[buffer].name;
        let subject =
            format!("The histogram `{name}` is never built: its search is a rank selection");
        let positions: Vec<ExprId> = list.items.iter().map(|item| item.value).collect();
        let words = Channel::of_all(&self.arena, &positions);
        let words = words.filter(|_| self.most_weight(&list) <= PACKED_WEIGHT);
        let rounds = (line.count as u64).next_power_of_two().ilog2();
        let bisecting = match words {
            Some(_) => bisection::estimate(positions.len()),
            None => 3 * positions.len() * rounds as usize,
        };
        if let Some(position) = self.by_network(&list, test, bisecting, &subject) {
            return Ok(position);
        }
        let Some((words, byte)) = words else {
            self.notes.push(format!("{subject} by bisection, in {rounds} rounds."));
            return Ok(self.bisect(list, test, (0, line.count - 1)));
        };
        self.notes.push(format!("{subject} by bisection, in 8 rounds, on four channels at once."));
        list.items.iter_mut().zip(words).for_each(|(item, word)| item.value = word);
        let word = self.bisect_bytes(list, test, whole);
        Ok(Channel { word, byte }.read(&mut self.arena, Type::I32))
    }

    /// With small constant weights: sorts the positions, each as often as its weight, if that takes
    /// at most `budget` steps. The running sum first reaches `n` at the `n`-th of them.
    fn by_network(
        &mut self,
        list: &List,
        test: ExprId,
        budget: usize,
        subject: &str,
    ) -> Option<ExprId> {
        let mut repeated = Vec::new();
        for item in &list.items {
            let weight = self.arena.as_int(item.weight).filter(|_| item.within.is_none())? as usize;
            if sorting::estimate(repeated.len() + weight) > budget.min(LARGE_NETWORK) {
                return None;
            }
            repeated.extend(std::iter::repeat_n(item.value, weight));
        }
        let sorted = self.sorted(&repeated, subject.to_owned())?;
        let firsts: Vec<ExprId> = [self.i32(0)].into_iter().chain(sorted).collect();
        firsts
            .into_iter()
            .enumerate()
            .rev()
            .map(|(n, first)| (n as i128, first))
            .reduce(|(_, later), (n, first)| {
                let count = self.i32(n);
                let test = self.test(test, count);
                (n, self.make(Expr::Select(test, first, later)))
            })
            .map(|(_, position)| position)
    }
}
