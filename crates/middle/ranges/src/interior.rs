//! The part of a parallel loop where no index needs clamping.

use crate::bounds::{Bounds, Span};
use crate::{Ranges, Varying, loads};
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
        if arena[each.range.index].ty != Type::I32 {
            return None;
        }
        let varying = Varying::new(arena, each);
        let [start, end] = [i32::MIN, i32::MAX].map(|n| arena.constant(i64::from(n)));
        let bounds = Bounds::new(arena, ranges, each);
        let mut search =
            Search { bounds, start, end, decided: HashMap::new(), sides: HashMap::new() };
        let indices =
            loads(search.bounds.arena, &search.bounds.nodes).into_iter().map(|load| load.1);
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
                let value = arena.rewrite(value, &mut done, &mut |_, _| None);
                done.insert(id, value);
            }
        }
        let mut each = each.clone();
        arena.rewrite_block(&mut each.body, &mut done, &mut |_, _| None);
        (!decided.is_empty()).then_some(Interior { start, end, each })
    }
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
        let span = |operand| self.bounds.spans.get(&operand).copied();
        let (value, limit) = if span(a)?.slope == 0 { (b, a) } else { (a, b) };
        let moving = span(value).filter(|span| span.slope != 0)?;
        let fixed = span(limit).filter(|span| span.slope == 0 && span.exact)?;
        let (mut least, mut greatest) = (None, None);
        if !moving.exact {
            [least, greatest] =
                [i32::MIN, i32::MAX].map(|n| Some(self.bounds.arena.constant(i64::from(n))));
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
        self.bounds.spans.insert(id, Span { exact: true, ..moving });
        Some(())
    }

    fn keep_within(&mut self, span: Span, least: Option<ExprId>, greatest: Option<ExprId>) {
        let formula = Formula::new(self.bounds.arena);
        let least = least.map(|least| formula.term(least) - span.low);
        let greatest = greatest.map(|greatest| formula.term(greatest) - span.high);
        let (first, last) = match span.slope {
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
        let may_wrap = self.bounds.ranges.of(self.bounds.arena, limit).ends().1 == i32::MAX.into();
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
