//! What a thread holds of a split fold, and how two such holdings join.
//!
//! Floats are ranked by their bits, as integers. That is exact where a device assumes that there
//! are no NaNs or flushes subnormals, and it takes few instructions.

use foldwork_ir::{
    Arena, BinaryOp, Expr, ExprId, Extreme, Fold, Formula, Part, Reduction, Selection, Term, Tie,
    Type, UnaryOp, Value,
};

/// The rank that loses to that of every number.
const UNRANKED: i64 = i32::MIN as i64;

#[derive(Clone, Copy)]
enum Joiner {
    Op(BinaryOp),
    /// Of two values: a rank, of which the greater wins, and the number of the step that had it.
    Best(Tie),
}

/// The values of all of a fold's parts, one after another.
#[derive(Default)]
pub(super) struct Accumulator {
    joiners: Vec<Joiner>,
    pub identities: Vec<ExprId>,
    /// What the step at the fold's index contributes.
    pub offers: Vec<ExprId>,
}

/// What the totals say of a fold.
pub(super) struct Outcome {
    /// For each state, in order.
    pub results: Vec<ExprId>,
    /// For each state, the condition under which only the steps in order give its result.
    pub reruns: Vec<Option<ExprId>>,
}

impl Accumulator {
    pub(super) fn new(arena: &mut Arena, fold: &Fold) -> Accumulator {
        let mut accumulator = Accumulator::default();
        for part in &fold.parts {
            match part {
                Part::Reduction(reduction) => accumulator.reduction(arena, reduction),
                Part::Selection(selection) => accumulator.selection(arena, fold, selection),
            }
        }
        accumulator
    }

    fn reduction(&mut self, arena: &mut Arena, &Reduction { op, term, .. }: &Reduction) {
        let f = Formula::new(arena);
        let term = f.term(term);
        let (op, offer) = match ranked(op, term.ty()) {
            Some((op, nan)) => {
                (op, total_order(term.bitcast(Type::I32)).unless(term.is_nan(), nan))
            }
            None if term.ty() == Type::Bool => (op, term.cast(Type::U32)),
            None => (op, term),
        };
        self.push(&f, op, offer);
    }

    fn push(&mut self, f: &Formula, op: BinaryOp, offer: Term) {
        let identity = op.identity(offer.ty()).expect("a reduction's operation has an identity");
        self.joiners.push(Joiner::Op(op));
        self.identities.push(f.constant(identity).id);
        self.offers.push(offer.id);
    }

    /// Before any step it holds the least rank at step 0. Where an integer key has that rank at
    /// every step, step 0 is indeed the first of them.
    fn selection(&mut self, arena: &mut Arena, fold: &Fold, selection: &Selection) {
        let is_size = matches!(arena[selection.key], Expr::Unary(UnaryOp::Abs, _));
        let f = Formula::new(arena);
        let (key, least) = (f.term(selection.key), selection.extreme == Extreme::Least);
        let rank = if key.ty().is_float() {
            let bits = key.bitcast(Type::I32);
            let rank = if is_size { bits } else { bits.unless(bits.lt(0), -(bits & 0x7fff_ffff)) };
            (if least { -rank } else { rank }).unless(key.is_nan(), UNRANKED)
        } else if least {
            !key
        } else {
            key
        };
        let lowest = Value::from_bits(rank.ty(), rank.ty().int_range().0 as u64);
        self.joiners.push(Joiner::Best(selection.tie));
        self.identities.extend([f.constant(lowest).id, f.constant(0_u32).id]);
        let step = (f.var(fold.range.index) - fold.range.start).cast(Type::U32);
        self.offers.extend([rank.id, step.id]);
        if selection.reruns(fold) {
            self.push(&f, BinaryOp::Or, key.is_nan().cast(Type::U32));
        }
    }

    /// `ascending` promises that `a` holds only steps before those of `b`.
    pub(super) fn join<'f, 'a>(
        &self,
        f: &'f Formula<'a>,
        a: &[ExprId],
        b: &[ExprId],
        ascending: bool,
    ) -> Vec<ExprId> {
        let mut joined = Vec::new();
        for &joiner in &self.joiners {
            let pair = |n: usize| (f.term(a[joined.len() + n]), f.term(b[joined.len() + n]));
            let (held, offered) = pair(0);
            match joiner {
                Joiner::Op(op) => joined.push(held.binary(op, offered).id),
                Joiner::Best(tie) => {
                    let (at, other) = pair(1);
                    let beats = |later: Term<'f, 'a>, earlier| {
                        let (op, a, b) = Extreme::Greatest.beats(tie, later, earlier);
                        a.compare(op, b)
                    };
                    let mut wins = beats(offered, held);
                    if !ascending {
                        wins = at.lt(other).select(wins, !beats(held, offered));
                    }
                    joined.extend([wins.select(offered, held).id, wins.select(other, at).id]);
                }
            }
        }
        joined
    }
}

/// `totals` joins the offers of all the fold's steps.
pub(super) fn outcome(arena: &mut Arena, fold: &Fold, totals: &[ExprId]) -> Outcome {
    let mut results: Vec<ExprId> = fold.states.iter().map(|state| state.seed).collect();
    let mut reruns = vec![None; results.len()];
    let mut totals = totals.iter().copied();
    let mut next = || totals.next().expect("each part has its totals");
    for part in &fold.parts {
        let f = Formula::new(arena);
        match part {
            &Part::Reduction(Reduction { state, op, .. }) => {
                let (seed, total) = (f.term(results[state]), f.term(next()));
                let total = match ranked(op, seed.ty()) {
                    Some(_) => total_order(total).bitcast(Type::F32),
                    None => total.cast(seed.ty()),
                };
                // With no steps, the total is not the identity of every operation on floats.
                let any = f.term(fold.range.start).lt(fold.range.end);
                results[state] = any.select(seed.binary(op, total), seed).id;
            }
            Part::Selection(selection) => {
                let (rank, start) = (f.term(next()), f.term(fold.range.start));
                let winner = (start + f.term(next()).cast(start.ty())).id;
                let is_float = f.term(selection.key).ty().is_float();
                let won =
                    if is_float { rank.differs(UNRANKED) } else { start.lt(fold.range.end) }.id;
                let met_nan = selection.reruns(fold).then(|| f.term(next()).differs(0).id);
                let seeds = fold.states.iter().map(|state| (state.var, state.seed));
                let at_winner: Vec<_> = seeds.chain([(fold.range.index, winner)]).collect();
                for &n in &selection.states {
                    // With no winner this may load out of range, which WGSL makes harmless.
                    let after = arena.substitute(fold.states[n].next, &at_winner);
                    results[n] = arena.select(won, after, results[n]);
                    reruns[n] = met_nan;
                }
            }
        }
    }
    Outcome { results, reruns }
}

/// For a float maximum or minimum: the operation on ranks, and the rank of NaN.
fn ranked(op: BinaryOp, ty: Type) -> Option<(BinaryOp, i64)> {
    let (least, greatest) = (i64::from(i32::MIN), i64::from(i32::MAX));
    match op {
        _ if !ty.is_float() => None,
        BinaryOp::Max => Some((BinaryOp::Max, least)),
        BinaryOp::Maximum => Some((BinaryOp::Max, greatest)),
        BinaryOp::Min => Some((BinaryOp::Min, greatest)),
        BinaryOp::Minimum => Some((BinaryOp::Min, least)),
        _ => None,
    }
}

/// From a float's bits to its rank, with -0 below +0, and back. Both ends of `i32` come back as NaN.
fn total_order<'f, 'a>(bits: Term<'f, 'a>) -> Term<'f, 'a> {
    bits ^ ((bits >> 31) & 0x7fff_ffff)
}
