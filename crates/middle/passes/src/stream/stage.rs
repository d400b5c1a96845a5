//! One kernel of a division: the windowed kernel, cut down to one fold's record or to the outputs.

use super::summary::Slots;
use super::window::{Site, Steps, Windowed};
use crate::clean::prune::{Item, prune};
use foldwork_ir::{
    Arena, Block, BufferId, Builder, CompareOp, Expr, Formula, Kernel, Role, Stmt, Type, Value,
    VarId, each_stmt,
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
    /// A piece of the input at this place in [`Division::inputs`](super::Division::inputs).
    Piece(usize),
    /// Its first few positions.
    First(usize),
    /// Its last few positions.
    Last(usize),
    /// A track's record of all its steps.
    Record(usize),
    /// A track's record of the steps before these.
    Before(usize),
}

/// What a stage is for. Each number is a track's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Job {
    Summarise(usize),
    Resume(usize),
    Finish,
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

    pub(super) fn whole(kernel: Kernel, sources: Vec<Source>) -> Stage {
        Stage { kernel, sources, needs_length: false, start: 0 }
    }

    pub(super) fn new(windowed: &Windowed, job: Job) -> Result<Stage, String> {
        let mut kernel = windowed.kernel.clone();
        let [records, befores] = [(); 2].map(|()| {
            let sites = windowed.sites.iter();
            sites.map(|site| new_record(&mut kernel.arena, site, Role::Input)).collect()
        });
        let mut cutter = Cutter { windowed, kernel, job, records, befores, output: None };
        let mut body = std::mem::take(&mut cutter.kernel.body);
        cutter.replace_folds(&mut body, true)?;
        cutter.kernel.body = body;
        let Some((record, index)) = cutter.output else {
            let all = Steps { start: 0, end: windowed.excess, reads: None };
            return cutter.finish(all, windowed.kernel.outputs().collect());
        };
        cutter.assume_a_step(windowed.loops[&index]);
        cutter.finish(windowed.loops[&index], vec![record])
    }
}

struct Cutter<'a> {
    windowed: &'a Windowed,
    kernel: Kernel,
    job: Job,
    /// For each track, its record of all steps, and that of the steps before the stage's.
    records: Vec<BufferId>,
    befores: Vec<BufferId>,
    /// The record that the stage writes, and the index of its fold.
    output: Option<(BufferId, VarId)>,
}

impl Cutter<'_> {
    /// It drops all that follows the stage's own fold.
    fn replace_folds(&mut self, block: &mut Block, is_outermost: bool) -> Result<(), String> {
        for mut stmt in std::mem::take(block) {
            let index = stmt.range().map(|range| range.index);
            let track = self.windowed.sites.iter().position(|site| Some(site.index) == index);
            if self.output.is_some() {
                break;
            }
            let (Some(track), Stmt::Fold(fold)) = (track, &stmt) else {
                stmt.blocks_mut()
                    .into_iter()
                    .try_for_each(|inner| self.replace_folds(inner, false))?;
                block.push(stmt);
                continue;
            };
            let (site, mut out) =
                (&self.windowed.sites[track], Builder::new(&mut self.kernel.arena, block));
            let records =
                if self.job == Job::Resume(track) { &self.befores } else { &self.records };
            let given = cell(&mut out, site, records[track]);
            let (states, valid) = site.summary.apply(&mut out, fold, given);
            if valid.is_some() && !is_outermost {
                return Err(format!(
                    "its fold over `{}` runs only under a condition",
                    out[site.index].name
                ));
            }
            if [Job::Finish, Job::Resume(track)].contains(&self.job) {
                out.extend(valid.map(Stmt::Require));
            }
            if ![Job::Summarise(track), Job::Resume(track)].contains(&self.job) {
                out.extend(
                    fold.states
                        .iter()
                        .zip(states)
                        .map(|(state, value)| Stmt::Let { var: state.result, value }),
                );
                continue;
            }
            let record = new_record(&mut out, site, Role::Output);
            let slots = cell(&mut out, site, record);
            match self.job {
                Job::Resume(_) => site.summary.resume(&mut out, fold.clone(), states, slots),
                _ => site.summary.summarise(
                    &mut out,
                    fold,
                    self.windowed.loops[&site.index].start,
                    slots,
                ),
            }
            self.output = Some((record, site.index));
        }
        Ok(())
    }

    /// A track runs only where it has a step, which decides tests such as `0 < N`.
    fn assume_a_step(&mut self, steps: Steps) {
        let (size, least) = (Expr::Var(self.windowed.length), steps.start - steps.end + 1);
        let Kernel { arena, body, .. } = &mut self.kernel;
        arena.rewrite_block(body, &mut HashMap::new(), &mut |arena, expr| match expr {
            Expr::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b) if arena[b] == size => {
                op.apply(arena.as_const(a)?, least.into()).then(|| arena.constant(true))
            }
            _ => None,
        });
    }

    fn finish(mut self, steps: Steps, results: Vec<BufferId>) -> Result<Stage, String> {
        let live =
            prune(&self.kernel.arena, &mut self.kernel.body, results.clone(), &|_| Vec::new());
        let mut loops: Vec<VarId> = self.output.map(|(_, index)| index).into_iter().collect();
        each_stmt(&self.kernel.body, &mut |stmt| {
            loops.extend(stmt.range().map(|range| range.index))
        });
        loops.into_iter().try_for_each(|index| self.check_fit(index, steps))?;

        let Kernel { arena, body, .. } = &mut self.kernel;
        let mut sources = Vec::new();
        for id in arena.buffers().map(|(id, _)| id).collect::<Vec<_>>() {
            let is_live = live.contains(&Item::Buffer(id));
            match arena[id].role {
                Role::Input if is_live => {
                    let track = |records: &[BufferId]| records.iter().position(|&it| it == id);
                    sources.push(match (track(&self.records), track(&self.befores)) {
                        (Some(track), _) => Source::Record(track),
                        (_, Some(track)) => Source::Before(track),
                        _ => self.windowed.sources[&id],
                    });
                }
                Role::Input | Role::Output if !results.contains(&id) => {
                    arena.make_temp(id);
                    body.splice(0..0, is_live.then_some(Stmt::Alloc(id)));
                }
                _ => {}
            }
        }
        let needs_length = live.contains(&Item::Var(self.windowed.length));
        Ok(Stage { kernel: self.kernel, sources, needs_length, start: steps.start })
    }

    /// Every loop along the axis runs over the stage's window, so it must have those steps, and read
    /// no more than the window's positions and its halo.
    fn check_fit(&self, index: VarId, stage: Steps) -> Result<(), String> {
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
    let width = site.summary.fields().len() as i64;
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
    Slots { buffer, first: base.id }
}
