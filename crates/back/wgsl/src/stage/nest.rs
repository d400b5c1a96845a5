//! A reduction over two or more indices, such as the sum of an image, arrives as a fold that hands
//! its states to a split fold at every step. Where few rows run it, it is separated: each outer
//! step gets a total of its own, in parallel, and a split fold joins those.

use super::grid::count;
use foldwork_ir::{
    Arena, Block, Expr, Fold, Formula, Parallel, Part, Range, Reduction, Role, State, Stmt, Type,
    VarId,
};

/// With more rows than this, such as the bins of a histogram, a thread for each will do.
const FEW_ROWS: i64 = 4096;

/// The block is run by this many `rows`; `None` stands for the kernel's own block.
pub(super) fn separate(arena: &mut Arena, params: &[VarId], block: &mut Block, rows: Option<i64>) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::Parallel(each) = &mut stmt {
            let steps = count(&Formula::new(arena), each.range);
            let rows = arena.as_int(steps).map(|steps| steps.saturating_mul(rows.unwrap_or(1)));
            if rows.is_some_and(|rows| rows <= FEW_ROWS) {
                separate(arena, params, &mut each.body, rows);
            }
        }
        // Within a row, the host could not learn how many totals there are.
        let is_given = |id| match arena[id] {
            Expr::Var(var) => params.contains(&var),
            expr => !matches!(expr, Expr::Load(..)),
        };
        let is_sized = |range: Range| {
            rows.is_none() || arena.nodes([range.start, range.end]).into_iter().all(is_given)
        };
        match stmt {
            Stmt::Fold(fold) if is_sized(fold.range) => separate_fold(arena, params, fold, block),
            other => block.push(other),
        }
    }
}

fn separate_fold(arena: &mut Arena, params: &[VarId], mut fold: Fold, out: &mut Block) {
    let Some(reductions) = handed_on(arena, &fold) else { return out.push(Stmt::Fold(fold)) };
    let Some(Stmt::Fold(mut inner)) = fold.body.pop() else { unreachable!("it was just seen") };
    let index = arena.new_var(arena[fold.range.index].name.clone(), arena[fold.range.index].ty);
    let f = Formula::new(arena);
    let steps = count(&f, fold.range);
    let [written, read] = [fold.range.index, index].map(|var| (f.var(var) - fold.range.start).id);

    let (mut stores, mut states, mut parts) = (Block::new(), Vec::new(), Vec::new());
    for (n, Reduction { op, .. }) in reductions.into_iter().enumerate() {
        let (state, ty) = (fold.states[n], arena[fold.states[n].var].ty);
        let buffer = arena.new_buffer(arena[state.var].name.clone(), ty, vec![steps], Role::Temp);
        out.push(Stmt::Alloc(buffer));
        inner.states[n].seed =
            arena.constant(op.identity(ty).expect("a reduction has an identity"));
        stores.push(Stmt::Store { buffer, index: written, value: state.next });
        let (held, term) = (arena.var(state.var), arena.load(buffer, read));
        states.push(State { next: arena.binary(op, held, term), ..state });
        parts.push(Part::Reduction(Reduction { state: n, op, term }));
    }
    let mut body = std::mem::take(&mut fold.body);
    body.push(Stmt::Fold(inner));
    separate(arena, params, &mut body, Some(FEW_ROWS));
    body.extend(stores);
    out.push(Stmt::Parallel(Parallel { range: fold.range, body }));
    out.push(Stmt::Fold(Fold { range: Range { index, ..fold.range }, states, parts, ..fold }));
}

/// The reduction that each state undergoes, if the body does nothing but seed an inner fold with
/// the states, in their order, and take back its results.
fn handed_on(arena: &Arena, fold: &Fold) -> Option<Vec<Reduction>> {
    let (Stmt::Fold(inner), before) = fold.body.split_last()? else { return None };
    let is_handed = |(outer, inner): (&State, &State)| {
        arena[inner.seed] == Expr::Var(outer.var)
            && arena[outer.next] == Expr::Var(inner.result)
            && arena[outer.var].ty != Type::Bool
    };
    let is_plain = inner.states.len() == fold.states.len()
        && fold.states.iter().zip(&inner.states).all(is_handed)
        && before.iter().all(|stmt| matches!(stmt, Stmt::Let { .. }));
    if !is_plain || fold.states.is_empty() {
        return None;
    }
    let mut rest = arena.nodes_in(before);
    rest.extend(arena.nodes_in(&inner.body));
    rest.extend(arena.nodes(inner.states.iter().map(|state| state.next)));
    rest.extend(arena.nodes([inner.range.start, inner.range.end]));
    let is_state = |id| fold.states.iter().any(|state| arena[id] == Expr::Var(state.var));
    if rest.into_iter().any(is_state) {
        return None;
    }
    if inner.parts.is_empty() {
        return handed_on(arena, inner);
    }
    let reduction = |n| {
        inner.parts.iter().find_map(|part| match part {
            Part::Reduction(reduction) if reduction.state == n => Some(*reduction),
            _ => None,
        })
    };
    (0..inner.states.len()).map(reduction).collect()
}
