//! What lowering and the passes did to a kernel, or could not do. Passes read notes as data, and
//! `explain` puts them in words.

use crate::{Arena, ExprId, Kernel, Order, Range, Var, VarId};
use foldwork_diagnostic::Source;

#[derive(Clone, Debug)]
pub enum Note {
    Fold(FoldNote),
    /// A sentence on which no pass depends.
    Remark(String),
}

/// What became of each state of a fold.
#[derive(Clone, Debug)]
pub struct FoldNote {
    pub range: Range,
    pub order: Order,
    /// Groups of states, by their variables.
    pub groups: Vec<(Vec<VarId>, Way)>,
}

#[derive(Clone, Debug)]
pub enum Way {
    /// In the words of its class of fold: `what` it is, as a noun, and `how` it splits, in sentences.
    Split {
        what: String,
        how: String,
    },
    /// From so many steps up, the fold is a window whose cost does not grow with its length.
    Window(i64),
    InOrder(Reason),
}

/// Why a state runs in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// With its step.
    NoMerge(ExprId),
    /// It has a merge that may round otherwise, of this class.
    Inexact(&'static str),
    /// It is zero in exact arithmetic, so it holds the rounding error of another.
    Compensates,
    /// The loop may be left early.
    Exits,
    SequentialSum,
    /// It is a float total of what other states give.
    Trails,
    Product,
    /// The body uses its value at every step.
    Scanned,
    ReadBy(VarId),
    Follows(VarId),
    /// It depends on statements in the body, or a second loop would cost more than it gains.
    SharesLoop,
}

impl Reason {
    /// The clause that follows "because".
    pub fn clause(self, arena: &Arena) -> String {
        match self {
            Reason::NoMerge(next) => {
                format!("no way to merge partial results of {} is known", arena.show(next))
            }
            Reason::Inexact(class) => format!(
                "it is {class}, which may round otherwise or overflow when regrouped; `--order any` would split it"
            ),
            Reason::Compensates => {
                "it is part of a compensation for rounding, which regrouping would undo".into()
            }
            Reason::Exits => "the loop may be left at any step".into(),
            Reason::SequentialSum => "it is a float sum; `--order tree` would split it".into(),
            Reason::Trails => {
                "it is a float total of what those states give, and follows them through a buffer; `--order any` would split it".into()
            }
            Reason::Product => {
                "regrouping a float product could overflow; `--order any` would split it".into()
            }
            Reason::Scanned => "its value is used at every step".into(),
            Reason::ReadBy(other) => format!("{} reads it at every step", arena[other].name),
            Reason::Follows(other) => format!("it follows {}, which does", arena[other].name),
            Reason::SharesLoop => "it shares its loop with other work that must".into(),
        }
    }
}

impl Var {
    /// The compiler's own variables have a space in their names, as no user's can.
    pub fn is_internal(&self) -> bool {
        self.name.contains(' ')
    }
}

impl FoldNote {
    /// It leaves out the compiler's own states. The parts of a tuple share a name, and speak once if
    /// all run in order.
    fn text(&self, arena: &Arena, source: Option<&Source>) -> Option<String> {
        let names = |states: &[VarId]| {
            let users = states.iter().map(|&var| &arena[var]).filter(|var| !var.is_internal());
            let mut names: Vec<&str> = users.map(|var| var.name.as_str()).collect();
            names.dedup();
            names.join(", ")
        };
        let mut groups = Vec::from_iter(self.groups.iter().filter(|it| !names(&it.0).is_empty()));
        groups.first()?;
        groups.dedup_by(|later, earlier| {
            let is_same = matches!((&later.1, &earlier.1), (Way::InOrder(_), Way::InOrder(_)))
                && names(&later.0) == names(&earlier.0);
            if is_same && matches!(earlier.1, Way::InOrder(Reason::ReadBy(_))) {
                *earlier = *later;
            }
            is_same
        });
        let Range { index, start, end } = self.range;
        let steps = match self.range.is_open(arena) {
            true => "the steps of a `while`".to_owned(),
            false => {
                format!("{} <= {} < {}", arena.show(start), arena[index].name, arena.show(end))
            }
        };
        let mut text = format!("Fold over {steps}, in {} order:", self.order);
        for (states, way) in groups {
            text += &format!("\n  {}", names(states));
            if let Some((source, span)) = source.zip(arena[states[0]].span) {
                text += &format!(" (line {})", source.line_of(span));
            }
            text += &match way {
                Way::Split { what, how } => format!(": {what}.\n    {how}"),
                Way::Window(least) => format!(
                    ": a moving window.\n    From {least} steps up, each output merges the end of one block of steps with the start of the next, at a cost that does not grow with the window."
                ),
                Way::InOrder(reason) => {
                    format!(": runs in order, because {}.", reason.clause(arena))
                }
            };
        }
        Some(text)
    }
}

impl Kernel {
    pub fn remark(&mut self, text: impl Into<String>) {
        self.notes.push(Note::Remark(text.into()));
    }

    /// Replaces what fold analysis said of some states of one fold, if it said anything.
    pub fn note_way(&mut self, vars: Vec<VarId>, way: Way) -> bool {
        for note in &mut self.notes {
            let Note::Fold(note) = note else { continue };
            let is_own = |var: &VarId| vars.contains(var);
            if note.groups.iter().any(|(states, _)| states.iter().any(is_own)) {
                note.groups.iter_mut().for_each(|(states, _)| states.retain(|var| !is_own(var)));
                note.groups.retain(|(states, _)| !states.is_empty());
                note.groups.push((vars, way));
                return true;
            }
        }
        false
    }

    /// If the fold with this index became a window: the most steps that it costs for each output.
    pub fn window_cost(&self, index: VarId) -> Option<i64> {
        self.notes.iter().find_map(|note| match note {
            Note::Fold(FoldNote { range, groups, .. }) if range.index == index => {
                match groups[..] {
                    [(_, Way::Window(least))] => Some(least),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// The notes in words, each once. With the program's `source`, states have their lines.
    pub fn explain(&self, source: Option<&Source>) -> Vec<String> {
        let mut said = std::collections::HashSet::new();
        let texts = self.notes.iter().filter_map(|note| match note {
            Note::Fold(fold) => fold.text(&self.arena, source),
            Note::Remark(text) => Some(text.clone()),
        });
        texts.filter(|text| said.insert(text.clone())).collect()
    }
}
