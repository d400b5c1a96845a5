//! An array that is swapped with another may be in either buffer, and each access asks which. This
//! asks once, before the loop, and gives each answer a loop of its own.

use crate::shorthand::Shorthand;
use foldwork_ir::{Arena, Block, ExprId, Join, Rewritten, Stmt, defined_in, each_stmt};
use std::collections::HashSet;

/// The most questions that one loop is copied for.
const DEPTH: usize = 3;

/// The outermost loop that can ask one of the `questions` does.
pub(super) fn hoist(
    arena: &mut Arena,
    block: &mut Block,
    questions: &HashSet<ExprId>,
    depth: usize,
) {
    for stmt in block {
        let question = steady_question(arena, stmt, questions).filter(|_| depth < DEPTH);
        if let Some(condition) = question {
            *stmt = split(arena, stmt, condition);
        }
        stmt.blocks_mut().into_iter().for_each(|inner| {
            hoist(arena, inner, questions, depth + usize::from(question.is_some()))
        });
    }
}

fn steady_question(arena: &Arena, stmt: &Stmt, questions: &HashSet<ExprId>) -> Option<ExprId> {
    stmt.range()?;
    let (whole, mut found) = (std::slice::from_ref(stmt), None);
    let inner: HashSet<_> = defined_in(whole);
    each_stmt(whole, &mut |stmt| match *stmt {
        Stmt::If { condition, .. }
            if found.is_none()
                && questions.contains(&condition)
                && !arena.uses(condition, |var| inner.contains(&var)) =>
        {
            found = Some(condition)
        }
        _ => {}
    });
    found
}

fn split(arena: &mut Arena, stmt: &Stmt, condition: ExprId) -> Stmt {
    let [(then, if_true), (otherwise, if_false)] = [true, false].map(|holds| {
        let mut done = Rewritten::from([(condition, arena.constant(holds))]);
        let mut copy = arena.copy(std::slice::from_ref(stmt), &mut done);
        let results: Vec<ExprId> =
            copy[0].results().into_iter().map(|var| arena.var(var)).collect();
        super::each_block(&mut copy, &mut |block| take_known_arms(arena, block));
        (copy, results)
    });
    let results = stmt
        .results()
        .into_iter()
        .zip(if_true)
        .zip(if_false)
        .map(|((var, then), otherwise)| Join { var, then, otherwise });
    Stmt::If { condition, then, otherwise, results: results.collect() }
}

fn take_known_arms(arena: &Arena, block: &mut Block) {
    for stmt in std::mem::take(block) {
        match stmt {
            Stmt::If { condition, then, otherwise, results }
                if let Some(holds) = arena.truth(condition) =>
            {
                block.extend(if holds { then } else { otherwise });
                block.extend(
                    results
                        .into_iter()
                        .map(|join| Stmt::Let { var: join.var, value: join.value(holds) }),
                );
            }
            other => block.push(other),
        }
    }
}
