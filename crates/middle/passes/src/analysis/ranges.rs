//! The interval of every expression of a kernel.
//!
//! A variable has one definition, so an interval holds wherever the expression is evaluated. The
//! kernel's requirements are taken for granted, and so is that it reads only what it has written.

use super::{Affine, Interval};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Fold, Kernel, Range, Role, State, Stmt,
    Type, UnaryOp, Value, VarId, each_stmt,
};
use std::cmp::Ordering;
use std::collections::HashMap;

/// How many operations of a step are searched for its state.
const STEP_BUDGET: usize = 64;

#[derive(Default)]
pub struct Ranges {
    known: HashMap<ExprId, Interval>,
    vars: HashMap<VarId, Interval>,
    /// What a buffer has been given so far, and how many stores to it are yet to be seen.
    stored: HashMap<BufferId, (Option<Interval>, usize)>,
    /// For a fold's result: its seed, and what all the steps together make of that.
    results: HashMap<VarId, (ExprId, Change)>,
}

/// A new value is either the old one plus something within `gain`, or within `other`.
#[derive(Clone, Copy)]
struct Change {
    gain: Option<(i128, i128)>,
    other: Option<Interval>,
}

impl Change {
    fn or(self, that: Change) -> Change {
        let gains = self.gain.into_iter().chain(that.gain);
        Change {
            gain: gains.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            other: self.other.into_iter().chain(that.other).reduce(Interval::hull),
        }
    }

    fn plus(self, ty: Type, (low, high): (i128, i128)) -> Change {
        let moved = |(a, b): (i128, i128)| (a.saturating_add(low), b.saturating_add(high));
        let other = self.other.map(|other| match (low, high) {
            (0, 0) => other,
            _ => Interval::ints(ty, moved(other.ends()).0, moved(other.ends()).1),
        });
        Change { gain: self.gain.map(moved), other }
    }
}

impl Ranges {
    pub fn new(kernel: &Kernel) -> Ranges {
        Ranges::given(kernel, [])
    }

    /// For the calls in which some parameters have these values.
    pub fn given(kernel: &Kernel, params: impl IntoIterator<Item = (VarId, Value)>) -> Ranges {
        let mut ranges = Ranges::on_entry(kernel);
        ranges.vars.extend(params.into_iter().map(|(var, value)| (var, Interval::point(value))));
        each_stmt(&kernel.body, &mut |stmt| {
            if let Stmt::Store { buffer, .. } = stmt {
                ranges.stored.entry(*buffer).or_default().1 += 1;
            }
        });
        ranges.block(&kernel.arena, &kernel.body);
        ranges
    }

    /// From the requirements alone, for a pass that [assumes](Ranges::assume) the rest as it goes.
    pub(crate) fn on_entry(kernel: &Kernel) -> Ranges {
        let mut ranges = Ranges::default();
        kernel
            .requires
            .iter()
            .for_each(|required| ranges.require(&kernel.arena, required.condition));
        ranges
    }

    pub(crate) fn assume(&mut self, id: ExprId, interval: Interval) {
        self.known.insert(id, interval);
    }

    /// Takes it that a buffer is written no more, and holds only such values.
    pub(crate) fn assume_contents(&mut self, buffer: BufferId, interval: Interval) {
        self.stored.insert(buffer, (Some(interval), 0));
    }

    /// It also serves expressions that were made after the analysis.
    pub fn of(&mut self, arena: &Arena, root: ExprId) -> Interval {
        if let Some(&interval) = self.known.get(&root) {
            return interval;
        }
        for id in arena.post_order([root], |id| self.known.contains_key(&id)) {
            let interval = self.node(arena, id);
            self.known.insert(id, interval);
        }
        self.known[&root]
    }

    /// False if a float is surely never -0.
    pub fn may_be_negative_zero(&mut self, arena: &Arena, mut id: ExprId) -> bool {
        while self.of(arena, id).contains(Value::float(arena.ty(id), 0.0)) {
            match arena[id] {
                Expr::Const(zero) => return zero.bits() != 0,
                Expr::Cast(_, from) => return arena.ty(from).is_float(),
                Expr::Unary(UnaryOp::Abs, _) => return false,
                Expr::Binary(BinaryOp::Mul, a, b) if a == b => return false,
                Expr::Unary(UnaryOp::Sqrt, a)
                | Expr::Binary(BinaryOp::Add | BinaryOp::Sub, a, _) => id = a,
                // A negative number could round to -0.
                Expr::Binary(BinaryOp::Mul | BinaryOp::Div, a, b)
                    if self.of(arena, a).is_within(0.0, f64::INFINITY)
                        && self.of(arena, b).is_within(f64::MIN_POSITIVE, f64::INFINITY) =>
                {
                    id = a
                }
                _ => return true,
            }
        }
        false
    }

    /// Of every value that the kernel stores in a buffer of its own.
    pub(crate) fn of_buffer(&self, arena: &Arena, buffer: BufferId) -> Interval {
        match self.stored.get(&buffer) {
            Some(&(Some(interval), 0)) if arena[buffer].role == Role::Temp => interval,
            _ => Interval::everything(arena[buffer].ty),
        }
    }

    /// The most steps that a loop can take.
    pub fn most_steps(&mut self, arena: &Arena, range: Range) -> i128 {
        let (start, end) = (self.of(arena, range.start), self.of(arena, range.end));
        let mut most = end.high() - start.low();
        // In `x - r..x + r` the intervals of the ends say little, but `x` cancels.
        let (low, high) =
            Affine::sum(arena, &[(range.end, 1), (range.start, -1)]).ends(arena, self);
        if end.binary(BinaryOp::Sub, start).is_bounded()
            && Interval::ints(end.ty(), low, high).is_bounded()
        {
            most = most.min(high);
        }
        most.max(0)
    }

    /// Of a loop's index.
    pub(crate) fn of_index(&mut self, arena: &Arena, start: ExprId, end: ExprId) -> Interval {
        let first = self.of(arena, start).low();
        Interval::ints(arena.ty(start), first, first.max(self.of(arena, end).high() - 1))
    }

    fn of_var(&self, arena: &Arena, var: VarId) -> Interval {
        self.vars.get(&var).copied().unwrap_or_else(|| Interval::everything(arena[var].ty))
    }

    fn require(&mut self, arena: &Arena, condition: ExprId) {
        let mut conditions = vec![condition];
        while let Some(condition) = conditions.pop() {
            match arena[condition] {
                Expr::Binary(BinaryOp::And, p, q) => conditions.extend([p, q]),
                Expr::Compare(CompareOp::Le | CompareOp::Lt, a, b) => {
                    for (x, side, limit) in [(a, Ordering::Less, b), (b, Ordering::Greater, a)] {
                        if let (Expr::Var(var), Some(limit)) = (arena[x], arena.as_const(limit)) {
                            let left =
                                self.of_var(arena, var).limited(side, Interval::point(limit));
                            self.vars.insert(var, left);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn block(&mut self, arena: &Arena, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Let { var, value } => {
                    let interval = self.of(arena, *value);
                    self.vars.insert(*var, interval);
                }
                Stmt::Store { buffer, value, .. } => {
                    let interval = self.of(arena, *value);
                    let (held, unseen) = self.stored[buffer];
                    let held = held.map_or(interval, |held| held.hull(interval));
                    self.stored.insert(*buffer, (Some(held), unseen - 1));
                }
                _ => {}
            }
            if let Some(Range { index, start, end }) = stmt.range() {
                let interval = self.of_index(arena, start, end);
                self.vars.insert(index, interval);
            }
            stmt.blocks().into_iter().for_each(|inner| self.block(arena, inner));
            match stmt {
                Stmt::Fold(fold) => {
                    fold.states.iter().for_each(|state| self.result(arena, fold, state))
                }
                Stmt::If { results, .. } => results.iter().for_each(|join| {
                    let interval = self.of(arena, join.then).hull(self.of(arena, join.otherwise));
                    self.vars.insert(join.var, interval);
                }),
                _ => {}
            }
        }
    }

    /// Nothing is known of a state within its fold, but its result follows from how a step changes it.
    fn result(&mut self, arena: &Arena, fold: &Fold, state: &State) {
        if fold.regroups(arena) || fold.merges.iter().any(|merge| !merge.exact) {
            return;
        }
        let (ty, steps) = (arena[state.var].ty, self.most_steps(arena, fold.range));
        let step = self.change(arena, state.next, state.var, &mut { STEP_BUDGET });
        let (low, high) = step.gain.unwrap_or_default();
        let gain = (low.min(0).saturating_mul(steps), high.max(0).saturating_mul(steps));
        let all = Change { gain: Some((0, 0)), other: step.other }.plus(ty, gain);
        self.results.insert(state.result, (state.seed, all));
        let seed = Change { gain: None, other: Some(self.of(arena, state.seed)) };
        let after = seed.plus(ty, gain).or(all).other;
        self.vars.extend(after.map(|interval| (state.result, interval)));
    }

    fn change(&mut self, arena: &Arena, id: ExprId, state: VarId, budget: &mut usize) -> Change {
        let (ty, whole) = (arena.ty(id), Change { gain: None, other: Some(self.of(arena, id)) });
        let Some(left) = budget.checked_sub(1) else { return whole };
        *budget = left;
        let change = match arena[id] {
            Expr::Var(var) if var == state => Change { gain: Some((0, 0)), other: None },
            Expr::Var(var) => match self.results.get(&var).copied() {
                Some((seed, all)) => {
                    let seed = self.change(arena, seed, state, budget);
                    seed.plus(ty, all.gain.unwrap_or_default()).or(Change { gain: None, ..all })
                }
                None => whole,
            },
            Expr::Select(_, a, b) | Expr::Binary(BinaryOp::Min | BinaryOp::Max, a, b) => {
                self.change(arena, a, state, budget).or(self.change(arena, b, state, budget))
            }
            Expr::Binary(BinaryOp::Add, a, b) if ty.is_int() => {
                let (a, b) = if arena[b] == Expr::Var(state) { (b, a) } else { (a, b) };
                self.change(arena, a, state, budget).plus(ty, self.of(arena, b).ends())
            }
            _ => whole,
        };
        if change.gain.is_some() { change } else { whole }
    }

    fn node(&self, arena: &Arena, id: ExprId) -> Interval {
        let of = |operand| self.known[&operand];
        match arena[id] {
            Expr::Const(value) => Interval::point(value),
            Expr::Var(var) => self.of_var(arena, var),
            Expr::Load(buffer, index) => match &arena[buffer].role {
                Role::Table(values) => {
                    let (first, last) = of(index).ends();
                    let last = usize::try_from(last).unwrap_or(0).saturating_add(1);
                    let reached = values.iter().take(last).skip(first.max(0) as usize);
                    let hull = reached.map(|&value| Interval::point(value)).reduce(Interval::hull);
                    hull.unwrap_or_else(|| Interval::everything(arena.ty(id)))
                }
                _ => self.of_buffer(arena, buffer),
            },
            Expr::Subscript(outer, extent, inner) => {
                of(outer).binary(BinaryOp::Mul, of(extent)).binary(BinaryOp::Add, of(inner))
            }
            Expr::Unary(op, a) => of(a).unary(op),
            Expr::Binary(BinaryOp::Mul, a, b) if a == b => of(a).square(),
            Expr::Binary(BinaryOp::Sub, a, b)
                if let Expr::Unary(op @ (UnaryOp::Floor | UnaryOp::Trunc), whole) = arena[b]
                    && whole == a =>
            {
                of(a).fraction(op)
            }
            Expr::Binary(op, a, b) => of(a).binary(op, of(b)),
            Expr::Compare(op, a, b) if a == b && !of(a).may_be_nan() => {
                Interval::point(op.holds(Some(Ordering::Equal)).into())
            }
            Expr::Compare(op, a, b) => of(a).compare(op, of(b)),
            Expr::Select(c, a, b) => match of(c).only() {
                Some(truth) => of(if truth.is_true() { a } else { b }),
                None => self.arm(arena, c, true, a).hull(self.arm(arena, c, false, b)),
            },
            Expr::Cast(to, a) => of(a).cast(to),
            Expr::Bitcast(..) | Expr::VScale => Interval::everything(arena.ty(id)),
        }
    }

    /// The interval of `arm` where `condition` has this truth.
    fn arm(&self, arena: &Arena, condition: ExprId, truth: bool, arm: ExprId) -> Interval {
        let whole = self.known[&arm];
        let Expr::Compare(CompareOp::Lt | CompareOp::Le, a, b) = arena[condition] else {
            return whole;
        };
        let (lesser, greater) = if truth { (a, b) } else { (b, a) };
        let (side, limit) = match arm {
            _ if arm == lesser => (Ordering::Less, self.known[&greater]),
            _ if arm == greater => (Ordering::Greater, self.known[&lesser]),
            _ => return whole,
        };
        if limit.may_be_nan() && !truth { whole } else { whole.limited(side, limit) }
    }
}
