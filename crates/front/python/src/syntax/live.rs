//! Liveness: which variables each loop must carry from step to step.

use super::{Expr, ExprKind, Function, Head, Names, Parameter, Stmt, StmtKind};

pub(super) fn analyse(parameters: Vec<Parameter>, mut body: Vec<Stmt>) -> Function {
    let mut uses = Uses::of(&body);
    mark(&mut body, &|_| false);
    uses.assigned.extend(parameters.iter().map(|parameter| parameter.name.clone()));
    Function { parameters, body, locals: uses.assigned, reads: uses.exposed }
}

pub(super) fn assigned(block: &[Stmt]) -> Names {
    Uses::of(block).assigned
}

/// What running some statements does to names.
#[derive(Default)]
struct Uses {
    /// May be read before it is assigned.
    exposed: Names,
    /// May be assigned.
    assigned: Names,
    /// Is assigned on every path, a jump's included.
    killed: Names,
    /// A `break` or a `continue` may skip what follows.
    may_jump: bool,
}

impl Uses {
    fn of(block: &[Stmt]) -> Uses {
        let (mut all, mut defined) = (Uses::default(), Names::new());
        for uses in block.iter().map(Uses::of_stmt) {
            all.exposed.extend(uses.exposed.into_iter().filter(|name| !defined.contains(name)));
            all.assigned.extend(uses.assigned);
            if !all.may_jump {
                all.killed.extend(uses.killed.iter().cloned());
            }
            defined.extend(uses.killed);
            all.may_jump |= uses.may_jump;
        }
        all
    }

    fn of_stmt(stmt: &Stmt) -> Uses {
        let mut uses = Uses::default();
        match &stmt.kind {
            StmtKind::Assign(targets, value) => {
                uses.read(value);
                targets.iter().for_each(|target| uses.write(target));
            }
            StmtKind::Update(target, _, value) => {
                [target, value].into_iter().for_each(|each| uses.read(each));
                uses.write(target);
            }
            StmtKind::If(test, then, otherwise) => {
                uses.read(test);
                let (then, otherwise) = (Uses::of(then), Uses::of(otherwise));
                uses.killed = &then.killed & &otherwise.killed;
                uses.may_jump = then.may_jump || otherwise.may_jump;
                uses.exposed.extend(then.exposed.into_iter().chain(otherwise.exposed));
                uses.assigned.extend(then.assigned.into_iter().chain(otherwise.assigned));
            }
            StmtKind::Loop(each) => {
                uses = Uses { killed: Names::new(), ..Uses::of_step(&each.head, &each.body) };
                if let Head::For { over, .. } = &each.head {
                    uses.read(over);
                }
            }
            StmtKind::Return(value) | StmtKind::Check(value, _) | StmtKind::Evaluate(value) => {
                uses.read(value)
            }
            StmtKind::Break | StmtKind::Continue => uses.may_jump = true,
            StmtKind::Raise(_) => {}
        }
        uses
    }

    fn of_step(head: &Head, body: &[Stmt]) -> Uses {
        let (mut uses, body) = (Uses::default(), Uses::of(body));
        match head {
            Head::For { target, .. } => uses.write(target),
            Head::While(test) => uses.read(test),
        }
        uses.exposed.extend(&body.exposed - &uses.killed);
        uses.assigned.extend(body.assigned);
        uses
    }

    fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Name(name) if !self.killed.contains(name) => {
                _ = self.exposed.insert(name.clone())
            }
            _ => expr.operands().into_iter().for_each(|operand| self.read(operand)),
        }
    }

    fn write(&mut self, target: &Expr) {
        match &target.kind {
            ExprKind::Name(name) => {
                self.assigned.insert(name.clone());
                self.killed.insert(name.clone());
            }
            ExprKind::Tuple(items) => items.iter().for_each(|item| self.write(item)),
            _ => self.read(target),
        }
    }
}

/// `is_live_after` also holds for what is live where a jump from `block` lands.
fn mark(block: &mut [Stmt], is_live_after: &dyn Fn(&str) -> bool) {
    // What the later statements settle about a name: it is read first, or assigned first.
    let mut later = std::collections::HashMap::<String, bool>::new();
    for stmt in block.iter_mut().rev() {
        let uses = Uses::of_stmt(stmt);
        if uses.may_jump {
            later.retain(|_, is_read| *is_read);
        }
        let is_live = |name: &str| later.get(name).copied().unwrap_or_else(|| is_live_after(name));
        match &mut stmt.kind {
            StmtKind::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|arm| mark(arm, &is_live))
            }
            StmtKind::Loop(each) => {
                let step = Uses::of_step(&each.head, &each.body);
                let is_carried = |name: &str| step.exposed.contains(name) || is_live(name);
                each.carried =
                    step.assigned.iter().filter(|name| is_carried(name)).cloned().collect();
                each.outliving =
                    each.carried.iter().filter(|name| is_live(name)).cloned().collect();
                mark(&mut each.body, &is_carried);
            }
            _ => {}
        }
        later.extend(uses.killed.into_iter().map(|name| (name, false)));
        later.extend(uses.exposed.into_iter().map(|name| (name, true)));
    }
}
