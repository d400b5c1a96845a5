//! Sums that are exact whenever the total fits.
//!
//! Beside the wrapped sum of `n` terms runs the sum of the same terms shifted right, which has room.
//! The true total, shifted, is within `n` of that. A total that has wrapped is far from it.

use super::bounds::{Bound, Bounds};
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Fold, Formula, State, Type};
use std::collections::HashMap;

/// A state whose step only adds to it, subtracts from it, or starts it anew.
pub(super) struct Sum {
    state: State,
    /// The nodes of the step that hold a partial sum.
    pub(super) chain: Vec<ExprId>,
    terms: Vec<ExprId>,
    /// The most numbers in the total, the seed among them.
    count: i128,
}

impl Sum {
    pub(super) fn recognise(
        arena: &Arena,
        bounds: &Bounds,
        fold: &Fold,
        state: State,
    ) -> Option<Sum> {
        let mut chain = arena.nodes([state.next]);
        let partial = arena.dependents(&chain, |var| var == state.var);
        chain.retain(|id| partial.contains(id));
        let (on, mut terms, mut additions) = (|id| partial.contains(&id), Vec::new(), 0);
        for &id in &chain {
            let operands = match arena[id] {
                Expr::Var(_) => continue,
                Expr::Select(c, a, b) if !on(c) => [a, b],
                Expr::Binary(BinaryOp::Add, a, b) if on(a) != on(b) => [a, b],
                Expr::Binary(BinaryOp::Sub, a, b) if !on(b) => [a, b],
                _ => return None,
            };
            additions += i128::from(matches!(arena[id], Expr::Binary(..)));
            terms.extend(operands.into_iter().filter(|&operand| !on(operand)));
        }
        let count = bounds.steps(arena, fold.range) * additions + 1;
        (additions > 0 && count < 1 << 60).then_some(Sum { state, chain, terms, count })
    }

    /// That of every partial sum.
    pub(super) fn bound(&self, arena: &Arena, bounds: &Bounds) -> Bound {
        let magnitude = |&id: &ExprId| bounds.of(arena, id).held().magnitude();
        let step = self.terms.iter().map(magnitude).max().unwrap_or(0);
        let most = magnitude(&self.state.seed) + self.count * step;
        Bound {
            infinities: bounds.of(arena, self.state.seed).infinities,
            ..Bound::new(-most, most)
        }
    }

    /// The states to add to the fold, and what holds after it if the result has wrapped.
    pub(super) fn witnesses(&self, arena: &mut Arena, bounds: &Bounds) -> (Vec<State>, ExprId) {
        let (most, stride) = (self.bound(arena, bounds).magnitude(), 62 - self.count.ilog2());
        let (mut states, mut wrapped) = (Vec::new(), arena.constant(false));
        let (mut below, mut shift) = (self.state.result, 0);
        while (most >> shift) + self.count > i64::MAX.into() {
            let step = stride.min(63 - shift);
            shift += step;
            let state = self.shifted(arena, bounds, shift.into());
            let (formula, count) = (Formula::new(arena), self.count as i64);
            let distance = (formula.var(below) >> i64::from(step)) - formula.var(state.result);
            wrapped = (distance.gt(count) | distance.lt(-count) | wrapped).id;
            below = state.result;
            states.push(state);
        }
        (states, wrapped)
    }

    fn shifted(&self, arena: &mut Arena, bounds: &Bounds, shift: i64) -> State {
        let name = format!("{}_high", arena[self.state.var].name);
        let [var, result] = [(); 2].map(|()| arena.new_var(&name, Type::I64));
        let mut partials = HashMap::new();
        let high = |arena: &mut Arena, id| {
            // More processors can shift a vector of unsigned words.
            let ty = if bounds.of(arena, id).least >= 0 { Type::U64 } else { Type::I64 };
            (Formula::new(arena).term(id).cast(ty) >> shift).cast(Type::I64).id
        };
        for &id in &self.chain {
            let expr = arena[id];
            let mut of = |id| partials.get(&id).copied().unwrap_or_else(|| high(arena, id));
            let shifted = match expr {
                Expr::Select(c, a, b) => Expr::Select(c, of(a), of(b)),
                Expr::Binary(op, a, b) => Expr::Binary(op, of(a), of(b)),
                _ => Expr::Var(var),
            };
            partials.insert(id, arena.make(shifted));
        }
        State { var, seed: high(arena, self.state.seed), next: partials[&self.state.next], result }
    }
}
