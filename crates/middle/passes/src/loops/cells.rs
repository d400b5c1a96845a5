//! Runs many copies of a fold side by side, each with its states in one cell of a buffer.
//!
//! For a sum in tree order the buffer is a stack of levels. The seeds lie at the bottom; each of the
//! tree's lanes is folded on its own into a new level; and levels join as the tree's nodes do.

use super::shapes::{offset, pieces};
use foldwork_ir::{
    Arena, Block, BufferId, Builder, ExprId, Fold, Formula, Order, Part, State, Stmt, Term, Type,
    tree,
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
pub(crate) type Advance<'a> = dyn FnMut(&mut Builder, &[Column], Steps, ExprId) + 'a;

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
    /// Allocates the buffers. `most_steps` bounds the fold's length.
    pub(crate) fn new(
        out: &mut Builder,
        fold: &'f Fold,
        size: i64,
        used: ExprId,
        most_steps: ExprId,
    ) -> Cells<'f> {
        let mut cells = Cells { fold, size, used, columns: Vec::new(), in_tree: Vec::new() };
        for (position, &(mut state)) in fold.states.iter().enumerate() {
            let is_own_sum = |part: &&Part| {
                fold.order == Order::Tree && part.states() == [position] && part.regroups(out)
            };
            let term = fold.parts.iter().find(is_own_sum).map(Part::operand);
            let formula = Formula::new(out);
            let mut levels = formula.constant(1i64);
            if let Some(term) = term {
                state.next = (formula.var(state.var) + term).id;
                // The seeds, the leaf in hand, and a level for each bit of the number of leaves.
                levels = floor_log2(formula.term(most_steps) / tree::BLOCK as i64 + 1) + 10;
            }
            let (shape, like) = (vec![(levels * size).id], out[state.var].clone());
            let buffer = out.alloc(&like.name, like.ty, shape);
            cells.columns.push(Column { state, buffer });
            cells.in_tree.push(term.is_some());
        }
        cells
    }

    /// Takes the first level from the seeds to the results.
    pub(crate) fn run(&self, out: &mut Builder, advance: &mut Advance) {
        let chosen = |in_tree| {
            self.columns
                .iter()
                .zip(&self.in_tree)
                .filter(move |(_, is)| **is == in_tree)
                .map(|(column, _)| *column)
        };
        let (count, zero) = (self.fold.range.length(out), out.constant(0i64));
        let in_order: Vec<Column> = chosen(false).collect();
        if !in_order.is_empty() {
            advance(out, &in_order, Steps { first: self.fold.range.start, stride: 1, count }, zero);
        }
        for ty in [Type::F32, Type::F64] {
            let sums: Vec<Column> =
                chosen(true).filter(|column| out[column.buffer].ty == ty).collect();
            if !sums.is_empty() {
                self.run_tree(out, &sums, count, advance);
            }
        }
    }

    /// The leaves are the lanes of each block, in the order in which halving pairs them: that of
    /// their numbers with the bits reversed. A short fold has only as many as it fills.
    fn run_tree(&self, out: &mut Builder, sums: &[Column], count: ExprId, advance: &mut Advance) {
        let ty = out[sums[0].buffer].ty;
        let (lanes, block) = (tree::lanes(ty) as i64, tree::BLOCK as i64);
        let (blocks, all_bits) = (pieces(out, count, block), i64::from(lanes.ilog2()));
        let formula = Formula::new(out);
        let bits = floor_log2(formula.term(count).min(lanes).max(1) * 2 - 1);
        let (bits, leaves, one) = (bits.id, (formula.term(blocks) << bits).id, bits.like(1).id);
        let depth =
            out.fold("leaf", leaves, Order::Sequential, &[("depth", one)], |out, leaf, held| {
                let formula = Formula::new(out);
                let (leaf, depth) = (formula.term(leaf), formula.term(held[0]));
                let reversed =
                    (0..all_bits).fold(leaf.like(0), |sum, bit| sum * 2 + ((leaf >> bit) & 1));
                let block_start = (leaf >> bits) * block;
                let first = block_start + (reversed >> (leaf.like(all_bits) - bits));
                let steps = ((block_start + block).min(count) - first + (lanes - 1)) / lanes;
                let steps = Steps {
                    first: (first + self.fold.range.start).id,
                    stride: lanes,
                    count: steps.id,
                };
                let joins = floor_log2((leaf + 1) & -(leaf + 1));
                let (next, base, joins) =
                    ((depth + 1 - joins).id, (depth * self.size).id, joins.id);
                self.each_cell(out, sums, held[0], |arena, _, _| arena.float(ty, -0.0));
                advance(out, sums, steps, base);
                self.join_down(out, sums, held[0], joins);
                vec![next]
            });
        let last = (Formula::new(out).term(depth[0]) - 1).id;
        self.join_down(out, sums, last, last);
    }

    /// Adds level `top` to the one below, that to the next, and so on, `joins` times.
    fn join_down(&self, out: &mut Builder, sums: &[Column], top: ExprId, joins: ExprId) {
        out.serial("join", joins, |out, join| {
            let level = (Formula::new(out).term(top) - join - 1).id;
            self.each_cell(out, sums, level, |arena, buffer, index| {
                let formula = Formula::new(arena);
                let [lower, upper] =
                    [0, self.size].map(|up| (formula.term(index) + up).load_from(buffer));
                (lower + upper).id
            });
        });
    }

    /// Sets each cell of a level to `value` of its buffer and its index.
    fn each_cell(
        &self,
        out: &mut Builder,
        columns: &[Column],
        level: ExprId,
        value: impl Fn(&mut Arena, BufferId, ExprId) -> ExprId,
    ) {
        out.parallel("cell", self.used, |out, cell| {
            let index = offset(out, level, self.size, cell);
            for column in columns {
                let value = value(out, column.buffer, index);
                out.store(column.buffer, index, value);
            }
        });
    }
}

/// New states for the columns' cells at `index`, seeded from them, and the stores that put the
/// results back. Their `next` are still the original's.
pub(crate) fn borrow(arena: &mut Arena, columns: &[Column], index: ExprId) -> (Vec<State>, Block) {
    let borrow = |&Column { state, buffer }: &Column| {
        let [var, result] = [0; 2].map(|_| arena.new_var_like(state.var));
        let store = Stmt::Store { buffer, index, value: arena.var(result) };
        (State { var, seed: arena.load(buffer, index), next: state.next, result }, store)
    };
    columns.iter().map(borrow).unzip()
}

/// Of an integer from 1 to 2^53.
fn floor_log2<'f, 'a>(n: Term<'f, 'a>) -> Term<'f, 'a> {
    (n.cast(Type::F64).bitcast(Type::I64) >> 52) - 1023
}
