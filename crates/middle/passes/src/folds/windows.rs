//! A fold over a window that moves on by one step for each output, at a constant cost for each.
//!
//! The steps are cut into blocks as long as the window. Each window is then the end of one block and
//! the start of the next, whose summaries merge. Nothing is ever taken out of a summary, so a value
//! leaves no trace once the window has passed it.

use super::groups;
use super::runs::{self, Steps, Table};
use super::segments::stages;
use crate::analysis::{Affine, Effects, constant_stride};
use foldwork_ir::{
    Arena, Block, Builder, Expr, ExprId, Fold, Formula, Merge, Order, Parallel, Rewritten, State,
    Stmt, VarId, defined_in,
};
use std::collections::HashSet;

/// A shorter window is cheaper as it is written.
pub(super) const LEAST_WIDTH: i64 = 16;

/// The blocks that run side by side.
const TEAM: i64 = 16;

pub(super) struct Window {
    /// Where the fold is in the loop's body.
    place: usize,
    /// Its steps, by their position among those of all windows, which is the loop's own index.
    pub(super) fold: Fold,
    width: ExprId,
}

impl Window {
    pub(super) fn of(arena: &mut Arena, each: &Parallel) -> Option<Window> {
        let mut loops = each.body.iter().enumerate().filter(|(_, stmt)| !stmt.blocks().is_empty());
        let (Some((place, Stmt::Fold(fold))), None) = (loops.next(), loops.next()) else {
            return None;
        };
        let (own, mut inner) = (each.range.index, defined_in(&each.body));
        inner.retain(|&var| !fold.is_state(var));
        inner.insert(own);
        let width = difference(arena, fold.range.end, fold.range.start)?;
        let nexts = arena.nodes(fold.states.iter().map(|state| state.next));
        let written = Effects::of(&each.body).written;
        if fold.parts.is_empty()
            || arena[own].ty != arena.ty(width)
            || arena.uses(width, |var| inner.contains(&var))
            || !arena.loads(&arena.nodes([width])).is_empty()
            || arena.as_int(width).is_some_and(|width| width < LEAST_WIDTH)
            || arena.loads(&nexts).iter().any(|(buffer, _)| written.contains(buffer))
        {
            return None;
        }

        let mut moved = Fold { parts: Vec::new(), ..fold.clone() };
        let offset = arena.new_var_like(own);
        inner.insert(offset);
        let index = (Formula::new(arena).var(offset) + fold.range.start).id;
        for state in &mut moved.states {
            let next = arena.substitute(state.next, &[(fold.range.index, index)]);
            slides(arena, next, [own, offset], &inner).then_some(())?;
            state.next = arena.substitute(state.next, &[(fold.range.index, fold.range.start)]);
        }
        moved.range.index = own;
        for group in groups::of(arena, &moved) {
            group.merges_in(fold.order).then_some(())?;
            moved.merges.extend(group.found?.merges);
        }
        (stages(arena, &moved).len() == 1).then_some(Window { place, fold: moved, width })
    }

    /// Whether its width is known only at run time.
    pub(super) fn is_open(&self, arena: &Arena) -> bool {
        arena.as_int(self.width).is_none()
    }

    pub(super) fn write(&self, out: &mut Builder, mut each: Parallel) {
        each.range.start = out.pin("first", each.range.start);
        each.range.end = out.pin("end", each.range.end);
        let f = Formula::new(out);
        let (start, end) = (f.term(each.range.start), f.term(each.range.end));
        let (pays, count) = (
            (f.term(self.width).ge(LEAST_WIDTH) & start.lt(end) & (end - start).ge(4)).id,
            (end - start).id,
        );
        let (then, ()) = out.nested(|out| {
            let width = out.name("width", self.width);
            let f = Formula::new(out);
            let (blocks, rest) =
                (f.term(count) / width, f.term(count) - f.term(count) / width * width);
            let whole = (blocks + (TEAM - 1)) / TEAM;
            let [teams, whole, blocks, rest] =
                [whole + rest.min(1), whole, blocks, rest].map(|it| it.id);
            // The last team may have just one block, with fewer outputs.
            out.parallel("team", teams, |out, team| {
                let f = Formula::new(out);
                let (is_whole, block) = (f.term(team).lt(whole), (f.term(team) * TEAM).min(blocks));
                let first = (block * width + each.range.start).id;
                let lanes = (f.term(blocks) - block).min(TEAM).max(1).id;
                let outputs = is_whole.select(f.term(width), rest).id;
                let [first, lanes, outputs] =
                    [("first", first), ("lanes", lanes), ("outputs", outputs)]
                        .map(|(name, id)| out.name(name, id));
                self.team(out, &each, [first, lanes, outputs, width]);
            });
        });
        out.push(Stmt::If {
            condition: pays,
            then,
            otherwise: vec![Stmt::Parallel(each)],
            results: Vec::new(),
        });
    }

    fn team(
        &self,
        out: &mut Builder,
        each: &Parallel,
        [first, lanes, outputs, width]: [ExprId; 4],
    ) {
        let (fold, summary) = (&self.fold, runs::summary(&self.fold.merges));
        let (steps, nothing) = (Steps { fold, states: &summary, body: &[] }, runs::seeds(&summary));
        let size = (Formula::new(out).term(width) * lanes).id;
        let ends = Table::new(out, "end", &summary, size);
        let seeds = runs::named("summary", &nothing);
        out.parallel("lane", lanes, |out, lane| {
            let first = (Formula::new(out).term(lane) * width + first).id;
            out.fold("step", width, Order::Sequential, &seeds, |out, step, later| {
                let f = Formula::new(out);
                let offset = f.term(width) - 1 - step;
                let (index, place) = ((offset + first).id, (offset * lanes + lane).id);
                let own = steps.at(out, index, &nothing);
                let both = combine(out, &fold.merges, &own, later);
                ends.store(out, place, &both);
                both
            });
            out.fold("step", outputs, Order::Sequential, &seeds, |out, step, earlier| {
                let f = Formula::new(out);
                let (output, is_first) = (f.term(first) + step, f.term(step).equals(0).id);
                let [output, index, place] =
                    [output, output + width - 1, f.term(step) * lanes + lane].map(|it| it.id);
                let start = steps.at(out, index, earlier).into_iter().zip(&nothing);
                let start: Vec<ExprId> =
                    start.map(|(some, &none)| out.select(is_first, none, some)).collect();
                let end = ends.load(out, place);
                let all = combine(out, &fold.merges, &end, &start);
                self.finish(out, each, output, &all);
                start
            });
        });
    }

    /// The loop's body for one output, from the summary of its window.
    fn finish(&self, out: &mut Builder, each: &Parallel, output: ExprId, summary: &[ExprId]) {
        let mut done: Rewritten = out.bind([(each.range.index, output)]);
        let before = out.copy(&each.body[..self.place], &mut done);
        out.extend(before);
        let seeds: Vec<ExprId> =
            self.fold.states.iter().map(|it| out.replace(it.seed, &mut done)).collect();
        let (results, _) = runs::apply(out, &self.fold, &self.fold.merges, &seeds, summary);
        for (State { result, .. }, value) in self.fold.states.iter().zip(results) {
            done.insert(out.var(*result), value);
        }
        let after: Block = out.copy(&each.body[self.place + 1..], &mut done);
        out.extend(after);
    }
}

fn combine(
    arena: &mut Arena,
    merges: &[Merge],
    earlier: &[ExprId],
    later: &[ExprId],
) -> Vec<ExprId> {
    let fields = || merges.iter().flat_map(|merge| &merge.fields);
    let both = fields().zip(earlier.iter().zip(later));
    let mut done =
        arena.bind(both.flat_map(|(field, (&a, &b))| [(field.earlier, a), (field.later, b)]));
    fields().map(|field| arena.replace(field.combine, &mut done)).collect()
}

/// `a - b`, without the terms that cancel.
fn difference(arena: &mut Arena, a: ExprId, b: ExprId) -> Option<ExprId> {
    let Affine { constant, terms } = Affine::sum(arena, &[(a, 1), (b, -1)]);
    let formula = Formula::new(arena);
    let constant = formula.term(a).like(i64::try_from(constant).ok()?);
    let add =
        |sum, (id, by)| Some(formula.term(id).cast(constant.ty()) * i64::try_from(by).ok()? + sum);
    Some(terms.into_iter().try_fold(constant, add)?.id)
}

/// Whether, of the variables that are `inner`, `root` depends only on the sum of the `pair`.
fn slides(arena: &mut Arena, root: ExprId, pair: [VarId; 2], inner: &HashSet<VarId>) -> bool {
    let mut good = HashSet::new();
    for id in arena.nodes([root]) {
        let is_even = |arena: &mut Arena| {
            let [a, b] = pair.map(|var| constant_stride(arena, id, var));
            a.is_some()
                && a == b
                && !arena.uses(id, |var| inner.contains(&var) && !pair.contains(&var))
        };
        let is_good = match arena[id] {
            Expr::Var(var) => !inner.contains(&var),
            expr => {
                expr.operands().all(|operand| good.contains(&operand))
                    || (arena.is_index(id) && is_even(arena))
            }
        };
        good.extend(is_good.then_some(id));
    }
    good.contains(&root)
}
