//! The part of a parallel loop where no index needs clamping.

use super::bounds::{Bounds, LARGEST, Reach};
use super::{Ranges, Varying};
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Formula, Parallel, Type};
use std::collections::HashMap;

/// From `start` to just before `end`, `each` does just what the loop itself does.
pub struct Interior {
    /// An `i64` that can be evaluated ahead of the loop, as can `end`. It may be past `end`.
    pub start: ExprId,
    pub end: ExprId,
    /// The loop, with the same range and the same variables, and fewer clamps.
    pub each: Parallel,
}

impl Interior {
    /// `None` if the loop has no clamp that would go.
    pub fn of(arena: &mut Arena, ranges: &mut Ranges, each: &Parallel) -> Option<Interior> {
        let varying = Varying::new(arena, each);
        let [start, end] = limits(arena, arena[each.range.index].ty);
        let bounds = Bounds::new(arena, ranges, each);
        let mut search =
            Search { bounds, start, end, decided: HashMap::new(), sides: HashMap::new() };
        let indices =
            search.bounds.arena.loads(&search.bounds.nodes).into_iter().map(|load| load.1);
        for id in search.bounds.sources(indices) {
            if search.clamp(id).is_none() {
                // A varying offset leaves a gather, clamped or not.
                search.bounds.learn(id, !varying.has(id));
            }
        }
        for id in search.bounds.nodes.clone() {
            search.test(id);
        }
        let Search { bounds: Bounds { arena, nodes, .. }, start, end, decided, .. } = search;
        let mut done = HashMap::new();
        for id in nodes {
            if let Some(&value) = decided.get(&id) {
                let value = arena.replace(value, &mut done);
                done.insert(id, value);
            }
        }
        let mut each = each.clone();
        arena.replace_in(&mut each.body, &mut done);
        (!decided.is_empty()).then_some(Interior { start, end, each })
    }
}

/// The least and the greatest index of this type that a bound may be added to, as `i64`s.
fn limits(arena: &mut Arena, ty: Type) -> [ExprId; 2] {
    let (least, greatest) = ty.int_range();
    [least, greatest].map(|n| arena.constant(n.clamp(-1 << 62, 1 << 62) as i64))
}

struct Search<'a> {
    bounds: Bounds<'a>,
    start: ExprId,
    end: ExprId,
    /// What nodes become in the interior.
    decided: HashMap<ExprId, ExprId>,
    /// For each clamped value, how it compares with the limits that it never passes.
    sides: HashMap<ExprId, Vec<(CompareOp, ExprId, ExprId)>>,
}

impl Search<'_> {
    /// Narrows the interior to where `id`, if it is a clamp, leaves its operand as it is.
    fn clamp(&mut self, id: ExprId) -> Option<()> {
        let Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) = self.bounds.arena[id] else {
            return None;
        };
        let reach = |operand| self.bounds.reaches.get(&operand).copied();
        let (value, limit) = if reach(a)?.slope == 0 { (b, a) } else { (a, b) };
        let moving = reach(value).filter(|reach| reach.slope != 0)?;
        let fixed = reach(limit).filter(|reach| reach.slope == 0 && reach.exact)?;
        if self.bounds.size(moving).max(self.bounds.size(fixed)) >= LARGEST {
            return None;
        }
        let (mut least, mut greatest) = (None, None);
        if !moving.exact {
            [least, greatest] = limits(self.bounds.arena, self.bounds.arena.ty(id)).map(Some);
        }
        if op == BinaryOp::Max {
            least = Some(fixed.high);
        } else {
            greatest = Some(fixed.low);
        }
        self.keep_within(moving, least, greatest);
        let value = self.decided.get(&value).copied().unwrap_or(value);
        let known = self.implied(op, value, limit);
        self.sides.entry(value).or_default().extend(known);
        self.decided.insert(id, value);
        self.bounds.reaches.insert(id, Reach { exact: true, ..moving });
        Some(())
    }

    fn keep_within(&mut self, reach: Reach, least: Option<ExprId>, greatest: Option<ExprId>) {
        let formula = Formula::new(self.bounds.arena);
        let least = least.map(|least| formula.term(least) - reach.low);
        let greatest = greatest.map(|greatest| formula.term(greatest) - reach.high);
        let (first, last) = match reach.slope {
            1 => (least, greatest),
            _ => (greatest.map(|n| -n), least.map(|n| -n)),
        };
        self.start = first.map_or(self.start, |first| first.max(self.start).id);
        self.end = last.map_or(self.end, |last| (last + 1).min(self.end).id);
    }

    /// Comparisons that hold where clamping `value` at `limit` does nothing.
    fn implied(
        &mut self,
        op: BinaryOp,
        value: ExprId,
        limit: ExprId,
    ) -> Vec<(CompareOp, ExprId, ExprId)> {
        if op == BinaryOp::Max {
            return vec![(CompareOp::Le, limit, value)];
        }
        let extent = (Formula::new(self.bounds.arena).term(limit) + 1).id;
        let limits = self.bounds.ranges.of(self.bounds.arena, limit);
        let may_wrap = limits.high() == limits.ty().int_range().1;
        let below = (!may_wrap).then_some((CompareOp::Lt, value, extent));
        below.into_iter().chain([(CompareOp::Le, value, limit)]).collect()
    }

    /// Decides `id` if it asks whether a clamped value is inside, as a border's colour does.
    fn test(&mut self, id: ExprId) {
        let Expr::Compare(op, a, b) = self.bounds.arena[id] else { return };
        let mut known = [a, b].into_iter().filter_map(|side| self.sides.get(&side)).flatten();
        if known.any(|&holds| holds == (op, a, b)) {
            self.decided.insert(id, self.bounds.arena.constant(true));
        }
    }
}
