//! The check that a kernel is well formed. Back ends take its result, so no other kernel reaches them.
//!
//! Expressions are typed as they are made. That accesses are in range, and that parallel iterations
//! are independent, are the front end's promises; the interpreter tests the first as it runs.

use crate::{
    Arena, BufferId, Expr, ExprId, Fold, Kernel, Order, Part, Range, Role, Stmt, Type, VarId,
};
use crate::{BinaryOp, Memo, Merge};
use std::collections::HashSet;
use std::{fmt, ops};

/// A kernel that passed [`Kernel::verify`].
#[derive(Clone, Debug)]
pub struct Verified(Kernel);

impl ops::Deref for Verified {
    type Target = Kernel;
    fn deref(&self) -> &Kernel {
        &self.0
    }
}

/// A fault of the compiler, never of the user's program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid(pub(crate) String);

impl Invalid {
    /// Names the pass that is to blame.
    pub fn after(self, pass: &str) -> Invalid {
        Invalid(format!("{}, after the pass `{pass}`", self.0))
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid IR: {}", self.0)
    }
}

impl std::error::Error for Invalid {}

impl Kernel {
    pub fn verify(self) -> Result<Verified, Invalid> {
        self.check_form().map(|()| Verified(self))
    }

    pub fn check_form(&self) -> Result<(), Invalid> {
        let mut verifier = Verifier {
            arena: &self.arena,
            defined: HashSet::new(),
            visible: HashSet::new(),
            trail: Vec::new(),
            checked: Memo::default(),
            depth: 0,
        };
        verifier.kernel(self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Var(VarId),
    Buffer(BufferId),
}

struct Verifier<'a> {
    arena: &'a Arena,
    defined: HashSet<Name>,
    visible: HashSet<Name>,
    /// The visible names, oldest first.
    trail: Vec<Name>,
    checked: Memo<()>,
    depth: usize,
}

type Outcome = Result<(), Invalid>;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(Invalid(otherwise())) }
}

impl Verifier<'_> {
    fn kernel(&mut self, kernel: &Kernel) -> Outcome {
        for &param in &kernel.params {
            ensure(self.arena[param].ty != Type::Bool, || "a parameter is a truth value".into())?;
            self.define(Name::Var(param))?;
        }
        for requirement in &kernel.requires {
            self.typed(requirement.condition, Type::Bool)?;
        }
        kernel.threads.iter().try_for_each(|&threads| self.define(Name::Var(threads)))?;
        let outer = || kernel.arena.buffers().filter(|(_, buffer)| buffer.role != Role::Temp);
        outer().try_for_each(|(id, _)| self.buffer(id))?;
        outer().try_for_each(|(id, _)| self.define(Name::Buffer(id)))?;
        self.block(&kernel.body)
    }

    fn buffer(&mut self, id: BufferId) -> Outcome {
        let buffer = &self.arena[id];
        ensure(buffer.ty != Type::Bool, || format!("`{}` holds truth values", buffer.name))?;
        if let Role::Table(values) = &buffer.role {
            let typed = values.iter().all(|value| value.ty() == buffer.ty);
            ensure(typed, || format!("the table `{}` mixes types", buffer.name))?;
        }
        buffer.shape.iter().try_for_each(|&extent| self.typed(extent, Type::I64))
    }

    fn block(&mut self, block: &[Stmt]) -> Outcome {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Outcome {
        match stmt {
            Stmt::Let { var, value } => {
                self.typed(*value, self.arena[*var].ty)?;
                self.define(Name::Var(*var))
            }
            Stmt::Alloc(buffer) => {
                self.buffer(*buffer)?;
                self.define(Name::Buffer(*buffer))
            }
            Stmt::Store { buffer, index, value } => {
                self.write(*buffer, *index)?;
                self.typed(*value, self.arena[*buffer].ty)
            }
            Stmt::Sort { buffer, start, .. } => self.write(*buffer, *start),
            Stmt::If { condition, then, otherwise, results } => {
                self.typed(*condition, Type::Bool)?;
                for (arm, holds) in [(then, true), (otherwise, false)] {
                    self.scoped(|this| {
                        this.block(arm)?;
                        results.iter().try_for_each(|join| {
                            this.typed(join.value(holds), this.arena[join.var].ty)
                        })
                    })?;
                }
                results.iter().try_for_each(|join| self.define(Name::Var(join.var)))
            }
            Stmt::Require(requirement) => {
                ensure(self.depth == 0, || "a requirement is in an inner block".into())?;
                self.typed(requirement.condition, Type::Bool)
            }
            Stmt::Parallel(each) => self.scoped(|this| {
                this.range(each.range)?;
                this.block(&each.body)
            }),
            Stmt::Fold(fold) => self.fold(fold),
        }
    }

    fn fold(&mut self, fold: &Fold) -> Outcome {
        for state in &fold.states {
            self.typed(state.seed, self.arena[state.var].ty)?;
            self.typed(state.seed, self.arena[state.result].ty)?;
        }
        self.scoped(|this| {
            this.range(fold.range)?;
            this.parts(fold)?;
            fold.states.iter().try_for_each(|state| this.define(Name::Var(state.var)))?;
            fold.merges.iter().try_for_each(|merge| this.scoped(|this| this.merge(fold, merge)))?;
            this.block(&fold.body)?;
            fold.exit.iter().try_for_each(|&exit| this.typed(exit, Type::Bool))?;
            fold.states
                .iter()
                .try_for_each(|state| this.typed(state.next, this.arena[state.var].ty))
        })?;
        fold.states.iter().try_for_each(|state| self.define(Name::Var(state.result)))
    }

    fn parts(&mut self, fold: &Fold) -> Outcome {
        ensure(fold.parts.is_empty() || fold.body.is_empty() && fold.merges.is_empty(), || {
            "a fold with parts has a body or a merge".into()
        })?;
        let of_merges = fold.merges.iter().flat_map(|merge| &merge.states);
        let mut covered: Vec<usize> =
            fold.parts.iter().flat_map(Part::states).chain(of_merges).copied().collect();
        ensure(covered.is_empty() || fold.exit.is_none(), || "a split fold has an exit".into())?;
        covered.sort_unstable();
        ensure(covered.is_empty() || covered.into_iter().eq(0..fold.states.len()), || {
            "the parts do not share out the states".into()
        })?;
        for part in &fold.parts {
            self.expr(part.operand())?;
            let Part::Reduction(reduction) = part else { continue };
            let ty = self.arena[fold.states[reduction.state].var].ty;
            self.typed(reduction.term, ty)?;
            let allowed = match fold.order {
                _ if !part.regroups(self.arena) => {
                    reduction.op.commutes() && reduction.op.accepts(ty)
                }
                Order::Sequential => false,
                Order::Tree => reduction.op == BinaryOp::Add,
                Order::Any => true,
            };
            ensure(allowed, || {
                format!("{:?} of {ty} does not split in {} order", reduction.op, fold.order)
            })?;
        }
        Ok(())
    }

    fn merge(&mut self, fold: &Fold, merge: &Merge) -> Outcome {
        ensure(merge.exact || fold.order == Order::Any, || {
            format!("a merge rounds otherwise in {} order", fold.order)
        })?;
        ensure(merge.apply.len() == merge.states.len(), || {
            "a merge does not give each of its states".into()
        })?;
        let own: Vec<VarId> =
            merge.fields.iter().flat_map(|field| [field.earlier, field.later]).collect();
        own.iter().try_for_each(|&var| self.define(Name::Var(var)))?;
        for field in &merge.fields {
            [field.identity, field.step, field.combine]
                .into_iter()
                .try_for_each(|id| self.typed(id, self.arena[field.later].ty))?;
            let is_closed = self.arena.as_const(field.identity).is_some()
                && !self.arena.uses(field.combine, |var| !own.contains(&var));
            ensure(is_closed, || "summaries do not combine on their own".into())?;
        }
        for (&position, &value) in merge.states.iter().zip(&merge.apply) {
            self.typed(value, self.arena[fold.states[position].var].ty)?;
        }
        self.typed(merge.valid, Type::Bool)
    }

    fn range(&mut self, range: Range) -> Outcome {
        let ty = self.arena[range.index].ty;
        self.index(range.start)?;
        self.typed(range.start, ty)?;
        self.typed(range.end, ty)?;
        self.define(Name::Var(range.index))
    }

    fn write(&mut self, buffer: BufferId, index: ExprId) -> Outcome {
        self.mention(Name::Buffer(buffer))?;
        ensure(self.arena[buffer].is_writable(), || {
            format!("`{}` is read-only", self.arena[buffer].name)
        })?;
        self.index(index)
    }

    fn index(&mut self, id: ExprId) -> Outcome {
        ensure(self.arena.is_index(id), || format!("an index has type {}", self.arena.ty(id)))?;
        self.expr(id)
    }

    fn typed(&mut self, id: ExprId, ty: Type) -> Outcome {
        let found = self.arena.ty(id);
        ensure(found == ty, || format!("`{}` has type {found}, not {ty}", self.arena.show(id)))?;
        self.expr(id)
    }

    fn expr(&mut self, root: ExprId) -> Outcome {
        for id in self.checked.missing(self.arena, root) {
            match self.arena[id] {
                Expr::Var(var) => self.mention(Name::Var(var))?,
                Expr::Load(buffer, _) => self.mention(Name::Buffer(buffer))?,
                _ => {}
            }
            self.checked.insert(self.arena, id, ());
        }
        Ok(())
    }

    fn scoped(&mut self, inner: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mark = self.trail.len();
        self.checked.enter();
        self.depth += 1;
        inner(self)?;
        self.depth -= 1;
        self.checked.leave();
        for name in self.trail.drain(mark..) {
            self.visible.remove(&name);
        }
        Ok(())
    }

    fn define(&mut self, name: Name) -> Outcome {
        ensure(self.defined.insert(name), || format!("`{}` is defined twice", self.text(name)))?;
        self.visible.insert(name);
        self.trail.push(name);
        Ok(())
    }

    fn mention(&self, name: Name) -> Outcome {
        ensure(self.visible.contains(&name), || format!("`{}` is out of scope", self.text(name)))
    }

    fn text(&self, name: Name) -> &str {
        match name {
            Name::Var(var) => &self.arena[var].name,
            Name::Buffer(buffer) => &self.arena[buffer].name,
        }
    }
}
