//! Branches. Their arms merge by `select`, unless a value needs a statement of its own arm.

use super::subscripts::Index;
use super::value::Value;
use super::{Lowering, Outcome};
use crate::shorthand::Shorthand;
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, CompareOp, Expr, ExprId, Formula, Join, Stmt, Type, UnaryOp,
    VarId,
};
use std::collections::{BTreeMap, HashSet};

/// The variables in which a function's result, and the value of an arm, flow. No Python name is either.
pub(super) const RESULT: &str = "the result";
const ARM: &str = "if";

/// All that differs from path to path.
#[derive(Clone)]
pub(super) struct Flow {
    pub(super) variables: BTreeMap<String, Variable>,
    /// Truth values, each of which implies the one before: the rest of the step is skipped, the
    /// loop is left, and the function is left.
    pub(super) skips: ExprId,
    pub(super) breaks: ExprId,
    pub(super) returns: ExprId,
    /// An `i32`: 0, or the code of the first fault.
    pub(super) fault: ExprId,
    /// The values that are known to be in writable memory, by buffer and position.
    pub(super) memory: BTreeMap<(BufferId, ExprId), ExprId>,
    /// The indices that have been checked on this path, by the index and the length.
    pub(super) indices: BTreeMap<[ExprId; 2], Index>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Variable {
    pub(super) value: Value,
    /// A truth value.
    pub(super) is_assigned: ExprId,
}

impl Flow {
    pub(super) fn new(arena: &mut Arena) -> Flow {
        let (no, fault) = (arena.constant(false), arena.int(Type::I32, 0));
        Flow {
            variables: BTreeMap::new(),
            skips: no,
            breaks: no,
            returns: no,
            fault,
            memory: BTreeMap::new(),
            indices: BTreeMap::new(),
        }
    }

    pub(super) fn jumps_mut(&mut self) -> [&mut ExprId; 3] {
        [&mut self.skips, &mut self.breaks, &mut self.returns]
    }
}

struct Arm {
    block: Block,
    flow: Flow,
}

/// Merges expressions from two arms.
struct Merger {
    condition: ExprId,
    /// What the arms define, and so cannot be used after them.
    inner: HashSet<VarId>,
    joins: Vec<Join>,
}

impl Merger {
    fn is_inner(&self, arena: &Arena, id: ExprId) -> bool {
        !self.inner.is_empty() && arena.uses(id, |var| self.inner.contains(&var))
    }

    fn merge(&mut self, arena: &mut Arena, name: &str, then: ExprId, otherwise: ExprId) -> ExprId {
        if !self.is_inner(arena, then) && !self.is_inner(arena, otherwise) {
            return arena.select(self.condition, then, otherwise);
        }
        let known = self
            .joins
            .iter()
            .find(|join| (join.then, join.otherwise) == (then, otherwise))
            .map(|join| join.var);
        let var = known.unwrap_or_else(|| arena.new_var(name, arena.ty(then)));
        self.joins.extend(known.is_none().then_some(Join { var, then, otherwise }));
        arena.var(var)
    }

    /// Takes out the stores that both arms end with, to the same elements, as stores of a choice.
    fn common_stores(
        &mut self,
        arena: &mut Arena,
        then: &mut Block,
        otherwise: &mut Block,
    ) -> Block {
        let mut stores = Block::new();
        while let Some(&Stmt::Store { buffer, index, value }) = then.last()
            && let Some(&Stmt::Store { buffer: its_buffer, index: its_index, value: other }) =
                otherwise.last()
            && (buffer, index) == (its_buffer, its_index)
            && ![index, value, other].into_iter().any(|id| arena.is_volatile(id))
        {
            then.pop();
            otherwise.pop();
            let value = self.merge(arena, "stored", value, other);
            stores.insert(0, Stmt::Store { buffer, index, value });
        }
        stores
    }

    /// Stands in for a value on the path that has none, and never uses it.
    fn filler(&self, arena: &mut Arena, value: &mut Value) -> Value {
        value.views_mut().into_iter().for_each(|view| view.is_guarded = true);
        let parts = value
            .parts()
            .into_iter()
            .map(|part| if self.is_inner(arena, part) { arena.zero_like(part) } else { part });
        value.clone().with_parts(parts.collect::<Vec<_>>())
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn assign_name(&mut self, name: &str, value: Value) {
        let is_assigned = self.arena.constant(true);
        self.flow.variables.insert(name.to_owned(), Variable { value, is_assigned });
    }

    /// Lowers each `arm`: that for `true`, and that for `false`.
    pub(super) fn branch(
        &mut self,
        condition: ExprId,
        mut arm: impl FnMut(&mut Self, bool) -> Outcome<()>,
    ) -> Outcome<()> {
        if let Some(holds) = self.arena.truth(condition) {
            return arm(self, holds);
        }
        let (before, outer) = (self.flow.clone(), std::mem::take(&mut self.block));
        self.nesting.blocks += 1;
        let mut lower = |holds| -> Outcome<Arm> {
            let mark = self.bounds.mark();
            self.bounds.prover(&mut self.arena).suppose(condition, holds, true);
            arm(self, holds)?;
            self.bounds.restore(mark);
            Ok(Arm {
                block: std::mem::take(&mut self.block),
                flow: std::mem::replace(&mut self.flow, before.clone()),
            })
        };
        let arms = [lower(true)?, lower(false)?];
        self.nesting.blocks -= 1;
        self.block = outer;
        self.merge(condition, arms);
        self.raise_at_top();
        Ok(())
    }

    /// The value of the arm that runs.
    pub(super) fn choose(
        &mut self,
        condition: ExprId,
        mut arm: impl FnMut(&mut Self, bool) -> Outcome<Value>,
    ) -> Outcome<Value> {
        self.branch(condition, |this, holds| {
            arm(this, holds).map(|value| this.assign_name(ARM, value))
        })?;
        Ok(self.flow.variables.remove(ARM).map_or(Value::None, |variable| variable.value))
    }

    fn merge(&mut self, condition: ExprId, mut arms: [Arm; 2]) {
        arms.iter_mut().for_each(|arm| self.hoist(&mut arm.block));
        self.add_regardless(condition, &mut arms);
        let stmts = || arms.iter().flat_map(|arm| &arm.block);
        let mut merger = Merger {
            condition,
            inner: stmts().flat_map(Stmt::results).collect(),
            joins: Vec::new(),
        };
        let allocated: Vec<BufferId> = stmts()
            .filter_map(|stmt| if let Stmt::Alloc(buffer) = stmt { Some(*buffer) } else { None })
            .collect();
        let [Arm { block: mut then, flow: mut a }, Arm { block: mut otherwise, flow: mut b }] =
            arms;
        let stores = merger.common_stores(&mut self.arena, &mut then, &mut otherwise);

        let names: std::collections::BTreeSet<String> =
            a.variables.keys().chain(b.variables.keys()).cloned().collect();
        self.flow.variables.clear();
        for name in names {
            let pair = [&mut a, &mut b].map(|flow| flow.variables.remove(&name));
            let has_returned =
                [&a, &b].map(|flow| self.arena.truth(flow.returns) == Some(true) && name != RESULT);
            if let Some(mut variable) = self.merge_variable(&mut merger, &name, pair, has_returned)
            {
                if variable
                    .value
                    .views_mut()
                    .iter()
                    .any(|view| view.buffers.iter().any(|it| allocated.contains(it)))
                {
                    variable.value = Value::Unusable(
                        "an array that was made in a branch, with a size that was found there"
                            .into(),
                    );
                }
                self.flow.variables.insert(name, variable);
            }
        }
        for ((merged, a), b) in
            self.flow.jumps_mut().into_iter().zip(a.jumps_mut()).zip(b.jumps_mut())
        {
            *merged = merger.merge(&mut self.arena, "left", *a, *b);
        }
        self.flow.fault = merger.merge(&mut self.arena, "fault", a.fault, b.fault);
        self.flow
            .memory
            .retain(|key, value| [&a, &b].iter().all(|flow| flow.memory.get(key) == Some(value)));

        for join in &merger.joins {
            self.bounds.define_join(
                self.arena.var(join.var),
                condition,
                [join.then, join.otherwise],
            );
        }
        if !then.is_empty() || !otherwise.is_empty() {
            self.block.push(Stmt::If { condition, then, otherwise, results: merger.joins });
        }
        self.block.extend(stores);
    }

    /// An arm that has returned has no say in a variable.
    fn merge_variable(
        &mut self,
        merger: &mut Merger,
        name: &str,
        pair: [Option<Variable>; 2],
        has_returned: [bool; 2],
    ) -> Option<Variable> {
        let arena = &mut self.arena;
        let [a, b] = pair;
        if a == b {
            return a;
        }
        let [mut a, mut b] = match (a.filter(|_| !has_returned[0]), b.filter(|_| !has_returned[1]))
        {
            (None, None) => return None,
            (Some(a), Some(b)) => [a, b],
            (a, b) => {
                let (absent, mut only) = (usize::from(a.is_some()), a.or(b)?);
                let is_assigned = arena.constant(has_returned[absent] || name == RESULT);
                let other = Variable { value: merger.filler(arena, &mut only.value), is_assigned };
                if absent == 0 { [other, only] } else { [only, other] }
            }
        };
        Value::unify(arena, &mut a.value, &mut b.value);
        let parts = a.value.parts().into_iter().zip(b.value.parts());
        let parts: Vec<ExprId> = parts
            .map(|(a, b)| merger.merge(arena, if name == ARM { "choice" } else { name }, a, b))
            .collect();
        let is_assigned = merger.merge(arena, "assigned", a.is_assigned, b.is_assigned);
        Some(Variable { value: a.value.with_parts(parts), is_assigned })
    }

    /// `if not isnan(v): totals[g] += v` mostly runs, and a branch for it would often be mispredicted.
    /// So an arm that only adds to elements, under a test for NaN, runs anyway and may add nothing.
    fn add_regardless(&mut self, condition: ExprId, arms: &mut [Arm; 2]) {
        let Some(holds) = is_for_numbers(&self.arena, condition) else { return };
        let (usual, other) = (usize::from(!holds), usize::from(holds));
        let inner: HashSet<VarId> = arms[usual].block.iter().flat_map(Stmt::results).collect();
        let update = |pair: &[Stmt]| {
            let &[Stmt::Let { var, value: old }, Stmt::Store { buffer, index, value }] = pair
            else {
                return None;
            };
            let Expr::Binary(BinaryOp::Add, a, b) = self.arena[value] else { return None };
            let (held, term) = [(a, b), (b, a)]
                .into_iter()
                .find(|&(held, _)| self.arena.as_var(held) == Some(var))?;
            let is_free = [index, term]
                .into_iter()
                .all(|id| !self.arena.uses(id, |var| inner.contains(&var)));
            let is_safe = self.arena[old] == Expr::Load(buffer, index)
                && self.unguarded.contains(&(buffer, index));
            (is_free && is_safe).then_some((pair[0].clone(), buffer, index, held, term))
        };
        let updates: Option<Vec<_>> = arms[usual].block.chunks(2).map(update).collect();
        let Some(updates) = updates.filter(|_| arms[other].block.is_empty()) else { return };
        let runs = if holds { condition } else { self.arena.not(condition) };
        for (load, buffer, index, held, term) in updates {
            // By a mask, since C compilers turn a choice between floats into a branch.
            let formula = Formula::new(&mut self.arena);
            let (term, runs) = (formula.term(term), formula.term(runs));
            let [bits, nothing] = [term, term.like(-0.0)].map(|x| x.bitcast(x.ty().signed()));
            let term = ((bits ^ nothing) & -runs.cast(bits.ty()) ^ nothing).bitcast(term.ty()).id;
            self.block
                .extend([load, Stmt::Store { buffer, index, value: self.arena.add(held, term) }]);
        }
        arms[usual].block.clear();
    }

    /// Moves out of an arm the allocations that can stand before it, so that their arrays outlive it.
    fn hoist(&mut self, arm: &mut Block) {
        let defined: HashSet<VarId> = arm.iter().flat_map(Stmt::results).collect();
        let is_free = |arena: &Arena, extent| !arena.uses(extent, |var| defined.contains(&var));
        let is_movable = |stmt: &mut Stmt| matches!(*stmt, Stmt::Alloc(buffer) if self.arena[buffer].shape.iter().all(|&extent| is_free(&self.arena, extent)));
        self.block.extend(arm.extract_if(.., is_movable));
    }
}

/// If a condition is a test for NaN, its value for any other number.
fn is_for_numbers(arena: &Arena, condition: ExprId) -> Option<bool> {
    match arena[condition] {
        Expr::Unary(UnaryOp::Not, inner) => is_for_numbers(arena, inner).map(|holds| !holds),
        Expr::Compare(op @ (CompareOp::Eq | CompareOp::Ne), a, b) if a == b => {
            Some(op == CompareOp::Eq)
        }
        _ => None,
    }
}
