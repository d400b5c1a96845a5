//! A reduction over a rectangle, as one down each column and one across those.
//!
//! The columns' totals become a tensor of their own, so the passes that follow see a filter in two passes.

use super::{Span, exposed};
use crate::analysis::channel::on_bytes;
use crate::analysis::{Channel, Effects, Ranges};
use crate::folds::reduction;
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Kernel, Order, Parallel, Part,
    Range, Reduction, Rewritten, State, Stmt, Type, defined_in,
};

/// A rectangle that is known to have fewer elements is cheaper as it is written.
const LEAST_AREA: i128 = 50;

pub(crate) fn run(kernel: &mut Kernel) {
    let (mut ranges, body) = (Ranges::new(kernel), std::mem::take(&mut kernel.body));
    let mut out = Builder::new(&mut kernel.arena, &mut kernel.body);
    for mut stmt in body {
        if let Stmt::Parallel(rows) = &mut stmt
            && let [Stmt::Parallel(columns)] = &mut rows.body[..]
            && let Some(body) =
                nest(&mut out, &mut ranges, [rows.range, columns.range], &columns.body)
        {
            columns.body = body;
        }
        out.push(stmt);
    }
}

/// The nest's new body, if it has a rectangle. The tensors are written to `out`.
fn nest(
    out: &mut Builder,
    ranges: &mut Ranges,
    [rows, columns]: [Range; 2],
    body: &[Stmt],
) -> Option<Block> {
    let mut ends = [rows.start, rows.end, columns.start, columns.end].into_iter();
    let is_even = !ends.any(|end| out.is_volatile(end) || out.uses(end, |var| var == rows.index));
    (is_even && ranges.of(out, rows.start).low() >= 0).then_some(())?;
    let (old, mut new) = (exposed(out, body), None);
    for (place, stmt) in old.iter().enumerate() {
        if let Stmt::Fold(fold) = stmt
            && let Some(rectangle) = Rectangle::of(out, ranges, [rows, columns], fold, &old)
        {
            let tensor =
                body.iter().flat_map(Stmt::writes).max().map_or("", |buffer| &out[buffer].name);
            let name = format!("{tensor}, down its columns");
            let across = rectangle.write(out, [rows, columns], fold, &name);
            new.get_or_insert_with(|| old.clone())[place] = Stmt::Fold(across);
        }
    }
    new
}

struct Rectangle {
    across: Span,
    down: Range,
    /// It has a step at every row.
    is_full: bool,
    /// For each state of the outer fold: its operation, and its term at a position and a step down.
    terms: Vec<(BinaryOp, ExprId)>,
}

impl Rectangle {
    fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        [rows, columns]: [Range; 2],
        outer: &Fold,
        body: &[Stmt],
    ) -> Option<Rectangle> {
        let [Stmt::Fold(inner)] = &outer.body[..] else { return None };
        let area = ranges
            .most_steps(arena, outer.range)
            .saturating_mul(ranges.most_steps(arena, inner.range));
        (inner.body.is_empty() && outer.exit.or(inner.exit).is_none() && area >= LEAST_AREA)
            .then_some(())?;
        let each = (0..outer.states.len()).map(|position| term(arena, [outer, inner], position));
        let (ops, terms): (Vec<BinaryOp>, Vec<ExprId>) = each.collect::<Option<_>>()?;
        let written = Effects::of(body).written;
        arena
            .loads(&arena.nodes(terms.clone()))
            .iter()
            .all(|it| !written.contains(&it.0))
            .then_some(())?;

        [[inner.range, outer.range], [outer.range, inner.range]].into_iter().find_map(
            |[across, down]| {
                let (mut moving, mut terms) = (defined_in(body), terms.clone());
                let is_level = |arena: &Arena, range: Range, other: Range| {
                    let moves = |var| var == other.index || moving.contains(&var);
                    !arena.uses(range.start, moves) && !arena.uses(range.end, moves)
                };
                (is_level(arena, across, rows) && is_level(arena, down, columns)).then_some(())?;
                moving.remove(&down.index);
                let across = Span::of(arena, [columns, across], &mut terms, &moving)?;
                let vertical = Span::of(arena, [rows, down], &mut terms.clone(), &moving)?;
                (across.is_certain(arena, ranges) && vertical.is_certain(arena, ranges))
                    .then_some(())?;
                let terms = ops.iter().copied().zip(terms).collect();
                Some(Rectangle { across, down, is_full: !vertical.is_clamped(), terms })
            },
        )
    }

    /// Gives the fold across the tensors.
    fn write(
        &self,
        out: &mut Builder,
        [rows, columns]: [Range; 2],
        outer: &Fold,
        name: &str,
    ) -> Fold {
        let [first, count] = self.across.reach(out, columns);
        let shape =
            [rows.end, count].map(|id| Formula::new(out).term(id).cast(Type::I64).max(0).id);
        let (position, row) = (out.new_var_like(self.across.position), out.var(rows.index));
        let (range, column) = out.counter("column", count);
        let f = Formula::new(out);
        let [at, read] = [f.term(column) + first, f.var(position) - first].map(|it| it.id);
        let (start, end) =
            (self.across.start(f.var(columns.index)).id, self.across.end(f.var(columns.index)).id);

        let (mut tensors, mut down, mut stores, mut states) =
            (Vec::new(), Vec::new(), Block::new(), Vec::new());
        for (&state, &(op, term)) in outer.states.iter().zip(&self.terms) {
            // The channels of a pixel stay together in its word.
            let packed = on_bytes(op).zip(Channel::of(out, term)).filter(|_| self.is_full);
            let key = packed.map_or((op, term), |(op, channel)| (op, channel.word));
            let ty = out.ty(key.1);
            let known = tensors.iter().find(|(other, _)| *other == key).map(|&(_, buffer)| buffer);
            let buffer = known.unwrap_or_else(|| {
                let buffer = out.alloc(name, ty, shape.to_vec());
                let seed = out.constant(key.0.identity(ty).expect("a reduction has an identity"));
                let (total, term) = (
                    State::new(out, "total", seed),
                    out.substitute(key.1, &[(self.across.position, at)]),
                );
                down.push(State { next: out.binary(key.0, total.next, term), ..total });
                let (index, value) = (out.position(buffer, &[row, column]), out.var(total.result));
                stores.push(Stmt::Store { buffer, index, value });
                tensors.push((key, buffer));
                buffer
            });
            let index = out.position(buffer, &[row, read]);
            let (word, held) = (out.load(buffer, index), out.var(state.var));
            let ty = out.ty(term);
            let total =
                packed.map_or(word, |(_, channel)| Channel { word, ..channel }.read(out, ty));
            states.push(State { next: out.binary(op, held, total), ..state });
        }
        stores.insert(0, Stmt::Fold(Fold::new(self.down, down, Block::new(), outer.order)));
        let body = vec![Stmt::Parallel(Parallel { range, body: stores })];
        let nest =
            out.copy(&[Stmt::Parallel(Parallel { range: rows, body })], &mut Rewritten::new());
        out.extend(nest);
        Fold::new(Range { index: position, start, end }, states, Block::new(), outer.order)
    }
}

/// The operation and the term of an outer state that only gathers the steps of an inner one.
pub(crate) fn term(
    arena: &mut Arena,
    [outer, inner]: [&Fold; 2],
    position: usize,
) -> Option<(BinaryOp, ExprId)> {
    let (state, held) = (outer.states[position], arena.var(outer.states[position].var));
    (0..inner.states.len()).find_map(|n| {
        let part @ Reduction { op, term, .. } = reduction::recognise(arena, inner, n)?;
        let (seed, result) = (inner.states[n].seed, arena.var(inner.states[n].result));
        let is_neutral = arena.as_const(seed) == op.identity(arena.ty(seed))
            || (op == BinaryOp::Add && arena.as_int(seed) == Some(0));
        let gathers = match arena[state.next] {
            Expr::Var(_) => state.next == result && seed == held,
            _ => {
                is_neutral
                    && arena.ty(held) == arena.ty(result)
                    && state.next == arena.binary(op, held, result)
            }
        };
        let may_regroup = outer.order == Order::Any || !Part::Reduction(part).regroups(arena);
        (gathers && may_regroup).then_some((op, term))
    })
}
