//! Fold analysis. From a fold's step alone it derives how partial results merge, once, for all targets.
//!
//! States that merge in any order become the fold's [`Part`](foldwork_ir::Part)s. Each group of
//! coupled states among the rest is offered to every class in [`CLASSES`], which may give it a
//! [`Merge`]. What is left runs in order.

pub(crate) mod ahead;
mod branches;
mod classify;
pub(crate) mod counts;
mod explain;
mod expose;
mod finite;
mod fission;
pub(crate) mod groups;
mod guess;
mod keys;
mod linear;
pub(crate) mod nested;
mod record;
pub(crate) mod reduction;
pub(crate) mod running_tree;
pub(crate) mod runs;
pub(crate) mod scan;
mod scatter;
pub(crate) mod segments;
pub(crate) mod selection;
mod skip;
mod step;
mod trail;
pub(crate) mod truths;
pub(crate) mod ways;
mod weights;

pub use scan::merge_of;

use foldwork_ir::{
    Arena, Block, Builder, Fold, FoldNote, Kernel, Merge, Note, Order, Reason, Stmt, VarId, Way,
};
use std::collections::HashMap;

/// Takes a fold that has just one group of states, and no body. It may know why no class can serve.
type Class = fn(&mut Arena, &Fold) -> Result<Found, Option<Reason>>;

/// The first that serves a group is taken.
const CLASSES: [Class; 2] = [scan::derive, linear::derive];

pub(crate) struct Found {
    /// Such as "a scan".
    what: &'static str,
    /// They share out the group's states.
    pub(crate) merges: Vec<Merge>,
}

impl Found {
    fn is_exact(&self) -> bool {
        self.merges.iter().all(|merge| merge.exact)
    }
}

/// Splits every fold that its order allows, and notes on the kernel what was done and why.
pub(crate) fn run(kernel: &mut Kernel) {
    block(&mut kernel.arena, &mut kernel.body, false, &mut kernel.notes);
}

/// `nested` says that the block is within a loop.
fn block(arena: &mut Arena, stmts: &mut Block, nested: bool, notes: &mut Vec<Note>) {
    for mut stmt in std::mem::take(stmts) {
        let inner_nested = nested || stmt.range().is_some();
        stmt.blocks_mut().into_iter().for_each(|inner| block(arena, inner, inner_nested, notes));
        match stmt {
            Stmt::Fold(fold)
                if !fold.states.is_empty() && fold.parts.is_empty() && fold.merges.is_empty() =>
            {
                notes.extend(split(&mut Builder::new(arena, stmts), fold, nested).map(Note::Fold));
            }
            other => stmts.push(other),
        }
    }
}

fn split(out: &mut Builder, mut fold: Fold, nested: bool) -> Option<FoldNote> {
    step::normalise(out, &mut fold);
    if fold.states.is_empty() {
        out.push(Stmt::Fold(fold));
        return None;
    }
    if fold.exit.is_some() {
        let groups = fold
            .states
            .iter()
            .map(|state| (vec![state.var], Way::InOrder(Reason::Exits)))
            .collect();
        let note = FoldNote { range: fold.range, order: fold.order, groups };
        out.push(Stmt::Fold(fold));
        return Some(note);
    }
    let (parts, mut reasons) = classify::classify(out, &fold, nested);
    let groups = parts.iter().map(|part| explain::part(out, &fold, part)).collect();
    let mut note = FoldNote { range: fold.range, order: fold.order, groups };
    let (mut rest, split) = fission::divide(out, fold, parts);
    if let Some(Stmt::Fold(rest)) = &mut rest {
        if !nested && segments::suit(out, rest) {
            note.groups.extend(merge_groups(out, rest, &mut reasons));
        }
        let in_order = rest.states.iter().filter(|_| rest.merges.is_empty());
        note.groups
            .extend(in_order.map(|state| (vec![state.var], Way::InOrder(reasons[&state.var]))));
    }
    out.extend(rest.into_iter().chain(split.map(Stmt::Fold)));
    Some(note)
}

/// Gives the fold its merges, if every group has some that its order allows. If one must run in
/// order, the others cost next to nothing beside it.
fn merge_groups(
    arena: &mut Arena,
    fold: &mut Fold,
    reasons: &mut HashMap<VarId, Reason>,
) -> Vec<(Vec<VarId>, Way)> {
    let (groups, mut merges, mut ways) =
        (step::coupled_groups(arena, fold), Vec::new(), Vec::new());
    for group in &groups {
        let alone = groups::alone(fold, group);
        let vars: Vec<VarId> = alone.states.iter().map(|state| state.var).collect();
        let mut verdicts = CLASSES.iter().map(|class| class(arena, &alone));
        let reason = match verdicts.find(|verdict| !matches!(verdict, Err(None))) {
            Some(Ok(found)) if fold.order == Order::Any || found.is_exact() => {
                ways.push((vars.clone(), explain::segments(&found)));
                for merge in found.merges {
                    merges.push(Merge {
                        states: merge.states.iter().map(|&n| group[n]).collect(),
                        ..merge
                    });
                }
                Reason::SharesLoop
            }
            _ if vars
                .iter()
                .all(|var| matches!(reasons[var], Reason::SequentialSum | Reason::Product)) =>
            {
                continue;
            }
            Some(Ok(found)) => Reason::Inexact(found.what),
            Some(Err(Some(reason))) => reason,
            _ => continue,
        };
        reasons.extend(vars.into_iter().map(|var| (var, reason)));
    }
    if ways.len() < groups.len() {
        return Vec::new();
    }
    fold.merges = merges;
    ways
}
