//! The form that each local buffer is to take.

use crate::pixels::histogram::{self, ranks};
use foldwork_ir::{BufferId, Kernel, Stmt, each_stmt};
use std::collections::{BTreeMap, HashSet};

/// The most elements that become scalars: more for a buffer that is sorted, since it gains more.
const CELLS: usize = 64;
const SORTED_CELLS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Bins that are kept from pixel to pixel.
    Sliding,
    /// Only the list of what was added to it.
    Histogram,
    /// An expression for each element.
    Cells,
    Memory,
}

/// Why a buffer cannot have its form, as a clause for the user.
pub(crate) type Reason = &'static str;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub form: Form,
    /// Unless it stays in memory.
    pub length: usize,
    /// It is filled, sorted whole, and then only read.
    pub is_list: bool,
}

#[derive(Clone)]
pub(crate) struct Forms(BTreeMap<BufferId, Entry>);

#[derive(Clone)]
struct Entry {
    name: String,
    length: usize,
    sorted: bool,
    is_list: bool,
    is_scattered: bool,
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
        let lists = lists(kernel);
        let entry = |buffer: BufferId| {
            let mut entry = Entry {
                name: arena[buffer].name.clone(),
                length: usize::try_from(arena.constant_length(buffer)?).ok()?,
                sorted: sorted.contains(&buffer),
                is_list: lists.contains(&buffer),
                is_scattered: scattered.contains(&buffer),
                form: Form::Memory,
                not_histogram: None,
                not_cells: None,
            };
            entry.form = entry.without_sliding();
            Some((buffer, entry))
        };
        Forms(locals.into_iter().filter_map(entry).collect())
    }

    pub(crate) fn plan(&self, buffer: BufferId) -> Plan {
        let plan = |&Entry { form, length, is_list, .. }: &Entry| Plan { form, length, is_list };
        self.0.get(&buffer).map_or(Plan { form: Form::Memory, length: 0, is_list: false }, plan)
    }

    /// Whether a buffer is of a kind that can slide.
    pub(crate) fn may_slide(&self, buffer: BufferId) -> bool {
        self.0.get(&buffer).is_some_and(|entry| entry.is_list || entry.is_scattered)
    }

    pub(crate) fn slide(&mut self, buffers: impl IntoIterator<Item = BufferId>) {
        for buffer in buffers {
            self.0.entry(buffer).and_modify(|entry| entry.form = Form::Sliding);
        }
    }

    pub(crate) fn demote(&mut self, refusals: BTreeMap<BufferId, Reason>) {
        for (buffer, reason) in refusals {
            let entry = self.0.get_mut(&buffer).expect("only a planned buffer is refused");
            match entry.form {
                Form::Sliding => entry.form = entry.without_sliding(),
                Form::Histogram => {
                    (entry.form, entry.not_histogram) = (entry.without_histogram(), Some(reason));
                }
                // A list that is too long for a network may still be searched.
                _ if entry.is_list && entry.not_histogram.is_none() => {
                    (entry.form, entry.not_cells) = (Form::Histogram, Some(reason));
                }
                _ => (entry.form, entry.not_cells) = (Form::Memory, Some(reason)),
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

    fn without_sliding(&self) -> Form {
        let is_long = self.is_list && self.length > self.most_cells();
        if is_long || self.is_scattered { Form::Histogram } else { self.without_histogram() }
    }

    fn without_histogram(&self) -> Form {
        if self.length <= self.most_cells() && self.not_cells.is_none() {
            Form::Cells
        } else {
            Form::Memory
        }
    }

    fn note(&self) -> Option<String> {
        let name = &self.name;
        let too_long = format!("it has more than {} elements", self.most_cells());
        let reason = self.not_cells.unwrap_or(&too_long);
        Some(match (self.form, self.not_histogram) {
            (Form::Sliding | Form::Histogram, _) => return None,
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

/// The local buffers that one statement fills, and a later one sorts whole. Nothing else writes them.
fn lists(kernel: &Kernel) -> HashSet<BufferId> {
    let (arena, mut lists) = (&kernel.arena, HashSet::new());
    each_stmt(&kernel.body, &mut |stmt| {
        for block in stmt.blocks() {
            let allocated = block
                .iter()
                .filter_map(|it| if let Stmt::Alloc(it) = it { Some(*it) } else { None });
            lists.extend(allocated.filter(|buffer| {
                let writers: Vec<&Stmt> =
                    block.iter().filter(|it| it.writes().contains(buffer)).collect();
                matches!(writers[..], [fill, &Stmt::Sort { stride: 1, count, .. }]
                    if arena.constant_length(*buffer) == Some(count.into())
                        && ranks::fill(arena, std::slice::from_ref(fill), *buffer, &mut Vec::new()))
            }));
        }
    });
    lists
}
