//! About how many operations a kernel spends on each of its tensors, at some values of its parameters.
//!
//! Each loop is judged by its middle iteration. What is the same in all its iterations is not counted.

use foldwork_ir::{Arena, Expr, ExprId, Kernel, Stmt, Value, VarId, defined_in};
use std::collections::HashMap;

/// By the tensors' names, in the order of the work. `is_tensor` tells those from buffers that passes made.
pub fn costs(
    kernel: &Kernel,
    params: &[Value],
    is_tensor: &dyn Fn(&str) -> bool,
) -> Vec<(String, f64)> {
    let given = kernel.params.iter().copied().zip(params.iter().copied());
    let known = given.chain(kernel.threads.map(|threads| (threads, 1i64.into()))).collect();
    let mut walk = Walk { arena: &kernel.arena, known, is_tensor, costs: Vec::new() };
    walk.block(&kernel.body, None, 1.0, None);
    walk.costs
}

struct Walk<'a> {
    arena: &'a Arena,
    known: HashMap<VarId, Value>,
    is_tensor: &'a dyn Fn(&str) -> bool,
    costs: Vec<(String, f64)>,
}

impl<'a> Walk<'a> {
    fn value(&self, root: ExprId) -> Option<Value> {
        let leaf =
            |expr, _| if let Expr::Var(var) = expr { self.known.get(&var).copied() } else { None };
        Some(self.arena.evaluate(&[root], leaf)?[0])
    }

    /// The block is the body of the loop `within`, or an arm there. It runs so many `times`.
    fn block(
        &mut self,
        block: &[Stmt],
        within: Option<&Stmt>,
        times: f64,
        tensor: Option<&'a str>,
    ) {
        let moving = within.map(|it| defined_in(std::slice::from_ref(it))).unwrap_or_default();
        let own = within
            .filter(|it| std::ptr::eq(&it.blocks()[0][..], block))
            .map(Stmt::exprs)
            .unwrap_or_default();
        let simple = block.iter().filter(|stmt| stmt.blocks().is_empty()).flat_map(Stmt::exprs);
        let nodes = self.arena.nodes(simple.chain(own));
        let is_operation = |id: &&ExprId| self.arena[**id].operands().next().is_some();
        let count = self
            .arena
            .dependents(&nodes, |var| moving.contains(&var))
            .iter()
            .filter(is_operation)
            .count();
        self.spend(tensor, times * count as f64);
        for stmt in block {
            let mut names: Vec<&str> =
                stmt.writes().into_iter().map(|it| &*self.arena[it].name).collect();
            names.retain(|name| (self.is_tensor)(name));
            let tensor = names
                .first()
                .copied()
                .filter(|first| names.iter().all(|name| name == first))
                .or(tensor);
            match stmt {
                Stmt::Let { var, value } => {
                    self.known.extend(self.value(*value).map(|value| (*var, value)))
                }
                Stmt::Sort { count, .. } => self.spend(tensor, times * f64::from(*count).powf(1.5)),
                Stmt::If { condition, then, otherwise, .. } => {
                    let truth = self.value(*condition).map(Value::is_true);
                    for (arm, holds) in [(then, true), (otherwise, false)] {
                        let share = truth.map_or(0.5, |truth| f64::from(u8::from(truth == holds)));
                        self.block(arm, within, times * share, tensor);
                    }
                }
                _ => {
                    let Some(range) = stmt.range() else { continue };
                    let ends = self
                        .value(range.start)
                        .zip(self.value(range.end))
                        .filter(|_| !range.is_open(self.arena));
                    let steps =
                        ends.map_or(1, |(start, end)| (end.as_int() - start.as_int()).max(0));
                    let middle = |(start, _): (Value, _)| {
                        Value::int(start.ty(), (start.as_int() + steps / 2) as i64)
                    };
                    self.known.extend(ends.map(|ends| (range.index, middle(ends))));
                    self.block(stmt.blocks()[0], Some(stmt), times * steps as f64, tensor);
                }
            }
        }
    }

    fn spend(&mut self, tensor: Option<&str>, operations: f64) {
        let Some(tensor) = tensor else { return };
        match self.costs.iter_mut().find(|(name, _)| name == tensor) {
            Some((_, cost)) => *cost += operations,
            None => self.costs.push((tensor.to_owned(), operations)),
        }
    }
}
