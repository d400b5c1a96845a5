//! The costly terms of a loop that runs in order, such as the bin of a histogram or the logarithm in a
//! running sum. Those that use no state are worked out on vectors, a tile of steps ahead.

use super::runs::{self, Table};
use crate::analysis::{Effects, constant_stride};
use crate::clean::lets;
use crate::loops::shapes::{piece_length, pieces};
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, Expr, ExprId, Fold, Formula, Kernel, Order, Rewritten, State,
    Stmt, Type, UnaryOp, VarId, each_stmt,
};
use std::collections::{HashMap, HashSet};

const TILE: i64 = 256;

/// The [`gain`] from which a term repays a store and a load.
const COSTLY: i64 = 8;

/// A larger step is not copied.
const MOST_NODES: usize = 600;

const MOST_TERMS: usize = 8;

pub(crate) fn run(kernel: &mut Kernel) {
    let body = std::mem::take(&mut kernel.body);
    if block(&mut Builder::new(&mut kernel.arena, &mut kernel.body), body) {
        kernel.remark(
            "Where steps run in order, their costly terms that use no state are found ahead, on vectors.",
        );
    }
}

/// Says whether it changed a loop. Those within loops have their lanes already.
fn block(out: &mut Builder, stmts: Block) -> bool {
    let mut has_changed = false;
    for mut stmt in stmts {
        if let Stmt::Fold(fold) = stmt {
            has_changed |= write(out, fold);
            continue;
        }
        if stmt.range().is_none() {
            for arm in stmt.blocks_mut() {
                let (new, changed) = out.nested(|out| block(out, std::mem::take(arm)));
                (*arm, has_changed) = (new, has_changed | changed);
            }
        }
        out.push(stmt);
    }
    has_changed
}

/// Writes the fold in tiles if it has such terms, and says whether it has.
pub(super) fn write(out: &mut Builder, fold: Fold) -> bool {
    let Some((mut fold, terms)) = exposed(out, &fold).and_then(|it| {
        let terms = terms(out, &it);
        (!terms.is_empty()).then_some((it, terms))
    }) else {
        out.push(Stmt::Fold(fold));
        return false;
    };
    runs::pin_start(out, &mut fold);
    let like = Vec::from_iter(terms.iter().map(|&term| State::new(out, "term", term)));
    let size = out.constant(TILE);
    let (table, length) = (Table::new(out, "term", &like, size), fold.range.length(out));
    let tiles = pieces(out, length, TILE);
    let seeds = runs::named("held", &runs::seeds(&fold.states));
    let results = out.fold("tile", tiles, Order::Sequential, &seeds, |out, tile, held| {
        let (count, first) = (
            piece_length(out, length, TILE, tile),
            (Formula::new(out).term(tile) * TILE + fold.range.start).id,
        );
        let (count, first) = (out.name("count", count), out.name("first", first));
        out.parallel("step", count, |out, step| {
            let index = out.binary(BinaryOp::Add, first, step);
            let mut done = out.bind([(fold.range.index, index)]);
            let values = Vec::from_iter(terms.iter().map(|&term| out.replace(term, &mut done)));
            table.store(out, step, &values);
        });
        let place = (Formula::new(out).var(fold.range.index) - first).id;
        let mut stored: Rewritten = terms.iter().copied().zip(table.load(out, place)).collect();
        let mut behind = fold.clone();
        out.replace_in(&mut behind.body, &mut stored);
        behind.states.iter_mut().for_each(|it| it.next = out.replace(it.next, &mut stored));
        let end = out.binary(BinaryOp::Add, first, count);
        runs::as_written(out, &behind, [first, end], held)
    });
    let results = fold.states.iter().zip(results);
    out.extend(results.map(|(state, value)| Stmt::Let { var: state.result, value }));
    true
}

/// The fold with its terms in sight, if it takes all its steps in order, and has no loop within it.
fn exposed(arena: &mut Arena, fold: &Fold) -> Option<Fold> {
    let mut stmts = vec![Stmt::Fold(fold.clone())];
    let mut is_plain = fold.parts.is_empty()
        && fold.merges.is_empty()
        && fold.exit.is_none()
        && arena[fold.range.index].ty == Type::I64
        && fold.range.constant_length(arena).is_none_or(|steps| steps >= TILE)
        && arena.nodes_in(&stmts).len() <= MOST_NODES;
    each_stmt(&fold.body, &mut |stmt| {
        is_plain &= matches!(stmt, Stmt::Let { .. } | Stmt::Store { .. } | Stmt::If { .. })
    });
    if !is_plain {
        return None;
    }
    let written = stmts[0].writes();
    let own = Vec::from_iter(fold.body.iter().flat_map(Stmt::results));
    lets::inline(arena, &mut stmts, &mut Rewritten::new(), &|arena, var, value| {
        let loads = arena.loads(&arena.nodes([value]));
        own.contains(&var) && loads.iter().all(|(buffer, _)| !written.contains(buffer))
    });
    let Some(Stmt::Fold(fold)) = stmts.pop() else { unreachable!("it was made a fold") };
    Some(fold)
}

/// The costly expressions that lanes can work out from the index alone, with what several share first.
fn terms(arena: &mut Arena, fold: &Fold) -> Vec<ExprId> {
    let (index, whole) = (fold.range.index, [Stmt::Fold(fold.clone())]);
    let (effects, nexts) = (Effects::of(&fold.body), fold.states.iter().map(|state| state.next));
    // A load within an arm of a branch may be in range only there.
    let always = |stmt: &Stmt| match *stmt {
        Stmt::If { condition, .. } => vec![condition],
        _ => stmt.exprs(),
    };
    let sure =
        HashSet::<ExprId>::from_iter(arena.nodes(fold.body.iter().flat_map(always).chain(nexts)));
    let (nodes, mut free) = (arena.nodes_in(&whole), HashSet::new());
    for &id in &nodes {
        let suits = match arena[id] {
            Expr::Var(var) => !fold.is_state(var) && !effects.reach(arena, id),
            Expr::Load(buffer, at) => {
                sure.contains(&id)
                    && !effects.written.contains(&buffer)
                    && constant_stride(arena, at, index).is_some()
            }
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, a, _) => arena.ty(a).is_float(),
            _ => true,
        };
        if suits && arena[id].operands().all(|operand| free.contains(&operand)) {
            free.insert(id);
        }
    }
    let mut needed: HashSet<ExprId> = HashSet::new();
    each_stmt(&whole, &mut |stmt| needed.extend(stmt.exprs()));
    needed
        .extend(nodes.iter().filter(|id| !free.contains(id)).flat_map(|&id| arena[id].operands()));
    let (moving, mut terms) = (arena.dependents(&nodes, |var| var == index), Vec::new());
    needed.retain(|id| free.contains(id));
    needed.extend(shared(arena, &needed));
    for &id in nodes.iter().filter(|id| needed.contains(id)) {
        let own = arena.post_order([id], |id| terms.contains(&id) || !moving.contains(&id));
        let gain: i64 = own.into_iter().map(|id| gain(arena, id, index)).sum();
        if terms.len() < MOST_TERMS && gain >= COSTLY {
            terms.push(id);
        }
    }
    terms
}

/// The largest expressions that several of `roots` have in common.
fn shared(arena: &Arena, roots: &HashSet<ExprId>) -> Vec<ExprId> {
    let mut owners: HashMap<ExprId, usize> = HashMap::new();
    for id in roots.iter().flat_map(|&root| arena.nodes([root])) {
        *owners.entry(id).or_default() += 1;
    }
    let operands =
        owners.iter().flat_map(|(&user, &n)| arena[user].operands().map(move |it| (it, n)));
    operands.filter(|(operand, n)| owners[operand] > *n).map(|(operand, _)| operand).collect()
}

/// What one operation gains on vectors, where an addition of floats gains 1.
fn gain(arena: &mut Arena, id: ExprId, index: VarId) -> i64 {
    let expr = arena[id];
    match expr {
        Expr::Load(_, at) if matches!(constant_stride(arena, at, index), Some(-1..=1)) => 0,
        Expr::Load(..) => -1,
        Expr::Binary(BinaryOp::Div, ..) | Expr::Unary(UnaryOp::Sqrt, _) => 4,
        Expr::Cast(to, from) if to.is_int() && arena.ty(from).is_float() => 6,
        _ => expr.operands().any(|operand| arena.ty(operand).is_float()).into(),
    }
}
