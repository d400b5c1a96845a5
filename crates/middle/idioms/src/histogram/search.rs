//! A search of running sums, as a weighted rank selection.
//!
//! Running sums ascend. If a fold sees them only through one monotone test, then the test fails up to
//! some position and holds from there on, and the fold's results depend on that position alone.

use super::monotone::Trend;
use super::outcome::Outcome;
use super::probe::Step;
use super::{Line, Tap};
use crate::facts::Interval;
use crate::pass::Pass;
use crate::plan::Reason;
use crate::{bytes, sorting};
use foldwork_ir::{BufferId, Expr, ExprId, Fold, Order, Range, State, Stmt, Type, UnaryOp, VarId};
use std::collections::{HashMap, HashSet};

/// The most whole weight that a network takes, since it gets each value as often as its weight.
const NETWORK_WEIGHT: i128 = 256;

/// The least position on `line` at which `test` holds of the running sum.
struct Question {
    buffer: BufferId,
    line: Line,
    /// It stands for the running sum in `test`.
    count: VarId,
    test: ExprId,
}

impl Pass {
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
        self.select_rank(step, seeds, bin, buffer, line)
            .map_err(|reason| self.refuse(buffer, reason))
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
        let (count, id) = self.variable("count", Type::I32, Interval::new(0, total));
        let mut done = HashMap::from([(bin, self.arena.cast(self.arena.ty(bin), id))]);
        let nexts: Vec<ExprId> = step
            .nexts
            .iter()
            .map(|&next| self.arena.rewrite(next, &mut done, &mut |_, _| None))
            .collect();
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
        let question = Question { buffer, line, count, test };
        let position = self.by_network(&question).unwrap_or_else(|| self.by_bisection(&question));
        let (last_bin, last) = (self.i32(line.last()), self.i32(line.count - 1));
        let whole = match self.histograms[&buffer].bins.get(&last_bin) {
            Some(&known) => self.make(Expr::Cast(Type::I32, known)),
            None => self.count_up_to(buffer, line, last),
        };
        let found = self.test(&question, whole);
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

    fn test(&mut self, question: &Question, count: ExprId) -> ExprId {
        let test = self.arena.substitute(question.test, &[(question.count, count)]);
        self.build(|_| test)
    }

    /// With small constant weights: sorts the positions, each as often as its weight. The running sum
    /// first reaches `n` at the `n`-th of them.
    fn by_network(&mut self, question: &Question) -> Option<ExprId> {
        let taps = Some(&self.histograms[&question.buffer])
            .filter(|histogram| histogram.loops.is_empty())?
            .taps
            .clone();
        let (mut list, mut used) = (Vec::new(), 0);
        for Tap { index, weight } in taps {
            let Some(place) = self.place(index, question.line) else { continue };
            let weight = self
                .arena
                .as_int(weight)
                .filter(|_| self.arena.as_const(place.on_line) == Some(true.into()))?;
            if list.len() as i128 + i128::from(weight) > NETWORK_WEIGHT {
                return None;
            }
            list.extend(std::iter::repeat_n(place.position, weight as usize));
            used += usize::from(weight > 0);
        }
        let sharing = if bytes::words(&self.arena, &list).is_some() { 4 } else { 1 };
        if sorting::estimate(list.len()) / sharing > 3 * used * rounds(question.line) as usize {
            return None;
        }
        let name = &self.arena[question.buffer].name;
        let sorted = self.sorted(
            &list,
            format!("The histogram `{name}` is never built: its search is a rank selection"),
        )?;
        let firsts: Vec<ExprId> = [self.i32(0)].into_iter().chain(sorted).collect();
        firsts
            .into_iter()
            .enumerate()
            .rev()
            .map(|(n, first)| (n as i128, first))
            .reduce(|(_, later), (n, first)| {
                let count = self.i32(n);
                let test = self.test(question, count);
                (n, self.make(Expr::Select(test, first, later)))
            })
            .map(|(_, position)| position)
    }

    /// With any weights: finds the position bit by bit, counting the weight below each guess.
    fn by_bisection(&mut self, question: &Question) -> ExprId {
        let rounds = rounds(question.line);
        let positions = Interval::new(0, (1 << rounds) - 1);
        let (index, round) =
            self.variable("round", Type::I32, Interval::new(0, (rounds - 1).into()));
        let [(var, low), (result, position)] =
            ["position"; 2].map(|name| self.variable(name, Type::I32, positions));
        let (body, next) = self.nested(|pass| {
            let half = pass.build(|f| (f.constant(1 << (rounds - 1)) >> round).id);
            let guess = pass.build(|f| (f.term(low) + half - 1).id);
            let count = pass.count_up_to(question.buffer, question.line, guess);
            let test = pass.test(question, count);
            pass.build(|f| (f.term(low) + half).unless(f.term(test), low).id)
        });
        let zero = self.i32(0);
        let range = Range { index, start: zero, end: self.i32(rounds.into()) };
        let states = vec![State { var, seed: zero, next, result }];
        self.block.push(Stmt::Fold(Fold::new(range, states, body, Order::Sequential)));
        let name = &self.arena[question.buffer].name;
        self.notes.push(format!("The histogram `{name}` is never built: its search is a rank selection by bisection, in {rounds} rounds."));
        position
    }
}

fn rounds(line: Line) -> u32 {
    (line.count as u64).next_power_of_two().ilog2()
}
