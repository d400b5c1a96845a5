//! Runs many copies of a fold side by side, each with its states in one cell of a buffer.
//!
//! For a sum in tree order the buffer is a stack of levels. The seeds lie at the bottom; each of the
//! tree's lanes is folded on its own into a new level; and levels join as the tree's nodes do.

use crate::loops::{counter, length, offset, parallel, pieces, serial};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, ExprId, Fold, Formula, Order, Part, Role, State, Stmt, Term,
    Type, tree,
};

/// A state of the fold, and the buffer of its cells.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub(crate) state: State,
    pub(crate) buffer: BufferId,
}

/// The values `first + n * stride` of the fold's index, for `n` below `count`.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub(crate) first: ExprId,
    pub(crate) stride: i64,
    pub(crate) count: ExprId,
}

/// Runs some steps on the cells of the columns that start at an offset.
pub(crate) type Advance<'a> = dyn FnMut(&mut Arena, &[Column], Steps, ExprId) -> Block + 'a;

pub(crate) struct Cells<'f> {
    fold: &'f Fold,
    /// Cells in a level, and how many of them, from the first, are in use.
    size: i64,
    used: ExprId,
    /// In the order of the fold's states. A sum in tree order steps by its term.
    pub(crate) columns: Vec<Column>,
    in_tree: Vec<bool>,
}

impl<'f> Cells<'f> {
    /// Allocates the buffers in `out`. `most_steps` bounds the fold's length.
    pub(crate) fn new(
        arena: &mut Arena,
        fold: &'f Fold,
        size: i64,
        used: ExprId,
        most_steps: ExprId,
        out: &mut Block,
    ) -> Cells<'f> {
        let mut cells = Cells { fold, size, used, columns: Vec::new(), in_tree: Vec::new() };
        for (position, &(mut state)) in fold.states.iter().enumerate() {
            let is_own_sum = |part: &&Part| {
                fold.order == Order::Tree && part.states() == [position] && part.regroups(arena)
            };
            let term = fold.parts.iter().find(is_own_sum).map(Part::operand);
            let formula = Formula::new(arena);
            let mut levels = formula.constant(1i64);
            if let Some(term) = term {
                state.next = (formula.var(state.var) + term).id;
                // The seeds, the leaf in hand, and a level for each bit of the number of leaves.
                levels = floor_log2(formula.term(most_steps) / tree::BLOCK as i64 + 1) + 10;
            }
            let shape = vec![(levels * size).id];
            let buffer = arena.new_buffer(
                arena[state.var].name.clone(),
                arena.ty(state.seed),
                shape,
                Role::Temp,
            );
            out.push(Stmt::Alloc(buffer));
            cells.columns.push(Column { state, buffer });
            cells.in_tree.push(term.is_some());
        }
        cells
    }

    /// Takes the first level from the seeds to the results.
    pub(crate) fn run(&self, arena: &mut Arena, advance: &mut Advance, out: &mut Block) {
        let chosen = |in_tree| {
            self.columns
                .iter()
                .zip(&self.in_tree)
                .filter(move |(_, is)| **is == in_tree)
                .map(|(column, _)| *column)
        };
        let (count, zero) = (length(arena, self.fold.range), arena.constant(0i64));
        let in_order: Vec<Column> = chosen(false).collect();
        if !in_order.is_empty() {
            out.extend(advance(
                arena,
                &in_order,
                Steps { first: self.fold.range.start, stride: 1, count },
                zero,
            ));
        }
        for ty in [Type::F32, Type::F64] {
            let sums: Vec<Column> =
                chosen(true).filter(|column| arena[column.buffer].ty == ty).collect();
            if !sums.is_empty() {
                self.run_tree(arena, &sums, count, advance, out);
            }
        }
    }

    /// The leaves are the lanes of each block, in the order in which halving pairs them: that of
    /// their numbers with the bits reversed. A short fold has only as many as it fills.
    fn run_tree(
        &self,
        arena: &mut Arena,
        sums: &[Column],
        count: ExprId,
        advance: &mut Advance,
        out: &mut Block,
    ) {
        let (lanes, block) = (tree::lanes(arena[sums[0].buffer].ty) as i64, tree::BLOCK as i64);
        let (blocks, all_bits) = (pieces(arena, count, block), i64::from(lanes.ilog2()));
        let formula = Formula::new(arena);
        let bits = floor_log2(formula.term(count).min(lanes).max(1) * 2 - 1);
        let (bits, leaves) = (bits.id, (formula.term(blocks) << bits).id);
        let (range, leaf) = counter(arena, "leaf", leaves);
        let (var, result) = (arena.new_var("depth", Type::I64), arena.new_var("depth", Type::I64));

        let formula = Formula::new(arena);
        let (leaf, depth) = (formula.term(leaf), formula.var(var));
        let reversed = (0..all_bits).fold(leaf.like(0), |sum, bit| sum * 2 + ((leaf >> bit) & 1));
        let block_start = (leaf >> bits) * block;
        let first = block_start + (reversed >> (leaf.like(all_bits) - bits));
        let steps = ((block_start + block).min(count) - first + (lanes - 1)) / lanes;
        let steps =
            Steps { first: (first + self.fold.range.start).id, stride: lanes, count: steps.id };
        let joins = floor_log2((leaf + 1) & -(leaf + 1));
        let depth_state =
            State { var, seed: leaf.like(1).id, next: (depth + 1 - joins).id, result };
        let (top, base, joins, last) =
            (depth.id, (depth * self.size).id, joins.id, (formula.var(result) - 1).id);

        let mut body = vec![self.each_cell(arena, sums, top, |arena, column, _| {
            arena.float(arena[column.buffer].ty, -0.0)
        })];
        body.extend(advance(arena, sums, steps, base));
        body.push(self.join_down(arena, sums, top, joins));
        out.push(Stmt::Fold(Fold::new(range, vec![depth_state], body, Order::Sequential)));
        out.push(self.join_down(arena, sums, last, last));
    }

    /// Adds level `top` to the one below, that to the next, and so on, `joins` times.
    fn join_down(&self, arena: &mut Arena, sums: &[Column], top: ExprId, joins: ExprId) -> Stmt {
        serial(arena, "join", joins, |arena, join| {
            let level = (Formula::new(arena).term(top) - join - 1).id;
            vec![self.each_cell(arena, sums, level, |arena, column, index| {
                let formula = Formula::new(arena);
                let [lower, upper] =
                    [0, self.size].map(|up| (formula.term(index) + up).load_from(column.buffer));
                lower.binary(BinaryOp::Add, upper).id
            })]
        })
    }

    /// Sets each cell of a level to `value` of its index.
    fn each_cell(
        &self,
        arena: &mut Arena,
        columns: &[Column],
        level: ExprId,
        value: impl Fn(&mut Arena, Column, ExprId) -> ExprId,
    ) -> Stmt {
        parallel(arena, "cell", self.used, |arena, cell| {
            let index = offset(arena, level, self.size, cell);
            columns
                .iter()
                .map(|&column| Stmt::Store {
                    buffer: column.buffer,
                    index,
                    value: value(arena, column, index),
                })
                .collect()
        })
    }
}

/// New states for the columns' cells at `index`, seeded from them, and the stores that put the
/// results back. Their `next` are still the original's.
pub(crate) fn borrow(arena: &mut Arena, columns: &[Column], index: ExprId) -> (Vec<State>, Block) {
    let borrow = |&Column { state, buffer }: &Column| {
        let old = arena[state.var].clone();
        let [var, result] = [0; 2].map(|_| arena.new_var(old.name.clone(), old.ty));
        let store = Stmt::Store { buffer, index, value: arena.var(result) };
        (State { var, seed: arena.load(buffer, index), next: state.next, result }, store)
    };
    columns.iter().map(borrow).unzip()
}

/// Of an integer from 1 to 2^53.
fn floor_log2<'f, 'a>(n: Term<'f, 'a>) -> Term<'f, 'a> {
    (n.cast(Type::F64).bitcast(Type::I64) >> 52) - 1023
}
