//! Fuses a tensor into its readers, when a row of theirs needs only nearby rows of it.
//!
//! The stages then advance together, a row at a time, each just ahead of its readers, and all but
//! the last keep only a ring of rows, which stays in the cache. Each thread takes a band of rows, and
//! computes again the few that it shares with the band above. Where rings are read only straight up
//! and down, the threads take strips of columns instead, whose rings fit the nearest cache.

mod fuse;

use crate::bounds::Bounds;
use crate::{Ranges, is_nest, loads};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Formula, Kernel, Parallel, Role, Stmt, Type,
    each_stmt,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The most rows that a reader may reach up or down.
const FARTHEST: f64 = 512.0;
const MOST_STAGES: usize = 8;

/// Fusing saves traffic to memory, and costs repeated rows and evenness among threads. So a stage
/// must take fewer operations than this for each byte saved, with each fold counted as so many steps.
const OPERATIONS_PER_BYTE: usize = 128;
const GUESSED_STEPS: usize = 12;

/// A nest that fills buffers row by row.
struct Stage {
    /// In the kernel's block.
    position: usize,
    rows: Parallel,
    /// The index and the end of the loop within a row.
    column: ExprId,
    width: ExprId,
    /// For each row of the last stage, this one is needed from `behind` rows up to `ahead` rows down.
    behind: ExprId,
    ahead: ExprId,
    /// Whether each element is read only from its own column.
    is_upright: bool,
}

pub(crate) fn run(kernel: &mut Kernel, threads: ExprId) {
    let mut ranges = Ranges::new(kernel);
    let Kernel { arena, body, .. } = kernel;
    let mut readers: HashMap<BufferId, BTreeSet<usize>> = HashMap::new();
    let mut writers = readers.clone();
    for (position, stmt) in body.iter().enumerate() {
        for (buffer, _) in loads(arena, &arena.nodes_in(std::slice::from_ref(stmt))) {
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
    if !writers.iter().all(is_settled) {
        return;
    }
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
            if group.len() < MOST_STAGES && !buffers.is_empty() && buffers.iter().all(is_private) {
                let stage = Stage::at(arena, &mut ranges, body, position);
                let ahead = stage.and_then(|stage| stage.ahead_of(arena, &mut ranges, &group));
                group.extend(ahead);
            }
        }
        if group.len() > 1 {
            moved.extend(group[1..].iter().map(|stage| stage.position));
            replaced.extend(group[1..].iter().flat_map(Stage::buffers));
            body[last] = fuse::fuse(arena, group, threads);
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
        let [Stmt::Parallel(columns)] = &rows.body[..] else { return None };
        let from_zero =
            [rows, columns].iter().all(|each| arena.as_int(each.range.start) == Some(0));
        let (column, width) = (arena.var(columns.range.index), columns.range.end);
        let is_plain = is_nest(arena, &body[position])
            && arena.ty(column) == Type::I32
            && !arena.uses(width, |var| var == rows.range.index)
            && ranges.of(arena, rows.range.end).is_within(0.0, (1 << 30).into());
        let zero = arena.constant(0_i64);
        (from_zero && is_plain).then(|| Stage {
            position,
            rows: rows.clone(),
            column,
            width,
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

    /// The place of the element being computed.
    fn place(&self, arena: &mut Arena) -> ExprId {
        (Formula::new(arena).var(self.rows.range.index) * self.width + self.column).id
    }

    /// This stage with its reach, if it can run just ahead of `group`, which has all its readers.
    fn ahead_of(
        mut self,
        arena: &mut Arena,
        ranges: &mut Ranges,
        group: &[Stage],
    ) -> Option<Stage> {
        let (buffers, place) = (self.buffers(), self.place(arena));
        let mut is_dense = self.rows.range.end == group[0].rows.range.end
            && row_and_column(arena, place, self.width).is_some();
        each_stmt(self.element(), &mut |stmt| {
            is_dense &= matches!(stmt, Stmt::Store { index, .. } if *index == place)
                || !matches!(stmt, Stmt::Store { .. } | Stmt::Sort { .. });
        });
        is_dense.then_some(())?;
        for reader in group {
            self.serve(Bounds::new(arena, ranges, &reader.rows), reader, &buffers)?;
        }
        let saved = self.element_bytes(arena);
        let is_light =
            |stage: &Stage| work(arena, stage.element(), &[]) <= saved * OPERATIONS_PER_BYTE;
        (!self.repeats_rows(arena) || group.iter().chain([&self]).all(is_light)).then_some(self)
    }

    fn repeats_rows(&self, arena: &Arena) -> bool {
        [self.behind, self.ahead].iter().any(|&n| arena.as_int(n) != Some(0))
    }

    /// Extends this stage's reach to the rows that `reader` loads.
    fn serve(
        &mut self,
        mut bounds: Bounds,
        reader: &Stage,
        buffers: &BTreeSet<BufferId>,
    ) -> Option<()> {
        let mut all = loads(bounds.arena, &bounds.nodes);
        all.retain(|(buffer, _)| buffers.contains(buffer));
        for id in bounds.sources(all.iter().map(|load| load.1)) {
            bounds.learn(id, true);
        }
        for (_, index) in all {
            let (row, column) = row_and_column(bounds.arena, index, self.width)?;
            if (column, self.width) != (reader.column, reader.width) {
                unclamped(&mut bounds, column, self.width)?;
                self.is_upright = false;
            }
            let own = bounds.arena.var(reader.rows.range.index);
            let wanted =
                if row == own { row } else { unclamped(&mut bounds, row, self.rows.range.end)? };
            let span = bounds.spans.get(&wanted).copied();
            let span = span
                .filter(|&span| span.slope == 1 && span.exact && bounds.size(span) <= FARTHEST)?;
            let formula = Formula::new(bounds.arena);
            self.behind = ((-formula.term(span.low)).max(0) + reader.behind).max(self.behind).id;
            self.ahead = (formula.term(span.high).max(0) + reader.ahead).max(self.ahead).id;
        }
        Some(())
    }
}

fn row_and_column(arena: &Arena, index: ExprId, width: ExprId) -> Option<(ExprId, ExprId)> {
    let orders = |wanted, id| match arena[id] {
        Expr::Binary(op, a, b) if op == wanted => vec![(a, b), (b, a)],
        _ => Vec::new(),
    };
    orders(BinaryOp::Add, index).into_iter().find_map(|(start, column)| {
        let mut factors = orders(BinaryOp::Mul, start).into_iter();
        Some((factors.find(|&(_, factor)| factor == width)?.0, column))
    })
}

/// What `id` clamps to `0..extent`, if it does.
fn unclamped(bounds: &mut Bounds, id: ExprId, extent: ExprId) -> Option<ExprId> {
    let last = (Formula::new(bounds.arena).term(extent) - 1).id;
    let Expr::Binary(BinaryOp::Min, a, b) = bounds.arena[id] else { return None };
    let (raised, _) = [(a, b), (b, a)].into_iter().find(|&(_, limit)| limit == last)?;
    match bounds.arena[raised] {
        Expr::Binary(BinaryOp::Max, value, zero) if bounds.arena.as_int(zero) == Some(0) => {
            Some(value)
        }
        _ => (bounds.ranges.of(bounds.arena, raised).ends().0 >= 0).then_some(raised),
    }
}

/// About how many operations it takes to run `block` and then evaluate `after`.
fn work(arena: &Arena, block: &[Stmt], after: &[ExprId]) -> usize {
    let (loops, others): (Vec<&Stmt>, _) = block.iter().partition(|stmt| !stmt.blocks().is_empty());
    let own = arena.nodes(others.into_iter().flat_map(Stmt::exprs).chain(after.iter().copied()));
    let step = |stmt: &Stmt| work(arena, stmt.blocks()[0], &stmt.exprs());
    loops
        .into_iter()
        .fold(own.len(), |sum, stmt| step(stmt).saturating_mul(GUESSED_STEPS).saturating_add(sum))
}
