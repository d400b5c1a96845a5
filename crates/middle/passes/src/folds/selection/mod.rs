//! Recognises states that follow the step with the best key.
//!
//! It matches no spelling. It takes a comparison between an offered key, which is free of the
//! states, and a held key, and works out what each state's step does in each way that the two can
//! be ordered. A state belongs to the selection if it keeps its value when the offer is worse, and
//! takes one that is free of the states when the offer is better.

mod kept;
mod matches;

pub(crate) use kept::{Kept, NONE};

use super::step::{stateful, states_read};
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Extreme, Fold, OnNan, Part, Reduction, Selection,
    Tie, UnaryOp,
};
use std::cmp::Ordering;
use std::collections::HashMap;

/// More comparisons than this in one step are not tried, which bounds the work.
const MOST_CONTESTS: usize = 64;

/// The selections among states that are not yet in one of `parts`.
pub(crate) fn recognise(arena: &mut Arena, fold: &Fold, parts: &mut Vec<Part>) {
    for contest in contests(arena, fold).into_iter().take(MOST_CONTESTS) {
        let found = contest.parts(arena, fold, parts);
        parts.extend(found.into_iter().flatten());
    }
    for position in 0..fold.states.len() {
        if !is_placed(parts, position) {
            parts.extend(matches::recognise(arena, fold, position));
        }
    }
}

/// For a selection that a NaN disturbs, the condition under which a step offers one. It is given only
/// if five steps, run in order, do all that any run of steps does: the first and the last NaN, the best
/// before the one, the best after the other, and the best of all.
///
/// That holds where a NaN resets all of the states, where it stays for good, and where it leaves the
/// held key alone.
fn disturbance(arena: &mut Arena, fold: &Fold, selection: &Selection) -> Option<ExprId> {
    contests(arena, fold).into_iter().take(MOST_CONTESTS).find_map(|contest| {
        let better =
            if selection.extreme == Extreme::Greatest { Ordering::Greater } else { Ordering::Less };
        let holders = states_read(arena, fold, contest.held);
        let (mut moves, mut guards) = (Vec::new(), Vec::new());
        for &n in holders.iter().chain(&selection.states) {
            let mut outcome = |case| contest.outcome(arena, fold, n, case);
            let take @ Move::Take { guard, .. } = outcome(Case::Ordered(better))? else {
                return None;
            };
            let cases =
                [Case::Ordered(better.reverse()), Case::OfferedNan, Case::HeldNan, Case::BothNan];
            let takes = cases
                .map(|case| Some(outcome(case).filter(|&m| m == take || m == Move::Keep)? == take));
            let [Some(false), Some(offered), Some(held), Some(both)] = takes else { return None };
            moves.push(TakesNan { offered, held, both });
            guards.push(guard);
        }
        let of_holders = &moves[..holders.len()];
        let resets = moves.iter().all(|each| each.offered && each.held && each.both);
        let stays =
            of_holders.iter().all(|each| each.offered) && moves.iter().all(|each| !each.held);
        let passes = of_holders.iter().all(|each| !each.offered);
        let is_own = guards.iter().all(|&guard| guard == guards[0])
            && guarded_key(arena, guards[0], contest.offered) == Some(selection.key);
        let is_nan = arena.compare(CompareOp::Ne, contest.offered, contest.offered);
        (is_own && (resets || stays || passes))
            .then(|| arena.binary(BinaryOp::And, guards[0], is_nan))
    })
}

/// Whether a state takes the offer when the offered key is NaN, when the held one is, and when both are.
struct TakesNan {
    offered: bool,
    held: bool,
    both: bool,
}

pub(crate) fn is_placed(parts: &[Part], position: usize) -> bool {
    parts.iter().any(|part| part.states().contains(&position))
}

#[derive(Clone, Copy, PartialEq)]
struct Contest {
    offered: ExprId,
    held: ExprId,
}

fn contests(arena: &Arena, fold: &Fold) -> Vec<Contest> {
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
    let stateful = stateful(arena, fold, &nodes);
    let mut found = Vec::new();
    for &id in &nodes {
        let (a, b) = match arena[id] {
            Expr::Compare(_, a, b) => (a, b),
            Expr::Binary(op, a, b) if Extreme::of(op).is_some() => (a, b),
            _ => continue,
        };
        let contest = match (stateful.contains(&a), stateful.contains(&b)) {
            (false, true) => Contest { offered: a, held: b },
            (true, false) => Contest { offered: b, held: a },
            _ => continue,
        };
        if !found.contains(&contest) {
            found.push(contest);
        }
    }
    found
}

/// How the offered key stands to the held one.
#[derive(Clone, Copy, PartialEq)]
enum Case {
    Ordered(Ordering),
    OfferedNan,
    HeldNan,
    BothNan,
}

/// What a step does to one state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Move {
    Keep,
    /// Takes `value` where `guard` holds, and else keeps. Both are free of the states.
    Take {
        guard: ExprId,
        value: ExprId,
    },
}

/// A state that follows the contest.
struct Follower {
    position: usize,
    guard: ExprId,
    value: ExprId,
    /// `None` for a state that is a reduction, and so has a part of its own.
    tie: Option<Tie>,
    skips_nan: bool,
    /// Whether it takes an offer while the held key is NaN; `None` if it does something else.
    leaves_nan: Option<bool>,
}

impl Contest {
    fn parts(self, arena: &mut Arena, fold: &Fold, placed: &[Part]) -> Option<Vec<Part>> {
        let holders = states_read(arena, fold, self.held);
        let extreme =
            match self.outcome(arena, fold, holders[0], Case::Ordered(Ordering::Greater))? {
                Move::Keep => Extreme::Least,
                Move::Take { .. } => Extreme::Greatest,
            };
        let mut group: Vec<Follower> = holders
            .iter()
            .map(|&n| self.follower(arena, fold, placed, n, extreme))
            .collect::<Option<_>>()?;
        let (guard, tie) = (group[0].guard, group[0].tie);
        let taken: Vec<_> =
            group.iter().map(|holder| (fold.states[holder.position].var, holder.value)).collect();
        let together = group.iter().all(|holder| holder.guard == guard && holder.tie == tie);
        if !together || arena.substitute(self.held, &taken) != self.offered {
            return None;
        }
        for position in
            (0..fold.states.len()).filter(|n| !holders.contains(n) && !is_placed(placed, *n))
        {
            group.extend(
                self.follower(arena, fold, placed, position, extreme)
                    .filter(|other| other.guard == guard),
            );
        }

        let seeds: Vec<_> = fold.states.iter().map(|state| (state.var, state.seed)).collect();
        let first_held = arena.substitute(self.held, &seeds);
        let ty = arena.ty(self.held);
        let starts_ordered =
            !ty.is_float() || arena.as_const(first_held).is_some_and(|seed| !seed.is_nan());
        let on_nan =
            if group.iter().all(|state| state.skips_nan) { OnNan::Skip } else { OnNan::Rerun };
        let agree = group
            .iter()
            .all(|state| state.leaves_nan.is_some() && state.leaves_nan == group[0].leaves_nan);
        if !starts_ordered && !agree {
            return None;
        }

        if let [only] = &group[..]
            && (only.tie.is_some()
                && only.value == self.offered
                && arena[self.held] == Expr::Var(fold.states[only.position].var))
            && (starts_ordered && on_nan == OnNan::Skip)
            && ![first_held, self.offered].into_iter().any(|id| may_be_minus_zero(arena, id))
        {
            let op = extreme.op();
            let idle = arena.constant(op.identity(ty)?);
            let term = arena.select(guard, self.offered, idle);
            return Some(vec![Part::Reduction(Reduction { state: only.position, op, term })]);
        }

        let key = guarded_key(arena, guard, self.offered)?;
        let parts = [Tie::First, Tie::Last].into_iter().filter_map(|tie| {
            let mut states: Vec<usize> =
                group.iter().filter(|s| s.tie == Some(tie)).map(|s| s.position).collect();
            states.sort_unstable();
            (!states.is_empty()).then_some(Part::Selection(Selection {
                states,
                key,
                extreme,
                tie,
                on_nan,
            }))
        });
        Some(parts.collect())
    }

    fn follower(
        self,
        arena: &mut Arena,
        fold: &Fold,
        placed: &[Part],
        position: usize,
        extreme: Extreme,
    ) -> Option<Follower> {
        let is_float = arena.ty(self.held).is_float();
        let mut outcome = |case| self.outcome(arena, fold, position, case);
        let better = if extreme == Extreme::Greatest { Ordering::Greater } else { Ordering::Less };
        let take @ Move::Take { guard, value } = outcome(Case::Ordered(better))? else {
            return None;
        };
        if outcome(Case::Ordered(better.reverse()))? != Move::Keep {
            return None;
        }
        let takes = |outcome: Option<Move>| {
            outcome.filter(|&m| m == take || m == Move::Keep).map(|m| m == take)
        };
        let tie = match placed.iter().find(|part| part.states().contains(&position)) {
            Some(Part::Reduction(reduction)) if Extreme::of(reduction.op) == Some(extreme) => None,
            Some(_) => return None,
            None => Some(if takes(outcome(Case::Ordered(Ordering::Equal)))? {
                Tie::Last
            } else {
                Tie::First
            }),
        };
        let skips_nan = !is_float || outcome(Case::OfferedNan) == Some(Move::Keep);
        // A reduction that takes one NaN for another changes nothing.
        let settled = !skips_nan || tie.is_none() || outcome(Case::BothNan) == Some(Move::Keep);
        let leaves_nan = takes(outcome(Case::HeldNan)).filter(|_| settled);
        Some(Follower { position, guard, value, tie, skips_nan, leaves_nan })
    }

    fn outcome(self, arena: &mut Arena, fold: &Fold, position: usize, case: Case) -> Option<Move> {
        let next = fold.states[position].next;
        let decided = arena
            .rewrite(next, &mut HashMap::new(), &mut |arena, expr| self.decide(arena, expr, case));
        as_move(arena, fold, position, decided)
    }

    /// The value of a comparison, maximum or minimum of the two keys, if `case` settles it.
    fn decide(self, arena: &mut Arena, expr: Expr, case: Case) -> Option<ExprId> {
        match expr {
            Expr::Compare(op, a, b) => {
                let ordering = self.ordering(arena, a, b, case)?;
                Some(arena.constant(op.holds(ordering)))
            }
            Expr::Binary(op, a, b) if self.is_between(a, b) => {
                let spreads_nan = matches!(op, BinaryOp::Maximum | BinaryOp::Minimum);
                let offered_wins = match (case, Extreme::of(op)?) {
                    // Which of two equal keys is the result depends on the signs of zeros.
                    (Case::Ordered(Ordering::Equal), _) => return None,
                    (Case::Ordered(ordering), extreme) => {
                        ordering.is_gt() == (extreme == Extreme::Greatest)
                    }
                    (Case::OfferedNan, _) => spreads_nan,
                    (Case::HeldNan, _) => !spreads_nan,
                    (Case::BothNan, _) => false,
                };
                Some(if offered_wins { self.offered } else { self.held })
            }
            _ => None,
        }
    }

    fn is_between(self, a: ExprId, b: ExprId) -> bool {
        (a, b) == (self.offered, self.held) || (b, a) == (self.offered, self.held)
    }

    /// How `a` stands to `b`, if both are keys: within, `None` where one is NaN.
    fn ordering(self, arena: &Arena, a: ExprId, b: ExprId, case: Case) -> Option<Option<Ordering>> {
        let rank = |id| match (case, arena[id]) {
            (Case::OfferedNan | Case::BothNan, _) if id == self.offered => Some(None),
            (Case::HeldNan | Case::BothNan, _) if id == self.held => Some(None),
            (Case::Ordered(ordering), _) if id == self.offered => Some(Some(ordering)),
            _ if id == self.offered || id == self.held => Some(Some(Ordering::Equal)),
            (Case::Ordered(Ordering::Equal), Expr::Binary(op, x, y))
                if Extreme::of(op).is_some() && self.is_between(x, y) =>
            {
                Some(Some(Ordering::Equal))
            }
            _ => None,
        };
        Some(rank(a)?.zip(rank(b)?).map(|(a, b)| a.cmp(&b)))
    }
}

/// `next` as a move of the state, if it only chooses between the state and values free of all states.
pub(crate) fn as_move(
    arena: &mut Arena,
    fold: &Fold,
    position: usize,
    next: ExprId,
) -> Option<Move> {
    let nodes = arena.nodes([next]);
    let stateful = stateful(arena, fold, &nodes);
    let (always, never) = (arena.constant(true), arena.constant(false));
    // The guard under which a node is not the state, and its value then.
    let mut moves: HashMap<ExprId, (ExprId, Option<ExprId>)> = HashMap::new();
    for id in nodes {
        let known = match arena[id] {
            _ if !stateful.contains(&id) => (always, Some(id)),
            Expr::Var(var) if var == fold.states[position].var => (never, None),
            Expr::Select(c, a, b) if !stateful.contains(&c) => {
                let ((guard_a, value_a), (guard_b, value_b)) = (moves[&a], moves[&b]);
                let value = match (value_a, value_b) {
                    (Some(a), Some(b)) => Some(arena.select(c, a, b)),
                    (a, b) => a.or(b),
                };
                (arena.select(c, guard_a, guard_b), value)
            }
            _ => return None,
        };
        moves.insert(id, known);
    }
    Some(match moves[&next] {
        (guard, Some(value)) => Move::Take { guard, value },
        (_, None) => Move::Keep,
    })
}

/// `key`, made NaN where `guard` fails, so that those steps cannot win. An integer has no such value.
pub(crate) fn guarded_key(arena: &mut Arena, guard: ExprId, key: ExprId) -> Option<ExprId> {
    let ty = arena.ty(key);
    if !ty.is_float() {
        return arena.as_const(guard).map(|_| key);
    }
    let nan = arena.float(ty, f64::NAN);
    Some(arena.select(guard, key, nan))
}

fn may_be_minus_zero(arena: &Arena, id: ExprId) -> bool {
    match arena[id] {
        Expr::Const(value) => {
            value.ty().is_float() && value.as_f64().to_bits() == (-0f64).to_bits()
        }
        Expr::Unary(UnaryOp::Abs, _) => false,
        Expr::Binary(BinaryOp::Mul, a, b) if a == b => false,
        _ => arena.ty(id).is_float(),
    }
}
