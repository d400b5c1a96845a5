//! Bounds on the indices within a loop, as formulas that can be evaluated ahead of it.

use super::{Ranges, invariants};
use foldwork_ir::{
    Arena, BinaryOp, Expr, ExprId, Formula, Parallel, Range, Stmt, Type, UnaryOp, VarId,
    defined_in, each_stmt,
};
use std::collections::{HashMap, HashSet};

/// An expression with no formula of its own has its interval for bounds, if that is this short.
const SHORT_INTERVAL: i128 = 512;

/// A bound up to this is sure not to wrap, and so is the sum of a few.
pub(crate) const LARGEST: f64 = (1_i64 << 59) as f64;

/// A value is `slope * index + offset`, for some offset from `low` to `high`, which are `i64`s.
#[derive(Clone, Copy)]
pub(crate) struct Reach {
    pub(crate) slope: i64,
    pub(crate) low: ExprId,
    pub(crate) high: ExprId,
    /// Otherwise the value is that number wrapped into its type.
    pub(crate) exact: bool,
}

pub(crate) struct Bounds<'a> {
    pub(crate) arena: &'a mut Arena,
    pub(crate) ranges: &'a mut Ranges,
    /// All of the loop's, with the ends of an inner loop before its index.
    pub(crate) nodes: Vec<ExprId>,
    pub(crate) reaches: HashMap<ExprId, Reach>,
    index: VarId,
    fixed: HashSet<ExprId>,
    inner_loops: HashMap<VarId, Range>,
}

impl<'a> Bounds<'a> {
    pub(crate) fn new(arena: &'a mut Arena, ranges: &'a mut Ranges, each: &Parallel) -> Bounds<'a> {
        let (nodes, index) = (arena.nodes_in(&each.body), each.range.index);
        let mut inner = defined_in(&each.body);
        inner.insert(index);
        let fixed = invariants(arena, &nodes, &inner);
        let mut inner_loops = HashMap::new();
        each_stmt(&each.body, &mut |stmt| {
            if let Stmt::Fold(fold) = stmt {
                inner_loops.insert(fold.range.index, fold.range);
            }
        });
        Bounds { arena, ranges, nodes, reaches: HashMap::new(), index, fixed, inner_loops }
    }

    /// The nodes of the index's type that `roots` and the ends of inner loops are computed from, in order.
    pub(crate) fn sources(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        let ends = self.inner_loops.values().flat_map(|range| [range.start, range.end]);
        let is_other = |id| self.arena.ty(id) != self.arena[self.index].ty;
        let found: HashSet<ExprId> =
            self.arena.post_order(roots.into_iter().chain(ends), is_other).into_iter().collect();
        self.nodes.iter().copied().filter(|id| found.contains(id)).collect()
    }

    /// Finds the reach of `id` from those of its operands, or else, if allowed, from its interval.
    pub(crate) fn learn(&mut self, id: ExprId, by_interval: bool) {
        let (low, high) = self.ranges.of(self.arena, id).ends();
        let reach = self.derive(id).filter(|reach| reach.slope.abs() <= 1);
        let reach = reach.or_else(|| {
            let [least, greatest] = [low, high].map(|end| self.arena.constant(end as i64));
            (by_interval && high - low <= SHORT_INTERVAL).then_some(Reach {
                slope: 0,
                low: least,
                high: greatest,
                exact: true,
            })
        });
        self.reaches.extend(reach.map(|reach| (id, reach)));
    }

    /// The most that the offset can be from zero.
    pub(crate) fn size(&mut self, reach: Reach) -> f64 {
        let hull =
            self.ranges.of(self.arena, reach.low).hull(self.ranges.of(self.arena, reach.high));
        hull.ends().1.max(-hull.ends().0) as f64
    }

    fn derive(&mut self, id: ExprId) -> Option<Reach> {
        if self.fixed.contains(&id) {
            let value = self.arena.cast(Type::I64, id);
            return Some(Reach { slope: 0, low: value, high: value, exact: true });
        }
        let zero = self.arena.constant(0_i64);
        let zero = Reach { slope: 0, low: zero, high: zero, exact: true };
        let of = |operand| self.reaches.get(&operand).copied();
        let reach = match self.arena[id] {
            Expr::Var(var) if var == self.index => return Some(Reach { slope: 1, ..zero }),
            Expr::Var(var) => {
                let range = self.inner_loops.get(&var)?;
                let (start, end) = (of(range.start)?, of(range.end)?);
                let high = (Formula::new(self.arena).term(end.high) - 1).id;
                return are_alike(start, end).then_some(Reach { high, ..start });
            }
            Expr::Unary(UnaryOp::Neg, a) => self.combine(BinaryOp::Sub, zero, of(a)?)?,
            Expr::Binary(op, a, b) => self.combine(op, of(a)?, of(b)?)?,
            _ => return None,
        };
        let is_small = self.ranges.of(self.arena, id).is_bounded() && self.size(reach) < LARGEST;
        Some(Reach { exact: reach.exact && is_small, ..reach })
    }

    fn combine(&mut self, op: BinaryOp, a: Reach, b: Reach) -> Option<Reach> {
        let may_multiply = a.slope == 0 && b.slope == 0 && self.size(a) * self.size(b) < LARGEST;
        let formula = Formula::new(self.arena);
        let apply = |x, y| formula.term(x).binary(op, y);
        let (slope, low, high) = match op {
            BinaryOp::Add => (a.slope + b.slope, apply(a.low, b.low), apply(a.high, b.high)),
            BinaryOp::Sub => (a.slope - b.slope, apply(a.low, b.high), apply(a.high, b.low)),
            BinaryOp::Min | BinaryOp::Max if are_alike(a, b) => {
                (a.slope, apply(a.low, b.low), apply(a.high, b.high))
            }
            BinaryOp::Mul if may_multiply => {
                let [[p, q], [r, s]] =
                    [a.low, a.high].map(|x| [b.low, b.high].map(|y| apply(x, y)));
                (0, p.min(q).min(r.min(s)), p.max(q).max(r.max(s)))
            }
            _ => return None,
        };
        Some(Reach { slope, low: low.id, high: high.id, exact: a.exact && b.exact })
    }
}

fn are_alike(a: Reach, b: Reach) -> bool {
    a.exact && b.exact && a.slope == b.slope
}
