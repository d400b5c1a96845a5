//! The one loop that a group of stages becomes.

use super::Stage;
use crate::analysis::Ranges;
use crate::windows::down::{Band, Down};
use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Fold, Formula, Order, Parallel, Range, Role,
    Stmt, Term, Type, VarId, each_stmt_mut,
};
use std::collections::HashMap;

/// A thread gets up to this many bands, if each is this many times as high as the ring.
const BANDS_PER_THREAD: i64 = 4;
const RINGS_PER_BAND: i64 = 16;

/// The size of a strip's rings together, unless the strip would be narrower than this many columns.
const STRIP_BYTES: i64 = 32 << 10;
const STRIP_COLUMNS: i64 = 128;

/// One less than the least power of two that is as many as the rows that `stage` must keep.
fn ring_mask<'f, 'a>(formula: &'f Formula<'a>, stage: &Stage) -> Term<'f, 'a> {
    let spread = formula.term(stage.behind) + stage.ahead;
    [1, 2, 4, 8, 16, 32].into_iter().fold(spread, |mask, shift| mask | (mask >> shift))
}

/// `group` has the last stage first.
pub(super) fn fuse(
    arena: &mut Arena,
    ranges: &mut Ranges,
    mut group: Vec<Stage>,
    threads: ExprId,
) -> Stmt {
    let [task, step] = ["task", "row"].map(|name| arena.new_var(name, Type::I64));
    let (first, height) =
        (arena.cast(Type::I64, group[0].rows.range.start), group[0].rows.range.length(arena));
    let mut body = Block::new();
    let mut rings = HashMap::new();
    let strips = Strips::of(arena, &group, task);
    for stage in group[1..].iter().rev() {
        body.extend(make_rings(arena, stage, strips.as_ref(), &mut rings));
    }
    group.iter_mut().for_each(|stage| use_rings(arena, &mut stage.rows.body, &rings));

    let formula = Formula::new(arena);
    let (height, threads) = (formula.term(height), formula.term(threads));
    let most = |of: &dyn Fn(&Stage) -> ExprId| {
        group.iter().fold(height.like(0), |most, stage| most.max(of(stage)))
    };
    // All rings together are no larger than the tensors that they replace.
    let room = height / (most(&|stage| ring_mask(&formula, stage).id) + 1);
    // A window starts anew in each band.
    let most_rounds =
        if group.iter().any(|stage| stage.slides_down) { 1 } else { BANDS_PER_THREAD };
    let rounds = (room / (threads * RINGS_PER_BAND)).min(most_rounds).max(1);
    let wanted = (threads * rounds).unless(threads.equals(1), 1);
    // Strips repeat no rows, so bands only make up the number of tasks.
    let across = strips.as_ref().map_or(height.like(1), |strips| formula.term(strips.count));
    let bands = ((wanted - 1) / across + 1).min(room).max(1);
    let [top, bottom] = [0, 1].map(|n| (formula.var(task) / across + n) * height / bands + first);
    let lead = most(&|stage| (formula.term(stage.behind) + stage.ahead).id);
    let rows = Range { index: step, start: (top - lead).id, end: bottom.id };
    let (range, top) =
        (Range { index: task, start: height.like(0).id, end: (bands * across).id }, top.id);
    let mut out = Builder::new(arena, &mut body);
    let advance = |stage| advance(&mut out, ranges, stage, strips.as_ref(), (step, top));
    let steps: Block = group.into_iter().rev().map(advance).collect();
    body.push(Stmt::Fold(Fold::new(rows, Vec::new(), steps, Order::Sequential)));
    Stmt::Parallel(Parallel { range, body })
}

/// What a stage does at one `step` of the band whose first row is `top`.
fn advance(
    task: &mut Builder,
    ranges: &mut Ranges,
    mut stage: Stage,
    strips: Option<&Strips>,
    (step, top): (VarId, ExprId),
) -> Stmt {
    let columns = strips.map_or(stage.columns.length(task), |strips| strips.columns);
    let formula = Formula::new(task);
    let row = formula.var(step) + stage.ahead;
    let Range { start, end, .. } = stage.rows.range;
    let (ty, [start, end]) =
        (formula.term(start).ty(), [start, end].map(|id| formula.term(id).cast(Type::I64)));
    let first = (formula.term(top) - stage.behind).max(start);
    let (condition, band) =
        ((row.ge(first) & row.lt(end)).id, Band { taken: (row - first).id, columns });
    // Clamping changes nothing here, but shows the row's range.
    let value = row.max(start).min(end - 1).cast(ty).id;
    if let [Stmt::Parallel(each)] = &mut stage.rows.body[..] {
        if let Some(strips) = strips {
            (each.range.start, each.range.end) = (strips.left, strips.right);
        }
        if let Some(down) = Down::of(task, ranges, stage.rows.range, each) {
            stage.rows.body = down.write(task, &band);
        }
    }
    let mut then = vec![Stmt::Let { var: stage.rows.range.index, value }];
    then.extend(stage.rows.body);
    Stmt::when(condition, then)
}

/// A task's strip has the columns from `left` to just before `right`, which are at most `columns`.
struct Strips {
    /// An `i64`.
    count: ExprId,
    left: ExprId,
    right: ExprId,
    columns: ExprId,
}

impl Strips {
    fn of(arena: &mut Arena, group: &[Stage], task: VarId) -> Option<Strips> {
        let kept = &group[1..];
        let gains = kept.iter().any(|stage| stage.repeats_rows(arena));
        // A window along the rows would start anew in each strip.
        let loses = group.iter().any(|stage| stage.slides_along);
        if !gains || loses || !kept.iter().all(|stage| stage.is_upright) {
            return None;
        }
        let sizes: Vec<usize> = kept.iter().map(|stage| stage.element_bytes(arena)).collect();
        let formula = Formula::new(arena);
        let rings = kept.iter().zip(sizes);
        let bytes = rings
            .map(|(stage, size)| (ring_mask(&formula, stage) + 1) * size as i64)
            .reduce(|a, b| a + b)?;
        let width = formula.term(group[0].columns.end);
        let multiples = (bytes.like(STRIP_BYTES / STRIP_COLUMNS) / bytes).max(1).cast(width.ty());
        let columns = (multiples.min(STRIP_BYTES) * STRIP_COLUMNS).min(width).max(1);
        let count = ((width - 1) / columns + 1).max(1).cast(Type::I64);
        // Clamping changes nothing here, but shows the column's range.
        let left = ((formula.var(task) % count).cast(width.ty()) * columns).min(width).max(0);
        Some(Strips {
            count: count.id,
            left: left.id,
            right: (left + columns).min(width).id,
            columns: columns.id,
        })
    }
}

/// Row `n` of a tensor is row `n & mask` of its ring.
struct Ring {
    buffer: BufferId,
    mask: ExprId,
    /// The tensor's column that is the ring's first.
    left: ExprId,
}

impl Ring {
    fn place(&self, arena: &mut Arena, index: ExprId) -> ExprId {
        let [row, column] = arena.subscripts(index)[..] else {
            unreachable!("every access was matched before")
        };
        let formula = Formula::new(arena);
        let [row, column, mask, left] =
            [row, column, self.mask, self.left].map(|id| formula.term(id));
        let subscripts = [(row & mask.cast(row.ty())).id, (column - left.cast(row.ty())).id];
        arena.position(self.buffer, &subscripts)
    }
}

/// Adds a ring for each buffer of `stage`, and returns the statements that make them.
fn make_rings(
    arena: &mut Arena,
    stage: &Stage,
    strips: Option<&Strips>,
    rings: &mut HashMap<BufferId, Ring>,
) -> Block {
    let ty = arena[stage.rows.range.index].ty;
    let (var, mask) = (arena.new_var("ring", ty), ring_mask(&Formula::new(arena), stage).id);
    let mut block = vec![Stmt::Let { var, value: arena.cast(ty, mask) }];
    for whole in stage.buffers() {
        let like = arena[whole].clone();
        let formula = Formula::new(arena);
        let (columns, left) = strips.map_or((like.shape[1], formula.constant(0).id), |strips| {
            (strips.columns, strips.left)
        });
        let shape = vec![
            (formula.term(mask) + 1).min(like.shape[0]).id,
            formula.term(columns).cast(Type::I64).id,
        ];
        let buffer = arena.new_buffer(like.name, like.ty, shape, Role::Temp);
        rings.insert(whole, Ring { buffer, mask: arena.var(var), left });
        block.push(Stmt::Alloc(buffer));
    }
    block
}

fn use_rings(arena: &mut Arena, block: &mut Block, rings: &HashMap<BufferId, Ring>) {
    arena.rewrite_block(block, &mut HashMap::new(), &mut |arena, expr| {
        let Expr::Load(whole, index) = expr else { return None };
        let place = rings.get(&whole)?.place(arena, index);
        Some(arena.load(rings[&whole].buffer, place))
    });
    each_stmt_mut(block, &mut |stmt| {
        if let Stmt::Store { buffer, index, .. } = stmt
            && let Some(ring) = rings.get(buffer)
        {
            (*buffer, *index) = (ring.buffer, ring.place(arena, *index));
        }
    });
}
