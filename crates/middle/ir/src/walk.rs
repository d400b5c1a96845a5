//! Visiting and rewriting. No function here recurses over an expression, whose depth has no limit.

use crate::{Arena, Block, BufferId, Expr, ExprId, Kernel, Part, Stmt, VarId};
use std::collections::{HashMap, HashSet};

/// Visits each statement, then those within it.
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks() {
            each_stmt(inner, visit);
        }
    }
}

pub fn each_stmt_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks_mut() {
            each_stmt_mut(inner, visit);
        }
    }
}

/// One list of a statement's expressions serves both `exprs` and `exprs_mut`.
macro_rules! exprs_of {
    ($stmt:expr, $($borrow:tt)+) => {
        match $stmt {
            Stmt::Let { value, .. } => vec![value],
            Stmt::Alloc(_) => Vec::new(),
            Stmt::Store { index, value, .. } => vec![index, value],
            Stmt::Sort { start, .. } => vec![start],
            Stmt::If { condition, .. } => vec![condition],
            Stmt::Require(requirement) => vec![$($borrow)+ requirement.condition],
            Stmt::Parallel(each) => vec![$($borrow)+ each.range.start, $($borrow)+ each.range.end],
            Stmt::Fold(fold) => {
                let mut exprs = vec![$($borrow)+ fold.range.start, $($borrow)+ fold.range.end];
                for state in $($borrow)+ fold.states {
                    exprs.extend([$($borrow)+ state.seed, $($borrow)+ state.next]);
                }
                for part in $($borrow)+ fold.parts {
                    exprs.push(match part {
                        Part::Reduction(reduction) => $($borrow)+ reduction.term,
                        Part::Selection(selection) => $($borrow)+ selection.key,
                    });
                }
                exprs
            }
        }
    };
}

impl Stmt {
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Stmt::If { then, otherwise, .. } => vec![then, otherwise],
            Stmt::Parallel(each) => vec![&each.body],
            Stmt::Fold(fold) => vec![&fold.body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Stmt::If { then, otherwise, .. } => vec![then, otherwise],
            Stmt::Parallel(each) => vec![&mut each.body],
            Stmt::Fold(fold) => vec![&mut fold.body],
            _ => Vec::new(),
        }
    }

    /// Its own expressions: not those of inner statements, nor an `Alloc`'s extents.
    pub fn exprs(&self) -> Vec<ExprId> {
        let exprs: Vec<&ExprId> = exprs_of!(self, &);
        exprs.into_iter().copied().collect()
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut ExprId> {
        exprs_of!(self, &mut)
    }

    /// The buffers that it, or a statement within it, writes.
    pub fn writes(&self) -> HashSet<BufferId> {
        let mut written = HashSet::new();
        each_stmt(std::slice::from_ref(self), &mut |stmt| {
            if let Stmt::Store { buffer, .. } | Stmt::Sort { buffer, .. } = stmt {
                written.insert(*buffer);
            }
        });
        written
    }
}

impl Arena {
    /// The nodes under `roots`, each once, operands before users. It does not list or enter those
    /// that are `known`.
    pub fn post_order(
        &self,
        roots: impl IntoIterator<Item = ExprId>,
        known: impl Fn(ExprId) -> bool,
    ) -> Vec<ExprId> {
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        let mut stack: Vec<(ExprId, bool)> = roots.into_iter().map(|root| (root, false)).collect();
        stack.reverse();
        while let Some((id, ready)) = stack.pop() {
            if ready {
                order.push(id);
            } else if !known(id) && seen.insert(id) {
                stack.push((id, true));
                stack.extend(self[id].operands().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    /// The nodes under `roots`, each once, operands before users.
    pub fn nodes(&self, roots: impl IntoIterator<Item = ExprId>) -> Vec<ExprId> {
        self.post_order(roots, |_| false)
    }

    /// Every node that running `block` may evaluate.
    pub fn nodes_in(&self, block: &[Stmt]) -> Vec<ExprId> {
        let mut roots = Vec::new();
        each_stmt(block, &mut |stmt| match stmt {
            Stmt::Alloc(buffer) => roots.extend(&self[*buffer].shape),
            _ => roots.extend(stmt.exprs()),
        });
        self.nodes(roots)
    }

    /// Those of `nodes`, which has operands before users, that are or use a variable that is `chosen`.
    pub fn dependents(&self, nodes: &[ExprId], chosen: impl Fn(VarId) -> bool) -> HashSet<ExprId> {
        let mut found = HashSet::new();
        for &id in nodes {
            let is_chosen = matches!(self[id], Expr::Var(var) if chosen(var));
            if is_chosen || self[id].operands().any(|operand| found.contains(&operand)) {
                found.insert(id);
            }
        }
        found
    }

    /// Whether `root` uses a variable that is `chosen`.
    pub fn uses(&self, root: ExprId, chosen: impl Fn(VarId) -> bool) -> bool {
        self.nodes([root]).into_iter().any(|id| matches!(self[id], Expr::Var(var) if chosen(var)))
    }

    /// Rebuilds `root` from the leaves up. `rule` sees each node with its operands already rebuilt,
    /// and may replace it. `done` maps nodes to what they became: fill it beforehand to replace whole
    /// subexpressions, and share it between calls to save work.
    pub fn rewrite(
        &mut self,
        root: ExprId,
        done: &mut HashMap<ExprId, ExprId>,
        rule: &mut impl FnMut(&mut Arena, Expr) -> Option<ExprId>,
    ) -> ExprId {
        for id in self.post_order([root], |id| done.contains_key(&id)) {
            let expr = self[id].map_operands(|operand| done[&operand]);
            let new = rule(self, expr).unwrap_or_else(|| self.make(expr));
            done.insert(id, new);
            if let Some((name, arguments)) = self.calls.get(&id)
                && let Some(arguments) = arguments.iter().map(|a| done.get(a).copied()).collect()
            {
                self.label(new, name, arguments);
            }
        }
        done[&root]
    }

    /// Notes that `id` is the expansion of a call, unless it has come down to a leaf or an argument.
    pub(crate) fn label(&mut self, id: ExprId, name: &'static str, arguments: Vec<ExprId>) {
        if self[id].operands().next().is_some() && arguments.iter().all(|&argument| argument < id) {
            self.calls.insert(id, (name, arguments));
        }
    }

    /// `root` with each variable replaced by the expression beside it.
    pub fn substitute(&mut self, root: ExprId, values: &[(VarId, ExprId)]) -> ExprId {
        let mut done = values.iter().map(|&(var, value)| (self.var(var), value)).collect();
        self.rewrite(root, &mut done, &mut |_, _| None)
    }

    /// Applies [`Arena::rewrite`] to every expression in `block`, the extents that it allocates included.
    pub fn rewrite_block(
        &mut self,
        block: &mut [Stmt],
        done: &mut HashMap<ExprId, ExprId>,
        rule: &mut impl FnMut(&mut Arena, Expr) -> Option<ExprId>,
    ) {
        each_stmt_mut(block, &mut |stmt| {
            if let Stmt::Alloc(buffer) = *stmt {
                self.rewrite_shape(buffer, done, rule);
            }
            for expr in stmt.exprs_mut() {
                *expr = self.rewrite(*expr, done, rule);
            }
        });
    }

    fn rewrite_shape(
        &mut self,
        buffer: BufferId,
        done: &mut HashMap<ExprId, ExprId>,
        rule: &mut impl FnMut(&mut Arena, Expr) -> Option<ExprId>,
    ) {
        let shape = self[buffer].shape.clone();
        self.buffers[buffer.index()].shape =
            shape.into_iter().map(|extent| self.rewrite(extent, done, rule)).collect();
    }
}

impl Kernel {
    /// Applies [`Arena::rewrite`] to every expression of the kernel.
    pub fn rewrite(&mut self, mut rule: impl FnMut(&mut Arena, Expr) -> Option<ExprId>) {
        let mut done = HashMap::new();
        for buffer in self.inputs().chain(self.outputs()).collect::<Vec<_>>() {
            self.arena.rewrite_shape(buffer, &mut done, &mut rule);
        }
        for requirement in &mut self.requires {
            requirement.condition = self.arena.rewrite(requirement.condition, &mut done, &mut rule);
        }
        self.arena.rewrite_block(&mut self.body, &mut done, &mut rule);
    }
}
