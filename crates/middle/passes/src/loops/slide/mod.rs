//! Fuses a tensor into its readers, when a row of theirs needs only nearby rows of it.
//!
//! The stages then advance together, a row at a time, each just ahead of its readers, and all but
//! the last keep only a ring of rows, which stays in the cache. Each thread takes a band of rows, and
//! computes again the few that it shares with the band above. Where rings are read only straight up
//! and down, the threads take strips of columns instead, whose rings fit the nearest cache.

mod fuse;

use crate::analysis::bounds::Bounds;
use crate::analysis::{Affine, Ranges, Work, split_constant};
use crate::windows::{along, down::Down};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Formula, Kernel, Note, Parallel, Range, Role,
    Stmt, Type, each_stmt,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The most rows that a reader may reach up or down, where it clamps them.
const FARTHEST: f64 = 512.0;
const MOST_STAGES: usize = 8;

/// Fusing saves traffic to memory, and costs repeated rows and evenness among threads. So a stage
/// must take fewer operations than this for each byte saved, with each fold counted as so many steps.
const OPERATIONS_PER_BYTE: usize = 128;
const GUESSED_STEPS: f64 = 12.0;

/// Two parallel loops that fill buffers row by row.
struct Stage {
    /// In the kernel's block.
    position: usize,
    rows: Parallel,
    columns: Range,
    /// For each row of the last stage, this one is needed from `behind` rows up to `ahead` rows down.
    behind: ExprId,
    ahead: ExprId,
    /// Whether each element is read only from its own column.
    is_upright: bool,
    /// Whether it has a [window](crate::windows) that moves that way.
    slides_down: bool,
    slides_along: bool,
}

pub(crate) fn run(kernel: &mut Kernel) {
    let (mut ranges, threads) = (Ranges::new(kernel), kernel.thread_count());
    let Kernel { arena, body, notes, .. } = kernel;
    let mut readers: HashMap<BufferId, BTreeSet<usize>> = HashMap::new();
    let mut writers = readers.clone();
    for (position, stmt) in body.iter().enumerate() {
        for (buffer, _) in arena.loads(&arena.nodes_in(std::slice::from_ref(stmt))) {
            readers.entry(buffer).or_default().insert(position);
        }
        for buffer in stmt.writes() {
            writers.entry(buffer).or_default().insert(position);
        }
    }
    // A stage can then be put off without changing what it reads.
    let is_settled = |(buffer, at): (&BufferId, &BTreeSet<usize>)| {
        at.len() == 1 && readers.get(buffer).is_none_or(|read| at.first() <= read.first())
    };
    let most_stages = if writers.iter().all(is_settled) { MOST_STAGES } else { 1 };
    let (mut moved, mut replaced) = (HashSet::new(), HashSet::new());
    for last in (0..body.len()).rev() {
        let stage = Stage::at(arena, &mut ranges, body, last).filter(|_| !moved.contains(&last));
        let Some(stage) = stage else { continue };
        let mut group = vec![stage];
        for position in (0..last).rev().filter(|position| !moved.contains(position)) {
            let buffers = body[position].writes();
            let is_within = |at: &usize| group.iter().any(|stage| stage.position == *at);
            let is_private = |buffer: &BufferId| {
                arena[*buffer].role == Role::Temp
                    && readers.get(buffer).is_some_and(|read| read.iter().all(is_within))
            };
            if group.len() < most_stages && !buffers.is_empty() && buffers.iter().all(is_private) {
                let stage = Stage::at(arena, &mut ranges, body, position);
                let ahead = stage.and_then(|stage| stage.ahead_of(arena, &mut ranges, &group));
                group.extend(ahead);
            }
        }
        if group.len() > 1 || group[0].slides_down || group[0].slides_along {
            moved.extend(group[1..].iter().map(|stage| stage.position));
            replaced.extend(group[1..].iter().flat_map(Stage::buffers));
            for stage in &group[1..] {
                let names: BTreeSet<&str> =
                    stage.buffers().into_iter().map(|buffer| &*arena[buffer].name).collect();
                let names = Vec::from_iter(names).join("`, `");
                notes.push(Note::Remark(format!("`{names}` is computed just ahead of its readers, and slides through a ring of rows.")));
            }
            if group.iter().any(|stage| stage.slides_down) {
                notes.push(Note::Remark("A moving window goes down each column, at a cost that does not grow with its height.".into()));
            }
            body[last] = fuse::fuse(arena, &mut ranges, group, threads);
        }
    }
    let stays = |(position, stmt): &(usize, Stmt)| {
        !moved.contains(position)
            && !matches!(stmt, Stmt::Alloc(buffer) if replaced.contains(buffer))
    };
    *body =
        std::mem::take(body).into_iter().enumerate().filter(stays).map(|(_, stmt)| stmt).collect();
}

impl Stage {
    fn at(arena: &mut Arena, ranges: &mut Ranges, body: &[Stmt], position: usize) -> Option<Stage> {
        let Stmt::Parallel(rows) = &body[position] else { return None };
        let [Stmt::Parallel(each @ Parallel { range: columns, .. })] = &rows.body[..] else {
            return None;
        };
        let ends = [columns.start, columns.end, rows.range.start, rows.range.end];
        if ends
            .into_iter()
            .any(|end| arena.is_volatile(end) || arena.uses(end, |var| var == rows.range.index))
        {
            return None;
        }
        let zero = arena.constant(0_i64);
        Some(Stage {
            position,
            rows: rows.clone(),
            columns: *columns,
            slides_down: Down::of(arena, ranges, rows.range, each).is_some(),
            slides_along: along::any(arena, ranges, each),
            behind: zero,
            ahead: zero,
            is_upright: true,
        })
    }

    /// The statements for one element.
    fn element(&self) -> &Block {
        self.rows.body[0].blocks()[0]
    }

    fn buffers(&self) -> BTreeSet<BufferId> {
        self.rows.body[0].writes().into_iter().collect()
    }

    fn element_bytes(&self, arena: &Arena) -> usize {
        self.buffers().iter().map(|&buffer| arena[buffer].ty.bytes()).sum()
    }

    /// What is added to the index of a row for the row that it writes, if each element is stored in
    /// that one row of matrices.
    fn shift(&mut self, arena: &mut Arena) -> Option<i64> {
        let mut places = BTreeSet::new();
        each_stmt(self.element(), &mut |stmt| match *stmt {
            Stmt::Store { buffer, index, .. } => {
                _ = places.insert((arena[buffer].shape.len() == 2).then_some(index))
            }
            Stmt::Sort { .. } => _ = places.insert(None),
            _ => {}
        });
        let place = places.pop_first()?.filter(|_| places.is_empty())?;
        let [row, column] = arena.subscripts(place)[..] else { return None };
        self.is_upright = arena.as_var(column) == Some(self.columns.index)
            && arena.as_int(self.columns.start) == Some(0);
        let (row, shift) = split_constant(arena, row);
        (arena.as_var(row) == Some(self.rows.range.index)).then_some(shift)
    }

    /// This stage with its reach, if it can run just ahead of `group`, which has all its readers.
    fn ahead_of(
        mut self,
        arena: &mut Arena,
        ranges: &mut Ranges,
        group: &[Stage],
    ) -> Option<Stage> {
        let shift = self.shift(arena)?;
        for reader in group {
            self.serve(Bounds::new(arena, ranges, &reader.rows), reader, shift)?;
        }
        let saved = self.element_bytes(arena);
        let is_light = |stage: &Stage| {
            Work::of(stage.element()).operations(arena, GUESSED_STEPS)
                <= (saved * OPERATIONS_PER_BYTE) as f64
        };
        (!self.repeats_rows(arena) || group.iter().chain([&self]).all(is_light)).then_some(self)
    }

    fn repeats_rows(&self, arena: &Arena) -> bool {
        [self.behind, self.ahead].iter().any(|&n| arena.as_int(n) != Some(0))
    }

    /// Extends this stage's reach to the rows that `reader` loads.
    fn serve(&mut self, mut bounds: Bounds, reader: &Stage, shift: i64) -> Option<()> {
        let (buffers, mut all) = (self.buffers(), bounds.arena.loads(&bounds.nodes));
        all.retain(|(buffer, _)| buffers.contains(buffer));
        for id in bounds.sources(all.iter().map(|load| load.1)) {
            bounds.learn(id, true);
        }
        let is_alike = |a: Range, b: Range| (a.start, a.end) == (b.start, b.end);
        for (_, index) in all {
            let [row, column] = bounds.arena.subscripts(index)[..] else { return None };
            self.is_upright &= bounds.arena.as_var(column) == Some(reader.columns.index)
                && is_alike(self.columns, reader.columns);
            // A row that is read is in range, so a plain sum that gives it has not wrapped.
            let is_sum = Affine::of(bounds.arena, row)
                .terms
                .keys()
                .all(|&atom| bounds.arena.as_var(atom).is_some());
            let reach = match bounds.reaches.get(&row).copied() {
                Some(reach) if reach.exact || is_sum && bounds.arena.ty(row) == Type::I64 => reach,
                _ if shift == 0 && is_alike(self.rows.range, reader.rows.range) => {
                    let wanted = unclamped(&mut bounds, row, self.rows.range)?;
                    bounds
                        .reaches
                        .get(&wanted)
                        .copied()
                        .filter(|&reach| reach.exact && bounds.size(reach) <= FARTHEST)?
                }
                _ => return None,
            };
            if reach.slope != 1 {
                return None;
            }
            let formula = Formula::new(bounds.arena);
            self.behind =
                ((-formula.term(reach.low) + shift).max(0) + reader.behind).max(self.behind).id;
            self.ahead =
                ((formula.term(reach.high) - shift).max(0) + reader.ahead).max(self.ahead).id;
        }
        Some(())
    }
}

/// What `id` clamps to `rows`, which start at 0, if it does.
fn unclamped(bounds: &mut Bounds, id: ExprId, rows: Range) -> Option<ExprId> {
    let last = (Formula::new(bounds.arena).term(rows.end) - 1).id;
    let Expr::Binary(BinaryOp::Min, a, b) = bounds.arena[id] else { return None };
    let (raised, _) = [(a, b), (b, a)].into_iter().find(|&(_, limit)| limit == last)?;
    match bounds.arena[raised] {
        _ if bounds.arena.as_int(rows.start) != Some(0) => None,
        Expr::Binary(BinaryOp::Max, value, zero) if zero == rows.start => Some(value),
        _ => (bounds.ranges.of(bounds.arena, raised).low() >= 0).then_some(raised),
    }
}
