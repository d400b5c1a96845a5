//! Picks a way to run each long loop that fold analysis has left whole or cut into plain segments.

use super::counts::{Count, Counts};
use super::groups::{self, Group};
use super::guess::{self, Guess};
use super::keys::ByKey;
use super::scatter::Scatter;
use super::skip::Skip;
use super::trail::Trail;
use super::weights::Weights;
use super::{explain, expose, runs, scan, segments};
use crate::analysis::Ranges;
use crate::loops::guards::{self, MOST_GUARDS};
use foldwork_ir::{Block, Builder, ExprId, Fold, Kernel, Note, Order, Reason, Stmt, VarId, Way};

/// A larger step is not copied: the C compiler would take seconds.
const MOST_NODES: usize = 600;

/// A loop that is known to be shorter runs as it is written.
const LEAST_STEPS: i64 = 256;

pub(crate) fn run(kernel: &mut Kernel) {
    pick(kernel, false);
}

/// The same, with an output of [`Counts`] for each loop that guesses or skips.
pub(crate) fn counted(kernel: &mut Kernel) {
    pick(kernel, true);
}

fn pick(kernel: &mut Kernel, counts: bool) {
    let ranges = Ranges::new(kernel);
    let (threads, body) = (kernel.thread_count(), std::mem::take(&mut kernel.body));
    let mut ways = Ways { threads, counts, ranges, found: Vec::new(), notes: &mut kernel.notes };
    ways.block(&mut Builder::new(&mut kernel.arena, &mut kernel.body), body, false);
    for (states, way) in ways.found {
        kernel.note_way(states, way);
    }
}

struct Ways<'k> {
    threads: ExprId,
    counts: bool,
    ranges: Ranges,
    found: Vec<(Vec<VarId>, Way)>,
    notes: &'k mut Vec<Note>,
}

impl Ways<'_> {
    /// `nested` says that the block is within a loop, whose own iterations may fill the lanes.
    fn block(&mut self, out: &mut Builder, stmts: Block, nested: bool) {
        for mut stmt in stmts {
            if let Stmt::Parallel(each) = &stmt
                && let Some(by_key) = ByKey::of(out, &mut self.ranges, each)
            {
                let what = "a fold of the steps whose key names its group".into();
                let how = "All groups are found in one pass, in which a step changes only its own; the bits stay the same.".into();
                self.note(
                    by_key.fold,
                    &Vec::from_iter(0..by_key.fold.states.len()),
                    Way::Split { what, how },
                );
                by_key.write(out);
                continue;
            }
            let is_within = nested || stmt.range().is_some();
            for inner in stmt.blocks_mut() {
                *inner = out.nested(|out| self.block(out, std::mem::take(inner), is_within)).0;
            }
            let is_small = !nested && out.nodes_in(std::slice::from_ref(&stmt)).len() <= MOST_NODES;
            match stmt {
                Stmt::Fold(fold)
                    if is_small
                        && fold.parts.is_empty()
                        && fold.range.constant_length(out).is_none_or(|n| n >= LEAST_STEPS) =>
                {
                    let fold = self.past_guards(out, fold);
                    self.fold(out, fold);
                }
                Stmt::Parallel(mut each)
                    if each
                        .body
                        .iter()
                        .all(|it| matches!(it, Stmt::Let { .. } | Stmt::Store { .. })) =>
                {
                    expose::narrow(out, &mut each.body);
                    out.push(Stmt::Parallel(each));
                }
                other => out.push(other),
            }
        }
    }

    /// Runs the first steps, such as those under `if i < width`, and leaves a fold without that branch.
    fn past_guards(&mut self, out: &mut Builder, mut fold: Fold) -> Fold {
        for _ in 0..if fold.exit.is_none() { MOST_GUARDS } else { 0 } {
            let parts = guards::divide(out, &mut self.ranges, &Stmt::Fold(fold.clone()), |_| true);
            let Some([Stmt::Fold(head), Stmt::Fold(rest)]) = parts else { break };
            let ends = [head.range.start, head.range.end];
            let reached = runs::as_written(out, &head, ends, &runs::seeds(&head.states));
            fold = rest;
            fold.states.iter_mut().zip(reached).for_each(|(state, seed)| state.seed = seed);
        }
        fold
    }

    fn fold(&mut self, out: &mut Builder, mut fold: Fold) {
        if let Some(scatter) = Scatter::of(out, &fold) {
            let names: Vec<&str> = scatter.buffers().map(|buffer| &*out[buffer].name).collect();
            let bits =
                if scatter.is_exact() { "exact in every order" } else { "it may round otherwise" };
            self.notes.push(Note::Remark(format!(
                "Loop over {}: where it is long, each piece of it updates a copy of `{}`, and the copies merge; {bits}.",
                out[fold.range.index].name,
                names.join("`, `")
            )));
            scatter.write(out, &mut fold, self.threads);
            return out.push(Stmt::Fold(fold));
        }
        let written = std::mem::take(&mut fold.merges);
        let as_analysed = Fold { merges: written, ..fold.clone() };
        expose::run(out, &mut fold);
        expose::for_lanes(out, &mut fold);
        let all: Vec<usize> = (0..fold.states.len()).collect();
        let suits = fold.exit.is_none() && !all.is_empty() && segments::suit(out, &fold);
        if suits && let Some(weights) = Weights::of(out, &fold) {
            let what = "an integer recurrence that is linear, with constant factors".into();
            let how =
                "Each segment is a sum under a table of weights; exact in every order.".into();
            self.note(&fold, &all, Way::Split { what, how });
            weights.write(out, &mut fold);
            return out.push(Stmt::Fold(fold));
        }

        if suits && let Some(merges) = scan::in_lanes(out, &fold) {
            for merge in &merges {
                self.note(&fold, &merge.states, explain::in_lanes(merge));
            }
            return out.push(Stmt::Fold(Fold { merges, ..fold }));
        }

        let groups = if suits { groups::of(out, &fold) } else { Vec::new() };
        let order = if groups::compensates(out, &fold) { Order::Sequential } else { fold.order };
        let merges = suits && groups.iter().all(|group| group.merges_in(order));
        // A merge that rounds otherwise and stores nothing takes one pass too, whatever the data.
        let is_regrouped = merges && !groups.iter().all(Group::is_exact);
        let wants_guess = !is_regrouped || !fold.body.is_empty();
        if wants_guess && let Some(guess) = Guess::of(out, &fold, &groups, order) {
            for group in &groups {
                let way = match &group.found {
                    Some(found) if !guess.guessed.contains(&group.states[0]) => Way::Split {
                        what: found.what.into(),
                        how: format!(
                            "It only reads other states, so it merges over their segments; {}.",
                            if group.is_exact() {
                                "exact in every order"
                            } else {
                                "it may round otherwise"
                            }
                        ),
                    },
                    _ => guessed(is_regrouped),
                };
                self.note(&fold, &group.states, way);
            }
            let counts = self.counts(out, &fold, true);
            guess.write(out, &mut fold, (self.threads, counts), !is_regrouped);
            if !is_regrouped {
                return out.push(Stmt::Fold(fold));
            }
        } else if let Some(trail) = Trail::of(out, &fold, &groups, order).filter(|_| !merges) {
            self.note(&fold, &trail.leaders, guessed(false));
            self.note(&fold, &trail.totals, Way::InOrder(Reason::Trails));
            let counts = self.counts(out, &fold, true);
            return trail.write(out, fold, order, (self.threads, counts));
        } else if let Some(skip) = Skip::of(out, &Fold { order, ..fold.clone() }, &groups, merges) {
            let how = "Whole vectors of steps are tested, and only those that change a state, store or leave the loop are run; exact in every order.";
            if fold.states.iter().all(|state| out[state.var].is_internal()) {
                let index = &out[fold.range.index].name;
                self.notes.push(Note::Remark(format!("Loop over {index}: whole vectors of steps are tested, and those that neither store nor leave the loop are skipped.")));
            }
            self.note(
                &fold,
                &all,
                Way::Split { what: "skipped where nothing changes".into(), how: how.into() },
            );
            if !skip.totals().is_empty() {
                let how = "It is split as a plain reduction over each stretch in which no record changes.";
                self.note(
                    &fold,
                    skip.totals(),
                    Way::Split {
                        what: "a total that is kept beside a record".into(),
                        how: how.into(),
                    },
                );
            }
            let counts = self.counts(out, &fold, false);
            return skip.write(out, fold, (self.threads, counts));
        } else if merges && (as_analysed.merges.is_empty() || groups.len() == 1) {
            for group in &groups {
                group
                    .found
                    .iter()
                    .for_each(|it| self.note(&fold, &group.states, explain::segments(it)));
            }
        } else {
            let could_regroup = order == fold.order
                && as_analysed.merges.is_empty()
                && groups.iter().all(|group| group.merges_in(Order::Any));
            for group in
                groups.iter().filter(|group| could_regroup && groups.len() > 1 && !group.is_exact())
            {
                let class = group.found.as_ref().map_or("", |found| found.what);
                self.note(&fold, &group.states, Way::InOrder(Reason::Inexact(class)));
            }
            return out.push(Stmt::Fold(as_analysed));
        }
        fold.merges =
            groups.into_iter().flat_map(|group| group.found).flat_map(|it| it.merges).collect();
        out.push(Stmt::Fold(fold));
    }

    fn counts(&self, out: &mut Builder, fold: &Fold, is_guess: bool) -> Counts {
        if !self.counts {
            return Counts::NONE;
        }
        let subject = format!("the loop over {}", out[fold.range.index].name);
        let (counts, steps) = (Counts::new(out, is_guess, &subject), fold.range.length(out));
        counts.add(out, Count::Steps, steps);
        counts
    }

    /// Replaces what fold analysis said of the states at these positions.
    fn note(&mut self, fold: &Fold, positions: &[usize], way: Way) {
        let vars: Vec<VarId> =
            positions.iter().map(|&position| fold.states[position].var).collect();
        self.found.push((vars, way));
    }
}

fn guessed(is_regrouped: bool) -> Way {
    let otherwise =
        if is_regrouped { "the steps are regrouped" } else { "the loop runs as written" };
    let how = format!(
        "From {} steps up, segments start from a guess, and any whose guess was wrong is run again, so the bits are those of the loop. If a probe of 1/{} of the steps finds that it does not forget, {otherwise}.",
        guess::LEAST_STEPS,
        guess::PROBED
    );
    Way::Split { what: "guessed and checked, as it may forget where it began".into(), how }
}
