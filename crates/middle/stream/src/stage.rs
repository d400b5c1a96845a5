//! One kernel of a division: the windowed kernel, cut down to one fold's record or to the outputs.

use crate::piece::Slots;
use crate::prune::Live;
use crate::window::{Site, Span, Windowed, range_of};
use foldwork_ir::{
    Arena, Block, BufferId, CompareOp, Expr, Formula, Kernel, Role, Stmt, Type, Value, VarId,
    each_stmt,
};
use std::collections::HashMap;
use std::ops::Range;

/// Its kernel takes the original's parameters, then those of a [`Place`]. A track's gives its
/// record, of `u64`, and the last stage's gives the original's outputs.
pub struct Stage {
    pub kernel: Kernel,
    /// One for each of the kernel's inputs.
    pub sources: Vec<Source>,
    pub(crate) needs_length: bool,
    /// The loops' index at position 0.
    start: i64,
}

/// What an input of a stage holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// All of an input of the original.
    Whole(BufferId),
    /// A piece of the input at this place in [`Division::inputs`](crate::Division::inputs).
    Piece(usize),
    /// Its first few positions.
    First(usize),
    /// Its last few positions.
    Last(usize),
    /// A track's [settled](crate::Record::settle) record of all its steps.
    Record(usize),
}

/// Where along the axis a stage is to run.
pub struct Place {
    /// The positions that the pieces hold. They include all that the steps read.
    pub held: Range<usize>,
    pub steps: Range<usize>,
    /// How many positions each end holds.
    pub edge: usize,
}

impl Stage {
    /// The parameters that follow the original's.
    pub fn params(&self, Place { held, steps, edge }: &Place) -> [Value; 5] {
        let first = self.start + steps.start as i64;
        [held.start as i64, held.len() as i64, first, steps.len() as i64, *edge as i64]
            .map(Value::from)
    }

    pub(crate) fn track(windowed: &Windowed, track: usize) -> Result<Stage, String> {
        let site = &windowed.sites[track];
        let mut builder = Builder::new(windowed, Some(track));
        let record = builder.records[track];
        builder.assume_a_step(windowed.loops[&site.index]);
        builder.build(windowed.loops[&site.index], vec![record])
    }

    pub(crate) fn finish(windowed: &Windowed) -> Result<Stage, String> {
        let all = Span { start: 0, end: windowed.excess, reads: None };
        Builder::new(windowed, None).build(all, windowed.kernel.outputs().collect())
    }
}

struct Builder<'a> {
    windowed: &'a Windowed,
    kernel: Kernel,
    target: Option<usize>,
    /// One for each track.
    records: Vec<BufferId>,
}

impl<'a> Builder<'a> {
    fn new(windowed: &'a Windowed, target: Option<usize>) -> Builder<'a> {
        let mut kernel = windowed.kernel.clone();
        let records = windowed.sites.iter().enumerate().map(|(n, site)| {
            let role = if target == Some(n) { Role::Output } else { Role::Input };
            new_record(&mut kernel.arena, site, role)
        });
        let mut builder = Builder { windowed, records: records.collect(), kernel, target };
        let mut body = std::mem::take(&mut builder.kernel.body);
        builder.replace_folds(&mut body);
        builder.kernel.body = body;
        builder
    }

    fn replace_folds(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            let index = range_of(&stmt).map(|range| range.index);
            let track = self.windowed.sites.iter().position(|site| Some(site.index) == index);
            let (Some(track), Stmt::Fold(fold)) = (track, &stmt) else {
                stmt.blocks_mut().into_iter().for_each(|inner| self.replace_folds(inner));
                block.push(stmt);
                continue;
            };
            let (site, arena) = (&self.windowed.sites[track], &mut self.kernel.arena);
            let slots = cell(arena, site, self.records[track]);
            if self.target == Some(track) {
                let start = self.windowed.loops[&site.index].start;
                site.recipe.summarise(arena, fold, start, slots, block);
            } else {
                site.recipe.apply(arena, fold, slots, block);
            }
        }
    }

    /// A track runs only where it has a step, which decides tests such as `0 < N`.
    fn assume_a_step(&mut self, span: Span) {
        let (size, least) = (Expr::Var(self.windowed.scope.size), span.start - span.end + 1);
        let Kernel { arena, body, .. } = &mut self.kernel;
        arena.rewrite_block(body, &mut HashMap::new(), &mut |arena, expr| match expr {
            Expr::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b) if arena[b] == size => {
                op.apply(arena.as_const(a)?, least.into()).then(|| arena.constant(true))
            }
            _ => None,
        });
    }

    fn build(mut self, span: Span, results: Vec<BufferId>) -> Result<Stage, String> {
        let mut live = Live { buffers: results.iter().copied().collect(), ..Live::default() };
        live.prune(&self.kernel.arena, &mut self.kernel.body);
        let mut loops: Vec<VarId> = Vec::new();
        each_stmt(&self.kernel.body, &mut |stmt| loops.extend(range_of(stmt).map(|r| r.index)));
        loops.extend(self.target.map(|track| self.windowed.sites[track].index));
        loops.into_iter().try_for_each(|index| self.check_fit(index, span))?;

        let Kernel { arena, body, .. } = &mut self.kernel;
        let mut sources = Vec::new();
        for id in arena.buffers().map(|(id, _)| id).collect::<Vec<_>>() {
            let is_live = live.buffers.contains(&id);
            match arena[id].role {
                Role::Input if is_live => {
                    let track = self.records.iter().position(|&record| record == id);
                    sources.push(track.map_or_else(|| self.windowed.sources[&id], Source::Record));
                }
                Role::Input | Role::Output if !results.contains(&id) => {
                    arena.make_temp(id);
                    body.splice(0..0, is_live.then_some(Stmt::Alloc(id)));
                }
                _ => {}
            }
        }
        let needs_length = live.vars.contains(&self.windowed.scope.size);
        Ok(Stage { kernel: self.kernel, sources, needs_length, start: span.start })
    }

    /// Every loop along the axis runs over the stage's window, so it must have those steps, and read
    /// no more than the window's positions and its halo.
    fn check_fit(&self, index: VarId, stage: Span) -> Result<(), String> {
        let Some(own) = self.windowed.loops.get(&index) else { return Ok(()) };
        let covers = own.start <= stage.start && own.end >= stage.end;
        let is_held = own.reads.is_none_or(|(least, most)| {
            stage.start + least >= 0 && stage.end + most <= self.windowed.excess
        });
        if covers && is_held {
            return Ok(());
        }
        let index = &self.kernel.arena[index].name;
        Err(format!("its loop over `{index}` does not line up with what follows from it"))
    }
}

/// A record has the cells' extents, then the words of one cell.
fn new_record(arena: &mut Arena, site: &Site, role: Role) -> BufferId {
    let width = site.recipe.record(arena).width() as i64;
    let formula = Formula::new(arena);
    let extents = site.cells.iter().map(|range| (formula.term(range.end) - range.start).max(0).id);
    let shape = extents.chain([formula.constant(width).id]).collect();
    arena.new_buffer("record", Type::U64, shape, role)
}

fn cell(arena: &mut Arena, site: &Site, buffer: BufferId) -> Slots {
    let shape = arena[buffer].shape.clone();
    let formula = Formula::new(arena);
    let mut base = formula.constant(0i64);
    for (range, &next) in site.cells.iter().zip(&shape[1..]) {
        base = (base + (formula.var(range.index) - range.start)) * next;
    }
    Slots { buffer, next: base.id }
}
