//! The least and the greatest that each integer of a kernel can be.

use super::infinities::Infinities;
use super::sums::Sum;
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Kernel, Range, Stmt, Type, UnaryOp, VarId,
};
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// After so many rounds, a bound that still grows is given up.
const PATIENCE: usize = 4;

/// The range of a true value, apart from the infinities that the ends of `i64` may stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Bound {
    pub(super) least: i128,
    pub(super) most: i128,
    pub(super) infinities: Infinities,
}

impl Bound {
    pub(super) fn new(least: i128, most: i128) -> Bound {
        Bound { least, most, infinities: Infinities::default() }
    }

    fn any() -> Bound {
        Bound::new(i64::MIN.into(), i64::MAX.into())
    }

    pub(super) fn fits(self) -> bool {
        self.least >= i64::MIN.into() && self.most <= i64::MAX.into()
    }

    /// That of the value where it has not overflowed.
    pub(super) fn held(self) -> Bound {
        let clamp = |n: i128| n.clamp(i64::MIN.into(), i64::MAX.into());
        Bound { least: clamp(self.least), most: clamp(self.most), ..self }
    }

    pub(super) fn magnitude(self) -> i128 {
        self.least.abs().max(self.most.abs())
    }

    fn negated(self) -> Bound {
        Bound { least: -self.most, most: -self.least, infinities: self.infinities.negated() }
    }

    fn either(self, other: Bound) -> Bound {
        let infinities = self.infinities.either(other.infinities);
        Bound { least: self.least.min(other.least), most: self.most.max(other.most), infinities }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Var(VarId),
    Buffer(BufferId),
}

#[derive(Default)]
pub(super) struct Bounds {
    places: HashMap<Place, Bound>,
    /// Of the nodes, as the places now stand.
    nodes: RefCell<HashMap<ExprId, Bound>>,
    round: usize,
    changed: bool,
}

impl Bounds {
    pub(super) fn find(
        kernel: &Kernel,
        params: &[RangeInclusive<i128>],
        inputs: &[(String, RangeInclusive<i128>)],
    ) -> Bounds {
        let bound = |range: &RangeInclusive<i128>| Bound::new(*range.start(), *range.end());
        let mut bounds = Bounds::default();
        let vars = kernel.params.iter().map(|&param| Place::Var(param));
        bounds.places.extend(vars.zip(params.iter().map(bound)));
        for input in kernel.inputs() {
            let stored = inputs.iter().find(|(name, _)| *name == kernel.arena[input].name);
            bounds.places.extend(stored.map(|(_, range)| (Place::Buffer(input), bound(range))));
        }
        loop {
            bounds.block(&kernel.arena, &kernel.body);
            if !std::mem::take(&mut bounds.changed) {
                return bounds;
            }
            bounds.round += 1;
        }
    }

    /// That of a node's true value, where its operands have not overflowed.
    pub(super) fn of(&self, arena: &Arena, root: ExprId) -> Bound {
        let mut nodes = self.nodes.borrow_mut();
        for id in arena.post_order([root], |id| nodes.contains_key(&id)) {
            let bound = self.node(arena, id, |operand| nodes[&operand].held());
            nodes.insert(id, bound);
        }
        nodes[&root]
    }

    /// The most that a loop takes.
    pub(super) fn steps(&self, arena: &Arena, range: Range) -> i128 {
        (self.of(arena, range.end).held().most - self.of(arena, range.start).held().least).max(0)
    }

    fn node(&self, arena: &Arena, id: ExprId, of: impl Fn(ExprId) -> Bound) -> Bound {
        let place = |place| self.places.get(&place).copied().unwrap_or(Bound::any());
        match arena[id] {
            _ if arena.ty(id) == Type::Bool => Bound::new(0, 1),
            Expr::Const(value) => {
                let n = value.as_int();
                let (negative, positive) = (n == i64::MIN.into(), n == i64::MAX.into());
                let finite = if negative || positive { 0 } else { n };
                Bound {
                    infinities: Infinities { negative, positive },
                    ..Bound::new(finite, finite)
                }
            }
            Expr::Var(var) => place(Place::Var(var)),
            Expr::Load(buffer, _) => place(Place::Buffer(buffer)),
            Expr::Cast(_, a) => of(a),
            Expr::Select(_, a, b) => of(a).either(of(b)),
            Expr::Unary(UnaryOp::Neg, a) => of(a).negated(),
            Expr::Unary(UnaryOp::Abs, a) => Bound { least: 0, ..of(a).either(of(a).negated()) },
            Expr::Binary(op, a, b) => binary(op, of(a), of(b)),
            _ => Bound::any(),
        }
    }

    fn block(&mut self, arena: &Arena, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Let { var, value } => self.admit(Place::Var(*var), self.of(arena, *value)),
                Stmt::Store { buffer, value, .. } => {
                    self.admit(Place::Buffer(*buffer), self.of(arena, *value))
                }
                Stmt::Parallel(each) => self.enter(arena, each.range),
                Stmt::Fold(fold) => {
                    self.enter(arena, fold.range);
                    for state in &fold.states {
                        self.admit(Place::Var(state.var), self.of(arena, state.seed));
                    }
                }
                _ => {}
            }
            stmt.blocks().into_iter().for_each(|inner| self.block(arena, inner));
            if let Stmt::If { results, .. } = stmt {
                for join in results {
                    let either = self.of(arena, join.then).either(self.of(arena, join.otherwise));
                    self.admit(Place::Var(join.var), either);
                }
            }
            let Stmt::Fold(fold) = stmt else { continue };
            for &state in &fold.states {
                let bound = match Sum::recognise(arena, self, fold, state) {
                    Some(sum) => sum.bound(arena, self),
                    None => self.of(arena, state.next),
                };
                let infinities = self.of(arena, state.next).infinities.either(bound.infinities);
                self.admit(Place::Var(state.var), Bound { infinities, ..bound });
                self.admit(Place::Var(state.result), self.places[&Place::Var(state.var)]);
            }
        }
    }

    fn enter(&mut self, arena: &Arena, range: Range) {
        let bound = self.of(arena, range.start).either(self.of(arena, range.end));
        self.admit(Place::Var(range.index), bound);
    }

    fn admit(&mut self, place: Place, bound: Bound) {
        let before = self.places.get(&place).copied();
        let mut joined = before.map_or(bound, |before| before.either(bound)).held();
        if before == Some(joined) {
            return;
        }
        if self.round >= PATIENCE {
            joined = joined.either(Bound::any());
        }
        self.places.insert(place, joined);
        self.nodes.get_mut().clear();
        self.changed = true;
    }
}

fn binary(op: BinaryOp, a: Bound, b: Bound) -> Bound {
    match op {
        BinaryOp::Add => Bound { least: a.least + b.least, most: a.most + b.most, ..a.either(b) },
        BinaryOp::Sub => binary(BinaryOp::Add, a, b.negated()),
        BinaryOp::Mul => {
            let corners = [a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most];
            let infinities = a.infinities.either(b.infinities);
            let zero =
                Bound { infinities: infinities.either(infinities.negated()), ..Bound::new(0, 0) };
            corners.map(|n| Bound::new(n, n)).into_iter().fold(zero, Bound::either)
        }
        BinaryOp::Min => Bound { infinities: a.infinities.min(b.infinities), ..a.either(b) },
        BinaryOp::Max => Bound { infinities: a.infinities.max(b.infinities), ..a.either(b) },
        _ => Bound::any(),
    }
}
