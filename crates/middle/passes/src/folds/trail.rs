//! Totals that must run in order, behind states that can be guessed, as the sum of a filter's output is.
//!
//! The other states run ahead over a tile of steps, and store what the totals need of them. A step
//! of the totals then waits only for their own arithmetic.

use super::counts::Counts;
use super::groups::{self, Group, Memory};
use super::guess::Guess;
use super::runs::{self, Table};
use super::step::states_among;
use foldwork_ir::{Arena, Builder, ExprId, Fold, Formula, Order, Range, Rewritten, State, Stmt};
use std::collections::BTreeSet;

/// The steps of a tile for each thread, which make one round of guesses.
const TILE: i64 = 1 << 18;

/// Storing more values for each step costs more than guessing gains.
const MOST_TERMS: usize = 3;

pub(super) struct Trail {
    /// Positions in the fold's states.
    pub(super) totals: Vec<usize>,
    pub(super) leaders: Vec<usize>,
    /// What the totals take from the leaders.
    terms: Vec<ExprId>,
}

impl Trail {
    /// The fold must [suit](super::segments::suit) segments.
    pub(super) fn of(
        arena: &mut Arena,
        fold: &Fold,
        groups: &[Group],
        order: Order,
    ) -> Option<Trail> {
        let is_total = |group: &&Group| group.memory == Memory::Lasting && !group.merges_in(order);
        let totals: Vec<usize> =
            groups.iter().filter(is_total).flat_map(|group| group.states.clone()).collect();
        let leaders: Vec<usize> = (0..fold.states.len()).filter(|n| !totals.contains(n)).collect();
        let nexts =
            |positions: &[usize]| Vec::from_iter(positions.iter().map(|&n| fold.states[n].next));
        let others = [arena.nodes(nexts(&leaders)), arena.nodes_in(&fold.body)].concat();
        states_among(arena, fold, &others).iter().all(|n| leaders.contains(n)).then_some(())?;

        let nodes = arena.nodes(nexts(&totals));
        let [own, led] = [&totals, &leaders].map(|among| {
            arena.dependents(&nodes, |var| among.iter().any(|&n| fold.states[n].var == var))
        });
        let operands = own.iter().flat_map(|&id| arena[id].operands());
        let terms: BTreeSet<ExprId> =
            operands.filter(|id| led.contains(id) && !own.contains(id)).collect();
        let trail = Trail { totals, leaders, terms: terms.into_iter().collect() };
        (1..=MOST_TERMS).contains(&trail.terms.len()).then_some(())?;
        let [start, end] = [fold.range.start, fold.range.end];
        let seeds = runs::seeds(&fold.states);
        let mut scratch = Vec::new();
        let out = &mut Builder::new(arena, &mut scratch);
        let table = trail.table(out, fold, end);
        let ahead = trail.ahead(out, fold, &table, [start, end], &seeds);
        let groups = groups::of(out, &ahead);
        Guess::of(out, &ahead, &groups, order).map(|_| trail)
    }

    pub(super) fn write(
        &self,
        out: &mut Builder,
        mut fold: Fold,
        order: Order,
        (threads, counts): (ExprId, Counts),
    ) {
        runs::pin_start(out, &mut fold);
        let f = Formula::new(out);
        let (first, last) = (f.term(fold.range.start), f.term(fold.range.end));
        let length = first.lt(last).select(last - first, 1);
        let tiles = (length - 1) / (f.term(threads).cast(first.ty()) * TILE) + 1;
        let [tiles, size] = [tiles.id, ((length - 1) / tiles + 1).id];
        let size = out.name("size", size);
        let table = self.table(out, &fold, size);
        let seeds = runs::named("held", &runs::seeds(&fold.states));
        let results = out.fold("tile", tiles, Order::Sequential, &seeds, |out, tile, held| {
            let f = Formula::new(out);
            let start = f.term(tile) * size + fold.range.start;
            let end = start
                .lt(fold.range.end)
                .select((f.term(fold.range.end) - start).min(size) + start, start);
            let [start, end] = [start.id, end.id];
            let [start, end] = [out.name("first", start), out.name("end", end)];
            let mut ahead = self.ahead(out, &fold, &table, [start, end], held);
            let groups = groups::of(out, &ahead);
            let guess = Guess::of(out, &ahead, &groups, order).expect("`of` has tried it");
            guess.write(out, &mut ahead, (threads, counts), false);

            let mut behind = part(&fold, &self.totals, held);
            let place = (Formula::new(out).var(fold.range.index) - start).id;
            let mut stored: Rewritten =
                self.terms.iter().copied().zip(table.load(out, place)).collect();
            behind.states.iter_mut().for_each(|it| it.next = out.replace(it.next, &mut stored));
            let totals = runs::as_written(out, &behind, [start, ahead.range.start], &[]);
            let mut reached = held.to_vec();
            let values = runs::seeds(&ahead.states).into_iter().chain(totals);
            self.leaders
                .iter()
                .chain(&self.totals)
                .zip(values)
                .for_each(|(&n, it)| reached[n] = it);
            runs::as_written(out, &fold, [ahead.range.start, end], &reached)
        });
        let results = fold.states.iter().zip(results);
        out.extend(results.map(|(state, value)| Stmt::Let { var: state.result, value }));
    }

    fn table(&self, out: &mut Builder, fold: &Fold, size: ExprId) -> Table {
        let like = self.terms.iter().map(|&seed| State { seed, ..fold.states[0] });
        Table::new(out, "term", &Vec::from_iter(like), size)
    }

    /// The leaders over some steps, whose terms they store from the table's start on.
    fn ahead(
        &self,
        out: &mut Builder,
        fold: &Fold,
        table: &Table,
        [start, end]: [ExprId; 2],
        held: &[ExprId],
    ) -> Fold {
        let place = (Formula::new(out).var(fold.range.index) - start).id;
        let stores = out.nested(|out| table.store(out, place, &self.terms)).0;
        Fold {
            range: Range { start, end, ..fold.range },
            body: [fold.body.clone(), stores].concat(),
            ..part(fold, &self.leaders, held)
        }
    }
}

/// Some of a fold's states alone, seeded from `held`.
fn part(fold: &Fold, positions: &[usize], held: &[ExprId]) -> Fold {
    let mut part = groups::alone(fold, positions);
    part.states.iter_mut().zip(positions).for_each(|(state, &n)| state.seed = held[n]);
    part
}
