//! The statements of a parallel loop, for all lanes at once. Each function gives up, with `None`, at
//! anything that the lanes cannot do together.

use super::transposed::Squares;
use crate::expr::{Stride, Val};
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::scalar_type;
use crate::reduction;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Fold, Formula, Join, Order, Parallel, Role,
    Stmt, Type, VarId, each_stmt,
};
use foldwork_passes::analysis::constant_stride;
use foldwork_passes::analysis::{Varying, accesses};
use foldwork_passes::is_brief;
use std::collections::{HashMap, HashSet};

/// The most elements that each lane may have to itself. All are on the stack, a vector for each.
const MOST_PRIVATE: i64 = 4096;

/// An arm of no more nodes costs less than a test of whether any lane takes it.
const LIGHT_ARM: usize = 32;

pub(super) struct Body<'p> {
    each: &'p Parallel,
    varying: Varying,
    unread: HashSet<BufferId>,
    /// The images in memory that it uses, with the lengths of their rows. A processor does not
    /// foresee the accesses of a short loop within each pixel, nor of one that takes turns with others.
    images: HashMap<BufferId, ExprId>,
    /// Only then may lanes have buffers of their own, or take different numbers of steps.
    is_irregular: bool,
}

impl<'p> Body<'p> {
    pub(super) fn new(arena: &Arena, each: &'p Parallel, is_irregular: bool) -> Body<'p> {
        let mut unread: HashSet<BufferId> = each.body.iter().flat_map(Stmt::writes).collect();
        for (buffer, _) in arena.loads(&arena.nodes_in(&each.body)) {
            unread.remove(&buffer);
        }
        let images =
            accesses(arena, &each.body).into_iter().filter_map(
                |(id, _)| match arena[id].shape[..] {
                    [_, row]
                        if is_irregular && matches!(arena[id].role, Role::Input | Role::Output) =>
                    {
                        Some((id, row))
                    }
                    _ => None,
                },
            );
        Body {
            each,
            varying: Varying::new(arena, each),
            unread,
            images: images.collect(),
            is_irregular,
        }
    }

    /// A whole vector of iterations from `first` on.
    pub(super) fn whole(&self, function: &mut Function, first: &str) -> Option<()> {
        function.at_lanes(self.each.range.index, first);
        self.write(function)
    }

    /// The `n`th such vector.
    pub(super) fn nth(&self, function: &mut Function, first: &str, n: usize) -> Option<()> {
        function.at_nth_lanes(self.each.range.index, first, n);
        self.write(function)
    }

    /// A vector of them from `first` on, but none from `end` on.
    pub(super) fn partial(&self, function: &mut Function, first: &str, end: &str) -> Option<()> {
        function.at_lanes_until(self.each.range.index, first, end);
        self.write(function)
    }

    /// The same, for a body that [`Body::is_contiguous`].
    pub(super) fn some(&self, function: &mut Function, first: &str, end: &str) -> Option<()> {
        function.at_some_lanes(self.each.range.index, first, &format!("{end} - {first}"));
        self.write(function)
    }

    /// Whether neighbouring iterations store to neighbouring elements, and load those or the same one.
    pub(super) fn is_contiguous(&self, arena: &mut Arena) -> bool {
        let own = self.each.range.index;
        accesses(arena, &self.each.body).into_iter().all(|(buffer, index)| {
            let least =
                i64::from(self.each.body.iter().any(|stmt| stmt.writes().contains(&buffer)));
            constant_stride(arena, index, own).is_some_and(|stride| (least..=1).contains(&stride))
                && !arena.uses(index, |var| var != own && self.varying.has_var(var))
        })
    }

    fn write(&self, function: &mut Function) -> Option<()> {
        function.lanes.written = self.each.body.iter().flat_map(Stmt::writes).collect();
        function.lanes.unread = self.unread.clone();
        function.lanes.fetched = self.images.clone();
        self.block(function, &self.each.body)
    }

    fn block(&self, function: &mut Function, stmts: &[Stmt]) -> Option<()> {
        stmts.iter().try_for_each(|stmt| self.stmt(function, stmt))
    }

    fn stmt(&self, function: &mut Function, stmt: &Stmt) -> Option<()> {
        match *stmt {
            Stmt::Let { var, value } => {
                let value = function.value(value);
                function.bound.insert(var, value);
            }
            Stmt::Alloc(buffer) if self.is_irregular => allocate(function, buffer)?,
            // Each lane would gather and scatter its update of a table, which is slower than no lanes.
            Stmt::Store { buffer, index, .. } if self.is_scattered(function, buffer, index) => {
                return None;
            }
            Stmt::Store { buffer, index, value }
                if function.lanes.active.is_none()
                    || function.lanes.private.contains(&buffer)
                    || matches!(
                        function.value(index),
                        Val::Ramp { stride: Stride::Known(1), .. }
                    ) =>
            {
                function.store(buffer, index, value);
            }
            Stmt::Sort { buffer, start, stride, count }
                if function.lanes.private.contains(&buffer) =>
            {
                let (ty, lanes) = (function.unit.arena[buffer].ty, lanes(function.width));
                let (name, start) = (function.unit.buffer(buffer), function.uniform(start)?);
                let first = format!("({} *)({name} + {start}) + lane", scalar_type(ty));
                let call = function.scalar_call(
                    "sort",
                    ty,
                    &[&first, &format!("{stride} * {lanes}, {count}")],
                );
                function.each_lane(&format!("{call};"));
                function.values.forget_loads();
            }
            Stmt::If { condition, ref then, ref otherwise, ref results } => {
                let Some(condition) = function.uniform(condition) else {
                    return self.masked(function, condition, [then, otherwise], results);
                };
                for join in results {
                    let zero = function.unit.arena.int(function.unit.arena[join.var].ty, 0);
                    self.declare(function, join.var, [zero, join.then]);
                }
                let mut done = [None; 2];
                for (holds, head, arm) in
                    [(true, &*format!("if ({condition})"), then), (false, "else", otherwise)]
                {
                    function.braces(head, |function| {
                        done[usize::from(holds)] = self.block(function, arm).map(|()| {
                            results
                                .iter()
                                .for_each(|join| self.assign(function, join.var, join.value(holds)))
                        });
                    });
                }
                done[0].and(done[1])?;
            }
            Stmt::Fold(ref fold)
                if !reduction::suits(&function.unit.arena, fold)
                    && fold.exit.is_none()
                    && fold.merges.is_empty() =>
            {
                for state in &fold.states {
                    self.declare(function, state.result, [state.seed, state.next]);
                }
                self.fold(function, stmt, fold)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// A branch on which the lanes differ. Each arm runs in turn, and touches memory only for its own lanes.
    fn masked(
        &self,
        function: &mut Function,
        condition: ExprId,
        arms: [&Block; 2],
        results: &[Join],
    ) -> Option<()> {
        let Val::Mask(mask, ty) = function.value(condition) else { return None };
        // A store may change what the condition has loaded.
        let (vector, holds) =
            (function.vector_type(ty), function.unit.arena.new_var("holds", Type::Bool));
        let mask = function.temp(&vector, mask);
        function.bound.insert(holds, Val::Mask(mask, ty));
        for join in results {
            let zero = function.unit.arena.int(function.unit.arena[join.var].ty, 0);
            self.varying.has_var(join.var).then_some(())?;
            self.declare(function, join.var, [zero, condition]);
        }
        for (is_then, arm) in [true, false].into_iter().zip(arms) {
            let formula = Formula::new(&mut function.unit.arena);
            let own = if is_then { formula.var(holds) } else { !formula.var(holds) };
            let active = function.lanes.active.map_or(own, |outer| own & outer).id;
            let values = Vec::from_iter(results.iter().map(|join| join.value(is_then)));
            let may_idle = self.may_idle(&mut function.unit.arena, arm, &values)?;
            let mut done = None;
            function.braces("", |function| {
                function.lanes.active = Some(active);
                let mut head = String::new();
                if !may_idle {
                    let mask = function.running(ty);
                    head = format!("if ({})", function.vector_call("any", ty, &[&mask]));
                }
                function.braces(head, |function| {
                    done = self.block(function, arm);
                    for (join, &value) in results.iter().zip(&values).filter(|_| done.is_some()) {
                        let held = function.unit.arena.var(join.var);
                        let value = if is_then {
                            value
                        } else {
                            function.unit.arena.select(active, value, held)
                        };
                        self.assign(function, join.var, value);
                    }
                });
            });
            done?;
        }
        Some(())
    }

    /// Whether an arm that yields `values` may as well run when no lane takes it. It is `None` if the
    /// arm has a loop, or goes through memory unevenly.
    fn may_idle(&self, arena: &mut Arena, arm: &Block, values: &[ExprId]) -> Option<bool> {
        let mut is_plain = true;
        each_stmt(arm, &mut |stmt| {
            is_plain &= matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. } | Stmt::If { .. })
        });
        let (own, nodes) =
            (self.each.range.index, [arena.nodes_in(arm), arena.nodes(values.to_vec())].concat());
        let mut are_all_masked = true;
        for (_, index) in arena.loads(&nodes) {
            let stride = constant_stride(arena, index, own)?;
            is_plain &= (0..=1).contains(&stride)
                && !arena.uses(index, |var| var != own && self.varying.has_var(var));
            are_all_masked &= stride == 1;
        }
        is_plain.then_some(are_all_masked && nodes.len() <= LIGHT_ARM)
    }

    fn is_scattered(&self, function: &Function, buffer: BufferId, index: ExprId) -> bool {
        let arena = &function.unit.arena;
        let is_datum = |&(_, position): &(BufferId, ExprId)| self.varying.has(position);
        !self.unread.contains(&buffer)
            && !function.lanes.private.contains(&buffer)
            && arena.loads(&arena.nodes([index])).iter().any(is_datum)
    }

    /// Declares a variable that is set more than once: a result, which holds a state from step to step.
    fn declare(&self, function: &mut Function, var: VarId, [first, later]: [ExprId; 2]) {
        if !self.varying.has_var(var) {
            let first = function.scalar(first);
            return function.declare(var, "", &first);
        }
        let (name, ty) = (function.unit.var(var), function.unit.arena.ty(first));
        let (ty, first, value) = if ty == Type::Bool {
            let ty = self.mask_type(&function.unit.arena, later);
            (ty, function.mask(first, ty), Val::Mask(name.clone(), ty))
        } else {
            (ty, function.vector(first), Val::Vector(name.clone()))
        };
        let vector = function.vector_type(ty);
        function.line(format!("{vector} {name} = {first};"));
        function.bound.insert(var, value);
    }

    /// That of the widest comparison that the lanes make for a truth value.
    fn mask_type(&self, arena: &Arena, root: ExprId) -> Type {
        let varying = arena.dependents(&arena.nodes([root]), |var| self.varying.has_var(var));
        let compared = varying.into_iter().filter_map(|id| match arena[id] {
            Expr::Compare(_, a, _) => Some(arena.ty(a).signed()),
            _ => None,
        });
        compared.max_by_key(|ty| ty.bytes()).unwrap_or(Type::I8)
    }

    fn assign(&self, function: &mut Function, var: VarId, value: ExprId) {
        let value = match function.bound.get(&var) {
            _ if !self.varying.has_var(var) => function.scalar(value),
            Some(&Val::Mask(_, ty)) => function.mask(value, ty),
            _ => function.vector(value),
        };
        function.line(format!("{} = {value};", function.unit.var(var)));
    }

    fn fold(&self, function: &mut Function, stmt: &Stmt, fold: &Fold) -> Option<()> {
        let range = fold.range;
        let ends = [range.start, range.end].map(|end| function.value(end));
        let never_wrap =
            [range.start, range.end].iter().all(|&end| function.unit.interval(end).is_bounded());
        if !stmt.writes().is_empty() {
            function.values.forget_loads();
        }
        let mut done = None;
        match ends {
            [Val::Scalar(start), Val::Scalar(end)] => {
                let squares = (!self.is_irregular)
                    .then(|| Squares::of(function, fold, self.each.range.index, &self.unread));
                let rest = squares.flatten().map(|squares| {
                    squares.run(function, [&start, &end], |function| _ = self.step(function, fold))
                });
                if is_brief(&function.unit.arena, fold) && rest.is_none() && !self.is_irregular {
                    function.line("FW_UNROLL");
                }
                function.count(range.index, &rest.unwrap_or(start), &end, |function| {
                    done = self.step(function, fold)
                });
            }
            [
                Val::Ramp { first: start, stride: Stride::Known(a) },
                Val::Ramp { first: end, stride: Stride::Known(b) },
            ] if a == b && never_wrap && self.is_irregular => {
                function.count(range.index, &start, &end, |function| {
                    let first = function.unit.var(range.index);
                    function
                        .bound
                        .insert(range.index, Val::Ramp { first, stride: Stride::Known(a) });
                    done = self.step(function, fold);
                });
            }
            _ if self.is_irregular => done = self.uneven(function, fold, ends),
            _ => {}
        }
        done
    }

    /// Each lane counts from its own start, and idles once it has reached its own end.
    fn uneven(&self, function: &mut Function, fold: &Fold, [start, end]: [Val; 2]) -> Option<()> {
        let arena = &mut function.unit.arena;
        let ty = arena[fold.range.index].ty;
        let [first, limit, taken] = ["first", "limit", "taken"].map(|name| arena.new_var(name, ty));
        let [ran, runs] = ["ran", "runs"].map(|name| arena.new_var(name, Type::Bool));
        let formula = Formula::new(arena);
        let index = formula.var(first) + formula.var(taken);
        let goes_on = (formula.var(ran) & index.lt(formula.var(limit))).id;
        let (index, active) = (index.id, formula.var(runs).id);
        let outer = function.lanes.active.unwrap_or(formula.constant(true).id);

        let (vector, mask) = (function.vector_type(Type::I32), function.mask(outer, Type::I32));
        let (live, counter) = (function.unit.var(runs), function.unit.var(taken));
        function.line(format!("{vector} {live} = {mask};"));
        function.bound.extend([(first, start), (limit, end)]);
        function.bound.extend([ran, runs].map(|var| (var, Val::Mask(live.clone(), Type::I32))));
        let more = function.scalar_binary(BinaryOp::Add, ty, &counter, "1");
        let mut done = None;
        function.braces(
            format!("for ({} {counter} = 0;; {counter} = {more})", scalar_type(ty)),
            |function| {
                let (goes_on, index) = (function.mask(goes_on, Type::I32), function.value(index));
                let any = function.vector_call("any", Type::I32, &[&live]);
                function.line(format!("{live} = {goes_on};"));
                function.line(format!("if (!{any}) break;"));
                function.bound.insert(fold.range.index, index);
                function.lanes.active = Some(active);
                done = self.step_where(function, fold, Some(active));
            },
        );
        done
    }

    fn step(&self, function: &mut Function, fold: &Fold) -> Option<()> {
        self.step_where(function, fold, None)
    }

    /// One step, which leaves the states as they are in lanes that are not `taking` it.
    fn step_where(
        &self,
        function: &mut Function,
        fold: &Fold,
        taking: Option<ExprId>,
    ) -> Option<()> {
        for state in &fold.states {
            let (ty, held) = (function.unit.arena.ty(state.seed), function.unit.var(state.result));
            if self.varying.has_var(state.var) {
                let before = match function.bound.get(&state.result) {
                    Some(&Val::Mask(_, ty)) => {
                        let vector = function.vector_type(ty);
                        Val::Mask(function.temp(&vector, held), ty)
                    }
                    _ => function.vector_temp(ty, held),
                };
                function.bound.insert(state.var, before);
            } else {
                function.declare(state.var, "const ", &held);
            }
        }
        self.block(function, &fold.body)?;
        for state in &fold.states {
            let arena = &mut function.unit.arena;
            let before = arena.var(state.var);
            let next = taking.map_or(state.next, |taking| arena.select(taking, state.next, before));
            match self.varying.has_var(state.var).then(|| fused(function, fold, next)).flatten() {
                Some(fused) => {
                    function.line(format!("{} = {fused};", function.unit.var(state.result)))
                }
                None => self.assign(function, state.result, next),
            }
        }
        Some(())
    }
}

fn allocate(function: &mut Function, buffer: BufferId) -> Option<()> {
    function.lanes.private.insert(buffer);
    let mut lengths =
        function.lanes.private.iter().map(|&buffer| function.unit.arena.constant_length(buffer));
    lengths
        .try_fold(MOST_PRIVATE, |room, length| Some(room - length?).filter(|&room| room >= 0))?;
    let length = function.unit.arena.constant_length(buffer)?.max(1);
    let vector = function.vector_type(function.unit.arena[buffer].ty);
    function.line(format!("{vector} {}[{length}];", function.unit.buffer(buffer)));
    Some(())
}

/// `a * b + c` with one rounding, where the fold's order allows it. Another state that reads the sum
/// may be working out its rounding error.
fn fused(function: &mut Function, fold: &Fold, next: ExprId) -> Option<String> {
    let (arena, ty) = (&function.unit.arena, function.unit.arena.ty(next));
    let Expr::Binary(BinaryOp::Add, x, y) = arena[next] else { return None };
    let others = fold.states.iter().map(|state| state.next).filter(|&other| other != next);
    if fold.order != Order::Any || !ty.is_float() || arena.nodes(others).contains(&next) {
        return None;
    }
    let operands = [(x, y), (y, x)].into_iter().find_map(|(product, c)| match arena[product] {
        Expr::Binary(BinaryOp::Mul, a, b) => Some([a, b, c]),
        _ => None,
    })?;
    let [a, b, c] = operands.map(|operand| function.vector(operand));
    Some(function.vector_call("fused", ty, &[&a, &b, &c]))
}
