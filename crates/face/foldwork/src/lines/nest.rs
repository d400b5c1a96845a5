//! Puts the kernel of one line inside parallel loops over all the lines.

use super::Form;
use super::address::{Sink, Source, param, product};
use super::status::{self, Status, has_loads};
use crate::Tensor;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Formula, Kernel, Note, Order, Rewritten, Stmt,
    Type, defined_in, each_stmt, each_stmt_mut,
};
use foldwork_passes::pipeline;
use std::collections::HashSet;

/// The elements of a packed input that are in hand at once, and the fewest lines among them.
const PACKED: i64 = 1 << 15;
const FEWEST_PACKED: i64 = 16;

pub(super) fn wrap(kernel: &mut Kernel, form: &Form, outputs: &[Tensor]) {
    settle_order(kernel, !form.loops.is_empty());
    let extents: Vec<ExprId> = (0..form.rank).map(|n| param(kernel, format!("lines{n}"))).collect();
    let sources = form.inputs.iter().filter_map(|input| Source::new(kernel, input)).collect();
    let mut sinks = Vec::new();
    for (place, buffer) in kernel.outputs().enumerate().collect::<Vec<_>>() {
        let mut own = kernel.arena[buffer].shape.clone();
        sinks.push(Sink { buffer, size: product(&mut kernel.arena, &own) });
        if form.rank > 0 && outputs.get(place).is_some_and(Tensor::is_scalar) {
            own.clear();
        }
        let (before, after) = extents.split_at(form.position);
        kernel.arena.set_shape(buffer, [before, &own, after].concat());
    }
    let mut body = std::mem::take(&mut kernel.body);
    let out = &mut Builder::new(&mut kernel.arena, &mut kernel.body);
    let counts = form.loops.iter().map(|axes| product(out, &extents[axes.clone()])).collect();
    let before = form.loops.partition_point(|axes| axes.start < form.position);
    let mut nest = Nest { counts, before, sources, sinks };
    if form.loops.is_empty() {
        nest.sinks.clear();
        return nest.line(out, body, &[], &[]);
    }
    let lines = product(out, &nest.counts);
    status::hoist(out, &mut body, lines);
    let status = Status::new(out, &mut body, lines);
    if let Some(Status { buffer, .. }) = status {
        out.push(Stmt::Alloc(buffer));
        nest.sinks.push(Sink { buffer, size: out.constant(1i64) });
    }
    let stages = if nest.is_across() { stages(out, body) } else { vec![body] };
    stages.into_iter().for_each(|stage| nest.outer(out, stage, &[]));
    if let Some(status) = status {
        status.require(out, lines);
    }
}

/// Decides which folds are sums while the kernel is still that of one contiguous line, so that the
/// bits are those of a call on it. Among many lines, nothing gains by cutting one into segments.
fn settle_order(kernel: &mut Kernel, has_lines: bool) {
    let passes = pipeline::Target::Cpu.passes();
    let count = passes.iter().take_while(|pass| pass.name != "folds").count() + 1;
    passes[..count].iter().for_each(|pass| (pass.run)(kernel));
    let mut in_order = HashSet::new();
    each_stmt_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Fold(fold) = stmt else { return };
        if has_lines {
            fold.merges.clear();
        }
        if fold.parts.is_empty() && fold.merges.is_empty() {
            in_order.insert(fold.range.index);
            if fold.order == Order::Tree {
                fold.order = Order::Sequential;
            }
        }
    });
    // The passes will speak of those again.
    let is_stale =
        |note: &Note| matches!(note, Note::Fold(it) if in_order.contains(&it.range.index));
    kernel.notes.retain(|note| !is_stale(note));
}

/// Cuts a body wherever no variable or local array lives on.
fn stages(arena: &Arena, mut body: Block) -> Vec<Block> {
    let mut stages = Vec::new();
    for cut in (1..body.len()).rev() {
        let (earlier, later) = body.split_at(cut);
        let vars = defined_in(earlier);
        let is_local =
            |buffer| earlier.iter().any(|stmt| matches!(*stmt, Stmt::Alloc(it) if it == buffer));
        let reads = arena.nodes_in(later).into_iter().any(|id| match arena[id] {
            Expr::Var(var) => vars.contains(&var),
            Expr::Load(buffer, _) => is_local(buffer),
            _ => false,
        });
        if !reads && !later.iter().flat_map(Stmt::writes).any(is_local) {
            stages.push(body.split_off(cut));
        }
    }
    stages.push(body);
    stages.reverse();
    stages
}

struct Nest {
    /// Of each loop over the lines, of which `before` come before a line's own axes in an output.
    counts: Vec<ExprId>,
    before: usize,
    sources: Vec<Source>,
    sinks: Vec<Sink>,
}

/// A copy of some lines of an input, which lie side by side in it.
#[derive(Clone, Copy)]
struct Pack {
    input: BufferId,
    copy: BufferId,
    width: ExprId,
    /// The line in hand.
    column: ExprId,
}

impl Nest {
    /// Whether memory runs from line to line, as it does across the columns of a matrix.
    fn is_across(&self) -> bool {
        self.before < self.counts.len()
    }

    /// The loops over the lines, within those that have their indices in `line`.
    fn outer(&self, out: &mut Builder, stage: Block, line: &[ExprId]) {
        if line.len() + 1 == self.counts.len() {
            return self.innermost(out, stage, line);
        }
        out.parallel("line", self.counts[line.len()], |out, index| {
            self.outer(out, stage, &[line, &[index]].concat());
        });
    }

    fn innermost(&self, out: &mut Builder, mut stage: Block, line: &[ExprId]) {
        let each_line = |out: &mut Builder, body: Block| {
            out.parallel("line", self.counts[line.len()], |out, index| {
                self.line(out, body, &[line, &[index]].concat(), &[]);
            });
        };
        if self.is_across()
            && let [only] = &mut stage[..]
            && let Some(body) = shared_loop(out, only)
        {
            *body = out.nested(|out| each_line(out, std::mem::take(body))).0;
            return out.extend(stage);
        }
        let packed = self.worth_packing(out, &stage);
        if packed.is_empty() {
            each_line(out, stage)
        } else {
            self.packed(out, stage, line, &packed)
        }
    }

    fn worth_packing(&self, arena: &Arena, stage: &[Stmt]) -> Vec<&Source> {
        let mut loads = Vec::new();
        each_stmt(stage, &mut |stmt| {
            if matches!(stmt, Stmt::Fold(fold) if fold.exit.is_none()) {
                loads.extend(arena.loads(&arena.nodes_in(std::slice::from_ref(stmt))));
            }
        });
        let is_folded = |source: &Source| loads.iter().any(|load| load.0 == source.buffer);
        self.sources.iter().filter(|source| source.is_packed && is_folded(source)).collect()
    }

    /// Copies as many lines as the cache holds, reading memory along its rows, and runs on the copy.
    fn packed(&self, out: &mut Builder, stage: Block, line: &[ExprId], sources: &[&Source]) {
        let formula = Formula::new(out);
        let (count, one) = (formula.term(self.counts[line.len()]), formula.constant(1i64));
        let longest = sources.iter().fold(one, |most, source| most.max(source.extent()));
        let groups = (one.like(PACKED / FEWEST_PACKED) / longest).max(1);
        let size = (groups * FEWEST_PACKED).min(count).max(1);
        let (packs, size, count) = (((count + size - 1) / size).id, size.id, count.id);
        out.parallel("pack", packs, |out, pack| {
            let formula = Formula::new(out);
            let first = formula.term(pack) * size;
            let (width, first) = ((formula.term(count) - first).min(size).id, first.id);
            let line_at = |arena: &mut Arena, column: ExprId| {
                [line, &[(Formula::new(arena).term(first) + column).id]].concat()
            };
            let mut copies = Vec::new();
            for source in sources {
                let ty = out[source.buffer].ty;
                let copy = out.alloc("packed", ty, vec![source.extent(), size]);
                out.parallel("row", source.extent(), |out, row| {
                    out.parallel("column", width, |out, column| {
                        let line = line_at(out, column);
                        let value = source.load(out, &line, row);
                        let index = (Formula::new(out).term(row) * size + column).id;
                        out.store(copy, index, value);
                    });
                });
                copies.push((source.buffer, copy));
            }
            out.parallel("line", width, |out, column| {
                let pack = |(input, copy)| Pack { input, copy, width: size, column };
                let (packs, line) =
                    (Vec::from_iter(copies.into_iter().map(pack)), line_at(out, column));
                self.line(out, stage, &line, &packs);
            });
        });
    }

    /// Writes `body` for the line at these indices.
    fn line(&self, out: &mut Builder, mut body: Block, line: &[ExprId], packs: &[Pack]) {
        let loops: Vec<_> = line.iter().copied().zip(self.counts.iter().copied()).collect();
        let in_sink = |arena: &mut Arena, buffer: BufferId, position: ExprId| {
            let sink = self.sinks.iter().find(|sink| sink.buffer == buffer)?;
            Some(sink.position(arena, &loops, self.before, position))
        };
        out.rewrite_block(&mut body, &mut Rewritten::new(), &mut |arena, expr| {
            let Expr::Load(buffer, position) = expr else { return None };
            if let Some(pack) = packs.iter().find(|pack| pack.input == buffer) {
                let formula = Formula::new(arena);
                let row = formula.term(position).cast(Type::I64);
                return Some((row * pack.width + pack.column).load_from(pack.copy).id);
            }
            if let Some(source) = self.sources.iter().find(|source| source.buffer == buffer) {
                return Some(source.load(arena, line, position));
            }
            in_sink(arena, buffer, position).map(|position| arena.load(buffer, position))
        });
        each_stmt_mut(&mut body, &mut |stmt| {
            if let Stmt::Store { buffer, index, .. } = stmt {
                *index = in_sink(out, *buffer, *index).unwrap_or(*index);
            }
        });
        out.extend(body);
    }
}

/// The body of a loop that carries no state, and whose steps all the lines can take together.
fn shared_loop<'s>(arena: &Arena, stmt: &'s mut Stmt) -> Option<&'s mut Block> {
    stmt.range().filter(|range| !has_loads(arena, [range.start, range.end]))?;
    match stmt {
        Stmt::Parallel(each) => Some(&mut each.body),
        Stmt::Fold(fold) if fold.states.is_empty() && fold.exit.is_none() => Some(&mut fold.body),
        _ => None,
    }
}
