//! Guess and check, for states that forget where they began.
//!
//! Segments run side by side, each from a guessed state and a little early. Where the state that a
//! segment had at its true start is, bit for bit, the one in which the steps before it ended, all
//! that it did is what the loop would have done. Any other segment is run again as written. So the
//! data decides the speed, and never a bit of the result.

use super::branches;
use super::counts::{Count, Counts};
use super::groups::{Group, Memory};
use super::runs::{self, Steps, Table};
use super::step::{stateful, states_among};
use foldwork_ir::{
    Arena, Builder, Expr, ExprId, Fold, Formula, Merge, Order, Rewritten, State, Stmt, Term,
};

/// A loop with fewer steps is not tried.
pub(super) const LEAST_STEPS: i64 = 4096;

/// The probe may take one in so many of the loop's steps.
pub(super) const PROBED: i64 = 64;

/// Steps before the probe, in which the true state leaves the seed.
const HEAD: i64 = 32;

/// The segments that one thread takes at a time. They fill whole vectors on any processor.
const TEAM: i64 = 32;

/// Steps in a segment, where the loop has enough: so many for each step of the warm-up, and at least so many.
const STEPS_PER_WARM_UP: i64 = 16;
const LONG: i64 = 8192;

/// After a round in which most guesses were wrong, so many times its steps run as written.
const REST: i64 = 8;

pub(super) struct Guess {
    /// Positions in the fold's states.
    pub(super) guessed: Vec<usize>,
    /// For the other states, which only read those.
    followers: Vec<Merge>,
}

/// What a round of segments leaves for the check.
struct Round {
    count: ExprId,
    length: ExprId,
    /// The index at which the first segment starts.
    first: ExprId,
    /// The guessed states at the start of each segment.
    entries: Table,
    /// Those at its end, and then the followers' summary.
    exits: Table,
}

impl Guess {
    /// The fold must [suit](super::segments::suit) segments.
    pub(super) fn of(
        arena: &mut Arena,
        fold: &Fold,
        groups: &[Group],
        order: Order,
    ) -> Option<Guess> {
        let (mut guessed, mut followers) = (Vec::new(), Vec::new());
        for group in groups {
            let others = (0..fold.states.len()).filter(|n| !group.states.contains(n));
            let roots =
                fold.body.iter().flat_map(Stmt::exprs).chain(others.map(|n| fold.states[n].next));
            let is_read = states_among(arena, fold, &arena.nodes(roots))
                .iter()
                .any(|n| group.states.contains(n));
            match &group.found {
                Some(found)
                    if !is_read
                        && (group.is_exact()
                            || group.memory == Memory::Lasting && order == Order::Any) =>
                {
                    followers.extend(found.merges.clone())
                }
                _ if group.memory == Memory::Unknown => guessed.extend(&group.states),
                _ => return None,
            }
        }
        let guess = Guess { guessed, followers };
        (!guess.guessed.is_empty() && guess.made_harmless(arena, fold, Rewritten::new()).is_some())
            .then_some(guess)
    }

    /// Runs the first steps, and leaves the rest to `fold`. With `ends_it`, that has no better way.
    pub(super) fn write(
        &self,
        out: &mut Builder,
        fold: &mut Fold,
        (threads, counts): (ExprId, Counts),
        ends_it: bool,
    ) {
        let untouched = [vec![fold.range.start], runs::seeds(&fold.states)].concat();
        let tried = out.nested(|out| {
            let pinned = runs::pin_loads(out, fold, &roots(fold));
            let (guess, safe) = self.made_harmless(out, fold, pinned).expect("`of` has tried it");
            let warm_up = guess.probe(out, &safe);
            let reached = guess.rounds(out, &safe, warm_up, (threads, counts));
            // Much is left only if the state does not forget, and then it seldom meets a limit.
            let Some(rest) = branches::on_extremes(out, fold).filter(|_| ends_it) else {
                return reached;
            };
            let results = runs::as_written(out, &rest, [reached[0], fold.range.end], &reached[1..]);
            [vec![fold.range.end], results].concat()
        });
        let f = Formula::new(out);
        let (start, end) = (f.term(fold.range.start), f.term(fold.range.end));
        let is_long = (start.lt(end) & (end - start).ge(LEAST_STEPS)).id;
        let results = out.branch(is_long, tried, (Vec::new(), untouched));
        fold.range.start = results[0];
        fold.states.iter_mut().zip(&results[1..]).for_each(|(state, &seed)| state.seed = seed);
    }

    /// With the replacements in `done`, and with no load that a wrong guess could take out of range.
    fn made_harmless(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        mut done: Rewritten,
    ) -> Option<(Guess, Fold)> {
        let nodes = arena.nodes(roots(fold));
        let stateful = stateful(arena, fold, &nodes);
        for id in nodes.into_iter().filter(|id| stateful.contains(id)) {
            if let Expr::Load(buffer, index) = arena[id] {
                let index = arena.replace(index, &mut done);
                done.insert(id, runs::harmless_load(arena, buffer, index)?);
            }
        }
        let (mut fold, mut followers) = (fold.clone(), self.followers.clone());
        arena.replace_in(&mut fold.body, &mut done);
        let steps = followers.iter_mut().flat_map(|merge| &mut merge.fields).map(|it| &mut it.step);
        for step in steps.chain(fold.states.iter_mut().map(|state| &mut state.next)) {
            *step = arena.replace(*step, &mut done);
        }
        Some((Guess { guessed: self.guessed.clone(), followers }, fold))
    }

    fn pick<T: Copy>(&self, all: &[T]) -> Vec<T> {
        self.guessed.iter().map(|&position| all[position]).collect()
    }

    /// Runs the true state beside the seed until they meet, and gives the steps of a warm-up. If
    /// they do not, it is the whole loop.
    fn probe(&self, out: &mut Builder, fold: &Fold) -> ExprId {
        let states = self.pick(&fold.states);
        let (steps, seeds) = (Steps { fold, states: &states, body: &[] }, runs::seeds(&states));
        let f = Formula::new(out);
        let (start, all) = (f.term(fold.range.start), f.term(fold.range.end) - fold.range.start);
        let [head, first, most, all] =
            [all.like(HEAD), start + HEAD, all / PROBED, all].map(|it| it.id);
        let truth =
            steps.abreast(out, &[(fold.range.start, seeds.clone())], head, Order::Sequential);
        let pair = runs::named("probe", &[&[all], &truth[0][..], &seeds].concat());
        let results = out.fold_until("step", most, &pair, |out, step, held| {
            let index = (Formula::new(out).term(first) + step).id;
            let (a, b) = held[1..].split_at(states.len());
            let (a, b) = (steps.at(out, index, a), steps.at(out, index, b));
            let met = all_same(out, &a, &b);
            let f = Formula::new(out);
            let ample = (f.term(step) * 3 / 2 + 32).max((f.term(all) / 256).min(256));
            let warm_up = f.term(met).select((ample + 15) & -16, all).id;
            ([vec![warm_up], a, b].concat(), met)
        });
        results[0]
    }

    /// Gives the index that they reach, and the states there.
    fn rounds(
        &self,
        out: &mut Builder,
        fold: &Fold,
        warm_up: ExprId,
        (threads, counts): (ExprId, Counts),
    ) -> Vec<ExprId> {
        let end = fold.range.end;
        // A round needs segments twice as long as their warm-up.
        let fits = |at: Term, warm_up: Term, lead: Term| {
            ((at.like(end) - at - lead) / (2 * TEAM) - 32).ge(warm_up).id
        };
        let f = Formula::new(out);
        let starts = fits(f.term(fold.range.start), f.term(warm_up), f.term(warm_up));
        let most = f.term(starts).select(f.term(end) - fold.range.start, 0).id;
        let mut seeds =
            vec![("warm_up", warm_up), ("lead", warm_up), ("reached", fold.range.start)];
        seeds.extend(runs::named("true", &runs::seeds(&fold.states)));
        let results = out.fold_until("round", most, &seeds, |out, _, held| {
            let (&[warm_up, lead, at], truth) = held.split_first_chunk().expect("it has these");
            let round = self.run_ahead(out, fold, [warm_up, lead, at], truth, threads);
            let (wrong, truth) = self.check(out, fold, &round, at, truth);
            for (count, segments) in [(Count::Split, round.count), (Count::Again, wrong)] {
                let steps = (Formula::new(out).term(segments) * round.length).id;
                counts.add(out, count, steps);
            }
            let f = Formula::new(out);
            let (wrong, taken) = (f.term(wrong), f.term(round.count) * round.length);
            let (at, warm_up) =
                (taken + round.first, wrong.gt(0).select(f.term(warm_up) * 2, warm_up));
            let rest = taken.min((f.term(end) - at) / REST) * REST;
            let lead = (wrong * 2).gt(round.count).select(rest.max(warm_up), warm_up);
            let is_last = !f.term(fits(at, warm_up, lead));
            ([vec![warm_up.id, lead.id, at.id], truth].concat(), is_last.id)
        });
        results[2..].to_vec()
    }

    /// Runs segments that start `lead` steps after `at`. The true state at `at` is the guess for each.
    fn run_ahead(
        &self,
        out: &mut Builder,
        fold: &Fold,
        [warm_up, lead, at]: [ExprId; 3],
        truth: &[ExprId],
        threads: ExprId,
    ) -> Round {
        let f = Formula::new(out);
        let first = f.term(at) + lead;
        let room = f.term(fold.range.end) - first;
        let wanted = (f.term(warm_up) * STEPS_PER_WARM_UP).max(LONG);
        let teams = (room / wanted / (TEAM / 2)).min(f.term(threads).cast(room.ty())).max(1);
        let most = room / (teams * TEAM);
        // An odd number of cache lines, so that the segments do not share a cache set.
        let length = (((most.lt(wanted * 2).select(most, wanted) - 16) & -32) + 16).max(64);
        let [first, teams, length] = [first, teams, length].map(|it| it.id);
        let [first, teams, length] = [("first", first), ("teams", teams), ("length", length)]
            .map(|(name, id)| out.name(name, id));
        let count = (Formula::new(out).term(teams) * TEAM).id;

        let (guessed, summary) = (self.pick(&fold.states), runs::summary(&self.followers));
        let all: Vec<State> = [&guessed[..], &summary].concat();
        let (entries, exits) =
            (Table::new(out, "entry", &guessed, count), Table::new(out, "exit", &all, count));
        let steps = Steps { fold, states: &all, body: &fold.body };
        let copies = steps.copies(out).min(2);
        let lanes = Formula::new(out).term(teams).like(TEAM / copies).id;
        out.parallel("team", teams, |out, team| {
            out.parallel("lane", lanes, |out, lane| {
                let f = Formula::new(out);
                let own = f.term(team) * TEAM + f.term(lane) * copies;
                let start = |copy: i64| own * length + first + f.term(length) * copy;
                let segments =
                    Vec::from_iter((0..copies).map(|copy| ((own + copy).id, start(copy).id)));
                let early = |copy| ((start(copy) - warm_up).id, self.pick(truth));
                let early = Vec::from_iter((0..copies).map(early));
                let warm = Steps { states: &guessed, body: &[], ..steps };
                let mut runs = Vec::new();
                for (&(segment, start), entry) in
                    segments.iter().zip(warm.abreast(out, &early, warm_up, Order::Sequential))
                {
                    entries.store(out, segment, &entry);
                    runs.push((start, [entry, runs::seeds(&summary)].concat()));
                }
                for (&(segment, _), exit) in
                    segments.iter().zip(steps.abreast(out, &runs, length, Order::Sequential))
                {
                    exits.store(out, segment, &exit);
                }
            });
        });
        Round { count, length, first, entries, exits }
    }

    /// Runs the steps from `at` to the first segment, and then each segment whose guess was wrong.
    /// It gives their number, and the states after the last segment.
    fn check(
        &self,
        out: &mut Builder,
        fold: &Fold,
        round: &Round,
        at: ExprId,
        truth: &[ExprId],
    ) -> (ExprId, Vec<ExprId>) {
        let f = Formula::new(out);
        let (pieces, wrong) = ((f.term(round.count) + 1).id, f.term(at).like(-1).id);
        let seeds = [vec![("wrong", wrong)], runs::named("true", truth)].concat();
        let mut results =
            out.fold("piece", pieces, Order::Sequential, &seeds, |out, piece, held| {
                let (wrong, held) = (held[0], &held[1..]);
                let segment = (Formula::new(out).term(piece) - 1).max(0).id;
                let (entry, exit) =
                    (round.entries.load(out, segment), round.exits.load(out, segment));
                let (exit, summary) = exit.split_at(self.guessed.len());
                let (mut merged, valid) = runs::apply(out, fold, &self.followers, held, summary);
                self.guessed
                    .iter()
                    .zip(exit)
                    .for_each(|(&position, &value)| merged[position] = value);
                let is_same = all_same(out, &entry, &self.pick(held));
                let is_right = (Formula::new(out).term(piece).gt(0) & is_same & valid).id;
                let is_right = out.pin("is_right", is_right);

                let f = Formula::new(out);
                let end = f.term(piece) * round.length + round.first;
                let start = f.term(piece).gt(0).select(end - round.length, at);
                let ends = [start.id, f.term(is_right).select(start, end).id];
                let wrong = f.term(is_right).select(f.term(wrong), f.term(wrong) + 1).id;
                let steps = branches::on_extremes(out, fold);
                let again = runs::as_written(out, steps.as_ref().unwrap_or(fold), ends, held);
                let states = merged.into_iter().zip(again).map(|(a, b)| out.select(is_right, a, b));
                [wrong].into_iter().chain(states).collect()
            });
        (results.remove(0), results)
    }
}

/// What each step evaluates.
fn roots(fold: &Fold) -> Vec<ExprId> {
    fold.body.iter().flat_map(Stmt::exprs).chain(fold.states.iter().map(|it| it.next)).collect()
}

fn all_same(arena: &mut Arena, a: &[ExprId], b: &[ExprId]) -> ExprId {
    let each: Vec<ExprId> = a.iter().zip(b).map(|(&a, &b)| runs::same_bits(arena, a, b)).collect();
    let formula = Formula::new(arena);
    each.into_iter().fold(formula.constant(true), |all, same| all & same).id
}
