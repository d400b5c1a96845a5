//! Visiting and rewriting. No function here recurses over an expression, whose depth has no limit.

use crate::{
    Arena, Block, BufferId, Expr, ExprId, Fold, Kernel, Parallel, Part, Range, Stmt, Value, VarId,
};
use std::collections::{HashMap, HashSet};

/// What some expressions have become in a rewrite.
pub type Rewritten = HashMap<ExprId, ExprId>;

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
            Stmt::If { condition, results, .. } => {
                let mut exprs = vec![condition];
                for join in results {
                    exprs.extend([$($borrow)+ join.then, $($borrow)+ join.otherwise]);
                }
                exprs
            }
            Stmt::Require(requirement) => vec![$($borrow)+ requirement.condition],
            Stmt::Parallel(each) => vec![$($borrow)+ each.range.start, $($borrow)+ each.range.end],
            Stmt::Fold(fold) => {
                let mut exprs = vec![$($borrow)+ fold.range.start, $($borrow)+ fold.range.end];
                for state in $($borrow)+ fold.states {
                    exprs.extend([$($borrow)+ state.seed, $($borrow)+ state.next]);
                }
                exprs.extend($($borrow)+ fold.exit);
                for part in $($borrow)+ fold.parts {
                    exprs.push(match part {
                        Part::Reduction(reduction) => $($borrow)+ reduction.term,
                        Part::Selection(selection) => $($borrow)+ selection.key,
                    });
                }
                for merge in $($borrow)+ fold.merges {
                    for field in $($borrow)+ merge.fields {
                        exprs.extend([$($borrow)+ field.step, $($borrow)+ field.combine]);
                    }
                    exprs.extend($($borrow)+ merge.apply);
                    exprs.push($($borrow)+ merge.valid);
                }
                exprs
            }
        }
    };
}

/// The same for the variables that it defines.
macro_rules! vars_of {
    ($stmt:expr, $($borrow:tt)+) => {
        match $stmt {
            Stmt::Let { var, .. } => vec![var],
            Stmt::If { results, .. } => results.into_iter().map(|join| $($borrow)+ join.var).collect(),
            Stmt::Parallel(each) => vec![$($borrow)+ each.range.index],
            Stmt::Fold(Fold { range, states, merges, .. }) => {
                let states = states.into_iter().flat_map(|state| [$($borrow)+ state.var, $($borrow)+ state.result]);
                let fields = merges.into_iter().flat_map(|merge| $($borrow)+ merge.fields);
                let fields = fields.flat_map(|field| [$($borrow)+ field.earlier, $($borrow)+ field.later]);
                states.chain(fields).chain([$($borrow)+ range.index]).collect()
            }
            _ => Vec::new(),
        }
    };
}

/// The variables that `block` defines, at any depth.
pub fn defined_in(block: &[Stmt]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    each_stmt(block, &mut |stmt| vars.extend(vars_of!(stmt, &)));
    vars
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

    /// The range of a loop.
    pub fn range(&self) -> Option<Range> {
        match self {
            Stmt::Parallel(Parallel { range, .. }) | Stmt::Fold(Fold { range, .. }) => Some(*range),
            _ => None,
        }
    }

    pub fn range_mut(&mut self) -> Option<&mut Range> {
        match self {
            Stmt::Parallel(Parallel { range, .. }) | Stmt::Fold(Fold { range, .. }) => Some(range),
            _ => None,
        }
    }

    /// The variables that it leaves in scope for the statements after it.
    pub fn results(&self) -> Vec<VarId> {
        match self {
            Stmt::Let { var, .. } => vec![*var],
            Stmt::If { results, .. } => results.iter().map(|join| join.var).collect(),
            Stmt::Fold(fold) => fold.states.iter().map(|state| state.result).collect(),
            _ => Vec::new(),
        }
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

    /// The buffer and the position of each load among `nodes`.
    pub fn loads(&self, nodes: &[ExprId]) -> Vec<(BufferId, ExprId)> {
        let load = |&id: &ExprId| match self[id] {
            Expr::Load(buffer, index) => Some((buffer, index)),
            _ => None,
        };
        nodes.iter().filter_map(load).collect()
    }

    /// The values of `roots`. For a variable or a load, `leaf` gives the value, from that of the
    /// load's position.
    pub fn evaluate(
        &self,
        roots: &[ExprId],
        mut leaf: impl FnMut(Expr, Option<Value>) -> Option<Value>,
    ) -> Option<Vec<Value>> {
        let mut values = HashMap::new();
        for id in self.nodes(roots.iter().copied()) {
            let known = |operand| values.get(&operand).copied();
            let value = self[id]
                .apply(known)
                .or_else(|| leaf(self[id], self[id].operands().next().and_then(known)))?;
            values.insert(id, value);
        }
        Some(roots.iter().map(|root| values[root]).collect())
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
        done: &mut Rewritten,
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

    /// `root` with each expression that `done` has replaced.
    pub fn replace(&mut self, root: ExprId, done: &mut Rewritten) -> ExprId {
        self.rewrite(root, done, &mut |_, _| None)
    }

    /// `root` with each variable replaced by the expression beside it.
    pub fn substitute(&mut self, root: ExprId, values: &[(VarId, ExprId)]) -> ExprId {
        let mut done = self.bind(values.iter().copied());
        self.replace(root, &mut done)
    }

    /// The start of a rewrite that replaces each variable by the expression beside it.
    pub fn bind(&mut self, values: impl IntoIterator<Item = (VarId, ExprId)>) -> Rewritten {
        values.into_iter().map(|(var, value)| (self.var(var), value)).collect()
    }

    /// Applies [`Arena::replace`] to every expression in `block`.
    pub fn replace_in(&mut self, block: &mut [Stmt], done: &mut Rewritten) {
        self.rewrite_block(block, done, &mut |_, _| None);
    }

    /// A copy of `block` that can stand beside it, with the replacements in `done`. Each variable and
    /// buffer that it defines is new, and `done` gains those variables.
    pub fn copy(&mut self, block: &[Stmt], done: &mut Rewritten) -> Block {
        let (mut copy, mut buffers) = (block.to_vec(), HashMap::new());
        each_stmt_mut(&mut copy, &mut |stmt| {
            for var in vars_of!(&mut *stmt, &mut) {
                let old = self.var(*var);
                *var = self.new_var_like(*var);
                done.insert(old, self.var(*var));
            }
            if let Stmt::Alloc(buffer) = *stmt {
                let like = self[buffer].clone();
                buffers.insert(buffer, self.new_buffer(like.name, like.ty, like.shape, like.role));
            }
            if let Stmt::Alloc(buffer) | Stmt::Store { buffer, .. } | Stmt::Sort { buffer, .. } =
                stmt
            {
                *buffer = buffers.get(buffer).copied().unwrap_or(*buffer);
            }
        });
        self.rewrite_block(&mut copy, done, &mut |arena, expr| {
            let Expr::Load(buffer, index) = expr else { return None };
            Some(arena.load(*buffers.get(&buffer)?, index))
        });
        copy
    }

    /// Applies [`Arena::rewrite`] to every expression in `block`, the extents that it allocates included.
    pub fn rewrite_block(
        &mut self,
        block: &mut [Stmt],
        done: &mut Rewritten,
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
        done: &mut Rewritten,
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
