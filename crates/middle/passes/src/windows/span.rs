//! The positions that an inner loop visits, as an outer one goes on.

use crate::analysis::{Affine, Ranges};
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Formula, Range, Rewritten, Term, VarId,
};
use std::collections::HashSet;

/// An end with more limits than this is not taken apart.
const MOST_LIMITS: usize = 8;

/// For the outer index `n`, the positions from `n + from` to just before `n + to`, of those from
/// `low` to just before `high`. It has `from` or `low`, and none of the four depends on `n`.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) position: VarId,
    pub(crate) from: Option<ExprId>,
    pub(crate) to: ExprId,
    pub(crate) low: Option<ExprId>,
    pub(crate) high: Option<ExprId>,
    /// The inner loop visits them from the last to the first.
    pub(crate) is_reversed: bool,
    /// All this holds only if it does: no index wraps, and a span with two moving ends is not empty.
    pub(crate) holds: ExprId,
}

impl Span {
    /// The span of the loop over `inner` within that over `outer`, if `roots` depend on the two
    /// indices only through one position. They are rewritten to use it. Neither they nor the ends may
    /// use another variable that is `moving`.
    pub(crate) fn of(
        arena: &mut Arena,
        [outer, inner]: [Range; 2],
        roots: &mut [ExprId],
        moving: &HashSet<VarId>,
    ) -> Option<Span> {
        let (ty, position) = (arena[outer.index].ty, arena.new_var_like(inner.index));
        (ty == arena[inner.index].ty).then_some(())?;
        let (base, sign) = match by_position(arena, [outer.index, inner.index, position], roots)? {
            Some(found) => found,
            // Steps that are all alike may be given any positions.
            None if arena.uses(inner.end, |var| var == outer.index) => (Affine::default(), 1),
            None => (Affine { constant: 0, terms: [(arena.var(outer.index), 1)].into() }, 1),
        };
        let is_foreign = |var| var != position && (var == outer.index || moving.contains(&var));
        (!roots.iter().any(|&root| arena.uses(root, is_foreign))).then_some(())?;

        let [start, end] = match sign {
            1 => [inner.start, inner.end].map(|id| base.clone().plus(arena, id, 1)),
            _ => [inner.end, inner.start].map(|id| {
                Affine { constant: base.constant + 1, ..base.clone() }.plus(arena, id, -1)
            }),
        };
        let holds = arena.constant(true);
        let mut ends = Ends { arena, outer, start: start.clone(), holds, caps: Vec::new() };
        let [starts, stops] = [ends.limits(start, true)?, ends.limits(end, false)?];
        let Ends { arena, holds, caps, .. } = ends;
        caps.iter().all(|cap| stops.contains(cap)).then_some(())?;

        let (own, mut tightest) = (arena.var(outer.index), [[None; 2]; 2]);
        for (side, op, limits) in [(0, BinaryOp::Max, starts), (1, BinaryOp::Min, stops)] {
            for mut limit in limits {
                let slope = usize::try_from(limit.terms.remove(&own).unwrap_or(0)).ok()?;
                let (value, held) = (limit.expr(arena, ty), tightest[side].get_mut(slope)?);
                let is_fixed = !arena.uses(value, is_foreign) && !arena.is_volatile(value);
                is_fixed.then_some(())?;
                *held = Some(held.map_or(value, |held| arena.binary(op, held, value)));
            }
        }
        let [[low, from], [high, to]] = tightest;
        let span = Span { position, from, to: to?, low, high, is_reversed: sign < 0, holds };
        Some(span.with_conditions(arena, outer))
    }

    fn with_conditions(self, arena: &mut Arena, outer: Range) -> Span {
        let width = self.width(arena);
        let f = Formula::new(arena);
        let far = 1 << (f.term(self.to).ty().bits() - 3);
        let all =
            [self.from, Some(self.to), self.low, self.high, Some(outer.start), Some(outer.end)];
        let is_near = |id| f.term(id).ge(-far) & f.term(id).le(far);
        let holds = all.into_iter().flatten().fold(f.term(self.holds), |all, id| all & is_near(id));
        Span { holds: width.map_or(holds, |width| holds & f.term(width).ge(1)).id, ..self }
    }

    /// Whether it [holds](Span::holds) at every call.
    pub(crate) fn is_certain(&self, arena: &Arena, ranges: &mut Ranges) -> bool {
        ranges.of(arena, self.holds).only() == Some(true.into())
    }

    pub(crate) fn is_clamped(&self) -> bool {
        self.low.is_some() || self.high.is_some()
    }

    /// How many positions it has where no limit cuts it short, unless it only grows.
    pub(crate) fn width(&self, arena: &mut Arena) -> Option<ExprId> {
        let ty = arena.ty(self.to);
        Some(Affine::sum(arena, &[(self.to, 1), (self.from?, -1)]).expr(arena, ty))
    }

    /// The same for the outer indices of `outer`, but no wider than what its limits leave of it.
    pub(crate) fn trimmed(self, arena: &mut Arena, outer: Range) -> Span {
        let (Some(from), f) = (self.from, Formula::new(arena)) else { return self };
        let (from, to) = (f.term(from), f.term(self.to));
        let from = self.low.map_or(from, |low| from.max(f.term(low) - outer.end).min(to - 1));
        let to = self.high.map_or(to, |high| to.min(f.term(high) - outer.start).max(from + 1));
        Span { from: Some(from.id), to: to.id, ..self }
    }

    /// The first position of outer index `n`.
    pub(crate) fn start<'f, 'a>(&self, n: Term<'f, 'a>) -> Term<'f, 'a> {
        let ends =
            self.from.map(|from| n + from).into_iter().chain(self.low.map(|low| n.like(low)));
        ends.reduce(Term::max).expect("it has one or the other")
    }

    /// The position after its last, or else one that is not past its first.
    pub(crate) fn end<'f, 'a>(&self, n: Term<'f, 'a>) -> Term<'f, 'a> {
        self.high.map_or(n + self.to, |high| (n + self.to).min(high))
    }

    /// The first position that any index of `outer` visits, and how many there are in all.
    pub(crate) fn reach(&self, arena: &mut Arena, outer: Range) -> [ExprId; 2] {
        let f = Formula::new(arena);
        let (start, end) = (f.term(outer.start), f.term(outer.end));
        let first = self.start(start);
        [first.id, start.lt(end).select((self.end(end - 1) - first).max(0), 0).id]
    }

    /// Whether its limits let a position in.
    pub(crate) fn admits<'f, 'a>(&self, position: Term<'f, 'a>) -> Option<Term<'f, 'a>> {
        let tests = [self.low.map(|low| position.ge(low)), self.high.map(|high| position.lt(high))];
        tests.into_iter().flatten().reduce(|a, b| a & b)
    }
}

/// Rewrites `roots` in terms of `position = base + sign * inner`, where the base is all that
/// depends on `outer` in the sums that hold `inner`. It gives the base and the sign, if any does.
fn by_position(
    arena: &mut Arena,
    [outer, inner, position]: [VarId; 3],
    roots: &mut [ExprId],
) -> Option<Option<(Affine, i128)>> {
    let (step, ty) = (arena.var(inner), arena[inner].ty);
    let (mut found, mut done, mut seen) = (None, Rewritten::new(), HashSet::new());
    let mut open = roots.to_vec();
    while let Some(id) = open.pop() {
        let mut sum = if arena.ty(id) == ty { Affine::of(arena, id) } else { Affine::default() };
        let is_plain = !matches!(arena[id], Expr::Subscript(..))
            && sum.terms.keys().all(|&atom| atom == step || !arena.uses(atom, |var| var == inner));
        let Some(multiple) = sum.terms.remove(&step).filter(|_| is_plain) else {
            open.extend(arena[id].operands().filter(|&operand| seen.insert(operand)));
            continue;
        };
        let moves = |atom: &ExprId, _: &mut i128| arena.uses(*atom, |var| var == outer);
        let terms: Vec<(ExprId, i128)> = sum.terms.extract_if(.., moves).collect();
        let sign = terms.first().map_or(1, |term| term.1.signum() * multiple.signum());
        let scale = multiple * sign;
        terms.iter().all(|term| term.1 % scale == 0).then_some(())?;
        let terms = terms.into_iter().map(|(atom, n)| (atom, n / scale)).collect();
        let own = (Affine { constant: 0, terms }, sign);
        (*found.get_or_insert(own.clone()) == own).then_some(())?;
        sum.terms.insert(arena.var(position), scale);
        done.insert(id, sum.expr(arena, ty));
    }
    roots.iter_mut().for_each(|root| *root = arena.replace(*root, &mut done));
    (!roots.iter().any(|&root| arena.uses(root, |var| var == inner))).then_some(found)
}

/// Takes the ends of a span apart.
struct Ends<'a> {
    arena: &'a mut Arena,
    outer: Range,
    start: Affine,
    holds: ExprId,
    /// What the start was kept below. That changes nothing if the end is kept below it too.
    caps: Vec<Affine>,
}

impl Ends<'_> {
    /// The sums of which a start is the greatest, or an end the least.
    fn limits(&mut self, end: Affine, is_start: bool) -> Option<Vec<Affine>> {
        let (own, mut open, mut limits) = (self.outer.index, vec![end], Vec::new());
        while let Some(mut sum) = open.pop() {
            let arena = &mut *self.arena;
            let moves = |arena: &Arena, id| arena.uses(id, |var| var == own);
            let bent =
                sum.terms.keys().rfind(|&&it| arena.as_var(it).is_none() && moves(arena, it));
            let Some((atom, multiple)) = bent.copied().and_then(|it| sum.terms.remove_entry(&it))
            else {
                limits.push(sum);
                continue;
            };
            let with = |arena: &Arena, id| sum.clone().plus(arena, id, multiple);
            match arena[atom] {
                Expr::Binary(op @ (BinaryOp::Max | BinaryOp::Min), a, b) => {
                    let mut both = vec![with(arena, a), with(arena, b)];
                    if ((op == BinaryOp::Max) == (multiple > 0)) != is_start {
                        let is_idle = |sum: &Affine| match is_start {
                            true => !sum.terms.keys().any(|&atom| moves(arena, atom)),
                            false => *sum == self.start,
                        };
                        let idle = both.remove(both.iter().position(is_idle)?);
                        self.caps.extend(is_start.then_some(idle));
                    }
                    open.extend(both);
                }
                // A slice counts a negative end from the back. An end only rises.
                Expr::Select(test, _, value)
                    if multiple > 0
                        && matches!(arena[test], Expr::Compare(CompareOp::Lt, a, b) if a == value && !moves(arena, b)) =>
                {
                    open.push(with(arena, value));
                    let test = arena.substitute(test, &[(own, self.outer.start)]);
                    self.holds = (!Formula::new(arena).term(test) & self.holds).id;
                }
                _ => return None,
            }
            (open.len() + limits.len() <= MOST_LIMITS).then_some(())?;
        }
        Some(limits)
    }
}
