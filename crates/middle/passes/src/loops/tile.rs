//! A fold for each row and column, whose step takes some operands by row and the rest by column.
//!
//! The operands of a strip of columns are packed once, in the order in which they are read. A tile
//! of states then stays in registers through all steps, so that each load serves several of them.

use super::cells::{Cells, Column, Steps, borrow};
use super::shapes::{
    offset, only_stores, piece_length, pieces, range_uses, substituted, without_lets,
};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, Expr, ExprId, Fold, Formula, Parallel, Range, Stmt,
    Type, VarId,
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
pub(crate) fn rewrite(arena: &mut Arena, outer: &Parallel) -> Option<(ExprId, Block)> {
    let [Stmt::Parallel(inner)] = &outer.body[..] else { return None };
    let body = without_lets(arena, &inner.body)?;
    let [Stmt::Fold(fold), stores @ ..] = &body[..] else { return None };
    let [state] = fold.states[..] else { return None };
    let (rows, columns) = (outer.range, inner.range);
    let is_outer = |var| var == rows.index || var == columns.index;
    let is_box = [columns, fold.range].iter().all(|&range| !range_uses(arena, range, is_outer));
    let written = Stmt::Parallel(inner.clone()).writes();
    let reads_written =
        arena.loads(&arena.nodes([state.next])).iter().any(|(buffer, _)| written.contains(buffer));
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
        (rows.length(arena), columns.length(arena), fold.range.length(arena));
    let formula = Formula::new(arena);
    let condition =
        (formula.term(steps).le(MOST_STEPS) & formula.term(height).min(width).ge(FEWEST)).id;
    let strips = pieces(arena, width, VECTORS * lanes);
    let mut tiled = Block::new();
    Builder::new(arena, &mut tiled).parallel("strip", strips, |out, strip| {
        let first = offset(out, strip, VECTORS * lanes, columns.start);
        let width = piece_length(out, width, VECTORS * lanes, strip);
        let mut strip =
            Strip { fold, stores, rows, columns, lanes, first, width, packed: Vec::new() };
        strip.pack(out, &by_column, steps);
        let tiles = pieces(out, height, ROWS);
        out.parallel("tile", tiles, |out, tile| strip.tile(out, height, tile));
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

    fn pack(&mut self, out: &mut Builder, operands: &[ExprId], steps: ExprId) {
        let span = out.constant(self.span());
        for &operand in operands {
            let ty = out.ty(operand);
            self.packed.push((operand, out.alloc("packed", ty, vec![steps, span])));
        }
        let idle = out.binary(BinaryOp::Sub, span, self.width);
        out.parallel("step", steps, |out, step| {
            out.parallel("column", self.width, |out, column| {
                let index = offset(out, step, self.span(), column);
                let at = [
                    (self.fold.range.index, offset(out, step, 1, self.fold.range.start)),
                    (self.columns.index, offset(out, column, 1, self.first)),
                ];
                for &(operand, buffer) in &self.packed {
                    let value = out.substitute(operand, &at);
                    out.store(buffer, index, value);
                }
            });
            let row = offset(out, step, self.span(), self.width);
            out.parallel("idle", idle, |out, column| {
                let index = offset(out, column, 1, row);
                self.packed.iter().for_each(|&(_, buffer)| clear(out, buffer, index));
            });
        });
    }

    fn tile(&self, out: &mut Builder, height: ExprId, tile: ExprId) {
        let (size, most_steps) = (out.constant(ROWS * self.span()), out.constant(MOST_STEPS));
        let cells = Cells::new(out, self.fold, ROWS * self.span(), size, most_steps);
        let Column { state, buffer } = cells.columns[0];
        let (top, rows) =
            (offset(out, tile, ROWS, self.rows.start), piece_length(out, height, ROWS, tile));
        let each_cell = |out: &mut Builder, body: &dyn Fn(ExprId) -> Block| {
            out.parallel("row", rows, |out, row| {
                out.parallel("column", self.width, |out, column| {
                    let cell = offset(out, row, self.span(), column);
                    let at: [(VarId, ExprId); 3] = [
                        (self.rows.index, offset(out, row, 1, top)),
                        (self.columns.index, offset(out, column, 1, self.first)),
                        (state.result, out.load(buffer, cell)),
                    ];
                    let body = substituted(out, &body(cell), &at);
                    out.extend(body);
                });
            });
        };
        out.parallel("cell", size, |out, index| clear(out, buffer, index));
        each_cell(out, &|index| vec![Stmt::Store { buffer, index, value: state.seed }]);
        cells.run(out, &mut |out, columns, steps, base| {
            self.advance(out, columns[0], top, steps, base)
        });
        each_cell(out, &|_| self.stores.to_vec());
    }

    /// Rows past the last repeat it, and their cells are not used.
    fn advance(&self, out: &mut Builder, column: Column, top: ExprId, steps: Steps, base: ExprId) {
        let lanes = out.constant(self.lanes);
        out.parallel("lane", lanes, |out, lane| {
            let (range, n) = out.counter("step", steps.count);
            let (mut states, mut stores) = (Vec::new(), Vec::new());
            for (row, vector) in
                (0..ROWS).flat_map(|row| (0..VECTORS).map(move |vector| (row, vector)))
            {
                let formula = Formula::new(out);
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
                let (mut borrowed, store) = borrow(out, &[column], cell);
                done.insert(out.var(column.state.var), out.var(borrowed[0].var));
                borrowed[0].next = out.replace(column.state.next, &mut done);
                states.extend(borrowed);
                stores.extend(store);
            }
            out.push(Stmt::Fold(Fold::new(range, states, Vec::new(), self.fold.order)));
            out.extend(stores);
        });
    }
}

fn clear(out: &mut Builder, buffer: BufferId, index: ExprId) {
    let ty = out[buffer].ty;
    let zero = out.int(ty, 0);
    out.store(buffer, index, zero);
}
