//! Finds the loops that carry nothing from one iteration to the next.

use super::accesses::{Accesses, Affine};
use foldwork_diagnostic::Source;
use foldwork_ir::{Arena, ExprId, Fold, Parallel, Stmt, VarId, defined_in, each_stmt};
use std::collections::HashSet;

pub(super) fn mark(arena: &mut Arena, stmt: &mut Stmt) {
    if let Stmt::Fold(fold) = stmt
        && is_independent(arena, fold)
    {
        *stmt =
            Stmt::Parallel(Parallel { range: fold.range, body: std::mem::take(&mut fold.body) });
    }
}

pub(crate) fn is_independent(arena: &mut Arena, fold: &Fold) -> bool {
    if !fold.states.is_empty() || fold.exit.is_some() {
        return false;
    }
    let (accesses, inner) = (Accesses::of(arena, &fold.body), defined_in(&fold.body));
    let shared: HashSet<_> = accesses
        .stores
        .iter()
        .map(|store| store.0)
        .filter(|buffer| !accesses.allocated.contains(buffer))
        .collect();
    let mut shared: Vec<_> = shared.into_iter().collect();
    shared.sort_unstable();
    shared.into_iter().all(|buffer| {
        let all: Vec<Vec<ExprId>> =
            accesses.all(buffer).map(|position| arena.subscripts(position)).collect();
        let rank = all[0].len();
        all.iter().all(|subscripts| subscripts.len() == rank)
            && (0..rank).any(|axis| {
                separates(
                    arena,
                    all.iter().map(|subscripts| subscripts[axis]),
                    fold.range.index,
                    &inner,
                )
            })
    })
}

/// Whether no two iterations have a value of these subscripts in common.
fn separates(
    arena: &mut Arena,
    subscripts: impl Iterator<Item = ExprId>,
    index: VarId,
    inner: &HashSet<VarId>,
) -> bool {
    let Some(all) =
        subscripts.map(|subscript| Affine::of(arena, subscript, index)).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let Affine { stride, base, .. } = all[0];
    let least = all.iter().map(|each| each.offset).min().unwrap_or(0);
    (1..1 << 32).contains(&stride.unsigned_abs())
        && !arena.is_volatile(base)
        && !arena.uses(base, |var| inner.contains(&var))
        && all.iter().all(|each| {
            (each.stride, each.base) == (stride, base)
                && each.offset.abs_diff(least) < stride.unsigned_abs()
        })
}

pub(super) fn remarks(arena: &Arena, body: &[Stmt], source: &Source) -> Vec<String> {
    let mut remarks = Vec::new();
    each_stmt(body, &mut |stmt| {
        let Some((index, span)) =
            stmt.range().and_then(|range| Some((range.index, arena[range.index].span?)))
        else {
            return;
        };
        let finding = match stmt {
            Stmt::Fold(fold) if !fold.states.is_empty() || fold.exit.is_some() => return,
            Stmt::Fold(_) => "one iteration may store to an element that another uses",
            _ => "its iterations are independent, and run side by side",
        };
        remarks.push(format!(
            "Loop over {} (line {}): {finding}.",
            arena[index].name,
            source.line_of(span)
        ));
    });
    remarks
}
