//! The form that each local buffer is to take.

use crate::pixels::histogram;
use foldwork_ir::{BufferId, Kernel, Stmt, each_stmt};
use std::collections::{BTreeMap, HashSet};

/// The most elements that become scalars: more for a buffer that is sorted, since it gains more.
const CELLS: usize = 64;
const SORTED_CELLS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Only the list of what was added to it.
    Histogram,
    /// An expression for each element.
    Cells,
    Memory,
}

/// Why a buffer cannot have its form, as a clause for the user.
pub(crate) type Reason = &'static str;

pub(crate) struct Forms(BTreeMap<BufferId, Entry>);

struct Entry {
    name: String,
    length: usize,
    sorted: bool,
    form: Form,
    not_histogram: Option<Reason>,
    not_cells: Option<Reason>,
}

impl Forms {
    /// A local buffer is one of constant size that is allocated within a loop.
    pub(crate) fn new(kernel: &Kernel) -> Forms {
        let arena = &kernel.arena;
        let (mut locals, mut sorted, mut scattered) = (Vec::new(), HashSet::new(), HashSet::new());
        for block in kernel.body.iter().flat_map(Stmt::blocks) {
            each_stmt(block, &mut |stmt| match *stmt {
                Stmt::Alloc(buffer) => locals.push(buffer),
                Stmt::Sort { buffer, .. } => _ = sorted.insert(buffer),
                Stmt::Store { buffer, index, value }
                    if histogram::scatters(arena, buffer, index, value) =>
                {
                    scattered.insert(buffer);
                }
                _ => {}
            });
        }
        let entry = |buffer: BufferId| {
            let length = usize::try_from(arena.constant_length(buffer)?).ok()?;
            let (name, sorted) = (arena[buffer].name.clone(), sorted.contains(&buffer));
            let mut entry = Entry {
                name,
                length,
                sorted,
                form: Form::Histogram,
                not_histogram: None,
                not_cells: None,
            };
            if !scattered.contains(&buffer) {
                entry.form = entry.without_histogram();
            }
            Some((buffer, entry))
        };
        Forms(locals.into_iter().filter_map(entry).collect())
    }

    /// The form of a buffer, and its length unless it stays in memory.
    pub(crate) fn form(&self, buffer: BufferId) -> (Form, usize) {
        self.0.get(&buffer).map_or((Form::Memory, 0), |entry| (entry.form, entry.length))
    }

    pub(crate) fn demote(&mut self, refusals: BTreeMap<BufferId, Reason>) {
        for (buffer, reason) in refusals {
            let entry = self.0.get_mut(&buffer).expect("only a planned buffer is refused");
            if entry.form == Form::Histogram {
                (entry.form, entry.not_histogram) = (entry.without_histogram(), Some(reason));
            } else {
                (entry.form, entry.not_cells) = (Form::Memory, Some(reason));
            }
        }
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        self.0.values().filter_map(Entry::note)
    }
}

impl Entry {
    fn most_cells(&self) -> usize {
        if self.sorted { SORTED_CELLS } else { CELLS }
    }

    fn without_histogram(&self) -> Form {
        if self.length <= self.most_cells() { Form::Cells } else { Form::Memory }
    }

    fn note(&self) -> Option<String> {
        let name = &self.name;
        let too_long = format!("it has more than {} elements", self.most_cells());
        let reason = self.not_cells.unwrap_or(&too_long);
        Some(match (self.form, self.not_histogram) {
            (Form::Histogram, _) => return None,
            (Form::Cells, _) if self.sorted => return None,
            (Form::Cells, None) => format!("`{name}` is held in scalars."),
            (Form::Cells, Some(why)) => {
                format!("The histogram `{name}` is kept, in scalars: {why}.")
            }
            (Form::Memory, _) if self.sorted => {
                format!("`{name}` is sorted in memory, not by a network: {reason}.")
            }
            (Form::Memory, None) => format!("`{name}` stays in memory: {reason}."),
            (Form::Memory, Some(why)) => format!("The histogram `{name}` is kept: {why}."),
        })
    }
}
