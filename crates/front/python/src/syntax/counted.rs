//! Recognises a `while` that only counts: `while i < n: ...; i += 1`.

use super::{CmpOp, Expr, ExprKind, Head, Loop, Names, Operator, Stmt, StmtKind, live};

pub(crate) struct Counted<'a> {
    pub(crate) counter: &'a Expr,
    /// No step changes it, if `len` is Python's own.
    pub(crate) limit: &'a Expr,
    pub(crate) includes_limit: bool,
    pub(crate) step: i64,
}

impl Loop {
    pub(crate) fn as_counted(&self) -> Option<Counted<'_>> {
        let Head::While(Expr { kind: ExprKind::Compare(counter, rest), .. }) = &self.head else {
            return None;
        };
        let (ExprKind::Name(name), [(op, limit)], (last, others)) =
            (&counter.kind, &rest[..], self.body.split_last()?)
        else {
            return None;
        };
        let step = step_of(last, name).filter(|&step| match op {
            CmpOp::Lt | CmpOp::LtE => step > 0,
            CmpOp::Gt | CmpOp::GtE => step < 0,
            _ => false,
        })?;
        let is_plain = !live::assigned(others).contains(name)
            && !continues(others)
            && is_steady(limit, &live::assigned(&self.body));
        is_plain.then_some(Counted {
            counter,
            limit,
            includes_limit: matches!(op, CmpOp::LtE | CmpOp::GtE),
            step,
        })
    }
}

fn step_of(stmt: &Stmt, counter: &str) -> Option<i64> {
    let is_counter = |expr: &Expr| matches!(&expr.kind, ExprKind::Name(name) if name == counter);
    let (op, amount) = match &stmt.kind {
        StmtKind::Update(target, op, amount) if is_counter(target) => (op, amount),
        StmtKind::Assign(targets, Expr { kind: ExprKind::Binary(op, left, amount), .. })
            if targets.len() == 1 && is_counter(&targets[0]) && is_counter(left) =>
        {
            (op, &**amount)
        }
        _ => return None,
    };
    match (op, &amount.kind) {
        (_, ExprKind::Number(n)) if !n.ty().is_signed() || n.as_int() >= 1 << 32 => None,
        (Operator::Add, ExprKind::Number(n)) => Some(n.as_int() as i64),
        (Operator::Sub, ExprKind::Number(n)) => Some(-n.as_int() as i64),
        _ => None,
    }
}

fn continues(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StmtKind::If(_, then, otherwise) => continues(then) || continues(otherwise),
        kind => matches!(kind, StmtKind::Continue),
    })
}

/// Whether it reads no element, and no name that is `assigned`.
fn is_steady(expr: &Expr, assigned: &Names) -> bool {
    let is_plain = match &expr.kind {
        ExprKind::Name(name) => !assigned.contains(name),
        ExprKind::Call(callee, ..) => matches!(&callee.kind, ExprKind::Name(name) if name == "len"),
        ExprKind::Subscript(owner, _) => {
            matches!(&owner.kind, ExprKind::Attribute(_, name) if name == "shape")
        }
        _ => true,
    };
    is_plain && expr.operands().into_iter().all(|operand| is_steady(operand, assigned))
}
