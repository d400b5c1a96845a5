//! Selections, such as the index of the greatest element. Only the key is reduced, block by block;
//! then the winning block is searched for it, and the step runs once, at the winner.

use super::Total;
use crate::lower::Lowering;
use crate::lower::scopes::Scope;
use crate::lower::strips::Stepping;
use crate::machine::Arg::Use;
use crate::machine::{Class, Reg};
use foldwork_ir::{ExprId, Extreme, Fold, Range, Selection, Tie, Type, Value};

/// Steps in a block. Longer ones need fewer reductions, and a longer search.
pub(super) const BLOCK: i64 = 1024;

/// What the blocks so far have shown.
#[derive(Clone, Copy)]
struct Lead {
    key: Reg,
    /// The end of the best block from which its winner is the first to have the key.
    edge: Reg,
    nans: Reg,
}

impl Lowering {
    pub(super) fn selection(&mut self, fold: &Fold, part: &Selection) -> Vec<Reg> {
        let seeds: Vec<ExprId> = part.states.iter().map(|&n| fold.states[n].seed).collect();
        let results: Vec<Reg> = seeds.into_iter().map(|seed| self.variable(seed)).collect();
        let ty = self.arena.ty(part.key);
        self.unless_empty(fold.range, |this| {
            let far =
                if part.extreme == Extreme::Greatest { f64::NEG_INFINITY } else { f64::INFINITY };
            let worst = this.arena.constant(Value::float(ty, far));
            let (key, edge) = (this.variable(worst), this.variable(fold.range.start));
            let lead = Lead { key, edge, nans: this.copy(Reg::ZERO) };
            if this.trips(fold.range).is_some_and(|trips| trips <= BLOCK) {
                this.scoped(Scope::Plain, |this| this.compete(fold, part, fold.range, lead));
            } else {
                this.each_block(fold.range, BLOCK, |this, block| {
                    this.compete(fold, part, block, lead)
                });
            }
            let mut is_sound = this.arena.constant(true);
            if part.reruns(fold) {
                let nans = this.name("nans", lead.nans, Type::I64);
                is_sound = this.build(nans, |nans| nans.equals(0));
            }
            this.either(is_sound, |this, holds| {
                if holds {
                    return this.take_winner(fold, part, lead, &results);
                }
                this.remark("A key was NaN, so run the steps as written.");
                let states = this.in_order(fold);
                this.assign(&results, part.states.iter().map(|&n| states[n]).collect());
            });
        });
        results
    }

    /// Lets a block take the lead.
    fn compete(&mut self, fold: &Fold, part: &Selection, block: Range, lead: Lead) {
        let op = part.extreme.op();
        let mut totals = vec![Total { op, term: part.key, seed: part.key, ordered: false }];
        totals[0].seed = totals[0].identity(&mut self.arena);
        if part.reruns(fold) {
            let is_nan = self.build(part.key, |key| key.is_nan());
            totals.push(Total::count(&mut self.arena, is_nan));
        }
        let found = self.vectorise(self.trips(block), |this| {
            this.note_selection(fold, part, totals[0]);
            this.totals(block, &totals)
        });
        if let Some(&nans) = found.get(1) {
            self.increase(lead.nans, nans);
        }
        let best = self.name("best", lead.key, self.arena.ty(part.key));
        let (beats, low, high) = part.extreme.beats(part.tie, found[0], best);
        let leads = self.arena.compare(beats, low, high);
        let edge = if part.tie == Tie::First { block.start } else { block.end };
        self.when(leads, |this| {
            this.set(lead.key, found[0]);
            this.annotate("this block leads");
            this.set(lead.edge, edge);
        });
    }

    /// Finds the winner, if any key was a number, and runs the step there.
    fn take_winner(&mut self, fold: &Fold, part: &Selection, lead: Lead, results: &[Reg]) {
        let Range { index, start, end } = fold.range;
        let (edge, counter) = (self.name("edge", lead.edge, Type::I64), self.arena.var(index));
        let (search, step) = match part.tie {
            Tie::First => (Range { index, start: edge, end }, counter),
            Tie::Last => (
                Range { index, start, end: edge },
                self.build(edge, |edge| edge + start - 1 - counter),
            ),
        };
        let best = self.name("best", lead.key, self.arena.ty(part.key));
        let key = self.arena.substitute(part.key, &[(index, step)]);
        let wins = self.build(key, |key| key.equals(best));
        self.remark("Find the step that has the winning key.");
        self.unless_empty(search, |this| {
            this.first_where(search, this.trips(fold.range), wins, |this, found| {
                let winner = this.arena.substitute(step, &[(index, found)]);
                let mut values: Vec<_> = fold.states.iter().map(|s| (s.var, s.seed)).collect();
                values.push((index, winner));
                this.remark("Run that step, from the seeds.");
                for (&n, &result) in part.states.iter().zip(results) {
                    let next = this.arena.substitute(fold.states[n].next, &values);
                    this.set(result, next);
                }
            });
        });
    }

    /// Runs `then` with the first step at which `condition` holds, if it holds at any.
    fn first_where(
        &mut self,
        range: Range,
        most_lanes: Option<i64>,
        condition: ExprId,
        then: impl FnOnce(&mut Self, ExprId),
    ) {
        let (found, missing) = (self.label("found"), self.label("missing"));
        self.scoped(Scope::Plain, |this| {
            let sources = this.vectorise(most_lanes, |this| {
                let stepping = Stepping {
                    in_pairs: false,
                    width: Reg::ZERO,
                    spacing: None,
                    unrolled: false,
                    keeps_tail: false,
                };
                let mut sources = Vec::new();
                this.strips(range, stepping, |this, strip| {
                    let mask = this.vector(strip, condition);
                    let lane = this.read_mask(strip, "vfirst.m", mask);
                    this.jump_if("bge", lane, Reg::ZERO, found);
                    sources = vec![Use(this.scalar(strip.first)), Use(lane)];
                });
                sources
            });
            this.jump(missing);
            this.place(found);
            this.scoped(Scope::Guard, |this| {
                let step = this.compute(Class::Int, "add", &sources);
                let step = this.name("winner", step, Type::I64);
                then(this, step);
            });
            this.place(missing);
        });
    }
}
