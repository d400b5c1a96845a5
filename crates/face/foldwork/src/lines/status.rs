//! A `Require` cannot stand in a loop. So each line stores the number of the first that it fails,
//! and the kernel ends with that of the first line that failed.

use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Formula, Order, Requirement, Role, Stmt, Type,
    defined_in,
};

pub(super) struct Status {
    /// One element for each line: 0, or a place in `texts` counted from 1.
    pub(super) buffer: BufferId,
    texts: Vec<String>,
}

pub(super) fn has_loads(arena: &Arena, roots: impl IntoIterator<Item = ExprId>) -> bool {
    arena.nodes(roots).into_iter().any(|id| matches!(arena[id], Expr::Load(..)))
}

/// Moves to `out` the first requirements of a line, as far as they are the same for all lines.
pub(super) fn hoist(out: &mut Builder, body: &mut Block, lines: ExprId) {
    let (own, mut is_first) = (defined_in(body), true);
    body.retain(|stmt| {
        let Stmt::Require(Requirement { condition, text }) = stmt else { return true };
        is_first &= !has_loads(out, [*condition]) && !out.uses(*condition, |v| own.contains(&v));
        if is_first {
            let condition = (Formula::new(out).term(lines).equals(0) | *condition).id;
            out.push(Stmt::Require(Requirement { condition, text: text.clone() }));
        }
        !is_first
    });
}

impl Status {
    /// Takes the requirements out of a line's body, if it has any.
    pub(super) fn new(arena: &mut Arena, body: &mut Block, lines: ExprId) -> Option<Status> {
        if !body.iter().any(|stmt| matches!(stmt, Stmt::Require(_))) {
            return None;
        }
        let buffer = arena.new_buffer("status", Type::I32, vec![lines], Role::Temp);
        let mut status = Status { buffer, texts: Vec::new() };
        status.guard(arena, body);
        Some(status)
    }

    fn guard(&mut self, arena: &mut Arena, body: &mut Block) {
        let Some(first) = body.iter().position(|stmt| matches!(stmt, Stmt::Require(_))) else {
            return;
        };
        let (mut rest, mut tests) = (body.split_off(first), Vec::new());
        // A load may be in range only because of an earlier requirement.
        while let Some(Stmt::Require(Requirement { condition, text })) = rest.first()
            && (tests.is_empty() || !has_loads(arena, [*condition]))
        {
            self.texts.push(text.clone());
            tests.push((*condition, self.texts.len() as i64));
            rest.remove(0);
        }
        let formula = Formula::new(arena);
        let code = tests.into_iter().rfold(formula.constant(0i32), |later, (holds, code)| {
            formula.term(holds).select(later, code)
        });
        let index = formula.constant(0i64);
        let is_well = index.load_from(self.buffer).equals(0).id;
        body.push(Stmt::Store { buffer: self.buffer, index: index.id, value: code.id });
        if rest.iter().all(|stmt| is_harmless(arena, stmt)) {
            body.append(&mut rest);
        } else {
            self.guard(arena, &mut rest);
            body.push(Stmt::when(is_well, rest));
        }
    }

    pub(super) fn require(self, out: &mut Builder, lines: ExprId) {
        let seeds = [("status", out.constant(0i32))];
        let first = out.fold("line", lines, Order::Sequential, &seeds, |out, line, states| {
            let formula = Formula::new(out);
            let (earlier, own) = (formula.term(states[0]), formula.term(line));
            vec![earlier.unless(earlier.equals(0), own.load_from(self.buffer)).id]
        });
        for (code, text) in (1i64..).zip(self.texts) {
            let condition = Formula::new(out).term(first[0]).differs(code).id;
            out.push(Stmt::Require(Requirement { condition, text }));
        }
    }
}

/// Whether it only stores a scalar result. Without a branch, the lines can share a vector.
fn is_harmless(arena: &Arena, stmt: &Stmt) -> bool {
    matches!(*stmt, Stmt::Store { buffer, index, value }
        if arena.constant_length(buffer) == Some(1)
            && arena.as_int(index) == Some(0)
            && !has_loads(arena, [value]))
}
