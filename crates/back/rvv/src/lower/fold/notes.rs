//! What a fold costs on this target, and its rules, in words for the user.

use super::Total;
use super::reduce::Method;
use super::selection::BLOCK;
use crate::lower::Lowering;
use foldwork_ir::{BinaryOp, Fold, Part, Selection, Tie, Type, tree};

impl Lowering {
    pub(super) fn note_in_order(&mut self, fold: &Fold) {
        let heading = self.heading(fold, 0..fold.states.len());
        self.note(format!("{heading}: scalar code, a step at a time."));
    }

    pub(in crate::lower) fn note_totals(&mut self, fold: &Fold, totals: &[(usize, Total)]) {
        for &(position, total) in totals {
            let first = total.pieces(&mut self.arena)[0];
            let text = format!(
                "{} ({}):\n  Cost: {}\n  Seed: {}, joined once.\n  Order: {}.{}",
                self.heading(fold, [position]),
                self.describe_strip(),
                self.cost(fold, first),
                self.arena.show(total.seed),
                self.order(total),
                self.nan_rule(fold, position, total),
            );
            self.note(text);
        }
    }

    pub(super) fn note_tree(&mut self, fold: &Fold, sums: &[(usize, Total)]) {
        let lanes = tree::lanes(self.arena.ty(sums[0].1.term)) as i64;
        let seeds: Vec<String> = sums.iter().map(|(_, sum)| self.arena.show(sum.seed)).collect();
        self.note(format!(
            "{} ({}):\n  Cost: {} over each block of {} steps; slides halve the tree's {lanes} lanes.\
             \n  Seed: {}, joined last.\n  Order: tree, with the same bits at every VLEN.\
             \n  NaN: one makes the result NaN.",
            self.heading(fold, sums.iter().map(|&(position, _)| position)),
            self.describe_strip(),
            counted((lanes / self.lanes()).max(1), "pass", "passes"),
            tree::BLOCK,
            seeds.join(", "),
        ));
    }

    pub(super) fn note_selection(&mut self, fold: &Fold, part: &Selection, key: Total) {
        let seeds: Vec<String> =
            part.states.iter().map(|&n| self.arena.show(fold.states[n].seed)).collect();
        let nan = match self.arena.ty(part.key).is_float() {
            false => "",
            true if part.reruns(fold) => {
                "\n  NaN: if vmfne and vcpop find one, the steps run as written."
            }
            true => "\n  NaN: never wins.",
        };
        let unit = if self.method(key) == Method::Chain { "strip" } else { "block" };
        self.note(format!(
            "{} ({}):\n  Cost: one reduction ({}) a {unit}, then a search of the best {BLOCK} steps.\
             \n  Seed: {}, which competes with the winner.\
             \n  Order: every order gives the same result; on a tie the {} wins.{nan}",
            self.heading(fold, part.states.iter().copied()),
            self.describe_strip(),
            key.instruction(&self.arena).unwrap_or_default(),
            seeds.join(", "),
            if part.tie == Tie::First { "first" } else { "last" },
        ));
    }

    fn heading(&self, fold: &Fold, positions: impl IntoIterator<Item = usize>) -> String {
        let name = |n: usize| self.arena[fold.states[n].result].name.as_str();
        let names: Vec<&str> = positions.into_iter().map(name).collect();
        format!("{} over {}", names.join(", "), self.describe(fold.range))
    }

    fn cost(&self, fold: &Fold, total: Total) -> String {
        let (lanes, method) = (self.lanes(), self.method(total));
        let name = match total.instruction(&self.arena) {
            _ if method == Method::Count => return "one vcpop a strip.".into(),
            Some(name) => name,
            None => return "strips multiply lane by lane, and slides halve the lanes.".into(),
        };
        let Some(trips) = self.trips(fold.range) else {
            return match method {
                Method::Chain => format!("one reduction ({name}) a strip, each seeding the next."),
                _ => format!("strips join lane by lane, then one reduction ({name})."),
            };
        };
        let strips = (trips as u64).div_ceil(lanes as u64) as i64;
        let has_short_strip = strips > 1 && trips % lanes != 0 && self.is_written_out(trips, total);
        let (reductions, how) = match method {
            _ if strips <= 1 => (strips, ""),
            Method::Chain => (strips, ", each seeding the next"),
            _ => (1 + i64::from(has_short_strip), ", after whole strips join lane by lane"),
        };
        format!(
            "{} and {} ({name}) for a row of {trips} {}{how}.",
            counted(strips, "strip", "strips"),
            counted(reductions, "reduction", "reductions"),
            self.arena.ty(total.term),
        )
    }

    fn is_written_out(&self, trips: i64, total: Total) -> bool {
        trips <= self.most_fixed_steps(self.is_small([total.term]))
    }

    fn order(&self, total: Total) -> &'static str {
        match total.op {
            _ if total.ordered => "sequential",
            BinaryOp::Add | BinaryOp::Mul if self.arena.ty(total.term).is_float() => {
                "any, so the last bits may differ between machines"
            }
            _ => "every order gives the same result",
        }
    }

    fn nan_rule(&self, fold: &Fold, position: usize, total: Total) -> &'static str {
        let is_dropped = |part: &Part| matches!(part, Part::Reduction(part) if part.state == position && part.op != total.op);
        match (self.arena.ty(total.term), total.op) {
            (Type::F32 | Type::F64, BinaryOp::Max | BinaryOp::Min) => {
                if fold.parts.iter().any(is_dropped) {
                    "\n  NaN: promised absent (nnan), so not checked."
                } else {
                    "\n  NaN: ignored, as the instruction does, with no check."
                }
            }
            (_, BinaryOp::Maximum | BinaryOp::Minimum) => {
                "\n  NaN: one makes the result NaN, which costs a vmfne and a vcpop a strip."
            }
            (Type::F32 | Type::F64, _) => "\n  NaN: one makes the result NaN.",
            _ => "",
        }
    }
}

fn counted(n: i64, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
}
