//! A loop that only updates tables at places that come from the data, as a histogram does.
//!
//! Where the updates merge, each piece of the loop gets tables of its own. Threads then share the
//! pieces, and each takes several at once, so that no update waits for the one before it.

use super::runs::{self, Steps};
use super::{ahead, groups};
use crate::analysis::Effects;
use crate::clean::lets;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Fold, Formula, Merge, Order, Rewritten, State,
    Stmt, Type, each_stmt, each_stmt_mut,
};
use std::collections::BTreeMap;

/// The pieces that one thread takes at once, if their tables together have no more bytes than this.
const COPIES: i64 = 4;
const NEAR_BYTES: i64 = 16 << 10;

/// A piece has at least so many steps, and so many for each element of its tables.
const LEAST_STEPS: i64 = 2048;
const STEPS_PER_ELEMENT: i64 = 8;

/// The fewest steps that are worth a thread.
const SHARED_STEPS: i64 = 1 << 18;

pub(super) struct Scatter {
    /// With each update as one store.
    body: Block,
    /// For each table, an element as a fold's state, with its merge. The summary has one field.
    tables: BTreeMap<BufferId, (State, Merge)>,
}

impl Scatter {
    pub(super) fn of(arena: &mut Arena, fold: &Fold) -> Option<Scatter> {
        (fold.states.is_empty() && fold.exit.is_none()).then_some(())?;
        let mut body = fold.body.clone();
        lets::inline(arena, &mut body, &mut Rewritten::new(), &|arena, _, value| {
            !arena.is_volatile(value)
        });
        lets::into_updates(arena, &mut body);
        let (effects, mut stmts) = (Effects::of(&body), Vec::new());
        each_stmt(&body, &mut |stmt| stmts.push(stmt.clone()));
        let mut tables = BTreeMap::new();
        for stmt in stmts {
            let Stmt::Store { buffer, index, value } = stmt else {
                let is_guard = matches!(&stmt, Stmt::If { condition, results, .. } if results.is_empty() && !effects.reach(arena, *condition));
                is_guard.then_some(())?;
                continue;
            };
            let (element, merge) = update(arena, fold, buffer, [index, value])?;
            let is_own = !effects.reach(arena, index) && !effects.reach(arena, element.next);
            (is_own && runs::capacity(arena, buffer).is_some()).then_some(())?;
            tables.insert(buffer, (element, merge)).is_none().then_some(())?;
        }
        (!tables.is_empty()).then_some(Scatter { body, tables })
    }

    pub(super) fn is_exact(&self) -> bool {
        self.tables.values().all(|(_, merge)| merge.exact)
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.tables.keys().copied()
    }

    /// Runs the first steps, and leaves the rest to `fold`.
    pub(super) fn write(&self, out: &mut Builder, fold: &mut Fold, threads: ExprId) {
        runs::pin_start(out, fold);
        let sizes: Vec<ExprId> =
            self.buffers().filter_map(|buffer| runs::capacity(out, buffer)).collect();
        let bytes =
            self.buffers().map(|it| Some(out.constant_length(it)? * out[it].ty.bytes() as i64));
        let is_near = bytes.sum::<Option<i64>>().is_some_and(|bytes| bytes <= NEAR_BYTES / COPIES);
        let (copies, length) = (if is_near { COPIES } else { 1 }, fold.range.length(out));
        let f = Formula::new(out);
        let largest = sizes.iter().fold(f.constant(1i64), |most, &size| most.max(size));
        let most = f.term(length) / (largest * STEPS_PER_ELEMENT).max(LEAST_STEPS) / copies;
        let teams = (f.term(length) / SHARED_STEPS).max(1).min(threads).min(most);
        let is_worth = (teams * copies).gt(1);
        // An odd number of cache lines, so that the pieces do not share a cache set.
        let steps = ((f.term(length) / (teams * copies).max(1) - 64) & -128) + 64;
        let [teams, steps, is_worth] = [teams, steps, is_worth].map(|it| it.id);
        let shared = out.nested(|out| {
            let (teams, steps) = (out.name("teams", teams), out.name("steps", steps));
            let pieces = (Formula::new(out).term(teams) * copies).id;
            let own = self.run_pieces(out, fold, &sizes, ([teams, steps], copies));
            for ((&table, (element, merge)), (&size, own)) in
                self.tables.iter().zip(sizes.iter().zip(own))
            {
                out.serial("piece", pieces, |out, piece| {
                    out.parallel("element", size, |out, place| {
                        let f = Formula::new(out);
                        let [held, summary] = [
                            f.term(place).load_from(table),
                            (f.term(piece) * size + place).load_from(own),
                        ]
                        .map(|it| it.id);
                        let value = out.substitute(
                            merge.apply[0],
                            &[(element.var, held), (merge.fields[0].later, summary)],
                        );
                        out.store(table, place, value);
                    });
                });
            }
            let f = Formula::new(out);
            vec![
                ((f.term(pieces) * steps).cast(f.term(fold.range.start).ty()) + fold.range.start)
                    .id,
            ]
        });
        fold.range.start = out.branch(is_worth, shared, (Block::new(), vec![fold.range.start]))[0];
    }

    /// Gives, for each table, a buffer with the summaries of each piece.
    fn run_pieces(
        &self,
        out: &mut Builder,
        fold: &Fold,
        sizes: &[ExprId],
        ([teams, steps], copies): ([ExprId; 2], i64),
    ) -> Vec<BufferId> {
        let mut own = Vec::new();
        for ((_, merge), &size) in self.tables.values().zip(sizes) {
            let (nothing, all) =
                (merge.fields[0].identity, (Formula::new(out).term(teams) * copies * size).id);
            let ty = out.ty(nothing);
            let buffer = out.alloc("private", ty, vec![all]);
            out.each_element(buffer, |out, place| out.store(buffer, place, nothing));
            own.push(buffer);
        }
        out.parallel("team", teams, |out, team| {
            let (range, step) = out.counter("step", steps);
            let (body, ()) = out.nested(|out| {
                for copy in 0..copies {
                    let (mut body, f) = (self.body.clone(), Formula::new(out));
                    let piece = f.term(team) * copies + copy;
                    let index = (piece * steps + step).cast(f.term(fold.range.start).ty())
                        + fold.range.start;
                    let (piece, index) = (piece.id, index.id);
                    each_stmt_mut(&mut body, &mut |stmt| {
                        let Stmt::Store { buffer, index, value } = stmt else { return };
                        let (n, field) =
                            (self.tables.range(..*buffer).count(), self.tables[buffer].1.fields[0]);
                        let f = Formula::new(out);
                        let place = f.term(piece) * sizes[n] + f.term(*index).cast(Type::I64);
                        let (place, held) = (place.id, place.load_from(own[n]).id);
                        (*buffer, *index, *value) =
                            (own[n], place, out.substitute(field.step, &[(field.earlier, held)]));
                    });
                    Steps { fold, states: &[], body: &body }.at(out, index, &[]);
                }
            });
            ahead::write(out, Fold::new(range, Vec::new(), body, Order::Sequential));
        });
        own
    }
}

/// A store that updates its element, as the step of a state, if that merges.
fn update(
    arena: &mut Arena,
    fold: &Fold,
    buffer: BufferId,
    [index, value]: [ExprId; 2],
) -> Option<(State, Merge)> {
    let old = arena.make(Expr::Load(buffer, index));
    let zero = arena.int(arena.ty(old), 0);
    let mut element = State::new(arena, "element", zero);
    element.next = arena.replace(value, &mut Rewritten::from([(old, element.next)]));
    let alone = Fold::new(fold.range, vec![element], Block::new(), fold.order);
    let group = groups::of(arena, &alone).pop().filter(|group| group.merges_in(fold.order))?;
    let merge = group.found?.merges.pop()?;
    let is_sure = arena.as_const(merge.valid).is_some() || fold.order == Order::Any;
    let is_plain = merge.fields.len() == 1 && arena.ty(merge.fields[0].identity) == arena.ty(old);
    (is_sure && is_plain).then_some((element, merge))
}
