//! Puts the kernel of one line inside parallel loops over all the lines.

use super::Form;
use super::address::{Sink, Source, param, product};
use super::status::{self, Status, has_loads};
use crate::{Program, Target, Tensor};
use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Formula, Kernel, Note, Order, Rewritten, Stmt,
    Type, defined_in, each_stmt_mut,
};
use foldwork_passes::pipeline;
use std::collections::HashSet;

pub(super) fn wrap(kernel: &mut Kernel, form: &Form, program: &Program) {
    let outputs = program.outputs();
    let threads = (program.options.target == Target::Cpu).then(|| kernel.thread_count());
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
    let mut nest = Nest { counts, before, sources, sinks, threads };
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
    let stages = if nest.is_across() {
        inline_lets(out, &mut body);
        stages(out, body)
    } else {
        vec![body]
    };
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

/// Puts into their users the `Let`s that a body starts with, unless a store could change one.
fn inline_lets(arena: &mut Arena, body: &mut Block) {
    while let Some(&Stmt::Let { var, value }) = body.first()
        && !arena.is_volatile(value)
    {
        body.remove(0);
        let mut done = arena.bind([(var, value)]);
        arena.replace_in(body, &mut done);
    }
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

pub(super) struct Nest {
    /// Of each loop over the lines, of which `before` come before a line's own axes in an output.
    pub(super) counts: Vec<ExprId>,
    before: usize,
    pub(super) sources: Vec<Source>,
    sinks: Vec<Sink>,
    /// Only a CPU has them, and only its caches gain by another order of the loops.
    pub(super) threads: Option<ExprId>,
}

/// A copy of some lines of an input, which lie side by side in it.
#[derive(Clone, Copy)]
pub(super) struct Pack {
    pub(super) input: BufferId,
    pub(super) copy: BufferId,
    /// The distance between its rows.
    pub(super) pitch: ExprId,
    /// The line in hand.
    pub(super) column: ExprId,
}

impl Nest {
    /// Whether memory runs from line to line, as it does across the columns of a matrix.
    fn is_across(&self) -> bool {
        self.threads.is_some() && self.before < self.counts.len()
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
        let left = if self.is_across() { self.in_panels(out, stage, line) } else { Some(stage) };
        if let Some(stage) = left {
            each_line(out, stage);
        }
    }

    /// Writes `body` for the line at these indices.
    pub(super) fn line(&self, out: &mut Builder, mut body: Block, line: &[ExprId], packs: &[Pack]) {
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
                return Some((row * pack.pitch + pack.column).load_from(pack.copy).id);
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
