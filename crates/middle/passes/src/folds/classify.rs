//! Decides which states of a fold split, and why each of the others does not.

use super::selection::is_placed;
use super::step::{states_among, states_read};
use super::{reduction, selection};
use crate::analysis::Effects;
use foldwork_ir::{Arena, BinaryOp, Fold, Order, Part, Reason, Reduction, VarId};
use std::collections::HashMap;

struct Classified {
    parts: Vec<Part>,
    /// For each state that is in no part.
    reasons: HashMap<VarId, Reason>,
}

/// The reductions and selections among a fold's states, whether or not they may split.
pub(super) fn recognise(arena: &mut Arena, fold: &Fold) -> Vec<Part> {
    let reductions = (0..fold.states.len()).filter_map(|n| reduction::recognise(arena, fold, n));
    let mut parts: Vec<Part> = reductions.map(Part::Reduction).collect();
    selection::recognise(arena, fold, &mut parts);
    parts
}

/// `nested` says that the fold is within a loop.
pub(super) fn classify(
    arena: &mut Arena,
    fold: &Fold,
    nested: bool,
) -> (Vec<Part>, HashMap<VarId, Reason>) {
    let parts = recognise(arena, fold);
    let unplaced = (0..fold.states.len()).filter(|&n| !is_placed(&parts, n));
    let reasons =
        unplaced.map(|n| (fold.states[n].var, Reason::NoMerge(fold.states[n].next))).collect();
    let mut found = Classified { parts, reasons };
    let scanned = states_among(arena, fold, &arena.nodes_in(&fold.body));
    let effects = Effects::of(&fold.body);
    found.demote(fold, |_, part| {
        let is_sum = matches!(part, Part::Reduction(Reduction { op: BinaryOp::Add, .. }));
        let needs_body = part.states().iter().any(|&n| effects.reach(arena, fold.states[n].next));
        match fold.order {
            _ if part.states().iter().any(|n| scanned.contains(n)) => Some(Reason::Scanned),
            Order::Sequential | Order::Tree if part.regroups(arena) && !is_sum => {
                Some(Reason::Product)
            }
            Order::Sequential if part.regroups(arena) => Some(Reason::SequentialSum),
            _ if needs_body && !(part.regroups(arena) && scanned.is_empty()) => {
                Some(Reason::SharesLoop)
            }
            _ => None,
        }
    });

    let reads: Vec<Vec<usize>> =
        fold.states.iter().map(|state| states_read(arena, fold, state.next)).collect();
    while found.demote(fold, |parts, part| tie_to_rest(fold, &reads, parts, part)) {}

    let needs_two_loops = !fold.body.is_empty() || !found.reasons.is_empty();
    if nested && needs_two_loops && !found.parts.iter().any(|part| part.regroups(arena)) {
        found.demote(fold, |_, _| Some(Reason::SharesLoop));
    }
    (found.parts, found.reasons)
}

/// A state in no part that reads, or is read by, one of `part`'s.
fn tie_to_rest(fold: &Fold, reads: &[Vec<usize>], parts: &[Part], part: &Part) -> Option<Reason> {
    (0..fold.states.len()).filter(|&other| !is_placed(parts, other)).find_map(|other| {
        let var = fold.states[other].var;
        let is_read = part.states().iter().any(|own| reads[other].contains(own));
        let follows = part.states().iter().any(|&own| reads[own].contains(&other));
        is_read.then_some(Reason::ReadBy(var)).or(follows.then_some(Reason::Follows(var)))
    })
}

impl Classified {
    /// Takes away each part for which `why` has a reason, and says whether there was one.
    fn demote(&mut self, fold: &Fold, why: impl Fn(&[Part], &Part) -> Option<Reason>) -> bool {
        let before = std::mem::take(&mut self.parts);
        for part in &before {
            match why(&before, part) {
                Some(reason) => {
                    self.reasons.extend(part.states().iter().map(|&n| (fold.states[n].var, reason)))
                }
                None => self.parts.push(part.clone()),
            }
        }
        self.parts.len() < before.len()
    }
}
