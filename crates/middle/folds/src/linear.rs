//! Reads a step as a matrix over a semiring: `next = A * state + b`.

use crate::step::stateful;
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Fold, Type, UnaryOp};
use std::collections::HashMap;

/// The work of a step grows with the cube of the number of states.
const MOST_STATES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Semiring {
    SumProduct,
    /// Also serves (min, +), on negated states.
    MaxPlus,
}

/// An entry for each state, then one for the constant. `None` is the semiring's zero.
pub(crate) type Row = Vec<Option<ExprId>>;

pub(crate) struct Linear {
    pub(crate) semiring: Semiring,
    pub(crate) ty: Type,
    /// For each state, whether it is its negation that is linear.
    pub(crate) negated: Vec<bool>,
    pub(crate) rows: Vec<Row>,
}

pub(crate) fn recognise(arena: &mut Arena, fold: &Fold) -> Option<Linear> {
    let (count, ty) = (fold.states.len(), arena.ty(fold.states[0].next));
    if count > MOST_STATES
        || !ty.is_float()
        || fold.states.iter().any(|state| arena.ty(state.next) != ty)
    {
        return None;
    }
    let signs = (0..1 << count).map(|mask| (Semiring::MaxPlus, mask));
    [(Semiring::SumProduct, 0)].into_iter().chain(signs).find_map(|(semiring, mask)| {
        let negated = (0..count).map(|n| mask >> n & 1 == 1).collect();
        let mut linear = Linear { semiring, ty, negated, rows: Vec::new() };
        linear.rows = linear.read(arena, fold)?;
        Some(linear)
    })
}

impl Linear {
    pub(crate) fn zero(&self, arena: &mut Arena) -> ExprId {
        arena.float(
            self.ty,
            if self.semiring == Semiring::MaxPlus { f64::NEG_INFINITY } else { -0.0 },
        )
    }

    pub(crate) fn one(&self, arena: &mut Arena) -> ExprId {
        arena.float(self.ty, if self.semiring == Semiring::MaxPlus { -0.0 } else { 1.0 })
    }

    fn plus(&self, arena: &mut Arena, a: Option<ExprId>, b: Option<ExprId>) -> Option<ExprId> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        Some(match self.semiring {
            Semiring::SumProduct => arena.binary(BinaryOp::Add, a, b),
            Semiring::MaxPlus => {
                let rises = arena.compare(CompareOp::Lt, a, b);
                arena.select(rises, b, a)
            }
        })
    }

    fn times(&self, arena: &mut Arena, a: ExprId, b: ExprId) -> ExprId {
        arena.binary(
            if self.semiring == Semiring::MaxPlus { BinaryOp::Add } else { BinaryOp::Mul },
            a,
            b,
        )
    }

    pub(crate) fn dot(
        &self,
        arena: &mut Arena,
        a: &[Option<ExprId>],
        b: &[Option<ExprId>],
    ) -> Option<ExprId> {
        a.iter().zip(b).fold(None, |sum, (a, b)| {
            let product = a.zip(*b).map(|(a, b)| self.times(arena, a, b));
            self.plus(arena, sum, product)
        })
    }

    fn read(&self, arena: &mut Arena, fold: &Fold) -> Option<Vec<Row>> {
        let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
        let stateful = stateful(arena, fold, &nodes);
        // The row of each node, and of its negation.
        let mut forms: HashMap<(ExprId, bool), Row> = HashMap::new();
        for id in nodes {
            for negate in [false, true] {
                let row = if stateful.contains(&id) {
                    self.row(arena, fold, id, negate, &forms, &|id| !stateful.contains(&id))
                } else {
                    (arena.ty(id) == self.ty)
                        .then(|| self.unit(fold.states.len(), signed(arena, id, negate)))
                };
                forms.extend(row.map(|row| ((id, negate), row)));
            }
        }
        fold.states
            .iter()
            .zip(&self.negated)
            .map(|(state, &negate)| forms.get(&(state.next, negate)).cloned())
            .collect()
    }

    fn unit(&self, position: usize, value: ExprId) -> Row {
        (0..=self.negated.len()).map(|n| (n == position).then_some(value)).collect()
    }

    /// The row of a node that depends on the states, or of its negation.
    fn row(
        &self,
        arena: &mut Arena,
        fold: &Fold,
        id: ExprId,
        negate: bool,
        forms: &HashMap<(ExprId, bool), Row>,
        is_free: &dyn Fn(ExprId) -> bool,
    ) -> Option<Row> {
        use BinaryOp::*;
        use Semiring::*;
        let form = |id, negate| forms.get(&(id, negate));
        let each = |arena: &mut Arena, row: &Row, op, by| {
            row.iter().map(|entry| entry.map(|e| arena.binary(op, e, by))).collect()
        };
        let join = |arena: &mut Arena, a: &Row, b: &Row| {
            a.iter().zip(b).map(|(a, b)| self.plus(arena, *a, *b)).collect()
        };
        Some(match (self.semiring, as_extreme(arena, id).unwrap_or(arena[id])) {
            (_, Expr::Var(var)) => {
                let position = fold.states.iter().position(|state| state.var == var)?;
                let one = self.one(arena);
                match self.semiring {
                    SumProduct => self.unit(position, signed(arena, one, negate)),
                    MaxPlus if self.negated[position] == negate => self.unit(position, one),
                    MaxPlus => return None,
                }
            }
            (_, Expr::Unary(UnaryOp::Neg, a)) => form(a, !negate)?.clone(),
            (_, Expr::Select(c, a, b)) if is_free(c) => {
                let zero = self.zero(arena);
                let pick = |(a, b): (&Option<ExprId>, &Option<ExprId>)| {
                    a.or(*b).map(|_| arena.select(c, a.unwrap_or(zero), b.unwrap_or(zero)))
                };
                form(a, negate)?.iter().zip(form(b, negate)?).map(pick).collect()
            }
            (SumProduct, Expr::Binary(op @ (Add | Sub), a, b)) => {
                join(arena, form(a, negate)?, form(b, negate ^ (op == Sub))?)
            }
            (SumProduct, Expr::Binary(op @ (Mul | Div), a, b)) if is_free(b) => {
                each(arena, form(a, negate)?, op, b)
            }
            (SumProduct, Expr::Binary(Mul, a, b)) if is_free(a) => {
                each(arena, form(b, negate)?, Mul, a)
            }
            (MaxPlus, Expr::Binary(op @ (Add | Sub), a, b)) if is_free(a) || is_free(b) => {
                let (a, b) = ((a, negate), (b, negate ^ (op == Sub)));
                let (row, shift) = if is_free(a.0) { (b, a) } else { (a, b) };
                let shift = signed(arena, shift.0, shift.1);
                each(arena, form(row.0, row.1)?, Add, shift)
            }
            (MaxPlus, Expr::Binary(op @ (Max | Min), a, b)) if (op == Min) == negate => {
                join(arena, form(a, negate)?, form(b, negate)?)
            }
            _ => return None,
        })
    }
}

pub(crate) fn signed(arena: &mut Arena, id: ExprId, negate: bool) -> ExprId {
    if negate { arena.unary(UnaryOp::Neg, id) } else { id }
}

/// Any spelling of the greater or lesser of two numbers that are not NaN, as `Max` or `Min`.
fn as_extreme(arena: &Arena, id: ExprId) -> Option<Expr> {
    Some(match arena[id] {
        Expr::Binary(BinaryOp::Maximum, a, b) => Expr::Binary(BinaryOp::Max, a, b),
        Expr::Binary(BinaryOp::Minimum, a, b) => Expr::Binary(BinaryOp::Min, a, b),
        Expr::Select(c, a, b) => match arena[c] {
            Expr::Compare(CompareOp::Lt | CompareOp::Le, x, y)
                if keep_order(arena, [x, y], [b, a]) =>
            {
                Expr::Binary(BinaryOp::Max, a, b)
            }
            Expr::Compare(CompareOp::Lt | CompareOp::Le, x, y)
                if keep_order(arena, [x, y], [a, b]) =>
            {
                Expr::Binary(BinaryOp::Min, a, b)
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Whether `values` are `keys`, or each is its key plus one same term, as `x` and `c + x` are to 0 and `c`.
fn keep_order(arena: &Arena, keys: [ExprId; 2], values: [ExprId; 2]) -> bool {
    let shift = |n: usize| match arena[values[n]] {
        _ if arena.as_const(keys[n]).is_some_and(|key| key.as_f64() == 0.0) => Some(values[n]),
        Expr::Binary(BinaryOp::Add, a, b) if a == keys[n] => Some(b),
        Expr::Binary(BinaryOp::Add, a, b) if b == keys[n] => Some(a),
        _ => None,
    };
    keys == values || shift(0).is_some() && shift(0) == shift(1)
}
