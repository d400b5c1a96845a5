//! What a kernel takes for granted about its parameters.

use super::{Fact, Interval, Polynomial};
use crate::limits;
use crate::shorthand::Shorthand;
use foldwork_ir::{Arena, Expr, ExprId, Requirement, Value};
use std::collections::HashMap;

#[derive(Default)]
pub(crate) struct Assumptions {
    params: HashMap<ExprId, Param>,
    /// The values are a real call's. Otherwise they are only typical.
    pub(crate) is_for_a_call: bool,
    pub(super) facts: Vec<Fact>,
    conditions: Vec<ExprId>,
}

#[derive(Clone, Copy)]
struct Param {
    value: i64,
    is_extent: bool,
    /// A proof may rest on its being of moderate size.
    is_consulted: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Count(usize, usize);

impl Assumptions {
    pub(crate) fn declare(&mut self, param: ExprId, value: i64, is_extent: bool) {
        self.params.insert(param, Param { value, is_extent, is_consulted: false });
    }

    pub(crate) fn count(&self) -> Count {
        Count(self.facts.len(), self.conditions.len())
    }

    pub(crate) fn truncate(&mut self, Count(facts, conditions): Count) {
        self.facts.truncate(facts);
        self.conditions.truncate(conditions);
    }

    /// Whether an expression depends on parameters alone.
    pub(crate) fn is_fixed(&self, arena: &Arena, root: ExprId) -> bool {
        self.evaluate(arena, root).is_some()
    }

    pub(super) fn evaluate(&self, arena: &Arena, root: ExprId) -> Option<Value> {
        let mut values = HashMap::new();
        for id in arena.nodes([root]) {
            let value = match arena[id] {
                Expr::Var(_) => self.params.get(&id)?.value.into(),
                expr => expr.apply(|operand| values.get(&operand).copied())?,
            };
            values.insert(id, value);
        }
        values.remove(&root)
    }

    pub(super) fn interval(&mut self, id: ExprId) -> Option<Interval> {
        let (param, limit) = (self.params.get_mut(&id)?, i128::from(limits::EXTENT));
        param.is_consulted = true;
        Some(match param.value {
            _ if param.is_extent => Interval::new(0, limit),
            value if i128::from(value).abs() <= limit => Interval::new(-limit, limit),
            _ => Interval::ANY,
        })
    }

    pub(super) fn condition(arena: &mut Arena, polynomial: &Polynomial) -> ExprId {
        let [gains, losses] = polynomial.sides(arena);
        arena.at_most(losses, gains)
    }

    pub(super) fn add(&mut self, condition: ExprId) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    /// A kernel that checks as it runs, for want of this condition, must not serve the calls that
    /// meet it: they can have a faster one.
    pub(super) fn exclude(&mut self, arena: &mut Arena, condition: ExprId) {
        if self.is_for_a_call {
            self.add(arena.not(condition));
        }
    }

    pub(crate) fn requirements(mut self, arena: &mut Arena) -> Vec<Requirement> {
        let mut params: Vec<(ExprId, Param)> = self.params.drain().collect();
        params.sort_by_key(|&(id, _)| id);
        let [low, high] = [-limits::EXTENT, limits::EXTENT].map(|limit| arena.i64(limit));
        let mut conditions = Vec::new();
        for (id, param) in params.into_iter().filter(|(_, it)| it.is_consulted && !it.is_extent) {
            if param.value.unsigned_abs() <= limits::EXTENT as u64 {
                conditions.extend([arena.at_most(low, id), arena.at_most(id, high)]);
            }
        }
        conditions.extend(self.conditions);
        conditions
            .into_iter()
            .map(|condition| Requirement { condition, text: arena.show(condition) })
            .collect()
    }
}
