//! A fold for each row and column, whose step takes some operands by row and the rest by column.
//!
//! The operands of a strip of columns are packed once, in the order in which they are read. A tile
//! of states then stays in registers through all steps, so that each load serves several of them.

use crate::cells::{Cells, Column, Steps, borrow};
use crate::loops::{
    counter, length, offset, only_stores, parallel, piece_length, pieces, range_uses, substituted,
    without_lets,
};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Formula, Parallel, Range, Role, Stmt,
    Type,
};
use std::collections::HashMap;

/// A tile is this many rows by this many vectors: with its operands, it fits sixteen registers.
const ROWS: i64 = 6;
const VECTORS: i64 = 2;

/// The size of the widest vector. A narrower one takes the tile in several parts.
const VECTOR_BYTES: i64 = 64;

/// A longer fold's packed strip would fit no cache.
const MOST_STEPS: i64 = 1 << 16;

/// With fewer rows or columns, most of each tile would be idle.
const FEWEST: i64 = 4;

/// The tiled loops, and the condition under which to use them.
pub(crate) fn rewrite(arena: &mut Arena, outer: &Parallel) -> Option<(ExprId, Stmt)> {
    let [Stmt::Parallel(inner)] = &outer.body[..] else { return None };
    let body = without_lets(arena, &inner.body)?;
    let [Stmt::Fold(fold), stores @ ..] = &body[..] else { return None };
    let [state] = fold.states[..] else { return None };
    let (rows, columns) = (outer.range, inner.range);
    let is_outer = |var| var == rows.index || var == columns.index;
    let is_box = [columns, fold.range]
        .iter()
        .all(|&range| arena[range.index].ty == Type::I64 && !range_uses(arena, range, is_outer));
    let written = Stmt::Parallel(inner.clone()).writes();
    let reads_written = arena
        .nodes([state.next])
        .into_iter()
        .any(|id| matches!(arena[id], Expr::Load(buffer, _) if written.contains(&buffer)));
    if !is_box
        || !fold.body.is_empty()
        || !only_stores(stores)
        || reads_written
        || arena.ty(state.seed) == Type::Bool
    {
        return None;
    }

    let by_column = column_operands(arena, fold, rows, columns)?;
    let lanes = VECTOR_BYTES / arena.ty(state.seed).bytes() as i64;
    let (height, width, steps) =
        (length(arena, rows), length(arena, columns), length(arena, fold.range));
    let formula = Formula::new(arena);
    let condition =
        (formula.term(steps).le(MOST_STEPS) & formula.term(height).min(width).ge(FEWEST)).id;
    let strips = pieces(arena, width, VECTORS * lanes);
    let tiled = parallel(arena, "strip", strips, |arena, strip| {
        let first = offset(arena, strip, VECTORS * lanes, columns.start);
        let width = piece_length(arena, width, VECTORS * lanes, strip);
        let mut strip =
            Strip { fold, stores, rows, columns, lanes, first, width, packed: Vec::new() };
        let mut out = strip.pack(arena, &by_column, steps);
        let tiles = pieces(arena, height, ROWS);
        out.push(parallel(arena, "tile", tiles, |arena, tile| strip.tile(arena, height, tile)));
        out
    });
    Some((condition, tiled))
}

/// The largest parts of the step that vary with the column, but not with the row or the state.
/// They must be all that varies with the column, and something else must vary with the row.
fn column_operands(arena: &Arena, fold: &Fold, rows: Range, columns: Range) -> Option<Vec<ExprId>> {
    let state = fold.states[0];
    let nodes = arena.nodes(fold.parts.iter().map(|part| part.operand()).chain([state.next]));
    let [by_row, by_column, by_state] = [rows.index, columns.index, state.var]
        .map(|var| arena.dependents(&nodes, |other| other == var));
    let is_mixed = |id: &ExprId| by_row.contains(id) || by_state.contains(id);
    let mut operands: Vec<ExprId> =
        nodes.iter().filter(|id| is_mixed(id)).flat_map(|&id| arena[id].operands()).collect();
    operands.retain(|id| by_column.contains(id) && !is_mixed(id));
    operands.sort_unstable();
    operands.dedup();
    // An operand that is an index would let an idle column's filling reach a load.
    let packs =
        |&id: &ExprId| arena.ty(id).is_float() && arena.uses(id, |var| var == fold.range.index);
    let is_gathered = |id: &ExprId| {
        matches!(arena[*id], Expr::Load(..)) && by_column.contains(id) && is_mixed(id)
    };
    let is_whole = is_mixed(&state.next) && fold.parts.iter().all(|part| is_mixed(&part.operand()));
    let suits =
        !operands.is_empty() && operands.iter().all(packs) && !nodes.iter().any(is_gathered);
    (suits && is_whole && by_row.contains(&state.next)).then_some(operands)
}

struct Strip<'a> {
    fold: &'a Fold,
    /// What follows the fold, for each row and column.
    stores: &'a [Stmt],
    rows: Range,
    columns: Range,
    lanes: i64,
    /// The strip's first column, and how many it has.
    first: ExprId,
    width: ExprId,
    /// Each operand, and its buffer of a full strip's width for each step.
    packed: Vec<(ExprId, BufferId)>,
}

impl Strip<'_> {
    fn span(&self) -> i64 {
        VECTORS * self.lanes
    }

    fn pack(&mut self, arena: &mut Arena, operands: &[ExprId], steps: ExprId) -> Block {
        let span = arena.constant(self.span());
        let buffer = |&operand: &ExprId| {
            (operand, arena.new_buffer("packed", arena.ty(operand), vec![steps, span], Role::Temp))
        };
        self.packed = operands.iter().map(buffer).collect();
        let idle = arena.binary(BinaryOp::Sub, span, self.width);
        let fill = parallel(arena, "step", steps, |arena, step| {
            let row = offset(arena, step, self.span(), self.width);
            let blank = parallel(arena, "idle", idle, |arena, column| {
                let index = offset(arena, column, 1, row);
                self.packed
                    .iter()
                    .map(|&(_, buffer)| Stmt::Store {
                        buffer,
                        index,
                        value: arena.int(arena[buffer].ty, 0),
                    })
                    .collect()
            });
            let copy = parallel(arena, "column", self.width, |arena, column| {
                let index = offset(arena, step, self.span(), column);
                let stores: Block = self
                    .packed
                    .iter()
                    .map(|&(value, buffer)| Stmt::Store { buffer, index, value })
                    .collect();
                let at = [
                    (self.fold.range.index, offset(arena, step, 1, self.fold.range.start)),
                    (self.columns.index, offset(arena, column, 1, self.first)),
                ];
                substituted(arena, &stores, &at)
            });
            vec![copy, blank]
        });
        self.packed.iter().map(|&(_, buffer)| Stmt::Alloc(buffer)).chain([fill]).collect()
    }

    fn tile(&self, arena: &mut Arena, height: ExprId, tile: ExprId) -> Block {
        let mut out = Vec::new();
        let (size, most_steps) = (arena.constant(ROWS * self.span()), arena.constant(MOST_STEPS));
        let cells = Cells::new(arena, self.fold, ROWS * self.span(), size, most_steps, &mut out);
        let Column { state, buffer } = cells.columns[0];
        let (top, rows) =
            (offset(arena, tile, ROWS, self.rows.start), piece_length(arena, height, ROWS, tile));
        let each_cell = |arena: &mut Arena, body: &dyn Fn(ExprId) -> Block| {
            parallel(arena, "row", rows, |arena, row| {
                vec![parallel(arena, "column", self.width, |arena, column| {
                    let cell = offset(arena, row, self.span(), column);
                    let at = [
                        (self.rows.index, offset(arena, row, 1, top)),
                        (self.columns.index, offset(arena, column, 1, self.first)),
                        (state.result, arena.load(buffer, cell)),
                    ];
                    substituted(arena, &body(cell), &at)
                })]
            })
        };
        out.push(parallel(arena, "cell", size, |arena, index| {
            vec![Stmt::Store { buffer, index, value: arena.int(arena[buffer].ty, 0) }]
        }));
        out.push(each_cell(arena, &|index| vec![Stmt::Store { buffer, index, value: state.seed }]));
        cells.run(
            arena,
            &mut |arena, columns, steps, base| {
                vec![self.advance(arena, columns[0], top, steps, base)]
            },
            &mut out,
        );
        out.push(each_cell(arena, &|_| self.stores.to_vec()));
        out
    }

    /// Rows past the last repeat it, and their cells are not used.
    fn advance(
        &self,
        arena: &mut Arena,
        column: Column,
        top: ExprId,
        steps: Steps,
        base: ExprId,
    ) -> Stmt {
        let lanes = arena.constant(self.lanes);
        parallel(arena, "lane", lanes, |arena, lane| {
            let (range, n) = counter(arena, "step", steps.count);
            let (mut states, mut stores) = (Vec::new(), Vec::new());
            for (row, vector) in
                (0..ROWS).flat_map(|row| (0..VECTORS).map(move |vector| (row, vector)))
            {
                let formula = Formula::new(arena);
                let within = formula.term(lane) + vector * self.lanes;
                let index = formula.term(n) * steps.stride + steps.first;
                let packed_at = (index - self.fold.range.start) * self.span() + within;
                let mut done: HashMap<ExprId, ExprId> = self
                    .packed
                    .iter()
                    .map(|&(operand, buffer)| (operand, packed_at.load_from(buffer).id))
                    .collect();
                done.insert(formula.var(self.fold.range.index).id, index.id);
                done.insert(
                    formula.var(self.rows.index).id,
                    (formula.term(top) + row).min(formula.term(self.rows.end) - 1).id,
                );
                let cell = (within + row * self.span() + base).id;
                let (mut borrowed, store) = borrow(arena, &[column], cell);
                done.insert(arena.var(column.state.var), arena.var(borrowed[0].var));
                borrowed[0].next = arena.rewrite(column.state.next, &mut done, &mut |_, _| None);
                states.extend(borrowed);
                stores.extend(store);
            }
            [Stmt::Fold(Fold::new(range, states, Vec::new(), self.fold.order))]
                .into_iter()
                .chain(stores)
                .collect()
        })
    }
}
