//! A fold at each point of a matrix, whose steps read one array by row and another by column, as in
//! a matrix product or a table of distances.
//!
//! A workgroup takes a square *tile* of the points, and each of its threads a few *cells* of that.
//! For each *slab* of steps, the threads together load what the tile reads into workgroup memory.
//! Each cell takes its steps in order, so the step may be anything.

use super::Stager;
use super::dispatch::Open;
use super::grid::{Grid, count, upto};
use crate::Error;
use crate::program::{GROUP, Round, SHARED_BYTES, Step};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Formula, Order, Parallel, Part, Range,
    Role, State, Stmt, Type, VarId,
};
use std::collections::HashMap;

/// Along each side: the threads of a workgroup, and the cells of a thread.
const THREADS: i64 = 16;
const CELLS: i64 = 4;
const TILE: i64 = THREADS * CELLS;
const SLAB: i64 = 16;
/// The steps of a slab lie this far apart, and so in different banks.
const PITCH: i64 = TILE + 1;
/// A sum that may be regrouped is made of sums of this many steps, which keeps it accurate.
const RUN: i64 = 256;

/// With fewer points, the tiles would leave much of a device idle.
const MANY_POINTS: u64 = 1 << 17;
/// Each cell has a copy of the states and of the code.
const MOST_STATES: usize = 2;
const MOST_OPERATIONS: usize = 128;

type Replacements = HashMap<ExprId, ExprId>;

pub(super) struct Product {
    /// The rows and the columns.
    sides: [Range; 2],
    /// It has no body, and each step is in the form that a cell takes.
    fold: Fold,
    /// For each state, the operation of its sum if that may be regrouped.
    sums: Vec<Option<BinaryOp>>,
    /// What each point does with the fold's results.
    rest: Block,
    /// Each load that a whole row or column shares, with that side.
    shared: Vec<(ExprId, usize)>,
}

impl Stager<'_> {
    /// Recognises a nest that tiles suit.
    pub(super) fn product(&mut self, grid: &Grid, rows: &Parallel) -> Option<Product> {
        let product = Product::of(&mut self.arena, rows)?;
        let ranges = [product.sides[0], product.sides[1], product.fold.range];
        if !ranges.iter().all(|&range| self.is_host_range(range)) {
            return None;
        }
        let within = grid.with(rows.range, 1);
        let [height, width, steps] = ranges.map(|range| self.most_steps(&within, range));
        let is_large = height.min(width) >= TILE as u64 / 2
            && grid.size.saturating_mul(height).saturating_mul(width) >= MANY_POINTS;
        // Loading the slabs takes loop steps too.
        (is_large && (SLAB as u64..=self.limits.steps / 2).contains(&steps)).then_some(product)
    }

    pub(super) fn tile(&mut self, grid: &Grid, product: &Product) -> Result<(), Error> {
        self.close()?;
        let steps = self.most_steps(&grid.with(product.sides[0], 1), product.fold.range);
        self.steps.push(Step::Count(count(&Formula::new(&mut self.arena), product.fold.range)));
        let tiling = Tiling::new(&mut self.arena, product);
        let threads = Grid {
            ranges: [&grid.ranges[..], &tiling.tiles, &[tiling.lane]].concat(),
            size: grid.size,
        };
        let fold = tiling.fold(&mut self.arena);
        let tail = tiling.finish(&mut self.arena, &fold);
        let allocs = tiling.slabs.iter().copied().map(Stmt::Alloc);
        let head = allocs.chain([Stmt::Fold(fold)]).collect();
        let [row, column, step] = [product.sides[0], product.sides[1], product.fold.range]
            .map(|range| &self.arena[range.index].name);
        let title = format!(
            "a workgroup for each tile of {TILE} `{row}` by {TILE} `{column}`, which shares the \
             loads of the fold over `{step}`"
        );
        let rounds = vec![Round { head, team: None }];
        self.open = Some(Open { rounds, tail, steps, ..Open::new(title, &threads) });
        self.close()
    }
}

impl Product {
    fn of(arena: &mut Arena, rows: &Parallel) -> Option<Product> {
        let mut lets = Replacements::new();
        let [Stmt::Parallel(columns)] = inline_lets(arena, &rows.body, &mut lets) else {
            return None;
        };
        let mut body = inline_lets(arena, &columns.body, &mut lets).to_vec();
        let Some(Stmt::Fold(fold)) = body.first_mut() else { return None };
        let is_pure = inline_lets(arena, &std::mem::take(&mut fold.body), &mut lets).is_empty();
        let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. });
        if !is_pure || fold.exit.is_some() || !body[1..].iter().all(is_plain) {
            return None;
        }
        arena.replace_in(&mut body, &mut lets);
        let nodes = arena.nodes_in(&body);
        let rereads = |stmt: &Stmt| {
            arena.loads(&nodes).iter().any(|(buffer, _)| stmt.writes().contains(buffer))
        };
        if nodes.len() > MOST_OPERATIONS || body.iter().any(rereads) {
            return None;
        }

        let Stmt::Fold(mut fold) = body.remove(0) else { unreachable!("it was just seen") };
        let mut sums = vec![None; fold.states.len()];
        for part in std::mem::take(&mut fold.parts) {
            if let (true, Part::Reduction(sum)) = (part.regroups(arena), part) {
                let held = arena.var(fold.states[sum.state].var);
                fold.states[sum.state].next = arena.binary(sum.op, held, sum.term);
                sums[sum.state] = Some(sum.op);
            }
        }
        let sides = [rows.range, columns.range];
        let shared = shared_loads(arena, &fold, sides)?;
        (fold.states.len() <= MOST_STATES).then_some(Product {
            sides,
            fold,
            sums,
            rest: body,
            shared,
        })
    }
}

/// Notes the values of the `Let`s that start a block, and gives the statements after them.
fn inline_lets<'a>(
    arena: &mut Arena,
    mut block: &'a [Stmt],
    lets: &mut Replacements,
) -> &'a [Stmt] {
    while let [Stmt::Let { var, value }, rest @ ..] = block {
        let value = arena.replace(*value, lets);
        lets.insert(arena.var(*var), value);
        block = rest;
    }
    block
}

/// `None` unless both sides have some, they fit, and no step loads anything for one point alone.
fn shared_loads(arena: &Arena, fold: &Fold, sides: [Range; 2]) -> Option<Vec<(ExprId, usize)>> {
    let mut shared = Vec::new();
    for id in arena.nodes(fold.states.iter().map(|state| state.next)) {
        let uses = |range: Range| arena.uses(id, |var| var == range.index);
        if !matches!(arena[id], Expr::Load(..)) || !uses(fold.range) {
            continue;
        }
        let [by_row, by_column] = sides.map(uses);
        if (by_row && by_column) || arena.uses(id, |var| fold.is_state(var)) {
            return None;
        }
        if by_row || by_column {
            shared.push((id, usize::from(by_column)));
        }
    }
    let bytes: usize = shared.iter().map(|&(load, _)| arena.ty(load).bytes().max(4)).sum();
    let has_both = [0, 1].iter().all(|side| shared.iter().any(|(_, its)| its == side));
    (has_both && bytes as u64 * (SLAB * PITCH) as u64 <= SHARED_BYTES).then_some(shared)
}

/// One thread's view of a product. Places and numbers of steps are `u32`.
struct Tiling<'a> {
    product: &'a Product,
    tiles: [Range; 2],
    lane: Range,
    /// The workgroup memory for each shared load.
    slabs: Vec<BufferId>,
    /// The row and the column of each cell within the tile. Neighbouring threads have neighbouring columns.
    cells: Vec<[ExprId; 2]>,
}

impl<'a> Tiling<'a> {
    fn new(arena: &mut Arena, product: &'a Product) -> Tiling<'a> {
        let tiles = product.sides.map(|side| {
            let f = Formula::new(arena);
            let tiles =
                ((f.term(count(&f, side)) + (TILE - 1)) >> TILE.ilog2() as i64).cast(Type::I32).id;
            upto(arena, "tile", tiles)
        });
        let (lanes, length) = (arena.constant(GROUP as i32), arena.constant(SLAB * PITCH));
        let lane = upto(arena, "lane", lanes);
        let slab = |&(load, _): &(ExprId, usize)| {
            arena.new_buffer("slab", arena.ty(load), vec![length], Role::Temp)
        };
        let slabs = product.shared.iter().map(slab).collect();
        let f = Formula::new(arena);
        let own = f.var(lane.index).cast(Type::U32);
        let cell = |n: i64| {
            [own / THREADS * CELLS + n / CELLS, own % THREADS + n % CELLS * THREADS].map(|it| it.id)
        };
        Tiling { product, tiles, lane, slabs, cells: (0..CELLS * CELLS).map(cell).collect() }
    }

    /// The number of the row or column at this place in the tile. It may be past the last.
    fn number(&self, arena: &mut Arena, side: usize, place: ExprId) -> ExprId {
        (Formula::new(arena).var(self.tiles[side].index).cast(Type::U32) * TILE + place).id
    }

    /// The indices of a cell.
    fn point(&self, arena: &mut Arena, cell: [ExprId; 2]) -> Replacements {
        let indices = [0, 1].map(|side| {
            let number = self.number(arena, side, cell[side]);
            index_at(arena, self.product.sides[side], number)
        });
        arena.bind(indices)
    }

    /// Runs, of slabs, of steps. Its states are those of one cell after another.
    fn fold(&self, arena: &mut Arena) -> Fold {
        let Product { fold, sums, .. } = self.product;
        let [run, slab, step] = ["run", "slab", "step"].map(|name| arena.new_var(name, Type::I32));
        let f = Formula::new(arena);
        let all = f.term(count(&f, fold.range)).cast(Type::U32);
        let before_run = f.var(run).cast(Type::U32) * RUN;
        let before_slab = before_run + f.var(slab).cast(Type::U32) * SLAB;
        let ends = [
            all / RUN + (all % RUN).min(1),
            ((all - before_run).min(RUN) + (SLAB - 1)) / SLAB,
            (all - before_slab).min(SLAB),
        ];
        let [runs, slabs, steps] = ends.map(|end| end.cast(Type::I32).id);
        let before_slab = before_slab.id;

        let [mut of_runs, mut of_slabs, mut of_steps] = [const { Vec::new() }; 3];
        for &cell in &self.cells {
            let mut at = self.point(arena, cell);
            let first = of_steps.len();
            for (state, sum) in fold.states.iter().zip(sums) {
                let seed = arena.replace(state.seed, &mut at);
                let [whole, part, held] = nested_states(arena, seed, *sum);
                at.insert(arena.var(state.var), arena.var(held.var));
                of_runs.push(whole);
                of_slabs.push(part);
                of_steps.push(held);
            }
            at.extend(self.reads(arena, cell, before_slab, step));
            for (held, state) in of_steps[first..].iter_mut().zip(&fold.states) {
                held.next = arena.replace(state.next, &mut at);
            }
        }
        let start = arena.constant(0);
        let repeat = |index, end, states, body| {
            Fold::new(Range { index, start, end }, states, body, Order::Sequential)
        };
        let steps = Stmt::Fold(repeat(step, steps, of_steps, Block::new()));
        let slabs = repeat(slab, slabs, of_slabs, vec![self.fill(arena, before_slab), steps]);
        repeat(run, runs, of_runs, vec![Stmt::Fold(slabs)])
    }

    /// The fold's index at a step of the slab, and where the cell finds each shared load.
    fn reads(
        &self,
        arena: &mut Arena,
        cell: [ExprId; 2],
        before: ExprId,
        step: VarId,
    ) -> Replacements {
        let f = Formula::new(arena);
        let step = f.var(step).cast(Type::U32);
        let found = |(&(load, side), &slab): (&(ExprId, usize), &BufferId)| {
            (load, (step * PITCH + cell[side]).cast(Type::I32).load_from(slab).id)
        };
        let mut reads: Replacements =
            self.product.shared.iter().zip(&self.slabs).map(found).collect();
        let number = (step + before).id;
        let index = index_at(arena, self.product.fold.range, number);
        reads.extend(arena.bind([index]));
        reads
    }

    /// Loads the slab that has `before` steps before it, with neighbouring threads at neighbouring addresses.
    fn fill(&self, arena: &mut Arena, before: ExprId) -> Stmt {
        let Product { sides, fold, shared, .. } = self.product;
        let elements = arena.constant((TILE * SLAB) as i32);
        let range = upto(arena, "element", elements);
        let mut body = Block::new();
        for (&(load, side), &buffer) in shared.iter().zip(&self.slabs) {
            let Expr::Load(_, address) = arena[load] else { unreachable!("only loads are shared") };
            let is_by_steps = super::choice::is_contiguous(arena, address, fold.range.index);
            let f = Formula::new(arena);
            let n = f.var(range.index).cast(Type::U32);
            let (step, place) =
                if is_by_steps { (n % SLAB, n / SLAB) } else { (n / TILE, n % TILE) };
            let index = (step * PITCH + place).cast(Type::I32).id;
            let (step, place) = ((step + before).id, place.id);
            let number = self.number(arena, side, place);
            let at = [index_at(arena, sides[side], number), index_at(arena, fold.range, step)];
            body.push(Stmt::Store { buffer, index, value: arena.substitute(load, &at) });
        }
        Stmt::Parallel(Parallel { range, body })
    }

    /// What each cell that lies in the matrix does with its results.
    fn finish(&self, arena: &mut Arena, runs: &Fold) -> Block {
        let Product { sides, fold, rest, .. } = self.product;
        let mut tail = Block::new();
        for (&cell, states) in self.cells.iter().zip(runs.states.chunks(fold.states.len())) {
            let mut at = self.point(arena, cell);
            for (own, state) in states.iter().zip(&fold.states) {
                at.insert(arena.var(state.result), arena.var(own.result));
            }
            let numbers = [0, 1].map(|side| self.number(arena, side, cell[side]));
            let f = Formula::new(arena);
            let [has_row, has_column] = [0, 1].map(|side| {
                f.term(numbers[side]).lt(f.term(count(&f, sides[side])).cast(Type::U32))
            });
            let is_inside = (has_row & has_column).id;
            tail.push(Stmt::when(is_inside, arena.copy(rest, &mut at)));
        }
        tail
    }
}

/// The range's index at the step with this number, or at the last if there is none such.
fn index_at(arena: &mut Arena, range: Range, number: ExprId) -> (VarId, ExprId) {
    let f = Formula::new(arena);
    let (start, last) = (f.term(range.start), f.term(count(&f, range)).cast(Type::U32) - 1);
    (range.index, (start + last.min(number).cast(start.ty())).id)
}

/// A state over runs, over slabs and over steps. Only the last lacks its `next`.
fn nested_states(arena: &mut Arena, seed: ExprId, sum: Option<BinaryOp>) -> [State; 3] {
    let mut whole = State::new(arena, "whole", seed);
    let (held, identity) = (arena.var(whole.var), sum.and_then(|op| op.identity(arena.ty(seed))));
    let start = identity.map_or(held, |identity| arena.constant(identity));
    let mut part = State::new(arena, "part", start);
    let step = State::new(arena, "held", part.next);
    part.next = arena.var(step.result);
    let total = arena.var(part.result);
    whole.next = sum.map_or(total, |op| arena.binary(op, held, total));
    [whole, part, step]
}
