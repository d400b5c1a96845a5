//! The class of steps that are a matrix over a semiring: `next = A * state + b`. A summary is the
//! product of its steps' matrices, without the entries that are always zero.

use super::Found;
use super::step::stateful;
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Field, Fold, Formula, Merge, Reason, Type, UnaryOp,
    Value,
};
use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The work of a step grows with the cube of the number of states.
pub(super) const MOST_STATES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Semiring {
    SumProduct,
    /// Also serves (min, +), on negated states.
    MaxPlus,
}

/// An entry for each state, then one for the constant. `None` is the semiring's zero.
type Row = Vec<Option<ExprId>>;

struct Linear {
    semiring: Semiring,
    ty: Type,
    /// For each state, whether it is its negation that is linear.
    negated: Vec<bool>,
    /// Whether the step takes a float state from itself, which leaves only a rounding error.
    cancels: Cell<bool>,
}

pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let (count, ty) = (fold.states.len(), arena.ty(fold.states[0].next));
    if count > MOST_STATES
        || ty == Type::Bool
        || fold.states.iter().any(|state| arena.ty(state.next) != ty)
    {
        return Err(None);
    }
    // Integers that wrap are a ring, but a maximum does not survive wrapping.
    let signs = (0..1 << count).filter(|_| ty.is_float()).map(|mask| (Semiring::MaxPlus, mask));
    for (semiring, mask) in [(Semiring::SumProduct, 0)].into_iter().chain(signs) {
        let negated = (0..count).map(|n| mask >> n & 1 == 1).collect();
        let linear = Linear { semiring, ty, negated, cancels: Cell::new(false) };
        let rows = linear.read(arena, fold);
        if linear.cancels.get() {
            return Err(Some(Reason::Compensates));
        }
        if let Some(rows) = rows {
            let what = match semiring {
                Semiring::SumProduct => "a recurrence that is linear over (+, *)",
                Semiring::MaxPlus => "a recurrence that is linear over (max, +)",
            };
            return Ok(Found { what, merges: vec![linear.merge(arena, fold, &rows)] });
        }
    }
    Err(None)
}

impl Linear {
    fn merge(&self, arena: &mut Arena, fold: &Fold, rows: &[Row]) -> Merge {
        let (count, zero, one) = (rows.len(), self.zero(arena), self.one(arena));
        let mut columns: Vec<Vec<Option<Field>>> =
            (0..=count).map(|column| self.column(arena, rows, column)).collect();
        let later: Vec<Row> = (0..count)
            .map(|row| {
                columns
                    .iter()
                    .map(|column| column[row].map(|field| arena.var(field.later)))
                    .collect()
            })
            .collect();
        for (n, column) in columns.iter_mut().enumerate() {
            let earlier = column.iter().map(|entry| entry.map(|field| arena.var(field.earlier)));
            let earlier: Row = earlier.chain([(n == count).then_some(one)]).collect();
            for (row, field) in column
                .iter_mut()
                .enumerate()
                .filter_map(|(row, entry)| Some((row, entry.as_mut()?)))
            {
                [field.step, field.combine] =
                    [rows, &later].map(|by| self.dot(arena, &by[row], &earlier).unwrap_or(zero));
            }
        }
        let mut fields: Vec<Field> = columns.into_iter().flatten().flatten().collect();

        let mut before = Row::new();
        for (state, &negated) in fold.states.iter().zip(&self.negated) {
            let current = arena.var(state.var);
            before.push(Some(signed(arena, current, negated)));
        }
        before.push(Some(one));
        let mut apply = Vec::new();
        for (row, &negated) in later.iter().zip(&self.negated) {
            let after = self.dot(arena, row, &before).unwrap_or(zero);
            apply.push(signed(arena, after, negated));
        }
        // A step that resets a state multiplies it by the semiring's zero, which not every float obeys.
        let witness =
            (self.semiring == Semiring::MaxPlus).then(|| sum_of_operands(arena, fold, self.ty));
        fields.extend(witness);
        let formula = Formula::new(arena);
        let finite: Vec<_> = match witness {
            Some(sum) => {
                let states = before[..count].iter().flatten().map(|&state| formula.term(state));
                states
                    .map(|state| state.unless(state.lt(0.0), 0.0))
                    .chain([formula.var(sum.later)])
                    .collect()
            }
            None => {
                apply.iter().filter(|_| self.ty.is_float()).map(|&id| formula.term(id)).collect()
            }
        };
        let valid = finite
            .into_iter()
            .fold(formula.constant(true), |all, x| all & x.abs().lt(f64::INFINITY))
            .id;
        Merge { states: (0..count).collect(), fields, apply, valid, exact: self.ty.is_int() }
    }

    /// A field for each entry of a column of the product that some number of steps can fill.
    fn column(&self, arena: &mut Arena, rows: &[Row], column: usize) -> Vec<Option<Field>> {
        let (count, zero, one) = (rows.len(), self.zero(arena), self.one(arena));
        let mut is_filled: Vec<bool> = (0..=count).map(|row| row == column).collect();
        while let Some(row) = (0..count).find(|&row| {
            !is_filled[row] && (0..=count).any(|k| rows[row][k].is_some() && is_filled[k])
        }) {
            is_filled[row] = true;
        }
        (0..count)
            .map(|row| {
                is_filled[row]
                    .then(|| Field::new(arena, "factor", if row == column { one } else { zero }))
            })
            .collect()
    }

    fn zero(&self, arena: &mut Arena) -> ExprId {
        arena.float(
            self.ty,
            if self.semiring == Semiring::MaxPlus { f64::NEG_INFINITY } else { -0.0 },
        )
    }

    fn one(&self, arena: &mut Arena) -> ExprId {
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

    fn dot(&self, arena: &mut Arena, a: &[Option<ExprId>], b: &[Option<ExprId>]) -> Option<ExprId> {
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
                let (a, b) = (form(a, negate)?, form(b, negate ^ (op == Sub))?);
                let mut of_states =
                    a.iter().zip(b).take(fold.states.len()).filter_map(|(a, b)| a.zip(*b));
                if self.ty.is_float() && of_states.any(|(a, b)| are_opposite(arena, a, b)) {
                    self.cancels.set(true);
                }
                join(arena, a, b)
            }
            (SumProduct, Expr::Binary(Mul, a, b)) if is_free(b) => {
                each(arena, form(a, negate)?, Mul, b)
            }
            (SumProduct, Expr::Binary(Div, a, b)) if is_free(b) && self.ty.is_float() => {
                let one = self.one(arena);
                let inverse = arena.binary(Div, one, b);
                each(arena, form(a, negate)?, Mul, inverse)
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

/// Whether two factors add up to 0 whatever the data, going by their values at an arbitrary point.
fn are_opposite(arena: &Arena, a: ExprId, b: ExprId) -> bool {
    let sample = arena.evaluate(&[a, b], |leaf, _| {
        let mut hasher = DefaultHasher::new();
        leaf.hash(&mut hasher);
        let ty = match leaf {
            Expr::Var(var) => arena[var].ty,
            Expr::Load(buffer, _) => arena[buffer].ty,
            _ => Type::I64,
        };
        Some(Value::float(ty, 2.0 + (hasher.finish() % 1000) as f64 / 100.0))
    });
    sample.is_some_and(|both| {
        (both[0].as_f64() + both[1].as_f64()).abs() < 1e-6 * both[0].as_f64().abs()
    })
}

/// A maximum may hide a NaN or an infinity. This sum of all that the steps bring in does not.
fn sum_of_operands(arena: &mut Arena, fold: &Fold, ty: Type) -> Field {
    let nodes = arena.nodes(fold.states.iter().map(|state| state.next));
    let stateful = stateful(arena, fold, &nodes);
    let users = nodes.iter().filter(|id| stateful.contains(id));
    let mut operands: Vec<ExprId> = users.flat_map(|&id| arena[id].operands()).collect();
    let is_finite = |id| arena.as_const(id).is_some_and(|value| value.as_f64().is_finite());
    operands.retain(|&id| !stateful.contains(&id) && arena.ty(id) == ty && !is_finite(id));
    operands.sort_unstable();
    operands.dedup();
    let zero = arena.float(ty, 0.0);
    let sum = Field::new(arena, "witness", zero);
    let formula = Formula::new(arena);
    let step = operands.into_iter().fold(formula.var(sum.earlier), |sum, operand| sum + operand).id;
    Field { step, combine: (formula.var(sum.earlier) + formula.var(sum.later)).id, ..sum }
}

fn signed(arena: &mut Arena, id: ExprId, negate: bool) -> ExprId {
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
